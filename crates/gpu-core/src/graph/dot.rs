//! Draws a graph in Graphviz's language.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use super::Purpose;
use super::executable::State;
use super::node::{ViewId, Work};
use crate::backend::{Access, Operation, scope};

impl State {
    pub(super) fn to_dot(&self) -> String {
        let mut text = "digraph {\n  node [shape=box];\n".to_owned();
        self.draw(0..self.nodes.len(), None, &mut text);
        text + "}\n"
    }

    fn draw(&self, body: Range<usize>, head: Option<usize>, text: &mut String) {
        for index in scope(&self.steps, body) {
            let step = &self.steps[index];
            let label = self.label(index);
            let has_body = step.end > index + 1;
            let _ = writeln!(text, "  n{index} [label=\"{label}\"{}];", if has_body { ", shape=hexagon" } else { "" });
            for earlier in &step.after {
                let _ = writeln!(text, "  n{earlier} -> n{index};");
            }
            if let Some(head) = head.filter(|_| step.after.is_empty()) {
                let _ = writeln!(text, "  n{head} -> n{index} [style=dashed];");
            }
            if has_body {
                let _ = writeln!(text, "  subgraph cluster{index} {{");
                self.draw(index + 1..step.end, Some(index), text);
                text.push_str("  }\n");
            }
        }
    }

    fn label(&self, index: usize) -> String {
        let work = &self.nodes[index].work;
        let title = match work {
            Work::Operate(Operation::Calculate { operator, .. }) => format!("{operator:?}"),
            Work::Operate(operation) => operation.name().to_owned(),
            Work::Launch { kernel, launch, blocks, .. } => {
                format!(
                    "{} <<<{}{}, {}>>>",
                    kernel.name(),
                    if blocks.is_some() { "up to " } else { "" },
                    launch.grid,
                    launch.block
                )
            }
            Work::When { .. } => "when".to_owned(),
            Work::While { limit, .. } => format!("while, at most {limit} times"),
        };
        let mut label = format!("{index}: {}", title.replace('\\', "\\\\").replace('"', "\\\""));
        for (access, verb) in [(Access::Read, "reads"), (Access::Write, "writes")] {
            let touches = work.touches().into_iter().filter(|touch| touch.access == access);
            let names: BTreeSet<_> = touches.map(|touch| self.name(touch.view)).collect();
            if !names.is_empty() {
                let _ = write!(label, "\\n{verb} {}", Vec::from_iter(names).join(", "));
            }
        }
        label
    }

    /// Scalars go by their places in the arena, and buffers by the numbers that the memory plan shows.
    fn name(&self, view: ViewId) -> String {
        let view = self.views[view];
        match self.resources[view.resource].purpose {
            Purpose::Arena => format!("s{}", view.offset / 8),
            _ => format!("b{}", view.resource),
        }
    }
}

//! What the source calls a shader's values and variables, and which lines they come from.

use std::rc::Rc;

use gpu_lang::ir::{Instruction, Module, Value, Variable};
use rustc_hash::FxHashMap;

#[derive(Debug, Clone, Default)]
pub(crate) struct Origins {
    values: FxHashMap<Value, String>,
    variables: FxHashMap<Variable, String>,
    /// Each `FILE:LINE`, with the first node that was made for it. It holds until the next.
    lines: Vec<(usize, Rc<str>)>,
}

impl Origins {
    /// Says that the nodes from `first_node` on are for `instruction`.
    pub fn start(&mut self, module: &Module, instruction: &Instruction, first_node: usize) {
        let (path, line) = module.file_and_line(instruction.place);
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        // Escaped, a file's name cannot end the comment that it is put in.
        let text = format!("{}:{line}", file.escape_default());
        if self.lines.last().is_none_or(|(_, last)| **last != text) {
            self.lines.push((first_node, text.into()));
        }
    }

    pub fn name_value(&mut self, value: Value, name: &str) {
        self.values.entry(value).or_insert_with(|| name.to_owned());
    }

    pub fn name_variable(&mut self, variable: Variable, name: &str) {
        self.variables.entry(variable).or_insert_with(|| name.to_owned());
    }

    pub fn line_of(&self, node: Value) -> Option<&str> {
        let after = self.lines.partition_point(|(first, _)| *first <= node.0 as usize);
        Some(&self.lines[after.checked_sub(1)?].1)
    }

    /// Its name in the shader, such as `v12_sum`. The number keeps it apart from every other name.
    pub fn value(&self, value: Value) -> String {
        spell('v', value.0, self.values.get(&value))
    }

    /// Its name in the shader, such as `r2_sum`.
    pub fn variable(&self, variable: Variable) -> String {
        spell('r', variable.0, self.variables.get(&variable))
    }
}

fn spell(prefix: char, number: u32, name: Option<&String>) -> String {
    match name {
        Some(name) => format!("{prefix}{number}_{name}"),
        None => format!("{prefix}{number}"),
    }
}

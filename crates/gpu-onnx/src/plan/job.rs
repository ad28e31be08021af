//! Gathers one launch's operands, scalars and fused expressions, and checks that it stays inside its buffers.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{Display, Write};

use gpu_core::Launch;

use super::fuse::Expression;
use super::kernel::{Kernel, Template};
use super::space::Space;
use super::tuning::Block;
use super::{Placed, Planner, Step};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Function, Layout, Op, Pick, Value, View};
use crate::number::Number;
use crate::tensor::MAX_LEN;

/// Kernels with spaces of up to this many axes are the same kernel.
const LEAST_RANK: usize = 3;
/// WebGPU compiles another shader for a grid that is over 65,535 wide.
const GRID_WIDTH: usize = 1 << 15;

pub(super) struct Job<'a, 'b> {
    planner: &'a mut Planner<'b>,
    domain: Vec<usize>,
    /// Each operand over the domain.
    pub(super) layouts: Vec<Layout>,
    /// The operands that have memory, each with its storage.
    pointers: Vec<(usize, usize)>,
    words: Vec<u32>,
    settings: String,
    expressions: String,
    faults: Vec<(Option<usize>, String)>,
    calls: BTreeSet<usize>,
}

impl<'a, 'b> Job<'a, 'b> {
    /// `out` is over the domain.
    pub(super) fn new(planner: &'a mut Planner<'b>, domain: Vec<usize>, out: Placed) -> Checked<Self> {
        let (settings, expressions, calls) = Default::default();
        let (layouts, pointers, words, faults) = Default::default();
        let mut job = Self { planner, domain, layouts, pointers, words, settings, expressions, faults, calls };
        job.operand(out, &[]).and(Ok(job))
    }

    /// Adds an operand over the domain, which is also read along the `picked` axes. Returns its index.
    pub(super) fn operand(&mut self, placed: Placed, picked: &[(usize, i64)]) -> Checked<usize> {
        let (mut shape, mut reach) = (self.domain.clone(), placed.layout.clone());
        shape.extend(picked.iter().map(|axis| axis.0));
        reach.strides.extend(picked.iter().map(|axis| axis.1));
        ensure!(reach.fits(&shape, self.planner.storages[placed.storage].len), "a kernel would leave its buffer");
        Ok(self.unchecked_operand(placed))
    }

    /// Adds an operand whose reach the caller has checked.
    pub(super) fn unchecked_operand(&mut self, placed: Placed) -> usize {
        self.pointers.push((self.layouts.len(), placed.storage));
        self.layouts.push(placed.layout);
        self.layouts.len() - 1
    }

    pub(super) fn define(&mut self, name: &str, value: impl Display) {
        _ = writeln!(self.settings, "#define {name} {value}");
    }

    fn scalar(&mut self, number: Number, data_type: DataType) -> String {
        let index = self.words.len();
        let bits = number.bits(data_type);
        self.words.extend([bits as u32, (bits >> 32) as u32].iter().take(data_type.size().div_ceil(4)));
        format!("word<{}>(words, {index})", data_type.cpp_name())
    }

    /// Writes the function `before`, which gives `value`. The view is of that value, over the domain.
    pub(super) fn before(&mut self, value: Value, expression: &Expression, view: &View) -> Checked<()> {
        self.function("before(", value, expression, view)
    }

    /// Writes the function `after`, which gives `value` from the result of the expression's anchor.
    pub(super) fn after(&mut self, value: Value, expression: &Expression, view: &View) -> Checked<()> {
        let anchor = &self.planner.nodes[expression.anchor.unwrap_or(value)];
        self.calls.extend(anchor.call);
        self.function(&format!("after({} result, ", anchor.data_type.cpp_name()), value, expression, view)
    }

    fn function(&mut self, head: &str, root: Value, expression: &Expression, view: &View) -> Checked<()> {
        let (nodes, rank) = (self.planner.nodes, self.domain.len());
        let spread =
            |layout: &Layout, shape: &[usize]| layout.broadcast(shape, nodes[root].shape.len()).viewed(view, rank);
        let mut names: HashMap<Value, String> =
            expression.anchor.map(|anchor| (anchor, "result".to_owned())).into_iter().collect();
        let mut body = String::new();
        for &member in &expression.members {
            let (node, mut arguments) = (&nodes[member], Vec::new());
            let is_gather = matches!(node.op, Op::Gather(_));
            for &input in &node.inputs[usize::from(is_gather)..] {
                arguments.push(self.name(input, &mut names, &spread)?);
            }
            let call = match &node.op {
                Op::Gather(picks) => {
                    let data = self.planner.placed(node.inputs[0]);
                    let (kept, picked) =
                        Pick::split(picks, &data.layout, &nodes[node.inputs[0]].shape, node.shape.len());
                    let operand = self.operand(Placed { layout: spread(&kept, &node.shape), ..data }, &picked)?;
                    for (index, (size, stride)) in arguments[1..].iter_mut().zip(picked) {
                        let [size, stride] = [size as i64, stride].map(|word| self.scalar(word.into(), DataType::I32));
                        *index = format!("Pick{{{index}, {size}, {stride}}}");
                    }
                    arguments.insert(0, format!("p{operand}, offsets.at[{operand}]"));
                    format!("gather<{}>", node.data_type.cpp_name())
                }
                Op::Map(Function::Copy) => {
                    names.insert(member, arguments.remove(0));
                    continue;
                }
                Op::Map(function) => {
                    if let Function::Check(fault) = function {
                        arguments.push(format!("faults + {}", self.faults.len()));
                        self.faults.push((node.call, fault.to_string()));
                    }
                    function.cpp_name()
                }
                _ => return Err("a node that is not elementwise was fused".to_owned()),
            };
            let name = format!("v{}", body.lines().count());
            _ = writeln!(body, "    const {} {name} = {call}({});", node.data_type.cpp_name(), arguments.join(", "));
            names.insert(member, name);
            self.calls.extend(node.call);
        }
        let (result, data_type) = (self.name(root, &mut names, &spread)?, nodes[root].data_type.cpp_name());
        let parameters = "const Offsets& offsets, const Words& words, PARAMETERS";
        _ = writeln!(
            self.expressions,
            "__device__ inline {data_type} {head}{parameters}) {{\n{body}    return {result};\n}}"
        );
        Ok(())
    }

    /// What a value is called in a function. One from outside it becomes a scalar or an operand.
    fn name(
        &mut self,
        value: Value,
        names: &mut HashMap<Value, String>,
        spread: &impl Fn(&Layout, &[usize]) -> Layout,
    ) -> Checked<String> {
        if let Some(name) = names.get(&value) {
            return Ok(name.clone());
        }
        let node = &self.planner.nodes[value];
        let name = match node.scalar() {
            Some(number) => self.scalar(number, node.data_type),
            None => {
                let placed = self.planner.placed(value);
                let operand = self.operand(Placed { layout: spread(&placed.layout, &node.shape), ..placed }, &[])?;
                format!("load<{}>(p{operand}, offsets.at[{operand}])", node.data_type.cpp_name())
            }
        };
        Ok(names.entry(value).or_insert(name).clone())
    }

    /// These axes of the domain, the innermost last. Every operand has been added.
    pub(super) fn space(&self, axes: &[usize]) -> Space {
        Space::new(&self.domain, axes, &self.layouts)
    }

    /// The blocks that `for_own_places` in `job.cuh` needs for these axes.
    pub(super) fn places(&self, axes: &[usize], block: Block) -> (Space, usize) {
        let (space, places) = (self.space(axes), block.lanes * block.items);
        if self.planner.tuning.is_host {
            let space = space.with_long_runs();
            let blocks = space.runs() * space.run().div_ceil(places);
            return (space, blocks);
        }
        let blocks = space.len().div_ceil(places);
        (space, blocks)
    }

    /// The kernel takes the spaces, the values, the operands' starts, the scalars, and then the pointers.
    pub(super) fn finish(
        mut self,
        template: Template,
        spaces: &[Space],
        values: Vec<Vec<u32>>,
        block: Block,
        blocks: usize,
    ) -> Checked<()> {
        ensure!(spaces.iter().all(|space| space.len() <= MAX_LEN), "it would sum over more than {MAX_LEN} elements");
        let rank = spaces.iter().map(|space| space.rank).fold(LEAST_RANK, usize::max);
        self.words.resize(self.words.len().max(1), 0);
        let counts = [("RANK", rank), ("OPERANDS", self.layouts.len()), ("WORDS", self.words.len())];
        let sizes = [("LANES", block.lanes), ("SLICES", block.slices), ("ITEMS", block.items)];
        counts.into_iter().chain(sizes).for_each(|(name, value)| self.define(name, value));
        self.define("FOLLOWS_RUNS", self.planner.tuning.is_host);

        let declare = |&(operand, storage): &(usize, usize)| {
            let element = self.planner.storages[storage].data_type.stored().cpp_name();
            if operand == 0 {
                (element.to_owned(), "out".to_owned())
            } else {
                (format!("const {element}"), format!("p{operand}"))
            }
        };
        let faults = (!self.faults.is_empty()).then(|| ("unsigned".to_owned(), "faults".to_owned()));
        let (elements, names): (Vec<_>, Vec<_>) = self.pointers.iter().map(declare).chain(faults).unzip();
        let parameters = elements.iter().zip(&names).map(|(element, name)| format!("{element}* __restrict__ {name}"));
        self.define("PARAMETERS", Vec::from_iter(parameters).join(", "));
        self.define("ARGUMENTS", names.join(", "));

        let start = self.layouts.iter().map(|layout| layout.offset as u32).collect();
        let grid = (blocks.clamp(1, GRID_WIDTH) as u32, blocks.div_ceil(GRID_WIDTH).max(1) as u32);
        self.planner.steps.push(Step {
            kernel: Kernel::new(template, self.settings, self.expressions),
            launch: Launch::new(grid, (block.lanes * block.slices) as u32),
            is_idle: blocks == 0,
            values: spaces.iter().map(|space| space.words(rank)).chain(values).chain([start, self.words]).collect(),
            buffers: self.pointers.iter().map(|pointer| pointer.1).collect(),
            faults: self.faults,
            calls: self.calls.into_iter().collect(),
        });
        Ok(())
    }
}

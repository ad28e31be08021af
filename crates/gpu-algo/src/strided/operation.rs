//! Gathers one launch's operands and terms, and checks that it stays inside its buffers.

use std::fmt::{Display, Write};

use gpu_core::{Launch, ScalarType};

use super::space::Space;
use super::terms::{Origin, Terms};
use super::{Fault, Function, Kernel, Layout, MAX_LEN, Planned, Step, Target, Term, in_memory};
use crate::family::Family;
use crate::kernel::{File, Unit, embed};

/// Operations whose spaces have up to this many axes share their kernels.
const MIN_RANK: usize = 3;
/// WebGPU compiles another shader for a grid that is over 65,535 wide, so a wider one is folded into rows.
const GRID_WIDTH: usize = 1 << 15;

/// A tensor in one of the caller's buffers.
#[derive(Debug, Clone)]
pub struct Operand {
    /// The caller's number for the buffer.
    pub buffer: usize,
    /// The type of its elements, which the buffer holds [as a device does](in_memory).
    pub element: ScalarType,
    /// The elements of the whole buffer.
    pub len: usize,
    /// Where the element for each place of the domain is.
    pub layout: Layout,
}

/// An axis of a gather's data, along which an index picks.
#[derive(Debug, Clone, Copy)]
pub struct Pick {
    /// The index, as an `i32`.
    pub index: Term,
    /// The size of the axis.
    pub size: usize,
    /// The elements from one index to the next.
    pub stride: i64,
}

/// How a block shares out its work: `results` side by side, each computed by `sharers` threads, and `items` in turn.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) results: usize,
    pub(super) sharers: usize,
    pub(super) items: usize,
}

/// What a family adds to an operation, to make it a step.
pub(super) struct Shape {
    pub(super) file: File,
    pub(super) family: Family,
    pub(super) alternative: Option<Family>,
    /// The kernel's first arguments, and the ones after those.
    pub(super) spaces: Vec<Space>,
    pub(super) values: Vec<Vec<u32>>,
    pub(super) block: Block,
    pub(super) blocks: usize,
}

/// A launch that is being planned. The [module's documentation](super) has an example.
pub struct Operation {
    pub(super) target: Target,
    pub(super) domain: Vec<usize>,
    /// Each operand over the domain. The first is the output.
    pub(super) layouts: Vec<Layout>,
    /// The operands that have memory, each with its index among `layouts`.
    pointers: Vec<(usize, Operand)>,
    pub(super) terms: Terms,
    /// The scalars, as the kernel's `Words`.
    words: Vec<u32>,
    faults: Vec<Fault>,
    /// The text of `shape.h` and of `terms.h`.
    macros: String,
    pub(super) functions: String,
}

impl Operation {
    /// Starts an operation that writes `out`.
    pub fn new(target: Target, domain: Vec<usize>, out: Operand) -> Planned<Self> {
        let mut operation = Self {
            target,
            domain,
            layouts: Vec::new(),
            pointers: Vec::new(),
            terms: Terms::default(),
            words: Vec::new(),
            faults: Vec::new(),
            macros: String::new(),
            functions: String::new(),
        };
        operation.add_operand(out, &[])?;
        Ok(operation)
    }

    /// An operand's element.
    pub fn load(&mut self, operand: Operand) -> Planned<Term> {
        let element = operand.element;
        let index = self.add_operand(operand, &[])?;
        Ok(self.terms.add(Origin::Load(index), element, Vec::new()))
    }

    /// A number that is the same everywhere, given by its bits. It is an argument, so it is not compiled in.
    pub fn scalar(&mut self, ty: ScalarType, bits: u64) -> Term {
        let first_word = self.words.len();
        self.words.push(bits as u32);
        if ty.size() == 8 {
            self.words.push((bits >> 32) as u32);
        }
        self.terms.add(Origin::Scalar(first_word), ty, Vec::new())
    }

    /// What the family computes, for the term that finishes it.
    pub fn result(&mut self, ty: ScalarType) -> Term {
        self.terms.add(Origin::Result, ty, Vec::new())
    }

    /// A function of other terms.
    pub fn apply(&mut self, function: Function, arguments: &[Term]) -> Planned<Term> {
        let types: Vec<_> = arguments.iter().map(|&argument| self.terms.type_of(argument)).collect();
        let ty = function.result_type(&types)?;
        let origin = match function {
            Function::Copy => return Ok(arguments[0]),
            Function::Check(fault) => {
                self.faults.push(fault);
                Origin::Check(self.faults.len() - 1)
            }
            _ => Origin::Apply(function),
        };
        Ok(self.terms.add(origin, ty, arguments.to_vec()))
    }

    /// The element of `data` that the indices pick, or `outside` if any is out of range.
    pub fn gather(&mut self, data: Operand, outside: Term, picks: &[Pick]) -> Planned<Term> {
        let element = data.element;
        let index = self.add_operand(data, picks)?;
        let mut arguments = vec![outside];
        for pick in picks {
            let size = self.scalar(ScalarType::I32, pick.size as u64);
            let stride = self.scalar(ScalarType::I32, pick.stride as u64);
            arguments.extend([pick.index, size, stride]);
        }
        Ok(self.terms.add(Origin::Gather(index), element, arguments))
    }

    /// Stores `value` at each place. `order` has the domain's axes, from the outermost in memory to the innermost.
    pub fn map(mut self, value: Term, order: &[usize]) -> Planned<Step> {
        let tuning = self.target.tuning();
        let block = Block { results: tuning.strided_map_block, sharers: 1, items: tuning.strided_map_items };
        self.functions = self.terms.print_element(value);
        let (space, blocks) = self.places(order, block);
        self.into_step(Shape {
            file: embed!("strided/map.cu"),
            family: Family::MapStrided,
            alternative: None,
            spaces: vec![space],
            values: Vec::new(),
            block,
            blocks,
        })
    }

    /// Adds an operand that is read over the domain and along the `picks`. Returns its index.
    pub(super) fn add_operand(&mut self, operand: Operand, picks: &[Pick]) -> Planned<usize> {
        let mut shape = self.domain.clone();
        let mut reach = operand.layout.clone();
        for pick in picks {
            shape.push(pick.size);
            reach.strides.push(pick.stride);
        }
        if !reach.fits(&shape, operand.len) {
            return Err("a kernel would leave its buffer".to_owned());
        }
        Ok(self.add_unchecked_operand(operand))
    }

    /// Adds an operand whose reach the caller has checked.
    pub(super) fn add_unchecked_operand(&mut self, operand: Operand) -> usize {
        let index = self.layouts.len();
        self.layouts.push(operand.layout.clone());
        self.pointers.push((index, operand));
        index
    }

    pub(super) fn define(&mut self, name: &str, value: impl Display) {
        _ = writeln!(self.macros, "#define {name} {value}");
    }

    /// These axes of the domain, the innermost last. Every operand has been added.
    pub(super) fn space(&self, axes: &[usize]) -> Space {
        Space::new(&self.domain, axes, &self.layouts)
    }

    /// The space of these axes, and the blocks that `for_own_places` in `operation.cuh` needs for it.
    pub(super) fn places(&self, axes: &[usize], block: Block) -> (Space, usize) {
        let space = self.space(axes);
        let places = block.results * block.items;
        if self.target.tuning().follows_runs == 0 {
            let blocks = space.len().div_ceil(places);
            return (space, blocks);
        }
        let space = space.with_long_runs();
        let blocks = space.runs() * space.run().div_ceil(places);
        (space, blocks)
    }

    /// The kernel takes the spaces, the values, the operands' starts, the scalars, and then the pointers.
    pub(super) fn into_step(mut self, shape: Shape) -> Planned<Step> {
        let Shape { file, family, alternative, spaces, values, block, blocks } = shape;
        if spaces.iter().any(|space| space.len() > MAX_LEN) {
            return Err(format!("it would sum over more than {MAX_LEN} elements"));
        }
        let rank = spaces.iter().map(|space| space.rank).fold(MIN_RANK, usize::max);
        // C++ has no empty arrays.
        self.words.resize(self.words.len().max(1), 0);
        self.define("RANK", rank);
        self.define("OPERANDS", self.layouts.len());
        self.define("WORD_COUNT", self.words.len());
        self.define("RESULTS", block.results);
        self.define("SHARERS", block.sharers);
        self.define("ITEMS", block.items);
        self.define_pointers();

        let threads = family.threads(self.target.tuning());
        let grid = (blocks.clamp(1, GRID_WIDTH) as u32, blocks.div_ceil(GRID_WIDTH).max(1) as u32);
        let starts = self.layouts.iter().map(|layout| layout.offset as u32).collect();
        let unit = Unit::untyped(file).including(vec![("shape.h", self.macros), ("terms.h", self.functions)]);
        let kernel = |family| Kernel { instance: unit.kernel(family), target: self.target };
        Ok(Step {
            kernel: kernel(family),
            alternative: alternative.map(kernel),
            launch: Launch::new(grid, threads as u32),
            is_idle: blocks == 0,
            buffers: self.pointers.iter().map(|(_, operand)| operand.buffer).collect(),
            faults: self.faults,
            values: spaces.iter().map(|space| space.words(rank)).chain(values).chain([starts, self.words]).collect(),
        })
    }

    fn define_pointers(&mut self) {
        let mut names = Vec::new();
        let mut parameters = Vec::new();
        for (index, operand) in &self.pointers {
            let (qualifier, name) = if *index == 0 { ("", "out".to_owned()) } else { ("const ", format!("p{index}")) };
            parameters.push(format!("{qualifier}{}* __restrict__ {name}", in_memory(operand.element).cpp_name()));
            names.push(name);
        }
        if !self.faults.is_empty() {
            parameters.push("unsigned* __restrict__ faults".to_owned());
            names.push("faults".to_owned());
        }
        self.define("PARAMETERS", parameters.join(", "));
        self.define("ARGUMENTS", names.join(", "));
    }
}

//! Gathers one launch's operands and terms, and what has to hold for it to stay inside its buffers.

use std::fmt::{Display, Write};
use std::sync::Arc;

use gpu_core::ScalarType;

use super::space::{Block, Frame, SHORT_RUN};
use super::step::{Arguments, Reader};
use super::terms::{Origin, Terms};
use super::{Fault, Function, Kernel, Layout, Machine, Planned, Size, Step, Target, Term};
use crate::family::Family;
use crate::kernel::{File, Unit, embed, includes_for};

/// Operations whose spaces have up to this many axes share their kernels.
const MIN_RANK: usize = 3;

/// A tensor in one of the caller's buffers.
#[derive(Debug, Clone)]
pub struct Operand {
    /// The caller's number for the buffer.
    pub buffer: usize,
    /// The type of its elements.
    pub element: ScalarType,
    /// Whether those are 8-bit integers that take 4 bits each, the low half of a byte first. Such are only read.
    pub is_nibbles: bool,
    /// The elements of the whole buffer.
    pub len: Size,
    /// Where the element for each place of the domain is.
    pub layout: Layout,
}

/// An axis of a gather's data or a scatter's result, along which an index picks.
#[derive(Debug, Clone, Copy)]
pub struct Pick {
    /// The index, as an `i32`.
    pub index: Term,
    /// The size of the axis.
    pub size: Size,
    /// The elements from one index to the next.
    pub stride: Size,
}

/// Says that a layout, over a shape, stays among the first `len` elements.
pub(super) struct Reach {
    pub(super) layout: Layout,
    pub(super) shape: Vec<Size>,
    pub(super) len: Size,
}

/// A word of the kernel's `Words`.
enum Word {
    Bits(u32),
    /// The half of a size that starts at this bit.
    Half(Size, u32),
}

/// The kernels that a family has for an operation.
pub(super) struct Template {
    pub(super) file: File,
    pub(super) families: Vec<Family>,
    /// The most axes that any of its spaces has.
    pub(super) rank: usize,
    pub(super) block: Block,
    /// The axes that neighbouring threads walk, the innermost last.
    pub(super) lanes: Vec<usize>,
}

/// A launch that is being planned. The [module's documentation](super) has an example.
pub struct Operation {
    pub(super) target: Target,
    pub(super) machine: Machine,
    pub(super) domain: Vec<Size>,
    /// Each operand over the domain. The first is the output.
    pub(super) layouts: Vec<Layout>,
    /// The operands that have memory, each with its index among `layouts`.
    pointers: Vec<(usize, Operand)>,
    pub(super) reaches: Vec<Reach>,
    pub(super) terms: Terms,
    words: Vec<Word>,
    faults: Vec<Fault>,
    is_tailored: bool,
    /// The text of `shape.h` and of `terms.h`.
    macros: String,
    pub(super) functions: String,
}

impl Operand {
    /// The type that its buffer is an array of.
    fn cpp_name(&self) -> String {
        let element = self.element.cpp_name();
        if self.is_nibbles { format!("Nibbles<{element}>") } else { element.to_owned() }
    }
}

impl Operation {
    /// Starts an operation that writes `out`.
    pub fn new(target: Target, domain: Vec<Size>, out: Operand) -> Self {
        let mut operation = Self {
            target,
            machine: Machine::default(),
            domain,
            layouts: Vec::new(),
            pointers: Vec::new(),
            reaches: Vec::new(),
            terms: Terms::default(),
            words: Vec::new(),
            faults: Vec::new(),
            is_tailored: false,
            macros: String::new(),
            functions: String::new(),
        };
        operation.add_operand(out, &[]);
        operation
    }

    /// Has the step pick the kernel that suits this machine. It has the same kernels for all.
    #[must_use]
    pub fn on(self, machine: Machine) -> Self {
        Self { machine, ..self }
    }

    /// Lets a CPU's kernel be compiled for the strides between neighbouring threads, where those are always 0 or 1.
    ///
    /// It is then faster, but another plan of the same operation may need another kernel.
    pub fn tailor(&mut self) {
        self.is_tailored = self.target == Target::Host;
    }

    /// An operand's element.
    pub fn load(&mut self, operand: Operand) -> Term {
        let element = operand.element;
        let index = self.add_operand(operand, &[]);
        self.terms.add(Origin::Load(index), element, Vec::new())
    }

    /// The offset that a layout gives each place, as an `i32`. So it may be a coordinate, or a count of places.
    pub fn index(&mut self, layout: Layout) -> Term {
        self.layouts.push(layout);
        self.terms.add(Origin::Index(self.layouts.len() - 1), ScalarType::I32, Vec::new())
    }

    /// A number that is the same everywhere, given by its bits. It is an argument, so it is not compiled in.
    pub fn scalar(&mut self, ty: ScalarType, bits: u64) -> Term {
        self.add_words(ty, [Word::Bits(bits as u32), Word::Bits((bits >> 32) as u32)])
    }

    /// The same for an integer that may change from run to run.
    pub fn size(&mut self, ty: ScalarType, size: Size) -> Term {
        self.add_words(ty, [Word::Half(size, 0), Word::Half(size, 32)])
    }

    fn add_words(&mut self, ty: ScalarType, words: [Word; 2]) -> Term {
        let first_word = self.words.len();
        self.words.extend(words.into_iter().take(ty.size().div_ceil(4)));
        self.terms.add(Origin::Scalar(first_word), ty, Vec::new())
    }

    /// What the family computes, for the term that finishes it.
    pub fn result(&mut self, ty: ScalarType) -> Term {
        self.terms.add(Origin::Result, ty, Vec::new())
    }

    /// A term as another type, unless it has that already.
    pub fn cast(&mut self, term: Term, to: ScalarType) -> Planned<Term> {
        if self.terms.type_of(term) == to { Ok(term) } else { self.apply(Function::Cast(to), &[term]) }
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
    pub fn gather(&mut self, data: Operand, outside: Term, picks: &[Pick]) -> Term {
        let element = data.element;
        let index = self.add_operand(data, picks);
        let arguments = [vec![outside], self.pick_terms(picks)].concat();
        self.terms.add(Origin::Gather(index), element, arguments)
    }

    /// The index, the size and the stride of each pick.
    pub(super) fn pick_terms(&mut self, picks: &[Pick]) -> Vec<Term> {
        let mut terms = Vec::new();
        for pick in picks {
            terms.extend([pick.index, self.size(ScalarType::I32, pick.size), self.size(ScalarType::I32, pick.stride)]);
        }
        terms
    }

    /// Stores `value` at each place. `order` has the domain's axes, from the outermost in memory to the innermost.
    pub fn map(mut self, value: Term, order: &[usize]) -> Step {
        let tuning = self.target.tuning();
        let block = Block { results: tuning.strided_map_block, sharers: 1, items: tuning.strided_map_items };
        self.functions = self.terms.print_element(value);
        let order = order.to_vec();
        let families = vec![Family::MapStrided];
        let template =
            Template { file: embed!("strided/map.cu"), families, rank: order.len(), block, lanes: order.clone() };
        self.into_step(template, move |frame| {
            let (space, blocks) = frame.places(&order, block);
            Ok(Arguments { kernel: 0, blocks, values: frame.words([&space])? })
        })
    }

    /// Adds an operand that is read over the domain and along the `picks`. Returns its index.
    pub(super) fn add_operand(&mut self, operand: Operand, picks: &[Pick]) -> usize {
        let mut reach = Reach { layout: operand.layout.clone(), shape: self.domain.clone(), len: operand.len };
        reach.extend(picks);
        self.reaches.push(reach);
        self.add_unchecked_operand(operand)
    }

    /// Adds an operand whose reach the caller adds.
    pub(super) fn add_unchecked_operand(&mut self, operand: Operand) -> usize {
        let index = self.layouts.len();
        self.layouts.push(operand.layout.clone());
        self.pointers.push((index, operand));
        index
    }

    /// The indices of the operands so far that have memory.
    pub(super) fn operands_in_memory(&self) -> Vec<usize> {
        self.pointers.iter().map(|(index, _)| *index).collect()
    }

    /// The type of the output's elements.
    pub fn out_type(&self) -> ScalarType {
        self.pointers[0].1.element
    }

    pub(super) fn define(&mut self, name: &str, value: impl Display) {
        _ = writeln!(self.macros, "#define {name} {value}");
    }

    /// The kernel takes what `arrange` gives, then the operands' starts, the scalars and the pointers.
    pub(super) fn into_step(
        mut self,
        template: Template,
        arrange: impl Fn(&Frame<'_>) -> Planned<Arguments> + Send + Sync + 'static,
    ) -> Step {
        let Template { file, families, rank, block, lanes } = template;
        let lane_axis = self.define_lane_strides(&lanes);
        let rank = rank.max(MIN_RANK);
        // C++ has no empty arrays.
        self.words.resize_with(self.words.len().max(1), || Word::Bits(0));
        self.define("OUT", self.out_type().cpp_name());
        self.define("CAN_FAULT", !self.faults.is_empty());
        self.define("RANK", rank);
        self.define("OPERANDS", self.layouts.len());
        self.define("WORD_COUNT", self.words.len());
        self.define("RESULTS", block.results);
        self.define("SHARERS", block.sharers);
        self.define("ITEMS", block.items);
        self.define_pointers();

        let Self {
            target, machine, domain, layouts, pointers, reaches, terms, words, faults, macros, functions, ..
        } = self;
        let types = Vec::from_iter(terms.types().chain(pointers.iter().map(|(_, operand)| operand.element)));
        let binder = move |reader: &Reader<'_>| {
            if !reaches.iter().all(|reach| reach.fits(reader)) {
                return Err("a kernel would leave its buffer".to_owned());
            }
            let layouts = layouts.iter().map(|layout| reader.strides(layout)).collect();
            let frame = Frame { reader, target, machine, domain: reader.shape(&domain), layouts, rank, lane_axis };
            let mut arguments = arrange(&frame)?;
            arguments.values.push(frame.layouts.iter().map(|layout| layout.offset as u32).collect());
            arguments.values.push(words.iter().map(|word| word.bits(reader)).collect());
            Ok(arguments)
        };
        Step {
            kernels: kernels(target, file, families, &types, vec![("shape.h", macros), ("terms.h", functions)]),
            buffers: pointers.iter().map(|(_, operand)| operand.buffer).collect(),
            faults,
            binder: Arc::new(binder),
        }
    }

    /// Returns the axis that neighbouring threads then have to walk, whatever its size.
    fn define_lane_strides(&mut self, lanes: &[usize]) -> Option<usize> {
        const ANY: i64 = -1;
        let innermost = lanes.iter().copied().rfind(|&axis| !self.domain[axis].is(1));
        let is_long = |&axis: &usize| self.domain[axis].fixed().is_none_or(|size| size >= SHORT_RUN as i64);
        let axis = innermost.filter(is_long).filter(|_| self.is_tailored);
        let stride = |layout: &Layout| {
            axis.and_then(|axis| layout.strides[axis].fixed()).filter(|stride| matches!(stride, 0 | 1))
        };
        let strides = Vec::from_iter(self.layouts.iter().map(|layout| stride(layout).unwrap_or(ANY).to_string()));
        self.define("LANE_STRIDES", strides.join(", "));
        axis
    }

    fn define_pointers(&mut self) {
        let mut names = Vec::new();
        let mut parameters = Vec::new();
        for (index, operand) in &self.pointers {
            let (qualifier, name) = if *index == 0 { ("", "out".to_owned()) } else { ("const ", format!("p{index}")) };
            parameters.push(format!("{qualifier}{}* __restrict__ {name}", operand.cpp_name()));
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

/// The instances of a file whose first generated header names these types.
pub(super) fn kernels(
    target: Target,
    file: File,
    families: Vec<Family>,
    types: &[ScalarType],
    mut headers: Vec<(&'static str, String)>,
) -> Vec<Kernel> {
    headers[0].1 += &includes_for(types);
    let unit = Unit::untyped(file).including(headers);
    let has_doubles = types.contains(&ScalarType::F64);
    families.into_iter().map(|family| Kernel { instance: unit.kernel(family), target, has_doubles }).collect()
}

impl Reach {
    /// Lets it also move along the picks.
    pub(super) fn extend(&mut self, picks: &[Pick]) {
        self.shape.extend(picks.iter().map(|pick| pick.size));
        self.layout.strides.extend(picks.iter().map(|pick| pick.stride));
    }

    fn fits(&self, reader: &Reader<'_>) -> bool {
        reader.strides(&self.layout).fits(&reader.shape(&self.shape), reader.len(self.len))
    }
}

impl Word {
    fn bits(&self, reader: &Reader<'_>) -> u32 {
        match *self {
            Self::Bits(bits) => bits,
            Self::Half(size, first_bit) => (reader.integer(size) >> first_bit) as u32,
        }
    }
}

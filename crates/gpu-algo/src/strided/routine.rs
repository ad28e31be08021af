//! Kernels that are loops of their own, over whole buffers in row-major order: sorting, suppression and recurrence.

use std::sync::Arc;

use gpu_core::ScalarType;

use super::operation::kernels;
use super::step::{Arguments, Reader};
use super::{Operand, Planned, Size, Step, Target};
use crate::family::Family;
use crate::kernel::{File, embed};

/// A kernel that nothing is fused into. The file that each names says what its buffers hold.
#[derive(Debug, Clone)]
pub enum Routine {
    /// One pass of a stable merge sort: `routines/merge.cu`.
    Merge(Merge),
    /// Non-maximum suppression: `routines/suppress.cu`.
    Suppress(Suppress),
    /// The steps of a recurrent layer: `routines/recur.cu`.
    Recur(Recur),
}

/// Merges pairs of sorted runs of each line's indices. It takes the keys and the last pass's result.
#[derive(Debug, Clone)]
pub struct Merge {
    /// The lines, which are sorted apart.
    pub lines: Size,
    /// The keys of a line.
    pub len: Size,
    /// The elements of a key, which are compared in turn.
    pub key_len: Size,
    /// The keys that each of the runs before this pass was sorted from.
    pub span: Size,
    /// The indices that a run keeps at most.
    pub kept: Size,
    /// Whether the greatest key comes first. NaN is greater than any number.
    pub is_descending: bool,
}

/// Picks the best boxes that do not overlap. It takes boxes, scores, and the limits of overlap and score.
#[derive(Debug, Clone)]
pub struct Suppress {
    /// The images.
    pub images: Size,
    /// The classes, each with its own scores.
    pub classes: Size,
    /// The boxes of an image.
    pub boxes: Size,
    /// The most boxes that are picked for an image and a class.
    pub most: Size,
}

/// Takes the inputs' share of each step's gates, the recurrent weights, the extra weights, the first state and the lengths.
#[derive(Debug, Clone)]
pub struct Recur {
    /// What a step computes.
    pub cell: Cell,
    /// Whether it goes from the last step to the first.
    pub is_reversed: bool,
    /// The functions of the gates, by their names in `routines/activations.cuh`, each with two parameters.
    pub activations: [(&'static str, [f32; 2]); 3],
    /// The limit of a function's argument.
    pub clip: f32,
    /// The steps.
    pub steps: Size,
    /// The sequences.
    pub batch: Size,
    /// The elements of the hidden state.
    pub hidden: Size,
}

/// A kind of recurrent layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    /// One gate.
    Plain,
    /// A gated recurrent unit, which resets the hidden state before it is multiplied.
    Gru,
    /// One that resets the product.
    GruLinearFirst,
    /// Long short-term memory.
    Lstm,
    /// One whose forget gate is the complement of its input gate.
    LstmCoupled,
}

/// What makes a routine a step.
struct Description {
    file: File,
    family: Family,
    macros: String,
    /// The kernel's first argument, which `floats` ends.
    sizes: Vec<Size>,
    floats: Vec<f32>,
    /// The elements that each buffer needs, the output first.
    lens: Vec<Size>,
    blocks: Size,
}

impl Cell {
    /// The products that a step has for each element of the hidden state.
    pub fn gates(self) -> usize {
        match self {
            Self::Plain => 1,
            Self::Gru | Self::GruLinearFirst => 3,
            Self::Lstm | Self::LstmCoupled => 4,
        }
    }
}

impl Merge {
    /// The indices of a line once its runs span `span` keys each.
    fn line_len(&self, span: Size) -> Size {
        self.len.div_ceil(span) * span.min(self.kept)
    }
}

impl Routine {
    /// The type and the shape of its output.
    pub fn result(&self) -> (ScalarType, Vec<Size>) {
        match self {
            Self::Merge(merge) => (ScalarType::I32, vec![merge.lines, merge.line_len(merge.span * 2)]),
            Self::Suppress(Suppress { images, classes, boxes, most }) => {
                (ScalarType::I32, vec![*images, *classes, *most + *boxes])
            }
            Self::Recur(Recur { cell, steps, batch, hidden, .. }) => {
                (ScalarType::F32, vec![*steps + 2 + cell.gates(), *batch, *hidden])
            }
        }
    }

    /// Its step, for the output and then the inputs. Each starts at its buffer's start, and its layout is not read.
    pub fn step(&self, target: Target, operands: &[Operand]) -> Planned<Step> {
        let Description { file, family, macros, sizes, floats, lens, blocks } = self.describe(target, operands);
        let types = Vec::from_iter(operands.iter().map(|operand| operand.element));
        let fits = |(operand, &len): (&Operand, &Size)| !operand.is_nibbles && operand.len >= len;
        if operands.len() != lens.len() || !operands.iter().zip(&lens).all(fits) {
            return Err("a kernel would leave its buffer".to_owned());
        }
        let binder = move |reader: &Reader<'_>| {
            let sizes = sizes.iter().map(|&size| reader.len(size) as u32);
            let words = sizes.chain(floats.iter().map(|float| float.to_bits())).collect();
            Ok(Arguments { kernel: 0, blocks: reader.len(blocks), values: vec![words] })
        };
        Ok(Step {
            kernels: kernels(target, file, vec![family], &types, vec![("shape.h", macros)]),
            buffers: operands.iter().map(|operand| operand.buffer).collect(),
            faults: Vec::new(),
            binder: Arc::new(binder),
        })
    }

    fn describe(&self, target: Target, operands: &[Operand]) -> Description {
        let tuning = target.tuning();
        let out_len = self.result().1.iter().product();
        match *self {
            Self::Merge(ref merge @ Merge { lines, len, key_len, span, kept, is_descending }) => {
                let run_len = (span * 2).min(kept);
                let runs = len.div_ceil(span * 2);
                let shares = run_len.div_ceil(tuning.merge_items);
                let key = operands[1].element.cpp_name();
                Description {
                    file: embed!("routines/merge.cu"),
                    family: Family::Merge,
                    macros: format!("#define KEY {key}\n#define IS_DESCENDING {is_descending}\n"),
                    sizes: vec![lines, len, key_len, span, span.min(kept), merge.line_len(span), runs, run_len, shares],
                    floats: Vec::new(),
                    lens: vec![out_len, lines * len * key_len, lines * merge.line_len(span)],
                    blocks: (lines * runs * shares).div_ceil(tuning.merge_block),
                }
            }
            Self::Suppress(Suppress { images, classes, boxes, most }) => Description {
                file: embed!("routines/suppress.cu"),
                family: Family::Suppress,
                macros: String::new(),
                sizes: vec![images, classes, boxes, most],
                floats: Vec::new(),
                lens: vec![out_len, images * boxes * 4, images * classes * boxes, 2.into()],
                blocks: images * classes,
            },
            Self::Recur(Recur { cell, is_reversed, activations, clip, steps, batch, hidden }) => {
                let names = activations.map(|(name, _)| format!("activation::{name}")).join(", ");
                let width = hidden * cell.gates();
                Description {
                    file: embed!("routines/recur.cu"),
                    family: Family::Recur,
                    macros: format!("#define CELL Cell::{cell:?}\n#define ACTIVATIONS {names}\n"),
                    sizes: vec![steps, batch, hidden, usize::from(is_reversed).into()],
                    floats: [clip].into_iter().chain(activations.iter().flat_map(|activation| activation.1)).collect(),
                    lens: vec![out_len, steps * batch * width, hidden * width, hidden * 3, batch * hidden * 2, batch],
                    blocks: batch,
                }
            }
        }
    }
}

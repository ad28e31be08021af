//! Attention for a few queries, in one pass over the keys and values, with no scores in memory.

use gpu_core::ScalarType;

use super::operation::Template;
use super::space::Block;
use super::step::Arguments;
use super::{Operand, Operation, Planned, Size, Step, Term};
use crate::family::Family;
use crate::kernel::embed;

/// For each query, the mean of the values, weighted by the softmax of that query's scores.
///
/// The operation's domain has the axes of the queries, and then that of the keys. At each place, an operand has the
/// first of a head's elements, which are adjacent. The output's are `f32`, and the others' are any floats that fit one.
#[derive(Debug, Clone)]
pub struct Attention {
    /// The queries, the keys and the values.
    pub operands: [Operand; 3],
    /// The elements of a query and of a key.
    pub key_width: usize,
    /// The elements of a value and of a result.
    pub value_width: usize,
    /// What a query gives whose softmax is undefined.
    pub undefined: Undefined,
}

/// What attention gives for a query whose softmax is NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Undefined {
    /// NaN.
    Nan,
    /// Zeros if all its scores are minus infinity, and else NaN.
    ZeroIfMasked,
    /// Zeros.
    Zero,
}

impl Attention {
    /// The widest head. A lane keeps its share of one in registers.
    pub const MAX_WIDTH: usize = 256;
}

impl Operation {
    /// `score` is what the softmax takes, as a term of the product of a query and a key.
    pub fn attend(mut self, attention: Attention, score: Term) -> Planned<Step> {
        let Attention { operands, key_width, value_width, undefined } = attention;
        if ![key_width, value_width].iter().all(|width| (1..=Attention::MAX_WIDTH).contains(width)) {
            return Err(format!("a head has to have 1 to {} elements", Attention::MAX_WIDTH));
        }
        let key_axis = self.domain.len() - 1;
        // A query is read and a result is written even if there are no keys.
        self.reaches[0].shape[key_axis] = Size::ONE;
        self.reach_along_head(0, value_width);
        let widths = [key_width, key_width, value_width];
        for ((operand, name), width) in operands.into_iter().zip(["QUERY", "KEY", "VALUE"]).zip(widths) {
            let index = self.add_operand(operand, &[]);
            let reach = self.reaches.len() - 1;
            if name == "QUERY" {
                self.reaches[reach].shape[key_axis] = Size::ONE;
            }
            self.reach_along_head(reach, width);
            self.define(&format!("{name}_OPERAND"), index);
            self.define(&format!("{name}_DATA"), format_args!("p{index}"));
        }
        self.define("KEY_WIDTH", key_width);
        self.define("VALUE_WIDTH", value_width);
        let is_zero = match undefined {
            Undefined::Nan => "false",
            Undefined::ZeroIfMasked => "(total == 0)",
            Undefined::Zero => "!(total > 0)",
        };
        self.define("IS_ZERO(total)", is_zero);
        self.functions = self.terms.print_finish(score, ScalarType::F32);

        let query_axes = Vec::from_iter(0..key_axis);
        let template = Template {
            file: embed!("strided/attention.cu"),
            families: vec![Family::Attend],
            rank: key_axis,
            block: Block::OWN,
            lanes: Vec::new(),
        };
        Ok(self.into_step(template, move |frame| {
            let queries = frame.space(&query_axes);
            let values = frame.words([&queries, &frame.space(&[key_axis])])?;
            Ok(Arguments { kernel: 0, blocks: queries.len(), values })
        }))
    }

    fn reach_along_head(&mut self, reach: usize, width: usize) {
        self.reaches[reach].shape.push(width.into());
        self.reaches[reach].layout.strides.push(Size::ONE);
    }
}

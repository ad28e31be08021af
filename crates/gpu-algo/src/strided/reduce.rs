//! Reductions and normalizations along some axes of a domain.

use gpu_core::ScalarType;

use super::operation::{Block, Shape};
use super::{Operation, Planned, Step, Term};
use crate::family::Family;
use crate::kernel::embed;

/// How the elements along the folded axes become one result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// Their sum, divided by their number.
    Mean,
    /// Their product.
    Product,
    /// Their minimum, which is NaN if any is.
    Min,
    /// Their maximum, which is NaN if any is.
    Max,
    /// The index of the minimum or the maximum along the one folded axis, as an `i64`. A NaN beats any number.
    ArgExtreme {
        /// Whether it is the maximum's.
        is_max: bool,
        /// Whether the last of equal elements is taken, and not the first.
        takes_last: bool,
    },
}

/// How the folded axes lie in memory, which decides how a block shares them out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    /// Each result has few enough elements for one thread, as in a pool.
    Window,
    /// The innermost axis in memory is folded.
    Along,
    /// The innermost axis in memory is kept.
    Across,
}

/// What a normalization makes of each `f32`, from all those along its axes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Normalization {
    /// Its exponential's share of the sum of theirs.
    Softmax,
    /// The logarithm of that.
    LogSoftmax,
    /// Shifts and scales them to a mean of 0 and a variance of 1.
    Standard {
        /// What is added to the variance before its root is taken.
        epsilon: f32,
    },
}

impl Reduction {
    fn result_type(self, element: ScalarType) -> ScalarType {
        if matches!(self, Self::ArgExtreme { .. }) { ScalarType::I64 } else { element }
    }

    /// The fold in `folds.cuh`.
    fn cpp_name(self, element: ScalarType) -> String {
        let element = element.cpp_name();
        match self {
            Self::Sum => format!("Sum<{element}>"),
            Self::Mean => format!("Mean<{element}>"),
            Self::Product => format!("Product<{element}>"),
            Self::Min => format!("Min<{element}, Nans::propagate>"),
            Self::Max => format!("Max<{element}, Nans::propagate>"),
            Self::ArgExtreme { is_max, takes_last } => {
                format!("ArgExtreme<{element}, {is_max}, Nans::propagate, {takes_last}>")
            }
        }
    }
}

impl Operation {
    /// Folds `element` over the axes `folded`, and stores `finish` at each place of the axes `kept`.
    ///
    /// Each list has its axes from the outermost in memory to the innermost.
    pub fn reduce(
        mut self,
        reduction: Reduction,
        pattern: Pattern,
        [kept, folded]: [&[usize]; 2],
        element: Term,
        finish: Term,
    ) -> Planned<Step> {
        let tuning = self.target.tuning();
        let block = match pattern {
            Pattern::Window => Block { results: tuning.window_block, sharers: 1, items: tuning.window_items },
            Pattern::Along => Block { results: 1, sharers: tuning.along_sharers, items: 1 },
            Pattern::Across => Block { results: tuning.across_results, sharers: tuning.across_sharers, items: 1 },
        };
        let element_type = self.terms.type_of(element);
        self.define("FOLD", reduction.cpp_name(element_type));
        self.functions = self.terms.print_element(element);
        self.functions += &self.terms.print_finish(finish, reduction.result_type(element_type));
        let (outer, blocks) = self.places(kept, block);
        let inner = self.space(folded);
        self.into_step(Shape {
            file: embed!("strided/reduce.cu"),
            family: Family::ReduceAxes { threads: block.results * block.sharers },
            alternative: None,
            spaces: vec![outer, inner],
            values: Vec::new(),
            block,
            blocks,
        })
    }

    /// Normalizes `element` along the axes `folded`, for each place of the axes `kept`, and stores `finish` everywhere.
    pub fn normalize(
        mut self,
        normalization: Normalization,
        [kept, folded]: [&[usize]; 2],
        element: Term,
        finish: Term,
    ) -> Planned<Step> {
        let epsilon = match normalization {
            Normalization::Standard { epsilon } => Some(epsilon),
            Normalization::Softmax | Normalization::LogSoftmax => None,
        };
        self.define("IS_SOFTMAX", epsilon.is_none());
        self.define("IS_LOGARITHMIC", normalization == Normalization::LogSoftmax);
        self.functions = self.terms.print_element(element);
        self.functions += &self.terms.print_finish(finish, ScalarType::F32);
        let outer = self.space(kept);
        let inner = self.space(folded);
        let blocks = if inner.len() == 0 { 0 } else { outer.len() };
        let block = Block { results: 1, sharers: self.target.tuning().along_sharers, items: 1 };
        self.into_step(Shape {
            file: embed!("strided/normalize.cu"),
            family: Family::Normalize,
            alternative: None,
            spaces: vec![outer, inner],
            values: vec![vec![epsilon.unwrap_or(0.0).to_bits()]],
            block,
            blocks,
        })
    }
}

//! Reductions, scans and normalizations along some axes of a domain.

use gpu_core::ScalarType;

use super::operation::Template;
use super::space::Block;
use super::step::Arguments;
use super::{Operation, Step, Term};
use crate::family::Family;
use crate::kernel::{File, embed};

/// The elements that a lane may hold of a row that one warp normalizes.
const HELD_BY_LANES: [usize; 4] = [4, 12, 24, 32];
/// With fewer rows than this for each multiprocessor, a whole block shares each.
const ROWS_THAT_FILL_A_UNIT: usize = 8;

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
    /// The logarithm of the sum of their exponentials.
    LogSumExp,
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

/// What a normalization makes of each float, from all those along its axes.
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
    /// Scales them to a mean square of 1.
    RootMeanSquare {
        /// What is added to the mean square before its root is taken.
        epsilon: f32,
    },
}

impl Reduction {
    fn result_type(self, element: ScalarType) -> ScalarType {
        if matches!(self, Self::ArgExtreme { .. }) { ScalarType::I64 } else { element }
    }

    /// The fold in `folds.cuh`.
    pub(super) fn cpp_name(self, element: ScalarType) -> String {
        let element = element.cpp_name();
        match self {
            Self::Sum => format!("Sum<{element}>"),
            Self::Mean => format!("Mean<{element}>"),
            Self::Product => format!("Product<{element}>"),
            Self::Min => format!("Min<{element}, Nans::propagate>"),
            Self::Max => format!("Max<{element}, Nans::propagate>"),
            Self::LogSumExp => format!("LogSumExp<{element}>"),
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
        axes: [&[usize]; 2],
        element: Term,
        finish: Term,
    ) -> Step {
        let block = self.block_for(pattern);
        let element_type = self.terms.type_of(element);
        self.define("FOLD", reduction.cpp_name(element_type));
        self.functions = self.terms.print_element(element);
        self.functions += &self.terms.print_finish(finish, reduction.result_type(element_type));
        let family = Family::ReduceAxes { threads: block.results * block.sharers };
        self.walk(embed!("strided/reduce.cu"), family, block, axes)
    }

    /// Stores at each place the fold of `element` from the start of `axis` up to that place.
    pub fn scan(mut self, reduction: Reduction, pattern: Pattern, kept: &[usize], axis: usize, element: Term) -> Step {
        let mut block = self.block_for(pattern);
        if self.target.tuning().follows_runs != 0 {
            block.sharers = 1;
        }
        self.define("FOLD", reduction.cpp_name(self.terms.type_of(element)));
        self.functions = self.terms.print_element(element);
        let family = Family::ScanAxis { threads: block.results * block.sharers };
        self.walk(embed!("strided/scan.cu"), family, block, [kept, &[axis]])
    }

    pub(super) fn block_for(&self, pattern: Pattern) -> Block {
        let tuning = self.target.tuning();
        match pattern {
            Pattern::Window => Block { results: tuning.window_block, sharers: 1, items: tuning.window_items },
            Pattern::Along => Block { results: 1, sharers: tuning.along_sharers, items: 1 },
            Pattern::Across => Block { results: tuning.across_results, sharers: tuning.across_sharers, items: 1 },
        }
    }

    /// The step of a kernel that shares out the places of an outer space, and walks an inner one at each.
    pub(super) fn walk(self, file: File, family: Family, block: Block, axes: [&[usize]; 2]) -> Step {
        let [outer, inner] = axes.map(<[usize]>::to_vec);
        let lanes = if block.results > 1 { outer.clone() } else { inner.clone() };
        let template = Template { file, families: vec![family], rank: outer.len().max(inner.len()), block, lanes };
        self.into_step(template, move |frame| {
            let (outer, blocks) = frame.places(&outer, block);
            Ok(Arguments { kernel: 0, blocks, values: frame.words([&outer, &frame.space(&inner)])? })
        })
    }

    /// Normalizes `element` along the axes `folded`, for each place of the axes `kept`, and stores `finish` everywhere.
    pub fn normalize(
        mut self,
        normalization: Normalization,
        pattern: Pattern,
        axes: [&[usize]; 2],
        element: Term,
        finish: Term,
    ) -> Step {
        let (kind, epsilon) = match normalization {
            Normalization::Softmax => ("softmax", 0.0),
            Normalization::LogSoftmax => ("log_softmax", 0.0),
            Normalization::Standard { epsilon } => ("standard", epsilon),
            Normalization::RootMeanSquare { epsilon } => ("root_mean_square", epsilon),
        };
        let real = self.terms.type_of(element);
        self.define("KIND", format_args!("Kind::{kind}"));
        self.define("REAL", real.cpp_name());
        self.functions = self.terms.print_element(element);
        self.functions += &self.terms.print_finish(finish, real);
        let [kept, folded] = axes.map(<[usize]>::to_vec);
        let mut block = self.block_for(pattern);
        block.results = block.results.min(self.target.tuning().normalize_results);
        let rows = self.target.tuning().normalize_rows;
        let helds: &[usize] = if pattern == Pattern::Along && rows > 0 { &HELD_BY_LANES } else { &[] };
        let general = Family::Normalize { threads: block.results * block.sharers };
        let template = Template {
            file: embed!("strided/normalize.cu"),
            families: [general].into_iter().chain(helds.iter().map(|&held| Family::NormalizeRows { held })).collect(),
            rank: kept.len().max(folded.len()),
            block,
            lanes: if block.results > 1 { kept.clone() } else { folded.clone() },
        };
        self.into_step(template, move |frame| {
            let (outer, blocks) = frame.places(&kept, block);
            let inner = frame.space(&folded);
            let mut values = frame.words([&outer, &inner])?;
            values.push(vec![epsilon.to_bits()]);
            let suits_warps = inner.runs() == 1 && outer.len() >= ROWS_THAT_FILL_A_UNIT * frame.machine.units;
            let (kernel, blocks) = match helds.iter().position(|held| suits_warps && inner.len() <= 32 * held) {
                Some(index) => (1 + index, outer.len().div_ceil(rows)),
                None => (0, if inner.len() == 0 { 0 } else { blocks }),
            };
            Ok(Arguments { kernel, blocks, values })
        })
    }
}

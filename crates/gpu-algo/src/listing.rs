//! Lists the kernels that algorithms take, with no device, so that a build script can seal them.

use gpu_core::{Backend, Capabilities, Manifest, Result};

use crate::kernel::Kernel;
use crate::reduce::Reduction;
use crate::scan::Scan;
use crate::segments::{self, Partition};
use crate::solver::Parts;
use crate::tuning::{Target, Tuning};
use crate::{
    Attention, Element, Entry, Expression, Factor, Fold, Gemm, Operator, histogram, indexing, search, selection, sort,
    sparse,
};

/// A function of this crate, or a few that share their kernels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// [`reduce`](fn@crate::reduce).
    Reduce(Operator),
    /// [`extent`](crate::extent).
    Extent,
    /// [`argmin`](crate::argmin).
    ArgMin,
    /// [`argmax`](crate::argmax).
    ArgMax,
    /// [`dot`](crate::dot).
    Dot,
    /// [`norm`](crate::norm).
    Norm,
    /// Both kinds of scan.
    Scan(Operator),
    /// Sorting keys alone, either way.
    Sort,
    /// [`gather`](crate::gather).
    Gather,
    /// [`scatter`](crate::scatter).
    Scatter,
    /// [`segmented_reduce`](crate::segmented_reduce).
    SegmentedReduce(Operator),
    /// Both kinds of segmented scan.
    SegmentedScan(Operator),
    /// [`compact`](crate::compact).
    Compact,
    /// [`run_length_encode`](crate::run_length_encode).
    RunLengthEncode,
    /// [`histogram`](fn@crate::histogram).
    Histogram,
    /// [`Csr::new`](crate::Csr::new) and [`Csr::multiply`](crate::Csr::multiply).
    Csr,
    /// [`Csr::from_entries`](crate::Csr::from_entries).
    CsrFromEntries,
    /// [`breadth_first`](crate::breadth_first).
    BreadthFirst,
    /// [`ConjugateGradient`](crate::ConjugateGradient), with or without a preconditioner.
    ConjugateGradient,
}

/// The kernels that a program's algorithms take on one backend, for `gpu_static::Seal::manifest`.
///
/// ```
/// # use gpu_algo::{Algorithm, Kernels, Operator};
/// let mut kernels = Kernels::new(gpu_core::Backend::Static);
/// kernels.add::<f32>(Algorithm::Reduce(Operator::Sum)).sort_pairs::<u32, f32>();
/// assert_eq!(kernels.manifest().modules().count(), 6);
/// ```
pub struct Kernels {
    tuning: &'static Tuning,
    manifest: Manifest,
}

impl Kernels {
    /// An empty list.
    pub fn new(backend: Backend) -> Self {
        Self { tuning: Target::of(Capabilities::of(backend)).tuning(), manifest: Manifest::new() }
    }

    /// The kernels so far, each with its shape of block.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Adds an algorithm on elements of type `T`.
    pub fn add<T: Element>(&mut self, algorithm: Algorithm) -> &mut Self {
        let tuning = self.tuning;
        self.extend(match algorithm {
            Algorithm::Reduce(operator) => Reduction::plain::<T>(operator).kernels.into(),
            Algorithm::Extent => Reduction::extent::<T>().kernels.into(),
            Algorithm::ArgMin => Reduction::position::<T>(Operator::Min).kernels.into(),
            Algorithm::ArgMax => Reduction::position::<T>(Operator::Max).kernels.into(),
            Algorithm::Dot => Reduction::dot::<T>().kernels.into(),
            Algorithm::Norm => Reduction::norm::<T>().kernels.into(),
            Algorithm::Scan(operator) => Scan::plain::<T>(operator).kernels(tuning),
            Algorithm::Sort => sort::kernels::<T, u32>(tuning, false),
            Algorithm::Gather => vec![indexing::gather_kernel::<T>()],
            Algorithm::Scatter => vec![indexing::scatter_kernel::<T>()],
            Algorithm::SegmentedReduce(operator) => {
                [vec![segments::checker()], segment_kernels::<T>(operator)].concat()
            }
            Algorithm::SegmentedScan(operator) => segments::scan_kernels::<T>(tuning, operator),
            Algorithm::Compact => selection::compactor::<T>().kernels(tuning),
            Algorithm::RunLengthEncode => {
                [selection::run_finder::<T>().kernels(tuning), vec![selection::differences()]].concat()
            }
            Algorithm::Histogram => vec![histogram::kernel::<T>()],
            Algorithm::Csr => sparse::kernels::<T>(),
            Algorithm::CsrFromEntries => sparse::conversion_kernels::<T>(tuning),
            Algorithm::BreadthFirst => search::kernels().into(),
            Algorithm::ConjugateGradient => {
                let Parts { invert, redirect, start, measure, step } = Parts::new::<T>();
                [sparse::kernels::<T>(), [[invert, redirect], start.kernels, measure.kernels, step.kernels].concat()]
                    .concat()
            }
        })
    }

    /// Adds sorting pairs, either way.
    pub fn sort_pairs<K: Element, V: Element>(&mut self) -> &mut Self {
        self.extend(sort::kernels::<K, V>(self.tuning, true))
    }

    /// Adds [`group_by`](crate::group_by).
    pub fn group_by<K: Element, V: Element>(&mut self, operator: Operator) -> &mut Self {
        let runs = selection::run_finder::<K>().kernels(self.tuning);
        self.sort_pairs::<K, V>().extend(runs).extend(segment_kernels::<V>(operator))
    }

    /// Adds a matrix product. On the CPU all those of one type share their kernels.
    pub fn gemm<T: Entry, F: Factor<T>>(&mut self, gemm: &Gemm<T, F>) -> &mut Self {
        self.extend(gemm.kernels(self.tuning))
    }

    /// Adds an attention. All those share their kernels that have one type, width and kind of mask.
    pub fn attention<T: Entry>(&mut self, attention: &Attention<T>) -> Result<&mut Self> {
        for kernel in attention.kernels(self.tuning.target)? {
            kernel.add_to(&mut self.manifest);
        }
        Ok(self)
    }

    /// Adds [`Expression::map`].
    pub fn map<T: Element>(&mut self, expression: &Expression<T>) -> Result<&mut Self> {
        Ok(self.extend(vec![expression.mapper()?]))
    }

    /// Adds [`Expression::reduce`].
    pub fn reduce<T: Element>(&mut self, expression: &Expression<T>, operator: Operator) -> Result<&mut Self> {
        Ok(self.extend(expression.reducer(operator, None)?.kernels.into()))
    }

    /// Adds [`Expression::fold`].
    pub fn fold<T: Element>(&mut self, expression: &Expression<T>, fold: &Fold) -> Result<&mut Self> {
        Ok(self.extend(expression.reducer(Operator::Sum, Some(fold))?.kernels.into()))
    }

    /// Adds [`Expression::filter`] of values of type `V`.
    pub fn filter<T: Element, V: Element>(&mut self, expression: &Expression<T>) -> Result<&mut Self> {
        Ok(self.extend(expression.filterer::<V>()?.kernels(self.tuning)))
    }

    fn extend(&mut self, kernels: Vec<Kernel>) -> &mut Self {
        for kernel in kernels {
            kernel.add_to(&mut self.manifest, kernel.source(self.tuning), self.tuning);
        }
        self
    }
}

fn segment_kernels<T: Element>(operator: Operator) -> Vec<Kernel> {
    Partition::kernels::<T>(segments::reducer::<T>(operator), operator)
}

impl std::fmt::Debug for Kernels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Kernels({} for {:?})", self.manifest.modules().count(), self.tuning.target)
    }
}

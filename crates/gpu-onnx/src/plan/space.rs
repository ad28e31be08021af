//! The spaces of indices that kernels walk, as `Space` in `job.cuh` has them.

use crate::ir::Layout;

/// Fewer elements than this leave most of a CPU's lanes idle.
const SHORT_RUN: usize = 12;

pub(super) struct Space {
    /// From the innermost out, each axis's size and each operand's stride. There is at least one.
    pub(super) axes: Vec<(usize, Vec<i64>)>,
    /// The axes before any were merged, which does not depend on their sizes.
    pub(super) rank: usize,
    operands: usize,
}

impl Space {
    /// These axes of a domain, the innermost last. Neighbours that every operand crosses evenly become one.
    pub(super) fn new(domain: &[usize], axes: &[usize], operands: &[Layout]) -> Self {
        let mut merged: Vec<(usize, Vec<i64>)> = Vec::new();
        for &axis in axes.iter().rev().filter(|&&axis| domain[axis] != 1) {
            let strides: Vec<_> = operands.iter().map(|layout| layout.strides[axis]).collect();
            match merged.last_mut() {
                Some((size, inner))
                    if inner.iter().zip(&strides).all(|(inner, &outer)| inner.wrapping_mul(*size as i64) == outer) =>
                {
                    *size = size.saturating_mul(domain[axis]);
                }
                _ => merged.push((domain[axis], strides)),
            }
        }
        if merged.is_empty() || merged.iter().any(|axis| axis.0 == 0) {
            merged = vec![(merged.is_empty().into(), vec![0; operands.len()])];
        }
        Self { axes: merged, rank: axes.len(), operands: operands.len() }
    }

    /// Puts a longer axis innermost if that one is short. For where the order of the visits does not matter.
    pub(super) fn with_long_runs(mut self) -> Self {
        if self.run() < SHORT_RUN && self.axes.get(1).is_some_and(|next| next.0 >= 4 * self.run()) {
            self.axes.swap(0, 1);
        }
        self
    }

    pub(super) fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.0).fold(1, usize::saturating_mul)
    }

    pub(super) fn run(&self) -> usize {
        self.axes[0].0
    }

    pub(super) fn runs(&self) -> usize {
        self.len().checked_div(self.run()).unwrap_or(0)
    }

    /// Each axis's stride for one operand.
    pub(super) fn strides(&self, operand: usize) -> impl Iterator<Item = i64> {
        self.axes.iter().map(move |axis| axis.1[operand])
    }

    /// As an argument of a kernel whose spaces have room for `rank` axes.
    pub(super) fn words(&self, rank: usize) -> Vec<u32> {
        let sizes = (0..rank).map(|axis| self.axes.get(axis).map_or(1, |axis| axis.0));
        let mut words: Vec<_> =
            [self.axes.len(), self.len(), self.runs()].into_iter().chain(sizes).map(|word| word as u32).collect();
        words.extend(self.axes.iter().flat_map(|axis| &axis.1).map(|&stride| stride as u32));
        words.resize(3 + rank * (1 + self.operands), 0);
        words
    }
}

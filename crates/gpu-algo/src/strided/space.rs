//! The spaces of indices that kernels walk, as `Space` in `operation.cuh` has them.

use super::Layout;

/// Fewer elements than this leave most of a CPU's lanes idle.
const SHORT_RUN: usize = 12;
/// How many times longer an axis has to be, to be worth walking with a stride in place of a short one.
const MUCH_LONGER: usize = 4;

pub(super) struct Axis {
    pub(super) size: usize,
    /// Each operand's stride.
    pub(super) strides: Vec<i64>,
}

pub(super) struct Space {
    /// From the innermost out. There is at least one, and one pass along the first is a *run*.
    pub(super) axes: Vec<Axis>,
    /// The number of axes before any were merged, which does not depend on their sizes.
    pub(super) rank: usize,
}

impl Axis {
    /// Whether an axis with these strides takes every operand on from where this one ends.
    fn is_continued_by(&self, outer: &[i64]) -> bool {
        self.strides.iter().zip(outer).all(|(inner, &outer)| inner.wrapping_mul(self.size as i64) == outer)
    }
}

impl Space {
    /// These axes of a domain, the innermost last. Neighbours that every operand crosses evenly become one.
    pub(super) fn new(domain: &[usize], axes: &[usize], operands: &[Layout]) -> Self {
        let mut merged: Vec<Axis> = Vec::new();
        for &axis in axes.iter().rev().filter(|&&axis| domain[axis] != 1) {
            let strides: Vec<_> = operands.iter().map(|layout| layout.strides[axis]).collect();
            match merged.last_mut() {
                Some(inner) if inner.is_continued_by(&strides) => inner.size = inner.size.saturating_mul(domain[axis]),
                _ => merged.push(Axis { size: domain[axis], strides }),
            }
        }
        let lone_axis = |size| vec![Axis { size, strides: vec![0; operands.len()] }];
        if merged.is_empty() {
            merged = lone_axis(1);
        } else if merged.iter().any(|axis| axis.size == 0) {
            merged = lone_axis(0);
        }
        Self { axes: merged, rank: axes.len() }
    }

    /// Puts a longer axis innermost if that one is short. For where the order of the visits does not matter.
    pub(super) fn with_long_runs(mut self) -> Self {
        if self.run() < SHORT_RUN && self.axes.get(1).is_some_and(|next| next.size >= MUCH_LONGER * self.run()) {
            self.axes.swap(0, 1);
        }
        self
    }

    pub(super) fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).fold(1, usize::saturating_mul)
    }

    pub(super) fn run(&self) -> usize {
        self.axes[0].size
    }

    pub(super) fn runs(&self) -> usize {
        self.len().checked_div(self.run()).unwrap_or(0)
    }

    /// Each axis's stride for one operand.
    pub(super) fn strides(&self, operand: usize) -> impl Iterator<Item = i64> {
        self.axes.iter().map(move |axis| axis.strides[operand])
    }

    /// As an argument of a kernel whose spaces have room for `rank` axes.
    pub(super) fn words(&self, rank: usize) -> Vec<u32> {
        let spare_axes = rank - self.axes.len();
        let operands = self.axes[0].strides.len();
        let mut words = vec![self.axes.len() as u32, self.len() as u32, self.runs() as u32];
        words.extend(self.axes.iter().map(|axis| axis.size as u32));
        words.resize(words.len() + spare_axes, 1);
        words.extend(self.axes.iter().flat_map(|axis| &axis.strides).map(|&stride| stride as u32));
        words.resize(words.len() + spare_axes * operands, 0);
        words
    }
}

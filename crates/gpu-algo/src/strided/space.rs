//! The spaces of indices that kernels walk, as `Space` in `operation.cuh` has them.

use super::step::Reader;
use super::{MAX_LEN, Machine, Planned, Strides, Target};

/// Fewer elements than this leave most of a CPU's lanes idle.
pub(super) const SHORT_RUN: usize = 12;
/// How many times longer an axis has to be, to be worth walking with a stride in place of a short one.
const MUCH_LONGER: usize = 4;

/// How a block shares out its work: `results` side by side, each computed by `sharers` threads, and `items` in turn.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) results: usize,
    pub(super) sharers: usize,
    pub(super) items: usize,
}

impl Block {
    /// For a kernel that shares out its block in a way of its own.
    pub(super) const OWN: Self = Self { results: 1, sharers: 1, items: 1 };
}

/// An operation's domain and operands at one run's sizes.
pub(super) struct Frame<'a> {
    pub(super) reader: &'a Reader<'a>,
    pub(super) target: Target,
    pub(super) machine: Machine,
    pub(super) domain: Vec<usize>,
    pub(super) layouts: Vec<Strides>,
    /// The axes that its kernels' spaces have room for.
    pub(super) rank: usize,
    /// An axis that stays the innermost of its space, since the kernel is compiled for its strides.
    pub(super) lane_axis: Option<usize>,
}

pub(super) struct Axis {
    pub(super) size: usize,
    /// Each operand's stride.
    pub(super) strides: Vec<i64>,
}

pub(super) struct Space {
    /// From the innermost out. There is at least one, and one pass along the first is a *run*.
    pub(super) axes: Vec<Axis>,
}

impl Frame<'_> {
    /// These axes of the domain, the innermost last.
    pub(super) fn space(&self, axes: &[usize]) -> Space {
        let counts = |axis: &usize| self.domain[*axis] != 1 || self.lane_axis == Some(*axis);
        Space::new(&self.domain, &Vec::from_iter(axes.iter().copied().filter(counts)), &self.layouts)
    }

    /// The space of these axes, and the blocks that `for_own_places` in `operation.cuh` needs for it.
    pub(super) fn places(&self, axes: &[usize], block: Block) -> (Space, usize) {
        let space = self.space(axes);
        let places = block.results * block.items;
        if self.target.tuning().follows_runs == 0 {
            let blocks = space.len().div_ceil(places);
            return (space, blocks);
        }
        let has_lane_axis = self.lane_axis.is_some_and(|axis| axes.contains(&axis));
        let space = if has_lane_axis { space } else { space.with_long_runs() };
        let blocks = space.runs() * space.run().div_ceil(places);
        (space, blocks)
    }

    /// Whether the `operands` that have adjacent elements along an axis have whole, aligned quads there.
    pub(super) fn has_whole_quads(&self, axis: usize, operands: &[usize]) -> bool {
        let is_aligned = |layout: &Strides| {
            let others = (0..self.domain.len()).filter(|&other| other != axis && self.domain[other] > 1);
            others.map(|other| layout.steps[other]).chain([layout.offset]).all(|distance| distance % 4 == 0)
        };
        let mut layouts = operands.iter().map(|&operand| &self.layouts[operand]);
        self.domain[axis].is_multiple_of(4) && layouts.all(|layout| layout.steps[axis] != 1 || is_aligned(layout))
    }

    /// The spaces as arguments.
    pub(super) fn words<const N: usize>(&self, spaces: [&Space; N]) -> Planned<Vec<Vec<u32>>> {
        if spaces.iter().any(|space| space.len() > MAX_LEN) {
            return Err(format!("it would sum over more than {MAX_LEN} elements"));
        }
        let has_reciprocals = self.target.tuning().divides_by_products != 0;
        Ok(spaces.iter().map(|space| space.words(self.rank, has_reciprocals)).collect())
    }
}

impl Axis {
    /// Whether an axis with these strides takes every operand on from where this one ends.
    fn is_continued_by(&self, outer: &[i64]) -> bool {
        self.strides.iter().zip(outer).all(|(inner, &outer)| inner.wrapping_mul(self.size as i64) == outer)
    }
}

impl Space {
    /// These axes of a domain, the innermost last. Neighbours that every operand crosses evenly become one.
    fn new(domain: &[usize], axes: &[usize], operands: &[Strides]) -> Self {
        let mut merged: Vec<Axis> = Vec::new();
        for &axis in axes.iter().rev() {
            let strides: Vec<_> = operands.iter().map(|layout| layout.steps[axis]).collect();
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
        Self { axes: merged }
    }

    /// Puts a longer axis innermost if that one is short. For where the order of the visits does not matter.
    fn with_long_runs(mut self) -> Self {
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
    fn words(&self, rank: usize, has_reciprocals: bool) -> Vec<u32> {
        let spare_axes = rank - self.axes.len();
        let operands = self.axes[0].strides.len();
        let mut words = vec![self.axes.len() as u32, self.len() as u32, self.runs() as u32];
        words.extend(self.axes.iter().map(|axis| axis.size as u32));
        words.resize(words.len() + spare_axes, 1);
        words.extend(self.axes.iter().flat_map(|axis| &axis.strides).map(|&stride| stride as u32));
        words.resize(words.len() + spare_axes * operands, 0);
        if has_reciprocals {
            let sizes = (0..rank).map(|axis| self.axes.get(axis).map_or(1, |axis| axis.size.max(1) as u64));
            // A reciprocal has 33 bits, of which the first is always set and is left out.
            let reciprocal = |size: u64| ((size.next_power_of_two() - size) << 32) / size + 1;
            words.extend(sizes.clone().map(|size| reciprocal(size) as u32));
            words.extend(sizes.map(|size| size.next_power_of_two().ilog2()));
        }
        words
    }
}

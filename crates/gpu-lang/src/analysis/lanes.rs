//! How an integer depends on the lane.
//!
//! Within an aligned run of threads, a value is taken to be a common base plus one step for each set
//! bit of the thread's rank. That is closed under sums and constant factors, and exact under the
//! shifts and masks that take a rank apart, whatever the block's shape.

use super::Range;
use crate::ir::Type;

/// The size of the aligned runs of threads, by rank, for which a fact holds: a power of two up to a
/// warp, or the block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Run(pub u32);

impl Run {
    /// One thread, so that nothing is known.
    pub const THREAD: Self = Self(1);
    /// A warp.
    pub const WARP: Self = Self(32);
    /// The whole block.
    pub const BLOCK: Self = Self(1024);
}

/// How a value differs between those threads of a run that compute it together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// The runs that `stride` holds for.
    pub run: Run,
    /// What each thread adds to the one before, wrapping as its type does; bytes for a pointer.
    /// Only integers and pointers have any but 0.
    pub stride: i64,
    /// Whether this assumes that a 32-bit value did not wrap within the run before it was widened.
    pub may_wrap: bool,
}

impl Shape {
    /// The same in all the block.
    pub const UNIFORM: Self = Self { run: Run::BLOCK, stride: 0, may_wrap: false };
    /// Nothing known.
    pub const VARYING: Self = Self { run: Run::THREAD, stride: 0, may_wrap: false };

    /// The runs in which the value is the same.
    pub fn same_in(self) -> Run {
        if self.stride == 0 && !self.may_wrap { self.run } else { Run::THREAD }
    }
}

/// The bits of a lane's number.
const LANE_BITS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Lanes {
    run: Run,
    /// What each bit of the rank adds. Those past the run are zero.
    steps: [i64; LANE_BITS],
    /// The low bits of the base that are zero.
    zeros: u32,
    may_wrap: bool,
}

impl Lanes {
    pub const UNIFORM: Self = Self::same_in(Run::BLOCK);
    pub const VARYING: Self = Self::same_in(Run::THREAD);

    pub const fn same_in(run: Run) -> Self {
        Self { run, steps: [0; LANE_BITS], zeros: 0, may_wrap: false }
    }

    /// `threadIdx` along an axis.
    pub fn thread_index(block: [u32; 3], axis: usize) -> Self {
        let below = block[..axis].iter().product::<u32>();
        let size = block[axis];
        let above = block[axis + 1..].iter().product::<u32>();
        let first = below.trailing_zeros().min(LANE_BITS as u32);
        if size == 1 {
            return Self::UNIFORM;
        }
        if !below.is_power_of_two() || first == LANE_BITS as u32 {
            return Self::same_in(Run(1 << first));
        }
        let own = if above == 1 { size.next_power_of_two() } else { size }.trailing_zeros();
        let bits =
            if size.is_power_of_two() || above == 1 { LANE_BITS as u32 } else { (first + own).min(LANE_BITS as u32) };
        let step = |bit: usize| {
            if (first..(first + own).min(bits)).contains(&(bit as u32)) { 1 << (bit as u32 - first) } else { 0 }
        };
        let is_whole = first + own <= bits && (size.is_power_of_two() || above == 1);
        Self {
            run: Run(1 << bits),
            steps: std::array::from_fn(step),
            zeros: if is_whole { 64 } else { bits - first },
            may_wrap: false,
        }
    }

    fn bits(self) -> usize {
        (self.run.0.ilog2() as usize).min(LANE_BITS)
    }

    /// The same facts for runs no longer than `run`.
    pub fn within(mut self, run: Run) -> Self {
        self.run = self.run.min(run);
        let bits = self.bits();
        for step in &mut self.steps[bits..] {
            self.zeros = self.zeros.min(std::mem::take(step).trailing_zeros());
        }
        self.may_wrap &= self.steps != [0; LANE_BITS];
        self
    }

    /// The longest runs in which `holds` is true of each bit.
    fn run_while(self, holds: impl Fn(usize) -> bool) -> Run {
        (0..self.bits()).find(|bit| !holds(*bit)).map_or(self.run, |bit| Run(1 << bit))
    }

    /// The runs in which it is the same.
    pub fn uniform_run(self) -> Run {
        self.run_while(|bit| self.steps[bit] == 0)
    }

    pub fn shape(self) -> Shape {
        let run = self.run_while(|bit| self.steps[bit] == self.steps[0].wrapping_shl(bit as u32));
        let known = self.within(run);
        Shape { run, stride: known.steps[0], may_wrap: known.may_wrap }
    }

    /// Adds what its bounds say of the base.
    pub fn bounded(mut self, range: Range) -> Self {
        let of_steps = self.steps.iter().map(|step| step.trailing_zeros()).min().unwrap_or(0);
        self.zeros = self.zeros.max(range.zeros.min(of_steps));
        self
    }

    /// Both, for the runs that they share.
    fn paired(self, other: Self) -> (Self, Self) {
        (self.within(other.run), other.within(self.run))
    }

    /// What is true of either.
    pub fn join(self, other: Self) -> Self {
        let (a, b) = self.paired(other);
        let run = a.run_while(|bit| a.steps[bit] == b.steps[bit]);
        let a = a.within(run);
        let b = b.within(run);
        Self { zeros: a.zeros.min(b.zeros), may_wrap: a.may_wrap || b.may_wrap, ..a }
    }

    pub fn plus(self, other: Self, ty: Type) -> Self {
        let (a, b) = self.paired(other);
        let steps = std::array::from_fn(|bit| wrap(a.steps[bit].wrapping_add(b.steps[bit]), ty));
        let sum = Self { steps, zeros: a.zeros.min(b.zeros), may_wrap: a.may_wrap || b.may_wrap, ..a };
        // Steps that cancel only if nothing wrapped prove nothing.
        if sum.may_wrap {
            return sum.within(sum.run_while(|bit| steps[bit] != 0 || a.steps[bit] == 0));
        }
        sum
    }

    pub fn times(self, factor: i64, ty: Type) -> Self {
        let steps = self.steps.map(|step| wrap(step.wrapping_mul(factor), ty));
        let zeros = (self.zeros + factor.trailing_zeros()).min(64);
        Self { steps, zeros, may_wrap: self.may_wrap && ty != Type::I32, ..self }
    }

    /// The most that the steps add, if they fit in the base's zeros, so that nothing carries.
    fn span(self, ty: Type) -> Option<i64> {
        let span = self.steps.iter().try_fold(0i64, |sum, step| sum.checked_add(*step).filter(|_| *step >= 0))?;
        (!self.may_wrap && span >> self.zeros.min(ty.size() * 8 - 1) == 0).then_some(span)
    }

    /// The longest runs for which `attempt` gives something.
    fn longest(self, attempt: impl Fn(Self) -> Option<Self>) -> Self {
        let runs = (1..=self.bits()).rev().map(|bits| self.within(Run(1 << bits)));
        let same = Self::same_in(self.uniform_run());
        runs.take_while(|lanes| lanes.run > same.run).find_map(attempt).unwrap_or(same)
    }

    /// An `I32` with these bounds, as an `I64`.
    pub fn widened(self, signed: bool, range: Range) -> Self {
        /// Values and steps this small leave no room to wrap, even for a lane that is masked off.
        const SMALL: i64 = 1 << 30;
        let is_small =
            signed && range.within(-SMALL, SMALL) && self.steps.iter().map(|step| step.abs()).sum::<i64>() < SMALL;
        Self { may_wrap: !is_small && self.span(Type::I32).is_none(), zeros: self.zeros.min(32), ..self }
    }

    /// After an operation that moves or masks bits, and so treats apart terms that share none.
    pub fn bitwise(self, ty: Type, apply: impl Fn(i64) -> i64, zeros: impl Fn(u32) -> u32) -> Self {
        self.longest(|lanes| {
            let is_disjoint = lanes.span(ty)? == lanes.steps.iter().fold(0, |all, step| all | step);
            is_disjoint.then(|| Self { steps: lanes.steps.map(&apply), zeros: zeros(lanes.zeros), ..lanes })
        })
    }

    /// The runs in which it is all below `bound`, or all not.
    pub fn below(self, bound: Self, ty: Type) -> Self {
        let bound = bound.within(bound.uniform_run());
        let lanes = self.within(bound.run);
        lanes.longest(|lanes| {
            Self { zeros: lanes.zeros.min(bound.zeros), ..lanes }.span(ty).map(|_| Self::same_in(lanes.run))
        })
    }
}

fn wrap(step: i64, ty: Type) -> i64 {
    if ty == Type::I32 { (step as i32).into() } else { step }
}

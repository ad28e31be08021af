//! Guesses that an index stays a run of neighbours through a division, a remainder or a clamp.
//!
//! It does unless the gang crosses the end of a row. Each guess is a test in scalars, and comes before any effect. If one
//! fails, a second copy of the code starts again without guessing. A wide gang has one narrow copy of the whole kernel
//! for that, its fallback, which also takes over where a bounds test parts its lanes.

use gpu_lang::ir::{Binary, Compare, Op, Statement, Type, Value};

use super::emitter::Emitter;
use super::lanes::{Lane, Part, distinct};
use super::scalar::Operation;

/// The most blocks of a kernel that get a second copy.
const MAX_COPIES: usize = 4;
/// The most runs that a gang's dividends may form, and the longest step within one.
const MAX_RUNS: usize = 2;
const MAX_STEP: u64 = 4;

#[derive(Default)]
pub(super) struct Guessing {
    /// The statement that goes to the second copy, while nothing has been done that it would do again.
    pub(super) way_out: Option<String>,
    tests: usize,
    copies: usize,
}

impl<'a> Emitter<'a> {
    /// Lets the gang, which is just starting, give up in favour of the fallback.
    pub(super) fn offer_fallback(&mut self) {
        if self.plan.has_fallback {
            let size = self.plan.gang;
            let first = if self.plan.gangs() == 1 { "0".to_owned() } else { format!("{size} * gang") };
            self.guessing.way_out =
                Some(format!("{{ fall_back(range, block, {first}, {first} + {size}); continue; }}"));
        }
    }

    /// Goes to the second copy unless `test` holds, if that can still be done.
    pub(super) fn fall_back_unless(&mut self, test: &str) -> Option<()> {
        let way_out = self.guessing.way_out.as_ref()?;
        self.code.line(format!("if (__builtin_expect(!({test}), 0)) {way_out}"));
        self.measures.falls_back |= way_out.contains("fall_back");
        self.guessing.tests += 1;
        Some(())
    }

    /// Emits a block whose values nothing after it uses.
    pub(super) fn closed_block(&mut self, mut block: &'a [Statement]) {
        while !block.is_empty() && self.mask.is_some() {
            let (head, rest) = block.split_at(self.straight_length(block).max(1));
            if self.may_guess_in(head) {
                return self.guess_in(head, rest);
            }
            self.block(head);
            block = rest;
        }
    }

    fn may_guess_in(&self, head: &[Statement]) -> bool {
        let is_candidate =
            |statement: &Statement| matches!(statement, Statement::Eval(value) if self.kernel.guesses.contains(value));
        self.plan.forks
            && self.guessing.way_out.is_none()
            && !self.is_rare
            && self.guessing.copies < MAX_COPIES
            && (0..self.parts).all(|part| self.active(part).known() == Some(1))
            && head.iter().any(is_candidate)
    }

    /// Guesses in the straight-line `head`, for the gain of that and of the `rest` of its block.
    fn guess_in(&mut self, head: &'a [Statement], rest: &'a [Statement]) {
        let label = self.code.label();
        let earlier_tests = self.guessing.tests;
        let has_guessed = std::cell::Cell::new(false);
        self.guessing.copies += 1;
        let guessing = |this: &mut Self| {
            this.guessing.way_out = Some(format!("goto {label};"));
            this.block(head);
            this.guessing.way_out = None;
            has_guessed.set(this.guessing.tests > earlier_tests);
            this.closed_block(rest);
        };
        let plain = |this: &mut Self| {
            this.code.line(format!("{label}:;"));
            this.mask.take_if(|_| !has_guessed.get());
            this.block(head);
            this.block(rest);
        };
        self.fork("true", guessing, plain);
    }

    /// What `value`, which has come out as vectors, is guessed to be instead.
    pub(super) fn guess(&mut self, value: Value) -> Option<Vec<Part>> {
        (self.guessing.way_out.is_some() && self.kernel.guesses.contains(&value)).then_some(())?;
        let (holds, parts) = match *self.function.op(value) {
            Op::Binary(op @ (Binary::Min | Binary::UnsignedMin | Binary::Max | Binary::UnsignedMax), a, b) => {
                self.unclamped(op, a, b)?
            }
            Op::Binary(op, a, b) => self.in_one_row(op, a, b)?,
            _ => self.unanimous(value)?,
        };
        (holds.known() != Some(0)).then_some(())?;
        self.fall_back_unless(&holds.text(Type::Bool))?;
        Some(parts)
    }

    /// A comparison, if all lanes agree on it.
    fn unanimous(&mut self, comparison: Value) -> Option<(Lane, Vec<Part>)> {
        let all = self.surely(comparison, true)?;
        let none = self.surely(comparison, false)?;
        Some((self.lane_binary(Binary::Or, Type::Bool, all, none), vec![Part::Same(all); self.parts]))
    }

    /// The lesser or the greater of an index and a limit, if that is the index in every lane.
    fn unclamped(&mut self, op: Binary, a: Value, b: Value) -> Option<(Lane, Vec<Part>)> {
        let (index, limit) = if self.uniform(a).is_some() { (b, a) } else { (a, b) };
        self.uniform(limit)?;
        let at_most =
            if matches!(op, Binary::Min | Binary::Max) { Compare::LessEqual } else { Compare::UnsignedLessEqual };
        let order = if matches!(op, Binary::Min | Binary::UnsignedMin) { [index, limit] } else { [limit, index] };
        Some((self.all_ordered(at_most, at_most, order)?, self.all_parts(index)))
    }

    /// A quotient or a remainder, if each run of dividends has one quotient and nothing is negative.
    fn in_one_row(&mut self, op: Binary, dividend: Value, divisor: Value) -> Option<(Lane, Vec<Part>)> {
        let ty = self.function.type_of(dividend);
        let width = self.uniform(divisor)?;
        let parts = self.all_parts(dividend);
        let lanes = parts.iter().flat_map(|part| (0..self.lanes).map(|lane| part.lane(lane)));
        let mut lanes: Vec<Lane> = lanes.collect::<Option<_>>()?;
        let bases = Some(distinct(lanes.iter().map(|lane| lane.base))).filter(|bases| bases.len() <= MAX_RUNS)?;
        let greatest = if matches!(op, Binary::Div | Binary::Rem) { ty.mask() >> 1 } else { ty.mask() };

        let mut holds = Lane::constant(1);
        let dividends = lanes.clone();
        for base in bases {
            let run = || dividends.iter().enumerate().filter(|(_, lane)| lane.base == base);
            let first = *run().next()?.1;
            let distance = |lane: &Lane| lane.offset.wrapping_sub(first.offset) & ty.mask();
            let span = run().map(|(_, lane)| distance(lane)).max()?;
            (span < MAX_STEP * u64::from(self.plan.gang)).then_some(())?;

            let quotient = self.lane_binary(Binary::UnsignedDiv, ty, first, width);
            let row_start = self.lane_binary(Binary::Mul, ty, quotient, width);
            let remainder = self.lane_binary(Binary::Sub, ty, first, row_start);
            let room = self.lane_binary(Binary::Sub, ty, width, remainder);
            for (order, low, high) in [
                (Compare::UnsignedLessEqual, first, Lane::constant(greatest - span)),
                (Compare::UnsignedLessEqual, width, Lane::constant(greatest)),
                (Compare::UnsignedLess, Lane::constant(span), width),
                (Compare::UnsignedLess, Lane::constant(span), room),
            ] {
                let is_so = self.on_lane(&Operation::compare(order, ty), [low, high, Lane::ZERO]);
                holds = self.lane_binary(Binary::And, Type::Bool, holds, is_so);
            }
            let is_quotient = matches!(op, Binary::Div | Binary::UnsignedDiv);
            for (index, lane) in run() {
                lanes[index] = if is_quotient { quotient } else { remainder.plus(ty, distance(lane)) };
            }
        }
        Some((holds, lanes.chunks(self.lanes).map(|part| Part::of(part.to_vec())).collect()))
    }
}

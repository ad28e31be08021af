//! Tests, in scalars, that a whole gang is on one side of a bound.

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary, Value};

use super::emitter::Emitter;
use super::lanes::{Lane, distinct, is_integer};
use super::loads::known_lanes;
use super::scalar::Operation;

/// Past this many pairs of scalars, comparing vectors is cheaper.
const MAX_PAIRS: usize = 4;
const MAX_DEPTH: u32 = 12;

impl Emitter<'_> {
    /// A flag that holds only if `condition` is `wanted` in every lane that runs, and nearly always then.
    pub(super) fn surely(&mut self, condition: Value, wanted: bool) -> Option<Lane> {
        self.surely_within(condition, wanted, MAX_DEPTH)
    }

    fn surely_within(&mut self, condition: Value, wanted: bool, depth: u32) -> Option<Lane> {
        if let Some(lane) = self.uniform(condition) {
            let not = Operation::unary(Unary::Not, Type::Bool, Type::Bool);
            return Some(if wanted { lane } else { self.on_lane(&not, [lane, Lane::ZERO, Lane::ZERO]) });
        }
        let depth = depth.checked_sub(1)?;
        match *self.function.op(condition) {
            Op::Unary(Unary::Not, inner) => self.surely_within(inner, !wanted, depth),
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                let a = self.surely_within(a, wanted, depth)?;
                let b = self.surely_within(b, wanted, depth)?;
                Some(self.lane_binary(
                    if (op == Binary::And) == wanted { Binary::And } else { Binary::Or },
                    Type::Bool,
                    a,
                    b,
                ))
            }
            Op::Compare(op, a, b) if is_integer(self.function.type_of(a)) => {
                let [less, at_most] = match op {
                    Compare::Less | Compare::LessEqual => [Compare::Less, Compare::LessEqual],
                    Compare::UnsignedLess | Compare::UnsignedLessEqual => {
                        [Compare::UnsignedLess, Compare::UnsignedLessEqual]
                    }
                    Compare::Equal | Compare::NotEqual => return None,
                };
                let (low, high) = if wanted { (a, b) } else { (b, a) };
                self.all_ordered(if (op == less) == wanted { less } else { at_most }, at_most, [low, high])
            }
            _ => None,
        }
    }

    /// Compares the highest lane of one value with the lowest of the other, and checks that neither wraps in between.
    pub(super) fn all_ordered(&mut self, op: Compare, at_most: Compare, values: [Value; 2]) -> Option<Lane> {
        let ty = self.function.type_of(values[0]);
        let mut pairs = Vec::new();
        for part in 0..self.parts {
            let on = known_lanes(&self.active(part), self.lanes)?;
            let [low, high] = values.map(|value| self.part(value, part));
            for lane in (0..self.lanes).filter(|lane| on >> lane & 1 == 1) {
                pairs.push([low.lane(lane)?, high.lane(lane)?]);
            }
        }
        let bases = Some(distinct(pairs.iter().map(|pair| pair.map(|lane| lane.base))))
            .filter(|bases| bases.len() <= MAX_PAIRS)?;
        let signed = |lane: &Lane| if ty == Type::I32 { i64::from(lane.offset as i32) } else { lane.offset as i64 };
        let mut all = Lane::constant(1);
        for bases in bases {
            let side = |side: usize| {
                pairs.iter().filter(move |pair| pair.map(|lane| lane.base) == bases).map(move |pair| pair[side])
            };
            let [low, high] = [0, 1].map(|index| side(index).min_by_key(signed).zip(side(index).max_by_key(signed)));
            let low = low?;
            let high = high?;
            let spans = [low, high]
                .into_iter()
                .filter(|(first, last)| first != last)
                .map(|(first, last)| (at_most, first, last));
            for (op, a, b) in spans.chain([(op, low.1, high.0)]) {
                let holds = self.on_lane(&Operation::compare(op, ty), [a, b, Lane::ZERO]);
                all = self.lane_binary(Binary::And, Type::Bool, all, holds);
            }
        }
        Some(all)
    }
}

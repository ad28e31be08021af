//! Arithmetic on loaded bytes, with four times as many threads to a register as words allow.
//!
//! Each small value is computed twice: in words as usual, and packed for four parts at once. A store of bytes takes the
//! packed form, and whichever lines nothing then needs are dropped. Gain: 3x on `median`.

use std::ops::Range;

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary, Value};

use super::code::Name;
use super::emitter::Emitter;
use super::lanes::Facts;
use super::loads::runs;

/// The parts whose bytes fill a register.
pub(super) const PARTS_OF_BYTES: usize = 4;

/// A value in four parts.
#[derive(Clone, Copy)]
pub(super) enum Packed {
    /// From 0 to 255.
    Bytes(Name),
    /// Signed 16-bit numbers: those of the even lanes, and those of the odd ones.
    Shorts([Name; 2]),
}

impl Emitter<'_> {
    /// Computes the packed form of `value` in these parts, where it has one.
    pub(super) fn pack(&mut self, value: Value, parts: Range<usize>) {
        let end = self.parts;
        for first in parts.step_by(PARTS_OF_BYTES).filter(|first| first + PARTS_OF_BYTES <= end) {
            if let Some(packed) = self.packed_form(value, first) {
                self.packed.insert((value, first), packed);
            }
        }
    }

    /// Stores the bytes of the four parts from `first` on, if they are packed and their addresses allow it.
    pub(super) fn store_packed(&mut self, address: Value, value: Value, first: usize) -> Option<()> {
        let packed = *self.packed.get(&(value, first)).filter(|_| self.memory(address).is_buffer)?;
        let places = self.places_of_bytes(address, first)?;
        let bytes = match packed {
            Packed::Bytes(bytes) => bytes.to_string(),
            Packed::Shorts([even, odd]) => format!("low_bytes({even}, {odd})"),
        };
        for part in first..first + PARTS_OF_BYTES {
            self.flush_stores(part);
        }
        self.epoch += 1;
        self.buffer_stores += 1;
        self.code.line(format!("write_bytes({bytes}, {places});"));
        Some(())
    }

    /// The starts of the one or two equal runs of bytes that four parts touch, if all their lanes are on.
    fn places_of_bytes(&self, address: Value, first: usize) -> Option<String> {
        let mut lanes = Vec::new();
        for part in first..first + PARTS_OF_BYTES {
            let at = Some(self.part(address, part)).filter(|_| self.active(part).known() == Some(1))?;
            lanes.extend((0..self.lanes).map(|lane| at.lane(lane)).collect::<Option<Vec<_>>>()?);
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        [low, high].iter().all(|half| runs(half, u32::MAX, 1).len() == 1).then_some(())?;
        let start = low[0].text(Type::I64);
        let is_one_run = low[0].plus(Type::I64, low.len() as u64) == high[0];
        Some(if is_one_run { start } else { format!("{start}, {}", high[0].text(Type::I64)) })
    }

    fn packed_form(&mut self, value: Value, first: usize) -> Option<Packed> {
        let function = self.function;
        let op = function.op(value);
        (function.type_of(value) == Type::I32 && self.uniform(value).is_none()).then_some(())?;
        let (pattern, operands) = match *op {
            Op::Load { address, access } if access.bytes == 1 && !access.volatile => {
                let places = self.places_of_bytes(address, first).filter(|_| self.memory(address).is_buffer)?;
                let text = format!("read_bytes({places})");
                return Some(Packed::Bytes(self.read(false, "Bytes", text, Facts::UNKNOWN, 1)));
            }
            Op::Unary(Unary::Neg, a) => ("-$0".to_owned(), vec![a]),
            Op::Binary(op, a, b) => (self.pattern_of(op, a, b)?, vec![a, b]),
            Op::Select(condition, then, otherwise) => {
                let Op::Compare(order, a, b) = *function.op(condition) else { return None };
                (format!("$0 {} $1 ? $2 : $3", self.sign_of(order, a, b)?), vec![a, b, then, otherwise])
            }
            _ => return None,
        };
        let is_packed = |operand: &Value| self.packed.contains_key(&(*operand, first));
        let is_ready = |operand: &Value| is_packed(operand) || self.uniform(*operand).is_some();
        (operands.iter().any(is_packed) && operands.iter().all(is_ready)).then_some(())?;

        let all_within =
            |min: i64, max: i64| operands.iter().chain([&value]).all(|each| self.is_within(*each, min, max));
        let is_short = |operand: &Value| matches!(self.packed.get(&(*operand, first)), Some(Packed::Shorts(_)));
        // Only these take one instruction on bytes.
        let suits_bytes = !pattern.contains(['*', '/']) && !pattern.contains("<<") && !pattern.contains(">>");
        if suits_bytes && all_within(0, u8::MAX.into()) && !operands.iter().any(is_short) {
            return Some(Packed::Bytes(self.fill_in(&pattern, &operands, first, None)));
        }
        all_within(i16::MIN.into(), i16::MAX.into())
            .then(|| Packed::Shorts([0, 1].map(|half| self.fill_in(&pattern, &operands, first, Some(half)))))
    }

    fn is_within(&self, value: Value, min: i64, max: i64) -> bool {
        self.function.type_of(value) == Type::I32 && self.kernel.ranges.of(value).within(min, max)
    }

    fn are_natural(&self, values: [Value; 2]) -> bool {
        values.iter().all(|value| self.is_within(*value, 0, i32::MAX.into()))
    }

    /// The C++ for an operation on small numbers, whose operands are `$0` and `$1`.
    fn pattern_of(&self, op: Binary, a: Value, b: Value) -> Option<String> {
        let are_natural = self.are_natural([a, b]);
        Some(match (op, self.function.constant(b)) {
            (Binary::Add, _) => "$0 + $1".to_owned(),
            (Binary::Sub, _) => "$0 - $1".to_owned(),
            (Binary::Mul, _) => "$0 * $1".to_owned(),
            (Binary::And, _) => "$0 & $1".to_owned(),
            (Binary::Or, _) => "$0 | $1".to_owned(),
            (Binary::Xor, _) => "$0 ^ $1".to_owned(),
            (Binary::UnsignedMin | Binary::UnsignedMax | Binary::UnsignedDiv | Binary::UnsignedShiftRight, _)
                if !are_natural =>
            {
                return None;
            }
            (Binary::Min | Binary::UnsignedMin, _) => "$0 < $1 ? $0 : $1".to_owned(),
            (Binary::Max | Binary::UnsignedMax, _) => "$0 < $1 ? $1 : $0".to_owned(),
            (Binary::Div | Binary::UnsignedDiv, Some(divisor @ 1..0x8000)) => format!("$0 / {divisor}"),
            (Binary::ShiftLeft, Some(count @ ..16)) => format!("$0 << {count}"),
            (Binary::ShiftRight | Binary::UnsignedShiftRight, Some(count @ ..16)) => format!("$0 >> {count}"),
            _ => return None,
        })
    }

    fn sign_of(&self, order: Compare, a: Value, b: Value) -> Option<&'static str> {
        Some(match order {
            Compare::UnsignedLess | Compare::UnsignedLessEqual if !self.are_natural([a, b]) => return None,
            Compare::Equal => "==",
            Compare::NotEqual => "!=",
            Compare::Less | Compare::UnsignedLess => "<",
            Compare::LessEqual | Compare::UnsignedLessEqual => "<=",
        })
    }

    /// Computes `pattern` on bytes, or on one `half` of the shorts.
    fn fill_in(&mut self, pattern: &str, operands: &[Value], first: usize, half: Option<usize>) -> Name {
        let (ty, element) = if half.is_some() { ("Shorts", "short") } else { ("Bytes", "u8") };
        let mut text = pattern.to_owned();
        for (position, &operand) in operands.iter().enumerate() {
            let spelt = match (self.packed.get(&(operand, first)), half) {
                (Some(Packed::Bytes(bytes)), None) => bytes.to_string(),
                (Some(Packed::Bytes(bytes)), Some(half)) => format!("{}_bytes({bytes})", ["even", "odd"][half]),
                (Some(Packed::Shorts(shorts)), _) => shorts[half.expect("shorts stay shorts")].to_string(),
                (None, _) => {
                    let lane = self.uniform(operand).expect("what is not packed is uniform");
                    format!("{element}({}) - {ty}{{}}", lane.text(Type::I32))
                }
            };
            text = text.replace(&format!("${position}"), &format!("({spelt})"));
        }
        self.code.define(ty, text, Facts::UNKNOWN)
    }
}

//! Patterns of operations that have a shorter form in vectors, which compilers do not find by themselves.

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary, Value};

use super::emitter::Emitter;
use super::lanes::Part;
use super::scalar::Operation;
use crate::Isa;

/// The bits of a float's fraction.
const FRACTION_BITS: u64 = 23;

impl Emitter<'_> {
    /// The shorter form of `op`, whose result has type `ty`, if there is one.
    pub(super) fn idiom(&mut self, op: &Op, ty: Type, part: usize) -> Option<Part> {
        match *op {
            Op::Select(condition, then, otherwise) if ty.is_float() => {
                self.extremum(condition, [then, otherwise], part)
            }
            Op::Compare(Compare::NotEqual, bits, zero) if self.function.constant(zero) == Some(0) => {
                self.overlap(bits, part)
            }
            Op::Unary(Unary::SignedToFloat, field) if ty == Type::F32 && self.plan.isa == Isa::Avx512 => {
                self.field_as_float(field, part)
            }
            Op::Binary(Binary::Or, a, b) if ty == Type::I32 => {
                self.rotation(a, b, part).or_else(|| self.rotation(b, a, part))
            }
            Op::Binary(Binary::Add, a, b) if ty == Type::I32 => {
                self.dot_and_sum(a, b, part).or_else(|| self.dot_and_sum(b, a, part))
            }
            _ => None,
        }
    }

    /// A dot product of pairs that is added to a sum, which VNNI does in one instruction.
    fn dot_and_sum(&mut self, dot: Value, sum: Value, part: usize) -> Option<Part> {
        let Op::Binary(Binary::DotPairs, a, b) = *self.function.op(dot) else { return None };
        matches!(self.part(dot, part), Part::Vector(_)).then(|| {
            let [sum, a, b] = [sum, a, b].map(|operand| self.vector(Type::I32, &self.part(operand, part)));
            Part::Vector(self.define_vector(Type::I32, format!("add_dot_pairs({sum}, {a}, {b})")))
        })
    }

    /// The other operand and the constant, if `value` is this operation on a word.
    fn with_constant(&self, value: Value, wanted: Binary) -> Option<(Value, u64)> {
        match *self.function.op(value) {
            Op::Binary(op, a, b) if op == wanted && self.function.type_of(value) == Type::I32 => {
                Some((a, self.function.constant(b)?))
            }
            _ => None,
        }
    }

    /// `(a & b) != 0`, which AVX-512 does in one instruction.
    fn overlap(&mut self, bits: Value, part: usize) -> Option<Part> {
        let (Op::Binary(Binary::And, a, b), Type::I32) = (self.function.op(bits), self.function.type_of(bits)) else {
            return None;
        };
        (self.plan.isa == Isa::Avx512 && matches!(self.part(bits, part), Part::Vector(_))).then(|| {
            let [a, b] = [a, b].map(|operand| self.vector(Type::I32, &self.part(*operand, part)));
            Part::Vector(self.define_vector(Type::Bool, format!("overlap({a}, {b})")))
        })
    }

    /// `a < b ? a : b` and its mirror image, which x86 does in one instruction.
    fn extremum(&mut self, condition: Value, arms: [Value; 2], part: usize) -> Option<Part> {
        let Op::Compare(Compare::Less, a, b) = *self.function.op(condition) else { return None };
        let name = [([a, b], "lesser"), ([b, a], "greater")].into_iter().find(|(order, _)| *order == arms)?.1;
        let ty = self.function.type_of(a);
        matches!(self.part(condition, part), Part::Vector(_)).then(|| {
            let [then, otherwise] = arms.map(|arm| self.vector(ty, &self.part(arm, part)));
            Part::Vector(self.define_vector(ty, format!("{name}({then}, {otherwise})")))
        })
    }

    /// `float((word >> shift & mask) + bias)`, as quantised weights are unpacked. The field stays where it is, under the
    /// exponent at which its lowest bit counts one, and the rest is an exact subtraction.
    fn field_as_float(&mut self, biased: Value, part: usize) -> Option<Part> {
        let (field, bias) = self.with_constant(biased, Binary::Add)?;
        let bias = i16::try_from(bias as i32).ok()?;
        let (shifted, mask) = self.with_constant(field, Binary::And).filter(|(_, mask)| *mask <= u8::MAX.into())?;
        let (word, shift) = self.with_constant(shifted, Binary::UnsignedShiftRight).filter(|(_, shift)| *shift < 32)?;
        let word = Some(self.part(word, part)).filter(|word| matches!(word, Part::Vector(_)))?;
        // The fields of the upper half share one shift.
        let word = self.binary(Binary::UnsignedShiftRight, Type::I32, &word, &Part::constant(shift & 16));
        let shift = shift % 16;
        let one = (1u32 << (FRACTION_BITS - shift)) as f32;
        let field = self.binary(Binary::And, Type::I32, &word, &Part::constant(mask << shift));
        let bits = self.binary(Binary::Or, Type::I32, &field, &Part::constant(one.to_bits().into()));
        let float = self.unary(Unary::Bitcast, Type::I32, Type::F32, &bits);
        let excess = one - f32::from(bias);
        Some(self.binary(Binary::Sub, Type::F32, &float, &Part::constant(excess.to_bits().into())))
    }

    /// A rotation by whole bytes, which is one shuffle where there is no instruction to rotate.
    fn rotation(&mut self, high: Value, low: Value, part: usize) -> Option<Part> {
        let (word, left) = self.with_constant(high, Binary::ShiftLeft).filter(|_| self.plan.isa == Isa::Avx2)?;
        let is_rotation = matches!(left, 8 | 16 | 24)
            && self.with_constant(low, Binary::UnsignedShiftRight) == Some((word, 32 - left));
        let Part::Vector(word) = Some(self.part(word, part)).filter(|_| is_rotation)? else { return None };
        Some(Part::Vector(self.define_vector(Type::I32, format!("rotate_bytes<{}>({word})", left / 8))))
    }

    /// SSE2 and AVX2 compare integers only in two ways, and every other way costs a negation. This keeps that apart, so
    /// that a selection can absorb it by changing its arms round.
    pub(super) fn with_fewer_negations(&mut self, operation: &Operation, operands: &[&Part]) -> Option<Part> {
        matches!(self.plan.isa, Isa::Sse2 | Isa::Avx2).then_some(())?;
        let negated = match operands[0] {
            Part::Vector(name) => self.negations.get(name).map(|opposite| Part::Vector(*opposite)),
            _ => None,
        };
        let opposite = match operation.op {
            Op::Unary(Unary::Not, _) => return negated,
            Op::Select(..) => return Some(self.select(operation.ty, &negated?, operands[2], operands[1])),
            _ if operation.from != Type::I32 => return None,
            Op::Compare(Compare::NotEqual, ..) => Compare::Equal,
            Op::Compare(Compare::LessEqual, ..) => Compare::Less,
            Op::Compare(Compare::UnsignedLess, ..) => Compare::UnsignedLessEqual,
            _ => return None,
        };
        let opposite = self.apply(&Operation::compare(opposite, Type::I32), &[operands[1], operands[0]]);
        Some(self.unary(Unary::Not, Type::Bool, Type::Bool, &opposite))
    }

    /// `old + 1` in the lanes of `active`. A mask that is a vector is -1 there already.
    pub(super) fn count_up(&mut self, old: &Part, active: &Part) -> Option<Part> {
        let (Part::Vector(old), Part::Vector(active)) = (old, active) else { return None };
        (self.plan.isa != Isa::Avx512)
            .then(|| Part::Vector(self.define_vector(Type::I32, format!("{old} - I({active})"))))
    }
}

//! Floats and conversions, with the IR's meaning where WGSL's differs.

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary, Value};

use super::{Lowered, Lowering};
use crate::Word;
use crate::code::Form;

impl Lowering<'_> {
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match self.computed(ty) {
            computed if computed == ty => self.out.constant(ty, bits),
            computed => self.out.constant(computed, (f64::from_bits(bits) as f32).to_bits().into()),
        }
    }

    /// The `F64` of the IR that has the `I64` `bits`.
    pub(super) fn double_of(&mut self, bits: Value) -> Value {
        match self.computed(Type::F64) {
            Type::F64 => self.out.bitcast(bits, Type::F64),
            _ => self.out.call(Type::F32, "float_of_double_bits", &[bits]),
        }
    }

    /// The bits of an `F64` of the IR.
    pub(super) fn double_bits(&mut self, double: Value) -> Value {
        match (self.out.type_of(double), self.out.parts(double, Form::Call("float_of_double_bits"))) {
            (Type::F64, _) => self.out.bitcast(double, Type::I64),
            // A double that is only copied loses nothing.
            (_, Some([bits])) => bits,
            _ => self.out.call(Type::I64, "double_bits_of_float", &[double]),
        }
    }

    pub(super) fn unary(&mut self, op: Unary, declared: Type, operand: Value) -> Value {
        use Unary::*;
        let (x, ty) = (self.scalar(operand), self.computed(declared));
        let from = self.out.type_of(x);
        match (op, self.kernel.function.type_of(operand), declared) {
            (Bitcast, Type::F64, _) => return self.double_bits(x),
            (Bitcast, _, Type::F64) => return self.double_of(x),
            // Widening a double that was narrowed must not bring its bits back.
            (FloatToFloat, Type::F64, _) if self.out.parts::<1>(x, Form::Call("float_of_double_bits")).is_some() => {
                return self.rounded(x);
            }
            _ => {}
        }
        if let Some(result) = self.out.fold(ty, Op::Unary(op, x)).or_else(|| self.exact_unary(op, ty, x)) {
            return result;
        }
        let function = match (op, from, ty) {
            (Not, ..) => return self.out.not(x),
            (Neg, Type::F32 | Type::F64, _) => return self.out.pure(ty, Form::Prefix("-"), &[x]),
            (Neg, ..) => {
                let zero = self.out.constant(ty, 0);
                return self.out.binary(Binary::Sub, zero, x);
            }
            (Rounded, ..) => return self.rounded(x),
            (ZeroExtend, ..) => return self.out.extend(x, ty),
            (SignExtend, ..) => {
                let sign = self.out.with(x, Binary::ShiftRight, 31);
                return self.out.join(x, sign);
            }
            (Truncate, ..) => return self.out.low(x),
            (Bitcast, ..) => return self.out.bitcast(x, ty),
            (FloatToFloat, ..) if from == ty => return x,
            // A compiler may drop the rounding of a conversion that a widening follows.
            (FloatToFloat, _, Type::F64) => {
                let narrow = self.rounded(x);
                return self.out.call(ty, "f64", &[narrow]);
            }
            (SignedToFloat, Type::I32, _) => {
                let signed = self.out.signed(x);
                return self.out.call(ty, if ty == Type::F32 { "f32" } else { "f64" }, &[signed]);
            }
            (Abs, ..) => "abs",
            (Sqrt, Type::F32, _) if self.capabilities.fused_fma => "corrected_sqrt",
            (Sqrt, ..) => "sqrt",
            (Rsqrt, Type::F32, _) => "inverseSqrt",
            (Rsqrt, ..) => "double_rsqrt",
            (Floor, ..) => "floor",
            (Ceil, ..) => "ceil",
            (Trunc, Type::F64, _) if !self.capabilities.rounds_doubles => "double_trunc",
            (Rint, Type::F64, _) if !self.capabilities.rounds_doubles => "double_round",
            (Trunc, ..) => "trunc",
            (Rint, ..) => "round",
            (NativeExp2, ..) => "exp2",
            (NativeLog2, ..) => "log2",
            (NativeSin, ..) => "sin",
            (NativeCos, ..) => "cos",
            (CountOnes, ..) => "countOneBits",
            (LeadingZeros, ..) => "countLeadingZeros",
            (ReverseBits, ..) => "reverseBits",
            (SignedToFloat, _, Type::F32) => "float_of_signed64",
            (SignedToFloat, ..) => "double_of_signed64",
            (UnsignedToFloat, Type::I64, Type::F32) => "float_of_unsigned64",
            (UnsignedToFloat, Type::I64, _) => "double_of_unsigned64",
            (UnsignedToFloat | FloatToFloat, _, Type::F32) => "f32",
            (UnsignedToFloat | FloatToFloat, ..) => "f64",
            (FloatToSigned, Type::F32, Type::I32) => "float_to_signed",
            (FloatToSigned, Type::F32, _) => "float_to_signed64",
            (FloatToSigned, _, Type::I32) => "double_to_signed",
            (FloatToSigned, ..) => "double_to_signed64",
            (FloatToUnsigned, Type::F32, Type::I32) => "float_to_unsigned",
            (FloatToUnsigned, Type::F32, _) => "float_to_unsigned64",
            (FloatToUnsigned, _, Type::I32) => "double_to_unsigned",
            (FloatToUnsigned, ..) => "double_to_unsigned64",
            (HalfToFloat, ..) => "half_to_float",
            (FloatToHalf, ..) => "float_to_half",
        };
        self.out.call(ty, function, &[x])
    }

    /// WGSL cannot forbid fusing and reassociation, so the bits pass through a zero that only the launch knows.
    fn rounded(&mut self, x: Value) -> Value {
        let ty = self.out.type_of(x);
        let integer = if ty == Type::F32 { Type::I32 } else { Type::I64 };
        let (bits, zero) = (self.out.bitcast(x, integer), self.parameter(Word::Zero));
        let zero = self.out.extend(zero, integer);
        let bits = self.out.binary(Binary::Or, bits, zero);
        self.out.bitcast(bits, ty)
    }

    /// An operation on values that are lowered already.
    pub(super) fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        let ty = self.out.type_of(left);
        if !ty.is_float() {
            return self.out.binary(op, left, right);
        }
        if let Some(folded) = self.out.fold(ty, Op::Binary(op, left, right)) {
            return folded;
        }
        let operator = match op {
            _ if self.keeps_subnormals(ty) => return self.exact_binary(op, left, right),
            Binary::Add => "+",
            Binary::Sub => "-",
            Binary::Mul => "*",
            Binary::Min | Binary::Max if ty == Type::F32 && !self.capabilities.min_ignores_nan => {
                return self.exact_binary(op, left, right);
            }
            Binary::Min => return self.extreme("min", left, right),
            Binary::Max => return self.extreme("max", left, right),
            _ => return self.divide(left, right),
        };
        self.out.infix(ty, left, operator, right)
    }

    /// The lesser or the greater of two floats, of which a NaN loses.
    fn extreme(&mut self, function: &'static str, left: Value, right: Value) -> Value {
        let mut result = self.out.call(self.out.type_of(left), function, &[left, right]);
        if !self.capabilities.min_ignores_nan {
            for (operand, other) in [(left, right), (right, left)] {
                let is_nan = self.is_nan(operand);
                result = self.out.select(is_nan, other, result);
            }
        }
        result
    }

    fn is_nan(&mut self, x: Value) -> Value {
        let function = if self.out.type_of(x) == Type::F32 { "is_nan" } else { "double_is_nan" };
        let folded = self.out.fold(Type::Bool, Op::Compare(Compare::NotEqual, x, x));
        folded.unwrap_or_else(|| self.out.call(Type::Bool, function, &[x]))
    }

    fn divide(&mut self, left: Value, right: Value) -> Value {
        let ty = self.out.type_of(left);
        let divisor = self.out.known(right).filter(|_| ty == Type::F32).map(|bits| f32::from_bits(bits as u32));
        let is_power_of_two = |x: &f32| x.to_bits() << 9 == 0 && x.is_normal() && x.recip().is_normal();
        if let Some(divisor) = divisor.filter(is_power_of_two) {
            let reciprocal = self.out.constant(ty, divisor.recip().to_bits().into());
            return self.out.infix(ty, left, "*", reciprocal);
        }
        if ty == Type::F32 && self.capabilities.fused_fma {
            return self.out.call(ty, "corrected_div", &[left, right]);
        }
        // A compiler would multiply by a constant's reciprocal, which rounds twice.
        let right = if self.out.known(right).is_some() { self.rounded(right) } else { right };
        self.out.infix(ty, left, "/", right)
    }

    pub(super) fn multiply_add(&mut self, operands: [Value; 3]) -> Value {
        let [a, b, c] = operands.map(|value| self.scalar(value));
        let ty = self.out.type_of(a);
        let function = match (self.keeps_subnormals(ty), self.capabilities.fused_fma) {
            (false, _) => "fma",
            (true, true) => "exact_fma",
            (true, false) => "soft_fma",
        };
        self.out.fold(ty, Op::MulAdd(a, b, c)).unwrap_or_else(|| self.out.call(ty, function, &[a, b, c]))
    }

    pub(super) fn compare(&mut self, op: Compare, left: Value, right: Value) -> Value {
        if let (Lowered::Pointer(left), Lowered::Pointer(right)) = (self.values[left], self.values[right]) {
            return self.compare_pointers(op, left, right);
        }
        let (left, right) = (self.scalar(left), self.scalar(right));
        let ty = self.out.type_of(left);
        if !ty.is_float() {
            return self.out.compare(op, left, right);
        }
        if let Some(folded) = self.out.fold(Type::Bool, Op::Compare(op, left, right)) {
            return folded;
        }
        // A compiler may assume that there are no NaNs, and an inequality may be an ordered one.
        let holds = match op {
            _ if self.keeps_subnormals(ty) => return self.exact_compare(op, left, right),
            Compare::Less | Compare::UnsignedLess => self.out.infix(Type::Bool, left, "<", right),
            _ if left == right => {
                let is_nan = self.is_nan(left);
                self.out.not(is_nan)
            }
            Compare::Equal | Compare::NotEqual => self.out.infix(Type::Bool, left, "==", right),
            Compare::LessEqual | Compare::UnsignedLessEqual => self.out.infix(Type::Bool, left, "<=", right),
        };
        if op == Compare::NotEqual { self.out.not(holds) } else { holds }
    }
}

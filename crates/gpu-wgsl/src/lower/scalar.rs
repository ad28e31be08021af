//! Operations on scalars, and conversions, with the IR's meaning where WGSL's differs.

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary, Value};

use super::{Lowered, Lowering};
use crate::code::Form;

impl Lowering<'_> {
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match self.computed(ty) {
            computed if !computed.is_float() => self.out.constant(computed, bits),
            computed if computed == ty => self.float_constant(ty, bits),
            computed => self.float_constant(computed, (f64::from_bits(bits) as f32).to_bits().into()),
        }
    }

    /// The `F64` of the IR that has the `I64` `bits`.
    pub(super) fn double_of(&mut self, bits: Value) -> Value {
        match self.computed(Type::F64) {
            Type::F32 => self.out.call(Type::F32, "float_of_double_bits", &[bits]),
            computed => self.out.bitcast(bits, computed),
        }
    }

    /// The bits of an `F64` of the IR.
    pub(super) fn double_bits(&mut self, double: Value) -> Value {
        match (self.out.type_of(double), self.out.parts(double, Form::Call("float_of_double_bits"))) {
            (Type::F64 | Type::I64, _) => self.out.bitcast(double, Type::I64),
            // A double that is only copied loses nothing.
            (_, Some([bits])) => bits,
            _ => self.out.call(Type::I64, "double_bits_of_float", &[double]),
        }
    }

    pub(super) fn unary(&mut self, op: Unary, declared: Type, operand: Value, at_risk: bool) -> Value {
        use Unary::*;
        let x = self.scalar(operand);
        let ty = self.computed(declared);
        let from = self.out.type_of(x);
        match (op, self.kernel.function.type_of(operand), declared) {
            (Bitcast, Type::F64, _) => return self.double_bits(x),
            (Bitcast, _, Type::F64) => return self.double_of(x),
            // Widening a double that was narrowed must not bring its bits back.
            (FloatToFloat, Type::F64, _) if self.out.parts::<1>(x, Form::Call("float_of_double_bits")).is_some() => {
                return self.hide(x);
            }
            _ => {}
        }
        if let Some(folded) = self.out.fold(ty, Op::Unary(op, x)).and_then(|value| self.out.known(value)) {
            return self.constant(ty, folded);
        }
        let x = self.operand(x);
        let function = match (op, from, ty) {
            (Not, ..) => return self.out.not(x),
            (Neg, Type::F32 | Type::F64, _) => return self.negate(x, at_risk),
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
            (FloatToFloat, ..) => return self.resize(ty, x, at_risk),
            (SignedToFloat, Type::I32, _) => {
                let signed = self.out.signed(x);
                return self.out.call(ty, if ty == Type::F32 { "f32" } else { "f64" }, &[signed]);
            }
            (Abs, ..) => return self.magnitude(x, at_risk),
            (Floor | Ceil | Trunc | Rint, ..) => return self.whole(op, x, at_risk),
            (Sqrt | Rsqrt | NativeExp2 | NativeLog2, ..) => self.elementary(op, ty, at_risk),
            (NativeSin, ..) => "sin",
            (NativeCos, ..) => "cos",
            (CountOnes, ..) => "countOneBits",
            (LeadingZeros, ..) => "countLeadingZeros",
            (ReverseBits, ..) => "reverseBits",
            (SignedToFloat, _, Type::F32) => "float_of_signed64",
            (SignedToFloat, ..) => "double_of_signed64",
            (UnsignedToFloat, Type::I64, Type::F32) => "float_of_unsigned64",
            (UnsignedToFloat, Type::I64, _) => "double_of_unsigned64",
            (UnsignedToFloat, _, Type::F32) if self.capabilities.floats.rounds_unsigned => "f32",
            (UnsignedToFloat, _, Type::F32) => "float_of_unsigned",
            (UnsignedToFloat, ..) => "f64",
            (FloatToSigned, Type::F32, Type::I32) => "float_to_signed",
            (FloatToSigned, Type::F32, _) => "float_to_signed64",
            (FloatToSigned, _, Type::I32) => "double_to_signed",
            (FloatToSigned, ..) => "double_to_signed64",
            (FloatToUnsigned, Type::F32, Type::I32) => "float_to_unsigned",
            (FloatToUnsigned, Type::F32, _) => "float_to_unsigned64",
            (FloatToUnsigned, _, Type::I32) => "double_to_unsigned",
            (FloatToUnsigned, ..) => "double_to_unsigned64",
            (HalfToFloat, ..) if self.capabilities.floats.keeps_subnormal_halves => "half_to_float",
            (HalfToFloat, ..) => "exact_half_to_float",
            (FloatToHalf, ..) if self.capabilities.floats.rounds_to_halves => "float_to_half",
            (FloatToHalf, ..) => "exact_float_to_half",
        };
        self.out.call(ty, function, &[x])
    }

    /// An operation on values that are lowered already. It is `at_risk` if flushing a subnormal could change it.
    pub(super) fn binary(&mut self, op: Binary, left: Value, right: Value, at_risk: bool) -> Value {
        if self.out.type_of(left).is_float() {
            return self.float_binary(op, left, right, at_risk);
        }
        self.out.binary(op, left, right)
    }

    pub(super) fn compare(&mut self, op: Compare, left: Value, right: Value, at_risk: bool) -> Value {
        if let (Lowered::Pointer(left), Lowered::Pointer(right)) = (self.values[left], self.values[right]) {
            return self.compare_pointers(op, left, right);
        }
        let left = self.scalar(left);
        let right = self.scalar(right);
        if self.out.type_of(left).is_float() {
            return self.float_compare(op, left, right, at_risk);
        }
        self.out.compare(op, left, right)
    }
}

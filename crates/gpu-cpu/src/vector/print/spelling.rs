//! The C++ for each pure operation. `arithmetic.h` overloads its functions for scalars and vectors.

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary};

use super::lanes::{literal, scalar_type, vector_type};
use super::scalar::Operation;

/// `right` is the second operand, if that is a constant.
pub(super) fn spell(operation: &Operation, operands: &[String; 3], right: Option<u64>, is_vector: bool) -> String {
    let [a, b, c] = operands;
    let ty = operation.ty;
    match operation.op {
        Op::Unary(op, _) => unary(op, operation, a, is_vector),
        Op::Binary(op, ..) => binary(op, ty, a, b, right),
        Op::Compare(op, ..) if operation.from == Type::Bool => match (op, is_vector) {
            (Compare::Equal, true) => format!("~({a} ^ {b})"),
            (Compare::Equal, false) => format!("{a} == {b}"),
            _ => format!("{a} ^ {b}"),
        },
        Op::Compare(op, ..) => {
            let name = match op {
                Compare::Equal => "eq",
                Compare::NotEqual => "ne",
                Compare::Less => "lt",
                Compare::LessEqual => "le",
                Compare::UnsignedLess => "ult",
                Compare::UnsignedLessEqual => "ule",
            };
            format!("{name}({a}, {b})")
        }
        Op::MulAdd(..) => format!("fma({a}, {b}, {c})"),
        _ if !is_vector => format!("{a} ? {b} : {c}"),
        _ if ty == Type::Bool => format!("({a} & {b}) | (~{a} & {c})"),
        _ => format!("select({a}, {b}, {c})"),
    }
}

/// How many simple lines the operation on a vector compiles like.
pub(super) fn weight(operation: &Operation, right: Option<u64>) -> u32 {
    let registers = operation.ty.size().max(operation.from.size()).max(4) / 4;
    let is_division =
        matches!(operation.op, Op::Binary(Binary::Div | Binary::UnsignedDiv | Binary::Rem | Binary::UnsignedRem, ..));
    registers
        * match operation.op {
            _ if is_division && !operation.ty.is_float() => {
                if right.is_some() {
                    5
                } else {
                    16
                }
            }
            Op::Unary(Unary::FloatToSigned | Unary::FloatToUnsigned | Unary::ReverseBits, _) => 10,
            Op::Unary(Unary::Rsqrt | Unary::CountOnes | Unary::LeadingZeros, _) => 6,
            _ => 1,
        }
}

fn unary(op: Unary, operation: &Operation, a: &str, is_vector: bool) -> String {
    let ty = operation.ty;
    let to = scalar_type(operation.ty);
    let name = match op {
        Unary::Not if ty == Type::Bool && !is_vector => return format!("!{a}"),
        Unary::Not => return format!("~{a}"),
        // g++ would fold the negation into a fused multiply-add before it, which turns -0 into +0.
        Unary::Neg if ty.is_float() => return format!("-rounded({a})"),
        Unary::Neg => return format!("-{a}"),
        Unary::ZeroExtend if operation.from == Type::Bool && is_vector => {
            return format!("select({a}, splat({}), splat({}))", literal(ty, 1), literal(ty, 0));
        }
        Unary::ZeroExtend | Unary::Truncate | Unary::UnsignedToFloat | Unary::FloatToFloat => {
            return format!("convert<{to}>({a})");
        }
        Unary::SignExtend => return format!("uns(convert<i64>(sig({a})))"),
        Unary::SignedToFloat => return format!("convert<{to}>(sig({a}))"),
        Unary::Bitcast => return format!("cast<{}>({a})", if is_vector { vector_type(ty) } else { to }),
        Unary::FloatToSigned if ty == Type::I32 => "saturate<int>",
        Unary::FloatToSigned => "saturate<i64>",
        Unary::FloatToUnsigned => return format!("saturate<{to}>({a})"),
        Unary::Abs => "fabs",
        Unary::Sqrt => "sqrt",
        Unary::Rsqrt => "rsqrt",
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::Trunc => "trunc",
        Unary::Rint => "rint",
        Unary::Rounded => "rounded",
        Unary::CountOnes => "count_ones",
        Unary::LeadingZeros => "leading_zeros",
        Unary::ReverseBits => "reverse_bits",
        Unary::HalfToFloat => "half_to_float",
        Unary::FloatToHalf => "float_to_half",
        Unary::NativeExp2 | Unary::NativeLog2 | Unary::NativeSin | Unary::NativeCos => {
            unreachable!("only code for a GPU has {op:?}")
        }
    };
    format!("{name}({a})")
}

/// Whether `limit` is a constant float that needs no care for NaNs and zeros' signs, as the `zero` that wins ties does not.
fn is_plain_limit(ty: Type, limit: Option<u64>, zero: f64) -> bool {
    let limit = match (ty, limit) {
        (Type::F32, Some(bits)) => f32::from_bits(bits as u32).into(),
        (Type::F64, Some(bits)) => f64::from_bits(bits),
        _ => return false,
    };
    limit.abs() > 0.0 || limit.to_bits() == zero.to_bits()
}

fn binary(op: Binary, ty: Type, a: &str, b: &str, right: Option<u64>) -> String {
    let count = right.filter(|&count| count < u64::from(ty.size()) * 8);
    // The compiler turns a division by one of these into a product.
    let divisor = right.filter(|divisor| (1..=ty.mask() >> 1).contains(divisor) && !ty.is_float());
    let suffix = if ty == Type::I32 { "" } else { "ll" };
    let sign = if matches!(op, Binary::Div | Binary::UnsignedDiv) { '/' } else { '%' };
    let name = match (op, count, divisor) {
        // g++ makes a product of this, and would then fuse it with a sum, so that it could not overflow.
        (Binary::Add, ..) if ty.is_float() && a == b => return format!("rounded({a} + {b})"),
        (Binary::Add, ..) => return format!("{a} + {b}"),
        (Binary::Sub, ..) => return format!("{a} - {b}"),
        (Binary::Mul, ..) => return format!("{a} * {b}"),
        (Binary::And, ..) => return format!("{a} & {b}"),
        (Binary::Or, ..) => return format!("{a} | {b}"),
        (Binary::Xor, ..) => return format!("{a} ^ {b}"),
        (Binary::Div, ..) if ty.is_float() => return format!("{a} / {b}"),
        (Binary::Div | Binary::Rem, _, Some(by)) => return format!("uns(sig({a}) {sign} {by}{suffix})"),
        (Binary::UnsignedDiv | Binary::UnsignedRem, _, Some(by)) => return format!("{a} {sign} {by}u{suffix}"),
        (Binary::Rem, ..) => return format!("{a} - sdiv({a}, {b}) * {b}"),
        (Binary::UnsignedRem, ..) => return format!("{a} - udiv({a}, {b}) * {b}"),
        (Binary::ShiftLeft, Some(count), _) => return format!("{a} << {count}"),
        (Binary::ShiftRight, Some(count), _) => return format!("uns(sig({a}) >> {count})"),
        (Binary::UnsignedShiftRight, Some(count), _) => return format!("{a} >> {count}"),
        (Binary::Div, ..) => "sdiv",
        (Binary::UnsignedDiv, ..) => "udiv",
        (Binary::ShiftLeft, ..) => "shl",
        (Binary::ShiftRight, ..) => "sar",
        (Binary::UnsignedShiftRight, ..) => "shr",
        (Binary::DotPairs, ..) => "dot_pairs",
        (Binary::UnsignedMulHigh, ..) => "mul_high",
        (Binary::Min, ..) if is_plain_limit(ty, right, -0.0) => "lesser",
        (Binary::Max, ..) if is_plain_limit(ty, right, 0.0) => "greater",
        (Binary::Min, ..) if ty.is_float() => "fmin",
        (Binary::Max, ..) if ty.is_float() => "fmax",
        (Binary::Min, ..) => "min",
        (Binary::Max, ..) => "max",
        (Binary::UnsignedMin, ..) => "umin",
        (Binary::UnsignedMax, ..) => "umax",
    };
    format!("{name}({a}, {b})")
}

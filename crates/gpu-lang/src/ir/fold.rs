//! What the pure operations compute.

use half::f16;

use super::{Binary, Compare, Op, Type, Unary, Value};

/// The bits of `op`'s result of type `ty`, if it is pure and `operand` knows the type and bits of all
/// that it needs. A pointer counts as a 64-bit address.
pub fn fold(op: &Op, ty: Type, operand: impl Fn(Value) -> Option<(Type, u64)>) -> Option<u64> {
    let bits = match *op {
        Op::Const(bits) => bits,
        Op::Copy(value) => operand(value)?.1,
        Op::Unary(op, value) => unary(op, ty, operand(value)?),
        Op::Binary(op, a, b) if ty.is_float() => float_binary(op, ty, float(operand(a)?), float(operand(b)?))?,
        Op::Binary(op, a, b) => integer_binary(op, ty, operand(a)?.1, operand(b)?.1),
        Op::Compare(op, a, b) => compare(op, operand(a)?, operand(b)?).into(),
        Op::MulAdd(a, b, c) => {
            let a = float(operand(a)?);
            let b = float(operand(b)?);
            let c = float(operand(c)?);
            from_float(
                ty,
                if ty == Type::F32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) },
            )
        }
        Op::Select(condition, a, b) => operand(if operand(condition)?.1 != 0 { a } else { b })?.1,
        Op::Offset(base, bytes) => operand(base)?.1.wrapping_add_signed(bytes),
        Op::Element { base, index, stride, signed: is_signed } => {
            let index = operand(index)?;
            let index = if is_signed { signed(index) } else { index.1 as i64 };
            operand(base)?.1.wrapping_add_signed(index.wrapping_mul(stride))
        }
        _ => return None,
    };
    Some(bits & ty.mask())
}

fn signed((ty, bits): (Type, u64)) -> i64 {
    if ty == Type::I32 { (bits as i32).into() } else { bits as i64 }
}

fn float((ty, bits): (Type, u64)) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// A double is wide enough that rounding twice changes no float sum, product, quotient or root.
fn from_float(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn unary(op: Unary, ty: Type, operand: (Type, u64)) -> u64 {
    let bits = operand.1;
    let x = float(operand);
    let sign_bit = ty.mask() ^ (ty.mask() >> 1);
    match op {
        Unary::Not => !bits,
        Unary::Neg if ty.is_float() => bits ^ sign_bit,
        Unary::Neg => bits.wrapping_neg(),
        Unary::Abs => bits & !sign_bit,
        Unary::Sqrt => from_float(ty, x.sqrt()),
        Unary::Rsqrt => from_float(ty, x.sqrt().recip()),
        Unary::Floor => from_float(ty, x.floor()),
        Unary::Ceil => from_float(ty, x.ceil()),
        Unary::Trunc => from_float(ty, x.trunc()),
        Unary::Rint => from_float(ty, x.round_ties_even()),
        Unary::NativeExp2 => from_float(ty, x.exp2()),
        Unary::NativeLog2 => from_float(ty, x.log2()),
        Unary::NativeSin => from_float(ty, x.sin()),
        Unary::NativeCos => from_float(ty, x.cos()),
        Unary::CountOnes => bits.count_ones().into(),
        Unary::LeadingZeros => (bits as u32).leading_zeros().into(),
        Unary::ReverseBits => (bits as u32).reverse_bits().into(),
        Unary::Rounded | Unary::ZeroExtend | Unary::Truncate | Unary::Bitcast => bits,
        Unary::SignExtend => signed(operand) as u64,
        Unary::SignedToFloat if ty == Type::F32 => (signed(operand) as f32).to_bits().into(),
        Unary::SignedToFloat => (signed(operand) as f64).to_bits(),
        Unary::UnsignedToFloat if ty == Type::F32 => (bits as f32).to_bits().into(),
        Unary::UnsignedToFloat => (bits as f64).to_bits(),
        Unary::FloatToSigned | Unary::FloatToUnsigned if x.is_nan() => match (operand.0, ty) {
            (Type::F32, Type::I32) => 0,
            _ => sign_bit,
        },
        Unary::FloatToSigned if ty == Type::I32 => x as i32 as u64,
        Unary::FloatToSigned => x as i64 as u64,
        Unary::FloatToUnsigned => (x as u64).min(ty.mask()),
        Unary::FloatToFloat => from_float(ty, x),
        Unary::HalfToFloat => f16::from_bits(bits as u16).to_f32().to_bits().into(),
        Unary::FloatToHalf => f16::from_f32(x as f32).to_bits().into(),
    }
}

fn float_binary(op: Binary, ty: Type, a: f64, b: f64) -> Option<u64> {
    let result = match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Min | Binary::Max if a.is_nan() => b,
        Binary::Min | Binary::Max if b.is_nan() => a,
        Binary::Min => std::cmp::min_by(a, b, f64::total_cmp),
        Binary::Max => std::cmp::max_by(a, b, f64::total_cmp),
        _ => return None,
    };
    Some(from_float(ty, result))
}

fn integer_binary(op: Binary, ty: Type, a: u64, b: u64) -> u64 {
    let x = signed((ty, a));
    let y = signed((ty, b));
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div | Binary::UnsignedDiv | Binary::Rem | Binary::UnsignedRem if b == 0 => u64::MAX,
        Binary::Div => x.wrapping_div(y) as u64,
        Binary::UnsignedDiv => a / b,
        Binary::Rem => x.wrapping_rem(y) as u64,
        Binary::UnsignedRem => a % b,
        Binary::DotPairs => {
            let product = |half: u64, byte: u64| i64::from(half as i16) * i64::from(byte as i8);
            (product(a, b) + product(a >> 16, b >> 8)) as u64
        }
        Binary::UnsignedMulHigh => a.wrapping_mul(b) >> 32,
        Binary::Min => x.min(y) as u64,
        Binary::Max => x.max(y) as u64,
        Binary::UnsignedMin => a.min(b),
        Binary::UnsignedMax => a.max(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => a.unbounded_shl(b as u32),
        Binary::ShiftRight => x.unbounded_shr(b as u32) as u64,
        Binary::UnsignedShiftRight => a.unbounded_shr(b as u32),
    }
}

fn compare(op: Compare, a: (Type, u64), b: (Type, u64)) -> bool {
    let order = match op {
        _ if a.0.is_float() => float(a).partial_cmp(&float(b)),
        Compare::UnsignedLess | Compare::UnsignedLessEqual => Some(a.1.cmp(&b.1)),
        _ => Some(signed(a).cmp(&signed(b))),
    };
    order.map_or(op == Compare::NotEqual, |order| match op {
        Compare::Equal => order.is_eq(),
        Compare::NotEqual => order.is_ne(),
        Compare::Less | Compare::UnsignedLess => order.is_lt(),
        Compare::LessEqual | Compare::UnsignedLessEqual => order.is_le(),
    })
}

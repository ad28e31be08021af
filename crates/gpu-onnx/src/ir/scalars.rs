//! The elementwise functions, on the host.

use super::{Function, Size};
use crate::DataType;
use crate::number::Number::{self, Float, Integer, Varying};

/// Whether the host has a function.
pub(super) fn is_on_host(function: Function) -> bool {
    !matches!(function, Function::Math(_) | Function::Random | Function::Bitcast(_))
        && !matches!(function, Function::ShiftLeft | Function::ShiftRight)
}

/// Whether a function of integers that change from run to run has a formula, or asks only for a comparison.
pub(super) fn keeps_formulas(function: Function) -> bool {
    use Function::*;
    match function {
        Cast(to) => matches!(to, DataType::I64 | DataType::I32 | DataType::U32 | DataType::Bool),
        Power | MixedPower | Sign | BitAnd | BitOr | BitXor => false,
        _ => is_on_host(function),
    }
}

/// The result is yet to be cast to its type.
pub(super) fn apply(function: Function, arguments: [Number; 3]) -> Number {
    let [a, b, c] = arguments;
    match function {
        Function::Copy | Function::Cast(_) | Function::Check(_) => a,
        Function::Select if a.integer() == 0 => c,
        Function::Select => b,
        _ if !matches!((a, b), (Varying(_), Varying(_) | Integer(_)) | (Integer(_), Varying(_))) => {
            of_numbers(function, a, b)
        }
        _ => of_sizes(function, a.size(), b.size()).unwrap_or_else(|| of_numbers(function, a, b)),
    }
}

fn of_sizes(function: Function, a: Size, b: Size) -> Option<Number> {
    use Function::*;
    // Sizes saturate where integers wrap.
    let unless_saturated = |size: Size| (!matches!(size.now(), i64::MIN | i64::MAX)).then_some(size);
    let size = match function {
        Add => unless_saturated(a + b)?,
        Subtract => unless_saturated(a - b)?,
        Multiply => unless_saturated(a * b)?,
        Negate => unless_saturated(-a)?,
        Abs => unless_saturated(a.max(-a))?,
        Divide if a >= 0 && b > 0 => a / b,
        Remainder | Modulo if a >= 0 && b > 0 => a % b,
        Min => a.min(b),
        Max => a.max(b),
        Equal => return Some((a == b).into()),
        Less => return Some((a < b).into()),
        LessEqual => return Some((a <= b).into()),
        WrapIndex if a < -b || a >= b => (-1).into(),
        WrapIndex if a < 0 => a + b,
        WrapIndex => a,
        _ => return None,
    };
    Some(size.into())
}

fn of_numbers(function: Function, a: Number, b: Number) -> Number {
    use Function::*;
    let calculate = |floats: fn(f64, f64) -> f64, integers: fn(i64, i64) -> i64| match a {
        Float(a) => Float(floats(a, b.float())),
        _ => Integer(integers(a.integer(), b.integer())),
    };
    let order = || match a {
        Float(a) => a.partial_cmp(&b.float()),
        _ => Some(a.integer().cmp(&b.integer())),
    };
    match function {
        Add => calculate(|a, b| a + b, i64::wrapping_add),
        Subtract => calculate(|a, b| a - b, i64::wrapping_sub),
        Multiply => calculate(|a, b| a * b, i64::wrapping_mul),
        Divide => calculate(|a, b| a / b, |a, b| if b == 0 { 0 } else { a.wrapping_div(b) }),
        Remainder => calculate(|a, b| a % b, |a, b| a.checked_rem(b).unwrap_or(0)),
        Modulo => match of_numbers(Remainder, a, b) {
            Float(0.0) => Float(0f64.copysign(b.float())),
            rest if rest.float() != 0.0 && (rest.float() < 0.0) != (b.float() < 0.0) => of_numbers(Add, rest, b),
            rest => rest,
        },
        Power => calculate(f64::powf, integer_power),
        MixedPower => match (a, b) {
            (Integer(_) | Varying(_), Float(exponent)) if exponent.fract() == 0.0 => {
                Integer(integer_power(a.integer(), exponent as i64))
            }
            _ => Float(a.float().powf(b.float())),
        },
        Min | Max if order().is_none() => Float(f64::NAN),
        Min => calculate(f64::min, i64::min),
        Max => calculate(f64::max, i64::max),
        Negate => calculate(|a, _| -a, |a, _| a.wrapping_neg()),
        Abs => calculate(|a, _| a.abs(), |a, _| a.wrapping_abs()),
        Sign => calculate(|a, _| if a == 0.0 { 0.0 } else { a.signum() }, |a, _| a.signum()),
        Floor => Float(a.float().floor()),
        Ceil => Float(a.float().ceil()),
        Round => Float(a.float().round_ties_even()),
        Sqrt => Float(a.float().sqrt()),
        Equal => order().is_some_and(|order| order.is_eq()).into(),
        Less => order().is_some_and(|order| order.is_lt()).into(),
        LessEqual => order().is_some_and(|order| order.is_le()).into(),
        IsNan => a.float().is_nan().into(),
        BitAnd => Integer(a.integer() & b.integer()),
        BitOr => Integer(a.integer() | b.integer()),
        BitXor => Integer(a.integer() ^ b.integer()),
        WrapIndex if (-b.integer()..b.integer()).contains(&a.integer()) => Integer(a.integer().rem_euclid(b.integer())),
        WrapIndex => Integer(-1),
        // `apply` has the first four, and the rest are not on the host.
        Copy | Cast(_) | Check(_) | Select | Math(_) | Random | Bitcast(_) | ShiftLeft | ShiftRight => a,
    }
}

fn integer_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && !matches!(base, 1 | -1) {
        return 0;
    }
    let square_in = |result: i64, bit: u32| {
        result.wrapping_mul(result).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
    };
    (0..64).rev().fold(1, square_in)
}

/// The least and the greatest value of a type.
pub(crate) fn extremes(data_type: DataType) -> (Number, Number) {
    let unused = 64 - 8 * data_type.size();
    match data_type {
        _ if data_type.is_float() => (Float(f64::NEG_INFINITY), Float(f64::INFINITY)),
        DataType::Bool => (Integer(0), Integer(1)),
        DataType::U8 | DataType::U16 | DataType::U32 | DataType::U64 => {
            (Integer(0), Integer((u64::MAX >> unused) as i64))
        }
        _ => (Integer(i64::MIN >> unused), Integer(i64::MAX >> unused)),
    }
}

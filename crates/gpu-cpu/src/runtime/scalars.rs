//! Arithmetic on scalars. Each is widened to a type that holds all its kind, and narrowed after.

use gpu_core::backend::{Number, Operator};

use super::pointer;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Wide {
    Integer(i128),
    /// A float's sum, product, quotient or root is the same whether or not it is first rounded to a double.
    Float(f64),
}

/// # Safety
/// The addresses are as `Operation::Calculate` describes them.
pub(super) unsafe fn calculate(operator: Operator, (out, result): (u64, Number), operands: [u64; 2], operand: Number) {
    // SAFETY: the caller vouches for the addresses.
    unsafe {
        let [left, right] = operands.map(|address| load(address, operand));
        store(out, result, apply(operator, left, right));
    }
}

fn apply(operator: Operator, left: Wide, right: Wide) -> Wide {
    use Wide::{Float, Integer};
    match (operator, left, right) {
        (Operator::Less, ..) => Integer((left < right).into()),
        (Operator::LessOrEqual, ..) => Integer((left <= right).into()),
        (Operator::Equal, ..) => Integer((left == right).into()),
        (Operator::NotEqual, ..) => Integer((left != right).into()),
        (Operator::Add, Integer(a), Integer(b)) => Integer(a + b),
        (Operator::Sub, Integer(a), Integer(b)) => Integer(a - b),
        (Operator::Mul, Integer(a), Integer(b)) => Integer(a.wrapping_mul(b)),
        (Operator::Div, Integer(a), Integer(b)) => Integer(a.checked_div(b).unwrap_or(0)),
        (Operator::Min, Integer(a), Integer(b)) => Integer(a.min(b)),
        (Operator::Max, Integer(a), Integer(b)) => Integer(a.max(b)),
        (Operator::Add, Float(a), Float(b)) => Float(a + b),
        (Operator::Sub, Float(a), Float(b)) => Float(a - b),
        (Operator::Mul, Float(a), Float(b)) => Float(a * b),
        (Operator::Div, Float(a), Float(b)) => Float(a / b),
        (Operator::Min, Float(a), Float(b)) => Float(a.min(b)),
        (Operator::Max, Float(a), Float(b)) => Float(a.max(b)),
        (Operator::Sqrt, Float(a), _) => Float(a.sqrt()),
        // Only a conversion is left, since the operands are of one type.
        _ => left,
    }
}

/// # Safety
/// `address` holds an aligned `number`.
unsafe fn load(address: u64, number: Number) -> Wide {
    let at = pointer(address);
    // SAFETY: the caller vouches for the address.
    unsafe {
        match number {
            Number::U32 => Wide::Integer(at.cast::<u32>().read().into()),
            Number::I32 => Wide::Integer(at.cast::<i32>().read().into()),
            Number::U64 => Wide::Integer(at.cast::<u64>().read().into()),
            Number::I64 => Wide::Integer(at.cast::<i64>().read().into()),
            Number::F32 => Wide::Float(at.cast::<f32>().read().into()),
            Number::F64 => Wide::Float(at.cast::<f64>().read()),
        }
    }
}

/// # Safety
/// `address` is writable and aligned for a `number`.
unsafe fn store(address: u64, number: Number, value: Wide) {
    macro_rules! store_as {
        ($ty:ty) => {
            pointer(address).cast::<$ty>().write(match value {
                Wide::Integer(value) => value as $ty,
                Wide::Float(value) => value as $ty,
            })
        };
    }
    // SAFETY: the caller vouches for the address.
    unsafe {
        match number {
            Number::U32 => store_as!(u32),
            Number::I32 => store_as!(i32),
            Number::U64 => store_as!(u64),
            Number::I64 => store_as!(i64),
            Number::F32 => store_as!(f32),
            Number::F64 => store_as!(f64),
        }
    }
}

//! Arithmetic on scalars. Each is widened to a type that holds all its kind, and narrowed after.

use super::{Number, Operator};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Wide {
    Integer(i128),
    /// A float's sum, product, quotient or root is the same whether or not it is first rounded to a double.
    Float(f64),
}

impl Number {
    /// Its size in bytes.
    pub fn size(self) -> usize {
        if matches!(self, Self::U32 | Self::I32 | Self::F32) { 4 } else { 8 }
    }
}

impl Operator {
    /// What it gives, on the host. Each number lies in the low bytes of its eight.
    pub fn calculate(self, operands: [[u8; 8]; 2], operand: Number, result: Number) -> [u8; 8] {
        let [left, right] = operands.map(|bytes| widen(u64::from_le_bytes(bytes), operand));
        narrow(apply(self, left, right), result).to_le_bytes()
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

fn widen(bits: u64, number: Number) -> Wide {
    match number {
        Number::U32 => Wide::Integer((bits as u32).into()),
        Number::I32 => Wide::Integer((bits as i32).into()),
        Number::U64 => Wide::Integer(bits.into()),
        Number::I64 => Wide::Integer((bits as i64).into()),
        Number::F32 => Wide::Float(f32::from_bits(bits as u32).into()),
        Number::F64 => Wide::Float(f64::from_bits(bits)),
    }
}

fn narrow(value: Wide, number: Number) -> u64 {
    macro_rules! cast {
        ($ty:ty) => {
            match value {
                Wide::Integer(value) => value as $ty,
                Wide::Float(value) => value as $ty,
            }
        };
    }
    match number {
        Number::U32 => cast!(u32).into(),
        Number::I32 => cast!(i32) as u64,
        Number::U64 => cast!(u64),
        Number::I64 => cast!(i64) as u64,
        Number::F32 => cast!(f32).to_bits().into(),
        Number::F64 => cast!(f64).to_bits(),
    }
}

//! Arithmetic on scalars. Each is widened to a type that holds all its kind, and narrowed after.

use gpu_source::ScalarType;

use super::Operator;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Wide {
    Integer(i128),
    /// A float's sum, product, quotient or root is the same whether or not it is first rounded to a double.
    Float(f64),
}

impl Operator {
    /// What it gives, on the host. Each number lies in the low bytes of its eight.
    pub fn calculate(self, operands: [[u8; 8]; 2], operand: ScalarType, result: ScalarType) -> [u8; 8] {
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

fn widen(bits: u64, ty: ScalarType) -> Wide {
    match ty {
        ScalarType::U32 => Wide::Integer((bits as u32).into()),
        ScalarType::I32 => Wide::Integer((bits as i32).into()),
        ScalarType::U64 => Wide::Integer(bits.into()),
        ScalarType::I64 => Wide::Integer((bits as i64).into()),
        ScalarType::F32 => Wide::Float(f32::from_bits(bits as u32).into()),
        ScalarType::F64 => Wide::Float(f64::from_bits(bits)),
        _ => unreachable!("{ty} is no `Scalar`"),
    }
}

fn narrow(value: Wide, ty: ScalarType) -> u64 {
    macro_rules! cast {
        ($ty:ty) => {
            match value {
                Wide::Integer(value) => value as $ty,
                Wide::Float(value) => value as $ty,
            }
        };
    }
    match ty {
        ScalarType::U32 => cast!(u32).into(),
        ScalarType::I32 => cast!(i32) as u64,
        ScalarType::U64 => cast!(u64),
        ScalarType::I64 => cast!(i64) as u64,
        ScalarType::F32 => cast!(f32).to_bits().into(),
        ScalarType::F64 => cast!(f64).to_bits(),
        _ => unreachable!("{ty} is no `Scalar`"),
    }
}

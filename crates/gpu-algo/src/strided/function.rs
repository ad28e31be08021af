//! Elementwise functions: their types, and their names in `functions.cuh`.

use std::fmt;

use gpu_core::ScalarType;

use super::{Planned, Size};

/// A function of one element of each argument. None traps, and integers wrap.
///
/// 16-bit floats are for storage: they can be copied, selected and cast, and are calculated with as `f32`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Function {
    /// Its argument.
    Copy,
    /// Its argument as another type.
    Cast(ScalarType),
    /// Its argument's bits as another type of the same size.
    Bitcast(ScalarType),
    /// `a + b`.
    Add,
    /// `a - b`.
    Subtract,
    /// `a * b`.
    Multiply,
    /// `a / b`, which for integers is 0 if `b` is.
    Divide,
    /// The remainder with the dividend's sign.
    Remainder,
    /// The remainder with the divisor's sign.
    Modulo,
    /// `a` to the power `b`.
    Power,
    /// The power of an integer and a float, in either order. The result has the base's type.
    MixedPower,
    /// The minimum, which is NaN if either argument is.
    Min,
    /// The maximum, which is NaN if either argument is.
    Max,
    /// `-x`.
    Negate,
    /// The absolute value.
    Abs,
    /// -1, 0 or 1, or NaN for NaN.
    Sign,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds to the nearest integer, and ties to the even one.
    Round,
    /// The square root.
    Sqrt,
    /// `a == b`.
    Equal,
    /// `a < b`.
    Less,
    /// `a <= b`.
    LessEqual,
    /// Whether it is NaN.
    IsNan,
    /// `a & b`.
    BitAnd,
    /// `a | b`.
    BitOr,
    /// `a ^ b`.
    BitXor,
    /// `a << b`, which is 0 unless `b` is a bit of the type.
    ShiftLeft,
    /// `a >> b`, which leaves only the sign unless `b` is a bit of the type.
    ShiftRight,
    /// Of a counter and a key, both `u32`: a random `f32` that is over 0 and under 1.
    Random,
    /// `condition ? a : b`.
    Select,
    /// Of an index that may count from the end, and a size: the index from the start, or -1 if it is out of range.
    WrapIndex,
    /// A function from a float to a float, by its name in C++.
    Math(&'static str),
    /// Passes its first argument on, and sets the step's flag for this fault unless the second holds.
    Check(Fault),
}

/// What a kernel can find wrong with its data.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// An index is out of range.
    Index {
        /// The size of the axis.
        size: Size,
    },
    /// The data breaks a rule, as this clause says.
    Invalid(&'static str),
    /// An integer is divided by zero.
    Division,
}

impl Function {
    /// The type that it gives for arguments of these types, of which it has the right number.
    pub fn result_type(self, arguments: &[ScalarType]) -> Planned<ScalarType> {
        use Function::*;
        let operands = match self {
            Select if arguments[0] != ScalarType::Bool => {
                return Err(format!("the condition is {}, not bool", arguments[0]));
            }
            Select => &arguments[1..],
            Check(_) | MixedPower => &arguments[..1],
            _ => arguments,
        };
        let first = operands[0];
        if let Some(other) = operands.iter().find(|&&other| other != first) {
            return Err(format!("it cannot combine {first} with {other}"));
        }
        let is_allowed = match self {
            Copy | Cast(_) | Select | Check(_) => true,
            Bitcast(to) => to.size() == first.size(),
            _ if matches!(first, ScalarType::F16 | ScalarType::BF16) => false,
            Equal => true,
            ShiftLeft | ShiftRight => !first.is_float() && first != ScalarType::Bool,
            Floor | Ceil | Round | Sqrt | IsNan | Math(_) => first.is_float(),
            BitAnd | BitOr | BitXor => !first.is_float(),
            _ => first != ScalarType::Bool,
        };
        if !is_allowed {
            return Err(format!("it cannot take {first}"));
        }
        Ok(match self {
            Cast(to) | Bitcast(to) => to,
            Random => ScalarType::F32,
            Equal | Less | LessEqual | IsNan => ScalarType::Bool,
            WrapIndex => ScalarType::I32,
            _ => first,
        })
    }

    pub(super) fn cpp_name(self) -> String {
        let name = match self {
            Self::Math(name) => return name.to_owned(),
            Self::Check(_) => return "check".to_owned(),
            Self::Cast(to) => return format!("op::cast<{}>", to.cpp_name()),
            Self::Bitcast(to) => return format!("op::bitcast<{}>", to.cpp_name()),
            Self::ShiftLeft => "shift_left",
            Self::ShiftRight => "shift_right",
            Self::Random => "random",
            Self::Copy => "copy",
            Self::Add => "add",
            Self::Subtract => "subtract",
            Self::Multiply => "multiply",
            Self::Divide => "divide",
            Self::Remainder => "remainder",
            Self::Modulo => "modulo",
            Self::Power => "power",
            Self::MixedPower => "mixed_power",
            Self::Min => "min",
            Self::Max => "max",
            Self::Negate => "negate",
            Self::Abs => "abs",
            Self::Sign => "sign",
            Self::Floor => "floor",
            Self::Ceil => "ceil",
            Self::Round => "round",
            Self::Sqrt => "sqrt",
            Self::Equal => "equal",
            Self::Less => "less",
            Self::LessEqual => "less_equal",
            Self::IsNan => "is_nan",
            Self::BitAnd => "bit_and",
            Self::BitOr => "bit_or",
            Self::BitXor => "bit_xor",
            Self::Select => "select",
            Self::WrapIndex => "wrap_index",
        };
        format!("op::{name}")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index { size } => write!(f, "an index is out of range for an axis of size {size}"),
            Self::Invalid(problem) => f.write_str(problem),
            Self::Division => f.write_str("an integer is divided by zero"),
        }
    }
}

//! Elementwise functions and reductions: their types, and their names in the kernels.

use crate::DataType;
use crate::error::{Checked, ensure};

/// Each is as in `functions.cuh`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Function {
    Copy,
    Cast(DataType),
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Modulo,
    Power,
    /// Of an integer and a float, in either order. The result has the base's type.
    MixedPower,
    Least,
    Most,
    Negate,
    Magnitude,
    Sign,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Equal,
    Less,
    AtMost,
    IsNan,
    Both,
    Either,
    Differ,
    Choose,
    Place,
    /// A function from a float to a float that only devices have, by its name in C++.
    Math(&'static str),
    /// Passes its first argument on, and fails the run unless the second holds.
    Check(Fault),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    Index { size: usize },
    Division,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reduction {
    Sum,
    Mean,
    Product,
    Least,
    Most,
    Position { is_most: bool, is_last: bool },
}

impl Function {
    pub(crate) fn result_type(self, arguments: &[DataType]) -> Checked<DataType> {
        use Function::*;
        let operands = match self {
            Choose => {
                ensure!(arguments[0] == DataType::Bool, "the condition is {}, not bool", arguments[0]);
                &arguments[1..]
            }
            Check(_) | MixedPower => &arguments[..1],
            _ => arguments,
        };
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        ensure!(first == last, "it cannot combine {first} with {last}");
        let is_allowed = match self {
            Copy | Cast(_) | Equal | Choose | Check(_) => true,
            Floor | Ceil | Round | Sqrt | IsNan | Math(_) => first.is_float(),
            Both | Either | Differ => !first.is_float(),
            _ => first != DataType::Bool,
        };
        ensure!(is_allowed, "it cannot take {first}");
        Ok(match self {
            Cast(to) => to,
            Equal | Less | AtMost | IsNan => DataType::Bool,
            Place => DataType::I32,
            _ => first,
        })
    }

    pub(crate) fn cpp_name(self) -> String {
        match self {
            Self::Math(name) => name.to_owned(),
            Self::Check(_) => "check".to_owned(),
            Self::Cast(to) => format!("op::cast<{}>", to.cpp_name()),
            Self::AtMost => "op::at_most".to_owned(),
            Self::MixedPower => "op::mixed_power".to_owned(),
            Self::IsNan => "op::is_nan".to_owned(),
            _ => format!("op::{self:?}").to_lowercase(),
        }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Index { size } => write!(f, "an index is out of range for an axis of size {size}"),
            Self::Division => f.write_str("an integer is divided by zero"),
        }
    }
}

impl Reduction {
    /// The fold of `folds.cuh`.
    pub(crate) fn cpp_name(self, element: DataType) -> String {
        let element = element.cpp_name();
        match self {
            Self::Sum => format!("Sum<{element}>"),
            Self::Mean => format!("Mean<{element}>"),
            Self::Product => format!("Product<{element}>"),
            Self::Least => format!("Least<{element}>"),
            Self::Most => format!("Most<{element}>"),
            Self::Position { is_most, is_last } => format!("Position<{element}, {is_most}, {is_last}>"),
        }
    }
}

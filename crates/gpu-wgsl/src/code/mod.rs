//! A shader's body as WGSL's own expressions, inside the IR's statements.
//!
//! Lowering [builds](Builder) it, [`prune`] drops what nothing needs, [`hoist_loads`] reorders it, and
//! [`structure`] turns its exits into `break` and `return`.

mod build;
mod hoist;
mod integers;
mod prune;
mod structure;

mod origins;

use self::origins::Origins;
use gpu_lang::ir::{Block, List, Type, Value, Variable};

pub(crate) use self::build::Builder;
pub(crate) use self::hoist::hoist_loads;
pub(crate) use self::prune::prune;
pub(crate) use self::structure::{Step, structure};
use crate::Word;
use crate::memory::RegionId;

/// The type of a vector, struct, `i32`, `u16` or `u64`. No variable holds one, so none is ever spelt out.
pub(crate) const INFERRED: Type = Type::Void;

/// The body of the entry point. `I32` is `u32` here, and no value is a `Ptr`.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub nodes: List<Value, Node>,
    pub variables: List<Variable, Type>,
    pub labels: u32,
    pub body: Block,
    pub origins: Origins,
}

/// An expression or a simple statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub form: Form,
    pub ty: Type,
    pub class: Class,
    operands: [Option<Value>; 4],
}

impl Node {
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        self.operands.into_iter().flatten()
    }
}

/// How a node is spelt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Const(u64),
    /// A component of a built-in input.
    Input(&'static str),
    Parameter(Word),
    Get(Variable),
    Prefix(&'static str),
    Infix(&'static str),
    /// A built-in function, a conversion, or a function of the library.
    Call(&'static str),
    Member(&'static str),
    /// The element at the first operand, or its component at the second.
    Element(RegionId),
    /// Stores the second operand in the element at the first.
    Assign(RegionId),
    /// A built-in function of a pointer to the element at the first operand, and of the others.
    CallOn(&'static str, RegionId),
}

/// Where a node may be evaluated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    /// Anywhere. No statement names it.
    Leaf,
    /// Between the same two effects, or not at all.
    Passive,
    /// Exactly where it stands.
    Effect,
}

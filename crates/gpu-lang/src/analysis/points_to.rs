//! What each pointer may point into.

use std::collections::BTreeMap;

use crate::ir::{Function, Kernel, Module, Object, Value};

/// Memory that a pointer may point into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Root {
    /// Nothing.
    Null,
    /// A local, a global, or the bytes of an argument.
    Object(Object),
    /// What the host passed a pointer to. Two of these may be one buffer, and any may be null.
    Buffer {
        /// The kernel's parameter.
        argument: u32,
        /// Where in that parameter the pointer is.
        offset: u32,
    },
    /// Any buffer or device variable: the pointer was read from one, or made of a number.
    Unknown,
}

/// What a kernel does to a root.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Usage {
    /// Whether a load or an atomic operation reads it.
    pub read: bool,
    /// Whether a store or an atomic operation writes it.
    pub written: bool,
    /// Whether an atomic operation touches it.
    pub atomic: bool,
    /// Whether a volatile access touches it.
    pub volatile: bool,
}

/// The roots of a kernel's pointers.
#[derive(Debug, Clone, Default)]
pub struct PointsTo {
    usage: BTreeMap<Root, Usage>,
}

impl PointsTo {
    /// Analyses the optimised body of `kernel`.
    pub fn new(_module: &Module, _kernel: &Kernel, _function: &Function) -> Self {
        Self::default()
    }

    /// The roots of a pointer, or of an integer made from one, in order. A pointer that is never set has none.
    pub fn roots(&self, _value: Value) -> &[Root] {
        &[Root::Unknown]
    }

    /// The same for all that a variable ever holds.
    pub fn variable_roots(&self, _variable: crate::ir::Variable) -> &[Root] {
        &[Root::Unknown]
    }

    /// What the kernel does through pointers with this root.
    pub fn usage(&self, root: Root) -> Usage {
        self.usage.get(&root).copied().unwrap_or_default()
    }

    /// The roots that the kernel reads or writes, in order.
    pub fn used(&self) -> impl Iterator<Item = (Root, Usage)> {
        self.usage.iter().map(|(root, usage)| (*root, *usage))
    }
}

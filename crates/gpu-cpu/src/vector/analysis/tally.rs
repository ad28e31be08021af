//! Finds a buffer that a kernel only counts into, as a histogram does.
//!
//! Each worker can then count in memory of its own, with no lock, and add that to the buffer at the end. Integers give
//! the same in any order. Floats would round differently, so they are left alone.

use gpu_lang::analysis::{PointsTo, Root};
use gpu_lang::ir::{Atomic, Function, KernelParam, Op, Statement, Type, Value, walk};
use rustc_hash::FxHashSet;

/// A buffer argument that is touched only by one kind of atomic update, whose old values nothing uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) argument: u32,
    pub(crate) op: Atomic,
    pub(crate) ty: Type,
    /// A bit for each other argument whose buffer the kernel touches. None of those may overlap it.
    pub(crate) others: u64,
}

impl Tally {
    pub(crate) fn find(function: &Function, params: &[KernelParam], pointers: &PointsTo) -> Option<Self> {
        let mut buffers = 0u64;
        for (root, _) in pointers.used() {
            match root {
                Root::Buffer { argument: argument @ ..64, offset: 0 } if params[argument as usize].size == 8 => {
                    buffers |= 1 << argument;
                }
                Root::Buffer { .. } | Root::Unknown => return None,
                Root::Null | Root::Object(_) => {}
            }
        }

        let mut used = FxHashSet::default();
        let mut accesses = Vec::new();
        walk(&function.body, &mut |statement| match *statement {
            Statement::Eval(value) => {
                let op = function.op(value);
                op.for_each_operand(|operand| _ = used.insert(operand));
                accesses.extend(op.address().map(|address| (value, pointers.roots(address))));
            }
            Statement::Set(_, value) => _ = used.insert(value),
            _ => {}
        });
        let tally_of = |&(access, roots): &(Value, &[Root])| {
            let (&Op::Atomic { op, .. }, &[Root::Buffer { argument, .. }]) = (function.op(access), roots) else {
                return None;
            };
            let ty = function.type_of(access);
            let suits = op != Atomic::Exchange && !ty.is_float() && !used.contains(&access);
            suits.then_some(Self { argument, op, ty, others: buffers & !(1 << argument) })
        };
        accesses.iter().filter_map(tally_of).find(|tally| {
            let root = Root::Buffer { argument: tally.argument, offset: 0 };
            accesses.iter().filter(|(_, roots)| roots.contains(&root)).all(|access| tally_of(access) == Some(*tally))
        })
    }
}

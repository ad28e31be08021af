//! Puts in the `__syncwarp` calls that old code leaves out.
//!
//! Such code has a data race, but a GPU's lockstep hides it. A barrier after every store would slow all correct kernels,
//! so this looks for the two ways in which lanes plainly hand one another data:
//!
//! - a *broadcast*: some lanes store to an array, and then the whole warp loads one element of it;
//! - a *permutation*: each lane moves an element of a shared array to a place in it that the data decides.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::analysis::{PointsTo, Root, Rules, Run, Shape, Uniformity};
use crate::ir::{Builder, Function, Kernel, Module, Object, Op, Space, Statement, Value};

/// Adds warp barriers to an optimised kernel, for blocks of the given shape or of any. Returns whether it needed any.
pub fn keep_lockstep(module: &Module, kernel: &Kernel, function: &mut Function, block: Option<[u32; 3]>) -> bool {
    let pointers = PointsTo::new(module, kernel, function);
    let may_hand_over = pointers.used().any(|(root, usage)| usage.read && usage.written && is_common(root));
    // A lane that holds a lock must not wait for those that spin on it.
    let may_lock = function.values.iter().any(|(_, it)| matches!(it.op, Op::CompareExchange { .. }));
    if !may_hand_over || may_lock {
        return false;
    }
    let loaded_bases = function.values.iter().filter_map(|(_, instruction)| match instruction.op {
        Op::Load { address, .. } => Some(function.split_offset(address).0),
        _ => None,
    });
    let mut pass = Pass {
        module,
        pointers,
        uniformity: Uniformity::new(module, function, block, Rules::Lockstep),
        loaded_bases: loaded_bases.collect(),
        has_changed: false,
    };
    function.rebuild(|builder, body| pass.block(builder, body));
    pass.has_changed
}

/// Whether it is one known piece of memory that all lanes reach.
fn is_common(root: Root) -> bool {
    matches!(root, Root::Buffer { .. } | Root::Object(Object::Global(_)))
}

/// What a stretch of code does to common memory.
#[derive(Default)]
struct Traffic {
    /// What the whole warp loads one element of, before the first barrier.
    taken: BTreeSet<Root>,
    /// What is stored to after the last barrier.
    stored: BTreeSet<Root>,
    /// The part of that in which the lanes do not all store to one place.
    given: BTreeSet<Root>,
    has_barrier: bool,
}

impl Traffic {
    fn barrier() -> Self {
        Self { has_barrier: true, ..Self::default() }
    }

    fn is_taken_by(&self, later: &Self) -> bool {
        !self.given.is_disjoint(&later.taken)
    }

    fn append(&mut self, later: Self) {
        if !self.has_barrier {
            self.taken.extend(later.taken);
        }
        if later.has_barrier {
            self.has_barrier = true;
            self.stored.clear();
            self.given.clear();
        }
        self.stored.extend(later.stored);
        self.given.extend(later.given);
    }

    /// Adds the other arm of a branch.
    fn merge(&mut self, other: Self) {
        self.taken.extend(other.taken);
        self.stored.extend(other.stored);
        self.given.extend(other.given);
        self.has_barrier |= other.has_barrier;
    }
}

struct Pass<'m> {
    module: &'m Module,
    pointers: PointsTo,
    uniformity: Uniformity,
    /// The addresses of all loads, less their constant offsets.
    loaded_bases: FxHashSet<Value>,
    has_changed: bool,
}

impl Pass<'_> {
    fn block(&mut self, builder: &mut Builder, block: Vec<Statement>) -> Traffic {
        let mut traffic = Traffic::default();
        let mut since_barrier = FxHashSet::default();
        for mut statement in block {
            let own = self.statement(builder, &mut statement);
            if own.has_barrier {
                since_barrier.clear();
            }
            let mut permutes = false;
            if let Statement::Eval(value) = statement {
                permutes = self.permutes(&builder.function, value, &since_barrier);
                since_barrier.insert(value);
            }
            if permutes || traffic.is_taken_by(&own) {
                self.add_barrier(builder, &mut traffic);
            }
            builder.push(statement);
            traffic.append(own);
            if permutes {
                self.add_barrier(builder, &mut traffic);
            }
        }
        traffic
    }

    fn add_barrier(&mut self, builder: &mut Builder, traffic: &mut Traffic) {
        let mask = builder.word(u32::MAX);
        builder.effect(Op::WarpBarrier(mask));
        traffic.append(Traffic::barrier());
        self.has_changed = true;
    }

    fn statement(&mut self, builder: &mut Builder, statement: &mut Statement) -> Traffic {
        if let Statement::Eval(value) = *statement {
            return self.operation(builder.function.op(value));
        }
        let repeats = matches!(statement, Statement::Loop { .. });
        let mut traffic = Traffic::default();
        for nested in statement.blocks_mut() {
            builder.open();
            let mut own = self.block(builder, std::mem::take(nested));
            if repeats && own.is_taken_by(&own) {
                self.add_barrier(builder, &mut own);
            }
            *nested = builder.close();
            traffic.merge(own);
        }
        if matches!(*statement, Statement::If { condition, .. } if !self.is_same_in_warp(condition)) {
            traffic.given.clone_from(&traffic.stored);
        }
        traffic
    }

    fn operation(&self, op: &Op) -> Traffic {
        let mut traffic = Traffic::default();
        match *op {
            Op::Load { address, access } if !access.volatile && self.is_same_in_warp(address) => {
                traffic.taken.extend(self.common_root(address));
            }
            Op::Store { address, access, .. } if !access.volatile => {
                traffic.stored.extend(self.common_root(address));
                traffic.given.extend(self.common_root(address).filter(|_| !self.is_same_in_warp(address)));
            }
            _ => traffic.has_barrier = op.is_barrier() || matches!(op, Op::WarpBarrier(_)),
        }
        traffic
    }

    /// Whether it is the store of a permutation, whose load is among the `recent` values.
    fn permutes(&self, function: &Function, store: Value, recent: &FxHashSet<Value>) -> bool {
        let Op::Store { address: to, value, .. } = *function.op(store) else { return false };
        let Op::Load { address: from, .. } = *function.op(value) else { return false };
        let root = self.common_root(to);
        let Some(Root::Object(Object::Global(array))) = root else { return false };
        // A lane that also loads from that place swaps two elements of its own, as in a sorting network.
        let is_swap = self.loaded_bases.contains(&function.split_offset(to).0);
        matches!(self.module.globals[array].space, Space::Shared | Space::DynamicShared)
            && self.common_root(from) == root
            && recent.contains(&value)
            && self.uniformity.value(to) == Shape::VARYING
            && !is_swap
    }

    fn is_same_in_warp(&self, value: Value) -> bool {
        self.uniformity.value(value).same_in() >= Run::WARP
    }

    fn common_root(&self, address: Value) -> Option<Root> {
        match *self.pointers.roots(address) {
            [only] if is_common(only) => Some(only),
            _ => None,
        }
    }
}

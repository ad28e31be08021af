//! Finds code that works only if threads take turns.

use std::mem::discriminant;

use rustc_hash::FxHashSet;

use super::{PointsTo, Root, Rules, Run, Uniformity};
use crate::Place;
use crate::ir::{Atomic, Block, Function, Label, Module, Object, Op, Space, Statement, Value, Variable, walk};

/// A place where a thread waits for another that runs different code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wait {
    /// Its line.
    pub place: Place,
    /// What it does, as a clause for a message.
    pub reason: &'static str,
}

/// The first wait on another thread through memory, or pair of `_sync` calls across branches.
///
/// A loop waits if every way out of it depends on memory that it watches: a place that it reads again
/// and again while changing nothing. A lock-free retry loop tries something new each time, and does not.
pub fn find_wait(module: &Module, function: &Function, pointers: &PointsTo, block: Option<[u32; 3]>) -> Option<Wait> {
    let mut found = None;
    let mut uniformity = None;
    let may_watch = function.values.iter().any(|(_, instruction)| match instruction.op {
        Op::Load { access, .. } => access.volatile,
        ref op => matches!(op, Op::Atomic { .. } | Op::AtomicLoad { .. } | Op::CompareExchange { .. } | Op::Fence),
    });
    walk(&function.body, &mut |statement| match statement {
        _ if found.is_some() => {}
        Statement::Loop { body, .. } if may_watch => {
            let place = Spin { module, function, pointers, body }.find();
            found = place.map(|place| Wait { place, reason: "it waits for another thread through memory" });
        }
        Statement::If { condition, then, otherwise } => {
            let Some(place) = pair(function, then, otherwise) else { return };
            // With no shape given, rows are taken to be whole warps.
            let shape = block.unwrap_or([64, 4, 4]);
            let uniformity =
                uniformity.get_or_insert_with(|| Uniformity::new(module, function, Some(shape), Rules::Lockstep));
            if uniformity.value(*condition).same_in() < Run::WARP {
                found = Some(Wait {
                    place,
                    reason: "lanes of one warp meet in `_sync` calls on different sides of a branch",
                });
            }
        }
        _ => {}
    });
    found
}

/// The first loop that sweeps over `volatile` device memory until what it finds there is settled.
///
/// Other threads do the settling, so it ends only if they take turns with it, as they do on a GPU.
pub fn find_sweep(module: &Module, function: &Function, pointers: &PointsTo) -> Option<Wait> {
    let is_volatile = |op: &Op| matches!(op, Op::Load { access, .. } if access.volatile);
    if !function.values.iter().any(|(_, instruction)| is_volatile(&instruction.op)) {
        return None;
    }
    let mut found = None;
    walk(&function.body, &mut |statement| {
        if let (None, Statement::Loop { body, .. }) = (found, statement) {
            found = Spin { module, function, pointers, body }.find_sweep();
        }
    });
    found.map(|place| Wait { place, reason: "it goes over memory until other threads have settled it" })
}

/// A warp operation in one arm that has a match in the other, with the same constant mask.
fn pair(function: &Function, then: &Block, otherwise: &Block) -> Option<Place> {
    let key = |statement: &Statement| {
        let Statement::Eval(value) = *statement else { return None };
        let (Op::WarpBarrier(mask) | Op::Shuffle { mask, .. } | Op::Ballot { mask, .. } | Op::Match { mask, .. }) =
            *function.op(value)
        else {
            return None;
        };
        Some(((discriminant(function.op(value)), function.constant(mask)?), function.values[value].place))
    };
    let mut keys = FxHashSet::default();
    let mut found = None;
    walk(otherwise, &mut |statement| keys.extend(key(statement).map(|(key, _)| key)));
    if !keys.is_empty() {
        walk(then, &mut |statement| found = found.or(key(statement).filter(|(key, _)| keys.contains(key))));
    }
    found.map(|(_, place)| place)
}

struct Spin<'f> {
    module: &'f Module,
    function: &'f Function,
    pointers: &'f PointsTo,
    body: &'f Block,
}

/// What depends on some values, through data and through branches.
#[derive(Default)]
struct Taint {
    values: FxHashSet<Value>,
    variables: FxHashSet<Variable>,
    /// The scopes with an exit that depends on them.
    labels: FxHashSet<Label>,
    /// Whether some way out of the loop does not.
    has_free_exit: bool,
}

impl Spin<'_> {
    fn values(&self) -> Vec<Value> {
        let mut values = Vec::new();
        walk(self.body, &mut |statement| {
            values.extend(if let Statement::Eval(value) = statement { Some(*value) } else { None })
        });
        values
    }

    fn find(&self) -> Option<Place> {
        let function = self.function;
        let values = self.values();
        let has = |is: fn(&Op) -> bool| values.iter().any(|value| is(function.op(*value)));
        let has_fence = has(|op| *op == Op::Fence);
        let has_barrier = has(Op::is_barrier);
        let changing = self.changing();
        let advancing = self.advancing();
        let is_watched = |value: &Value| match *function.op(*value) {
            Op::CompareExchange { address, expected, .. } => {
                !changing.contains(&address) && !changing.contains(&expected)
            }
            Op::Atomic { op, address, value } => {
                !changing.contains(&address)
                    && !changing.contains(&value)
                    && (op != Atomic::Add || function.constant(value) == Some(0))
            }
            Op::Load { access, .. } if !access.volatile && !has_fence => false,
            Op::Load { address, .. } | Op::AtomicLoad { address, .. } => {
                let moving = if self.is_shared(address) { &changing } else { &advancing };
                // After a barrier, the block's own writes are there without waiting.
                let is_own =
                    has_barrier && (self.is_shared(address) || values.iter().any(|write| self.writes(*write, address)))
                        || self.body.iter().any(
                            |statement| matches!(statement, Statement::Eval(write) if self.writes(*write, address)),
                        );
                !moving.contains(&address) && !is_own && self.pointers.roots(address).iter().any(is_mutable)
            }
            _ => false,
        };
        self.ends_only_by(values.iter().copied().filter(is_watched).collect())
    }

    fn find_sweep(&self) -> Option<Place> {
        // A loop with a compare-and-swap makes its own progress, and one with a barrier lets the others run.
        let is_no_sweep = |op: &Op| op.is_barrier() || matches!(op, Op::CompareExchange { .. });
        let is_watched = |value: Value| match *self.function.op(value) {
            Op::Load { address, access, .. } if access.volatile => {
                !self.is_shared(address) && self.pointers.roots(address).iter().any(is_mutable)
            }
            _ => false,
        };
        let mut watched = Vec::new();
        walk(self.body, &mut |statement| {
            if let Statement::Loop { body, .. } = statement {
                watched.extend(Spin { body, ..*self }.values().into_iter().filter(|&value| is_watched(value)));
            }
        });
        if self.values().iter().any(|&value| is_no_sweep(self.function.op(value))) {
            return None;
        }
        self.ends_only_by(watched)
    }

    /// The place of the first of these values, if every way out of the loop depends on them.
    fn ends_only_by(&self, watched: Vec<Value>) -> Option<Place> {
        let first = *watched.first()?;
        let mut taint = Taint { values: watched.into_iter().collect(), ..Taint::default() };
        let mut inner = FxHashSet::default();
        walk(self.body, &mut |statement| {
            inner.extend(if let Statement::Scope { label, .. } = statement { Some(*label) } else { None })
        });
        loop {
            let size = |taint: &Taint| taint.values.len() + taint.variables.len() + taint.labels.len();
            let before = size(&taint);
            taint.has_free_exit = false;
            self.spread(self.body, false, &inner, &mut taint);
            if size(&taint) == before {
                let leaves = taint.labels.iter().any(|label| !inner.contains(label));
                return (leaves && !taint.has_free_exit).then_some(self.function.values[first].place);
            }
        }
    }

    fn is_shared(&self, address: Value) -> bool {
        self.pointers.roots(address).iter().all(|root| {
            matches!(root, Root::Object(Object::Global(id)) if matches!(self.module.globals[*id].space, Space::Shared | Space::DynamicShared))
        })
    }

    /// Whether an operation writes the very place that `address` names.
    fn writes(&self, write: Value, address: Value) -> bool {
        matches!(*self.function.op(write),
            Op::Store { address: to, .. } | Op::Atomic { address: to, .. } | Op::CompareExchange { address: to, .. } if to == address)
    }

    /// The values that may differ from one pass to the next.
    fn changing(&self) -> FxHashSet<Value> {
        let mut assigned = FxHashSet::default();
        walk(self.body, &mut |statement| {
            assigned.extend(if let Statement::Set(variable, _) = statement { Some(*variable) } else { None })
        });
        self.derived(|op| match *op {
            Op::Get(variable) => assigned.contains(&variable),
            Op::Load { address, .. } => {
                self.pointers.roots(address).iter().any(|root| self.pointers.usage(*root).written)
            }
            ref op => !op.is_pure(),
        })
    }

    /// The values that depend on something that every pass updates, or on an inner loop's counter.
    fn advancing(&self) -> FxHashSet<Value> {
        let mut updated = FxHashSet::default();
        let mut add = |block: &Block| {
            for statement in block {
                let &Statement::Set(variable, value) = statement else { continue };
                let keeps = |arm: Value| *self.function.op(arm) == Op::Get(variable);
                if !matches!(*self.function.op(value), Op::Select(_, a, b) if keeps(a) || keeps(b)) {
                    updated.insert(variable);
                }
            }
        };
        add(self.body);
        walk(self.body, &mut |statement| {
            if let Statement::Loop { body, .. } = statement {
                add(body);
            }
        });
        self.derived(|op| {
            matches!(op, Op::Get(variable) if updated.contains(variable)) || matches!(op, Op::Atomic { .. })
        })
    }

    fn derived(&self, is_source: impl Fn(&Op) -> bool) -> FxHashSet<Value> {
        let mut derived = FxHashSet::default();
        for value in self.values() {
            let mut is_derived = is_source(self.function.op(value));
            self.function.op(value).for_each_operand(|operand| is_derived |= derived.contains(&operand));
            derived.extend(is_derived.then_some(value));
        }
        derived
    }

    fn spread(&self, block: &[Statement], is_guarded: bool, inner: &FxHashSet<Label>, taint: &mut Taint) {
        for statement in block {
            match statement {
                // Giving up with a fault is no way out.
                Statement::Eval(value) if matches!(self.function.op(*value), Op::Fail(_)) => return,
                Statement::Eval(value) => {
                    let op = self.function.op(*value);
                    let mut depends = matches!(op, Op::Get(variable) if taint.variables.contains(variable));
                    op.for_each_operand(|operand| depends |= taint.values.contains(&operand));
                    taint.values.extend(depends.then_some(*value));
                }
                Statement::Set(variable, value) => {
                    taint.variables.extend((is_guarded || taint.values.contains(value)).then_some(*variable));
                }
                Statement::If { condition, .. } => {
                    let is_guarded = is_guarded || taint.values.contains(condition);
                    for arm in statement.blocks() {
                        self.spread(arm, is_guarded, inner, taint);
                    }
                }
                Statement::Loop { body, .. } => self.spread(body, is_guarded, inner, taint),
                Statement::Scope { label, body } => {
                    self.spread(body, is_guarded || taint.labels.contains(label), inner, taint)
                }
                Statement::Exit(label) if is_guarded => drop(taint.labels.insert(*label)),
                Statement::Exit(label) => taint.has_free_exit |= !inner.contains(label),
            }
        }
    }
}

/// Whether another thread might write it.
fn is_mutable(root: &Root) -> bool {
    !matches!(root, Root::Null | Root::Object(Object::Local(_) | Object::Argument(_)))
}

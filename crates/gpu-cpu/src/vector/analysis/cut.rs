//! Rewrites a kernel so that it can be run a region at a time, each region for every gang in turn.
//!
//! Afterwards only scopes and loops hold barriers, and nothing but variables crosses one: a value is
//! either computed again in the region that needs it, or put in a variable.

use gpu_lang::ir::{Block, Function, Instruction, Label, Object, Op, Statement, Type, Unary, Value, Variable, walk};
use rustc_hash::{FxHashMap, FxHashSet};

use super::liveness::Site;

/// The most operations that are repeated to save storing a value.
const RECOMPUTED: usize = 12;

pub(crate) struct Cut {
    pub(crate) function: Function,
    /// For a barrier that follows a `BarrierCount`, the variable that receives the count.
    pub(crate) counts: FxHashMap<Value, Variable>,
}

pub(crate) fn any_op(function: &Function, block: &[Statement], test: impl Fn(&Op) -> bool) -> bool {
    let mut found = false;
    walk(block, &mut |statement| found |= matches!(statement, Statement::Eval(value) if test(function.op(*value))));
    found
}

pub(crate) fn holds_barrier(function: &Function, statement: &Statement) -> bool {
    any_op(function, std::slice::from_ref(statement), Op::is_barrier)
}

/// Finds the `if`s from which every thread goes straight on to a barrier.
pub(crate) fn branches_before_barriers(function: &Function, block: &[Statement], found: &mut FxHashSet<Site>) {
    let mut is_bound = false;
    for statement in block.iter().rev() {
        walk(std::slice::from_ref(statement), &mut |inner| is_bound &= !matches!(inner, Statement::Exit(_)));
        match statement {
            Statement::Eval(value) => is_bound |= function.op(*value).is_barrier(),
            Statement::If { then, otherwise, .. } => {
                found.extend(is_bound.then_some(statement as Site));
                for arm in [then, otherwise] {
                    branches_before_barriers(function, arm, found);
                }
            }
            Statement::Loop { body, .. } | Statement::Scope { body, .. } => {
                branches_before_barriers(function, body, found)
            }
            Statement::Set(..) | Statement::Exit(_) => {}
        }
    }
}

pub(crate) fn is_warp_operation(op: &Op) -> bool {
    matches!(op, Op::Shuffle { .. } | Op::Ballot { .. } | Op::Match { .. } | Op::ActiveMask | Op::WarpBarrier(_))
}

/// Puts the arm of an `if` that holds a barrier second. Arms run in order, and the barrier waits for
/// the threads that take the other one to end.
pub(crate) fn put_barriers_last(function: &mut Function, block: &mut Block) {
    for mut statement in std::mem::take(block) {
        match &mut statement {
            Statement::If { condition, then, otherwise } => {
                for arm in [&mut *then, &mut *otherwise] {
                    put_barriers_last(function, arm);
                }
                let waits = |arm: &Block| arm.iter().any(|inner| holds_barrier(function, inner));
                if !otherwise.is_empty() && waits(then) && !waits(otherwise) {
                    let opposite = Instruction {
                        op: Op::Unary(Unary::Not, *condition),
                        name: None,
                        ..function.values[*condition]
                    };
                    *condition = function.values.push(opposite);
                    block.push(Statement::Eval(*condition));
                    std::mem::swap(then, otherwise);
                }
            }
            Statement::Loop { body, .. } | Statement::Scope { body, .. } => put_barriers_last(function, body),
            _ => {}
        }
        block.push(statement);
    }
}

/// `is_shared` says whether an address may be in shared memory.
pub(crate) fn cut(function: &Function, is_shared: &dyn Fn(Value) -> bool) -> Cut {
    let mut cutter =
        Cutter { function: function.clone(), counts: FxHashMap::default(), saved: FxHashMap::default(), is_shared };
    let body = std::mem::take(&mut cutter.function.body);
    let mut body = cutter.flatten(body);
    cutter.localise(&mut body);
    cutter.save(&mut body);
    Cut { function: Function { body, ..cutter.function }, counts: cutter.counts }
}

struct Cutter<'a> {
    function: Function,
    counts: FxHashMap<Value, Variable>,
    /// The variable that takes each value to other regions.
    saved: FxHashMap<Value, Variable>,
    is_shared: &'a dyn Fn(Value) -> bool,
}

impl Cutter<'_> {
    fn add(&mut self, op: Op, ty: Type) -> Value {
        self.function.values.push(Instruction { op, ty, place: self.function.place, name: None })
    }

    fn label(&mut self) -> Label {
        self.function.labels += 1;
        Label(self.function.labels - 1)
    }

    /// Turns each `if` that holds a barrier into scopes and exits, and every kind of barrier into the plain one.
    fn flatten(&mut self, block: Block) -> Block {
        let mut out = Vec::new();
        let mut start = 0;
        for statement in block {
            if !holds_barrier(&self.function, &statement) {
                out.push(statement);
                continue;
            }
            self.let_warps_catch_up(&mut out, start);
            match statement {
                Statement::Eval(value) => {
                    let barrier = self.add(Op::Barrier, Type::Void);
                    if matches!(self.function.op(value), Op::BarrierCount(_)) {
                        let count = self.function.variables.push(Type::I32);
                        self.counts.insert(barrier, count);
                        self.saved.insert(value, count);
                        out.push(Statement::Eval(value));
                    }
                    out.push(Statement::Eval(barrier));
                }
                Statement::If { condition, then, otherwise } => {
                    let end = self.label();
                    let skip = self.label();
                    let fails = self.add(Op::Unary(Unary::Not, condition), Type::Bool);
                    let guard =
                        Statement::If { condition: fails, then: vec![Statement::Exit(skip)], otherwise: Vec::new() };
                    let mut body = [vec![Statement::Eval(fails), guard], self.flatten(then)].concat();
                    if otherwise.is_empty() {
                        out.push(Statement::Scope { label: skip, body });
                    } else {
                        body.push(Statement::Exit(end));
                        let body = [vec![Statement::Scope { label: skip, body }], self.flatten(otherwise)].concat();
                        out.push(Statement::Scope { label: end, body });
                    }
                }
                Statement::Loop { body, unroll } => out.push(Statement::Loop { body: self.flatten(body), unroll }),
                Statement::Scope { label, body } => out.push(Statement::Scope { label, body: self.flatten(body) }),
                Statement::Set(..) | Statement::Exit(_) => {}
            }
            start = out.len();
        }
        self.let_warps_catch_up(&mut out, start);
        out
    }

    /// A GPU's warps leave a barrier together, and kernels rely on it: they read shared memory, shuffle,
    /// and overwrite what they read. Such a region, from `start` on, is cut before the shuffle.
    fn let_warps_catch_up(&mut self, block: &mut Block, start: usize) {
        let function = &self.function;
        let region = &block[start..];
        let Some(wait) =
            region.iter().position(|statement| any_op(function, std::slice::from_ref(statement), is_warp_operation))
        else {
            return;
        };
        let reads = |op: &Op| matches!(op, Op::Load { address, .. } if (self.is_shared)(*address));
        let writes = |op: &Op| matches!(op, Op::Store { address, .. } if (self.is_shared)(*address));
        if any_op(function, &region[..wait], reads) && any_op(function, &region[wait..], writes) {
            block.insert(start + wait, Statement::Eval(self.add(Op::Barrier, Type::Void)));
        }
    }

    /// Gives each region values of its own for those of other regions.
    fn localise(&mut self, block: &mut Block) {
        let mut region = Vec::new();
        let mut own = FxHashMap::default();
        for mut statement in std::mem::take(block) {
            if !is_between_regions(&self.function, &statement) {
                self.import_into(&mut statement, &mut own, &mut region);
                region.push(statement);
                continue;
            }
            if let Statement::Loop { body, .. } | Statement::Scope { body, .. } = &mut statement {
                self.localise(body);
            }
            block.extend(region.drain(..).chain([statement]));
            own.clear();
        }
        block.append(&mut region);
    }

    /// Renames what `statement` uses of other regions, whose stand-ins are computed at the end of `before`.
    fn import_into(&mut self, statement: &mut Statement, own: &mut FxHashMap<Value, Value>, before: &mut Block) {
        match statement {
            Statement::Eval(value) => {
                let mut op = self.function.op(*value).clone();
                op.map_operands(|operand| self.import(operand, own, before));
                self.function.values[*value].op = op;
                own.insert(*value, *value);
            }
            Statement::Set(_, value) => *value = self.import(*value, own, before),
            Statement::If { condition, then, otherwise } => {
                *condition = self.import(*condition, own, before);
                for inner in then.iter_mut().chain(otherwise) {
                    self.import_into(inner, own, before);
                }
            }
            Statement::Loop { body, .. } | Statement::Scope { body, .. } => {
                for inner in body.iter_mut() {
                    self.import_into(inner, own, before);
                }
            }
            Statement::Exit(_) => {}
        }
    }

    fn import(&mut self, value: Value, own: &mut FxHashMap<Value, Value>, before: &mut Block) -> Value {
        if let Some(&known) = own.get(&value) {
            return known;
        }
        let mut instruction = self.function.values[value].clone();
        if self.is_cheap(value, &mut { RECOMPUTED }) {
            instruction.op.map_operands(|operand| self.import(operand, own, before));
        } else {
            let variables = &mut self.function.variables;
            instruction.op = Op::Get(*self.saved.entry(value).or_insert_with(|| variables.push(instruction.ty)));
        }
        let copy = self.function.values.push(instruction);
        before.push(Statement::Eval(copy));
        own.insert(value, copy);
        copy
    }

    /// Whether the value follows from positions and arguments in `budget` operations.
    fn is_cheap(&self, value: Value, budget: &mut usize) -> bool {
        let op = self.function.op(value);
        match *op {
            Op::Const(_) | Op::Position(..) | Op::AddressOf(_) => true,
            Op::Load { address, .. } => argument_field(&self.function, address).is_some(),
            _ if op.is_pure() && *budget > 0 => {
                *budget -= 1;
                let mut is_cheap = true;
                op.for_each_operand(|operand| is_cheap = is_cheap && self.is_cheap(operand, budget));
                is_cheap
            }
            _ => false,
        }
    }

    /// Sets each variable that carries a value, just after that is computed.
    fn save(&self, block: &mut Block) {
        for mut statement in std::mem::take(block) {
            let mut set = None;
            match &mut statement {
                Statement::Eval(value) if !matches!(self.function.op(*value), Op::BarrierCount(_)) => {
                    set = self.saved.get(value).map(|&variable| Statement::Set(variable, *value));
                }
                Statement::Loop { body, .. } | Statement::Scope { body, .. } => self.save(body),
                _ => {}
            }
            block.extend([statement].into_iter().chain(set));
        }
    }
}

/// The argument and the offset in it that `address` is, if both are constant.
pub(crate) fn argument_field(function: &Function, address: Value) -> Option<(u32, i64)> {
    match *function.op(address) {
        Op::AddressOf(Object::Argument(index)) => Some((index, 0)),
        Op::Offset(base, bytes) => match *function.op(base) {
            Op::AddressOf(Object::Argument(index)) => Some((index, bytes)),
            _ => None,
        },
        _ => None,
    }
}

/// Whether the statement parts two regions of a function that has been cut.
pub(crate) fn is_between_regions(function: &Function, statement: &Statement) -> bool {
    any_op(function, std::slice::from_ref(statement), |op| *op == Op::Barrier)
}

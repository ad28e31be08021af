//! Turns a block's threads into one, so that each lane can run a block of its own.
//!
//! Sorting networks and butterflies index shared memory by strides that change at run time, so neighbouring threads
//! gather. But the same thread of neighbouring blocks uses the same index. Shared arrays therefore become local ones,
//! which are interleaved, and each region between barriers becomes a loop over the threads.

use gpu_lang::analysis::{Rules, Run, Uniformity};
use gpu_lang::ir::{
    Binary, Block, Builder, Compare, Copier, Function, GlobalId, Label, Local, Module, Object, Op, Position, Role,
    Space, Statement, Type, Unary, Value, Variable, walk,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Kernel;
use super::cut::{any_op, is_between_regions};
use super::walks::repeat;

/// The most memory of one block. That of all the lanes has to stay in the second cache.
const MAX_BYTES: u64 = 16 << 10;

/// What one thread does in place of a block of this `shape`, if the kernel allows that. It has been cut into regions.
pub(crate) fn fold_threads(kernel: &Kernel<'_>, shape: [u32; 3]) -> Option<Function> {
    let module = kernel.module;
    let mut function = kernel.function.clone();
    let needs_threads = any_op(&function, &function.body, |op| match *op {
        Op::AddressOf(Object::Global(id)) => module.globals[id].space == Space::DynamicShared,
        Op::Load { access, .. } | Op::Store { access, .. } => access.volatile,
        Op::Get(_) | Op::Barrier | Op::Atomic { .. } => false,
        _ => !op.is_pure(),
    });
    if needs_threads || !function.locals.is_empty() {
        return None;
    }

    let uniformity = Uniformity::new(module, &function, Some(shape), Rules::Lockstep);
    let mut stays_together = true;
    walk(&function.body, &mut |statement| {
        if let Statement::Scope { label, .. } = statement {
            stays_together &= !is_between_regions(&function, statement) || uniformity.exits(*label) >= Run::BLOCK;
        }
    });
    stays_together.then_some(())?;

    let mut folder =
        Folder { module, shape, common: Vec::new(), own: FxHashMap::default(), shared: FxHashMap::default() };
    let threads = shape.iter().product::<u32>();
    for (variable, &ty) in kernel.function.variables.iter() {
        if !kernel.liveness.across_regions.contains(variable) {
            continue;
        }
        if uniformity.variable(variable).same_in() >= Run::BLOCK {
            folder.common.push(variable);
        } else {
            let bytes = stored_type(ty).size();
            folder.own.insert(variable, add_array(&mut function, threads * bytes, bytes));
        }
    }
    function.rebuild(|builder, body| folder.outer_block(builder, body));
    let bytes: u64 = function.locals.iter().map(|(_, local)| u64::from(local.size)).sum();
    (bytes <= MAX_BYTES).then_some(function)
}

struct Folder<'m> {
    module: &'m Module,
    shape: [u32; 3],
    /// The variables that cross a barrier: those that all threads agree on, and the arrays that hold the others.
    common: Vec<Variable>,
    own: FxHashMap<Variable, Object>,
    shared: FxHashMap<GlobalId, Object>,
}

fn add_array(function: &mut Function, size: u32, align: u32) -> Object {
    Object::Local(function.locals.push(Local { name: "block".to_owned(), size, align, role: Role::Plain }))
}

fn stored_type(ty: Type) -> Type {
    if ty == Type::Bool { Type::I32 } else { ty }
}

impl Folder<'_> {
    fn outer_block(&mut self, builder: &mut Builder, block: Block) {
        let mut region = Vec::new();
        for mut statement in block {
            if !is_between_regions(&builder.function, &statement) {
                region.push(statement);
                continue;
            }
            self.region(builder, std::mem::take(&mut region));
            if let Statement::Loop { body, .. } | Statement::Scope { body, .. } = &mut statement {
                *body = builder.block(|builder| self.outer_block(builder, std::mem::take(body)));
                builder.push(statement);
            }
        }
        self.region(builder, region);
    }

    /// Whether a statement does something that each thread has to do for itself.
    fn is_for_each(&self, function: &Function, statement: &Statement) -> bool {
        let mut found = false;
        walk(std::slice::from_ref(statement), &mut |inner| match inner {
            Statement::Eval(value) => found |= function.op(*value).has_effect(),
            Statement::Set(variable, _) => found |= self.own.contains_key(variable),
            _ => {}
        });
        found
    }

    fn region(&mut self, builder: &mut Builder, mut region: Block) {
        let mut inner = FxHashSet::default();
        let mut changed = FxHashSet::default();
        walk(&region, &mut |statement| match *statement {
            Statement::Scope { label, .. } => _ = inner.insert(label),
            Statement::Set(variable, _) => _ = changed.insert(variable),
            _ => {}
        });
        let changed = self.common.iter().filter(|variable| changed.contains(variable));
        let before = Vec::from_iter(changed.map(|&variable| (variable, builder.get(variable))));

        // The first thread goes ahead through what has no effect. If that leaves the region, it does so for all.
        let length = region.iter().take_while(|statement| !self.is_for_each(&builder.function, statement)).count();
        let start = Copier::default().block(&mut builder.function, &region[..length]);
        let first = builder.word(0);
        builder.rewrite(start, &mut |builder, statement| self.replace(builder, statement, first));
        if length == region.len() {
            return;
        }
        let rest = region.split_off(length);
        let leaves = |statement: &Statement| matches!(statement, Statement::Exit(label) if !inner.contains(label));
        let mut region = builder.block(|builder| builder.rewrite(region, &mut |_, statement| leaves(statement)));
        region.extend(rest);

        let counter = builder.variable(Type::I32);
        builder.set(counter, first);
        repeat(builder, |builder, done| {
            for (variable, value) in before {
                builder.set(variable, value);
            }
            let rank = builder.get(counter);
            let last = builder.word(self.shape.iter().product::<u32>() - 1);
            let is_last = builder.compare(Compare::Equal, rank, last);
            // However a thread's turn ends, the last thread takes the block with it.
            let end = builder.label();
            let end_turn = |builder: &mut Builder, target: Label| {
                builder.when(is_last, |builder| builder.push(Statement::Exit(target)));
                builder.push(Statement::Exit(end));
            };
            let body = builder.block(|builder| {
                builder.rewrite(region, &mut |builder, statement| match *statement {
                    Statement::Exit(label) if !inner.contains(&label) => {
                        end_turn(builder, label);
                        true
                    }
                    _ => self.replace(builder, statement, rank),
                });
                end_turn(builder, done);
            });
            builder.push(Statement::Scope { label: end, body });
            let one = builder.word(1);
            let next = builder.binary(Binary::Add, rank, one);
            builder.set(counter, next);
        });
    }

    /// Appends what the thread of this `rank` does in place of `statement`, if that is something else.
    fn replace(&mut self, builder: &mut Builder, statement: &Statement, rank: Value) -> bool {
        match *statement {
            Statement::Set(variable, mut value) if self.own.contains_key(&variable) => {
                if builder.function.type_of(value) == Type::Bool {
                    value = builder.unary(Unary::ZeroExtend, Type::I32, value);
                }
                let place = self.place_of(builder, variable, rank);
                builder.store(place, value);
            }
            Statement::Eval(value) => {
                let Some(stand_in) = self.stand_in(builder, value, rank) else { return false };
                builder.redefine(value, stand_in);
            }
            _ => return false,
        }
        true
    }

    fn place_of(&self, builder: &mut Builder, variable: Variable, rank: Value) -> Value {
        let array = builder.emit(Type::Ptr, Op::AddressOf(self.own[&variable]));
        builder.element(array, rank, stored_type(builder.function.variables[variable]).size())
    }

    fn stand_in(&mut self, builder: &mut Builder, value: Value, rank: Value) -> Option<Value> {
        let ty = builder.function.type_of(value);
        Some(match *builder.function.op(value) {
            Op::Position(Position::BlockDim, axis) => builder.word(self.shape[usize::from(axis)]),
            Op::Position(Position::ThreadIdx, axis) => {
                let (before, from) = self.shape.split_at(axis.into());
                let stride = builder.word(before.iter().product());
                let row = builder.binary(Binary::UnsignedDiv, rank, stride);
                let length = builder.word(from[0]);
                let is_last = from[1..].iter().all(|&length| length == 1);
                if is_last { row } else { builder.binary(Binary::UnsignedRem, row, length) }
            }
            Op::AddressOf(Object::Global(id)) if self.module.globals[id].space == Space::Shared => {
                let global = &self.module.globals[id];
                let array = self.shared.entry(id);
                let array = *array.or_insert_with(|| add_array(&mut builder.function, global.size, global.align));
                builder.emit(Type::Ptr, Op::AddressOf(array))
            }
            Op::Get(variable) if self.own.contains_key(&variable) => {
                let place = self.place_of(builder, variable, rank);
                let stored = builder.load(stored_type(ty), place);
                let zero = builder.word(0);
                if ty == Type::Bool { builder.compare(Compare::NotEqual, stored, zero) } else { stored }
            }
            _ => return None,
        })
    }
}

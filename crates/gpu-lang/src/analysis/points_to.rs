//! What each pointer may point into.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::{
    Binary, Function, GlobalId, Kernel, KernelParam, List, Module, Object, Op, Space, Statement, Type, Unary, Value,
    Variable, ids, walk,
};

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

ids! {
    /// An interned set of roots.
    Set;
}

const EMPTY: Set = Set(0);

/// What a value may be derived from.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Origin {
    roots: Set,
    /// Whether it may also be a number that no pointer went into.
    is_number: bool,
}

impl Origin {
    const NOTHING: Self = Self { roots: EMPTY, is_number: false };
    const NUMBER: Self = Self { roots: EMPTY, is_number: true };
}

/// The roots of a kernel's pointers.
#[derive(Debug, Clone, Default)]
pub struct PointsTo {
    sets: List<Set, Vec<Root>>,
    values: List<Value, Origin>,
    variables: List<Variable, Origin>,
    usage: BTreeMap<Root, Usage>,
}

impl PointsTo {
    /// Analyses the optimised body of `kernel`.
    pub fn new(module: &Module, kernel: &Kernel, function: &Function) -> Self {
        Self::with_params(module, &kernel.params, function)
    }

    pub(super) fn with_params(module: &Module, params: &[KernelParam], function: &Function) -> Self {
        let found = Self {
            values: function.values.table(Origin::NOTHING),
            variables: function.variables.table(Origin::NOTHING),
            ..Self::default()
        };
        let names = Default::default();
        let stored = Default::default();
        let mut solver = Solver { module, params, function, found, names, stored, has_changed: true };
        solver.intern(Vec::new());
        while std::mem::take(&mut solver.has_changed) {
            walk(&function.body, &mut |statement| solver.statement(statement));
        }
        let mut found = solver.found;
        walk(&function.body, &mut |statement| {
            if let Statement::Eval(value) = statement {
                found.record(function.op(*value));
            }
        });
        found
    }

    fn record(&mut self, op: &Op) {
        let mut record = |address: Value| {
            for root in &self.sets[self.values[address].roots] {
                let usage = self.usage.entry(*root).or_default();
                usage.read |= !matches!(op, Op::Store { .. });
                usage.written |= matches!(op, Op::Store { .. } | Op::Atomic { .. } | Op::CompareExchange { .. });
                usage.atomic |= matches!(op, Op::Atomic { .. } | Op::AtomicLoad { .. } | Op::CompareExchange { .. });
                usage.volatile |= matches!(op, Op::Load { access, .. } | Op::Store { access, .. } if access.volatile);
            }
        };
        match op {
            Op::Print(values) => values.iter().copied().for_each(record),
            _ => op.address().into_iter().for_each(&mut record),
        }
    }

    /// The roots of a pointer, or of an integer made from one, in order. A pointer that is never set has none.
    pub fn roots(&self, value: Value) -> &[Root] {
        &self.sets[self.values[value].roots]
    }

    /// The same for all that a variable ever holds.
    pub fn variable_roots(&self, variable: Variable) -> &[Root] {
        &self.sets[self.variables[variable].roots]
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

struct Solver<'f> {
    module: &'f Module,
    params: &'f [KernelParam],
    function: &'f Function,
    found: PointsTo,
    names: FxHashMap<Vec<Root>, Set>,
    /// The pointers that the kernel stores anywhere in each root. `Unknown` stands for all device memory.
    stored: FxHashMap<Root, Set>,
    has_changed: bool,
}

impl Solver<'_> {
    fn intern(&mut self, mut roots: Vec<Root>) -> Set {
        roots.sort_unstable();
        roots.dedup();
        *self.names.entry(roots).or_insert_with_key(|roots| self.found.sets.push(roots.clone()))
    }

    fn only(&mut self, root: Root) -> Origin {
        Origin { roots: self.intern(vec![root]), is_number: false }
    }

    fn union(&mut self, a: Set, b: Set) -> Set {
        match (a, b) {
            (EMPTY, only) | (only, EMPTY) => only,
            _ if a == b => a,
            _ => self.intern([&self.found.sets[a][..], &self.found.sets[b]].concat()),
        }
    }

    fn either(&mut self, a: Origin, b: Origin) -> Origin {
        Origin { roots: self.union(a.roots, b.roots), is_number: a.is_number || b.is_number }
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Eval(value) => self.found.values[value] = self.origin(value),
            Statement::Set(variable, value) => {
                let old = self.found.variables[variable];
                self.found.variables[variable] = self.either(old, self.found.values[value]);
                self.has_changed |= self.found.variables[variable] != old;
            }
            _ => {}
        }
    }

    fn origin(&mut self, value: Value) -> Origin {
        let ty = self.function.type_of(value);
        let of = |this: &Self, value: Value| this.found.values[value];
        let origin = match *self.function.op(value) {
            Op::Store { address, value, .. } => {
                self.store(address, value);
                Origin::NOTHING
            }
            Op::Atomic { address, value, .. } | Op::CompareExchange { address, value, .. } => {
                self.store(address, value);
                self.load(address, ty)
            }
            _ if ty.is_float() || ty == Type::Bool => Origin::NUMBER,
            Op::Load { address, .. } | Op::AtomicLoad { address, .. } | Op::UniformLoad(address) => {
                self.load(address, ty)
            }
            Op::Const(0) if ty == Type::Ptr => self.only(Root::Null),
            Op::AddressOf(object) => self.only(Root::Object(object)),
            Op::Get(variable) => self.found.variables[variable],
            Op::Copy(a)
            | Op::Offset(a, _)
            | Op::Element { base: a, .. }
            | Op::Shuffle { value: a, .. }
            | Op::Unary(Unary::Bitcast | Unary::Truncate | Unary::ZeroExtend | Unary::SignExtend, a)
            | Op::Binary(Binary::Sub | Binary::Div | Binary::UnsignedDiv, a, _)
            | Op::Binary(Binary::ShiftLeft | Binary::ShiftRight | Binary::UnsignedShiftRight, a, _) => of(self, a),
            Op::Binary(Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor, a, b) => {
                let a = of(self, a);
                let b = of(self, b);
                Origin { roots: self.union(a.roots, b.roots), is_number: a.is_number && b.is_number }
            }
            Op::Select(_, a, b)
            | Op::Binary(Binary::Min | Binary::Max | Binary::UnsignedMin | Binary::UnsignedMax, a, b) => {
                self.either(of(self, a), of(self, b))
            }
            _ => Origin::NUMBER,
        };
        if ty == Type::Ptr && origin.is_number {
            return Origin { roots: self.either_unknown(origin.roots), is_number: false };
        }
        origin
    }

    /// The key of a root in `stored`.
    fn home(&self, root: Root) -> Root {
        match root {
            Root::Object(Object::Global(id)) if self.module.globals[id].space == Space::Device => Root::Unknown,
            Root::Buffer { .. } => Root::Unknown,
            root => root,
        }
    }

    fn store(&mut self, address: Value, value: Value) {
        let origin = self.found.values[value];
        let ty = self.function.type_of(value);
        // Eight bytes that are copied out of a buffer may be a pointer.
        let is_copied = matches!(*self.function.op(value), Op::Load { address, .. }
            if self.found.roots(address).iter().any(|root| self.home(*root) == Root::Unknown));
        let roots = if ty == Type::I64 && is_copied { self.either_unknown(origin.roots) } else { origin.roots };
        for index in 0..if roots == EMPTY { 0 } else { self.found.roots(address).len() } {
            let home = self.home(self.found.roots(address)[index]);
            let old = self.stored.get(&home).copied().unwrap_or(EMPTY);
            let new = self.union(old, roots);
            self.has_changed |= self.stored.insert(home, new) != Some(new);
        }
    }

    fn either_unknown(&mut self, roots: Set) -> Set {
        let unknown = self.only(Root::Unknown).roots;
        self.union(roots, unknown)
    }

    fn load(&mut self, address: Value, ty: Type) -> Origin {
        let mut roots = Vec::new();
        let mut is_number = ty != Type::Ptr;
        for &root in self.found.roots(address) {
            let home = self.home(root);
            let stored = self.stored.get(&home).map_or(&[][..], |set| &self.found.sets[*set]);
            roots.extend(stored.iter().filter(|root| ty == Type::Ptr || **root != Root::Unknown));
            match root {
                Root::Object(Object::Argument(argument)) => {
                    let at = self.function.fixed_address(address).map(|(_, offset)| offset);
                    let all = self.params.get(argument as usize).map_or(&[][..], |param| &param.pointers);
                    let read = all
                        .iter()
                        .filter(|offset| at.is_none_or(|at| (0..8).contains(&at.wrapping_sub((**offset).into()))));
                    let before = roots.len();
                    roots.extend(read.map(|&offset| Root::Buffer { argument, offset }));
                    let is_pointer = roots.len() > before;
                    is_number = !is_pointer || is_number && at.is_none();
                }
                Root::Object(Object::Global(id)) => self.initial_roots(id, ty, &mut roots),
                Root::Buffer { .. } | Root::Unknown if ty == Type::Ptr => roots.push(Root::Unknown),
                _ => {}
            }
        }
        Origin { roots: if roots.is_empty() { EMPTY } else { self.intern(roots) }, is_number }
    }

    fn initial_roots(&self, id: GlobalId, ty: Type, roots: &mut Vec<Root>) {
        let global = &self.module.globals[id];
        if ty.size() == 8 {
            roots.extend(global.pointers.iter().map(|pointer| Root::Object(Object::Global(pointer.target))));
        }
        match global.space {
            Space::Device | Space::Constant if ty == Type::Ptr => roots.push(Root::Unknown),
            Space::Immutable if ty == Type::Ptr && global.pointers.len() * 8 < global.size as usize => {
                roots.push(Root::Null)
            }
            _ => {}
        }
    }
}

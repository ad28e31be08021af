//! How values and control differ between the threads of a block.

use super::lanes::{Lanes, Run, Shape};
use super::liveness::{Split, shared_across};
use super::{PointsTo, Range, Ranges, Root};
use crate::ir::{
    Binary, Compare, Function, Id, Label, List, Module, Object, Op, Position, Statement, Type, Unary, Value, Variable,
    walk,
};

/// What counts as uniform.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// What is so when threads run in lockstep and meet again where a branch, loop or scope ends.
    /// A plain load gives the same to all who share its address, unless it may read a local.
    Lockstep,
    /// Only what WGSL can prove: no load is uniform but of an argument or a `UniformLoad`.
    Wgsl,
}

/// The shape of each value and variable, and which threads run each operation together.
#[derive(Debug, Clone)]
pub struct Uniformity {
    values: List<Value, Lanes>,
    variables: List<Variable, Option<Lanes>>,
    control: List<Value, Run>,
    exits: Vec<Run>,
}

impl Uniformity {
    /// Analyses an optimised kernel, for blocks of the given shape or of any.
    pub fn new(module: &Module, function: &Function, block: Option<[u32; 3]>, rules: Rules) -> Self {
        let needs_pointers = rules == Rules::Lockstep && !function.locals.is_empty();
        let mut solver = Solver {
            function,
            block,
            rules,
            ranges: Ranges::new(module, function, block),
            pointers: needs_pointers.then(|| PointsTo::with_params(module, &[], function)),
            found: Self {
                values: function.values.table(Lanes::UNIFORM),
                variables: function.variables.table(None),
                control: function.values.table(Run::BLOCK),
                exits: vec![Run::BLOCK; function.labels as usize],
            },
            open: Vec::new(),
            has_changed: true,
        };
        let splits = shared_across(function);
        while std::mem::take(&mut solver.has_changed) {
            solver.block(&function.body);
            for &(variable, split) in &splits {
                let run = match split {
                    Split::Branch(condition) => solver.found.values[condition].uniform_run(),
                    Split::Scope(label) => solver.found.exits(label),
                };
                if let Some(lanes) = solver.found.variables[variable] {
                    solver.assign(variable, lanes.within(run));
                }
            }
        }
        solver.found
    }

    /// The shape of a value.
    pub fn value(&self, value: Value) -> Shape {
        self.values[value].shape()
    }

    /// A shape that a variable has wherever it is read. In runs of that size, one copy serves all the
    /// threads: none that skips an assignment can read what it held before.
    pub fn variable(&self, variable: Variable) -> Shape {
        self.variables[variable].map_or(Shape::UNIFORM, Lanes::shape)
    }

    /// The runs whose threads either all compute `value` or all do not. A thread that has ended does not.
    pub fn control(&self, value: Value) -> Run {
        self.control[value]
    }

    /// The runs in which, when one thread takes an exit to a scope's label, so do all that are still in the scope.
    pub fn exits(&self, label: Label) -> Run {
        self.exits[label.index()]
    }
}

struct Solver<'f> {
    function: &'f Function,
    block: Option<[u32; 3]>,
    rules: Rules,
    ranges: Ranges,
    pointers: Option<PointsTo>,
    found: Uniformity,
    /// The branches and scopes around this point, with the runs that each has left together so far.
    open: Vec<(Option<Label>, Run)>,
    has_changed: bool,
}

impl Solver<'_> {
    fn together(open: &[(Option<Label>, Run)]) -> Run {
        open.iter().map(|(_, run)| *run).min().unwrap_or(Run::BLOCK)
    }

    fn block(&mut self, block: &[Statement]) {
        let mut control = Self::together(&self.open);
        for statement in block {
            match statement {
                Statement::Eval(value) => {
                    let lanes = self.evaluate(*value).bounded(self.ranges.of(*value));
                    self.found.values[*value] = self.trusted(lanes);
                    self.found.control[*value] = control;
                    continue;
                }
                Statement::Set(variable, value) => {
                    self.assign(*variable, self.found.values[*value]);
                    continue;
                }
                Statement::If { condition, .. } => {
                    self.open.push((None, self.found.values[*condition].uniform_run()));
                    for arm in statement.blocks() {
                        self.block(arm);
                    }
                    self.open.pop();
                }
                Statement::Loop { body, .. } => {
                    self.anticipate_exits(body);
                    self.block(body);
                }
                Statement::Scope { label, body } => {
                    self.open.push((Some(*label), Run::BLOCK));
                    // WGSL writes a scope as a loop.
                    if self.rules == Rules::Wgsl {
                        self.anticipate_exits(body);
                    }
                    self.block(body);
                    self.open.pop();
                }
                Statement::Exit(label) => {
                    let Some(scope) = self.depth_of(*label) else { continue };
                    let run = Self::together(&self.open[scope + 1..]);
                    self.open[scope].1 = self.open[scope].1.min(run);
                    self.has_changed |= run < self.found.exits(*label);
                    self.found.exits[label.index()] = self.found.exits(*label).min(run);
                }
            }
            control = Self::together(&self.open);
        }
    }

    fn depth_of(&self, label: Label) -> Option<usize> {
        self.open.iter().rposition(|(open, _)| *open == Some(label))
    }

    /// An exit late in one pass of a loop comes before all of the next.
    fn anticipate_exits(&mut self, body: &[Statement]) {
        walk(body, &mut |statement| {
            if let Statement::Exit(label) = statement
                && let Some(scope) = self.depth_of(*label)
            {
                self.open[scope].1 = self.open[scope].1.min(self.found.exits(*label));
            }
        });
    }

    fn assign(&mut self, variable: Variable, lanes: Lanes) {
        let old = self.found.variables[variable];
        let mut new = old.map_or(lanes, |old| old.join(lanes));
        // Bounds know the zeros of a uniform value, and find them in fewer rounds.
        if new.uniform_run() >= Run::WARP {
            new = Lanes::same_in(new.uniform_run());
        }
        self.has_changed |= old != Some(new);
        self.found.variables[variable] = Some(new);
    }

    fn trusted(&self, lanes: Lanes) -> Lanes {
        if self.rules == Rules::Wgsl && lanes.uniform_run() != Run::BLOCK { Lanes::VARYING } else { lanes }
    }

    fn evaluate(&mut self, value: Value) -> Lanes {
        let op = self.function.op(value);
        let ty = self.function.type_of(value);
        if let Op::Get(variable) = *op {
            return *self.found.variables[variable].get_or_insert(Lanes::UNIFORM);
        }
        let of = |value: Value| self.found.values[value];
        let same = |value: Value| of(value).uniform_run();
        let mut common = Run::BLOCK;
        op.for_each_operand(|operand| common = common.min(same(operand)));
        let is_lockstep = self.rules == Rules::Lockstep;
        let run = match *op {
            Op::Position(Position::ThreadIdx, axis) => {
                return self
                    .block
                    .filter(|_| is_lockstep)
                    .map_or(Lanes::VARYING, |block| Lanes::thread_index(block, axis.into()));
            }
            _ if op.is_pure() && common < Run::BLOCK && is_lockstep => {
                return self
                    .affine(op, ty)
                    .filter(|lanes| lanes.shape().run >= common)
                    .unwrap_or(Lanes::same_in(common));
            }
            _ if op.is_pure() => common,
            Op::UniformLoad(_) | Op::BarrierCount(_) => Run::BLOCK,
            Op::Load { address, .. } if !is_lockstep => {
                if self.is_in_argument(address) {
                    common
                } else {
                    Run::THREAD
                }
            }
            Op::Load { address, .. } if self.may_be_local(address) => Run::THREAD,
            Op::Load { access, .. } => common.min(if access.volatile { Run::WARP } else { Run::BLOCK }),
            Op::Shuffle { mask, value, .. } if same(value) >= Run::WARP => same(mask).min(Run::WARP),
            Op::Shuffle { mask, lane: operand, .. } | Op::Match { mask, value: operand } => {
                same(mask).min(same(operand)).min(Run::WARP)
            }
            Op::Ballot { mask, .. } => same(mask).min(Run::WARP),
            Op::ActiveMask => Run::WARP,
            _ => Run::THREAD,
        };
        Lanes::same_in(run)
    }

    fn is_in_argument(&self, mut address: Value) -> bool {
        while let Op::Offset(base, _) | Op::Element { base, .. } = *self.function.op(address) {
            address = base;
        }
        matches!(self.function.op(address), Op::AddressOf(Object::Argument(_)))
    }

    fn may_be_local(&self, address: Value) -> bool {
        let is_local = |root: &Root| matches!(root, Root::Object(Object::Local(_)));
        self.pointers.as_ref().is_some_and(|pointers| pointers.roots(address).iter().any(is_local))
    }

    /// What a pure operation keeps of its operands' steps.
    fn affine(&self, op: &Op, ty: Type) -> Option<Lanes> {
        let function = self.function;
        let of = |value: Value| self.found.values[value];
        let known = |value: Value| Some(Range::exactly(function.type_of(value), function.constant(value)?).min);
        let count = |value: Value| known(value).filter(|count| (0..i64::from(ty.size()) * 8).contains(count));
        let constant = |number: i64| Lanes::UNIFORM.bounded(Range::exactly(Type::I64, number as u64));
        let widened = |value: Value, signed: bool| match function.type_of(value) {
            Type::I32 => of(value).widened(signed, self.ranges.of(value)),
            _ => of(value),
        };
        Some(match *op {
            Op::Compare(op, a, b) if matches!(function.type_of(a), Type::I32 | Type::I64) => {
                let is_strict = match op {
                    Compare::Equal | Compare::NotEqual => return None,
                    op => matches!(op, Compare::Less | Compare::UnsignedLess),
                };
                // Each of these says that one side is, or is not, below the other or its successor.
                let (low, high) = if is_strict { (a, b) } else { (b, a) };
                match known(low) {
                    Some(number) => of(high).below(constant(number.wrapping_add(1)), function.type_of(a)),
                    None => of(low).below(of(high), function.type_of(a)),
                }
            }
            _ if ty.is_float() || ty == Type::Bool => return None,
            Op::Copy(a) => of(a),
            Op::Unary(Unary::Bitcast, a) => of(a),
            Op::Unary(Unary::Truncate, a) => of(a).times(1, ty),
            Op::Unary(op @ (Unary::SignExtend | Unary::ZeroExtend), a) => widened(a, op == Unary::SignExtend),
            Op::Unary(Unary::Neg, a) => of(a).times(-1, ty),
            Op::Unary(Unary::Not, a) => of(a).times(-1, ty).plus(constant(-1), ty),
            Op::Offset(base, bytes) => of(base).plus(constant(bytes), ty),
            Op::Element { base, index, stride, signed } => of(base).plus(widened(index, signed).times(stride, ty), ty),
            Op::Select(condition, a, b) => of(a).join(of(b)).within(of(condition).uniform_run()),
            Op::Binary(op, a, b) => match op {
                Binary::Add => of(a).plus(of(b), ty),
                Binary::Or | Binary::Xor if self.ranges.of(a).bits(ty) & self.ranges.of(b).bits(ty) == 0 => {
                    of(a).plus(of(b), ty)
                }
                Binary::Sub => of(a).plus(of(b).times(-1, ty), ty),
                Binary::Mul => of(a).times(known(b)?, ty),
                Binary::ShiftLeft => of(a).times(1 << count(b)?, ty),
                Binary::ShiftRight | Binary::UnsignedShiftRight => {
                    let count = count(b)?;
                    of(a).bitwise(
                        ty,
                        |step| step >> count,
                        |zeros| zeros.min(ty.size() * 8 - 1).saturating_sub(count as u32),
                    )
                }
                Binary::And => {
                    let mask = known(b)?;
                    of(a).bitwise(ty, |step| step & mask, |zeros| (mask & -1i64 << zeros.min(63)).trailing_zeros())
                }
                // Dividing by a multiple of a power of two ignores the bits below that.
                Binary::UnsignedDiv => of(a).below(of(b), ty),
                _ => return None,
            },
            _ => return None,
        })
    }
}

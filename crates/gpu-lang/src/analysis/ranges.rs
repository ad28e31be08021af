//! The bounds of a function's values.

use super::range::{Range, opposite};
use crate::ir::{
    Binary, Function, Id, List, Module, Object, Op, Position, Statement, Type, Unary, Value, Variable, ends_in_exit,
    fold,
};

/// CUDA's limits, which every launch is checked against.
const MAX_BLOCK: [i64; 3] = [1024, 1024, 64];
const MAX_GRID: [i64; 3] = [i32::MAX as i64, 65_535, 65_535];

/// Bounds at one point of a walk, which the branches taken to get there have narrowed.
pub(crate) struct Facts<'m> {
    module: &'m Module,
    block: Option<[u32; 3]>,
    ranges: Vec<Range>,
    undo: Vec<(Value, Range)>,
}

impl<'m> Facts<'m> {
    pub fn new(module: &'m Module, block: Option<[u32; 3]>) -> Self {
        Self { module, block, ranges: Vec::new(), undo: Vec::new() }
    }

    pub fn of(&self, value: Value) -> Range {
        self.ranges[value.index()]
    }

    pub fn define(&mut self, value: Value, range: Range) {
        if self.ranges.len() <= value.index() {
            self.ranges.resize(value.index() + 1, Range::full(Type::I64));
        }
        self.ranges[value.index()] = range;
    }

    /// The point that `rewind` goes back to.
    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        for (value, range) in self.undo.drain(mark..).rev() {
            self.ranges[value.index()] = range;
        }
    }

    pub fn narrow(&mut self, value: Value, range: Range) {
        let old = self.of(value);
        if old != range {
            self.undo.push((value, old));
            self.ranges[value.index()] = old.meet(range);
        }
    }

    /// Takes it that `condition` is `truth` from here on.
    pub fn assume(&mut self, function: &Function, condition: Value, truth: bool) {
        self.assume_parts(function, condition, truth, 5);
    }

    fn assume_parts(&mut self, function: &Function, condition: Value, truth: bool, depth: u32) {
        self.narrow(condition, Range::exactly(Type::Bool, truth.into()));
        match *function.op(condition) {
            _ if depth == 0 => {}
            Op::Unary(Unary::Not, a) => self.assume_parts(function, a, !truth, depth - 1),
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) if truth == (op == Binary::And) => {
                self.assume_parts(function, a, truth, depth - 1);
                self.assume_parts(function, b, truth, depth - 1);
            }
            Op::Compare(op, a, b) if matches!(function.type_of(a), Type::I32 | Type::I64) => {
                let (op, a, b) = if truth { (op, a, b) } else { (opposite(op), b, a) };
                let (left, right) = self.of(a).given(op, self.of(b));
                self.narrow(a, left);
                self.narrow(b, right);
            }
            _ => {}
        }
    }

    /// The bounds of an operation's result.
    pub fn evaluate(&self, function: &Function, op: &Op, ty: Type) -> Range {
        let constant = |value| {
            let ty = function.type_of(value);
            Some((ty, self.of(value).constant(ty)?))
        };
        if let Some(bits) = fold(op, ty, constant) {
            return Range::exactly(ty, bits);
        }
        let aligned = |zeros: u32| Range { zeros: zeros.min(64), ..Range::full(ty) };
        match *op {
            Op::Position(position, axis) => self.position(position, axis.into()),
            Op::Copy(a) => self.of(a),
            Op::Unary(op, a) => self.of(a).unary(op, function.type_of(a), ty),
            Op::Binary(op, a, b) if !ty.is_float() => self.of(a).binary(op, self.of(b), ty),
            Op::Compare(op, a, b) if matches!(function.type_of(a), Type::I32 | Type::I64) => {
                let outcome = self.of(a).compare(op, self.of(b), function.type_of(a));
                outcome.map_or(Range::full(ty), |outcome| Range::exactly(ty, outcome.into()))
            }
            Op::Select(condition, a, b) => match self.of(condition).constant(Type::Bool) {
                Some(truth) => self.of(if truth != 0 { a } else { b }),
                None => self.of(a).join(self.of(b)),
            },
            Op::AddressOf(Object::Local(id)) => aligned(function.locals[id].align.max(1).ilog2()),
            Op::AddressOf(Object::Global(id)) => aligned(self.module.globals[id].align.max(1).ilog2()),
            Op::Offset(base, bytes) => aligned(self.of(base).zeros.min(bytes.trailing_zeros())),
            Op::Element { base, index, stride, .. } => {
                aligned(self.of(base).zeros.min(self.of(index).zeros + stride.trailing_zeros()))
            }
            Op::Load { access, .. } if access.bytes < 4 => Range::between(0, (1 << (8 * access.bytes)) - 1),
            Op::BarrierCount(_) => Range::between(0, MAX_BLOCK[0]),
            _ => Range::full(ty),
        }
    }

    fn position(&self, position: Position, axis: usize) -> Range {
        let size = self.block.map(|block| i64::from(block[axis]));
        match (position, size) {
            (Position::ThreadIdx, _) => Range::between(0, size.unwrap_or(MAX_BLOCK[axis]).max(1) - 1),
            (Position::BlockDim, Some(size)) => Range::exactly(Type::I32, size as u64),
            (Position::BlockDim, None) => Range::between(1, MAX_BLOCK[axis]),
            (Position::BlockIdx, _) => Range::between(0, MAX_GRID[axis] - 1),
            (Position::GridDim, _) => Range::between(1, MAX_GRID[axis]),
        }
    }
}

/// Bounds for each value and variable. They hold in the threads that compute the value: a lane that
/// a branch has masked off may hold anything.
#[derive(Debug, Clone)]
pub struct Ranges {
    values: List<Value, Range>,
    variables: List<Variable, Range>,
}

impl Ranges {
    /// Analyses a function, for blocks of the given shape or of any.
    pub fn new(module: &Module, function: &Function, block: Option<[u32; 3]>) -> Self {
        /// Past this many rounds, a variable that still grows is given up on.
        const PATIENCE: u32 = 3;
        /// And past this many, all are.
        const ROUNDS: u32 = 8;
        let mut solver = Solver {
            function,
            facts: Facts::new(module, block),
            values: function.values.table(Range::full(Type::I64)),
            variables: function.variables.table(None),
            is_read: function.variables.table(false),
            is_stale: true,
            is_patient: true,
        };
        for round in 0.. {
            if !std::mem::take(&mut solver.is_stale) {
                break;
            }
            solver.is_patient = round < PATIENCE;
            for (variable, ty) in function.variables.iter().filter(|_| round == ROUNDS) {
                solver.variables[variable] = Some(Range::full(*ty));
            }
            solver.block(&function.body);
        }
        let mut variables = List::default();
        for (variable, ty) in function.variables.iter() {
            variables.push(solver.variables[variable].unwrap_or(Range::full(*ty)));
        }
        Self { values: solver.values, variables }
    }

    /// The bounds of a value.
    pub fn of(&self, value: Value) -> Range {
        self.values[value]
    }

    /// The bounds of all that a variable is set to.
    pub fn of_variable(&self, variable: Variable) -> Range {
        self.variables[variable]
    }
}

struct Solver<'f> {
    function: &'f Function,
    facts: Facts<'f>,
    values: List<Value, Range>,
    variables: List<Variable, Option<Range>>,
    is_read: List<Variable, bool>,
    /// Whether a variable has grown since it was read.
    is_stale: bool,
    is_patient: bool,
}

impl Solver<'_> {
    fn block(&mut self, block: &[Statement]) {
        let function = self.function;
        let mark = self.facts.mark();
        for statement in block {
            match statement {
                Statement::Eval(value) => {
                    let ty = function.type_of(*value);
                    let range = match *function.op(*value) {
                        Op::Get(variable) => {
                            self.is_read[variable] = true;
                            *self.variables[variable].get_or_insert(Range::full(ty))
                        }
                        ref op => self.facts.evaluate(function, op, ty),
                    };
                    self.values[*value] = range;
                    self.facts.define(*value, range);
                }
                Statement::Set(variable, value) => self.set(*variable, self.facts.of(*value)),
                Statement::If { condition, then, otherwise } => {
                    for (arm, truth) in
                        [(then, true), (otherwise, false)].into_iter().filter(|(arm, _)| !arm.is_empty())
                    {
                        let mark = self.facts.mark();
                        self.facts.assume(function, *condition, truth);
                        self.block(arm);
                        self.facts.rewind(mark);
                    }
                    if ends_in_exit(then) != ends_in_exit(otherwise) {
                        self.facts.assume(function, *condition, ends_in_exit(otherwise));
                    }
                }
                Statement::Loop { body, .. } | Statement::Scope { body, .. } => self.block(body),
                Statement::Exit(_) => {}
            }
        }
        self.facts.rewind(mark);
    }

    fn set(&mut self, variable: Variable, range: Range) {
        let old = self.variables[variable].unwrap_or(range);
        let mut new = old.join(range);
        if new != old && self.is_read[variable] {
            self.is_stale = true;
            let full = Range::full(self.function.variables[variable]);
            // Jumping to the few bounds that matter ends the rounds quickly.
            if new.min < old.min {
                new.min = [0, i32::MIN.into()].into_iter().find(|bound| *bound <= new.min).unwrap_or(full.min);
            }
            if new.max > old.max {
                new.max = if new.max <= i32::MAX.into() { full.max.min(i32::MAX.into()) } else { full.max };
            }
            if new.zeros < old.zeros && old.min != old.max {
                new.zeros = 0;
            }
            if !self.is_patient {
                new = full;
            }
        }
        self.variables[variable] = Some(new);
    }
}

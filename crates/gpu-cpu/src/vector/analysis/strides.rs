//! Estimates how each address moves from one thread, block or round of a loop to the next.
//!
//! The estimates only choose among ways that all give the same result, so they may be wrong. They take an index that is
//! clamped or wrapped to be neither, since most are not.

use gpu_lang::ir::{Binary, Function, List, Op, Position, Statement, Type, Unary, Value, Variable, walk};
use rustc_hash::FxHashMap;

/// The most run-time factors that are followed.
const MAX_FACTORS: usize = 3;

/// What a step adds to a value: a constant, times some integers that only the launch knows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Slope {
    pub(crate) constant: i64,
    pub(crate) factors: Vec<Value>,
    /// Whether data that changes with the step goes into the value too.
    pub(crate) follows_data: bool,
}

impl Slope {
    fn of(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    /// The step, if it is the same in every launch.
    pub(crate) fn known(&self) -> Option<i64> {
        self.factors.is_empty().then_some(self.constant)
    }

    /// Whether the step may be this long or longer.
    pub(crate) fn may_reach(&self, bytes: u64) -> bool {
        self.known().is_none_or(|step| step.unsigned_abs() >= bytes)
    }

    fn moves(&self) -> bool {
        self.constant != 0 || self.follows_data
    }

    /// Of two terms that cannot be added, the one with more factors is likely the greater.
    fn plus(&self, other: &Self) -> Self {
        let follows_data = self.follows_data || other.follows_data;
        let (constant, factors) = match self.factors.len() >= other.factors.len() {
            _ if self.factors == other.factors => (self.constant.wrapping_add(other.constant), &self.factors),
            true => (self.constant, &self.factors),
            false => (other.constant, &other.factors),
        };
        Self { constant, factors: if constant == 0 { Vec::new() } else { factors.clone() }, follows_data }
    }

    fn scaled(&self, by: i64) -> Self {
        Self { constant: self.constant.wrapping_mul(by), ..self.clone() }
    }

    fn divided(&self, by: i64) -> Self {
        if self.constant % by == 0 { Self { constant: self.constant / by, ..self.clone() } } else { Self::default() }
    }

    fn times(&self, function: &Function, factor: Value) -> Self {
        let mut product = self.clone();
        match function.constant(factor) {
            Some(bits) if function.type_of(factor) == Type::I32 => return self.scaled((bits as i32).into()),
            Some(bits) => return self.scaled(bits as i64),
            None if self.constant != 0 && self.factors.len() < MAX_FACTORS => product.factors.push(factor),
            None => {}
        }
        product
    }
}

/// How the address of an access moves.
#[derive(Debug, Clone, Default)]
pub(crate) struct Strides {
    /// These two are along x.
    pub(crate) per_thread: Slope,
    pub(crate) per_block: Slope,
    /// In its innermost loop, if it is in one.
    pub(crate) per_round: Option<Slope>,
}

/// The strides of each access.
pub(crate) fn strides(function: &Function) -> FxHashMap<Value, Strides> {
    let mut found = FxHashMap::<Value, Strides>::default();
    let along = |position| Tracer::new(function, Some(position)).trace(&function.body);
    for (access, slope) in along(Position::ThreadIdx) {
        found.entry(access).or_default().per_thread = slope;
    }
    for (access, slope) in along(Position::BlockIdx) {
        found.entry(access).or_default().per_block = slope;
    }
    // Inner loops come later, and so have the last word.
    walk(&function.body, &mut |statement| {
        let Statement::Loop { body, .. } = statement else { return };
        let mut tracer = Tracer::new(function, None);
        walk(body, &mut |statement| tracer.note_counter(statement));
        for (access, slope) in tracer.trace(body) {
            found.entry(access).or_default().per_round = Some(slope);
        }
    });
    found
}

/// Follows one kind of step through some code.
struct Tracer<'f> {
    function: &'f Function,
    /// The position that steps, unless a loop's counters do.
    position: Option<Position>,
    values: FxHashMap<Value, Slope>,
    /// A variable moves as the first thing that it is set to.
    variables: List<Variable, Option<Slope>>,
}

impl<'f> Tracer<'f> {
    fn new(function: &'f Function, position: Option<Position>) -> Self {
        Self { function, position, values: FxHashMap::default(), variables: function.variables.table(None) }
    }

    fn note_counter(&mut self, statement: &Statement) {
        let Statement::Set(variable, next) = *statement else { return };
        let function = self.function;
        let is_old = |value| *function.op(value) == Op::Get(variable);
        self.variables[variable] = Some(match *function.op(next) {
            Op::Binary(Binary::Add, old, step) | Op::Binary(Binary::Add, step, old) if is_old(old) => {
                Slope::of(1).times(function, step)
            }
            Op::Binary(Binary::Sub, old, step) if is_old(old) => Slope::of(-1).times(function, step),
            Op::Offset(old, bytes) if is_old(old) => Slope::of(bytes),
            Op::Element { base, index, stride, .. } if is_old(base) => Slope::of(stride).times(function, index),
            _ => return,
        });
    }

    /// The slope of each access's address.
    fn trace(mut self, block: &[Statement]) -> Vec<(Value, Slope)> {
        let mut accesses = Vec::new();
        // The second pass sees what a loop carries from its end to its start.
        for _ in 0..2 {
            accesses.clear();
            walk(block, &mut |statement| match *statement {
                Statement::Eval(value) => {
                    accesses.extend(self.function.op(value).address().map(|address| (value, self.of(address))));
                    let slope = self.evaluate(value);
                    self.values.insert(value, slope);
                }
                Statement::Set(variable, value) => {
                    let slope = self.of(value);
                    let follows_data = slope.follows_data;
                    self.variables[variable].get_or_insert(slope).follows_data |= follows_data;
                }
                _ => {}
            });
        }
        accesses
    }

    fn of(&self, value: Value) -> Slope {
        self.values.get(&value).cloned().unwrap_or_default()
    }

    fn evaluate(&self, value: Value) -> Slope {
        let function = self.function;
        let op = function.op(value);
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(self.of(operand)));
        let follows_data = operands.iter().any(|slope| slope.follows_data);
        let slope = match *op {
            Op::Position(position, 0) if Some(position) == self.position => Slope::of(1),
            Op::Get(variable) => return self.variables[variable].clone().unwrap_or_default(),
            _ if !op.is_pure() || function.type_of(value).is_float() => {
                return Slope { follows_data: operands.iter().any(Slope::moves), ..Slope::default() };
            }
            Op::Binary(Binary::Add | Binary::Or | Binary::Xor, ..) => operands[0].plus(&operands[1]),
            Op::Binary(Binary::Sub, ..) => operands[0].plus(&operands[1].scaled(-1)),
            Op::Binary(Binary::Mul, a, _) if operands[0].constant == 0 => operands[1].times(function, a),
            Op::Binary(Binary::Mul, _, b) => operands[0].times(function, b),
            Op::Binary(Binary::ShiftLeft, _, count) => match function.constant(count) {
                Some(count @ ..32) => operands[0].scaled(1 << count),
                _ => Slope::default(),
            },
            Op::Binary(Binary::ShiftRight | Binary::UnsignedShiftRight, _, count) => match function.constant(count) {
                Some(count @ ..32) => operands[0].divided(1 << count),
                _ => Slope::default(),
            },
            Op::Binary(Binary::Div | Binary::UnsignedDiv, _, divisor) => match function.constant(divisor) {
                Some(divisor @ 1..0x8000_0000) => operands[0].divided(divisor as i64),
                _ => Slope::default(),
            },
            Op::Element { stride, .. } => operands[0].plus(&operands[1].scaled(stride)),
            Op::Offset(..)
            | Op::Select(..)
            | Op::Unary(Unary::SignExtend | Unary::ZeroExtend | Unary::Truncate | Unary::Bitcast, _)
            | Op::Binary(Binary::And | Binary::Rem | Binary::UnsignedRem, ..)
            | Op::Binary(Binary::Min | Binary::UnsignedMin | Binary::Max | Binary::UnsignedMax, ..) => {
                operands.into_iter().find(|slope| slope.constant != 0).unwrap_or_default()
            }
            _ => Slope::default(),
        };
        Slope { follows_data, ..slope }
    }
}

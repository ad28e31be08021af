//! One walk that copies a function and improves it on the way.
//!
//! Each operation is rewritten as it is appended, with all that is known at that point: what
//! variables and memory hold, which branches were taken, and what has been computed already. Calls
//! are inlined by walking the callee in the same way, so constant arguments prune it before it is copied.

mod comparisons;
mod control;
mod conversions;
mod integers;
mod memory;

use rustc_hash::FxHashMap;

use self::control::Held;
use self::memory::Memory;
use super::Context;
use crate::Place;
use crate::analysis::{Facts, Range, Ranges};
use crate::ir::{
    Binary, Block, Compare, Function, FunctionId, Id, Instruction, LocalId, Object, Op, Statement, Type, Unary, Value,
    Variable,
};

/// Rewrites that may call one another before an operation is taken as it is.
const REWRITE_DEPTH: u32 = 16;

/// What stands for a call.
pub(super) enum Callee {
    Inline(Function),
    /// The callee is still being prepared, so it calls itself.
    Recursive,
}

/// Simplifies `function`, inlining the calls that `callees` has. `ranges` are those of its variables.
/// A function that inlining makes too big or deep gives the place where it became so.
pub(super) fn run(
    context: Context<'_>,
    function: &mut Function,
    callees: &FxHashMap<FunctionId, Callee>,
    ranges: Option<&Ranges>,
) -> Result<(), Place> {
    let mut simplifier = Simplifier {
        context,
        callees,
        out: Function::default(),
        prologue: Vec::new(),
        place: function.place,
        facts: Facts::new(context.module, context.block),
        numbers: FxHashMap::with_capacity_and_hasher(function.values.len() / 2, Default::default()),
        is_visible: Vec::new(),
        defined: Vec::new(),
        held: Vec::new(),
        held_undo: Vec::new(),
        assigned: Vec::new(),
        is_exited: Vec::new(),
        memory: Memory::default(),
        rewrite_depth: 0,
        nesting: 0,
        overflow: None,
    };
    let mut frame = simplifier.enter(function, None, None, ranges);
    simplifier.statements(&mut frame, &function.body);
    if let Some(place) = simplifier.overflow {
        return Err(place);
    }
    let Simplifier { out, mut prologue, .. } = simplifier;
    prologue.extend(out.body);
    function.values = out.values;
    function.variables = out.variables;
    function.locals = out.locals;
    function.labels = out.labels;
    function.body = prologue;
    Ok(())
}

struct Simplifier<'c> {
    context: Context<'c>,
    callees: &'c FxHashMap<FunctionId, Callee>,
    /// The new function. Its `body` is the innermost open block.
    out: Function,
    /// Constants and the like, which go first so that they are visible everywhere.
    prologue: Block,
    place: Place,
    facts: Facts<'c>,
    /// The latest value of each pure operation, which may have gone out of sight.
    numbers: FxHashMap<(Op, Type), Value>,
    is_visible: Vec<bool>,
    /// The values of the open blocks.
    defined: Vec<Value>,
    held: Vec<Held>,
    held_undo: Vec<(Variable, Held)>,
    /// The variable of every assignment so far.
    assigned: Vec<Variable>,
    is_exited: Vec<bool>,
    memory: Memory,
    rewrite_depth: u32,
    nesting: usize,
    overflow: Option<Place>,
}

/// One function being copied, and the new names of its parts.
struct Frame<'f> {
    source: &'f Function,
    values: Vec<Value>,
    first_variable: u32,
    first_local: u32,
    first_label: u32,
    arguments: Option<Vec<Value>>,
    /// The place that all its operations take.
    place: Option<Place>,
    ranges: Option<&'f Ranges>,
}

impl Frame<'_> {
    fn variable(&self, variable: Variable) -> Variable {
        Variable(self.first_variable + variable.0)
    }
}

impl Simplifier<'_> {
    fn enter<'f>(
        &mut self,
        source: &'f Function,
        arguments: Option<Vec<Value>>,
        place: Option<Place>,
        ranges: Option<&'f Ranges>,
    ) -> Frame<'f> {
        let frame = Frame {
            source,
            values: vec![Value(u32::MAX); source.values.len()],
            first_variable: self.out.variables.len() as u32,
            first_local: self.out.locals.len() as u32,
            first_label: self.out.labels,
            arguments,
            place,
            ranges,
        };
        for (variable, &ty) in source.variables.iter() {
            let is_narrow = ty == Type::I64
                && source.result != Some(variable)
                && ranges.is_some_and(|ranges| ranges.of_variable(variable).within(i32::MIN, i32::MAX));
            self.out.variables.push(if is_narrow { Type::I32 } else { ty });
        }
        for (_, local) in source.locals.iter() {
            self.out.locals.push(local.clone());
        }
        self.out.labels += source.labels;
        self.held.resize(self.out.variables.len(), Held::Unset);
        self.is_exited.resize(self.out.labels as usize, false);
        frame
    }

    /// The new name of a value, or its constant if the branches taken have fixed it.
    fn operand(&mut self, frame: &Frame<'_>, value: Value) -> Value {
        let value = frame.values[value.index()];
        let ty = self.out.type_of(value);
        match self.facts.of(value).constant(ty) {
            Some(bits) if self.out.constant(value).is_none() => self.constant(ty, bits),
            _ => value,
        }
    }

    /// Copies one operation. Returns whether the code after it can run.
    fn eval(&mut self, frame: &mut Frame<'_>, value: Value) -> bool {
        let Instruction { op, ty, place, name } = &frame.source.values[value];
        let mut op = op.clone();
        let ty = *ty;
        self.place = frame.place.unwrap_or(*place);
        op.map_operands(|operand| self.operand(frame, operand));
        frame.values[value.index()] = match op {
            Op::Copy(source) => source,
            Op::Param(index) if frame.arguments.is_some() => {
                frame.arguments.as_deref().unwrap_or_default()[index as usize]
            }
            Op::AddressOf(Object::Local(id)) => {
                self.pure(ty, Op::AddressOf(Object::Local(LocalId(frame.first_local + id.0))))
            }
            Op::Get(variable) => {
                let held = self.get(frame.variable(variable));
                if let Some(ranges) = frame.ranges.filter(|_| *self.out.op(held) == Op::Get(frame.variable(variable))) {
                    self.facts.narrow(held, ranges.of_variable(variable));
                }
                if self.out.type_of(held) == ty { held } else { self.unary(Unary::SignExtend, ty, held) }
            }
            Op::Call(callee, arguments) if self.callees.contains_key(&callee) => {
                let Some(result) = self.call(callee, arguments, ty) else { return false };
                result
            }
            Op::Load { address, access } if !access.volatile => self.load(ty, address, access),
            Op::Store { address, value, access } if !access.volatile => self.store(address, value, access),
            op if op.is_pure() => self.pure(ty, op),
            op => {
                self.memory.forget_all_for(&op);
                self.append(ty, op)
            }
        };
        let copy = &mut self.out.values[frame.values[value.index()]];
        // A constant is shared by all that happen to equal it.
        if copy.name.is_none() && !matches!(copy.op, Op::Const(_)) {
            copy.name = *name;
        }
        true
    }

    /// Inlines a call, and gives its result unless it never returns.
    fn call(&mut self, callee: FunctionId, arguments: Vec<Value>, ty: Type) -> Option<Value> {
        let place = self.place;
        let result = match &self.callees[&callee] {
            Callee::Inline(callee) => {
                if self.out.values.len() + callee.values.len() > super::MAX_OPERATIONS {
                    self.overflow.get_or_insert(place);
                }
                if self.overflow.is_some() {
                    return None;
                }
                let mut frame = self.enter(callee, Some(arguments), callee.is_library.then_some(place), None);
                if !self.statements(&mut frame, &callee.body) {
                    return None;
                }
                self.place = place;
                callee.result.map(|result| self.get(frame.variable(result)))
            }
            Callee::Recursive => {
                let name = &self.context.module.functions[callee].name;
                let message = format!("`{name}` calls itself, and recursion is not supported on this backend");
                self.append(Type::Void, Op::Refuse(message));
                None
            }
        };
        Some(result.unwrap_or_else(|| self.constant(if ty == Type::Void { Type::Bool } else { ty }, 0)))
    }

    /// Appends an operation as it is.
    fn append(&mut self, ty: Type, op: Op) -> Value {
        let range = self.facts.evaluate(&self.out, &op, ty);
        self.define(ty, op, range)
    }

    fn define(&mut self, ty: Type, op: Op, range: Range) -> Value {
        let is_leaf = matches!(op, Op::Const(_) | Op::Param(_) | Op::Position(..) | Op::AddressOf(_));
        let goes_first =
            is_leaf || matches!(op, Op::Offset(base, _) if self.is_in_argument(base)) || self.reads_argument(&op);
        let value = self.out.values.push(Instruction { op, ty, place: self.place, name: None });
        self.facts.define(value, range);
        self.is_visible.push(true);
        if goes_first {
            self.prologue.push(Statement::Eval(value));
        } else {
            self.defined.push(value);
            self.out.body.push(Statement::Eval(value));
        }
        value
    }

    /// The simplest value that equals a pure operation's result.
    fn pure(&mut self, ty: Type, op: Op) -> Value {
        let range = self.facts.evaluate(&self.out, &op, ty);
        if let Some(bits) = range.constant(ty) {
            return self.constant(ty, bits);
        }
        let op = self.ordered(ty, op);
        if self.rewrite_depth < REWRITE_DEPTH {
            self.rewrite_depth += 1;
            let rewritten = self.rewrite(ty, &op, range);
            self.rewrite_depth -= 1;
            if let Some(value) = rewritten {
                return value;
            }
        }
        self.numbered(ty, op, range)
    }

    /// An earlier value of the same operation, or else a new one.
    fn numbered(&mut self, ty: Type, op: Op, range: Range) -> Value {
        let key = (op, ty);
        if let Some(value) = self.computed(&key) {
            self.facts.narrow(value, range);
            return value;
        }
        let value = self.define(ty, key.0.clone(), range);
        self.numbers.insert(key, value);
        value
    }

    fn computed(&self, key: &(Op, Type)) -> Option<Value> {
        self.numbers.get(key).copied().filter(|value| self.is_visible[value.index()])
    }

    /// Puts the operands of a commutative operation in one order, with a constant last.
    fn ordered(&self, ty: Type, op: Op) -> Op {
        use Binary::*;
        // The order of a float sum's terms decides which product a compiler fuses with it.
        let rank = |value: Value| (self.out.constant(value).is_some(), if ty.is_float() { 0 } else { value.0 });
        match op {
            Op::Binary(op @ (Add | Mul | And | Or | Xor | Min | Max | UnsignedMin | UnsignedMax), a, b)
                if rank(a) > rank(b) =>
            {
                Op::Binary(op, b, a)
            }
            Op::Compare(op @ (Compare::Equal | Compare::NotEqual), a, b) if rank(a) > rank(b) => Op::Compare(op, b, a),
            op => op,
        }
    }

    fn rewrite(&mut self, ty: Type, op: &Op, range: Range) -> Option<Value> {
        match *op {
            Op::Unary(op, a) => self.rewrite_unary(op, ty, a),
            Op::Binary(op, a, b) if ty.is_float() => self.rewrite_float(op, ty, a, b),
            Op::Binary(op, a, b) => {
                self.rewrite_integer(op, ty, a, b).or_else(|| self.narrow_binary(op, ty, a, b, range))
            }
            Op::Compare(op, a, b) => self.rewrite_compare(op, a, b),
            Op::Select(condition, a, b) => self.rewrite_select(ty, condition, a, b),
            Op::Offset(base, bytes) => self.rewrite_offset(base, bytes),
            Op::Element { base, index, stride, signed } => self.rewrite_element(base, index, stride, signed),
            _ => None,
        }
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.mask();
        self.numbered(ty, Op::Const(bits), Range::exactly(ty, bits))
    }

    fn unary(&mut self, op: Unary, ty: Type, a: Value) -> Value {
        self.pure(ty, Op::Unary(op, a))
    }

    fn not(&mut self, a: Value) -> Value {
        self.unary(Unary::Not, self.out.type_of(a), a)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.pure(self.out.type_of(a), Op::Binary(op, a, b))
    }

    /// A binary operation whose second operand is a constant.
    fn with_constant(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let b = self.constant(if is_shift(op) { Type::I32 } else { self.out.type_of(a) }, bits);
        self.binary(op, a, b)
    }

    fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.pure(Type::Bool, Op::Compare(op, a, b))
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.pure(self.out.type_of(a), Op::Select(condition, a, b))
    }

    /// The operand, if `value` is the result of `op`.
    fn as_unary(&self, value: Value, op: Unary) -> Option<Value> {
        match *self.out.op(value) {
            Op::Unary(found, a) if found == op => Some(a),
            _ => None,
        }
    }

    /// The operands, if `value` is the result of `op`.
    fn as_binary(&self, value: Value, op: Binary) -> Option<(Value, Value)> {
        match *self.out.op(value) {
            Op::Binary(found, a, b) if found == op => Some((a, b)),
            _ => None,
        }
    }

    /// The same, if the second is a constant.
    fn as_with_constant(&self, value: Value, op: Binary) -> Option<(Value, u64)> {
        let (a, b) = self.as_binary(value, op)?;
        Some((a, self.out.constant(b)?))
    }
}

fn is_shift(op: Binary) -> bool {
    matches!(op, Binary::ShiftLeft | Binary::ShiftRight | Binary::UnsignedShiftRight)
}

//! Checks that a function keeps the IR's rules.

use super::Type::{Bool, F32, F64, I32, I64, Ptr, Void};
use super::{Access, Atomic, Binary, Compare, Function, Id, Module, Object, Op, Statement, Type, Unary, Value};

/// Checks types, that each value is computed once and used only where it is visible, and that each
/// exit is inside its scope. A failure is a fault of the compiler, never of the source.
pub fn validate(module: &Module, function: &Function) -> Result<(), String> {
    let mut validator = Validator {
        module,
        function,
        values: vec![State::Unseen; function.values.len()],
        labels: vec![State::Unseen; function.labels as usize],
    };
    if function.result.is_some_and(|result| function.variables.get(result).is_none()) {
        return Err(format!("in {}: the result is no variable", function.name));
    }
    validator.block(&function.body).map_err(|fault| format!("in {}: {fault}", function.name))
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Visible,
    Gone,
}

struct Validator<'f> {
    module: &'f Module,
    function: &'f Function,
    values: Vec<State>,
    labels: Vec<State>,
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

impl Validator<'_> {
    fn block(&mut self, block: &[Statement]) -> Result<(), String> {
        for statement in block {
            match statement {
                Statement::Eval(value) => self.eval(*value)?,
                Statement::Set(variable, value) => {
                    let ty = self.used(*value)?;
                    let fits = self.function.variables.get(*variable) == Some(&ty);
                    require(fits, || format!("${} cannot hold %{}, of type {ty:?}", variable.0, value.0))?;
                }
                Statement::If { condition, then, otherwise } => {
                    require(self.used(*condition)? == Bool, || format!("the condition %{} is no Bool", condition.0))?;
                    self.block(then)?;
                    self.block(otherwise)?;
                }
                Statement::Loop { body, .. } => self.block(body)?,
                Statement::Scope { label, body } => {
                    let is_new = self.labels.get(label.index()) == Some(&State::Unseen);
                    require(is_new, || format!("L{} is unknown or ends two scopes", label.0))?;
                    self.labels[label.index()] = State::Visible;
                    self.block(body)?;
                    self.labels[label.index()] = State::Gone;
                }
                Statement::Exit(label) => {
                    let is_open = self.labels.get(label.index()) == Some(&State::Visible);
                    require(is_open, || format!("an exit to L{} is outside its scope", label.0))?;
                }
            }
        }
        for statement in block {
            if let Statement::Eval(value) = statement {
                self.values[value.index()] = State::Gone;
            }
        }
        Ok(())
    }

    fn used(&self, value: Value) -> Result<Type, String> {
        let is_visible = self.values.get(value.index()) == Some(&State::Visible);
        require(is_visible, || format!("%{} is used where it is not visible", value.0))?;
        Ok(self.function.type_of(value))
    }

    fn eval(&mut self, value: Value) -> Result<(), String> {
        let is_new = self.values.get(value.index()) == Some(&State::Unseen);
        require(is_new, || format!("%{} is unknown or computed twice", value.0))?;
        let instruction = &self.function.values[value];
        let mut operands = Vec::new();
        instruction.op.for_each_operand(|operand| operands.push(self.used(operand)));
        let operands = operands.into_iter().collect::<Result<Vec<_>, _>>()?;
        require(!operands.contains(&Void) && self.is_typed(&instruction.op, instruction.ty, &operands), || {
            let place = self.module.describe(instruction.place);
            format!("%{} at {place}: {:?} cannot make {:?} of {operands:?}", value.0, instruction.op, instruction.ty)
        })?;
        self.values[value.index()] = State::Visible;
        Ok(())
    }

    fn is_typed(&self, op: &Op, ty: Type, operands: &[Type]) -> bool {
        let is = |result: Type, expected: &[Type]| ty == result && operands == expected;
        match op {
            Op::Const(bits) => ty != Void && bits & !ty.mask() == 0,
            Op::Param(index) => self.function.params.get(*index as usize) == Some(&ty),
            Op::Position(_, axis) => ty == I32 && *axis < 3,
            Op::Copy(_) => operands == [ty],
            Op::Unary(op, _) => unary(*op, operands[0], ty),
            Op::Binary(op, ..) => binary(*op, ty, operands),
            Op::Compare(op, ..) => {
                is(Bool, &[operands[0]; 2])
                    && match op {
                        Compare::Equal | Compare::NotEqual => true,
                        Compare::Less | Compare::LessEqual => operands[0] != Bool,
                        Compare::UnsignedLess | Compare::UnsignedLessEqual => is_integer(operands[0]),
                    }
            }
            Op::MulAdd(..) => ty.is_float() && operands == [ty; 3],
            Op::Select(..) => operands == [Bool, ty, ty],
            Op::AddressOf(Object::Local(id)) => ty == Ptr && self.function.locals.get(*id).is_some(),
            Op::AddressOf(Object::Global(id)) => ty == Ptr && self.module.globals.get(*id).is_some(),
            Op::AddressOf(Object::Argument(_)) => ty == Ptr,
            Op::Offset(..) => is(Ptr, &[Ptr]),
            Op::Element { .. } => is(Ptr, &[Ptr, I32]) || is(Ptr, &[Ptr, I64]),
            Op::Get(variable) => self.function.variables.get(*variable) == Some(&ty),
            Op::Load { access, .. } => operands == [Ptr] && moves(*access, ty),
            Op::Store { access, .. } => is(Void, &[Ptr, operands[1]]) && moves(*access, operands[1]),
            Op::Atomic { op, .. } => operands == [Ptr, ty] && (is_integer(ty) || ty.is_float() && *op == Atomic::Add),
            Op::AtomicLoad { bytes, .. } => operands == [Ptr] && matches!((bytes, ty), (2 | 4, I32) | (8, I64)),
            Op::CompareExchange { bytes, .. } => {
                operands == [Ptr, ty, ty] && matches!((bytes, ty), (2 | 4, I32) | (8, I64))
            }
            Op::Fence | Op::GridBarrier | Op::Barrier | Op::Fail(_) | Op::Refuse(_) => ty == Void,
            Op::BarrierCount(_) => is(I32, &[Bool]),
            Op::OutsideBuffers(_) => is(Void, &[Ptr]),
            Op::TileBarrier(_) | Op::WarpBarrier(_) => is(Void, &[I32]),
            Op::Shuffle { .. } => is(I32, &[I32; 3]),
            Op::Ballot { .. } => is(I32, &[I32, Bool]),
            Op::Match { .. } => is(I32, &[I32; 2]),
            Op::ActiveMask => ty == I32,
            Op::MatrixProduct { sum, .. } => *sum < 4 && is(F32, &[I32, I32, I32, I32, I32, I32, F32, F32, F32, F32]),
            Op::UniformLoad(_) => ty.size() == 4 && operands == [Ptr],
            Op::Print(_) => operands.first() == Some(&Ptr),
            Op::Clock => ty == I64,
            Op::Call(callee, _) => self.module.functions.get(*callee).is_some_and(|callee| {
                is(
                    callee.result.and_then(|result| callee.variables.get(result).copied()).unwrap_or(Void),
                    &callee.params,
                )
            }),
        }
    }
}

fn is_integer(ty: Type) -> bool {
    matches!(ty, I32 | I64)
}

fn moves(access: Access, ty: Type) -> bool {
    let is_whole = ty.size() != 0 && u32::from(access.bytes) == ty.size();
    (is_whole || ty == I32 && matches!(access.bytes, 1 | 2)) && access.align >= access.bytes
}

fn unary(op: Unary, from: Type, to: Type) -> bool {
    use Unary::*;
    match op {
        Not => from == to && (is_integer(to) || to == Bool),
        Neg => from == to && (is_integer(to) || to.is_float()),
        Abs | Sqrt | Rsqrt | Floor | Ceil | Trunc | Rint | Rounded => from == to && to.is_float(),
        NativeExp2 | NativeLog2 | NativeSin | NativeCos => (from, to) == (F32, F32),
        CountOnes | LeadingZeros | ReverseBits => (from, to) == (I32, I32),
        ZeroExtend => matches!((from, to), (Bool, I32 | I64) | (I32, I64)),
        SignExtend => (from, to) == (I32, I64),
        Truncate => (from, to) == (I64, I32),
        Bitcast => matches!((from, to), (I32, F32) | (F32, I32) | (I64, F64 | Ptr) | (F64 | Ptr, I64)),
        SignedToFloat | UnsignedToFloat => is_integer(from) && to.is_float(),
        FloatToSigned | FloatToUnsigned => from.is_float() && is_integer(to),
        FloatToFloat => matches!((from, to), (F32, F64) | (F64, F32)),
        HalfToFloat => (from, to) == (I32, F32),
        FloatToHalf => (from, to) == (F32, I32),
    }
}

fn binary(op: Binary, ty: Type, operands: &[Type]) -> bool {
    use Binary::*;
    let same = operands == [ty; 2];
    match op {
        Add | Sub | Mul | Div | Min | Max => same && (is_integer(ty) || ty.is_float()),
        UnsignedDiv | Rem | UnsignedRem | UnsignedMin | UnsignedMax => same && is_integer(ty),
        UnsignedMulHigh | DotPairs => same && ty == I32,
        And | Or | Xor => same && (is_integer(ty) || ty == Bool),
        ShiftLeft | ShiftRight | UnsignedShiftRight => is_integer(ty) && operands == [ty, I32],
    }
}

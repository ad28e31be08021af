//! Rewrites a kernel's IR in WGSL's expressions, in one walk.

mod access;
mod atomic;
mod float;
mod heap;
mod pointer;
mod print;
mod scalar;
mod soft_doubles;
mod strides;
mod subnormals;

use gpu_core::Result;
use gpu_lang::Place;
use gpu_lang::ir::{Binary, Block, Compare, Label, List, Op, Position, Statement, Type, Value, Variable};
use rustc_hash::FxHashSet;

use self::pointer::{Pointer, PointerVariable};
use crate::code::{Builder, Code, Form, INFERRED};
use crate::floats::Accuracy;
use crate::memory::{Memory, RegionId};
use crate::specialised::Specialised;
use crate::survey::evaluated;
use crate::{Capabilities, Word};
use gpu_lang::Doubles;

const THREAD: [&str; 3] = ["thread.x", "thread.y", "thread.z"];
const GROUP: [&str; 3] = ["group.x", "group.y", "group.z"];

/// The body of the shader. If it is `folded`, a dispatch's `z` goes on along the grid's `x`.
pub(crate) fn lower(
    kernel: &Specialised<'_>,
    memory: &Memory,
    capabilities: &Capabilities,
    folded: bool,
) -> Result<Code> {
    let function = &kernel.function;
    let mut lowering = Lowering {
        kernel,
        memory,
        capabilities,
        folded,
        out: Builder::default(),
        values: function.values.table(Lowered::Nothing),
        variables: List::default(),
        is_used: function.values.table(false),
        at_risk: match kernel.accuracy {
            Accuracy::Exact => subnormals::at_risk(function, kernel.doubles != Doubles::AsFloat),
            Accuracy::Flushing | Accuracy::Fast => function.values.table(false),
        },
        hidden: FxHashSet::default(),
        versions: memory.layout.regions.table(0),
        everything_changed: 0,
        clock: 0,
        soft_operations: 0,
    };
    lowering.out.code.labels = function.labels;
    lowering.declare_variables();
    lowering.find_uses();
    let end = lowering.out.label();
    lowering.out.open();
    if kernel.variant.wide_grid {
        lowering.end_spare_blocks(end);
    }
    lowering.statements(&function.body)?;
    let body = lowering.out.close();
    lowering.out.push(Statement::Scope { label: end, body });
    Ok(lowering.out.code)
}

/// What became of a value of the IR.
#[derive(Clone, Copy)]
enum Lowered {
    Nothing,
    Scalar(Value),
    Pointer(Pointer),
}

#[derive(Clone, Copy)]
enum LoweredVariable {
    Scalar(Variable),
    Pointer(PointerVariable),
}

struct Lowering<'a> {
    kernel: &'a Specialised<'a>,
    memory: &'a Memory,
    capabilities: &'a Capabilities,
    folded: bool,
    out: Builder,
    values: List<Value, Lowered>,
    variables: List<Variable, LoweredVariable>,
    is_used: List<Value, bool>,
    /// Whether a value has to be guarded against the flushing of subnormals.
    at_risk: List<Value, bool>,
    /// The floats of `out` that the shader's compiler knows nothing of.
    hidden: FxHashSet<Value>,
    /// When each array last changed, and when all may have, by `clock`. Reads in between are shared.
    versions: List<RegionId, u32>,
    everything_changed: u32,
    clock: u32,
    soft_operations: u32,
}

impl Lowering<'_> {
    /// The type that values of `ty` are computed in.
    fn computed(&self, ty: Type) -> Type {
        match (ty, self.kernel.doubles) {
            (Type::F64, Doubles::Software) => Type::I64,
            (Type::F64, Doubles::AsFloat) => Type::F32,
            _ => ty,
        }
    }

    fn scalar(&mut self, value: Value) -> Value {
        match self.values[value] {
            Lowered::Scalar(scalar) => scalar,
            Lowered::Pointer(pointer) => self.pointer_bits(pointer),
            Lowered::Nothing => self.out.word(0),
        }
    }

    fn parameter(&mut self, word: Word) -> Value {
        self.out.leaf(Type::I32, Form::Parameter(word))
    }

    fn refuse<T>(&self, place: Place, problem: &str) -> Result<T> {
        Err(self.kernel.module.error(place, problem))
    }

    fn declare_variables(&mut self) {
        let shifts = strides::variable_shifts(self.kernel, &self.memory.layout);
        for (variable, &ty) in self.kernel.function.variables.iter() {
            let lowered = match ty {
                Type::Ptr => LoweredVariable::Pointer(self.pointer_variable(variable, shifts[variable])),
                _ => LoweredVariable::Scalar(self.out.variable(self.computed(ty))),
            };
            self.variables.push(lowered);
        }
    }

    fn find_uses(&mut self) {
        let function = &self.kernel.function;
        for value in evaluated(function) {
            function.op(value).for_each_operand(|operand| self.is_used[operand] = true);
        }
        gpu_lang::ir::walk(&function.body, &mut |statement| {
            if let Statement::Set(_, value) = statement {
                self.is_used[*value] = true;
            }
        });
    }

    fn end_spare_blocks(&mut self, end: Label) {
        let index = self.block_index(0);
        let count = self.parameter(Word::GridDim(0));
        let is_spare = self.out.compare(Compare::UnsignedLessEqual, count, index);
        self.out.exit_if(is_spare, end);
    }

    /// The workgroup's `x`, counting on through the rows along `axis`.
    fn group_rank(&mut self, axis: usize) -> Value {
        let [x, row] = [0, axis].map(|axis| self.out.leaf(Type::I32, Form::Input(GROUP[axis])));
        let width = self.parameter(Word::DispatchWidth);
        let before = self.out.binary(Binary::Mul, row, width);
        self.out.binary(Binary::Add, x, before)
    }

    fn block_index(&mut self, axis: u8) -> Value {
        let group = self.out.leaf(Type::I32, Form::Input(GROUP[usize::from(axis)]));
        if !self.folded {
            return group;
        }
        let within = match axis {
            0 => self.group_rank(2),
            1 => group,
            _ => self.out.word(0),
        };
        let first = self.parameter(Word::FirstBlock(axis));
        self.out.binary(Binary::Add, first, within)
    }

    fn forget_memory(&mut self) {
        self.clock += 1;
        self.everything_changed = self.clock;
    }

    fn block(&mut self, block: &Block) -> Result<Block> {
        self.out.open();
        self.statements(block)?;
        Ok(self.out.close())
    }

    fn statements(&mut self, block: &Block) -> Result<()> {
        for statement in block {
            match statement {
                Statement::Eval(value) => self.evaluate_and_name(*value)?,
                Statement::Set(variable, value) => match self.variables[*variable] {
                    LoweredVariable::Pointer(variable) => self.set_pointer(variable, self.pointer(*value)),
                    LoweredVariable::Scalar(variable) => {
                        if let Some(name) = self.kernel.function.values[*value].name {
                            self.out.code.origins.name_variable(variable, &self.kernel.module.names[name]);
                        }
                        let value = self.scalar(*value);
                        self.out.set(variable, value);
                    }
                },
                Statement::If { condition, then, otherwise } => {
                    let condition = self.scalar(*condition);
                    if let Some(holds) = self.out.known(condition) {
                        self.statements(if holds != 0 { then } else { otherwise })?;
                    } else {
                        let then = self.block(then)?;
                        let otherwise = self.block(otherwise)?;
                        self.out.push(Statement::If { condition, then, otherwise });
                    }
                }
                Statement::Loop { body, unroll } => {
                    self.forget_memory();
                    let body = self.block(body)?;
                    self.out.push(Statement::Loop { body, unroll: *unroll });
                }
                Statement::Scope { label, body } => {
                    let body = self.block(body)?;
                    self.out.push(Statement::Scope { label: *label, body });
                }
                Statement::Exit(label) => self.out.push(Statement::Exit(*label)),
            }
            if matches!(self.out.code.body.last(), Some(Statement::Exit(_))) {
                break;
            }
        }
        Ok(())
    }

    fn evaluate_and_name(&mut self, value: Value) -> Result<()> {
        let instruction = &self.kernel.function.values[value];
        self.out.code.origins.start(&self.kernel.module, instruction, self.out.code.nodes.len());
        self.values[value] = self.evaluate(value)?;
        if let (Lowered::Scalar(node), Some(name)) = (self.values[value], instruction.name) {
            self.out.code.origins.name_value(node, &self.kernel.module.names[name]);
        }
        Ok(())
    }

    fn evaluate(&mut self, value: Value) -> Result<Lowered> {
        let instruction = &self.kernel.function.values[value];
        let op = &instruction.op;
        if op.address().is_some() {
            return self.access(value);
        }
        if instruction.ty == Type::Ptr {
            return Ok(Lowered::Pointer(self.make_pointer(value)));
        }
        if let Some(result) = self.soft_arithmetic(instruction) {
            self.count_soft_operation(value)?;
            return Ok(Lowered::Scalar(result));
        }
        let at_risk = self.at_risk[value];
        Ok(Lowered::Scalar(match *op {
            Op::Const(bits) => self.constant(instruction.ty, bits),
            Op::Copy(operand) => self.scalar(operand),
            Op::Position(Position::ThreadIdx, axis) => self.out.leaf(Type::I32, Form::Input(THREAD[usize::from(axis)])),
            Op::Position(Position::BlockIdx, axis) => self.block_index(axis),
            Op::Position(Position::BlockDim, axis) => self.out.word(self.kernel.variant.block[usize::from(axis)]),
            Op::Position(Position::GridDim, axis) => self.parameter(Word::GridDim(axis)),
            Op::Unary(op, operand) => self.unary(op, instruction.ty, operand, at_risk),
            Op::Binary(op, left, right) => {
                let left = self.scalar(left);
                let right = self.scalar(right);
                self.binary(op, left, right, at_risk)
            }
            Op::Compare(op, left, right) => self.compare(op, left, right, at_risk),
            Op::MulAdd(a, b, c) => self.multiply_add([a, b, c], at_risk),
            Op::Select(condition, then, otherwise) => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(|value| self.scalar(value));
                self.select(condition, [then, otherwise])
            }
            Op::Get(variable) => match self.variables[variable] {
                LoweredVariable::Scalar(variable) => self.out.get(variable),
                LoweredVariable::Pointer(_) => return Ok(Lowered::Nothing),
            },
            Op::Barrier => self.barrier(value),
            Op::WarpBarrier(_) if self.capabilities.warps => {
                let orders_buffers = self.memory.storage_barriers.contains(&value);
                self.wait(if orders_buffers { "subgroup_sync_buffers" } else { "subgroup_sync" })
            }
            Op::Shuffle { value, lane, .. } if self.capabilities.warps => {
                let operands = [self.scalar(value), self.scalar(lane)];
                self.out.effect(Type::I32, Form::Call("subgroupShuffle"), &operands)
            }
            Op::Ballot { mask, vote } if self.capabilities.warps => {
                let mask = self.scalar(mask);
                let vote = self.scalar(vote);
                let lanes = self.ballot(vote);
                self.out.binary(Binary::And, lanes, mask)
            }
            Op::ActiveMask if self.capabilities.warps => {
                let all = self.out.constant(Type::Bool, 1);
                self.ballot(all)
            }
            Op::MatrixProduct { ref operands, sum } => self.matrix_product(operands, sum),
            // Every write that it could order has been waited for.
            Op::Fence => return Ok(Lowered::Nothing),
            Op::Print(ref arguments) => self.print(arguments),
            Op::Fail(ref message) => self.fail(instruction.place, message),
            _ => return self.refuse(instruction.place, "WebGPU has nothing to carry out this operation with"),
        }))
    }

    fn ballot(&mut self, vote: Value) -> Value {
        let words = self.out.effect(INFERRED, Form::Call("subgroupBallot"), &[vote]);
        self.out.pure(Type::I32, Form::Member("x"), &[words])
    }

    /// The four sums of one product share a call.
    fn matrix_product(&mut self, operands: &[Value], sum: u8) -> Value {
        let scalars = Vec::from_iter(operands.iter().map(|&operand| self.scalar(operand)));
        let a = self.out.call(INFERRED, "vec4", &scalars[..4]);
        let b = self.out.call(INFERRED, "vec2", &scalars[4..6]);
        let c = self.out.call(INFERRED, "vec4", &scalars[6..]);
        let sums = self.out.effect_once(INFERRED, Form::Call(crate::MATRIX_PRODUCT), &[a, b, c]);
        self.out.pure(Type::F32, Form::Member(["x", "y", "z", "w"][usize::from(sum)]), &[sums])
    }

    fn wait(&mut self, barrier: &'static str) -> Value {
        self.forget_memory();
        self.out.effect(Type::Void, Form::Call(barrier), &[])
    }

    fn order_buffers(&mut self, barrier: Value) {
        if self.memory.storage_barriers.contains(&barrier) {
            self.wait("storageBarrier");
        }
    }

    fn barrier(&mut self, barrier: Value) -> Value {
        self.order_buffers(barrier);
        self.wait("workgroupBarrier")
    }
}

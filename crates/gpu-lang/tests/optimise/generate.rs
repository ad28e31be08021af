//! Makes random programs that read nothing unset and always end.

use gpu_lang::ir::Type::{Bool, F32, F64, I32, I64, Ptr};
use gpu_lang::ir::{
    Access, Binary, Builder, Compare, Function, FunctionId, Kernel, KernelParam, Label, Local, Module, Object, Op,
    Position, Statement, Type, Unary, Unroll, Value, Variable,
};

/// The size of each local, and of the part of the buffer that is read back.
const BYTES: u32 = 32;
const OUTPUTS: u32 = 64;
const NUMBERS: [Type; 8] = [I32, I32, I32, I32, I64, I64, F32, F64];

struct Generator {
    state: u64,
    builder: Builder,
    values: Vec<Value>,
    variables: Vec<Variable>,
    /// Each points at `BYTES` that hold something. The first is the buffer.
    objects: Vec<Value>,
    labels: Vec<Label>,
    callees: u32,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn constant(&mut self, ty: Type) -> Value {
        let whole =
            [0, 1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 24, 31, 32, 255, 0xffff, -1, -4, -32, 1 << 31, (1 << 31) - 1, i64::MIN];
        let whole = self.pick(&whole);
        let real = self.pick(&[0.0, -0.0, 1.0, 0.5, 0.1, -3.0, 1e20f64]);
        let bits = match ty {
            F32 => (real as f32).to_bits().into(),
            F64 => real.to_bits(),
            _ => whole as u64,
        };
        self.builder.constant(ty, bits)
    }

    fn operand(&mut self, ty: Type, depth: u32) -> Value {
        let earlier = self.values.iter().rev().copied().filter(|value| self.builder.function.type_of(*value) == ty);
        let earlier: Vec<_> = earlier.take(5).collect();
        match self.below(6) {
            0..3 if depth > 0 => self.expression(ty, depth - 1),
            0..5 if !earlier.is_empty() => self.pick(&earlier),
            _ => self.constant(ty),
        }
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let value = match self.below(10) {
            0 => {
                let operands = [Bool, ty, ty].map(|ty| self.operand(ty, depth));
                self.builder.select(operands[0], operands[1], operands[2])
            }
            1 => {
                let of_type =
                    self.variables.iter().copied().filter(|found| self.builder.function.variables[*found] == ty);
                let variable = self.pick(&of_type.collect::<Vec<_>>());
                self.builder.get(variable)
            }
            2 if ty != Bool => {
                let (address, access) = self.access(ty, depth);
                self.builder.emit(ty, Op::Load { address, access })
            }
            3..5 => self.unary(ty, depth),
            5..9 if ty == Bool => {
                use Compare::*;
                let ty = self.pick(&NUMBERS);
                let all = [Equal, NotEqual, Less, LessEqual, UnsignedLess, UnsignedLessEqual];
                let op = self.pick(&all[..if ty.is_float() { 4 } else { 6 }]);
                let [a, b] = [ty; 2].map(|ty| self.operand(ty, depth));
                self.builder.compare(op, a, b)
            }
            _ => self.binary(ty, depth),
        };
        self.values.push(value);
        value
    }

    fn unary(&mut self, ty: Type, depth: u32) -> Value {
        use Unary::*;
        let choices: &[_] = match ty {
            Bool => &[(Not, Bool)],
            I32 => &[
                (Not, I32),
                (Neg, I32),
                (Truncate, I64),
                (Truncate, I64),
                (ZeroExtend, Bool),
                (CountOnes, I32),
                (FloatToSigned, F32),
            ],
            I64 => &[
                (Neg, I64),
                (SignExtend, I32),
                (SignExtend, I32),
                (ZeroExtend, I32),
                (ZeroExtend, Bool),
                (FloatToUnsigned, F64),
            ],
            F32 => &[
                (Neg, F32),
                (FloatToFloat, F64),
                (FloatToFloat, F64),
                (SignedToFloat, I64),
                (UnsignedToFloat, I32),
                (UnsignedToFloat, I64),
            ],
            _ => {
                &[(FloatToFloat, F32), (FloatToFloat, F32), (Sqrt, F64), (Abs, F64), (Floor, F64), (SignedToFloat, I32)]
            }
        };
        let (op, from) = self.pick(choices);
        let operand = self.operand(from, depth);
        self.builder.unary(op, ty, operand)
    }

    fn binary(&mut self, ty: Type, depth: u32) -> Value {
        use Binary::*;
        let op = match ty {
            Bool => self.pick(&[And, Or, Xor]),
            F32 | F64 => self.pick(&[Add, Sub, Mul, Div, Min, Max]),
            _ if self.below(2) == 0 => self.pick(&[Add, Add, Sub, Mul, And, And, Or, ShiftLeft, UnsignedShiftRight]),
            _ => self.pick(&[Xor, Div, UnsignedDiv, Rem, UnsignedRem, Min, Max, UnsignedMin, UnsignedMax, ShiftRight]),
        };
        let a = self.operand(ty, depth);
        let of_b = if matches!(op, ShiftLeft | ShiftRight | UnsignedShiftRight) { I32 } else { ty };
        let mut b = if self.below(2) == 0 { self.constant(of_b) } else { self.operand(of_b, depth) };
        // A quotient by zero may be anything.
        if matches!(op, Div | UnsignedDiv | Rem | UnsignedRem) && !ty.is_float() {
            let one = self.builder.constant(ty, 1);
            b = self.builder.binary(UnsignedMax, b, one);
        }
        self.builder.binary(op, a, b)
    }

    fn object(&mut self, depth: u32) -> Value {
        let [a, b] = [(); 2].map(|()| self.pick(&self.objects.clone()));
        if self.below(12) > 0 {
            return a;
        }
        let condition = self.operand(Bool, depth);
        self.builder.select(condition, a, b)
    }

    fn access(&mut self, ty: Type, depth: u32) -> (Value, Access) {
        let bytes = if ty == I32 { self.pick(&[1, 2, 4, 4]) } else { ty.size() };
        let base = self.object(depth);
        if self.below(12) > 0 {
            let offset = self.below((BYTES / bytes) as usize) as u32 * bytes;
            return (self.builder.offset(base, offset.into()), Access::plain(bytes));
        }
        let wide = self.pick(&[I32, I64]);
        let any = self.operand(wide, depth);
        let one = self.builder.constant(wide, 1);
        let index = self.builder.binary(Binary::And, any, one);
        let index = self.builder.binary(Binary::Add, index, one);
        let signed = self.below(2) == 0;
        (self.builder.emit(Ptr, Op::Element { base, index, stride: bytes.into(), signed }), Access::plain(bytes))
    }

    /// A number with no NaN, whose bits are not defined.
    fn storable(&mut self) -> Value {
        let ty = self.pick(&NUMBERS);
        let value = self.operand(ty, 3);
        let is_number = self.builder.compare(Compare::Equal, value, value);
        let zero = self.builder.constant(ty, 0);
        self.builder.select(is_number, value, zero)
    }

    fn nested(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let values = self.values.len();
        let labels = self.labels.len();
        self.builder.open();
        fill(self);
        self.values.truncate(values);
        self.labels.truncate(labels);
        self.builder.close()
    }

    fn scope(&mut self, fill: impl FnOnce(&mut Self, Label)) {
        let label = self.builder.label();
        let body = self.nested(|this| {
            this.labels.push(label);
            fill(this, label);
        });
        self.builder.push(Statement::Scope { label, body });
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.below(2 + 2 * depth as usize) + 1 {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        match self.below(if depth == 0 { 7 } else { 13 }) {
            0..3 => {
                let variable = self.pick(&self.variables.clone());
                let value = self.operand(self.builder.function.variables[variable], 3);
                self.builder.set(variable, value);
            }
            3 => {
                let value = self.storable();
                let (address, access) = self.access(self.builder.function.type_of(value), 1);
                self.builder.effect(Op::Store { address, value, access });
            }
            4 | 5 => {
                let value = self.storable();
                let slot = self.below(OUTPUTS as usize) as i64;
                let address = self.builder.offset(self.objects[0], i64::from(BYTES) + 8 * slot);
                self.builder.store(address, value);
            }
            6 if self.callees > 0 => {
                let callee = FunctionId(self.below(self.callees as usize) as u32);
                let arguments = vec![self.objects[0], self.object(1), self.operand(I32, 1)];
                let result = self.builder.emit(I32, Op::Call(callee, arguments));
                self.values.push(result);
            }
            6..10 => {
                let condition = self.expression(Bool, 2);
                let [then, otherwise] = [(); 2].map(|()| self.nested(|this| this.arm(depth.saturating_sub(1))));
                self.builder.push(Statement::If { condition, then, otherwise });
            }
            10 => self.scope(|this, _| this.statements(depth - 1)),
            _ => self.repeat(depth - 1),
        }
    }

    fn arm(&mut self, depth: u32) {
        if self.below(3) > 0 {
            self.statements(depth);
        }
        if self.below(5) == 0 {
            let label = self.pick(&self.labels.clone());
            self.builder.push(Statement::Exit(label));
        }
    }

    fn repeat(&mut self, depth: u32) {
        let ty = self.pick(&[I32, I32, I64]);
        let [start, end] = [1, 7].map(|mask| {
            let any = if self.below(2) == 0 { self.constant(ty) } else { self.operand(ty, 1) };
            let mask = self.builder.constant(ty, mask);
            self.builder.binary(Binary::And, any, mask)
        });
        let counter = self.builder.variable(ty);
        let unroll = self.pick(&[Unroll::Auto, Unroll::Wanted, Unroll::Never]);
        self.builder.set(counter, start);
        self.scope(|this, label| {
            let body = this.nested(|this| {
                let index = this.builder.get(counter);
                this.values.push(index);
                let is_done = this.builder.compare(Compare::LessEqual, end, index);
                let tests_first = this.below(4) > 0;
                for is_test in [tests_first, !tests_first] {
                    if is_test {
                        this.builder.when(is_done, |builder| builder.push(Statement::Exit(label)));
                    } else {
                        this.scope(|this, _| this.statements(depth));
                    }
                }
                let step = this.pick(&[1, 2, 4]);
                let step = this.builder.constant(ty, step);
                let next = this.builder.binary(Binary::Add, index, step);
                this.builder.set(counter, next);
            });
            this.builder.push(Statement::Loop { body, unroll });
        });
    }

    /// A callee takes the buffer, some other object and a number.
    fn function(&mut self, is_kernel: bool) -> Function {
        let builder = &mut self.builder;
        if is_kernel {
            let argument = builder.emit(Ptr, Op::AddressOf(Object::Argument(0)));
            self.objects = vec![builder.load(Ptr, argument)];
            self.values = (0..2).map(|axis| builder.emit(I32, Op::Position(Position::ThreadIdx, axis))).collect();
        } else {
            builder.function.params = vec![Ptr, Ptr, I32];
            self.objects = (0..2).map(|index| builder.emit(Ptr, Op::Param(index))).collect();
            self.values = vec![builder.emit(I32, Op::Param(2))];
        }
        for _ in 0..2 {
            let local = builder.function.locals.push(Local {
                name: "local".into(),
                size: BYTES,
                align: 8,
                role: gpu_lang::ir::Role::Plain,
            });
            let local = builder.emit(Ptr, Op::AddressOf(Object::Local(local)));
            for at in (0..BYTES.into()).step_by(8) {
                let [from, to] = [self.objects[0], local].map(|base| builder.offset(base, at));
                let value = builder.load(I64, from);
                builder.store(to, value);
            }
            self.objects.push(local);
        }
        self.variables = [I32, I32, I32, I64, I64, F32, F64, Bool].map(|ty| builder.variable(ty)).into();
        for variable in self.variables.clone() {
            let value = self.operand(self.builder.function.variables[variable], 0);
            self.builder.set(variable, value);
        }
        self.scope(|this, _| {
            (0..if is_kernel { 3 } else { 1 }).for_each(|_| this.statements(if is_kernel { 3 } else { 1 }))
        });
        self.builder.function.result = (!is_kernel).then_some(self.variables[0]);
        std::mem::take(&mut self.builder).function
    }
}

/// A module whose last function is its kernel, and a buffer for that.
pub fn generate(seed: u64) -> (Module, Vec<u8>) {
    let (builder, values, variables, objects, labels) = Default::default();
    let mut generator = Generator { state: seed, builder, values, variables, objects, labels, callees: 0 };
    let mut module = Module::default();
    for callees in 0..3 {
        generator.callees = callees;
        module.functions.push(generator.function(callees == 2));
    }
    let params = vec![KernelParam { size: 8, align: 8, pointers: vec![0], ..KernelParam::default() }];
    module.kernels.push(Kernel {
        name: "random".into(),
        function: FunctionId(2),
        params,
        max_threads: None,
        phase_state: None,
    });
    (module, (0..BYTES + 8 * OUTPUTS).map(|_| generator.pick(&[0, 0, 0, 1, 3, 0x40, 0x80, 0xfe])).collect())
}

//! A kernel as one list of instructions, with every call inlined and nothing optimised.
//!
//! So each instruction has one line of the user's, and each barrier one place in the order of the code.

use std::ops::Range;
use std::sync::Arc;

use gpu_core::Result;
use gpu_lang::Place;
use gpu_lang::analysis::{PointsTo, find_wait};
use gpu_lang::ir::{self, Function, FunctionId, GlobalId, Id, List, Module, Op, Space, Statement, Type, Value};
use gpu_lang::passes::{Options, optimise};

use super::heap::{ARGUMENTS, LOCAL, SHARED, address_in};
use super::notes::{Guesses, Notes, compares_first, plain_name};

const MAX_INSTRUCTIONS: usize = 4 << 20;
const MAX_DEPTH: usize = 600;
/// CUDA's limit for a thread.
const MAX_LOCAL_BYTES: u64 = 512 << 10;
/// A GPU's compiler aligns arrays beyond their types, and kernels rely on it.
const ALIGNMENT: u64 = 16;

/// A position in the code.
pub(super) type Pc = u32;

/// An index into the table of objects. The first stands for none.
pub(super) type ObjectId = u32;

/// What a pointer may reach: a variable, an array or a view.
#[derive(Clone, Default)]
pub(super) struct Object {
    pub(super) name: String,
    pub(super) start: u64,
    pub(super) bytes: u64,
    /// The size of an element, or 0 to take each access for one.
    pub(super) element: u64,
    pub(super) is_read_only: bool,
    /// For a local, the code of its function's call.
    pub(super) scope: Option<Range<Pc>>,
}

pub(super) enum Action {
    /// Its operands are registers.
    Op(Op),
    /// A local is forgotten where it is declared, so that no round of a loop sees the last one's.
    Address {
        object: ObjectId,
        declares: bool,
    },
    /// Makes a register unset.
    Forget,
    BlockFence,
    /// Closes a group of asynchronous copies.
    CommitCopies,
    /// Completes the groups of copies, but for as many of the newest as the register says.
    AwaitCopies(Value),
    Jump(Pc),
    JumpUnless(Value, Pc),
    /// Where a warp's lanes wait for each other before they go round a loop, if they may need lockstep in it.
    Rejoin,
    /// Goes round a loop, which is one of `Program::loops` if threads meet in it.
    Repeat(Pc, Option<u32>),
    End,
}

pub(super) struct Instruction {
    pub(super) action: Action,
    pub(super) result: Value,
    pub(super) ty: Type,
    pub(super) place: Place,
    pub(super) notes: Notes,
}

#[derive(Default)]
pub(super) struct Program {
    pub(super) module: Arc<Module>,
    index: usize,
    pub(super) code: Vec<Instruction>,
    pub(super) objects: Vec<Object>,
    pub(super) arguments: Range<usize>,
    pub(super) dynamic_shared: Option<usize>,
    pub(super) registers: usize,
    pub(super) local_bytes: u64,
    pub(super) shared_bytes: u64,
    pub(super) argument_bytes: u64,
    /// The loops in which threads meet.
    pub(super) loops: Vec<Range<Pc>>,
    /// Where each `if` starts, where its second arm does, and where it ends.
    pub(super) branches: Vec<[Pc; 3]>,
    /// Whether threads signal through memory, so that volatile shared accesses count as atomic.
    pub(super) signals: bool,
}

impl Program {
    pub(super) fn new(module: Arc<Module>, index: usize, address: impl Fn(GlobalId) -> u64) -> Result<Self> {
        let mut program = Self { module: module.clone(), index, objects: vec![Object::default()], ..Self::default() };
        for (id, global) in module.globals.iter() {
            let start = match global.space {
                Space::Shared => reserve(SHARED, &mut program.shared_bytes, global.size, global.align),
                _ => address(id),
            };
            if global.space == Space::DynamicShared {
                program.dynamic_shared = Some(program.objects.len());
            }
            let is_read_only = matches!(global.space, Space::Constant | Space::Immutable);
            program.objects.push(Object { is_read_only, ..Object::new(&global.name, start, global.size) });
        }
        let kernel = &module.kernels[index];
        let first = program.objects.len();
        for param in &kernel.params {
            let start = reserve(ARGUMENTS, &mut program.argument_bytes, param.size, param.align);
            program.objects.push(Object::new(&param.name, start, param.size));
        }
        program.arguments = first..program.objects.len();

        let place = module.functions[kernel.function].place;
        let has_guesses = module.functions.iter().any(|(_, function)| compares_first(&function.name));
        let mut flattener = Flattener {
            module: &module,
            program,
            registers: 1,
            locals: 0,
            calls: Vec::new(),
            depth: 0,
            notes: Notes::default(),
            guesses: has_guesses.then(Guesses::default),
        };
        flattener.call(kernel.function, &[], None, place)?;
        flattener.push(Action::End, place);
        let mut program = flattener.program;
        program.signals = program.may_signal();
        Ok(program)
    }

    pub(super) fn kernel(&self) -> &ir::Kernel {
        &self.module.kernels[self.index]
    }

    pub(super) fn place(&self, pc: Pc) -> Place {
        self.code[pc as usize].place
    }

    fn may_signal(&self) -> bool {
        let has = |test: fn(&Action) -> bool| self.code.iter().any(|instruction| test(&instruction.action));
        let waits = || {
            let Ok(function) = optimise(&self.module, self.index, None, &Options::default()) else { return true };
            find_wait(&self.module, &function, &PointsTo::new(&self.module, self.kernel(), &function), None).is_some()
        };
        has(needs_lockstep) && (has(|action| matches!(action, Action::BlockFence | Action::Op(Op::Fence))) || waits())
    }
}

impl Object {
    fn new(name: &str, start: u64, bytes: u32) -> Self {
        let name = if name.is_empty() { "(unnamed)" } else { name };
        Self { name: name.to_owned(), start, bytes: bytes.into(), ..Self::default() }
    }

    #[inline]
    pub(super) fn is_dead_at(&self, pc: Pc) -> bool {
        self.scope.as_ref().is_some_and(|scope| !scope.contains(&pc))
    }
}

/// The address of new room at the `top` of a space.
pub(super) fn reserve(space: u32, top: &mut u64, bytes: u32, align: u32) -> u64 {
    let offset = top.next_multiple_of(ALIGNMENT.max(align.into()));
    *top = offset + u64::from(bytes).next_multiple_of(4);
    address_in(space, offset)
}

fn needs_lockstep(action: &Action) -> bool {
    match action {
        Action::Op(Op::Load { access, .. } | Op::Store { access, .. }) => access.volatile,
        Action::Op(op) => *op == Op::ActiveMask,
        _ => false,
    }
}

struct Flattener<'m> {
    module: &'m Module,
    program: Program,
    /// The tops of two stacks, which a block or a call gives back when it ends.
    registers: u32,
    locals: u64,
    calls: Vec<FunctionId>,
    depth: usize,
    /// For the instructions that come next.
    notes: Notes,
    /// Absent if nothing in the module could make a load a guess.
    guesses: Option<Guesses>,
}

struct Frame<'m> {
    function: &'m Function,
    params: Vec<Value>,
    caller: Place,
    values: List<Value, Value>,
    first_variable: u32,
    first_local: usize,
    is_declared: Vec<bool>,
    /// The jumps that wait for each label.
    exits: Vec<Vec<Pc>>,
}

impl Frame<'_> {
    fn place(&self, value: Value) -> Place {
        if self.function.is_library { self.caller } else { self.function.values[value].place }
    }
}

impl<'m> Flattener<'m> {
    fn here(&self) -> Pc {
        self.program.code.len() as Pc
    }

    fn take_registers(&mut self, count: usize) -> u32 {
        self.registers += count as u32;
        self.program.registers = self.program.registers.max(self.registers as usize);
        self.registers - count as u32
    }

    fn push(&mut self, action: Action, place: Place) -> Pc {
        self.assign(Value(0), Type::Void, action, place);
        self.here() - 1
    }

    fn assign(&mut self, result: Value, ty: Type, action: Action, place: Place) {
        let pc = self.here();
        let instruction = Instruction { action, result, ty, place, notes: self.notes };
        if let Some(guesses) = &mut self.guesses {
            guesses.follow(pc, &instruction);
        }
        self.program.code.push(instruction);
    }

    /// Inlines the call that `frame` makes for `value`, with what its name says of the accesses in and before it.
    fn noted_call(&mut self, frame: &Frame<'m>, value: Value, callee: FunctionId, params: &[Value]) -> Result<()> {
        let function = &self.module.functions[callee];
        let outer = self.notes;
        if function.is_library {
            let name = plain_name(function);
            self.notes = outer.inside(name, frame.function, value);
            if let Some(guesses) = self.guesses.as_mut().filter(|_| compares_first(name) && !frame.function.is_library)
            {
                for load in guesses.take(params[0]) {
                    self.program.code[load as usize].notes.is_guess = true;
                }
            }
        }
        self.call(callee, params, Some(frame.values[value]), frame.place(value))?;
        self.notes = outer;
        Ok(())
    }

    fn land(&mut self, jump: Pc) {
        let here = self.here();
        if let Action::Jump(to) | Action::JumpUnless(_, to) = &mut self.program.code[jump as usize].action {
            *to = here;
        }
    }

    fn call(&mut self, id: FunctionId, params: &[Value], result: Option<Value>, caller: Place) -> Result<()> {
        let function = &self.module.functions[id];
        let own_action = match function.name.as_str() {
            _ if !function.is_library => None,
            "__threadfence_block" => Some(Action::BlockFence),
            "__pipeline_commit" => Some(Action::CommitCopies),
            "__pipeline_wait_prior" => Some(Action::AwaitCopies(params[0])),
            _ => None,
        };
        if let Some(action) = own_action {
            self.push(action, caller);
            return Ok(());
        }
        if self.calls.contains(&id) {
            self.push(Action::Op(Op::Refuse("the checker cannot follow recursion".to_owned())), caller);
            return Ok(());
        }
        let registers = self.registers;
        let locals = self.locals;
        let first_local = self.program.objects.len();
        for (_, local) in function.locals.iter() {
            let start = reserve(LOCAL, &mut self.locals, local.size, local.align);
            self.program.objects.push(Object::new(&local.name, start, local.size));
        }
        self.program.local_bytes = self.program.local_bytes.max(self.locals);
        if self.locals > MAX_LOCAL_BYTES {
            return Err(self.module.error(caller, format!("a thread's variables take over {MAX_LOCAL_BYTES} bytes")));
        }
        let mut frame = Frame {
            function,
            params: params.to_vec(),
            caller,
            values: function.values.table(Value(0)),
            first_variable: self.take_registers(function.variables.len()),
            first_local,
            is_declared: vec![false; function.locals.len()],
            exits: vec![Vec::new(); function.labels as usize],
        };
        let returned =
            function.result.map(|variable| (Value(frame.first_variable + variable.0), function.variables[variable]));
        if let Some((register, ty)) = returned {
            self.assign(register, ty, Action::Forget, caller);
        }
        self.calls.push(id);
        let start = self.here();
        self.block(&mut frame, &function.body)?;
        let scope = start..self.here();
        for local in &mut self.program.objects[first_local..][..function.locals.len()] {
            local.scope = Some(scope.clone());
        }
        self.calls.pop();
        if let (Some(result), Some((register, ty))) = (result, returned) {
            self.assign(result, ty, Action::Op(Op::Copy(register)), caller);
        }
        self.registers = registers;
        self.locals = locals;
        Ok(())
    }

    fn block(&mut self, frame: &mut Frame<'m>, block: &[Statement]) -> Result<()> {
        if self.program.code.len() > MAX_INSTRUCTIONS || self.depth > MAX_DEPTH {
            let limits = format!("{MAX_INSTRUCTIONS} operations and {MAX_DEPTH} nested blocks");
            return Err(self
                .module
                .error(frame.caller, format!("the kernel is too big to check: the limits are {limits}")));
        }
        let registers = self.registers;
        self.depth += 1;
        for statement in block {
            self.statement(frame, statement)?;
        }
        self.depth -= 1;
        self.registers = registers;
        Ok(())
    }

    fn statement(&mut self, frame: &mut Frame<'m>, statement: &Statement) -> Result<()> {
        let latest = self.program.code.last().map_or(frame.caller, |instruction| instruction.place);
        match *statement {
            Statement::Eval(value) => self.evaluate(frame, value)?,
            Statement::Set(variable, value) => {
                let to = Value(frame.first_variable + variable.0);
                let copy = Op::Copy(frame.values[value]);
                self.assign(to, frame.function.variables[variable], Action::Op(copy), frame.place(value));
            }
            Statement::If { condition, ref then, ref otherwise } => {
                let start = self.push(Action::JumpUnless(frame.values[condition], 0), frame.place(condition));
                self.block(frame, then)?;
                let skip = (!otherwise.is_empty()).then(|| self.push(Action::Jump(0), latest));
                let middle = self.here();
                self.land(start);
                self.block(frame, otherwise)?;
                if let Some(jump) = skip {
                    self.land(jump);
                }
                self.program.branches.push([start, middle, self.here()]);
            }
            Statement::Loop { ref body, .. } => {
                let start = self.here();
                self.block(frame, body)?;
                let inside = &self.program.code[start as usize..];
                let place = inside.first().map_or(latest, |instruction| instruction.place);
                let meets = |inner: &Instruction| matches!(&inner.action, Action::Op(op) if op.is_barrier() || op.is_warp_wide());
                let index = inside.iter().any(meets).then_some(self.program.loops.len() as u32);
                if inside.iter().any(|instruction| needs_lockstep(&instruction.action)) {
                    self.push(Action::Rejoin, place);
                }
                self.push(Action::Repeat(start, index), place);
                self.program.loops.extend(index.map(|_| start..self.program.code.len() as Pc));
            }
            Statement::Scope { label, ref body } => {
                self.block(frame, body)?;
                for jump in frame.exits[label.index()].drain(..) {
                    self.land(jump);
                }
            }
            Statement::Exit(label) => frame.exits[label.index()].push(self.push(Action::Jump(0), latest)),
        }
        Ok(())
    }

    fn evaluate(&mut self, frame: &mut Frame<'m>, value: Value) -> Result<()> {
        let mut op = frame.function.op(value).clone();
        let ty = frame.function.type_of(value);
        let place = frame.place(value);
        op.map_operands(|operand| frame.values[operand]);
        if let Op::Param(index) = op {
            frame.values[value] = frame.params[index as usize];
            return Ok(());
        }
        let result = if ty == Type::Void { Value(0) } else { Value(self.take_registers(1)) };
        frame.values[value] = result;
        let address = |object: usize, declares| Action::Address { object: object as ObjectId, declares };
        let action = match op {
            Op::Call(callee, params) => return self.noted_call(frame, value, callee, &params),
            Op::Get(variable) => Action::Op(Op::Copy(Value(frame.first_variable + variable.0))),
            Op::AddressOf(ir::Object::Global(id)) => address(1 + id.index(), false),
            Op::AddressOf(ir::Object::Argument(index)) => address(self.program.arguments.start + index as usize, false),
            Op::AddressOf(ir::Object::Local(id)) => {
                address(frame.first_local + id.index(), !std::mem::replace(&mut frame.is_declared[id.index()], true))
            }
            op => Action::Op(op),
        };
        self.assign(result, ty, action, place);
        Ok(())
    }
}

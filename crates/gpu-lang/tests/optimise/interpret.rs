//! Runs one thread of a kernel whose only parameter is a buffer.

use std::collections::HashMap;

use gpu_lang::ir::{Function, Label, Module, Object, Op, Position, Statement, Value, fold};

const ARGUMENT: u64 = 1 << 32;
const BUFFER: u64 = 2 << 32;

pub struct Thread<'m> {
    module: &'m Module,
    index: [u32; 3],
    memory: HashMap<u64, u8>,
    last_object: u64,
    /// Whether it read nothing that was unset, and its loops ended.
    pub is_defined: bool,
    /// Whether stores to the buffer are dropped, so that all threads read the same there.
    is_read_only: bool,
    /// The pass that each open loop is on.
    passes: Vec<u32>,
    /// Each value that was computed, on which passes, and its bits.
    pub trace: Vec<(Value, Vec<u32>, u64)>,
}

struct Frame<'f> {
    function: &'f Function,
    arguments: Vec<u64>,
    values: Vec<u64>,
    variables: Vec<Option<u64>>,
    first_local: u64,
}

impl<'m> Thread<'m> {
    pub fn run(module: &'m Module, function: &Function, index: [u32; 3], buffer: &[u8], is_read_only: bool) -> Self {
        let memory = (BUFFER..).zip(buffer.iter().copied()).chain((ARGUMENT..).zip(BUFFER.to_le_bytes())).collect();
        let mut thread = Self {
            module,
            index,
            memory,
            last_object: 2,
            is_defined: true,
            is_read_only,
            passes: Vec::new(),
            trace: Vec::new(),
        };
        thread.call(function, Vec::new());
        thread
    }

    pub fn buffer(&self) -> Vec<u8> {
        (BUFFER..).map_while(|address| self.memory.get(&address).copied()).collect()
    }

    fn defined(&mut self, bits: Option<u64>) -> u64 {
        self.is_defined &= bits.is_some();
        bits.unwrap_or(0)
    }

    fn call(&mut self, function: &Function, arguments: Vec<u64>) -> u64 {
        let variables = vec![None; function.variables.len()];
        let values = vec![0; function.values.len()];
        let mut frame = Frame { function, arguments, values, variables, first_local: self.last_object + 1 };
        self.last_object += function.locals.len() as u64;
        self.block(&mut frame, &function.body);
        function.result.map_or(0, |result| self.defined(frame.variables[result.0 as usize]))
    }

    fn block(&mut self, frame: &mut Frame<'_>, block: &[Statement]) -> Option<Label> {
        block.iter().find_map(|statement| match statement {
            Statement::Eval(value) => {
                frame.values[value.0 as usize] = self.eval(frame, *value);
                self.trace.push((*value, self.passes.clone(), frame.values[value.0 as usize]));
                None
            }
            Statement::Set(variable, value) => {
                frame.variables[variable.0 as usize] = Some(frame.values[value.0 as usize]);
                None
            }
            Statement::If { condition, then, otherwise } => {
                self.block(frame, if frame.values[condition.0 as usize] != 0 { then } else { otherwise })
            }
            Statement::Loop { body, .. } => {
                let exit = (0..20).find_map(|pass| {
                    self.passes.push(pass);
                    let exit = self.block(frame, body);
                    self.passes.pop();
                    exit
                });
                self.is_defined &= exit.is_some();
                exit
            }
            Statement::Scope { label, body } => self.block(frame, body).filter(|exit| exit != label),
            Statement::Exit(label) => Some(*label),
        })
    }

    fn eval(&mut self, frame: &Frame<'_>, value: Value) -> u64 {
        let function = frame.function;
        let of = |value: Value| frame.values[value.0 as usize];
        match *function.op(value) {
            Op::Param(index) => frame.arguments[index as usize],
            Op::Position(Position::ThreadIdx, axis) => self.index[usize::from(axis)].into(),
            Op::AddressOf(Object::Argument(_)) => ARGUMENT,
            Op::AddressOf(Object::Local(id)) => (frame.first_local + u64::from(id.0)) << 32,
            Op::Get(variable) => self.defined(frame.variables[variable.0 as usize]),
            Op::Load { address, access } => (0..access.bytes.into()).rev().fold(0, |bits, at: u64| {
                bits << 8 | self.defined(self.memory.get(&(of(address) + at)).copied().map(u64::from))
            }),
            Op::Store { address, .. } if self.is_read_only && of(address) >> 32 == BUFFER >> 32 => 0,
            Op::Store { address, value, access } => {
                self.memory.extend((of(address)..).zip(of(value).to_le_bytes()).take(access.bytes.into()));
                0
            }
            Op::Call(callee, ref arguments) => {
                self.call(&self.module.functions[callee], arguments.iter().copied().map(of).collect())
            }
            ref op => fold(op, function.type_of(value), |operand| Some((function.type_of(operand), of(operand))))
                .unwrap_or_else(|| panic!("cannot run {op:?}")),
        }
    }
}

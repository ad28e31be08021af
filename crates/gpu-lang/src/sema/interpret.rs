//! Constant expressions: translated like any other code, and then run.

use super::frame::Operand;
use super::locals::OUT_OF_REACH;
use super::routines::Source;
use super::types::Ty;
use super::{ScopeId, Sema};
use crate::ir::{self, GlobalId, Id, InitialPointer, Label, Object, Op, Space, Statement, Type};
use crate::syntax::Outcome;
use crate::syntax::ast::Expr;

/// A pointer holds its object's number in its high half, and this plus its offset in its low half.
const START: u64 = 1 << 31;
/// The number of the first local. Globals come before, from 1.
const FIRST_LOCAL: u64 = 1 << 30;
const MOST_BYTES: usize = 64 << 20;
/// Statements that count as one step of the checker's own.
const STATEMENTS_PER_STEP: usize = 8;

#[derive(Default)]
struct Machine {
    /// Their sizes, and their bytes as far as those were written.
    locals: Vec<(u32, Vec<u8>)>,
    /// The one global that may be written.
    initialising: Option<GlobalId>,
    statements: usize,
    /// The last variable that was named although it cannot be read.
    out_of_reach: Option<String>,
}

struct Call<'c> {
    function: &'c ir::Function,
    args: &'c [u64],
    first_local: usize,
    values: ir::List<ir::Value, u64>,
    variables: ir::List<ir::Variable, u64>,
}

fn pointer_to_global(global: GlobalId) -> u64 {
    (global.index() as u64 + 1) << 32 | START
}

/// The object's number and the offset.
fn split(pointer: u64) -> (u64, i64) {
    (pointer >> 32, (pointer as u32 as i64) - START as i64)
}

impl<'a> Sema<'a> {
    /// The value of the scalar that `work` translates.
    pub(super) fn run_constant(&mut self, work: impl FnOnce(&mut Self) -> Outcome<Operand<'a>>) -> Outcome<(Ty, u64)> {
        let this = self.frame.this.map(|this| this.ty);
        let ((ty, value), mut function) = self.in_frame(|sema| {
            sema.frame.this = this.map(|ty| sema.imaginary(ty));
            work(sema).and_then(|operand| sema.scalar(operand, Ty::INT))
        })?;
        if let Some(bits) = function.constant(value) {
            return Ok((ty, bits));
        }
        let result = function.variables.push(function.type_of(value));
        function.body.push(Statement::Set(result, value));
        function.result = Some(result);
        match self.run(&mut Machine::default(), &function, &[])? {
            1.. if self.ir_type(ty) == Type::Ptr => {
                self.fail("an object's address is not supported as a constant here")
            }
            bits => Ok((ty, bits)),
        }
    }

    pub(super) fn constant_scalar(&mut self, expr: &'a Expr<'a>, scope: ScopeId) -> Outcome<(Ty, u64)> {
        self.located(expr.at, |sema| sema.run_constant(|sema| sema.evaluate(expr, scope)))
    }

    pub(super) fn constant_integer(&mut self, expr: &'a Expr<'a>, scope: ScopeId) -> Outcome<i128> {
        let (ty, bits) = self.constant_scalar(expr, scope)?;
        match self.number(ty).filter(|number| number.is_integer()) {
            Some(number) if number.is_signed() && number.size() == 8 => Ok((bits as i64).into()),
            Some(number) if number.is_signed() => Ok((bits as i32).into()),
            Some(_) => Ok(bits.into()),
            None => {
                self.located(expr.at, |sema| sema.fail(format!("an integer is needed here, not `{}`", sema.spell(ty))))
            }
        }
    }

    pub(super) fn constant_condition(&mut self, expr: &'a Expr<'a>, scope: ScopeId) -> Outcome<bool> {
        let truth =
            |sema: &mut Self| sema.evaluate(expr, scope).and_then(|value| sema.convert_as(value, Ty::BOOL, true));
        Ok(self.run_constant(truth)?.1 != 0)
    }

    pub(super) fn run_initialiser(&mut self, function: &ir::Function, global: GlobalId) -> Outcome<()> {
        self.run(&mut Machine { initialising: Some(global), ..Machine::default() }, function, &[]).map(drop)
    }

    fn not_constant<T>(&self, reason: &str) -> Outcome<T> {
        self.fail(format!("this is not a constant expression: {reason}"))
    }

    fn run(&mut self, machine: &mut Machine, function: &ir::Function, args: &[u64]) -> Outcome<u64> {
        let first_local = machine.locals.len();
        self.spend(function.values.len() / 256)?;
        machine.locals.extend(function.locals.iter().map(|(_, local)| (local.size, Vec::new())));
        let values = function.values.table(0);
        let variables = function.variables.table(0);
        let mut call = Call { function, args, first_local, values, variables };
        self.run_block(machine, &mut call, &function.body)?;
        machine.locals.truncate(first_local);
        Ok(function.result.map_or(0, |result| call.variables[result]))
    }

    /// Returns the label that it left by, if any.
    fn run_block(&mut self, machine: &mut Machine, call: &mut Call<'_>, block: &[Statement]) -> Outcome<Option<Label>> {
        self.nested(|sema| {
            for statement in block {
                machine.statements += 1;
                sema.spend(usize::from(machine.statements.is_multiple_of(STATEMENTS_PER_STEP)))?;
                let exit = match statement {
                    Statement::Eval(value) => {
                        call.values[*value] = sema.run_op(machine, call, &call.function.values[*value])?;
                        None
                    }
                    Statement::Set(variable, value) => {
                        call.variables[*variable] = call.values[*value];
                        None
                    }
                    Statement::If { condition, then, otherwise } => {
                        sema.run_block(machine, call, if call.values[*condition] != 0 { then } else { otherwise })?
                    }
                    Statement::Loop { body, .. } => loop {
                        if let exit @ Some(_) = sema.run_block(machine, call, body)? {
                            break exit;
                        }
                    },
                    Statement::Scope { label, body } => {
                        sema.run_block(machine, call, body)?.filter(|exit| exit != label)
                    }
                    Statement::Exit(label) => Some(*label),
                };
                if exit.is_some() {
                    return Ok(exit);
                }
            }
            Ok(None)
        })
    }

    fn run_op(&mut self, machine: &mut Machine, call: &Call<'_>, instruction: &ir::Instruction) -> Outcome<u64> {
        let operand = |value| Some((call.function.type_of(value), call.values[value]));
        if let Some(bits) = ir::fold(&instruction.op, instruction.ty, operand) {
            return Ok(bits);
        }
        match instruction.op {
            Op::Param(index) => Ok(call.args.get(index as usize).copied().unwrap_or(0)),
            Op::Get(variable) => Ok(call.variables[variable]),
            Op::AddressOf(Object::Global(global)) => Ok(pointer_to_global(global)),
            Op::AddressOf(Object::Local(local)) => {
                Ok((FIRST_LOCAL + (call.first_local + local.index()) as u64) << 32 | START)
            }
            Op::Load { address, access } => self.read(machine, call.values[address], access.bytes.into()),
            Op::Store { address, value, access } => {
                let is_pointer = call.function.type_of(value) == Type::Ptr;
                self.write(machine, call.values[address], access.bytes.into(), call.values[value], is_pointer)
                    .map(|()| 0)
            }
            Op::Call(mut callee, ref args) => {
                let mut args: Vec<_> = args.iter().map(|&arg| call.values[arg]).collect();
                if matches!(self.routines[callee].source, Source::Dispatcher(_)) {
                    let Some(meant) = self.pointed_function(args.remove(0)) else {
                        return self.not_constant("it calls no function");
                    };
                    callee = meant;
                }
                if self.routines[callee].source.is_made_last() {
                    return self.not_constant("it makes a virtual call, or asks about shared memory");
                }
                let Some(function) = self.generate(callee)? else {
                    return self.not_constant("it calls the function that it is in");
                };
                self.run(machine, &function, &args)
            }
            Op::OutsideBuffers(_) => Ok(0),
            Op::Refuse(ref reason) if reason.ends_with(OUT_OF_REACH) => {
                machine.out_of_reach = Some(reason.clone());
                Ok(0)
            }
            Op::Refuse(ref reason) | Op::Fail(ref reason) => self.not_constant(reason),
            _ => self.not_constant("it depends on the thread that runs it"),
        }
    }

    /// The bytes of the object that a pointer is into, and where in them it points.
    fn locate<'m>(
        &'m mut self,
        machine: &'m mut Machine,
        pointer: u64,
        bytes: usize,
        writes: bool,
    ) -> Outcome<(&'m mut Vec<u8>, usize)> {
        let (number, offset) = split(pointer);
        let global =
            number.checked_sub(1).map(|index| GlobalId(index as u32)).filter(|&id| self.globals.get(id).is_some());
        let local = number.checked_sub(FIRST_LOCAL).and_then(|index| machine.locals.get_mut(index as usize));
        let size = global.map(|id| self.globals[id].size).or(local.as_ref().map(|(size, _)| *size));
        let is_inside = |offset: &usize| size.is_some_and(|size| offset + bytes <= size as usize);
        let Some(offset) = usize::try_from(offset).ok().filter(is_inside) else {
            return self.not_constant(machine.out_of_reach.as_deref().unwrap_or("it reaches outside any object"));
        };
        if offset > MOST_BYTES {
            return self.not_constant("its objects are too large");
        }
        match (global, local) {
            (Some(id), _)
                if machine.initialising != Some(id) && (writes || self.globals[id].space != Space::Immutable) =>
            {
                self.not_constant(&format!("`{}` is a variable", self.globals[id].name))
            }
            (Some(id), _) => Ok((&mut self.globals[id].initial, offset)),
            (None, Some((_, memory))) => Ok((memory, offset)),
            (None, None) => self.not_constant("it reaches outside any object"),
        }
    }

    fn read(&mut self, machine: &mut Machine, address: u64, bytes: usize) -> Outcome<u64> {
        let (memory, offset) = self.locate(machine, address, bytes, false)?;
        let bits = (0..bytes)
            .rev()
            .fold(0, |bits, byte| bits << 8 | u64::from(memory.get(offset + byte).copied().unwrap_or(0)));
        let pointers =
            self.globals.get(GlobalId((split(address).0 - 1) as u32)).map_or(&[][..], |global| &global.pointers);
        let pointer = pointers.iter().find(|pointer| pointer.at as usize == offset && bytes == 8);
        Ok(pointer.map_or(bits, |pointer| pointer_to_global(pointer.target).wrapping_add_signed(pointer.offset)))
    }

    fn write(
        &mut self,
        machine: &mut Machine,
        address: u64,
        bytes: usize,
        mut bits: u64,
        is_pointer: bool,
    ) -> Outcome<()> {
        let (number, at) = split(address);
        if let Some(global) = machine.initialising.filter(|global| global.index() as u64 + 1 == number) {
            self.globals[global].pointers.retain(|pointer| i64::from(pointer.at) != at);
            if is_pointer && bits != 0 {
                let (target, offset) = split(std::mem::take(&mut bits));
                let target = target.checked_sub(1).map(|index| GlobalId(index as u32));
                let Some(target) = target.filter(|&id| self.globals.get(id).is_some()) else {
                    return self.not_constant("it keeps the address of a temporary");
                };
                self.globals[global].pointers.push(InitialPointer { at: at as u32, target, offset });
            }
        }
        let (memory, offset) = self.locate(machine, address, bytes, true)?;
        let growth = (offset + bytes).saturating_sub(memory.len());
        memory.resize(memory.len() + growth, 0);
        memory[offset..offset + bytes].copy_from_slice(&bits.to_le_bytes()[..bytes]);
        self.spend(growth / 256)
    }
}

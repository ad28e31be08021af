//! The operators that evaluate only some of their operands.

use super::Sema;
use super::frame::{Form, Item, Location, Operand};
use super::types::Ty;
use crate::ir::{Statement, Type, Value};
use crate::syntax::Outcome;

impl<'a> Sema<'a> {
    /// Runs one arm or the other, and hands each one's operand to `finish`.
    fn branch(
        &mut self,
        condition: Value,
        arms: [Item<'a>; 2],
        mut finish: impl FnMut(&mut Self, Operand<'a>) -> Outcome<()>,
    ) -> Outcome<()> {
        let mut blocks = [Vec::new(), Vec::new()];
        for (block, arm) in blocks.iter_mut().zip(arms) {
            let run = |sema: &mut Self| {
                let operand = sema.release(arm);
                finish(sema, operand)
            };
            ((), *block) = self.block(|sema| sema.full_expression(run))?;
        }
        let [then, otherwise] = blocks;
        self.frame.code.push(Statement::If { condition, then, otherwise });
        Ok(())
    }

    /// The built-in `&&` or `||`.
    pub(super) fn logical(&mut self, operator: &str, left: Operand<'a>, right: Item<'a>) -> Outcome<Operand<'a>> {
        let condition = self.truth(left)?;
        let is_or = operator == "||";
        let decided = Item { operand: self.constant(Ty::BOOL, is_or.into()), designator: None, code: None };
        let arms = if is_or { [decided, right] } else { [right, decided] };
        self.choose_value(condition, arms, Ty::BOOL, true)
    }

    fn choose_value(&mut self, condition: Value, arms: [Item<'a>; 2], ty: Ty, is_direct: bool) -> Outcome<Operand<'a>> {
        if let Some(truth) = self.known(condition) {
            let operand = self.release(arms[usize::from(truth == 0)]);
            return self.convert_as(operand, ty, is_direct);
        }
        if self.class_of(ty).is_some() {
            return self.temporary(ty, |sema, target| {
                sema.branch(condition, arms, |sema, arm| sema.initialise_with(target, ty, arm, false).map(drop))
            });
        }
        let ir_type = self.ir_type(ty);
        let result = self.frame.code.variable(ir_type);
        self.branch(condition, arms, |sema, arm| {
            let converted = sema.convert_as(arm, ty, is_direct)?;
            let (_, value) = sema.rvalue(converted)?;
            sema.frame.code.set(result, value);
            Ok(())
        })?;
        Ok(Operand::value(ty, self.frame.code.get(result)))
    }

    pub(super) fn conditional(&mut self, condition: Value, arms: [Item<'a>; 2]) -> Outcome<Operand<'a>> {
        let [a, b] = arms.map(|arm| arm.operand);
        // Of an object and one of its base class, the result is the base's part of either, and not a copy.
        let shared = match (self.relation(a.ty.bare(), b.ty.bare())?, self.relation(b.ty.bare(), a.ty.bare())?) {
            (Some(_), _) => Some(b.ty.with(a.ty.cv)),
            (_, Some(_)) => Some(a.ty.with(b.ty.cv)),
            _ => None,
        };
        match (a.form, b.form, shared) {
            (Form::Void, Form::Void, _) => self.branch(condition, arms, |_, _| Ok(())).map(|()| Operand::VOID),
            (
                Form::Object(first @ Location { bits: None, .. }, _),
                Form::Object(second @ Location { bits: None, .. }, _),
                Some(ty),
            ) if a.is_lvalue() && b.is_lvalue() => {
                // A base may lie anywhere that suits its own alignment.
                let of_base = if a.ty.is(b.ty) { u32::MAX } else { self.layout(ty)?.1 };
                self.choose_object(condition, arms, ty, first.align.min(second.align).min(of_base))
            }
            _ => {
                let ty = self.common_type(&a, &b)?.ok_or_else(|| {
                    self.failure(format!("{} and {} have no common type", self.describe(&a), self.describe(&b)))
                })?;
                self.choose_value(condition, arms, ty, false)
            }
        }
    }

    /// A scalar is also read in its arm. The address is then mostly unused, and both objects can stay in registers.
    fn choose_object(&mut self, condition: Value, arms: [Item<'a>; 2], ty: Ty, align: u32) -> Outcome<Operand<'a>> {
        if let Some(truth) = self.known(condition) {
            let arm = self.release(arms[usize::from(truth == 0)]);
            if arm.ty.is(ty) {
                return Ok(Operand { ty, ..arm });
            }
            let whole = self.materialise(arm)?;
            return Ok(Operand::lvalue(ty, self.as_base(whole, arm.ty, ty)?));
        }
        let ir_type = self.ir_type(ty);
        let address = self.frame.code.variable(Type::Ptr);
        let value = self.frame.code.variable(ir_type);
        let mut is_read = true;
        self.branch(condition, arms, |sema, arm| {
            let arm = sema.read_now(arm);
            let whole = sema.materialise(arm)?;
            let location = sema.as_base(whole, arm.ty, ty)?;
            sema.frame.code.set(address, location.address);
            location.known.inspect(|&known| sema.frame.code.set(value, known));
            is_read &= location.known.is_some();
            Ok(())
        })?;
        let known = is_read.then(|| self.frame.code.get(value));
        Ok(Operand::lvalue(ty, Location { known, ..Location::new(self.frame.code.get(address), align) }))
    }

    fn common_type(&mut self, a: &Operand<'a>, b: &Operand<'a>) -> Outcome<Option<Ty>> {
        let first = self.decayed(a.ty).bare();
        let second = self.decayed(b.ty).bare();
        Ok(match () {
            () if first.is(Ty::VOID) || second.is(Ty::VOID) => None,
            () if first == second => Some(first),
            () if self.class_of(first).or(self.class_of(second)).is_some() => {
                match (self.conversion(a, second, true)?, self.conversion(b, first, true)?) {
                    (Some(_), None) => Some(second),
                    (None, Some(_)) => Some(first),
                    _ => None,
                }
            }
            () => self.common_number(first, second).or(self.common_pointer(a, b)?),
        })
    }
}

//! Pointers to members.
//!
//! One to a field holds the field's offset plus one, and one to a function holds that function's number. So null is
//! zero for both, which is not how the host holds them.

use super::frame::{Category, Form, Operand};
use super::scopes::{Entity, Wanted};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema};
use crate::ir::{FunctionId, Op, Type, Value};
use crate::syntax::Outcome;
use crate::syntax::ast::{Expr, Path};

impl<'a> Sema<'a> {
    /// The class and the member's type.
    pub(super) fn member_pointer(&self, ty: Ty) -> Option<(Ty, Ty)> {
        if let Kind::MemberPointer { class, member } = self.kind(ty) { Some((class, member)) } else { None }
    }

    /// `&Class::name`, unless the name is not that of a member that needs an object.
    pub(super) fn address_of_member(&mut self, path: &Path<'a>, scope: ScopeId) -> Outcome<Option<Operand<'a>>> {
        let (class, member, bits) = match self.resolve(path, scope, Wanted::Anything)? {
            Entity::Field(class, field) if field.bits.is_none() => {
                (self.classes[class].ty, field.ty, u64::from(field.offset) + 1)
            }
            entity @ Entity::Functions(overloads) => {
                let needs_object = |id: &_| self.overloads[*id].needs_object();
                if !overloads.iter().any(needs_object) {
                    return Ok(None);
                }
                let (Form::Functions(callee), [only]) =
                    (self.entity_operand(entity, path, None, scope)?.form, overloads)
                else {
                    return self.fail(format!("a pointer to the overloaded `{}` is not supported", path.last.name));
                };
                let routine = self.written_instance(*only, &callee)?;
                let member = self.type_of_routine(routine)?;
                let routine = self.dispatched(routine)?;
                (self.routines[routine].this.unwrap_or(Ty::VOID), member, self.number_of_function(routine))
            }
            _ => return Ok(None),
        };
        let ty = self.intern(Kind::MemberPointer { class, member });
        Ok(Some(self.constant(ty, bits)))
    }

    /// Whether one type of pointer to a member converts to another with no change to its bits.
    pub(super) fn widens_member_pointer(&mut self, from: Ty, to: Ty) -> Outcome<bool> {
        let (Some(from), Some(to)) = (self.member_pointer(from), self.member_pointer(to)) else { return Ok(false) };
        let is_at_start = self.base_within(to.0, from.0)?.is_some_and(|base| base.offset == 0);
        let is_same_call = !self.is_function(from.1) || from.0.is(to.0);
        Ok(is_at_start && is_same_call && from.0.cv == to.0.cv && from.1.is(to.1) && to.1.cv.includes(from.1.cv))
    }

    /// The two sides of `.*` or `->*`: the part of the object that has the member, the member's type, and the pointer.
    fn selection(
        &mut self,
        operator: &str,
        [object, pointer]: [&'a Expr<'a>; 2],
        scope: ScopeId,
    ) -> Outcome<(Operand<'a>, Ty, Value)> {
        let mut object = self.evaluate(object, scope)?;
        if operator == "->*" {
            object = self.dereference(object)?;
        }
        let (ty, bits) = self.evaluate(pointer, scope).and_then(|pointer| self.rvalue(pointer))?;
        match self.member_pointer(ty) {
            Some((class, member)) if self.relation(object.ty, class)?.is_some() => {
                let whole = self.materialise(object)?;
                let category = if object.is_lvalue() { Category::Lvalue } else { Category::Xvalue };
                let form = Form::Object(self.as_base(whole, object.ty, class)?, category);
                Ok((Operand { ty: class.with(object.ty.cv), form }, member, bits))
            }
            _ => self.fail(format!("`{}` does not point at a member of {}", self.spell(ty), self.describe(&object))),
        }
    }

    pub(super) fn selected_field(
        &mut self,
        operator: &str,
        sides: [&'a Expr<'a>; 2],
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let (object, member, index) = self.selection(operator, sides, scope)?;
        let (Form::Object(whole, category), false) = (object.form, self.is_function(member)) else {
            return self.fail("a member function has to be called");
        };
        let code = &mut self.frame.code;
        let past = code.emit(Type::Ptr, Op::Element { base: whole.address, index, stride: 1, signed: true });
        let address = code.offset(past, -1);
        Ok(Operand { ty: member.with(object.ty.cv), form: Form::Object(self.pointed_at(address, member)?, category) })
    }

    pub(super) fn call_selected(
        &mut self,
        operator: &str,
        sides: [&'a Expr<'a>; 2],
        args: &'a [Expr<'a>],
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let (object, member, number) = self.selection(operator, sides, scope)?;
        let args = self.arguments(args, scope)?;
        let Kind::Function { result, params } = self.kind(member) else {
            return self.fail("put the member in a variable before calling it");
        };
        if params.len() != args.len() {
            return self.fail(format!("this function takes {} arguments", params.len()));
        }
        if let Some(routine) = self.known(number).and_then(|bits| self.pointed_function(bits)) {
            return self.invoke(routine, Some(object), &args);
        }
        let params = self.params_with_object(object.ty, params);
        let ty = self.intern(Kind::Function { result, params });
        let pointer = Operand::value(self.pointer_to(ty), number);
        let this = Operand::value(params[0], self.materialise(object)?.address);
        let dispatcher = self.dispatcher(ty, result, params);
        self.invoke(dispatcher, None, &[&[pointer, this], &args[..]].concat())
    }

    fn params_with_object(&mut self, class: Ty, params: &[Ty]) -> &'a [Ty] {
        let this = self.pointer_to(class.bare());
        self.keep_all(&[&[this], params].concat())
    }

    /// A function's type as a call through a pointer sees it, with any object as its first parameter.
    pub(super) fn called_type(&mut self, routine: FunctionId) -> Outcome<Ty> {
        let Some(class) = self.routines[routine].this else { return self.type_of_routine(routine) };
        let result = self.result_of(routine)?;
        let params = self.params_with_object(class, self.routines[routine].params);
        Ok(self.intern(Kind::Function { result, params }))
    }

    /// Whether a value of the type is or holds a pointer to a member.
    pub(super) fn holds_member_pointer(&self, ty: Ty) -> bool {
        match self.kind(self.innermost(ty)) {
            Kind::MemberPointer { .. } => true,
            Kind::Class(class) => self.classes[class].holds_member_pointer,
            _ => false,
        }
    }
}

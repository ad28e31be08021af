//! Operators: finding an overload, and else the built-in meaning.

use super::frame::{Form, Location, Operand};
use super::overloads::Attempt;
use super::routines::Implicit;
use super::scopes::{Entity, Query, Wanted};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema};
use crate::ir::{Unary, Value};
use crate::syntax::ast::At;
use crate::syntax::{Outcome, attempt};

/// The operator that a compound assignment applies, which is empty for a plain one.
pub(super) fn assigned_with(operator: &str) -> Option<&str> {
    operator.strip_suffix('=').filter(|_| !matches!(operator, "==" | "!=" | "<=" | ">="))
}

impl<'a> Sema<'a> {
    /// Calls the function that overloads an operator, if one fits.
    pub(super) fn overloaded(
        &mut self,
        operator: &str,
        operands: &[Operand<'a>],
        scope: ScopeId,
    ) -> Outcome<Option<Operand<'a>>> {
        let has_class = operands.iter().any(|operand| self.class_of(operand.ty).is_some());
        if !has_class && operands.iter().all(|operand| self.enum_of(operand.ty).is_none()) {
            return Ok(None);
        }
        for class in operands.iter().filter_map(|operand| self.class_of(operand.ty)).collect::<Vec<_>>() {
            self.complete(class)?;
        }
        let name = &*self.arena.alloc_str(&["operator", operator].concat());
        let object = operands[0];
        let args = &operands[1..];
        let mut candidates = Vec::new();
        if let Some(class) = self.class_of(object.ty) {
            let call = Attempt { object: Some(&object), ..Attempt::of(args) };
            let query = Query::anywhere(name);
            // Every class has an assignment of its own, which hides those of its bases.
            let found = if operator == "=" {
                self.own(self.classes[class].scope, query)
            } else {
                self.in_class(class, query, true)
            };
            if let Some(Entity::Functions(members)) = found {
                self.add_candidates(members, &call, &mut candidates)?;
            }
            for moves in [false, true].into_iter().filter(|_| operator == "=") {
                if !self.classes[class].own.assign {
                    let routine = self.implicit(class, Implicit::Assign { moves });
                    candidates.extend(self.candidate(routine, &call)?);
                }
            }
        }
        if !matches!(operator, "=" | "[]" | "()" | "->") {
            let visible = self.lookup(scope, Query { name, before: At::MAX, wanted: Wanted::FreeFunction });
            let associated = self.associated(name, operands.iter().map(|operand| operand.ty));
            if let Some(Entity::Functions(free)) = self.merge(visible, associated) {
                let call = Attempt { may_convert: has_class, ..Attempt::of(operands) };
                self.add_candidates(free, &call, &mut candidates)?;
            }
        }
        if !has_class {
            // The built-in operator wins unless the overload is for the enumeration itself.
            let takes_enum = |ty: &Ty| self.enum_of(self.referent(*ty).unwrap_or(*ty)).is_some();
            candidates.retain(|candidate| self.routines[candidate.routine].params.iter().any(takes_enum));
        }
        match self.choose(name, candidates, operands)? {
            Some(routine) if self.routines[routine].params.len() < operands.len() || operator == "()" => {
                self.invoke(routine, Some(object), args).map(Some)
            }
            Some(routine) => self.invoke(routine, None, operands).map(Some),
            None => Ok(None),
        }
    }

    /// Reads a scalar now, so that later side effects do not change it.
    pub(super) fn read_now(&mut self, mut operand: Operand<'a>) -> Operand<'a> {
        let is_scalar = matches!(self.kind(operand.ty), Kind::Pointer(_)) || self.number(operand.ty).is_some();
        if let (Form::Object(location, _), true) = (&mut operand.form, is_scalar && !operand.ty.cv.is_volatile) {
            location.known = Some(self.load(*location, operand.ty));
        }
        operand
    }

    pub(super) fn binary(
        &mut self,
        operator: &str,
        left: Operand<'a>,
        right: Operand<'a>,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        if let (Form::Object(target, _), Form::Object(source, _), Some(class)) =
            (left.form, right.form, self.class_of(left.ty))
            && operator == "="
            && right.ty.is(left.ty)
            && !left.ty.cv.is_const
        {
            self.require_complete(class)?;
            let declared = self.own(self.classes[class].scope, Query::anywhere("operator="));
            if !self.classes[class].nontrivial.assign && declared.is_none() {
                self.fill(target, left.ty, Some((source, right.ty)))?;
                return Ok(Operand::lvalue(left.ty, target));
            }
        }
        if let Some(result) = self.overloaded(operator, &[left, right], scope)? {
            return Ok(result);
        }
        if matches!(operator, "==" | "!=")
            && let Some(is_equal) = self.implied_equality(operator, left, right, scope)?
        {
            return if operator == "==" { Ok(is_equal) } else { self.prefix("!", is_equal, scope) };
        }
        match assigned_with(operator) {
            Some("") if self.class_of(left.ty).is_some() => Err(self.cannot_convert(&right, left.ty)),
            Some("") => {
                let converted = self.convert(right, left.ty.bare())?;
                let (_, value) = self.rvalue(converted)?;
                self.assign(left, value)
            }
            Some(applied) => {
                let right = self.scalar(right, left.ty)?;
                let old = self.rvalue(left)?;
                let result = self.arithmetic_binary(applied, old, right)?;
                self.assign_result(left, result)
            }
            None if operator == "," => Ok(right),
            None if matches!(operator, "&&" | "||") => {
                let held = super::frame::Item { operand: right, designator: None, code: None };
                self.logical(operator, left, held)
            }
            None => {
                let (left, right) = (self.scalar(left, right.ty)?, self.scalar(right, left.ty)?);
                self.arithmetic_binary(operator, left, right)
            }
        }
    }

    /// Whether two operands are equal, by one of C++20's rules for a class that has no such operator written out.
    fn implied_equality(
        &mut self,
        operator: &str,
        left: Operand<'a>,
        right: Operand<'a>,
        scope: ScopeId,
    ) -> Outcome<Option<Operand<'a>>> {
        let Some(class) = self.class_of(left.ty).or(self.class_of(right.ty)) else { return Ok(None) };
        if self.classes[class].has_default_equality && left.ty.is(right.ty) {
            let objects = [self.materialise(left)?, self.materialise(right)?];
            return self.parts_are_equal(left.ty, objects, scope).map(|value| Some(Operand::value(Ty::BOOL, value)));
        }
        // Before C++20, a conversion leads to the built-in operator.
        if !self.conversion_functions(self.classes[class].ty)?.is_empty() {
            return Ok(None);
        }
        let written = if operator == "!=" { self.overloaded("==", &[left, right], scope)? } else { None };
        written.map_or_else(|| self.overloaded("==", &[right, left], scope), |result| Ok(Some(result)))
    }

    fn parts_are_equal(&mut self, ty: Ty, objects: [Location; 2], scope: ScopeId) -> Outcome<Value> {
        let parts = match self.kind(ty) {
            Kind::Array(element, length) => {
                let stride = self.size_of(element)?;
                (0..length.unwrap_or(0)).map(|index| (element, index * stride, None)).collect()
            }
            Kind::Class(class) => {
                let class = &self.classes[class];
                let bases = class.bases().map(|base| (self.classes[base.class].ty, base.offset, None));
                bases.chain(class.fields.iter().map(|field| (field.ty, field.offset, field.bits))).collect()
            }
            _ => Vec::new(),
        };
        let mut all = self.frame.code.constant(crate::ir::Type::Bool, 1);
        for (ty, offset, bits) in parts {
            let [left, right] = objects.map(|object| Location { bits, ..self.at_offset(object, offset) });
            let is_equal = self.nested(|sema| match sema.is_array(ty) {
                true => sema.parts_are_equal(ty, [left, right], scope),
                false => {
                    let result = sema.binary("==", Operand::lvalue(ty, left), Operand::lvalue(ty, right), scope)?;
                    sema.truth(result)
                }
            })?;
            all = self.frame.code.binary(crate::ir::Binary::And, all, is_equal);
        }
        Ok(all)
    }

    fn assign(&mut self, target: Operand<'a>, value: Value) -> Outcome<Operand<'a>> {
        match target.form {
            _ if target.ty.cv.is_const => self.fail(format!("{} cannot be changed", self.describe(&target))),
            Form::Object(location, _) if target.is_lvalue() && !self.is_array(target.ty) => {
                self.store(location, target.ty, value);
                Ok(Operand::lvalue(target.ty, Location { known: location.bits.is_none().then_some(value), ..location }))
            }
            _ => self.fail(format!("this {} cannot be assigned to", self.describe(&target))),
        }
    }

    fn assign_result(&mut self, target: Operand<'a>, result: Operand<'a>) -> Outcome<Operand<'a>> {
        if self.pointee(result.ty).is_some() != self.pointee(target.ty).is_some() {
            return Err(self.cannot_convert(&result, target.ty));
        }
        let (ty, value) = self.rvalue(result)?;
        let value = self.convert_scalar(value, ty, target.ty)?;
        self.assign(target, value)
    }

    /// `++` or `--`.
    pub(super) fn step(
        &mut self,
        operator: &str,
        is_postfix: bool,
        target: Operand<'a>,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let operands = [target, self.constant(Ty::INT, (!is_postfix).into())];
        if let Some(result) = self.overloaded(operator, &operands[..1 + usize::from(is_postfix)], scope)? {
            return Ok(result);
        }
        let old = self.rvalue(target)?;
        let one = self.frame.code.word(1);
        let result = self.arithmetic_binary(&operator[..1], old, (Ty::INT, one))?;
        let new = self.assign_result(target, result)?;
        Ok(if is_postfix { Operand::value(old.0, old.1) } else { new })
    }

    pub(super) fn prefix(&mut self, operator: &str, operand: Operand<'a>, scope: ScopeId) -> Outcome<Operand<'a>> {
        if matches!(operator, "++" | "--") {
            return self.step(operator, false, operand, scope);
        }
        if let Some(result) = self.overloaded(operator, &[operand], scope)? {
            return Ok(result);
        }
        match (operator, operand.form) {
            ("&", Form::Object(Location { address, bits: None, .. }, _)) if operand.is_lvalue() => {
                Ok(Operand::value(self.pointer_to(operand.ty), address))
            }
            // A function is held as its pointer from the start.
            ("&", Form::Functions(_)) => Ok(operand),
            ("&", _) if self.pointee(operand.ty).is_some_and(|to| self.is_function(to)) => Ok(operand),
            ("&", _) => self.fail(format!("this {} has no address", self.describe(&operand))),
            ("*", _) => self.dereference(operand),
            ("!", _) => {
                let truth = self.truth(operand)?;
                Ok(Operand::value(Ty::BOOL, self.frame.code.unary(Unary::Not, crate::ir::Type::Bool, truth)))
            }
            _ => {
                let scalar = self.scalar(operand, Ty::INT)?;
                self.arithmetic_unary(operator, scalar)
            }
        }
    }

    /// An object that a pointer or reference leads to is taken to be aligned as its type is.
    pub(super) fn pointed_at(&mut self, address: Value, ty: Ty) -> Outcome<Location> {
        Ok(Location::new(address, attempt(self.align_of(ty))?.unwrap_or(1)))
    }

    pub(super) fn dereference(&mut self, pointer: Operand<'a>) -> Outcome<Operand<'a>> {
        let (ty, address) = self.scalar(pointer, Ty::VOID)?;
        match self.pointee(ty) {
            Some(to) if self.is_function(to) => Ok(Operand::value(ty, address)),
            Some(to) if !to.is(Ty::VOID) => Ok(Operand::lvalue(to, self.pointed_at(address, to)?)),
            _ => self.fail(format!("`{}` does not point at an object", self.spell(ty))),
        }
    }

    pub(super) fn index(&mut self, array: Operand<'a>, index: Operand<'a>, scope: ScopeId) -> Outcome<Operand<'a>> {
        if let Some(result) = self.overloaded("[]", &[array, index], scope)? {
            return Ok(result);
        }
        let base = self.scalar(array, Ty::VOID)?;
        let steps = self.scalar(index, Ty::INT)?;
        let pointer = self.arithmetic_binary("+", base, steps)?;
        let mut element = self.dereference(pointer)?;
        // An array's own alignment may be less than its type's, in a packed struct, or more.
        if let (Form::Object(whole, _), Form::Object(part, _), true) =
            (array.form, &mut element.form, self.is_array(array.ty))
        {
            let stride = u64::from(self.size_of(element.ty)?);
            let offset = self.known(steps.1).map_or(stride, |steps| steps.wrapping_mul(stride));
            part.align = 1 << (u64::from(whole.align) | offset).trailing_zeros();
        }
        Ok(element)
    }
}

//! Lambdas, as classes that hold their captures and have a call operator.

use super::frame::{Callee, Item, Operand};
use super::locals::{Home, LocalVariable};
use super::scopes::{Entity, Query};
use super::types::Ty;
use super::{ClassId, ScopeId, Sema};
use crate::syntax::Outcome;
use crate::syntax::ast::{Capture, Cv, Lambda, TypeExpr};

/// A closure while its fields are chosen.
struct Closure<'a> {
    class: ClassId,
    /// What a copied variable gains inside the call.
    cv: Cv,
    /// The type, offset and first value of each field.
    fields: Vec<(Ty, u32, Item<'a>)>,
}

impl<'a> Sema<'a> {
    pub(super) fn lambda(&mut self, lambda: &'a Lambda<'a>, scope: ScopeId) -> Outcome<Operand<'a>> {
        let class = self.new_class("(lambda)", scope);
        self.classes[class].is_closure = true;
        let inner = self.classes[class].scope;
        let mut closure = Closure { class, cv: lambda.call.ty.cv, fields: Vec::new() };

        // A name that the body declares for itself may be captured too, which changes nothing.
        let mut captures = lambda.captures.to_vec();
        if let Some(by_reference) = lambda.default_by_reference {
            let names = lambda.mentions.iter().map(|&name| (name, by_reference)).chain([("this", true)]);
            let implicit = names.filter(|(name, _)| lambda.captures.iter().all(|capture| capture.name != *name));
            captures.extend(implicit.map(|(name, by_reference)| Capture { name, by_reference, init: None }));
        }
        for capture in captures {
            if let Some(entity) = self.capture(&mut closure, capture, scope)? {
                self.bind(inner, capture.name, 0, entity);
            }
        }
        self.add_overload(lambda.call, inner, inner, Some(class));
        self.finish_class(class, 1)?;
        self.temporary(self.classes[class].ty, |sema, object| {
            closure.fields.into_iter().try_for_each(|(ty, offset, value)| {
                let target = sema.at_offset(object, offset);
                let value = sema.release(value);
                sema.initialise_with(target, ty, value, true).map(drop)
            })
        })
    }

    /// The call operator, if this is the type of a lambda that captures nothing.
    pub(super) fn as_function(&self, ty: Ty) -> Option<Callee<'a>> {
        let class =
            Some(&self.classes[self.class_of(ty)?]).filter(|class| class.is_closure && class.fields.is_empty())?;
        let Entity::Functions(overloads) = self.own(class.scope, Query::anywhere("operator()"))? else { return None };
        Some(Callee { name: class.name, overloads, explicit: None, object: None, is_qualified: false })
    }

    fn capture(
        &mut self,
        closure: &mut Closure<'a>,
        capture: Capture<'a>,
        scope: ScopeId,
    ) -> Outcome<Option<Entity<'a>>> {
        if let Some(init) = capture.init {
            let value = self.held(init, scope)?;
            let ty = if capture.by_reference {
                value.operand.ty
            } else {
                self.deduce_auto(&TypeExpr::Auto, &value.operand, scope)?
            };
            return self
                .capture_value(closure, ty, value, capture.by_reference)
                .map(|local| Some(Entity::Local(local)));
        }
        if let ("this", Some(this)) = (capture.name, self.frame.this) {
            let value = self.hold(|_| Ok(this))?;
            return self
                .capture_value(closure, this.ty, value, capture.by_reference)
                .map(|local| Some(Entity::Local(local)));
        }
        let found = self.lookup(scope, Query::anywhere(capture.name));
        let mut variable = |entity: &Entity<'a>| match *entity {
            Entity::Local(local) if self.is_reachable(&local) => {
                let value = self.hold(|sema| sema.local_operand(local, capture.name))?;
                let captured = self.capture_value(closure, value.operand.ty, value, capture.by_reference)?;
                Ok(Entity::Local(LocalVariable { constant: local.constant, ..captured }))
            }
            entity => Ok(entity),
        };
        Ok(match found {
            Some(local @ Entity::Local(_)) => Some(variable(&local)?),
            Some(Entity::Pack(members, index)) => {
                let members: Vec<_> = members.iter().map(variable).collect::<Outcome<_>>()?;
                Some(Entity::Pack(self.keep_all(&members), index))
            }
            _ => None,
        })
    }

    fn capture_value(
        &mut self,
        closure: &mut Closure<'a>,
        ty: Ty,
        value: Item<'a>,
        by_reference: bool,
    ) -> Outcome<LocalVariable> {
        let stored = if by_reference { self.reference_to(ty, false) } else { ty };
        let offset = self.add_capture(closure.class, stored)?;
        let align = self.align_of(stored)?;
        closure.fields.push((stored, offset, value));
        let declared = if by_reference { ty } else { ty.with(closure.cv) };
        let home = Home::Closure(closure.class, offset);
        Ok(LocalVariable { declared, home, is_indirect: by_reference, align, constant: None })
    }
}

//! Names and members as operands.

use super::classes::Field;
use super::frame::{Callee, Category, Form, Operand};
use super::scopes::{Entity, Query, Wanted};
use super::types::Ty;
use super::{ClassId, ScopeId, Sema};
use crate::syntax::ast::{Body, Cv, Expr, ExprKind, Path};
use crate::syntax::{Outcome, attempt};

impl<'a> Sema<'a> {
    /// `object` is what stood before the dot, if anything did.
    pub(super) fn entity_operand(
        &mut self,
        entity: Entity<'a>,
        path: &Path<'a>,
        object: Option<Operand<'a>>,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let name = path.last.name;
        let operand = match entity {
            Entity::Constant(ty, bits) => self.constant(ty, bits),
            Entity::Local(local) => self.local_operand(local, name)?,
            Entity::Static(id) => self.static_operand(id)?,
            Entity::Field(class, field) => {
                let object = match self.object_for(class, object)? {
                    Some(object) => object,
                    None => {
                        self.refuse(format!("`{name}` is a member, and there is no object here"));
                        self.imaginary(self.classes[class].ty)
                    }
                };
                self.field(object, class, field)?
            }
            // This is also how a host variable hides a name of an outer scope.
            Entity::Functions(&[only]) if matches!(self.overloads[only].decl.body, Body::Delete) => {
                return self.fail(format!("`{name}` is deleted"));
            }
            Entity::Functions(overloads) => {
                let explicit = path.last.args.map(|args| self.template_args(args, scope)).transpose()?;
                let explicit = explicit.map(|args| self.keep_all(&args));
                let class = overloads.first().and_then(|&id| self.overloads[id].class);
                let object = class.map(|class| self.object_for(class, object)).transpose()?.flatten();
                let object = object.map(|object| self.keep(object));
                Operand {
                    ty: Ty::VOID,
                    form: Form::Functions(Callee {
                        name,
                        overloads,
                        explicit,
                        object,
                        is_qualified: path.is_qualified(),
                    }),
                }
            }
            Entity::Template(_) => return self.fail(format!("`{name}` needs template arguments")),
            _ => return self.fail(format!("`{name}` is not a value")),
        };
        Ok(operand)
    }

    /// The given object or else `*this`, if it has the members of `class`.
    fn object_for(&mut self, class: ClassId, object: Option<Operand<'a>>) -> Outcome<Option<Operand<'a>>> {
        let Some(object) = object.or(self.frame.this) else { return Ok(None) };
        Ok(self.relation(object.ty, self.classes[class].ty)?.map(|_| object))
    }

    pub(super) fn field(&mut self, object: Operand<'a>, class: ClassId, field: &Field<'a>) -> Outcome<Operand<'a>> {
        let whole = self.materialise(object)?;
        let owner = self.as_base(whole, object.ty, self.classes[class].ty)?;
        let location = self.field_location(owner, field);
        if let Some(to) = self.referent(field.ty) {
            let address = self.load(location, field.ty);
            return Ok(Operand::lvalue(to, self.pointed_at(address, to)?));
        }
        let cv = if field.is_mutable { object.ty.cv.without(Cv::CONST) } else { object.ty.cv };
        let category = if object.is_lvalue() { Category::Lvalue } else { Category::Xvalue };
        Ok(Operand { ty: field.ty.with(cv), form: Form::Object(location, category) })
    }

    /// The object whose member is meant.
    pub(super) fn member_owner(
        &mut self,
        object: &'a Expr<'a>,
        is_arrow: bool,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let mut object = self.evaluate(object, scope)?;
        if !is_arrow {
            return Ok(object);
        }
        while let Some(next) = self.overloaded("->", &[object], scope)? {
            self.spend(1024)?;
            object = next;
        }
        self.dereference(object)
    }

    pub(super) fn member_entity(
        &mut self,
        object: &'a Expr<'a>,
        is_arrow: bool,
        name: &'a Path<'a>,
        scope: ScopeId,
    ) -> Outcome<(Operand<'a>, Entity<'a>)> {
        let object = self.member_owner(object, is_arrow, scope)?;
        let entity = self.member_named(&object, name, scope)?;
        let absent = || self.failure(format!("{} has no member `{}`", self.describe(&object), name.last.name));
        Ok((object, entity.ok_or_else(absent)?))
    }

    pub(super) fn member_named(
        &mut self,
        object: &Operand<'a>,
        name: &Path<'a>,
        scope: ScopeId,
    ) -> Outcome<Option<Entity<'a>>> {
        let Some(class) = self.class_of(object.ty) else { return Ok(None) };
        self.complete(class)?;
        let found = match name.is_qualified() {
            true => match attempt(self.find(name, scope, Wanted::Anything))? {
                Some(found) => found,
                None => self.find(name, self.classes[class].scope, Wanted::Anything)?,
            },
            false => self.in_class(class, Query::anywhere(name.last.name), true),
        };
        found.map(|entity| self.settle(entity, name, scope)).transpose()
    }

    pub(super) fn member(
        &mut self,
        object: &'a Expr<'a>,
        is_arrow: bool,
        name: &'a Path<'a>,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        if let (ExprKind::Name(path), false, axis @ ("x" | "y" | "z")) = (object.kind, is_arrow, name.last.name)
            && let Some(Entity::Static(id)) = self.find(path, scope, Wanted::Anything)?
            && let Some(position) = self.statics[id].position
        {
            return Ok(self.position(position, axis.as_bytes()[0] - b'x'));
        }
        let (object, entity) = self.member_entity(object, is_arrow, name, scope)?;
        self.entity_operand(entity, name, Some(object), scope)
    }
}

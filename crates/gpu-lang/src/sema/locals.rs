//! Variables of functions.

use super::deduce::unqualified;
use super::frame::{Cleanup, Form, Item, Location, Operand};
use super::scopes::Entity;
use super::scopes::{GLOBAL, Query};
use super::templates::Arg;
use super::types::{Kind, Ty};
use super::{ClassId, ScopeId, Sema, StaticId};
use crate::ir::{Object, Op};
use crate::syntax::ast::{At, Path};
use crate::syntax::ast::{Cv, Expr, ExprKind, Init, TypeExpr, VariableDecl};
use crate::syntax::{Outcome, attempt};

/// Ends the refusal of another function's variable. A constant may name one, as long as it does not read it.
pub(super) const OUT_OF_REACH: &str = "is not a constant, and is not captured";

#[derive(Debug, Clone, Copy)]
pub(super) enum Home {
    /// An object of the frame with this id.
    Frame(u32, Object),
    /// At an offset in a closure.
    Closure(ClassId, u32),
    /// A parameter as its function's signature sees it.
    Nowhere,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct LocalVariable {
    pub declared: Ty,
    pub home: Home,
    /// Whether its home holds a pointer to it.
    pub is_indirect: bool,
    /// What the address of its home is a multiple of.
    pub align: u32,
    /// If it is `const`, the constant that it may turn out to be.
    pub constant: Option<StaticId>,
}

impl LocalVariable {
    pub fn unreachable(declared: Ty) -> Self {
        Self { declared, home: Home::Nowhere, is_indirect: false, align: 1, constant: None }
    }
}

impl<'a> Sema<'a> {
    pub(super) fn is_reachable(&self, local: &LocalVariable) -> bool {
        match local.home {
            Home::Frame(frame, _) => frame == self.frame.id,
            Home::Closure(class, _) => self.frame.closure.is_some_and(|(current, _)| current == class),
            Home::Nowhere => false,
        }
    }

    pub(super) fn local_operand(&mut self, local: LocalVariable, name: &str) -> Outcome<Operand<'a>> {
        let ty = self.referent(local.declared).unwrap_or(local.declared);
        let home = match (local.home, self.frame.closure) {
            (Home::Frame(_, object), _) if self.is_reachable(&local) => self.address_of(object, local.align),
            (Home::Closure(_, offset), Some((_, closure))) if self.is_reachable(&local) => {
                Location::new(self.frame.code.offset(closure, offset.into()), local.align)
            }
            _ => {
                if let Some(Some(constant)) = local.constant.map(|id| attempt(self.static_operand(id))).transpose()? {
                    return Ok(constant);
                }
                self.refuse(format!("`{name}` {OUT_OF_REACH}"));
                return Ok(self.imaginary(ty));
            }
        };
        if !local.is_indirect {
            return Ok(Operand::lvalue(ty, home));
        }
        let address = self.load(home, Ty::NULLPTR);
        Ok(Operand::lvalue(ty, self.pointed_at(address, ty)?))
    }

    /// A variable that is another name for an object.
    pub(super) fn alias_for(&mut self, name: &str, operand: Operand<'a>) -> Outcome<Entity<'a>> {
        let location = self.materialise(operand)?;
        if location.bits.is_some() {
            return self.fail(format!("`{name}` would be a name for a bit-field, which is not supported"));
        }
        let (local, home) = self.new_local(name, 8, 8);
        self.store(home, Ty::NULLPTR, location.address);
        let home = Home::Frame(self.frame.id, Object::Local(local));
        Ok(Entity::Local(LocalVariable { declared: operand.ty, home, is_indirect: true, align: 8, constant: None }))
    }

    /// Works out a variable's type, has `allocate` give it a place of some alignment, and initialises it.
    /// `value` stands in for the initialiser. Returns the type with an array's length filled in.
    pub(super) fn initialise_variable(
        &mut self,
        decl: &'a VariableDecl<'a>,
        value: Option<Item<'a>>,
        scope: ScopeId,
        allocate: impl FnOnce(&mut Self, Ty, u32) -> Location,
    ) -> Outcome<(Ty, Location)> {
        let sole = match decl.init {
            Init::Braced(Expr { kind: ExprKind::List([only]), .. }) | Init::Direct([only]) => Some(only),
            Init::Copy(only) => Some(only),
            _ => None,
        };
        let template = self.placeholder(unqualified(decl.ty), scope)?;
        let value = match (template, sole.filter(|_| value.is_none() && decl.ty.has_auto())) {
            (Some(template), _) => Some(self.hold(|sema| sema.deduced_construction(template, decl.init, scope))?),
            (None, Some(sole)) => Some(self.held(sole, scope)?),
            (None, None) => value,
        };
        let mut ty = match (decl.ty, sole, value) {
            (TypeExpr::Qualified(_, cv), _, Some(value)) if template.is_some() => value.operand.ty.with(*cv),
            (_, _, Some(value)) if template.is_some() => value.operand.ty,
            (TypeExpr::DecltypeAuto, Some(sole), _) => self.decltype(sole, scope)?,
            // `auto [a, b] = array` copies the array.
            (_, _, Some(value))
                if decl.path.last.name.is_empty()
                    && decl.ty.has_auto()
                    && self.is_array(value.operand.ty)
                    && !matches!(decl.ty, TypeExpr::Reference { .. }) =>
            {
                value.operand.ty
            }
            (pattern, _, Some(value)) if pattern.has_auto() => self.deduce_auto(pattern, &value.operand, scope)?,
            _ => self.resolve_type(decl.ty, scope)?,
        };
        if decl.specifiers.is_constexpr {
            ty = self.qualify(ty, Cv::CONST);
        }
        let requested = self.requested_align(decl.specifiers.align, scope)?.unwrap_or(1);
        let align = self.align_of(ty)?.max(self.written_align(decl.ty, ty, scope)?).max(requested);
        let location = allocate(self, ty, align);
        let ty = match value {
            Some(value) => {
                let value = self.release(value);
                self.initialise_with(location, ty, value, false)?
            }
            None if decl.specifiers.is_shared => ty,
            None => self.initialise(location, ty, decl.init, scope)?,
        };
        Ok((ty, location))
    }

    /// Declares a variable of a block, and returns what its name means.
    pub(super) fn declare_local(
        &mut self,
        decl: &'a VariableDecl<'a>,
        value: Option<Item<'a>>,
        scope: ScopeId,
    ) -> Outcome<Entity<'a>> {
        let name = decl.path.last.name;
        let at = decl.path.at;
        let specifiers = decl.specifiers;
        let is_static = specifiers.is_static || specifiers.is_extern || specifiers.is_constexpr || specifiers.is_shared;
        let entity = if is_static || specifiers.is_constant {
            Entity::Static(self.new_static(decl, scope))
        } else {
            self.full_expression(|sema| sema.automatic(decl, value, scope))?
        };
        self.bind(scope, name, at, entity);
        if decl.is_anonymous {
            let whole = self.entity_operand(entity, &decl.path, None, scope)?;
            let Some(class) = self.class_of(whole.ty) else { return Ok(entity) };
            for field in
                self.classes[class].fields.iter().flat_map(|field| self.named_fields(field)).collect::<Vec<_>>()
            {
                let part = self.field(whole, class, field)?;
                let part = self.alias_for(field.name, part)?;
                self.bind(scope, field.name, at, part);
            }
        }
        Ok(entity)
    }

    fn automatic(
        &mut self,
        decl: &'a VariableDecl<'a>,
        value: Option<Item<'a>>,
        scope: ScopeId,
    ) -> Outcome<Entity<'a>> {
        let name = decl.path.last.name;
        let temporaries = self.frame.temporaries.len();
        let mut variable = LocalVariable::unreachable(Ty::VOID);
        let (ty, location) = self.initialise_variable(decl, value, scope, |sema, declared, align| {
            let (local, location) = sema.new_local(name, 0, align);
            let home = Home::Frame(sema.frame.id, Object::Local(local));
            let is_indirect = sema.referent(declared).is_some();
            variable = LocalVariable { declared, home, is_indirect, align, constant: None };
            // Its own initialiser may name it.
            sema.bind(scope, name, decl.path.at, Entity::Local(variable));
            location
        })?;
        if let Op::AddressOf(Object::Local(local)) = *self.frame.code.function.op(location.address) {
            self.frame.code.function.locals[local].size = self.size_of(ty)?;
        }
        if let Some(to) = self.referent(ty) {
            // A temporary lives as long as the reference that is bound to it.
            let made = &self.frame.temporaries[temporaries..];
            if let Some(last) = made.last().copied()
                && self.relation(last.ty, to)?.is_some()
            {
                self.frame.temporaries.pop();
                self.frame.variables.push(last);
            }
        } else if self.has_destructor(ty) {
            self.frame.variables.push(Cleanup { address: location.address, ty });
        }
        let may_be_constant = ty.cv == Cv::CONST && value.is_none() && !matches!(decl.init, Init::None);
        let constant = may_be_constant.then(|| self.new_static(decl, scope));
        Ok(Entity::Local(LocalVariable { declared: ty, constant, ..variable }))
    }

    pub(super) fn declare_bindings(
        &mut self,
        decl: &'a VariableDecl<'a>,
        names: &[&'a str],
        value: Option<Item<'a>>,
        scope: ScopeId,
    ) -> Outcome<()> {
        let entity = self.declare_local(decl, value, scope)?;
        let whole = self.entity_operand(entity, &decl.path, None, scope)?;
        let parts = match self.tuple_size(whole.ty)? {
            Some(size) => {
                (0..size.min(names.len() + 1)).map(|index| self.tuple_part(whole, index, decl.path.at, scope)).collect()
            }
            None => self.parts_of(whole, names.len()),
        }?;
        if parts.len() != names.len() {
            return self.fail(format!("{} does not have {} parts", self.describe(&whole), names.len()));
        }
        for (&name, part) in names.iter().zip(parts) {
            let entity = self.alias_for(name, part)?;
            self.bind(scope, name, decl.path.at, entity);
        }
        Ok(())
    }

    /// What `std::tuple_size` says of a type, if it says anything.
    fn tuple_size(&mut self, ty: Ty) -> Outcome<Option<usize>> {
        let Some(Entity::Namespace(std)) = self.own(GLOBAL, Query::anywhere("std")) else { return Ok(None) };
        let Some(Entity::Template(id)) = self.in_namespace(std, Query::anywhere("tuple_size")) else { return Ok(None) };
        let Entity::Type(traits) = self.instantiate(id, &[Arg::Type(ty.bare())])? else { return Ok(None) };
        let Some(class) = self.class_of(traits) else { return Ok(None) };
        self.complete(class)?;
        let Some(value) = self.in_class(class, Query::anywhere("value"), true) else { return Ok(None) };
        let path = Path::simple("value", self.blamed);
        Ok(Some(self.run_constant(|sema| sema.entity_operand(value, &path, None, GLOBAL))?.1 as usize))
    }

    /// Calls `get<index>`, as a member or else as a function beside the class.
    fn tuple_part(&mut self, whole: Operand<'a>, index: usize, at: At, scope: ScopeId) -> Outcome<Operand<'a>> {
        let path = Path::simple("get", at);
        let (entity, args) = match self.member_named(&whole, &path, scope)? {
            Some(member) => (Some(member), &[][..]),
            None => (self.associated("get", [whole.ty].into_iter()), &[whole][..]),
        };
        let entity = entity.ok_or_else(|| self.failure(format!("{} has no `get`", self.describe(&whole))))?;
        let mut callee = self.entity_operand(entity, &path, Some(whole), scope)?;
        if let Form::Functions(callee) = &mut callee.form {
            callee.explicit = Some(self.keep_all(&[Arg::Value(Ty::SIZE, index as u64)]));
        }
        self.call_operand(callee, args, scope)
    }

    fn parts_of(&mut self, whole: Operand<'a>, expected: usize) -> Outcome<Vec<Operand<'a>>> {
        match (self.kind(whole.ty), whole.form) {
            (Kind::Array(element, Some(length)), Form::Object(location, _)) if length as usize == expected => {
                let stride = self.size_of(element)?;
                Ok((0..length)
                    .map(|index| Operand::lvalue(element, self.at_offset(location, index * stride)))
                    .collect())
            }
            (Kind::Class(class), _) => {
                let classes = [class].into_iter().chain(self.classes[class].ancestors.iter().map(|base| base.class));
                let owner = classes.into_iter().find(|&class| !self.classes[class].fields.is_empty()).unwrap_or(class);
                let parts: Vec<_> = self.classes[owner].fields.clone();
                let parts: Vec<_> =
                    parts.iter().map(|field| self.field(whole, owner, field)).collect::<Outcome<_>>()?;
                match parts[..] {
                    [elements] if self.classes[owner].name == "array" => self.parts_of(elements, expected),
                    _ => Ok(parts),
                }
            }
            _ => Ok(Vec::new()),
        }
    }
}

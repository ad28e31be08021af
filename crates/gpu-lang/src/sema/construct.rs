//! Initialises, copies and destroys objects.

use super::frame::{Category, Form, Location, Operand};
use super::overloads::{Attempt, Candidate};
use super::routines::{Implicit, Source};
use super::scopes::{Entity, Query};
use super::types::{Kind, Ty};
use super::{ClassId, OverloadId, ScopeId, Sema};
use crate::ir::{Binary, FunctionId, Op};
use crate::syntax::Outcome;
use crate::syntax::ast::{CONSTRUCTOR, Cv, DESTRUCTOR, Init};

impl<'a> Sema<'a> {
    /// Returns the type, with an array's length filled in.
    pub(super) fn initialise(&mut self, target: Location, ty: Ty, init: Init<'a>, scope: ScopeId) -> Outcome<Ty> {
        match init {
            Init::None => self.default_initialise(target, ty)?,
            Init::Copy(value) | Init::Braced(value) => {
                let value = self.evaluate(value, scope)?;
                return self.initialise_with(target, ty, value, false);
            }
            Init::Direct(args) => match self.arguments(args, scope)?[..] {
                [only] if !matches!(only.form, Form::List(_)) => return self.initialise_with(target, ty, only, true),
                ref args => self.construct_with(target, ty, args)?,
            },
        }
        Ok(ty)
    }

    /// If `value` is a temporary of the type, `target` has to have been computed before its code.
    pub(super) fn initialise_with(
        &mut self,
        target: Location,
        ty: Ty,
        value: Operand<'a>,
        is_direct: bool,
    ) -> Outcome<Ty> {
        self.nested(|sema| {
            match (sema.kind(ty), value.form) {
                (Kind::Array(..) | Kind::Class(_), Form::List(items)) => {
                    return sema.initialise_from_list(target, ty, items);
                }
                (Kind::Array(..), _) => return sema.initialise_array(target, ty, value),
                (Kind::Class(_), Form::Object(made, Category::Temporary))
                    if value.ty.is(ty) && target.align >= made.align =>
                {
                    sema.frame.code.function.values[made.address].op = Op::Copy(target.address);
                    sema.frame.temporaries.retain(|temporary| temporary.address != made.address);
                }
                (Kind::Class(_), _) if is_direct || sema.relation(value.ty, ty)?.is_some() => {
                    sema.construct_with(target, ty, &[value])?;
                }
                (Kind::Class(_), _) => {
                    let via = sema.user_conversion(&value, ty, false)?.and_then(|conversion| conversion.via);
                    let via = via.ok_or_else(|| sema.cannot_convert(&value, ty))?;
                    if sema.decl_of(via).is_none_or(|decl| decl.path.last.name == CONSTRUCTOR) {
                        sema.run_constructor(via, target, ty, &[value])?;
                    } else {
                        let converted = sema.invoke(via, Some(value), &[])?;
                        sema.initialise_with(target, ty, converted, true)?;
                    }
                }
                _ => {
                    let converted = sema.convert_as(value, ty, is_direct)?;
                    let held = match converted.form {
                        Form::Object(location, _) => location.address,
                        _ => sema.rvalue(converted)?.1,
                    };
                    sema.store(target, ty, held);
                }
            }
            Ok(ty)
        })
    }

    /// From a string, or from an array that a closure or a class copies.
    fn initialise_array(&mut self, target: Location, ty: Ty, value: Operand<'a>) -> Outcome<Ty> {
        let (Kind::Array(element, room), Kind::Array(given, Some(length)), Form::Object(source, category)) =
            (self.kind(ty), self.kind(value.ty), value.form)
        else {
            return Err(self.cannot_convert(&value, ty));
        };
        let whole = self.intern(Kind::Array(element, room.or(Some(length))));
        if given.is(Ty::CHAR) && self.size_of(element)? == 1 && room.is_none_or(|room| room >= length) {
            self.clear(target, whole)?;
            self.fill(target, value.ty.bare(), Some((source, value.ty)))?;
        } else if whole.is(value.ty) {
            self.copy_parts(
                target,
                whole,
                source,
                value.ty.cv,
                Implicit::Copy { moves: category != Category::Lvalue },
            )?;
        } else {
            return Err(self.cannot_convert(&value, ty));
        }
        Ok(whole)
    }

    fn own_functions(&self, class: ClassId, name: &'a str) -> &'a [OverloadId] {
        if let Some(Entity::Functions(ids)) = self.own(self.classes[class].scope, Query::anywhere(name)) {
            ids
        } else {
            &[]
        }
    }

    /// The constructors that fit.
    pub(super) fn constructors(
        &mut self,
        class: ClassId,
        call: &Attempt<'_, 'a>,
        with_explicit: bool,
    ) -> Outcome<Vec<Candidate>> {
        self.require_complete(class)?;
        let mut declared = Vec::new();
        let mut pending = vec![class];
        let mut candidates = Vec::new();
        while let Some(next) = pending.pop() {
            self.spend(1)?;
            declared.extend(self.own_functions(next, CONSTRUCTOR));
            pending.extend(self.classes[next].inherited.iter().filter(|&&base| base != next));
        }
        declared.retain(|&id| with_explicit || !self.overloads[id].decl.specifiers.is_explicit);
        self.add_candidates(&declared, call, &mut candidates)?;
        let implicit: &[_] = match call.args {
            [] if self.classes[class].has_implicit_default => &[Implicit::Default],
            [_] if !self.classes[class].own.copy => &[Implicit::Copy { moves: false }, Implicit::Copy { moves: true }],
            _ => &[],
        };
        for &member in implicit {
            let routine = self.implicit(class, member);
            candidates.extend(self.candidate(routine, call)?);
        }
        Ok(candidates)
    }

    /// The constructors that take a whole list as a `std::initializer_list`.
    pub(super) fn list_constructors(&mut self, class: ClassId, list: &[Operand<'a>]) -> Outcome<Vec<Candidate>> {
        let takes_list = |id: &OverloadId| {
            let first = self.overloads[*id].decl.ty.params.first();
            first.is_some_and(|param| param.ty.names("initializer_list"))
        };
        let declared: Vec<_> = self.own_functions(class, CONSTRUCTOR).iter().copied().filter(takes_list).collect();
        let mut candidates = Vec::new();
        self.add_candidates(&declared, &Attempt::of(list), &mut candidates)?;
        Ok(candidates)
    }

    /// `Type(args)` in place.
    pub(super) fn construct_with(&mut self, target: Location, ty: Ty, args: &[Operand<'a>]) -> Outcome<()> {
        match (self.class_of(ty), args) {
            (_, []) => self.value_initialise(target, ty),
            (Some(class), _) => self.construct(target, class, args),
            (None, [only]) => self.initialise_with(target, ty, *only, true).map(drop),
            (None, _) => self.fail(format!("`{}` is initialised from one value", self.spell(ty))),
        }
    }

    fn construct(&mut self, target: Location, class: ClassId, args: &[Operand<'a>]) -> Outcome<()> {
        self.require_complete(class)?;
        let ty = self.classes[class].ty;
        if let [Operand { ty: from, form: Form::Object(source, _) }] = *args
            && from.is(ty)
            && !(self.classes[class].nontrivial.copy || self.classes[class].has_template_constructor)
        {
            return self.fill(target, ty, Some((source, from)));
        }
        if let [only] = *args
            && let Some(routine) = self.conversion_to_class(&only, class)?
        {
            let converted = self.invoke(routine, Some(only), &[])?;
            return self.initialise_with(target, ty, converted, false).map(drop);
        }
        let candidates = self.constructors(class, &Attempt::of(args), true)?;
        match self.choose(self.classes[class].name, candidates, args)? {
            Some(routine) => self.run_constructor(routine, target, ty, args),
            None => self.fail(format!("no constructor of `{}` takes ({})", self.spell(ty), self.describe_all(args))),
        }
    }

    pub(super) fn run_constructor(
        &mut self,
        routine: FunctionId,
        target: Location,
        ty: Ty,
        args: &[Operand<'a>],
    ) -> Outcome<()> {
        self.invoke(routine, Some(Operand::lvalue(ty.bare(), target)), args)?;
        // An inherited constructor leaves the other parts to their defaults.
        match (self.class_of(ty), self.routines[routine].this) {
            (Some(class), Some(base)) if !base.is(ty) => self.default_parts(target, class, Some(base)),
            _ => Ok(()),
        }
    }

    /// Runs `each` on every element of an array from `first` on.
    pub(super) fn each_element(
        &mut self,
        array: Location,
        ty: Ty,
        first: u32,
        each: impl FnOnce(&mut Self, Location, Ty) -> Outcome<()>,
    ) -> Outcome<()> {
        let Kind::Array(element, Some(length)) = self.kind(ty) else { return self.size_of(ty).map(drop) };
        let stride = self.size_of(element)?;
        let start = self.at_offset(array, first * stride);
        self.repeat(length - first, |sema, index| {
            let location = sema.at_index(start, index, stride);
            sema.full_expression(|sema| each(sema, location, element))
        })
    }

    pub(super) fn default_initialise(&mut self, target: Location, ty: Ty) -> Outcome<()> {
        self.size_of(ty)?;
        match self.kind(ty) {
            Kind::Reference { .. } => self.fail("a reference has to be initialised"),
            Kind::Class(class) if self.special_of(ty).default || !self.classes[class].has_implicit_default => {
                self.nested(|sema| sema.construct(target, class, &[]))
            }
            Kind::Array(..) if self.special_of(ty).default => {
                self.each_element(target, ty, 0, Self::default_initialise)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn value_initialise(&mut self, target: Location, ty: Ty) -> Outcome<()> {
        if target.bits.is_some() {
            let zero = self.constant(ty, 0);
            return self.initialise_with(target, ty, zero, true).map(drop);
        }
        self.size_of(ty)?;
        if !self.class_of(self.innermost(ty)).is_some_and(|class| self.classes[class].own.default) {
            self.clear(target, ty)?;
        }
        self.default_initialise(target, ty)
    }

    /// What an implicit default constructor does, but for the base `except`.
    fn default_parts(&mut self, target: Location, class: ClassId, except: Option<Ty>) -> Outcome<()> {
        for base in self.classes[class].bases().copied().collect::<Vec<_>>() {
            let ty = self.classes[base.class].ty;
            if except.map_or(Ok(None), |except| self.relation(ty, except))?.is_none() {
                let location = self.at_offset(target, base.offset);
                self.default_initialise(location, ty)?;
            }
        }
        self.set_tables(target, class);
        self.classes[class].fields.clone().into_iter().try_for_each(|field| self.default_field(target, class, field))
    }

    /// Initialises a field that nothing names.
    pub(super) fn default_field(
        &mut self,
        object: Location,
        class: ClassId,
        field: &super::classes::Field<'a>,
    ) -> Outcome<()> {
        if self.classes[class].is_union && matches!(field.init, Init::None) {
            return Ok(());
        }
        let location = self.field_location(object, field);
        let outer = self.frame.this.replace(Operand::lvalue(self.classes[class].ty, object));
        let outcome =
            self.full_expression(|sema| sema.initialise(location, field.ty, field.init, sema.classes[class].scope));
        self.frame.this = outer;
        outcome.map(drop)
    }

    /// Carries out a call of a member that the language writes.
    pub(super) fn run_implicit(
        &mut self,
        routine: FunctionId,
        object: Location,
        args: &[Operand<'a>],
    ) -> Outcome<Operand<'a>> {
        let Source::Implicit(class, member) = self.routines[routine].source else { return Ok(Operand::VOID) };
        let ty = self.classes[class].ty;
        match (args, self.routines[routine].params) {
            ([source], [param]) => {
                let source = self.convert(*source, *param)?;
                let location = self.materialise(source)?;
                self.copy_parts(object, ty, location, source.ty.cv, member)?;
                if matches!(member, Implicit::Copy { .. }) {
                    self.set_tables(object, class);
                }
            }
            _ => self.default_parts(object, class, None)?,
        }
        Ok(Operand::lvalue(ty, object))
    }

    /// Copies or assigns each base, field or element.
    fn copy_parts(&mut self, target: Location, ty: Ty, source: Location, cv: Cv, member: Implicit) -> Outcome<()> {
        let (Implicit::Copy { moves } | Implicit::Assign { moves }) = member else { return Ok(()) };
        let assigns = matches!(member, Implicit::Assign { .. });
        let is_trivial = |sema: &Self, ty| !if assigns { sema.special_of(ty).assign } else { sema.special_of(ty).copy };
        let copy_part = |sema: &mut Self, target: Location, ty: Ty, source: Location| {
            let category = if moves { Category::Xvalue } else { Category::Lvalue };
            let value = Operand { ty: ty.with(cv), form: Form::Object(source, category) };
            match sema.class_of(ty).filter(|_| !is_trivial(sema, ty)) {
                Some(_) if assigns => {
                    sema.binary("=", Operand::lvalue(ty, target), value, super::scopes::GLOBAL).map(drop)
                }
                Some(class) => sema.construct(target, class, &[value]),
                None => sema.copy_parts(target, ty, source, cv, member),
            }
        };
        match self.kind(ty) {
            _ if is_trivial(self, ty) => self.fill(target, ty, Some((source, ty.with(cv)))),
            Kind::Array(element, length) => {
                let stride = self.size_of(element)?;
                self.repeat(length.unwrap_or(0), |sema, index| {
                    let target = sema.at_index(target, index, stride);
                    let source = sema.at_index(source, index, stride);
                    copy_part(sema, target, element, source)
                })
            }
            Kind::Class(class) => self.classes[class].parts(self).into_iter().try_for_each(|(part, offset)| {
                let target = self.at_offset(target, offset);
                let source = self.at_offset(source, offset);
                self.nested(|sema| copy_part(sema, target, part, source))
            }),
            _ => Ok(()),
        }
    }

    pub(super) fn destroy(&mut self, object: Location, ty: Ty) -> Outcome<()> {
        self.nested(|sema| match sema.kind(ty) {
            _ if !sema.has_destructor(ty) => Ok(()),
            Kind::Array(element, length) => {
                let stride = sema.size_of(element)?;
                let length = length.unwrap_or(0);
                sema.repeat(length, |sema, done| {
                    let last = sema.frame.code.word(length.wrapping_sub(1));
                    let index = sema.frame.code.binary(Binary::Sub, last, done);
                    let location = sema.at_index(object, index, stride);
                    sema.destroy(location, element)
                })
            }
            Kind::Class(class) => {
                if let [destructor, ..] = *sema.own_functions(class, DESTRUCTOR) {
                    sema.set_tables(object, class);
                    let routine = sema.routine(destructor, &[])?;
                    sema.invoke(routine, Some(Operand::lvalue(ty.bare(), object)), &[])?;
                }
                let parts = if sema.classes[class].is_union { Vec::new() } else { sema.classes[class].parts(sema) };
                parts.into_iter().rev().try_for_each(|(part, offset)| {
                    let location = sema.at_offset(object, offset);
                    sema.destroy(location, part)
                })
            }
            _ => Ok(()),
        })
    }
}

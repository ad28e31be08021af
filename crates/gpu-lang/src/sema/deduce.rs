//! Template argument deduction, by matching the written types against actual ones.
//!
//! Matching only proposes arguments, and passes over what it cannot read. Callers then substitute
//! them and check the result.

use super::frame::{Form, Operand};
use super::scopes::Wanted;
use super::templates::{Arg, flattened};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema};
use crate::syntax::ast::*;
use crate::syntax::{Outcome, attempt};

pub(super) struct Deduction<'a> {
    params: &'a [TemplateParam<'a>],
    pub found: Vec<Option<Arg<'a>>>,
    /// The parameters that were given and are not deduced.
    given: Vec<bool>,
    scope: ScopeId,
}

/// How closely a type has to match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    Exact,
    /// It may lack qualifiers or be a derived class, and so may what it points at.
    Argument,
    Pointee,
}

/// `auto` is deduced as the one parameter of a template.
const AUTO: &[TemplateParam<'_>] =
    &[TemplateParam { name: "auto", kind: ParamKind::Type, default: None, is_pack: false, constraint: None }];

impl<'a> Deduction<'a> {
    pub fn new(params: &'a [TemplateParam<'a>], scope: ScopeId) -> Self {
        Self::starting_with(params, vec![None; params.len()], scope)
    }

    pub fn starting_with(params: &'a [TemplateParam<'a>], found: Vec<Option<Arg<'a>>>, scope: ScopeId) -> Self {
        Self { params, given: found.iter().map(Option::is_some).collect(), found, scope }
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name == name)
    }

    /// The parameter that a node is, if it is nothing more.
    fn param(&self, node: TypeOrExpr<'a>) -> Option<usize> {
        match node {
            TypeOrExpr::Type(TypeExpr::Auto) => self.index_of("auto"),
            TypeOrExpr::Type(TypeExpr::Named(path)) => self.index_of(path.identifier()?),
            TypeOrExpr::Expr(Expr { kind: ExprKind::Name(path), .. }) => self.index_of(path.identifier()?),
            _ => None,
        }
    }

    pub fn is_param(&self, ty: &'a TypeExpr<'a>) -> bool {
        self.param(TypeOrExpr::Type(ty)).is_some()
    }

    fn propose(&mut self, index: usize, arg: Arg<'a>) -> bool {
        match (*self.found[index].get_or_insert(arg), arg) {
            _ if self.given[index] => true,
            (Arg::Value(_, first), Arg::Value(_, second)) => first == second,
            (first, second) => first == second,
        }
    }

    /// Whether matching a node could tell anything.
    fn can_learn(&self, node: TypeOrExpr<'a>) -> bool {
        if let Some(index) = self.param(node) {
            return !self.given[index];
        }
        let TypeOrExpr::Type(ty) = node else { return false };
        let from_type = |ty: &'a TypeExpr<'a>| self.can_learn(TypeOrExpr::Type(ty));
        match *ty {
            TypeExpr::Named(path) | TypeExpr::Elaborated(path) => path.last.args.is_some_and(|args| {
                self.index_of(path.last.name).is_some() || args.iter().any(|arg| self.can_learn(arg.node))
            }),
            TypeExpr::Qualified(inner, _) | TypeExpr::Pointer(inner) | TypeExpr::Reference { to: inner, .. } => {
                from_type(inner)
            }
            TypeExpr::MemberPointer { class, to } => from_type(class) || from_type(to),
            TypeExpr::Array(element, length) => {
                from_type(element) || length.is_some_and(|length| self.can_learn(TypeOrExpr::Expr(length)))
            }
            TypeExpr::Function(function) => {
                from_type(function.result) || function.params.iter().any(|param| from_type(param.ty))
            }
            _ => false,
        }
    }
}

impl<'a> Sema<'a> {
    /// Matches one pattern with each of `count` things, collecting what its packs stand for.
    fn deduce_pack(
        &mut self,
        deduction: &mut Deduction<'a>,
        names: PackNames<'a>,
        count: usize,
        mut each: impl FnMut(&mut Self, &mut Deduction<'a>, usize) -> Outcome<bool>,
    ) -> Outcome<bool> {
        let indices = names.iter().filter_map(|name| deduction.index_of(name));
        let packs: Vec<_> =
            indices.filter(|&index| deduction.params[index].is_pack && !deduction.given[index]).collect();
        let earlier: Vec<_> = packs.iter().map(|&index| deduction.found[index].take()).collect();
        let mut members = vec![Vec::new(); packs.len()];
        for element in 0..count {
            if !each(self, deduction, element)? {
                return Ok(false);
            }
            for (&index, members) in packs.iter().zip(&mut members) {
                members.extend(deduction.found[index].take());
            }
        }
        let mut agrees = true;
        for ((index, earlier), members) in packs.into_iter().zip(earlier).zip(members) {
            deduction.found[index] = earlier;
            agrees &= members.len() < count || deduction.propose(index, Arg::Pack(self.keep_all(&members)));
        }
        Ok(agrees)
    }

    /// Matches a function's parameters with `count` things, of which a pack takes all that are left.
    pub(super) fn deduce_params(
        &mut self,
        deduction: &mut Deduction<'a>,
        params: &'a [Param<'a>],
        count: usize,
        mut each: impl FnMut(&mut Self, &mut Deduction<'a>, &'a TypeExpr<'a>, usize) -> Outcome<bool>,
    ) -> Outcome<bool> {
        for (index, param) in params.iter().enumerate().take(count) {
            if let Some(names) = param.pack {
                return self.deduce_pack(deduction, names, count - index, |sema, deduction, element| {
                    each(sema, deduction, param.ty, index + element)
                });
            }
            if !each(self, deduction, param.ty, index)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn deduce_from_args(
        &mut self,
        params: &'a [TemplateParam<'a>],
        patterns: &'a [TemplateArg<'a>],
        args: &[Arg<'a>],
        scope: ScopeId,
    ) -> Outcome<Option<Vec<Option<Arg<'a>>>>> {
        let mut deduction = Deduction::new(params, scope);
        Ok(self.deduce_args(&mut deduction, patterns, args)?.then_some(deduction.found))
    }

    fn deduce_args(
        &mut self,
        deduction: &mut Deduction<'a>,
        patterns: &'a [TemplateArg<'a>],
        args: &[Arg<'a>],
    ) -> Outcome<bool> {
        for (index, pattern) in patterns.iter().enumerate() {
            let rest = args.get(index..).unwrap_or_default();
            if let Some(names) = pattern.pack {
                return self.deduce_pack(deduction, names, rest.len(), |sema, deduction, element| {
                    sema.deduce_arg(deduction, pattern.node, rest[element])
                });
            }
            if rest.is_empty() || !self.deduce_arg(deduction, pattern.node, rest[0])? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn deduce_arg(&mut self, deduction: &mut Deduction<'a>, pattern: TypeOrExpr<'a>, arg: Arg<'a>) -> Outcome<bool> {
        match (deduction.param(pattern), pattern, arg) {
            (Some(index), ..) => Ok(deduction.propose(index, arg)),
            (None, TypeOrExpr::Type(pattern), Arg::Type(ty)) => self.deduce_type(deduction, pattern, ty, Match::Exact),
            _ => Ok(true),
        }
    }

    pub(super) fn deduce_type(
        &mut self,
        deduction: &mut Deduction<'a>,
        pattern: &'a TypeExpr<'a>,
        ty: Ty,
        mode: Match,
    ) -> Outcome<bool> {
        if let Some(index) = deduction.param(TypeOrExpr::Type(pattern)) {
            return Ok(deduction.propose(index, Arg::Type(ty)));
        }
        if !deduction.can_learn(TypeOrExpr::Type(pattern)) {
            return Ok(true);
        }
        self.nested(|sema| match (*pattern, sema.kind(ty)) {
            (TypeExpr::Qualified(inner, cv), _) => Ok((mode != Match::Exact || ty.cv.includes(cv))
                && sema.deduce_type(deduction, inner, ty.without(cv), mode)?),
            (TypeExpr::Pointer(inner), Kind::Pointer(to)) => sema.deduce_type(
                deduction,
                inner,
                to,
                if mode == Match::Argument { Match::Pointee } else { Match::Exact },
            ),
            (TypeExpr::MemberPointer { class: owner, to }, Kind::MemberPointer { class, member }) => Ok(sema
                .deduce_type(deduction, owner, class.bare(), Match::Exact)?
                && sema.deduce_type(deduction, to, member, Match::Exact)?),
            (TypeExpr::Reference { to: inner, is_rvalue: wanted }, Kind::Reference { to, is_rvalue }) => {
                Ok(wanted == is_rvalue && sema.deduce_type(deduction, inner, to, Match::Exact)?)
            }
            (TypeExpr::Array(inner, written), Kind::Array(element, length))
                if written.is_some() == length.is_some() =>
            {
                let length = Arg::Value(Ty::SIZE, length.unwrap_or(0).into());
                let index = written.and_then(|written| deduction.param(TypeOrExpr::Expr(written)));
                Ok(index.is_none_or(|index| deduction.propose(index, length))
                    && sema.deduce_type(deduction, inner, element, mode)?)
            }
            (TypeExpr::Function(function), Kind::Function { result, params }) => {
                Ok(sema.deduce_type(deduction, function.result, result, Match::Exact)?
                    && sema.deduce_params(
                        deduction,
                        function.params,
                        params.len(),
                        |sema, deduction, pattern, index| {
                            sema.deduce_type(deduction, unqualified(pattern), params[index], Match::Exact)
                        },
                    )?)
            }
            (TypeExpr::Named(path) | TypeExpr::Elaborated(path), _) => sema.deduce_instance(deduction, &path, ty, mode),
            _ => Ok(false),
        })
    }

    fn deduce_instance(
        &mut self,
        deduction: &mut Deduction<'a>,
        path: &Path<'a>,
        ty: Ty,
        mode: Match,
    ) -> Outcome<bool> {
        let patterns = path.last.args.unwrap_or_default();
        let param = deduction.index_of(path.last.name).filter(|_| !path.is_qualified());
        let entity =
            if param.is_some() { None } else { attempt(self.find(path, deduction.scope, Wanted::Tag))?.flatten() };
        let template = entity.and_then(|entity| self.as_template(entity));
        match template.map(|id| &self.templates[id]) {
            None if param.is_none() => return Ok(true),
            Some(&super::templates::Template { decl: Decl::Alias(alias), params, scope, .. }) => {
                let mut inner = Deduction::new(params, scope);
                if !self.deduce_type(&mut inner, alias.ty, ty, mode)? {
                    return Ok(false);
                }
                let known: Vec<_> = inner.found.iter().map_while(|arg| *arg).collect();
                let patterns =
                    if known.len() == params.len() { patterns } else { &patterns[..known.len().min(patterns.len())] };
                return self.deduce_args(deduction, patterns, &flattened(&known));
            }
            _ => {}
        }
        let Some(class) = self.class_of(ty) else { return Ok(false) };
        let is_instance =
            |sema: &Self, class| sema.classes[class].origin.filter(|(id, _)| template.is_none_or(|it| it == *id));
        let mut origins = Vec::from_iter(is_instance(self, class));
        if origins.is_empty() && mode != Match::Exact {
            self.complete(class)?;
            origins.extend(self.classes[class].ancestors.iter().filter_map(|base| is_instance(self, base.class)));
        }
        // A class may have several instances of one template for bases, as a tuple does. Given arguments choose too.
        let before = deduction.found.clone();
        let given = deduction.given.clone();
        if origins.len() > 1 {
            deduction.given.fill(false);
        }
        let mut is_deduced = false;
        for (id, args) in origins {
            deduction.found.clone_from(&before);
            is_deduced = param.is_none_or(|index| deduction.propose(index, Arg::Template(id)))
                && self.deduce_args(deduction, patterns, &flattened(args))?;
            if is_deduced {
                break;
            }
        }
        deduction.given = given;
        Ok(is_deduced)
    }

    /// Matches a parameter with the argument of a call.
    pub(super) fn deduce_operand(
        &mut self,
        deduction: &mut Deduction<'a>,
        pattern: &'a TypeExpr<'a>,
        operand: &Operand<'a>,
    ) -> Outcome<bool> {
        let referent = if let TypeExpr::Reference { to, .. } = *pattern { Some(to) } else { None };
        match (operand.form, *pattern) {
            (Form::Functions(_), _) => Ok(true),
            (Form::List(items), _) => {
                let element = match *unqualified(referent.unwrap_or(pattern)) {
                    TypeExpr::Named(Path { last: Segment { name: "initializer_list", args: Some([arg]) }, .. }) => {
                        arg.node
                    }
                    TypeExpr::Array(element, length) => {
                        if let Some(index) = length.and_then(|length| deduction.param(TypeOrExpr::Expr(length))) {
                            deduction.propose(index, Arg::Value(Ty::SIZE, items.len() as u64));
                        }
                        TypeOrExpr::Type(element)
                    }
                    _ => return Ok(true),
                };
                let TypeOrExpr::Type(element) = element else { return Ok(false) };
                for item in items {
                    if !self.nested(|sema| sema.deduce_operand(deduction, element, &item.operand))? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (_, TypeExpr::Reference { to, is_rvalue }) => {
                let forwards = is_rvalue && operand.is_lvalue() && deduction.is_param(to);
                let ty = if forwards { self.reference_to(operand.ty, false) } else { operand.ty };
                self.deduce_type(deduction, to, ty, Match::Argument)
            }
            _ => {
                let pattern = match *unqualified(pattern) {
                    TypeExpr::Array(element, _) => self.keep(TypeExpr::Pointer(element)),
                    TypeExpr::Function(_) => self.keep(TypeExpr::Pointer(pattern)),
                    _ => unqualified(pattern),
                };
                let ty = self.decayed(operand.ty).bare();
                self.deduce_type(deduction, pattern, ty, Match::Argument)
            }
        }
    }

    /// The type that `pattern`, which holds an `auto`, takes from an initialiser.
    pub(super) fn deduce_auto(
        &mut self,
        pattern: &'a TypeExpr<'a>,
        operand: &Operand<'a>,
        scope: ScopeId,
    ) -> Outcome<Ty> {
        let mut deduction = Deduction::new(AUTO, scope);
        let fits = self.deduce_operand(&mut deduction, pattern, operand)?;
        match deduction.found[0].and_then(|arg| arg.ty()).filter(|_| fits) {
            Some(ty) => Ok(self.replace_auto(pattern, ty)),
            None => self.fail(format!("this `auto` cannot be deduced from {}", self.describe(operand))),
        }
    }

    fn replace_auto(&mut self, pattern: &'a TypeExpr<'a>, ty: Ty) -> Ty {
        let (TypeExpr::Qualified(inner, _) | TypeExpr::Pointer(inner) | TypeExpr::Reference { to: inner, .. }) =
            *pattern
        else {
            return ty;
        };
        let inner = self.replace_auto(inner, ty);
        match *pattern {
            TypeExpr::Qualified(_, cv) => self.qualify(inner, cv),
            TypeExpr::Reference { is_rvalue, .. } => self.reference_to(inner, is_rvalue),
            _ => self.pointer_to(inner),
        }
    }
}

pub(super) fn unqualified<'a>(ty: &'a TypeExpr<'a>) -> &'a TypeExpr<'a> {
    if let TypeExpr::Qualified(inner, _) = *ty { inner } else { ty }
}

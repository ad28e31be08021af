//! Functions: their declarations, their signatures, and finding their definitions.

use std::rc::Rc;

use super::definitions::untyped;
use super::locals::LocalVariable;
use super::scopes::{Entity, Query, ScopeKind, Wanted};
use super::templates::{Arg, flattened};
use super::types::{Kind, Ty};
use super::{ClassId, OverloadId, ScopeId, Sema};
use crate::ir::{self, FunctionId};
use crate::syntax::ast::*;
use crate::syntax::{Outcome, attempt};

/// A function or a function template.
#[derive(Clone)]
pub(super) struct Overload<'a> {
    pub decl: &'a FunctionDecl<'a>,
    redeclarations: Vec<&'a FunctionDecl<'a>>,
    pub scope: ScopeId,
    pub class: Option<ClassId>,
}

impl<'a> Overload<'a> {
    pub fn new(decl: &'a FunctionDecl<'a>, scope: ScopeId, class: Option<ClassId>) -> Self {
        Self { decl, redeclarations: Vec::new(), scope, class }
    }

    pub fn needs_object(&self) -> bool {
        self.class.is_some() && !self.decl.specifiers.is_static
    }

    pub fn template(&self) -> Option<&'a [TemplateParam<'a>]> {
        self.decl.heads.last().copied()
    }

    /// As the declaration that gives their defaults names them.
    pub fn template_with_defaults(&self) -> &'a [TemplateParam<'a>] {
        let mut heads = self.declarations().filter_map(|decl| decl.heads.last().copied());
        heads.find(|params| params.iter().any(|param| param.default.is_some())).or(self.template()).unwrap_or_default()
    }

    pub fn declarations(&self) -> impl Iterator<Item = &'a FunctionDecl<'a>> {
        [self.decl].into_iter().chain(self.redeclarations.iter().copied())
    }
}

/// A member that the language writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Implicit {
    Default,
    Copy { moves: bool },
    Assign { moves: bool },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source<'a> {
    Declared(OverloadId, &'a [Arg<'a>]),
    Implicit(ClassId, Implicit),
    /// The call operator of a closure that holds nothing, as a function of its own.
    Unbound(FunctionId),
    /// Calls the function of this type whose number is its first argument.
    Dispatcher(Ty),
    /// Makes a virtual call of this function.
    Virtual(FunctionId),
    /// Converts a pointer to its number in shared memory.
    SharedNumber,
    /// Converts such a number back.
    SharedPointer,
}

impl Source<'_> {
    /// Whether its code depends on all the rest of the module, and so has to be made last.
    pub fn is_made_last(self) -> bool {
        matches!(self, Self::Dispatcher(_) | Self::Virtual(_) | Self::SharedNumber | Self::SharedPointer)
    }
}

#[derive(Clone)]
pub(super) enum Code {
    Pending,
    Underway,
    Done(Rc<ir::Function>),
    /// It has errors. These are the functions that the rest of it calls.
    Failed(Vec<FunctionId>),
}

/// A function with all its types known, but perhaps for a result that its body has to tell.
#[derive(Clone)]
pub(super) struct Routine<'a> {
    pub source: Source<'a>,
    pub params: &'a [Ty],
    pub result: Option<Ty>,
    /// What `this` points at.
    pub this: Option<Ty>,
    /// Where the user's code first led to it.
    pub needed_at: At,
    pub needed_by: Option<FunctionId>,
    pub code: Code,
}

impl<'a> Sema<'a> {
    pub(super) fn declare_function(&mut self, decl: &'a FunctionDecl<'a>, scope: ScopeId) -> Outcome<()> {
        let name = decl.path.last.name;
        let is_specialisation = decl.heads.last().is_some_and(|params| params.is_empty());
        let owner = decl.path.parent().map(|parent| attempt(self.find(&parent, scope, Wanted::Scope))).transpose()?;
        let home = match owner {
            None if !is_specialisation => scope,
            Some(Some(Some(Entity::Namespace(namespace)))) if !is_specialisation => namespace,
            _ => {
                self.add_definition(name, (Decl::Function(decl), scope));
                return Ok(());
            }
        };
        if let ScopeKind::Class(class) = self.scopes.all[home].kind {
            self.add_overload(decl, home, home, Some(class));
            return Ok(());
        }
        let home = self.enclosing_namespace(home);
        let earlier = if let Some(Entity::Functions(all)) = self.own(home, Query::anywhere(name)) { all } else { &[] };
        for &id in earlier {
            let overload = &self.overloads[id];
            let is_open = !decl.body.has_code() || overload.declarations().all(|other| !other.body.has_code());
            if is_open && overload.scope == home && self.redeclares(decl, overload.decl, home)? {
                self.overloads[id].redeclarations.push(decl);
                return Ok(());
            }
        }
        self.add_overload(decl, home, home, None);
        Ok(())
    }

    /// Binds the function's name in `home`. Its own names are sought from `scope`.
    pub(super) fn add_overload(
        &mut self,
        decl: &'a FunctionDecl<'a>,
        home: ScopeId,
        scope: ScopeId,
        class: Option<ClassId>,
    ) {
        let id = self.overloads.push(Overload::new(decl, scope, class));
        self.bind(home, decl.path.last.name, decl.path.at, Entity::Functions(self.keep_all(&[id])));
    }

    fn redeclares(&mut self, new: &'a FunctionDecl<'a>, old: &'a FunctionDecl<'a>, scope: ScopeId) -> Outcome<bool> {
        let shape = |decl: &FunctionDecl<'a>| (decl.heads.last().map(|params| params.len()), decl.ty.params.len());
        if shape(new) != shape(old) {
            return Ok(false);
        }
        let mut types = |decl: &'a FunctionDecl<'a>| {
            let scope = self.bind_unique(decl.heads.last().copied().unwrap_or_default(), scope)?;
            let params = self.comparable_params(decl.ty, scope)?;
            let result = attempt(self.resolve_type(decl.ty.result, scope))?;
            Ok::<_, Box<_>>((params, result))
        };
        Ok(types(new)? == types(old)?)
    }

    /// The type of each parameter where it can be worked out, and of a pack's first element.
    pub(super) fn comparable_params(&mut self, ty: &'a FunctionType<'a>, scope: ScopeId) -> Outcome<Vec<Option<Ty>>> {
        let comparable =
            |param| Ok(attempt(self.types_of_param(param, scope))?.and_then(|types| Some(types.first()?.bare())));
        ty.params.iter().map(comparable).collect()
    }

    pub(super) fn types_of_param(&mut self, param: &'a Param<'a>, scope: ScopeId) -> Outcome<Vec<Ty>> {
        let scopes = param.pack.map_or(Ok(vec![scope]), |names| self.expand(names, scope))?;
        let mut types = Vec::new();
        for scope in scopes {
            let ty = match *param.ty {
                // The bound means nothing, and need not be constant.
                TypeExpr::Array(element, _) => self.keep(TypeExpr::Pointer(element)),
                _ => param.ty,
            };
            let ty = self.resolve_type(ty, scope)?;
            if ty.is(Ty::VOID) {
                return self.fail("a parameter cannot be void");
            }
            types.push(self.decayed(ty));
        }
        Ok(types)
    }

    /// The types that each written parameter stands for.
    pub(super) fn param_types(&mut self, ty: &'a FunctionType<'a>, scope: ScopeId) -> Outcome<Vec<Vec<Ty>>> {
        ty.params.iter().map(|param| self.types_of_param(param, scope)).collect()
    }

    /// Binds a written parameter to its variable, or to the variables of its pack.
    pub(super) fn bind_param(&mut self, param: &Param<'a>, variables: &[Entity<'a>], scope: ScopeId) {
        let entity = match variables {
            [variable] if param.pack.is_none() => *variable,
            _ => Entity::Pack(self.keep_all(variables), None),
        };
        self.bind(scope, param.name, 0, entity);
    }

    /// The parameters' types, and the result's unless it is deduced.
    fn signature(&mut self, ty: &'a FunctionType<'a>, mut scope: ScopeId) -> Outcome<(Vec<Ty>, Option<Ty>)> {
        let groups = self.param_types(ty, scope)?;
        if !matches!(ty.result, TypeExpr::Builtin(_)) || ty.constraint.is_some() {
            scope = self.new_scope(scope, ScopeKind::Block);
            for (param, types) in ty.params.iter().zip(&groups) {
                let variables: Vec<_> = types.iter().map(|&ty| Entity::Local(LocalVariable::unreachable(ty))).collect();
                self.bind_param(param, &variables, scope);
            }
        }
        self.require_satisfied(ty.constraint, scope)?;
        let result = (!ty.result.has_auto()).then(|| self.resolve_type(ty.result, scope)).transpose()?;
        Ok((groups.concat().into_iter().map(Ty::bare).collect(), result))
    }

    fn add_routine(&mut self, source: Source<'a>, params: &[Ty], result: Option<Ty>, this: Option<Ty>) -> FunctionId {
        let params = self.keep_all(params);
        let id = self.routines.push(Routine {
            source,
            params,
            result,
            this,
            needed_at: self.blamed,
            needed_by: self.translating,
            code: Code::Pending,
        });
        self.routine_ids.insert(source, id);
        id
    }

    /// The function itself, or an instance of the template.
    pub(super) fn routine(&mut self, id: OverloadId, args: &'a [Arg<'a>]) -> Outcome<FunctionId> {
        let source = Source::Declared(id, args);
        if let Some(&routine) = self.routine_ids.get(&source) {
            return Ok(routine);
        }
        let Overload { decl, scope, class, .. } = self.overloads[id];
        let scope = self.overloads[id].template().map_or(scope, |params| self.bind_args(params, args, scope));
        let this = class.filter(|_| !decl.specifiers.is_static).map(|class| self.classes[class].ty.with(decl.ty.cv));
        let (params, result) = self.unevaluated(|sema| {
            sema.frame.this = this.map(|ty| sema.imaginary(ty));
            sema.signature(decl.ty, scope)
        })?;
        Ok(self.add_routine(source, &params, result, this))
    }

    pub(super) fn implicit(&mut self, class: ClassId, member: Implicit) -> FunctionId {
        let source = Source::Implicit(class, member);
        let ty = self.classes[class].ty;
        if let Some(&routine) = self.routine_ids.get(&source) {
            return routine;
        }
        let params = match member {
            Implicit::Default => Vec::new(),
            Implicit::Copy { moves } | Implicit::Assign { moves } => {
                vec![self.reference_to(if moves { ty } else { ty.with(Cv::CONST) }, moves)]
            }
        };
        self.add_routine(source, &params, Some(Ty::VOID), Some(ty))
    }

    pub(super) fn unbound(&mut self, call: FunctionId) -> Outcome<FunctionId> {
        let result = self.result_of(call)?;
        Ok(self.made_routine(Source::Unbound(call), self.routines[call].params, result, None))
    }

    pub(super) fn dispatcher(&mut self, ty: Ty, result: Ty, params: &[Ty]) -> FunctionId {
        let pointer = self.pointer_to(ty);
        self.made_routine(Source::Dispatcher(ty), &[&[pointer], params].concat(), result, None)
    }

    /// A function that the compiler writes itself.
    pub(super) fn made_routine(
        &mut self,
        source: Source<'a>,
        params: &[Ty],
        result: Ty,
        this: Option<Ty>,
    ) -> FunctionId {
        let known = self.routine_ids.get(&source).copied();
        known.unwrap_or_else(|| self.add_routine(source, params, Some(result), this))
    }

    pub(super) fn overload_of(&self, routine: FunctionId) -> Option<&Overload<'a>> {
        if let Source::Declared(id, _) = self.routines[routine].source { Some(&self.overloads[id]) } else { None }
    }

    pub(super) fn decl_of(&self, routine: FunctionId) -> Option<&'a FunctionDecl<'a>> {
        Some(self.overload_of(routine)?.decl)
    }

    pub(super) fn result_of(&mut self, routine: FunctionId) -> Outcome<Ty> {
        if self.routines[routine].result.is_none() {
            self.generate(routine)?;
        }
        self.routines[routine].result.ok_or_else(|| self.failure("this function is used before its type is deduced"))
    }

    pub(super) fn type_of_routine(&mut self, routine: FunctionId) -> Outcome<Ty> {
        let result = self.result_of(routine)?;
        Ok(self.intern(Kind::Function { result, params: self.routines[routine].params }))
    }

    /// The default for a parameter, with the scope that it is read in.
    pub(super) fn default_argument(&mut self, routine: FunctionId, index: usize) -> Option<(&'a Expr<'a>, ScopeId)> {
        let Source::Declared(id, args) = self.routines[routine].source else { return None };
        let from_end = self.routines[routine].params.len() - 1 - index;
        let with_default = |decl: &'a FunctionDecl<'a>| {
            Some((decl, decl.ty.params.iter().rev().filter(|param| param.pack.is_none()).nth(from_end)?.default?))
        };
        let (decl, value) = self.overloads[id].declarations().find_map(with_default)?;
        Some((value, self.bind_args(decl.heads.last().copied().unwrap_or_default(), args, self.overloads[id].scope)))
    }

    /// The declaration that has the body, with a scope that binds its template parameters.
    pub(super) fn definition(&mut self, routine: FunctionId) -> Outcome<Option<(&'a FunctionDecl<'a>, ScopeId)>> {
        let Source::Declared(id, args) = self.routines[routine].source else { return Ok(None) };
        let overload = self.overloads[id].clone();
        let mut apart = self.possible_definitions(overload.decl.path.last.name, overload.scope, args)?;
        apart.sort_by_key(|(decl, _)| match decl {
            Decl::Function(decl) => decl.heads.iter().map(|params| params.len()).sum(),
            _ => 0,
        });
        for (decl, scope) in apart {
            if let Decl::Function(decl) = decl
                && !matches!(decl.body, Body::None)
                && let Some(Some(scope)) = attempt(self.defines(decl, scope, routine, &overload, args))?
            {
                return Ok(Some((decl, scope)));
            }
        }
        let decl = overload.declarations().find(|decl| decl.body.has_code());
        Ok(decl
            .map(|decl| (decl, self.bind_args(decl.heads.last().copied().unwrap_or_default(), args, overload.scope))))
    }

    /// If what qualifies `path` is `class`, the template clauses that are left for the member, and a
    /// scope inside the class that binds the others.
    pub(super) fn match_owner(
        &mut self,
        path: &Path<'a>,
        mut heads: Heads<'a>,
        scope: ScopeId,
        class: ClassId,
    ) -> Outcome<Option<(Heads<'a>, ScopeId)>> {
        let Some(owner) = path.parent() else { return Ok(None) };
        let around = self.enclosing(self.classes[class].scope).filter_map(|scope| match self.scopes.all[scope].kind {
            ScopeKind::Class(class) => self.classes[class].origin,
            _ => None,
        });
        let mut origins: Vec<_> = around.collect();
        let mut outer = scope;
        let mut inner = self.classes[class].scope;
        for patterns in path.qualifier.iter().filter_map(|segment| segment.args) {
            let Some((_, args)) = origins.pop() else { return Ok(None) };
            // A member of a full specialisation has no clause for its class.
            let params = heads.split_off_first().copied().unwrap_or_default();
            let Some(found) = self.deduce_from_args(params, patterns, &flattened(args), outer)? else {
                return Ok(None);
            };
            let args;
            (args, outer) = self.complete_args(params, &found, outer)?;
            inner = self.bind_args(params, args, inner);
        }
        let is_same =
            matches!(self.resolve(&owner, outer, Wanted::Scope)?, Entity::Type(ty) if ty.is(self.classes[class].ty));
        Ok(is_same.then_some((heads, inner)))
    }

    fn defines(
        &mut self,
        decl: &'a FunctionDecl<'a>,
        scope: ScopeId,
        routine: FunctionId,
        overload: &Overload<'a>,
        args: &'a [Arg<'a>],
    ) -> Outcome<Option<ScopeId>> {
        let (heads, scope) = match overload.class {
            Some(class) => match self.match_owner(&decl.path, decl.heads, scope, class)? {
                Some(matched) => matched,
                None => return Ok(None),
            },
            None => match self.find(&decl.path, scope, Wanted::Anything)? {
                Some(Entity::Functions(ids))
                    if ids.iter().any(|&id| std::ptr::eq(self.overloads[id].decl, overload.decl)) =>
                {
                    (decl.heads, overload.scope)
                }
                _ => return Ok(None),
            },
        };
        let own = heads.last().copied();
        if own.is_some() != overload.template().is_some()
            || own.is_some_and(|own| !own.is_empty() && own.len() != args.len())
        {
            return Ok(None);
        }
        let scope = self.bind_args(own.unwrap_or_default(), args, scope);
        let written = self.template_args(decl.path.last.args.unwrap_or_default(), scope)?;
        let is_same = |(written, actual): (&Arg<'a>, Arg<'a>)| untyped(*written) == untyped(actual);
        let (params, result) = self.signature(decl.ty, scope)?;
        let routine = &self.routines[routine];
        let fits = written.iter().zip(flattened(args)).all(is_same)
            && params == routine.params
            && decl.ty.cv == overload.decl.ty.cv
            && result.zip(routine.result).is_none_or(|(written, actual)| written == actual);
        Ok(fits.then_some(scope))
    }
}

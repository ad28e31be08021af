//! Templates of classes, aliases and variables; template arguments; packs.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::constraints::concept_definition;
use super::scopes::{Entity, Query, ScopeKind, Wanted};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema, TemplateId};
use crate::syntax::ast::{Decl, Heads, PackNames, ParamKind, Path, TemplateArg, TemplateParam, TypeExpr, TypeOrExpr};
use crate::syntax::{Outcome, attempt};

/// What the first parameter of a template stands for, if it is a value, while two templates are compared.
const UNLIKELY_VALUE: u64 = 0x5a17;
/// How many values after that one are taken for later parameters.
const MOST_PARAMS: u64 = 32;

/// A template argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Arg<'a> {
    Type(Ty),
    Value(Ty, u64),
    Template(TemplateId),
    Pack(&'a [Arg<'a>]),
}

impl Arg<'_> {
    pub fn ty(&self) -> Option<Ty> {
        if let Self::Type(ty) = self { Some(*ty) } else { None }
    }
}

/// The arguments with their packs spread out.
pub(super) fn flattened<'a>(args: &[Arg<'a>]) -> Vec<Arg<'a>> {
    args.iter()
        .flat_map(|arg| if let Arg::Pack(pack) = arg { pack } else { std::slice::from_ref(arg) })
        .copied()
        .collect()
}

/// Gives each parameter its argument, and a pack all that are left. `None` if some are left over.
pub(super) fn distribute<'a>(
    sema: &Sema<'a>,
    params: &[TemplateParam<'a>],
    mut args: &[Arg<'a>],
) -> Option<Vec<Option<Arg<'a>>>> {
    let take = |param: &TemplateParam<'a>| match param.is_pack && !args.is_empty() {
        true => Some(Arg::Pack(sema.keep_all(std::mem::take(&mut args)))),
        false => args.split_off_first().copied(),
    };
    let given = params.iter().map(take).collect();
    args.is_empty().then_some(given)
}

#[derive(Clone, Copy)]
struct Pattern<'a> {
    decl: Decl<'a>,
    params: &'a [TemplateParam<'a>],
    args: &'a [TemplateArg<'a>],
    scope: ScopeId,
}

pub(super) struct Template<'a> {
    pub name: &'a str,
    pub decl: Decl<'a>,
    /// As the definition names them.
    pub params: &'a [TemplateParam<'a>],
    /// As the declaration that gives their defaults names them.
    with_defaults: &'a [TemplateParam<'a>],
    pub scope: ScopeId,
    partial: Vec<Pattern<'a>>,
    explicit: Explicit<'a>,
}

/// A template's explicit specialisations, of which generated code may have thousands.
#[derive(Default)]
struct Explicit<'a> {
    /// Those whose arguments have not been worked out, in the order of their declarations.
    pending: VecDeque<Pattern<'a>>,
    is_indexing: bool,
    by_arguments: FxHashMap<&'a [Arg<'a>], Pattern<'a>>,
}

impl Template<'_> {
    pub fn is_variable(&self) -> bool {
        matches!(self.decl, Decl::Variable(_))
    }
}

impl<'a> Sema<'a> {
    pub(super) fn declare_template(
        &mut self,
        decl: Decl<'a>,
        path: &Path<'a>,
        heads: Heads<'a>,
        scope: ScopeId,
    ) -> Outcome<()> {
        let name = path.last.name;
        let params = heads[heads.len() - 1];
        let earlier = match path.is_qualified() || path.last.args.is_some() {
            true => attempt(self.find(path, scope, Wanted::Tag))?.flatten(),
            false => self.own(scope, Query::anywhere(name)),
        };
        match (earlier.and_then(|entity| self.as_template(entity)), path.last.args) {
            (Some(id), Some(args)) => {
                let pattern = Pattern { decl, params, args, scope };
                match decl {
                    Decl::Class(class) if class.members.is_none() => {}
                    _ if params.is_empty() => self.templates[id].explicit.pending.push_back(pattern),
                    _ => self.templates[id].partial.push(pattern),
                }
            }
            // It specialises something that nothing here uses.
            (None, Some(_)) => {}
            (Some(id), None) if self.templates[id].params.len() == params.len() => {
                let template = &mut self.templates[id];
                if params.iter().any(|param| param.default.is_some()) {
                    template.with_defaults = params;
                }
                if !matches!(decl, Decl::Class(class) if class.members.is_none()) {
                    template.decl = decl;
                    template.params = params;
                }
            }
            _ if path.is_qualified() => {
                return self.located(path.at, |sema| sema.fail(format!("define `{name}` inside its class template")));
            }
            _ => {
                let template = Template {
                    name,
                    decl,
                    params,
                    with_defaults: params,
                    scope,
                    partial: Vec::new(),
                    explicit: Explicit::default(),
                };
                let id = self.templates.push(template);
                self.bind(scope, name, path.at, Entity::Template(id));
            }
        }
        Ok(())
    }

    /// Inside a class template, its name means both the instance and the template.
    pub(super) fn as_template(&self, entity: Entity<'a>) -> Option<TemplateId> {
        match entity {
            Entity::Template(id) => Some(id),
            Entity::Type(ty) => Some(self.classes[self.class_of(ty)?].origin?.0),
            _ => None,
        }
    }

    /// The packs among some names, with their common length.
    pub(super) fn packs(&self, names: PackNames<'a>, scope: ScopeId) -> Vec<(&'a str, &'a [Entity<'a>])> {
        let pack = |&name: &&'a str| match self.lookup(scope, Query::anywhere(name))? {
            Entity::Pack(members, _) => Some((name, members)),
            _ => None,
        };
        names.iter().filter_map(pack).collect()
    }

    /// A scope for each element of an expansion.
    pub(super) fn expand(&mut self, names: PackNames<'a>, scope: ScopeId) -> Outcome<Vec<ScopeId>> {
        let packs = self.packs(names, scope);
        let length = packs.first().ok_or_else(|| self.failure("there is no pack before this `...`"))?.1.len();
        if packs.iter().any(|(_, members)| members.len() != length) {
            return self.fail("the packs of this expansion differ in length");
        }
        self.spend(length)?;
        let element = |index: usize| {
            let inner = self.new_scope(scope, ScopeKind::Template);
            for &(name, members) in &packs {
                self.bind(inner, name, 0, Entity::Pack(members, Some(index)));
            }
            inner
        };
        Ok((0..length).map(element).collect())
    }

    pub(super) fn template_args(&mut self, written: &[TemplateArg<'a>], scope: ScopeId) -> Outcome<Vec<Arg<'a>>> {
        let mut args = Vec::with_capacity(written.len());
        for arg in written {
            match arg.pack {
                None => args.push(self.template_arg(arg.node, scope)?),
                Some(names) => {
                    for scope in self.expand(names, scope)? {
                        args.push(self.template_arg(arg.node, scope)?);
                    }
                }
            }
        }
        Ok(args)
    }

    pub(super) fn template_arg(&mut self, node: TypeOrExpr<'a>, scope: ScopeId) -> Outcome<Arg<'a>> {
        if let TypeOrExpr::Type(TypeExpr::Named(path)) = node {
            match self.resolve(path, scope, Wanted::Anything)? {
                Entity::Type(ty) => return Ok(Arg::Type(ty)),
                Entity::Template(id) => return Ok(Arg::Template(id)),
                Entity::Constant(ty, bits) => return Ok(Arg::Value(ty, bits & self.ir_type(ty).mask())),
                _ => {}
            }
        }
        Ok(match self.disambiguate(node, scope)? {
            TypeOrExpr::Type(ty) => Arg::Type(self.resolve_type(ty, scope)?),
            TypeOrExpr::Expr(value) => {
                let (ty, bits) = self.constant_scalar(value, scope)?;
                Arg::Value(ty, bits)
            }
        })
    }

    fn entity_of(&self, arg: Arg<'a>) -> Entity<'a> {
        match arg {
            Arg::Type(ty) => Entity::Type(ty),
            Arg::Value(ty, bits) => Entity::Constant(ty, bits),
            Arg::Template(id) => Entity::Template(id),
            Arg::Pack(args) => {
                Entity::Pack(self.arena.alloc_slice_fill_iter(args.iter().map(|&arg| self.entity_of(arg))), None)
            }
        }
    }

    /// A scope inside `parent` in which each parameter means its argument.
    pub(super) fn bind_args(&mut self, params: &[TemplateParam<'a>], args: &[Arg<'a>], parent: ScopeId) -> ScopeId {
        let scope = self.new_scope(parent, ScopeKind::Template);
        for (param, &arg) in params.iter().zip(args) {
            self.bind(scope, param.name, 0, self.entity_of(arg));
        }
        scope
    }

    /// Fills in defaults and converts values. Returns the arguments and a scope that binds them.
    pub(super) fn complete_args(
        &mut self,
        params: &[TemplateParam<'a>],
        given: &[Option<Arg<'a>>],
        parent: ScopeId,
    ) -> Outcome<(&'a [Arg<'a>], ScopeId)> {
        let scope = self.new_scope(parent, ScopeKind::Template);
        let mut args = Vec::with_capacity(params.len());
        for (param, given) in params.iter().zip(given) {
            let arg = match (given, param.default) {
                (Some(arg), _) => *arg,
                (None, _) if param.is_pack => Arg::Pack(&[]),
                (None, Some(default)) => self.template_arg(default, scope)?,
                (None, None) => return self.fail(format!("nothing says what the template's `{}` is", param.name)),
            };
            let arg = self.fit(param, arg, scope)?;
            self.bind(scope, param.name, 0, self.entity_of(arg));
            args.push(arg);
        }
        // Nothing is known of the arguments that are made up to compare two templates.
        if params.iter().any(|param| param.constraint.is_some()) && !self.are_made_up(&args) {
            params.iter().try_for_each(|param| self.require_satisfied(param.constraint, scope))?;
        }
        Ok((self.keep_all(&args), scope))
    }

    fn fit(&mut self, param: &TemplateParam<'a>, arg: Arg<'a>, scope: ScopeId) -> Outcome<Arg<'a>> {
        match (param.kind, arg) {
            (_, Arg::Pack(args)) => {
                self.spend(args.len())?;
                let args: Vec<_> = args.iter().map(|&arg| self.fit(param, arg, scope)).collect::<Outcome<_>>()?;
                Ok(Arg::Pack(self.keep_all(&args)))
            }
            (ParamKind::Type, Arg::Type(_)) | (ParamKind::Template, Arg::Template(_)) => Ok(arg),
            (ParamKind::Value(wanted), Arg::Value(..)) if wanted.has_auto() => Ok(arg),
            (ParamKind::Value(wanted), Arg::Value(ty, bits)) => {
                let wanted = self.resolve_type(wanted, scope)?;
                let wanted = self.decayed(wanted).bare();
                if wanted == ty || matches!(self.kind(wanted), Kind::Unique(_)) {
                    return Ok(Arg::Value(wanted, bits));
                }
                if self.number(ty).is_some_and(|number| number.is_float()) {
                    return self.fail(format!("the template's `{}` is not a floating-point number", param.name));
                }
                let converted = self.run_constant(|sema| {
                    let value = sema.constant(ty, bits);
                    sema.convert(value, wanted)
                });
                Ok(Arg::Value(wanted, converted?.1))
            }
            (ParamKind::Template, Arg::Type(ty)) if self.as_template(Entity::Type(ty)).is_some() => {
                Ok(self.as_template(Entity::Type(ty)).map_or(arg, Arg::Template))
            }
            (ParamKind::Value(_), _) => self.fail(format!("the template's `{}` takes a value", param.name)),
            _ => self.fail(format!("the template's `{}` takes a type", param.name)),
        }
    }

    fn all_args(&mut self, id: TemplateId, written: &[Arg<'a>]) -> Outcome<&'a [Arg<'a>]> {
        let Template { name, with_defaults, scope, .. } = self.templates[id];
        let given = distribute(self, with_defaults, written);
        let given = given.ok_or_else(|| self.failure(format!("`{name}` is given too many template arguments")))?;
        Ok(self.complete_args(with_defaults, &given, scope)?.0)
    }

    pub(super) fn instantiate(&mut self, id: TemplateId, written: &[Arg<'a>]) -> Outcome<Entity<'a>> {
        let args = self.all_args(id, written)?;
        if let Some(&entity) = self.instances.get(&(id, args)) {
            return Ok(entity);
        }
        self.spend(8)?;
        let entity = match self.templates[id].decl {
            Decl::Class(_) => {
                let class = self.new_class(self.templates[id].name, self.templates[id].scope);
                self.classes[class].origin = Some((id, args));
                self.classes[class].is_made_up |= self.are_made_up(args);
                Entity::Type(self.classes[class].ty)
            }
            _ => {
                let (decl, scope) = self.specialisation(id, args)?;
                match (concept_definition(decl), decl) {
                    (Some(constraint), _) => Entity::Constant(Ty::BOOL, self.is_satisfied(constraint, scope)?.into()),
                    (None, Decl::Alias(alias)) => Entity::Type(self.resolve_type(alias.ty, scope)?),
                    (None, Decl::Variable(variable)) => Entity::Static(self.new_static(variable, scope)),
                    _ => {
                        let name = self.templates[id].name;
                        return self.fail(format!("`{name}` is specialised as another kind of thing"));
                    }
                }
            }
        };
        self.instances.insert((id, args), entity);
        Ok(entity)
    }

    /// The definition that an instance takes, and a scope that binds its parameters.
    pub(super) fn specialisation(&mut self, id: TemplateId, args: &'a [Arg<'a>]) -> Outcome<(Decl<'a>, ScopeId)> {
        self.index_explicit(id)?;
        if let Some(&Pattern { decl, scope, .. }) = self.templates[id].explicit.by_arguments.get(args) {
            return Ok((decl, self.new_scope(scope, ScopeKind::Template)));
        }
        let mut fitting = Vec::new();
        for pattern in self.templates[id].partial.clone() {
            fitting.extend(self.match_pattern(id, &pattern, args)?.map(|scope| (pattern, scope)));
        }
        if fitting.is_empty() {
            let Template { decl, params, scope, .. } = self.templates[id];
            return Ok((decl, self.bind_args(params, args, scope)));
        }
        'candidates: for (index, (pattern, scope)) in fitting.iter().enumerate() {
            for (_, (other, _)) in fitting.iter().enumerate().filter(|(other, _)| *other != index) {
                if !self.is_narrower(id, pattern, other)? {
                    continue 'candidates;
                }
            }
            return Ok((pattern.decl, *scope));
        }
        self.fail(format!("several specialisations of `{}` fit equally", self.templates[id].name))
    }

    /// The arguments of one specialisation may need an instance of the template, and then see only those before it.
    fn index_explicit(&mut self, id: TemplateId) -> Outcome<()> {
        if std::mem::replace(&mut self.templates[id].explicit.is_indexing, true) {
            return Ok(());
        }
        while let Some(pattern) = self.templates[id].explicit.pending.pop_front() {
            let args = self.template_args(pattern.args, pattern.scope).and_then(|written| self.all_args(id, &written));
            // No instance can have a type that we lack.
            if let Some(args) = attempt(args)? {
                self.templates[id].explicit.by_arguments.insert(args, pattern);
            }
        }
        self.templates[id].explicit.is_indexing = false;
        Ok(())
    }

    fn are_made_up(&self, args: &[Arg<'a>]) -> bool {
        flattened(args).iter().any(|arg| match *arg {
            Arg::Type(ty) => self.is_made_up(ty),
            Arg::Value(_, bits) => (UNLIKELY_VALUE..UNLIKELY_VALUE + MOST_PARAMS).contains(&bits),
            _ => false,
        })
    }

    /// Whether a type is made of one that [`Self::bind_unique`] made up.
    pub(super) fn is_made_up(&self, ty: Ty) -> bool {
        match self.kind(self.innermost(ty)) {
            Kind::Unique(_) => true,
            Kind::Pointer(to) | Kind::Reference { to, .. } => self.is_made_up(to),
            Kind::Class(class) => self.classes[class].is_made_up,
            Kind::Function { result, params } => params.iter().chain([&result]).any(|&ty| self.is_made_up(ty)),
            _ => false,
        }
    }

    fn match_pattern(&mut self, id: TemplateId, pattern: &Pattern<'a>, args: &[Arg<'a>]) -> Outcome<Option<ScopeId>> {
        let Some(found) = self.deduce_from_args(pattern.params, pattern.args, &flattened(args), pattern.scope)? else {
            return Ok(None);
        };
        let substituted = self.complete_args(pattern.params, &found, pattern.scope).and_then(|(_, scope)| {
            let written = self.template_args(pattern.args, scope)?;
            Ok((self.all_args(id, &written)? == args).then_some(scope))
        });
        Ok(attempt(substituted)?.flatten())
    }

    /// Of two specialisations with one pattern, the one with the stricter constraints is the narrower.
    fn is_narrower(&mut self, id: TemplateId, narrow: &Pattern<'a>, wide: &Pattern<'a>) -> Outcome<bool> {
        if !self.is_covered(id, narrow, wide)? {
            return Ok(false);
        }
        let of_narrow = self.constraints_of(narrow.params, None, narrow.scope)?;
        let of_wide = self.constraints_of(wide.params, None, wide.scope)?;
        Ok(of_narrow.implies(&of_wide) || !self.is_covered(id, wide, narrow)?)
    }

    /// Whether all that fits `narrow` also fits `wide`.
    fn is_covered(&mut self, id: TemplateId, narrow: &Pattern<'a>, wide: &Pattern<'a>) -> Outcome<bool> {
        let scope = self.bind_unique(narrow.params, narrow.scope)?;
        let args = self.template_args(narrow.args, scope).and_then(|written| self.all_args(id, &written));
        match attempt(args)? {
            Some(args) => Ok(self.match_pattern(id, wide, args)?.is_some()),
            None => Ok(false),
        }
    }

    /// Binds each parameter to something that equals nothing but the same parameter of a redeclaration.
    pub(super) fn bind_unique(&mut self, params: &[TemplateParam<'a>], parent: ScopeId) -> Outcome<ScopeId> {
        let scope = self.new_scope(parent, ScopeKind::Template);
        for (index, param) in (0..).zip(params) {
            let mut arg = match param.kind {
                ParamKind::Value(ty) => {
                    let ty = attempt(self.resolve_type(ty, scope))?.unwrap_or(Ty::INT);
                    Arg::Value(ty.bare(), UNLIKELY_VALUE + u64::from(index))
                }
                _ => Arg::Type(self.intern(Kind::Unique(index))),
            };
            if param.is_pack {
                arg = Arg::Pack(self.keep_all(&[arg]));
            }
            self.bind(scope, param.name, 0, self.entity_of(arg));
        }
        Ok(scope)
    }
}

//! What written types and qualified names mean.

use super::frame::{Category, Form};
use super::scopes::{Entity, GLOBAL, Query, Wanted};
use super::types::{Kind, LARGEST_OBJECT, Ty};
use super::{ScopeId, Sema};
use crate::syntax::Outcome;
use crate::syntax::ast::{At, Expr, ExprKind, Path, Root, TypeExpr, TypeOrExpr};

impl<'a> Sema<'a> {
    /// Looks a name up, without applying the template arguments of its last part.
    pub(super) fn find(&mut self, path: &Path<'a>, scope: ScopeId, wanted: Wanted) -> Outcome<Option<Entity<'a>>> {
        let before = if wanted == Wanted::Tag { At::MAX } else { path.at };
        let query = Query { name: path.last.name, before, wanted };
        let owner = match (path.parent(), path.root) {
            (Some(parent), _) => self.nested(|sema| sema.resolve(&parent, scope, Wanted::Scope))?,
            (None, Root::Global) => Entity::Namespace(GLOBAL),
            (None, Root::Decltype(operand)) => Entity::Type(self.decltype(operand, scope)?),
            (None, Root::Relative) => {
                return Ok(match self.lookup(scope, query) {
                    Some(Entity::Pack(members, Some(index))) => Some(members[index]),
                    found => found,
                });
            }
        };
        let later = Query { before: At::MAX, ..query };
        Ok(match owner {
            Entity::Namespace(inner) => self.in_namespace(inner, query).or_else(|| self.in_namespace(inner, later)),
            Entity::Type(ty) => match self.kind(ty) {
                Kind::Class(class) => {
                    self.complete(class)?;
                    self.in_class(class, query, true)
                }
                Kind::Enum(id) => self.own(self.enums[id].scope, later),
                _ => None,
            },
            _ => None,
        })
    }

    /// What a name means. Aliases are worked out, and templates other than functions are instantiated.
    pub(super) fn resolve(&mut self, path: &Path<'a>, scope: ScopeId, wanted: Wanted) -> Outcome<Entity<'a>> {
        match self.find(path, scope, wanted)? {
            Some(entity) => self.settle(entity, path, scope),
            None => self.located(path.at, |sema| sema.fail(not_declared(path))),
        }
    }

    pub(super) fn settle(&mut self, entity: Entity<'a>, path: &Path<'a>, scope: ScopeId) -> Outcome<Entity<'a>> {
        match (entity, path.last.args) {
            (Entity::Functions(_), _) => Ok(entity),
            (Entity::Alias(alias, home), None) => {
                if !self.aliases.contains_key(&(alias.at, home)) {
                    let ty = self.resolve_type(alias.ty, home)?;
                    self.aliases.insert((alias.at, home), ty);
                }
                Ok(Entity::Type(self.aliases[&(alias.at, home)]))
            }
            (Entity::Pack(..), _) => self.fail(format!("the pack `{}` is not expanded", path.last.name)),
            (_, None) => Ok(entity),
            (_, Some(written)) => self.located(path.at, |sema| {
                let template = sema.as_template(entity);
                let template =
                    template.ok_or_else(|| sema.failure(format!("`{}` is not a template", path.last.name)))?;
                let args = sema.template_args(written, scope)?;
                sema.instantiate(template, &args)
            }),
        }
    }

    pub(super) fn resolve_type(&mut self, ty: &'a TypeExpr<'a>, scope: ScopeId) -> Outcome<Ty> {
        match *ty {
            TypeExpr::Builtin(builtin) => Ok(Ty::of(builtin)),
            _ => self.nested(|sema| sema.resolve_compound(ty, scope)),
        }
    }

    fn resolve_compound(&mut self, ty: &'a TypeExpr<'a>, scope: ScopeId) -> Outcome<Ty> {
        Ok(match *ty {
            TypeExpr::Builtin(builtin) => Ty::of(builtin),
            TypeExpr::Auto | TypeExpr::DecltypeAuto => return self.fail("nothing says what this `auto` is"),
            TypeExpr::Unsupported(name) => return self.fail(format!("{name} is not supported here")),
            TypeExpr::Named(ref path) => self.named_type(path, scope, Wanted::Scope)?,
            TypeExpr::Elaborated(ref path) => {
                if path.identifier().is_some() && self.find(path, scope, Wanted::Tag)?.is_none() {
                    let home = self.enclosing_namespace(scope);
                    let class = self.new_class(path.last.name, home);
                    self.bind(home, path.last.name, path.at, Entity::Type(self.classes[class].ty));
                }
                self.named_type(path, scope, Wanted::Tag)?
            }
            TypeExpr::Decltype(operand) => self.decltype(operand, scope)?,
            TypeExpr::Underlying(inner) => {
                let inner = self.resolve_type(inner, scope)?;
                let id =
                    self.enum_of(inner).ok_or_else(|| self.failure("only an enumeration has an underlying type"))?;
                Ty::of(self.enums[id].underlying)
            }
            TypeExpr::Qualified(inner, cv) => {
                let inner = self.resolve_type(inner, scope)?;
                self.qualify(inner, cv)
            }
            TypeExpr::Pointer(inner) => {
                let inner = self.resolve_type(inner, scope)?;
                if self.referent(inner).is_some() {
                    return self.fail("there are no pointers to references");
                }
                self.pointer_to(inner)
            }
            TypeExpr::MemberPointer { class, to } => {
                let class = self.resolve_type(class, scope)?.bare();
                let class = if let TypeExpr::Function(function) = to { class.with(function.cv) } else { class };
                if self.class_of(class).is_none() && !self.is_made_up(class) {
                    return self.fail(format!("`{}` has no members", self.spell(class)));
                }
                let member = self.resolve_type(to, scope)?;
                self.intern(Kind::MemberPointer { class, member })
            }
            TypeExpr::Reference { to, is_rvalue } => {
                let to = self.resolve_type(to, scope)?;
                if to.is(Ty::VOID) {
                    return self.fail("there are no references to void");
                }
                self.reference_to(to, is_rvalue)
            }
            TypeExpr::Array(element, length) => {
                let element = self.resolve_type(element, scope)?;
                if element.is(Ty::VOID) || self.referent(element).is_some() || self.is_function(element) {
                    return self.fail(format!("there are no arrays of `{}`", self.spell(element)));
                }
                let length = length.map(|length| self.constant_integer(length, scope)).transpose()?;
                if let Some(length) = length.filter(|length| !(0..=LARGEST_OBJECT.into()).contains(length)) {
                    return self.fail(format!("an array cannot have {length} elements"));
                }
                self.intern(Kind::Array(element, length.map(|length| length as u32)))
            }
            TypeExpr::Function(function) => {
                let params: Vec<_> = self.param_types(function, scope)?.concat().into_iter().map(Ty::bare).collect();
                let result = self.resolve_type(function.result, scope)?;
                let params = self.keep_all(&params);
                self.intern(Kind::Function { result, params })
            }
        })
    }

    pub(super) fn named_type(&mut self, path: &Path<'a>, scope: ScopeId, wanted: Wanted) -> Outcome<Ty> {
        let name = path.last.name;
        match self.resolve(path, scope, wanted)? {
            Entity::Type(ty) => Ok(ty),
            Entity::Template(_) => {
                self.located(path.at, |sema| sema.fail(format!("`{name}` needs template arguments")))
            }
            _ => self.located(path.at, |sema| sema.fail(format!("`{name}` is not a type"))),
        }
    }

    /// The parser takes every bare name for a type. This gives back as expressions those that are not.
    pub(super) fn disambiguate(&mut self, node: TypeOrExpr<'a>, scope: ScopeId) -> Outcome<TypeOrExpr<'a>> {
        let TypeOrExpr::Type(TypeExpr::Named(path)) = node else { return Ok(node) };
        Ok(match self.find(path, scope, Wanted::Anything)? {
            None | Some(Entity::Type(_) | Entity::Alias(..)) => node,
            Some(Entity::Template(template)) if !self.templates[template].is_variable() => node,
            Some(_) => TypeOrExpr::Expr(self.keep(Expr { kind: ExprKind::Name(path), at: path.at })),
        })
    }

    /// The type of an operand of `sizeof` or `alignof`.
    pub(super) fn operand_type(&mut self, node: TypeOrExpr<'a>, scope: ScopeId) -> Outcome<Ty> {
        let ty = match self.disambiguate(node, scope)? {
            TypeOrExpr::Type(ty) => self.resolve_type(ty, scope)?,
            TypeOrExpr::Expr(operand) => self.unevaluated(|sema| Ok(sema.evaluate(operand, scope)?.ty))?,
        };
        Ok(self.referent(ty).unwrap_or(ty))
    }

    /// What an `alignas` asks for, or 1.
    pub(super) fn requested_align(&mut self, requests: &'a [TypeOrExpr<'a>], scope: ScopeId) -> Outcome<Option<u32>> {
        let mut strictest = None;
        for &request in requests {
            let align = match self.disambiguate(request, scope)? {
                TypeOrExpr::Expr(value) => self.constant_integer(value, scope)?.max(1),
                node => {
                    let ty = self.operand_type(node, scope)?;
                    self.align_of(ty)?.into()
                }
            };
            let align = u32::try_from(align).ok().filter(|align| align.is_power_of_two() && *align <= 1 << 15);
            let align = align.ok_or_else(|| self.failure("an alignment is a power of two, up to 32768"))?;
            strictest = strictest.max(Some(align));
        }
        Ok(strictest)
    }

    /// The alignment of `ty` where it is spelt `written`. A typedef may have one of its own, which the type forgets.
    pub(super) fn written_align(&mut self, written: &'a TypeExpr<'a>, ty: Ty, scope: ScopeId) -> Outcome<u32> {
        match *written {
            TypeExpr::Qualified(inner, _) | TypeExpr::Array(inner, _) => self.written_align(inner, ty, scope),
            TypeExpr::Named(ref path) => match self.find(path, scope, Wanted::Scope)? {
                Some(Entity::Alias(alias, home)) => match self.requested_align(alias.align, home)? {
                    Some(align) => Ok(align),
                    None => self.nested(|sema| sema.written_align(alias.ty, ty, home)),
                },
                _ => self.align_of(ty),
            },
            _ => self.align_of(ty),
        }
    }

    pub(super) fn decltype(&mut self, operand: &'a Expr<'a>, scope: ScopeId) -> Outcome<Ty> {
        self.unevaluated(|sema| {
            let result = sema.evaluate(operand, scope)?;
            let declared = match operand.kind {
                ExprKind::Name(path) => Some(sema.resolve(path, scope, Wanted::Anything)?),
                ExprKind::Member { object, is_arrow, name } => {
                    Some(sema.member_entity(object, is_arrow, name, scope)?.1)
                }
                _ => None,
            };
            Ok(match (declared, result.form) {
                (Some(Entity::Local(local)), _) => local.declared,
                (Some(Entity::Field(_, field)), _) => field.ty,
                (Some(Entity::Functions(_)), _) => sema.pointee(result.ty).unwrap_or(result.ty),
                (None, Form::Object(_, Category::Lvalue)) => sema.reference_to(result.ty, false),
                (None, Form::Object(_, Category::Xvalue)) => sema.reference_to(result.ty, true),
                _ => result.ty,
            })
        })
    }
}

pub(super) fn not_declared(path: &Path<'_>) -> String {
    let parts: Vec<_> = path.qualifier.iter().chain([&path.last]).map(|segment| segment.name).collect();
    format!("'{}' is not declared", parts.join("::"))
}

//! Enters declarations into scopes.

use super::scopes::{Entity, Query, ScopeKind, Wanted};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema};
use crate::syntax::Outcome;
use crate::syntax::ast::{At, Builtin, ClassDecl, Decl, EnumDecl, Expr, Path};

pub(super) struct Enum<'a> {
    pub name: &'a str,
    pub is_scoped: bool,
    pub underlying: Builtin,
    /// What it becomes in arithmetic.
    pub promoted: Builtin,
    pub scope: ScopeId,
}

impl<'a> Sema<'a> {
    /// Declares anything but a variable of a block or a field.
    pub(super) fn declare(&mut self, decl: Decl<'a>, scope: ScopeId) -> Outcome<()> {
        match decl {
            Decl::Namespace { name, is_inline, decls } => {
                let inner = match self.own(scope, Query::anywhere(name)) {
                    Some(Entity::Namespace(inner)) => inner,
                    _ => self.new_scope(scope, ScopeKind::Namespace(name)),
                };
                self.bind(scope, name, 0, Entity::Namespace(inner));
                if is_inline {
                    self.scopes.all[scope].nominated.push(inner);
                }
                return decls.iter().try_for_each(|&decl| self.nested(|sema| sema.declare(decl, inner)));
            }
            // These may name a namespace whose header was skipped. Only a use of that is an error.
            Decl::NamespaceAlias(name, path) => {
                if let Some(namespace) = self.namespace(path, scope)? {
                    self.bind(scope, name, path.at, Entity::Namespace(namespace));
                }
            }
            Decl::UsingNamespace(path) => {
                let namespace = self.namespace(path, scope)?;
                self.scopes.all[scope].nominated.extend(namespace);
            }
            Decl::Using(path) => {
                if let Some(Some(entity)) = crate::syntax::attempt(self.find(path, scope, Wanted::Anything))? {
                    self.bind(scope, path.last.name, path.at, entity);
                }
            }
            Decl::Alias(alias) if !alias.heads.is_empty() => {
                self.declare_template(decl, &Path::simple(alias.name, alias.at), alias.heads, scope)?;
            }
            Decl::Alias(alias) => self.bind(scope, alias.name, alias.at, Entity::Alias(alias, scope)),
            Decl::Class(class) if !class.heads.is_empty() => {
                self.declare_template(decl, &class.path, class.heads, scope)?
            }
            Decl::Class(class) => self.declare_class(class, scope)?,
            Decl::Enum(decl) => self.located(decl.at, |sema| sema.declare_enum(decl, scope))?,
            Decl::Function(function) => {
                self.located(function.path.at, |sema| sema.declare_function(function, scope))?
            }
            Decl::Variable(variable) if variable.path.is_qualified() => {
                self.add_definition(variable.path.last.name, (decl, scope));
            }
            Decl::Variable(variable) if !variable.heads.is_empty() => {
                self.declare_template(decl, &variable.path, variable.heads, scope)?;
            }
            Decl::Variable(variable) => self.declare_static(variable, scope),
            Decl::Bindings(variable, _) => {
                return self
                    .located(variable.path.at, |sema| sema.fail("a structured binding has to be in a function"));
            }
            Decl::StaticAssert(condition, message) => self.static_assert(condition, message, scope)?,
        }
        Ok(())
    }

    fn namespace(&mut self, path: &Path<'a>, scope: ScopeId) -> Outcome<Option<ScopeId>> {
        Ok(match crate::syntax::attempt(self.find(path, scope, Wanted::Scope))? {
            Some(Some(Entity::Namespace(namespace))) => Some(namespace),
            _ => None,
        })
    }

    fn static_assert(&mut self, condition: &'a Expr<'a>, message: Option<&[u8]>, scope: ScopeId) -> Outcome<()> {
        self.located(condition.at, |sema| match (sema.constant_condition(condition, scope)?, message) {
            (true, _) => Ok(()),
            (false, None) => sema.fail("static assertion failed"),
            (false, Some(text)) => sema.fail(format!("static assertion failed: {}", text.escape_ascii())),
        })
    }

    fn declare_class(&mut self, decl: &'a ClassDecl<'a>, scope: ScopeId) -> Outcome<()> {
        let name = decl.path.last.name;
        let earlier = match decl.path.is_qualified() {
            true => self.find(&decl.path, scope, Wanted::Tag)?,
            false => self.own(scope, Query { name, before: At::MAX, wanted: Wanted::Tag }),
        };
        let earlier = if let Some(Entity::Type(ty)) = earlier { self.class_of(ty) } else { None };
        let class = earlier.unwrap_or_else(|| self.new_class(name, scope));
        if decl.members.is_some() && self.classes[class].decl.replace(decl).is_some() {
            return self.located(decl.path.at, |sema| sema.fail(format!("`{name}` is defined twice")));
        }
        if earlier.is_none() {
            self.bind(scope, name, decl.path.at, Entity::Type(self.classes[class].ty));
        }
        Ok(())
    }

    fn declare_enum(&mut self, decl: &'a EnumDecl<'a>, outer: ScopeId) -> Outcome<()> {
        let fixed = match decl.underlying {
            Some(ty) => {
                let ty = self.resolve_type(ty, outer)?;
                let integer = self.number(ty).filter(|number| number.is_integer());
                Some(integer.ok_or_else(|| self.failure("an enumeration is based on an integer type"))?)
            }
            None => decl.is_scoped.then_some(Builtin::Int),
        };
        let earlier = self.own(outer, Query { name: decl.name, before: At::MAX, wanted: Wanted::Tag });
        let id = if let Some(Entity::Type(ty)) = earlier { self.enum_of(ty) } else { None };
        let id = id.unwrap_or_else(|| {
            let scope = self.new_scope(outer, ScopeKind::Block);
            let underlying = fixed.unwrap_or(Builtin::Int);
            self.enums.push(Enum {
                name: decl.name,
                is_scoped: decl.is_scoped,
                underlying,
                promoted: underlying,
                scope,
            })
        });
        let ty = self.intern(Kind::Enum(id));
        self.bind(outer, decl.name, decl.at, Entity::Type(ty));

        // Until the closing brace, an enumerator is a plain number.
        let earlier = self.new_scope(outer, ScopeKind::Block);
        let mut values = Vec::<i128>::new();
        for &(name, value) in decl.enumerators {
            let value = match value {
                Some(value) => self.constant_integer(value, earlier)?,
                None => values.last().map_or(0, |last| last + 1),
            };
            values.push(value);
            let own = Ty::of(fixed.unwrap_or(holding(&[value], true)));
            self.bind(earlier, name, 0, Entity::Constant(own, value as u64));
        }
        self.enums[id].underlying = fixed.unwrap_or(holding(&values, false));
        self.enums[id].promoted = fixed.unwrap_or(holding(&values, true));
        for (&(name, _), value) in decl.enumerators.iter().zip(values) {
            let entity = Entity::Constant(ty, value as u64 & self.ir_type(ty).mask());
            self.bind(self.enums[id].scope, name, 0, entity);
            if !decl.is_scoped {
                self.bind(outer, name, decl.at, entity);
            }
        }
        Ok(())
    }
}

/// The narrowest type of at least a word that holds the values. It is unsigned where it may be, unless
/// `prefers_signed`.
fn holding(values: &[i128], prefers_signed: bool) -> Builtin {
    let within = |low: i128, high: i128| values.iter().all(|value| (low..=high).contains(value));
    let is_signed = prefers_signed || !within(0, i128::MAX);
    match () {
        () if is_signed && within(i32::MIN.into(), i32::MAX.into()) => Builtin::Int,
        () if within(0, u32::MAX.into()) => Builtin::Unsigned,
        () if is_signed && within(i64::MIN.into(), i64::MAX.into()) => Builtin::Long,
        () => Builtin::UnsignedLong,
    }
}

//! Scopes, and looking names up in them.

use rustc_hash::FxHashMap;

use super::classes::Field;
use super::locals::LocalVariable;
use super::types::{Kind, Ty};
use super::{ClassId, OverloadId, ScopeId, Sema, StaticId, TemplateId};
use crate::ir::List;
use crate::syntax::ast::{AliasDecl, At};

/// What a name means.
#[derive(Debug, Clone, Copy)]
pub(super) enum Entity<'a> {
    Namespace(ScopeId),
    Type(Ty),
    /// A typedef that is worked out when it is first used.
    Alias(&'a AliasDecl<'a>, ScopeId),
    Template(TemplateId),
    Functions(&'a [OverloadId]),
    Static(StaticId),
    Local(LocalVariable),
    Field(ClassId, &'a Field<'a>),
    Constant(Ty, u64),
    /// A pack, and which of its members an expansion has come to.
    Pack(&'a [Entity<'a>], Option<usize>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeKind<'a> {
    Namespace(&'a str),
    Class(ClassId),
    /// Binds a template's parameters.
    Template,
    Block,
}

pub(super) struct Scope<'a> {
    pub parent: Option<ScopeId>,
    pub kind: ScopeKind<'a>,
    /// The namespaces of its `using namespace` lines, and those inline in it.
    pub nominated: Vec<ScopeId>,
    has_names: bool,
}

/// One declaration of a name in a scope, linked to the one before.
#[derive(Clone, Copy)]
struct Declared<'a> {
    at: At,
    entity: Entity<'a>,
    earlier: Option<&'a Declared<'a>>,
}

pub(super) struct Scopes<'a> {
    pub all: List<ScopeId, Scope<'a>>,
    names: FxHashMap<(ScopeId, &'a str), &'a Declared<'a>>,
}

pub(super) const GLOBAL: ScopeId = ScopeId(0);

impl Default for Scopes<'_> {
    fn default() -> Self {
        let mut all = List::default();
        all.push(Scope { parent: None, kind: ScopeKind::Namespace(""), nominated: Vec::new(), has_names: true });
        Self { all, names: FxHashMap::default() }
    }
}

/// Which declarations a lookup may find.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Anything,
    /// What may stand before `::`.
    Scope,
    /// What may follow `struct`.
    Tag,
    /// Functions that are not members, for an operator.
    FreeFunction,
}

impl Wanted {
    fn admits(self, entity: &Entity<'_>) -> bool {
        let is_tag = matches!(entity, Entity::Type(_) | Entity::Template(_));
        match self {
            Self::Anything => true,
            Self::Scope => is_tag || matches!(entity, Entity::Namespace(_) | Entity::Alias(..) | Entity::Pack(..)),
            Self::Tag => is_tag,
            Self::FreeFunction => matches!(entity, Entity::Functions(_)),
        }
    }
}

/// A name to look up, among the declarations before a token.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub name: &'a str,
    pub before: At,
    pub wanted: Wanted,
}

impl<'a> Query<'a> {
    pub fn anywhere(name: &'a str) -> Self {
        Self { name, before: At::MAX, wanted: Wanted::Anything }
    }
}

impl<'a> Sema<'a> {
    pub(super) fn new_scope(&mut self, parent: ScopeId, kind: ScopeKind<'a>) -> ScopeId {
        self.scopes.all.push(Scope { parent: Some(parent), kind, nominated: Vec::new(), has_names: false })
    }

    /// The scope and those around it, innermost first.
    pub(super) fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.scopes.all[scope].parent)
    }

    pub(super) fn enclosing_class(&self, scope: ScopeId) -> Option<ClassId> {
        self.enclosing(scope).find_map(|scope| match self.scopes.all[scope].kind {
            ScopeKind::Class(class) if !self.classes[class].is_closure => Some(class),
            _ => None,
        })
    }

    fn is_namespace(&self, scope: ScopeId) -> bool {
        matches!(self.scopes.all[scope].kind, ScopeKind::Namespace(_))
    }

    pub(super) fn enclosing_namespace(&self, scope: ScopeId) -> ScopeId {
        self.enclosing(scope).find(|&scope| self.is_namespace(scope)).unwrap_or(GLOBAL)
    }

    /// Makes `name` visible in `scope` from the token `at` on.
    pub(super) fn bind(&mut self, scope: ScopeId, name: &'a str, at: At, entity: Entity<'a>) {
        let earlier = self.scopes.names.get(&(scope, name)).copied();
        self.scopes.all[scope].has_names = true;
        self.scopes.names.insert((scope, name), self.keep(Declared { at, entity, earlier }));
    }

    /// Two sets of functions add up. Otherwise the first meaning wins.
    pub(super) fn merge(&self, first: Option<Entity<'a>>, second: Option<Entity<'a>>) -> Option<Entity<'a>> {
        let (Some(Entity::Functions(first)), Some(Entity::Functions(second))) = (first, second) else {
            return first.or(second);
        };
        let mut all = [first, second].concat();
        all.sort_unstable();
        all.dedup();
        Some(Entity::Functions(self.keep_all(&all)))
    }

    /// What the scope itself declares.
    pub(super) fn own(&self, scope: ScopeId, query: Query<'a>) -> Option<Entity<'a>> {
        if !self.scopes.all[scope].has_names {
            return None;
        }
        let latest = self.scopes.names.get(&(scope, query.name)).copied();
        let mut visible = std::iter::successors(latest, |declared| declared.earlier)
            .filter(|declared| declared.at <= query.before && query.wanted.admits(&declared.entity))
            .map(|declared| declared.entity)
            .peekable();
        match visible.next()? {
            Entity::Functions(last) if visible.peek().is_some() => {
                let mut all = last.to_vec();
                for entity in visible {
                    if let Entity::Functions(more) = entity {
                        all.extend(more);
                    }
                }
                all.sort_unstable();
                all.dedup();
                Some(Entity::Functions(self.keep_all(&all)))
            }
            Entity::Pack(members, Some(index)) if query.wanted != Wanted::Anything => Some(members[index]),
            entity => Some(entity),
        }
    }

    /// Adds the namespaces that `scope` nominates, directly or not.
    fn nominate(&self, scope: ScopeId, found: &mut Vec<ScopeId>) {
        let mut from = scope;
        let mut next = found.len();
        loop {
            for namespace in &self.scopes.all[from].nominated {
                if !found.contains(namespace) {
                    found.push(*namespace);
                }
            }
            let Some(&namespace) = found.get(next) else { return };
            from = namespace;
            next += 1;
        }
    }

    pub(super) fn in_namespace(&self, namespace: ScopeId, query: Query<'a>) -> Option<Entity<'a>> {
        let mut nominated = Vec::new();
        self.nominate(namespace, &mut nominated);
        nominated.iter().fold(self.own(namespace, query), |found, &other| self.merge(found, self.own(other, query)))
    }

    /// Looks in a class as far as it is defined, and in its bases.
    pub(super) fn in_class(&self, class: ClassId, query: Query<'a>, with_dependent: bool) -> Option<Entity<'a>> {
        let query = Query { before: At::MAX, ..query };
        let class = &self.classes[class];
        let searched = class.ancestors.iter().filter(|base| with_dependent || !base.is_dependent);
        let scopes = [class.scope].into_iter().chain(searched.map(|base| self.classes[base.class].scope));
        scopes.filter_map(|scope| self.own(scope, query)).next()
    }

    /// Unqualified lookup. A template may name what is declared after it, so that is the last resort.
    pub(super) fn lookup(&self, scope: ScopeId, query: Query<'a>) -> Option<Entity<'a>> {
        self.lookup_visible(scope, query, false).or_else(|| self.lookup_visible(scope, query, true))
    }

    fn lookup_visible(&self, scope: ScopeId, query: Query<'a>, is_lenient: bool) -> Option<Entity<'a>> {
        let mut nominated = Vec::new();
        for scope in self.enclosing(scope) {
            self.nominate(scope, &mut nominated);
            let found = match self.scopes.all[scope].kind {
                ScopeKind::Class(_) if query.wanted == Wanted::FreeFunction => None,
                ScopeKind::Class(class) => self.in_class(class, query, is_lenient),
                ScopeKind::Template | ScopeKind::Block => self.own(scope, query),
                // A nominated namespace counts as part of the nearest one that holds both.
                ScopeKind::Namespace(_) => {
                    let query = if is_lenient { Query { before: At::MAX, ..query } } else { query };
                    let inside = nominated.iter().filter(|&&other| self.enclosing(other).any(|outer| outer == scope));
                    inside.fold(self.own(scope, query), |found, &other| self.merge(found, self.own(other, query)))
                }
            };
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// The functions that argument-dependent lookup finds.
    pub(super) fn associated(&self, name: &'a str, types: impl Iterator<Item = Ty>) -> Option<Entity<'a>> {
        let mut pending: Vec<_> = types.collect();
        let mut seen: Vec<Ty> = Vec::new();
        let mut found = None;
        let query = Query { name, before: At::MAX, wanted: Wanted::FreeFunction };
        while let Some(ty) = pending.pop() {
            if seen.contains(&ty) {
                continue;
            }
            seen.push(ty);
            let home = match self.kind(ty) {
                Kind::Pointer(inner) | Kind::Array(inner, _) | Kind::Reference { to: inner, .. } => {
                    pending.push(inner);
                    continue;
                }
                Kind::Enum(id) => self.enums[id].scope,
                Kind::Class(id) => {
                    let class = &self.classes[id];
                    found = self.merge(found, self.own(class.friends, query));
                    pending.extend(class.ancestors.iter().map(|base| self.classes[base.class].ty));
                    pending.extend(class.origin.iter().flat_map(|(_, args)| *args).filter_map(|arg| arg.ty()));
                    class.scope
                }
                _ => continue,
            };
            found = self.merge(found, self.own(self.enclosing_namespace(home), query));
        }
        found
    }
}

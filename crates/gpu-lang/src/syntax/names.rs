//! What the parser knows of names: only whether each is a type, a template or a concept.

use rustc_hash::FxHashMap;

use super::ast::Path;
use super::{Outcome, Parser};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Meaning {
    pub is_type: bool,
    pub is_template: bool,
    pub is_concept: bool,
}

impl Meaning {
    pub const VALUE: Self = Self { is_type: false, is_template: false, is_concept: false };
    pub const TYPE: Self = Self { is_type: true, ..Self::VALUE };
    pub const CONCEPT: Self = Self { is_type: false, is_template: true, is_concept: true };
}

#[derive(Default)]
struct Scope<'a> {
    parent: Option<usize>,
    meanings: FxHashMap<&'a str, Meaning>,
}

pub(super) struct Names<'a> {
    scopes: Vec<Scope<'a>>,
    pub current: usize,
    /// All that a member of any class or namespace has been, for names that no enclosing scope has.
    anywhere: FxHashMap<&'a str, Meaning>,
}

impl Default for Names<'_> {
    fn default() -> Self {
        Self { scopes: vec![Scope::default()], current: 0, anywhere: FxHashMap::default() }
    }
}

impl<'a> Names<'a> {
    /// Declares a name that only its own scope can see.
    pub fn declare_local(&mut self, name: &'a str, meaning: Meaning) {
        let known = self.scopes[self.current].meanings.entry(name).or_insert(meaning);
        *known = Meaning { is_template: known.is_template | meaning.is_template, ..meaning };
    }

    pub fn declare(&mut self, name: &'a str, meaning: Meaning) {
        self.declare_local(name, meaning);
        self.declare_somewhere(name, meaning);
    }

    pub fn declare_somewhere(&mut self, name: &'a str, meaning: Meaning) {
        if meaning != Meaning::VALUE {
            let known = self.anywhere.entry(name).or_default();
            known.is_type |= meaning.is_type;
            known.is_template |= meaning.is_template;
            known.is_concept |= meaning.is_concept;
        }
    }

    pub fn visible(&self, name: &str) -> Option<Meaning> {
        let chain = std::iter::successors(Some(self.current), |&scope| self.scopes[scope].parent);
        chain.filter_map(|scope| self.scopes[scope].meanings.get(name)).next().copied()
    }

    pub fn meaning(&self, name: &str, is_qualified: bool) -> Meaning {
        let visible = if is_qualified { None } else { self.visible(name) };
        visible.or_else(|| self.anywhere.get(name).copied()).unwrap_or_default()
    }
}

impl<'a> Parser<'a> {
    pub(super) fn is_type(&self, path: &Path<'a>) -> bool {
        self.names.meaning(path.last.name, path.is_qualified()).is_type
    }

    /// Parses in a new scope inside the current one.
    pub(super) fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.within(self.names.current, parse)
    }

    /// Parses in a new scope inside `parent`.
    pub(super) fn within<T>(&mut self, parent: usize, parse: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.names.scopes.push(Scope { parent: Some(parent), ..Scope::default() });
        let outer = std::mem::replace(&mut self.names.current, self.names.scopes.len() - 1);
        let parsed = self.nested(parse);
        self.names.current = outer;
        parsed
    }

    /// Declares a name outside the scopes of its own `heads` template clauses.
    pub(super) fn declare(&mut self, name: &'a str, is_type: bool, heads: usize) {
        self.declare_as(name, Meaning { is_type, is_template: heads > 0, is_concept: false }, heads);
    }

    pub(super) fn declare_as(&mut self, name: &'a str, meaning: Meaning, heads: usize) {
        let inner = self.names.current;
        for _ in 0..heads {
            self.names.current = self.names.scopes[self.names.current].parent.unwrap_or(0);
        }
        self.names.declare(name, meaning);
        self.names.current = inner;
    }
}

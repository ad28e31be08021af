//! Divides a unit into declarations and finds what each one names.
//!
//! This is not a parser: it needs no types, accepts any balanced tokens, and leaves judging them to a
//! real compiler.

mod declaration;
mod params;

use std::ops::Range;

use rustc_hash::FxHashSet;

pub(crate) use self::params::{param_name, split_list};
use crate::{Brackets, TokenKind};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ItemKind {
    Function,
    Variable,
    /// A class, union or enumeration, or a declaration of one.
    Type,
    /// `typedef`, `using` of one name, or a namespace alias.
    Alias,
    UsingNamespace,
    StaticAssert,
    /// An explicit instantiation, or the use of a macro that no header defined.
    #[default]
    Other,
}

/// The specifiers that decide whether a declaration is device code.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Specifiers {
    pub(crate) global: bool,
    /// `__device__`, `__constant__` or `__managed__`.
    pub(crate) device: bool,
    pub(crate) shared: bool,
    pub(crate) constexpr: bool,
    pub(crate) has_const: bool,
    pub(crate) is_extern: bool,
    pub(crate) is_virtual: bool,
    /// `= default` or `= delete`.
    pub(crate) special_body: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Declarator<'a> {
    pub(crate) name: &'a str,
    pub(crate) index: usize,
    /// Whether the object itself is `const`, not merely what it points at.
    pub(crate) is_const: bool,
}

/// A declaration at namespace scope, or a function in a class.
#[derive(Debug, Default)]
pub(crate) struct Item<'a> {
    pub(crate) kind: ItemKind,
    pub(crate) range: Range<usize>,
    /// The enclosing namespaces, each followed by `::`.
    pub(crate) scope: String,
    /// For a member function, the declaration that holds its class.
    pub(crate) parent: Option<usize>,
    pub(crate) specifiers: Specifiers,
    /// The functions, variables or aliases that it declares.
    pub(crate) declarators: Vec<Declarator<'a>>,
    /// The classes, enumerations and enumerators that it declares.
    pub(crate) type_names: Vec<&'a str>,
    /// The qualifiers before its name, each followed by `::`.
    pub(crate) qualifier: String,
    /// What the `template <...>` before it encloses.
    pub(crate) template: Option<Range<usize>>,
    /// The `<...>` after its name, which makes it a specialisation.
    pub(crate) specialised_for: Option<Range<usize>>,
    /// Called without being named: an operator, a constructor or a destructor.
    pub(crate) is_implicit: bool,
    pub(crate) params: Range<usize>,
    /// A function's braces.
    pub(crate) body: Option<Range<usize>>,
}

impl<'a> Item<'a> {
    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.declarators.iter().map(|declarator| declarator.name).chain(self.type_names.iter().copied())
    }

    pub(crate) fn name(&self) -> &'a str {
        self.names().next().unwrap_or_default()
    }

    pub(crate) fn is_specialisation(&self) -> bool {
        self.specialised_for.is_some() || self.template.as_ref().is_some_and(Range::is_empty)
    }
}

#[derive(Default)]
pub(crate) struct Outline<'a> {
    /// A declaration comes before the member functions inside it.
    pub(crate) items: Vec<Item<'a>>,
    pub(crate) namespaces: FxHashSet<&'a str>,
    /// Tells `T x(y);` the variable from the function.
    variables: FxHashSet<&'a str>,
}

impl<'a> Outline<'a> {
    pub(crate) fn new(tokens: &Brackets<'a>) -> Self {
        let mut outline = Self::default();
        outline.namespace_body(tokens, 0..tokens.tokens().len(), "");
        outline
    }

    fn namespace_body(&mut self, tokens: &Brackets<'a>, range: Range<usize>, scope: &str) {
        let mut at = range.start;
        while at < range.end {
            at = if tokens.text(at) == ";" || tokens.tokens()[at].kind == TokenKind::Directive {
                at + 1
            } else if let Some((open, names)) = self.block_head(tokens, at) {
                self.namespace_body(tokens, open + 1..tokens.after(open) - 1, &format!("{scope}{names}"));
                tokens.after(open)
            } else {
                self.declaration(tokens, at..range.end, scope, None)
            };
        }
    }

    /// For a namespace or `extern "C"` block at `at`: its brace, and what it adds to the scope.
    fn block_head(&mut self, tokens: &Brackets<'a>, at: usize) -> Option<(usize, String)> {
        if tokens.text(at) == "extern" && tokens.text(at + 1).starts_with('"') && tokens.text(at + 2) == "{" {
            return Some((at + 2, String::new()));
        }
        let is_inline = tokens.text(at) == "inline";
        let mut index = at + usize::from(is_inline);
        if tokens.text(index) != "namespace" {
            return None;
        }
        let mut names = String::new();
        index += 1;
        while tokens.is_name(index) || tokens.text(index) == "::" {
            if tokens.is_name(index) {
                self.namespaces.insert(tokens.text(index));
                names.extend([tokens.text(index), "::"].into_iter().filter(|_| !is_inline));
            }
            index += 1;
        }
        (tokens.text(index) == "{").then_some((index, names))
    }

    fn class_body(&mut self, tokens: &Brackets<'a>, range: Range<usize>, class: declaration::Class<'a>) {
        let mut at = range.start;
        while at < range.end {
            at = match tokens.text(at) {
                "public" | "protected" | "private" if tokens.text(at + 1) == ":" => at + 2,
                text if text == ";" || text.starts_with('#') => at + 1,
                _ => self.declaration(tokens, at..range.end, "", Some(class)),
            };
        }
    }
}

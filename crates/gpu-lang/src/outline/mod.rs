//! Divides a unit into declarations and finds what each one names.
//!
//! This is not a parser: it needs no types, accepts any balanced tokens, and leaves judging them to a
//! real compiler.

mod declaration;
mod params;

use std::ops::Range;

use rustc_hash::FxHashSet;

pub(crate) use self::params::{Param, split_list, template_param_names};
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
    /// For a member function, the name of its own class.
    pub(crate) class_name: &'a str,
    /// Where the declaration goes on after its `template <...>` clauses.
    pub(crate) specifiers_start: usize,
    pub(crate) specifiers: Specifiers,
    /// The functions, variables or aliases that it declares.
    pub(crate) declarators: Vec<Declarator<'a>>,
    /// The classes, enumerations and enumerators that it declares.
    pub(crate) type_names: Vec<&'a str>,
    /// What its classes declare apart from functions, and the parameters of their member templates.
    pub(crate) member_names: Vec<&'a str>,
    /// The names in the base clauses of its classes.
    pub(crate) base_names: Vec<&'a str>,
    /// Where the definition of its type begins, and the index after that.
    pub(crate) type_start: usize,
    pub(crate) type_end: Option<usize>,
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

    pub(crate) fn qualified_name(&self) -> String {
        [&self.scope, &self.qualifier, self.name()].concat()
    }

    pub(crate) fn is_specialisation(&self) -> bool {
        self.specialised_for.is_some() || self.template.as_ref().is_some_and(Range::is_empty)
    }

    /// Whether a token belongs to the host variable, and not the type, in `static struct Point { ... } origin;`
    pub(crate) fn is_host_variable_part(&self, index: usize) -> bool {
        let Specifiers { device, shared, constexpr, has_const, .. } = self.specifiers;
        let is_host_variable = self.kind == ItemKind::Variable && !(device || shared || constexpr || has_const);
        let variable = self.type_end.filter(|_| is_host_variable).map(|end| end..self.range.end - 1);
        variable.is_some_and(|variable| {
            variable.contains(&index) || (self.specifiers_start..self.type_start).contains(&index)
        })
    }

    pub(crate) fn is_destructor(&self, tokens: &Brackets<'a>) -> bool {
        self.is_implicit && self.declarators.first().is_some_and(|name| tokens.text_before(name.index) == "~")
    }

    /// The simple name of the class or namespace that a function belongs to.
    pub(crate) fn owner(&self) -> &str {
        let path = if self.qualifier.is_empty() { &self.scope } else { &self.qualifier };
        if self.parent.is_some() { self.class_name } else { path.rsplit("::").nth(1).unwrap_or_default() }
    }

    pub(crate) fn arity(&self, tokens: &Brackets<'a>) -> usize {
        self.param_types(tokens).len()
    }

    /// The spelling of each of a function's parameters, without names and defaults.
    pub(crate) fn param_types(&self, tokens: &Brackets<'a>) -> Vec<String> {
        params::param_types(tokens, self.params.clone())
    }

    /// Text that is the same for two declarations of a function if they spell its types alike.
    pub(crate) fn signature(&self, tokens: &Brackets<'a>) -> String {
        let Some(name) = self.declarators.first() else { return String::new() };
        let name: String = (name.index..self.params.start).map(|index| tokens.text(index)).collect();
        let is_qualifier = |word: &&str| matches!(*word, "const" | "volatile" | "&" | "&&");
        let qualifiers: String = (self.params.end + 1..).map(|at| tokens.text(at)).take_while(is_qualifier).collect();
        let tilde = if self.is_destructor(tokens) { "~" } else { "" };
        format!("{}::{tilde}{name}{}){qualifiers}", self.owner(), self.param_types(tokens).join(","))
    }
}

#[derive(Default)]
pub(crate) struct Outline<'a> {
    /// A declaration comes before the member functions inside it.
    pub(crate) items: Vec<Item<'a>>,
    pub(crate) namespaces: FxHashSet<&'a str>,
    /// The `member_names` of all the items.
    pub(crate) member_names: FxHashSet<&'a str>,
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
        while tokens.text(index) == "__attribute__" {
            index = tokens.after(index + 1);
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

//! Scans one declaration for its extent, its kind and the names it declares.

use std::ops::Range;

use super::params::{nested_name, opens_declarator};
use super::{Declarator, Item, ItemKind, Outline, Param, template_param_names};
use crate::token::takes_operand;
use crate::{Brackets, TokenKind};

#[derive(Clone, Copy)]
pub(super) struct Class<'a> {
    name: &'a str,
    /// The namespace-scope item that holds it.
    item: usize,
}

struct Scanner<'t, 'a> {
    tokens: &'t Brackets<'a>,
    at: usize,
    end: usize,
    item: Item<'a>,
    /// The latest name that could be the one declared.
    candidate: Option<Declarator<'a>>,
    qualifier: String,
    arguments: Option<Range<usize>>,
    is_const: bool,
    is_typedef: bool,
    /// Whether a `<` has turned out to be a comparison, after which none is taken for a list.
    saw_comparison: bool,
    classes: Vec<(&'a str, Range<usize>)>,
}

impl<'a> Outline<'a> {
    /// Records the declaration at the start of `range`, and returns the index after it.
    pub(super) fn declaration(
        &mut self,
        tokens: &Brackets<'a>,
        range: Range<usize>,
        scope: &str,
        class: Option<Class<'a>>,
    ) -> usize {
        let mut scanner = Scanner {
            tokens,
            at: range.start,
            end: range.end,
            item: Item {
                scope: scope.to_owned(),
                parent: class.map(|class| class.item),
                class_name: class.map_or("", |class| class.name),
                ..Item::default()
            },
            candidate: None,
            qualifier: String::new(),
            arguments: None,
            is_const: false,
            is_typedef: false,
            saw_comparison: false,
            classes: Vec::new(),
        };
        scanner.scan(self, class);
        let Scanner { mut item, classes, at, .. } = scanner;
        let end = at.clamp(range.start + 1, range.end);
        item.range = range.start..end;
        if item.kind == ItemKind::Variable {
            self.variables.extend(item.declarators.iter().map(|declarator| declarator.name));
        }
        let holder = class.map_or(self.items.len(), |class| class.item);
        // A class's data members and nested types stay with it; only its functions can be left out.
        if class.is_none() || item.kind == ItemKind::Function {
            self.items.push(item);
        } else {
            let params = item.template.clone().into_iter().flat_map(|head| template_param_names(tokens, head));
            let names: Vec<_> = item.names().chain(params).collect();
            self.member_names.extend(&names);
            self.items[holder].member_names.extend(names);
            self.items[holder].base_names.extend(item.base_names);
        }
        for (name, body) in classes {
            self.class_body(tokens, body, Class { name, item: holder });
        }
        end
    }
}

impl<'a> Scanner<'_, 'a> {
    fn text(&self) -> &'a str {
        if self.at < self.end { self.tokens.text(self.at) } else { "" }
    }

    fn step(&mut self) {
        self.at = self.tokens.after(self.at);
    }

    /// Steps over `<...>` if one is here, and returns what it encloses.
    fn angles(&mut self) -> Option<Range<usize>> {
        if self.text() != "<" || self.saw_comparison {
            return None;
        }
        let open = self.at;
        let after = self.tokens.after_angles(self.at, self.end);
        self.saw_comparison = after.is_none();
        self.at = after?;
        Some(open + 1..self.at - 1)
    }

    fn skip_to_semicolon(&mut self) {
        while !matches!(self.text(), "" | ";") {
            self.step();
        }
        self.at += 1;
    }

    fn skip_attributes(&mut self) {
        loop {
            match self.text() {
                "[" if self.tokens.text(self.at + 1) == "[" => self.step(),
                word if takes_operand(word) && self.tokens.text(self.at + 1) == "(" => {
                    self.at = self.tokens.after(self.at + 1)
                }
                _ => return,
            }
        }
    }

    /// Steps over a `requires` clause, if one is here.
    fn skip_constraint(&mut self) {
        if self.text() != "requires" {
            return;
        }
        loop {
            self.at += 1;
            if self.text() == "requires" {
                self.at += 1;
                if self.text() == "(" {
                    self.step();
                }
            }
            if matches!(self.text(), "(" | "{") {
                self.step();
            } else {
                self.skip_qualified_name();
            }
            if !matches!(self.text(), "&&" | "||") {
                return;
            }
        }
    }

    fn skip_qualified_name(&mut self) {
        self.at += usize::from(self.text() == "::");
        loop {
            self.at += 1;
            self.angles();
            if self.text() != "::" {
                return;
            }
            self.at += 1;
        }
    }

    fn scan(&mut self, outline: &Outline<'a>, class: Option<Class<'a>>) {
        while self.text() == "template" || (self.text() == "extern" && self.tokens.text(self.at + 1) == "template") {
            self.at += 1;
            match self.angles() {
                Some(params) => self.item.template = Some(params),
                None => return self.skip_to_semicolon(),
            }
            self.skip_constraint();
        }
        self.item.specifiers_start = self.at;
        match self.text() {
            "using" | "namespace" => self.alias(),
            "static_assert" => {
                self.item.kind = ItemKind::StaticAssert;
                self.skip_to_semicolon();
            }
            _ => self.specifiers_and_declarators(outline, class),
        }
    }

    /// `using namespace N;`, `using A = T;`, `using N::a;` or `namespace A = N;`
    fn alias(&mut self) {
        let start = self.at;
        self.skip_to_semicolon();
        let is_directive = self.tokens.text(start + 1) == "namespace";
        self.item.kind = if is_directive { ItemKind::UsingNamespace } else { ItemKind::Alias };
        let end = self.at.min(self.end);
        let name_end = self.tokens.top_level(start..end).find(|&index| self.tokens.text(index) == "=").unwrap_or(end);
        let names = self
            .tokens
            .top_level(start..name_end)
            .filter(|&index| self.tokens.is_name(index) && self.tokens.text(index + 1) != "::");
        self.item.declarators.extend(names.map(|index| Declarator {
            name: self.tokens.text(index),
            index,
            is_const: false,
        }));
    }

    fn specifiers_and_declarators(&mut self, outline: &Outline<'a>, class: Option<Class<'a>>) {
        let start = self.at;
        loop {
            self.skip_attributes();
            match self.text() {
                "" | ";" => break,
                "struct" | "class" | "union" | "enum" => self.type_definition(),
                "operator" => return self.operator(),
                "(" if opens_declarator(self.tokens, self.at) => self.nested_declarator(),
                "(" if class.is_some_and(|class| self.is_macro_beside_field(start, class)) => {
                    self.candidate = None;
                    self.step();
                }
                "(" if self.is_parameter_list(outline) => {
                    let is_bare = self.candidate.is_some_and(|name| name.index == start) && class.is_none();
                    let after = self.tokens.after(self.at);
                    // A deduction guide runs nowhere, so it serves device code too.
                    self.item.specifiers.device |= is_bare && self.tokens.text(after) == "->";
                    if self.tokens.is_name(after) || self.tokens.text(after).starts_with("__") || is_bare {
                        if is_bare
                            && self.tokens.tokens().get(after).is_none_or(|next| next.starts_line && next.text != "{")
                        {
                            // The use of a macro from a skipped header, with no semicolon.
                            return self.step();
                        }
                        if self.is_followed_by_another_list(after) {
                            self.step();
                            continue;
                        }
                    }
                    return self.function(class);
                }
                "=" | "," | ":" => {
                    self.commit();
                    self.initialiser();
                }
                "(" | "{" | "[" => {
                    self.commit();
                    self.step();
                }
                _ => self.word(),
            }
        }
        self.commit();
        self.at += 1;
        self.item.kind = match () {
            _ if self.is_typedef && self.classes.is_empty() => ItemKind::Alias,
            _ if !self.is_typedef && !self.item.declarators.is_empty() => ItemKind::Variable,
            _ if self.item.names().next().is_some() => ItemKind::Type,
            _ => ItemKind::Other,
        };
    }

    fn word(&mut self) {
        let index = self.at;
        let text = self.text();
        let specifiers = &mut self.item.specifiers;
        match text {
            "__global__" => specifiers.global = true,
            "__device__" | "__constant__" | "__managed__" => specifiers.device = true,
            "__shared__" => specifiers.shared = true,
            "constexpr" | "concept" => specifiers.constexpr = true,
            "const" => (specifiers.has_const, self.is_const) = (true, true),
            "extern" => specifiers.is_extern |= !self.tokens.text(index + 1).starts_with('"'),
            "virtual" => specifiers.is_virtual = true,
            "typedef" => self.is_typedef = true,
            "*" => self.is_const = false,
            _ => {}
        }
        self.at += 1;
        if self.tokens.is_name(index) {
            let is_qualified = matches!(self.tokens.text_before(index), "::" | "~");
            match self.candidate.filter(|_| is_qualified) {
                Some(outer) => self.qualifier.extend([outer.name, "::"]),
                None => self.qualifier.clear(),
            }
            self.candidate =
                Some(Declarator { name: text, index, is_const: self.is_const || self.item.specifiers.constexpr });
            self.arguments = self.angles();
        }
    }

    /// Takes the latest name as declared.
    fn commit(&mut self) {
        if let Some(declarator) = self.candidate.take() {
            self.item.declarators.push(declarator);
            self.item.qualifier = std::mem::take(&mut self.qualifier);
            self.item.specialised_for = self.arguments.take().or(self.item.specialised_for.take());
        }
    }

    /// Steps to just past the next declarator's comma, or to the semicolon.
    fn initialiser(&mut self) {
        while !matches!(self.text(), "" | ";" | ",") {
            let follows_name = self.tokens.is_name(self.at);
            self.step();
            if follows_name {
                self.angles();
            }
        }
        if self.text() == "," {
            self.at += 1;
            self.is_const = self.item.specifiers.has_const;
        }
    }

    /// `(*name)`, as in a pointer to a function or an array.
    fn nested_declarator(&mut self) {
        self.candidate = nested_name(self.tokens, self.at).map(|index| Declarator {
            name: self.tokens.text(index),
            index,
            is_const: self.tokens.text_before(index) == "const",
        });
        self.qualifier.clear();
        self.arguments = None;
        self.commit();
        self.step();
    }

    /// Whether the brackets here belong to an unknown macro in a data member's declaration, as in
    /// `ALIGNED(16) float x;` or `int x GUARDED_BY(lock);`. Taken for a function, the member would be left out.
    fn is_macro_beside_field(&self, start: usize, class: Class<'a>) -> bool {
        let Some(name) = self.candidate.filter(|name| name.name != class.name) else { return false };
        let after = self.tokens.after(self.at);
        if name.index == start {
            return self.tokens.tokens().get(after).is_some_and(|next| next.kind == TokenKind::Word)
                && !matches!(self.tokens.text(after), "public" | "protected" | "private");
        }
        let follows_field =
            !self.item.declarators.is_empty() || Param::new(self.tokens, start..name.index).name.is_some();
        follows_field && !name.name.contains(char::is_lowercase) && matches!(self.tokens.text(after), ";" | "=")
    }

    fn is_parameter_list(&self, outline: &Outline<'a>) -> bool {
        let first = &self.tokens.tokens()[self.at + 1];
        let is_value = !matches!(first.kind, TokenKind::Word | TokenKind::Punct)
            || matches!(first.text, "-" | "+" | "{" | "true" | "false" | "sizeof")
            || (outline.variables.contains(first.text) && self.tokens.text(self.tokens.after(self.at)) == ";");
        self.candidate.is_some() && !self.is_typedef && !is_value
    }

    /// Whether the parentheses before `after` belong to an unknown macro in front of the real name.
    fn is_followed_by_another_list(&self, after: usize) -> bool {
        const FURTHEST: usize = 32;
        let head = self.tokens.top_level(after..self.end).take(FURTHEST);
        let mut head = head.take_while(|&index| !matches!(self.tokens.text(index), "{" | ";" | ":" | "->" | "="));
        head.any(|index| self.tokens.text(index) == "(" && self.tokens.is_name(index - 1))
    }

    /// `struct`, `class`, `union` or `enum`, whether it defines the type or only mentions it.
    fn type_definition(&mut self) {
        self.item.type_start = self.at;
        let is_enum = self.text() == "enum";
        self.at += 1;
        let is_scoped = is_enum && matches!(self.text(), "class" | "struct");
        self.at += usize::from(is_scoped);
        self.skip_attributes();
        let mut name = "";
        let mut arguments = None;
        while self.at < self.end && self.tokens.is_name(self.at) {
            name = self.text();
            self.at += 1;
            arguments = self.angles();
            if self.text() != "::" {
                break;
            }
            self.at += 1;
        }
        self.at += usize::from(self.text() == "final");
        if self.text() == ":" {
            while !matches!(self.text(), "" | ";" | "{") {
                self.item.base_names.extend(self.tokens.is_name(self.at).then(|| self.tokens.text(self.at)));
                self.step();
            }
        }
        if !matches!(self.text(), "{" | ";") {
            return;
        }
        self.item.type_names.extend(Some(name).filter(|name| !name.is_empty()));
        self.item.specialised_for = arguments;
        if self.text() == "{" {
            let body = self.at + 1..self.tokens.after(self.at) - 1;
            if !is_enum {
                self.classes.push((name, body));
            } else if !is_scoped {
                let starts =
                    self.tokens.top_level(body).filter(|&index| matches!(self.tokens.text_before(index), "{" | ","));
                self.item.type_names.extend(starts.map(|index| self.tokens.text(index)));
            }
            self.step();
            self.skip_attributes();
            self.item.type_end = Some(self.at);
        }
    }

    fn operator(&mut self) {
        let index = self.at;
        match self.candidate.filter(|_| self.tokens.text_before(index) == "::") {
            Some(class) => self.qualifier.extend([class.name, "::"]),
            None => self.qualifier.clear(),
        }
        self.at = self.tokens.after(index + 1);
        while !matches!(self.text(), "" | ";" | "(") {
            self.step();
        }
        self.candidate = Some(Declarator { name: "operator", index, is_const: false });
        self.arguments = None;
        self.item.is_implicit = true;
        if self.text() == "(" { self.function(None) } else { self.skip_to_semicolon() }
    }

    /// From the parameter list to the end of the body or the semicolon.
    fn function(&mut self, class: Option<Class<'a>>) {
        self.item.declarators.clear();
        self.commit();
        let name = self.item.name();
        let qualifier = &self.item.qualifier;
        let class_name = class.map(|class| class.name).or(qualifier.rsplit("::").nth(1));
        self.item.is_implicit |= class_name == Some(name);
        self.item.kind = ItemKind::Function;
        self.item.params = self.at + 1..self.tokens.after(self.at) - 1;
        self.step();
        let mut in_initialisers = false;
        loop {
            self.skip_constraint();
            match self.text() {
                "" | ";" => return self.at += 1,
                ":" => in_initialisers = true,
                "default" | "delete" => self.item.specifiers.special_body = true,
                "{" if !in_initialisers || matches!(self.tokens.text_before(self.at), ")" | "}" | "...") => {
                    self.item.body = Some(self.at..self.tokens.after(self.at));
                    return self.step();
                }
                _ => {}
            }
            self.step();
        }
    }
}

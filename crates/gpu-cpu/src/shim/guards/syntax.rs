//! What can be told of expressions without their types: which `<` opens template arguments, and what a name is.
//!
//! These are guesses. A wrong one gives a guard that does not compile, or none, and both are caught later.

use std::collections::HashSet;
use std::ops::Range;

use gpu_lang::{Brackets, TokenKind};

pub(in crate::shim) const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

/// Keywords whose operand is never evaluated.
const UNEVALUATED: [&str; 5] = ["decltype", "__typeof__", "sizeof", "alignof", "noexcept"];

pub(super) struct Syntax<'t, 'a> {
    pub(super) tokens: &'t Brackets<'a>,
    /// The other end of each bracket, angle brackets included. Any other token is its own partner.
    partners: Vec<usize>,
    /// Whether each token names an alias or a template's type parameter.
    names_type: Vec<bool>,
    bit_fields: HashSet<&'a str>,
}

impl<'t, 'a> Syntax<'t, 'a> {
    pub(super) fn new(tokens: &'t Brackets<'a>) -> Self {
        let count = tokens.tokens().len();
        let mut syntax = Self {
            tokens,
            partners: pair_brackets(tokens),
            names_type: vec![false; count],
            bit_fields: (0..count)
                .filter(|&index| declares_bit_field(tokens, index))
                .map(|index| tokens.text(index))
                .collect(),
        };
        syntax.mark_type_names();
        syntax
    }

    /// The index after the token at `index`, or after its whole group if it opens one.
    pub(super) fn after(&self, index: usize) -> usize {
        self.partners.get(index).map_or(index, |&partner| partner.max(index)) + 1
    }

    /// The start of the group that the token at `index` closes, or else `index`.
    pub(super) fn start(&self, index: usize) -> usize {
        self.partners[index].min(index)
    }

    /// The indices in `range` that are not inside a group, each group's opener included.
    pub(super) fn top_level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&index| Some(self.after(index)))
            .take_while(move |&index| index < range.end)
    }

    /// The end of the expression that goes on at `index`: the next comma, semicolon or closing bracket.
    pub(super) fn expression_end(&self, index: usize) -> usize {
        let count = self.tokens.tokens().len();
        self.top_level(index..count)
            .find(|&at| matches!(self.tokens.text(at), "," | ";" | ")" | "]" | "}" | "..."))
            .unwrap_or(count)
    }

    /// The tokens that may be evaluated at run time. A guard elsewhere could only upset overload resolution.
    pub(super) fn evaluated(&self) -> impl Iterator<Item = usize> {
        let next = |&index: &usize| {
            let is_skipped = self.tokens.text(index) == "<" || UNEVALUATED.contains(&self.tokens.text_before(index));
            Some(if is_skipped { self.after(index) } else { index + 1 })
        };
        std::iter::successors(Some(0), next).take_while(|&index| index < self.tokens.tokens().len())
    }

    pub(super) fn kind(&self, index: usize) -> Option<TokenKind> {
        self.tokens.tokens().get(index).map(|token| token.kind)
    }

    pub(super) fn names_type(&self, index: usize) -> bool {
        self.names_type[index]
    }

    pub(super) fn names_bit_field(&self, index: usize) -> bool {
        self.bit_fields.contains(self.tokens.text(index))
    }

    /// Whether the token is a literal with no floating-point type.
    pub(super) fn is_exact_literal(&self, index: usize) -> bool {
        let text = self.tokens.text(index).to_ascii_lowercase();
        let signs_of_float: &[char] = if text.starts_with("0x") { &['p', '_'] } else { &['.', 'e', '_'] };
        match self.kind(index) {
            Some(TokenKind::Number) => !text.contains(signs_of_float),
            kind => matches!(kind, Some(TokenKind::Char | TokenKind::String)),
        }
    }

    fn mark_type_names(&mut self) {
        let tokens = self.tokens;
        let count = tokens.tokens().len();
        let mut aliases = HashSet::new();
        for index in 0..count {
            match tokens.text(index) {
                "using" if tokens.text(index + 2) == "=" => _ = aliases.insert(tokens.text(index + 1)),
                "typedef" => {
                    let declaration = self.top_level(index..count).take_while(|&at| tokens.text(at) != ";");
                    let names =
                        declaration.filter(|&at| tokens.is_name(at) && matches!(tokens.text(at + 1), "," | ";"));
                    aliases.extend(names.map(|at| tokens.text(at)));
                }
                "template" if tokens.text(index + 1) == "<" => self.mark_type_parameters(index + 1),
                _ => {}
            }
        }
        for index in 0..count {
            self.names_type[index] |= aliases.contains(tokens.text(index));
        }
    }

    /// A parameter such as `T` is a type only in its template, and often a variable elsewhere.
    fn mark_type_parameters(&mut self, open: usize) {
        let tokens = self.tokens;
        let count = tokens.tokens().len();
        let declaration = self.after(open);
        let is_parameter = |&at: &usize| {
            matches!(tokens.text_before(at), "class" | "typename" | "...")
                && matches!(tokens.text(at + 1), "," | ">" | "=")
        };
        let names: Vec<_> =
            self.top_level(open + 1..declaration).filter(is_parameter).map(|at| tokens.text(at)).collect();
        // Braces that initialise a member are followed by more of the constructor.
        let is_last = |&at: &usize| match tokens.text(at) {
            "{" => !matches!(tokens.text(self.after(at)), "," | "{"),
            text => matches!(text, ";" | ")" | "}"),
        };
        let end = self.top_level(declaration..count).find(is_last).map_or(count, |at| self.after(at));
        for index in declaration..end {
            self.names_type[index] |= names.contains(&tokens.text(index));
        }
    }
}

fn declares_bit_field(tokens: &Brackets<'_>, index: usize) -> bool {
    let follows_type = index > 0
        && (tokens.is_name(index - 1)
            || matches!(tokens.text(index - 1), "," | "unsigned" | "signed" | "int" | "long" | "short" | "char"));
    follows_type && tokens.is_name(index) && tokens.text(index + 1) == ":"
}

/// Pairs the brackets. A `<` is one if it follows the name of a template, and a `>` closes it in time.
fn pair_brackets(tokens: &Brackets<'_>) -> Vec<usize> {
    let count = tokens.tokens().len();
    let mut templates = HashSet::from(["template", "initializer_list"]);
    templates.extend(["static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"]);
    templates.extend((0..count).filter_map(|index| declared_template(tokens, index)));

    let mut partners: Vec<_> = (0..count).collect();
    let mut open: Vec<usize> = Vec::new();
    for index in 0..count {
        let before = tokens.text_before(index);
        let open_angles = open.iter().rev().take(2).take_while(|&&at| tokens.text(at) == "<").count();
        let closed = match tokens.text(index) {
            "(" | "[" | "{" => {
                open.push(index);
                0
            }
            "<" if templates.contains(before) => {
                open.push(index);
                0
            }
            ">" if before != "operator" && open_angles >= 1 => 1,
            ">>" if before != "operator" && open_angles == 2 => 2,
            closer @ (")" | "]" | "}" | ";") => {
                while open.pop_if(|at| tokens.text(*at) == "<").is_some() {}
                usize::from(closer != ";")
            }
            _ => 0,
        };
        for opener in open.drain(open.len() - closed..).rev() {
            partners[opener] = index;
            partners[index] = opener;
        }
    }
    partners
}

/// The name that is declared, if a template's declaration starts at `index`.
fn declared_template<'a>(tokens: &Brackets<'a>, index: usize) -> Option<&'a str> {
    if tokens.text(index) != "template" || tokens.text(index + 1) != "<" {
        return None;
    }
    let mut depth = 0;
    for at in tokens.top_level(index + 1..tokens.tokens().len()) {
        match tokens.text(at) {
            "<" => depth += 1,
            ">" => depth -= 1,
            ">>" => depth -= 2,
            ";" | "operator" => break,
            "{" if depth <= 0 => break,
            name if depth <= 0
                && tokens.is_name(at)
                && matches!(tokens.text(at + 1), "(" | "{" | ";" | "=" | ":" | "final") =>
            {
                return Some(name);
            }
            _ => {}
        }
    }
    None
}

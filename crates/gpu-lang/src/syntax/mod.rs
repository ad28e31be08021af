//! The parser.
//!
//! C++ cannot be parsed without knowing which names are types and templates. The parser keeps a rough
//! table of that, and leaves to the type checker what both readings would parse alike.

pub(crate) mod ast;
mod attributes;
mod classes;
mod constraints;
mod declarations;
mod declarators;
mod expressions;
mod lambdas;
mod literals;
mod names;
mod paths;
mod statements;
mod tokens;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use self::ast::{At, Body, Decl, FunctionBody, PackNames, TemplateArg};
pub(crate) use self::literals::string as string_bytes;
use self::names::Names;
use self::tokens::Lexeme;
use crate::{Token, TokenKind, limits};

/// Why a source is refused.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub at: At,
    pub message: String,
    /// Whether no other reading of the source, and no other overload, may be tried.
    pub is_final: bool,
    pub is_limit: bool,
    /// The instances of templates that it is in, the innermost first, each with where it was needed.
    pub instances: Vec<(String, At)>,
    /// Whether it is already among the errors that will be shown.
    pub is_reported: bool,
}

impl Failure {
    pub fn new(at: At, message: impl Into<String>) -> Box<Self> {
        let message = message.into();
        Box::new(Self { at, message, is_final: false, is_limit: false, instances: Vec::new(), is_reported: false })
    }

    pub fn limit(at: At, what: &str, limit: usize) -> Box<Self> {
        Box::new(Self { is_final: true, is_limit: true, ..*Self::new(at, format!("{what} past the limit of {limit}")) })
    }

    /// Ends work that depends on a function whose errors have been reported.
    pub fn reported() -> Box<Self> {
        Box::new(Self { is_final: true, is_reported: true, ..*Self::new(0, "a function has errors") })
    }
}

pub(crate) type Outcome<T> = Result<T, Box<Failure>>;

/// `None` for a failure that only rules out one reading.
pub(crate) fn attempt<T>(outcome: Outcome<T>) -> Outcome<Option<T>> {
    match outcome {
        Err(failure) if failure.is_final => Err(failure),
        outcome => Ok(outcome.ok()),
    }
}

/// Keeps a failure from being taken for one reading's only.
pub(crate) fn finally<T>(outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|failure| Box::new(Failure { is_final: true, ..*failure }))
}

pub(crate) struct Parser<'a> {
    arena: &'a Bump,
    pub lexemes: Vec<Lexeme<'a>>,
    position: usize,
    names: Names<'a>,
    /// Whether a `>` would end a list of template arguments.
    in_angles: bool,
    depth: usize,
    steps: usize,
    /// Types that were defined inside the declaration being parsed.
    defined: Vec<Decl<'a>>,
    /// What each `<` turned out to open, and the position after it, so that backtracking stays linear.
    angle_lists: FxHashMap<usize, Option<(&'a [TemplateArg<'a>], usize)>>,
    bodies: FxHashMap<At, &'a FunctionBody<'a>>,
}

impl<'a> Parser<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self {
            arena,
            lexemes: Vec::new(),
            position: 0,
            names: Names::default(),
            in_angles: false,
            depth: 0,
            steps: 0,
            defined: Vec::new(),
            angle_lists: FxHashMap::default(),
            bodies: FxHashMap::default(),
        }
    }

    /// Parses a whole source, but for the bodies of its functions.
    pub fn unit(&mut self, tokens: &[Token<'a>]) -> Outcome<&'a [Decl<'a>]> {
        self.start(tokens);
        self.declarations_until("")
    }

    /// Parses the name of a kernel.
    pub fn entry(&mut self, tokens: &[Token<'a>]) -> Outcome<ast::Path<'a>> {
        self.start(tokens);
        let path = self.path(paths::Context::Type)?;
        if self.peek().is_empty() { Ok(path) } else { Err(self.expected("the end of the kernel's name")) }
    }

    /// The code of a function, if it has any.
    pub fn body(&mut self, body: Body<'a>) -> Outcome<Option<&'a FunctionBody<'a>>> {
        let (start, names) = match body {
            Body::Later { start, names } => (start, names),
            Body::Parsed(parsed) => return Ok(Some(parsed)),
            _ => return Ok(None),
        };
        if !self.bodies.contains_key(&start) {
            self.position = start as usize;
            let parsed = self.within(names, Self::function_body)?;
            self.bodies.insert(start, parsed);
        }
        Ok(self.bodies.get(&start).copied())
    }

    fn start(&mut self, tokens: &[Token<'a>]) {
        self.position = self.lexemes.len();
        tokens::append(&mut self.lexemes, tokens);
    }

    fn at(&self) -> At {
        self.position.min(self.lexemes.len() - 1) as At
    }

    fn lexeme(&self) -> &Lexeme<'a> {
        &self.lexemes[self.at() as usize]
    }

    /// The next token, which is empty at the end.
    fn peek(&self) -> &'a str {
        self.ahead(0)
    }

    fn ahead(&self, count: usize) -> &'a str {
        self.lexemes.get(self.position + count).map_or("", |lexeme| lexeme.text)
    }

    fn is_name_ahead(&self, count: usize) -> bool {
        self.lexemes.get(self.position + count).is_some_and(|lexeme| lexeme.is_name)
    }

    fn is_kind(&self, kind: TokenKind) -> bool {
        self.lexeme().kind == kind
    }

    fn next(&mut self) -> &'a str {
        let text = self.peek();
        self.position += usize::from(!text.is_empty());
        text
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        self.position += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Outcome<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn name(&mut self) -> Outcome<&'a str> {
        if self.is_name_ahead(0) { Ok(self.next()) } else { Err(self.expected("a name")) }
    }

    fn optional_name(&mut self) -> &'a str {
        if self.is_name_ahead(0) { self.next() } else { "" }
    }

    fn expected(&self, what: &str) -> Box<Failure> {
        match self.peek() {
            "" => self.failure(format!("expected {what} at the end of the source")),
            found => self.failure(format!("expected {what} before `{}`", found.chars().take(40).collect::<String>())),
        }
    }

    fn failure(&self, message: impl Into<String>) -> Box<Failure> {
        Failure::new(self.at(), message)
    }

    /// Steps over a token, or the whole group that it opens.
    fn skip(&mut self) {
        if !self.peek().is_empty() {
            self.position = self.position.max(self.lexeme().partner as usize) + 1;
        }
    }

    /// Steps over tokens up to and with the next `;`.
    fn skip_statement(&mut self) -> Outcome<()> {
        while !matches!(self.peek(), ";" | "}" | "") {
            self.skip();
        }
        self.expect(";")
    }

    fn keep<T: Copy>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    fn keep_all<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(nodes)
    }

    /// Bounds both recursion and the work that backtracking may repeat.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        const STEPS_PER_TOKEN: usize = 64;
        self.steps += 1;
        if self.depth == limits::RECURSION {
            return Err(Failure::limit(self.at(), "constructs are nested", limits::RECURSION));
        }
        if self.steps > STEPS_PER_TOKEN * self.lexemes.len() {
            return Err(Failure::limit(self.at(), "ambiguous code is read again", STEPS_PER_TOKEN));
        }
        self.depth += 1;
        let outcome = parse(self);
        self.depth -= 1;
        outcome
    }

    /// Parses something if it is there, and else goes back to where it was.
    fn tentative<T>(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<Option<T>> {
        let position = self.position;
        let defined = self.defined.len();
        let parsed = attempt(parse(self))?;
        if parsed.is_none() {
            self.position = position;
            self.defined.truncate(defined);
        }
        Ok(parsed)
    }

    fn enclosed<T>(&mut self, open: &str, close: &str, parse: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.expect(open)?;
        let was_in_angles = std::mem::replace(&mut self.in_angles, open == "<");
        let parsed = self.nested(parse);
        self.in_angles = was_in_angles;
        let parsed = parsed?;
        self.expect(close)?;
        Ok(parsed)
    }

    /// Items between brackets, with commas between them and perhaps after the last.
    fn list<T: Copy>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Outcome<T>,
    ) -> Outcome<&'a [T]> {
        self.enclosed(open, close, |parser| {
            let mut items = Vec::new();
            while parser.peek() != close {
                items.push(item(parser)?);
                if !parser.eat(",") {
                    break;
                }
            }
            Ok(parser.keep_all(&items))
        })
    }

    /// The unqualified names from `start` to here.
    fn mentions(&self, start: usize, is_wanted: impl Fn(&Lexeme<'a>) -> bool) -> &'a [&'a str] {
        let is_free = |index: usize| index == 0 || !matches!(self.lexemes[index - 1].text, "." | "->" | "::");
        let found = (start..self.position).filter(|&index| is_free(index)).map(|index| &self.lexemes[index]);
        let mut names: Vec<_> =
            found.filter(|lexeme| lexeme.is_name && is_wanted(lexeme)).map(|lexeme| lexeme.text).collect();
        names.sort_unstable();
        names.dedup();
        self.keep_all(&names)
    }

    /// The names of an expansion from `start` to here, less those of the expansions inside it.
    fn pack_names(&mut self, start: usize) -> PackNames<'a> {
        let end = self.at();
        let names = self.mentions(start, |lexeme| lexeme.expanded_by.is_none_or(|by| by == end));
        for lexeme in &mut self.lexemes[start..end as usize] {
            lexeme.expanded_by.get_or_insert(end);
        }
        names
    }

    /// Takes the `...` after a pattern that began at `start`, if there is one.
    fn expansion(&mut self, start: usize) -> Option<PackNames<'a>> {
        self.eat("...").then(|| self.pack_names(start))
    }
}

//! Finds where a function's statements begin and end, which needs no types.

use std::ops::Range;

use gpu_lang::{Brackets, TokenKind, limits};

pub(super) struct Statement {
    pub(super) range: Range<usize>,
    pub(super) kind: StatementKind,
    /// The statements that it controls, or the bodies of the lambdas in it.
    pub(super) children: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StatementKind {
    Block,
    Label,
    /// `if` with all its `else if`s, or `switch`.
    Branch,
    /// A counted loop is a `for` that has a step or a range.
    Loop {
        is_counted: bool,
    },
    /// An expression, a declaration or a jump.
    Simple,
}

/// The index of a statement that is nested too deeply.
pub(super) struct TooDeep(pub(super) usize);

pub(super) fn parse_block(tokens: &Brackets<'_>, open: usize) -> Result<Statement, TooDeep> {
    Parser { tokens }.block(open, 0)
}

struct Parser<'t, 'a> {
    tokens: &'t Brackets<'a>,
}

impl Parser<'_, '_> {
    fn block(&self, open: usize, depth: usize) -> Result<Statement, TooDeep> {
        let end = self.tokens.after(open) - 1;
        let mut children = Vec::new();
        let mut at = open + 1;
        while let Some(statement) = self.statement(at..end, depth + 1)? {
            at = statement.range.end;
            children.push(statement);
        }
        Ok(Statement { range: open..end + 1, kind: StatementKind::Block, children })
    }

    /// The first statement in `within`. Malformed code gives some statement, for the compiler to refuse.
    fn statement(&self, within: Range<usize>, depth: usize) -> Result<Option<Statement>, TooDeep> {
        let tokens = self.tokens;
        let end = within.end;
        let Some(start) = within.into_iter().find(|&index| tokens.tokens()[index].kind != TokenKind::Directive) else {
            return Ok(None);
        };
        if depth > limits::NESTING {
            return Err(TooDeep(start));
        }
        let through = |from: usize, text: &str| {
            tokens.top_level(from..end).find(|&index| tokens.text(index) == text).map_or(end, |index| index + 1)
        };
        let after_head =
            |keyword: usize| tokens.after(keyword + 1 + usize::from(tokens.text(keyword + 1) == "constexpr"));
        let mut children = Vec::new();
        let mut child = |at: usize| {
            children.extend(self.statement(at..end, depth + 1)?);
            Ok(children.last().map_or(at, |child| child.range.end.max(at)))
        };
        let (kind, after) = match tokens.text(start) {
            "{" => return self.block(start, depth).map(Some),
            "case" | "default" => (StatementKind::Label, through(start, ":")),
            _ if tokens.is_name(start) && tokens.text(start + 1) == ":" => (StatementKind::Label, start + 2),
            "switch" => (StatementKind::Branch, child(after_head(start))?),
            "if" => {
                let mut at = child(after_head(start))?;
                while at < end && (tokens.text(at), tokens.text(at + 1)) == ("else", "if") {
                    at = child(after_head(at + 1))?;
                }
                (StatementKind::Branch, if at < end && tokens.text(at) == "else" { child(at + 1)? } else { at })
            }
            keyword @ ("for" | "while") => {
                let body = after_head(start);
                (StatementKind::Loop { is_counted: keyword == "for" && tokens.text(body - 2) != ";" }, child(body)?)
            }
            "do" => (StatementKind::Loop { is_counted: false }, through(child(start + 1)?, ";")),
            _ => {
                let after = through(start, ";");
                children = self.lambdas(start..after, depth)?;
                (StatementKind::Simple, after)
            }
        };
        Ok(Some(Statement { range: start..after.min(end), kind, children }))
    }

    fn lambdas(&self, range: Range<usize>, depth: usize) -> Result<Vec<Statement>, TooDeep> {
        let tokens = self.tokens;
        let mut bodies = Vec::new();
        let mut at = range.start;
        while at < range.end {
            let is_body = tokens.text(at) == "{" && matches!(tokens.text_before(at), ")" | "]" | "mutable");
            // `int a[2]{1, 2}` looks the same, but holds no statement.
            if is_body
                && matches!(tokens.text_before(tokens.after(at) - 1), ";" | "}")
                && tokens
                    .top_level(at + 1..tokens.after(at))
                    .any(|index| tokens.text(index) == ";" || tokens.text(index) == "(")
            {
                bodies.push(self.block(at, depth + 1)?);
                at = tokens.after(at);
            } else {
                at += 1;
            }
        }
        Ok(bodies)
    }
}

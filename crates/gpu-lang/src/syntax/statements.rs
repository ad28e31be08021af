//! Statements.

use super::ast::*;
use super::paths::Context;
use super::{Outcome, Parser};
use crate::token::is_type_keyword;

impl<'a> Parser<'a> {
    pub(super) fn block(&mut self) -> Outcome<&'a [Stmt<'a>]> {
        self.scoped(|parser| {
            parser.enclosed("{", "}", |parser| {
                let mut statements = Vec::new();
                while parser.peek() != "}" {
                    statements.push(parser.statement()?);
                }
                Ok(parser.keep_all(&statements))
            })
        })
    }

    /// The body of a branch or loop, as a block, together with the labels before it.
    fn substatement(&mut self) -> Outcome<&'a Stmt<'a>> {
        let at = self.at();
        self.scoped(|parser| {
            let mut statements = vec![parser.statement()?];
            while matches!(statements[statements.len() - 1].kind, StmtKind::Case(_) | StmtKind::Label(_)) {
                statements.push(parser.statement()?);
            }
            Ok(parser.keep(match statements[..] {
                [block @ Stmt { kind: StmtKind::Block(_), .. }] => block,
                _ => Stmt { kind: StmtKind::Block(parser.keep_all(&statements)), at },
            }))
        })
    }

    fn statement(&mut self) -> Outcome<Stmt<'a>> {
        while (self.peek(), self.ahead(1)) == ("[", "[") {
            self.skip();
        }
        let at = self.at();
        let kind = match self.peek() {
            "{" => StmtKind::Block(self.block()?),
            "if" => self.scoped(Self::if_statement)?,
            "while" | "do" | "for" => self.scoped(Self::loop_statement)?,
            "switch" => self.scoped(|parser| {
                parser.next();
                let condition = parser.enclosed("(", ")", Self::condition)?;
                let StmtKind::Block(body) = parser.substatement()?.kind else { return Err(parser.expected("`{`")) };
                Ok(StmtKind::Switch(condition, body))
            })?,
            "case" | "default" => {
                let value = if self.next() == "case" { Some(self.conditional()?) } else { None };
                self.expect(":")?;
                StmtKind::Case(value)
            }
            "break" | "continue" | "goto" | "return" => self.jump()?,
            "try" | "throw" => return Err(self.failure("device code has no exceptions")),
            name if self.is_name_ahead(0) && self.ahead(1) == ":" => {
                self.position += 2;
                StmtKind::Label(name)
            }
            _ => return self.simple_statement(),
        };
        Ok(Stmt { kind, at })
    }

    fn jump(&mut self) -> Outcome<StmtKind<'a>> {
        let kind = match self.next() {
            "break" => StmtKind::Break,
            "continue" => StmtKind::Continue,
            "goto" => StmtKind::Goto(self.name()?),
            _ => StmtKind::Return((self.peek() != ";").then(|| self.expression()).transpose()?),
        };
        self.expect(";")?;
        Ok(kind)
    }

    /// A declaration or an expression, with its `;`.
    fn simple_statement(&mut self) -> Outcome<Stmt<'a>> {
        let at = self.at();
        if matches!(self.peek(), ";" | "using" | "static_assert" | "namespace") || self.starts_declaration()? {
            let mut decls = Vec::new();
            self.declaration(&mut decls, &[], None)?;
            return Ok(Stmt { kind: StmtKind::Decls(self.keep_all(&decls)), at });
        }
        let expression = self.expression()?;
        self.expect(";")?;
        Ok(Stmt { kind: StmtKind::Expr(expression), at })
    }

    fn starts_declaration(&mut self) -> Outcome<bool> {
        let start = self.position;
        let declares = if is_type_keyword(self.peek()) {
            let is_void = self.next() == "void";
            let brackets_name =
                !is_void && self.is_name_ahead(1) && self.ahead(2) == ")" && matches!(self.ahead(3), ";" | "=");
            !matches!(self.peek(), "(" | "{")
                || self.opens_nested_declarator()
                || brackets_name
                || (self.ahead(2) == "::" && self.opens_declarator()?)
        } else if matches!(self.peek(), "decltype" | "typename") {
            self.tentative(Self::required_type)?.is_some() && self.starts_declarator(true)
        } else if self.starts_path() {
            match self.tentative(|parser| parser.path(Context::Expression))? {
                Some(path) => {
                    let is_known = path.is_qualified() || self.names.visible(path.last.name).is_some();
                    // A template that no header supplied: reading it as a type gives the better message.
                    if (!is_known || path.is_qualified()) && self.peek() == "<" {
                        self.position = start;
                        self.tentative(|parser| parser.path(Context::Type))?.is_some() && self.is_name_ahead(0)
                    } else {
                        let is_type = self.is_type(&path);
                        self.starts_declarator(is_type || !is_known) && (is_type || self.peek() != "(")
                    }
                }
                None => false,
            }
        } else {
            self.starts_specifiers()
        };
        self.position = start;
        Ok(declares)
    }

    fn starts_declarator(&mut self, may_be_type: bool) -> bool {
        if self.is_name_ahead(0) || self.starts_specifiers() {
            return true;
        }
        let stars =
            (0..).take_while(|&count| matches!(self.ahead(count), "*" | "&" | "&&" | "const" | "volatile")).count();
        let names_pointer = stars > 0
            && self.is_name_ahead(stars)
            && matches!(self.ahead(stars + 1), "=" | ";" | "," | "[" | "(" | "{" | ":" | "__attribute__");
        let start = self.position;
        self.position += stars;
        let is_nested = self.opens_nested_declarator();
        self.position = start;
        may_be_type && (names_pointer || is_nested)
    }

    /// Whether `(*name)[`, `(&name)(` or their like come next.
    fn opens_nested_declarator(&self) -> bool {
        let after = self.lexemes.get(self.lexeme().partner as usize + 1).map_or("", |lexeme| lexeme.text);
        self.peek() == "(" && matches!(self.ahead(1), "*" | "&") && matches!(after, "[" | "(" | "=")
    }

    /// Whether a token comes before the end of the brackets that the parser is in.
    fn comes_in_brackets(&mut self, text: &str) -> bool {
        let start = self.position;
        while !matches!(self.peek(), ")" | "") && self.peek() != text {
            self.skip();
        }
        let is_found = self.peek() == text;
        self.position = start;
        is_found
    }

    fn condition(&mut self) -> Outcome<Condition<'a>> {
        let init = self.comes_in_brackets(";").then(|| self.simple_statement()).transpose()?;
        self.test(init.into_iter().collect())
    }

    fn test(&mut self, mut before: Vec<Stmt<'a>>) -> Outcome<Condition<'a>> {
        let at = self.at();
        let test = if self.starts_declaration()? && (self.comes_in_brackets("=") || self.comes_in_brackets("{")) {
            let head = self.head(&[], "")?;
            let decl @ Decl::Variable(variable) = self.declared(&head, &[], None)? else {
                return Err(self.expected("a condition"));
            };
            before.push(Stmt { kind: StmtKind::Decls(self.keep_all(&[decl])), at });
            self.keep(Expr { kind: ExprKind::Name(self.keep(Path { at: self.at(), ..variable.path })), at })
        } else {
            self.expression()?
        };
        Ok(Condition { before: self.keep_all(&before), test })
    }

    fn if_statement(&mut self) -> Outcome<StmtKind<'a>> {
        self.expect("if")?;
        let is_constexpr = self.eat("constexpr");
        let condition = self.enclosed("(", ")", Self::condition)?;
        let then = self.substatement()?;
        let otherwise = if self.eat("else") { Some(self.substatement()?) } else { None };
        Ok(StmtKind::If { is_constexpr, condition, then, otherwise })
    }

    fn loop_statement(&mut self) -> Outcome<StmtKind<'a>> {
        let unroll = self.lexeme().unroll;
        let mut init = None;
        let mut condition = None;
        let mut step = None;
        let keyword = self.next();
        if keyword == "while" {
            condition = Some(self.enclosed("(", ")", Self::condition)?);
        } else if keyword == "for" {
            let range = self.enclosed("(", ")", |parser| {
                if parser.comes_in_brackets(";") {
                    let first = parser.simple_statement()?;
                    init = Some(parser.keep(first));
                }
                if !parser.comes_in_brackets(";") {
                    let head = parser.head(&[], "")?;
                    let element = parser.declared(&head, &[], None)?;
                    parser.expect(":")?;
                    return Ok(Some((element, parser.assignment()?)));
                }
                condition = (parser.peek() != ";").then(|| parser.test(Vec::new())).transpose()?;
                parser.expect(";")?;
                step = (parser.peek() != ")").then(|| parser.expression()).transpose()?;
                Ok(None)
            })?;
            if let Some((element, range)) = range {
                let kind = StmtKind::RangeFor { element, range, body: self.substatement()?, unroll };
                let Some(init) = init else { return Ok(kind) };
                return Ok(StmtKind::Block(self.keep_all(&[*init, Stmt { kind, at: range.at }])));
            }
        }
        let body = self.substatement()?;
        if keyword == "do" {
            self.expect("while")?;
            condition = Some(Condition { before: &[], test: self.enclosed("(", ")", Self::expression)? });
            self.expect(";")?;
        }
        Ok(StmtKind::Loop(self.keep(Loop { init, condition, step, body, tests_last: keyword == "do", unroll })))
    }
}

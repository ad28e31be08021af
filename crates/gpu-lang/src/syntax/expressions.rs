//! Expressions.

use super::ast::*;
use super::declarators::builtin;
use super::paths::Context;
use super::{Outcome, Parser};
use crate::TokenKind;
use crate::token::is_type_keyword;

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        ".*" | "->*" => 11,
        _ => return None,
    })
}

fn is_assignment(operator: &str) -> bool {
    matches!(operator, "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=")
}

#[rustfmt::skip]
fn is_trait(name: &str) -> bool {
    matches!(name,
        "__is_enum" | "__is_class" | "__is_union" | "__is_empty" | "__is_pod" | "__is_trivial" | "__is_standard_layout"
        | "__is_trivially_copyable" | "__is_base_of" | "__is_same")
}

impl<'a> Parser<'a> {
    pub(super) fn node(&self, kind: ExprKind<'a>, at: At) -> &'a Expr<'a> {
        self.keep(Expr { kind, at })
    }

    /// The operator that comes next, unless the dots of a fold follow it.
    fn operator(&self) -> &'a str {
        match self.peek() {
            ">" if self.in_angles => "",
            ">" if self.lexeme().starts_shift && self.ahead(2) == "..." => "",
            ">" if self.lexeme().starts_shift => ">>",
            _ if self.ahead(1) == "..." => "",
            operator => operator,
        }
    }

    fn take_operator(&mut self) -> &'a str {
        let operator = if self.lexeme().starts_shift { ">>" } else { self.peek() };
        self.position += if operator == ">>" { 2 } else { 1 };
        operator
    }

    pub(super) fn expression(&mut self) -> Outcome<&'a Expr<'a>> {
        let mut left = self.assignment()?;
        while self.operator() == "," {
            let at = self.at();
            self.next();
            let right = self.assignment()?;
            left = self.node(ExprKind::Binary(",", left, right), at);
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Outcome<&'a Expr<'a>> {
        if self.peek() == "{" {
            return self.braced_list();
        }
        let left = self.conditional()?;
        if !is_assignment(self.operator()) {
            return Ok(left);
        }
        let at = self.at();
        let operator = self.next();
        let right = self.nested(Self::assignment)?;
        Ok(self.node(ExprKind::Binary(operator, left, right), at))
    }

    pub(super) fn conditional(&mut self) -> Outcome<&'a Expr<'a>> {
        let condition = self.binary(1)?;
        let at = self.at();
        if self.peek() != "?" {
            return Ok(condition);
        }
        let then = self.enclosed("?", ":", Self::expression)?;
        let otherwise = self.nested(Self::assignment)?;
        Ok(self.node(ExprKind::Conditional(condition, then, otherwise), at))
    }

    fn binary(&mut self, weakest: u8) -> Outcome<&'a Expr<'a>> {
        let mut left = self.unary()?;
        while let Some(strength) = precedence(self.operator()).filter(|&strength| strength >= weakest) {
            let at = self.at();
            let operator = self.take_operator();
            if operator == "<<" && self.peek() == "<" {
                return Err(self.failure("launches from a kernel run only on the cuda backend"));
            }
            let right = self.binary(strength + 1)?;
            left = self.node(ExprKind::Binary(operator, left, right), at);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Outcome<&'a Expr<'a>> {
        let at = self.at();
        let kind = match self.peek() {
            "-" | "+" | "!" | "~" | "*" | "&" | "++" | "--" => ExprKind::Prefix(self.next(), self.nested(Self::unary)?),
            "sizeof" | "alignof" => self.size_query()?,
            "new" => self.new_expression()?,
            "::" if self.ahead(1) == "new" => {
                self.next();
                self.new_expression()?
            }
            "delete" => {
                self.next();
                if self.peek() == "[" {
                    self.skip();
                }
                self.nested(Self::unary)?;
                ExprKind::Refused("a kernel has no heap here, so `delete` cannot be used")
            }
            next => match if next == "(" { self.tentative(Self::cast_type)? } else { None } {
                Some(ty) if self.peek() == "{" => ExprKind::Construct(ty, Init::Braced(self.braced_list()?)),
                Some(ty) => ExprKind::Cast(CastKind::Any, ty, self.nested(Self::unary)?),
                None => return self.primary().and_then(|primary| self.postfix(primary)),
            },
        };
        Ok(self.node(kind, at))
    }

    fn cast_type(&mut self) -> Outcome<&'a TypeExpr<'a>> {
        let not_a_cast = |parser: &Self| Err(super::Failure::new(parser.at(), String::new()));
        let open = self.position;
        self.next();
        let mut is_sure = self.starts_specifiers();
        if self.starts_path() {
            let path = self.path(Context::Expression)?;
            is_sure = self.is_type(&path);
            let is_pointer = self.peek() == "*" && matches!(self.ahead(1), ")" | "const");
            let precedes_operand = self.peek() == ")"
                && self.lexemes.get(self.position + 1).is_some_and(|next| {
                    next.is_name || matches!(next.kind, TokenKind::Number | TokenKind::Char | TokenKind::String)
                });
            is_sure |= is_pointer || precedes_operand;
        }
        if !is_sure {
            return not_a_cast(self);
        }
        self.position = open;
        let ty = self.enclosed("(", ")", Self::type_id)?;
        let starts_operand = !self.is_kind(TokenKind::Punct)
            || matches!(self.peek(), "(" | "{" | "[" | "-" | "+" | "!" | "~" | "*" | "&" | "++" | "--" | "::");
        if starts_operand { Ok(ty) } else { not_a_cast(self) }
    }

    fn size_query(&mut self) -> Outcome<ExprKind<'a>> {
        let is_size = self.next() == "sizeof";
        if self.eat("...") {
            let start = self.position;
            let name = self.enclosed("(", ")", Self::name)?;
            self.pack_names(start);
            return Ok(ExprKind::SizeOfPack(name));
        }
        let start = self.position;
        let bracketed = self.tentative(|parser| parser.enclosed("(", ")", Self::type_or_expression))?;
        let operand = match bracketed {
            Some(operand) if !matches!(self.peek(), "[" | "." | "->") => operand,
            _ => {
                self.position = start;
                TypeOrExpr::Expr(self.nested(Self::unary)?)
            }
        };
        Ok(if is_size { ExprKind::SizeOf(operand) } else { ExprKind::AlignOf(operand) })
    }

    fn new_expression(&mut self) -> Outcome<ExprKind<'a>> {
        self.expect("new")?;
        let place = if self.peek() == "(" { Some(self.enclosed("(", ")", Self::expression)?) } else { None };
        let base = self.required_type()?;
        let ty = self.pointers(base)?;
        if self.peek() == "[" {
            return Err(self.failure("a kernel has no heap here, so `new` cannot make an array"));
        }
        let init = self.initialiser()?;
        Ok(ExprKind::New { place, ty, init: self.keep(init) })
    }

    fn postfix(&mut self, mut object: &'a Expr<'a>) -> Outcome<&'a Expr<'a>> {
        loop {
            let at = self.at();
            let kind = match self.peek() {
                "(" => ExprKind::Call(object, self.arguments()?),
                "[" => ExprKind::Index(object, self.enclosed("[", "]", Self::expression)?),
                "++" | "--" => ExprKind::Postfix(self.next(), object),
                "." | "->" => self.member(object)?,
                _ => return Ok(object),
            };
            object = self.node(kind, at);
        }
    }

    fn member(&mut self, object: &'a Expr<'a>) -> Outcome<ExprKind<'a>> {
        let is_arrow = self.next() == "->";
        let name = self.path(Context::Member)?;
        if name.last.name != CONVERSION {
            return Ok(ExprKind::Member { object, is_arrow, name: self.keep(name) });
        }
        let target = self.type_id()?;
        self.arguments()?;
        let object = if is_arrow { self.node(ExprKind::Prefix("*", object), name.at) } else { object };
        Ok(ExprKind::Cast(CastKind::Static, target, object))
    }

    fn list_item(&mut self) -> Outcome<Expr<'a>> {
        let start = self.position;
        let at = self.at();
        if self.eat(".") {
            let name = self.name()?;
            self.eat("=");
            return Ok(Expr { kind: ExprKind::Designated(name, self.assignment()?), at });
        }
        let item = self.assignment()?;
        Ok(self.expansion(start).map_or(*item, |names| Expr { kind: ExprKind::Expansion(item, names), at }))
    }

    pub(super) fn arguments(&mut self) -> Outcome<&'a [Expr<'a>]> {
        self.list("(", ")", Self::list_item)
    }

    pub(super) fn braced_list(&mut self) -> Outcome<&'a Expr<'a>> {
        let at = self.at();
        let items = self.list("{", "}", Self::list_item)?;
        Ok(self.node(ExprKind::List(items), at))
    }

    pub(super) fn primary(&mut self) -> Outcome<&'a Expr<'a>> {
        let at = self.at();
        if let Some(literal) = self.literal()? {
            return Ok(self.node(literal, at));
        }
        let kind = match self.peek() {
            "this" => {
                self.next();
                ExprKind::This
            }
            "(" if self.ahead(1) == "{" => ExprKind::Statements(self.enclosed("(", ")", Self::block)?),
            "requires" => self.scoped(Self::requires_expression)?,
            "(" => self.enclosed("(", ")", Self::bracketed)?,
            "[" => ExprKind::Lambda(self.scoped(Self::lambda)?),
            "static_cast" | "reinterpret_cast" | "const_cast" => {
                let kind = if self.next() == "static_cast" { CastKind::Static } else { CastKind::Reinterpret };
                ExprKind::Cast(
                    kind,
                    self.enclosed("<", ">", Self::type_id)?,
                    self.enclosed("(", ")", Self::expression)?,
                )
            }
            "noexcept" => {
                self.next();
                self.skip();
                ExprKind::Literal(Builtin::Bool, 1)
            }
            name @ ("__builtin_bit_cast" | "__builtin_offsetof") => {
                self.next();
                self.enclosed("(", ")", |parser| parser.typed_builtin(name))?
            }
            name if is_trait(name) => ExprKind::Trait(self.next(), self.list("(", ")", Self::type_id)?),
            word if is_type_keyword(word) => {
                let words: Vec<_> = std::iter::from_fn(|| is_type_keyword(self.peek()).then(|| self.next())).collect();
                self.construction(builtin(&words))?
            }
            "typename" => {
                let ty = self.required_type()?;
                self.construction(*ty)?
            }
            "decltype" => match self.decltype()? {
                TypeExpr::Named(path) => self.named(path)?,
                ty => self.construction(ty)?,
            },
            _ if self.starts_path() => {
                let path = self.path(Context::Expression)?;
                self.named(path)?
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.node(kind, at))
    }

    fn named(&mut self, path: Path<'a>) -> Outcome<ExprKind<'a>> {
        if self.peek() == "{" { self.construction(TypeExpr::Named(path)) } else { Ok(ExprKind::Name(self.keep(path))) }
    }

    fn construction(&mut self, ty: TypeExpr<'a>) -> Outcome<ExprKind<'a>> {
        if !matches!(self.peek(), "(" | "{") {
            return Err(self.expected("`(` after a type"));
        }
        Ok(ExprKind::Construct(self.keep(ty), self.initialiser()?))
    }

    fn typed_builtin(&mut self, name: &str) -> Outcome<ExprKind<'a>> {
        let ty = self.type_id()?;
        self.expect(",")?;
        if name == "__builtin_bit_cast" {
            return Ok(ExprKind::Cast(CastKind::Bits, ty, self.assignment()?));
        }
        let at = self.at();
        let name = self.path(Context::Member)?;
        let first = ExprKind::Member { object: self.node(ExprKind::This, at), is_arrow: true, name: self.keep(name) };
        Ok(ExprKind::OffsetOf(ty, self.postfix(self.node(first, at))?))
    }

    /// What stands in round brackets: an expression or a fold.
    fn bracketed(&mut self) -> Outcome<ExprKind<'a>> {
        let mut fold = Fold { operator: "", sides: [None, None] };
        if self.peek() != "..." {
            let start = self.position;
            let inner = self.expression()?;
            if self.ahead(1 + usize::from(self.lexeme().starts_shift)) != "..." || self.peek() == ")" {
                return Ok(ExprKind::Paren(inner));
            }
            fold.sides[0] = Some((inner, self.pack_names(start)));
            fold.operator = self.take_operator();
        }
        self.expect("...")?;
        if self.peek() != ")" {
            fold.operator = self.take_operator();
            let start = self.position;
            fold.sides[1] = Some((self.unary()?, self.pack_names(start)));
        }
        if precedence(fold.operator).is_none() && !is_assignment(fold.operator) && fold.operator != "," {
            return Err(self.failure("a fold needs a binary operator"));
        }
        Ok(ExprKind::Fold(self.keep(fold)))
    }
}

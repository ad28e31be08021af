//! Classes and enumerations.

use super::ast::*;
use super::declarators::Head;
use super::names::Meaning;
use super::paths::Context;
use super::{Outcome, Parser};

impl<'a> Parser<'a> {
    /// A name for a type that has none, which no source can spell.
    fn invented_path(&self) -> Path<'a> {
        Path::simple(self.arena.alloc_str(&format!("(unnamed {})", self.position)), self.at())
    }

    /// A definition goes to `defined`, and the type that is returned only names it.
    pub(super) fn class(&mut self, head: &mut Head<'a>, heads: Heads<'a>) -> Outcome<TypeExpr<'a>> {
        let packing = self.lexeme().packing;
        let keyword = self.next();
        let mut own = Specifiers::default();
        self.attributes(&mut own)?;
        head.is_anonymous = !self.starts_path();
        let path = if head.is_anonymous { self.invented_path() } else { self.path(Context::Type)? };
        if self.peek() == "final" && matches!(self.ahead(1), ":" | "{") {
            self.next();
        }
        let is_forward = self.peek() == ";" && !head.specifiers.is_friend;
        if !is_forward && !matches!(self.peek(), ":" | "{") {
            self.names.declare_somewhere(path.last.name, Meaning::TYPE);
            return Ok(TypeExpr::Elaborated(path));
        }
        self.declare(path.last.name, true, heads.len());
        let mut bases = Vec::new();
        while self.eat(if bases.is_empty() { ":" } else { "," }) {
            bases.push(self.base()?);
        }
        let mut members = None;
        let mut has_private_fields = false;
        if !is_forward {
            let body = |parser: &mut Self| parser.members(path.last.name, keyword != "class");
            let (decls, is_any_private) = self.scoped(|parser| parser.enclosed("{", "}", body))?;
            members = Some(decls);
            has_private_fields = is_any_private;
        }
        // Any other attribute after the brace belongs to the declarator.
        while matches!(self.peek(), "__attribute__" | "__align__") {
            self.attribute_group(&mut own)?;
        }
        let class = ClassDecl {
            path,
            heads,
            is_union: keyword == "union",
            bases: self.keep_all(&bases),
            members,
            has_private_fields,
            align: own.align,
            is_packed: own.is_packed,
            packing,
        };
        self.defined.push(Decl::Class(self.keep(class)));
        Ok(TypeExpr::Elaborated(Path { at: self.at(), ..path }))
    }

    fn base(&mut self) -> Outcome<Base<'a>> {
        while matches!(self.peek(), "public" | "protected" | "private") {
            self.next();
        }
        if self.peek() == "virtual" {
            return Err(self.failure("virtual base classes are not supported"));
        }
        let start = self.position;
        let ty = self.required_type()?;
        let names = self.mentions(start, |_| true);
        Ok(Base { ty, names, is_pack: self.eat("...") })
    }

    /// Also says whether a field is not public, which changes the layout.
    fn members(&mut self, class_name: &'a str, mut is_public: bool) -> Outcome<(&'a [Decl<'a>], bool)> {
        let mut members = Vec::new();
        let mut has_private_fields = false;
        while self.peek() != "}" {
            if matches!(self.peek(), "public" | "protected" | "private") {
                is_public = self.next() == "public";
                self.expect(":")?;
                continue;
            }
            let before = members.len();
            self.declaration(&mut members, &[], Some(class_name))?;
            let is_field = |member: &Decl<'a>| matches!(member, Decl::Variable(field) if !field.specifiers.is_static);
            has_private_fields |= !is_public && members[before..].iter().any(is_field);
        }
        Ok((self.keep_all(&members), has_private_fields))
    }

    pub(super) fn enumeration(&mut self) -> Outcome<TypeExpr<'a>> {
        self.expect("enum")?;
        let is_scoped = self.eat("class") || self.eat("struct");
        let mut own = Specifiers::default();
        self.attributes(&mut own)?;
        let path = if self.starts_path() { self.path(Context::Type)? } else { self.invented_path() };
        let underlying = if self.eat(":") { Some(self.required_type()?) } else { None };
        if !matches!(self.peek(), "{" | ";") {
            return Ok(TypeExpr::Elaborated(path));
        }
        self.declare(path.last.name, true, 0);
        let enumerator = |parser: &mut Self| {
            let name = parser.name()?;
            parser.attributes(&mut Specifiers::default())?;
            if !is_scoped {
                parser.declare(name, false, 0);
            }
            Ok((name, if parser.eat("=") { Some(parser.conditional()?) } else { None }))
        };
        let enumerators = if self.peek() == "{" { self.list("{", "}", enumerator)? } else { &[] };
        self.attributes(&mut own)?;
        if own.is_packed || !own.align.is_empty() {
            return Err(self.failure("packed and aligned enumerations are not supported"));
        }
        let decl = EnumDecl { name: path.last.name, is_scoped, underlying, enumerators, at: path.at };
        self.defined.push(Decl::Enum(self.keep(decl)));
        Ok(TypeExpr::Elaborated(Path { at: self.at(), ..path }))
    }
}

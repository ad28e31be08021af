//! Declarations, in namespaces, classes and blocks.

use super::ast::GUIDE;
use super::ast::*;
use super::declarators::{Declarator, Head, Naming};
use super::names::Meaning;
use super::paths::Context;
use super::tokens::Lexeme;
use super::{Outcome, Parser};
use crate::TokenKind;

impl<'a> Parser<'a> {
    pub(super) fn declarations_until(&mut self, end: &str) -> Outcome<&'a [Decl<'a>]> {
        let mut decls = Vec::new();
        while self.peek() != end {
            self.declaration(&mut decls, &[], None)?;
        }
        Ok(self.keep_all(&decls))
    }

    /// Appends what one declaration declares. `class` names the class that it is a member of.
    pub(super) fn declaration(
        &mut self,
        out: &mut Vec<Decl<'a>>,
        heads: Heads<'a>,
        class: Option<&str>,
    ) -> Outcome<()> {
        match (self.peek(), self.ahead(1)) {
            (";", _) => self.expect(";"),
            ("template", "<") => self.scoped(|parser| {
                parser.next();
                let params = parser.template_params()?;
                parser.declaration(out, parser.keep_all(&[heads, &[params]].concat()), class)
            }),
            // An explicit instantiation adds nothing that a use would not.
            ("template", _) | ("extern", "template") => self.skip_statement(),
            ("extern", linkage) if linkage.starts_with('"') => {
                self.position += 2;
                if self.peek() != "{" {
                    return self.nested(|parser| parser.declaration(out, heads, class));
                }
                out.extend(self.enclosed("{", "}", |parser| parser.declarations_until("}"))?);
                Ok(())
            }
            ("namespace", _) | ("inline", "namespace") => self.namespace().map(|decl| out.push(decl)),
            ("concept", _) => self.concept(heads).map(|decl| out.push(decl)),
            ("using", _) => self.using(out, heads),
            ("static_assert", _) => {
                self.next();
                let operands = self.arguments()?;
                let message = operands.get(1).and_then(|operand| match operand.kind {
                    ExprKind::String(text) => Some(text),
                    _ => None,
                });
                out.push(Decl::StaticAssert(operands.first().ok_or_else(|| self.expected("a condition"))?, message));
                self.expect(";")
            }
            _ if class.is_none() && self.starts_guide() => self.guide(heads).map(|decl| out.push(decl)),
            _ => self.simple_declaration(out, heads, class),
        }
    }

    /// Whether `Name(parameters) ->` comes next.
    fn starts_guide(&self) -> bool {
        let name = (0..).take_while(|&count| matches!(self.ahead(count), "__device__" | "explicit")).count();
        let after = |open: &Lexeme<'a>| self.lexemes.get(open.partner as usize + 1).map(|lexeme| lexeme.text);
        let meaning = || self.names.meaning(self.ahead(name), false);
        self.ahead(name + 1) == "("
            && after(&self.lexemes[self.position + name + 1]) == Some("->")
            && meaning().is_type
            && meaning().is_template
    }

    /// A deduction guide is a function that returns the class.
    fn guide(&mut self, heads: Heads<'a>) -> Outcome<Decl<'a>> {
        while !self.is_name_ahead(0) {
            self.next();
        }
        let at = self.at();
        let path = Path::simple(self.arena.alloc_str(&[GUIDE, self.next()].concat()), at);
        let ty = self.scoped(|parser| parser.function_type(&TypeExpr::Auto))?;
        self.expect(";")?;
        let specifiers = Specifiers::default();
        Ok(Decl::Function(self.keep(FunctionDecl { path, heads, specifiers, ty: self.keep(ty), body: Body::None })))
    }

    fn namespace(&mut self) -> Outcome<Decl<'a>> {
        let is_inline = self.eat("inline");
        self.expect("namespace")?;
        let mut names = vec![self.optional_name()];
        if self.eat("=") {
            let target = self.path(Context::Type)?;
            self.expect(";")?;
            return Ok(Decl::NamespaceAlias(names[0], self.keep(target)));
        }
        while names.len() < crate::limits::NESTING && self.eat("::") {
            names.push(self.name()?);
        }
        let mut decls = self.scoped(|parser| parser.enclosed("{", "}", |parser| parser.declarations_until("}")))?;
        for &name in names.iter().rev() {
            decls = self.keep_all(&[Decl::Namespace { name, is_inline: is_inline || name.is_empty(), decls }]);
        }
        Ok(decls[0])
    }

    fn using(&mut self, out: &mut Vec<Decl<'a>>, heads: Heads<'a>) -> Outcome<()> {
        self.expect("using")?;
        if self.eat("namespace") {
            let path = self.path(Context::Type)?;
            out.push(Decl::UsingNamespace(self.keep(path)));
        } else if matches!(self.ahead(1), "=" | "[" | "__attribute__") {
            let name = self.name()?;
            let mut own = Specifiers::default();
            self.attributes(&mut own)?;
            self.expect("=")?;
            let before = self.defined.len();
            let ty = self.type_or_function_type()?;
            out.extend(self.defined.drain(before..));
            self.declare(name, true, heads.len());
            out.push(Decl::Alias(self.keep(AliasDecl { name, heads, ty, align: own.align, at: self.at() })));
        } else {
            loop {
                let is_type = self.eat("typename");
                let path = self.path(Context::Type)?;
                if path.last.name == CONVERSION {
                    self.type_id()?;
                }
                let meaning = if is_type { Meaning::TYPE } else { self.names.meaning(path.last.name, true) };
                self.names.declare(path.last.name, meaning);
                out.push(Decl::Using(self.keep(path)));
                if !self.eat(",") {
                    break;
                }
            }
        }
        self.expect(";")
    }

    fn simple_declaration(&mut self, out: &mut Vec<Decl<'a>>, heads: Heads<'a>, class: Option<&str>) -> Outcome<()> {
        let before = self.defined.len();
        let head = self.head(heads, class.unwrap_or(""))?;
        out.extend(self.defined.drain(before..));
        if let Some(ty) = head.ty
            && self.eat(";")
        {
            if head.is_anonymous && !head.specifiers.is_typedef {
                let declarator = Declarator { path: None, ty, is_pack: false };
                let variable = VariableDecl { is_anonymous: true, ..self.variable(&head, &[], &declarator) };
                out.push(Decl::Variable(self.keep(variable)));
            }
            return Ok(());
        }
        loop {
            let decl = self.declared(&head, heads, class)?;
            out.push(decl);
            if matches!(decl, Decl::Function(function) if function.body.has_code()) {
                return Ok(());
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn variable(&self, head: &Head<'a>, heads: Heads<'a>, declarator: &Declarator<'a>) -> VariableDecl<'a> {
        VariableDecl {
            path: declarator.path.unwrap_or(Path::simple("", self.at())),
            heads,
            specifiers: head.specifiers,
            ty: declarator.ty,
            init: Init::None,
            bit_width: None,
            is_anonymous: false,
        }
    }

    /// One declarator with its initialiser or body.
    pub(super) fn declared(&mut self, head: &Head<'a>, heads: Heads<'a>, class: Option<&str>) -> Outcome<Decl<'a>> {
        let base = head.ty.unwrap_or(&TypeExpr::Builtin(Builtin::Void));
        if base.has_auto() && (self.peek() == "[" || (matches!(self.peek(), "&" | "&&") && self.ahead(1) == "[")) {
            return self.bindings(head, base);
        }
        let naming = if class.is_some() || head.ty.is_none() { Naming::Member } else { Naming::Free };
        let declarator = self.declarator(base, if head.specifiers.is_typedef { Naming::Member } else { naming })?;
        let mut variable = self.variable(head, heads, &declarator);
        self.attributes(&mut variable.specifiers)?;
        let mut path = variable.path;
        let specifiers = variable.specifiers;
        if declarator.path.is_none() && !(class.is_some() && self.peek() == ":") {
            return Err(self.expected(if head.ty.is_some() { "a name" } else { "a declaration" }));
        }
        if specifiers.is_typedef {
            self.declare(path.last.name, true, 0);
            let alias =
                AliasDecl { name: path.last.name, heads, ty: declarator.ty, align: specifiers.align, at: self.at() };
            return Ok(Decl::Alias(self.keep(alias)));
        }
        if head.ty.is_none() && !matches!(path.last.name, CONVERSION | DESTRUCTOR) {
            path.last = Segment { name: CONSTRUCTOR, args: None };
        }
        if !path.is_qualified() {
            self.declare(path.last.name, false, heads.len());
        }
        if let TypeExpr::Function(ty) = *declarator.ty {
            let body = self.deferred_body(ty)?;
            let (ty, heads) = self.with_auto_params(ty, heads);
            return Ok(Decl::Function(self.keep(FunctionDecl { path, heads, specifiers, ty, body })));
        }
        if head.ty.is_none() {
            return Err(self.expected("a declaration"));
        }
        if class.is_some() && self.eat(":") {
            variable.bit_width = Some(self.conditional()?);
            self.attributes(&mut variable.specifiers)?;
        }
        variable.init = self.initialiser()?;
        Ok(Decl::Variable(self.keep(variable)))
    }

    /// Makes a template of a function that has an `auto` among its parameters.
    fn with_auto_params(&self, ty: &'a FunctionType<'a>, mut heads: Heads<'a>) -> (&'a FunctionType<'a>, Heads<'a>) {
        if !ty.params.iter().any(|param| param.ty.has_auto()) {
            return (ty, heads);
        }
        let mut template = heads.split_off_last().copied().unwrap_or_default().to_vec();
        let params: Vec<_> = ty.params.iter().map(|param| self.generic_param(param, &mut template)).collect();
        let ty = self.keep(FunctionType { params: self.keep_all(&params), ..*ty });
        (ty, self.keep_all(&[heads, &[self.keep_all(&template)]].concat()))
    }

    fn bindings(&mut self, head: &Head<'a>, base: &'a TypeExpr<'a>) -> Outcome<Decl<'a>> {
        let ty = match self.peek() {
            "[" => base,
            _ => {
                let is_rvalue = self.next() == "&&";
                self.keep(TypeExpr::Reference { to: base, is_rvalue })
            }
        };
        let names = self.list("[", "]", Self::name)?;
        for name in names {
            self.declare(name, false, 0);
        }
        let mut variable = self.variable(head, &[], &Declarator { path: None, ty, is_pack: false });
        variable.init = self.initialiser()?;
        Ok(Decl::Bindings(self.keep(variable), names))
    }

    pub(super) fn initialiser(&mut self) -> Outcome<Init<'a>> {
        Ok(match self.peek() {
            "=" => {
                self.next();
                Init::Copy(self.assignment()?)
            }
            "(" => Init::Direct(self.arguments()?),
            "{" => Init::Braced(self.braced_list()?),
            _ => Init::None,
        })
    }

    fn deferred_body(&mut self, ty: &'a FunctionType<'a>) -> Outcome<Body<'a>> {
        if self.eat("=") {
            let is_pure = self.is_kind(TokenKind::Number);
            return match self.next() {
                "default" => Ok(Body::Default),
                "delete" => Ok(Body::Delete),
                _ if is_pure => Ok(Body::None),
                _ => Err(self.expected("`default` or `delete`")),
            };
        }
        if !matches!(self.peek(), ":" | "{") {
            return Ok(Body::None);
        }
        let start = self.at();
        // A brace after a name initialises a member.
        while self.peek() != "{" || self.position > start as usize && self.follows_member_name() {
            if matches!(self.peek(), "" | ";" | "}") {
                return Err(self.expected("a function's body"));
            }
            self.skip();
        }
        self.skip();
        self.scoped(|parser| {
            for param in ty.params {
                parser.names.declare_local(param.name, Meaning::VALUE);
            }
            Ok(Body::Later { start, names: parser.names.current })
        })
    }

    fn follows_member_name(&self) -> bool {
        let before = &self.lexemes[self.position - 1];
        before.is_name || before.text == ">"
    }

    pub(super) fn function_body(&mut self) -> Outcome<&'a FunctionBody<'a>> {
        let mut initialisers = Vec::new();
        while self.eat(if initialisers.is_empty() { ":" } else { "," }) {
            initialisers.push((self.path(Context::Type)?, self.initialiser()?));
        }
        let statements = self.block()?;
        Ok(self.keep(FunctionBody { initialisers: self.keep_all(&initialisers), statements }))
    }
}

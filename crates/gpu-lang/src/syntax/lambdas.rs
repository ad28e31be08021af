//! Lambdas.

use super::ast::*;
use super::names::Meaning;
use super::{Outcome, Parser};

impl<'a> Parser<'a> {
    pub(super) fn lambda(&mut self) -> Outcome<&'a Lambda<'a>> {
        let at = self.at();
        let mut default_by_reference = None;
        let captures = self.list("[", "]", |parser| {
            if matches!(parser.peek(), "=" | "&") && matches!(parser.ahead(1), "," | "]") {
                default_by_reference = Some(parser.next() == "&");
                return Ok(None);
            }
            parser.capture().map(Some)
        })?;
        let captures: Vec<_> = captures.iter().flatten().copied().collect();
        self.eat("__device__");
        let mut template = if self.peek() == "<" { self.template_params()?.to_vec() } else { Vec::new() };

        let mut ty = FunctionType::new(&TypeExpr::Auto, &[]);
        match self.peek() {
            "(" => ty = self.function_type(&TypeExpr::Auto)?,
            _ => self.function_trailer(&mut ty)?,
        }
        let is_mutable = ty.wants_rvalue.take().is_some();
        ty.cv.is_const = !is_mutable;
        let params: Vec<_> = ty.params.iter().map(|param| self.generic_param(param, &mut template)).collect();
        ty.params = self.keep_all(&params);

        let start = self.position;
        let statements = self.block()?;
        let call = FunctionDecl {
            path: Path::simple("operator()", at),
            heads: if template.is_empty() { &[] } else { self.keep_all(&[self.keep_all(&template)]) },
            specifiers: Specifiers::default(),
            ty: self.keep(ty),
            body: Body::Parsed(self.keep(FunctionBody { initialisers: &[], statements })),
        };
        let captures = self.keep_all(&captures);
        let mentions = self.mentions(start, |_| true);
        Ok(self.keep(Lambda { default_by_reference, captures, mentions, call: self.keep(call) }))
    }

    fn capture(&mut self) -> Outcome<Capture<'a>> {
        let is_copied = self.eat("*");
        let by_reference = self.eat("&");
        if self.eat("this") {
            return Ok(Capture { name: "this", by_reference: !is_copied, init: None });
        }
        let name = self.name()?;
        self.eat("...");
        let init = match self.initialiser()? {
            Init::None => None,
            Init::Copy(value) | Init::Direct([value]) => Some(value),
            Init::Braced(&Expr { kind: ExprKind::List([value]), .. }) => Some(value),
            _ => return Err(self.failure("a capture is initialised from one value")),
        };
        if init.is_some() {
            self.names.declare_local(name, Meaning::VALUE);
        }
        Ok(Capture { name, by_reference, init })
    }

    /// Turns an `auto` in a parameter's type into a parameter of the template.
    pub(super) fn generic_param(&self, param: &Param<'a>, template: &mut Vec<TemplateParam<'a>>) -> Param<'a> {
        if !param.ty.has_auto() {
            return *param;
        }
        let name = &*self.arena.alloc_str(&format!("(auto {})", template.len()));
        let is_pack = param.pack.is_some();
        let constraint = param.concept.map(|concept| self.param_constraint(concept, name, is_pack));
        template.push(TemplateParam { name, kind: ParamKind::Type, default: None, is_pack, constraint });
        Param { ty: self.with_name(param.ty, name), pack: param.pack.map(|_| self.keep_all(&[name])), ..*param }
    }

    fn with_name(&self, ty: &'a TypeExpr<'a>, name: &'a str) -> &'a TypeExpr<'a> {
        self.keep(match *ty {
            TypeExpr::Qualified(inner, cv) => TypeExpr::Qualified(self.with_name(inner, name), cv),
            TypeExpr::Pointer(inner) => TypeExpr::Pointer(self.with_name(inner, name)),
            TypeExpr::Reference { to, is_rvalue } => TypeExpr::Reference { to: self.with_name(to, name), is_rvalue },
            _ => TypeExpr::Named(Path::simple(name, self.at())),
        })
    }
}

//! Concepts, and `requires` as a clause and as an expression.

use super::ast::{
    Builtin, Decl, Expr, ExprKind, Fold, Heads, Init, Path, Requirement, Segment, Specifiers, TemplateArg, TypeExpr,
    TypeOrExpr, VariableDecl,
};
use super::names::Meaning;
use super::paths::Context;
use super::{Outcome, Parser};

impl<'a> Parser<'a> {
    /// A concept is a variable template whose value is found by satisfaction.
    pub(super) fn concept(&mut self, heads: Heads<'a>) -> Outcome<Decl<'a>> {
        self.expect("concept")?;
        let at = self.at();
        let name = self.name()?;
        self.declare_as(name, Meaning::CONCEPT, heads.len());
        self.expect("=")?;
        let constraint = self.conditional()?;
        self.expect(";")?;
        Ok(Decl::Variable(self.keep(VariableDecl {
            path: Path::simple(name, at),
            heads,
            specifiers: Specifiers { is_concept: true, ..Specifiers::default() },
            ty: &TypeExpr::Builtin(Builtin::Bool),
            init: Init::Copy(constraint),
            bit_width: None,
            is_anonymous: false,
        })))
    }

    /// Takes the name of a concept, if one comes next and `fits` what follows it.
    pub(super) fn concept_before(&mut self, fits: impl FnOnce(&Self) -> bool) -> Outcome<Option<&'a Path<'a>>> {
        let last = (0..).step_by(2).find(|&count| self.ahead(count + 1) != "::").unwrap_or(0);
        if !self.names.meaning(self.ahead(last), last > 0).is_concept {
            return Ok(None);
        }
        self.tentative(|parser| {
            let path = parser.path(Context::Type)?;
            if fits(parser) { Ok(parser.keep(path)) } else { Err(parser.failure("")) }
        })
    }

    /// The concept, with `ty` before the arguments that it was written with.
    fn applied(&self, concept: &Path<'a>, ty: TypeExpr<'a>) -> &'a Expr<'a> {
        let first = TemplateArg { node: TypeOrExpr::Type(self.keep(ty)), pack: None };
        let args = self.keep_all(&[&[first], concept.last.args.unwrap_or_default()].concat());
        let path = Path { last: Segment { args: Some(args), ..concept.last }, ..*concept };
        self.node(ExprKind::Name(self.keep(path)), concept.at)
    }

    /// What a concept asks of the template's parameter `name`.
    pub(super) fn param_constraint(&self, concept: &Path<'a>, name: &'a str, is_pack: bool) -> &'a Expr<'a> {
        let of_one = self.applied(concept, TypeExpr::Named(Path::simple(name, concept.at)));
        if !is_pack {
            return of_one;
        }
        let fold = Fold { operator: "&&", sides: [Some((of_one, self.keep_all(&[name]))), None] };
        self.node(ExprKind::Fold(self.keep(fold)), concept.at)
    }

    pub(super) fn conjunction(&self, left: Option<&'a Expr<'a>>, right: &'a Expr<'a>) -> &'a Expr<'a> {
        left.map_or(right, |left| self.node(ExprKind::Binary("&&", left, right), right.at))
    }

    pub(super) fn requires_clause(&mut self) -> Outcome<Option<&'a Expr<'a>>> {
        if !self.eat("requires") {
            return Ok(None);
        }
        let mut either = self.constraint_conjunction()?;
        while self.eat("||") {
            let other = self.constraint_conjunction()?;
            either = self.node(ExprKind::Binary("||", either, other), other.at);
        }
        Ok(Some(either))
    }

    fn constraint_conjunction(&mut self) -> Outcome<&'a Expr<'a>> {
        let mut all = None;
        loop {
            // A brace after a name opens the function's body.
            let term = match self.starts_path() {
                true => {
                    self.path(Context::Expression).map(|path| self.node(ExprKind::Name(self.keep(path)), path.at))?
                }
                false => self.primary()?,
            };
            let both = self.conjunction(all, term);
            if !self.eat("&&") {
                return Ok(both);
            }
            all = Some(both);
        }
    }

    pub(super) fn requires_expression(&mut self) -> Outcome<ExprKind<'a>> {
        self.expect("requires")?;
        let params = if self.peek() == "(" { self.function_type(&TypeExpr::Auto)?.params } else { &[] };
        self.enclosed("{", "}", |parser| {
            let mut requirements = Vec::new();
            while parser.peek() != "}" {
                parser.requirement(&mut requirements)?;
                parser.expect(";")?;
            }
            Ok(ExprKind::Requires(params, parser.keep_all(&requirements)))
        })
    }

    fn requirement(&mut self, out: &mut Vec<Requirement<'a>>) -> Outcome<()> {
        match self.peek() {
            "typename" => out.push(Requirement::Valid(TypeOrExpr::Type(self.type_id()?))),
            "requires" => {
                self.next();
                out.push(Requirement::Holds(self.conditional()?));
            }
            "{" => {
                let expression = self.enclosed("{", "}", Self::expression)?;
                out.push(Requirement::Valid(TypeOrExpr::Expr(expression)));
                self.eat("noexcept");
                if self.eat("->") {
                    let concept = self.path(Context::Type)?;
                    let ty = TypeExpr::Decltype(self.node(ExprKind::Paren(expression), expression.at));
                    out.push(Requirement::Holds(self.applied(&concept, ty)));
                }
            }
            _ => out.push(Requirement::Valid(TypeOrExpr::Expr(self.expression()?))),
        }
        Ok(())
    }
}

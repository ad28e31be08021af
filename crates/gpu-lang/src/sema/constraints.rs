//! Whether constraints are satisfied, and which of two declarations has the stricter ones.

use super::locals::LocalVariable;
use super::scopes::{Entity, ScopeKind, Wanted};
use super::{ScopeId, Sema};
use crate::syntax::ast::{At, Decl, Expr, ExprKind, Init, Param, Requirement, TemplateParam, TypeOrExpr};
use crate::syntax::{Outcome, attempt};

/// A constraint with its concepts spelt out.
pub(super) enum Normal {
    All(Vec<Normal>),
    Any(Vec<Normal>),
    /// Two are the same only if they are one expression of the source.
    Atom(At),
}

impl Normal {
    pub fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            (_, Self::All(parts)) => parts.iter().all(|part| self.implies(part)),
            (Self::Any(parts), _) => parts.iter().all(|part| part.implies(other)),
            (Self::All(parts), _) if parts.iter().any(|part| part.implies(other)) => true,
            (_, Self::Any(parts)) => parts.iter().any(|part| self.implies(part)),
            (Self::Atom(first), Self::Atom(second)) => first == second,
            (Self::All(_), Self::Atom(_)) => false,
        }
    }
}

impl<'a> Sema<'a> {
    /// A part that is not well formed is not satisfied, and is no error.
    pub(super) fn is_satisfied(&mut self, constraint: &'a Expr<'a>, scope: ScopeId) -> Outcome<bool> {
        self.nested(|sema| match constraint.kind {
            ExprKind::Paren(inner) => sema.is_satisfied(inner, scope),
            ExprKind::Binary("&&", a, b) => Ok(sema.is_satisfied(a, scope)? && sema.is_satisfied(b, scope)?),
            ExprKind::Binary("||", a, b) => Ok(sema.is_satisfied(a, scope)? || sema.is_satisfied(b, scope)?),
            _ => Ok(attempt(sema.constant_condition(constraint, scope))? == Some(true)),
        })
    }

    pub(super) fn require_satisfied(&mut self, constraint: Option<&'a Expr<'a>>, scope: ScopeId) -> Outcome<()> {
        match constraint {
            Some(constraint) if !self.is_satisfied(constraint, scope)? => self.fail("a constraint is not satisfied"),
            _ => Ok(()),
        }
    }

    /// The value of a `requires` expression.
    pub(super) fn meets(
        &mut self,
        params: &'a [Param<'a>],
        requirements: &[Requirement<'a>],
        outer: ScopeId,
    ) -> Outcome<bool> {
        let scope = self.new_scope(outer, ScopeKind::Block);
        for param in params {
            let Some(types) = attempt(self.types_of_param(param, scope))? else { return Ok(false) };
            let variables: Vec<_> = types.into_iter().map(|ty| Entity::Local(LocalVariable::unreachable(ty))).collect();
            self.bind_param(param, &variables, scope);
        }
        for requirement in requirements {
            let is_met = match *requirement {
                Requirement::Valid(TypeOrExpr::Type(ty)) => attempt(self.resolve_type(ty, scope))?.is_some(),
                Requirement::Valid(TypeOrExpr::Expr(expression)) => {
                    attempt(self.decltype(expression, scope))?.is_some()
                }
                Requirement::Holds(constraint) => self.is_satisfied(constraint, scope)?,
            };
            if !is_met {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// All that a template's parameters and a trailing clause ask.
    pub(super) fn constraints_of(
        &mut self,
        params: &[TemplateParam<'a>],
        trailing: Option<&'a Expr<'a>>,
        scope: ScopeId,
    ) -> Outcome<Normal> {
        let constraints = params.iter().filter_map(|param| param.constraint).chain(trailing);
        constraints.map(|constraint| self.normal_form(constraint, scope)).collect::<Outcome<_>>().map(Normal::All)
    }

    fn normal_form(&mut self, constraint: &'a Expr<'a>, scope: ScopeId) -> Outcome<Normal> {
        self.nested(|sema| match constraint.kind {
            ExprKind::Paren(inner) => sema.normal_form(inner, scope),
            ExprKind::Binary(operator @ ("&&" | "||"), a, b) => {
                let parts = vec![sema.normal_form(a, scope)?, sema.normal_form(b, scope)?];
                Ok(if operator == "&&" { Normal::All(parts) } else { Normal::Any(parts) })
            }
            ExprKind::Name(path) => {
                if let Some(Some(Entity::Template(id))) = attempt(sema.find(path, scope, Wanted::Anything))?
                    && let Some(definition) = concept_definition(sema.templates[id].decl)
                {
                    return sema.normal_form(definition, sema.templates[id].scope);
                }
                Ok(Normal::Atom(constraint.at))
            }
            _ => Ok(Normal::Atom(constraint.at)),
        })
    }
}

/// What a declaration asks, if it is a concept.
pub(super) fn concept_definition(decl: Decl<'_>) -> Option<&Expr<'_>> {
    let Decl::Variable(variable) = decl else { return None };
    let Init::Copy(constraint) = variable.init else { return None };
    variable.specifiers.is_concept.then_some(constraint)
}

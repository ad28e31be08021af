//! Takes each kind of expression to the code that handles it.

use super::frame::{Form, Item, Operand};
use super::operators::assigned_with;
use super::scopes::{Entity, Query, Wanted};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema};
use crate::syntax::Outcome;
use crate::syntax::ast::{CastKind, Expr, ExprKind, Fold, Init, TypeExpr, TypeOrExpr};

impl<'a> Sema<'a> {
    pub(super) fn evaluate(&mut self, expr: &'a Expr<'a>, scope: ScopeId) -> Outcome<Operand<'a>> {
        self.located(expr.at, |sema| sema.evaluate_kind(expr.kind, scope))
    }

    pub(super) fn held(&mut self, expr: &'a Expr<'a>, scope: ScopeId) -> Outcome<Item<'a>> {
        self.hold(|sema| sema.evaluate(expr, scope))
    }

    fn evaluate_kind(&mut self, kind: ExprKind<'a>, scope: ScopeId) -> Outcome<Operand<'a>> {
        match kind {
            ExprKind::Literal(builtin, bits) => Ok(self.constant(Ty::of(builtin), bits)),
            ExprKind::String(bytes) => Ok(self.string(bytes)),
            ExprKind::This => {
                let this = self.frame.this.ok_or_else(|| self.failure("there is no `this` here"))?;
                Ok(Operand::value(self.pointer_to(this.ty), self.materialise(this)?.address))
            }
            ExprKind::Name(path) if matches!(path.last.name, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                Ok(self.string(self.keep_all(self.frame.code.function.name.as_bytes())))
            }
            ExprKind::Name(path) => {
                let entity = self.resolve(path, scope, Wanted::Anything)?;
                let operand = self.entity_operand(entity, path, None, scope)?;
                self.settle_function(operand)
            }
            ExprKind::Paren(inner) => self.evaluate(inner, scope),
            ExprKind::Prefix(operator, operand) => {
                if let ("&", ExprKind::Name(path)) = (operator, operand.kind)
                    && path.is_qualified()
                    && let Some(pointer) = self.address_of_member(path, scope)?
                {
                    return Ok(pointer);
                }
                self.evaluate(operand, scope).and_then(|operand| self.prefix(operator, operand, scope))
            }
            ExprKind::Postfix(operator, operand) => {
                self.evaluate(operand, scope).and_then(|operand| self.step(operator, true, operand, scope))
            }
            ExprKind::Binary(operator @ (".*" | "->*"), object, pointer) => {
                self.selected_field(operator, [object, pointer], scope)
            }
            ExprKind::Binary(operator, left, right) => self.binary_expression(operator, left, right, scope),
            ExprKind::Conditional(condition, then, otherwise) => {
                let condition = self.evaluate(condition, scope).and_then(|condition| self.truth(condition))?;
                let arms = [self.held(then, scope)?, self.held(otherwise, scope)?];
                self.conditional(condition, arms)
            }
            ExprKind::Call(callee, args) => self.call(callee, args, scope),
            ExprKind::Index(array, index) => {
                let array = self.evaluate(array, scope).map(|array| self.read_now(array))?;
                self.evaluate(index, scope).and_then(|index| self.index(array, index, scope))
            }
            ExprKind::Member { object, is_arrow, name } => self.member(object, is_arrow, name, scope),
            ExprKind::Cast(kind, ty, operand) => {
                let ty = self.resolve_type(ty, scope)?;
                self.evaluate(operand, scope).and_then(|operand| self.cast(kind, operand, ty))
            }
            ExprKind::Construct(ty, init) => match self.placeholder(ty, scope)? {
                Some(template) => self.deduced_construction(template, init, scope),
                None => self.resolve_type(ty, scope).and_then(|ty| self.construction(ty, init, scope)),
            },
            ExprKind::Statements(statements) => self.statement_expression(statements, scope),
            ExprKind::Requires(params, requirements) => {
                self.meets(params, requirements, scope).map(|holds| self.constant(Ty::BOOL, holds.into()))
            }
            ExprKind::List(items) => self.list(items, scope),
            ExprKind::Designated(..) | ExprKind::Expansion(..) => self.fail("this belongs in a list"),
            ExprKind::Fold(fold) => self.fold(fold, scope),
            ExprKind::Lambda(lambda) => self.lambda(lambda, scope),
            ExprKind::New { place, ty, init } => self.new_expression(place, ty, *init, scope),
            ExprKind::Trait(name, types) => self.type_trait(name, types, scope),
            ExprKind::Refused(reason) => {
                self.refuse(reason);
                Ok(Operand::VOID)
            }
            ExprKind::SizeOf(_) | ExprKind::AlignOf(_) | ExprKind::SizeOfPack(_) | ExprKind::OffsetOf(..) => {
                self.measure(kind, scope).map(|bytes| self.constant(Ty::SIZE, bytes))
            }
        }
    }

    fn measure(&mut self, kind: ExprKind<'a>, scope: ScopeId) -> Outcome<u64> {
        match kind {
            ExprKind::SizeOf(operand) => {
                self.operand_type(operand, scope).and_then(|ty| self.size_of(ty)).map(u64::from)
            }
            ExprKind::AlignOf(operand) => {
                let ty = self.operand_type(operand, scope)?;
                Ok(match operand {
                    TypeOrExpr::Type(written) => self.written_align(written, ty, scope)?.into(),
                    TypeOrExpr::Expr(_) => self.align_of(ty)?.into(),
                })
            }
            ExprKind::OffsetOf(ty, member) => {
                let ty = self.resolve_type(ty, scope)?;
                let (_, bytes) = self.run_constant(|sema| {
                    sema.frame.this = Some(sema.imaginary(ty));
                    let member = sema.evaluate(member, scope)?;
                    let address = Operand::value(sema.pointer_to(Ty::VOID), sema.materialise(member)?.address);
                    sema.cast(CastKind::Reinterpret, address, Ty::SIZE)
                })?;
                Ok(bytes)
            }
            ExprKind::SizeOfPack(name) => match self.lookup(scope, Query::anywhere(name)) {
                Some(Entity::Pack(members, _)) => Ok(members.len() as u64),
                _ => self.fail(format!("`{name}` is not a pack")),
            },
            _ => self.fail("this has no size"),
        }
    }

    fn binary_expression(
        &mut self,
        operator: &str,
        left: &'a Expr<'a>,
        right: &'a Expr<'a>,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        if assigned_with(operator).is_some() {
            let right = self.evaluate(right, scope).map(|right| self.read_now(right))?;
            let left = self.evaluate(left, scope)?;
            return self.binary(operator, left, right, scope);
        }
        let left = self.evaluate(left, scope)?;
        self.then_binary(operator, left, scope, |sema| sema.evaluate(right, scope))
    }

    /// Applies an operator whose right side is yet to be evaluated.
    fn then_binary(
        &mut self,
        operator: &str,
        left: Operand<'a>,
        scope: ScopeId,
        right: impl FnOnce(&mut Self) -> Outcome<Operand<'a>>,
    ) -> Outcome<Operand<'a>> {
        if !matches!(operator, "&&" | "||") {
            let left = if operator == "," { left } else { self.read_now(left) };
            return right(self).and_then(|right| self.binary(operator, left, right, scope));
        }
        let right = self.hold(right)?;
        let call =
            self.hold(|sema| Ok(sema.overloaded(operator, &[left, right.operand], scope)?.unwrap_or(Operand::VOID)))?;
        if matches!(call.operand.form, Form::Void) {
            return self.logical(operator, left, right);
        }
        self.release(right);
        Ok(self.release(call))
    }

    fn list(&mut self, written: &'a [Expr<'a>], scope: ScopeId) -> Outcome<Operand<'a>> {
        let mut items = Vec::with_capacity(written.len());
        for (item, scope) in self.expanded(written, scope)? {
            items.push(match item.kind {
                ExprKind::Designated(name, value) => Item { designator: Some(name), ..self.held(value, scope)? },
                _ => self.held(item, scope)?,
            });
        }
        Ok(Operand { ty: Ty::VOID, form: Form::List(self.keep_all(&items)) })
    }

    fn fold(&mut self, fold: &'a Fold<'a>, scope: ScopeId) -> Outcome<Operand<'a>> {
        let mut terms = Vec::new();
        let mut nests_right = false;
        for (side, (term, names)) in fold.sides.iter().enumerate().filter_map(|(side, term)| Some((side, (*term)?))) {
            if self.packs(names, scope).is_empty() {
                terms.push((term, scope));
            } else {
                nests_right = side == 0;
                terms.extend(self.expand(names, scope)?.into_iter().map(|scope| (term, scope)));
            }
        }
        match (&terms[..], fold.operator) {
            ([], "&&" | "||") => Ok(self.constant(Ty::BOOL, (fold.operator == "&&").into())),
            ([], ",") => Ok(Operand::VOID),
            _ => self.fold_terms(fold.operator, &terms, nests_right, scope),
        }
    }

    fn fold_terms(
        &mut self,
        operator: &str,
        terms: &[(&'a Expr<'a>, ScopeId)],
        nests_right: bool,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let (left, right) = match *terms {
            [] => return self.fail("this fold has nothing to fold"),
            [(only, scope)] => return self.evaluate(only, scope),
            _ => terms.split_at(if nests_right { 1 } else { terms.len() - 1 }),
        };
        self.nested(|sema| {
            let left = sema.fold_terms(operator, left, nests_right, scope)?;
            sema.then_binary(operator, left, scope, |sema| sema.fold_terms(operator, right, nests_right, scope))
        })
    }

    fn new_expression(
        &mut self,
        place: Option<&'a Expr<'a>>,
        ty: &'a TypeExpr<'a>,
        init: Init<'a>,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let ty = self.resolve_type(ty, scope)?;
        let untyped = self.pointer_to(Ty::VOID);
        let place = match place {
            Some(place) => self.evaluate(place, scope)?,
            None => {
                self.refuse("a kernel has no heap here, so `new` needs a place");
                self.constant(untyped, 0)
            }
        };
        let address = self.pass(place, untyped)?;
        let location = self.pointed_at(address, ty)?;
        self.initialise(location, ty, init, scope)?;
        let element = if let Kind::Array(element, _) = self.kind(ty) { element } else { ty };
        Ok(Operand::value(self.pointer_to(element), address))
    }
}

//! Statements, apart from those that jump.

use super::frame::{Form, Item, Operand};
use super::jumps::Jump;
use super::scopes::{Entity, ScopeKind};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema};
use crate::ir::{Label, Statement, Unroll, Value};
use crate::syntax::Outcome;
use crate::syntax::ast::{Condition, Cv, Decl, Expr, Loop, Path, Stmt, StmtKind, TypeExpr};

impl<'a> Sema<'a> {
    /// Runs `work` in a new scope, and then destroys the variables that it declared.
    pub(super) fn scoped(
        &mut self,
        outer: ScopeId,
        work: impl FnOnce(&mut Self, ScopeId) -> Outcome<()>,
    ) -> Outcome<()> {
        let before = self.frame.variables.len();
        let scope = self.new_scope(outer, ScopeKind::Block);
        work(self, scope)?;
        let variables = self.frame.variables.split_off(before);
        self.clean_up(&variables)
    }

    pub(super) fn statement(&mut self, statement: &'a Stmt<'a>, scope: ScopeId) -> Outcome<()> {
        self.located(statement.at, |sema| match statement.kind {
            StmtKind::Expr(expr) => sema.discard(expr, scope),
            StmtKind::Decls(decls) => decls.iter().try_for_each(|&decl| sema.declare_in_block(decl, None, scope)),
            StmtKind::Block(statements) => sema.scoped(scope, |sema, scope| sema.statements(statements, scope)),
            StmtKind::If { is_constexpr, condition, then, otherwise } => sema.scoped(scope, |sema, scope| {
                sema.if_statement(is_constexpr, condition, [Some(then), otherwise], scope)
            }),
            StmtKind::Loop(written) => sema.scoped(scope, |sema, scope| sema.loop_statement(written, scope)),
            StmtKind::RangeFor { element, range, body, unroll } => {
                sema.scoped(scope, |sema, scope| sema.range_for(element, range, body, unroll, scope))
            }
            StmtKind::Switch(condition, body) => sema.scoped(scope, |sema, scope| sema.switch(condition, body, scope)),
            StmtKind::Case(_) => sema.fail("a `case` has to stand directly in its `switch`"),
            StmtKind::Label(_) => Ok(()),
            StmtKind::Goto(name) => sema.jump(Jump::Goto(name)),
            StmtKind::Break => sema.jump(Jump::Break),
            StmtKind::Continue => sema.jump(Jump::Continue),
            StmtKind::Return(value) => sema.return_statement(value, scope),
        })
    }

    /// `({ statements })` has the value of its last statement.
    pub(super) fn statement_expression(&mut self, statements: &'a [Stmt<'a>], scope: ScopeId) -> Outcome<Operand<'a>> {
        let mut result = Operand::VOID;
        self.scoped(scope, |sema, scope| {
            let Some((Stmt { kind: StmtKind::Expr(last), .. }, earlier)) = statements.split_last() else {
                return sema.statements(statements, scope);
            };
            sema.statements(earlier, scope)?;
            let value = sema.evaluate(last, scope)?;
            if !value.ty.is(Ty::VOID) {
                let ty = sema.decayed(value.ty).bare();
                result = sema.convert(value, ty)?;
            }
            Ok(())
        })?;
        Ok(result)
    }

    fn discard(&mut self, expr: &'a Expr<'a>, scope: ScopeId) -> Outcome<()> {
        self.full_expression(|sema| sema.evaluate(expr, scope).map(drop))
    }

    fn declare_in_block(&mut self, decl: Decl<'a>, value: Option<Item<'a>>, scope: ScopeId) -> Outcome<()> {
        match decl {
            Decl::Variable(variable) => {
                self.located(variable.path.at, |sema| sema.declare_local(variable, value, scope).map(drop))
            }
            Decl::Bindings(variable, names) => self.declare_bindings(variable, names, value, scope),
            _ => self.declare(decl, scope),
        }
    }

    pub(super) fn test(&mut self, condition: Condition<'a>, scope: ScopeId) -> Outcome<Value> {
        for statement in condition.before {
            self.statement(statement, scope)?;
        }
        self.full_expression(|sema| sema.evaluate(condition.test, scope).and_then(|value| sema.truth(value)))
    }

    fn if_statement(
        &mut self,
        is_constexpr: bool,
        condition: Condition<'a>,
        arms: [Option<&'a Stmt<'a>>; 2],
        scope: ScopeId,
    ) -> Outcome<()> {
        let run = |sema: &mut Self, arm: Option<&'a Stmt<'a>>| arm.map_or(Ok(()), |arm| sema.statement(arm, scope));
        if is_constexpr {
            for statement in condition.before {
                self.statement(statement, scope)?;
            }
            let holds = self.constant_condition(condition.test, scope)?;
            return run(self, arms[usize::from(!holds)]);
        }
        let condition = self.test(condition, scope)?;
        let ((), then) = self.block(|sema| run(sema, arms[0]))?;
        let ((), otherwise) = self.block(|sema| run(sema, arms[1]))?;
        self.frame.code.push(Statement::If { condition, then, otherwise });
        Ok(())
    }

    /// A loop that `break` leaves.
    fn breakable_loop(&mut self, unroll: Unroll, fill: impl FnOnce(&mut Self, Label) -> Outcome<()>) -> Outcome<()> {
        self.looped(unroll, |sema, end| sema.with_target(Jump::Break, end, |sema| fill(sema, end)))
    }

    fn loop_body(&mut self, body: &'a Stmt<'a>, scope: ScopeId) -> Outcome<()> {
        self.labelled(|sema, next| sema.with_target(Jump::Continue, next, |sema| sema.statement(body, scope)))
    }

    fn loop_statement(&mut self, written: &'a Loop<'a>, scope: ScopeId) -> Outcome<()> {
        written.init.map_or(Ok(()), |init| self.statement(init, scope))?;
        self.breakable_loop(written.unroll, |sema, _| {
            sema.scoped(scope, |sema, scope| {
                let test = |sema: &mut Self, is_due: bool| {
                    let Some(condition) = written.condition.filter(|_| is_due) else { return Ok(()) };
                    let condition = sema.test(condition, scope)?;
                    let ((), otherwise) = sema.block(|sema| sema.jump(Jump::Break))?;
                    sema.frame.code.push(Statement::If { condition, then: Vec::new(), otherwise });
                    Ok(())
                };
                test(sema, !written.tests_last)?;
                sema.loop_body(written.body, scope)?;
                written.step.map_or(Ok(()), |step| sema.discard(step, scope))?;
                test(sema, written.tests_last)
            })
        })
    }

    fn range_for(
        &mut self,
        element: Decl<'a>,
        range: &'a Expr<'a>,
        body: &'a Stmt<'a>,
        unroll: Unroll,
        scope: ScopeId,
    ) -> Outcome<()> {
        // The range's temporaries last as long as the loop.
        let before = self.frame.temporaries.len();
        let mut whole = self.evaluate(range, scope)?;
        if let Form::List(items @ [first, ..]) = whole.form {
            let ty = self.deduce_auto(&TypeExpr::Auto, &first.operand, scope)?.with(Cv::CONST);
            let array = self.intern(Kind::Array(ty, Some(items.len() as u32)));
            whole = self.convert(whole, array)?;
        }
        let whole = Operand::lvalue(whole.ty, self.materialise(whole)?);
        let each = |sema: &mut Self, value: Item<'a>| {
            sema.scoped(scope, |sema, scope| {
                sema.declare_in_block(element, Some(value), scope)?;
                sema.loop_body(body, scope)
            })
        };
        let (cursor, end) = match self.kind(whole.ty) {
            Kind::Array(_, Some(length)) => {
                let zero = self.constant(Ty::INT, 0);
                (Operand::lvalue(Ty::INT, self.materialise(zero)?), self.constant(Ty::INT, length.into()))
            }
            _ => (self.range_bound(whole, "begin", range, scope)?, self.range_bound(whole, "end", range, scope)?),
        };
        let temporaries = self.frame.temporaries.split_off(before);
        self.frame.variables.extend(temporaries);
        self.breakable_loop(unroll, |sema, exit| {
            let goes_on =
                sema.full_expression(|sema| sema.binary("!=", cursor, end, scope).and_then(|it| sema.truth(it)))?;
            sema.exit_unless(goes_on, exit);
            let value = sema.hold(|sema| match sema.is_array(whole.ty) {
                true => sema.index(whole, cursor, scope),
                false => sema.prefix("*", cursor, scope),
            })?;
            each(sema, value)?;
            sema.full_expression(|sema| sema.prefix("++", cursor, scope).map(drop))
        })
    }

    /// A variable that holds what `begin` or `end` gives.
    fn range_bound(
        &mut self,
        range: Operand<'a>,
        name: &'a str,
        written: &Expr<'a>,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let path = Path::simple(name, written.at);
        let bound = if let Some(member) = self.member_named(&range, &path, scope)? {
            let callee = self.entity_operand(member, &path, Some(range), scope)?;
            self.call_operand(callee, &[], scope)?
        } else if let Some(free @ Entity::Functions(_)) = self.associated(name, [range.ty].into_iter()) {
            let callee = self.entity_operand(free, &path, None, scope)?;
            self.call_operand(callee, &[range], scope)?
        } else {
            return self.fail(format!("{} has no `{name}`", self.describe(&range)));
        };
        let ty = self.decayed(bound.ty).bare();
        let copy = self.convert(bound, ty)?;
        Ok(Operand::lvalue(ty, self.materialise(copy)?))
    }
}

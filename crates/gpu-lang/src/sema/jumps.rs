//! `break`, `continue`, `return`, `switch` and `goto`, all as exits from scopes.

use super::frame::{Category, Form, Location, Operand};
use super::locals::Home;
use super::scopes::{Entity, Wanted};
use super::types::Ty;
use super::{ScopeId, Sema};
use crate::ir::{Binary, Compare, Label, Op, Statement, Type, Unary, Unroll, Variable};
use crate::limits;
use crate::syntax::ast::{Condition, Expr, ExprKind, Stmt, StmtKind, TypeExpr};
use crate::syntax::{Failure, Outcome};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Jump<'a> {
    Break,
    Continue,
    Return,
    Goto(&'a str),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct JumpTarget<'a> {
    jump: Jump<'a>,
    label: Label,
    /// How many variables with destructors are alive there.
    variables: usize,
    /// For a jump backwards, what the loop that it restarts is to be told.
    resume: Option<(Variable, u32)>,
}

fn label_name<'a>(statement: &Stmt<'a>) -> Option<&'a str> {
    if let StmtKind::Label(name) = statement.kind { Some(name) } else { None }
}

impl<'a> Sema<'a> {
    pub(super) fn with_target(
        &mut self,
        jump: Jump<'a>,
        label: Label,
        work: impl FnOnce(&mut Self) -> Outcome<()>,
    ) -> Outcome<()> {
        self.frame.targets.push(JumpTarget { jump, label, variables: self.frame.variables.len(), resume: None });
        work(self)?;
        self.frame.targets.pop();
        Ok(())
    }

    pub(super) fn jump(&mut self, jump: Jump<'a>) -> Outcome<()> {
        let Some(&target) = self.frame.targets.iter().rfind(|target| target.jump == jump) else {
            return self.fail(match jump {
                Jump::Goto(name) => {
                    format!("`goto` reaches only labels of the blocks around it, and `{name}` is not one")
                }
                _ => "there is nothing here to leave".to_owned(),
            });
        };
        let leaving = self.frame.variables.get(target.variables..).unwrap_or_default().to_vec();
        self.clean_up(&leaving)?;
        if let Some((state, index)) = target.resume {
            let index = self.frame.code.word(index);
            self.frame.code.set(state, index);
        }
        self.frame.code.push(Statement::Exit(target.label));
        Ok(())
    }

    /// Statements that have no label. One that fails is skipped, so that the errors of the rest are found too.
    fn in_sequence(&mut self, statements: &'a [Stmt<'a>], scope: ScopeId) -> Outcome<()> {
        for statement in statements {
            let targets = self.frame.targets.len();
            match self.statement(statement, scope) {
                // In a scratch function, a failure may only rule out one overload.
                Err(failure) if self.frame.routine.is_some() => {
                    self.frame.targets.truncate(targets);
                    self.recover(statement, failure)?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// The statements of a block. A label ends a scope that holds all before it, and if anything jumps
    /// backwards the whole is a loop that begins by going to the label it was told.
    pub(super) fn statements(&mut self, statements: &'a [Stmt<'a>], scope: ScopeId) -> Outcome<()> {
        let labels = statements.iter().filter_map(label_name).count();
        if labels == 0 {
            return self.in_sequence(statements, scope);
        }
        if labels > limits::NESTING {
            return Err(Failure::limit(self.blamed, "a block has labels", limits::NESTING));
        }
        let state = self.frame.code.variable(Type::I32);
        let again = self.frame.code.label();
        let start = self.frame.targets.len();
        let ((), mut body) = self.block(|sema| sema.up_to_label(statements, scope, (state, again), &mut Vec::new()))?;
        self.frame.targets.truncate(start);
        let mut goes_back = false;
        crate::ir::walk(&body, &mut |statement| goes_back |= *statement == Statement::Exit(again));
        let zero = self.frame.code.word(0);
        self.frame.code.set(state, zero);
        if !goes_back {
            self.frame.code.function.body.append(&mut body);
            return Ok(());
        }
        self.looped(Unroll::Auto, |sema, end| {
            body.push(Statement::Exit(end));
            sema.frame.code.push(Statement::Scope { label: again, body });
            Ok(())
        })
    }

    /// `later` holds the labels after these statements, the last first.
    fn up_to_label(
        &mut self,
        statements: &'a [Stmt<'a>],
        scope: ScopeId,
        (state, again): (Variable, Label),
        later: &mut Vec<Label>,
    ) -> Outcome<()> {
        let last =
            statements.iter().enumerate().rev().find_map(|(index, statement)| Some((index, label_name(statement)?)));
        let Some((index, name)) = last else {
            for (number, &label) in (1..).zip(later.iter()) {
                let code = &mut self.frame.code;
                let told = code.get(state);
                let number = code.word(number);
                let is_told = code.compare(Compare::Equal, told, number);
                code.when(is_told, |code| code.push(Statement::Exit(label)));
            }
            return self.in_sequence(statements, scope);
        };
        let number = later.len() as u32 + 1;
        let jump = Jump::Goto(name);
        self.labelled(|sema, label| {
            later.push(label);
            let position = sema.frame.targets.len();
            let variables = sema.frame.variables.len();
            sema.frame.targets.push(JumpTarget { jump, label, variables, resume: None });
            sema.up_to_label(&statements[..index], scope, (state, again), later)?;
            if sema.frame.variables.len() != variables {
                return sema
                    .fail(format!("a variable with a destructor stands before the label `{name}` in its block"));
            }
            sema.frame.targets[position] = JumpTarget { jump, label: again, variables, resume: Some((state, number)) };
            Ok(())
        })?;
        statements[index..].iter().try_for_each(|statement| self.statement(statement, scope))
    }

    /// Each run of cases is an `if`, which is also entered when the one before it was and fell through.
    pub(super) fn switch(&mut self, condition: Condition<'a>, body: &'a [Stmt<'a>], scope: ScopeId) -> Outcome<()> {
        for statement in condition.before {
            self.statement(statement, scope)?;
        }
        let (from, value) =
            self.full_expression(|sema| sema.evaluate(condition.test, scope).and_then(|it| sema.scalar(it, Ty::INT)))?;
        if !self.number(from).is_some_and(|number| number.is_integer()) {
            return self.fail(format!("a `switch` cannot test `{}`", self.spell(from)));
        }
        let ty = self.promoted(from);
        let value = self.convert_scalar(value, from, ty)?;
        let ir_type = self.ir_type(ty);
        let never = self.frame.code.constant(Type::Bool, 0);
        let mut matches = Vec::new();
        let mut any = never;
        for statement in body {
            if let StmtKind::Case(Some(case)) = statement.kind {
                let bits = self.constant_integer(case, scope)? as u64;
                let code = &mut self.frame.code;
                let case = code.constant(ir_type, bits);
                matches.push(code.compare(Compare::Equal, value, case));
                any = code.binary(Binary::Or, any, matches[matches.len() - 1]);
            }
        }
        let mut matches = matches.into_iter();
        let none = self.frame.code.unary(Unary::Not, Type::Bool, any);
        let is_case = |statement: &Stmt<'a>| matches!(statement.kind, StmtKind::Case(_));
        self.labelled(|sema, end| {
            sema.with_target(Jump::Break, end, |sema| {
                let mut is_entered = never;
                for run in body.chunk_by(|a, b| !is_case(a) && !is_case(b)) {
                    if let StmtKind::Case(case) = run[0].kind {
                        let is_chosen = case.and_then(|_| matches.next()).unwrap_or(none);
                        is_entered = sema.frame.code.binary(Binary::Or, is_entered, is_chosen);
                        continue;
                    }
                    let ((), then) = sema.block(|sema| sema.statements(run, scope))?;
                    let leaves = matches!(then.last(), Some(Statement::Exit(_)));
                    sema.frame.code.push(Statement::If { condition: is_entered, then, otherwise: Vec::new() });
                    is_entered = if leaves { never } else { is_entered };
                }
                Ok(())
            })
        })
    }

    pub(super) fn return_statement(&mut self, written: Option<&'a Expr<'a>>, scope: ScopeId) -> Outcome<()> {
        self.full_expression(|sema| {
            let item = match written {
                Some(value) => sema.held(value, scope)?,
                None => sema.hold(|_| Ok(Operand::VOID))?,
            };
            let ty = match (sema.frame.result, sema.frame.result_pattern, written) {
                (Some(ty), ..) => ty,
                (_, Some((TypeExpr::DecltypeAuto, _)), Some(value)) => sema.decltype(value, scope)?,
                (_, Some((pattern, scope)), _) if !matches!(item.operand.form, Form::Void) => {
                    sema.deduce_auto(pattern, &item.operand, scope)?
                }
                _ => Ty::VOID,
            };
            sema.set_result(ty)?;
            let slot = sema.class_of(ty).map(|_| sema.result_slot(ty)).transpose()?;
            let mut value = sema.release(item);
            if let Form::Object(_, category) = &mut value.form
                && slot.is_some()
                && sema.names_own_object(written, scope)?
            {
                *category = Category::Xvalue;
            }
            match (slot, sema.frame.code.function.result) {
                (Some(slot), _) => sema.initialise_with(slot, ty, value, false).map(drop),
                (None, Some(result)) => sema.pass(value, ty).map(|value| sema.frame.code.set(result, value)),
                _ if matches!(value.form, Form::Void) => Ok(()),
                _ => sema.fail("this function returns nothing"),
            }
        })?;
        self.jump(Jump::Return)
    }

    /// A class is returned through a last parameter.
    fn result_slot(&mut self, ty: Ty) -> Outcome<Location> {
        let index = self.frame.code.function.params.len() as u32 - 1;
        let address = self.frame.code.emit(Type::Ptr, Op::Param(index));
        self.pointed_at(address, ty)
    }

    /// Whether a returned expression is a variable that ends with the function, and so may be moved from.
    fn names_own_object(&mut self, written: Option<&'a Expr<'a>>, scope: ScopeId) -> Outcome<bool> {
        let Some(ExprKind::Name(path)) = written.map(|value| value.kind) else { return Ok(false) };
        Ok(matches!(self.find(path, scope, Wanted::Anything)?,
            Some(Entity::Local(local)) if matches!(local.home, Home::Frame(..)) && !local.is_indirect))
    }
}

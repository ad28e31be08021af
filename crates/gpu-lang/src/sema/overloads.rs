//! Overload resolution.

use std::cmp::Ordering;

use super::constraints::Normal;
use super::deduce::{Deduction, Match, unqualified};
use super::frame::{Form, Operand};
use super::rank_conversions::{Conversion, Rank};
use super::templates::{Arg, distribute};
use super::types::{Kind, Ty};
use super::{OverloadId, Sema};
use crate::ir::FunctionId;
use crate::syntax::ast::{Body, CONSTRUCTOR, TypeExpr};
use crate::syntax::{Outcome, attempt};

/// The arguments that functions are tried with.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'c, 'a> {
    pub object: Option<&'c Operand<'a>>,
    pub args: &'c [Operand<'a>],
    pub explicit: Option<&'a [Arg<'a>]>,
    /// Whether an argument may go through a constructor or a conversion function.
    pub may_convert: bool,
}

impl<'c, 'a> Attempt<'c, 'a> {
    pub fn of(args: &'c [Operand<'a>]) -> Self {
        Self { object: None, args, explicit: None, may_convert: true }
    }
}

/// A function that the arguments fit.
pub(super) struct Candidate {
    pub routine: FunctionId,
    /// For the object, if there is one, and for each argument.
    pub conversions: Vec<Conversion>,
    /// From a conversion function's result to the type that is wanted.
    pub afterwards: Option<Conversion>,
}

impl<'a> Sema<'a> {
    /// The instance of a function that these arguments ask for, if deduction and substitution succeed.
    pub(super) fn instance(&mut self, id: OverloadId, call: &Attempt<'_, 'a>) -> Outcome<Option<FunctionId>> {
        let overload = &self.overloads[id];
        let ty = overload.decl.ty;
        let scope = overload.scope;
        let takes_more = ty.is_variadic || ty.params.iter().any(|param| param.pack.is_some());
        if call.args.len() > ty.params.len() && !takes_more {
            return Ok(None);
        }
        let Some(params) = overload.template() else {
            return if call.explicit.is_some() { Ok(None) } else { attempt(self.routine(id, &[])) };
        };
        let Some(given) = distribute(self, params, call.explicit.unwrap_or_default()) else { return Ok(None) };
        let mut deduction = Deduction::starting_with(params, given, scope);
        let fits =
            self.deduce_params(&mut deduction, ty.params, call.args.len(), |sema, deduction, pattern, index| {
                sema.deduce_operand(deduction, pattern, &call.args[index])
            })?;
        if !fits {
            return Ok(None);
        }
        let params = self.overloads[id].template_with_defaults();
        attempt(self.complete_args(params, &deduction.found, scope).and_then(|(args, _)| self.routine(id, args)))
    }

    /// Adds those of `overloads` that fit.
    pub(super) fn add_candidates(
        &mut self,
        overloads: &[OverloadId],
        call: &Attempt<'_, 'a>,
        candidates: &mut Vec<Candidate>,
    ) -> Outcome<()> {
        for &id in overloads {
            if let Some(routine) = self.nested(|sema| sema.instance(id, call))? {
                candidates.extend(self.candidate(routine, call)?);
            }
        }
        Ok(())
    }

    pub(super) fn candidate(&mut self, routine: FunctionId, call: &Attempt<'_, 'a>) -> Outcome<Option<Candidate>> {
        let params = self.routines[routine].params;
        let decl = self.decl_of(routine);
        let is_variadic = decl.is_some_and(|decl| decl.ty.is_variadic);
        if (call.args.len() > params.len() && !is_variadic)
            || (call.args.len() < params.len() && self.default_argument(routine, call.args.len()).is_none())
        {
            return Ok(None);
        }
        let mut conversions = Vec::with_capacity(call.args.len() + 1);
        if let Some(object) = call.object {
            let wants_rvalue = decl.and_then(|decl| decl.ty.wants_rvalue);
            let conversion = match self.routines[routine].this {
                Some(this) => self.object_conversion(object, this, wants_rvalue)?,
                None => Some(Conversion::of(Rank::Exact)),
            };
            let Some(conversion) = conversion else { return Ok(None) };
            conversions.push(conversion);
        }
        for (index, arg) in call.args.iter().enumerate() {
            let conversion = match params.get(index) {
                Some(&param) => self.conversion(arg, param, call.may_convert)?,
                None => Some(Conversion::of(Rank::Ellipsis)),
            };
            let Some(conversion) = conversion else { return Ok(None) };
            conversions.push(conversion);
        }
        Ok(Some(Candidate { routine, conversions, afterwards: None }))
    }

    /// The candidate that beats every other, if one does.
    pub(super) fn best(&mut self, mut candidates: Vec<Candidate>) -> Outcome<Option<Candidate>> {
        let mut best = 0;
        for index in 1..candidates.len() {
            if self.beats(&candidates[index], &candidates[best])? {
                best = index;
            }
        }
        for index in (0..candidates.len()).filter(|&index| index != best) {
            if !self.beats(&candidates[best], &candidates[index])? {
                return Ok(None);
            }
        }
        Ok((!candidates.is_empty()).then(|| candidates.swap_remove(best)))
    }

    /// As `best`, but a tie or a deleted function is an error. `None` if nothing fits.
    pub(super) fn choose(
        &mut self,
        name: &str,
        candidates: Vec<Candidate>,
        args: &[Operand<'a>],
    ) -> Outcome<Option<FunctionId>> {
        if candidates.is_empty() {
            return Ok(None);
        }
        match self.best(candidates)? {
            None => self.fail(format!("several overloads of `{name}` fit ({}) equally", self.describe_all(args))),
            Some(best) if self.decl_of(best.routine).is_some_and(|decl| matches!(decl.body, Body::Delete)) => {
                self.fail(format!("`{name}` is deleted for ({})", self.describe_all(args)))
            }
            Some(best) => Ok(Some(best.routine)),
        }
    }

    fn beats(&mut self, a: &Candidate, b: &Candidate) -> Outcome<bool> {
        let orders = || a.conversions.iter().zip(&b.conversions).map(|(a, b)| a.compare(b));
        if orders().any(Ordering::is_gt) {
            return Ok(false);
        }
        if orders().any(Ordering::is_lt) {
            return Ok(true);
        }
        if let Some(order) = a.afterwards.zip(b.afterwards).map(|(a, b)| a.compare(&b)).filter(|order| order.is_ne()) {
            return Ok(order.is_lt());
        }
        let is_template = |routine| self.overload_of(routine).is_some_and(|overload| overload.template().is_some());
        match (is_template(a.routine), is_template(b.routine)) {
            (true, true) => {
                let is_within = self.is_within(a, b)?;
                let is_beyond = self.is_within(b, a)?;
                if is_within != is_beyond {
                    return Ok(is_within);
                }
            }
            (first, second) if first != second => return Ok(second),
            _ => {}
        }
        if let (Some(first), Some(second)) = (self.constraints(a.routine)?, self.constraints(b.routine)?)
            && first.implies(&second) != second.implies(&first)
        {
            return Ok(first.implies(&second));
        }
        // A class's own constructor hides one that it inherits, and the user's function the library's.
        let standing = |routine| {
            let overload = self.overload_of(routine);
            let is_constructor = overload.is_some_and(|overload| overload.decl.path.last.name == CONSTRUCTOR);
            let class = self.routines[routine].this.and_then(|this| self.class_of(this));
            let is_users = overload.is_some_and(|overload| !self.is_library(overload.decl.path.at));
            (class.map(|class| self.classes[class].ancestors.len()), is_users && !is_constructor)
        };
        Ok(self.routines[a.routine].params == self.routines[b.routine].params
            && standing(a.routine) > standing(b.routine))
    }

    fn constraints(&mut self, routine: FunctionId) -> Outcome<Option<Normal>> {
        let Some(overload) = self.overload_of(routine) else { return Ok(None) };
        let (params, trailing) = (overload.template().unwrap_or_default(), overload.decl.ty.constraint);
        self.constraints_of(params, trailing, overload.scope).map(Some)
    }

    /// Whether every call that the template `narrow` takes, `wide` would take too.
    fn is_within(&mut self, narrow: &Candidate, wide: &Candidate) -> Outcome<bool> {
        let (Some(narrow), Some(wide)) = (self.overload_of(narrow.routine), self.overload_of(wide.routine)) else {
            return Ok(false);
        };
        let narrow = narrow.clone();
        let wide = wide.clone();
        let has_pack =
            |overload: &super::routines::Overload<'a>| overload.decl.ty.params.iter().any(|p| p.pack.is_some());
        if has_pack(&narrow) && !has_pack(&wide) {
            return Ok(false);
        }
        let scope = self.bind_unique(narrow.template().unwrap_or_default(), narrow.scope)?;
        let types = self.comparable_params(narrow.decl.ty, scope)?;
        let params = wide.template().unwrap_or_default();
        let mut deduction = Deduction::new(params, wide.scope);
        let fits =
            self.deduce_params(&mut deduction, wide.decl.ty.params, types.len(), |sema, deduction, pattern, index| {
                let Some(ty) = types[index] else { return Ok(true) };
                let (pattern, ty) = match (*pattern, sema.referent(ty)) {
                    // Between two references, the one with more qualifiers is the narrower.
                    (TypeExpr::Reference { to, .. }, Some(ty))
                        if deduction.is_param(unqualified(to)) && matches!(sema.kind(ty), Kind::Unique(_)) =>
                    {
                        (to, ty)
                    }
                    (TypeExpr::Reference { to, .. }, referent) => (unqualified(to), referent.unwrap_or(ty).bare()),
                    (_, referent) => (unqualified(pattern), referent.unwrap_or(ty).bare()),
                };
                sema.deduce_type(deduction, pattern, ty, Match::Exact)
            })?;
        if !fits {
            return Ok(false);
        }
        let unknown = Arg::Type(self.intern(Kind::Unique(u32::MAX)));
        let args: Vec<_> = deduction.found.iter().map(|arg| arg.unwrap_or(unknown)).collect();
        let scope = self.bind_args(params, &args, wide.scope);
        let substituted = self.comparable_params(wide.decl.ty, scope)?;
        let plain = |ty: Ty| self.referent(ty).unwrap_or(ty).bare();
        let mut pairs = substituted.into_iter().zip(types).filter_map(|(a, b)| a.zip(b));
        Ok(pairs.all(|(a, b)| plain(a) == plain(b)))
    }

    pub(super) fn describe(&self, operand: &Operand<'a>) -> String {
        match operand.form {
            Form::List(_) => "a list".to_owned(),
            Form::Functions(callee) => format!("the function `{}`", callee.name),
            _ => format!("`{}`", self.spell(operand.ty)),
        }
    }

    pub(super) fn describe_all(&self, operands: &[Operand<'a>]) -> String {
        operands.iter().take(16).map(|operand| self.describe(operand)).collect::<Vec<_>>().join(", ")
    }
}

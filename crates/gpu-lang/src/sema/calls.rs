//! Calls, and pointers to functions.

use super::frame::{Callee, Category, Form, Operand};
use super::overloads::Attempt;
use super::resolve::not_declared;
use super::routines::Source;
use super::scopes::{Entity, Wanted};
use super::templates::distribute;
use super::types::{Kind, Ty};
use super::{OverloadId, ScopeId, Sema};
use crate::ir::{FunctionId, Id, Op, Type};
use crate::syntax::ast::{DESTRUCTOR, Expr, ExprKind, Init, Path};
use crate::syntax::{Outcome, attempt};

impl<'a> Sema<'a> {
    /// Evaluates a list of expressions, with its packs expanded.
    pub(super) fn arguments(&mut self, written: &'a [Expr<'a>], scope: ScopeId) -> Outcome<Vec<Operand<'a>>> {
        let expanded = self.expanded(written, scope)?;
        expanded.into_iter().map(|(arg, scope)| self.evaluate(arg, scope)).collect()
    }

    pub(super) fn expanded(
        &mut self,
        written: &'a [Expr<'a>],
        scope: ScopeId,
    ) -> Outcome<Vec<(&'a Expr<'a>, ScopeId)>> {
        let mut all = Vec::with_capacity(written.len());
        for item in written {
            match item.kind {
                ExprKind::Expansion(pattern, names) => {
                    all.extend(self.expand(names, scope)?.into_iter().map(|scope| (pattern, scope)));
                }
                _ => all.push((item, scope)),
            }
        }
        Ok(all)
    }

    pub(super) fn call(&mut self, callee: &'a Expr<'a>, args: &'a [Expr<'a>], scope: ScopeId) -> Outcome<Operand<'a>> {
        let callee = match callee.kind {
            ExprKind::Name(path) => return self.call_by_name(path, args, scope),
            ExprKind::Member { object, is_arrow, name } if name.last.name == DESTRUCTOR => {
                let object = self.member_owner(object, is_arrow, scope)?;
                if self.class_of(object.ty).is_some_and(|class| self.classes[class].layout.is_dynamic) {
                    return self.fail("calling a virtual destructor is not supported here");
                }
                let location = self.materialise(object)?;
                return self.destroy(location, object.ty).map(|()| Operand::VOID);
            }
            ExprKind::Member { object, is_arrow, name } => self.member(object, is_arrow, name, scope)?,
            ExprKind::Paren(&Expr { kind: ExprKind::Binary(operator @ (".*" | "->*"), object, pointer), .. }) => {
                return self.call_selected(operator, [object, pointer], args, scope);
            }
            _ => self.evaluate(callee, scope)?,
        };
        let args = self.arguments(args, scope)?;
        self.call_operand(callee, &args, scope)
    }

    fn call_by_name(&mut self, path: &'a Path<'a>, args: &'a [Expr<'a>], scope: ScopeId) -> Outcome<Operand<'a>> {
        let name = path.last.name;
        let found = self.find(path, scope, Wanted::Anything)?;
        if found.is_none() && (name.starts_with("__ir_") || name.starts_with("__builtin_")) {
            return self.builtin(name, args, scope);
        }
        let entity = found.map(|entity| self.settle(entity, path, scope)).transpose()?;
        let mut callee = match entity {
            Some(Entity::Type(ty)) => return self.construction(ty, Init::Direct(args), scope),
            Some(Entity::Template(id)) => return self.deduced_construction(id, Init::Direct(args), scope),
            Some(entity) => self.entity_operand(entity, path, None, scope)?,
            None if path.is_qualified() => return self.fail(not_declared(path)),
            None => self.entity_operand(Entity::Functions(&[]), path, None, scope)?,
        };
        let args = self.arguments(args, scope)?;
        if let Form::Functions(callee) = &mut callee.form
            && !path.is_qualified()
            && callee.overloads.iter().all(|&id| self.overloads[id].class.is_none())
        {
            for class in args.iter().filter_map(|arg| self.class_of(arg.ty)).collect::<Vec<_>>() {
                self.complete(class)?;
            }
            match self.merge(entity, self.associated(name, args.iter().map(|arg| arg.ty))) {
                Some(Entity::Functions(all)) => callee.overloads = all,
                _ => return self.fail(not_declared(path)),
            }
        }
        self.call_operand(callee, &args, scope)
    }

    pub(super) fn call_operand(
        &mut self,
        callee: Operand<'a>,
        args: &[Operand<'a>],
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        if let Form::Functions(Callee { name, overloads, explicit, object, is_qualified }) = callee.form {
            let mut candidates = Vec::new();
            self.add_candidates(overloads, &Attempt { object, explicit, ..Attempt::of(args) }, &mut candidates)?;
            return match self.choose(name, candidates, args)? {
                Some(routine) if is_qualified => self.invoke_through(routine, routine, object.copied(), args),
                Some(routine) => self.invoke(routine, object.copied(), args),
                None => {
                    // A fault in the declaration itself says more than that it does not fit.
                    if let [only] = *overloads
                        && self.overloads[only].template().is_none()
                    {
                        self.routine(only, &[])?;
                    }
                    self.fail(format!("no `{name}` takes ({})", self.describe_all(args)))
                }
            };
        }
        if self.class_of(callee.ty).is_some() {
            let result = self.overloaded("()", &[&[callee], args].concat(), scope)?;
            return result.ok_or_else(|| {
                self.failure(format!("{} cannot be called with ({})", self.describe(&callee), self.describe_all(args)))
            });
        }
        let (ty, pointer) = self.rvalue(callee)?;
        let Some((ty, Kind::Function { result, params })) = self.pointee(ty).map(|to| (to, self.kind(to))) else {
            return self.fail(format!("{} cannot be called", self.describe(&callee)));
        };
        if params.len() != args.len() {
            return self.fail(format!("this function takes {} arguments", params.len()));
        }
        if let Some(routine) = self.known(pointer).and_then(|bits| self.pointed_function(bits)) {
            return self.invoke(routine, None, args);
        }
        let dispatcher = self.dispatcher(ty, result, params);
        self.invoke(dispatcher, None, &[&[Operand::value(callee.ty, pointer)], args].concat())
    }

    /// Calls a function that has been chosen.
    pub(super) fn invoke(
        &mut self,
        routine: FunctionId,
        object: Option<Operand<'a>>,
        args: &[Operand<'a>],
    ) -> Outcome<Operand<'a>> {
        let target = self.dispatched(routine)?;
        self.invoke_through(target, routine, object, args)
    }

    /// Calls `target` with the arguments that `routine` would be given.
    fn invoke_through(
        &mut self,
        target: FunctionId,
        routine: FunctionId,
        object: Option<Operand<'a>>,
        args: &[Operand<'a>],
    ) -> Outcome<Operand<'a>> {
        self.nested(|sema| {
            let params = sema.routines[routine].params;
            let mut values = Vec::new();
            if let Some(this) = sema.routines[routine].this {
                let object = object.ok_or_else(|| sema.failure("this member function needs an object"))?;
                let location = sema.materialise(object)?;
                let location = sema.as_base(location, object.ty, this)?;
                if matches!(sema.routines[routine].source, Source::Implicit(..)) {
                    return sema.run_implicit(routine, location, args);
                }
                values.push(location.address);
            }
            match sema.decl_of(routine) {
                Some(decl) if decl.specifiers.is_global => {
                    return sema.fail("a kernel cannot be called like a function");
                }
                Some(decl) if decl.ty.is_variadic && decl.path.last.name == "printf" && !decl.body.has_code() => {
                    return sema.print(args);
                }
                _ => {}
            }
            for (index, &param) in params.iter().enumerate() {
                let arg = match args.get(index) {
                    Some(arg) => *arg,
                    None => {
                        let default = sema.default_argument(routine, index);
                        let (value, scope) = default.ok_or_else(|| sema.failure("an argument is missing"))?;
                        sema.evaluate(value, scope)?
                    }
                };
                values.push(sema.pass(arg, param)?);
            }
            let result = sema.result_of(routine)?;
            if sema.class_of(result).is_some() {
                return sema.temporary(result, |sema, location| {
                    values.push(location.address);
                    sema.frame.code.effect(Op::Call(target, values));
                    Ok(())
                });
            }
            let ir_type = sema.ir_type(result);
            let value = sema.frame.code.emit(ir_type, Op::Call(target, values));
            Ok(match sema.kind(result) {
                Kind::Reference { to, is_rvalue } => {
                    let category = if is_rvalue { Category::Xvalue } else { Category::Lvalue };
                    Operand { ty: to, form: Form::Object(sema.pointed_at(value, to)?, category) }
                }
                _ if ir_type == Type::Void => Operand::VOID,
                _ => Operand::value(result, value),
            })
        })
    }

    /// The instance that written template arguments and defaults give, with nothing deduced.
    pub(super) fn written_instance(&mut self, id: OverloadId, callee: &Callee<'a>) -> Outcome<FunctionId> {
        let params = self.overloads[id].template();
        let scope = self.overloads[id].scope;
        let given = distribute(self, params.unwrap_or_default(), callee.explicit.unwrap_or_default());
        let given =
            given.ok_or_else(|| self.failure(format!("`{}` is given too many template arguments", callee.name)))?;
        let (args, _) = self.complete_args(self.overloads[id].template_with_defaults(), &given, scope)?;
        self.routine(id, args)
    }

    /// The overload that a pointer of type `to` can hold.
    pub(super) fn function_of_type(&mut self, callee: &Callee<'a>, to: Ty) -> Outcome<Option<FunctionId>> {
        let Some((ty, Kind::Function { params, .. })) = self.pointee(to).map(|to| (to, self.kind(to))) else {
            return Ok(None);
        };
        let args: Vec<_> = params.iter().map(|&param| self.imaginary(self.referent(param).unwrap_or(param))).collect();
        let mut overloads = callee.overloads.to_vec();
        overloads.sort_by_key(|&id| self.overloads[id].template().is_some());
        for id in overloads {
            if let Some(routine) = self.instance(id, &Attempt { explicit: callee.explicit, ..Attempt::of(&args) })?
                && self.type_of_routine(routine)? == ty
            {
                match self.routines[routine].this {
                    None => return Ok(Some(routine)),
                    Some(this) if self.as_function(this).is_some() => return self.unbound(routine).map(Some),
                    Some(_) => {}
                }
            }
        }
        Ok(None)
    }

    /// A name that means just one function becomes a pointer to it.
    pub(super) fn settle_function(&mut self, operand: Operand<'a>) -> Outcome<Operand<'a>> {
        let Form::Functions(callee @ Callee { overloads: [only], .. }) = operand.form else { return Ok(operand) };
        match attempt(self.written_instance(*only, &callee))? {
            Some(routine) if self.routines[routine].this.is_none() => self.function_pointer(routine),
            _ => Ok(operand),
        }
    }

    pub(super) fn function_pointer(&mut self, routine: FunctionId) -> Outcome<Operand<'a>> {
        let number = self.number_of_function(routine);
        let ty = self.type_of_routine(routine)?;
        let pointer = self.pointer_to(ty);
        Ok(self.constant(pointer, number))
    }

    /// What a pointer to the function holds.
    pub(super) fn number_of_function(&mut self, routine: FunctionId) -> u64 {
        if !self.address_taken.contains(&routine) {
            self.address_taken.push(routine);
        }
        routine.index() as u64 + 1
    }

    pub(super) fn pointed_function(&self, bits: u64) -> Option<FunctionId> {
        self.address_taken.iter().copied().find(|routine| routine.index() as u64 + 1 == bits)
    }
}

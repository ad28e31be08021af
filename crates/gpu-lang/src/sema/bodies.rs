//! Translates the bodies of functions.
//!
//! A function's parameters in the IR are `this`, then its own, then where a class that it returns goes.
//! References and classes are passed by address.

use std::rc::Rc;

use super::frame::{Form, Operand};
use super::jumps::Jump;
use super::locals::{Home, LocalVariable};
use super::routines::{Code, Source};
use super::scopes::{Entity, Query, Wanted};
use super::types::Ty;
use super::{ClassId, ScopeId, Sema};
use crate::ir::{self, Compare, FunctionId, Id, Object, Op, Statement, Type, Value};
use crate::limits;
use crate::syntax::ast::{Body, CONSTRUCTOR, FunctionBody, FunctionDecl, Init, Path};
use crate::syntax::{Failure, Outcome, finally};

fn depth(block: &[Statement]) -> usize {
    let inside = |statement: &Statement| match statement {
        Statement::If { then, otherwise, .. } => 1 + depth(then).max(depth(otherwise)),
        Statement::Loop { body, .. } | Statement::Scope { body, .. } => 1 + depth(body),
        _ => 0,
    };
    block.iter().map(inside).max().unwrap_or(0)
}

/// Calls a function whose result is the current one's.
pub(super) fn forward(code: &mut ir::Builder, callee: FunctionId, args: Vec<Value>) {
    let result = code.function.result;
    let value = code.emit(result.map_or(Type::Void, |result| code.function.variables[result]), Op::Call(callee, args));
    if let Some(result) = result {
        code.set(result, value);
    }
}

impl<'a> Sema<'a> {
    /// The function's code, unless it is being translated at this moment.
    pub(super) fn generate(&mut self, routine: FunctionId) -> Outcome<Option<Rc<ir::Function>>> {
        if matches!(self.routines[routine].code, Code::Pending) {
            self.routines[routine].code = Code::Underway;
            let caller = self.translating.replace(routine);
            let at = self.routines[routine].needed_at;
            let code = self.located(at, |sema| sema.translate(routine));
            self.translating = caller;
            self.routines[routine].code = finally(code)?;
        }
        match &self.routines[routine].code {
            Code::Done(function) => Ok(Some(function.clone())),
            Code::Failed(_) => Err(Failure::reported()),
            Code::Pending | Code::Underway => Ok(None),
        }
    }

    fn translate(&mut self, routine: FunctionId) -> Outcome<Code> {
        let (has_failed, function) = self.in_frame(|sema| {
            sema.function(routine).or_else(|failure| sema.report(failure))?;
            Ok(sema.frame.has_failed)
        })?;
        if !has_failed {
            return Ok(Code::Done(Rc::new(function)));
        }
        let callee = |(_, instruction): (Value, &ir::Instruction)| match instruction.op {
            Op::Call(callee, _) => Some(callee),
            _ => None,
        };
        Ok(Code::Failed(function.values.iter().filter_map(callee).collect()))
    }

    fn next_param(&mut self, ty: Type) -> Value {
        let code = &mut self.frame.code;
        code.function.params.push(ty);
        code.emit(ty, Op::Param(code.function.params.len() as u32 - 1))
    }

    /// Settles how the current function returns, once its parameters are known.
    pub(super) fn set_result(&mut self, ty: Ty) -> Outcome<()> {
        if self.frame.result.replace(ty).is_some() {
            return Ok(());
        }
        // From here on the function may call itself.
        self.frame.routine.inspect(|&routine| self.routines[routine].result = Some(ty));
        match (self.class_of(ty), self.ir_type(ty)) {
            _ if self.is_array(ty) || self.is_function(ty) => return self.fail("a function cannot return that"),
            (Some(_), _) => self.frame.code.function.params.push(Type::Ptr),
            (None, Type::Void) => {}
            (None, scalar) => self.frame.code.function.result = Some(self.frame.code.variable(scalar)),
        }
        Ok(())
    }

    fn function(&mut self, routine: FunctionId) -> Outcome<()> {
        self.frame.routine = Some(routine);
        self.frame.code.function.place = self.frame.code.place;
        let is_for_host = self.decl_of(routine).is_some_and(|decl| decl.specifiers.refusal.is_some());
        let needs_body = !is_for_host || self.routines[routine].result.is_none();
        let definition = if needs_body { self.definition(routine)? } else { None };
        let Some((decl, scope)) = definition else { return self.without_definition(routine) };
        self.located(decl.path.at, |sema| {
            let is_library = sema.is_library(decl.path.at);
            let class = sema.routines[routine].this.and_then(|this| sema.class_of(this));
            let function = &mut sema.frame.code.function;
            let name = class.filter(|_| decl.path.last.name == CONSTRUCTOR).map(|class| sema.classes[class].name);
            function.name = name.unwrap_or(decl.path.last.name).to_owned();
            function.place = sema.frame.code.place;
            function.is_library = is_library;
            if let Some(refusal) = decl.specifiers.refusal {
                sema.refuse(refusal);
            }
            let empty = &FunctionBody { initialisers: &[], statements: &[] };
            let body = match sema.parser.body(decl.body)? {
                Some(body) => body,
                None if matches!(decl.body, Body::Default) && decl.ty.params.is_empty() => empty,
                None => return sema.fail("write this function's body out, or default it inside its class"),
            };
            sema.scoped(scope, |sema, scope| sema.body(routine, decl, body, scope))?;
            match depth(&sema.frame.code.function.body) > 2 * limits::NESTING {
                true => Err(Failure::limit(sema.blamed, "statements are nested", limits::NESTING)),
                false => Ok(()),
            }
        })
    }

    fn body(
        &mut self,
        routine: FunctionId,
        decl: &'a FunctionDecl<'a>,
        body: &'a FunctionBody<'a>,
        scope: ScopeId,
    ) -> Outcome<()> {
        if let Some(ty) = self.routines[routine].this {
            let address = self.next_param(Type::Ptr);
            self.frame.this = Some(Operand::lvalue(ty, self.pointed_at(address, ty)?));
            if let Some(class) = self.class_of(ty).filter(|&class| self.classes[class].is_closure) {
                self.frame.closure = Some((class, address));
                self.frame.this = match self.own(self.classes[class].scope, Query::anywhere("this")) {
                    Some(Entity::Local(this)) => Some(self.local_operand(this, "this")?),
                    _ => None,
                };
            }
        }
        let is_kernel = self.decl_of(routine).is_some_and(|decl| decl.specifiers.is_global);
        let mut arguments = 0..;
        for (param, types) in decl.ty.params.iter().zip(self.param_types(decl.ty, scope)?) {
            let variable = |ty| self.param(param.name, ty, arguments.next().filter(|_| is_kernel));
            let variables: Vec<_> = types.into_iter().map(variable).collect::<Outcome<_>>()?;
            self.bind_param(param, &variables, scope);
        }
        match self.routines[routine].result {
            Some(ty) => self.set_result(ty)?,
            None => self.frame.result_pattern = Some((decl.ty.result, scope)),
        }
        let class = self.frame.this.and_then(|this| self.class_of(this.ty));
        if let Some(class) = class.filter(|_| decl.path.last.name == CONSTRUCTOR) {
            self.initialise_parts(class, body.initialisers, scope)?;
        }
        self.labelled(|sema, end| {
            sema.with_target(Jump::Return, end, |sema| {
                sema.scoped(scope, |sema, scope| sema.statements(body.statements, scope))
            })
        })?;
        self.set_result(self.frame.result.unwrap_or(Ty::VOID))
    }

    /// `argument` is the parameter's index if the function is a kernel.
    fn param(&mut self, name: &str, declared: Ty, argument: Option<u32>) -> Outcome<Entity<'a>> {
        let is_indirect =
            self.referent(declared).is_some() || (argument.is_none() && self.class_of(declared).is_some());
        let held = if is_indirect { Ty::NULLPTR } else { declared.bare() };
        let (size, align) = self.layout(held)?;
        let object = argument.map(Object::Argument).unwrap_or_else(|| {
            let value = self.next_param(self.ir_type(held));
            let (local, location) = self.new_local(name, size, align);
            self.store(location, held, value);
            Object::Local(local)
        });
        Ok(Entity::Local(LocalVariable {
            declared,
            home: Home::Frame(self.frame.id, object),
            is_indirect,
            align,
            constant: None,
        }))
    }

    /// What a constructor does before its body.
    fn initialise_parts(&mut self, class: ClassId, written: &'a [(Path<'a>, Init<'a>)], scope: ScopeId) -> Outcome<()> {
        let Some(Operand { ty, form: Form::Object(object, _) }) = self.frame.this else { return Ok(()) };
        let mut of_fields = Vec::new();
        let mut of_classes = Vec::new();
        for (path, init) in written {
            match path.identifier().and_then(|name| self.own(self.classes[class].scope, Query::anywhere(name))) {
                Some(Entity::Field(_, field)) => of_fields.push((field.name, *init)),
                _ => match self.resolve(path, scope, Wanted::Scope)? {
                    Entity::Type(part) if self.relation(ty, part)?.is_some_and(|distance| distance <= 1) => {
                        of_classes.push((part, *init));
                    }
                    _ => return self.fail(format!("`{}` is not a member or a base", path.last.name)),
                },
            }
        }
        let init_of = |wanted: Ty| of_classes.iter().find(|(ty, _)| ty.is(wanted)).map(|(_, init)| *init);
        let run = |sema: &mut Self, target, ty, init| {
            sema.full_expression(|sema| sema.initialise(target, ty, init, scope).map(drop))
        };
        if let Some(delegated) = init_of(ty) {
            return run(self, object, ty, delegated);
        }
        for base in self.classes[class].bases().copied().collect::<Vec<_>>() {
            let target = self.at_offset(object, base.offset);
            let ty = self.classes[base.class].ty;
            run(self, target, ty, init_of(ty).unwrap_or(Init::None))?;
        }
        self.set_tables(object, class);
        for field in self.classes[class].fields.clone() {
            let given = |field: &&'a super::classes::Field<'a>| {
                Some((*field, of_fields.iter().find(|(name, _)| *name == field.name)?.1))
            };
            let named: Vec<_> = self.named_fields(field).iter().filter_map(given).collect();
            if (named.is_empty() || field.is_anonymous) && (!self.classes[class].is_union || of_fields.is_empty()) {
                self.default_field(object, class, field)?;
            }
            for (field, init) in named {
                let target = self.field_location(object, field);
                run(self, target, field.ty, init)?;
            }
        }
        Ok(())
    }

    fn without_definition(&mut self, routine: FunctionId) -> Outcome<()> {
        let this = self.routines[routine].this;
        let params = self.routines[routine].params;
        let types: Vec<_> = this.iter().map(|_| Type::Ptr).chain(params.iter().map(|&ty| self.ir_type(ty))).collect();
        let mut values: Vec<_> = types.into_iter().map(|ty| self.next_param(ty)).collect();
        let name = self.decl_of(routine).map_or("(function pointer)", |decl| decl.path.last.name);
        let refusal = self.decl_of(routine).and_then(|decl| decl.specifiers.refusal);
        let undefined = refusal.map_or_else(|| format!("`{name}` is declared but never defined"), str::to_owned);
        let result = self.routines[routine].result.ok_or_else(|| self.failure(&undefined))?;
        self.set_result(result)?;
        self.frame.code.function.name = name.to_owned();
        self.frame.code.function.is_library = true;
        if self.class_of(result).is_some() {
            values.push(self.frame.code.emit(Type::Ptr, Op::Param(values.len() as u32)));
        }
        match self.routines[routine].source {
            Source::Dispatcher(ty) => self.dispatch(ty, values[0], &values[1..])?,
            Source::Virtual(routine) => self.dispatch_virtual(routine, values[0], &values[1..])?,
            source @ (Source::SharedNumber | Source::SharedPointer) => {
                let convert = if source == Source::SharedNumber { Self::shared_number } else { Self::shared_pointer };
                let converted = convert(self, values[0]);
                self.frame.code.function.result.inspect(|&result| self.frame.code.set(result, converted));
            }
            Source::Unbound(call) => {
                let nothing = self.frame.code.constant(Type::Ptr, 0);
                forward(&mut self.frame.code, call, [&[nothing], &values[..]].concat());
            }
            _ => self.refuse(undefined),
        }
        Ok(())
    }

    fn dispatch(&mut self, ty: Ty, pointer: Value, args: &[Value]) -> Outcome<()> {
        let callees = self.callees_of(ty)?;
        self.labelled(|sema, end| {
            let code = &mut sema.frame.code;
            for callee in callees {
                let number = code.constant(Type::I64, callee.index() as u64 + 1);
                let is_meant = code.compare(Compare::Equal, pointer, number);
                code.when(is_meant, |code| {
                    forward(code, callee, args.to_vec());
                    code.push(Statement::Exit(end));
                });
            }
            code.effect(Op::Fail("called through a pointer that holds no function of its type".to_owned()));
            Ok(())
        })
    }

    /// The functions that a pointer to this type of function may hold, as far as is known yet.
    pub(super) fn callees_of(&mut self, ty: Ty) -> Outcome<Vec<FunctionId>> {
        let mut callees = Vec::new();
        for routine in self.address_taken.clone() {
            if self.called_type(routine)? == ty && !self.decl_of(routine).is_some_and(|decl| decl.specifiers.is_global)
            {
                callees.push(routine);
            }
        }
        Ok(callees)
    }
}

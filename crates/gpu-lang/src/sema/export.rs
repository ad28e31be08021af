//! Gathers the kernels, and all that they reach, into a module.

use rustc_hash::FxHashMap;

use super::ClassId;
use super::frame::Form;
use super::routines::{Code, Source};
use super::scopes::{Entity, GLOBAL, Wanted};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema};
use crate::Token;
use crate::ir::{self, FunctionId, GlobalId, Id, Kernel, KernelParam, Module, Object, Op, Statement, Type};
use crate::syntax::ast::{Builtin, Expr, Path};
use crate::syntax::{Failure, Outcome, attempt};
use crate::unit::entry::NamedEntry;

/// The most bytes that CUDA lets a kernel's parameters have.
const LARGEST_PARAMS: u32 = 32_764;

/// Gives new, dense numbers to the items that are used.
struct Renumbering<I> {
    old: Vec<I>,
    new: FxHashMap<I, I>,
}

impl<I: Id + Eq + std::hash::Hash> Renumbering<I> {
    fn new() -> Self {
        Self { old: Vec::new(), new: FxHashMap::default() }
    }

    fn number(&mut self, old: I) -> I {
        *self.new.entry(old).or_insert_with(|| {
            self.old.push(old);
            I::at(self.old.len() - 1)
        })
    }
}

impl<'a> Sema<'a> {
    /// Translates a source. `entries` and `variables` come with the tokens of their names, and the
    /// variables' globals are returned in their order.
    pub(crate) fn module(
        &mut self,
        source: &[Token<'a>],
        entries: &[NamedEntry<'_, 'a>],
        variables: &[Vec<Token<'a>>],
    ) -> Outcome<(Module, Vec<GlobalId>)> {
        self.declare_source(source)?;
        let mut module = Module::default();
        let mut functions = Renumbering::new();
        let mut globals = Renumbering::new();
        let mut exported = Vec::new();
        for name in variables {
            let path = self.parser.entry(name)?;
            exported.push(globals.number(self.located(path.at, |sema| sema.export_variable(&path))?));
        }
        for entry in entries {
            let path = self.parser.entry(&entry.path)?;
            let kernel = self.located(path.at, |sema| sema.kernel(entry, &path))?;
            module.kernels.push(Kernel { function: functions.number(kernel.function), ..kernel });
        }
        self.reach(&mut functions)?;
        if !self.errors.is_empty() {
            return Err(Failure::reported());
        }
        for old in functions.old.clone() {
            let function = self.generate(old)?.ok_or_else(|| self.failure("a function depends on itself"))?;
            let mut function = ir::Function::clone(&function);
            if self.decl_of(old).is_some_and(|decl| decl.specifiers.is_global) {
                self.clear_barrier_words(&mut function);
            }
            module.functions.push(renumbered(function, &mut functions, &mut globals));
        }
        while let Some(&old) = globals.old.get(module.globals.len()) {
            let mut global = self.globals[old].clone();
            for pointer in &mut global.pointers {
                pointer.target = globals.number(pointer.target);
            }
            module.globals.push(global);
        }
        Ok((module, exported))
    }

    /// Parses a source and enters its declarations.
    pub(crate) fn declare_source(&mut self, source: &[Token<'a>]) -> Outcome<()> {
        self.parser.unit(source)?.iter().try_for_each(|&decl| self.declare(decl, GLOBAL))
    }

    /// Translates the functions and their callees. A dispatcher waits until every address has been taken,
    /// and every class constructed.
    fn reach(&mut self, functions: &mut Renumbering<FunctionId>) -> Outcome<()> {
        let mut next = 0;
        let mut made_last = Vec::new();
        while next < functions.old.len() {
            while let Some(&routine) = functions.old.get(next) {
                next += 1;
                if self.routines[routine].source.is_made_last() {
                    made_last.push(self.routines[routine].source);
                    continue;
                }
                for callee in self.direct_callees(routine)? {
                    functions.number(callee);
                }
            }
            for &source in &made_last {
                let callees = match source {
                    Source::Dispatcher(ty) => self.callees_of(ty)?,
                    Source::Virtual(routine) => self.overrides(routine)?.iter().map(|found| found.routine).collect(),
                    _ => Vec::new(),
                };
                for callee in callees {
                    functions.number(callee);
                }
            }
        }
        Ok(())
    }

    /// Translates a function, and lists those that it calls. One with errors may call others that have more.
    fn direct_callees(&mut self, routine: FunctionId) -> Outcome<Vec<FunctionId>> {
        let generated = self.generate(routine);
        if let Code::Failed(callees) = &self.routines[routine].code {
            return Ok(callees.clone());
        }
        let Some(function) = generated? else { return Ok(Vec::new()) };
        let mut callees = Vec::new();
        ir::walk(&function.body, &mut |statement| {
            if let Statement::Eval(value) = *statement
                && let Op::Call(callee, _) = *function.op(value)
            {
                callees.push(callee);
            }
        });
        Ok(callees)
    }

    fn export_variable(&mut self, path: &Path<'a>) -> Outcome<GlobalId> {
        let Entity::Static(id) = self.resolve(path, GLOBAL, Wanted::Anything)? else {
            return self.fail(format!("`{}` is not a variable", path.last.name));
        };
        let (ty, global, _) = self.placed(id)?;
        self.globals[global].exported = Some(self.type_code(self.innermost(ty))?);
        Ok(global)
    }

    pub(super) fn kernel(&mut self, named: &NamedEntry<'_, 'a>, path: &Path<'a>) -> Outcome<Kernel> {
        let entry = named.entry;
        let entity = self.resolve(path, GLOBAL, Wanted::Anything)?;
        let Form::Functions(callee) = self.entity_operand(entity, path, None, GLOBAL)?.form else {
            return self.fail(format!("`{}` is not a kernel", entry.name));
        };
        let mut kernels = callee.overloads.to_vec();
        kernels.retain(|&id| {
            let overload = &self.overloads[id];
            overload.decl.specifiers.is_global && overload.template().is_some() == callee.explicit.is_some()
        });
        let mut instances: Vec<_> = kernels.into_iter().map(|id| self.written_instance(id, &callee)).collect();
        if let Some(name) = &named.pointer_type {
            let name = self.parser.entry(name)?;
            let pointer = self.named_type(&name, GLOBAL, Wanted::Anything)?;
            let wanted = self.pointee(pointer);
            instances.retain(|instance| instance.as_ref().is_ok_and(|&id| self.type_of_routine(id).ok() == wanted));
        }
        if instances.iter().filter(|instance| instance.is_ok()).count() > 1 {
            return self.fail(format!("`{}` is overloaded, so its name does not pick one kernel", entry.name));
        }
        instances.sort_by_key(Result::is_ok);
        let function = instances.pop().ok_or_else(|| self.failure(format!("`{}` is not a kernel", entry.name)))??;

        let mut names = entry.params.iter().map(|param| param.name.clone());
        let params =
            self.routines[function].params.iter().map(|&ty| self.kernel_param(names.next().unwrap_or_default(), ty));
        let params = params.collect::<Outcome<_>>()?;
        let mut max_threads = None;
        if let Some((decl, scope)) = self.definition(function)? {
            let bound = decl.specifiers.max_threads.or(self.decl_of(function).and_then(|it| it.specifiers.max_threads));
            max_threads = self.thread_bound(bound, scope)?;
        }
        Ok(Kernel { name: entry.name.clone(), function, params, max_threads, phase_state: None })
    }

    /// The value of the first argument of `__launch_bounds__`. Zero is no bound.
    pub(super) fn thread_bound(&mut self, bound: Option<&'a Expr<'a>>, scope: ScopeId) -> Outcome<Option<u32>> {
        let Some(bound) = bound else { return Ok(None) };
        Ok(u32::try_from(self.constant_integer(bound, scope)?).ok().filter(|&threads| threads > 0))
    }

    fn kernel_param(&mut self, name: String, ty: Ty) -> Outcome<KernelParam> {
        let ty = self.referent(ty).map_or(ty, |to| self.pointer_to(to));
        let (size, align) = self.layout(ty)?;
        let mut leaves = Vec::new();
        if size > LARGEST_PARAMS || !self.leaves(ty, 0, LARGEST_PARAMS as usize, &mut leaves)? {
            return self.fail(format!("the parameter `{name}` has more than {LARGEST_PARAMS} bytes"));
        }
        if self.holds_member_pointer(self.pointee(ty).unwrap_or(ty)) {
            return self.fail(format!("`{name}` holds a pointer to a member, which the host cannot give here"));
        }
        let pointee = match self.pointee(ty) {
            Some(to) if self.is_function(to) => {
                return self.fail(format!("`{name}` is a function's address, which the host cannot have"));
            }
            Some(to) => self.type_code(self.innermost(to))?,
            None => 0,
        };
        let mut pointers: Vec<_> = leaves.iter().filter(|leaf| leaf.ty == Type::Ptr).map(|leaf| leaf.offset).collect();
        pointers.dedup();
        Ok(KernelParam { name, size, align, type_codes: [self.type_code(ty)?, pointee], pointers })
    }

    fn is_library_class(&self, class: ClassId, names: [&str; 2]) -> bool {
        let class = &self.classes[class];
        names.contains(&class.name) && class.decl.is_some_and(|decl| self.is_library(decl.path.at))
    }

    /// The word that `reflect.h` gives a type.
    pub(super) fn type_code(&mut self, ty: Ty) -> Outcome<u64> {
        let kind = match (self.number(ty), self.kind(ty)) {
            (Some(Builtin::Bool), _) => 1,
            (Some(number), _) if number.is_float() => 4,
            (Some(number), _) => 3 - u64::from(number.is_signed()),
            (_, Kind::Class(class)) if self.is_library_class(class, ["__half", "Half"]) => 4,
            (_, Kind::Class(class)) if self.is_library_class(class, ["__nv_bfloat16", "BFloat16"]) => 5,
            (_, Kind::Pointer(_)) => 6,
            _ => 7,
        };
        let shape =
            attempt(self.layout(ty))?.map_or(0, |(size, align)| kind | u64::from(align) << 8 | u64::from(size) << 24);
        Ok(shape | u64::from(ty.cv.is_const) << 4)
    }
}

fn renumbered(
    mut function: ir::Function,
    functions: &mut Renumbering<FunctionId>,
    globals: &mut Renumbering<GlobalId>,
) -> ir::Function {
    let mut is_used = function.values.table(false);
    ir::walk(&function.body, &mut |statement| {
        if let Statement::Eval(value) = *statement {
            is_used[value] = true;
        }
    });
    for ((_, &is_used), instruction) in is_used.iter().zip(function.values.items_mut()) {
        match &mut instruction.op {
            op if !is_used => *op = Op::Const(0),
            Op::Call(callee, _) => *callee = functions.number(*callee),
            Op::AddressOf(Object::Global(global)) => *global = globals.number(*global),
            _ => {}
        }
    }
    function
}

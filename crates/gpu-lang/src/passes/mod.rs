//! Turns a kernel as the front end gives it into one small function with no calls.
//!
//! Functions are optimised callees first, so each is worked on once and inlined small. Every pass
//! takes time in proportion to size times nesting, and the number of rounds is bounded.

mod arguments;
mod dead;
mod hoist;
mod lockstep;
mod objects;
pub(crate) mod phases;
mod promote;
mod recursion;
mod resumable;
mod simplify;
mod structure;
mod unroll;
mod webs;

use gpu_source::DefaultFloatMode;
use gpu_source::{Error, Result};
use rustc_hash::FxHashMap;

pub use self::lockstep::keep_lockstep;
use self::simplify::Callee;
use crate::Place;
use crate::analysis::Ranges;
use crate::ir::{Function, FunctionId, Module, Op, Statement, validate, walk};
use rustc_hash::FxHashSet;

/// The operations of a function once its calls are inlined.
const MAX_OPERATIONS: usize = 120_000;
/// The same, summed over a kernel's functions.
const MAX_TOTAL_OPERATIONS: usize = 4 * MAX_OPERATIONS;
/// Blocks inside one another, those of callees included.
const MAX_NESTING: usize = 400;
/// Calls inside one another.
const MAX_CALL_DEPTH: usize = 200;
/// Each round of promotion sees through one more pointer to a pointer.
const PROMOTION_ROUNDS: usize = 8;
/// Each round of unrolling may fix the bounds of loops one level further in.
const UNROLL_ROUNDS: usize = 4;
/// The operations of a function that is optimised in full before it is inlined.
const SMALL_FUNCTION: usize = 128;

/// What the target would like of the optimiser.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// A loop with a constant trip count is unrolled, unasked, if that gives at most this many operations.
    pub unroll_small: usize,
    /// The same for a loop that a pragma marks.
    pub unroll_marked: usize,
    /// The same for a loop whose unrolling lets a local array live in scalars.
    pub unroll_for_scalars: usize,
    /// Whether a function that calls itself gets a stack of a fixed depth. If not, it is refused.
    pub flattens_recursion: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { unroll_small: 256, unroll_marked: 4096, unroll_for_scalars: 4096, flattens_recursion: false }
    }
}

/// What every pass may rely on.
#[derive(Clone, Copy)]
struct Context<'m> {
    module: &'m Module,
    block: Option<[u32; 3]>,
    /// Whether nothing writes an [`Object::Argument`](crate::ir::Object::Argument).
    arguments_are_fixed: bool,
}

/// The body of `module.kernels[kernel]`, for blocks of the given shape or, with `None`, of any.
///
/// It has no `Call`, `Param`, `Copy` or `Refuse`, writes no argument, and holds only the values,
/// variables, locals and labels that it uses. Its constants, positions, addresses of objects and
/// loads of arguments come first.
pub fn optimise(module: &Module, kernel: usize, block: Option<[u32; 3]>, options: &Options) -> Result<Function> {
    // Constants are folded with the host's own floats.
    let _float_mode = DefaultFloatMode::enter();
    let kernel = &module.kernels[kernel];
    let mut context = Context { module, block, arguments_are_fixed: false };
    let flattens_recursion = options.flattens_recursion;
    let mut inliner = Inliner {
        context,
        callees: FxHashMap::default(),
        started: FxHashSet::default(),
        flattens_recursion,
        operations: 0,
    };
    let mut function = inliner.flatten(kernel.function, 0)?;
    recursion::start_counts(&mut function);
    objects::check_places(module, kernel, &mut function)?;
    end_after_faults(&mut function);
    arguments::copy_written(module, kernel, &mut function);
    context.arguments_are_fixed = true;

    context.promote(&mut function);
    let is_unsettled = context.clean(&mut function, None)?;
    context.settle(&mut function, is_unsettled)?;
    context.unroll(&mut function, options)?;
    hoist::run(&mut function);
    context.check(&function, "hoisting");
    let ranges = Ranges::new(module, &function, block);
    context.clean(&mut function, Some(&ranges))?;

    for (_, instruction) in function.values.iter() {
        if let Op::Refuse(why) = &instruction.op {
            return Err(module.error(instruction.place, why));
        }
    }
    Ok(function)
}

/// Cleans up an optimised kernel after a rewrite: folds, forwards, merges and drops what is dead. It
/// renumbers values, variables, locals and labels, unrolls nothing, and moves nothing with an effect.
pub fn simplify(module: &Module, function: &mut Function, block: Option<[u32; 3]>) {
    let _float_mode = DefaultFloatMode::enter();
    let context = Context { module, block, arguments_are_fixed: true };
    context.check(function, "a rewrite");
    // A function that is too deep is left as it was, for the target to refuse.
    context.clean(function, None).ok();
}

impl Context<'_> {
    /// Debug builds validate after every pass.
    fn check(self, function: &Function, after: &str) {
        if cfg!(debug_assertions)
            && let Err(fault) = validate(self.module, function)
        {
            panic!("invalid IR after {after}, {fault}\n{}", function.display(self.module));
        }
    }

    fn too_big(self, place: Place) -> Error {
        let limits = format!("{MAX_OPERATIONS} operations and {MAX_NESTING} nested blocks");
        self.module.error(place, format!("the kernel is too big once its calls are inlined: the limits are {limits}"))
    }

    /// Returns whether another round may find more.
    fn clean(self, function: &mut Function, ranges: Option<&Ranges>) -> Result<bool> {
        self.inline(function, &FxHashMap::default(), ranges)
    }

    fn inline(
        self,
        function: &mut Function,
        callees: &FxHashMap<FunctionId, Callee>,
        ranges: Option<&Ranges>,
    ) -> Result<bool> {
        simplify::run(self, function, callees, ranges).map_err(|place| self.too_big(place))?;
        self.check(function, "simplification");
        dead::run(function);
        self.check(function, "dropping dead code");
        let has_changed = structure::run(function);
        self.check(function, "restructuring");
        Ok(has_changed)
    }

    fn promote(self, function: &mut Function) -> bool {
        let has_changed = !function.locals.is_empty() && promote::split_choices(function) | promote::run(function);
        self.check(function, "promotion");
        has_changed
    }

    /// Promotes locals and cleans until neither finds more.
    fn settle(self, function: &mut Function, mut is_unsettled: bool) -> Result<()> {
        for _ in 0..PROMOTION_ROUNDS {
            if !(self.promote(function) | is_unsettled) {
                break;
            }
            is_unsettled = self.clean(function, None)?;
        }
        Ok(())
    }

    fn unroll(self, function: &mut Function, options: &Options) -> Result<()> {
        for _ in 0..UNROLL_ROUNDS {
            if !unroll::run(self, function, options) {
                break;
            }
            self.check(function, "unrolling");
            structure::run(function);
            self.settle(function, true)?;
        }
        Ok(())
    }
}

struct Inliner<'m> {
    context: Context<'m>,
    callees: FxHashMap<FunctionId, Callee>,
    started: FxHashSet<FunctionId>,
    flattens_recursion: bool,
    operations: usize,
}

impl Inliner<'_> {
    /// A function with its calls inlined and its locals promoted.
    fn flatten(&mut self, id: FunctionId, depth: usize) -> Result<Function> {
        let context = self.context;
        let module = self.context.module;
        let mut function = module.functions[id].clone();
        context.check(&function, "lowering");
        self.started.insert(id);
        if !self.flattens_recursion {
            self.callees.insert(id, Callee::Recursive);
        }
        let mut calls = Vec::new();
        walk(&function.body, &mut |statement| {
            if let Statement::Eval(value) = *statement
                && let Op::Call(callee, _) = function.op(value)
            {
                calls.push((*callee, function.values[value].place));
            }
        });
        for (callee, place) in calls {
            if self.started.contains(&callee) {
                continue;
            }
            if depth >= MAX_CALL_DEPTH {
                return Err(module.error(place, format!("calls are nested more than {MAX_CALL_DEPTH} deep")));
            }
            let flat = self.flatten(callee, depth + 1)?;
            self.operations += flat.values.len();
            if self.operations > MAX_TOTAL_OPERATIONS {
                return Err(context.too_big(place));
            }
            self.callees.insert(callee, Callee::Inline(flat));
        }
        structure::run(&mut function);
        context.promote(&mut function);
        let is_unsettled = context.inline(&mut function, &self.callees, None)?;
        // A small function is likely to be copied often. The rest are left for their callers to finish.
        if depth > 0 && function.values.len() <= SMALL_FUNCTION {
            context.settle(&mut function, is_unsettled)?;
            if !function.locals.is_empty() {
                let options = Options {
                    unroll_small: 0,
                    unroll_marked: SMALL_FUNCTION,
                    unroll_for_scalars: SMALL_FUNCTION,
                    ..Options::default()
                };
                context.unroll(&mut function, &options)?;
            }
        } else {
            context.settle(&mut function, false)?;
        }
        recursion::run(&mut function, id);
        Ok(function)
    }
}

/// Makes a thread end once it has failed.
fn end_after_faults(function: &mut Function) {
    if !function.values.iter().any(|(_, instruction)| matches!(instruction.op, Op::Fail(_))) {
        return;
    }
    function.rebuild(|builder, body| {
        let label = builder.label();
        let body = builder.block(|builder| {
            builder.rewrite(body, &mut |builder, statement| {
                let fails =
                    matches!(statement, Statement::Eval(value) if matches!(builder.function.op(*value), Op::Fail(_)));
                if fails {
                    builder.push(statement.clone());
                    builder.push(Statement::Exit(label));
                }
                fails
            });
        });
        builder.push(Statement::Scope { label, body });
    });
}

//! Chooses how many threads run in lockstep, and emits a kernel as one C++ function.
//!
//! A wider gang shares more scalar work and loads and hides more latency, and one that is the whole
//! block needs no barriers. But it takes more registers, wastes more lanes and compiles for longer.

use std::collections::BTreeSet;
use std::fmt::Write;

use gpu_core::Result;
use gpu_lang::analysis::PointsTo;
use gpu_lang::ir::{self, Function, KernelParam, Module, Op, Value, Variable};
use gpu_lang::{Place, passes};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cut::{Cut, any_op, branches_before_barriers, cut, holds_barrier, is_warp_operation, put_barriers_last};
use super::emitter::{Assumptions, Emitter};
use super::lanes::distinct;
use super::liveness::{Liveness, Site};
use super::objects::{Memory, Objects};
use super::strips::make_strips;
use super::variables::Shape;
use super::warp::WARP;
use super::{Blocks, Isa, MAX_THREADS, Request};

/// The weight of code that is worth its time to compile, which is then about half a second.
const BUDGET: usize = 2400;
const MAX_OPERATIONS: usize = 30_000;
/// After this many passes every variable is taken for a vector.
const PATIENCE: usize = 24;

/// A kernel's body, and what is known of it whatever its gang.
pub(super) struct Kernel<'m> {
    pub(super) module: &'m Module,
    pub(super) params: &'m [KernelParam],
    pub(super) variable_offsets: &'m [u64],
    pub(super) function: Function,
    /// Whether it runs a region at a time.
    pub(super) is_cut: bool,
    pub(super) counts: FxHashMap<Value, Variable>,
    pub(super) liveness: Liveness,
    pub(super) objects: Objects,
    /// The `if`s after which lanes that sat an arm out wait at a barrier.
    pub(super) before_barriers: FxHashSet<Site>,
    /// Whether blocks may hand one another data, so that stores have to stay in order.
    pub(super) orders_memory: bool,
    pointers: PointsTo,
}

impl<'m> Kernel<'m> {
    fn new(module: &'m Module, kernel: &'m ir::Kernel, variable_offsets: &'m [u64], body: Cut, is_cut: bool) -> Self {
        let Cut { function, counts } = body;
        let (liveness, objects) = (Liveness::new(&function), Objects::new(module, &function));
        let pointers = PointsTo::new(module, kernel, &function);
        let mut before_barriers = FxHashSet::default();
        branches_before_barriers(&function, &function.body, &mut before_barriers);
        let orders_memory = any_op(&function, &function.body, |op| match op {
            Op::Load { access, .. } | Op::Store { access, .. } => access.volatile,
            op => *op == Op::Fence || op.address().is_some(),
        });
        Self {
            orders_memory,
            before_barriers,
            module,
            params: &kernel.params,
            variable_offsets,
            function,
            is_cut,
            counts,
            liveness,
            objects,
            pointers,
        }
    }

    pub(super) fn memory(&self, address: Value) -> Memory {
        Memory::of(self.module, &self.pointers, address)
    }
}

/// The choices that one emission is made under.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) isa: Isa,
    pub(super) blocks: Blocks,
    pub(super) assumes_modest: bool,
    /// The threads of a gang.
    pub(super) gang: u32,
    /// Whether code under a mask gets a second copy for when all its lanes are on.
    pub(super) forks: bool,
}

impl Plan {
    /// The most gangs that a block has.
    pub(super) fn gangs(self) -> u32 {
        match self.blocks {
            Blocks::Exactly(shape) => shape.iter().product::<u32>().div_ceil(self.gang),
            _ => MAX_THREADS / self.gang,
        }
    }

    /// How many parts take turns operation by operation. They are whole warps.
    pub(super) fn interleave(self) -> usize {
        (WARP / self.isa.lanes()).max(4)
    }
}

/// A kernel as C++.
pub(super) struct Emitted {
    /// The body of a function of a `Range* range`.
    pub(super) text: String,
    pub(super) gang: u32,
    pub(super) scratch_bytes: u64,
    pub(super) buffer_limit: u64,
    pub(super) remarks: BTreeSet<(Place, &'static str)>,
    weight: usize,
    registers: usize,
    has_ragged_loop: bool,
    gathers: FxHashSet<Value>,
    gathers_in_loop: bool,
    /// Whether no nest of loops is deeper than one that gathers.
    gathers_in_main_loop: bool,
    has_loop: bool,
}

/// Refuses a function that would take far longer to compile as vectors than as it was written.
pub(super) fn check_length(module: &Module, function: &Function) -> Result<()> {
    match function.values.len() {
        ..=MAX_OPERATIONS => Ok(()),
        _ => Err(module
            .error(function.place, format!("with its calls inlined, the kernel has over {MAX_OPERATIONS} operations"))),
    }
}

pub(super) fn emit(
    module: &Module,
    variable_offsets: &[u64],
    mut function: Function,
    request: Request,
    isa: Isa,
) -> Emitted {
    let first = emit_best(module, variable_offsets, function.clone(), request, isa);
    if !request.assumes_modest || !first.gathers_in_loop || !make_strips(&mut function, &first.gathers) {
        return first;
    }
    passes::simplify(module, &mut function, request.blocks.shape());
    Some(emit_best(module, variable_offsets, function, request, isa))
        .filter(|strips| strips.weight <= 2 * BUDGET)
        .unwrap_or(first)
}

fn emit_best(module: &Module, variable_offsets: &[u64], mut function: Function, request: Request, isa: Isa) -> Emitted {
    let mut body = std::mem::take(&mut function.body);
    put_barriers_last(&mut function, &mut body);
    function.body = body;
    let entry = &module.kernels[request.entry];
    let has = |test: fn(&Op) -> bool| any_op(&function, &function.body, test);
    let is_volatile = |op: &Op| matches!(op, Op::Load { access, .. } | Op::Store { access, .. } if access.volatile);
    let least = if has(is_warp_operation) || has(is_volatile) { WARP } else { isa.lanes() } as u32;
    // A retry loop lets one lane through in each round.
    let retries = has(|op| matches!(op, Op::CompareExchange { .. }));
    let has_barriers = function.body.iter().any(|statement| holds_barrier(&function, statement));

    let whole = Kernel::new(module, entry, variable_offsets, Cut { function, counts: FxHashMap::default() }, false);
    let in_regions = has_barriers.then(|| {
        let body = cut(&whole.function, &|address| whole.memory(address).may_be_shared);
        Kernel::new(module, entry, variable_offsets, body, true)
    });
    let attempt = |gang: u32, forks: bool| {
        let plan = Plan { isa, blocks: request.blocks, assumes_modest: request.assumes_modest, gang, forks };
        emit_with(in_regions.as_ref().filter(|_| plan.gangs() > 1).unwrap_or(&whole), plan)
    };

    let widths = widths(request.blocks, least, isa);
    let forks = request.blocks != Blocks::Any;
    let narrow = Some(attempt(widths[0], forks)).filter(|narrow| !forks || narrow.weight <= 2 * BUDGET);
    let Some(narrow) = narrow else { return attempt(widths[0], false) };
    if retries {
        return narrow;
    }
    // Each row, and each lane of a gather, is a stream of its own, and a set of the cache holds only so many lines.
    let most = match request.blocks.shape() {
        _ if narrow.gathers_in_main_loop => 16,
        Some([width, ..]) if narrow.has_loop && !has_barriers => (8 * width).max(64),
        _ => MAX_THREADS,
    };
    let fits = |gang: &&u32| {
        let parts = **gang as usize / isa.lanes();
        **gang <= most && parts * narrow.registers <= isa.registers() && (parts <= 4 || !narrow.has_ragged_loop)
    };
    let mut weight_per_thread = narrow.weight as f32 / narrow.gang as f32;
    for &gang in widths[1..].iter().rev().filter(fits) {
        // Scalar work is shared, and in a whole block constant masks remove code, so the estimate is high.
        if weight_per_thread * gang as f32 > BUDGET as f32 * if Some(&gang) == widths.last() { 12.0 } else { 3.0 } {
            continue;
        }
        let wide = attempt(gang, forks);
        if wide.weight <= BUDGET {
            return wide;
        }
        weight_per_thread = weight_per_thread.max(2.5 * wide.weight as f32 / gang as f32);
    }
    narrow
}

/// The sizes that a gang may have, from the least.
fn widths(blocks: Blocks, least: u32, isa: Isa) -> Vec<u32> {
    let shape = match blocks {
        Blocks::Exactly(shape) => shape,
        Blocks::WholeWarps => return distinct([least, 16.max(least), WARP as u32]),
        Blocks::Any => return vec![least],
    };
    let (threads, most) = (shape.iter().product::<u32>().next_multiple_of(least), 32 * isa.lanes() as u32);
    // Positions stay simple if gangs do not cut rows at changing places.
    let suits_rows =
        |gang: u32| shape[1] * shape[2] == 1 || gang.is_multiple_of(shape[0]) || shape[0].is_multiple_of(gang);
    let is_useful = |&gang: &u32| {
        gang == least || gang == threads || (threads.is_multiple_of(gang) && suits_rows(gang) && gang <= most / 2)
    };
    (least..=threads.min(most)).step_by(least as usize).filter(is_useful).collect()
}

/// Makes passes until one finds its assumptions right.
fn emit_with(kernel: &Kernel<'_>, plan: Plan) -> Emitted {
    let mut assumed = Assumptions::default();
    let mut pass = 0;
    loop {
        pass += 1;
        if pass == PATIENCE {
            let counts: Vec<_> = kernel.counts.values().collect();
            let variables = kernel.function.variables.iter().map(|(variable, _)| variable);
            assumed.shapes.extend(
                variables.filter(|variable| !counts.contains(&variable)).map(|variable| (variable, Shape::Vectors)),
            );
        }
        assumed.were_wrong = false;
        let mut emitter = Emitter::new(kernel, plan, &mut assumed);
        emitter.code.open("for (Blocks block{range}; block.remain(); block.advance())");
        emitter.kernel_body();
        emitter.code.close();
        if emitter.streams {
            emitter.code.line("finish_streams(range);");
        }
        if !emitter.assumed.were_wrong {
            return finish(emitter);
        }
    }
}

fn finish(emitter: Emitter<'_>) -> Emitted {
    let (plan, saved, record) =
        (emitter.plan, emitter.saved_start(), emitter.regions.record_bytes.next_multiple_of(64));
    let mut text = format!("  __GPU_BEGIN_KERNEL({}, {saved}, {record})\n", plan.gang);
    if emitter.lists_threads {
        let _ = writeln!(
            text,
            "  list_threads(scratch, range->block, {});",
            if plan.blocks == Blocks::Any { 1 } else { plan.gang }
        );
    }
    let (body, weight) = emitter.code.finish();
    Emitted {
        text: text + &body,
        gang: plan.gang,
        scratch_bytes: saved + record * u64::from(plan.gangs()),
        buffer_limit: emitter.buffer_limit,
        remarks: emitter.remarks,
        weight,
        registers: emitter.registers,
        has_loop: emitter.deepest_nest > 0,
        gathers: emitter.gathers,
        gathers_in_loop: emitter.deepest_gathering_nest > 0,
        gathers_in_main_loop: emitter.deepest_gathering_nest >= emitter.deepest_nest.max(1),
        has_ragged_loop: emitter.has_ragged_loop,
    }
}

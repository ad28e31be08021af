//! The cost model: chooses how many threads run in lockstep, by printing the kernel at a few widths.
//!
//! A wider gang shares more scalar work and loads and hides more latency, and one that is the whole
//! block needs no barriers. But it takes more registers, wastes more lanes and compiles for longer.
//!
//! A gain below is the time without the rule over the time with it, for the kernels of `benches/kernels` whose code
//! the rule changes. They were measured on two Zen 3 cores with AVX2, where differences under 1.2x are noise.

use gpu_core::Result;
use gpu_lang::ir::{Function, Module, Op};
use gpu_lang::passes;

use super::analysis::Analysed;
use super::analysis::abreast::fold_threads;
use super::analysis::cut::{any_op, is_warp_operation};
use super::analysis::indices::run_breakers;
use super::analysis::rows::keep_rows;
use super::analysis::sinking::sink_stores;
use super::analysis::strips::make_strips;
use super::print::{Emitted, FAR_ROWS, Measures, Order, Plan, ROUNDS_PER_LOOP, WARP, distinct, print};
use super::shape::{Blocks, MAX_THREADS, Request};
use crate::Isa;

/// The weight of code that is worth its time to compile, which is then about half a second.
/// Gain over a quarter of it: 1.09x over 22 kernels, and 1.9x on `reduce`.
const BUDGET: usize = 2400;
/// The weight up to which the narrowest gang still gets forks, and a kernel still gets strips or keeps its rows.
/// Forks gain 1.6x over 19 kernels. Strips gain 3.5x on `matvec` and 2.3x on `row_softmax`, and kept rows 5x on `kmeans`.
const SPECIALISED_BUDGET: usize = 3 * BUDGET;
/// Past this weight, the time that g++ takes to allocate registers grows with its square.
const FULL_EFFORT_BUDGET: usize = 2 * BUDGET;
/// The weight up to which a fallback gets forks.
const FALLBACK_BUDGET: usize = BUDGET / 4;
/// A longer kernel takes the shim route.
const MAX_OPERATIONS: usize = 30_000;

/// The widest gang for a kernel whose main loop gathers. Each lane is then a stream of its own, and a set of the cache
/// holds only so many lines. Gain: 1.8x on `matvec`.
const MAX_GATHERING_GANG: u32 = 16;
/// The same where the rows are kept, so that they are gathered only once. They then have to fit the first cache.
const MAX_ROW_KEEPING_GANG: u32 = 32;
/// The widest gang that is guessed to stay within a row. A wider one would too often be wrong.
/// Guesses gain 2.5x on `life`.
const MAX_GUESSING_GANG: u32 = 32;
/// A gang that goes along the rows of the grid has one row of a block, or this many parts if that is more.
const PARTS_ALONG_ROWS: u32 = 4;
/// The most parts of a gang that has neither loops nor barriers. More would share nothing that matters.
const MAX_PLAIN_PARTS: u32 = 8;
/// Blocks run abreast if that leaves at most this fraction of the work that goes lane by lane.
const ABREAST_GAIN: u64 = 4;
/// The most rows of a block in one gang, for a kernel that loops with no barrier. Each row is a stream too.
/// It changes none of those kernels with AVX2, whose registers set a lower limit.
const MAX_ROWS: u32 = 8;
/// However short the rows are, a gang may have this many threads.
const MIN_ROW_LIMIT: u32 = 64;
/// The most parts of a gang whose lanes leave a loop at different times, since all wait for the last.
/// Gain: 1.14x on `spmv`.
const MAX_RAGGED_PARTS: usize = 4;
/// The most parts of any gang. One that is not the whole block has at most half as many.
/// Gain over 4 parts: 1.11x over 23 kernels, from 0.54x on `heat3d` to 2.7x on `reduce`.
const MAX_PARTS: u32 = 32;

// These three only save time: they say which widths are not worth printing to learn their weight.
/// How many times over the budget the estimate for a wider gang may be. It is high, since scalar work is shared.
const ESTIMATE_SLACK: f32 = 3.0;
/// The same for the widest gang. If that is the whole block, its constant masks remove much code.
const WIDEST_ESTIMATE_SLACK: f32 = 12.0;
/// Once a gang has proved too heavy, its weight for each thread times this is the estimate for narrower ones.
const OVERWEIGHT_PENALTY: f32 = 2.5;

/// Refuses a function that would take far longer to compile as vectors than as it was written.
pub(super) fn check_length(module: &Module, function: &Function) -> Result<()> {
    match function.values.len() {
        ..=MAX_OPERATIONS => Ok(()),
        _ => Err(module
            .error(function.place, format!("with its calls inlined, the kernel has over {MAX_OPERATIONS} operations"))),
    }
}

/// Whether code is worth unrolling less.
pub(super) fn is_too_long(emitted: &Emitted) -> bool {
    emitted.measures.weight > SPECIALISED_BUDGET
}

/// Whether code is worth optimising less.
pub(super) fn is_long(emitted: &Emitted) -> bool {
    emitted.measures.weight > FULL_EFFORT_BUDGET
}

/// Whether the narrowest gang has a chance of not being [too long](is_too_long).
pub(super) fn may_be_short(function: &Function, isa: Isa) -> bool {
    let parts = if any_op(function, &function.body, is_warp_operation) { WARP / isa.lanes() } else { 1 };
    function.values.len() * parts <= SPECIALISED_BUDGET
}

/// Prints the variant of a kernel that is expected to be fastest.
pub(super) fn emit(
    module: &Module,
    variable_offsets: &[u64],
    mut function: Function,
    request: Request,
    isa: Isa,
) -> Emitted {
    if sink_stores(&mut function) {
        passes::simplify(module, &mut function, request.blocks.shape());
    }
    let analyse = |function| Analysed::new(module, request, variable_offsets, function);
    let mut kernel = analyse(function.clone());
    let mut best = emit_best(&kernel, request, isa, MAX_GATHERING_GANG);
    if let Some(abreast) = emit_abreast(&kernel, &best.measures, request, isa) {
        return abreast;
    }
    if !request.assumes_no_wrap {
        return best;
    }

    kernel.allow_guesses(run_breakers(&function, &best.measures.gathers));
    if !kernel.whole.guesses.is_empty() {
        let guessing = emit_best(&kernel, request, isa, MAX_GATHERING_GANG);
        let gathers_less = guessing.measures.gathers.len() < best.measures.gathers.len();
        if gathers_less && guessing.measures.weight <= SPECIALISED_BUDGET {
            best = guessing;
        }
    }
    if best.measures.deepest_gathering_nest == 0 {
        return best;
    }

    let gathers = &best.measures.gathers;
    let keeps_rows = keep_rows(module, &module.kernels[request.entry], &mut function, gathers);
    if !keeps_rows && !make_strips(&mut function, gathers) {
        return best;
    }
    passes::simplify(module, &mut function, request.blocks.shape());
    let gathering_gang = if keeps_rows { MAX_ROW_KEEPING_GANG } else { MAX_GATHERING_GANG };
    let rewritten = emit_best(&analyse(function), request, isa, gathering_gang);
    if rewritten.measures.weight <= SPECIALISED_BUDGET { rewritten } else { best }
}

/// The kernel with a block in each lane, if that spares most of what the `usual` way does lane by lane.
fn emit_abreast(kernel: &Analysed<'_>, usual: &Measures, request: Request, isa: Isa) -> Option<Emitted> {
    let in_regions = kernel.in_regions.as_ref().filter(|_| usual.private_lane_work > 0)?;
    let mut function = fold_threads(in_regions, request.blocks.shape()?)?;
    passes::simplify(in_regions.module, &mut function, None);
    let gang = isa.lanes() as u32;
    let blocks = Blocks::Exactly([gang, 1, 1]);
    let folded = Analysed::new(in_regions.module, Request { blocks, ..request }, in_regions.variable_offsets, function);
    let plan = Plan { blocks, order: Order::Abreast, ..plan_for(request, isa, gang) };
    let abreast = print(&folded.whole, plan);
    // Its accesses are in one loop more, that over the threads.
    let work = (abreast.measures.private_lane_work + abreast.measures.buffer_lane_work) / ROUNDS_PER_LOOP;
    let is_better = ABREAST_GAIN * work <= usual.private_lane_work + usual.buffer_lane_work;
    (is_better && abreast.measures.weight <= BUDGET)
        .then(|| abreast.with_fallback(&emit_fallback(kernel, request, isa)))
}

fn plan_for(request: Request, isa: Isa, gang: u32) -> Plan {
    let Request { blocks, assumes_no_wrap, .. } = request;
    Plan { isa, blocks, assumes_no_wrap, gang, forks: blocks != Blocks::Any, order: Order::Blocks, has_fallback: false }
}

fn narrowest(kernel: &Analysed<'_>, isa: Isa) -> u32 {
    (if kernel.needs_whole_warps { WARP } else { isa.lanes() }) as u32
}

fn print_under(kernel: &Analysed<'_>, plan: Plan) -> Emitted {
    print(kernel.in_regions.as_ref().filter(|_| plan.gangs() > 1).unwrap_or(&kernel.whole), plan)
}

/// The narrow copy that a wide gang hands its threads to.
fn emit_fallback(kernel: &Analysed<'_>, request: Request, isa: Isa) -> Emitted {
    let plan = Plan { order: Order::Fallback, ..plan_for(request, isa, narrowest(kernel, isa)) };
    let forking = print_under(kernel, plan);
    if forking.measures.weight <= FALLBACK_BUDGET {
        forking
    } else {
        print_under(kernel, Plan { forks: false, ..plan })
    }
}

/// Takes the widest gang that suits the kernel and stays within the budget.
fn emit_best(kernel: &Analysed<'_>, request: Request, isa: Isa, gathering_gang: u32) -> Emitted {
    let narrowest = narrowest(kernel, isa);
    let order = if suits_rows(kernel, request.blocks) { Order::Rows } else { Order::Blocks };
    let has_fallback = kernel.in_regions.is_none() && request.blocks.shape().is_some();
    let plan = Plan { order, has_fallback, ..plan_for(request, isa, narrowest) };
    let mut fallback = None;
    let mut complete = |emitted: Emitted| match emitted.measures.falls_back {
        true => emitted.with_fallback(fallback.get_or_insert_with(|| emit_fallback(kernel, request, isa))),
        false => emitted,
    };
    let narrow = print_under(kernel, plan);
    let mut weight_per_thread = narrow.measures.weight as f32 / narrowest as f32;
    let narrow = complete(narrow);
    if plan.forks && narrow.measures.weight > SPECIALISED_BUDGET {
        return print_under(kernel, Plan { forks: false, has_fallback: false, ..plan });
    }
    if kernel.retries {
        return narrow;
    }

    let widths = widths(request.blocks, narrowest, isa);
    let limit = widest_suitable(&narrow.measures, kernel.in_regions.is_some(), plan, gathering_gang);
    let limit = if kernel.whole.guesses.is_empty() { limit } else { limit.min(MAX_GUESSING_GANG) };
    for &gang in widths[1..].iter().rev().filter(|&&gang| gang <= limit) {
        let slack = if Some(&gang) == widths.last() { WIDEST_ESTIMATE_SLACK } else { ESTIMATE_SLACK };
        if weight_per_thread * gang as f32 > BUDGET as f32 * slack {
            continue;
        }
        let wide = complete(print_under(kernel, Plan { gang, ..plan }));
        if wide.measures.weight <= BUDGET {
            return wide;
        }
        weight_per_thread = weight_per_thread.max(OVERWEIGHT_PENALTY * wide.measures.weight as f32 / gang as f32);
    }
    narrow
}

/// Whether blocks of several rows are better run a row at a time. Not if the kernel loops or turns rows into columns,
/// since the rows of a block then share what they read.
fn suits_rows(kernel: &Analysed<'_>, blocks: Blocks) -> bool {
    let whole = &kernel.whole;
    let has_rows = blocks.shape().is_some_and(|[_, height, depth]| height * depth > 1);
    let shares =
        whole.strides.values().any(|strides| strides.per_round.is_some() || strides.per_thread.may_reach(FAR_ROWS));
    let needs_blocks = any_op(&whole.function, &whole.function.body, |op| {
        op.is_barrier() || matches!(op, Op::Print(_)) || op.address().is_some_and(|at| whole.memory(at).may_be_shared)
    });
    has_rows && !shares && !needs_blocks
}

/// The widest gang that the cache and the registers allow, by what the narrowest has shown.
fn widest_suitable(narrow: &Measures, has_barriers: bool, plan: Plan, gathering_gang: u32) -> u32 {
    let Plan { blocks, isa, .. } = plan;
    let lanes = isa.lanes() as u32;
    let has_loop = narrow.deepest_nest > 0;
    let gathers_in_main_loop = has_loop && narrow.deepest_streaming_nest >= narrow.deepest_nest;
    let for_cache = match blocks.shape() {
        _ if gathers_in_main_loop => gathering_gang,
        Some([width, ..]) if has_loop && !has_barriers => (MAX_ROWS * width).max(MIN_ROW_LIMIT),
        Some([width, ..]) if plan.order == Order::Rows => {
            width.clamp(PARTS_ALONG_ROWS * lanes, MAX_PLAIN_PARTS * lanes)
        }
        _ if !has_loop && !has_barriers => MAX_PLAIN_PARTS * lanes,
        _ => MAX_THREADS,
    };
    let mut parts = isa.registers().checked_div(narrow.registers).unwrap_or(MAX_PARTS as usize);
    if narrow.has_ragged_loop {
        parts = parts.min(MAX_RAGGED_PARTS);
    }
    for_cache.min((parts * isa.lanes()) as u32)
}

/// The sizes that a gang may have, from the least.
fn widths(blocks: Blocks, least: u32, isa: Isa) -> Vec<u32> {
    let shape = match blocks {
        Blocks::Exactly(shape) => shape,
        Blocks::WholeWarps => return distinct([least, MAX_GATHERING_GANG.max(least), WARP as u32]),
        Blocks::Any => return vec![least],
    };
    let threads = shape.iter().product::<u32>().next_multiple_of(least);
    let most = MAX_PARTS * isa.lanes() as u32;
    // Positions stay simple if gangs do not cut rows at changing places.
    let suits_rows =
        |gang: u32| shape[1] * shape[2] == 1 || gang.is_multiple_of(shape[0]) || shape[0].is_multiple_of(gang);
    let is_useful = |&gang: &u32| {
        gang == least || gang == threads || (threads.is_multiple_of(gang) && suits_rows(gang) && gang <= most / 2)
    };
    (least..=threads.min(most)).step_by(least as usize).filter(is_useful).collect()
}

//! The cost model: chooses how many threads run in lockstep, by printing the kernel at a few widths.
//!
//! A wider gang shares more scalar work and loads and hides more latency, and one that is the whole
//! block needs no barriers. But it takes more registers, wastes more lanes and compiles for longer.
//!
//! A gain below is the time without the rule over the time with it, for the kernels of `benches/kernels` whose code
//! the rule changes. They were measured on two Zen 3 cores with AVX2, where differences under 1.2x are noise.

use gpu_core::Result;
use gpu_lang::ir::{Function, Module};
use gpu_lang::passes;

use super::analysis::Analysed;
use super::analysis::indices::run_breakers;
use super::analysis::rows::keep_rows;
use super::analysis::strips::make_strips;
use super::print::{Emitted, Measures, Plan, WARP, distinct, print};
use super::shape::{Blocks, MAX_THREADS, Request};
use crate::Isa;

/// The weight of code that is worth its time to compile, which is then about half a second.
/// Gain over a quarter of it: 1.09x over 22 kernels, and 1.9x on `reduce`.
const BUDGET: usize = 2400;
/// The weight up to which the narrowest gang still gets forks, and a kernel still gets strips or keeps its rows.
/// Forks gain 1.6x over 19 kernels. Strips gain 3.5x on `matvec` and 2.3x on `row_softmax`, and kept rows 5x on `kmeans`.
const SPECIALISED_BUDGET: usize = 2 * BUDGET;
/// A longer kernel takes the shim route.
const MAX_OPERATIONS: usize = 30_000;

/// The widest gang for a kernel whose main loop gathers. Each lane is then a stream of its own, and a set of the cache
/// holds only so many lines. Gain: 1.8x on `matvec`.
const MAX_GATHERING_GANG: u32 = 16;
/// The same where the rows are kept, so that they are gathered only once. They then have to fit the first cache.
const MAX_ROW_KEEPING_GANG: u32 = 32;
/// The widest gang that is guessed to stay within a row. A wider one would too often be wrong.
/// Guesses gain 2.5x on `life`.
const MAX_GUESSING_GANG: u32 = 16;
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

/// Prints the variant of a kernel that is expected to be fastest.
pub(super) fn emit(
    module: &Module,
    variable_offsets: &[u64],
    mut function: Function,
    request: Request,
    isa: Isa,
) -> Emitted {
    let analyse = |function| Analysed::new(module, request.entry, variable_offsets, function);
    let mut kernel = analyse(function.clone());
    let mut best = emit_best(&kernel, request, isa, MAX_GATHERING_GANG);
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

/// Takes the widest gang that suits the kernel and stays within the budget.
fn emit_best(kernel: &Analysed<'_>, request: Request, isa: Isa, gathering_gang: u32) -> Emitted {
    let attempt = |gang: u32, forks: bool| {
        let plan = Plan { isa, blocks: request.blocks, assumes_no_wrap: request.assumes_no_wrap, gang, forks };
        print(kernel.in_regions.as_ref().filter(|_| plan.gangs() > 1).unwrap_or(&kernel.whole), plan)
    };
    let narrowest = if kernel.needs_whole_warps { WARP } else { isa.lanes() } as u32;
    let forks = request.blocks != Blocks::Any;
    let narrow = attempt(narrowest, forks);
    if forks && narrow.measures.weight > SPECIALISED_BUDGET {
        return attempt(narrowest, false);
    }
    if kernel.retries {
        return narrow;
    }

    let widths = widths(request.blocks, narrowest, isa);
    let limit = widest_suitable(&narrow.measures, kernel.in_regions.is_some(), request.blocks, isa, gathering_gang);
    let limit = if kernel.whole.guesses.is_empty() { limit } else { limit.min(MAX_GUESSING_GANG) };
    let mut weight_per_thread = narrow.measures.weight as f32 / narrowest as f32;
    for &gang in widths[1..].iter().rev().filter(|&&gang| gang <= limit) {
        let slack = if Some(&gang) == widths.last() { WIDEST_ESTIMATE_SLACK } else { ESTIMATE_SLACK };
        if weight_per_thread * gang as f32 > BUDGET as f32 * slack {
            continue;
        }
        let wide = attempt(gang, forks);
        if wide.measures.weight <= BUDGET {
            return wide;
        }
        weight_per_thread = weight_per_thread.max(OVERWEIGHT_PENALTY * wide.measures.weight as f32 / gang as f32);
    }
    narrow
}

/// The widest gang that the cache and the registers allow, by what the narrowest has shown.
fn widest_suitable(narrow: &Measures, has_barriers: bool, blocks: Blocks, isa: Isa, gathering_gang: u32) -> u32 {
    let has_loop = narrow.deepest_nest > 0;
    let gathers_in_main_loop = has_loop && narrow.deepest_gathering_nest >= narrow.deepest_nest;
    let for_cache = match blocks.shape() {
        _ if gathers_in_main_loop => gathering_gang,
        Some([width, ..]) if has_loop && !has_barriers => (MAX_ROWS * width).max(MIN_ROW_LIMIT),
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

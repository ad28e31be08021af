//! Prints a kernel as one C++ function, under a [`Plan`].
//!
//! Printing runs the kernel symbolically. While each lane of a value is a constant away from a few scalars, only those
//! scalars are computed, and the constants show whether a load is contiguous, strided or a gather. That depends on the
//! gang's size and on the code printed so far, so it cannot be a pass of its own.
//!
//! `emitter` runs straight-line code, `control` and `loops` turn branches into masks, and `regions` turns barriers into
//! loops over a block's gangs. `serial` runs a loop one thread at a time. `lanes`, `scalar` and `variables` follow what
//! each lane holds, and `guesses` keeps that simple where it can. From that, `loads` and `stores` choose how memory is
//! touched, and `prefetch` asks for it early. `idioms` and `bytes` know shorter forms of some arithmetic. `code` holds the
//! lines.

mod arithmetic;
mod bytes;
mod code;
mod control;
mod edges;
mod effects;
mod emitter;
mod gathers;
mod guesses;
mod idioms;
mod lanes;
mod loads;
mod loops;
mod mirror;
mod prefetch;
mod regions;
mod scalar;
mod serial;
mod spelling;
mod stores;
mod variables;
mod warp;

use std::collections::BTreeSet;
use std::fmt::Write;

use gpu_lang::Place;
use gpu_lang::ir::Value;
use rustc_hash::FxHashSet;

use self::emitter::{Assumptions, Emitter};
pub(super) use self::emitter::{FAR_ROWS, ROUNDS_PER_LOOP};
pub(super) use self::lanes::distinct;
use self::variables::Shape;
pub(super) use self::warp::WARP;
use super::analysis::Kernel;
use super::shape::{Blocks, MAX_THREADS};
use crate::Isa;

/// After this many passes, every variable is assumed to differ between lanes, so that the passes end.
const MAX_SPECULATIVE_PASSES: usize = 24;
/// A gang's saved variables start on a cache line.
const CACHE_LINE: u64 = 64;

/// The choices that one emission is made under.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) isa: Isa,
    pub(super) blocks: Blocks,
    /// Whether indices may be assumed not to wrap, which holds for buffers below some size.
    pub(super) assumes_no_wrap: bool,
    /// The threads of a gang.
    pub(super) gang: u32,
    /// Whether code under a mask gets a second copy for when all its lanes are on.
    pub(super) forks: bool,
    pub(super) order: Order,
    /// Whether a gang that has had no effect yet may hand its threads to a narrower copy of the kernel.
    pub(super) has_fallback: bool,
}

/// The order in which the gangs of a range of blocks run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// A block at a time.
    Blocks,
    /// One gang of each block along a row of the grid, and then the next. Memory is then read in long runs.
    Rows,
    /// Each lane is a block, whose threads the kernel goes through itself.
    Abreast,
    /// The code is another's fallback, and is told which to run.
    Fallback,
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
    /// Statements of a function of a `Range* range`.
    text: String,
    pub(super) gang: u32,
    /// The blocks that it runs at once.
    pub(super) group: u32,
    /// The fields of its `TallyCode`.
    pub(super) tally: String,
    streams: bool,
    pub(super) scratch_bytes: u64,
    /// A launch with a buffer of this many bytes needs other code, since its indices might wrap.
    pub(super) buffer_limit: u64,
    pub(super) remarks: BTreeSet<(Place, &'static str)>,
    pub(super) measures: Measures,
}

impl Emitted {
    /// Adds the `fallback` that this calls.
    pub(super) fn with_fallback(mut self, fallback: &Self) -> Self {
        self.text = format!("  __GPU_BEGIN_FALLBACK {{\n{}  }};\n{}", fallback.text, self.text);
        self.streams |= fallback.streams;
        self.scratch_bytes = self.scratch_bytes.max(fallback.scratch_bytes);
        self.buffer_limit = self.buffer_limit.min(fallback.buffer_limit);
        self.measures.weight += fallback.measures.weight;
        self
    }

    /// The whole body of its function.
    pub(super) fn body(&self) -> String {
        format!("{}{}", self.text, if self.streams { "  finish_streams(range);\n" } else { "" })
    }
}

/// What printing has found out about the code, for the cost model.
#[derive(Default)]
pub(super) struct Measures {
    /// How long it takes to compile, in simple lines.
    pub(super) weight: usize,
    /// The most registers that one part needs in an innermost loop.
    pub(super) registers: usize,
    /// Whether lanes leave some loop after different numbers of passes, which depend on data.
    pub(super) has_ragged_loop: bool,
    /// The most loops inside one another, and the most of a nest that gathers.
    pub(super) deepest_nest: usize,
    pub(super) deepest_gathering_nest: usize,
    /// The accesses to buffers whose lanes are far apart, and how often one has been printed.
    pub(super) gathers: FxHashSet<Value>,
    pub(super) far_accesses: usize,
    /// Those of them in which each lane is a stream of its own, so far from the others that they compete for the cache.
    pub(super) far_streams: usize,
    pub(super) deepest_streaming_nest: usize,
    /// The accesses to shared memory and locals that go lane by lane, and those to buffers. One in a loop counts for more.
    pub(super) private_lane_work: u64,
    pub(super) buffer_lane_work: u64,
    /// Whether it calls its fallback.
    pub(super) falls_back: bool,
    /// The accesses to any memory that go lane by lane.
    lane_by_lane: FxHashSet<Value>,
}

/// Makes passes until one finds its assumptions right.
pub(super) fn print(kernel: &Kernel<'_>, plan: Plan) -> Emitted {
    let mut assumed = Assumptions::default();
    let mut pass = 0;
    loop {
        pass += 1;
        if pass == MAX_SPECULATIVE_PASSES {
            let counts: Vec<_> = kernel.counts.values().collect();
            let variables = kernel.function.variables.iter().map(|(variable, _)| variable);
            assumed.shapes.extend(
                variables.filter(|variable| !counts.contains(&variable)).map(|variable| (variable, Shape::Vectors)),
            );
        }
        assumed.were_wrong = false;
        let mut emitter = Emitter::new(kernel, plan, &mut assumed);
        emitter.each_block();
        if !emitter.assumed.were_wrong {
            return finish(emitter);
        }
    }
}

fn finish(emitter: Emitter<'_>) -> Emitted {
    let plan = emitter.plan;
    let saved = emitter.saved_start();
    let record = emitter.regions.record_bytes.next_multiple_of(CACHE_LINE);
    let mut text = format!("  __GPU_BEGIN_KERNEL({}, {saved}, {record})\n", plan.gang);
    if emitter.lists_threads {
        let _ = writeln!(
            text,
            "  list_threads(scratch, range->block, {});",
            if plan.blocks == Blocks::Any { 1 } else { plan.gang }
        );
    }
    let tally = emitter.kernel.tally.map_or_else(String::new, effects::tally_code);
    let (body, weight) = emitter.code.finish(emitter.module);
    Emitted {
        text: text + &body,
        gang: plan.gang,
        group: if plan.order == Order::Abreast { plan.gang } else { 1 },
        tally,
        streams: emitter.streams,
        scratch_bytes: saved + record * u64::from(plan.gangs()),
        buffer_limit: emitter.buffer_limit,
        remarks: emitter.remarks,
        measures: Measures { weight, ..emitter.measures },
    }
}

//! Runs a plan as a graph, once its launches have stopped changing. On a GPU, launching them in turn takes longer than
//! small kernels do.

use gpu_algo::strided::{Bound, Target};
use gpu_core::{GpuBuffer, Graph, internal};

use super::Session;
use super::pass::{Pass, new_flags};
use super::plan::Plan;
use crate::plan::{Output, Program, Role, Storage};
use crate::value::allocate;
use crate::{Result, Value};

/// A graph costs a copy for each input and output. It is worth that with this many launches for each.
const LAUNCHES_FOR_A_COPY: usize = 3;
/// About as many replays as save the time that recording took.
const REPLAYS_TO_PAY: usize = 8;
/// A storage whose size may change gets an eighth more, in steps of this many bytes.
const ROOM_STEP: usize = 4096;

/// A plan's graph, and what decides when to record one.
#[derive(Default)]
pub(super) struct Replays {
    recorded: Option<Recorded>,
    /// How many runs in a row have had the launches of the one before, but no graph that served.
    steady_runs: usize,
    /// How many of those it lets pass. That grows while graphs do not pay, as when two texts are decoded in turn.
    patience: usize,
}

struct Recorded {
    graph: Graph,
    /// Each step as the graph has it now.
    bounds: Vec<Option<Bound>>,
    /// The bytes that each storage has room for.
    room: Vec<usize>,
    /// Those of the storages that are no temporaries.
    buffers: Vec<Option<GpuBuffer>>,
    flags: Option<GpuBuffer<u32>>,
    replays: usize,
}

/// Whether a storage's elements come into each run, or leave it.
fn is_port(storage: &Storage) -> bool {
    storage.is_used && matches!(storage.role, Role::Input(_) | Role::Varying(_) | Role::Output)
}

fn is_worth_a_graph(program: &Program) -> bool {
    let copies = program.storages.iter().filter(|storage| is_port(storage)).count() - program.caches.len();
    program.steps.iter().filter(|step| !step.is_spare).count() >= LAUNCHES_FOR_A_COPY * copies
}

impl Recorded {
    fn serves(&self, plan: &Plan, pass: &Pass<'_>, sizes: &[usize]) -> bool {
        let program = &plan.planned.program;
        let mut storages = program.storages.iter().zip(sizes.iter().zip(&self.room));
        let mut caches = program.caches.iter().zip(&pass.caches);
        let mut bounds =
            self.bounds.iter().zip(&plan.launches).filter_map(|(own, now)| own.as_ref().zip(now.bound.as_ref()));
        // A cache has all of its buffer, so one that overlaps is the same.
        caches.all(|(cache, now)| self.buffers[cache.storage].as_ref().is_some_and(|own| own.overlaps(&now.buffer)))
            && storages.all(|(storage, (size, room))| !storage.is_used || size <= room)
            && bounds.all(|(own, now)| own.has_launch_of(now))
    }
}

impl Session {
    /// Queues a bound plan as a graph, unless it returns false. `is_steady` is what binding it returned.
    pub(super) async fn replay(&mut self, plan: &mut Plan, pass: &mut Pass<'_>, is_steady: bool) -> Result<bool> {
        if self.target() == Target::Host || self.timings.is_some() || !is_worth_a_graph(&plan.planned.program) {
            return Ok(false);
        }
        let sizes = pass.sizes(&plan.planned.program);
        // It is put back only once it has run, so that an error leaves no graph half updated.
        let mut recorded = match plan.replays.recorded.take() {
            Some(recorded) if recorded.serves(plan, pass, &sizes) => recorded,
            other => {
                let replays = &mut plan.replays;
                replays.steady_runs = if is_steady { replays.steady_runs + 1 } else { 0 };
                if let Some(old) = other {
                    replays.patience = if old.replays < REPLAYS_TO_PAY { 2 * replays.patience + 1 } else { 0 };
                }
                if replays.steady_runs <= replays.patience {
                    return Ok(false);
                }
                self.record(plan, pass, &sizes)?
            }
        };
        self.run_recorded(&mut recorded, plan, pass, &sizes).await?;
        recorded.replays += 1;
        plan.replays.steady_runs = 0;
        plan.replays.recorded = Some(recorded);
        Ok(true)
    }

    fn record(&self, plan: &Plan, pass: &mut Pass<'_>, sizes: &[usize]) -> Result<Recorded> {
        let program = &plan.planned.program;
        let room = |(storage, &size): (&Storage, &usize)| match storage.len.fixed() {
            Some(_) => size,
            None => size.saturating_add(size / 8).checked_next_multiple_of(ROOM_STEP).unwrap_or(size),
        };
        let room = Vec::from_iter(program.storages.iter().zip(sizes).map(room));
        for (index, storage) in program.storages.iter().enumerate() {
            if is_port(storage) && pass.buffers[index].is_none() {
                pass.buffers[index] = Some(allocate(&self.gpu, room[index])?);
            }
        }
        let buffers = pass.buffers.clone();
        pass.flags = new_flags(&self.gpu, program)?;

        let builder = self.gpu.graph();
        pass.queue(&builder, plan, &room, |_, launch| launch())?;
        let bounds = plan.launches.iter().zip(&program.steps);
        let bounds = bounds.map(|(launched, step)| launched.bound.clone().filter(|_| !step.is_spare)).collect();
        Ok(Recorded { graph: builder.finish()?, bounds, room, buffers, flags: pass.flags.clone(), replays: 0 })
    }

    async fn run_recorded(
        &mut self,
        recorded: &mut Recorded,
        plan: &Plan,
        pass: &mut Pass<'_>,
        sizes: &[usize],
    ) -> Result<()> {
        let program = &plan.planned.program;
        let mut writes = Vec::new();
        for ((storage, buffer), &size) in program.storages.iter().zip(&recorded.buffers).zip(sizes) {
            let (Some(value), Some(buffer)) = (pass.given_value(storage)?, buffer) else { continue };
            match value {
                Value::Host(tensor) => writes.push((buffer.slice(..size)?, tensor)),
                other => buffer.slice(..size)?.copy_from(&self.dense(&other).await?.buffer.slice(..size)?)?,
            }
        }
        internal::write_all(&Vec::from_iter(writes.iter().map(|(buffer, tensor)| (buffer, tensor.bytes()))))?;
        for (own, now) in recorded.bounds.iter_mut().zip(&plan.launches) {
            if let Some((own, now)) = own.as_mut().zip(now.bound.as_ref()).filter(|(own, _)| !own.suits(&pass.values)) {
                // SAFETY: the graph serves this run, so it has the same launches, and buffers that are long enough.
                unsafe { own.update(&recorded.graph, now) }?;
            }
        }
        recorded.graph.replay()?;
        pass.flags.clone_from(&recorded.flags);

        // The next replay overwrites the outputs. A model's own stage is not run again before the host has read them.
        let needs_copies = !self.ends_on_host(pass.network);
        for output in &program.outputs {
            let Output::Stored { storage, .. } = *output else { continue };
            let is_cache = program.caches.iter().any(|cache| cache.storage == storage);
            let mut buffer = recorded.buffers[storage].clone().expect("an output has a buffer");
            if needs_copies && !is_cache {
                let own = std::mem::replace(&mut buffer, allocate(&self.gpu, sizes[storage])?);
                buffer.slice(..sizes[storage])?.copy_from(&own.slice(..sizes[storage])?)?;
            }
            pass.buffers[storage] = Some(buffer);
        }
        Ok(())
    }
}

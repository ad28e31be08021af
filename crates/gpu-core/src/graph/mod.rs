//! Graphs: work that is recorded once and replayed cheaply.
//!
//! A graph is our own recording, never a driver's capture. When it is finished its `memory` is planned,
//! a `schedule` is read off what each `node` touches, and the backend is given the result as steps.

mod builder;
mod capture;
mod control;
mod dot;
mod interpret;
mod memory;
mod node;
mod rebind;
mod record;
mod schedule;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

pub use self::builder::GraphBuilder;
pub(crate) use self::capture::Captures;
pub use self::memory::MemoryPlan;
use self::node::{Node, View};
use self::record::{Draft, Resource};
pub(crate) use self::record::{Purpose, Recording};
use self::schedule::Scheduler;
use crate::allocation::Allocation;
use crate::backend::{Action, Operation, Replay, Step, lock};
use crate::module::Loaded;
use crate::stats::Counted;
use crate::timeline::{Reach, Submission};
use crate::uses::Uses;
use crate::work::Access;
use crate::{Error, Gpu, GpuBuffer, Result, Stream};

/// Recorded work that is ready to replay. Clones are the same graph.
///
/// It keeps its buffers and kernels alive. Its nodes take effect as if in the order they were recorded,
/// though on CUDA those that share nothing may overlap. Replays of one graph never do.
#[derive(Clone)]
pub struct Graph(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    plan: MemoryPlan,
    gpu: Gpu,
    _counted: Counted,
}

struct State {
    nodes: Vec<Node>,
    views: Vec<View>,
    resources: Vec<Resource>,
    /// What each view stands for now.
    buffers: Vec<GpuBuffer>,
    steps: Vec<Step>,
    /// The steps that have changed since the device saw them.
    changed: BTreeSet<usize>,
    /// The device's count of exposures when the graph was scheduled, if its buffers are the same since.
    scheduled: Option<usize>,
    needs: Needs,
    /// Absent until the device has seen the steps as they are now linked.
    replay: Option<Option<Box<dyn Replay>>>,
    replays: Uses,
    alarms: Vec<(GpuBuffer<u32>, Arc<[String]>)>,
}

/// What a replay uses, with each thing listed once.
#[derive(Default)]
struct Needs {
    allocations: Vec<(Arc<Allocation>, Access)>,
    modules: Vec<Arc<Loaded>>,
    reach: Option<Reach>,
}

impl Graph {
    fn new(gpu: &Gpu, draft: Draft) -> Result<Self> {
        let _span = tracing::debug_span!("finish_graph", nodes = draft.nodes.len()).entered();
        let (plan, homes) = memory::place(gpu, &draft)?;
        let Draft { nodes, views, resources, alarms, .. } = draft;
        let buffer = |view: &View| GpuBuffer::new(homes[view.resource].clone(), view.offset, view.bytes);
        let buffers: Vec<_> = views.iter().map(buffer).collect();
        let step = |node: &Node| Ok(Step { action: node.work.lower(&buffers)?, end: node.end, after: Vec::new() });
        let steps = nodes.iter().map(step).collect::<Result<_>>()?;
        let (changed, needs, replays) = Default::default();
        let mut state = State {
            nodes,
            views,
            resources,
            buffers,
            steps,
            changed,
            scheduled: None,
            needs,
            replay: None,
            replays,
            alarms,
        };
        let hold = gpu.timeline().hold()?;
        state.prepare(gpu)?;
        drop(hold);
        Ok(Self(Arc::new(Shared {
            state: Mutex::new(state),
            plan,
            gpu: gpu.clone(),
            _counted: gpu.handles().graphs.add(),
        })))
    }

    /// The device that it runs on.
    pub fn gpu(&self) -> &Gpu {
        &self.0.gpu
    }

    /// Queues all its work on the default stream.
    pub fn replay(&self) -> Result<()> {
        self.gpu().default_stream().replay(self)
    }

    /// Where its temporaries and scalars are.
    pub fn memory_plan(&self) -> &MemoryPlan {
        &self.0.plan
    }

    /// Its nodes, with what they read, write and wait for, as input for Graphviz's `dot`.
    pub fn to_dot(&self) -> String {
        let mut state = lock(&self.0.state);
        state.schedule(self.gpu());
        state.to_dot()
    }
}

impl Stream {
    /// Queues all of a graph's work. A kernel's fault may end the replay early.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        let (gpu, queue) = (self.gpu(), self.queue("hold another graph")?);
        if graph.gpu() != gpu {
            return Err(Error::Graph("the graph belongs to another device than the stream".to_owned()));
        }
        let mut state = lock(&graph.0.state);
        let _span = tracing::trace_span!("replay", nodes = state.nodes.len(), queue).entered();
        let mut submission = gpu.timeline().begin(queue)?;
        state.prepare(gpu)?;
        state.enlist(&mut submission)?;
        // SAFETY: all that the steps use is live and stamped, and the graph's own stamp orders its replays.
        let result = unsafe {
            match state.replay.as_ref().and_then(Option::as_ref) {
                Some(replay) => replay.launch(queue),
                None => interpret::run(&submission, &state.steps, 0..state.steps.len()),
            }
        };
        submission.defer_fault(result)?;
        if gpu.timeline().traits.runs_at_once {
            for (allocation, _) in state.needs.allocations.iter().filter(|(_, access)| *access != Access::Read) {
                let culprit = || "a kernel of a graph wrote outside its argument".to_owned();
                // SAFETY: the submission has touched the allocation.
                submission.defer_fault(unsafe { allocation.check_overrun(culprit) })?;
            }
        }
        for (raised, messages) in &state.alarms {
            let to = self.enlist(&mut submission, &raised.bytes(), Access::Write)?;
            // SAFETY: the scalar is live, and the submission is a use of it.
            unsafe {
                submission.arm(to.address, messages.clone(), submission.stamp())?;
                submission.operate(&Operation::Fill { to, pattern: 0, width: 4 })?;
            }
        }
        if state.alarms.is_empty() { Ok(()) } else { submission.mark().map(drop) }
    }
}

impl State {
    /// Checks that nothing was released, and brings the device's copy up to date. The caller holds its lock.
    fn prepare(&mut self, gpu: &Gpu) -> Result<()> {
        self.schedule(gpu);
        self.needs.allocations.iter().try_for_each(|(allocation, _)| allocation.check_live())?;
        if !self.needs.modules.iter().all(|module| module.is_live()) {
            return Err(Error::Released("module"));
        }
        if !self.changed.is_empty() {
            let changed = Vec::from_iter(std::mem::take(&mut self.changed));
            // SAFETY: the steps were checked when they were made, and all that they use is live.
            let is_updated = |replay: &mut Box<dyn Replay>| unsafe { replay.update(&self.steps, &changed) };
            if !self.replay.as_mut().is_some_and(|replay| replay.as_mut().is_none_or(is_updated)) {
                self.retire_replay(gpu);
            }
        }
        if self.replay.is_none() {
            let timeline = gpu.timeline();
            let is_stepwise = self.steps.is_empty() || timeline.trace.is_on();
            // SAFETY: as above.
            let replay = if is_stepwise { None } else { unsafe { timeline.device.instantiate(&self.steps) }? };
            for step in self.steps.iter().filter(|_| replay.is_none()) {
                if let Action::Launch(call) = &step.action {
                    // SAFETY: as above.
                    unsafe { call.function.prepare(&call.launch, call.args(), &call.lengths) }?;
                }
            }
            self.replay = Some(replay);
        }
        Ok(())
    }

    /// A new buffer may alias another, and a new address may be hidden in one, so either links the nodes afresh.
    fn schedule(&mut self, gpu: &Gpu) {
        let exposures = gpu.handles().exposures.load(Ordering::Acquire);
        if self.scheduled.replace(exposures) == Some(exposures) {
            return;
        }
        let arena =
            self.resources.iter().find(|resource| resource.purpose == Purpose::Arena).map(|arena| &arena.allocation);
        let edges = Scheduler { nodes: &self.nodes, buffers: &self.buffers, arena }.edges();
        if self.steps.iter().zip(&edges).any(|(step, after)| step.after != *after) {
            self.steps.iter_mut().zip(edges).for_each(|(step, after)| step.after = after);
            self.retire_replay(gpu);
        }
        let (mut allocations, mut modules) = (BTreeMap::new(), BTreeMap::new());
        for Node { work, .. } in &self.nodes {
            modules
                .extend(work.kernel().map(|kernel| (Arc::as_ptr(&kernel.module.loaded), kernel.module.loaded.clone())));
            for touch in work.touches() {
                let allocation = &self.buffers[touch.view].allocation;
                let entry =
                    allocations.entry(Arc::as_ptr(allocation)).or_insert_with(|| (allocation.clone(), touch.access));
                entry.1 = entry.1.max(touch.access);
            }
        }
        let reach = self.nodes.iter().map(|node| node.work.reach()).max();
        self.needs =
            Needs { allocations: allocations.into_values().collect(), modules: modules.into_values().collect(), reach };
    }

    fn enlist(&self, submission: &mut Submission<'_>) -> Result<()> {
        submission.order(&self.replays, Access::Write)?;
        submission.reach(self.needs.reach.unwrap_or(Reach::Named))?;
        let mut variables = self.needs.modules.iter().filter_map(|module| module.variables.as_ref());
        variables.try_for_each(|variables| submission.order(variables, Access::Write))?;
        self.needs.allocations.iter().try_for_each(|(allocation, access)| submission.touch(allocation, *access))
    }

    fn retire_replay(&mut self, gpu: &Gpu) {
        if let Some(replay) = self.replay.take().flatten() {
            gpu.timeline().retire(self.replays.all(), replay);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        lock(&self.state).retire_replay(&self.gpu);
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} nodes on {:?})", lock(&self.0.state).nodes.len(), self.gpu())
    }
}

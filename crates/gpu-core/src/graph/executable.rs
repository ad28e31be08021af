//! A graph that is ready to replay.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use gpu_source::{Error, Result};

use super::node::{Node, View};
use super::record::{Draft, Resource};
use super::schedule::Scheduler;
use super::{MemoryPlan, Purpose, interpret, memory};
use crate::backend::{Access, Action, Operation, Queue, Replay, Step};
use crate::code::Loaded;
use crate::memory::{Allocation, Counted, Engine, Lender, Span};
use crate::order::{Reach, Submission, Uses};
use crate::support::lock;

/// A finished graph, whose memory is placed and whose steps the device has prepared.
pub(crate) struct Executable {
    pub(super) state: Mutex<State>,
    pub(crate) plan: MemoryPlan,
    engine: Arc<Engine>,
    _counted: Counted,
}

pub(super) struct State {
    pub(super) nodes: Vec<Node>,
    pub(super) views: Vec<View>,
    pub(super) resources: Vec<Resource>,
    /// What each view stands for now.
    pub(super) buffers: Vec<Span>,
    pub(super) steps: Vec<Step>,
    /// The nodes that take each input, by its id.
    pub(super) takers: BTreeMap<u64, Vec<usize>>,
    /// The steps that have changed since the device saw them.
    pub(super) changed: BTreeSet<usize>,
    /// The device's count of exposures when the graph was scheduled, if its buffers are the same since.
    pub(super) scheduled: Option<usize>,
    needs: Needs,
    playback: Playback,
    replays: Uses,
    fail_flags: Vec<(Span, Arc<[String]>)>,
}

/// How the steps are queued.
#[derive(Default)]
enum Playback {
    /// The device has not seen the steps as they are now linked.
    #[default]
    Undecided,
    /// One at a time.
    Stepwise,
    /// As a graph of the device's own.
    Native(Box<dyn Replay>),
}

/// What a replay uses, with each thing listed once.
#[derive(Default)]
struct Needs {
    allocations: Vec<(Arc<Allocation>, Access)>,
    modules: Vec<Arc<Loaded>>,
    reach: Option<Reach>,
}

impl Executable {
    pub(crate) fn new(engine: &Arc<Engine>, draft: Draft) -> Result<Self> {
        let _span = tracing::debug_span!("finish_graph", nodes = draft.nodes.len()).entered();
        let (plan, homes) = memory::place(engine, &draft)?;
        let Draft { nodes, views, resources, fail_flags, .. } = draft;
        let buffer = |view: &View| Span::new(homes[view.resource].clone(), view.offset, view.bytes);
        let buffers: Vec<_> = views.iter().map(buffer).collect();
        let step = |node: &Node| Ok(Step { action: node.work.lower(&buffers)?, end: node.end, after: Vec::new() });
        let steps = nodes.iter().map(step).collect::<Result<_>>()?;
        let mut takers = BTreeMap::<_, Vec<_>>::new();
        for (index, node) in nodes.iter().enumerate() {
            for input in node.work.inputs() {
                takers.entry(input).or_default().push(index);
            }
        }
        let changed = Default::default();
        let needs = Default::default();
        let replays = Default::default();
        let mut state = State {
            nodes,
            views,
            resources,
            buffers,
            steps,
            takers,
            changed,
            scheduled: None,
            needs,
            playback: Playback::Undecided,
            replays,
            fail_flags,
        };
        let hold = engine.timeline.hold()?;
        state.prepare(engine)?;
        drop(hold);
        Ok(Self { state: Mutex::new(state), plan, engine: engine.clone(), _counted: engine.handles.graphs.add() })
    }

    /// Queues all its work.
    pub(crate) fn replay(&self, queue: Queue) -> Result<()> {
        let engine = &self.engine;
        let mut state = lock(&self.state);
        let _span = tracing::trace_span!("replay", nodes = state.nodes.len(), queue).entered();
        let mut submission = engine.timeline.begin(queue)?;
        state.prepare(engine)?;
        state.enlist(&mut submission)?;
        // SAFETY: all that the steps use is live and stamped, and the graph's own stamp orders its replays.
        let result = unsafe {
            match &state.playback {
                Playback::Native(replay) => replay.launch(queue),
                _ => interpret::run(&submission, &state.steps, 0..state.steps.len()),
            }
        };
        submission.defer_fault(result)?;
        if engine.timeline.traits.runs_at_once {
            for (allocation, _) in state.needs.allocations.iter().filter(|(_, access)| *access != Access::Read) {
                let culprit = || "a kernel of a graph wrote outside its argument".to_owned();
                // SAFETY: the submission has touched the allocation.
                submission.defer_fault(unsafe { allocation.check_overrun(culprit) })?;
            }
        }
        for (raised, messages) in &state.fail_flags {
            let to = raised.enlist(&mut submission, Access::Write)?;
            // SAFETY: the scalar is live, and the submission is a use of it.
            unsafe {
                submission.arm(to.address, messages.clone(), submission.stamp())?;
                submission.operate(&Operation::Fill { to, pattern: 0, width: 4 })?;
            }
        }
        if state.fail_flags.is_empty() { Ok(()) } else { submission.mark().map(drop) }
    }

    pub(crate) fn node_count(&self) -> usize {
        lock(&self.state).nodes.len()
    }

    pub(crate) fn to_dot(&self) -> String {
        let mut state = lock(&self.state);
        state.schedule(&self.engine);
        state.to_dot()
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        lock(&self.state).retire_replay(&self.engine);
    }
}

impl State {
    /// Checks that nothing was released, and brings the device's copy up to date. The caller holds its lock.
    fn prepare(&mut self, engine: &Arc<Engine>) -> Result<()> {
        self.schedule(engine);
        for (allocation, _) in &self.needs.allocations {
            allocation.check_live()?;
        }
        if !self.needs.modules.iter().all(|module| module.is_live()) {
            return Err(Error::Released("module"));
        }
        if !self.changed.is_empty() {
            let changed = Vec::from_iter(std::mem::take(&mut self.changed));
            let is_current = match &mut self.playback {
                Playback::Undecided => false,
                Playback::Stepwise => true,
                // SAFETY: the steps were checked when they were made, and all that they use is live.
                Playback::Native(replay) => unsafe { replay.update(&self.steps, &changed) },
            };
            if !is_current {
                self.retire_replay(engine);
            }
        }
        if matches!(self.playback, Playback::Undecided) {
            let timeline = &engine.timeline;
            let needs_host =
                |step: &Step| matches!(&step.action, Action::Launch(call) if !call.function.can_be_replayed());
            let is_stepwise = self.steps.is_empty() || timeline.trace.is_on() || self.steps.iter().any(needs_host);
            // SAFETY: as above.
            let replay = if is_stepwise { None } else { unsafe { timeline.device.instantiate(&self.steps) }? };
            for step in self.steps.iter().filter(|_| replay.is_none()) {
                if let Action::Launch(call) = &step.action {
                    // SAFETY: as above.
                    unsafe { call.function.prepare(&call.launch, call.args(), &call.lengths) }?;
                }
            }
            self.playback = replay.map_or(Playback::Stepwise, Playback::Native);
        }
        Ok(())
    }

    /// A new buffer may alias another, and a new address may be hidden in one, so either links the nodes afresh.
    fn schedule(&mut self, engine: &Arc<Engine>) {
        let exposures = engine.handles.exposures.load(Ordering::Acquire);
        if self.scheduled.replace(exposures) == Some(exposures) {
            return;
        }
        let arena =
            self.resources.iter().find(|resource| resource.purpose == Purpose::Arena).map(|arena| &arena.allocation);
        let edges = Scheduler { nodes: &self.nodes, buffers: &self.buffers, arena }.edges();
        if self.steps.iter().zip(&edges).any(|(step, after)| step.after != *after) {
            for (step, after) in self.steps.iter_mut().zip(edges) {
                step.after = after;
            }
            self.retire_replay(engine);
        }
        let mut allocations = BTreeMap::new();
        let mut modules = BTreeMap::new();
        for Node { work, .. } in &self.nodes {
            modules.extend(work.kernel().map(|kernel| (Arc::as_ptr(&kernel.loaded), kernel.loaded.clone())));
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
        let variables = self.needs.modules.iter().filter_map(|module| module.variables.as_ref());
        for variables in variables {
            submission.order(variables, Access::Write)?;
        }
        self.needs.allocations.iter().try_for_each(|(allocation, access)| allocation.touch(submission, *access))
    }

    fn retire_replay(&mut self, engine: &Arc<Engine>) {
        if let Playback::Native(replay) = std::mem::take(&mut self.playback) {
            engine.timeline.retire(self.replays.all(), replay);
        }
    }
}

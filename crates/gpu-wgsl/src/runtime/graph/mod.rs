//! A graph as one submission.
//!
//! Its steps are recorded once, on a `tape`, and `bind` gives that buffers and bind groups of its own.
//! WebGPU has no branches between dispatches, so those in a body are indirect, and a small shader sets
//! their sizes to zero when the condition fails. A loop is its body, over and over.

mod bind;
mod tape;

use std::sync::Arc;

use gpu_core::backend::{Action, Queue, Replay, Step};
use gpu_core::{Error, Result};

use self::bind::{Bound, Command, Dispatch, SLOT_BYTES, Size};
pub(super) use self::tape::{Resize, Tape, Taped};
use super::batch::Recorder;
use super::context::Context;
use super::memory::Range;
use super::operation::Operator;
use super::platform;

/// A replay that unrolls to more commands than this is submitted in parts.
const ONE_SUBMISSION: u64 = 16_384;
/// A process then looks whether a loop has ended, first after this many commands, and then half as often each time.
const FIRST_LOOK: u64 = 128;
/// A browser cannot wait to look, so it runs every round.
const MOST_IN_BROWSER: u64 = 1 << 22;

pub(super) struct WgslGraph {
    context: Arc<Context>,
    bound: Bound,
    is_long: bool,
}

impl WgslGraph {
    pub(super) fn new(context: &Arc<Context>, operator: &Operator, steps: &[Step]) -> Result<Self> {
        let bound = Bound::new(context, Tape::record(context, operator, steps)?)?;
        let length = unrolled(&bound.commands);
        if cfg!(target_family = "wasm") && length > MOST_IN_BROWSER {
            let problem = format!(
                "a browser runs every round of a loop, and this graph's {length} commands are over {MOST_IN_BROWSER}; lower the limit"
            );
            return Err(Error::Graph(problem));
        }
        let has_loop = bound.commands.iter().any(|command| matches!(command, Command::Loop { .. }));
        Ok(Self { context: context.clone(), is_long: has_loop && length > ONE_SUBMISSION, bound })
    }
}

/// What a command counts for. A report that may hold text takes megabytes to read.
fn weight(command: &Command) -> u64 {
    if matches!(command, Command::Report(log) if log.prints()) { 256 } else { 1 }
}

fn unrolled(commands: &[Command]) -> u64 {
    let length = |command: &Command| match command {
        Command::Loop { limit, body, .. } => unrolled(body).saturating_mul((*limit).into()),
        other => weight(other),
    };
    commands.iter().map(length).fold(0, u64::saturating_add)
}

impl Replay for WgslGraph {
    unsafe fn launch(&self, _: Queue) -> Result<()> {
        self.context.loss.check()?;
        let mut player = Player { graph: self, recorder: None, played: 0, patience: FIRST_LOOK };
        let played = player.recorder().read_others_reports().and_then(|()| player.play(&self.bound.commands));
        drop(player);
        self.context.record(|_| played)
    }

    unsafe fn update(&mut self, steps: &[Step], changed: &[usize]) -> bool {
        let take = |&index: &usize| {
            let Action::Launch(call) = &steps[index].action else { return false };
            Tape::record_launch(&self.context, call).is_ok_and(|tape| self.bound.take_parameters(index, &tape))
        };
        changed.iter().all(take) && self.bound.write_parameters(&self.context).is_ok()
    }
}

struct Player<'a> {
    graph: &'a WgslGraph,
    /// Let go of only to wait.
    recorder: Option<Recorder<'a>>,
    /// The commands since the last submission, and how many the next may have.
    played: u64,
    patience: u64,
}

impl<'a> Player<'a> {
    fn recorder(&mut self) -> &mut Recorder<'a> {
        self.recorder.get_or_insert_with(|| self.graph.context.recorder())
    }

    fn play(&mut self, commands: &[Command]) -> Result<()> {
        for command in commands {
            self.played += weight(command);
            match command {
                Command::Dispatch(dispatch) => self.dispatch(dispatch),
                Command::Copy { from, to, start } => self.recorder().copy_words(from, to, *start),
                Command::Clear(range) => self.recorder().clear_words(range),
                Command::Report(log) => self.recorder().reporting(log, |_| Ok(()))?,
                Command::Loop { limit, gate, body } => {
                    for _ in 0..*limit {
                        if self.graph.is_long && self.played >= self.patience && !self.is_open(*gate)? {
                            break;
                        }
                        self.play(body)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, Dispatch { pipeline, group, offset, immediates, size, .. }: &Dispatch) {
        let sizes = &self.graph.bound.sizes;
        match (self.recorder().bound_pass(pipeline, group, *offset, immediates), *size) {
            (Some(pass), Size::Fixed([x, y, z])) => pass.dispatch_workgroups(x, y, z),
            (Some(pass), Size::Slot(slot)) => pass.dispatch_workgroups_indirect(sizes, u64::from(slot) * SLOT_BYTES),
            (None, _) => {}
        }
    }

    /// Submits what there is, and says whether a loop may still be running.
    fn is_open(&mut self, gate: u32) -> Result<bool> {
        (self.played, self.patience) = (0, (self.patience * 2).min(ONE_SUBMISSION / 4));
        if cfg!(target_family = "wasm") {
            self.recorder().submit();
            return Ok(true);
        }
        let state = Range::all_of(self.graph.bound.state.clone());
        let (sender, receiver) = std::sync::mpsc::channel();
        self.recorder()
            .read_back(&state.part(u64::from(gate) * SLOT_BYTES, 4), move |word| _ = sender.send(word != [0; 4]))?;
        self.recorder = None;
        platform::wait(&self.graph.context)?;
        let is_open = receiver.try_recv().unwrap_or(true);
        if !is_open {
            // An inner loop that has ended tells little of the next, and the outer may have ended too.
            self.played = FIRST_LOOK;
            self.patience = FIRST_LOOK;
        }
        Ok(is_open)
    }
}

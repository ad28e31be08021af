//! Notices when every worker of a launch is spinning on memory that none of them will change.

use std::cell::Cell;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use gpu_core::internal::lock;

use super::abi::Waiting;

/// How long, and for how many rounds in which every worker took part, the wait has to last.
const PATIENCE: (Duration, u64) = (Duration::from_secs(2), 1000);

#[derive(Default)]
pub(super) struct StallWatch(Mutex<State>);

#[derive(Default)]
struct State {
    workers: usize,
    /// Each idle worker votes once per round. One that is busy does not, so the round stays open.
    round: u64,
    votes: usize,
    /// When, and in which round, the present standstill was first seen.
    since: Option<(Instant, u64)>,
}

impl State {
    fn restart(&mut self) {
        self.round += 1;
        self.votes = 0;
        self.since = None;
    }
}

/// A worker's presence in the launch.
pub(super) struct Attending<'a>(&'a StallWatch);

impl StallWatch {
    pub(super) fn attend(&self) -> Attending<'_> {
        let mut state = lock(&self.0);
        state.workers += 1;
        state.restart();
        Attending(self)
    }

    pub(super) fn is_hopeless(&self, waiting: Waiting, last_vote: &Cell<u64>) -> bool {
        // The thread being waited for may need this core.
        std::thread::yield_now();
        let mut state = lock(&self.0);
        if waiting != Waiting::StillIdle {
            state.restart();
            return false;
        }
        state.votes += usize::from(last_vote.replace(state.round) != state.round);
        if state.votes < state.workers {
            return false;
        }
        state.round += 1;
        state.votes = 0;
        let round = state.round;
        let (start, first_round) = *state.since.get_or_insert_with(|| (Instant::now(), round));
        start.elapsed() > PATIENCE.0 && round - first_round > PATIENCE.1
    }
}

impl Drop for Attending<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        state.workers -= 1;
        state.restart();
    }
}

//! Asynchronous copies to shared memory, which holds nothing defined until their thread has awaited them.

use std::collections::VecDeque;

use super::access::Spot;
use super::machine::Machine;
use super::races::Touch;
use super::word::Word;

/// A thread's stores that are not complete, the oldest first.
#[derive(Default)]
pub(super) struct Copies {
    /// Each has the number of its group.
    pending: VecDeque<(u64, Spot, Word)>,
    /// The number of the open group.
    committed: u64,
}

impl Machine<'_> {
    pub(super) fn start_copy(&mut self, rank: usize, spot: Spot, word: Word) {
        self.shared.forget(spot.range());
        let copies = &mut self.threads[rank].copies;
        copies.pending.push_back((copies.committed, spot, word));
    }

    pub(super) fn commit_copies(&mut self, rank: usize) {
        self.threads[rank].copies.committed += 1;
    }

    /// Completes all but the newest `spared` groups. Other threads see them only after a barrier.
    pub(super) fn await_copies(&mut self, rank: usize, spared: u64) {
        let end = self.threads[rank].copies.committed.saturating_sub(spared);
        while let Some((_, spot, word)) = self.threads[rank].copies.pending.pop_front_if(|(group, ..)| *group < end) {
            self.witness(rank, spot, Touch::Write, false);
            self.shared.store(spot.range(), word);
        }
    }
}

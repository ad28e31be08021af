//! Barriers, warp operations and lockstep: where threads wait for each other.
//!
//! A thread that has returned no longer counts. One that went round the meeting and worked on after it does.

use std::mem::discriminant;
use std::ops::Range;

use gpu_core::FindingKind;
use gpu_lang::ir::{Op, Type};

use super::machine::{Machine, State, Thread};
use super::order::WARP;
use super::program::{Action, Pc};
use super::report::{Other, Source};
use super::word::Word;

fn lanes_of(ranks: impl IntoIterator<Item = usize>) -> u64 {
    ranks.into_iter().fold(0, |lanes, rank| lanes | 1 << (rank % WARP))
}

impl<'a> Machine<'a> {
    fn op(&self, rank: usize) -> &'a Op {
        match &self.program.code[self.threads[rank].pc as usize].action {
            Action::Op(op) => op,
            _ => &Op::Fence,
        }
    }

    fn those(&self, ranks: Range<usize>, state: State) -> Vec<usize> {
        ranks.filter(|&rank| self.threads[rank].state == state).collect()
    }

    /// Ends a thread's wait with this result.
    fn resume(&mut self, rank: usize, word: Word) {
        let thread = &mut self.threads[rank];
        thread.registers[self.program.code[thread.pc as usize].result.0 as usize] = word;
        thread.pc += 1;
        thread.state = State::Ready;
        thread.last_effect = None;
    }

    /// The access that an ended thread made beyond the meeting that `waiter` is at, where the two would have rejoined.
    fn went_round(&self, ended: &Thread, waiter: &Thread) -> Option<Pc> {
        let pc = waiter.pc;
        let effect = ended.last_effect.filter(|&effect| effect > waiter.pc)?;
        let parts_them =
            |&[start, middle, end]: &[Pc; 3]| (start..middle).contains(&pc) && (middle..end).contains(&effect);
        let returned_in_earlier_round = |(index, body): (usize, &Range<Pc>)| {
            body.contains(&pc) && body.contains(&effect) && ended.rounds[index] < waiter.rounds[index]
        };
        let is_before = self.program.loops.iter().enumerate().any(returned_in_earlier_round);
        (!is_before && !self.program.branches.iter().any(parts_them)).then_some(effect)
    }

    /// The first thread of `ranks` that keeps away from the meeting that `rank` is at.
    fn absentee(&self, rank: usize, ranks: impl IntoIterator<Item = usize>) -> Option<Other> {
        ranks.into_iter().find_map(|other| match self.threads[other].state {
            State::Ended => Some(self.other(
                other,
                self.went_round(&self.threads[other], &self.threads[rank])?,
                "goes on here without it",
            )),
            _ => Some(self.other(other, self.threads[other].pc, "waits here")),
        })
    }

    fn mask(&self, rank: usize) -> Word {
        match *self.op(rank) {
            Op::WarpBarrier(mask) | Op::Shuffle { mask, .. } | Op::Ballot { mask, .. } | Op::Match { mask, .. } => {
                self.word(rank, mask)
            }
            _ => Word::new(Type::I32, 0),
        }
    }

    /// The lanes that wait as `rank` does, and those that its mask names besides.
    fn party(&self, warp: Range<usize>, rank: usize) -> (Vec<usize>, Vec<usize>) {
        let mask = self.mask(rank).bits;
        let kind = discriminant(self.op(rank));
        let is_present = |&other: &usize| {
            self.threads[other].state == State::AtWarpOperation
                && (discriminant(self.op(other)), self.mask(other).bits) == (kind, mask)
        };
        warp.filter(|other| is_present(other) || mask >> (other % WARP) & 1 == 1).partition(is_present)
    }

    /// Completes each operation whose lanes are all there, and says whether there was one.
    pub(super) fn finish_warp_operations(&mut self, warp: Range<usize>) -> bool {
        let mut has_met = false;
        for rank in warp.clone() {
            if self.threads[rank].state == State::AtWarpOperation {
                let (present, absent) = self.party(warp.clone(), rank);
                if absent.iter().all(|&other| self.threads[other].state == State::Ended) {
                    self.exchange(warp.clone(), &present, &absent);
                    has_met = true;
                }
            }
        }
        has_met
    }

    fn exchange(&mut self, warp: Range<usize>, present: &[usize], absent: &[usize]) {
        let first = present[0];
        let mask = self.mask(present[0]);
        let bits = mask.bits;
        if mask.unset != 0 {
            self.report_unset(first, mask, "is a warp's mask");
        } else if let Some(&rank) = present.iter().find(|&&rank| bits >> (rank % WARP) & 1 == 0) {
            let problem = |_: &Self| format!("is lane {}, which its own mask {bits:#010x} leaves out", rank % WARP);
            self.report(rank, FindingKind::Mask, None, problem);
        } else if let Some(other) = self.absentee(first, absent.iter().copied()) {
            let problem = |_: &Self| {
                format!(
                    "has the mask {bits:#010x}, but the lanes that come are {:#010x}",
                    lanes_of(present.iter().copied())
                )
            };
            self.report(first, FindingKind::Mask, Some(other), problem);
        }
        let mut offers = [None; WARP];
        for &rank in present {
            offers[rank % WARP] = match *self.op(rank) {
                Op::Shuffle { value, .. } => Some(self.word(rank, value)),
                Op::Ballot { vote: value, .. } | Op::Match { value, .. } => {
                    Some(Word::new(Type::I32, self.used(rank, value, "is a vote")))
                }
                _ => None,
            };
        }
        let offering = |bits| lanes_of((0..WARP).filter(|&lane| offers[lane].is_some_and(|word| word.bits == bits)));
        for &rank in present {
            let result = match *self.op(rank) {
                Op::Shuffle { lane, .. } => {
                    let lane = self.used(rank, lane, "picks a lane") as usize % WARP;
                    offers[lane].unwrap_or_else(|| Word::unset(Type::I32, self.origin(rank, Source::Lane(lane))))
                }
                Op::Match { value, .. } => Word::new(Type::I32, offering(self.word(rank, value).bits)),
                _ => Word::new(Type::I32, offering(1)),
            };
            self.resume(rank, result);
        }
        if present.len() + absent.len() == warp.len() { self.order.meet(warp) } else { self.order.meet_lanes(present) }
    }

    /// Lets the lanes that are furthest behind take one instruction together, and says whether there were any.
    pub(super) fn advance_lockstep(&mut self, warp: Range<usize>) -> bool {
        let mut lanes = self.those(warp.clone(), State::AwaitsLockstep);
        let Some(pc) = lanes.iter().map(|&rank| self.threads[rank].pc).min() else { return false };
        lanes.retain(|&rank| self.threads[rank].pc == pc);
        if matches!(self.op(lanes[0]), Op::Load { .. } | Op::Store { .. }) {
            self.order.meet(warp);
        }
        for &rank in &lanes {
            if *self.op(rank) == Op::ActiveMask {
                self.resume(rank, Word::new(Type::I32, lanes_of(lanes.iter().copied())));
            } else {
                (self.threads[rank].state, self.threads[rank].is_in_step) = (State::Ready, true);
            }
        }
        true
    }

    /// Opens the barrier of each tile whose threads are all there, and says whether there was one.
    pub(super) fn open_tile_barriers(&mut self) -> bool {
        let count = self.threads.len();
        let mut has_opened = false;
        for warp in (0..count).step_by(WARP) {
            let Some(rank) = (warp..count.min(warp + WARP)).find(|&rank| self.threads[rank].state != State::Ended)
            else {
                continue;
            };
            let (State::AtBarrier, &Op::TileBarrier(size)) = (self.threads[rank].state, self.op(rank)) else {
                continue;
            };
            let size = (self.word(rank, size).bits as usize).max(WARP);
            let tile = rank / size * size..count.min((rank / size + 1) * size);
            let is_there = |other: usize| match self.threads[other].state {
                State::AtBarrier => matches!(self.op(other), Op::TileBarrier(_)),
                state => state == State::Ended,
            };
            if tile.clone().all(is_there) {
                self.open_barrier(tile);
                has_opened = true;
            }
        }
        has_opened
    }

    /// No thread can go on: either all are at a barrier, or a mask names a lane that will never come.
    pub(super) fn break_deadlock(&mut self) {
        let all = 0..self.threads.len();
        let Some(&rank) = self.those(all.clone(), State::AtWarpOperation).first() else {
            return self.open_barrier(all);
        };
        let warp = rank / WARP * WARP..all.end.min((rank / WARP + 1) * WARP);
        let (present, absent) = self.party(warp.clone(), rank);
        self.exchange(warp, &present, &absent);
    }

    fn open_barrier(&mut self, ranks: Range<usize>) {
        let present = self.those(ranks.clone(), State::AtBarrier);
        let Some(&first) = present.iter().min_by_key(|&&rank| self.threads[rank].pc) else { return };
        let is_elsewhere =
            |&rank: &usize| self.threads[rank].state == State::Ended || self.threads[rank].pc != self.threads[first].pc;
        let absent: Vec<_> = ranks.clone().filter(is_elsewhere).collect();
        if let Some(other) = self.absentee(first, absent.iter().copied()) {
            let problem = |_: &Self| {
                format!("waits at a barrier that only {} of {} threads reach", ranks.len() - absent.len(), ranks.len())
            };
            self.report(first, FindingKind::Barrier, Some(other), problem);
        }
        let mut count = 0;
        for &rank in &present {
            if let Op::BarrierCount(vote) = *self.op(rank) {
                count += self.used(rank, vote, "is a vote");
            }
        }
        for rank in present {
            self.resume(rank, Word::new(Type::I32, count));
        }
        self.order.meet(ranks);
    }
}

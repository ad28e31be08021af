//! The latest accesses to each word of a space, against which a new one is tested.

use std::ops::Range;

use super::order::{Moment, Order};
use super::program::Pc;

const PAGE_BYTES: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Touch {
    #[default]
    Read,
    Write,
    /// Threads that store one constant agree on the result, whoever is last.
    WriteConstant,
    AtomicRead,
    AtomicWrite,
    BlockAtomicWrite,
    /// A plain read that an atomic will test. It races with no atomic, and orders nothing.
    Guess,
}

impl Touch {
    pub(super) fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead | Self::Guess)
    }

    fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite | Self::BlockAtomicWrite)
    }

    /// Whether two threads may touch one word in these ways in any order.
    fn tolerates(self, other: Self, is_same_block: bool) -> bool {
        let pair = [self, other];
        let is_in_scope = is_same_block || !pair.contains(&Self::BlockAtomicWrite);
        is_in_scope && pair.iter().all(|touch| touch.is_atomic() || *touch == Self::Guess)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    pub(super) at: Moment,
    /// The instruction, above three bits for the touch.
    packed: u32,
}

impl Record {
    pub(super) fn new(at: Moment, pc: Pc, touch: Touch) -> Self {
        Self { at, packed: pc << 3 | touch as u32 }
    }

    pub(super) fn pc(self) -> Pc {
        self.packed >> 3
    }

    pub(super) fn touch(self) -> Touch {
        use Touch::*;
        [Read, Write, WriteConstant, AtomicRead, AtomicWrite, BlockAtomicWrite, Guess][self.packed as usize & 7]
    }
}

/// `N` records for each word. A page is made when it is first touched, and has them for each byte once
/// something narrower than a word touches it.
#[derive(Default)]
struct Table<const N: usize>(Vec<Vec<[Record; N]>>);

impl<const N: usize> Table<N> {
    /// An access is aligned, so it lies in one page.
    #[inline]
    fn cells(page: &[[Record; N]], bytes: &Range<usize>) -> Range<usize> {
        let shift = if page.len() == PAGE_BYTES { 0 } else { 2 };
        (bytes.start % PAGE_BYTES) >> shift..(((bytes.end - 1) % PAGE_BYTES) >> shift) + 1
    }

    #[inline]
    fn records(&self, bytes: &Range<usize>) -> &[Record] {
        let page = self.0.get(bytes.start / PAGE_BYTES);
        page.and_then(|page| page.get(Self::cells(page, bytes))).unwrap_or_default().as_flattened()
    }

    #[inline]
    fn cells_mut(&mut self, bytes: &Range<usize>) -> &mut [[Record; N]] {
        let index = bytes.start / PAGE_BYTES;
        if self.0.len() <= index {
            self.0.resize_with(index + 1, Vec::new);
        }
        let page = &mut self.0[index];
        if page.is_empty() {
            page.resize(PAGE_BYTES / 4, [Record::default(); N]);
        }
        if bytes.len() < 4 && page.len() < PAGE_BYTES {
            *page = page.iter().flat_map(|cell| [*cell; 4]).collect();
        }
        let cells = Self::cells(page, bytes);
        &mut page[cells]
    }
}

/// Of accesses that may run side by side, it keeps the latest, and the oldest that is not ordered before it.
#[derive(Default)]
pub(super) struct History {
    writes: Table<1>,
    reads: Table<2>,
    atomics: Table<2>,
}

impl History {
    /// Notes an access, and returns an earlier one that it races with.
    #[inline]
    pub(super) fn add(
        &mut self,
        bytes: &Range<usize>,
        new: Record,
        changes_nothing: bool,
        order: &mut Order,
        rank: usize,
    ) -> Option<Record> {
        let touch = new.touch();
        if touch.is_atomic() {
            for record in self.atomics.records(bytes) {
                order.acquire(rank, record.at.time);
            }
        }
        let races = |old: &&Record| {
            let agree = changes_nothing && [touch, old.touch()] == [Touch::WriteConstant; 2];
            !(order.precedes(old.at, rank) || agree || touch.tolerates(old.touch(), order.is_in_block(old.at)))
        };
        let reads = if touch.writes() { self.reads.records(bytes) } else { &[] };
        let race =
            [self.writes.records(bytes), self.atomics.records(bytes), reads].into_iter().flatten().find(races).copied();
        let side_by_side = match touch {
            Touch::Write | Touch::WriteConstant => {
                self.writes.cells_mut(bytes).fill([new]);
                return race;
            }
            Touch::AtomicWrite | Touch::BlockAtomicWrite => &mut self.atomics,
            Touch::Read | Touch::AtomicRead | Touch::Guess => &mut self.reads,
        };
        for cell in side_by_side.cells_mut(bytes) {
            cell[usize::from(!order.precedes(cell[0].at, rank))] = new;
        }
        race
    }

    /// Lets an atomic whose result was used stand for those before it on the same word, which it has seen.
    pub(super) fn supersede(&mut self, bytes: &Range<usize>, latest: Record) {
        self.atomics.cells_mut(bytes).fill([latest, Record::default()]);
    }
}

//! Loads, stores and atomics. One that is out of bounds is reported and skipped.

use std::ops::Range;

use gpu_core::FindingKind;
use gpu_core::backend::Extent;
use gpu_lang::ir::{Access, Atomic, Binary, Op, Type, Value};

use super::heap::{ARGUMENTS, LOCAL, NULL, SHARED, address_in, offset_of, space_of};
use super::machine::Machine;
use super::notes::Notes;
use super::program::{Action, ObjectId};
use super::races::{Record, Touch};
use super::report::Source;
use super::word::{Scratch, Word, read, write};

/// Some bytes, and the object that they were reached through, if that is known.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub(super) address: u64,
    pub(super) bytes: u8,
    pub(super) object: ObjectId,
}

impl Spot {
    fn extent(self) -> Extent {
        Extent { address: self.address, bytes: self.bytes.into() }
    }

    pub(super) fn range(self) -> Range<usize> {
        offset_of(self.address)..offset_of(self.address) + usize::from(self.bytes)
    }
}

impl Machine<'_> {
    pub(super) fn space(&self, rank: usize, space: u32) -> Option<&[u8]> {
        self.scratch(rank, space)
            .map(|scratch| &scratch.bytes[..])
            .or_else(|| self.spaces.live.get(&space).map(|bytes| &bytes[..]))
    }

    #[inline]
    fn scratch(&self, rank: usize, space: u32) -> Option<&Scratch> {
        match space {
            LOCAL => Some(&self.threads[rank].locals),
            SHARED => Some(&self.shared),
            ARGUMENTS => Some(self.threads[rank].arguments.as_ref().unwrap_or(&self.arguments)),
            _ => None,
        }
    }

    /// The address and size of what an access has to stay in. With no object, that is the whole space.
    #[inline]
    pub(super) fn bounds(&self, rank: usize, spot: Spot) -> (u64, u64) {
        let object = &self.objects[spot.object as usize];
        let space = space_of(spot.address);
        match spot.object {
            0 => (address_in(space, 0), self.space(rank, space).map_or(0, |bytes| bytes.len() as u64)),
            _ => (object.start, object.bytes),
        }
    }

    /// Where an access goes, unless it may not.
    #[inline]
    fn locate(&mut self, rank: usize, pointer: Value, access: Access, touch: Touch) -> Option<Spot> {
        let word = self.word(rank, pointer);
        if word.unset != 0 {
            self.report_unset(rank, word, "goes into an address");
            return None;
        }
        let spot = Spot { address: word.bits, bytes: access.bytes, object: word.tag };
        let (start, bytes) = self.bounds(rank, spot);
        let is_inside = spot.address.wrapping_sub(start) < (bytes + 1).saturating_sub(access.bytes.into());
        let kind = match () {
            () if !is_inside && space_of(start) == NULL && bytes == 0 => FindingKind::Null,
            () if !is_inside => FindingKind::OutOfBounds,
            () if self.objects[spot.object as usize].is_dead_at(self.threads[rank].pc) => FindingKind::Dangling,
            () if spot.address & u64::from(access.align - 1) != 0 => FindingKind::Misaligned,
            () if touch.writes() && self.objects[spot.object as usize].is_read_only => FindingKind::ReadOnly,
            () => return Some(spot),
        };
        self.report_access(rank, kind, spot, touch, access.align);
        None
    }

    /// The notes on the thread's instruction.
    #[inline]
    fn notes(&self, rank: usize) -> Notes {
        self.program.code[self.threads[rank].pc as usize].notes
    }

    /// Tests an access that other threads could see against theirs.
    #[inline]
    pub(super) fn witness(&mut self, rank: usize, spot: Spot, touch: Touch, changes_nothing: bool) {
        let space = space_of(spot.address);
        let thread = &mut self.threads[rank];
        if matches!(space, LOCAL | ARGUMENTS) || self.objects[spot.object as usize].is_read_only {
            return;
        }
        thread.last_effect = Some(thread.pc);
        let record = Record::new(self.order.moment(rank), thread.pc, touch);
        let history = self.histories.entry(space).or_default();
        let race = history.add(&spot.range(), record, changes_nothing, &mut self.order, rank);
        if touch == Touch::AtomicWrite && self.program.code[thread.pc as usize].notes.is_answer_used {
            history.supersede(&spot.range(), record);
        }
        if let Some(earlier) = race {
            self.report_race(rank, spot, touch, earlier);
        }
    }

    #[inline]
    fn read(&mut self, rank: usize, spot: Spot, ty: Type) -> Word {
        let space = space_of(spot.address);
        let word = match self.scratch(rank, space) {
            Some(scratch) => scratch.load(spot.range(), ty),
            None => {
                let unset = self.spaces.unset(spot.extent()).map_or(0, |unset| read(unset));
                let bytes = self.spaces.live.get(&space).and_then(|bytes| bytes.get(spot.range()));
                Word { unset, ..Word::new(ty, bytes.map_or(0, read)) }
            }
        };
        match word {
            word @ Word { unset: 1.., tag: 0, .. } => Word { tag: self.origin(rank, Source::Memory(spot)), ..word },
            word => word,
        }
    }

    #[inline]
    fn write(&mut self, rank: usize, spot: Spot, word: Word) {
        let thread = &mut self.threads[rank];
        match space_of(spot.address) {
            LOCAL => thread.locals.store(spot.range(), word),
            SHARED => self.shared.store(spot.range(), word),
            ARGUMENTS => thread.arguments.get_or_insert_with(|| self.arguments.clone()).store(spot.range(), word),
            space => {
                if let Ok(bytes) = self.spaces.overwrite(spot.extent()) {
                    write(bytes, word.bits);
                }
                if word.unset << (64 - 8 * spot.bytes) != 0 && Some(space) != self.phase_state {
                    self.report_unset(rank, word, "is stored in device memory");
                }
            }
        }
    }

    /// In a kernel that sends no signals, volatile shared memory is for a warp's lockstep, and does not order warps.
    fn counts_as_atomic(&self, rank: usize, pointer: Value, access: Access) -> bool {
        access.volatile && (self.program.signals || space_of(self.word(rank, pointer).bits) != SHARED)
    }

    #[inline]
    pub(super) fn load(&mut self, rank: usize, pointer: Value, access: Access, ty: Type) -> Word {
        let touch = match () {
            () if self.counts_as_atomic(rank, pointer, access) => Touch::AtomicRead,
            () if self.notes(rank).is_guess => Touch::Guess,
            () => Touch::Read,
        };
        self.threads[rank].has_polled |= access.volatile;
        let Some(spot) = self.locate(rank, pointer, access, touch) else { return Word::new(ty, 0) };
        self.witness(rank, spot, touch, true);
        self.read(rank, spot, ty)
    }

    #[inline]
    pub(super) fn store(&mut self, rank: usize, pointer: Value, value: Value, access: Access) {
        let Some(spot) = self.locate(rank, pointer, access, Touch::Write) else { return };
        let word = self.word(rank, value);
        if space_of(spot.address) != LOCAL {
            let touch = match () {
                () if self.counts_as_atomic(rank, pointer, access) => Touch::AtomicWrite,
                () if self.is_constant(rank, value) => Touch::WriteConstant,
                () => Touch::Write,
            };
            let old = self.space(rank, space_of(spot.address)).and_then(|bytes| bytes.get(spot.range()));
            let changes_nothing = old.is_some_and(|old| word.bits.to_le_bytes().starts_with(old));
            self.witness(rank, spot, touch, changes_nothing);
        }
        if space_of(spot.address) == SHARED && self.notes(rank).is_asynchronous {
            return self.start_copy(rank, spot, word);
        }
        self.write(rank, spot, word);
    }

    /// Whether the nearest instruction before this one that sets the register makes a constant.
    fn is_constant(&self, rank: usize, register: Value) -> bool {
        let before = &self.program.code[..self.threads[rank].pc as usize];
        let setter = before.iter().rev().take(64).find(|instruction| instruction.result == register);
        setter.is_some_and(|instruction| matches!(instruction.action, Action::Op(Op::Const(_))))
    }

    pub(super) fn atomic(&mut self, rank: usize, op: &Op, ty: Type) -> Word {
        let write = if self.notes(rank).is_block_scoped { Touch::BlockAtomicWrite } else { Touch::AtomicWrite };
        let (bytes, touch) = match *op {
            Op::AtomicLoad { bytes, .. } if self.notes(rank).is_in_update => (bytes.into(), write),
            Op::AtomicLoad { bytes, .. } => (bytes.into(), Touch::AtomicRead),
            Op::CompareExchange { bytes, .. } => (bytes.into(), write),
            _ => (ty.size(), write),
        };
        self.threads[rank].has_polled = true;
        let spot = op.address().and_then(|pointer| self.locate(rank, pointer, Access::plain(bytes), touch));
        let Some(spot) = spot else { return Word::new(ty, 0) };
        self.witness(rank, spot, touch, false);
        let old = self.read(rank, spot, ty);
        let new = match *op {
            Op::Atomic { op, value, .. } => {
                let operands = [old, self.word(rank, value)];
                let apply = |op| Word::compute(&Op::Binary(op, Value(0), Value(1)), ty, |at| operands[at.0 as usize]);
                arithmetic(op).map_or(operands[1], apply)
            }
            Op::CompareExchange { .. } if old.unset != 0 => {
                self.report_unset(rank, old, "is compared");
                old
            }
            Op::CompareExchange { expected, value, .. } if self.used(rank, expected, "is compared") == old.bits => {
                self.word(rank, value)
            }
            _ => return old,
        };
        self.write(rank, spot, new);
        old
    }
}

fn arithmetic(op: Atomic) -> Option<Binary> {
    Some(match op {
        Atomic::Add => Binary::Add,
        Atomic::And => Binary::And,
        Atomic::Or => Binary::Or,
        Atomic::Xor => Binary::Xor,
        Atomic::Min => Binary::Min,
        Atomic::Max => Binary::Max,
        Atomic::UnsignedMin => Binary::UnsignedMin,
        Atomic::UnsignedMax => Binary::UnsignedMax,
        Atomic::Exchange => return None,
    })
}

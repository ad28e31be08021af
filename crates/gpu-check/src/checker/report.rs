//! Puts what a launch does wrong into words, once for each line.

use gpu_core::internal::finding;
use gpu_core::{Error, Finding, FindingKind, Result};
use gpu_lang::Place;
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::Spot;
use super::heap::{ARGUMENTS, LOCAL, SHARED, space_of};
use super::machine::{Halt, Machine, coordinates};
use super::order::Moment;
use super::program::{Action, Pc};
use super::races::{Record, Touch};
use super::word::{ORIGIN, Word};

/// Past this many in one block, an unset value takes the origin of an earlier one from its instruction.
const MAX_ORIGINS: usize = 1 << 20;

/// What CUDA allows a kernel to declare. It can have more only as dynamic shared memory.
const MAX_STATIC_SHARED: u64 = 48 << 10;

/// Why a value is unset.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Memory(Spot),
    /// A shuffle read a lane that took no part.
    Lane(usize),
    /// A function ended with no `return`.
    Result,
}

/// A second thread's part in a finding.
pub(super) struct Other {
    thread: u32,
    pc: Pc,
    does: &'static str,
}

#[derive(Default)]
pub(super) struct Report {
    findings: Vec<Finding>,
    indices: FxHashMap<(FindingKind, Place, Option<Place>, u32), usize>,
    origins: Vec<(usize, Pc, Source)>,
    spare_origins: FxHashMap<Pc, u32>,
}

impl Report {
    pub(super) fn forget_origins(&mut self) {
        self.origins.clear();
        self.spare_origins.clear();
    }

    pub(super) fn finish(self) -> Result<()> {
        if self.findings.is_empty() { Ok(()) } else { Err(Error::Findings(self.findings)) }
    }
}

fn verb(touch: Touch) -> &'static str {
    match touch {
        Touch::Read | Touch::Guess => "reads",
        Touch::Write | Touch::WriteConstant => "writes",
        Touch::AtomicRead => "atomically reads",
        Touch::AtomicWrite => "atomically writes",
        Touch::BlockAtomicWrite => "writes, atomically only for its own block,",
    }
}

impl Machine<'_> {
    /// The tag for a value that becomes unset here.
    pub(super) fn origin(&mut self, rank: usize, source: Source) -> u32 {
        let pc = self.threads[rank].pc;
        let report = &mut self.report;
        let add = |origins: &mut Vec<_>| {
            origins.push((rank, pc, source));
            ORIGIN + origins.len() as u32 - 1
        };
        // Every call makes one of these, and they differ in nothing that is shown.
        match report.origins.len() < MAX_ORIGINS && !matches!(source, Source::Result) {
            true => add(&mut report.origins),
            false => *report.spare_origins.entry(pc).or_insert_with(|| add(&mut report.origins)),
        }
    }

    pub(super) fn other(&self, rank: usize, pc: Pc, does: &'static str) -> Other {
        Other { thread: self.order.moment(rank).thread, pc, does }
    }

    fn name_thread(&self, thread: u32) -> String {
        let threads = self.threads.len() as u32;
        let [x, y, z] = coordinates(thread % threads, self.launch.block);
        let [i, j, k] = coordinates(thread / threads, self.launch.grid);
        format!("thread ({x},{y},{z}) of block ({i},{j},{k})")
    }

    /// The element that a spot is in, and the size of its object.
    fn name_spot(&self, rank: usize, spot: Spot) -> (String, String) {
        let object = &self.objects[spot.object as usize];
        let (start, bytes) = self.bounds(rank, spot);
        let offset = spot.address.wrapping_sub(start) as i64;
        let element = if object.element > 0 { object.element } else { spot.bytes.into() };
        let space = match space_of(start) {
            LOCAL | ARGUMENTS => "local",
            SHARED => "shared",
            _ => "global",
        };
        if spot.object == 0 {
            return (format!("the address {:#x} in {space} memory", spot.address), format!("{bytes} bytes"));
        }
        let index = offset.div_euclid(element as i64);
        let within = offset.rem_euclid(element as i64);
        let within = if within == 0 { String::new() } else { format!(" + {within} bytes") };
        let size =
            if bytes % element == 0 { format!("{} elements", bytes / element) } else { format!("{bytes} bytes") };
        (format!("{}[{index}]{within} in {space} memory", object.name), size)
    }

    /// Reports what a thread does at its instruction.
    pub(super) fn report(
        &mut self,
        rank: usize,
        kind: FindingKind,
        other: Option<Other>,
        does: impl FnOnce(&Self) -> String,
    ) {
        self.add((rank, self.threads[rank].pc, 0), kind, other, does);
    }

    #[cold]
    fn add(
        &mut self,
        (rank, pc, object): (usize, Pc, u32),
        kind: FindingKind,
        other: Option<Other>,
        does: impl FnOnce(&Self) -> String,
    ) {
        let place = self.program.place(pc);
        let other_place = other.as_ref().map(|other| self.program.place(other.pc));
        // An inlined function has an object for each of its calls, and a race is the same from either side.
        let object = if space_of(self.objects[object as usize].start) == LOCAL { 0 } else { object };
        let key = (
            kind,
            other_place.map_or(place, |other| other.min(place)),
            other_place.map(|other| other.max(place)),
            object,
        );
        if let Some(&index) = self.report.indices.get(&key) {
            self.report.findings[index].count += 1;
            return;
        }
        let at = |pc, thread, does: &str| {
            self.program.module.diagnostic(self.program.place(pc), format!("{} {does}", self.name_thread(thread)))
        };
        let Moment { thread, .. } = self.order.moment(rank);
        let own = at(pc, thread, &does(self));
        let mut other = other.map(|other| at(other.pc, other.thread, other.does));
        if let Some(other) = &mut other {
            other.message.insert_str(0, "note: ");
        }
        self.report.indices.insert(key, self.report.findings.len());
        self.report.findings.push(finding(kind, own, [self.threads[rank].index.into(), self.block.into()], other));
    }

    #[cold]
    pub(super) fn report_access(&mut self, rank: usize, kind: FindingKind, spot: Spot, touch: Touch, align: u8) {
        self.add((rank, self.threads[rank].pc, spot.object), kind, None, |this| {
            let (name, size) = this.name_spot(rank, spot);
            let verb = verb(touch);
            match kind {
                FindingKind::Null => format!("{verb} {name} through a null pointer"),
                FindingKind::OutOfBounds if this.space(rank, space_of(this.bounds(rank, spot).0)).is_none() => {
                    format!("{verb} {name}, where there is no buffer")
                }
                FindingKind::OutOfBounds => format!("{verb} {} bytes at {name}, outside its {size}", spot.bytes),
                FindingKind::Dangling => format!("{verb} {name}, whose function has returned"),
                FindingKind::Misaligned => format!("{verb} {name}, whose address is not a multiple of {align}"),
                _ => format!("{verb} {name}"),
            }
        });
    }

    #[cold]
    pub(super) fn report_race(&mut self, rank: usize, spot: Spot, touch: Touch, earlier: Record) {
        let does = if earlier.touch().writes() { "writes it here" } else { "reads it here" };
        let other = Other { thread: earlier.at.thread, pc: earlier.pc(), does };
        self.add((rank, self.threads[rank].pc, spot.object), FindingKind::Race, Some(other), |this| {
            format!(
                "{} {}, and nothing orders that with another thread's access",
                verb(touch),
                this.name_spot(rank, spot).0
            )
        });
    }

    /// Reports the read that an unset value came from.
    #[cold]
    pub(super) fn report_unset(&mut self, user: usize, word: Word, purpose: &'static str) {
        let used_at = self.threads[user].pc;
        let origin = word.tag.checked_sub(ORIGIN).and_then(|index| self.report.origins.get(index as usize));
        let (rank, pc, source) = origin.copied().unwrap_or((user, used_at, Source::Result));
        let other =
            (self.program.place(pc) != self.program.place(used_at)).then(|| self.other(user, used_at, "uses it here"));
        let (rank, kind, object) = match source {
            Source::Memory(spot) => (rank, FindingKind::Uninitialised, spot.object),
            Source::Lane(_) => (rank, FindingKind::Mask, 0),
            Source::Result => (user, FindingKind::Uninitialised, 0),
        };
        self.add((rank, pc, object), kind, other, |this| {
            let read = match source {
                Source::Memory(spot) => format!("reads {} before it is written", this.name_spot(rank, spot).0),
                Source::Lane(lane) => format!("shuffles from lane {lane}, which takes no part"),
                Source::Result => "calls a function that ends without returning a value".to_owned(),
            };
            format!("{read}, and the value {purpose}")
        });
    }

    /// Blames the first use of the variable that takes the kernel over CUDA's limit.
    pub(super) fn check_static_shared(&mut self) {
        let program = self.program;
        let mut seen = FxHashSet::default();
        let mut total = 0;
        for (pc, instruction) in (0..).zip(&program.code) {
            let Action::Address { object: id, .. } = instruction.action else { continue };
            let object = &program.objects[id as usize];
            if space_of(object.start) != SHARED || !seen.insert(id) {
                continue;
            }
            total += object.bytes;
            if total > MAX_STATIC_SHARED {
                let does = format!(
                    "uses {}, which brings static shared memory to {total} bytes; CUDA allows {MAX_STATIC_SHARED}",
                    object.name
                );
                return self.add((0, pc, id), FindingKind::SharedLimit, None, |_| does);
            }
        }
    }

    /// Blames the loop that the thread goes round.
    #[cold]
    pub(super) fn report_step_limit(&mut self, rank: usize) -> Halt {
        self.report(rank, FindingKind::StepLimit, None, |this| {
            format!("is still in this loop after its block's {} steps; GPU_CHECK_STEPS sets the limit", this.step_limit)
        });
        Halt::Reported
    }
}

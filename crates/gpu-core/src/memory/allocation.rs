//! The memory behind a buffer and all its views.

use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use gpu_source::{Error, Result};

use super::pool::{Block, Lease};
use super::{Counted, Engine};
use crate::backend::{Access, Extent, Memory};
use crate::order::{Reach, Stamp, Submission, Uses};
use crate::support::lock;

const LIVE: u8 = 0;
const RELEASED: u8 = 1;
/// A graph is to give it memory, or has kept that for itself.
const PLANNED: u8 = 2;

pub(crate) struct Allocation {
    /// Dropped before the device, which has to retire it.
    owner: Owner,
    pub(crate) engine: Arc<Engine>,
    /// Aligned to 256. Memory that the pool does not own has the base 0, and its views the whole address.
    base: AtomicU64,
    /// The size of a buffer that has memory of the pool, and else 0.
    pooled_bytes: AtomicUsize,
    pub(crate) uses: Uses,
    /// Set once the address is known outside the runtime: any launch might then use the memory.
    exposed: OnceLock<Counted>,
    state: AtomicU8,
}

/// What owns memory that it lets a buffer see, as a module does its variables.
pub(crate) trait Lender: Send + Sync {
    /// Whether the memory is still there. The answer holds for as long as the caller holds the device's lock.
    fn is_live(&self) -> bool;
}

pub(crate) enum Owner {
    /// Empty once released, and for a buffer of no bytes.
    Pool(Mutex<Option<Block>>),
    Module {
        module: Arc<dyn Lender>,
        read_only: bool,
    },
    /// Memory that another library made, and a backend holds a share of.
    Adopted(Mutex<Option<Box<dyn Memory>>>),
    /// A view of a raw address.
    Nobody,
}

impl Allocation {
    fn new(engine: &Arc<Engine>, owner: Owner, state: u8) -> Arc<Self> {
        let base = Default::default();
        let pooled_bytes = Default::default();
        let uses = Default::default();
        let exposed = Default::default();
        Arc::new(Self { owner, engine: engine.clone(), base, pooled_bytes, uses, exposed, state: AtomicU8::new(state) })
    }

    pub(crate) fn pooled(engine: &Arc<Engine>, lease: Option<Lease>) -> Arc<Self> {
        let allocation = Self::planned(engine);
        allocation.place(lease);
        allocation
    }

    pub(crate) fn planned(engine: &Arc<Engine>) -> Arc<Self> {
        Self::new(engine, Owner::Pool(Mutex::default()), PLANNED)
    }

    pub(crate) fn unowned(engine: &Arc<Engine>, owner: Owner) -> Arc<Self> {
        Self::new(engine, owner, LIVE)
    }

    /// Gives a planned allocation its memory.
    pub(crate) fn place(&self, lease: Option<Lease>) {
        if let (Owner::Pool(slot), Some(Lease { block, last_use, bytes, .. })) = (&self.owner, lease) {
            self.pooled_bytes.store(bytes, Ordering::Relaxed);
            self.base.store(block.memory.address(), Ordering::Relaxed);
            self.uses.inherit(last_use);
            *lock(slot) = Some(block);
        }
        // One that was released stays so.
        let _ = self.state.compare_exchange(PLANNED, LIVE, Ordering::Release, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn base(&self) -> u64 {
        self.base.load(Ordering::Relaxed)
    }

    /// Fails if the work that `culprit` names has just written outside this memory.
    ///
    /// # Safety
    /// The device runs at once, and the caller holds a submission that has touched this allocation.
    #[inline]
    pub(crate) unsafe fn check_overrun(&self, culprit: impl FnOnce() -> String) -> Result<()> {
        let buffer = Extent { address: self.base(), bytes: self.pooled_bytes.load(Ordering::Relaxed) };
        // SAFETY: the submission keeps the memory live, and the pool gave it this size.
        if buffer.bytes == 0 || !unsafe { self.engine.timeline.device.was_overrun(buffer) } {
            return Ok(());
        }
        let culprit = culprit();
        let bytes = buffer.bytes;
        let message =
            format!("{culprit}, a buffer of {bytes} bytes, and may have damaged others; `gpu check` finds the line");
        Err(Error::Fault { message, sticky: false })
    }

    /// The answer holds for as long as the caller holds the device's lock.
    #[inline]
    pub(crate) fn is_released(&self) -> bool {
        self.state.load(Ordering::Acquire) == RELEASED
            || matches!(&self.owner, Owner::Module { module, .. } if !module.is_live())
    }

    #[inline]
    pub(crate) fn is_live(&self) -> bool {
        self.state.load(Ordering::Acquire) == LIVE
            && !matches!(&self.owner, Owner::Module { module, .. } if !module.is_live())
    }

    #[inline]
    pub(crate) fn check_live(&self) -> Result<()> {
        if self.is_live() { Ok(()) } else { Err(self.why_dead()) }
    }

    pub(crate) fn check_unreleased(&self) -> Result<()> {
        if self.is_released() { Err(self.why_dead()) } else { Ok(()) }
    }

    #[cold]
    fn why_dead(&self) -> Error {
        match self.state.load(Ordering::Acquire) {
            PLANNED => Error::Graph("the buffer is a graph's scratch, or of a graph that is not finished".to_owned()),
            RELEASED => Error::Released("buffer"),
            _ => Error::Released("module"),
        }
    }

    #[inline]
    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self.owner, Owner::Module { read_only: true, .. })
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        if self.is_read_only() { Err(Error::ReadOnly) } else { Ok(()) }
    }

    /// What work that names it may touch: the memory may be known by other names too.
    #[inline]
    pub(crate) fn reach(&self) -> Reach {
        match self.owner {
            Owner::Pool(_) if self.exposed.get().is_none() => Reach::Named,
            Owner::Nobody => Reach::Everything,
            _ => Reach::Exposed,
        }
    }

    /// Makes a submission's work a use of this allocation, which is live.
    #[inline]
    pub(crate) fn touch(&self, submission: &mut Submission<'_>, access: Access) -> Result<()> {
        submission.reach(self.reach())?;
        submission.order(&self.uses, access)
    }

    pub(crate) fn expose(&self) {
        self.exposed.get_or_init(|| {
            let counted = self.engine.handles.exposed.add();
            self.engine.handles.exposures.fetch_add(1, Ordering::AcqRel);
            counted
        });
    }

    /// The work that may still be using it.
    pub(crate) fn pending(&self) -> Vec<Stamp> {
        let timeline = &self.engine.timeline;
        let is_pending = |stamp: &Stamp| !timeline.is_done(*stamp);
        match self.reach() {
            Reach::Named => self.uses.all().chain([timeline.raw_use()]).filter(is_pending).collect(),
            _ => timeline.all_work().filter(is_pending).collect(),
        }
    }

    pub(crate) fn release(&self) -> Result<()> {
        let _hold = self.engine.timeline.hold()?;
        self.state.store(RELEASED, Ordering::Release);
        self.retire();
        Ok(())
    }

    fn retire(&self) {
        let timeline = &self.engine.timeline;
        let pool = &self.engine.pool;
        match &self.owner {
            Owner::Pool(slot) => match (lock(slot).take(), self.reach()) {
                (Some(block), Reach::Named) => pool.put(timeline, block, self.uses.all().chain([timeline.raw_use()])),
                (Some(block), _) => pool.put(timeline, block, timeline.all_work()),
                (None, _) => {}
            },
            Owner::Adopted(slot) => timeline.retire(timeline.tails(), lock(slot).take()),
            Owner::Module { .. } | Owner::Nobody => {}
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.retire();
    }
}

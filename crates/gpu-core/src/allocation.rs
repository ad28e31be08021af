//! The memory behind a buffer and all its views.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::backend::{Memory, Order, lock};
use crate::module::Loaded;
use crate::{Error, Gpu, Result};

pub(crate) struct Allocation {
    /// Dropped before the device, which has to retire it.
    owner: Owner,
    pub(crate) gpu: Gpu,
    last_use: AtomicU64,
    /// Set once the address is known outside the runtime: any launch might then use the memory.
    exposed: AtomicBool,
    released: AtomicBool,
}

pub(crate) enum Owner {
    /// Empty once released.
    Runtime(Mutex<Option<Box<dyn Memory>>>),
    Module {
        module: Arc<Loaded>,
        read_only: bool,
    },
    /// An empty buffer, or a view of a raw address.
    Nobody,
}

impl Allocation {
    pub(crate) fn new(gpu: Gpu, owner: Owner, last_use: u64) -> Arc<Self> {
        Arc::new(Self {
            gpu,
            exposed: AtomicBool::new(!matches!(owner, Owner::Runtime(_))),
            owner,
            last_use: AtomicU64::new(last_use),
            released: AtomicBool::new(false),
        })
    }

    /// The answer holds for as long as the caller holds a submission.
    #[inline]
    pub(crate) fn is_live(&self) -> bool {
        !self.released.load(Ordering::Acquire)
            && !matches!(&self.owner, Owner::Module { module, .. } if !module.is_live())
    }

    pub(crate) fn check_live(&self) -> Result<()> {
        let owner = if self.released.load(Ordering::Acquire) { "buffer" } else { "module" };
        if self.is_live() { Ok(()) } else { Err(Error::Released(owner)) }
    }

    #[inline]
    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self.owner, Owner::Module { read_only: true, .. })
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        self.check_live()?;
        if self.is_read_only() { Err(Error::ReadOnly) } else { Ok(()) }
    }

    /// Whether the memory may really be some other allocation's.
    #[inline]
    pub(crate) fn is_unowned(&self) -> bool {
        matches!(self.owner, Owner::Nobody)
    }

    pub(crate) fn expose(&self) {
        self.exposed.store(true, Ordering::Release);
    }

    /// Only the holder of a submission stamps, so stamps never fall.
    #[inline]
    pub(crate) fn stamp(&self, ticket: u64) {
        self.last_use.store(ticket, Ordering::Release);
    }

    pub(crate) fn last_use(&self) -> u64 {
        let stream = self.gpu.stream();
        if self.exposed.load(Ordering::Acquire) {
            return stream.tail();
        }
        self.last_use.load(Ordering::Acquire).max(stream.raw_use())
    }

    pub(crate) fn host_order(&self) -> Order {
        if self.gpu.stream().is_done(self.last_use()) { Order::Anytime } else { Order::AfterQueue }
    }

    pub(crate) fn release(&self) -> Result<()> {
        let _submission = self.gpu.stream().begin()?;
        self.released.store(true, Ordering::Release);
        self.retire();
        Ok(())
    }

    fn retire(&self) {
        if let Owner::Runtime(memory) = &self.owner
            && let Some(memory) = lock(memory).take()
        {
            self.gpu.stream().retire(self.last_use(), memory);
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.retire();
    }
}

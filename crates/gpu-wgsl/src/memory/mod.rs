//! Decides which WGSL arrays hold a kernel's memory, and what their elements are.

mod barriers;
mod elements;
mod merge;
mod regions;

use gpu_lang::ir::{Id, List, Value};
use rustc_hash::FxHashSet;

pub(crate) use self::elements::Element;
pub(crate) use self::merge::{Alignment, Merges};
pub(crate) use self::regions::{Base, Home, Layout, Region, Site, Target};
use crate::Capabilities;
use crate::pointer::IMMUTABLE_TAG;
use crate::specialised::Specialised;

/// Names a [`Region`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RegionId(u32);

impl Id for RegionId {
    fn at(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

impl RegionId {
    /// The tag of pointers into it.
    pub fn tag(self) -> u32 {
        IMMUTABLE_TAG + 1 + self.0
    }
}

/// All that is decided about a variant's memory before it is lowered.
pub(crate) struct Memory {
    pub layout: Layout,
    pub merges: Merges,
    pub elements: List<RegionId, Element>,
    /// The barriers that have to order storage buffers too.
    pub storage_barriers: FxHashSet<Value>,
}

impl Memory {
    pub fn plan(kernel: &Specialised<'_>, capabilities: &Capabilities) -> gpu_core::Result<Self> {
        let layout = Layout::new(kernel, capabilities)?;
        let merges = Merges::find(&kernel.function, &layout);
        let elements = elements::choose(&kernel.function, &layout, &merges, capabilities);
        let storage_barriers = barriers::find(&kernel.function, &layout);
        Ok(Self { layout, merges, elements, storage_barriers })
    }
}

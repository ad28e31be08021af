//! What a kernel needs of a launch, and what a shader assumes of one.

use serde::{Deserialize, Serialize};

use crate::Capabilities;

/// What is known of a kernel before any launch.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The pointers into device memory that it uses. Those that it ignores are left out.
    pub pointers: Vec<Pointer>,
    /// Present if it stores addresses or follows stored ones. Its pointers then have no views.
    pub heap: Option<Heap>,
    /// Whether it can print.
    pub prints: bool,
    /// Whether it can fail, as an assertion does.
    pub fails: bool,
    /// Bytes of shared memory that it declares.
    pub static_shared: u32,
    /// Whether it uses dynamic shared memory.
    pub dynamic_shared: bool,
    /// The largest block that its launch bounds allow.
    pub max_threads: Option<u32>,
    /// Whether its threads wait for one another, which can take workgroup memory.
    pub(crate) cooperates: bool,
}

impl Summary {
    /// How many bindings the views that are read or written may take. Any more have to be packed.
    pub fn view_bindings(&self, capabilities: &Capabilities, dynamic_shared: u32) -> u32 {
        /// More than the exchanges of a block of any size take.
        const EXCHANGE_BYTES: u64 = 12 << 10;
        let shared = u64::from(self.static_shared) + u64::from(if self.dynamic_shared { dynamic_shared } else { 0 });
        let exchanges = if self.cooperates { EXCHANGE_BYTES } else { 0 };
        let may_spill = shared + exchanges > capabilities.workgroup_bytes.into();
        let reports = self.prints || self.fails || (self.dynamic_shared && dynamic_shared == 0);
        capabilities
            .storage_buffers
            .saturating_sub(u32::from(reports) + u32::from(may_spill) + u32::from(self.heap.is_some()))
    }
}

/// What a kernel does with addresses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Heap {
    /// Whether it may follow an address to a buffer that it was not given.
    pub follows: bool,
    /// Whether it may store the address of a buffer that it was given.
    pub stores: bool,
    /// Whether it may write to any buffer.
    pub written: bool,
}

/// A pointer that a launch gives a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pointer {
    /// Where the launch finds it.
    pub origin: Origin,
    /// Whether the kernel may read through it.
    pub read: bool,
    /// Whether the kernel may write through it. One that is neither read nor written is only compared.
    pub written: bool,
}

/// Where a launch finds a [`Pointer`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Origin {
    /// In the eight bytes at `offset` in the cell of the parameter with index `param`.
    #[allow(missing_docs, reason = "the variant's text describes its fields")]
    Argument { param: u32, offset: u32 },
    /// It is the start of one of the module's own buffers.
    Module(Segment),
}

/// One of the two buffers that a loaded program owns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Segment {
    /// Its `__device__` variables.
    Variables,
    /// Its `__constant__` variables, tables and strings.
    Constants,
}

/// The launches that one shader serves.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The block's shape.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory. Leave it 0 for a kernel that uses none.
    pub dynamic_shared: u32,
    /// Whether the grid's `x` is past [`MAX_WORKGROUPS`](crate::MAX_WORKGROUPS).
    pub wide_grid: bool,
    /// One for each of [`Summary::pointers`]; `None` for a null pointer.
    pub views: Vec<Option<View>>,
    /// The windows of a [`Summary::heap`], which are numbered from 0.
    pub heap_windows: u32,
}

impl Variant {
    /// The usual launch: every pointer is the start of a buffer of its own, as far as bindings last.
    pub fn plain(summary: &Summary, capabilities: &Capabilities, block: [u32; 3], dynamic_shared: u32) -> Self {
        let last = summary.view_bindings(capabilities, dynamic_shared).saturating_sub(1);
        let view = |index: u32| View::new(index.min(last), if index > last { 256 } else { 0 });
        let views =
            (0..summary.pointers.len() as u32).map(|index| summary.heap.is_none().then(|| view(index))).collect();
        Self { block, dynamic_shared, wide_grid: false, views, heap_windows: summary.heap.is_some().into() }
    }
}

/// Where a pointer points.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct View {
    /// Names a range of a buffer, of at most 3 GiB, that starts at a multiple of 256 bytes and is a
    /// multiple of 16 long. Views that overlap have to share a window, and any others may.
    pub window: u32,
    /// What is known of its offset in the window.
    pub start: Start,
    /// Binds the window as writable even if nothing writes it, for when another of its buffer is.
    pub writable: bool,
}

impl View {
    /// The view that starts `offset` bytes into `window`.
    pub fn new(window: u32, offset: u32) -> Self {
        let start = match offset {
            0 => Start::Zero,
            _ => Start::MultipleOf(1 << offset.trailing_zeros().min(4)),
        };
        Self { window, start, writable: false }
    }
}

/// What a shader assumes of a view's offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Start {
    /// There is none.
    Zero,
    /// It is a multiple of this power of two, and comes with the parameters.
    MultipleOf(u8),
}

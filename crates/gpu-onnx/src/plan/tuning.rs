//! The sizes of blocks for each kind of device. They depend on nothing else, so kernels can be listed with no device.

use gpu_core::Capabilities;

/// A block of `lanes` results side by side, each shared among `slices` threads. A thread has `items` results.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(super) lanes: usize,
    pub(super) slices: usize,
    pub(super) items: usize,
}

pub(crate) struct Tuning {
    pub(crate) is_host: bool,
    pub(super) map: Block,
    /// Reductions of a few elements; along the axis that is innermost in memory; and across it.
    pub(super) window: Block,
    pub(super) along: Block,
    pub(super) across: Block,
    /// The rows and columns of a product that a block has.
    pub(super) tile: [usize; 2],
    /// On a GPU, the warps that share a tile's depth, and whether they need no barrier to do so.
    pub(super) warps: usize,
    pub(super) warps_run_free: bool,
    /// From this depth on a product is made in parts, which a second kernel adds.
    split_depth: usize,
    /// The largest buffer that every device of the backend has.
    pub(crate) buffer_bytes: usize,
}

const fn block(lanes: usize, slices: usize, items: usize) -> Block {
    Block { lanes, slices, items }
}

const CUDA: Tuning = Tuning {
    is_host: false,
    map: block(256, 1, 2),
    window: block(128, 1, 1),
    along: block(1, 128, 1),
    across: block(8, 32, 1),
    tile: [32, 32],
    warps: 8,
    warps_run_free: true,
    split_depth: 2048,
    buffer_bytes: usize::MAX,
};

/// Its tiles fit the 16 KiB of workgroup memory that every adapter has.
const WEBGPU: Tuning = Tuning {
    map: block(256, 1, 1),
    along: block(1, 64, 1),
    warps: 4,
    warps_run_free: false,
    buffer_bytes: 128 << 20,
    ..CUDA
};

const HOST: Tuning = Tuning {
    is_host: true,
    map: block(64, 1, 32),
    window: block(64, 1, 4),
    along: block(1, 32, 1),
    across: block(64, 1, 1),
    tile: [6, 64],
    warps: 0,
    warps_run_free: false,
    split_depth: usize::MAX,
    buffer_bytes: usize::MAX,
};

impl Tuning {
    pub(crate) fn of(capabilities: Capabilities) -> &'static Self {
        match capabilities {
            Capabilities { runs_on_host: true, .. } => &HOST,
            Capabilities { native_warps: true, independent_threads: true, .. } => &CUDA,
            _ => &WEBGPU,
        }
    }

    pub(crate) fn parts_of_depth(&self, depth: usize) -> usize {
        if depth >= self.split_depth { 4 } else { 1 }
    }
}

//! The settings that each kind of device is fastest with. They depend on nothing else, so neither do results.

use std::sync::LazyLock;

use gpu_core::Capabilities;

/// A kind of device, which has kernels of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// An NVIDIA GPU under CUDA.
    Cuda,
    /// WebGPU whose subgroups are warps.
    Warps,
    /// WebGPU that exchanges values between threads through workgroup memory.
    Baseline,
    /// A CPU.
    Host,
}

impl Target {
    /// The kind of a device that can do this.
    pub fn of(capabilities: Capabilities) -> Self {
        match capabilities {
            Capabilities { runs_on_host: true, .. } => Self::Host,
            Capabilities { native_warps: true, independent_threads: true, .. } => Self::Cuda,
            Capabilities { native_warps: true, .. } => Self::Warps,
            _ => Self::Baseline,
        }
    }

    pub(crate) fn tuning(self) -> &'static Tuning {
        static ALL: LazyLock<[Tuning; 4]> =
            LazyLock::new(|| [Target::Cuda, Target::Warps, Target::Baseline, Target::Host].map(Tuning::of));
        &ALL[self as usize]
    }
}

/// Declares each setting once, with its value for each target. Kernels see it as a macro in upper case.
macro_rules! settings {
    ($($(#[$note:meta])* $name:ident: $values:expr,)*) => {
        #[allow(dead_code, reason = "some settings are only for the kernels")]
        pub(crate) struct Tuning {
            pub(crate) target: Target,
            $($(#[$note])* pub(crate) $name: usize,)*
        }

        impl Tuning {
            fn of(target: Target) -> Self {
                Self { target, $($name: $values[target as usize],)* }
            }

            pub(crate) fn defines(&self) -> String {
                [$(format!("#define {} {}\n", stringify!($name).to_uppercase(), self.$name)),*].concat()
            }
        }
    };
}

// The columns are CUDA and WebGPU with warps, both measured on an H100; WebGPU without; and the CPU.
// A block of 1 picks a serial strategy. A `least_share` is in elements.
settings! {
    narrow_indices: [0, 1, 1, 0],
    /// Whether a shuffle costs less than an exchange through shared memory.
    fast_shuffles: [1, 1, 0, 1],
    /// Whether the warps of a block can go on without each other between barriers.
    warps_run_free: [1, 0, 0, 0],

    /// Whether the high half of a product is one instruction, so that it pays to divide by one.
    divides_by_products: [1, 1, 0, 0],

    /// Whether matrix units are fed by `cp.async` and `ldmatrix`. WebGPU would emulate those, and plain loads are faster.
    feeds_by_ptx: [1, 0, 0, 0],

    /// Whether a kernel that might store single elements stores all one by one, as WGSL's typed arrays make it.
    narrows_stores: [0, 1, 1, 0],

    map_block: [256, 256, 256, 256],
    map_items: [4, 4, 1, 1],

    reduce_block: [256, 256, 128, 32],
    reduce_items: [32, 16, 8, 4],
    /// Whether blocks take tiles in turn, so that those running at once read neighbouring memory.
    reduce_interleaves: [1, 1, 1, 0],
    reduce_least_share: [4096, 4096, 4096, 16384],
    reduce_most_blocks: [8192, 4096, 1024, 1024],

    scan_block: [256, 256, 128, 32],
    scan_rows: [16, 16, 1, 2],
    scan_run: [1, 1, 8, 1],
    scan_least_share: [1, 1, 1, 16384],
    scan_most_blocks: [4096, 4096, 512, 1024],
    /// The bytes that a round covers, so that its second launch finds them in the cache.
    scan_round_bytes: [usize::MAX, usize::MAX, usize::MAX, 4 << 20],
    /// The rows of a scan in one pass. That is only for where a block that has started is sure to go on.
    look_back_rows: [48, 0, 0, 0],

    segment_block: [256, 256, 128, 1],
    segment_items: [8, 8, 8, 16384],
    search_vertices: [32, 32, 16, 256],

    histogram_block: [256, 256, 256, 64],

    sort_block: [256, 512, 256, 1],
    sort_items: [24, 12, 2, 1 << 16],
    /// The blocks that should fit a multiprocessor's registers.
    sort_resident: [3, 2, 1, 1],
    sort_most_blocks: [2112, 2112, 1024, 128],
    /// Whether equal digits are found by a vote for each bit, and not by one match.
    sort_votes: [1, 1, 0, 0],
    /// Whether a tile waits for those before it to say where its keys go, as in a scan in one pass.
    sort_looks_back: [1, 0, 0, 0],

    /// Whether a block of a strided family stays in one run, so that its lanes need no division to find their places.
    follows_runs: [0, 0, 0, 1],
    strided_map_block: [256, 256, 256, 64],
    strided_map_items: [2, 1, 1, 32],
    /// The blocks of a strided reduction, for each `Pattern`.
    window_block: [128, 128, 128, 64],
    window_items: [1, 1, 1, 4],
    along_sharers: [128, 64, 64, 32],
    across_results: [8, 8, 8, 64],
    across_sharers: [32, 32, 32, 1],
    /// Fewer than `across_results`, since an image has few channels to share out.
    normalize_results: [8, 8, 8, 16],
    /// The elements of a row that a thread keeps in its registers while the row is normalized.
    normalize_held: [8, 0, 0, 0],
    /// The rows of a block in which each has a warp to itself, as they do where there are many short ones.
    normalize_rows: [4, 4, 0, 0],

    /// The warps that share a query's keys.
    attention_warps: [16, 8, 2, 1],
    attention_unrolling: [16, 8, 1, 2],
    merge_block: [128, 128, 128, 16],
    merge_items: [4, 4, 4, 16],
    suppress_block: [256, 256, 128, 32],
    recur_block: [1024, 256, 256, 64],

    /// Up to this many rows are multiplied one at a time, which reading B bounds.
    few_rows: [4, 4, 4, 2],
    row_threads: [512, 256, 256, 256],
    tile_threads: [256; 4],
    tile_depth: [16; 4],
    /// The side of the squares in which an operand is copied so that matrix units can read it.
    aligned_side: [64; 4],
    /// The squares across a thread's part of a large tile.
    large_tile_across: [2, 2, 1, 1],
    /// Fewer large tiles than this leave too many multiprocessors idle.
    least_large_tiles: [100, 100, usize::MAX, 0],
    slice_side: [32; 4],
    /// The warps that share the depth of a small product. Four fit the 16 KiB that every WebGPU adapter has.
    slice_warps: [8, 4, 4, 4],
    /// From this depth on, a small product is made in `split_parts` parts, which gives it more blocks.
    split_depth: [2048, 2048, 2048, usize::MAX],
    split_parts: [4; 4],
    panel_rows: [6; 4],
    panel_columns: [64; 4],
    /// The columns of weights that are adjacent at each level. The narrowest gang reads them as one stream.
    strip_columns: [16; 4],
    /// A block computes up to this many tiles with the same weights, if that leaves enough blocks.
    most_panel_turns: [10; 4],
    least_panel_blocks: [16; 4],
    /// The levels of a strip that fill half of the nearest cache.
    chunk_levels: [256; 4],
    /// The most bytes along the depth that one pass over C takes.
    panel_depth_bytes: [4096; 4],
}

/// Splits `len` elements into shares of whole tiles. Returns a share, and how many there are.
pub(crate) fn shares(len: usize, tile: usize, least: usize, most_blocks: usize) -> (usize, usize) {
    let share = len.div_ceil(most_blocks).max(least).next_multiple_of(tile);
    (share, len.div_ceil(share))
}

//! Every kernel template in `kernels/`, with its arguments: how an instance is named, and the block that it is written for.

use std::fmt;

use crate::job::Job;
use crate::pipeline::{LINE_BYTES, Pipeline};
use crate::tuning::{Target, Tuning};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Family {
    Map(Job),
    Each(Job),
    Reduce(Job),
    Conclude(Job),
    ScanTotals(Job),
    ScanShares(Job),
    ScanAtOnce(Job),
    ReduceSegments(Job),
    AddCarries,
    Expand,
    CountDigits,
    CountAllDigits,
    MoveKeys {
        has_values: bool,
        looks_back: bool,
    },
    Histogram,
    /// Packs an operand into panels of `width` lines.
    Pack {
        width: usize,
    },
    GemmPanels,
    GemmTiles {
        squares: Squares,
        transposes_a: bool,
        transposes_b: bool,
        is_aligned: bool,
        /// The number of an [`Activation`](crate::Activation).
        activation: u32,
    },
    GemmPipeline {
        pipeline: Pipeline,
        /// Whether the lines of A, and those of B, run along the depth.
        are_deep: [bool; 2],
        is_aligned: bool,
        activation: u32,
    },
    AddParts,
    AlignLines,
    MapStrided,
    /// The block depends on how the folded axes lie in memory.
    ReduceAxes {
        threads: usize,
    },
    ScanAxis {
        threads: usize,
    },
    Scatter,
    Normalize {
        threads: usize,
    },
    /// The threads of a warp share a row, and each holds up to this many of its elements.
    NormalizeRows {
        held: usize,
    },
    Attend,
    AttendTiles {
        tile: QueryTile,
        /// Whether the operands of the scores are whole quads.
        is_whole: bool,
    },
    ProductPipeline {
        pipeline: Pipeline,
        is_whole: bool,
    },
    ProductTiles(Squares),
    ProductSlices,
    ProductRows,
    ProductPanels,
    ProductStrips,
    Merge,
    Suppress,
    Recur,
}

/// How many squares of 4 by 4 results each thread of a tile has, as in `product/tiles.cuh`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Squares {
    pub(crate) down: usize,
    pub(crate) across: usize,
}

impl Squares {
    /// The side of a tile in which each thread has one square.
    const TILE_UNIT: usize = 64;
    pub(crate) const SMALL: Self = Self { down: 1, across: 1 };
    /// For products with few columns, as the first layers of an image's network have.
    pub(crate) const NARROW: Self = Self { down: 2, across: 1 };

    /// The largest tile that the device has the registers for.
    pub(crate) fn large(tuning: &Tuning) -> Self {
        Self { down: 2, across: tuning.large_tile_across }
    }

    /// Whether a batch of products, with sums of `sum_bytes` each, fills the device with large tiles.
    pub(crate) fn fills_large(tuning: &Tuning, rows: usize, columns: usize, batch: usize, sum_bytes: usize) -> bool {
        let spans_a_tile = rows > Self::TILE_UNIT && columns > Self::TILE_UNIT;
        sum_bytes == 4 && spans_a_tile && Self::large(tuning).tiles(rows, columns, batch) >= tuning.least_large_tiles
    }

    /// The same for narrow tiles.
    pub(crate) fn fills_narrow(tuning: &Tuning, rows: usize, columns: usize, batch: usize) -> bool {
        let spans_a_tile = rows > Self::TILE_UNIT && columns > Self::TILE_UNIT / 2;
        spans_a_tile && Self::NARROW.tiles(rows, columns, batch) >= tuning.least_large_tiles
    }

    /// Large tiles if the product fills the device with them, and else small ones.
    pub(crate) fn best(tuning: &Tuning, rows: usize, columns: usize, batch: usize, sum_bytes: usize) -> Self {
        if Self::fills_large(tuning, rows, columns, batch, sum_bytes) { Self::large(tuning) } else { Self::SMALL }
    }

    /// The tiles that cover a batch of results.
    pub(crate) fn tiles(self, rows: usize, columns: usize, batch: usize) -> usize {
        let down = rows.div_ceil(Self::TILE_UNIT * self.down);
        let across = columns.div_ceil(Self::TILE_UNIT * self.across);
        down.saturating_mul(across).saturating_mul(batch)
    }
}

/// The queries and the keys that a block of `strided/attention_tiles.cu` takes at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct QueryTile {
    pub(crate) height: usize,
    keys: usize,
    /// The blocks that should fit a multiprocessor's registers.
    resident: usize,
    /// The lines of a slab that a key takes, and a value.
    bands: [usize; 2],
}

impl QueryTile {
    /// Those for heads of these widths, from the largest.
    pub(crate) fn all(target: Target, widths: [usize; 2]) -> Vec<Self> {
        let bands = widths.map(|width| (2 * width).div_ceil(LINE_BYTES));
        let tile = |height, keys, resident| Self { height, keys, resident, bands };
        match bands[0].max(bands[1]) {
            1 => vec![tile(128, 64, 2), tile(64, 64, 4)],
            2 if target != Target::Cuda => vec![tile(64, 32, 2)],
            2 => vec![tile(128, 128, 1), tile(64, 64, 2)],
            _ => vec![tile(128, 64, 1), tile(64, 32, 2)],
        }
    }

    /// It has the queries, and two tiles each of keys and of values.
    pub(crate) fn shared_bytes(self) -> usize {
        let [key_bands, value_bands] = self.bands;
        (self.height * key_bands + 2 * self.keys * (key_bands + value_bands)) * LINE_BYTES
    }
}

impl Family {
    /// The dynamic shared memory of its blocks.
    pub(crate) fn shared_bytes(&self) -> usize {
        match self {
            Self::GemmPipeline { pipeline, .. } | Self::ProductPipeline { pipeline, .. } => pipeline.shared_bytes(),
            Self::AttendTiles { tile, .. } => tile.shared_bytes(),
            _ => 0,
        }
    }

    /// The threads that its blocks are written for.
    pub(crate) fn threads(&self, tuning: &Tuning) -> usize {
        match self {
            Self::GemmPipeline { pipeline, .. } | Self::ProductPipeline { pipeline, .. } => pipeline.threads(),
            Self::AttendTiles { tile, .. } => 2 * tile.height,
            Self::Map(_) | Self::Each(_) | Self::AddParts | Self::AlignLines => tuning.map_block,
            Self::Reduce(_) | Self::Conclude(_) => tuning.reduce_block,
            Self::ScanTotals(_) | Self::ScanShares(_) | Self::ScanAtOnce(_) => tuning.scan_block,
            Self::ReduceSegments(_) | Self::AddCarries | Self::Expand => tuning.segment_block,
            Self::CountDigits | Self::CountAllDigits | Self::MoveKeys { .. } => tuning.sort_block,
            Self::Histogram => tuning.histogram_block,
            Self::Pack { .. } | Self::GemmPanels | Self::ProductPanels | Self::ProductStrips => tuning.panel_columns,
            Self::GemmTiles { .. } | Self::ProductTiles(_) => tuning.tile_threads,
            Self::ProductSlices => 32 * tuning.slice_warps,
            Self::MapStrided => tuning.strided_map_block,
            Self::ReduceAxes { threads } | Self::ScanAxis { threads } | Self::Normalize { threads } => *threads,
            Self::NormalizeRows { .. } => 32 * tuning.normalize_rows,
            Self::Scatter => tuning.window_block,
            Self::Attend => 32 * tuning.attention_warps,
            Self::ProductRows => tuning.row_threads,
            Self::Merge => tuning.merge_block,
            Self::Suppress => tuning.suppress_block,
            Self::Recur => tuning.recur_block,
        }
    }
}

/// Shows the instance's name in C++.
impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Map(job) => write!(f, "map<{job}>"),
            Self::Each(job) => write!(f, "each<{job}>"),
            Self::Reduce(job) => write!(f, "reduce<{job}>"),
            Self::Conclude(job) => write!(f, "conclude<{job}>"),
            Self::ScanTotals(job) => write!(f, "scan_totals<{job}>"),
            Self::ScanShares(job) => write!(f, "scan_shares<{job}>"),
            Self::ScanAtOnce(job) => write!(f, "scan_at_once<{job}>"),
            Self::ReduceSegments(job) => write!(f, "reduce_segments<{job}>"),
            Self::AddCarries => f.write_str("add_carries<Chosen>"),
            Self::Expand => f.write_str("expand"),
            Self::CountDigits => f.write_str("count_digits"),
            Self::CountAllDigits => f.write_str("count_all_digits"),
            Self::MoveKeys { has_values, looks_back } => write!(f, "move_keys<{has_values}, {looks_back}>"),
            Self::Histogram => f.write_str("histogram"),
            Self::Pack { width } => write!(f, "pack<{width}>"),
            Self::GemmPanels => f.write_str("gemm_panels"),
            Self::GemmTiles {
                squares: Squares { down, across },
                transposes_a,
                transposes_b,
                is_aligned,
                activation,
            } => {
                write!(f, "gemm_tiles<{down}, {across}, {transposes_a}, {transposes_b}, {is_aligned}, {activation}>")
            }
            Self::GemmPipeline { pipeline, are_deep: [a, b], is_aligned, activation } => {
                write!(f, "gemm_pipeline<{pipeline}, {a}, {b}, {is_aligned}, {activation}>")
            }
            Self::AddParts => f.write_str("add_parts"),
            Self::AlignLines => f.write_str("align_lines"),
            Self::ProductPipeline { pipeline, is_whole } => {
                write!(f, "product_pipeline<{pipeline}, {is_whole}>")
            }
            Self::AttendTiles { tile: QueryTile { height, keys, resident, .. }, is_whole } => {
                write!(f, "attend_tiles<{height}, {keys}, {resident}, {is_whole}>")
            }
            Self::MapStrided => f.write_str("map_strided"),
            Self::ReduceAxes { .. } => f.write_str("reduce_axes"),
            Self::Normalize { .. } => f.write_str("normalize"),
            Self::NormalizeRows { held } => write!(f, "normalize_rows<{held}>"),
            Self::ProductTiles(Squares { down, across }) => write!(f, "product_tiles<{down}, {across}>"),
            Self::ProductSlices => f.write_str("product_slices<SLICE_SIDE>"),
            Self::ProductRows => f.write_str("product_rows<SLICE_SIDE>"),
            Self::ProductPanels => f.write_str("product_panels<PANEL_COLUMNS>"),
            Self::ProductStrips => f.write_str("product_strips<PANEL_COLUMNS>"),
            Self::ScanAxis { .. } => f.write_str("scan_axis"),
            Self::Scatter => f.write_str("scatter"),
            Self::Attend => f.write_str("attend"),
            Self::Merge => f.write_str("merge_runs"),
            Self::Suppress => f.write_str("suppress"),
            Self::Recur => f.write_str("recur"),
        }
    }
}

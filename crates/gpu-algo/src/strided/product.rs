//! Matrix products, contractions and convolutions: which strategy each takes, and how its blocks load the operands.

use gpu_core::ScalarType;

use super::operation::{Reach, Template};
use super::space::{Block, Frame, Space};
use super::step::Arguments;
use super::{Layout, Operand, Operation, Planned, Size, Step, Target, Term, View};
use crate::family::{Family, Squares};
use crate::kernel::embed;
use crate::pipeline::{CHUNK_BYTES, Extent, LINE_BYTES, Pipeline};

const HALF_BYTES: usize = 2;

/// For each batch, row and column, the sum over a depth of A times B. These are all axes of the operation's domain.
#[derive(Debug, Clone)]
pub struct Product<'a> {
    /// A, with its layout over its own shape.
    pub a: Operand,
    /// That shape.
    pub a_shape: &'a [Size],
    /// A's coordinates over the domain. It does not move along the column.
    pub a_view: &'a View,
    /// The axes of A that its view may leave, where it then gives zeros. Only a target that
    /// [pads in the kernel](Target::pads_in_kernel) may have any.
    pub padded: &'a [usize],
    /// B, which does not move along the rows.
    pub b: Panels,
    /// The axes that both A and B may move along.
    pub batches: &'a [usize],
    /// The axes of the rows.
    pub rows: &'a [usize],
    /// The axis of the columns.
    pub column: usize,
    /// The axes that are summed over, the innermost last.
    pub depth: &'a [usize],
    /// How the operands' elements are multiplied.
    pub arithmetic: Arithmetic,
}

/// What a product converts its operands' elements to, and sums in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    /// `f32`.
    Floats,
    /// `f32`, but that a GPU with matrix units first rounds them to this 16-bit float.
    Halves(ScalarType),
    /// `i32`, which wraps.
    Integers,
    /// Two levels at a time, into an `i32`: an element of A is two `i16`, and one of B is two `i8` in a `u16`.
    Pairs,
}

/// A product's B, in panels of [`Target::panel_width`] columns.
#[derive(Debug, Clone)]
pub struct Panels {
    /// Its first panel, over the domain. On [`Target::Host`] the columns are adjacent.
    pub operand: Operand,
    /// If it has been packed, the elements from one panel to the next. A packed panel has whole quads of columns.
    pub packed_stride: Option<Size>,
    /// If it has been packed as small integers with scales, how.
    pub codes: Option<Codes>,
}

/// Weights that are each `(code - zero) * scale`, with a scale and a zero for each column and run of the depth.
///
/// The operand's elements are `u32`. For each run, a column has its scale as an `f32`, its zero likewise if there are
/// zeros, and then its signed codes, from the low bits of each word up. The stride of the depth's innermost axis is
/// that from one of those words to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Codes {
    /// The bits of a code: 4 or 8.
    pub bits: usize,
    /// Whether there are zeros.
    pub has_zeros: bool,
}

impl Codes {
    /// The length of a run has to be a multiple of this.
    pub const RUN_UNIT: usize = 8;

    /// The words that a column has for a run of this many levels.
    pub fn words(self, levels: usize) -> usize {
        1 + usize::from(self.has_zeros) + levels * self.bits / 32
    }
}

impl Target {
    /// The best width to pack weights to: the columns that a GPU's block reads, or a line of a CPU's cache.
    pub fn panel_width(self) -> usize {
        if self == Self::Host { self.tuning().strip_columns } else { self.tuning().slice_side }
    }

    /// Whether a product tests for A's padding as it loads. On a CPU that costs more than a padded copy does.
    pub fn pads_in_kernel(self) -> bool {
        self != Self::Host
    }

    /// The number of parts that a product this deep is best made in, with a reduction to add them.
    pub fn parts_of_depth(self, depth: usize) -> usize {
        if depth >= self.tuning().split_depth { self.tuning().split_parts } else { 1 }
    }

    /// The strategies of a product: for a few rows, for more, and perhaps for enough to fill a GPU with large tiles.
    fn product_families(self, has_halves: bool, may_be_chunked: bool) -> Vec<Family> {
        let tuning = self.tuning();
        if self == Self::Host {
            return vec![Family::ProductPanels, Family::ProductStrips];
        }
        let mut families = vec![Family::ProductRows, Family::ProductSlices];
        if tuning.least_large_tiles < usize::MAX {
            families.extend([Squares::large(tuning), Squares::NARROW].map(Family::ProductTiles));
        }
        let pipeline = |is_whole| move |&pipeline| Family::ProductPipeline { pipeline, is_whole };
        if has_halves {
            families.extend(Pipeline::general(self).iter().map(pipeline(false)));
        }
        if has_halves && may_be_chunked {
            families.extend(Pipeline::all(self).iter().map(pipeline(true)));
        }
        families
    }
}

impl Frame<'_> {
    fn choose_product(&self, families: &[Family], extent: Extent, is_whole: bool) -> Choice {
        let Extent { batch, rows, columns, .. } = extent;
        let tuning = self.target.tuning();
        let is_host = self.target == Target::Host;
        let width = if is_host { tuning.panel_columns } else { tuning.slice_side };
        let tiles = |height: usize| batch * rows.div_ceil(height) * columns.div_ceil(width);
        let once = |family, blocks| Choice { family, blocks, turns: 1 };
        let in_tiles = |squares: Squares| once(Family::ProductTiles(squares), squares.tiles(rows, columns, batch));
        if rows <= tuning.few_rows {
            once(families[0].clone(), tiles(1))
        } else if is_host {
            let turns = (tiles(tuning.panel_rows) / tuning.least_panel_blocks).clamp(1, tuning.most_panel_turns);
            // The blocks of one column get even shares of the rows.
            let turns = rows.div_ceil(tuning.panel_rows).div_ceil(rows.div_ceil(tuning.panel_rows * turns));
            Choice { family: Family::ProductStrips, blocks: tiles(tuning.panel_rows * turns), turns }
        } else if let Some(pipeline) = self.best_pipeline(families, extent, is_whole) {
            once(Family::ProductPipeline { pipeline, is_whole }, pipeline.tiles(extent))
        } else if Squares::fills_large(tuning, rows, columns, batch, size_of::<f32>()) && !self.is_better_narrow(extent)
        {
            in_tiles(Squares::large(tuning))
        } else if Squares::fills_narrow(tuning, rows, columns, batch) {
            in_tiles(Squares::NARROW)
        } else {
            once(Family::ProductSlices, tiles(tuning.slice_side))
        }
    }

    /// Whether narrow tiles leave so much less of the last wave idle that it makes up for their slower loop.
    fn is_better_narrow(&self, Extent { batch, rows, columns, .. }: Extent) -> bool {
        const NARROW_SPEED: f64 = 0.7;
        let waves = |squares: Squares| {
            (squares.tiles(rows, columns, batch).div_ceil(self.machine.units) * squares.down * squares.across) as f64
        };
        waves(Squares::NARROW) < NARROW_SPEED * waves(Squares::large(self.target.tuning()))
    }

    fn best_pipeline(&self, families: &[Family], extent: Extent, is_whole: bool) -> Option<Pipeline> {
        let machine = Some(self.machine).filter(|machine| machine.has_matrix_units)?;
        let pipelines = families.iter().filter_map(|family| match *family {
            Family::ProductPipeline { pipeline, is_whole: own } if own == is_whole => Some(pipeline),
            _ => None,
        });
        let cost = |pipeline: &Pipeline| pipeline.cost(machine, extent, 1);
        pipelines.filter(|pipeline| pipeline.fits(machine)).min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }
}

struct Choice {
    family: Family,
    blocks: usize,
    /// The tiles that a CPU's block computes, one below the other.
    turns: usize,
}

/// What a product's arguments are worked out from.
struct Geometry {
    /// The axes of the batches, of the rows and of the depth.
    axes: [Vec<usize>; 3],
    column: usize,
    /// The operands that are A and B. Those after B are A's coordinates along its padded axes.
    a: usize,
    b: usize,
    /// The output, and what the epilogue loads.
    finished: Vec<usize>,
    packed_stride: Option<Size>,
    /// The sizes of A's padded axes.
    bounds: Vec<Size>,
    /// Whether A, and B, have the type that matrix units are given.
    are_halves: [bool; 2],
    families: Vec<Family>,
}

impl Operation {
    /// Stores `finish` for each result of a product.
    pub fn product(mut self, product: Product<'_>, finish: Term) -> Planned<Step> {
        self.add_product_reaches(&product)?;
        let Product { a, a_shape, a_view, padded, b, batches, rows, column, depth, arithmetic } = product;
        let rank = self.domain.len();
        let (compute, result) = match arithmetic {
            Arithmetic::Floats | Arithmetic::Halves(_) => ("float", ScalarType::F32),
            Arithmetic::Integers => ("unsigned", ScalarType::I32),
            Arithmetic::Pairs => ("Pairs", ScalarType::I32),
        };
        self.define("COMPUTE", compute);
        let factor = match arithmetic {
            Arithmetic::Halves(factor) if self.machine.has_kernels_for(self.target, factor) => Some(factor),
            _ => None,
        };
        if let Some(factor) = factor {
            self.define("FACTOR", factor.cpp_name());
        }
        let are_halves = [a.element, b.operand.element].map(|element| Some(element) == factor);
        let families = self.target.product_families(factor.is_some(), are_halves == [true; 2]);
        self.define("A_STORAGE", a.element.cpp_name());
        self.define("B_STORAGE", b.operand.element.cpp_name());
        match b.codes {
            Some(Codes { bits, has_zeros }) => self.define("DECODER", format_args!("Codes<{bits}, {has_zeros}>")),
            None => self.define("DECODER", "Uncoded"),
        }
        let finished = self.operands_in_memory();
        let a_index = self.add_unchecked_operand(Operand { layout: a.layout.viewed(a_view, rank), ..a });
        let b_index = self.add_unchecked_operand(b.operand);
        self.layouts.extend(padded.iter().map(|&axis| a_view.0[axis].layout(rank)));
        self.define("A_OPERAND", a_index);
        self.define("B_OPERAND", b_index);
        self.define("A_DATA", format_args!("p{a_index}"));
        self.define("B_DATA", format_args!("p{b_index}"));
        self.define("BOUNDS", padded.len());
        self.define("PANEL_WIDTH", self.target.panel_width());
        self.functions = self.terms.print_finish_of_quads(finish, result);

        let template = Template {
            file: embed!("strided/product.cu"),
            families: families.clone(),
            rank: batches.len().max(rows.len()).max(depth.len()),
            block: Block::OWN,
            lanes: vec![column],
        };
        let geometry = Geometry {
            axes: [batches, rows, depth].map(<[usize]>::to_vec),
            column,
            a: a_index,
            b: b_index,
            finished,
            packed_stride: b.packed_stride,
            bounds: padded.iter().map(|&axis| a_shape[axis]).collect(),
            are_halves,
            families,
        };
        Ok(self.into_step(template, move |frame| geometry.arguments(frame)))
    }

    fn add_product_reaches(&mut self, product: &Product<'_>) -> Planned<()> {
        let Product { a, a_shape, a_view, padded, b, column, depth, .. } = product;
        let rank = self.domain.len();
        if a.is_nibbles || b.operand.is_nibbles || (!self.target.pads_in_kernel() && !padded.is_empty()) {
            return Err("a product needs whole elements, and on a CPU it needs A to be padded in memory".to_owned());
        }

        // The kernel tests the padded coordinates, so A is safe if the others stay inside it.
        self.reaches.push(Reach { layout: a.layout.clone(), shape: a_shape.to_vec(), len: a.len });
        for axis in (0..a_shape.len()).filter(|axis| !padded.contains(axis)) {
            let layout = a_view.0[axis].layout(rank);
            self.reaches.push(Reach { layout, shape: self.domain.clone(), len: a_shape[axis] });
        }

        let mut shape = self.domain.clone();
        let mut layout: Layout = b.operand.layout.clone();
        if let Some(stride) = b.packed_stride {
            let columns = self.domain[*column];
            shape[*column] = (columns.div_ceil(4) * 4).min(self.target.panel_width());
            shape.push(columns.div_ceil(self.target.panel_width()));
            layout.strides.push(stride);
        }
        if let Some(codes) = b.codes {
            let is_whole = |&&run: &&usize| self.domain[run] > 0 && self.domain[run] % Codes::RUN_UNIT == 0;
            let run = depth.last().filter(is_whole).filter(|_| b.packed_stride.is_some());
            let run = *run.ok_or("codes have to be packed, in runs of whole words")?;
            shape[run] = codes.words(self.domain[run].pin() as usize).into();
        }
        self.reaches.push(Reach { layout, shape, len: b.operand.len });
        Ok(())
    }
}

impl Geometry {
    fn arguments(&self, frame: &Frame<'_>) -> Planned<Arguments> {
        let spaces = self.axes.each_ref().map(|axes| frame.space(axes));
        let mut values = frame.words(spaces.each_ref())?;
        let columns = frame.domain[self.column];
        let column_stride = frame.layouts[self.b].steps[self.column];
        if frame.target == Target::Host && columns > 1 && column_stride != 1 {
            return Err("a product on a CPU needs B's columns to be adjacent".to_owned());
        }
        let panel_stride = match self.packed_stride {
            Some(stride) => frame.reader.integer(stride),
            None => column_stride.wrapping_mul(frame.target.panel_width() as i64),
        };
        let mut columns_argument = vec![columns as u32];
        columns_argument.extend(frame.layouts.iter().map(|layout| layout.steps[self.column] as u32));
        columns_argument.push(panel_stride as u32);

        let has_runs_of = |len: usize| {
            let has_column_runs =
                columns.is_multiple_of(len) || (self.packed_stride.is_some() && panel_stride % len as i64 == 0);
            [
                self.has_whole_runs(&spaces[2], len) && is_aligned(frame, &spaces, self.a, 1, len),
                column_stride == 1 && has_column_runs && is_aligned(frame, &spaces, self.b, 0, len),
            ]
        };
        let are_aligned = has_runs_of(4);
        let have_chunks = has_runs_of(CHUNK_BYTES / HALF_BYTES);
        let are_chunked = [0, 1].map(|side| have_chunks[side] && self.are_halves[side]);
        let rounds = (spaces[2].run().next_multiple_of(4) * spaces[2].runs()).div_ceil(LINE_BYTES / HALF_BYTES);
        let extent = Extent { batch: spaces[0].len(), rows: spaces[1].len(), columns, rounds };
        let stores_quads = frame.target.tuning().narrows_stores == 0 || frame.layouts[0].steps[self.column] == 1;
        let is_whole = are_chunked == [true; 2] && stores_quads && frame.has_whole_quads(self.column, &self.finished);
        let Choice { family, blocks, turns } = frame.choose_product(&self.families, extent, is_whole);
        let kernel =
            self.families.iter().position(|own| *own == family).ok_or("a product has no kernel for its sizes")?;
        let mut access_argument = Vec::from_iter(are_aligned.into_iter().chain(are_chunked).map(u32::from));
        access_argument.push(turns as u32);
        access_argument.extend(self.bounds.iter().map(|&bound| frame.reader.len(bound) as u32));
        access_argument.push(0);
        values.extend([columns_argument, access_argument]);
        Ok(Arguments { kernel, blocks, values })
    }

    /// Whether A's runs are adjacent pieces of `len` elements, each wholly inside or outside its bounds.
    fn has_whole_runs(&self, depth: &Space, len: usize) -> bool {
        let run = &depth.axes[0];
        let crosses_bounds = run.strides[self.b + 1..].iter().any(|&stride| stride != 0);
        run.size.is_multiple_of(len) && run.strides[self.a] == 1 && !crosses_bounds
    }
}

/// Whether an operand starts at and moves by multiples of `len`, but along the depth's `skipped` inner axes.
fn is_aligned(frame: &Frame<'_>, spaces: &[Space; 3], operand: usize, skipped: usize, len: usize) -> bool {
    let outer = spaces[..2].iter().flat_map(|space| space.strides(operand));
    let depth = spaces[2].strides(operand).skip(skipped);
    outer.chain(depth).chain([frame.layouts[operand].offset]).all(|distance| distance % len as i64 == 0)
}

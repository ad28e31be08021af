//! Matrix products, contractions and convolutions: which strategy each takes, and how its blocks load the operands.

use gpu_core::ScalarType;

use super::operation::{Reach, Template};
use super::space::{Block, Frame, Space};
use super::step::Arguments;
use super::{Layout, Operand, Operation, Planned, Size, Step, Target, Term, View};
use crate::family::{Family, Squares};
use crate::kernel::embed;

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
    fn product_families(self) -> Vec<Family> {
        let tuning = self.tuning();
        if self == Self::Host {
            return vec![Family::ProductPanels, Family::ProductStrips];
        }
        let mut families = vec![Family::ProductRows, Family::ProductSlices];
        if tuning.least_large_tiles < usize::MAX {
            families.push(Family::ProductTiles(Squares::large(tuning)));
        }
        families
    }

    fn choose_product(self, batch: usize, rows: usize, columns: usize) -> Choice {
        let tuning = self.tuning();
        let width = if self == Self::Host { tuning.panel_columns } else { tuning.slice_side };
        let tiles = |height: usize| batch * rows.div_ceil(height) * columns.div_ceil(width);
        let once = |kernel, blocks| Choice { kernel, blocks, turns: 1 };
        if rows <= tuning.few_rows {
            once(0, tiles(1))
        } else if self == Self::Host {
            let turns = (tiles(tuning.panel_rows) / tuning.least_panel_blocks).clamp(1, tuning.most_panel_turns);
            // The blocks of one column get even shares of the rows.
            let turns = rows.div_ceil(tuning.panel_rows).div_ceil(rows.div_ceil(tuning.panel_rows * turns));
            Choice { kernel: 1, blocks: tiles(tuning.panel_rows * turns), turns }
        } else if Squares::fills_large(tuning, rows, columns, batch, size_of::<f32>()) {
            once(2, Squares::large(tuning).tiles(rows, columns, batch))
        } else {
            once(1, tiles(tuning.slice_side))
        }
    }
}

struct Choice {
    /// An index into the strategies.
    kernel: usize,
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
    packed_stride: Option<Size>,
    /// The sizes of A's padded axes.
    bounds: Vec<Size>,
}

impl Operation {
    /// Stores `finish` for each result of a product.
    pub fn product(mut self, product: Product<'_>, finish: Term) -> Planned<Step> {
        self.add_product_reaches(&product)?;
        let Product { a, a_shape, a_view, padded, b, batches, rows, column, depth, arithmetic } = product;
        let rank = self.domain.len();
        let (compute, result) = match arithmetic {
            Arithmetic::Floats => ("float", ScalarType::F32),
            Arithmetic::Integers => ("unsigned", ScalarType::I32),
            Arithmetic::Pairs => ("Pairs", ScalarType::I32),
        };
        self.define("COMPUTE", compute);
        self.define("A_STORAGE", a.element.cpp_name());
        self.define("B_STORAGE", b.operand.element.cpp_name());
        match b.codes {
            Some(Codes { bits, has_zeros }) => self.define("DECODER", format_args!("Codes<{bits}, {has_zeros}>")),
            None => self.define("DECODER", "Uncoded"),
        }
        let a_index = self.add_unchecked_operand(Operand { layout: a.layout.viewed(a_view, rank), ..a });
        let b_index = self.add_unchecked_operand(b.operand);
        self.layouts.extend(padded.iter().map(|&axis| a_view.0[axis].layout(rank)));
        self.define("A_OPERAND", a_index);
        self.define("B_OPERAND", b_index);
        self.define("A_DATA", format_args!("p{a_index}"));
        self.define("B_DATA", format_args!("p{b_index}"));
        self.define("BOUNDS", padded.len());
        self.define("PANEL_WIDTH", self.target.panel_width());
        self.functions = self.terms.print_finish(finish, result);

        let template = Template {
            file: embed!("strided/product.cu"),
            families: self.target.product_families(),
            rank: batches.len().max(rows.len()).max(depth.len()),
            block: Block::OWN,
            lanes: vec![column],
        };
        let geometry = Geometry {
            axes: [batches, rows, depth].map(<[usize]>::to_vec),
            column,
            a: a_index,
            b: b_index,
            packed_stride: b.packed_stride,
            bounds: padded.iter().map(|&axis| a_shape[axis]).collect(),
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

        let is_a_aligned = self.has_whole_quads(&spaces[2]) && is_aligned(frame, &spaces, self.a, 1);
        let has_column_quads = self.packed_stride.is_some() || columns.is_multiple_of(4);
        let is_b_aligned = column_stride == 1 && has_column_quads && is_aligned(frame, &spaces, self.b, 0);
        let Choice { kernel, blocks, turns } = frame.target.choose_product(spaces[0].len(), spaces[1].len(), columns);
        let mut access_argument = vec![is_a_aligned.into(), is_b_aligned.into(), turns as u32];
        access_argument.extend(self.bounds.iter().map(|&bound| frame.reader.len(bound) as u32));
        access_argument.push(0);
        values.extend([columns_argument, access_argument]);
        Ok(Arguments { kernel, blocks, values })
    }

    /// Whether A's runs are adjacent quads, each wholly inside or outside its bounds.
    fn has_whole_quads(&self, depth: &Space) -> bool {
        let run = &depth.axes[0];
        let crosses_bounds = run.strides[self.b + 1..].iter().any(|&stride| stride != 0);
        run.size.is_multiple_of(4) && run.strides[self.a] == 1 && !crosses_bounds
    }
}

/// Whether an operand starts at a whole quad and moves by whole quads, but along the depth's `skipped` inner axes.
fn is_aligned(frame: &Frame<'_>, spaces: &[Space; 3], operand: usize, skipped: usize) -> bool {
    let outer = spaces[..2].iter().flat_map(|space| space.strides(operand));
    let depth = spaces[2].strides(operand).skip(skipped);
    outer.chain(depth).chain([frame.layouts[operand].offset]).all(|distance| distance % 4 == 0)
}

//! Matrix products, contractions and convolutions: which strategy each takes, and how its blocks load the operands.

use gpu_core::ScalarType;

use super::operation::{Block, Shape};
use super::space::Space;
use super::{Operand, Operation, Planned, Step, Target, Term, View};
use crate::family::{Family, Squares};
use crate::kernel::embed;

/// For each batch, row and column, the sum over a depth of A times B. These are all axes of the operation's domain.
#[derive(Debug, Clone)]
pub struct Product<'a> {
    /// A, with its layout over its own shape.
    pub a: Operand,
    /// That shape.
    pub a_shape: &'a [usize],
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
    /// The type that the operands' elements are converted to before they are multiplied.
    pub compute: ScalarType,
    /// The type of the sums, which has four bytes.
    pub accumulator: ScalarType,
}

/// A product's B, in panels of [`Target::panel_width`] columns.
#[derive(Debug, Clone)]
pub struct Panels {
    /// Its first panel, over the domain. On [`Target::Host`] the columns are adjacent.
    pub operand: Operand,
    /// If it has been packed, the elements from one panel to the next. A packed panel has whole quads of columns.
    pub packed_stride: Option<i64>,
}

impl Target {
    /// The columns of B that one block reads, and so the best width to pack weights to.
    pub fn panel_width(self) -> usize {
        if self == Self::Host { self.tuning().panel_columns } else { self.tuning().slice_side }
    }

    /// Whether a product tests for A's padding as it loads. On a CPU that costs more than a padded copy does.
    pub fn pads_in_kernel(self) -> bool {
        self != Self::Host
    }

    /// The number of parts that a product this deep is best made in, with a reduction to add them.
    pub fn parts_of_depth(self, depth: usize) -> usize {
        if depth >= self.tuning().split_depth { self.tuning().split_parts } else { 1 }
    }
}

impl Operation {
    /// Stores `finish` for each result of a product.
    pub fn product(mut self, product: Product<'_>, finish: Term) -> Planned<Step> {
        self.check_product(&product)?;
        let Product { a, a_shape, a_view, padded, b, batches, rows, column, depth, compute, accumulator } = product;
        let tuning = self.target.tuning();
        let rank = self.domain.len();
        let panel_width = self.target.panel_width();
        let panel_stride = b.packed_stride.unwrap_or(b.operand.layout.strides[column].wrapping_mul(panel_width as i64));

        self.define("A_STORAGE", a.element.cpp_name());
        self.define("B_STORAGE", b.operand.element.cpp_name());
        self.define("COMPUTE", compute.cpp_name());
        self.define("ACCUMULATOR", accumulator.cpp_name());
        let a_index = self.add_unchecked_operand(Operand { layout: a.layout.viewed(a_view, rank), ..a });
        let b_index = self.add_unchecked_operand(b.operand);
        let first_bound = self.layouts.len();
        self.layouts.extend(padded.iter().map(|&axis| a_view.0[axis].layout(rank)));
        self.define("A_OPERAND", a_index);
        self.define("B_OPERAND", b_index);
        self.define("A_DATA", format_args!("p{a_index}"));
        self.define("B_DATA", format_args!("p{b_index}"));
        self.define("FIRST_BOUND", first_bound);
        self.define("BOUNDS", padded.len());
        self.define("PANEL_WIDTH", panel_width);
        self.functions = self.terms.print_finish(finish, accumulator);

        let spaces = vec![self.space(batches), self.space(rows), self.space(depth)];
        let columns = self.domain[column];
        let mut columns_argument = vec![columns as u32];
        columns_argument.extend(self.layouts.iter().map(|layout| layout.strides[column] as u32));
        columns_argument.push(panel_stride as u32);

        let is_a_aligned = has_whole_quads(&spaces[2], a_index, first_bound) && self.is_aligned(&spaces, a_index, 1);
        let has_column_quads = b.packed_stride.is_some() || columns.is_multiple_of(4);
        let is_b_aligned =
            self.layouts[b_index].strides[column] == 1 && has_column_quads && self.is_aligned(&spaces, b_index, 0);
        let mut access_argument = vec![is_a_aligned.into(), is_b_aligned.into()];
        access_argument.extend(padded.iter().map(|&axis| a_shape[axis] as u32));
        access_argument.push(0);

        let batch = spaces[0].len();
        let rows = spaces[1].len();
        let tiles = |height: usize, width: usize| batch * rows.div_ceil(height) * columns.div_ceil(width);
        let large = Squares::large(tuning);
        let (family, alternative, blocks) = if self.target == Target::Host {
            (Family::ProductPanels, None, tiles(tuning.panel_rows, tuning.panel_columns))
        } else if Squares::fills_large(tuning, rows, columns, batch, accumulator.size()) {
            (Family::ProductTiles(large), Some(Family::ProductSlices), large.tiles(rows, columns, batch))
        } else {
            let has_large_tiles = tuning.least_large_tiles < usize::MAX;
            let alternative = has_large_tiles.then_some(Family::ProductTiles(large));
            (Family::ProductSlices, alternative, tiles(tuning.slice_side, tuning.slice_side))
        };
        self.into_step(Shape {
            file: embed!("strided/product.cu"),
            family,
            alternative,
            spaces,
            values: vec![columns_argument, access_argument],
            // A strategy shares out its own block.
            block: Block { results: 1, sharers: 1, items: 1 },
            blocks,
        })
    }

    fn check_product(&self, product: &Product<'_>) -> Planned<()> {
        let Product { a, a_shape, a_view, padded, b, column, accumulator, .. } = product;
        let rank = self.domain.len();
        if accumulator.size() != 4 {
            return Err(format!("a product cannot sum in {accumulator}"));
        }
        let columns = self.domain[*column];
        let has_adjacent_columns = columns < 2 || b.operand.layout.strides[*column] == 1;
        if self.target == Target::Host && !(padded.is_empty() && has_adjacent_columns) {
            return Err("a product on a CPU needs A to be padded in memory, and B's columns to be adjacent".to_owned());
        }

        // The kernel tests the padded coordinates, so A is safe if the others stay inside it.
        let stays =
            |axis: usize| padded.contains(&axis) || a_view.0[axis].layout(rank).fits(&self.domain, a_shape[axis]);
        let is_a_safe = a.layout.fits(a_shape, a.len) && (0..a_shape.len()).all(stays);

        let mut shape = self.domain.clone();
        let mut reach = b.operand.layout.clone();
        if let Some(stride) = b.packed_stride {
            shape[*column] = columns.next_multiple_of(4).min(self.target.panel_width());
            shape.push(columns.div_ceil(self.target.panel_width()));
            reach.strides.push(stride);
        }
        let is_b_safe = reach.fits(&shape, b.operand.len);
        if is_a_safe && is_b_safe { Ok(()) } else { Err("a product would leave its operand".to_owned()) }
    }

    /// Whether an operand starts at a whole quad and moves by whole quads, but along the depth's `skipped` inner axes.
    fn is_aligned(&self, spaces: &[Space], operand: usize, skipped: usize) -> bool {
        let outer = spaces[..2].iter().flat_map(|space| space.strides(operand));
        let depth = spaces[2].strides(operand).skip(skipped);
        outer.chain(depth).chain([self.layouts[operand].offset]).all(|distance| distance % 4 == 0)
    }
}

/// Whether A's runs are adjacent quads, each wholly inside or outside its bounds.
fn has_whole_quads(depth: &Space, a: usize, first_bound: usize) -> bool {
    let run = &depth.axes[0];
    run.size.is_multiple_of(4) && run.strides[a] == 1 && run.strides[first_bound..].iter().all(|&stride| stride == 0)
}

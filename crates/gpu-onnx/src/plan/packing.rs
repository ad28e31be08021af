//! Lays a product's weights out in panels, each of which a block reads from start to end.

use gpu_algo::strided::{Codes, Strides};

use super::weights::Shared;
use crate::DataType;

/// B in panels of `width` columns. For each batch and panel it has a line for each place of the depth.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Packing {
    /// The sizes of the batch axes, of the depth's, and of the columns.
    pub(super) batches: Vec<usize>,
    pub(super) depth: Vec<usize>,
    pub(super) columns: usize,
    pub(super) width: usize,
    /// The weights, over those axes in that order.
    pub(super) source: Source,
    pub(super) format: Format,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Source {
    pub(super) data: Shared,
    pub(super) strides: Strides,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Format {
    Plain,
    /// A line has two levels of bytes, counted from the middle of their range.
    Pairs,
    /// As [`Codes`] describes. The depth's last two axes are the runs and their levels.
    Coded {
        codes: Codes,
        /// These move along the runs by blocks.
        scales: Source,
        zeros: Option<Source>,
        runs_in_block: usize,
    },
}

/// The code that stands for 0 once unsigned integers are shifted to be signed.
pub(super) fn middle(data: &crate::ir::Data) -> i32 {
    match (data.data_type, data.is_nibbles) {
        (DataType::U8, true) => 8,
        (DataType::U8, false) => 128,
        _ => 0,
    }
}

impl Packing {
    pub(super) fn data_type(&self) -> DataType {
        match self.format {
            Format::Plain => self.source.data.0.data_type,
            Format::Pairs => DataType::U16,
            Format::Coded { .. } => DataType::U32,
        }
    }

    /// The batch axes, the panels, the depth's axes in lines, and the columns of a panel.
    pub(super) fn shape(&self) -> Vec<usize> {
        let mut depth = self.depth.clone();
        if let Some(levels) = depth.last_mut() {
            *levels = match self.format {
                Format::Plain => *levels,
                Format::Pairs => *levels / 2,
                Format::Coded { codes, .. } => codes.words(*levels),
            };
        }
        [&self.batches[..], &[self.columns.div_ceil(self.width)], &depth, &[self.width]].concat()
    }

    /// The bytes of one panel.
    pub(super) fn panel_bytes(&self) -> usize {
        self.shape()[self.batches.len() + 1..].iter().product::<usize>() * self.data_type().size()
    }

    /// Fills zeroed bytes with the panel that has this number among all batches'.
    pub(super) fn write_panel(&self, number: usize, bytes: &mut [u8]) {
        let panels = self.columns.div_ceil(self.width);
        let left = number % panels * self.width;
        let columns = self.width.min(self.columns - left);
        let outer_depth = &self.depth[..self.depth.len().saturating_sub(1)];
        let runs: usize = outer_depth.iter().product();
        let run_bytes = bytes.len() / runs;
        for (run, bytes) in bytes.chunks_exact_mut(run_bytes).enumerate() {
            let mut place = [coordinates(number / panels, &self.batches), coordinates(run, outer_depth)].concat();
            let weights = self.source.run(&place, left, self.depth.is_empty());
            match &self.format {
                Format::Plain => match self.data_type().size() {
                    2 => self.copy_run::<2>(weights, columns, bytes),
                    _ => self.copy_run::<4>(weights, columns, bytes),
                },
                Format::Pairs => self.code_run::<2>(weights, columns, 8, bytes),
                Format::Coded { codes, scales, zeros, runs_in_block } => {
                    let last = place.len() - 1;
                    place[last] /= runs_in_block;
                    let (header, words) = bytes.split_at_mut(4 * self.width * codes.words(0));
                    let shift = middle(&self.source.data.0) as f32;
                    for ((source, shift), line) in [(scales, 0.0)]
                        .into_iter()
                        .chain(zeros.iter().map(|zeros| (zeros, shift)))
                        .zip(header.chunks_mut(4 * self.width))
                    {
                        let run = source.run(&place, left, false);
                        for (column, word) in line.chunks_exact_mut(4).take(columns).enumerate() {
                            word.copy_from_slice(
                                &(source.data.0.get(run.offset(0, column)).single() - shift).to_le_bytes(),
                            );
                        }
                    }
                    self.code_run::<4>(weights, columns, codes.bits, words);
                }
            }
        }
    }

    fn copy_run<const SIZE: usize>(&self, run: Run, columns: usize, bytes: &mut [u8]) {
        let (elements, _) = self.source.data.0.bytes.as_chunks::<SIZE>();
        for (level, line) in bytes.as_chunks_mut::<SIZE>().0.chunks_exact_mut(self.width).enumerate() {
            for (column, element) in line[..columns].iter_mut().enumerate() {
                *element = elements[run.offset(level, column)];
            }
        }
    }

    /// Packs signed codes of `bits` bits into elements of `SIZE` bytes.
    fn code_run<const SIZE: usize>(&self, run: Run, columns: usize, bits: usize, bytes: &mut [u8]) {
        let data = &self.source.data.0;
        let middle = middle(data);
        let per_element = 8 * SIZE / bits;
        for (index, line) in bytes.as_chunks_mut::<SIZE>().0.chunks_exact_mut(self.width).enumerate() {
            for (column, element) in line[..columns].iter_mut().enumerate() {
                let mut word = 0u32;
                for part in 0..per_element {
                    let code = data.byte(run.offset(index * per_element + part, column)) - middle;
                    word |= (code as u32 & ((1 << bits) - 1)) << (part * bits);
                }
                element.copy_from_slice(&word.to_le_bytes()[..SIZE]);
            }
        }
    }
}

/// Where the levels and the columns of one run of a panel are in a source.
#[derive(Clone, Copy)]
struct Run {
    first: i64,
    level_step: i64,
    column_step: i64,
}

impl Run {
    fn offset(self, level: usize, column: usize) -> usize {
        (self.first + level as i64 * self.level_step + column as i64 * self.column_step) as usize
    }
}

impl Source {
    /// `place` has the coordinates along the axes before the levels', if there is one for those.
    fn run(&self, place: &[usize], left: usize, has_no_depth: bool) -> Run {
        let Strides { offset, steps } = &self.strides;
        let column_step = steps[steps.len() - 1];
        let corner: i64 = place.iter().zip(steps).map(|(&at, step)| at as i64 * step).sum();
        let level_step = if has_no_depth { 0 } else { steps[place.len()] };
        Run { first: offset + corner + left as i64 * column_step, level_step, column_step }
    }
}

/// The place that has this number in row-major order.
fn coordinates(mut number: usize, shape: &[usize]) -> Vec<usize> {
    let mut place = vec![0; shape.len()];
    for (at, &size) in place.iter_mut().zip(shape).rev() {
        *at = number % size;
        number /= size;
    }
    place
}

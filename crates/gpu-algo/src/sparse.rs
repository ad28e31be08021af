//! Sparse matrices, by rows.

use gpu_core::{GpuBuffer, Result, Stream, args};

use crate::family::Family;
use crate::job::job;
use crate::kernel::{File, Kernel, Unit, embed};
use crate::segments::{self, Partition};
use crate::selection::{self, copy_of, group_sorted};
use crate::tuning::Tuning;
use crate::{Element, Groups, Operator, check, sort};

const FILE: File = embed!("sparse.cu");

/// A sparse matrix in compressed rows, or a graph as its adjacency matrix. Clones share their buffers.
///
/// It owns its offsets and columns, which are checked once, when it is made.
#[derive(Debug, Clone)]
pub struct Csr<T> {
    width: u32,
    pub(crate) partition: Partition,
    /// Every one is below the width, padding included. No kernel relies on that to stay in bounds.
    pub(crate) columns: GpuBuffer<u32>,
    values: GpuBuffer<T>,
}

fn bounder() -> Kernel {
    Unit::untyped(FILE).kernel(Family::Map(job!(Bounded(*const u32, u32, *mut u32))))
}

/// The kernels that make keys of entries, and columns and offsets of sorted keys.
fn converters() -> [Kernel; 3] {
    let unit = Unit::untyped(FILE);
    [
        unit.kernel(Family::Map(job!(Keys(*const u32, *const u32, u32, u32, u32, *mut u32)))),
        unit.kernel(Family::Map(job!(Columns(*const u64, u32)))),
        unit.kernel(Family::Each(job!(RowOffsets(*mut u32, *const u64, *const u32, u32, u32)))),
    ]
}

fn multiplier<T: Element>() -> Kernel {
    Unit::of::<T>(FILE).kernel(Family::ReduceSegments(job!(Products(*const T, *const u32, *const T, u32))))
}

pub(crate) fn kernels<T: Element>() -> Vec<Kernel> {
    [vec![bounder(), segments::checker()], Partition::kernels::<T>(multiplier::<T>(), Operator::Sum)].concat()
}

pub(crate) fn conversion_kernels<T: Element>(tuning: &Tuning) -> Vec<Kernel> {
    let sums = Partition::kernels::<T>(segments::reducer::<T>(Operator::Sum), Operator::Sum);
    [converters().to_vec(), sort::kernels::<u64, T>(tuning, true), selection::run_finder::<u64>().kernels(tuning), sums]
        .concat()
}

/// Returns the two extents, if a matrix of them can have that many entries.
fn check_shape(height: usize, width: usize, entries: usize) -> Result<[u32; 2]> {
    if entries > 0 && (height == 0 || width == 0) {
        return check::refuse(format!("a matrix of {height} by {width} can have no entries, but has {entries}"));
    }
    Ok([check::narrow("offsets", height.saturating_add(1))? - 1, check::narrow("a row", width)?])
}

impl<T: Element> Csr<T> {
    /// A matrix of `width` columns, whose row `i` has the entries from `offsets[i]` up to `offsets[i + 1]`.
    ///
    /// It copies `offsets` and `columns`, and shares `values`. A row's columns may be in any order and may
    /// repeat. Offsets or columns that are out of range fail the next wait.
    pub fn new(
        stream: &Stream,
        width: usize,
        offsets: &GpuBuffer<u32>,
        columns: &GpuBuffer<u32>,
        values: &GpuBuffer<T>,
    ) -> Result<Self> {
        check::length("columns", columns, values.len())?;
        let [_, width] = check_shape(offsets.len().saturating_sub(1), width, values.len())?;
        let len = segments::check_offsets(stream, offsets, values.len())?;
        let own_offsets = stream.zeros::<u32>(offsets.len())?;
        let own_columns = stream.zeros::<u32>(columns.len())?;
        // SAFETY: each copy is as long as its original.
        unsafe {
            bounder().map(stream, &own_offsets, args![offsets, len, stream.scratch::<u32>(1)?])?;
            check::on_device(stream, &format!("an entry's column is past the matrix's {width}"), |is_wrong| {
                bounder().map(stream, &own_columns, args![columns, width.saturating_sub(1), is_wrong])
            })?;
        }
        Ok(Self {
            width,
            partition: Partition::new(stream, &own_offsets, len, true)?,
            columns: own_columns,
            values: values.clone(),
        })
    }

    /// A matrix of entries that are listed in any order. Those at one place are summed, and each row is sorted.
    ///
    /// An entry that is outside the matrix fails the next wait.
    pub fn from_entries(
        stream: &Stream,
        [height, width]: [usize; 2],
        rows: &GpuBuffer<u32>,
        columns: &GpuBuffer<u32>,
        values: &GpuBuffer<T>,
    ) -> Result<Self> {
        check::length("rows", rows, values.len())?;
        check::length("columns", columns, values.len())?;
        let len = check::narrow("values", values.len())?;
        let [height, width] = check_shape(height, width, values.len())?;
        let [row_bits, column_bits] =
            [height, width].map(|extent| u32::BITS - extent.saturating_sub(1).leading_zeros());
        let [to_keys, to_columns, to_offsets] = converters();
        let keys = stream.scratch::<u64>(values.len())?;
        let message = format!("an entry is outside the matrix of {height} by {width}");
        // SAFETY: the three arrays are equally long.
        check::on_device(stream, &message, |is_wrong| unsafe {
            to_keys.map(stream, &keys, args![rows, columns, height, width, column_bits, is_wrong])
        })?;
        let values = copy_of(stream, values)?;
        sort::sort_low_bits(stream, &keys, Some(&values), false, row_bits + column_bits)?;
        let Groups { keys, values, count } = group_sorted(stream, &keys, &values, Operator::Sum)?;
        let offsets = stream.zeros::<u32>(height as usize + 1)?;
        let columns = stream.zeros(keys.len())?;
        // SAFETY: there is a key for each column, and the search goes no further than their number.
        unsafe {
            to_columns.map(stream, &columns, args![&keys, column_bits])?;
            to_offsets.each(stream, offsets.len(), args![&offsets, &keys, &count, len, column_bits])?;
        }
        Ok(Self { width, partition: Partition::new(stream, &offsets, len, true)?, columns, values })
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.partition.offsets.len() - 1
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width as usize
    }

    /// The entries' values, which may be changed. Where entries were summed there is padding at the end.
    pub fn values(&self) -> &GpuBuffer<T> {
        &self.values
    }

    /// Copies out its offsets and its columns. The last offset is the number of entries.
    pub fn structure(&self, stream: &Stream) -> Result<[GpuBuffer<u32>; 2]> {
        let copy =
            |own: &GpuBuffer<u32>| stream.zeros(own.len()).and_then(|copy| stream.copy(&copy, own).map(|()| copy));
        Ok([copy(&self.partition.offsets)?, copy(&self.columns)?])
    }

    /// Sets `out` to the matrix times `x`. The work is shared evenly, however uneven the rows are.
    pub fn multiply(&self, stream: &Stream, out: &GpuBuffer<T>, x: &GpuBuffer<T>) -> Result<()> {
        check::length("x", x, self.width())?;
        check::apart(("out", out), ("x", x))?;
        check::apart(("out", out), ("values", &self.values))?;
        let last_column = self.width.saturating_sub(1);
        let operands = args![&self.values, &self.columns, x, last_column];
        // SAFETY: the values and columns are as long as the partition, and the job clamps each column to the last
        // index of `x`. If `x` is empty, there are no entries.
        unsafe { self.partition.reduce(stream, out, &multiplier::<T>(), Operator::Sum, operands) }
    }

    /// Its side, if it is square.
    pub(crate) fn side(&self) -> Result<usize> {
        match (self.height(), self.width()) {
            (height, width) if height == width => Ok(width),
            (height, width) => check::refuse(format!("the matrix is {height} by {width}, and has to be square")),
        }
    }
}

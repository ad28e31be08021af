//! Algorithms whose results have a length that only the device knows. Their buffers have room for the
//! most that there can be, and a scalar says how many there are.

use gpu_core::{GpuBuffer, Result, Stream, args};

use crate::family::Family;
use crate::job::job;
use crate::kernel::{File, Kernel, Unit, embed};
use crate::scan::Scan;
use crate::{Element, Operator, check, segments, sort_pairs};

const FILE: File = embed!("selection.cu");

/// A value for each distinct key, or for each run of one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Groups<K, V> {
    /// As long as the input. The first `count` are the keys, and the rest zero.
    pub keys: GpuBuffer<K>,
    /// As long as the input. The first `count` are the keys' values.
    pub values: GpuBuffer<V>,
    /// A scalar: how many groups there are.
    pub count: GpuBuffer<u32>,
}

#[cfg(not(target_family = "wasm"))]
impl<K: Element, V: Element> Groups<K, V> {
    /// Waits for the groups, and returns each key with its value.
    pub fn to_vec(&self) -> Result<Vec<(K, V)>> {
        let count = self.count.to_vec()?[0] as usize;
        Ok(self.keys.slice(..count)?.to_vec()?.into_iter().zip(self.values.slice(..count)?.to_vec()?).collect())
    }
}

pub(crate) fn compactor<T: Element>() -> Scan {
    Scan::new(
        Unit::of::<T::Bits>(FILE),
        job!(Compact(*mut T::Bits, *mut u32, u32, *const T::Bits, *const u32)),
        4,
        true,
    )
}

pub(crate) fn run_finder<K: Element>() -> Scan {
    Scan::new(Unit::of::<K::Bits>(FILE), job!(Runs(*mut K::Bits, *mut u32, *mut u32, u32, *const K::Bits)), 4, true)
}

pub(crate) fn differences() -> Kernel {
    Unit::untyped(FILE).kernel(Family::Map(job!(Differences(*const u32))))
}

/// Checks the buffers of a selection from `values`, and returns their length.
pub(crate) fn begin<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    count: &GpuBuffer<u32>,
    values: &GpuBuffer<T>,
) -> Result<u32> {
    check::length("out", out, values.len())?;
    check::length("count", count, 1)?;
    check::apart(("out", out), ("values", values))?;
    check::apart(("count", count), ("out", out))?;
    check::apart(("count", count), ("values", values))?;
    if values.is_empty() {
        stream.fill(count, 0)?;
    }
    check::narrow("values", values.len())
}

/// Copies the values whose flags are not 0 to the start of `out`, in order, and sets `count` to their number.
///
/// `out` is as long as `values`, and the rest of it is left as it was.
pub fn compact<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    count: &GpuBuffer<u32>,
    values: &GpuBuffer<T>,
    flags: &GpuBuffer<u32>,
) -> Result<()> {
    check::length("flags", flags, values.len())?;
    check::apart(("out", out), ("flags", flags))?;
    check::apart(("count", count), ("flags", flags))?;
    let len = begin(stream, out, count, values)?;
    // SAFETY: the three arrays are that long, and the job checks where it stores.
    unsafe { compactor::<T>().run(stream, values.len(), args![out.bytes(), count, len, values.bytes(), flags]) }
}

/// The runs of equal keys: each one's key, where it starts, and their number. The offsets are padded with the length.
pub(crate) fn runs<K: Element>(stream: &Stream, keys: &GpuBuffer<K>) -> Result<Groups<K, u32>> {
    let len = check::narrow("keys", keys.len())?;
    let runs = Groups {
        keys: stream.zeros::<K>(keys.len())?,
        values: stream.scratch(keys.len() + 1)?,
        count: stream.zeros(1)?,
    };
    stream.fill(&runs.values, len)?;
    // SAFETY: the arrays are at least that long, and the job checks where it stores.
    unsafe {
        run_finder::<K>().run(
            stream,
            keys.len(),
            args![runs.keys.bytes(), &runs.values, &runs.count, len, keys.bytes()],
        )
    }?;
    Ok(runs)
}

/// Finds each run of equal values, and its length. Floats are equal if their bits are.
pub fn run_length_encode<T: Element>(stream: &Stream, values: &GpuBuffer<T>) -> Result<Groups<T, u32>> {
    let runs = runs(stream, values)?;
    let lengths = stream.zeros(values.len())?;
    // SAFETY: there is one offset more than there are lengths.
    unsafe { differences().map(stream, &lengths, args![&runs.values]) }?;
    Ok(Groups { values: lengths, ..runs })
}

/// Combines the values of each distinct key. The groups are in the order of [`sort`](fn@crate::sort), and the inputs are left as they were.
pub fn group_by<K: Element, V: Element>(
    stream: &Stream,
    keys: &GpuBuffer<K>,
    values: &GpuBuffer<V>,
    operator: Operator,
) -> Result<Groups<K, V>> {
    check::length("values", values, keys.len())?;
    let keys = copy_of(stream, keys)?;
    let values = copy_of(stream, values)?;
    sort_pairs(stream, &keys, &values)?;
    group_sorted(stream, &keys, &values, operator)
}

pub(crate) fn group_sorted<K: Element, V: Element>(
    stream: &Stream,
    keys: &GpuBuffer<K>,
    values: &GpuBuffer<V>,
    operator: Operator,
) -> Result<Groups<K, V>> {
    let Groups { keys, values: offsets, count } = runs(stream, keys)?;
    let totals = stream.zeros(values.len())?;
    segments::reduce_unchecked(stream, &totals, values, &offsets, operator)?;
    Ok(Groups { keys, values: totals, count })
}

pub(crate) fn copy_of<T: Element>(stream: &Stream, buffer: &GpuBuffer<T>) -> Result<GpuBuffer<T>> {
    stream.scratch(buffer.len()).and_then(|copy| stream.copy(&copy, buffer).map(|()| copy))
}

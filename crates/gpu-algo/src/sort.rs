//! Stable radix sorts.

use gpu_core::{ByValue, GpuBuffer, KernelArg, Kind, Null, Result, Stream, args};

use crate::family::Family;
use crate::kernel::{Kernel, Unit, embed, tuning};
use crate::scan::Scan;
use crate::tuning::{Tuning, shares};
use crate::{Element, Operator, check, exclusive_scan};

const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
/// A tile's state has 30 bits for a place, and the last tile is padded.
const MOST_LOOKED_BACK: usize = (1 << 30) - (1 << 16);

/// The kernels that count and move keys of the width of `K`, with values of the width of `V` or with none.
fn passes<K: Element, V: Element>(has_values: bool, looks_back: bool) -> [Kernel; 2] {
    let unit = Unit::of::<K::Bits>(embed!("sort.cu"));
    let mover = if has_values { unit.clone().and::<V::Bits>() } else { unit.clone() };
    let counter = if looks_back { Family::CountAllDigits } else { Family::CountDigits };
    [unit.kernel(counter), mover.kernel(Family::MoveKeys { has_values, looks_back })]
}

pub(crate) fn kernels<K: Element, V: Element>(tuning: &Tuning, has_values: bool) -> Vec<Kernel> {
    let mut kernels = Scan::plain::<u32>(Operator::Sum).kernels(tuning);
    kernels.extend(passes::<K, V>(has_values, false));
    if tuning.sort_looks_back != 0 {
        kernels.extend(passes::<K, V>(has_values, true));
    }
    kernels
}

/// Sorts in place, from least to greatest. Floats go in the order of `total_cmp`: -0 before 0, and NaNs at the ends.
pub fn sort<K: Element>(stream: &Stream, keys: &GpuBuffer<K>) -> Result<()> {
    sort_low_bits::<K, u32>(stream, keys, None, false, u32::MAX)
}

/// Sorts in place, from greatest to least.
pub fn sort_descending<K: Element>(stream: &Stream, keys: &GpuBuffer<K>) -> Result<()> {
    sort_low_bits::<K, u32>(stream, keys, None, true, u32::MAX)
}

/// Sorts the keys as [`sort`] does, and moves a value with each. Those of equal keys keep their order.
pub fn sort_pairs<K: Element, V: Element>(stream: &Stream, keys: &GpuBuffer<K>, values: &GpuBuffer<V>) -> Result<()> {
    sort_low_bits(stream, keys, Some(values), false, u32::MAX)
}

/// Does what [`sort_pairs`] does, from greatest to least. The values of equal keys still keep their order.
pub fn sort_pairs_descending<K: Element, V: Element>(
    stream: &Stream,
    keys: &GpuBuffer<K>,
    values: &GpuBuffer<V>,
) -> Result<()> {
    sort_low_bits(stream, keys, Some(values), true, u32::MAX)
}

/// Sorts keys that differ only in their low `bits` bits.
pub(crate) fn sort_low_bits<K: Element, V: Element>(
    stream: &Stream,
    keys: &GpuBuffer<K>,
    values: Option<&GpuBuffer<V>>,
    descends: bool,
    bits: u32,
) -> Result<()> {
    let len = check::narrow("keys", keys.len())?;
    let width = size_of::<K>();
    if let Some(values) = values {
        check::length("values", values, keys.len())?;
        check::apart(("keys", keys), ("values", values))?;
    }
    let tuning = tuning(stream);
    let looks_back = tuning.sort_looks_back != 0 && keys.len() <= MOST_LOOKED_BACK;
    let [count, mover] = passes::<K, V>(values.is_some(), looks_back);
    let (share, blocks) = shares(keys.len(), tuning.sort_block * tuning.sort_items, 1, tuning.sort_most_blocks);
    let sign = 1u64 << (8 * width - 1);
    let flip =
        (if K::TYPE.kind() == Kind::Unsigned { 0 } else { sign } ^ if descends { u64::MAX } else { 0 }).to_le_bytes();
    let negative_flip = if K::TYPE.is_float() { sign - 1 } else { 0 }.to_le_bytes();
    let flips = args![ByValue(&flip[..width]), ByValue(&negative_flip[..width])];

    let widest = values.map_or(width, |_| width.max(size_of::<V>()));
    let tile = tuning.sort_block * (tuning.sort_items * size_of::<u32>() / widest);
    let tiles = keys.len().div_ceil(tile);
    let places = stream.scratch::<u32>(DIGITS * if looks_back { width } else { blocks })?;
    let states = looks_back.then(|| stream.scratch::<u32>(DIGITS * tiles + 1)).transpose()?;
    if looks_back {
        stream.fill(&places, 0)?;
        // SAFETY: it reads the keys, and `places` has a row of digits for each byte of one.
        unsafe { count.launch(stream, blocks, args![&places, &keys.bytes(), len, share as u32], flips) }?;
    }
    let own = (keys.bytes(), values.map(GpuBuffer::bytes));
    let spare = (
        stream.scratch::<u8>(keys.byte_len())?,
        own.1.as_ref().map(|values| stream.scratch::<u8>(values.len())).transpose()?,
    );
    let mut from = &own;
    let mut to = &spare;
    // An even number of passes ends where it began.
    for shift in (0..bits.min(8 * width as u32).next_multiple_of(2 * DIGIT_BITS)).step_by(DIGIT_BITS as usize) {
        let [values_in, values_out] =
            [from, to].map(|side| side.1.as_ref().map_or(&Null as &dyn KernelArg, |values| values));
        let move_keys = |blocks: usize, share: usize, places: &GpuBuffer<u32>, states: &dyn KernelArg| {
            let buffers: &[&dyn KernelArg] = &[&to.0, values_out, &from.0, values_in, places, states];
            // SAFETY: the keys and values have `len` elements, and `places` and `states` a row for each block that
            // needs one. A place that a change to the keys has made wrong is not written.
            unsafe { mover.launch(stream, blocks, buffers, &[args![len, share as u32, shift], flips].concat()) }
        };
        if let Some(states) = &states {
            let first = (shift / DIGIT_BITS) as usize * DIGITS;
            stream.fill(states, 0)?;
            move_keys(tiles, tile, &places.slice(first..first + DIGITS)?, states)?;
        } else {
            // SAFETY: it reads the keys, and `places` has a count for each digit and block.
            unsafe { count.launch(stream, blocks, args![&places, &from.0, len, share as u32, shift], flips) }?;
            exclusive_scan(stream, &places, &places, Operator::Sum)?;
            move_keys(blocks, share, &places, &Null)?;
        }
        (from, to) = (to, from);
    }
    Ok(())
}

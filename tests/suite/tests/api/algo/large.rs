//! Lengths that only a real GPU gets through quickly. The input is made, and the result judged, on the device.

use anyhow::Result;
use gpu::{Backend, Error, Gpu};
use gpu_algo::*;
use gpu_suite::Excused;

use crate::{assert_error, tests};

tests! {
    &[Backend::Cuda, Backend::Wgsl] => every_block_takes_many_tiles in [];
    &[Backend::Cuda] => lengths_past_two_to_the_31_are_right in [];
}

fn expression(text: &str, arrays: &[&str]) -> Expression<u32> {
    // SAFETY: no text touches memory.
    arrays
        .iter()
        .fold(unsafe { Expression::new(text) }.value::<u32>("n"), |expression, name| expression.array::<u32>(name))
}

/// `len` is not a multiple of 7919.
fn check_length(gpu: &Gpu, len: u32) -> Result<()> {
    let stream = gpu.default_stream();
    let one = gpu.zeros::<u32>(1)?;
    let [x, y, z] = [(); 3].map(|()| gpu.scratch::<u32>(len as usize));
    let x = x?;
    let y = y?;
    let z = z?;
    let holds = |text: &str, values: &gpu::GpuBuffer<u32>| {
        expression(&format!("!({text})"), &["x"]).reduce(&stream, &one, Operator::Max, &[&len, values])?;
        anyhow::ensure!(one.to_vec()? == [0], "`{text}` fails among {len}");
        Ok(())
    };
    // Every number below the length, once, in a scrambled order.
    expression("i * 7919ull % n", &[]).map(&stream, &x, &[&len])?;
    reduce(&stream, &one, &x, Operator::Sum)?;
    assert_eq!(one.to_vec()?, [(u64::from(len) * u64::from(len - 1) / 2) as u32]);
    argmax(&stream, &one, &x)?;
    assert_eq!(u64::from(one.to_vec()?[0]) * 7919 % u64::from(len), u64::from(len - 1));
    gather(&stream, &y, &x, &x).and(scatter(&stream, &z, &y, &x))?;
    holds("x == i * 7919ull % n", &z)?;

    expression("i", &[]).map(&stream, &y, &[&len])?;
    sort_pairs(&stream, &x, &y).and(sort_descending(&stream, &z))?;
    holds("x == i", &x).and(holds("x * 7919ull % n == i", &y)).and(holds("x == n - 1 - i", &z))?;
    inclusive_scan(&stream, &y, &x, Operator::Sum)?;
    holds("x == unsigned(i * (i + 1ull) / 2)", &y)?;
    expression("x % 16 != 0", &["x"]).filter(&stream, &y, &one, &x, &[&len, &x])?;
    assert_eq!(one.to_vec()?, [len - len.div_ceil(16)]);
    holds("x == i / 15 * 16 + i % 15 + 1", &y.slice(..(len - len.div_ceil(16)) as usize)?)?;

    let offsets = gpu.upload(&[0, 5, len - 3, len])?;
    let totals = gpu.zeros(3)?;
    segmented_reduce(&stream, &totals, &x, &offsets, Operator::Max).and(segmented_inclusive_scan(
        &stream,
        &y,
        &x,
        &offsets,
        Operator::Min,
    ))?;
    assert_eq!(totals.to_vec()?, [4, len - 4, len - 1]);
    holds("x == (i < 5 ? 0 : i < n - 3 ? 5 : n - 3)", &y)?;
    histogram(&stream, &totals, &x, 0..len)?;
    assert_eq!(totals.to_vec()?, [len.div_ceil(3), (len + 1) / 3, len / 3]);
    Ok(())
}

fn every_block_takes_many_tiles(gpu: Gpu) -> Result<()> {
    if !super::is_real_gpu(&gpu) {
        return Err(Excused("the adapter has no warps, and a million elements cover its blocks".to_owned()).into());
    }
    check_length(&gpu, 70_000_001)
}

fn lengths_past_two_to_the_31_are_right(gpu: Gpu) -> Result<()> {
    if gpu.memory()?.free < 50 << 30 {
        return Err(Excused("the GPU has too little memory".to_owned()).into());
    }
    check_length(&gpu, (1 << 31) + 12_345)?;
    let stream = gpu.default_stream();
    let len = (1 << 32) + 5;
    let x = gpu.scratch::<i64>(len)?;
    let total = gpu.zeros(1)?;
    x.fill(1).and(inclusive_scan(&stream, &x, &x, Operator::Sum)).and(reduce(&stream, &total, &x, Operator::Max))?;
    assert_eq!((total.to_vec()?, x.slice(len - 1..)?.to_vec()?), (vec![len as i64], vec![len as i64]));
    assert_error!(sort(&stream, &x), Error::InvalidInput(_), "32-bit indices");
    Ok(())
}

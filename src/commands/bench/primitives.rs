//! Reduction, scan and sort. `benches/peers.cu` times CUB on the same input.

use anyhow::{Result, ensure};
use gpu::{Backend, GpuBuffer};
use gpu_algo::Operator;
use rayon::prelude::*;

use super::{Row, Setup, fractions, median, noise, seconds};

const LENGTHS: [usize; 3] = [1 << 28, 1 << 26, 1 << 17];

/// WebGPU promises no binding over 128 MiB.
fn length(setup: &Setup) -> usize {
    let is_narrow = setup.gpu.info().backend == Backend::Wgsl;
    setup.size([LENGTHS[0], LENGTHS[1] >> u32::from(is_narrow), LENGTHS[2]])
}

/// Races some work with a copy that reads and writes as many bytes in all, which shows the memory's bandwidth.
fn beside_a_copy(
    setup: &Setup,
    measure: String,
    bytes: usize,
    queue_work: impl Fn() -> gpu::Result<()>,
) -> Result<Row> {
    let gpu = &setup.gpu;
    let to = gpu.scratch::<u8>(bytes / 2)?;
    let from = gpu.scratch(bytes / 2)?;
    from.fill(1)?;
    let mut copy = || Ok(to.copy_from(&from).and_then(|()| gpu.sync())?);
    let mut work = || Ok(queue_work().and_then(|()| gpu.sync())?);
    setup.raise_clocks(&mut work)?;
    let (ours, theirs) = setup.race(21, &mut work, Some(&mut copy))?;
    Ok(Row::new(measure, ours).beside("a copy", theirs).moving(bytes))
}

pub(super) fn reduce(setup: &Setup) -> Result<Vec<Row>> {
    let stream = setup.gpu.default_stream();
    let xs = fractions(length(setup));
    let x = setup.gpu.upload(&xs)?;
    let sum = setup.gpu.zeros(1)?;
    let extent = setup.gpu.zeros(2)?;
    let power = xs.len().ilog2();
    let rows = vec![
        beside_a_copy(setup, format!("sum of 2^{power} f32"), x.byte_len(), || {
            gpu_algo::reduce(&stream, &sum, &x, Operator::Sum)
        })?,
        beside_a_copy(setup, "their least and greatest".to_owned(), x.byte_len(), || {
            gpu_algo::extent(&stream, &extent, &x)
        })?,
    ];
    let exact: f64 = xs.par_iter().map(|&x| f64::from(x)).sum();
    ensure!((f64::from(sum.to_vec()?[0]) - exact).abs() < 1e-5 * (xs.len() as f64).sqrt(), "the sum is wrong");
    let extremes = xs.iter().fold([1f32, -1.0], |[least, most], &x| [least.min(x), most.max(x)]);
    ensure!(extent.to_vec()? == extremes, "the extent is wrong");
    Ok(rows)
}

fn keys(setup: &Setup) -> Result<(Vec<u32>, GpuBuffer<u32>)> {
    let keys: Vec<_> = (0..length(setup)).into_par_iter().map(noise).collect();
    Ok(setup.gpu.upload(&keys).map(|uploaded| (keys, uploaded))?)
}

pub(super) fn scan(setup: &Setup) -> Result<Vec<Row>> {
    let stream = setup.gpu.default_stream();
    let (xs, x) = keys(setup)?;
    let out = setup.gpu.zeros(xs.len())?;
    let measure = format!("exclusive sum of 2^{} u32", xs.len().ilog2());
    let row =
        beside_a_copy(setup, measure, 2 * x.byte_len(), || gpu_algo::exclusive_scan(&stream, &out, &x, Operator::Sum))?;
    let sums = xs.iter().scan(0u32, |sum, &x| Some(std::mem::replace(sum, sum.wrapping_add(x))));
    ensure!(out.to_vec()?.into_iter().eq(sums), "the scan is wrong");
    Ok(vec![row])
}

pub(super) fn sort(setup: &Setup) -> Result<Vec<Row>> {
    let gpu = &setup.gpu;
    let (xs, x) = keys(setup)?;
    let stream = gpu.default_stream();
    let sorted = gpu.zeros(xs.len())?;
    let has_peer = gpu.info().backend == Backend::Cpu;
    let mut expected = Vec::new();
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    setup.raise_clocks(&mut || Ok(gpu_algo::sort(&stream, &sorted).and_then(|()| gpu.sync())?))?;
    // Each sorts in place, so its input is put back between turns.
    for round in 0..=setup.scaled(5) {
        sorted.copy_from(&x).and_then(|()| gpu.sync())?;
        ours.push(seconds(&mut || Ok(gpu_algo::sort(&stream, &sorted).and_then(|()| gpu.sync())?))?);
        if has_peer || round == setup.scaled(5) {
            expected.clone_from(&xs);
            let start = std::time::Instant::now();
            expected.par_sort_unstable();
            theirs.push(start.elapsed().as_secs_f64());
        }
    }
    ensure!(sorted.to_vec()? == expected, "the order is wrong");
    let row = Row::new(format!("2^{} u32 keys", xs.len().ilog2()), median(&mut ours[1..]));
    Ok(vec![row.beside("rayon's par_sort_unstable", has_peer.then(|| median(&mut theirs[1..])))])
}

//! Allocating, and moving a model's weights to the device.

use anyhow::{Result, ensure};
use gpu::{Backend, GpuBuffer};
use rayon::prelude::*;

use super::{Row, Setup, Work, seconds};

const BATCH: usize = 1000;
const TENSORS: usize = 2000;

#[cfg(feature = "cuda")]
use super::driver;

/// Never called, since only CUDA has a peer.
#[cfg(not(feature = "cuda"))]
mod driver {
    pub fn allocate_and_free(_: usize) -> anyhow::Result<()> {
        anyhow::bail!("this program was built without CUDA")
    }

    pub fn upload(_: &gpu::GpuBuffer, _: &[u8]) -> anyhow::Result<()> {
        allocate_and_free(0)
    }
}

fn on_cuda<'a>(setup: &Setup, peer: Work<'a>) -> Option<Work<'a>> {
    (setup.gpu.info().backend == Backend::Cuda).then_some(peer)
}

pub(super) fn alloc(setup: &Setup) -> Result<Vec<Row>> {
    let gpu = &setup.gpu;
    let bytes = 4 << 20;
    let mut scratch = || Ok((0..BATCH).try_for_each(|_| gpu.scratch::<u8>(bytes).map(drop))?);
    let (pooled, theirs) = setup.race(100, &mut scratch, on_cuda(setup, &mut || driver::allocate_and_free(bytes)))?;
    let mut zeros =
        || Ok((0..setup.scaled(BATCH)).try_for_each(|_| gpu.zeros::<u8>(bytes).map(drop)).and_then(|()| gpu.sync())?);
    let (zeroed, _) = setup.race(5, &mut zeros, None)?;
    ensure!(
        gpu.stats().pooled_bytes == bytes && gpu.zeros::<u8>(bytes)?.to_vec()? == vec![0; bytes],
        "the block was not reused"
    );
    Ok(vec![
        Row::new("allocating and freeing 4 MiB", pooled / BATCH as f64).beside("cuMemAlloc and cuMemFree", theirs),
        Row::new("the same, and zeroing it", zeroed / setup.scaled(BATCH) as f64),
    ])
}

/// Tensors of `bytes` in all. Their sizes are spread evenly over four orders of magnitude, and mixed.
fn tensors(bytes: usize) -> Vec<Vec<u32>> {
    let weights: Vec<_> =
        (0..TENSORS).map(|index| 1e4f64.powf((index * 617 % TENSORS) as f64 / TENSORS as f64)).collect();
    let scale = bytes as f64 / 4.0 / weights.iter().sum::<f64>();
    let tensor = |(index, weight): (u32, f64)| {
        (0..(weight * scale).round() as u32).map(|at| at.wrapping_mul(2_654_435_761) ^ index).collect()
    };
    (0..).zip(weights).map(tensor).collect()
}

pub(super) fn upload(setup: &Setup) -> Result<Vec<Row>> {
    let gpu = &setup.gpu;
    let tensors = tensors(setup.scaled(2 << 30));
    let slices: Vec<&[u32]> = tensors.iter().map(Vec::as_slice).collect();
    let bytes = slices.iter().map(|tensor| size_of_val(*tensor)).sum();
    let mut buffers = Vec::new();
    let mut batch = || {
        buffers.clear();
        buffers = gpu.upload_batch(&slices)?;
        Ok(gpu.sync()?)
    };
    let first = seconds(&mut batch)?;
    let mut pinned = on_cuda(setup, &mut || Ok(()))
        .map(|_| anyhow::Ok((gpu.scratch(bytes)?, gpu.host_buffer(bytes)?)))
        .transpose()?;
    let mut peer = || pinned.as_mut().map_or(Ok(()), |(to, from)| driver::upload(to, from));
    let (again, theirs) = setup.race(9, &mut batch, on_cuda(setup, &mut peer))?;
    for (buffer, tensor) in buffers.iter().zip(&tensors) {
        ensure!(buffer.to_vec()? == *tensor, "a tensor arrived changed");
    }
    let host_limit = pinned.as_mut().map(|(_, staging)| gather_on_host(setup, &slices, staging)).transpose()?;
    drop((buffers, pinned));
    let mut rows = vec![
        Row::new(format!("{TENSORS} tensors, {} MiB, the first time", (bytes + (1 << 19)) >> 20), first)
            .beside("one pinned copy", theirs)
            .moving(bytes),
        Row::new("the same again", again).beside("one pinned copy", theirs).moving(bytes),
    ];
    rows.extend(host_limit.map(|time| Row::new("the host alone, copying them to pinned memory", time).moving(bytes)));
    rows.extend(single(setup, &tensors.concat())?);
    Ok(rows)
}

/// The seconds that all the host's cores take to copy the tensors, which no staged upload can beat.
fn gather_on_host(setup: &Setup, tensors: &[&[u32]], staging: &mut [u8]) -> Result<f64> {
    let mut copy = || {
        let mut rest = &mut *staging;
        let places: Vec<_> = tensors.iter().filter_map(|tensor| rest.split_off_mut(..size_of_val(*tensor))).collect();
        places
            .into_par_iter()
            .zip(tensors)
            .for_each(|(place, tensor)| place.copy_from_slice(gpu::bytemuck::cast_slice(tensor)));
        Ok(())
    };
    Ok(setup.race(9, &mut copy, None)?.0)
}

/// One large copy each way, from and to pageable memory.
fn single(setup: &Setup, words: &[u32]) -> Result<[Row; 2]> {
    // WebGPU promises no larger buffer.
    let data: &[u8] = gpu::bytemuck::cast_slice(&words[..words.len().min(64 << 20)]);
    let buffer: GpuBuffer = setup.gpu.scratch(data.len())?;
    let spare: GpuBuffer = setup.gpu.scratch(data.len())?;
    let mut back = vec![1; data.len()];
    let mut write = || Ok(buffer.write(data).and_then(|()| setup.gpu.sync())?);
    let (written, theirs) = setup.race(9, &mut write, on_cuda(setup, &mut || driver::upload(&spare, data)))?;
    let (read, _) = setup.race(9, &mut || Ok(buffer.read(&mut back)?), None)?;
    ensure!(back == data, "a copy arrived changed");
    Ok([
        Row::new(format!("writing one buffer of {} MiB", data.len() >> 20), written)
            .beside("a pageable cuMemcpy", theirs)
            .moving(data.len()),
        Row::new("reading it", read).moving(data.len()),
    ])
}

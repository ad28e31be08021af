//! The pool, batches, and what is left when everything is dropped.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gpu::{Backend, Cache, Error, Gpu, Launch, Stats, args};

use crate::graphs::mix;
use crate::host_process::heap_bytes;
use crate::ordering::SLOW;
use crate::{ALL, COMPILING, assert_error, is_long_run, kernel, streams, tests};

// The static device is shared, so a test of its counts needs a process to itself.
tests! {
    ALL => dropped_memory_is_reused_in_stream_order in [];
    ALL => the_pool_can_be_capped_and_trimmed in [];
    ALL => running_out_of_memory_is_survived in [];
    ALL => statistics_count_every_handle in [];
    ALL => a_batch_of_tensors_arrives_whole;
    ALL => large_copies_arrive_whole;
    ALL => memory_stays_flat_over_many_launches in [];
    COMPILING => memory_stays_flat_over_many_opens in [];
}

const MIB: usize = 1 << 20;

/// Retirement needs no call, but may come a moment after the wait that saw the work done.
pub fn settles(gpu: &Gpu, is_settled: impl Fn(Stats) -> bool) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_settled(gpu.stats()) {
        ensure!(Instant::now() < deadline, "{:?}", gpu.stats());
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// Whether nothing is held, whatever the peak was.
pub fn is_bare(mut stats: Stats) -> bool {
    stats.peak_bytes = 0;
    stats == Stats::default()
}

fn dropped_memory_is_reused_in_stream_order(gpu: Gpu) -> Result<()> {
    let fill = kernel(&gpu, "slow_fill")?;
    let first = gpu.new_stream()?;
    let second = gpu.new_stream()?;
    let late_write = || streams::launch(&first, &fill, Launch::new(1, 4), args![first.scratch::<i32>(MIB)?, -1, SLOW]);
    (0..3).try_for_each(|_| late_write())?;
    assert_eq!((gpu.stats().live_bytes, gpu.stats().pooled_bytes), (0, 4 * MIB));
    // Whoever gets the block, the late write must not land in it.
    let own = first.zeros::<i32>(MIB)?;
    assert_eq!(gpu.stats().peak_bytes, 4 * MIB);
    late_write()?;
    let others = second.zeros::<i32>(MIB)?;
    late_write()?;
    let uploaded = gpu.upload(&vec![0; MIB])?;
    late_write()?;
    let borrowed = first.scratch::<i32>(MIB)?;
    second.fill(&borrowed, 0)?;
    gpu.sync()?;
    for buffer in [own, others, uploaded, borrowed] {
        assert_eq!(buffer.slice(..4)?.to_vec()?, [0; 4]);
    }
    Ok(())
}

fn the_pool_can_be_capped_and_trimmed(gpu: Gpu) -> Result<()> {
    let drop_some = || (1..=4).map(|size| gpu.zeros::<u8>(size * MIB)).collect::<Result<Vec<_>, _>>().map(drop);
    drop_some()?;
    assert_eq!((gpu.stats().pooled_bytes, gpu.stats().peak_bytes), (10 * MIB, 10 * MIB));
    gpu.set_pool_limit(7 * MIB);
    settles(&gpu, |stats| stats.pooled_bytes == 7 * MIB)?;
    drop_some()?;
    settles(&gpu, |stats| stats.pooled_bytes == 7 * MIB)?;
    gpu.trim();
    settles(&gpu, is_bare)?;
    gpu.set_pool_limit(0);
    drop_some()?;
    settles(&gpu, is_bare)
}

fn running_out_of_memory_is_survived(gpu: Gpu) -> Result<()> {
    let fill = kernel(&gpu, "slow_fill")?;
    let kept = gpu.upload(&vec![5u8; MIB])?;
    gpu.set_memory_limit(10 * MIB);
    // Each fits only once the last has been waited for and trimmed.
    for size in [6, 7, 8, 9] {
        crate::launch(&fill, Launch::new(1, 1), args![gpu.zeros::<u8>(size * MIB)?, 1, SLOW])?;
    }
    assert_error!(gpu.zeros::<u8>(9 * MIB + 1), Error::OutOfMemory { bytes: 9_437_185 });
    assert_error!(gpu.upload_batch(&[&vec![0u8; 4 * MIB][..]; 3]), Error::OutOfMemory { .. });
    let builder = gpu.graph();
    builder.fill(&builder.scratch::<u8>(11 * MIB)?, 1)?;
    assert_error!(builder.finish(), Error::OutOfMemory { .. });
    assert_eq!((gpu.stats().live_bytes, gpu.stats().buffers), (MIB, 1));

    gpu.set_memory_limit(usize::MAX);
    if gpu.info().backend == Backend::Cuda {
        let piece = gpu.memory()?.total as usize / 10;
        let hoard: Vec<_> = std::iter::from_fn(|| gpu.scratch::<u8>(piece).ok()).collect();
        assert_error!(gpu.zeros::<u8>(piece), Error::OutOfMemory { .. });
        let most = hoard.len() * piece;
        drop(hoard);
        assert_eq!(gpu.zeros::<u8>(most)?.slice(most - 1..)?.to_vec()?, [0]);
    }
    assert_eq!(kept.slice(..2)?.to_vec()?, [5, 5]);
    Ok(())
}

fn statistics_count_every_handle(gpu: Gpu) -> Result<()> {
    let fill = kernel(&gpu, "slow_fill")?;
    let buffer = gpu.zeros::<i32>(1000)?;
    let stream = gpu.new_stream()?;
    let builder = gpu.graph();
    let staging = gpu.host_buffer::<i32>(1000)?;
    streams::launch(&builder, &fill, Launch::new(1, 1), args![buffer.slice(1..)?, 1, SLOW])?;
    let graph = builder.finish()?;
    let pinned = staging.is_pinned().into();
    stream.replay(&graph)?;
    let event = stream.record()?;
    let download = stream.download_into(&buffer, staging)?;
    let Stats { live_bytes, buffers, pinned_buffers, modules, streams, events, graphs, .. } = gpu.stats();
    assert_eq!([live_bytes, buffers, pinned_buffers, modules, streams, events, graphs], [4096, 1, pinned, 1, 1, 1, 1]);
    // All of it goes with the work in flight.
    fill.module().release()?;
    drop((fill, buffer, stream, graph, event, download));
    gpu.trim();
    settles(&gpu, is_bare)
}

fn noise(random: &mut fastrand::Rng, bytes: usize) -> Vec<u8> {
    let mut data = vec![0; bytes];
    // A prime length, so that no piece is like another.
    let mut pattern = vec![0; bytes.min(65_521)];
    random.fill(&mut pattern);
    for chunk in data.chunks_mut(pattern.len().max(1)) {
        chunk.copy_from_slice(&pattern[..chunk.len()]);
    }
    data
}

fn a_batch_of_tensors_arrives_whole(gpu: Gpu) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(6);
    let mut sizes: Vec<_> = (0..200).map(|_| 1 << random.u32(..17)).collect();
    for size in &mut sizes {
        *size = random.usize(..*size);
    }
    sizes.extend([9 * MIB + 1, 0, 4 * MIB, 3, 5 * MIB - 1]);
    let tensors: Vec<_> = sizes.into_iter().map(|size| noise(&mut random, size)).collect();
    let buffers = gpu.upload_batch(&tensors.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    assert_eq!(buffers.len(), tensors.len());
    for (buffer, tensor) in buffers.iter().zip(&tensors) {
        assert!(buffer.to_vec()? == *tensor, "a tensor of {} bytes", tensor.len());
    }
    assert!(gpu.upload_batch::<f32>(&[])?.is_empty());
    Ok(())
}

fn large_copies_arrive_whole(gpu: Gpu) -> Result<()> {
    let data = noise(&mut fastrand::Rng::with_seed(7), 37 * MIB + 5);
    let buffer = gpu.zeros::<u8>(data.len() + 8)?;
    let copy = gpu.scratch::<u8>(data.len())?;
    buffer.slice(4..data.len() + 4)?.write(&data)?;
    copy.copy_from(&buffer.slice(4..data.len() + 4)?)?;
    assert!(copy.to_vec()? == data);
    assert!(buffer.to_vec()? == [&[0; 4], &data[..], &[0; 4]].concat());
    Ok(())
}

/// Asserts that the process and the device hold no more after four rounds of `work` than after the first.
fn stays_flat(gpu: &Gpu, name: &str, mut work: impl FnMut() -> Result<()>) -> Result<()> {
    let mut round = || {
        work()?;
        gpu.sync()?;
        std::thread::sleep(Duration::from_millis(50));
        let resident =
            std::fs::read_to_string("/proc/self/statm").ok().and_then(|text| text.split(' ').nth(1)?.parse().ok());
        let on_device = (gpu.info().backend == Backend::Cuda).then(|| gpu.memory()).transpose()?;
        anyhow::Ok([
            heap_bytes(),
            resident.unwrap_or(0isize) * 4096,
            on_device.map_or(0, |memory| (memory.total - memory.free) as isize),
        ])
    };
    let first = round()?;
    let last = [round()?, round()?, round()?][2];
    let growth: [isize; 3] = std::array::from_fn(|index| last[index] - first[index]);
    println!("{name}: the heap, the process and the device grew by {growth:?} bytes");
    // A short run ends before the system's allocator has warmed up.
    let slack = if is_long_run() { [64 << 10, 16 << 20, 4 << 20] } else { [64 << 10, 32 << 20, 16 << 20] };
    ensure!(growth.iter().zip(slack).all(|(grown, slack)| *grown <= slack), "{first:?} became {last:?}");
    Ok(())
}

fn memory_stays_flat_over_many_launches(gpu: Gpu) -> Result<()> {
    let mix = mix(&gpu)?;
    let x = gpu.zeros::<u32>(32)?;
    let streams = [gpu.new_stream()?, gpu.new_stream()?];
    let launches = if is_long_run() || gpu.info().backend != Backend::Wgsl { 100_000 } else { 4000 };
    stays_flat(&gpu, "launches", || {
        for (salt, stream) in (0..launches / 8).zip(streams.iter().cycle()) {
            let step = stream.scratch(32)?;
            mix.queue(stream, &step, &x, &x, &salt)?;
            mix.queue(stream, &x, &step, &step, &salt)?;
        }
        Ok(())
    })?;
    assert!(gpu.stats().peak_bytes <= 1024 && gpu.stats().pooled_bytes <= 1024, "{:?}", gpu.stats());
    Ok(())
}

fn memory_stays_flat_over_many_opens(gpu: Gpu) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let cycles = if is_long_run() { 1000 } else { 12 };
    let cycle = |_| {
        let gpu = gpu::open_on(gpu.info().backend, 0)?;
        gpu.set_cache(Cache::at(folder.path()));
        let x = gpu.upload(&[1u32; 1000])?;
        let stream = gpu.new_stream()?;
        let builder = gpu.graph();
        mix(&gpu)?.queue(&builder, &x, &x, &x, &0u32)?;
        // Everything is dropped with this in flight.
        anyhow::Ok(stream.replay(&builder.finish()?)?)
    };
    stays_flat(&gpu, "opens", || (0..cycles / 4).try_for_each(cycle))
}

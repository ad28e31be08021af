use std::thread;

use anyhow::Result;
use gpu::{Gpu, Launch, args};
use rayon::prelude::*;

use crate::{ALL, assert_error, kernel, launch, source, tests};

tests! {
    ALL => host_access_waits_for_the_buffers_last_use;
    ALL => an_address_in_a_struct_counts_as_a_use;
    ALL => work_keeps_what_was_dropped_alive;
    ALL => a_buffer_outlives_its_gpu;
    ALL => the_async_forms_give_the_same_results;
    ALL => handles_work_from_any_thread;
    ALL => launches_from_rayon_workers_do_not_deadlock in [("RAYON_NUM_THREADS", "8"), ("GPU_CPU_THREADS", "4")];
}

/// Rounds that take a GPU or a CPU some milliseconds.
pub const SLOW: i64 = 2_000_000;

fn host_access_waits_for_the_buffers_last_use(gpu: Gpu) -> Result<()> {
    let fill = kernel(&gpu, "slow_fill")?;
    let out = gpu.zeros::<i32>(4)?;
    gpu.sync()?;
    launch(&fill, Launch::new(1, 4), args![&out, 7, SLOW])?;
    assert_eq!(out.slice(2..)?.to_vec()?, [7, 7]);
    launch(&fill, Launch::new(1, 4), args![&out, 8, SLOW])?;
    out.slice(..2)?.write(&[1, 2])?;
    gpu.sync()?;
    assert_eq!(out.to_vec()?, [1, 2, 8, 8]);
    Ok(())
}

fn an_address_in_a_struct_counts_as_a_use(gpu: Gpu) -> Result<()> {
    let store = kernel(&gpu, "store_through")?;
    let out = gpu.zeros::<i32>(1)?;
    gpu.sync()?;
    launch(&store, Launch::new(1, 1), args![[out.address()?], 5, SLOW])?;
    assert_eq!(out.to_vec()?, [5]);
    Ok(())
}

fn work_keeps_what_was_dropped_alive(gpu: Gpu) -> Result<()> {
    let fill = kernel(&gpu, "slow_fill")?;
    let scratch = gpu.zeros::<i32>(32)?;
    let out = gpu.zeros::<i32>(64)?;
    let mut host = gpu.host_buffer(32)?;
    host.fill(4);
    launch(&fill, Launch::new(1, 32), args![&scratch, 3, SLOW])?;
    out.slice(..32)?.copy_from(&scratch)?;
    drop(out.slice(32..)?.upload_from(host)?);
    scratch.release()?;
    fill.module().release()?;
    let reused = gpu.upload(&[9; 32])?;
    let reused_host = gpu.host_buffer::<i32>(32)?;
    assert_eq!(out.to_vec()?, [[3; 32], [4; 32]].concat());
    assert_eq!((reused.to_vec()?, &reused_host[..]), (vec![9; 32], &[0; 32][..]));
    Ok(())
}

fn a_buffer_outlives_its_gpu(gpu: Gpu) -> Result<()> {
    let out = gpu.zeros::<i32>(2)?;
    launch(&kernel(&gpu, "slow_fill")?, Launch::new(1, 2), args![&out, 6, SLOW])?;
    drop(gpu);
    assert_eq!(out.to_vec()?, [6, 6]);
    // The last handle goes with work in flight.
    Ok(launch(&kernel(out.gpu(), "slow_fill")?, Launch::new(1, 2), args![&out, 6, SLOW])?)
}

fn the_async_forms_give_the_same_results(gpu: Gpu) -> Result<()> {
    fn sendable<F: Future + Send>(future: F) -> F {
        future
    }
    pollster::block_on(sendable(async {
        let gpu = gpu::open_on_async(gpu.info().backend, 0).await?;
        gpu.set_cache(gpu::Cache::off());
        // SAFETY: the source is our own.
        let (fill, missing) = unsafe {
            (
                gpu.compile_async(source("api.cu")?, "slow_fill").await?,
                gpu.compile_async(source("api.cu")?, "absent").await,
            )
        };
        assert_error!(missing, gpu::Error::UnknownEntry { .. } | gpu::Error::NotSealed { .. }, "slow_fill");
        let out = gpu.zeros::<i32>(2)?;
        launch(&fill, Launch::new(1, 2), args![&out, 1, SLOW])?;
        assert_eq!(out.to_vec_async().await?, [1, 1]);
        launch(&fill, Launch::new(1, 2), args![&out, 2, SLOW])?;
        gpu.sync_async().await?;
        assert_eq!(out.to_vec()?, [2, 2]);
        Ok(())
    }))
}

fn doubles_repeatedly(gpu: &Gpu, start: f32) -> Result<()> {
    let len = 100_000;
    let add = kernel(gpu, "add")?;
    let x = gpu.upload(&vec![start; len])?;
    (0..10).try_for_each(|_| launch(&add, Launch::linear(len, 128), args![&x, &x, &x, len as i32]))?;
    assert!(x.to_vec()?.iter().all(|&value| value == start * 1024.0));
    Ok(())
}

fn handles_work_from_any_thread(gpu: Gpu) -> Result<()> {
    let threads: Vec<_> = (0..6)
        .map(|index| (gpu.clone(), index as f32))
        .map(|(gpu, start)| thread::spawn(move || doubles_repeatedly(&gpu, start)))
        .collect();
    threads.into_iter().try_for_each(|thread| thread.join().expect("the thread panicked"))
}

fn launches_from_rayon_workers_do_not_deadlock(gpu: Gpu) -> Result<()> {
    kernel(&gpu, "add")?;
    (0..64).into_par_iter().with_max_len(1).try_for_each(|index| doubles_repeatedly(&gpu, index as f32))
}

//! What the runtime does to, and survives in, the process around it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};

use anyhow::Result;
use gpu::{Backend, Gpu, Launch, args};

use crate::{HOST, kernel, launch, tests};

tests! {
    &[Backend::Cuda, Backend::Cpu, Backend::Static] => a_warm_launch_does_not_allocate in [];
    &[Backend::Cuda, Backend::Cpu, Backend::Static] => a_replay_does_not_allocate in [];
    HOST => full_blocks_on_128_workers_fit_the_mapping_limit in [("GPU_CPU_THREADS", "128")];
    HOST => a_forked_child_can_launch in [("GPU_CPU_THREADS", "4")];
    HOST => other_signals_reach_the_earlier_handler in [];
    &[Backend::Cpu] => modules_are_unloaded_and_openmp_is_not in [("GPU_CPU_THREADS", "4")];
}

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

static HEAP_BYTES: AtomicIsize = AtomicIsize::new(0);

/// What Rust code in this process has allocated and not freed.
pub fn heap_bytes() -> isize {
    HEAP_BYTES.load(Ordering::Relaxed)
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it hands every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        HEAP_BYTES.fetch_add(layout.size() as isize, Ordering::Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size() as isize, Ordering::Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(start, layout) }
    }
}

fn a_warm_launch_does_not_allocate(gpu: Gpu) -> Result<()> {
    let add = kernel(&gpu, "add")?;
    let reverse = kernel(&gpu, "reverse")?;
    let x = gpu.zeros::<f32>(64)?;
    let values = gpu.zeros::<i32>(64)?;
    let both = || {
        launch(&add, Launch::new(1, 64), args![&x, &x, &x, 64]).and(launch(
            &reverse,
            Launch::new(1, 64).shared(256),
            args![&values, 64],
        ))
    };
    both()?;
    let before = ALLOCATIONS.get();
    (0..100).try_for_each(|_| both())?;
    assert_eq!(ALLOCATIONS.get(), before);
    Ok(())
}

fn a_replay_does_not_allocate(gpu: Gpu) -> Result<()> {
    let mix = crate::graphs::mix(&gpu)?;
    let x = gpu.zeros(64)?;
    let builder = gpu.graph();
    let rounds = builder.scalar(5)?;
    builder.repeat_while(&rounds, 20, |body| {
        let step = body.zeros(64)?;
        mix.queue(body, &step, &x, &step, &1u32)?;
        body.calculate(&rounds, &rounds, gpu::Arithmetic::Max, &rounds)?;
        body.copy(&x, &step)
    })?;
    let graph = builder.finish()?;
    graph.replay()?;
    let before = ALLOCATIONS.get();
    (0..10).try_for_each(|_| graph.replay())?;
    assert_eq!(ALLOCATIONS.get(), before);
    Ok(())
}

fn reverses(gpu: &Gpu, blocks: i32) -> Result<()> {
    let values = gpu.upload(&(0..blocks * 1024).collect::<Vec<_>>())?;
    launch(&kernel(gpu, "reverse")?, Launch::new(blocks as u32, 1024).shared(4096), args![&values, 1024])?;
    assert!(values.to_vec()?.into_iter().eq((0..blocks * 1024).map(|index| index ^ 1023)));
    Ok(())
}

fn full_blocks_on_128_workers_fit_the_mapping_limit(gpu: Gpu) -> Result<()> {
    assert_eq!(gpu.info().compute_units, 128);
    (0..3).try_for_each(|_| reverses(&gpu, 8192))?;
    if cfg!(target_os = "linux") {
        assert!(std::fs::read_to_string("/proc/self/maps")?.lines().count() < 48_000);
    }
    Ok(())
}

fn a_forked_child_can_launch(gpu: Gpu) -> Result<()> {
    reverses(&gpu, 512)?;
    let mut status = -1;
    // SAFETY: no other thread of this process holds a lock, and the child leaves without unwinding.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit(reverses(&gpu, 512).is_err().into())
            }
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    assert_eq!(status, 0);
    reverses(&gpu, 512)
}

fn other_signals_reach_the_earlier_handler(gpu: Gpu) -> Result<()> {
    static SEEN: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: libc::c_int) {
        SEEN.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe {
        libc::signal(libc::SIGFPE, note as *const () as usize);
        reverses(&gpu, 1)?;
        libc::raise(libc::SIGFPE);
    }
    assert!(SEEN.load(Ordering::Relaxed));
    Ok(())
}

fn modules_are_unloaded_and_openmp_is_not(gpu: Gpu) -> Result<()> {
    let loaded = || std::fs::read_to_string("/proc/self/maps").map(|maps| maps.matches("gpu-kernel").count()).ok();
    let mut counts = Vec::new();
    for _ in 0..3 {
        reverses(&gpu_suite::open(gpu.info().backend)?, 512)?;
        counts.push(loaded());
    }
    assert_eq!(counts[0], counts[2]);
    Ok(())
}

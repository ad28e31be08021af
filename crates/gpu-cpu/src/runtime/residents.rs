//! Gives each block a thread of its own, in a launch whose blocks may be waiting for one another.
//!
//! Programs size such a launch by the blocks that the device says it holds at once, which are more than it has workers.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use gpu_core::backend::DefaultFloatMode;

use super::stacks::MAX_STACKS;
use super::workers::STACK_BYTES;

/// The threads that a worker stands for, as a GPU's multiprocessor does.
const THREADS_PER_WORKER: usize = 1024;
const WARP: usize = 32;
/// Most kernels that wait only take a lock, and end sooner than this without more threads.
const PATIENCE: Duration = Duration::from_millis(50);

/// The most blocks that can wait for one another.
pub(super) fn most_blocks(workers: u64, threads_per_block: usize) -> u64 {
    let threads = threads_per_block.next_multiple_of(WARP);
    let by_threads = workers * (THREADS_PER_WORKER / threads) as u64;
    let by_stacks = (MAX_STACKS / threads) as u64;
    by_threads.min(by_stacks).max(workers)
}

/// Runs `work`. If that takes long, `help` runs beside it on `count` new threads.
pub(super) fn beside(count: u64, help: &(dyn Fn() + Sync), work: impl FnOnce()) {
    let (working, ended) = mpsc::channel::<()>();
    let builder = || thread::Builder::new().name("gpu-resident".to_owned()).stack_size(STACK_BYTES);
    let help = || {
        let _float_mode = DefaultFloatMode::enter();
        help();
    };
    // A thread that cannot be started leaves its block to the workers.
    thread::scope(|scope| {
        _ = builder().spawn_scoped(scope, move || {
            if ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                for _ in 0..count {
                    _ = builder().spawn_scoped(scope, help);
                }
            }
        });
        work();
        drop(working);
    });
}

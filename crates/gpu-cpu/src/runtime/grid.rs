//! Spreads one launch over the workers. If a kernel waits on memory, its blocks are handed out in index order, so that
//! one that waits for an earlier one always finds it running or done.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gpu_core::{Dim3, Error, Launch, Result};

use super::abi::{Fault, Range, Waiting};
use super::shares::Shares;
use super::stacks::{self, Stacks};
use super::stall::StallWatch;
use super::tally::Tally;
use super::thread_locals::ThreadLocals;
use super::{residents, services, trap, workers};

/// A launch shorter than this gains nothing from waking other cores.
const INLINE_TIME: Duration = Duration::from_micros(20);

/// What a worker takes on at a time: long enough to make the claim cheap, and short enough that
/// a run of slow blocks is shared out.
const SHARE_TIME: Duration = Duration::from_micros(50);

/// What a worker spends on each byte of its copy of a tally, in nanoseconds, times a margin.
const TALLY_NANOS_PER_BYTE: f32 = 0.5;

/// A compiled kernel, and what it needs to run.
pub(super) struct Code {
    pub(super) run: unsafe extern "C" fn(*mut Range),
    pub(super) thread_locals: ThreadLocals,
    pub(super) uses_fibers: bool,
    pub(super) waits_on_memory: bool,
    pub(super) scratch_bytes: u64,
    /// The address of the module's variables, if the runtime holds them.
    pub(super) variables: u64,
    /// As in [`Range`].
    pub(super) streamed: u64,
    pub(super) tally: Option<Tally>,
    /// The blocks that it runs at once.
    pub(super) group: u32,
}

/// The nanoseconds that one thread of a kernel took last time, as the bits of an `f32`.
#[derive(Default)]
pub(super) struct Cost(AtomicU32);

impl Cost {
    fn predict(&self, threads: f32) -> f32 {
        const FIRST_GUESS: f32 = 2.0;
        let nanos = f32::from_bits(self.0.load(Relaxed));
        threads * if nanos > 0.0 { nanos } else { FIRST_GUESS }
    }
}

struct Grid<'a> {
    name: &'a str,
    code: &'a Code,
    launch: &'a Launch,
    args: *const *mut c_void,
    blocks: u64,
    threads_per_block: usize,
    workers: u64,
    shares: Shares<'a>,
    /// The kernel's, if the launch is long enough to pay for copies of it.
    tally: Option<Tally>,
    failure: OnceLock<Error>,
    stall: StallWatch,
}

// SAFETY: the argument cells and the code are only read, and outlive the launch.
unsafe impl Sync for Grid<'_> {}

/// What a kernel's callbacks know of the thread that they run on.
struct Worker<'a> {
    grid: &'a Grid<'a>,
    last_vote: Cell<u64>,
}

/// # Safety
/// As for `Function::launch`.
pub(super) unsafe fn run(
    name: &str,
    code: &Code,
    launch: &Launch,
    args: *const *mut c_void,
    cost: &Cost,
) -> Result<()> {
    let volume = |Dim3 { x, y, z }| u64::from(x) * u64::from(y) * u64::from(z);
    let blocks = volume(launch.grid);
    let threads_per_block = volume(launch.block) as usize;
    let workers = workers::count()? as u64;
    let block_nanos = cost.predict(threads_per_block as f32);
    let busy_workers = workers.min(blocks);
    let (stretches, share) = match busy_workers {
        _ if code.waits_on_memory => (1, 1),
        1 => (1, u64::MAX),
        _ => (busy_workers as usize, (SHARE_TIME.as_nanos() as f32 / block_nanos) as u64),
    };
    let worker_nanos = block_nanos * (blocks / busy_workers) as f32;
    let tally = code.tally.filter(|tally| tally.bytes as f32 * TALLY_NANOS_PER_BYTE < worker_nanos);
    Shares::deal(blocks, stretches, code.group.into(), share, |shares| {
        let failure = OnceLock::new();
        let stall = StallWatch::default();
        Grid { name, code, launch, args, blocks, threads_per_block, workers, shares, tally, failure, stall }.run(cost)
    })
}

impl Grid<'_> {
    fn run(self, cost: &Cost) -> Result<()> {
        let threads = self.threads_per_block;
        let out_of_memory = || Error::System(format!("cannot map the stacks for a block of {threads} threads"));
        // The calling thread takes its stacks whatever the budget says, so some worker always runs.
        let stacks =
            self.code.uses_fibers.then(|| stacks::lease(threads, true).ok_or_else(out_of_memory)).transpose()?;
        let stacks = stacks.as_deref();

        let may_need_residents = self.code.waits_on_memory && self.blocks > self.workers;
        if may_need_residents && self.blocks <= residents::most_blocks(self.workers, threads) {
            residents::beside(self.blocks - self.workers, &|| self.help(0), || self.share_out(stacks, cost));
        } else {
            self.share_out(stacks, cost);
        }
        self.failure.into_inner().map_or(Ok(()), Err)
    }

    /// Runs the blocks on this thread, and on as many workers as pay.
    fn share_out(&self, stacks: Option<&Stacks>, cost: &Cost) {
        if self.blocks == 1 || self.workers == 1 {
            self.work(0, stacks, || true);
            return;
        }
        let threads = self.threads_per_block;
        let timed_work = |limit: Option<Duration>| {
            let start = Instant::now();
            let blocks = self.work(0, stacks, || limit.is_none_or(|limit| start.elapsed() < limit));
            if blocks > 0 {
                let nanos = start.elapsed().as_nanos() as f32 / (blocks as f32 * threads as f32);
                cost.0.store(nanos.to_bits(), Relaxed);
            }
            blocks
        };
        let mut left = self.blocks;
        if !self.code.waits_on_memory && cost.predict(left as f32 * threads as f32) < INLINE_TIME.as_nanos() as f32 {
            left -= timed_work(Some(2 * INLINE_TIME));
        }
        if left > 0 && self.failure.get().is_none() {
            workers::run(left.min(self.workers) as usize - 1, &|| _ = timed_work(None), &|number| self.help(number));
        }
    }

    /// Sits the launch out if there are not stacks enough for every worker.
    fn help(&self, number: usize) {
        if self.shares.are_all_claimed() {
            return;
        }
        if !self.code.uses_fibers {
            self.work(number, None, || true);
        } else if let Some(stacks) = stacks::lease(self.threads_per_block, false) {
            self.work(number, Some(&stacks), || true);
        }
    }

    /// Runs blocks as the worker with this `number` while any are left and `go_on` holds, and returns how many.
    fn work(&self, number: usize, stacks: Option<&Stacks>, go_on: impl Fn() -> bool) -> u64 {
        match self.tally {
            Some(tally) => tally.with_copy(|copy| self.work_with(number, stacks, copy, go_on)),
            None => self.work_with(number, stacks, ptr::null_mut(), go_on),
        }
    }

    fn work_with(&self, number: usize, stacks: Option<&Stacks>, tally: *mut u8, go_on: impl Fn() -> bool) -> u64 {
        let worker = Worker { grid: self, last_vote: Cell::new(0) };
        let _attending = self.code.waits_on_memory.then(|| self.stall.attend());
        let mut done = 0;
        for (first, last) in self.shares.claims(number).take_while(|_| self.failure.get().is_none()) {
            let mut range = Range {
                args: self.args,
                grid: self.launch.grid.into(),
                block: self.launch.block.into(),
                first,
                last,
                dynamic_shared: ptr::null_mut(),
                scratch: ptr::null_mut(),
                variables: super::pointer(self.code.variables),
                streamed: self.code.streamed,
                tally,
                tally_bytes: self.tally.map_or(0, |tally| tally.bytes as u64),
                stacks: stacks.map_or(ptr::null_mut(), Stacks::start),
                stack_stride: stacks.map_or(0, Stacks::stride) as u64,
                print: services::print,
                allocate: services::allocate,
                release: services::release,
                keep_waiting,
                worker: ptr::from_ref(&worker).cast(),
                escape: None,
                running: first,
                fault: Fault::None,
                thread: [0; 3],
                text: ptr::null(),
                file: ptr::null(),
                detail: 0,
            };
            // SAFETY: the range is whole but for what `trap::run` adds, and the launch was vouched for.
            let result = unsafe { trap::run(self.code, &mut range, self.launch.shared_bytes as usize) };
            if let Err(error) = result.and_then(|()| self.check(&range, stacks)) {
                let _ = self.failure.set(error);
            }
            done += last - first;
            if done == self.blocks || !go_on() {
                break;
            }
        }
        done
    }

    fn check(&self, range: &Range, stacks: Option<&Stacks>) -> Result<()> {
        // SAFETY: the faults that use these set them to string literals of the module.
        let text = |pointer| unsafe { CStr::from_ptr(pointer) }.to_string_lossy();
        let [x, y, z] = range.thread;
        let problem = match range.fault {
            Fault::None | Fault::Cancelled => return Ok(()),
            Fault::Signal if stacks.is_some_and(|stacks| stacks.contains(range.detail)) => {
                format!("a thread overflowed its stack of {} KiB", stacks::STACK_BYTES >> 10)
            }
            Fault::Signal => trap::describe(x as i32, range.detail),
            Fault::Assertion => format!(
                "thread ({x}, {y}, {z}) failed the assertion `{}` at {}:{}",
                text(range.text),
                text(range.file),
                range.detail
            ),
            Fault::Message => format!("thread ({x}, {y}, {z}) {}", text(range.text)),
            Fault::SharedOverrun => {
                let name = self.name;
                let given = self.launch.shared_bytes;
                let message =
                    format!("`{name}` uses more dynamic shared memory than the {given} bytes that its launch gives");
                return Err(Error::Fault { message, sticky: false });
            }
            Fault::Trap => format!("thread ({x}, {y}, {z}) called __trap"),
            Fault::Deadlock if range.detail == 0 => {
                format!(
                    "a barrier can never complete: thread ({x}, {y}, {z}) waits for its tile, part of which waits elsewhere"
                )
            }
            Fault::Deadlock => format!(
                "a barrier can never complete: thread ({x}, {y}, {z}) waits in a warp operation for the lanes {:#010x}, some of which wait elsewhere",
                range.detail
            ),
        };
        Err(self.fault(range.running, &problem))
    }

    fn fault(&self, block: u64, problem: &str) -> Error {
        let width = u64::from(self.launch.grid.x);
        let height = u64::from(self.launch.grid.y);
        let x = block % width;
        let y = block / width % height;
        let z = block / width / height;
        Error::Fault { message: format!("in block ({x}, {y}, {z}) of `{}`, {problem}", self.name), sticky: false }
    }
}

/// # Safety
/// `range` is the one that this thread is running.
unsafe extern "C" fn keep_waiting(range: *mut Range, state: Waiting) -> bool {
    // SAFETY: `work` made the range, and its worker outlives it.
    let (worker, block) = unsafe { (&*(*range).worker.cast::<Worker<'_>>(), (*range).running) };
    trap::outside_kernel(|| may_go_on(worker, block, state))
}

fn may_go_on(worker: &Worker<'_>, block: u64, state: Waiting) -> bool {
    let grid = worker.grid;
    if grid.stall.is_hopeless(state, &worker.last_vote) {
        let problem = format!(
            "a wait can never complete: every running thread is spinning on memory that none of them will change. \
             A block can wait for a later one only in a launch of at most {} blocks",
            residents::most_blocks(grid.workers, grid.threads_per_block)
        );
        let _ = grid.failure.set(grid.fault(block, &problem));
    }
    grid.failure.get().is_none()
}

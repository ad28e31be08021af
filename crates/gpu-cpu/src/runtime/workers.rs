//! The threads that help a launching thread: an OpenMP team where there is one, else our own.
//!
//! The team enters one parallel region and stays in it. The barrier that ends a region waits for
//! every member, even one whose core another process holds; a launch here waits only for the
//! helpers that joined it.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use gpu_core::Result;
use gpu_core::backend::DefaultFloatMode;
use gpu_core::internal::{lock, setting};

/// `gpu_parallel` in openmp.cpp.
pub(crate) type OpenMpDriver = unsafe extern "C" fn(c_int, unsafe extern "C" fn(*mut c_void), *mut c_void);

const MAX_THREADS: usize = 1024;
/// How long a thread looks out for its turn before it sleeps. Waking it takes about a quarter of this.
const SPIN_TIME: Duration = Duration::from_micros(200);
pub(super) const STACK_BYTES: usize = 8 << 20;

static OPENMP: OnceLock<OpenMpDriver> = OnceLock::new();
static IS_FORKED: AtomicBool = AtomicBool::new(false);
static CREW: AtomicPtr<Crew> = AtomicPtr::new(ptr::null_mut());

/// # Safety
/// The driver's library is never unloaded.
#[cfg(feature = "jit")]
pub(crate) unsafe fn set_openmp_driver(driver: OpenMpDriver) {
    let _ = OPENMP.set(driver);
}

/// How many threads run a launch, the calling one included.
pub(super) fn count() -> Result<usize> {
    static COUNT: OnceLock<Result<usize>> = OnceLock::new();
    let find = || {
        // SAFETY: the handler only stores to atomics.
        unsafe { libc::pthread_atfork(None, None, Some(forget_threads)) };
        let ours: Option<std::num::NonZeroUsize> = setting("GPU_CPU_THREADS", "a number of threads, at least 1")?;
        let openmp = || std::env::var("OMP_NUM_THREADS").ok()?.split(',').next()?.trim().parse().ok();
        // This honours the affinity mask and the cgroup's quota, which OpenMP's own default does not.
        let count = ours.or_else(openmp).or_else(|| thread::available_parallelism().ok());
        Ok(count.map_or(1, |count| count.get().min(MAX_THREADS)))
    };
    COUNT.get_or_init(find).clone()
}

/// A forked child has none of the helpers, and OpenMP's own state may be in any condition.
extern "C" fn forget_threads() {
    IS_FORKED.store(true, Relaxed);
    CREW.store(ptr::null_mut(), Relaxed);
}

/// Runs `own` on this thread, and `help` on about `helpers` others. `own` alone has to be able to finish the job.
pub(super) fn run(helpers: usize, own: &dyn Fn(), help: Job<'_>) {
    let Some(crew) = (helpers > 0).then(crew) else { return own() };
    let _posting = crew.boards.iter().find_map(|board| board.post(&help)).inspect(|_| {
        crew.postings.fetch_add(1, SeqCst);
        crew.idle.wake(helpers);
    });
    own();
}

/// It is given the helper's number, which is from 1 up and stays the same.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
struct Crew {
    /// One for each launch that may be helped at once. Each device has one launch at a time.
    boards: [Board; 8],
    postings: AtomicU32,
    helpers: AtomicUsize,
    idle: Sleepers,
}

fn crew() -> &'static Crew {
    if CREW.load(Acquire).is_null() {
        let fresh: &'static Crew = Box::leak(Box::default());
        if CREW.compare_exchange(ptr::null_mut(), ptr::from_ref(fresh).cast_mut(), AcqRel, Acquire).is_ok() {
            fresh.hire(count().unwrap_or(1));
        }
    }
    // SAFETY: a crew has been published, and none is ever freed.
    unsafe { &*CREW.load(Acquire) }
}

impl Crew {
    /// A thread that cannot be started only makes launches slower.
    fn hire(&'static self, threads: usize) {
        type Team = (ThreadId, &'static Crew);
        unsafe extern "C" fn member(team: *mut c_void) {
            // SAFETY: this is the team below, whose frame never ends.
            let (leader, crew) = unsafe { *team.cast::<Team>() };
            // The leader stands for the launching thread, whose place among OpenMP's it leaves free.
            while thread::current().id() == leader {
                thread::park();
            }
            crew.serve()
        }
        let builder = |index: usize| thread::Builder::new().name(format!("gpu-worker-{index}")).stack_size(STACK_BYTES);
        let Some(&driver) = OPENMP.get().filter(|_| !IS_FORKED.load(Relaxed)) else {
            for index in 1..threads {
                _ = builder(index).spawn(|| self.serve());
            }
            return;
        };
        let _ = builder(0).spawn(move || {
            let mut team: Team = (thread::current().id(), self);
            // SAFETY: the driver only passes the pointer on to `member`.
            unsafe { driver(threads as c_int, member, ptr::from_mut(&mut team).cast()) };
        });
    }

    fn serve(&self) -> ! {
        // A thread starts with the settings of the one that started it.
        let _float_mode = DefaultFloatMode::enter();
        let number = 1 + self.helpers.fetch_add(1, Relaxed);
        loop {
            let seen = self.postings.load(SeqCst);
            for board in &self.boards {
                board.help(number);
            }
            self.idle.wait_until(|| self.postings.load(SeqCst) != seen);
        }
    }
}

/// Where one launch offers its job.
#[derive(Default)]
#[repr(align(128))]
struct Board {
    /// `TAKEN` and `OPEN`, and below them the number of helpers inside.
    state: AtomicU32,
    job: AtomicPtr<Job<'static>>,
    owner: Sleepers,
}

const TAKEN: u32 = 1 << 31;
const OPEN: u32 = 1 << 30;

/// Takes a job down again, and outwaits its helpers.
struct Posting<'a>(&'a Board);

impl Board {
    fn post<'a>(&'a self, job: &'a Job<'a>) -> Option<Posting<'a>> {
        self.state.compare_exchange(0, TAKEN, Acquire, Relaxed).ok()?;
        self.job.store(ptr::from_ref(job).cast_mut().cast(), Relaxed);
        self.state.store(TAKEN | OPEN, Release);
        Some(Posting(self))
    }

    fn help(&self, number: usize) {
        if self.state.fetch_update(Acquire, Relaxed, |state| (state & OPEN != 0).then_some(state + 1)).is_err() {
            return;
        }
        // SAFETY: the posting borrows the job, and is not dropped while a helper is inside.
        unsafe { (*self.job.load(Relaxed))(number) };
        if self.state.fetch_sub(1, SeqCst) == TAKEN + 1 {
            self.owner.wake(1);
        }
    }
}

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        self.0.state.fetch_and(!OPEN, SeqCst);
        self.0.owner.wait_until(|| self.0.state.load(SeqCst) == TAKEN);
        self.0.state.store(0, Release);
    }
}

/// Threads that wait for a condition, awake at first and then asleep.
#[derive(Default)]
struct Sleepers {
    count: AtomicUsize,
    mutex: Mutex<()>,
    woken: Condvar,
}

impl Sleepers {
    fn wait_until(&self, holds: impl Fn() -> bool) {
        let mut start = None;
        loop {
            for _ in 0..64 {
                if holds() {
                    return;
                }
                std::hint::spin_loop();
            }
            if start.get_or_insert_with(Instant::now).elapsed() > SPIN_TIME {
                break;
            }
            // The thread that is waited for may need this core.
            thread::yield_now();
        }
        self.count.fetch_add(1, SeqCst);
        drop(self.woken.wait_while(lock(&self.mutex), |()| !holds()).unwrap_or_else(PoisonError::into_inner));
        self.count.fetch_sub(1, SeqCst);
    }

    /// Wakes at least `wanted` of them, once the condition holds.
    fn wake(&self, wanted: usize) {
        let asleep = self.count.load(SeqCst);
        if asleep > 0 {
            drop(lock(&self.mutex));
            if 2 * wanted >= asleep {
                self.woken.notify_all()
            } else {
                (0..wanted).for_each(|_| self.woken.notify_one())
            }
        }
    }
}

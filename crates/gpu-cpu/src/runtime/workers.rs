//! The threads that help a launching thread: an OpenMP team where there is one, else rayon's.

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};

use gpu_core::Result;
use gpu_core::backend::{lock, setting};

/// `gpu_parallel` in openmp.cpp.
pub(crate) type OpenMpDriver = unsafe extern "C" fn(c_int, unsafe extern "C" fn(*mut c_void), *mut c_void);

const MAX_THREADS: usize = 1024;

static OPENMP: OnceLock<OpenMpDriver> = OnceLock::new();
static TEAM_IS_TAKEN: AtomicBool = AtomicBool::new(false);
static IS_FORKED: AtomicBool = AtomicBool::new(false);
static POOL: AtomicPtr<rayon::ThreadPool> = AtomicPtr::new(ptr::null_mut());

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

/// A forked child has none of the workers, and OpenMP would wait for them for ever.
extern "C" fn forget_threads() {
    IS_FORKED.store(true, Ordering::Relaxed);
    POOL.store(ptr::null_mut(), Ordering::Relaxed);
}

/// Runs `own` on this thread, and `help` on up to `helpers` others, or more with OpenMP.
/// `own` alone has to be able to finish the job.
pub(super) fn run(helpers: usize, own: &(dyn Fn() + Sync), help: &(dyn Fn() + Sync)) {
    let threads = count().unwrap_or(1);
    if helpers == 0 {
        own();
    } else if let Some(&driver) = OPENMP.get().filter(|_| !IS_FORKED.load(Ordering::Relaxed) && leads_team()) {
        run_on_openmp(driver, threads, own, help);
    } else {
        run_on_rayon(helpers, threads, own, help);
    }
}

/// OpenMP keeps a whole team for each thread that has called it, so only one at a time may.
fn leads_team() -> bool {
    struct Leader;
    impl Drop for Leader {
        fn drop(&mut self) {
            TEAM_IS_TAKEN.store(false, Ordering::Release);
        }
    }
    thread_local!(static LEADER: OnceCell<Leader> = const { OnceCell::new() });
    let leads = |leader: &OnceCell<Leader>| {
        leader.get().is_some() || (!TEAM_IS_TAKEN.swap(true, Ordering::Acquire) && leader.set(Leader).is_ok())
    };
    LEADER.try_with(leads).unwrap_or(false)
}

fn run_on_openmp(driver: OpenMpDriver, threads: usize, own: &(dyn Fn() + Sync), help: &(dyn Fn() + Sync)) {
    type Job<'a> = (ThreadId, &'a (dyn Fn() + Sync), &'a (dyn Fn() + Sync));
    unsafe extern "C" fn work(job: *mut c_void) {
        // SAFETY: this is the job below, which outlives the parallel region.
        let (leader, own, help) = unsafe { *job.cast::<Job<'_>>() };
        if thread::current().id() == leader { own() } else { help() }
    }
    let mut job: Job<'_> = (thread::current().id(), own, help);
    // SAFETY: the driver returns once every thread has. Asking for fewer than all of them would make
    // OpenMP end the rest, and start them again for the next launch.
    unsafe { driver(threads as c_int, work, ptr::from_mut(&mut job).cast()) };
}

/// Lets helpers in while the launch is on. Rayon's own waits would run the caller's other jobs
/// meanwhile, and one of those might launch on the device whose queue this thread holds.
struct Gate {
    state: Mutex<GateState>,
    emptied: Condvar,
}

struct GateState {
    /// Absent once the gate is closed.
    help: Option<&'static (dyn Fn() + Sync)>,
    inside: usize,
}

fn run_on_rayon(helpers: usize, threads: usize, own: &dyn Fn(), help: &(dyn Fn() + Sync)) {
    struct Close(Arc<Gate>);
    impl Drop for Close {
        fn drop(&mut self) {
            let mut state = lock(&self.0.state);
            state.help = None;
            drop(self.0.emptied.wait_while(state, |state| state.inside > 0).unwrap_or_else(PoisonError::into_inner));
        }
    }
    let Some(pool) = pool(threads - 1) else { return own() };
    // SAFETY: `Close` takes the reference back, and outwaits its users, before this function ends.
    let help = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(help) };
    let close =
        Close(Arc::new(Gate { state: Mutex::new(GateState { help: Some(help), inside: 0 }), emptied: Condvar::new() }));
    for _ in 0..helpers {
        let gate = close.0.clone();
        pool.spawn(move || {
            let mut state = lock(&gate.state);
            let Some(help) = state.help else { return };
            state.inside += 1;
            drop(state);
            help();
            lock(&gate.state).inside -= 1;
            gate.emptied.notify_one();
        });
    }
    own();
}

/// A pool of our own, since the application's may be busy with the very jobs that are launching.
fn pool(threads: usize) -> Option<&'static rayon::ThreadPool> {
    if POOL.load(Ordering::Acquire).is_null() {
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("gpu-worker-{index}"));
        let fresh = Box::into_raw(Box::new(builder.build().ok()?));
        if POOL.compare_exchange(ptr::null_mut(), fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: the box was never shared.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
    // SAFETY: a pool that has been published is never freed.
    unsafe { POOL.load(Ordering::Acquire).as_ref() }
}

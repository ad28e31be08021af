//! Each device has a thread that submits what callers leave in the batch, and waits for it.

use std::cell::Cell;
use std::io::Write;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use gpu_core::{Error, Result};

use crate::runtime::context::Context;
use crate::runtime::unavailable;

/// How long an idle device waits for more launches to join the first.
const GATHERING: Duration = Duration::from_micros(100);
/// How long the process may have to wait for a device's thread when it exits.
const LONGEST_POLL: Duration = Duration::from_millis(100);
/// How long a wait keeps asking a GPU before it sleeps. Waking takes a few tenths of a millisecond.
const SPINNING: Duration = Duration::from_millis(3);
/// A caller that is this many submissions, or staged bytes, ahead of the device waits for it.
const MAX_LEAD: (usize, u64) = (64, 256 << 20);

/// Set as the process exits. The driver is then taking itself apart, and must not be called.
static EXITING: RwLock<bool> = RwLock::new(false);

thread_local!(static IS_PUMP: Cell<bool> = const { Cell::new(false) });

type Job = (Arc<Context>, u64);

/// The thread ends when this is dropped. A job keeps the device open, so no caller's drop waits for work.
pub struct Platform(Sender<Job>);

pub struct Hold;

impl Platform {
    pub fn new() -> Result<Self> {
        stop_before_exit();
        let (sender, jobs) = mpsc::channel();
        let thread = std::thread::Builder::new().name("gpu-wgsl".to_owned()).spawn(move || pump(&jobs));
        thread.map(|_| Self(sender)).map_err(|cause| Error::System(format!("cannot start a thread: {cause}")))
    }

    pub fn verdict(&self, scope: wgpu::ErrorScopeGuard) -> Option<wgpu::Error> {
        pollster::block_on(scope.pop())
    }
}

/// Has the process stop every device's thread before it runs the exit handlers that exist by now.
/// A driver adds to those as it is used, so this is called when a device opens and when it is dropped.
pub fn stop_before_exit() {
    extern "C" fn stop() {
        // A callback that itself exits the process already holds the lock.
        if !IS_PUMP.get() {
            *EXITING.write().unwrap_or_else(PoisonError::into_inner) = true;
        }
    }
    // SAFETY: `stop` is a plain function, and may run any number of times.
    unsafe { libc::atexit(stop) };
}

fn pump(jobs: &Receiver<Job>) {
    IS_PUMP.set(true);
    for (context, serial) in jobs {
        if !context.is_submitted(serial) {
            std::thread::sleep(GATHERING);
        }
        loop {
            let exiting = EXITING.read().unwrap_or_else(PoisonError::into_inner);
            if *exiting {
                return std::mem::forget(context);
            }
            context.submit_if_open(serial);
            if advance(&context, serial) {
                drop(context);
                break;
            }
        }
    }
}

/// Waits a while for a submission, and says whether it is done.
fn advance(context: &Context, serial: u64) -> bool {
    poll(context, serial, wgpu::wgt::PollType::Wait { submission_index: None, timeout: Some(LONGEST_POLL) })
}

fn poll(context: &Context, serial: u64, wait: wgpu::wgt::PollType<u64>) -> bool {
    if context.flight.is_done(serial) {
        return true;
    }
    // wgpu's own `poll` panics if the device is lost meanwhile.
    match context.device.as_core().map(|device| device.poll(wait)) {
        Some(Err(cause)) if cause.to_poll_error().is_none() => context.loss.record(cause),
        Some(_) => {}
        None => context.loss.record("it cannot be waited for"),
    }
    context.land();
    let is_done = context.flight.is_done(serial);
    if !is_done {
        // Another thread's poll may have taken the callbacks, and have yet to run them.
        std::thread::yield_now();
    }
    is_done
}

/// Blocks until all the work so far is done.
pub fn wait(context: &Arc<Context>) -> Result<()> {
    let serial = context.recorder().submit();
    let start = Instant::now();
    // An adapter that runs on the CPU needs the core.
    while context.is_gpu && start.elapsed() < SPINNING && !poll(context, serial, wgpu::wgt::PollType::Poll) {}
    while !advance(context, serial) {}
    context.loss.check()
}

pub fn throttle(context: &Context, serial: u64) {
    let (submissions, staged_bytes) = context.flight.load();
    if submissions >= MAX_LEAD.0 || staged_bytes >= MAX_LEAD.1 {
        while !advance(context, serial) {}
    }
}

pub fn announce(context: &Arc<Context>, serial: u64) {
    // The thread is gone only as the process exits.
    let _ = context.platform.0.send((context.clone(), serial));
}

pub fn hold(_: &Arc<Context>) -> Arc<Hold> {
    Arc::new(Hold)
}

/// What is wrong with a shader, which wgpu's error does not say.
pub fn complaints(module: &wgpu::ShaderModule) -> String {
    pollster::block_on(module.get_compilation_info()).messages.into_iter().map(|said| said.message).collect()
}

pub fn free(buffer: wgpu::Buffer) {
    drop(buffer);
}

pub fn print(text: &[u8]) {
    let mut out = std::io::stdout().lock();
    // As with C's printf, output that nobody takes is no error of the kernel's.
    let _ = out.write_all(text).and_then(|()| out.flush());
}

pub async fn adapters() -> Result<Vec<wgpu::Adapter>> {
    static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
        if wgpu::Instance::enabled_backend_features().is_empty() {
            return Vec::new();
        }
        // A debug build would otherwise load the validation layers.
        let flags = wgpu::InstanceFlags::empty();
        let wishes = wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
        pollster::block_on(wgpu::Instance::new(wishes.with_env()).enumerate_adapters(wgpu::Backends::all()))
    });
    let advice = "no Vulkan, Metal or DX12 adapter was found; install the GPU's driver and a Vulkan loader, \
                  or lavapipe from Mesa 25 or later to run on the CPU";
    if ADAPTERS.is_empty() { Err(unavailable(advice)) } else { Ok(ADAPTERS.clone()) }
}

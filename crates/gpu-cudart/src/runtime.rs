//! The state of a program's devices, and the way into it that every call takes.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, c_char, c_int};
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use gpu::{Backend, Error, FindingKind, Gpu};
use gpu_core::internal::lock;

use crate::graphs::Graphs;
use crate::images::Images;
use crate::memory::Allocations;
use crate::mirrors::HostBlocks;
use crate::modules::Modules;
use crate::status::{Cause, Failure, LAST, Outcome, Status};
use crate::streams::Streams;
use crate::textures::Textures;

enum State {
    Unopened,
    Open(Box<Runtime>),
    Closed(Status),
}

static STATE: Mutex<State> = Mutex::new(State::Unopened);
/// The fault after which every call fails.
static STICKY: OnceLock<Status> = OnceLock::new();

thread_local! {
    pub(crate) static DEVICE: Cell<usize> = const { Cell::new(0) };
    static PLACE: Cell<Place> = const { Cell::new(Place(None)) };
}

/// Where a call stands in the source, if that is known.
#[derive(Clone, Copy)]
pub(crate) struct Place(Option<(&'static CStr, c_int)>);

pub(crate) struct Runtime {
    pub(crate) backend: Backend,
    /// Each is opened at its first use.
    pub(crate) devices: Vec<Option<Gpu>>,
    pub(crate) allocations: Allocations,
    pub(crate) host_blocks: HostBlocks,
    pub(crate) modules: Modules,
    pub(crate) images: Images,
    pub(crate) streams: Streams,
    pub(crate) graphs: Graphs,
    pub(crate) textures: Textures,
    /// That of the present call.
    pub(crate) place: Place,
    /// What has been printed, since a loop would print it again and again.
    said: HashSet<String>,
    has_findings: bool,
}

/// Objects that a program holds by opaque pointers, which are numbers here, so that a stale one is an error.
pub(crate) struct Handles<T> {
    objects: HashMap<usize, T>,
    last: usize,
}

/// Where a call puts a result.
pub(crate) type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

pub(crate) fn give<T>(out: Out<'_, T>, value: T) -> Outcome {
    out.ok_or(Status::INVALID_VALUE)?.write(value);
    Ok(())
}

pub(crate) fn sticky() -> Option<Status> {
    STICKY.get().copied()
}

/// Does a call's work under the lock, and keeps the rules for errors.
pub(crate) fn call(work: impl FnOnce(&mut Runtime) -> Outcome) -> Status {
    let mut state = lock(&STATE);
    if let State::Unopened = *state {
        *state = open();
    }
    let status = match (&mut *state, sticky()) {
        (_, Some(status)) | (&mut State::Closed(status), _) => status,
        (State::Open(runtime), None) => {
            runtime.place = PLACE.replace(Place(None));
            let outcome = work(runtime).and(runtime.finish_mirrored_work());
            outcome.map_or_else(|failure| runtime.report(failure), |()| Status::SUCCESS)
        }
        (State::Unopened, None) => Status::UNKNOWN,
    };
    if !matches!(status, Status::SUCCESS | Status::NOT_READY) {
        LAST.set(status);
    }
    status
}

fn open() -> State {
    let is_for_cpu = || std::env::var("GPU_BACKEND").ok().is_none_or(|name| matches!(&*name, "" | "auto" | "cpu"));
    // With no compiler, the CPU still runs the kernels that were sealed.
    let opened = gpu::open(0).or_else(|error| if is_for_cpu() { gpu_cpu::open_sealed() } else { Err(error) });
    let gpu = match opened {
        Ok(gpu) => gpu,
        Err(error) => {
            _ = writeln!(std::io::stderr(), "gpu: {error}");
            return State::Closed(Status::NO_DEVICE);
        }
    };
    let backend = gpu.info().backend;
    let mut devices = vec![Some(gpu)];
    // The addresses of two WebGPU adapters could not be told apart.
    devices.resize(if backend == Backend::Cuda { gpu::device_count(backend).unwrap_or(1) } else { 1 }, None);
    // SAFETY: this library is never unloaded. The handler is later than the drivers' own, and so runs before them.
    unsafe { libc::atexit(close) };
    State::Open(Box::new(Runtime::new(backend, devices)))
}

/// Lets kernels finish printing, and has the checker's verdict decide the exit status.
extern "C" fn close() {
    // Another thread may be in a call that never ends.
    let Ok(mut state) = STATE.try_lock() else { return };
    let State::Open(mut runtime) = std::mem::replace(&mut *state, State::Closed(Status::UNLOADING)) else { return };
    if sticky().is_none() {
        _ = runtime.finish_work().map_err(|failure| runtime.report(failure));
        runtime.report_leaks();
    }
    let has_findings = runtime.has_findings;
    for gpu in runtime.devices.iter().flatten() {
        gpu_core::internal::finish_trace(gpu);
    }
    // The system takes the memory back faster, and later destructors may still read what is pinned.
    std::mem::forget(runtime);
    if has_findings {
        // SAFETY: the streams are flushed, and the process was ending anyway.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(1);
        }
    }
}

impl Runtime {
    fn new(backend: Backend, devices: Vec<Option<Gpu>>) -> Self {
        Self {
            backend,
            devices,
            allocations: Allocations::default(),
            host_blocks: HostBlocks::default(),
            modules: Modules::default(),
            images: Images::default(),
            streams: Streams::default(),
            graphs: Graphs::default(),
            textures: Textures::default(),
            place: Place(None),
            said: HashSet::new(),
            has_findings: false,
        }
    }

    pub(crate) fn device(&mut self, ordinal: usize) -> Outcome<Gpu> {
        let slot = self.devices.get_mut(ordinal).ok_or(Status::INVALID_DEVICE)?;
        Ok(match slot {
            Some(gpu) => gpu.clone(),
            None => slot.insert(gpu::open_on(self.backend, ordinal)?).clone(),
        })
    }

    /// This thread's device.
    pub(crate) fn gpu(&mut self) -> Outcome<Gpu> {
        self.device(DEVICE.get())
    }

    /// Waits for every device, and gives the host its view of the memory that it shares with them.
    pub(crate) fn finish_work(&mut self) -> Outcome {
        for ordinal in 0..self.devices.len() {
            match self.devices[ordinal].as_ref().map_or(Ok(()), Gpu::sync) {
                // The program goes on, so that one run shows all of its bugs.
                Err(Error::Findings(findings)) => {
                    for finding in &findings {
                        self.find(finding.to_string());
                    }
                    if findings.iter().any(|finding| finding.kind == FindingKind::Assertion) {
                        return Err(Failure {
                            status: Status::ASSERT,
                            cause: Cause::Fault("a kernel failed an assertion".to_owned()),
                        });
                    }
                }
                other => other?,
            }
        }
        self.host_blocks.bring_back()
    }

    /// The host may use mirrored memory as soon as a call returns, and a later copy back would undo what it wrote.
    pub(crate) fn finish_mirrored_work(&mut self) -> Outcome {
        if self.host_blocks.are_all_here() { Ok(()) } else { self.finish_work() }
    }

    /// Prints one of the checker's findings.
    pub(crate) fn find(&mut self, finding: String) {
        self.has_findings = true;
        self.say(finding);
    }

    fn say(&mut self, line: String) {
        if !self.said.contains(&line) {
            _ = writeln!(std::io::stderr(), "{line}");
            self.said.insert(line);
        }
    }

    fn report(&mut self, Failure { status, cause }: Failure) -> Status {
        match cause {
            Cause::Mistake(what) if self.backend == Backend::Check => self.find(self.place.error(&what)),
            Cause::Plain | Cause::Mistake(_) => {}
            Cause::Backend(why) => self.say(format!("gpu: {why}")),
            Cause::Fault(what) => {
                self.has_findings |= self.backend == Backend::Check;
                self.say(format!("gpu: {what}"));
                _ = STICKY.set(status);
            }
        }
        status
    }
}

impl Place {
    pub(crate) fn error(self, what: &str) -> String {
        match self.0 {
            Some((file, line)) => format!("{}:{line}: error: {what}", file.to_string_lossy()),
            None => format!("error: {what}"),
        }
    }
}

impl<T> Default for Handles<T> {
    fn default() -> Self {
        // The first numbers are the default streams.
        Self { objects: HashMap::new(), last: 15 }
    }
}

impl<T> Handles<T> {
    pub(crate) fn add(&mut self, object: T) -> usize {
        self.last += 1;
        self.objects.insert(self.last, object);
        self.last
    }

    pub(crate) fn get(&mut self, handle: usize) -> Outcome<&mut T> {
        Ok(self.objects.get_mut(&handle).ok_or(Status::INVALID_HANDLE)?)
    }

    pub(crate) fn remove(&mut self, handle: usize) -> Outcome<T> {
        Ok(self.objects.remove(&handle).ok_or(Status::INVALID_HANDLE)?)
    }

    pub(crate) fn all(&mut self) -> impl Iterator<Item = &mut T> {
        self.objects.values_mut()
    }
}

/// Says where this thread's next call stands.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_note_place(file: *const c_char, line: c_int) {
    // SAFETY: the name is a string literal.
    PLACE.set(Place(Some((unsafe { CStr::from_ptr(file) }, line))));
}

//! The timeline that `GPU_TRACE` asks for, in Chrome's trace event format, which Perfetto opens.
//!
//! The file is whole JSON after every write, so a process that ends abruptly leaves one that opens.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use gpu_source::internal::io_error;
use gpu_source::{DeviceInfo, Error, Result};
use serde_json::{Value, json};

use super::Stamp;
use crate::backend::{Device, Queue, Timer};
use crate::support::lock;

/// With this many slices unread, the older half is waited for.
const MAX_UNREAD: usize = 4096;
/// The host is process 0 of the trace, and each device one after it.
const HOST: u64 = 0;
const CLOSING: &str = "\n]\n";

/// One device's part in the trace.
pub(crate) struct Trace(Option<Tracer>);

struct Tracer {
    file: &'static TraceFile,
    process: u64,
    unread: Mutex<Vec<Slice>>,
    /// Where the last slice of each queue ended.
    ends: Mutex<HashMap<Queue, Instant>>,
}

/// Work on a queue whose timer has not been read.
struct Slice {
    stamp: Stamp,
    category: &'static str,
    name: String,
    timer: Box<dyn Timer>,
}

struct TraceFile {
    origin: Instant,
    /// With the tracks that have their names.
    file: Mutex<(File, HashSet<(u64, u64)>)>,
}

impl Trace {
    pub(crate) fn from_env(info: &DeviceInfo) -> Result<Self> {
        static FILE: OnceLock<Result<TraceFile>> = OnceLock::new();
        static DEVICES: AtomicU64 = AtomicU64::new(HOST + 1);
        let Some(path) = std::env::var_os("GPU_TRACE").filter(|path| !path.is_empty()) else { return Ok(Self(None)) };
        let file = FILE.get_or_init(|| TraceFile::create(path.into())).as_ref().map_err(Error::clone)?;
        let process = DEVICES.fetch_add(1, Ordering::Relaxed);
        file.append(&[naming(
            "process_name",
            process,
            0,
            &format!("{} {}: {}", info.backend, info.ordinal, info.name),
        )]);
        Ok(Self(Some(Tracer { file, process, unread: Mutex::default(), ends: Mutex::default() })))
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// Runs `work` inside `span`, with a slice on this thread's track.
    ///
    /// The slice cannot be made by a subscriber to the span, since a process has only one and it is the application's.
    pub(crate) fn on_host<T>(
        &self,
        span: tracing::Span,
        category: &str,
        name: impl FnOnce() -> String,
        work: impl FnOnce() -> T,
    ) -> T {
        let _entered = span.entered();
        if !self.is_on() {
            return work();
        }
        let start = Instant::now();
        let result = work();
        self.since(start, category, &name());
        result
    }

    /// Writes a slice that ends now on this thread's track.
    pub(crate) fn since(&self, start: Instant, category: &str, name: &str) {
        static THREADS: AtomicU64 = AtomicU64::new(1);
        thread_local!(static THREAD: u64 = THREADS.fetch_add(1, Ordering::Relaxed));
        let Some(Tracer { file, .. }) = self.0 else { return };
        let track = (HOST, THREAD.try_with(|&thread| thread).unwrap_or(0));
        let mut events = vec![file.slice(track, category, name, start, start.elapsed())];
        events.extend(file.name_track(track, || std::thread::current().name().unwrap_or("thread").to_owned()));
        file.append(&events);
    }

    /// Runs `queue_work`, with a slice on its queue's track once the device has got that far.
    #[cold]
    pub(crate) fn on_device(
        &self,
        device: &dyn Device,
        stamp: Stamp,
        category: &'static str,
        name: &str,
        queue_work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(tracer) = &self.0 else { return queue_work() };
        let mut timer = device.start_timer(stamp.queue())?;
        let result = queue_work();
        // The work is queued, so its result stands whatever becomes of its slice.
        if timer.stop().is_ok() {
            let mut unread = lock(&tracer.unread);
            unread.push(Slice { stamp, category, name: name.to_owned(), timer });
            if unread.len() == MAX_UNREAD {
                tracer.write(unread.drain(..MAX_UNREAD / 2));
            }
        }
        result
    }

    /// Writes the slices of the work that is done.
    pub(crate) fn collect(&self, is_done: impl Fn(Stamp) -> bool) {
        if let Some(tracer) = &self.0 {
            tracer.write(lock(&tracer.unread).extract_if(.., |slice| is_done(slice.stamp)));
        }
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.collect(|_| true);
    }
}

impl Tracer {
    fn write(&self, slices: impl Iterator<Item = Slice>) {
        let mut events = Vec::new();
        let mut ends = lock(&self.ends);
        for Slice { stamp, category, name, timer } in slices {
            let (Ok(length), Ok(start)) = (timer.elapsed(), timer.started()) else { continue };
            // The two clocks drift a little, and a viewer drops a slice that half overlaps another.
            let end = ends.entry(stamp.queue()).or_insert(start);
            let start = start.max(*end);
            let track = (self.process, stamp.queue() as u64 + 1);
            *end = start + length;
            events.extend(self.file.name_track(track, || format!("stream {}", stamp.queue())));
            events.push(self.file.slice(track, category, &name, start, length));
        }
        self.file.append(&events);
    }
}

impl TraceFile {
    fn create(path: PathBuf) -> Result<Self> {
        let opening = format!("[\n{}{CLOSING}", naming("process_name", HOST, 0, "host"));
        let start = |mut file: File| file.write_all(opening.as_bytes()).and(file.stream_position()).map(|_| file);
        let file = File::create(&path)
            .and_then(start)
            .map_err(|cause| io_error(&path, format!("cannot write GPU_TRACE: {cause}")))?;
        Ok(Self { origin: Instant::now(), file: Mutex::new((file, HashSet::new())) })
    }

    fn slice(
        &self,
        (process, thread): (u64, u64),
        category: &str,
        name: &str,
        start: Instant,
        length: Duration,
    ) -> Value {
        let micros = |span: Duration| span.as_nanos() as f64 / 1e3;
        let start = micros(start.saturating_duration_since(self.origin));
        let length = micros(length);
        json!({"ph": "X", "cat": category, "name": name, "pid": process, "tid": thread, "ts": start, "dur": length})
    }

    fn name_track(&self, track: (u64, u64), name: impl FnOnce() -> String) -> Option<Value> {
        lock(&self.file).1.insert(track).then(|| naming("thread_name", track.0, track.1, &name()))
    }

    fn append(&self, events: &[Value]) {
        if events.is_empty() {
            return;
        }
        let text = events.iter().map(|event| format!(",\n{event}")).collect::<String>() + CLOSING;
        let file = &mut lock(&self.file).0;
        // A full disk is no reason for the work itself to fail.
        if let Err(cause) =
            file.seek(SeekFrom::End(-(CLOSING.len() as i64))).and_then(|_| file.write_all(text.as_bytes()))
        {
            tracing::warn!("cannot write GPU_TRACE: {cause}");
        }
    }
}

fn naming(kind: &str, process: u64, thread: u64, name: &str) -> Value {
    json!({"ph": "M", "name": kind, "pid": process, "tid": thread, "args": {"name": name}})
}

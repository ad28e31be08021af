//! Streams and events. All work goes to one queue in the order of its calls, so only a capture tells streams apart.

use std::ffi::{c_int, c_uint};
use std::sync::Arc;

use gpu::{Event, Timestamp};

use crate::runtime::{Handles, Out, Runtime, call, give};
use crate::status::{Outcome, Status};

pub(crate) type StreamHandle = usize;

const NON_BLOCKING: c_uint = 1;
const DISABLE_TIMING: c_uint = 2;
/// `cudaStreamLegacy` follows the null stream, and then comes `cudaStreamPerThread`.
const PER_THREAD: StreamHandle = 2;

#[derive(Default)]
pub(crate) struct Streams {
    streams: Handles<Stream>,
    per_thread: Stream,
    events: Handles<EventState>,
}

#[derive(Default)]
pub(crate) struct Stream {
    flags: c_uint,
    /// The graph that takes its work.
    pub(crate) capture: Option<usize>,
}

#[derive(Default)]
struct EventState {
    is_timed: bool,
    recorded: Option<(Event, Option<Timestamp>)>,
    /// The capture that it was last recorded in, which a stream joins by waiting for it.
    capture: Option<usize>,
}

impl Streams {
    /// `None` is the legacy stream, which cannot capture.
    pub(crate) fn get(&mut self, handle: StreamHandle) -> Outcome<Option<&mut Stream>> {
        match handle {
            ..PER_THREAD => Ok(None),
            PER_THREAD => Ok(Some(&mut self.per_thread)),
            _ => self.streams.get(handle).map(Some),
        }
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Stream> {
        self.streams.all().chain([&mut self.per_thread])
    }

    pub(crate) fn end_capture(&mut self, graph: usize) {
        self.all().for_each(|stream| _ = stream.capture.take_if(|own| *own == graph));
        self.events.all().for_each(|event| _ = event.capture.take_if(|own| *own == graph));
    }
}

impl Runtime {
    pub(crate) fn capture_of(&mut self, stream: StreamHandle) -> Outcome<Option<usize>> {
        if let Some(stream) = self.streams.get(stream)? {
            return Ok(stream.capture);
        }
        let blocks = |stream: &mut Stream| stream.capture.is_some() && stream.flags & NON_BLOCKING == 0;
        Status::CAPTURE_IMPLICIT.unless(!self.streams.all().any(blocks)).map(|()| None)
    }

    pub(crate) fn refuse_in_capture(&mut self) -> Outcome {
        Status::CAPTURE_UNSUPPORTED.unless(self.streams.all().all(|stream| stream.capture.is_none()))
    }

    /// Does `work` now, or adds it to the graph that the stream is being captured into.
    pub(crate) fn submit(
        &mut self,
        stream: StreamHandle,
        work: impl Fn(&mut Runtime) -> Outcome + Send + Sync + 'static,
    ) -> Outcome {
        match self.capture_of(stream)? {
            Some(graph) => self.graphs.append(graph, Arc::new(work)),
            None => work(self),
        }
    }

    fn record(&mut self, event: usize) -> Outcome {
        let queue = self.gpu()?.default_stream();
        let event = self.streams.events.get(event)?;
        let time = event.is_timed.then(|| queue.timestamp()).transpose()?;
        event.recorded = Some((queue.record()?, time));
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamCreateWithFlags(stream: Out<'_, StreamHandle>, flags: c_uint) -> Status {
    call(|runtime| give(stream, runtime.streams.streams.add(Stream { flags, capture: None })))
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamGetFlags(stream: StreamHandle, flags: Out<'_, c_uint>) -> Status {
    call(|runtime| give(flags, runtime.streams.get(stream)?.map_or(0, |stream| stream.flags)))
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamDestroy(stream: StreamHandle) -> Status {
    call(|runtime| runtime.streams.streams.remove(stream).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamSynchronize(stream: StreamHandle) -> Status {
    call(|runtime| {
        Status::CAPTURE_UNSUPPORTED.unless(runtime.capture_of(stream)?.is_none()).and_then(|()| runtime.finish_work())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamQuery(stream: StreamHandle) -> Status {
    call(|runtime| {
        Status::CAPTURE_UNSUPPORTED.unless(runtime.capture_of(stream)?.is_none())?;
        let is_done = runtime.gpu()?.default_stream().record()?.is_done()?;
        Status::NOT_READY.unless(is_done)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamWaitEvent(stream: StreamHandle, event: usize, _flags: c_uint) -> Status {
    call(|runtime| {
        let gpu = runtime.gpu()?;
        let EventState { capture, recorded, .. } = runtime.streams.events.get(event)?;
        let capture = *capture;
        // Only another device's work is not in this one's queue already.
        if let Some((event, _)) = recorded.as_ref().filter(|_| runtime.devices.len() > 1) {
            gpu.default_stream().wait_for(event).or_else(|_| event.wait())?;
        }
        if let Some(stream) = runtime.streams.get(stream)? {
            stream.capture = stream.capture.or(capture);
        }
        Ok(())
    })
}

/// Calls `function` once the work before it is done.
#[unsafe(no_mangle)]
extern "C" fn cudaLaunchHostFunc(stream: StreamHandle, function: extern "C" fn(usize), data: usize) -> Status {
    call(|runtime| runtime.submit(stream, move |runtime| runtime.finish_work().map(|()| function(data))))
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamAddCallback(
    stream: StreamHandle,
    function: extern "C" fn(StreamHandle, Status, usize),
    data: usize,
    _flags: c_uint,
) -> Status {
    call(|runtime| {
        runtime.submit(stream, move |runtime| runtime.finish_work().map(|()| function(stream, Status::SUCCESS, data)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamIsCapturing(stream: StreamHandle, status: Out<'_, c_int>) -> Status {
    call(|runtime| give(status, runtime.capture_of(stream)?.is_some().into()))
}

#[unsafe(no_mangle)]
extern "C" fn cudaEventCreateWithFlags(event: Out<'_, usize>, flags: c_uint) -> Status {
    call(|runtime| {
        give(
            event,
            runtime.streams.events.add(EventState { is_timed: flags & DISABLE_TIMING == 0, ..Default::default() }),
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaEventDestroy(event: usize) -> Status {
    call(|runtime| runtime.streams.events.remove(event).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn cudaEventRecord(event: usize, stream: StreamHandle) -> Status {
    call(|runtime| {
        let capture = runtime.capture_of(stream)?;
        runtime.streams.events.get(event)?.capture = capture;
        if capture.is_some() { Ok(()) } else { runtime.record(event) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaEventQuery(event: usize) -> Status {
    call(|runtime| {
        let is_done =
            runtime.streams.events.get(event)?.recorded.as_ref().map_or(Ok(true), |(event, _)| event.is_done())?;
        Status::NOT_READY.unless(is_done)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaEventSynchronize(event: usize) -> Status {
    call(|runtime| {
        Ok(runtime.streams.events.get(event)?.recorded.as_ref().map_or(Ok(()), |(event, _)| event.wait())?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaEventElapsedTime(milliseconds: Out<'_, f32>, start: usize, end: usize) -> Status {
    call(|runtime| {
        let mut moment = |event| -> Outcome<_> {
            let recorded = runtime.streams.events.get(event)?.recorded.as_ref();
            Ok(recorded.and_then(|(_, time)| time.as_ref()).ok_or(Status::INVALID_HANDLE)?.instant()?)
        };
        let (start, end) = (moment(start)?, moment(end)?);
        give(milliseconds, 1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    })
}

//! A GPU's primary context and our streams on it. Every resource holds one, so it goes last.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUcontext, CUdevice, CUevent, CUevent_flags, CUstream, CUstream_flags};
use gpu_core::Result;
use gpu_core::backend::Callback;

use super::api::{NOT_READY, SUCCESS, check, error};
use super::waiter::Waiter;

pub(super) struct Context {
    device: CUdevice,
    handle: CUcontext,
    /// The device's queue.
    pub(super) stream: CUstream,
    /// For host copies that may overtake the queue. It is idle between calls.
    pub(super) side_stream: CUstream,
    waiter: Waiter,
}

// SAFETY: the driver's handles may be used from any thread that has made the context current.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

/// Puts back the context that some other library had made current.
pub(super) struct Bound(CUcontext);

impl Drop for Bound {
    #[inline]
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: it was this thread's context a moment ago.
            unsafe { sys::cuCtxSetCurrent(self.0) };
        }
    }
}

impl Context {
    pub(super) fn retain(device: CUdevice) -> Result<Arc<Self>> {
        let mut handle = ptr::null_mut();
        // SAFETY: the out-pointers are valid, and `Drop` undoes whatever succeeded.
        unsafe {
            check(sys::cuDevicePrimaryCtxRetain(&mut handle, device), "open the device")?;
            let mut context = Self {
                device,
                handle,
                stream: ptr::null_mut(),
                side_stream: ptr::null_mut(),
                waiter: Waiter::default(),
            };
            let _bound = context.bind()?;
            for stream in [&mut context.stream, &mut context.side_stream] {
                check(sys::cuStreamCreate(stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32), "create a stream")?;
            }
            Ok(Arc::new(context))
        }
    }

    /// Makes the context current. On a thread that had none it stays so, which costs nobody anything.
    #[inline]
    pub(super) fn bind(&self) -> Result<Bound> {
        let mut current = ptr::null_mut();
        // SAFETY: the out-pointer is valid, and the context is retained.
        unsafe {
            check(sys::cuCtxGetCurrent(&mut current), "find the current context")?;
            if current == self.handle {
                return Ok(Bound(ptr::null_mut()));
            }
            check(sys::cuCtxSetCurrent(self.handle), "bind the context")?;
        }
        Ok(Bound(current))
    }

    pub(super) fn synchronize(&self, stream: CUstream) -> Result<()> {
        let _bound = self.bind()?;
        // SAFETY: the stream is one of ours.
        check(unsafe { sys::cuStreamSynchronize(stream) }, "finish its work")
    }

    /// Callbacks run in the order they were given.
    pub(super) fn when_done(self: &Arc<Self>, callback: Callback) {
        // SAFETY: the stream is ours, and the context is bound.
        let query = self.bind().map(|_bound| unsafe { sys::cuStreamQuery(self.stream) } as u32);
        match query {
            Ok(SUCCESS) if self.waiter.is_idle() => callback(Ok(())),
            Ok(SUCCESS | NOT_READY) => {
                let flags =
                    CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32 | CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
                match Event::new(self, flags).and_then(|event| event.record().map(|()| event)) {
                    Ok(event) => self.waiter.enqueue(event, callback),
                    // Waiting here is better than freeing what a kernel still uses.
                    Err(_) => callback(self.synchronize(self.stream)),
                }
            }
            Ok(failure) => callback(Err(error(failure, "finish its work"))),
            Err(error) => callback(Err(error)),
        }
    }

    /// Frees something that no queued work uses, with a call that would wait for the whole device.
    pub(super) fn release(self: &Arc<Self>, free: impl FnOnce() + Send + 'static) {
        let context = self.clone();
        let free = move || drop(context.bind().map(|_bound| free()));
        if Waiter::is_current_thread() { free() } else { self.when_done(Box::new(move |_| free())) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let bound = self.bind();
        // SAFETY: nothing else holds the streams. The context is released and never reset, since other
        // libraries in the process share it.
        unsafe {
            for stream in
                [self.stream, self.side_stream].into_iter().filter(|stream| bound.is_ok() && !stream.is_null())
            {
                sys::cuStreamDestroy_v2(stream);
            }
            drop(bound);
            sys::cuDevicePrimaryCtxRelease_v2(self.device);
        }
    }
}

/// A point in the device's queue.
pub(super) struct Event {
    context: Arc<Context>,
    handle: CUevent,
}

// SAFETY: an event may be used from any thread that has bound its context.
unsafe impl Send for Event {}

impl Event {
    pub(super) fn new(context: &Arc<Context>, flags: u32) -> Result<Self> {
        let (_bound, mut handle) = (context.bind()?, ptr::null_mut());
        // SAFETY: the out-pointer is valid.
        check(unsafe { sys::cuEventCreate(&mut handle, flags) }, "create an event")?;
        Ok(Self { context: context.clone(), handle })
    }

    pub(super) fn record(&self) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: both handles are live and of this context.
        check(unsafe { sys::cuEventRecord(self.handle, self.context.stream) }, "record an event")
    }

    pub(super) fn wait(&self) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: the event is live.
        check(unsafe { sys::cuEventSynchronize(self.handle) }, "finish its work")
    }

    pub(super) fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        let (_bound, mut elapsed) = (self.context.bind()?, 0.0);
        // SAFETY: both events are live, and the out-pointer is valid.
        check(unsafe { sys::cuEventElapsedTime(&mut elapsed, start.handle, self.handle) }, "read a timer")
            .map(|()| elapsed)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Ok(_bound) = self.context.bind() {
            // SAFETY: the event is live, and not used again.
            unsafe { sys::cuEventDestroy_v2(self.handle) };
        }
    }
}

//! A GPU's primary context and our streams on it. Every resource holds one, so it goes last.

use std::ptr;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUcontext, CUdevice, CUresult, CUstream, CUstream_flags};
use gpu_core::Result;
use gpu_core::backend::{Faults, MAX_QUEUES};
use gpu_core::internal::lock;

use super::api::{Shareable, check};
use super::queue::QueueState;
use super::waiter::Waiter;

pub(super) struct Context {
    pub(super) device: CUdevice,
    pub(super) handle: CUcontext,
    pub(super) queues: [QueueState; MAX_QUEUES],
    /// For host copies that overtake the queues. They are idle between calls.
    pub(super) side_streams: [CUstream; 2],
    /// For allocating, freeing and reading the clock, which never wait for other work.
    pub(super) idle_stream: CUstream,
    /// Every stream that was made.
    streams: Mutex<Vec<Shareable<CUstream>>>,
    pub(super) faults: Arc<Faults>,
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
        // SAFETY: the out-pointer is valid, and `Drop` releases the context.
        check(unsafe { sys::cuDevicePrimaryCtxRetain(&mut handle, device) }, "open the device")?;
        let mut context = Self {
            device,
            handle,
            queues: std::array::from_fn(|_| QueueState::default()),
            side_streams: [ptr::null_mut(); 2],
            idle_stream: ptr::null_mut(),
            streams: Mutex::default(),
            faults: Arc::default(),
        };
        context.queues[0].own_stream(&context)?;
        context.side_streams = [context.new_stream()?, context.new_stream()?];
        context.idle_stream = context.new_stream()?;
        Ok(Arc::new(context))
    }

    /// A stream that lasts as long as the context.
    pub(super) fn new_stream(&self) -> Result<CUstream> {
        let _bound = self.bind()?;
        let mut stream = ptr::null_mut();
        // SAFETY: the out-pointer is valid.
        let status = unsafe { sys::cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32) };
        check(status, "create a stream")?;
        lock(&self.streams).push(Shareable(stream));
        Ok(stream)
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

    /// Frees something now. `what` completes "CUDA could not ...", for the device's next caller.
    pub(super) fn free(&self, what: &str, free: impl FnOnce() -> CUresult) {
        match self.bind().and_then(|_bound| check(free(), what)) {
            // Every later call says so anyway.
            Ok(()) | Err(gpu_core::Error::Fault { sticky: true, .. }) => {}
            Err(error) => self.faults.add_release_error(error),
        }
    }

    /// Frees something that no queued work uses, with a call that would wait for the whole device.
    pub(super) fn free_when_idle(
        self: &Arc<Self>,
        what: &'static str,
        free: impl FnOnce() -> CUresult + Send + 'static,
    ) {
        struct OnDrop<F: FnOnce()>(Option<F>);
        impl<F: FnOnce()> Drop for OnDrop<F> {
            fn drop(&mut self) {
                if let Some(action) = self.0.take() {
                    action();
                }
            }
        }
        // The only queue has just been waited for.
        if Waiter::is_current_thread() && self.open_queues().count() == 1 {
            return self.free(what, free);
        }
        let context = self.clone();
        let last = Arc::new(Mutex::new(OnDrop(Some(move || context.free(what, free)))));
        for (queue, last) in self.open_queues().zip(std::iter::repeat(last)) {
            self.when_done(queue, Box::new(move |_| drop(last)));
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let bound = self.bind();
        // SAFETY: nothing else holds the streams. The context is released and never reset, since other
        // libraries in the process share it.
        unsafe {
            for stream in lock(&self.streams).iter().filter(|_| bound.is_ok()) {
                sys::cuStreamDestroy_v2(stream.0);
            }
            drop(bound);
            sys::cuDevicePrimaryCtxRelease_v2(self.device);
        }
    }
}

//! The bare CUDA driver as a peer. The runtime has loaded it, and left the primary context current.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::Result;
use cudarc::driver::sys;
use gpu::GpuBuffer;

use super::launches::{Launcher, source};

pub(super) struct BareLauncher {
    module: sys::CUmodule,
    function: sys::CUfunction,
    stream: sys::CUstream,
    graph: sys::CUgraphExec,
    total: u64,
}

impl BareLauncher {
    /// `total` is idle, and outlives the result.
    pub(super) fn new(total: &GpuBuffer<i32>, graph_launches: usize) -> Result<Self> {
        let cubin = gpu::inspect::cuda_binary(&source(), "tally", &total.gpu().info().architecture)?;
        let mut this = Self {
            module: null_mut(),
            function: null_mut(),
            stream: null_mut(),
            graph: null_mut(),
            total: total.address()?,
        };
        let mut graph = null_mut();
        // SAFETY: NVRTC made the cubin, and the out-pointers are valid.
        unsafe {
            sys::cuModuleLoadData(&mut this.module, cubin.as_ptr().cast()).result()?;
            sys::cuModuleGetFunction(&mut this.function, this.module, c"tally".as_ptr()).result()?;
            sys::cuStreamCreate(&mut this.stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32).result()?;
            sys::cuStreamBeginCapture_v2(this.stream, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
                .result()?;
            this.launch(graph_launches)?;
            sys::cuStreamEndCapture(this.stream, &mut graph).result()?;
            sys::cuGraphInstantiateWithFlags(&mut this.graph, graph, 0).result()?;
            sys::cuGraphDestroy(graph).result()?;
        }
        Ok(this)
    }
}

impl Launcher for BareLauncher {
    fn launch(&self, count: usize) -> Result<()> {
        for left in (0..count).rev() {
            let mut total = self.total;
            let mut step = i32::from(left == 0);
            let mut cells: [*mut c_void; 2] = [(&raw mut total).cast(), (&raw mut step).cast()];
            // SAFETY: the cells are the kernel's two, and it touches one element.
            unsafe {
                sys::cuLaunchKernel(self.function, 1, 1, 1, 32, 1, 1, 0, self.stream, cells.as_mut_ptr(), null_mut())
            }
            .result()?;
        }
        Ok(())
    }

    fn replay(&self) -> Result<()> {
        // SAFETY: both handles are live.
        Ok(unsafe { sys::cuGraphLaunch(self.graph, self.stream) }.result()?)
    }

    fn sync(&self) -> Result<()> {
        // SAFETY: the stream is live.
        Ok(unsafe { sys::cuStreamSynchronize(self.stream) }.result()?)
    }
}

impl Drop for BareLauncher {
    fn drop(&mut self) {
        // SAFETY: the handles are not used again, and the driver refuses one that is null.
        unsafe {
            sys::cuGraphExecDestroy(self.graph);
            sys::cuStreamDestroy_v2(self.stream);
            sys::cuModuleUnload(self.module);
        }
    }
}

pub(super) fn allocate_and_free(bytes: usize) -> Result<()> {
    let mut address = 0;
    // SAFETY: the out-pointer is valid, and the memory is never used.
    unsafe { Ok(sys::cuMemAlloc_v2(&mut address, bytes).result().and_then(|()| sys::cuMemFree_v2(address).result())?) }
}

/// `to` is idle, and as long as `from`.
pub(super) fn upload(to: &GpuBuffer, from: &[u8]) -> Result<()> {
    anyhow::ensure!(to.len() == from.len(), "the lengths differ");
    // SAFETY: both ends are that long, and the wait ends the copy.
    unsafe {
        sys::cuMemcpyHtoD_v2(to.address()?, from.as_ptr().cast(), from.len()).result()?;
        Ok(sys::cuStreamSynchronize(null_mut()).result()?)
    }
}

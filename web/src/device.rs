//! A device, its buffers and its kernels.

use std::sync::{Arc, Mutex, PoisonError};

use gpu::{ByValue, Error, Gpu, GpuBuffer, GpuKernel, KernelArg, Null, WgslOptions};
use wasm_bindgen::prelude::*;

use crate::source::Source;
use crate::{Launch, Result, scalar};

/// The browser's WebGPU device.
#[wasm_bindgen]
pub struct Device {
    pub(crate) gpu: Gpu,
    printed: Arc<Mutex<Vec<u8>>>,
}

#[wasm_bindgen]
impl Device {
    /// Opens it, or says why the browser has none.
    pub async fn open() -> Result<Self> {
        let printed = Arc::<Mutex<Vec<u8>>>::default();
        let sink = printed.clone();
        let print = move |text: &[u8]| sink.lock().unwrap_or_else(PoisonError::into_inner).extend(text);
        Ok(Self { gpu: WgslOptions::default().on_print(print).open_async(0).await?, printed })
    }

    /// What the browser calls it.
    pub fn name(&self) -> String {
        self.gpu.info().name.clone()
    }

    /// A buffer that holds these bytes.
    pub fn upload(&self, bytes: &[u8]) -> Result<Buffer> {
        Ok(Buffer(self.gpu.upload(bytes)?))
    }

    /// Compiles a kernel, with variables as the source initialises them.
    pub async fn compile(&self, source: &Source, entry: &str) -> Result<Kernel> {
        // SAFETY: the browser confines whatever a kernel does to the page's own buffers.
        Ok(Kernel { kernel: unsafe { self.gpu.compile_async(&source.0, entry) }.await?, args: Vec::new() })
    }

    /// Waits for all work.
    pub async fn sync(&self) -> Result<()> {
        Ok(self.gpu.sync_async().await?)
    }

    /// What kernels have printed since the last call.
    #[wasm_bindgen(js_name = takePrinted)]
    pub fn take_printed(&self) -> String {
        let printed = std::mem::take(&mut *self.printed.lock().unwrap_or_else(PoisonError::into_inner));
        String::from_utf8_lossy(&printed).into_owned()
    }
}

/// Bytes on the device.
#[wasm_bindgen]
pub struct Buffer(GpuBuffer);

#[wasm_bindgen]
impl Buffer {
    /// Its bytes, once the work on them is done.
    pub async fn read(&self) -> Result<Vec<u8>> {
        Ok(self.0.to_vec_async().await?)
    }
}

enum Arg {
    Bytes(Vec<u8>),
    Buffer(GpuBuffer),
    Null,
}

/// A kernel and its arguments, which are passed one by one.
#[wasm_bindgen]
pub struct Kernel {
    kernel: GpuKernel,
    args: Vec<Arg>,
}

#[wasm_bindgen]
impl Kernel {
    /// Passes a buffer from an offset on.
    #[wasm_bindgen(js_name = passBuffer)]
    pub fn pass_buffer(&mut self, buffer: &Buffer, offset: usize) -> Result<()> {
        self.args.push(Arg::Buffer(buffer.0.slice(offset..)?));
        Ok(())
    }

    /// Passes a null pointer.
    #[wasm_bindgen(js_name = passNull)]
    pub fn pass_null(&mut self) {
        self.args.push(Arg::Null);
    }

    /// Passes a value as its bytes.
    #[wasm_bindgen(js_name = passBytes)]
    pub fn pass_bytes(&mut self, bytes: Vec<u8>) {
        self.args.push(Arg::Bytes(bytes));
    }

    /// Passes a scalar, written as on the command line.
    #[wasm_bindgen(js_name = passText)]
    pub fn pass_text(&mut self, text: &str) -> Result<()> {
        let param = self.kernel.signature()?.params().get(self.args.len());
        let param = param.ok_or_else(|| Error::InvalidInput("the kernel takes no more arguments".to_owned()))?;
        let invalid = |problem| Error::InvalidInput(format!("parameter `{}`: {problem}", param.name));
        self.args.push(Arg::Bytes(scalar::parse(text, param.ty).map_err(invalid)?));
        Ok(())
    }

    /// Fills a `__constant__` or `__device__` variable.
    pub fn set(&self, symbol: &str, bytes: &[u8]) -> Result<()> {
        Ok(self.kernel.module().symbol(symbol)?.write(bytes)?)
    }

    /// Compiles the shader for a launch with the arguments so far.
    pub fn prepare(&self, launch: &Launch) -> Result<()> {
        self.with_args(|args| self.kernel.prepare(launch.0, args))
    }

    /// Queues a launch with the arguments so far.
    pub fn launch(&self, launch: &Launch) -> Result<()> {
        // SAFETY: the browser confines whatever a kernel does to the page's own buffers.
        self.with_args(|args| unsafe { self.kernel.launch(launch.0, args) })
    }

    /// Queues a graph that launches it `times` times, at most `limit`, with as many blocks as rounds are left.
    #[wasm_bindgen(js_name = countDown)]
    pub fn count_down(&self, largest: &Launch, times: u32, limit: u32) -> Result<()> {
        self.with_args(|args| {
            let builder = self.kernel.module().gpu().graph();
            let left = builder.scalar(times)?;
            let one = builder.scalar(1)?;
            builder.repeat_while(&left, limit, |round| {
                // SAFETY: as in `launch`.
                unsafe { round.launch_indirect(&self.kernel, largest.0, &left, args) }?;
                round.calculate(&left, &left, gpu::Arithmetic::Sub, &one)
            })?;
            builder.finish()?.replay()
        })
    }
}

impl Kernel {
    fn with_args(&self, call: impl FnOnce(&[&dyn KernelArg]) -> gpu::Result<()>) -> Result<()> {
        let boxed = self.args.iter().map(|arg| -> Box<dyn KernelArg + '_> {
            match arg {
                Arg::Bytes(bytes) => Box::new(ByValue(bytes)),
                Arg::Buffer(buffer) => Box::new(buffer),
                Arg::Null => Box::new(Null),
            }
        });
        Ok(call(&boxed.collect::<Vec<_>>().iter().map(|arg| &**arg).collect::<Vec<_>>())?)
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // The next compile of the same source then starts with fresh variables.
        let _ = self.kernel.module().release();
    }
}

//! The batch is submitted when its caller yields to the event loop, and promises say when it is done.

use std::pin::Pin;
use std::sync::{Arc, Mutex};

use gpu_core::internal::lock;
use gpu_core::{Error, Result};
use wasm_bindgen_futures::spawn_local;

use crate::runtime::context::Context;
use crate::runtime::unavailable;

type Verdict = Pin<Box<dyn Future<Output = Option<wgpu::Error>> + Send>>;

/// Holds the verdicts that the next submission depends on.
pub struct Platform(Mutex<Vec<Verdict>>);

/// Lands its submission when the last clone is dropped.
pub struct Hold(Arc<Context>);

impl Platform {
    pub fn new() -> Result<Self> {
        Ok(Self(Mutex::default()))
    }

    pub fn verdict(&self, scope: wgpu::ErrorScopeGuard) -> Option<wgpu::Error> {
        lock(&self.0).push(Box::pin(scope.pop()));
        None
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let context = self.0.clone();
        spawn_local(async move { context.land() });
    }
}

pub fn wait(_: &Arc<Context>) -> Result<()> {
    Err(Error::System("a browser cannot block; use the async forms".to_owned()))
}

pub fn throttle(_: &Context, _: u64) {}

pub fn announce(context: &Arc<Context>, serial: u64) {
    let context = context.clone();
    spawn_local(async move { context.submit_if_open(serial) });
}

pub fn hold(context: &Arc<Context>) -> Arc<Hold> {
    let verdicts = std::mem::take(&mut *lock(&context.platform.0));
    let hold = Arc::new(Hold(context.clone()));
    let judge = hold.clone();
    spawn_local(async move {
        for verdict in verdicts {
            verdict.await.inspect(|error| judge.0.loss.record(error));
        }
    });
    hold
}

/// A browser's error holds its complaints about a shader.
pub fn complaints(_: &wgpu::ShaderModule) -> String {
    String::new()
}

/// The garbage collector does not see what a buffer holds, and would be in no hurry.
pub fn free(buffer: wgpu::Buffer) {
    buffer.destroy();
}

pub fn print(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    web_sys::console::log_1(&text.strip_suffix('\n').unwrap_or(&text).into());
}

pub async fn adapters() -> Result<Vec<wgpu::Adapter>> {
    let absent = || unavailable("this browser offers no WebGPU adapter; a page needs HTTPS or localhost to get one");
    // Making an instance panics where there is no `navigator.gpu`.
    if !wgpu::util::is_browser_webgpu_supported().await {
        return Err(absent());
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let adapter = instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() });
    Ok(vec![adapter.await.map_err(|_| absent())?])
}

//! Compiles a program's kernels, and hands a step its arguments.

use std::collections::{HashMap, HashSet};

use gpu_core::{ByValue, Gpu, GpuBuffer, GpuKernel, KernelArg, Result};

use crate::plan::{Kernel, Program, Step};

/// How far compiling has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The kernels that are ready.
    pub done: usize,
    /// Those that this run needs and the session lacked.
    pub total: usize,
}

#[derive(Default)]
pub(super) struct Kernels {
    pub(super) ready: HashMap<Kernel, GpuKernel>,
    pub(super) report: Option<Box<dyn Fn(Progress) + Send + Sync>>,
}

impl Kernels {
    pub(super) fn of(&self, step: &Step) -> &GpuKernel {
        &self.ready[&step.kernel]
    }

    /// A step for each kernel that is not ready.
    fn missing<'a>(&self, program: &'a Program) -> Vec<&'a Step> {
        let mut seen = HashSet::new();
        let is_missing = |step: &&'a Step| !self.ready.contains_key(&step.kernel) && seen.insert(&step.kernel);
        let missing: Vec<_> = program.steps.iter().filter(is_missing).collect();
        self.tell(0, missing.len());
        missing
    }

    fn tell(&self, done: usize, total: usize) {
        self.report.iter().filter(|_| total > 0).for_each(|report| report(Progress { done, total }));
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn compile(&mut self, gpu: &Gpu, program: &Program) -> Result<()> {
        use std::sync::atomic::{AtomicUsize, Ordering};
        let (missing, next, (sender, results)) =
            (self.missing(program), AtomicUsize::new(0), std::sync::mpsc::channel());
        let work = |sender: std::sync::mpsc::Sender<_>| {
            while let Some(&step) = missing.get(next.fetch_add(1, Ordering::Relaxed)) {
                // SAFETY: the text is this crate's own.
                let kernel = unsafe { gpu.compile(step.kernel.source(), step.kernel.entry) };
                if sender.send(kernel.and_then(|kernel| prepare(gpu, kernel, step))).is_err() {
                    break;
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..std::thread::available_parallelism().map_or(1, usize::from).min(missing.len()) {
                let sender = sender.clone();
                let thread = std::thread::Builder::new().spawn_scoped(scope, || work(sender));
                thread.map_err(|cause| gpu_core::Error::System(format!("cannot start a thread: {cause}")))?;
            }
            drop(sender);
            results.into_iter().enumerate().try_for_each(|(index, result)| {
                self.ready.extend([result?]);
                self.tell(index + 1, missing.len());
                Ok(())
            })
        })
    }

    pub(super) async fn compile_async(&mut self, gpu: &Gpu, program: &Program) -> Result<()> {
        let missing = self.missing(program);
        for (index, step) in missing.iter().enumerate() {
            // SAFETY: the text is this crate's own.
            let kernel = unsafe { gpu.compile_async(step.kernel.source(), step.kernel.entry) }.await?;
            let (device, step) = (gpu.clone(), Step::clone(step));
            self.ready.extend([gpu_core::internal::in_background(move || prepare(&device, kernel, &step)).await?]);
            self.tell(index + 1, missing.len());
        }
        Ok(())
    }
}

/// Compiles the variant for a step. That depends on its block and on which buffers are the same, but not on their sizes.
fn prepare(gpu: &Gpu, kernel: GpuKernel, step: &Step) -> Result<(Kernel, GpuKernel)> {
    let stand_ins = step.buffers.iter().map(|&storage| Ok((storage, gpu.scratch::<u8>(256)?)));
    let stand_ins = stand_ins.collect::<Result<HashMap<_, _>>>()?;
    let faults = (!step.faults.is_empty()).then(|| gpu.scratch(step.faults.len())).transpose()?;
    with_arguments(step, |storage| &stand_ins[&storage], faults.as_ref(), |args| kernel.prepare(step.launch, args))?;
    Ok((step.kernel.clone(), kernel))
}

pub(super) fn with_arguments<'a, T>(
    step: &Step,
    buffer: impl Fn(usize) -> &'a GpuBuffer,
    faults: Option<&GpuBuffer<u32>>,
    call: impl FnOnce(&[&dyn KernelArg]) -> T,
) -> T {
    let values: Vec<_> = step.values.iter().map(|words| ByValue(bytemuck::cast_slice(words))).collect();
    let mut arguments: Vec<&dyn KernelArg> = values.iter().map(|value| value as _).collect();
    arguments.extend(step.buffers.iter().map(|&storage| buffer(storage) as &dyn KernelArg));
    arguments.extend(faults.map(|faults| faults as &dyn KernelArg));
    call(&arguments)
}

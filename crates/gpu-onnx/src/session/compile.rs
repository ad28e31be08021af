//! Compiles a program's kernels.

use std::collections::{HashMap, HashSet};

use gpu_algo::strided::{Kernel, Step};
use gpu_core::{Gpu, GpuKernel, Result, internal};

use crate::plan::Program;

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
    /// A step for each kernel that is not ready.
    ///
    /// Idle steps count, so that inputs of another size compile nothing. A step's alternative is slow to compile and
    /// seldom needed, so it counts only in a recording, which has to serve every size.
    fn missing(&self, gpu: &Gpu, program: &Program) -> Vec<Step> {
        let mut steps = Vec::new();
        for step in program.steps.iter().map(|step| &step.launch) {
            steps.push(step.clone());
            if internal::is_recording_kernels(gpu) {
                steps.extend(step.with_alternative());
            }
        }
        let mut seen = HashSet::new();
        steps.retain(|step| !self.ready.contains_key(&step.kernel) && seen.insert(step.kernel.clone()));
        self.tell(0, steps.len());
        steps
    }

    fn tell(&self, done: usize, total: usize) {
        if let Some(report) = &self.report
            && total > 0
        {
            report(Progress { done, total });
        }
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn compile(&mut self, gpu: &Gpu, program: &Program) -> Result<()> {
        use std::sync::atomic::{AtomicUsize, Ordering};
        let missing = self.missing(gpu, program);
        let next = AtomicUsize::new(0);
        let (sender, results) = std::sync::mpsc::channel();
        let work = |sender: std::sync::mpsc::Sender<_>| {
            while let Some(step) = missing.get(next.fetch_add(1, Ordering::Relaxed)) {
                // SAFETY: the text is gpu-algo's own.
                let kernel = unsafe { gpu.compile(step.kernel.source(), &step.kernel.entry()) };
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
        let missing = self.missing(gpu, program);
        for (index, step) in missing.iter().enumerate() {
            let entry = step.kernel.entry();
            // SAFETY: the text is gpu-algo's own.
            let kernel = unsafe { gpu.compile_async(step.kernel.source(), &entry) }.await?;
            let device = gpu.clone();
            let step = step.clone();
            self.ready.extend([internal::in_background(move || prepare(&device, kernel, &step)).await?]);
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
    step.with_arguments(|storage| &stand_ins[&storage], faults.as_ref(), |args| kernel.prepare(step.launch, args))?;
    Ok((step.kernel.clone(), kernel))
}

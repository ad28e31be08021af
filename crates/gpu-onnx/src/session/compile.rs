//! Compiles the kernels that a run lacks.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use gpu_algo::strided::{Bound, Kernel, Step};
use gpu_core::{Gpu, GpuKernel, GpuModule, Result, Source, internal};

use super::Session;
use crate::custom::Definition;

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
    ready: HashMap<KernelId, GpuKernel>,
    pub(super) report: Option<Box<dyn Fn(Progress) + Send + Sync>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum KernelId {
    Library(Kernel),
    /// The address of its definition, which the model holds.
    Custom(usize),
}

/// A kernel to compile.
#[derive(Clone)]
pub(super) enum Request {
    /// One of a step's, with arguments that it could be launched with.
    Library {
        step: Step,
        kernel: usize,
        bound: Bound,
    },
    Custom(Arc<Definition>),
}

impl Request {
    pub(super) fn id(&self) -> KernelId {
        match self {
            Self::Library { step, kernel, .. } => KernelId::Library(step.kernels[*kernel].clone()),
            Self::Custom(definition) => KernelId::Custom(Arc::as_ptr(definition).addr()),
        }
    }

    fn code(&self) -> (Source, String) {
        match self {
            Self::Library { step, kernel, .. } => (step.kernels[*kernel].source(), step.kernels[*kernel].entry()),
            Self::Custom(definition) => (definition.source.clone(), definition.entry.clone()),
        }
    }

    /// Compiles the variant for a step. That depends on its block and on which buffers are the same, but not on sizes.
    fn prepare(&self, gpu: &Gpu, compiled: GpuKernel) -> Result<(KernelId, GpuKernel)> {
        if let Self::Library { step, kernel, bound } = self {
            let stand_ins = step.buffers.iter().map(|&storage| Ok((storage, gpu.scratch::<u8>(256)?)));
            let stand_ins = stand_ins.collect::<Result<HashMap<_, _>>>()?;
            let faults = (!step.faults.is_empty()).then(|| gpu.scratch(step.faults.len())).transpose()?;
            let launch = step.kernels[*kernel].shape(1);
            let buffers = step.buffers.iter().map(|storage| &stand_ins[storage]);
            bound.with_arguments(buffers, faults.as_ref(), |arguments| compiled.prepare(launch, arguments))?;
        }
        Ok((self.id(), compiled))
    }
}

impl Session {
    /// Afterwards [`Kernels::get`] has each.
    pub(super) async fn compile(&mut self, mut requests: Vec<Request>) -> Result<()> {
        let mut seen = HashSet::new();
        requests.retain(|request| !self.kernels.ready.contains_key(&request.id()) && seen.insert(request.id()));
        if requests.is_empty() {
            return Ok(());
        }
        self.kernels.tell(0, requests.len());
        #[cfg(not(target_family = "wasm"))]
        if self.mode.may_block {
            return self.kernels.compile_in_parallel(&self.gpu, &requests);
        }
        self.kernels.compile_async(&self.gpu, &requests).await
    }
}

impl Kernels {
    pub(super) fn get(&self, id: &KernelId) -> Option<&GpuKernel> {
        self.ready.get(id)
    }

    pub(super) fn modules(&self) -> impl Iterator<Item = &GpuModule> {
        self.ready.values().map(GpuKernel::module)
    }

    fn tell(&self, done: usize, total: usize) {
        if let Some(report) = &self.report {
            report(Progress { done, total });
        }
    }

    #[cfg(not(target_family = "wasm"))]
    fn compile_in_parallel(&mut self, gpu: &Gpu, missing: &[Request]) -> Result<()> {
        use std::sync::atomic::{AtomicUsize, Ordering};
        let next = AtomicUsize::new(0);
        let (sender, results) = std::sync::mpsc::channel();
        let work = |sender: std::sync::mpsc::Sender<_>| {
            while let Some(request) = missing.get(next.fetch_add(1, Ordering::Relaxed)) {
                let (source, entry) = request.code();
                // SAFETY: the text is gpu-algo's own, or the maker of an operator has vouched for it.
                let kernel = unsafe { gpu.compile(source, &entry) };
                if sender.send(kernel.and_then(|kernel| request.prepare(gpu, kernel))).is_err() {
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

    async fn compile_async(&mut self, gpu: &Gpu, missing: &[Request]) -> Result<()> {
        for (index, request) in missing.iter().enumerate() {
            let (source, entry) = request.code();
            // SAFETY: the text is gpu-algo's own, or the maker of an operator has vouched for it.
            let kernel = unsafe { gpu.compile_async(source, &entry) }.await?;
            let device = gpu.clone();
            let request = request.clone();
            self.ready.extend([internal::in_background(move || request.prepare(&device, kernel)).await?]);
            self.tell(index + 1, missing.len());
        }
        Ok(())
    }
}

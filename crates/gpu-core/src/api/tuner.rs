//! Finds the fastest of several ways to do one job, and remembers it.

use std::fmt;
use std::time::{Duration, Instant};

use gpu_source::internal::source_digest;
use gpu_source::{Digest, Error, Kind, Launch, Result, Source};

use super::outputs::Outputs;
use super::{Gpu, GpuKernel};
use crate::backend::Access;
use crate::cache::{load_cached, store_cached};
use crate::launch::{KernelArg, Value, access};

/// A candidate is timed at least the first number of times, and then until it has had its time or the second.
const ROUNDS: [usize; 2] = [3, 25];
const TIME_FOR_EACH: Duration = Duration::from_millis(50);

/// Times candidates, checks that their outputs agree, and caches the winner for the device.
///
/// ```no_run
/// # use gpu_core::{Candidate, Gpu, GpuBuffer, Launch, Tuner, args};
/// # fn demo(gpu: &Gpu, source: &str, x: &GpuBuffer<f32>) -> gpu_core::Result<()> {
/// let candidates = [1, 2, 4].map(|items| Candidate::new(Launch::linear(x.len() / items, 256)).define("ITEMS", items));
/// // SAFETY: each candidate stays inside `x`.
/// let best = unsafe { Tuner::new(gpu).kernel(source, "scale", &candidates, args![x, 2f32]) }?;
/// // SAFETY: as above.
/// unsafe { best.kernel.launch(best.launch, args![x, 2f32]) }
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Tuner {
    gpu: Gpu,
    tolerance: Option<f64>,
    is_afresh: bool,
}

/// One way to compile and launch a kernel.
#[derive(Debug, Clone)]
pub struct Candidate {
    defines: Vec<(String, String)>,
    launch: Launch,
}

/// Which candidate won.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Choice {
    /// Its place among the candidates.
    pub index: usize,
    /// Each candidate's median time, or why it could not be compiled or launched. It is empty if the choice was cached.
    pub times: Vec<Result<Duration>>,
}

/// The fastest [`Candidate`], ready to launch.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Tuned {
    /// The kernel, compiled with its macros.
    pub kernel: GpuKernel,
    /// Its shape.
    pub launch: Launch,
    /// How it compared with the others.
    pub choice: Choice,
}

impl Candidate {
    /// The source as it is, with this shape.
    pub fn new(launch: Launch) -> Self {
        Self { defines: Vec::new(), launch }
    }

    /// Also defines a macro, as [`Source::define`] does.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl fmt::Display) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Its shape.
    pub fn launch(&self) -> Launch {
        self.launch
    }

    /// A source with its macros.
    pub fn applied_to(&self, source: &Source) -> Source {
        self.defines.iter().fold(source.clone(), |source, (name, value)| source.define(name, value))
    }
}

impl Tuner {
    /// A tuner for a device.
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), tolerance: None, is_afresh: false }
    }

    /// Sets how far two candidates' floats may differ, as a share of the buffer's largest. All else has to be equal.
    ///
    /// The default allows for another order of additions: 1e-10 for `f64`, 1e-4 for `f32`, 4e-3 for `f16` and 3e-2 for `bf16`.
    #[must_use]
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// Measures even if a choice is cached.
    #[must_use]
    pub fn afresh(mut self, enabled: bool) -> Self {
        self.is_afresh = enabled;
        self
    }

    /// Finds the fastest way to run `entry` on these arguments, as [`Tuner::choose`] does.
    ///
    /// The choice is cached for this source, these candidates, the buffers' lengths and the arguments that are no floats.
    ///
    /// # Safety
    /// As for [`Gpu::compile`] and [`GpuKernel::launch`], with each candidate.
    pub unsafe fn kernel(
        &self,
        source: impl Into<Source>,
        entry: &str,
        candidates: &[Candidate],
        args: &[&dyn KernelArg],
    ) -> Result<Tuned> {
        // SAFETY: the caller vouches for the source and the launches.
        unsafe { self.kernel_with(source, entry, candidates, args, |_| Ok(())) }
    }

    /// The same, but calls `prepare` on each kernel once it is compiled. That may set its module's variables.
    ///
    /// # Safety
    /// As for [`Tuner::kernel`].
    pub unsafe fn kernel_with(
        &self,
        source: impl Into<Source>,
        entry: &str,
        candidates: &[Candidate],
        args: &[&dyn KernelArg],
        mut prepare: impl FnMut(&GpuKernel) -> Result<()>,
    ) -> Result<Tuned> {
        let source = source.into();
        let mut compile = |candidate: &Candidate| {
            // SAFETY: the caller vouches for the source.
            let kernel = unsafe { self.gpu.compile(candidate.applied_to(&source), entry) }?;
            prepare(&kernel).map(|()| kernel)
        };

        let mut key = format!("{} {entry} {candidates:?}", source_digest(&source));
        for arg in args {
            match arg.describe().0 {
                Value::Bytes { ty, .. } if matches!(ty.kind, Kind::Float | Kind::BFloat) => {}
                Value::Bytes { bytes, .. } => key += &format!(" {bytes:?}"),
                Value::Buffer { bytes, .. } => key += &format!(" {bytes}"),
                Value::Address(address) => key += &format!(" {}", address == 0),
            }
        }
        if let Some(choice) = self.remembered(&key, candidates.len())
            && let Ok(kernel) = compile(&candidates[choice.index])
        {
            return Ok(Tuned { kernel, launch: candidates[choice.index].launch, choice });
        }

        let kernels: Vec<Result<GpuKernel>> = candidates.iter().map(compile).collect();
        let first = first_success(kernels.iter().cloned())?;
        let written = first.kernel.params_for(args)?.iter().zip(args).filter(|(param, arg)| {
            matches!(arg.describe().0, Value::Buffer { declared, .. } if access(param, declared) == Access::Write)
        });
        let written = written.map(|(param, arg)| (format!("`{}`", param.name), *arg, param.pointee));
        let mut outputs = Outputs::save(&self.gpu, written)?;
        for kernel in kernels.iter().flatten() {
            kernel
                .module()
                .writable_variables()?
                .into_iter()
                .try_for_each(|variable| outputs.also_restore(variable))?;
        }
        // SAFETY: the caller vouches for the launch.
        let run = |index: usize| unsafe { kernels[index].clone()?.launch(candidates[index].launch, args) };
        let choice = self.measure(&key, candidates.len(), outputs, run)?;
        Ok(Tuned { kernel: kernels[choice.index].clone()?, launch: candidates[choice.index].launch, choice })
    }

    /// Finds which of `count` candidates is fastest. `run` queues one's work on the default stream.
    ///
    /// Each run starts from what the buffers in `outputs` hold now, and they are left so. A candidate that fails to
    /// queue its work is passed over. It is an error if all do, if a kernel faults, or if two give different outputs.
    /// The choice is cached under `key`, which has to say all that it depends on but the device.
    pub fn choose(
        &self,
        key: impl AsRef<str>,
        count: usize,
        outputs: &[&dyn KernelArg],
        run: impl FnMut(usize) -> Result<()>,
    ) -> Result<Choice> {
        if let Some(choice) = self.remembered(key.as_ref(), count) {
            return Ok(choice);
        }
        let outputs = outputs.iter().enumerate().map(|(index, output)| (format!("output {index}"), *output, None));
        self.measure(key.as_ref(), count, Outputs::save(&self.gpu, outputs)?, run)
    }

    fn digest(&self, key: &str, count: usize) -> Digest {
        let info = self.gpu.info();
        let device =
            format!("{:?}", (info.backend, &info.name, &info.architecture, info.compute_units, &info.features));
        Digest::of_parts(["tuned", env!("CARGO_PKG_VERSION"), &device, key, &format!("{count} {:?}", self.tolerance)])
    }

    fn remembered(&self, key: &str, count: usize) -> Option<Choice> {
        let stored = load_cached(&self.gpu.registry().cache(), self.digest(key, count)).filter(|_| !self.is_afresh)?;
        let index = usize::from_le_bytes(stored.try_into().ok()?);
        (index < count).then(|| Choice { index, times: Vec::new() })
    }

    fn measure(
        &self,
        key: &str,
        count: usize,
        mut outputs: Outputs,
        mut run: impl FnMut(usize) -> Result<()>,
    ) -> Result<Choice> {
        let times = (0..count).map(|index| self.try_candidate(index, &mut outputs, || run(index)));
        let times: Result<Vec<_>> = times.collect();
        let restored = outputs.restore();
        let times = times?;
        restored?;

        first_success(times.iter().cloned())?;
        let index = (0..count).min_by_key(|&index| *times[index].as_ref().unwrap_or(&Duration::MAX)).unwrap_or(0);
        store_cached(&self.gpu.registry().cache(), self.digest(key, count), &index.to_le_bytes());
        Ok(Choice { index, times })
    }

    /// The outer error ends the search, and the inner one only this candidate.
    fn try_candidate(
        &self,
        index: usize,
        outputs: &mut Outputs,
        mut run: impl FnMut() -> Result<()>,
    ) -> Result<Result<Duration>> {
        outputs.restore()?;
        if let Err(refusal) = run() {
            return Ok(Err(refusal));
        }
        self.gpu.sync().map_err(|error| match error {
            Error::Fault { message, sticky } => {
                Error::Fault { message: format!("candidate {index}: {message}"), sticky }
            }
            other => other,
        })?;
        outputs.compare(index, self.tolerance)?;

        let start = Instant::now();
        let mut times = Vec::new();
        while times.len() < ROUNDS[0] || (times.len() < ROUNDS[1] && start.elapsed() < TIME_FOR_EACH) {
            outputs.restore()?;
            times.push(self.gpu.time(&mut run)?);
        }
        times.sort();
        Ok(Ok(times[times.len() / 2]))
    }
}

/// Or else the first error.
fn first_success<T>(results: impl Iterator<Item = Result<T>>) -> Result<T> {
    let mut first_error = None;
    for result in results {
        match result {
            Ok(value) => return Ok(value),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    Err(first_error.unwrap_or_else(|| Error::InvalidInput("there is no candidate to tune".to_owned())))
}

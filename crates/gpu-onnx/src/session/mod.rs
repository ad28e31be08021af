//! A model on a device.

mod compile;
mod memory;
mod plan;
mod profile;

use std::collections::VecDeque;
use std::fmt;

use gpu_core::{Gpu, GpuKernel, GpuModule};

use self::compile::Kernels;
pub use self::compile::Progress;
use self::memory::Uploads;
use self::plan::Plan;
pub use self::profile::Timing;
use crate::plan::{Program, Tuning};
use crate::{Model, Result, Tensor};

/// Runs a model on one device.
///
/// The first run compiles kernels and uploads the weights. The first with each set of input shapes makes a plan,
/// which is a graph that later runs replay.
pub struct Session {
    gpu: Gpu,
    model: Model,
    kernels: Kernels,
    uploads: Uploads,
    /// The most recently used first.
    plans: VecDeque<Plan>,
    plan_limit: usize,
}

impl Session {
    /// A session that has yet to touch the device.
    pub fn new(gpu: &Gpu, model: &Model) -> Self {
        let (kernels, uploads, plans) = Default::default();
        Self { gpu: gpu.clone(), model: model.clone(), kernels, uploads, plans, plan_limit: 16 }
    }

    /// Keeps at most this many plans, each with its temporaries. The default is 16, and the least is 1.
    #[must_use]
    pub fn plan_limit(self, limit: usize) -> Self {
        Self { plan_limit: limit.max(1), ..self }
    }

    /// Calls `report` before kernels are compiled, and as each is done.
    #[must_use]
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.kernels.report = Some(Box::new(report));
        self
    }

    /// Runs the model on named inputs. The outputs are in the order of [`Model::outputs`].
    #[cfg(not(target_family = "wasm"))]
    pub fn run(&mut self, inputs: &[(&str, &Tensor)]) -> Result<Vec<Tensor>> {
        let inputs = self.model.0.arrange(inputs)?;
        if let Some(program) = self.recall(&inputs)? {
            self.kernels.compile(&self.gpu, &program)?;
            self.remember(&inputs, program)?;
        }
        self.plans[0].start(&inputs)?;
        self.plans[0].read_outputs()
    }

    /// Does the same without blocking while kernels compile or run.
    pub async fn run_async(&mut self, inputs: &[(&str, &Tensor)]) -> Result<Vec<Tensor>> {
        let inputs = self.model.0.arrange(inputs)?;
        if let Some(program) = self.recall(&inputs)? {
            self.kernels.compile_async(&self.gpu, &program).await?;
            self.remember(&inputs, program)?;
        }
        self.plans[0].start(&inputs)?;
        self.plans[0].read_outputs_async().await
    }

    /// The code that it has loaded so far, in no order.
    pub fn modules(&self) -> impl Iterator<Item = &GpuModule> {
        self.kernels.ready.values().map(GpuKernel::module)
    }

    fn program(&self, inputs: &[&Tensor]) -> Result<Program> {
        self.model.0.plan(inputs, Tuning::of(self.gpu.info().backend))
    }

    /// Puts the plan for these inputs first, or returns the program for one.
    fn recall(&mut self, inputs: &[&Tensor]) -> Result<Option<Program>> {
        let Some(index) = self.plans.iter().position(|plan| plan.suits(inputs)) else {
            return self.program(inputs).map(Some);
        };
        self.plans.make_contiguous()[..=index].rotate_right(1);
        Ok(None)
    }

    fn remember(&mut self, inputs: &[&Tensor], program: Program) -> Result<()> {
        // The weights are held before the plans that may have kept them are dropped.
        let weights = self.uploads.get(&self.gpu, &program)?;
        self.plans.truncate(self.plan_limit - 1);
        self.plans.push_front(Plan::new(self, inputs, program, weights)?);
        Ok(())
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Session({} plans on {:?})", self.plans.len(), self.gpu)
    }
}

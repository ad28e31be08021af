//! A model on a device.

mod compile;
mod key;
mod memory;
mod plan;
mod profile;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use gpu_algo::strided::Target;
use gpu_core::{Gpu, GpuKernel, GpuModule};

use self::compile::Kernels;
pub use self::compile::Progress;
use self::key::Key;
use self::memory::Uploads;
use self::plan::{Draft, Plan};
pub use self::profile::Timing;
use crate::network::{Network, StageInputs};
use crate::run::Run;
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
        let kernels = Default::default();
        let uploads = Default::default();
        let plans = Default::default();
        Self { gpu: gpu.clone(), model: model.clone(), kernels, uploads, plans, plan_limit: 16 }
    }

    /// Keeps at most this many plans, each with its temporaries. The default is 16, and the least is 1.
    ///
    /// A model whose shapes or branches depend on its kernels' results runs in stages, and has this many for each.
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
        let mut run = self.start(inputs)?;
        for stage in 0..run.network.stages.len() {
            self.run_stage(&mut run, stage)?;
        }
        run.finish(self.model.outputs())
    }

    #[cfg(not(target_family = "wasm"))]
    fn run_stage(&mut self, run: &mut Run, stage: usize) -> Result<()> {
        let inputs = run.inputs_of(stage);
        if let Some(draft) = self.recall(&run.network, stage, &inputs)? {
            self.kernels.compile(&self.gpu, &draft.program)?;
            self.remember(draft)?;
        }
        self.plans[0].start(&inputs)?;
        run.add_results(self.plans[0].read_outputs()?);
        Ok(())
    }

    /// Does the same without blocking while kernels compile or run.
    pub async fn run_async(&mut self, inputs: &[(&str, &Tensor)]) -> Result<Vec<Tensor>> {
        let mut run = self.start(inputs)?;
        for stage in 0..run.network.stages.len() {
            let inputs = run.inputs_of(stage);
            if let Some(draft) = self.recall(&run.network, stage, &inputs)? {
                self.kernels.compile_async(&self.gpu, &draft.program).await?;
                self.remember(draft)?;
            }
            self.plans[0].start(&inputs)?;
            run.add_results(self.plans[0].read_outputs_async().await?);
        }
        run.finish(self.model.outputs())
    }

    /// The code that it has loaded so far, in no order.
    pub fn modules(&self) -> impl Iterator<Item = &GpuModule> {
        self.kernels.ready.values().map(GpuKernel::module)
    }

    fn start<'a>(&self, inputs: &[(&str, &'a Tensor)]) -> Result<Run<'a>> {
        self.model.start(inputs, self.plans.iter().map(|plan| &plan.key.network))
    }

    fn target(&self) -> Target {
        Target::of(self.gpu.info().capabilities)
    }

    /// Puts the plan for a stage with these inputs first, or returns a draft of one.
    fn recall(&mut self, network: &Arc<Network>, stage: usize, inputs: &StageInputs) -> Result<Option<Draft>> {
        let Some(index) = self.plans.iter().position(|plan| plan.key.suits(network, stage, inputs)) else {
            let (program, output_slots) = network.plan(stage, inputs, self.target())?;
            return Ok(Some(Draft { key: Key::new(network, stage, inputs), program, output_slots }));
        };
        self.plans.make_contiguous()[..=index].rotate_right(1);
        Ok(None)
    }

    fn remember(&mut self, draft: Draft) -> Result<()> {
        // The weights are held before the plans that may have kept them are dropped.
        let weights = self.uploads.get(&self.gpu, &draft.program)?;
        let mut rivals = 0;
        self.plans.retain(|plan| {
            let is_rival = plan.key.stage == draft.key.stage;
            rivals += usize::from(is_rival);
            !is_rival || rivals < self.plan_limit
        });
        self.plans.push_front(Plan::new(self, draft, weights)?);
        Ok(())
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Session({} plans on {:?})", self.plans.len(), self.gpu)
    }
}

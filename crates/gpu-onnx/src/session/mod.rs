//! A model on a device.

mod compile;
mod control;
mod copy;
mod pass;
mod plan;
mod profile;
mod replay;
mod sequence;
mod stage;
mod uploads;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use gpu_algo::strided::Target;
use gpu_core::{Gpu, GpuModule, HostBuffer, Transfer};

use self::compile::Kernels;
pub use self::compile::Progress;
use self::plan::Plans;
pub use self::profile::Timing;
use self::uploads::Uploads;
use crate::graph::Slot;
use crate::network::{Network, Origin};
use crate::shelf::Shelf;
use crate::{Error, Model, Result, Tensor, Value};

/// Runs a model on one device.
///
/// The first run makes a plan, compiles its kernels and uploads the weights. Lengths are arguments of a plan, so later
/// runs reuse it unless their lengths change what the model does, as a length of 1 may.
pub struct Session {
    gpu: Gpu,
    model: Model,
    kernels: Kernels,
    uploads: Uploads,
    #[cfg_attr(target_family = "wasm", allow(dead_code, reason = "a browser's outputs come in fresh memory"))]
    shelf: Shelf,
    plans: Plans,
    /// The networks for other choices of the optional inputs, the latest first.
    networks: Vec<Arc<Network>>,
    /// How many stages have been run, which random numbers depend on.
    stages_run: u32,
    mode: Mode,
    /// While a run is profiled, its launches so far.
    timings: Option<Vec<Timing>>,
}

/// How the present run was asked for. All are one `async` function, which never yields if it may block.
#[derive(Clone, Copy, Default)]
struct Mode {
    #[cfg_attr(target_family = "wasm", allow(dead_code, reason = "a browser cannot block"))]
    may_block: bool,
    /// Whether outputs stay on the device, and so may come back as inputs.
    keeps_outputs: bool,
}

/// A value of a run.
#[derive(Clone)]
struct Held {
    value: Value,
    /// Of a tensor's first axes.
    origins: Vec<Origin>,
}

/// The values of a network's slots. One from a branch that was not taken is absent.
type Slots = HashMap<Slot, Held>;

impl From<Value> for Held {
    fn from(value: Value) -> Self {
        Self { value, origins: Vec::new() }
    }
}

impl Session {
    /// A session that has yet to touch the device.
    pub fn new(gpu: &Gpu, model: &Model) -> Self {
        Self {
            gpu: gpu.clone(),
            model: model.clone(),
            kernels: Kernels::default(),
            uploads: Uploads::default(),
            shelf: Shelf::default(),
            plans: Plans::default(),
            networks: Vec::new(),
            stages_run: 0,
            mode: Mode::default(),
            timings: None,
        }
    }

    /// Keeps at most this many plans. The default is 16, and the least is 1.
    ///
    /// A model whose shapes or branches depend on its kernels' results runs in stages, and has this many for each.
    #[must_use]
    pub fn plan_limit(mut self, limit: usize) -> Self {
        self.plans.limit = limit.max(1);
        self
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
        at_once(self.run_on_host(inputs, true))
    }

    /// Does the same without blocking while kernels compile or run.
    pub async fn run_async(&mut self, inputs: &[(&str, &Tensor)]) -> Result<Vec<Tensor>> {
        self.run_on_host(inputs, false).await
    }

    /// Runs the model on inputs that may be on the device, and leaves its outputs there.
    ///
    /// An output that is an input with more along one axis, as a decoder's cache is, grows in place when it is given
    /// back. Tensors that were returned earlier keep their elements.
    #[cfg(not(target_family = "wasm"))]
    pub fn run_values(&mut self, inputs: &[(&str, &Value)]) -> Result<Vec<Value>> {
        at_once(self.run_model(inputs, Mode { may_block: true, keeps_outputs: true }))
    }

    /// Does the same without blocking while kernels compile or run.
    pub async fn run_values_async(&mut self, inputs: &[(&str, &Value)]) -> Result<Vec<Value>> {
        self.run_model(inputs, Mode { may_block: false, keeps_outputs: true }).await
    }

    /// The code that it has loaded so far, in no order.
    pub fn modules(&self) -> impl Iterator<Item = &GpuModule> {
        self.kernels.modules()
    }

    /// How many plans it has made so far.
    pub fn plans_made(&self) -> usize {
        self.plans.made
    }

    fn target(&self) -> Target {
        Target::of(self.gpu.info().capabilities)
    }

    async fn run_on_host(&mut self, inputs: &[(&str, &Tensor)], may_block: bool) -> Result<Vec<Tensor>> {
        let values = Vec::from_iter(inputs.iter().map(|(_, tensor)| Value::Host(Tensor::clone(tensor))));
        let inputs = Vec::from_iter(inputs.iter().map(|(name, _)| *name).zip(&values));
        let mut outputs = Vec::new();
        for output in self.run_model(&inputs, Mode { may_block, keeps_outputs: false }).await? {
            outputs.push(self.read(&output).await?);
        }
        Ok(outputs)
    }

    async fn run_model(&mut self, inputs: &[(&str, &Value)], mode: Mode) -> Result<Vec<Value>> {
        self.mode = mode;
        let (network, inputs) = self.model.start(inputs, &self.networks)?;
        self.networks.retain(|other| !Arc::ptr_eq(other, &network));
        self.networks.insert(0, network.clone());
        while self.networks.len() > self.plans.limit {
            self.networks.pop().inspect(|oldest| self.plans.forget(oldest));
        }

        let inputs = inputs.into_iter().map(|(value, origins)| Some(Held { value, origins })).collect();
        let outputs = self.run_network(&network, inputs).await?;
        let checked = |(output, port): (Option<Held>, &crate::Port)| {
            let is_declared = |value: &Value| match value.tensor_type() {
                Some((data_type, _)) => !port.is_sequence && data_type == port.data_type,
                None => port.is_sequence,
            };
            let value = output.map(|held| held.value).filter(is_declared);
            value.ok_or_else(|| Error::Malformed(format!("its nodes do not make the output {port}")))
        };
        outputs.into_iter().zip(self.model.outputs()).map(checked).collect()
    }

    /// There is an input for each of the network's.
    async fn run_network(&mut self, network: &Arc<Network>, inputs: Vec<Option<Held>>) -> Result<Vec<Option<Held>>> {
        let given = network.graph.inputs.iter().zip(inputs).filter_map(|(&slot, held)| Some((slot, held?)));
        let mut slots: Slots = given.collect();
        slots.extend(network.tensors.iter().map(|(&slot, tensor)| (slot, Value::Host(tensor.clone()).into())));
        for (index, stage) in network.stages.iter().enumerate() {
            match &stage.control {
                // A loop runs its body through this function.
                Some(control) => Box::pin(self.run_control(network, stage, control, &mut slots)).await?,
                None => self.run_stage(network, index, &mut slots).await?,
            }
            for slot in &stage.last_reads {
                slots.remove(slot);
            }
        }
        Ok(network.graph.outputs.iter().map(|slot| slots.get(slot).cloned()).collect())
    }

    /// Whether this is the model's own network, in a run whose outputs all go to the host.
    fn ends_on_host(&self, network: &Network) -> bool {
        !self.mode.keeps_outputs && self.networks.first().is_some_and(|own| std::ptr::eq(&**own, network))
    }

    async fn wait_for(&self, transfer: Transfer<u32>) -> Result<HostBuffer<u32>> {
        #[cfg(not(target_family = "wasm"))]
        if self.mode.may_block {
            return Ok(transfer.wait()?);
        }
        Ok(transfer.wait_async().await?)
    }

    async fn read(&self, value: &Value) -> Result<Tensor> {
        #[cfg(not(target_family = "wasm"))]
        if self.mode.may_block {
            return match value {
                Value::Device(tensor) => tensor.read_into(|bytes| self.shelf.lend(&self.gpu, bytes)),
                other => other.to_host(),
            };
        }
        value.to_host_async().await
    }
}

/// The result of a run that may block, and so never yields.
#[cfg(not(target_family = "wasm"))]
fn at_once<T>(run: impl Future<Output = Result<T>>) -> Result<T> {
    use std::task::{Context, Poll, Waker};
    match std::pin::pin!(run).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => Err(gpu_core::Error::System("a run that may block has yielded".to_owned()).into()),
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Session({} plans made on {:?})", self.plans.made, self.gpu)
    }
}

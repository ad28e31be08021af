//! The tensors of one run, which pass from stage to stage on the host.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::graph::Slot;
use crate::network::Network;
use crate::{Error, Port, Result, Tensor};

pub(crate) struct Run<'a> {
    pub(crate) network: Arc<Network>,
    tensors: BTreeMap<Slot, Cow<'a, Tensor>>,
}

impl<'a> Run<'a> {
    /// The inputs are in the order of the network's.
    pub(crate) fn new(network: Arc<Network>, inputs: impl Iterator<Item = &'a Tensor>) -> Self {
        let tensors = network.graph.inputs.iter().copied().zip(inputs.map(Cow::Borrowed)).collect();
        Self { network, tensors }
    }

    pub(crate) fn inputs_of(&self, stage: usize) -> Vec<Option<&Tensor>> {
        self.network.stages[stage].inputs.iter().map(|slot| self.tensors.get(slot).map(Cow::as_ref)).collect()
    }

    pub(crate) fn add_results(&mut self, results: Vec<(Slot, Tensor)>) {
        self.tensors.extend(results.into_iter().map(|(slot, tensor)| (slot, Cow::Owned(tensor))));
    }

    /// The model's outputs, once every stage has run.
    pub(crate) fn finish(mut self, ports: &[Port]) -> Result<Vec<Tensor>> {
        let slots = &self.network.graph.outputs;
        let output = |(index, port): (usize, &Port)| {
            let slot = &slots[index];
            let is_repeated = slots[index + 1..].contains(slot);
            let tensor = if is_repeated { self.tensors.get(slot).cloned() } else { self.tensors.remove(slot) };
            let tensor = tensor.filter(|tensor| tensor.data_type() == port.data_type).map(Cow::into_owned);
            tensor.ok_or_else(|| Error::Malformed(format!("its nodes do not make the output {port}")))
        };
        ports.iter().enumerate().map(output).collect()
    }
}

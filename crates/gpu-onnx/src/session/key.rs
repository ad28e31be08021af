//! What a plan was made for.

use std::sync::Arc;

use crate::network::{Network, StageInputs};
use crate::{DataType, Tensor};

pub(super) struct Key {
    pub(super) network: Arc<Network>,
    pub(super) stage: usize,
    inputs: Vec<Input>,
}

enum Input {
    Absent,
    Shaped(DataType, Vec<usize>),
    /// Its values decide shapes or branches.
    Exactly(Tensor),
}

impl Key {
    pub(super) fn new(network: &Arc<Network>, stage: usize, inputs: &StageInputs) -> Self {
        let input = |(&slot, tensor): (&usize, &Option<&Tensor>)| match *tensor {
            None => Input::Absent,
            Some(tensor) if network.is_needed[slot] => Input::Exactly(tensor.clone()),
            Some(tensor) => Input::Shaped(tensor.data_type(), tensor.shape().to_vec()),
        };
        let inputs = network.stages[stage].inputs.iter().zip(inputs).map(input).collect();
        Self { network: network.clone(), stage, inputs }
    }

    pub(super) fn suits(&self, network: &Arc<Network>, stage: usize, inputs: &StageInputs) -> bool {
        let suits = |(planned, given): (&Input, &Option<&Tensor>)| match (planned, *given) {
            (Input::Absent, None) => true,
            (Input::Shaped(data_type, shape), Some(given)) => given.data_type() == *data_type && given.shape() == shape,
            (Input::Exactly(planned), Some(given)) => planned == given,
            _ => false,
        };
        Arc::ptr_eq(&self.network, network) && self.stage == stage && self.inputs.iter().zip(inputs).all(suits)
    }
}

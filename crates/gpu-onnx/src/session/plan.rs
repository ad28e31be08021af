//! A stage's plans, and which of them serves a run.

use std::collections::HashMap;
use std::sync::Arc;

use gpu_algo::strided::{Bound, Values};
use gpu_core::{GpuBuffer, GpuKernel, HostBuffer};

use super::replay::Replays;
use crate::network::{Key, Network, Planned};

pub(super) struct Plan {
    pub(super) keys: Vec<Key>,
    pub(super) planned: Planned,
    /// The buffer of each storage that holds weights.
    pub(super) weights: Vec<Option<Arc<GpuBuffer>>>,
    /// For each step, what its last launch was.
    pub(super) launches: Vec<Launched>,
    pub(super) replays: Replays,
    /// What its flags are read into. It is kept, since pinning memory is slow.
    pub(super) host_flags: Option<HostBuffer<u32>>,
}

#[derive(Default)]
pub(super) struct Launched {
    /// A user's kernel has none.
    pub(super) bound: Option<Bound>,
    pub(super) kernel: Option<GpuKernel>,
}

/// A network's address, which is its own while its plans hold it, and the index of a stage.
type StageId = (usize, usize);

pub(super) struct Plans {
    /// The most recently used last.
    by_stage: HashMap<StageId, (Arc<Network>, Vec<Plan>)>,
    pub(super) limit: usize,
    pub(super) made: usize,
}

impl Default for Plans {
    fn default() -> Self {
        Self { by_stage: HashMap::new(), limit: 16, made: 0 }
    }
}

impl Plan {
    /// The sizes for a run's variables, if it serves them. No cache has any room in those.
    pub(super) fn evaluate(&self, variables: &[i64]) -> Option<Values> {
        self.planned.trace.evaluate(&[variables, &vec![0; self.planned.program.caches.len()]].concat())
    }
}

impl Plans {
    /// Takes out a plan that serves these inputs.
    pub(super) fn take(
        &mut self,
        network: &Arc<Network>,
        stage: usize,
        keys: &[Key],
        variables: &[i64],
    ) -> Option<(Plan, Values)> {
        let (_, plans) = self.by_stage.get_mut(&(Arc::as_ptr(network).addr(), stage))?;
        let mut candidates = plans.iter().enumerate().rev().filter(|(_, plan)| plan.keys == keys);
        let (index, values) = candidates.find_map(|(index, plan)| Some((index, plan.evaluate(variables)?)))?;
        Some((plans.remove(index), values))
    }

    /// Puts a plan in as the latest.
    pub(super) fn put(&mut self, network: &Arc<Network>, stage: usize, plan: Plan) {
        let entry = self.by_stage.entry((Arc::as_ptr(network).addr(), stage));
        let (_, plans) = entry.or_insert_with(|| (network.clone(), Vec::new()));
        plans.push(plan);
        plans.drain(..plans.len().saturating_sub(self.limit));
    }

    /// Drops the plans of a network and of its loops.
    pub(super) fn forget(&mut self, network: &Arc<Network>) {
        self.by_stage.retain(|_, (own, _)| !Arc::ptr_eq(own, network));
        for body in network.stages.iter().filter_map(|stage| stage.body.as_ref()) {
            self.forget(body);
        }
    }
}

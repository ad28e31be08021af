//! Times a run kernel by kernel.

use std::time::Duration;

use super::Session;
use crate::network::Network;
use crate::plan::Step;

/// One launch of a run.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The operators that are fused in it, such as `Conv+Add+Relu`; or `copy`.
    pub operators: String,
    /// The names of their nodes.
    pub nodes: Vec<String>,
    /// Device time on a GPU, and wall time on the CPU.
    pub time: Duration,
}

impl Session {
    /// Runs the model a few times with a wait after each launch, and gives each launch's median time.
    ///
    /// The sum is more than a run takes on a GPU, where launches overlap.
    #[cfg(not(target_family = "wasm"))]
    pub fn profile(&mut self, inputs: &[(&str, &crate::Tensor)]) -> crate::Result<Vec<Timing>> {
        const ROUNDS: usize = 5;
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            self.timings = Some(Vec::new());
            let result = self.run(inputs);
            rounds.extend(self.timings.take());
            result?;
        }
        // Random numbers may give a run other launches.
        let mut last = rounds[ROUNDS - 1].clone();
        rounds.retain(|round| round.len() == last.len());
        for (index, timing) in last.iter_mut().enumerate() {
            let mut times = Vec::from_iter(rounds.iter().map(|round| round[index].time));
            timing.time = *times.select_nth_unstable(rounds.len() / 2).1;
        }
        Ok(last)
    }

    /// Launches a step, and times that if the run is profiled.
    #[cfg_attr(target_family = "wasm", allow(unused_variables, reason = "a browser cannot wait"))]
    pub(super) fn timed(
        &mut self,
        network: &Network,
        step: &Step,
        launch: impl FnOnce() -> gpu_core::Result<()>,
    ) -> gpu_core::Result<()> {
        match &mut self.timings {
            #[cfg(not(target_family = "wasm"))]
            Some(timings) => {
                let calls = step.calls.iter().map(|&call| &network.graph.calls[call]);
                let (operators, nodes): (Vec<_>, _) = calls.map(|call| (&*call.op_type, call.name.clone())).unzip();
                let operators = if operators.is_empty() { "copy".to_owned() } else { operators.join("+") };
                timings.push(Timing { operators, nodes, time: self.gpu.time(launch)? });
                Ok(())
            }
            _ => launch(),
        }
    }
}

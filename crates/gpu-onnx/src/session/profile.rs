//! Times a run kernel by kernel.

use std::time::Duration;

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

#[cfg(not(target_family = "wasm"))]
impl super::Session {
    /// Runs the model a few times with a wait after each launch, and gives each launch's median time.
    ///
    /// The sum is more than a run takes on a GPU, where launches overlap. No temporaries share memory meanwhile.
    pub fn profile(&mut self, inputs: &[(&str, &crate::Tensor)]) -> crate::Result<Vec<Timing>> {
        let mut run = self.start(inputs)?;
        let mut timings = self.profile_stage(&run, 0)?;
        for stage in 1..run.network.stages.len() {
            self.run_stage(&mut run, stage - 1)?;
            timings.extend(self.profile_stage(&run, stage)?);
        }
        Ok(timings)
    }

    fn profile_stage(&mut self, run: &crate::run::Run, stage: usize) -> crate::Result<Vec<Timing>> {
        const ROUNDS: usize = 5;
        let inputs = run.inputs_of(stage);
        let stream = self.gpu.default_stream();
        let (program, _) = run.network.plan(stage, &inputs, self.target())?;
        self.kernels.compile(&self.gpu, &program)?;
        let buffers = super::memory::allocate(&stream, &program, &self.uploads.get(&self.gpu, &program)?)?;
        super::plan::write_inputs(&super::plan::input_buffers(&program, &buffers), &inputs)?;

        let mut steps: Vec<_> =
            program.steps.iter().filter(|step| !step.launch.is_idle).map(|step| (step, Vec::new())).collect();
        for _ in 0..ROUNDS {
            for (step, times) in &mut steps {
                times.push(stream.time(|| self.queue(&stream, step, &buffers, &run.network))?);
            }
        }
        let timings = steps.into_iter().map(|(step, mut times)| {
            let calls = step.calls.iter().map(|&call| &run.network.graph.calls[call]);
            let (operators, nodes): (Vec<_>, _) = calls.map(|call| (&*call.op_type, call.name.clone())).unzip();
            let operators = if operators.is_empty() { "copy".to_owned() } else { operators.join("+") };
            Timing { operators, nodes, time: *times.select_nth_unstable(ROUNDS / 2).1 }
        });
        Ok(timings.collect())
    }
}

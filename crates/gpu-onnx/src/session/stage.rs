//! Runs a stage of kernels.

use std::sync::Arc;

use gpu_algo::strided::Values;
use gpu_core::{Backend, internal};

use super::compile::Request;
use super::pass::{Pass, new_flags, overflow};
use super::plan::{Launched, Plan};
use super::replay::Replays;
use super::{Held, Session, Slots};
use crate::network::{Given, Key, Network};
use crate::plan::{Destination, Work, copy_rows};
use crate::{Error, Result, Value};
use gpu_algo::strided::Machine;

fn given<'a>(held: Option<&'a Held>, is_needed: bool) -> Given<'a> {
    let Some(Held { value, origins }) = held else { return Given::Absent };
    match (value, value.tensor_type()) {
        (Value::Host(tensor), _) if is_needed => Given::Known(tensor),
        (_, Some((data_type, shape))) => Given::Shaped { data_type, shape, origins },
        (_, None) => Given::Sequence,
    }
}

impl Session {
    pub(super) async fn run_stage(&mut self, network: &Arc<Network>, index: usize, slots: &mut Slots) -> Result<()> {
        let stage = &network.stages[index];
        for slot in stage.inputs.iter().filter(|slot| network.needed.contains(slot)) {
            if let Some(held @ Held { value: Value::Device(_), .. }) = slots.get_mut(slot) {
                held.value = self.read(&held.value).await?.into();
            }
        }
        let inputs = Vec::from_iter(stage.inputs.iter().map(|slot| slots.get(slot)));
        let known = Vec::from_iter(
            stage.inputs.iter().zip(&inputs).map(|(slot, held)| given(*held, network.needed.contains(slot))),
        );
        let keys = Vec::from_iter(known.iter().map(Given::key));
        let mut variables = Vec::new();
        for input in &known {
            input.add_variables(&mut variables);
        }
        // It stays a positive `i32`.
        self.stages_run = (self.stages_run + 1) % (1 << 31);
        variables.push(self.stages_run.into());

        let (mut plan, values) = match self.plans.take(network, index, &keys, &variables) {
            Some(found) => found,
            None => self.make_plan(network, index, &known, keys, &variables)?,
        };
        let buffers = plan.weights.iter().map(|weights| weights.as_deref().cloned()).collect();
        let mut pass = Pass { network, inputs, values, buffers, caches: Vec::new(), flags: None };
        let outputs = match self.run_plan(&mut plan, &mut pass, variables).await {
            Ok(()) => self.finish_stage(&mut plan, &pass, index).await,
            Err(error) => Err(error),
        };
        let output_slots = plan.planned.output_slots.clone();
        self.plans.put(network, index, plan);
        slots.extend(output_slots.into_iter().zip(outputs?));
        Ok(())
    }

    fn make_plan(
        &mut self,
        network: &Network,
        stage: usize,
        inputs: &[Given<'_>],
        keys: Vec<Key>,
        variables: &[i64],
    ) -> Result<(Plan, Values)> {
        self.model.check_files()?;
        let is_sealed = self.gpu.info().backend == Backend::Static || internal::is_recording_kernels(&self.gpu);
        let planned = network.plan(
            stage,
            inputs,
            Destination { target: self.target(), machine: Machine::of(self.gpu.info()), is_sealed },
        )?;
        self.plans.made += 1;
        let weights = self.uploads.get(&self.gpu, &planned.program)?;
        let launches = planned.program.steps.iter().map(|_| Launched::default()).collect();
        let plan = Plan { keys, planned, weights, launches, replays: Replays::default(), host_flags: None };
        let values = plan.evaluate(variables).ok_or_else(overflow)?;
        Ok((plan, values))
    }

    async fn run_plan(&mut self, plan: &mut Plan, pass: &mut Pass<'_>, mut variables: Vec<i64>) -> Result<()> {
        let program = &plan.planned.program;
        for cache in &program.caches {
            let past = pass.inputs[cache.input].ok_or_else(overflow)?;
            let grown = self.grow(&past.value, cache.axis, pass.values.get(cache.shape[cache.axis]) as usize).await?;
            variables.push(grown.claim.as_ref().map_or(grown.shape[cache.axis], |claim| claim.capacity) as i64);
            pass.buffers[cache.storage] = Some(grown.buffer.clone());
            pass.caches.push(grown);
        }
        if !program.caches.is_empty() {
            pass.values = plan.planned.trace.evaluate(&variables).ok_or_else(overflow)?;
        }
        let is_steady = self.bind(plan, pass).await?;

        if !self.replay(plan, pass, is_steady).await? {
            self.launch_in_turn(plan, pass).await?;
        }
        Ok(())
    }

    /// The outputs of a stage that has been queued. If it can find a fault, this waits and reports the first.
    async fn finish_stage(&self, plan: &mut Plan, pass: &Pass<'_>, stage: usize) -> Result<Vec<Held>> {
        let program = &plan.planned.program;
        let mut outputs = pass.outputs(program, stage)?;
        let Some(flags) = &pass.flags else { return Ok(outputs) };
        let host_flags = plan.host_flags.take().map_or_else(|| self.gpu.host_buffer(flags.len()), Ok)?;
        let transfer = flags.download_into(host_flags).map_err(gpu_core::Error::from)?;
        // The model's last outputs are read first, so that one wait serves them and the flags.
        if self.ends_on_host(pass.network) && stage + 1 == pass.network.stages.len() {
            for output in outputs.iter_mut().filter(|output| matches!(output.value, Value::Device(_))) {
                output.value = self.read(&output.value).await?.into();
            }
        }
        let host_flags = plan.host_flags.insert(self.wait_for(transfer).await?);
        pass.check_faults(program, host_flags).map(|()| outputs)
    }

    async fn launch_in_turn(&mut self, plan: &Plan, pass: &mut Pass<'_>) -> Result<()> {
        let program = &plan.planned.program;
        for (index, storage) in program.storages.iter().enumerate() {
            if let Some(value) = pass.given_value(storage)? {
                pass.buffers[index] = Some(self.dense(&value).await?.buffer);
            }
        }
        pass.flags = new_flags(&self.gpu, program)?;
        let sizes = pass.sizes(program);
        let stream = self.gpu.default_stream();
        let network = pass.network;
        pass.queue(&stream, plan, &sizes, |step, launch| self.timed(network, step, launch))
    }

    /// Works out each step's arguments, where the lengths have changed them, and compiles what is missing.
    ///
    /// Returns whether each step has the kernel and the grid that it had in the last run.
    async fn bind(&mut self, plan: &mut Plan, pass: &Pass<'_>) -> Result<bool> {
        let program = &plan.planned.program;
        // A recording has to serve every length.
        let wants_all = internal::is_recording_kernels(&self.gpu);
        let mut requests = Vec::new();
        let mut waiting = Vec::new();
        let mut is_steady = true;
        for (index, (step, launched)) in program.steps.iter().zip(&mut plan.launches).enumerate() {
            if step.is_spare && !wants_all {
                continue;
            }
            let request = match &step.work {
                Work::Custom { planned, .. } => Request::Custom(planned.definition.clone()),
                Work::Library(library) => {
                    let bound = match launched.bound.take() {
                        Some(bound) if bound.suits(&pass.values) => bound,
                        old => {
                            let bound =
                                library.bind(&pass.values).map_err(|problem| pass.error(step.calls.last(), problem))?;
                            is_steady &= old.as_ref().is_some_and(|old| old.has_launch_of(&bound));
                            launched.kernel.take_if(|_| old.is_none_or(|old| old.kernel != bound.kernel));
                            bound
                        }
                    };
                    let bound = &*launched.bound.insert(bound);
                    let request = |kernel| Request::Library { step: library.clone(), kernel, bound: bound.clone() };
                    requests.extend((0..library.kernels.len()).filter(|_| wants_all).map(request));
                    if launched.kernel.is_some() {
                        continue;
                    }
                    request(bound.kernel)
                }
            };
            waiting.push((index, request.id()));
            requests.push(request);
        }
        // The copy is compiled now, so that a cache which outgrows its room later does not wait for it.
        let is_first_run = !waiting.is_empty();
        for cache in program.caches.iter().filter(|_| is_first_run) {
            let step = copy_rows::idle_step(self.target(), program.storages[cache.storage].data_type);
            requests.push(Request::Library { bound: step.bind(&pass.values).map_err(Error::Input)?, step, kernel: 0 });
        }
        self.compile(requests).await?;
        for (index, id) in waiting {
            plan.launches[index].kernel = self.kernels.get(&id).cloned();
        }
        Ok(is_steady)
    }
}

//! The ways to run a dense product, and which to take: the one that a model expects to be fastest, or that was.

use super::{Entry, Factor, Gemm};
use crate::family::Squares;
use crate::machine::Machine;
use crate::pipeline::Pipeline;
use crate::tuning::{Target, Tuning};

/// The numbers of parts that the depth may be summed in, and the fewest rounds of a part.
const PARTS: [usize; 6] = [1, 2, 3, 4, 8, 16];
const LEAST_ROUNDS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Plan {
    Panels,
    Tiles(Squares),
    Units { pipeline: Pipeline, parts: usize },
}

impl<T: Entry, F: Factor<T>> Gemm<T, F> {
    /// Times each way to run the product on the device of these buffers, and keeps the fastest for [`run`](Self::run).
    ///
    /// The choice is cached on disk, so this waits only the first time that it meets a product's sizes and types. `c` is
    /// left as it was. Another way may add in another order, and so change the last bits of a float.
    #[cfg(not(target_family = "wasm"))]
    pub fn tune(
        self,
        c: &gpu_core::GpuBuffer<T>,
        a: &gpu_core::GpuBuffer<F>,
        b: &gpu_core::GpuBuffer<F>,
    ) -> gpu_core::Result<Self> {
        let stream = c.gpu().default_stream();
        let tuning = crate::kernel::tuning(&stream);
        let machine = crate::machine::destination(c.gpu()).1;
        let mut plans = Vec::from_iter(self.unit_plans(tuning.target, machine).map(|(plan, _)| plan));
        if plans.is_empty() {
            plans.push(self.plan(tuning, machine));
        }
        if let Plan::Tiles(_) = plans[0] {
            let has_large = size_of::<T::Sum>() == 4;
            let squares =
                [Squares::SMALL, Squares::NARROW].into_iter().chain(has_large.then(|| Squares::large(tuning)));
            plans = squares.map(Plan::Tiles).collect();
        }
        let Self { sizes, batch, transposes, activation, .. } = self;
        let key = format!("gemm {:?}", (T::TYPE, F::TYPE, sizes, batch, transposes, activation, &plans));
        let run = |index: usize| self.run_by(plans[index], &stream, c, a, b);
        let choice = gpu_core::Tuner::new(c.gpu()).choose(key, plans.len(), &[c], run)?;
        Ok(Self { measured: Some(((tuning.target, machine), plans[choice.index])), ..self })
    }

    pub(super) fn plan(&self, tuning: &Tuning, machine: Machine) -> Plan {
        if let Some((_, plan)) = self.measured.filter(|(own, _)| *own == (tuning.target, machine)) {
            return plan;
        }
        if tuning.target == Target::Host {
            return Plan::Panels;
        }
        let cheapest = self.unit_plans(tuning.target, machine).min_by(|a, b| a.1.total_cmp(&b.1));
        cheapest.map_or_else(|| Plan::Tiles(self.usual_squares(tuning)), |(plan, _)| plan)
    }

    pub(super) fn usual_squares(&self, tuning: &Tuning) -> Squares {
        Squares::best(tuning, self.sizes[0], self.sizes[1], self.batch, size_of::<T::Sum>())
    }

    /// The ways to run it on a machine's matrix units, each with its expected cost.
    fn unit_plans(&self, target: Target, machine: Machine) -> impl Iterator<Item = (Plan, f64)> {
        let has_units = machine.has_matrix_units && machine.has_kernels_for(target, F::TYPE) && self.suits_units();
        let extent = self.extent();
        let pipelines = Pipeline::all(target).iter().filter(move |pipeline| has_units && pipeline.fits(machine));
        pipelines.flat_map(move |&pipeline| {
            let may_split =
                move |parts: usize| extent.rounds >= parts * LEAST_ROUNDS && pipeline.tiles(extent) < machine.units;
            let splits = PARTS.into_iter().filter(move |&parts| parts == 1 || may_split(parts));
            splits.map(move |parts| (Plan::Units { pipeline, parts }, pipeline.cost(machine, extent, parts)))
        })
    }
}

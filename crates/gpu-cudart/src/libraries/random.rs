//! cuRAND's host generators.

use std::sync::LazyLock;

use gpu::{ByValue, ScalarType, Source, args};

use super::{launch, scalar_type};
use crate::runtime::{Runtime, call};
use crate::status::{Outcome, Status};

static SOURCE: LazyLock<Source> =
    LazyLock::new(|| Source::new(include_str!("../../kernels/random.cu")).named("random.cu"));
/// Room for either kind of state.
const STATE_BYTES: usize = 64;
/// From here on a `Distribution` of random.cu gives two results for each draw.
const NORMAL: i32 = 2;

/// What `curand.h` keeps of a generator.
#[repr(C)]
struct Generator {
    seed: u64,
    /// The draws so far, and those that were skipped.
    offset: u64,
    /// An allocation, or null if the states have to be seeded.
    states: u64,
    is_philox: i32,
}

impl Generator {
    fn generate(
        &mut self,
        runtime: &mut Runtime,
        out: (u64, usize, ScalarType),
        distribution: i32,
        shape: [f64; 2],
    ) -> Outcome {
        let (address, count, element) = out;
        let (state, sequences) =
            if self.is_philox != 0 { ("curandStatePhilox4_32_10_t", 65_536) } else { ("curandStateXORWOW_t", 4096) };
        let gpu = runtime.gpu()?;
        let is_new = self.states == 0;
        if is_new {
            self.states = runtime.allocate(sequences * STATE_BYTES)?;
        }
        let states = runtime.operand(self.states, sequences * STATE_BYTES)?;
        let out = runtime.operand(address, count.saturating_mul(element.size()))?;
        let draws =
            i32::try_from(if distribution >= NORMAL { count / 2 } else { count }).or(Err(Status::INVALID_VALUE))?;
        let shape = shape.map(|value| {
            if element.size() == 8 { value.to_le_bytes().to_vec() } else { (value as f32).to_le_bytes().to_vec() }
        });
        let earlier = (self.offset % sequences as u64) as u32;
        let entry = format!("generate<{state}, {sequences}, {}, {distribution}>", element.cpp_name());
        // SAFETY: there is a state for each thread, and room for the results of every draw.
        unsafe {
            if is_new {
                launch(
                    &gpu,
                    &SOURCE,
                    &format!("seed_states<{state}, {sequences}>"),
                    sequences,
                    args![&states, self.seed, self.offset],
                )?;
            }
            launch(
                &gpu,
                &SOURCE,
                &entry,
                sequences,
                args![&states, &out, draws, earlier, ByValue(&shape[0]), ByValue(&shape[1])],
            )?;
        }
        self.offset += draws as u64;
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_generate(
    generator: &mut Generator,
    out: u64,
    count: usize,
    element: i32,
    distribution: i32,
    mean: f64,
    deviation: f64,
) -> Status {
    call(|runtime| {
        runtime.refuse_in_capture()?;
        generator.generate(runtime, (out, count, scalar_type(element)?), distribution, [mean, deviation])
    })
}

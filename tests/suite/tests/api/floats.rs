//! Float arithmetic gives IEEE 754's results under default settings, bit for bit.

use anyhow::Result;
use gpu::{Backend, Gpu, Launch, args};

use crate::{COMPILING, compile, launch, source};

crate::tests! {
    COMPILING => floats_are_exact;
    COMPILING => doubles_are_exact;
    COMPILING => a_compensated_sum_keeps_what_it_lost;
    &[Backend::Cpu] => the_shim_route_is_exact in [("GPU_CPU_ROUTE", "shim")];
}

const RESULTS: usize = 16;
/// The result of `identities` that clamps to between 0 and 1.
const CLAMP: usize = 12;
const RANDOM_OPERANDS: usize = 60_000;

/// Defines a test of one type. `$masks` clear bits of random operands.
macro_rules! exactness {
    ($test:ident, $float:ty, $bits:ty, $name:literal, $shift:literal, $masks:expr) => {
        fn $test(gpu: Gpu) -> Result<()> {
            type Float = $float;
            let (least, normal, one) = (Float::from_bits(1), Float::MIN_POSITIVE, 1.0 as Float);
            let small = [0.0, least, 3.0 * least, normal.next_down(), normal, normal * 1e8, 0.5, one.next_down()];
            let large = [1.0, 2.5, (4.0 * one).next_down(), 21.0, Float::MAX, Float::INFINITY, Float::NAN];
            let edges: Vec<Float> = small.into_iter().chain(large).flat_map(|x| [x, -x]).collect();
            let edge = |index: usize, place: u32| edges[index / edges.len().pow(place) % edges.len()];
            let mut operands: Vec<[Float; 3]> =
                (0..edges.len().pow(3)).map(|index| [0, 1, 2].map(|place| edge(index, place))).collect();
            let (mut random, masks) = (fastrand::Rng::with_seed(7), $masks);
            for index in 0..RANDOM_OPERANDS {
                let mut draw = || Float::from_bits(random.u64(..) as $bits & masks[random.usize(..masks.len())]);
                let [a, b, c] = [draw(), draw(), draw()];
                // A signalling NaN makes a NaN of `fmin`.
                let quiet = |x: Float| if x.is_nan() { Float::NAN } else { x };
                operands.push([a, b, if index % 3 == 0 { -a * b } else { c }].map(quiet));
            }

            let numbers = |a: Float, b: Float| [a, b].into_iter().filter(|x| !x.is_nan());
            let min = |a, b| numbers(a, b).min_by(Float::total_cmp).unwrap_or(a);
            let max = |a, b| numbers(a, b).max_by(Float::total_cmp).unwrap_or(a);
            let arithmetic = |[a, b, c]: [Float; 3]| {
                let order = u8::from(a < b) + 2 * u8::from(a <= b) + 4 * u8::from(a == b) + 8 * u8::from(a != b);
                let basic = [a + b, a - b, a * b, a / b, a.mul_add(b, c), a.sqrt(), min(a, b), max(a, b)];
                let whole = [a.floor(), (-b.abs()).ceil(), a.trunc(), a.round_ties_even()];
                [&basic[..], &whole, &[order.into(), a / 3.0, a / 4.0, (f64::from(a as f32) * 0.25) as Float]].concat()
            };
            #[allow(clippy::eq_op, clippy::erasing_op, reason = "these are the forms under test")]
            let identities = |[a, b, c]: [Float; 3]| {
                let pick = |condition: bool, then: Float, otherwise: Float| if condition { then } else { otherwise };
                let sums = [(a + $shift) - $shift, (a + b - a) - b, ((a + a) + b) + c];
                let neutral = [a - a, a / a, a * 0.0, a + 0.0, 0.0 - a, -(a - b)];
                let choices = [pick(a < b, b, a), pick(a > 0.0, a, 0.0), pick(a < b, 2.0, 1.0), max(min(a, 1.0), 0.0)];
                let overflows = a * Float::from(1e30f32) == Float::INFINITY;
                let rest = [(a * Float::from(0.1f32)) * 3.0, pick(b < c, 0.0, -0.0), u8::from(overflows).into()];
                [&sums[..], &neutral, &choices, &rest].concat()
            };

            let (count, is_cuda) = (operands.len(), gpu.info().backend == Backend::Cuda);
            let (input, out) = (gpu.upload(operands.as_flattened())?, gpu.zeros::<Float>(RESULTS * count)?);
            let kernels: [(&str, &dyn Fn([Float; 3]) -> Vec<Float>); 2] =
                [("arithmetic", &arithmetic), ("identities", &identities)];
            for (entry, reference) in kernels {
                let kernel = compile(&gpu, source("floats.cu")?, &format!("{entry}<{}>", $name))?;
                launch(&kernel, Launch::linear(count, 64), args![&input, &out, count as i32])?;
                for (given, got) in operands.iter().zip(out.to_vec()?.chunks(RESULTS)) {
                    for (index, (got, expected)) in got.iter().zip(reference(*given)).enumerate() {
                        let is_same = got.to_bits() == expected.to_bits() || (got.is_nan() && expected.is_nan());
                        // NVIDIA's compiler makes a saturation of the clamp, which turns a NaN into 0.
                        let is_saturated = is_cuda && (entry, index) == ("identities", CLAMP) && given[0].is_nan();
                        assert!(
                            is_same || is_saturated,
                            "result {index} of {entry}{given:?} is {got:?}, not {expected:?}"
                        );
                    }
                }
            }
            Ok(())
        }
    };
}

// Any exponent, small ones, those whose products underflow, and short significands that make ties.
const FLOAT_MASKS: [u32; 6] = [!0, 0x80ff_ffff, 0x8fff_ffff, 0xbfff_ffff, 0xbff8_0000, 0x8000_00ff];
const DOUBLE_MASKS: [u64; 6] = [!0, !0 >> 11, !0 >> 6, !(1 << 62), 0xbfff << 48, 1 << 63 | 0xff];

exactness!(floats_are_exact, f32, u32, "float", 12_582_912.0, FLOAT_MASKS);
exactness!(doubles_are_exact, f64, u64, "double", 6_755_399_441_055_744.0, DOUBLE_MASKS);

fn the_shim_route_is_exact(gpu: Gpu) -> Result<()> {
    floats_are_exact(gpu.clone())?;
    doubles_are_exact(gpu)
}

fn a_compensated_sum_keeps_what_it_lost(gpu: Gpu) -> Result<()> {
    // A plain sum would stay at 2^24.
    let terms: Vec<f32> = [16_777_216.0].into_iter().chain([0.25; 4000]).collect();
    let input = gpu.upload(&terms)?;
    let total = gpu.zeros::<f32>(1)?;
    let kernel = compile(&gpu, source("floats.cu")?, "compensated_sum")?;
    launch(&kernel, Launch::new(1, 1), args![&input, terms.len() as i32, &total])?;
    assert_eq!(total.to_vec()?, [16_778_216.0]);
    Ok(())
}

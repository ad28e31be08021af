//! Products and attention of types narrower than a float, which a GPU's matrix units take.

use anyhow::{Result, ensure};
use fastrand::Rng;
use gpu::{Backend, Gpu, HasScalarType};
use gpu_algo::strided::{Machine, Target, planning_for};
use gpu_algo::{Attention, Entry, Factor, Gemm};
use half::{bf16, f16};

use super::covered;
use crate::tests;

const BACKENDS: &[Backend] = &[Backend::Cuda, Backend::Cpu, Backend::Wgsl];

tests! {
    BACKENDS => narrow_products_are_exact;
    BACKENDS => attention_weighs_what_each_query_sees;
    &[Backend::Cpu] => the_products_of_matrix_units_are_exact_anywhere;
    &[Backend::Cpu] => the_attention_of_matrix_units_is_right_anywhere;
    &[Backend::Cpu] => attention_refuses_sizes_that_do_not_fit;
}

trait Number: bytemuck::Pod + HasScalarType {
    fn of(value: f64) -> Self;
    fn value(self) -> f64;
}

macro_rules! numbers {
    ($($ty:ty: $of:expr;)*) => {$(
        impl Number for $ty {
            fn of(value: f64) -> Self { $of(value) }
            fn value(self) -> f64 { self.into() }
        }
    )*};
}

numbers! {
    f16: f16::from_f64;
    bf16: bf16::from_f64;
    f32: |value| value as f32;
    i8: |value| value as i8;
    i32: |value| value as i32;
}

/// Small whole numbers are summed exactly, so each result has one right rounding.
fn product<T: Number + Entry, F: Number + Factor<T>>(
    gpu: &Gpu,
    transposes: [bool; 2],
    narrow: fn(Gemm<T>) -> Gemm<T, F>,
) -> Result<()> {
    let mut shapes = vec![[2, 144, 80, 208], [2, 67, 35, 131], [1, 16, 48, 1040], [1, 1, 1, 1]];
    if super::is_real_gpu(gpu) {
        shapes.push([1, 2064, 2320, 96]);
    }
    products_of_shapes(gpu, &shapes, transposes, narrow)
}

fn products_of_shapes<T: Number + Entry, F: Number + Factor<T>>(
    gpu: &Gpu,
    shapes: &[[usize; 4]],
    transposes: [bool; 2],
    narrow: fn(Gemm<T>) -> Gemm<T, F>,
) -> Result<()> {
    let mut random = Rng::with_seed(gpu_suite::seed());
    for &[batch, m, n, k] in shapes {
        let mut draw = |len| Vec::from_iter((0..len).map(|_| f64::from(random.i8(-3..=3))));
        let [a, b, c, bias] = [batch * m * k, batch * n * k, batch * m * n, n].map(&mut draw);
        let [on_a, on_b] = [upload::<F>(gpu, &a)?, upload(gpu, &b)?];
        let [on_c, on_bias] = [upload::<T>(gpu, &c)?, upload(gpu, &bias)?];
        let mut gemm = narrow(Gemm::new(m, n, k)).batch(batch).scale(T::of(2.0), T::of(-1.0)).bias(&on_bias);
        gemm = if transposes[0] { gemm.transpose_a() } else { gemm };
        gemm = if transposes[1] { gemm.transpose_b() } else { gemm };
        gemm.run(&gpu.default_stream(), &on_c, &on_a, &on_b)?;

        // Of the large product, only a sample is worked out on the host.
        let stride = if m * n > 1 << 20 { 997 } else { 1 };
        for (index, found) in on_c.to_vec()?.into_iter().enumerate().step_by(stride) {
            let [item, row, column] = [index / (m * n), index / n % m, index % n];
            let of_a = |at: usize| a[item * m * k + if transposes[0] { at * m + row } else { row * k + at }];
            let of_b = |at: usize| b[item * n * k + if transposes[1] { column * k + at } else { at * n + column }];
            let sum: f64 = (0..k).map(|at| of_a(at) * of_b(at)).sum();
            let expected = T::of(2.0 * sum - c[index] + bias[column]).value();
            ensure!(
                found.value() == expected,
                "{:?} from {:?}, {m} by {n} by {k}, {transposes:?}: result {index} is {}, not {expected}",
                T::TYPE,
                F::TYPE,
                found.value()
            );
        }
    }
    Ok(())
}

fn upload<T: Number>(gpu: &Gpu, values: &[f64]) -> Result<gpu::GpuBuffer<T>> {
    Ok(gpu.upload(&Vec::from_iter(values.iter().copied().map(T::of)))?)
}

fn narrow_products_are_exact(gpu: Gpu) -> Result<()> {
    type Check = fn(&Gpu, [bool; 2]) -> Result<()>;
    let checks: Vec<Check> = vec![
        |gpu, transposes| product::<f16, f16>(gpu, transposes, Gemm::of),
        |gpu, transposes| product::<bf16, bf16>(gpu, transposes, Gemm::of),
        |gpu, transposes| product::<f32, f16>(gpu, transposes, Gemm::of),
        |gpu, transposes| product::<i32, i8>(gpu, transposes, Gemm::of),
        |gpu, transposes| product(gpu, transposes, Gemm::tf32),
    ];
    let layouts = vec![[false, false], [false, true], [true, false], [true, true]];
    for (turn, check) in (0..).zip(checks) {
        covered(&gpu, layouts.clone(), turn).into_iter().try_for_each(|transposes| check(&gpu, transposes))?;
    }
    Ok(())
}

/// Runs `work` with the kernels of CUDA's matrix units and of WebGPU's, or with one kind in turn.
fn on_matrix_units(gpu: &Gpu, work: impl Fn() -> Result<()>) -> Result<()> {
    let machine = Machine { has_matrix_units: true, shared_bytes: 64 << 10, ..Machine::default() };
    let targets = covered(gpu, vec![Target::Cuda, Target::Warps], 0);
    targets.into_iter().try_for_each(|target| planning_for(target, machine, &work))
}

fn the_products_of_matrix_units_are_exact_anywhere(gpu: Gpu) -> Result<()> {
    let layouts = covered(&gpu, vec![[false, false], [true, false], [false, true], [true, true]], 0);
    let check = |&transposes| products_of_shapes::<f16, f16>(&gpu, &[[1, 72, 40, 104]], transposes, Gemm::of);
    on_matrix_units(&gpu, || layouts.iter().try_for_each(check))
}

fn the_attention_of_matrix_units_is_right_anywhere(gpu: Gpu) -> Result<()> {
    let heads = Heads { queries: 20, keys: 72, width: 32, is_causal: true, is_masked: true };
    on_matrix_units(&gpu, || attend::<f16>(&gpu, heads, 2e-3))
}

#[derive(Debug, Clone, Copy)]
struct Heads {
    queries: usize,
    keys: usize,
    width: usize,
    is_causal: bool,
    is_masked: bool,
}

const BATCH: usize = 2;
const HEADS: usize = 4;
const KEY_HEADS: usize = 2;
/// The positions of a cache that are not yet filled. They hold NaN.
const SPARE: usize = 3;

fn attend<T: Number + Entry>(gpu: &Gpu, heads: Heads, tolerance: f64) -> Result<()> {
    let Heads { queries, keys, width, is_causal, is_masked } = heads;
    let capacity = keys + SPARE;
    let mut random = Rng::with_seed(gpu_suite::seed());
    // Every type holds these exactly.
    let mut draw = || f64::from(random.i8(-64..=64)) / 32.0;
    let q = Vec::from_iter((0..BATCH * HEADS * queries * width).map(|_| draw()));
    let [k, v] = [(); 2].map(|()| {
        let element = |index: usize| if index / width % capacity < keys { draw() } else { f64::NAN };
        Vec::from_iter((0..BATCH * KEY_HEADS * capacity * width).map(element))
    });
    let mask = Vec::from_iter((0..BATCH * keys).map(|_| if draw() > 1.0 { f64::NEG_INFINITY } else { draw() }));

    let mut attention = Attention::new(BATCH, HEADS, [queries, keys], width).key_heads(KEY_HEADS).capacity(capacity);
    attention = if is_causal { attention.causal() } else { attention };
    attention = if is_masked { attention.mask(&upload(gpu, &mask)?, [BATCH, 1, 1]) } else { attention };
    let out = gpu.zeros::<T>(q.len())?;
    attention.run(&gpu.default_stream(), &out, [&upload(gpu, &q)?, &upload(gpu, &k)?, &upload(gpu, &v)?])?;

    for (row, found) in out.to_vec()?.chunks(width).enumerate() {
        let item = row / queries / HEADS;
        let first = row / queries / (HEADS / KEY_HEADS) * capacity;
        let seen = if is_causal { (keys + row % queries + 1).saturating_sub(queries) } else { keys };
        let weight = |key: usize| {
            let score: f64 = (0..width).map(|at| q[row * width + at] * k[(first + key) * width + at]).sum();
            (score / (width as f64).sqrt() + if is_masked { mask[item * keys + key] } else { 0.0 }).exp()
        };
        let weights = Vec::from_iter((0..seen).map(weight));
        let total: f64 = weights.iter().sum();
        for (at, found) in found.iter().map(|found| found.value()).enumerate() {
            let sum: f64 = (0..seen).map(|key| weights[key] * v[(first + key) * width + at]).sum();
            let expected = if total == 0.0 { 0.0 } else { sum / total };
            ensure!(
                (found - expected).abs() <= tolerance,
                "{:?}, {heads:?}: row {row} has {found} at {at}, not {expected}",
                T::TYPE
            );
        }
    }
    Ok(())
}

fn attention_weighs_what_each_query_sees(gpu: Gpu) -> Result<()> {
    let shapes = vec![
        Heads { queries: 150, keys: 201, width: 64, is_causal: true, is_masked: false },
        Heads { queries: 70, keys: 130, width: 128, is_causal: false, is_masked: true },
        Heads { queries: 90, keys: 70, width: 32, is_causal: true, is_masked: true },
        Heads { queries: 140, keys: 132, width: 64, is_causal: false, is_masked: true },
        Heads { queries: 33, keys: 65, width: 20, is_causal: false, is_masked: false },
        Heads { queries: 1, keys: 1500, width: 80, is_causal: true, is_masked: true },
    ];
    // A value is up to 2. Its weight is rounded once, and so is the result.
    covered(&gpu, shapes.clone(), 0).into_iter().try_for_each(|heads| attend::<f32>(&gpu, heads, 2e-5))?;
    covered(&gpu, shapes.clone(), 1).into_iter().try_for_each(|heads| attend::<f16>(&gpu, heads, 2e-3))?;
    covered(&gpu, shapes, 2).into_iter().try_for_each(|heads| attend::<bf16>(&gpu, heads, 1.6e-2))
}

fn attention_refuses_sizes_that_do_not_fit(gpu: Gpu) -> Result<()> {
    let [out, operand] = [gpu.zeros::<f32>(96)?, gpu.zeros(96)?];
    let fitting = || Attention::new(1, 3, [4, 4], 8);
    for (attention, cause) in [
        (fitting().key_heads(2), "evenly"),
        (fitting().capacity(3), "capacity"),
        (fitting().capacity(5), "keys"),
        (fitting().mask(&operand, [1, 2, 1]), "broadcast"),
        (Attention::new(1, 3, [4, 4], 0), "a head has 0"),
    ] {
        let error = attention.run(&gpu.default_stream(), &out, [&operand; 3]).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    Ok(())
}

//! The strided product under each strategy. A kernel runs on any device, whichever it was tuned for, so a host with
//! no GPU tests the GPU's strategies too.

use anyhow::{Result, anyhow};
use fastrand::Rng;
use gpu::{Backend, Gpu, GpuBuffer, ScalarType};
use gpu_algo::strided::{
    Arithmetic, Coordinate, Function, Layout, Machine, Operand, Operation, Panels, Product, Size, Step, Target, Values,
    View,
};
use half::f16;

use crate::tests;

tests! {
    &[Backend::Cuda, Backend::Cpu] => large_tiles_compute_a_convolution;
    &[Backend::Cuda, Backend::Cpu, Backend::Check] => slices_compute_a_convolution;
    &[Backend::Cuda, Backend::Check] => rows_compute_a_convolution;
    &[Backend::Cuda, Backend::Cpu, Backend::Check] => matrix_units_compute_a_convolution;
    &[Backend::Cpu] => strips_compute_a_convolution;
}

/// A convolution along one axis, of integers that are multiplied as floats, with a bias for each filter.
#[derive(Clone, Copy)]
struct Convolution {
    batch: usize,
    width: usize,
    filters: usize,
    channels: usize,
    padding: usize,
    /// Whether its operands are halves, for matrix units.
    is_narrow: bool,
}

const TAPS: usize = 3;
/// The axes of the domain.
const BATCH: usize = 0;
const PLACE: usize = 1;
const FILTER: usize = 2;
const TAP: usize = 3;
const CHANNEL: usize = 4;

impl Convolution {
    fn places(self) -> usize {
        self.width + 2 * self.padding - (TAPS - 1)
    }

    /// Its buffers are the results, the signal, the weights and the bias.
    fn plan(self, target: Target) -> Result<Step, String> {
        let Self { batch, width, filters, channels, padding, is_narrow } = self;
        let domain = Vec::from([batch, self.places(), filters, TAPS, channels].map(Size::from));
        let operand = |buffer, element, axes: &[usize]| {
            let shape = Vec::from_iter(axes.iter().map(|&axis| domain[axis]));
            let layout = Layout::row_major(&shape).viewed(&View::of(axes.iter().copied()), domain.len());
            Operand { buffer, element, is_nibbles: false, len: shape.iter().product(), layout }
        };
        let element = if is_narrow { ScalarType::F16 } else { ScalarType::I32 };
        let machine = Machine { has_matrix_units: is_narrow, shared_bytes: 64 << 10, ..Machine::default() };
        let out = operand(0, ScalarType::F32, &[BATCH, PLACE, FILTER]);
        let mut operation = Operation::new(target, domain.clone(), out).on(machine);
        let sum = operation.result(ScalarType::F32);
        let bias = operation.load(operand(3, ScalarType::F32, &[FILTER]));
        let finish = operation.apply(Function::Add, &[sum, bias])?;

        let a_shape = [batch, width, channels].map(Size::from);
        let window = Coordinate { start: -Size::from(padding), steps: vec![(PLACE, Size::ONE), (TAP, Size::ONE)] };
        let layout = Layout::row_major(&a_shape);
        let product = Product {
            a: Operand { buffer: 1, element, is_nibbles: false, len: a_shape.iter().product(), layout },
            a_shape: &a_shape,
            a_view: &View(vec![Coordinate::of(BATCH), window, Coordinate::of(CHANNEL)]),
            padded: if padding > 0 { &[1] } else { &[] },
            b: Panels { operand: operand(2, element, &[TAP, CHANNEL, FILTER]), packed_stride: None, codes: None },
            batches: &[BATCH],
            rows: &[PLACE],
            column: FILTER,
            depth: &[TAP, CHANNEL],
            arithmetic: if is_narrow { Arithmetic::Halves(element) } else { Arithmetic::Floats },
        };
        operation.product(product, finish)
    }

    fn check(self, gpu: &Gpu, target: Target, strategy: &str) -> Result<()> {
        let Self { batch, width, filters, channels, padding, is_narrow } = self;
        let step = self.plan(target).map_err(|problem| anyhow!(problem))?;
        let bound = step.bind(&Values::default()).map_err(|problem| anyhow!(problem))?;
        let chosen = &step.kernels[bound.kernel];
        assert!(chosen.entry().starts_with(strategy), "{}", chosen.entry());

        let mut random = Rng::with_seed(1);
        let mut integers = |len: usize| Vec::from_iter((0..len).map(|_| random.i32(-9..=9)));
        let signal = integers(batch * width * channels);
        let weights = integers(TAPS * channels * filters);
        let bias = Vec::from_iter(integers(filters).into_iter().map(|x| x as f32 / 2.0));
        let out = gpu.zeros::<f32>(batch * self.places() * filters)?;
        let upload = |values: &[i32]| match is_narrow {
            true => gpu.upload(&Vec::from_iter(values.iter().map(|&x| f16::from(x as i8)))).map(|data| data.bytes()),
            false => gpu.upload(values).map(|data| data.bytes()),
        };
        let buffers: [GpuBuffer; 4] = [out.bytes(), upload(&signal)?, upload(&weights)?, gpu.upload(&bias)?.bytes()];
        let kernel = crate::compile(gpu, chosen.source(), &chosen.entry())?;
        let buffers = step.buffers.iter().map(|&number| &buffers[number]);
        bound.with_arguments(buffers, None, |args| crate::launch(&kernel, bound.launch, args))?;

        for (index, found) in out.to_vec()?.into_iter().enumerate() {
            let filter = index % filters;
            let place = index / filters % self.places();
            let item = index / filters / self.places();
            let mut sum = 0;
            for tap in 0..TAPS {
                let Some(at) = (place + tap).checked_sub(padding).filter(|&at| at < width) else { continue };
                for channel in 0..channels {
                    let weight = weights[(tap * channels + channel) * filters + filter];
                    sum += signal[(item * width + at) * channels + channel] * weight;
                }
            }
            assert_eq!(found, sum as f32 + bias[filter], "item {item}, place {place}, filter {filter}");
        }
        Ok(())
    }
}

/// The first shape is loaded by whole quads, and the second an element at a time.
fn shapes(batch: usize, width: usize, padding: usize) -> [Convolution; 2] {
    [(132, 12), (130, 7)].map(|(filters, channels)| Convolution {
        batch,
        width,
        filters,
        channels,
        padding,
        is_narrow: false,
    })
}

fn large_tiles_compute_a_convolution(gpu: Gpu) -> Result<()> {
    shapes(25, 131, 1).into_iter().try_for_each(|shape| shape.check(&gpu, Target::Cuda, "product_tiles"))
}

fn slices_compute_a_convolution(gpu: Gpu) -> Result<()> {
    shapes(2, 35, 1).into_iter().try_for_each(|shape| shape.check(&gpu, Target::Cuda, "product_slices"))
}

fn rows_compute_a_convolution(gpu: Gpu) -> Result<()> {
    shapes(2, 3, 1).into_iter().try_for_each(|shape| shape.check(&gpu, Target::Cuda, "product_rows"))
}

fn strips_compute_a_convolution(gpu: Gpu) -> Result<()> {
    shapes(2, 35, 0).into_iter().try_for_each(|shape| shape.check(&gpu, Target::Host, "product_strips"))
}

/// The first shape is copied by whole chunks, and the second an element at a time.
fn matrix_units_compute_a_convolution(gpu: Gpu) -> Result<()> {
    let shape =
        |(filters, channels)| Convolution { batch: 2, width: 45, filters, channels, padding: 1, is_narrow: true };
    let targets = super::covered(&gpu, vec![Target::Cuda, Target::Warps], 0);
    let check =
        |shape: Convolution| targets.iter().try_for_each(|&target| shape.check(&gpu, target, "product_pipeline"));
    [(72, 48), (70, 27)].map(shape).into_iter().try_for_each(check)
}

//! gpu-algo against plain Rust, on seeded random input.

pub mod compositions;
pub mod families;
pub mod large;
pub mod narrow;
pub mod sparse;
pub mod strided;

use std::cmp::Ordering;
use std::fmt::Debug;

use anyhow::{Result, ensure};
use fastrand::Rng;
use gpu::{Backend, Gpu, GpuBuffer, ScalarType, Stream};
use gpu_algo::{Element, Operator};

/// An element type with arithmetic on the host.
pub trait Sample: Element + Debug {
    const LEAST: Self;
    const MOST: Self;
    fn of(value: i64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn order(&self, other: &Self) -> Ordering;

    /// A whole number so small that floats add a million of them exactly, in any order.
    fn small(random: &mut Rng) -> Self {
        Self::of(random.i64(-3..=4))
    }

    fn identity(operator: Operator) -> Self {
        match operator {
            Operator::Min => Self::MOST,
            Operator::Max => Self::LEAST,
            _ => Self::of(0),
        }
    }

    fn combine(self, other: Self, operator: Operator) -> Self {
        match operator {
            Operator::Sum => self.plus(other),
            Operator::Min if other < self => other,
            Operator::Max if other > self => other,
            _ => self,
        }
    }
}

macro_rules! samples {
    ($($ty:ty: $least:ident $most:ident, $plus:path, $times:path, $order:ident;)*) => {$(
        impl Sample for $ty {
            const LEAST: Self = Self::$least;
            const MOST: Self = Self::$most;
            fn of(value: i64) -> Self { value as Self }
            fn plus(self, other: Self) -> Self { $plus(self, other) }
            fn times(self, other: Self) -> Self { $times(self, other) }
            fn order(&self, other: &Self) -> Ordering { self.$order(other) }
        }
    )*};
}

samples! {
    u32: MIN MAX, u32::wrapping_add, u32::wrapping_mul, cmp;
    i32: MIN MAX, i32::wrapping_add, i32::wrapping_mul, cmp;
    u64: MIN MAX, u64::wrapping_add, u64::wrapping_mul, cmp;
    i64: MIN MAX, i64::wrapping_add, i64::wrapping_mul, cmp;
    f32: NEG_INFINITY INFINITY, std::ops::Add::add, std::ops::Mul::mul, total_cmp;
    f64: NEG_INFINITY INFINITY, std::ops::Add::add, std::ops::Mul::mul, total_cmp;
}

/// Calls `check::<T>(&mut Trial, ...)` for each of the types that this run [covers](covered).
macro_rules! for_types {
    ($gpu:expr, $check:ident($($argument:expr),*): $($ty:ty),*) => {{
        let call = ($($argument,)*);
        let mut checks: Vec<fn(&mut super::Trial, _) -> anyhow::Result<()>> = Vec::new();
        $(if super::can_calculate::<$ty>(&$gpu) {
            checks.push($check::<$ty>);
        })*
        for check in super::covered(&$gpu, checks, line!().into()) {
            check(&mut super::Trial::new(&$gpu)?, call)?;
        }
    }};
}
use for_types;

/// The choices that this run tests. Each kernel takes a CPU half a second to compile, so only a real GPU and a long run
/// take all. Other runs take one, by the seed and `turn`. A sealed program has only the first.
fn covered<T>(gpu: &Gpu, mut choices: Vec<T>, turn: u64) -> Vec<T> {
    if is_thorough(gpu) {
        return choices;
    }
    let pick = match gpu.info().backend {
        Backend::Static => 0,
        // Each backend takes another, so that one run sees more of them.
        backend => Rng::with_seed(gpu_suite::seed() ^ turn << 32 ^ (backend as u64) << 56).usize(..choices.len()),
    };
    vec![choices.swap_remove(pick)]
}

fn is_real_gpu(gpu: &Gpu) -> bool {
    gpu.info().capabilities.native_warps
}

fn is_thorough(gpu: &Gpu) -> bool {
    gpu.info().backend != Backend::Static && (crate::is_long_run() || is_real_gpu(gpu))
}

/// A software adapter takes too long over software doubles for a short run.
fn can_calculate<T: Element>(gpu: &Gpu) -> bool {
    T::TYPE != ScalarType::F64 || gpu.info().capabilities.doubles || crate::is_long_run()
}

/// The operators that this run covers.
fn operators(gpu: &Gpu) -> Vec<Operator> {
    covered(gpu, vec![Operator::Sum, Operator::Min, Operator::Max], 0)
}

pub struct Trial {
    gpu: Gpu,
    stream: Stream,
    random: Rng,
}

/// What surrounds each view, and has to be left alone.
const GUARD: u8 = 0x5a;

/// A view at an odd place in its buffer.
struct Guarded<T> {
    view: GpuBuffer<T>,
    whole: GpuBuffer<T>,
    skipped: usize,
}

impl<T> std::ops::Deref for Guarded<T> {
    type Target = GpuBuffer<T>;

    fn deref(&self) -> &GpuBuffer<T> {
        &self.view
    }
}

impl<T: Sample> Guarded<T> {
    /// Compares by value, or else by bits, so that a NaN equals itself.
    fn holds(&self, expected: &[T]) -> Result<()> {
        let whole = self.whole.to_vec()?;
        let (before, rest) = whole.split_at(self.skipped);
        let (found, after) = rest.split_at(self.len());
        let name = std::any::type_name::<T>();
        let len = found.len();
        ensure!(
            [before, after].iter().all(|guard| bytemuck::cast_slice(guard).iter().all(|&byte: &u8| byte == GUARD)),
            "{len} {name} overran"
        );
        ensure!(len == expected.len(), "there are {len} {name}, and {} are expected", expected.len());
        if bytemuck::cast_slice::<T, u8>(found) == bytemuck::cast_slice::<T, u8>(expected) {
            return Ok(());
        }
        let wrong =
            found.iter().zip(expected).position(|(a, b)| a != b && bytemuck::bytes_of(a) != bytemuck::bytes_of(b));
        wrong.map_or(Ok(()), |at| {
            anyhow::bail!("of {len} {name}, element {at} is {:?}, not {:?}", found[at], expected[at])
        })
    }
}

impl Trial {
    fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { gpu: gpu.clone(), stream: gpu.new_stream()?, random: Rng::with_seed(gpu_suite::seed()) })
    }

    /// 0, 1, both sides of the edges of the device's tiles and shares, and a random one.
    fn lengths(&mut self) -> Vec<usize> {
        let edges = [32, 64, 256, 512, 1024, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 65536];
        // WebGPU with no warps has small tiles, and is slow in software.
        let has_small_tiles = self.gpu.info().backend == Backend::Wgsl && !is_thorough(&self.gpu);
        let mut lengths = vec![0, 1, self.random.usize(16_385..40_000)];
        lengths.extend(
            edges
                .into_iter()
                .filter(|&edge| edge <= 4096 || !has_small_tiles)
                .flat_map(|edge| [edge - 1, edge, edge + 1]),
        );
        lengths
    }

    fn values<T>(&mut self, len: usize, mut draw: impl FnMut(&mut Rng) -> T) -> Vec<T> {
        (0..len).map(|_| draw(&mut self.random)).collect()
    }

    fn view<T: Sample>(&mut self, values: &[T]) -> Result<Guarded<T>> {
        let skipped = self.random.usize(1..6);
        let guard = bytemuck::pod_read_unaligned(&[GUARD; 8][..size_of::<T>()]);
        let whole = self.gpu.upload(&[&[guard; 5][..skipped], values, &[guard; 40]].concat())?;
        Ok(Guarded { view: whole.slice(skipped..skipped + values.len())?, whole, skipped })
    }

    /// A view for a result, which holds something else.
    fn room<T: Sample>(&mut self, len: usize) -> Result<Guarded<T>> {
        self.view(&vec![T::of(77); len])
    }

    /// Runs `work` at once or, half the time, as a graph.
    fn run<R>(&mut self, work: impl FnOnce(&Stream) -> gpu::Result<R>) -> Result<R> {
        if self.random.bool() {
            return Ok(work(&self.stream)?);
        }
        let builder = self.gpu.graph();
        let result = work(&builder)?;
        self.stream.replay(&builder.finish()?)?;
        Ok(result)
    }

    /// The offsets of segments of `len` values: runs of empty ones, short ones, and a few that are very long.
    fn offsets(&mut self, len: usize) -> Vec<u32> {
        let mut offsets = vec![0];
        let mut end = 0;
        while end < len || self.random.u8(..4) == 0 {
            let (count, most) = [(5000, 0), (300, 3), (40, 70), (1, len)][self.random.usize(..4)];
            for _ in 0..self.random.usize(1..=count) {
                end = len.min(end + self.random.usize(..=most));
                offsets.push(end as u32);
            }
        }
        offsets
    }
}

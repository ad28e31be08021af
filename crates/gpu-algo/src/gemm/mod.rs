//! Dense matrix products.

mod plan;
mod types;
mod units;

use std::marker::PhantomData;

use gpu_core::{GpuBuffer, KernelArg, Null, Result, Stream, args};

use self::plan::Plan;
pub use self::types::{Entry, Factor};
use crate::check::{self, is_aligned};
use crate::family::{Family, Squares};
use crate::kernel::{File, Kernel, Unit, embed, tuning};
use crate::machine::{Machine, destination};
use crate::tuning::{Target, Tuning};

/// What is applied to each element of a product. Integers take only the first two.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// Nothing.
    Identity = 0,
    /// The greater of it and 0.
    Relu = 1,
    /// The exact form, with `erf`.
    Gelu = 2,
    /// The logistic function.
    Sigmoid = 3,
    /// The hyperbolic tangent.
    Tanh = 4,
}

/// `C = activation(alpha * A * B + beta * C + bias)`, for dense matrices in row-major order.
///
/// C has elements of type `T`, and A and B of type `F`. Those of 16 and 8 bits are multiplied on a GPU's matrix units.
///
/// ```no_run
/// # use gpu_algo::{Activation, Gemm};
/// # use gpu_core::{GpuBuffer, Stream};
/// # fn demo(stream: &Stream, [y, x, weights, bias]: &[GpuBuffer<f32>; 4]) -> gpu_core::Result<()> {
/// Gemm::new(128, 1536, 384).transpose_b().bias(bias).activation(Activation::Gelu).run(stream, y, x, weights)
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Gemm<T, F = T> {
    sizes: [usize; 3],
    batch: usize,
    transposes: [bool; 2],
    alpha: T,
    beta: T,
    bias: Option<GpuBuffer<T>>,
    activation: Activation,
    allows_tf32: bool,
    /// The fastest plan on a machine, if that was measured.
    measured: Option<((Target, Machine), Plan)>,
    factors: PhantomData<F>,
}

impl<T: Entry> Gemm<T> {
    /// The product of an `m` by `k` matrix A and a `k` by `n` matrix B.
    pub fn new(m: usize, n: usize, k: usize) -> Self {
        Self {
            sizes: [m, n, k],
            batch: 1,
            transposes: [false; 2],
            alpha: T::UNIT,
            beta: T::zeroed(),
            bias: None,
            activation: Activation::Identity,
            allows_tf32: false,
            measured: None,
            factors: PhantomData,
        }
    }

    /// A and B are of a narrower type than C, as in `Gemm::<i32>::new(m, n, k).of::<i8>()`.
    pub fn of<F: Factor<T>>(self) -> Gemm<T, F> {
        let Self { sizes, batch, transposes, alpha, beta, bias, activation, allows_tf32, .. } = self;
        Gemm {
            sizes,
            batch,
            transposes,
            alpha,
            beta,
            bias,
            activation,
            allows_tf32,
            measured: None,
            factors: PhantomData,
        }
    }
}

impl Gemm<f32> {
    /// Lets a GPU with matrix units keep only 10 bits of each operand's fraction, which is several times as fast.
    #[must_use]
    pub fn tf32(self) -> Self {
        Self { allows_tf32: true, ..self }
    }
}

impl<T: Entry, F: Factor<T>> Gemm<T, F> {
    /// A is stored as `k` by `m`.
    #[must_use]
    pub fn transpose_a(self) -> Self {
        Self { transposes: [true, self.transposes[1]], ..self }
    }

    /// B is stored as `n` by `k`.
    #[must_use]
    pub fn transpose_b(self) -> Self {
        Self { transposes: [self.transposes[0], true], ..self }
    }

    /// C holds `count` matrices, one after another. A and B each hold as many, or one that serves for all.
    #[must_use]
    pub fn batch(self, count: usize) -> Self {
        Self { batch: count, ..self }
    }

    /// By default `alpha` is 1 and `beta` 0. With a `beta` of 0, C is not read.
    #[must_use]
    pub fn scale(self, alpha: T, beta: T) -> Self {
        Self { alpha, beta, ..self }
    }

    /// Adds `n` elements to every row.
    #[must_use]
    pub fn bias(self, bias: &GpuBuffer<T>) -> Self {
        Self { bias: Some(bias.clone()), ..self }
    }

    /// Applies an activation last.
    #[must_use]
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Queues the product. `c` overlaps none of the others.
    pub fn run(&self, stream: &Stream, c: &GpuBuffer<T>, a: &GpuBuffer<F>, b: &GpuBuffer<F>) -> Result<()> {
        self.run_by(self.plan(tuning(stream), destination(stream.gpu()).1), stream, c, a, b)
    }

    fn run_by(&self, plan: Plan, stream: &Stream, c: &GpuBuffer<T>, a: &GpuBuffer<F>, b: &GpuBuffer<F>) -> Result<()> {
        let [m, n, k] = self.sizes;
        if self.sizes.iter().any(|&size| size > i32::MAX as usize) {
            return check::refuse(format!(
                "a product of {m} by {k} and {k} by {n} is over the limit of {} along a side",
                i32::MAX
            ));
        }
        if !T::TYPE.is_float() && !matches!(self.activation, Activation::Identity | Activation::Relu) {
            return check::refuse(format!("the activation {:?} needs floats", self.activation));
        }
        // The elements from one matrix of an operand to the next.
        let step = |name, operand: &GpuBuffer<F>, size: usize| match operand.len() == size {
            true => Ok(0),
            false => check::length(name, operand, size.saturating_mul(self.batch)).map(|()| size),
        };
        let steps = [step("a", a, m.saturating_mul(k))?, step("b", b, k.saturating_mul(n))?];
        check::length("c", c, m.saturating_mul(n).saturating_mul(self.batch))?;
        check::apart(("c", c), ("a", a))?;
        check::apart(("c", c), ("b", b))?;
        if let Some(bias) = &self.bias {
            check::length("bias", bias, n)?;
            check::apart(("c", c), ("bias", bias))?;
        }
        // SAFETY: the lengths were just checked against the sizes.
        unsafe {
            match plan {
                _ if c.is_empty() => Ok(()),
                Plan::Panels => self.run_panels(stream, c, [a, b], steps),
                Plan::Tiles(squares) => self.run_tiles(stream, c, [a, b], steps, squares),
                Plan::Units { pipeline, parts } => self.run_on_units(stream, c, [a, b], steps, pipeline, parts),
            }
        }
    }

    /// Every kernel that it may take, whatever its buffers.
    pub(crate) fn kernels(&self, tuning: &Tuning) -> Vec<Kernel> {
        let squares = match self.measured {
            Some((_, Plan::Tiles(measured))) => vec![self.usual_squares(tuning), measured],
            _ => vec![self.usual_squares(tuning)],
        };
        let both_ways = |&squares| [false, self.has_whole_quads()].map(|is_aligned| self.tiler(squares, is_aligned));
        let tilers = || Vec::from_iter(squares.iter().flat_map(both_ways));
        match tuning.target {
            Target::Host => Self::panel_kernels(tuning).to_vec(),
            Target::Cuda if self.suits_units() => [tilers(), self.unit_kernels()].concat(),
            _ => tilers(),
        }
    }

    fn unit(file: File) -> Unit {
        Unit::of::<T>(file).and::<F>()
    }

    fn has_whole_quads(&self) -> bool {
        let [m, n, k] = self.sizes;
        let [transposes_a, transposes_b] = self.transposes;
        [if transposes_a { m } else { k }, if transposes_b { k } else { n }, n].iter().all(|run| run % 4 == 0)
    }

    fn tiler(&self, squares: Squares, is_aligned: bool) -> Kernel {
        let [transposes_a, transposes_b] = self.transposes;
        let activation = self.activation as u32;
        let family = Family::GemmTiles { squares, transposes_a, transposes_b, is_aligned, activation };
        Self::unit(embed!("gemm.cu")).kernel(family)
    }

    fn are_aligned(&self, c: &GpuBuffer<T>, a: &GpuBuffer<F>, b: &GpuBuffer<F>) -> bool {
        is_aligned(c) && is_aligned(a) && is_aligned(b) && self.bias.as_ref().is_none_or(is_aligned)
    }

    fn bias_argument(&self) -> &dyn KernelArg {
        self.bias.as_ref().map_or(&Null, |bias| bias)
    }

    /// # Safety
    /// The buffers have the lengths that the sizes and steps say.
    unsafe fn run_tiles(
        &self,
        stream: &Stream,
        c: &GpuBuffer<T>,
        [a, b]: [&GpuBuffer<F>; 2],
        steps: [usize; 2],
        squares: Squares,
    ) -> Result<()> {
        let is_aligned = self.has_whole_quads() && self.are_aligned(c, a, b);
        let kernel = self.tiler(squares, is_aligned);
        let blocks = squares.tiles(self.sizes[0], self.sizes[1], self.batch);
        let [m, n, k] = self.sizes.map(|size| size as u32);
        let rest = args![m, n, k, steps[0] as u64, steps[1] as u64, self.alpha, self.beta];
        // SAFETY: the caller vouches for the lengths, and the kernel stays inside the matrices.
        unsafe { kernel.launch(stream, blocks, &[c, a, b, self.bias_argument()], rest) }
    }

    /// # Safety
    /// As for `run_tiles`.
    unsafe fn run_panels(
        &self,
        stream: &Stream,
        c: &GpuBuffer<T>,
        operands: [&GpuBuffer<F>; 2],
        steps: [usize; 2],
    ) -> Result<()> {
        let [m, n, k] = self.sizes;
        let tuning = tuning(stream);
        let [pack_a, pack_b, multiply] = Self::panel_kernels(tuning);
        // A 16-bit result is rounded only once, so it cannot take the sums of a pass.
        let is_narrow = size_of::<T>() < size_of::<T::Sum>();
        let passes = if is_narrow { 1 } else { k.div_ceil(tuning.panel_depth_bytes / size_of::<T>()).max(1) };
        let most_depth = k.div_ceil(passes);
        // Two levels of bytes are packed in one word, and multiplied by one instruction.
        let words = |depth: usize| if size_of::<F>() == 1 { depth.div_ceil(2) } else { depth };
        let lines = [m, n];
        let widths = [tuning.panel_rows, tuning.panel_columns];
        let panels = [0, 1].map(|side| lines[side].div_ceil(widths[side]));
        let matrices = steps.map(|step| if step == 0 { 1 } else { self.batch });
        let room = |side: usize| {
            stream.scratch::<T::Sum>((matrices[side] * panels[side] * widths[side]).saturating_mul(words(most_depth)))
        };
        let packed = [room(0)?, room(1)?];
        for pass in 0..passes {
            let first = pass * most_depth;
            let is_last = pass + 1 == passes;
            let depth = most_depth.min(k - first);
            for (side, pack) in [&pack_a, &pack_b].into_iter().enumerate() {
                let is_deep = self.transposes[side] == (side == 1);
                let (line_stride, level_stride) = if is_deep { (k, 1) } else { (1, lines[side]) };
                let from = operands[side].slice(first * level_stride..)?;
                let blocks = matrices[side] * panels[side] * words(depth).div_ceil(tuning.panel_columns);
                let strides = args![
                    lines[side] as u32,
                    depth as u32,
                    line_stride as u64,
                    level_stride as u64,
                    steps[side] as u64
                ];
                // SAFETY: the caller vouches for the operand, and there is room for every panel.
                unsafe { pack.launch(stream, blocks, args![&packed[side], &from], strides) }?;
            }
            let [a_step, b_step] =
                [0, 1].map(|side| (steps[side].min(1) * panels[side] * widths[side] * words(depth)) as u64);
            let (bias, activation) =
                if is_last { (self.bias_argument(), self.activation) } else { (&Null as _, Activation::Identity) };
            let rest = args![
                m as u32,
                n as u32,
                words(depth) as u32,
                a_step,
                b_step,
                self.alpha,
                if pass == 0 { self.beta } else { T::UNIT },
                activation as u32
            ];
            // SAFETY: the panels were just packed, and the kernel stays inside C.
            unsafe {
                multiply.launch(stream, self.batch * panels[0] * panels[1], &[c, &packed[0], &packed[1], bias], rest)
            }?;
        }
        Ok(())
    }

    fn panel_kernels(tuning: &Tuning) -> [Kernel; 3] {
        let unit = Self::unit(embed!("gemm_panels.cu"));
        let pack = |width| unit.kernel(Family::Pack { width });
        [pack(tuning.panel_rows), pack(tuning.panel_columns), unit.kernel(Family::GemmPanels)]
    }
}

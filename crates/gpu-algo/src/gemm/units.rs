//! Dense products on a GPU's matrix units.

use gpu_core::{GpuBuffer, KernelArg, Launch, Null, Result, ScalarType, Stream, args};

use super::{Entry, Factor, Gemm};
use crate::family::Family;
use crate::kernel::{Kernel, embed, tuning};
use crate::pipeline::{CHUNK_BYTES, Extent, LINE_BYTES, Pipeline};
use crate::tuning::Target;

/// An operand whose rows are whole chunks.
struct Chunked<F> {
    data: GpuBuffer<F>,
    is_deep: bool,
    /// The elements from one row to the next, and from one matrix to the next.
    pitch: usize,
    step: usize,
}

impl<T: Entry, F: Factor<T>> Gemm<T, F> {
    /// Whether matrix units take its operands.
    pub(super) fn suits_units(&self) -> bool {
        let is_tf32 = F::TYPE == ScalarType::F32 && self.allows_tf32;
        (size_of::<F>() < 4 || is_tf32) && self.sizes[2] > 0
    }

    pub(super) fn extent(&self) -> Extent {
        let [rows, columns, depth] = self.sizes;
        Extent { batch: self.batch, rows, columns, rounds: depth.div_ceil(LINE_BYTES / size_of::<F>()) }
    }

    /// Whether each operand's lines run along the depth, as it is stored.
    fn are_deep(&self) -> [bool; 2] {
        [!self.transposes[0], self.transposes[1]]
    }

    fn unit_kernel(family: Family) -> Kernel {
        Self::unit(embed!("gemm_pipeline.cu")).kernel(family)
    }

    fn multiplier(&self, pipeline: Pipeline, are_deep: [bool; 2], is_aligned: bool) -> Kernel {
        Self::unit_kernel(Family::GemmPipeline { pipeline, are_deep, is_aligned, activation: self.activation as u32 })
    }

    /// Every kernel that it may take on any machine. An operand that has to be copied comes out deep.
    pub(super) fn unit_kernels(&self) -> Vec<Kernel> {
        let mut kernels = vec![Self::unit_kernel(Family::AlignLines), Self::unit_kernel(Family::AddParts)];
        for &pipeline in Pipeline::all(Target::Cuda) {
            kernels.push(self.multiplier(pipeline, self.usual_layout(Target::Cuda), self.sizes[1].is_multiple_of(4)));
        }
        kernels.push(self.multiplier(Pipeline::smallest(Target::Cuda), [true; 2], false));
        kernels
    }

    /// Whether an operand's rows are whole chunks, and the units can read them as they lie.
    fn has_chunks(&self, target: Target, side: usize) -> bool {
        let is_deep = self.are_deep()[side];
        let row = self.sizes[if is_deep { 2 } else { side }];
        let may_be_wide = size_of::<F>() == 2 && (target == Target::Cuda || side == 1);
        (row * size_of::<F>()).is_multiple_of(CHUNK_BYTES) && (is_deep || may_be_wide)
    }

    /// Which operands are deep when they are multiplied, if their buffers are aligned.
    fn usual_layout(&self, target: Target) -> [bool; 2] {
        [0, 1].map(|side| self.are_deep()[side] || !self.has_chunks(target, side))
    }

    /// # Safety
    /// The operand has the length that the sizes and its step say.
    unsafe fn chunked(
        &self,
        stream: &Stream,
        side: usize,
        operand: &GpuBuffer<F>,
        step: usize,
        copies: bool,
    ) -> Result<Chunked<F>> {
        let (lines, depth) = (self.sizes[side], self.sizes[2]);
        let is_deep = self.are_deep()[side];
        if self.has_chunks(tuning(stream).target, side) && !copies {
            return Ok(Chunked { data: operand.clone(), is_deep, pitch: if is_deep { depth } else { lines }, step });
        }
        let pitch = depth.next_multiple_of(CHUNK_BYTES / size_of::<F>());
        let matrices = if step == 0 { 1 } else { self.batch };
        let data = stream.scratch(matrices * lines * pitch)?;
        let side = tuning(stream).aligned_side;
        let blocks = matrices * lines.div_ceil(side) * pitch.div_ceil(side);
        let sizes = args![lines as u32, depth as u32, pitch as u32, is_deep];
        // SAFETY: the caller vouches for the operand, and the copy has room for each of its lines.
        unsafe { Self::unit_kernel(Family::AlignLines).launch(stream, blocks, args![&data, operand], sizes) }?;
        Ok(Chunked { data, is_deep: true, pitch, step: step.min(1) * lines * pitch })
    }

    /// # Safety
    /// As for `run_tiles`.
    pub(super) unsafe fn run_on_units(
        &self,
        stream: &Stream,
        c: &GpuBuffer<T>,
        [a, b]: [&GpuBuffer<F>; 2],
        steps: [usize; 2],
        pipeline: Pipeline,
        parts: usize,
    ) -> Result<()> {
        // Views that start anywhere are rare, so they all share one kernel.
        let is_usual = self.are_aligned(c, a, b);
        let pipeline = if is_usual { pipeline } else { Pipeline::smallest(tuning(stream).target) };
        // SAFETY: the caller vouches for the lengths.
        let [a, b] = unsafe {
            [self.chunked(stream, 0, a, steps[0], !is_usual)?, self.chunked(stream, 1, b, steps[1], !is_usual)?]
        };

        let [m, n, k] = self.sizes;
        let share = self.extent().rounds.div_ceil(parts) * (LINE_BYTES / size_of::<F>());
        let count = k.div_ceil(share);
        let quads = self.batch * m * n.div_ceil(4);
        let parts = (count > 1).then(|| stream.scratch::<T::Sum>(4 * quads * count)).transpose()?;
        let parts = parts.as_ref().map_or(&Null as &dyn KernelArg, |parts| parts);

        let multiplier = self.multiplier(pipeline, [a.is_deep, b.is_deep], is_usual && n.is_multiple_of(4));
        let (kernel, shape) = multiplier.load(stream, pipeline.tiles(self.extent()))?;
        let launch = Launch::new((shape.grid.x, 1, count as u32), shape.block).shared(shape.shared_bytes);
        let [m, n, k, share, a_pitch, b_pitch] = [m, n, k, share, a.pitch, b.pitch].map(|size| size as u32);
        let buffers: &[&dyn KernelArg] = &[c, parts, &a.data, &b.data, self.bias_argument()];
        let rest = args![m, n, k, share, a_pitch, b_pitch, a.step as u64, b.step as u64, self.alpha, self.beta];
        // SAFETY: the kernel stays inside the matrices, and there is room for every part.
        unsafe { stream.launch(&kernel, launch, &[buffers, rest].concat()) }?;
        if count == 1 {
            return Ok(());
        }
        let rest = args![m, n, self.batch as u32, count as u32, self.alpha, self.beta, self.activation as u32];
        let blocks = quads.div_ceil(tuning(stream).map_block);
        // SAFETY: it reads the parts, and stays inside C.
        unsafe { Self::unit_kernel(Family::AddParts).launch(stream, blocks, &[c, parts, self.bias_argument()], rest) }
    }
}

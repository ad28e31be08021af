//! What an adapter offers to a shader.

use gpu_lang::{Doubles, Target};

use crate::Floats;

/// Which compiler reads the WGSL. They spell optional features differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Flavour {
    /// wgpu's own, on Vulkan, Metal and DX12.
    Naga,
    /// A browser's, which holds to the standard.
    Browser,
}

/// The features and limits that a shader may rely on. Start from [`Capabilities::BASELINE`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Capabilities {
    /// Who reads the text.
    pub flavour: Flavour,
    /// The type `u16`, in storage buffers too. It spares stores of halves an atomic update.
    pub i16: bool,
    /// The type `f64`. It is used only together with `i64`, which gives a double's bits.
    pub f64: bool,
    /// The types `i64` and `u64`.
    pub i64: bool,
    /// Every operation on `atomic<u64>`.
    pub i64_atomics: bool,
    /// `atomicAdd` on `atomic<f32>` in storage buffers.
    pub float_atomics: bool,
    /// What its float arithmetic gets right unaided.
    pub floats: Floats,
    /// Whether `min` and `max` prefer a number to a NaN under fast math, as GPUs' instructions do and x86's do not.
    pub min_ignores_nan: bool,
    /// Whether it may be a program on the CPU. Such an adapter's `exp2` is rough. Without AVX-512, lavapipe's `round`
    /// and `trunc` of an `f64` also lose ties and the sign of zero, and leave anything over 2^24 as it is.
    pub is_software: bool,
    /// Subgroups and their barrier, each verified to be 32 invocations of consecutive local index.
    pub warps: bool,
    /// Whether a subgroup's barrier can order buffers as well as workgroup memory, as on Vulkan after
    /// [`order_warp_barriers`](crate::order_warp_barriers).
    pub warps_order_buffers: bool,
    /// Whether the warps have matrix units for halves, verified to share out their operands as `mma.sync` does.
    pub matrix_units: bool,
    /// Bytes of immediate data; 0 if there is none.
    pub immediate_bytes: u32,
    /// Storage buffers that a shader may bind.
    pub storage_buffers: u32,
    /// Invocations in a workgroup.
    pub invocations: u32,
    /// A workgroup's extent along each axis.
    pub workgroup_size: [u32; 3],
    /// Bytes of workgroup memory.
    pub workgroup_bytes: u32,
    /// Bytes of all an invocation's local arrays.
    pub local_bytes: u32,
}

impl Capabilities {
    /// WebGPU's default limits, and no optional feature. Either flavour reads such a shader.
    pub const BASELINE: Self = Self {
        flavour: Flavour::Naga,
        i16: false,
        f64: false,
        i64: false,
        i64_atomics: false,
        float_atomics: false,
        floats: Floats::UNKNOWN,
        min_ignores_nan: false,
        is_software: true,
        warps: false,
        warps_order_buffers: false,
        matrix_units: false,
        immediate_bytes: 0,
        storage_buffers: 8,
        invocations: 256,
        workgroup_size: [256, 256, 64],
        workgroup_bytes: 16 << 10,
        local_bytes: u32::MAX,
    };

    /// What a recent NVIDIA GPU has through wgpu and Vulkan. Such a shader's text is all that it needs.
    pub const FULL: Self = Self {
        flavour: Flavour::Naga,
        i16: true,
        f64: true,
        i64: true,
        i64_atomics: true,
        float_atomics: true,
        floats: Floats::NVIDIA,
        min_ignores_nan: true,
        is_software: false,
        warps: true,
        warps_order_buffers: true,
        matrix_units: true,
        immediate_bytes: 256,
        storage_buffers: 64,
        invocations: 1024,
        workgroup_size: [1024, 1024, 64],
        workgroup_bytes: 48 << 10,
        local_bytes: u32::MAX,
    };

    /// What to compile a [`Program`](crate::Program) for. Where there are no doubles, they are
    /// computed in software unless `doubles_as_floats`.
    pub fn target(&self, doubles_as_floats: bool) -> Target {
        let doubles = match (self.f64 && self.i64, doubles_as_floats) {
            (true, _) => Doubles::Native,
            (false, true) => Doubles::AsFloat,
            (false, false) => Doubles::Software,
        };
        let fuses_doubles = doubles != Doubles::Native || self.floats.exact_double_fma;
        let fused_fma = self.floats.fused_fma && fuses_doubles && !self.is_software;
        Target { is_gpu: true, fused_fma, doubles, threads_run_free: false, matrix_units: self.matrix_units }
    }
}

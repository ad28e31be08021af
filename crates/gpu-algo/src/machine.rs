//! What a device's size and generation decide: which of a family's kernels runs. Only on WebGPU, where nothing is
//! sealed, do they also decide which there are.

use std::cell::Cell;

use gpu_core::{DeviceInfo, Gpu, ScalarType};

use crate::tuning::Target;

thread_local! {
    static ASSUMED: Cell<Option<(Target, Machine)>> = const { Cell::new(None) };
}

/// Has the algorithms that `work` calls take the kernels of another device. Any device can run those, if slowly, so this
/// tests them on a host that lacks it.
pub fn planning_for<T>(target: Target, machine: Machine, work: impl FnOnce() -> T) -> T {
    let outer = ASSUMED.replace(Some((target, machine)));
    let result = work();
    ASSUMED.set(outer);
    result
}

/// What to plan a device's work for.
pub(crate) fn destination(gpu: &Gpu) -> (Target, Machine) {
    ASSUMED.get().unwrap_or_else(|| (Target::of(gpu.info().capabilities), Machine::of(gpu.info())))
}

/// The facts about one device by which a kernel is picked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Machine {
    /// Its multiprocessors.
    pub units: usize,
    /// The most shared memory of one block.
    pub shared_bytes: usize,
    /// Whether it has matrix units. Under CUDA they take 16-bit floats, bytes and TF32, and under WebGPU only `f16`.
    pub has_matrix_units: bool,
}

impl Default for Machine {
    /// A large GPU with nothing optional.
    fn default() -> Self {
        Self { units: 128, shared_bytes: 48 << 10, has_matrix_units: false }
    }
}

impl Machine {
    /// Those of a device.
    pub fn of(info: &DeviceInfo) -> Self {
        Self {
            units: if info.compute_units == 0 { Self::default().units } else { info.compute_units as usize },
            shared_bytes: info.limits.shared_bytes.min(info.limits.fast_shared_bytes) as usize,
            has_matrix_units: info.capabilities.matrix_units,
        }
    }

    /// Whether there are kernels for matrix units that multiply this type. CUDA has them whatever its machine.
    pub fn has_kernels_for(self, target: Target, factor: ScalarType) -> bool {
        target == Target::Cuda || (target == Target::Warps && self.has_matrix_units && factor == ScalarType::F16)
    }

    /// How many blocks with this much shared memory a multiprocessor holds. It has 1 KiB more than a block may take, and
    /// keeps as much for each.
    pub(crate) fn blocks_that_fit(self, shared_bytes: usize) -> usize {
        const RESERVED: usize = 1 << 10;
        (self.shared_bytes + RESERVED) / (shared_bytes + RESERVED)
    }
}

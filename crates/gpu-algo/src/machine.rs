//! What a device's size and generation decide: which of a family's kernels runs, and never which there are.

use gpu_core::DeviceInfo;

/// The facts about one device by which a kernel is picked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Machine {
    /// Its multiprocessors.
    pub units: usize,
    /// The most shared memory of one block.
    pub shared_bytes: usize,
    /// Whether it has matrix units that take 16-bit floats, bytes and TF32.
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
            shared_bytes: info.limits.shared_bytes as usize,
            has_matrix_units: info.capabilities.matrix_units,
        }
    }

    /// How many blocks with this much shared memory a multiprocessor holds. It has 1 KiB more than a block may take, and
    /// keeps as much for each.
    pub(crate) fn blocks_that_fit(self, shared_bytes: usize) -> usize {
        const RESERVED: usize = 1 << 10;
        (self.shared_bytes + RESERVED) / (shared_bytes + RESERVED)
    }
}

//! The checker: a device that interprets each launch, a thread at a time.
//!
//! `program` flattens a kernel's unoptimised IR. A `machine` runs it block by block: `step` carries out
//! instructions, `access` those that touch memory, and `meet` the barriers and warp operations. `order` knows
//! which accesses are ordered, `races` remembers them, and `report` puts what is wrong into words.

mod access;
mod copies;
mod device;
mod heap;
mod machine;
mod meet;
mod module;
mod notes;
mod order;
mod print;
mod program;
mod races;
mod report;
mod step;
mod word;

use gpu_core::internal::setting;
use gpu_core::{Gpu, Result};

/// Opens the checker, a device on which the wait for a launch with bugs fails with
/// [`Error::Findings`](gpu_core::Error::Findings).
///
/// ```
/// # use gpu_check::CheckOptions;
/// # use gpu_core::{Error, FindingKind, Launch, args};
/// let gpu = CheckOptions::default().open()?;
/// // SAFETY: nothing that a kernel does on the checker reaches the host's own memory.
/// unsafe {
///     let kernel = gpu.compile("__global__ void k(int* x) { x[threadIdx.x] = 1; }", "k")?;
///     kernel.launch(Launch::new(1, 32), args![&gpu.zeros::<i32>(31)?])?;
/// }
/// assert!(matches!(gpu.sync(), Err(Error::Findings(found)) if found[0].kind == FindingKind::OutOfBounds));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct CheckOptions {
    step_limit: Option<u64>,
}

impl CheckOptions {
    /// Ends a launch once one block's threads have taken this many steps together. A line of code takes some
    /// tens. The default is `GPU_CHECK_STEPS`, or else 400 million.
    #[must_use]
    pub fn step_limit(self, steps: u64) -> Self {
        Self { step_limit: Some(steps) }
    }

    /// Opens a device with its own buffers and modules.
    pub fn open(&self) -> Result<Gpu> {
        let step_limit = match self.step_limit {
            Some(steps) => steps,
            None => setting("GPU_CHECK_STEPS", "a number of steps")?.unwrap_or(400_000_000),
        };
        // SAFETY: the device does all its work at once, so it keeps every promise of order and lifetime.
        unsafe { gpu_core::internal::open(Box::new(device::Checker { heap: Default::default(), step_limit })) }
    }
}

//! Runs a kernel that was split at its grid-wide barriers, with a launch for each phase.

use std::ffi::c_void;
use std::sync::{Mutex, Weak};

use gpu_source::{Error, Launch, Phases, Result};

use crate::backend::{Extent, Function, FunctionTraits, Memory, Operation, Queue};
use crate::memory::Engine;
use crate::support::lock;

/// The kernel counts the state's bytes in 32 bits.
const MAX_STATE_BYTES: u128 = 1 << 31;

/// Hides the added parameters of such a kernel, and owns its state.
pub(super) struct PhasedFunction {
    name: String,
    function: Box<dyn Function>,
    phases: Phases,
    /// The kernel's own parameters.
    params: usize,
    /// Weak, since the engine keeps unloaded code until its work is done.
    engine: Weak<Engine>,
    /// With its size. A device that needs phases runs one launch at a time, so all can share it.
    state: Mutex<Option<(Box<dyn Memory>, usize)>>,
}

impl PhasedFunction {
    pub(super) fn new(name: &str, function: Box<dyn Function>, phases: Phases, engine: Weak<Engine>) -> Self {
        let params = function.traits().signature.map_or(0, |signature| signature.params().len() - Phases::PARAMS.len());
        Self { name: name.to_owned(), function, phases, params, engine, state: Mutex::default() }
    }

    fn state_bytes(&self, launch: &Launch) -> Result<usize> {
        let threads = u128::from(self.phases.thread_bytes) * launch.block.volume();
        let block = u128::from(self.phases.block_bytes) + u128::from(launch.shared_bytes) + threads;
        let bytes = u128::from(Phases::HEADER_BYTES) + block * launch.grid.volume();
        if bytes > MAX_STATE_BYTES {
            let problem =
                format!("its threads hold {bytes} bytes at a grid-wide sync, and the limit is {MAX_STATE_BYTES}");
            return Err(Error::InvalidLaunch { kernel: self.name.clone(), problem });
        }
        Ok(bytes as usize)
    }
}

impl Function for PhasedFunction {
    fn traits(&self) -> FunctionTraits {
        let traits = self.function.traits();
        FunctionTraits { signature: traits.signature.map(|signature| signature.truncated(self.params)), ..traits }
    }

    fn can_be_replayed(&self) -> bool {
        false
    }

    unsafe fn launch(&self, queue: Queue, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()> {
        let engine = self.engine.upgrade().ok_or(Error::Released("device"))?;
        let device = &engine.timeline.device;
        let mut launch = *launch;
        // Every record has to start at a multiple of 8 bytes.
        launch.shared_bytes = launch.shared_bytes.next_multiple_of(8);
        let bytes = self.state_bytes(&launch)?;

        let mut state = lock(&self.state);
        let mut address = match &*state {
            Some((memory, size)) if *size >= bytes => memory.address(),
            _ => {
                let mut memory = device.allocate(bytes)?;
                memory.reuse(bytes);
                state.insert((memory, bytes)).0.address()
            }
        };
        let header = Extent { address, bytes: size_of::<u32>() };
        // SAFETY: the header is the aligned start of live memory.
        unsafe { device.operate(queue, &Operation::Fill { to: header, pattern: 0, width: header.bytes }) }?;

        let mut dynamic_bytes = launch.shared_bytes;
        let mut lengths = lengths.to_vec();
        lengths.resize(self.params, usize::MAX);
        lengths.extend([bytes, usize::MAX, usize::MAX]);
        for mut phase in 0..=self.phases.barriers.unwrap_or(u32::MAX) {
            // SAFETY: the caller gives a cell for each of the kernel's own parameters.
            let mut cells = Vec::from_iter((0..self.params).map(|index| unsafe { args.add(index).read() }));
            cells.extend([(&raw mut address).cast(), (&raw mut phase).cast(), (&raw mut dynamic_bytes).cast()]);
            // SAFETY: the added cells are as `Phases` says, and the caller vouches for the rest.
            unsafe { self.function.launch(queue, &launch, cells.as_ptr(), &lengths) }?;

            if self.phases.barriers.is_none() {
                let mut next = 0u32;
                // SAFETY: both ends hold a word.
                unsafe { device.read((&raw mut next).cast(), header) }?;
                if next <= phase {
                    break;
                }
            }
        }
        Ok(())
    }
}

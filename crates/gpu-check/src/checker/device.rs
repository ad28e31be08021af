//! The checker as a backend. Work runs before the call that queues it returns.

use std::sync::Arc;

use gpu_core::backend::{
    Artifact, Callback, Compiler, CopyRoute, Device, DeviceTraits, Extent, HostMemory, Memory, Module, Operation,
    Order, Queue, Timer, WallTimer,
};
use gpu_core::internal::device_info;
use gpu_core::{Backend, Cache, DeviceInfo, Error, MemoryInfo, Result};

use super::heap::Heap;
use super::module::{Loaded, Lowering};

pub(super) struct Checker {
    pub(super) heap: Arc<Heap>,
    pub(super) step_limit: u64,
}

impl Device for Checker {
    fn info(&self) -> DeviceInfo {
        let mut info = device_info(Backend::Check, 0, "interpreter".to_owned(), "ir".to_owned(), 1);
        info.limits.shared_bytes = 256 << 10;
        info
    }

    fn traits(&self) -> DeviceTraits {
        DeviceTraits { runs_at_once: true, zeroes_memory: true, pool_bytes: 0 }
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        Err(Error::InvalidInput("the checker does not count its memory".to_owned()))
    }

    fn compiler(&self, _: &Cache) -> Result<&dyn Compiler> {
        Ok(&Lowering)
    }

    unsafe fn load(&self, artifact: &Artifact, _: &Cache) -> Result<Box<dyn Module>> {
        Ok(Box::new(Loaded::new(self, &artifact.code)?))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(self.heap.allocate(bytes)?))
    }

    unsafe fn map_foreign(&self, Extent { address, bytes }: Extent) -> Result<Option<Box<dyn Memory>>> {
        Ok(Some(Box::new(self.heap.borrow(address as usize..address as usize + bytes)?)))
    }

    fn mark_unwritten(&self, extent: Extent) {
        self.heap.lock().mark_unwritten(extent);
    }

    fn allocate_host(&self, _: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(None)
    }

    unsafe fn write(&self, runs: &[(u64, &[u8])], _: Order) -> Result<()> {
        let mut spaces = self.heap.lock();
        for &(address, run) in runs {
            spaces.overwrite(Extent { address, bytes: run.len() })?.copy_from_slice(run);
        }
        Ok(())
    }

    unsafe fn read(&self, to: *mut u8, from: Extent) -> Result<()> {
        // SAFETY: the caller vouches for the destination.
        unsafe { to.copy_from(self.heap.lock().bytes(from)?.as_ptr(), from.bytes) };
        Ok(())
    }

    unsafe fn transfer(&self, _: Queue, route: CopyRoute, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the host's end.
        unsafe {
            match route {
                CopyRoute::Upload { to, from } => {
                    self.write(&[(to, std::slice::from_raw_parts(from, bytes))], Order::AfterQueue)
                }
                CopyRoute::Download { to, from } => self.read(to, Extent { address: from, bytes }),
            }
        }
    }

    unsafe fn operate(&self, _: Queue, operation: &Operation<Extent>) -> Result<()> {
        let mut spaces = self.heap.lock();
        let mut copied_unset = None;
        let (to, pattern) = match *operation {
            Operation::Copy { to, from } => {
                copied_unset = spaces.unset(from).map(|unset| unset.to_vec());
                (to, spaces.bytes(from)?.to_vec())
            }
            Operation::Fill { to, pattern, width } => (to, pattern.to_le_bytes()[..width].to_vec()),
            Operation::Calculate { operator, out, left, right, operand, result } => {
                let mut operands = [[0; 8]; 2];
                for (bytes, from) in operands.iter_mut().zip([left, right]) {
                    bytes[..from.bytes].copy_from_slice(spaces.bytes(from)?);
                }
                (out, operator.calculate(operands, operand, result)[..result.size()].to_vec())
            }
        };
        for part in spaces.overwrite(to)?.chunks_exact_mut(pattern.len()) {
            part.copy_from_slice(&pattern);
        }
        if let (Some(unset), Some(copied)) = (spaces.unset(to), copied_unset) {
            unset.copy_from_slice(&copied);
        }
        Ok(())
    }

    fn wait(&self, _: Queue) -> Result<()> {
        Ok(())
    }

    fn when_done(&self, _: Queue, callback: Callback) {
        callback(Ok(()));
    }

    fn start_timer(&self, _: Queue) -> Result<Box<dyn Timer>> {
        Ok(Box::new(WallTimer::start()))
    }
}

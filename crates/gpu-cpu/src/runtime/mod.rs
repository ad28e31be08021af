//! The host's cores as a device. Work runs before the call that queues it returns.

mod abi;
mod bulk;
mod fence;
mod grid;
mod heap;
mod mapping;
mod memory;
mod module;
mod residents;
mod services;
mod shares;
mod stacks;
mod stall;
mod tally;
mod thread_locals;
mod trap;
mod variants;
mod workers;

use gpu_core::backend::{
    Artifact, Callback, Compiler, CopyRoute, Device, DeviceTraits, Extent, HostMemory, Interface, Memory, Module,
    Operation, Order, Queue, SealedCode, SealedLoader, SealedRole, Timer, WallTimer,
};
use gpu_core::internal::{device_info, setting};
use gpu_core::{Backend, Cache, DeviceInfo, Error, Gpu, MemoryInfo, Result};

#[cfg(feature = "jit")]
pub(crate) use self::{
    abi::{Variant, Variants},
    module::CpuModule,
    thread_locals::ThreadLocals,
    variants::{Demand, Supply, VectorModule},
    workers::set_openmp_driver,
};
use crate::{Route, Target};

/// More than any GPU offers, so that a kernel tuned for one fits.
const SHARED_BYTES: usize = 256 << 10;

/// A compiler whose output can be loaded into this process.
pub(crate) trait HostCompiler: Compiler {
    /// # Safety
    /// The code runs with the rights of the process.
    unsafe fn load(&self, artifact: &Artifact, cache: &Cache) -> Result<Box<dyn Module>>;
}

pub(crate) fn open(backend: Backend, compiler: Option<Box<dyn HostCompiler>>) -> Result<Gpu> {
    let device = CpuDevice {
        backend,
        compiler,
        heap: heap::Heap::default(),
        threads: workers::count()?,
        only_target: setting("GPU_CPU_ARCH", "text")?,
        forced: Route::forced()?,
    };
    // SAFETY: the device does all its work at once, so it keeps every promise of order and lifetime.
    unsafe { gpu_core::internal::open(Box::new(device)) }
}

struct CpuDevice {
    backend: Backend,
    compiler: Option<Box<dyn HostCompiler>>,
    heap: heap::Heap,
    threads: usize,
    only_target: Option<String>,
    forced: Option<Route>,
}

impl CpuDevice {
    fn host_compiler(&self) -> Result<&dyn HostCompiler> {
        let reason = || "it runs sealed kernels, and has no compiler".to_owned();
        self.compiler.as_deref().ok_or_else(|| Error::Unavailable { backend: self.backend, reason: reason() })
    }
}

fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

impl Device for CpuDevice {
    fn info(&self) -> DeviceInfo {
        let mut info =
            device_info(self.backend, 0, processor_name(), std::env::consts::ARCH.to_owned(), self.threads as u32);
        info.limits.shared_bytes = SHARED_BYTES as u32;
        info
    }

    fn traits(&self) -> DeviceTraits {
        DeviceTraits { runs_at_once: true, zeroes_memory: true, pool_bytes: 256 << 20 }
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        Ok(memory::info())
    }

    fn compiler(&self, _: &Cache) -> Result<&dyn Compiler> {
        Ok(self.host_compiler()?)
    }

    unsafe fn load(&self, artifact: &Artifact, cache: &Cache) -> Result<Box<dyn Module>> {
        // SAFETY: the caller vouches for the code.
        unsafe { self.host_compiler()?.load(artifact, cache) }
    }

    fn sealed_loader(&self) -> Option<&dyn SealedLoader> {
        Some(self)
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        memory::allocate(&self.heap, bytes)
    }

    unsafe fn was_overrun(&self, buffer: Extent) -> bool {
        let start = pointer(buffer.address);
        // SAFETY: the caller vouches that this is a whole buffer of ours, which has fences.
        unsafe {
            if fence::stands(start, buffer.bytes) {
                return false;
            }
            fence::raise(start, buffer.bytes);
        }
        self.heap.mend();
        true
    }

    fn allocate_host(&self, _: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(None)
    }

    unsafe fn write(&self, runs: &[(u64, &[u8])], _: Order) -> Result<()> {
        // SAFETY: the caller vouches for the destinations.
        unsafe { bulk::write(runs) };
        Ok(())
    }

    unsafe fn read(&self, to: *mut u8, from: Extent) -> Result<()> {
        // SAFETY: the caller vouches for both ends.
        unsafe { self.transfer(0, CopyRoute::Download { to, from: from.address }, from.bytes) }
    }

    unsafe fn transfer(&self, _: Queue, route: CopyRoute, bytes: usize) -> Result<()> {
        let (to, from) = match route {
            CopyRoute::Upload { to, from } => (to, from.expose_provenance() as u64),
            CopyRoute::Download { to, from } => (to.expose_provenance() as u64, from),
        };
        // SAFETY: the caller vouches for both ends, and the device's lock keeps other work off them.
        unsafe { bulk::copy(to, from, bytes) };
        Ok(())
    }

    unsafe fn operate(&self, _: Queue, operation: &Operation<Extent>) -> Result<()> {
        // SAFETY: the caller vouches for the extents, and the device's lock keeps other work off them.
        unsafe {
            match *operation {
                Operation::Copy { to, from } => bulk::copy(to.address, from.address, to.bytes),
                Operation::Fill { to, pattern, width } => bulk::fill(to, pattern, width),
                Operation::Calculate { operator, out, left, right, operand, result } => {
                    let operands = [left, right].map(|from| {
                        let mut bytes = [0; 8];
                        pointer(from.address).copy_to(bytes.as_mut_ptr(), operand.size());
                        bytes
                    });
                    pointer(out.address)
                        .copy_from(operator.calculate(operands, operand, result).as_ptr(), result.size());
                }
            }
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

impl SealedLoader for CpuDevice {
    fn rank_sealed(&self, target: &str) -> Option<u32> {
        let is_wanted = self.only_target.as_ref().is_none_or(|only| only == target);
        let rank = Target::ALL.iter().position(|known| known.name == target && known.runs_here())?;
        is_wanted.then_some(rank as u32)
    }

    unsafe fn load_sealed(&self, code: SealedCode, interface: &Interface) -> Result<Box<dyn Module>> {
        let SealedCode::Linked(describe) = code else {
            return Err(Error::InvalidInput("the sealed code is not for a CPU".to_owned()));
        };
        if let Some(forced) = self.forced.filter(|forced| forced.name() != interface.route) {
            let entry = interface.entries.first().map_or_else(String::new, |entry| entry.name.clone());
            let reason =
                format!("it took the {} route, and {} is `{}`", interface.route, Route::VARIABLE, forced.name());
            return Err(Error::NotSealed { entry: entry.clone(), reason, sealed: vec![entry] });
        }
        // SAFETY: the caller vouches that this is generated code with this interface, and it is
        // linked in, so it is never unloaded.
        unsafe {
            Ok(match interface.route == Route::Vector.name() {
                true => Box::new(variants::VectorModule::sealed(describe())?),
                false => Box::new(module::CpuModule::sealed(describe(), interface)?),
            })
        }
    }

    fn role(&self) -> SealedRole {
        if self.compiler.is_some() { SealedRole::CacheOfStateless } else { SealedRole::OnlySource }
    }
}

/// Asks the processor itself, since reading `/proc/cpuinfo` takes milliseconds on a large host.
pub(crate) fn processor_name() -> String {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::__cpuid;
        if __cpuid(0x8000_0000).eax >= 0x8000_0004 {
            let words =
                (0x8000_0002..=0x8000_0004).map(__cpuid).flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
            let bytes: Vec<_> = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
            return String::from_utf8_lossy(&bytes).trim().to_owned();
        }
    }
    format!("{} processor", std::env::consts::ARCH)
}

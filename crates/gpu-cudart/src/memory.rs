//! The device's allocations, by their addresses.

use std::collections::BTreeMap;

use gpu::{Backend, Gpu, GpuBuffer};

use crate::runtime::{Out, Place, Runtime, call, give};
use crate::status::{Outcome, Status};
use crate::streams::StreamHandle;

/// A GPU's allocations have room after them, and programs that read a little too far work there. WebGPU needs none,
/// and its limits are round numbers, as programs' sizes are.
const SLACK_BYTES: usize = 512;

#[derive(Default)]
pub(crate) struct Allocations(BTreeMap<u64, Allocation>);

pub(crate) struct Allocation {
    /// Without the slack.
    buffer: GpuBuffer,
    owner: Owner,
    /// Counts the copies and fills into it.
    pub(crate) writes: u64,
}

#[derive(Clone, Copy)]
enum Owner {
    /// The program, which allocated it there.
    Program(Place),
    /// A module, or a graph.
    Other,
}

impl Allocations {
    /// The allocation that holds an address, or ends at it, with its start.
    pub(crate) fn around(&mut self, address: u64) -> Option<(u64, &mut Allocation)> {
        let (&start, allocation) = self.0.range_mut(..=address).next_back()?;
        (address - start <= allocation.buffer.len() as u64).then_some((start, allocation))
    }

    /// The `bytes` at an address, or `None` if that is not the device's.
    pub(crate) fn view(&mut self, address: u64, bytes: usize, is_written: bool) -> Outcome<Option<GpuBuffer>> {
        let Some((start, allocation)) = self.around(address) else { return Ok(None) };
        let offset = (address - start) as usize;
        let size = allocation.buffer.len();
        if bytes > size - offset {
            let verb = if is_written { "writes" } else { "reads" };
            let what = format!("this {verb} {bytes} bytes at offset {offset} of an allocation of {size}");
            return Err(Status::INVALID_VALUE.mistake(what));
        }
        allocation.writes += u64::from(is_written);
        Ok(Some(allocation.buffer.slice(offset..offset + bytes)?))
    }

    /// The bytes from an address to the end of its allocation.
    pub(crate) fn room_at(&mut self, address: u64) -> Option<usize> {
        self.around(address).map(|(start, allocation)| allocation.buffer.len() - (address - start) as usize)
    }

    /// Makes a module's variable known by its address.
    pub(crate) fn add_variable(&mut self, buffer: &GpuBuffer) -> Outcome<u64> {
        self.add(buffer.clone(), Owner::Other)
    }

    fn add(&mut self, buffer: GpuBuffer, owner: Owner) -> Outcome<u64> {
        let address = buffer.address()?;
        self.0.entry(address).or_insert(Allocation { buffer, owner, writes: 0 });
        Ok(address)
    }

    pub(crate) fn remove_variable(&mut self, address: u64) {
        self.0.remove(&address);
    }

    pub(crate) fn free_all_of(&mut self, gpu: &Gpu) {
        self.0.retain(|_, allocation| allocation.buffer.gpu() != gpu);
    }
}

/// The checker knows a bare address only by its block, and the pool's blocks are rounded up and used again.
fn exactly(gpu: &Gpu, bytes: usize) -> Outcome<GpuBuffer> {
    let mut memory = bytemuck::try_zeroed_vec::<u8>(bytes).or(Err(Status::OUT_OF_MEMORY))?;
    let address = memory.as_mut_ptr().expose_provenance() as u64;
    // SAFETY: the buffer owns that memory from now on.
    let buffer = unsafe { gpu.adopt_address(address, bytes, memory) }?;
    gpu_core::internal::mark_unwritten(&buffer);
    Ok(buffer)
}

impl Runtime {
    pub(crate) fn allocate(&mut self, bytes: usize) -> Outcome<u64> {
        let gpu = self.gpu()?;
        let buffer = match self.backend {
            _ if bytes == 0 => return Ok(0),
            Backend::Check => exactly(&gpu, bytes)?,
            // CUDA promises nothing of new memory, but gives zeros so often that programs have come to rely on it.
            Backend::Wgsl => gpu.zeros(bytes)?,
            _ => gpu.zeros(bytes.saturating_add(SLACK_BYTES))?.slice(..bytes)?,
        };
        self.allocations.add(buffer, Owner::Program(self.place))
    }

    pub(crate) fn free(&mut self, address: u64) -> Outcome {
        match self.allocations.0.get(&address).map(|allocation| allocation.owner) {
            Some(Owner::Program(_)) => drop(self.allocations.0.remove(&address)),
            _ if address == 0 => {}
            _ => return self.free_host_block(address),
        }
        Ok(())
    }

    /// The `bytes` at an address that kernels can use, for a library's call.
    pub(crate) fn operand(&mut self, address: u64, bytes: usize) -> Outcome<GpuBuffer> {
        match self.allocations.view(address, bytes, false)? {
            Some(view) => Ok(view),
            None => self.view_of_host_block(address, bytes),
        }
    }

    pub(crate) fn report_leaks(&mut self) {
        if self.backend != Backend::Check {
            return;
        }
        let leaks = self.allocations.0.values().filter_map(|allocation| match allocation.owner {
            Owner::Program(place) => Some((place, allocation.buffer.len())),
            Owner::Other => None,
        });
        for (place, bytes) in Vec::from_iter(leaks.chain(self.host_blocks.leaks())) {
            self.find(place.error(&format!("a leak: the {bytes} bytes that were allocated here are never freed")));
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cudaMalloc(address: Out<'_, u64>, bytes: usize) -> Status {
    call(|runtime| give(address, runtime.allocate(bytes)?))
}

#[unsafe(no_mangle)]
extern "C" fn cudaFree(address: u64) -> Status {
    call(|runtime| runtime.finish_work().and_then(|()| runtime.free(address)))
}

/// Memory that a graph allocates has one address in all its launches, and stays until the program ends.
#[unsafe(no_mangle)]
extern "C" fn cudaMallocAsync(address: Out<'_, u64>, bytes: usize, stream: StreamHandle) -> Status {
    call(|runtime| {
        let is_captured = runtime.capture_of(stream)?.is_some();
        let start = runtime.allocate(bytes)?;
        if let Some(allocation) = runtime.allocations.0.get_mut(&start).filter(|_| is_captured) {
            allocation.owner = Owner::Other;
        }
        give(address, start)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaFreeAsync(address: u64, stream: StreamHandle) -> Status {
    call(|runtime| {
        let is_kept = runtime.allocations.0.get(&address).is_some_and(|it| matches!(it.owner, Owner::Other));
        if is_kept || runtime.capture_of(stream)?.is_some() { Ok(()) } else { runtime.free(address) }
    })
}

/// A `cudaPointerAttributes`.
#[repr(C)]
struct PointerAttributes {
    kind: i32,
    device: i32,
    on_device: u64,
    on_host: u64,
}

#[unsafe(no_mangle)]
extern "C" fn cudaPointerGetAttributes(attributes: Out<'_, PointerAttributes>, address: u64) -> Status {
    const UNREGISTERED: i32 = 0;
    const HOST: i32 = 1;
    const DEVICE: i32 = 2;
    const MANAGED: i32 = 3;
    call(|runtime| {
        let ordinal = runtime.allocations.around(address).map(|(_, it)| it.buffer.gpu().info().ordinal as i32);
        let (kind, device, on_device, on_host) = match (ordinal, runtime.host_blocks.is_managed(address)) {
            (Some(ordinal), _) => (DEVICE, ordinal, address, 0),
            (None, Some(is_managed)) => (if is_managed { MANAGED } else { HOST }, 0, address, address),
            (None, None) => (UNREGISTERED, -2, 0, address),
        };
        give(attributes, PointerAttributes { kind, device, on_device, on_host })
    })
}

//! Memory that the host and kernels both use: pinned, registered and managed.
//!
//! The CPU and CUDA reach it where it is. The other backends get a mirror, which is copied there before a launch that
//! is given its address, and back before that call returns.

use std::collections::BTreeMap;
use std::ptr::with_exposed_provenance_mut;

use gpu::{Backend, GpuBuffer, HostBuffer};

use crate::driver::Shared;
use crate::runtime::{Out, Place, Runtime, call, give};
use crate::status::{Outcome, Status};

#[derive(Default)]
pub(crate) struct HostBlocks {
    blocks: BTreeMap<u64, HostBlock>,
    /// The starts of those whose mirror is newer.
    away: Vec<u64>,
}

struct HostBlock {
    bytes: usize,
    is_managed: bool,
    /// Present if the program has to free it.
    allocated_at: Option<Place>,
    mirror: Option<GpuBuffer>,
    _owner: Box<dyn Send>,
}

/// Pinned memory is aligned for any vector.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(256))]
struct Aligned([u8; 256]);

impl HostBlocks {
    fn around(&mut self, address: u64) -> Option<(u64, &mut HostBlock)> {
        let (&start, block) = self.blocks.range_mut(..=address).next_back()?;
        (address - start <= block.bytes as u64).then_some((start, block))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// `None` if the address is in no block.
    pub(crate) fn is_managed(&mut self, address: u64) -> Option<bool> {
        self.around(address).map(|(_, block)| block.is_managed)
    }

    pub(crate) fn leaks(&self) -> impl Iterator<Item = (Place, usize)> {
        self.blocks.values().filter_map(|block| Some((block.allocated_at?, block.bytes)))
    }

    /// Makes a `__managed__` variable the mirror of its shadow, on any backend.
    pub(crate) fn add_variable(&mut self, shadow: u64, variable: GpuBuffer) {
        let bytes = variable.len();
        let block =
            HostBlock { bytes, is_managed: true, allocated_at: None, mirror: Some(variable), _owner: Box::new(()) };
        self.blocks.insert(shadow, block);
    }

    pub(crate) fn are_all_here(&self) -> bool {
        self.away.is_empty()
    }

    pub(crate) fn bring_back(&mut self) -> Outcome {
        for start in std::mem::take(&mut self.away) {
            if let Some(HostBlock { bytes, mirror: Some(mirror), .. }) = self.blocks.get(&start) {
                // SAFETY: the block is live, and the program is still in the call that it gave it to.
                mirror.read(unsafe { host_bytes(start, *bytes) })?;
            }
        }
        Ok(())
    }
}

/// # Safety
/// The program has given these bytes to the call.
pub(crate) unsafe fn host_bytes<'a>(address: u64, bytes: usize) -> &'a mut [u8] {
    // SAFETY: the caller vouches for them.
    unsafe { std::slice::from_raw_parts_mut(with_exposed_provenance_mut(address as usize), bytes) }
}

impl Runtime {
    /// The mirror from `address` on, with what the host has written. `None` if kernels can use that address as it is.
    pub(crate) fn mirror_at(&mut self, address: u64) -> Outcome<Option<GpuBuffer>> {
        let needs_mirrors = matches!(self.backend, Backend::Wgsl | Backend::Check);
        let gpu = self.gpu()?;
        let Some((start, block)) = self.host_blocks.around(address) else { return Ok(None) };
        let mirror = match &block.mirror {
            Some(mirror) => mirror.clone(),
            None if needs_mirrors => block.mirror.insert(gpu.scratch(block.bytes)?).clone(),
            None => return Ok(None),
        };
        if !self.host_blocks.away.contains(&start) {
            // SAFETY: the block is live.
            mirror.write(unsafe { host_bytes(start, mirror.len()) })?;
            self.host_blocks.away.push(start);
        }
        Ok(Some(mirror.slice((address - start) as usize..)?))
    }

    pub(crate) fn view_of_host_block(&mut self, address: u64, bytes: usize) -> Outcome<GpuBuffer> {
        let fits =
            self.host_blocks.around(address).is_some_and(|(start, it)| bytes <= it.bytes - (address - start) as usize);
        if !fits {
            return Err(
                Status::INVALID_VALUE.mistake(format!("the {bytes} bytes at {address:#x} are not the device's"))
            );
        }
        Ok(match self.mirror_at(address)? {
            Some(mirror) => mirror.slice(..bytes)?,
            // SAFETY: the device reaches the block, which is freed only after a wait.
            None => unsafe { self.gpu()?.view_address(address, bytes) }?,
        })
    }

    fn allocate_host_block(&mut self, bytes: usize, is_managed: bool) -> Outcome<u64> {
        let gpu = self.gpu()?;
        let (start, owner): (u64, Box<dyn Send>) = if bytes == 0 {
            return Ok(0);
        } else if is_managed && self.backend == Backend::Cuda {
            let memory = Shared::managed(&gpu, bytes).ok_or(Status::OUT_OF_MEMORY)?;
            (memory.address, Box::new(memory))
        } else {
            // The spare unit keeps one block from starting where another ends.
            let mut memory: HostBuffer<Aligned> = gpu.host_buffer(bytes / size_of::<Aligned>() + 1)?;
            (memory.as_mut_ptr().expose_provenance() as u64, Box::new(memory))
        };
        let block = HostBlock { bytes, is_managed, allocated_at: Some(self.place), mirror: None, _owner: owner };
        self.host_blocks.blocks.insert(start, block);
        Ok(start)
    }

    pub(crate) fn free_host_block(&mut self, address: u64) -> Outcome {
        self.finish_work()?;
        if address != 0 && self.host_blocks.blocks.get(&address).is_none_or(|block| block.allocated_at.is_none()) {
            let what = format!("this frees {address:#x}, which is not the start of an allocation, or was freed before");
            return Err(Status::INVALID_VALUE.mistake(what));
        }
        self.host_blocks.blocks.remove(&address);
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn cudaHostAlloc(address: Out<'_, u64>, bytes: usize, _flags: u32) -> Status {
    call(|runtime| give(address, runtime.allocate_host_block(bytes, false)?))
}

#[unsafe(no_mangle)]
extern "C" fn cudaMallocManaged(address: Out<'_, u64>, bytes: usize, _flags: u32) -> Status {
    call(|runtime| give(address, runtime.allocate_host_block(bytes, true)?))
}

#[unsafe(no_mangle)]
extern "C" fn cudaFreeHost(address: u64) -> Status {
    call(|runtime| runtime.free_host_block(address))
}

#[unsafe(no_mangle)]
extern "C" fn cudaHostRegister(address: u64, bytes: usize, _flags: u32) -> Status {
    call(|runtime| {
        Status::INVALID_VALUE.unless(address != 0 && bytes > 0)?;
        let last_before_end = runtime.host_blocks.blocks.range(..address.saturating_add(bytes as u64)).next_back();
        Status::ALREADY_REGISTERED
            .unless(last_before_end.is_none_or(|(start, it)| start + it.bytes as u64 <= address))?;
        let pinned = Shared::pinned(&runtime.gpu()?, address, bytes);
        Status::INVALID_VALUE.unless(pinned.is_some() || runtime.backend != Backend::Cuda)?;
        let block = HostBlock { bytes, is_managed: false, allocated_at: None, mirror: None, _owner: Box::new(pinned) };
        runtime.host_blocks.blocks.insert(address, block);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaHostUnregister(address: u64) -> Status {
    call(|runtime| {
        runtime.finish_work()?;
        Status::NOT_REGISTERED
            .unless(runtime.host_blocks.blocks.get(&address).is_some_and(|it| it.allocated_at.is_none()))?;
        runtime.host_blocks.blocks.remove(&address);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaHostGetDevicePointer(on_device: Out<'_, u64>, address: u64, _flags: u32) -> Status {
    call(|runtime| {
        Status::INVALID_VALUE.unless(runtime.host_blocks.around(address).is_some()).and(give(on_device, address))
    })
}

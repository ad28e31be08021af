//! Copies from another GPU's memory.

use std::collections::BTreeSet;
use std::sync::Mutex;

use cudarc::driver::sys::{self, CUdevice, CUmemAccess_flags, CUmemLocationType};
use gpu_core::Result;
use gpu_core::backend::Extent;
use gpu_core::internal::lock;

use super::api::{SUCCESS, check};
use super::context::Context;

/// The GPUs whose memory one has asked to reach.
#[derive(Default)]
pub(super) struct Peers(Mutex<BTreeSet<CUdevice>>);

impl Peers {
    /// Copies straight between the two GPUs if the driver lets them reach each other, and else through its own buffers.
    ///
    /// # Safety
    /// `to` is memory of `own` and `from` of `peer`, and no queued work uses either.
    pub(super) unsafe fn copy(&self, own: &Context, to: u64, peer: &Context, from: Extent) -> Result<()> {
        let _bound = own.bind()?;
        if peer.device != own.device && lock(&self.0).insert(peer.device) {
            ask_for_access(own, peer);
        }
        let stream = own.side_streams[0];
        // SAFETY: the caller vouches for both ends, and the wait ends the copy.
        let status = unsafe { sys::cuMemcpyPeerAsync(to, own.handle, from.address, peer.handle, from.bytes, stream) };
        check(status, "copy from another GPU").and(own.synchronize(stream))
    }
}

/// A refusal only makes copies slower. Plain memory is opened to a context, and the stream-ordered kind by its pool.
fn ask_for_access(own: &Context, peer: &Context) {
    let mut can_reach = 0;
    let mut pool = std::ptr::null_mut();
    // SAFETY: the out-pointers are valid, `own` is current, and the description is plain data.
    unsafe {
        sys::cuDeviceCanAccessPeer(&mut can_reach, own.device, peer.device);
        if can_reach == 0 {
            return;
        }
        sys::cuCtxEnablePeerAccess(peer.handle, 0);
        if sys::cuDeviceGetMemPool(&mut pool, peer.device) as u32 == SUCCESS {
            let location = sys::CUmemLocation { type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: own.device };
            let access =
                sys::CUmemAccessDesc { location, flags: CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
            sys::cuMemPoolSetAccess(pool, &access, 1);
        }
    }
}

//! Textures in the hardware's own arrays.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUaddress_mode, CUarray, CUarray_format, CUfilter_mode, CUmemorytype, CUresourcetype};
use gpu_core::backend::{Memory, NativeTexture, Texels, TextureFormat};
use gpu_core::{Addressing, Result, ScalarType, TextureLayout};

use super::api::{Shareable, check};
use super::context::Context;
use super::memory::DeviceMemory;

pub(super) struct CudaTexture {
    context: Arc<Context>,
    format: TextureFormat,
    /// Null for a flat texture, which has `memory` instead.
    array: Shareable<CUarray>,
    memory: Option<DeviceMemory>,
    /// Each is 0 until it is made.
    texture: u64,
    surface: u64,
}

/// One end of a copy.
#[derive(Clone, Copy)]
struct End {
    kind: CUmemorytype,
    host: *mut u8,
    device: u64,
    array: CUarray,
}

impl End {
    fn host(host: *mut u8) -> Self {
        Self { kind: CUmemorytype::CU_MEMORYTYPE_HOST, host, ..Self::device(0) }
    }

    fn device(device: u64) -> Self {
        Self { kind: CUmemorytype::CU_MEMORYTYPE_DEVICE, host: ptr::null_mut(), device, array: ptr::null_mut() }
    }
}

impl CudaTexture {
    pub(super) fn new(context: &Arc<Context>, format: &TextureFormat) -> Result<Self> {
        let _bound = context.bind()?;
        let array = Shareable(ptr::null_mut());
        let mut made = Self { context: context.clone(), format: *format, array, memory: None, texture: 0, surface: 0 };

        // SAFETY: all zeros are a valid description, of an array.
        let mut resource: sys::CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
        if format.options.layout == TextureLayout::Flat {
            let memory = made.memory.insert(DeviceMemory::new(context, format.bytes(), false)?);
            resource.resType = CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
            resource.res.linear.devPtr = memory.address();
            resource.res.linear.format = channel_format(format.element);
            resource.res.linear.numChannels = format.channels;
            resource.res.linear.sizeInBytes = format.bytes();
        } else {
            // SAFETY: the out-pointers and the descriptions are valid.
            unsafe {
                check(sys::cuArray3DCreate_v2(&mut made.array.0, &array_of(format)), "allocate the texture")?;
                resource.res.array.hArray = made.array.0;
                check(sys::cuSurfObjectCreate(&mut made.surface, &resource), "make the surface")?;
            }
        }
        // SAFETY: as above; a view is optional.
        let status = unsafe { sys::cuTexObjectCreate(&mut made.texture, &resource, &sampler_of(format), ptr::null()) };
        check(status, "make the texture").map(|()| made)
    }

    fn own_end(&self) -> End {
        match &self.memory {
            Some(memory) => End::device(memory.address()),
            None => End { kind: CUmemorytype::CU_MEMORYTYPE_ARRAY, array: self.array.0, ..End::device(0) },
        }
    }

    /// # Safety
    /// Both ends hold the texture's bytes, and nothing else uses them meanwhile.
    unsafe fn copy(&self, to: End, from: End) -> Result<()> {
        let row_bytes = self.format.row_bytes();
        let [_, rows, layers] = self.format.extent.map(|texels| texels.max(1) as usize);
        let copy = sys::CUDA_MEMCPY3D {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: from.kind,
            srcHost: from.host.cast(),
            srcDevice: from.device,
            srcArray: from.array,
            reserved0: ptr::null_mut(),
            srcPitch: row_bytes,
            srcHeight: rows,
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: to.kind,
            dstHost: to.host.cast(),
            dstDevice: to.device,
            dstArray: to.array,
            reserved1: ptr::null_mut(),
            dstPitch: row_bytes,
            dstHeight: rows,
            WidthInBytes: row_bytes,
            Height: rows,
            Depth: layers,
        };
        let _bound = self.context.bind()?;
        // SAFETY: the caller vouches for both ends, and the copy is over before this returns.
        check(unsafe { sys::cuMemcpy3DAsync_v2(&copy, self.context.idle_stream) }, "copy the texture")?;
        self.context.synchronize(self.context.idle_stream)
    }
}

impl NativeTexture for CudaTexture {
    fn handles(&self) -> (u64, Option<u64>) {
        (self.texture, self.memory.is_none().then_some(self.surface))
    }

    unsafe fn write(&self, from: Texels<'_>) -> Result<()> {
        let from = match from {
            Texels::Host(bytes) => End::host(bytes.as_ptr().cast_mut()),
            Texels::Device(address) => End::device(address),
        };
        // SAFETY: the caller vouches for the source, which is only read.
        unsafe { self.copy(self.own_end(), from) }
    }

    unsafe fn read(&self, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the length.
        unsafe { self.copy(End::host(to.as_mut_ptr()), self.own_end()) }
    }
}

impl Drop for CudaTexture {
    fn drop(&mut self) {
        let Self { array, texture, surface, .. } = *self;
        // SAFETY: the runtime drops a texture only once no work uses it, and each part is freed only if it was made.
        let free = move || unsafe {
            let statuses = [
                (texture != 0).then(|| sys::cuTexObjectDestroy(texture)),
                (surface != 0).then(|| sys::cuSurfObjectDestroy(surface)),
                (!array.get().is_null()).then(|| sys::cuArrayDestroy(array.get())),
            ];
            let success = sys::CUresult::CUDA_SUCCESS;
            statuses.into_iter().flatten().find(|status| *status != success).unwrap_or(success)
        };
        self.context.free_when_idle("free a texture", free);
    }
}

fn channel_format(element: ScalarType) -> CUarray_format {
    match element {
        ScalarType::U8 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
        ScalarType::U16 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16,
        ScalarType::U32 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
        ScalarType::I8 => CUarray_format::CU_AD_FORMAT_SIGNED_INT8,
        ScalarType::I16 => CUarray_format::CU_AD_FORMAT_SIGNED_INT16,
        ScalarType::I32 => CUarray_format::CU_AD_FORMAT_SIGNED_INT32,
        ScalarType::F16 => CUarray_format::CU_AD_FORMAT_HALF,
        _ => CUarray_format::CU_AD_FORMAT_FLOAT,
    }
}

fn array_of(format: &TextureFormat) -> sys::CUDA_ARRAY3D_DESCRIPTOR {
    let arrangement = match (format.options.layout, format.extent) {
        (TextureLayout::Layered, _) => sys::CUDA_ARRAY3D_LAYERED,
        (TextureLayout::Cubemap, _) => sys::CUDA_ARRAY3D_CUBEMAP,
        (_, [_, (1..), 0]) => sys::CUDA_ARRAY3D_TEXTURE_GATHER,
        _ => 0,
    };
    let [width, height, depth] = format.extent.map(|texels| texels as usize);
    sys::CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: depth,
        Format: channel_format(format.element),
        NumChannels: format.channels,
        Flags: arrangement | sys::CUDA_ARRAY3D_SURFACE_LDST,
    }
}

fn sampler_of(TextureFormat { options, .. }: &TextureFormat) -> sys::CUDA_TEXTURE_DESC {
    // SAFETY: all zeros are a valid description, which reads the nearest texel.
    let mut sampler: sys::CUDA_TEXTURE_DESC = unsafe { std::mem::zeroed() };
    sampler.addressMode = options.addressing.map(|mode| match mode {
        Addressing::Wrap => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
        Addressing::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
        Addressing::Mirror => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
        Addressing::Border => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
    });
    if options.is_linear {
        sampler.filterMode = CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
    }
    if options.has_normalized_coords {
        sampler.flags |= sys::CU_TRSF_NORMALIZED_COORDINATES;
    }
    if !options.has_normalized_values {
        sampler.flags |= sys::CU_TRSF_READ_AS_INTEGER;
    }
    sampler.borderColor = options.border_color;
    sampler
}

//! Textures and surfaces.

use std::ffi::{c_char, c_void};

use gpu::ScalarType;

use crate::boundary::{Status, create, free, guarded, invalid, required, slice_of, text_of};
use crate::device::Device;

/// Texels that a kernel reads through a `cudaTextureObject_t`, or reads and writes through a `cudaSurfaceObject_t`.
pub struct Texture(gpu::Texture);

/// Makes a texture of zeros. `dtype` is a name of numpy's, such as "uint8". `shape` has `rank` sizes, the slowest
/// first. `options` is words with commas between them, such as "channels,linear,normalized-values", or is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_texture_create(
    device: Option<&Device>,
    dtype: *const c_char,
    shape: *const usize,
    rank: usize,
    options: *const c_char,
    out: Option<&mut *mut Texture>,
) -> Status {
    create(out, || {
        // SAFETY: the caller vouches for the strings and the shape.
        let (dtype, shape, options) =
            unsafe { (text_of(dtype, "dtype")?, slice_of(shape, rank, "shape")?, text_of(options, "options")?) };
        let element = ScalarType::from_numpy_name(dtype).ok_or_else(|| invalid(format!("`{dtype}` is not a dtype")))?;
        Ok(Texture(gpu::Texture::new(&required(device, "device")?.gpu, element, shape, options.parse()?)?))
    })
}

/// The argument for a `cudaTextureObject_t`.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_texture_handle(texture: Option<&Texture>, out: Option<&mut u64>) -> Status {
    guarded(|| {
        *required(out, "out")? = required(texture, "texture")?.0.handle()?;
        Ok(())
    })
}

/// The argument for a `cudaSurfaceObject_t`.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_texture_surface(texture: Option<&Texture>, out: Option<&mut u64>) -> Status {
    guarded(|| {
        *required(out, "out")? = required(texture, "texture")?.0.surface()?.handle()?;
        Ok(())
    })
}

/// Replaces all its texels, after the work on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_texture_write(texture: Option<&Texture>, data: *const c_void, bytes: usize) -> Status {
    // SAFETY: the caller vouches for the data.
    guarded(|| Ok(required(texture, "texture")?.0.write::<u8>(unsafe { slice_of(data.cast(), bytes, "data") }?)?))
}

/// Waits for the work on it, and copies all its texels to the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_texture_read(texture: Option<&Texture>, data: *mut c_void, bytes: usize) -> Status {
    guarded(|| {
        let texels = required(texture, "texture")?.0.to_vec::<u8>()?;
        if texels.len() != bytes {
            return Err(invalid(format!("the texture has {} bytes, and `data` has {bytes}", texels.len())));
        }
        let data = required(std::ptr::NonNull::new(data.cast::<u8>()), "data")?;
        // SAFETY: the caller vouches for that many bytes.
        unsafe { data.as_ptr().copy_from_nonoverlapping(texels.as_ptr(), bytes) };
        Ok(())
    })
}

/// Frees a texture, once the work that has been queued is done.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_texture_free(texture: Option<Box<Texture>>) {
    free(texture);
}

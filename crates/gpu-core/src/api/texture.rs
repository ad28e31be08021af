//! Textures and surfaces.

use std::fmt;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use gpu_source::{Error, Kind, Result, ScalarType};

use super::{Gpu, GpuBuffer};
use crate::backend::{Access, Addressing, Memory, NativeTexture, Texels, TextureFormat, TextureLayout, TextureOptions};
use crate::launch::{Describe, Described, TEXTURE_HEADER_BYTES, Value, texture_element};
use crate::memory::{Allocation, Owner, Span};

/// Kernels count a texture's bytes in an `int`.
const MAX_BYTES: u128 = (1 << 31) - 1024;
/// CUDA's limits, which every backend keeps so that a program moves between them.
const MAX_SIDE: usize = 32_768;
const MAX_SIDE_OF_VOLUME: usize = 16_384;
const MAX_LAYERS: usize = 2048;
const MAX_FLAT_TEXELS: usize = 1 << 27;

/// Texels that a kernel reads with `tex2D` and its like. It is the argument for a `cudaTextureObject_t`.
///
/// Clones are the same texture.
#[derive(Clone)]
pub struct Texture {
    gpu: Gpu,
    format: TextureFormat,
    storage: Storage,
}

/// The same texels, as the argument for a `cudaSurfaceObject_t`, through which a kernel may also write.
#[derive(Debug, Clone)]
pub struct Surface {
    texture: Texture,
    /// The hardware's handle, if it has one.
    handle: Option<u64>,
}

#[derive(Clone)]
enum Storage {
    /// A [`Header`], and then the texels.
    Buffer(GpuBuffer),
    /// The allocation orders the work on it, and keeps it until that is done.
    Native(Arc<dyn NativeTexture>, Arc<Allocation>),
}

/// Mirrors the start of `__gpu_texture` in gpu-lang's `textures.h`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    extent: [u32; 3],
    channels: u32,
    channel_bytes: u32,
    kind: u32,
    addressing: [u32; 3],
    is_filtered: u32,
    has_unit_coordinates: u32,
    has_unit_values: u32,
    border: [f32; 4],
}

impl Header {
    fn of(TextureFormat { element, channels, extent, options }: &TextureFormat) -> Self {
        Self {
            extent: extent.map(|texels| texels.max(1)),
            channels: *channels,
            channel_bytes: element.size() as u32,
            kind: match element.kind() {
                Kind::Unsigned => 0,
                Kind::Signed => 1,
                _ => 2,
            },
            addressing: options.addressing.map(|mode| mode as u32),
            is_filtered: options.is_linear.into(),
            has_unit_coordinates: options.has_normalized_coords.into(),
            has_unit_values: options.has_normalized_values.into(),
            border: options.border_color,
        }
    }
}

/// Lets an allocation own a native texture, which has no address.
struct Owned {
    _texture: Arc<dyn NativeTexture>,
}

impl Memory for Owned {
    fn address(&self) -> u64 {
        0
    }
}

impl Texture {
    /// A texture of zeros. `shape` is that of an array in row-major order, such as `[height, width]`.
    ///
    /// An element is an integer of up to 32 bits, an `f16` or an `f32`.
    ///
    /// ```no_run
    /// # use gpu_core::{Gpu, ScalarType, Texture};
    /// # fn example(gpu: &Gpu, pixels: &[u8]) -> gpu_core::Result<()> {
    /// let options = "channels,linear,normalized-values".parse()?;
    /// let image = Texture::new(gpu, ScalarType::U8, &[480, 640, 4], options)?;
    /// image.write(pixels)?;
    /// # Ok(()) }
    /// ```
    pub fn new(gpu: &Gpu, element: ScalarType, shape: &[usize], options: TextureOptions) -> Result<Self> {
        let format = format_of(element, shape, options).map_err(|problem| {
            Error::InvalidInput(format!("a texture of {element} with the shape {shape:?} {problem}"))
        })?;
        let engine = gpu.engine();
        let Some(textures) = engine.timeline.device.textures() else {
            // Kernels read whole words.
            let buffer = gpu.zeros(TEXTURE_HEADER_BYTES + format.bytes().next_multiple_of(4))?;
            buffer.slice(..size_of::<Header>())?.write(bytemuck::bytes_of(&Header::of(&format)))?;
            return Ok(Self { gpu: gpu.clone(), format, storage: Storage::Buffer(buffer) });
        };
        let native = textures.create(&format)?;
        let owned: Box<dyn Memory> = Box::new(Owned { _texture: native.clone() });
        let allocation = Allocation::unowned(engine, Owner::Adopted(Some(owned).into()));
        let texture = Self { gpu: gpu.clone(), format, storage: Storage::Native(native, allocation) };
        texture.copy_from(&gpu.zeros::<u8>(format.bytes())?)?;
        Ok(texture)
    }

    /// The size of all its texels in bytes.
    pub fn byte_len(&self) -> usize {
        self.format.bytes()
    }

    /// Replaces all its texels, after the work that has been queued.
    pub fn write<T: Pod>(&self, texels: &[T]) -> Result<()> {
        let bytes = bytemuck::cast_slice(texels);
        self.check_length(bytes.len())?;
        match &self.storage {
            Storage::Buffer(buffer) => self.texels_in(buffer)?.write(bytes),
            // SAFETY: the length was checked, and the device is idle.
            Storage::Native(native, _) => self.when_idle(|| unsafe { native.write(Texels::Host(bytes)) }),
        }
    }

    /// Does the same from a buffer of its device. On CUDA this waits for the work that has been queued.
    pub fn copy_from<T: Pod>(&self, texels: &GpuBuffer<T>) -> Result<()> {
        self.check_length(texels.byte_len())?;
        match &self.storage {
            Storage::Buffer(buffer) => self.texels_in(buffer)?.copy_from(&texels.bytes()),
            Storage::Native(_, _) if !texels.span.is_on(self.gpu.engine()) => Err(Error::WrongDevice),
            Storage::Native(native, _) => self.when_idle(|| {
                texels.span.allocation.check_live()?;
                // SAFETY: the buffer is live and long enough, and the device is idle.
                unsafe { native.write(Texels::Device(texels.extent().address)) }
            }),
        }
    }

    /// Waits for the work on it, and copies its texels to the host.
    #[cfg(not(target_family = "wasm"))]
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let mut texels = vec![T::zeroed(); self.byte_len() / size_of::<T>().max(1)];
        let bytes = bytemuck::cast_slice_mut(&mut texels);
        self.check_length(bytes.len())?;
        match &self.storage {
            Storage::Buffer(buffer) => self.texels_in(buffer)?.read(bytes)?,
            // SAFETY: the length was checked, and the device is idle.
            Storage::Native(native, _) => self.when_idle(|| unsafe { native.read(bytes) })?,
        }
        Ok(texels)
    }

    /// The same texels as a surface. A flat texture has none.
    pub fn surface(&self) -> Result<Surface> {
        if self.format.options.layout == TextureLayout::Flat {
            return Err(Error::InvalidInput("a flat texture cannot be a surface".to_owned()));
        }
        let handle = if let Storage::Native(native, _) = &self.storage { native.handles().1 } else { None };
        Ok(Surface { texture: self.clone(), handle })
    }

    /// Its `cudaTextureObject_t`, for storing in a struct, a table or a variable. The texture has to outlive that.
    pub fn handle(&self) -> Result<u64> {
        match &self.storage {
            Storage::Buffer(buffer) => buffer.address(),
            Storage::Native(native, allocation) => {
                allocation.expose();
                Ok(native.handles().0)
            }
        }
    }

    fn texels_in(&self, buffer: &GpuBuffer) -> Result<GpuBuffer> {
        buffer.slice(TEXTURE_HEADER_BYTES..TEXTURE_HEADER_BYTES + self.byte_len())
    }

    fn check_length(&self, bytes: usize) -> Result<()> {
        let problem = || format!("the texture has {} bytes, and the texels have {bytes}", self.byte_len());
        if bytes == self.byte_len() { Ok(()) } else { Err(Error::InvalidInput(problem())) }
    }

    fn when_idle(&self, copy: impl FnOnce() -> Result<()>) -> Result<()> {
        // A browser cannot wait, and has no native textures.
        #[cfg(not(target_family = "wasm"))]
        self.gpu.sync()?;
        let _hold = self.gpu.engine().timeline.hold()?;
        copy()
    }

    /// As an argument. A native one's handle stands where a buffer's offset does, since its allocation starts at 0.
    fn described(&self, handle: Option<u64>, access: Access) -> Described<'_> {
        let (allocation, offset, bytes) = match &self.storage {
            Storage::Buffer(GpuBuffer { span: Span { allocation, offset, bytes }, .. }) => {
                (allocation, *offset, *bytes)
            }
            Storage::Native(native, allocation) => (allocation, handle.unwrap_or(native.handles().0), 0),
        };
        let element = texture_element(matches!(self.storage, Storage::Native(..)));
        Described(Value::Buffer { allocation, offset, bytes, element, declared: Some(access) })
    }
}

impl Surface {
    /// Its `cudaSurfaceObject_t`, as [`Texture::handle`] gives a texture's.
    pub fn handle(&self) -> Result<u64> {
        Ok(self.handle.unwrap_or(self.texture.handle()?))
    }
}

impl Describe for Texture {
    fn describe(&self) -> Described<'_> {
        self.described(None, Access::Read)
    }
}

impl Describe for &Texture {
    fn describe(&self) -> Described<'_> {
        (**self).describe()
    }
}

impl Describe for Surface {
    fn describe(&self) -> Described<'_> {
        self.texture.described(self.handle, Access::Write)
    }
}

impl Describe for &Surface {
    fn describe(&self) -> Described<'_> {
        (**self).describe()
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Texture").field(&self.format).finish()
    }
}

/// The error completes "a texture of ... with the shape ...".
fn format_of(element: ScalarType, shape: &[usize], mut options: TextureOptions) -> Result<TextureFormat, String> {
    let (channels, axes) = match shape.split_last().filter(|_| options.has_channels) {
        Some((&channels, axes)) => (channels, axes),
        None => (1, shape),
    };
    let (extent, limits) = match (options.layout, axes) {
        (TextureLayout::Plain, &[width]) => ([width, 0, 0], [MAX_SIDE; 3]),
        (TextureLayout::Plain, &[height, width]) => ([width, height, 0], [MAX_SIDE; 3]),
        (TextureLayout::Plain, &[depth, height, width]) => ([width, height, depth], [MAX_SIDE_OF_VOLUME; 3]),
        (TextureLayout::Plain, _) => return Err("needs one to three axes, besides one of `channels`".to_owned()),
        (TextureLayout::Layered, &[layers, width]) => ([width, 0, layers], [MAX_SIDE, MAX_SIDE, MAX_LAYERS]),
        (TextureLayout::Layered, &[layers, height, width]) => {
            ([width, height, layers], [MAX_SIDE, MAX_SIDE, MAX_LAYERS])
        }
        (TextureLayout::Layered, _) => return Err("needs an axis of layers, and one or two more".to_owned()),
        (TextureLayout::Cubemap, &[6, height, width]) if height == width => ([width, height, 6], [MAX_SIDE; 3]),
        (TextureLayout::Cubemap, _) => return Err("needs six square faces to be a cube".to_owned()),
        (TextureLayout::Flat, &[width]) => ([width, 0, 0], [MAX_FLAT_TEXELS; 3]),
        (TextureLayout::Flat, _) => return Err("needs one axis to be flat".to_owned()),
    };
    if let Some((texels, limit)) = extent.into_iter().zip(limits).find(|(texels, limit)| texels > limit) {
        return Err(format!("has {texels} texels along an axis, and the limit is {limit}"));
    }

    let is_integer = matches!(element.kind(), Kind::Signed | Kind::Unsigned);
    let bytes = shape.iter().fold(element.size() as u128, |bytes, &count| bytes * count as u128);
    let samples = options.is_linear || options.has_normalized_coords;
    let problem = match () {
        () if !(is_integer || element.kind() == Kind::Float) || element.size() > 4 => {
            "is not possible: an element is an integer of up to 32 bits, float16 or float32"
        }
        () if ![1, 2, 4].contains(&channels) => "needs 1, 2 or 4 channels",
        () if bytes == 0 => "is empty",
        () if bytes > MAX_BYTES => "is past the limit of 2 GiB",
        () if options.has_normalized_values && !(is_integer && element.size() <= 2) => {
            "cannot have `normalized-values`, which is for integers of 8 or 16 bits"
        }
        () if options.is_linear && is_integer && !options.has_normalized_values => {
            "needs `normalized-values` to be `linear`, since only floats are blended"
        }
        () if options.layout == TextureLayout::Flat && samples => "is `flat`, so it is read only by a whole index",
        () if options.border_color != [0.0; 4] && element != ScalarType::F32 => {
            "needs float32 to have a border `color`"
        }
        () => "",
    };
    if !problem.is_empty() {
        return Err(problem.to_owned());
    }

    for (mode, texels) in options.addressing.iter_mut().zip(extent) {
        let repeats = matches!(mode, Addressing::Wrap | Addressing::Mirror);
        // Hardware would blend a single row with the border above it.
        let lacks_axis = texels == 0;
        if lacks_axis || options.layout == TextureLayout::Cubemap || (repeats && !options.has_normalized_coords) {
            *mode = Addressing::Clamp;
        }
    }
    options.has_normalized_coords |= options.layout == TextureLayout::Cubemap;
    Ok(TextureFormat { element, channels: channels as u32, extent: extent.map(|texels| texels as u32), options })
}

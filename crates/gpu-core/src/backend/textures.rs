//! What describes a texture, and the trait of a device that has its own.

use std::str::FromStr;
use std::sync::Arc;

use gpu_source::{Error, Result, ScalarType};

/// How a texture's texels are arranged, and so which functions read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum TextureLayout {
    /// One to three axes, for `tex1D`, `tex2D` and `tex3D`.
    #[default]
    Plain,
    /// An axis of layers, and then one or two more, for `tex1DLayered` and `tex2DLayered`.
    Layered,
    /// Six square faces, for `texCubemap`.
    Cubemap,
    /// One axis, for `tex1Dfetch`.
    Flat,
}

/// What a coordinate outside a texture reads. The numbers are CUDA's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Addressing {
    /// The texture repeats. As in CUDA, this clamps unless the coordinates are normalised.
    Wrap = 0,
    /// The nearest edge.
    #[default]
    Clamp = 1,
    /// The texture repeats, and every second copy is reversed. This too clamps unless they are normalised.
    Mirror = 2,
    /// The border colour.
    Border = 3,
}

/// How a [`Texture`](crate::Texture) is arranged and read. The default reads the nearest texel of a plain one.
///
/// As text it is words with commas between them, such as `channels,linear,wrap`. Each field names its own.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct TextureOptions {
    /// `layered`, `cubemap` or `flat`.
    pub layout: TextureLayout,
    /// `channels`: the shape's last axis is a texel's 1, 2 or 4 channels.
    pub has_channels: bool,
    /// `wrap`, `clamp`, `mirror` or `border`, for x, y and z in turn. The last that is named goes for the rest.
    pub addressing: [Addressing; 3],
    /// `linear`: a read blends the nearest texels.
    pub is_linear: bool,
    /// `normalized-coords`: a coordinate runs from 0 to 1.
    pub has_normalized_coords: bool,
    /// `normalized-values`: integers of 8 or 16 bits are read as floats from 0 to 1, or from -1 if they are signed.
    pub has_normalized_values: bool,
    /// `color=R/G/B/A`: the border colour of a texture of `f32`.
    pub border_color: [f32; 4],
}

impl FromStr for TextureOptions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut options = Self::default();
        let mut modes = Vec::new();
        for word in text.split(',').map(str::trim).filter(|word| !word.is_empty()) {
            match word {
                "layered" => options.layout = TextureLayout::Layered,
                "cubemap" => options.layout = TextureLayout::Cubemap,
                "flat" => options.layout = TextureLayout::Flat,
                "channels" => options.has_channels = true,
                "wrap" => modes.push(Addressing::Wrap),
                "clamp" => modes.push(Addressing::Clamp),
                "mirror" => modes.push(Addressing::Mirror),
                "border" => modes.push(Addressing::Border),
                "linear" => options.is_linear = true,
                "normalized-coords" => options.has_normalized_coords = true,
                "normalized-values" => options.has_normalized_values = true,
                _ => options.border_color = color(word).ok_or_else(|| unknown_option(word))?,
            }
        }
        if modes.len() > options.addressing.len() {
            return Err(Error::InvalidInput(format!("a texture has three address modes at most, not {}", modes.len())));
        }
        for (axis, mode) in modes.into_iter().enumerate() {
            options.addressing[axis..].fill(mode);
        }
        Ok(options)
    }
}

fn color(word: &str) -> Option<[f32; 4]> {
    let parts: Option<Vec<f32>> = word.strip_prefix("color=")?.split('/').map(|part| part.parse().ok()).collect();
    parts?.try_into().ok()
}

fn unknown_option(word: &str) -> Error {
    Error::InvalidInput(format!(
        "`{word}` is not an option of a texture; those are layered, cubemap, flat, channels, wrap, clamp, mirror, \
         border, linear, normalized-coords, normalized-values and color=R/G/B/A"
    ))
}

/// A texture's description, once it is known to be valid.
#[derive(Debug, Clone, Copy)]
pub struct TextureFormat {
    /// The type of a channel.
    pub element: ScalarType,
    /// 1, 2 or 4.
    pub channels: u32,
    /// The width, height and depth, with 0 for one that it lacks. Layers and faces count as depth.
    pub extent: [u32; 3],
    /// With only the address modes that take effect.
    pub options: TextureOptions,
}

impl TextureFormat {
    /// The bytes of a row.
    pub fn row_bytes(&self) -> usize {
        self.extent[0] as usize * self.channels as usize * self.element.size()
    }

    /// The bytes of all its texels.
    pub fn bytes(&self) -> usize {
        self.row_bytes() * self.extent[1].max(1) as usize * self.extent[2].max(1) as usize
    }
}

/// A device whose hardware reads textures. On any other, kernels read them from a buffer.
pub trait Textures: Send + Sync {
    /// A texture whose texels may hold anything.
    fn create(&self, format: &TextureFormat) -> Result<Arc<dyn NativeTexture>>;
}

/// Where a texture is copied from.
#[derive(Debug, Clone, Copy)]
pub enum Texels<'a> {
    /// The host's memory.
    Host(&'a [u8]),
    /// This address on the device.
    Device(u64),
}

/// A texture of such a device. It is dropped as [`Memory`](super::Memory) is.
pub trait NativeTexture: Send + Sync {
    /// What a kernel takes it as: a texture object, and a surface object unless it is flat.
    fn handles(&self) -> (u64, Option<u64>);

    /// Replaces its texels, and is done on return.
    ///
    /// # Safety
    /// `from` has as many bytes as it does, and no queued work uses either.
    unsafe fn write(&self, from: Texels<'_>) -> Result<()>;

    /// Copies its texels to the host.
    ///
    /// # Safety
    /// `to` has as many bytes as it does, and no queued work writes it.
    unsafe fn read(&self, to: &mut [u8]) -> Result<()>;
}

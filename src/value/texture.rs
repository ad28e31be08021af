//! Values such as `texture,linear,wrap:FILE.npy` and `surface:FILE.npy`.

use std::ffi::OsStr;

use anyhow::{Context, Result};
use gpu::{Gpu, KernelArg, ScalarType, Surface, Texture};

use crate::npy::{Layout, Location};

/// A texture that was read from a file.
#[derive(Clone)]
pub struct GivenTexture {
    pub texture: Texture,
    /// Present if it was given as a surface.
    surface: Option<Surface>,
    /// The dtype and shape that it came in.
    pub layout: Layout,
}

impl GivenTexture {
    /// Reads the value that is given to `name`, if it has that form.
    pub fn parse(gpu: &Gpu, name: &str, given: &OsStr) -> Result<Option<Self>> {
        let Some((words, file)) = split(given) else { return Ok(None) };
        let (kind, options) = words.split_once(',').unwrap_or((words, ""));
        let array = Location::parse(file.as_ref()).read(name).with_context(|| file.to_owned())?;
        let dtype = array.layout.dtype_name();
        let element = ScalarType::from_numpy_name(&dtype).with_context(|| format!("a texture cannot hold {dtype}"))?;
        let shape = Vec::from_iter(array.layout.shape().iter().map(|&size| size as usize));
        let texture = Texture::new(gpu, element, &shape, options.parse()?)?;
        texture.write(&array.bytes)?;
        let surface = (kind == "surface").then(|| texture.surface()).transpose()?;
        Ok(Some(Self { texture, surface, layout: array.layout }))
    }

    pub fn as_arg(&self) -> Box<dyn KernelArg + '_> {
        match &self.surface {
            Some(surface) => Box::new(surface),
            None => Box::new(&self.texture),
        }
    }

    pub fn handle(&self) -> gpu::Result<u64> {
        self.surface.as_ref().map_or_else(|| self.texture.handle(), Surface::handle)
    }
}

/// The words before the colon, and the file after it.
pub fn split(given: &OsStr) -> Option<(&str, &str)> {
    let (words, file) = given.to_str()?.split_once(':')?;
    matches!(words.split(',').next(), Some("texture" | "surface")).then_some((words, file))
}

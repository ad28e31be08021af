//! Textures and surfaces.

use gpu::{Gpu, KernelArg};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::buffer::{Buffer, Element, with_bytes};
use crate::calls::call_on;
use crate::device::Device;
use crate::errors::{ArgumentError, exception};

/// A texture, or the same as a surface.
#[pyclass(frozen, module = "gpu_rt._native")]
pub struct Texture {
    gpu: Gpu,
    texture: gpu::Texture,
    surface: Option<gpu::Surface>,
}

impl Texture {
    pub fn as_argument(&self) -> &dyn KernelArg {
        match &self.surface {
            Some(surface) => surface,
            None => &self.texture,
        }
    }
}

#[pymethods]
impl Texture {
    #[new]
    fn new(py: Python<'_>, device: &Device, element: Element, shape: Vec<usize>, options: &str) -> PyResult<Self> {
        let Element::Scalar(element) = element else {
            return Err(ArgumentError::new_err(format!("a texture cannot hold the dtype {}", element.descr())));
        };
        let gpu = device.gpu.clone();
        let texture = call_on(py, &gpu, || Ok(gpu::Texture::new(&gpu, element, &shape, options.parse()?)?))?;
        Ok(Self { gpu, texture, surface: None })
    }

    fn surface(&self) -> PyResult<Self> {
        let surface = Some(self.texture.surface().map_err(exception)?);
        Ok(Self { gpu: self.gpu.clone(), texture: self.texture.clone(), surface })
    }

    #[getter]
    fn handle(&self) -> PyResult<u64> {
        self.surface.as_ref().map_or_else(|| self.texture.handle(), gpu::Surface::handle).map_err(exception)
    }

    fn write(&self, py: Python<'_>, bytes: PyBuffer<u8>) -> PyResult<()> {
        with_bytes(py, &bytes, |bytes| Ok(self.texture.write(bytes)?))
    }

    fn copy_from(&self, py: Python<'_>, buffer: &Buffer) -> PyResult<()> {
        let memory = buffer.memory(py)?;
        call_on(py, &self.gpu, || Ok(self.texture.copy_from(memory)?))
    }

    fn read(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        call_on(py, &self.gpu, || Ok(self.texture.to_vec()?))
    }
}

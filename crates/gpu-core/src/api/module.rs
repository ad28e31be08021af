//! Loaded code: its kernels and its variables.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use gpu_source::{Result, Type};

use super::{Gpu, GpuBuffer, GpuKernel};
use crate::backend::Placement;
use crate::code::{Loaded, Origin};
use crate::launch::{Kernel, check_elements};
use crate::memory::{Allocation, Owner, Span};

/// Kernels that were compiled together, and the `__device__` and `__constant__` variables they share.
///
/// Each module has its own copy of the variables, even where two came from one source.
#[derive(Clone)]
pub struct GpuModule {
    loaded: Arc<Loaded>,
    gpu: Gpu,
    origin: Origin,
}

impl GpuModule {
    pub(crate) fn new(gpu: &Gpu, loaded: Arc<Loaded>, origin: Origin) -> Self {
        Self { gpu: gpu.clone(), loaded, origin }
    }

    /// The device that it is loaded on.
    #[inline]
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Where the request that returned this handle found the code.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Whether nothing had to be compiled for this handle, nor since for the shape of a launch.
    pub fn is_cached(&self) -> bool {
        self.origin != Origin::Compiled && !self.loaded.has_compiled_variants()
    }

    /// How the code was made: `nvrtc`, `vector`, `shim`, `wgsl` or `binary`.
    pub fn route(&self) -> &str {
        &self.loaded.interface.route
    }

    /// What the author should know although the source compiled, such as a header that was skipped.
    pub fn warnings(&self) -> &[String] {
        &self.loaded.interface.warnings
    }

    /// The kernel called `name`: an entry that was compiled, or a symbol of a loaded binary.
    pub fn kernel(&self, name: &str) -> Result<GpuKernel> {
        let kernel = Kernel { entry: self.loaded.entry(name)?, loaded: self.loaded.clone() };
        Ok(GpuKernel { kernel, module: self.clone() })
    }

    /// A view of the variable called `name`, such as `taps` or `ns::gain`, as elements of type `T`.
    pub fn symbol<T: Pod>(&self, name: &str) -> Result<GpuBuffer<T>> {
        let (Placement { address, bytes, .. }, element) = self.loaded.variable(name)?;
        if let Some(element) = element {
            check_elements::<T>(name, element)?;
        }
        let owner =
            Owner::Module { module: self.loaded.clone(), read_only: element.is_some_and(|element| element.is_const) };
        let span = Span::new(Allocation::unowned(self.gpu.engine(), owner), address, bytes);
        GpuBuffer::<u8>::new(&self.gpu, span).cast()
    }

    /// The type of the variable called `name`, or of its elements if it is an array.
    /// A loaded binary does not record it.
    pub fn symbol_type(&self, name: &str) -> Result<Option<Type>> {
        Ok(self.loaded.variable(name)?.1)
    }

    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn writable_variables(&self) -> Result<Vec<GpuBuffer>> {
        let all = self.loaded.interface.variables.iter().map(|variable| self.symbol::<u8>(&variable.name));
        let mut variables = all.collect::<Result<Vec<_>>>()?;
        variables.retain(|variable| !variable.span.allocation.is_read_only());
        Ok(variables)
    }

    /// Unloads the code as soon as the queued work is done. Using any of its kernels or variables
    /// afterwards is an error, and the next request for it starts with fresh variables.
    pub fn release(&self) -> Result<()> {
        let timeline = self.gpu.timeline();
        let _hold = timeline.hold()?;
        self.loaded.unload();
        Ok(())
    }
}

impl fmt::Debug for GpuModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.loaded.interface.entries.iter().map(|entry| &entry.name).collect();
        write!(f, "GpuModule({names:?})")
    }
}

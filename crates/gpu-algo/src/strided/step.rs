//! A planned operation, as a kernel and its arguments.

use gpu_core::{ByValue, GpuBuffer, KernelArg, Launch, Manifest, Source};

use super::{Fault, Target};

/// A kernel for one kind of device. Its text has only this crate's own words and numbers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub(super) instance: crate::kernel::Kernel,
    pub(super) target: Target,
}

impl Kernel {
    /// What it is compiled from.
    pub fn source(&self) -> Source {
        // Only a power of mixed types uses a double, and a device that has none may round it.
        self.instance.source(self.target.tuning()).doubles_as_floats(true)
    }

    /// Its name in that source.
    pub fn entry(&self) -> String {
        self.instance.entry()
    }

    /// Adds it to a list of kernels to seal.
    pub fn add_to(&self, manifest: &mut Manifest) {
        self.instance.add_to(manifest, self.source(), self.target.tuning());
    }
}

/// One launch. It stays inside its buffers if each has the elements that its [`Operand`](super::Operand) says.
#[derive(Debug, Clone)]
pub struct Step {
    /// What is launched.
    pub kernel: Kernel,
    /// The kernel that the same operation takes at other sizes, if there is one.
    pub alternative: Option<Kernel>,
    /// Its grid and block.
    pub launch: Launch,
    /// Whether these sizes leave it nothing to do, so that it must not be launched.
    pub is_idle: bool,
    /// The caller's number for each buffer. It writes the first, which overlaps none of the others.
    pub buffers: Vec<usize>,
    /// What each of its flags means, once it has set that.
    pub faults: Vec<Fault>,
    /// The structs that come before the buffers among its arguments.
    pub(super) values: Vec<Vec<u32>>,
}

impl Step {
    /// An idle step with the [alternative](Self::alternative) kernel, from which that can be prepared.
    pub fn with_alternative(&self) -> Option<Self> {
        let kernel = self.alternative.clone()?;
        let launch = Launch::new(1, kernel.instance.threads(kernel.target.tuning()));
        Some(Self { kernel, alternative: Some(self.kernel.clone()), launch, is_idle: true, ..self.clone() })
    }

    /// Calls `call` with the arguments. `flags` has an element for each fault, and is `None` if there are none.
    pub fn with_arguments<'a, T>(
        &self,
        buffer: impl Fn(usize) -> &'a GpuBuffer,
        flags: Option<&GpuBuffer<u32>>,
        call: impl FnOnce(&[&dyn KernelArg]) -> T,
    ) -> T {
        let values: Vec<_> = self.values.iter().map(|words| ByValue(bytemuck::cast_slice(words))).collect();
        let mut arguments: Vec<&dyn KernelArg> = values.iter().map(|value| value as _).collect();
        arguments.extend(self.buffers.iter().map(|&number| buffer(number) as &dyn KernelArg));
        arguments.extend(flags.map(|flags| flags as &dyn KernelArg));
        call(&arguments)
    }
}

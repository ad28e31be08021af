//! The kernel that `gpu run` runs, checked or not.

use gpu::{
    CheckedKernel, CompileChecked, Gpu, GpuBuffer, GpuKernel, KernelArg, Launch, Result, Signature, Source, Type,
};

pub enum Kernel {
    Plain(GpuKernel),
    Checked(CheckedKernel),
}

impl Kernel {
    pub fn compile(gpu: &Gpu, source: &Source, entry: &str, is_checked: bool) -> Result<Self> {
        match is_checked {
            true => gpu.compile_checked(source, entry).map(Self::Checked),
            // SAFETY: the user asked for this file to be run.
            false => unsafe { gpu.compile(source, entry) }.map(Self::Plain),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Plain(kernel) => kernel.name(),
            Self::Checked(kernel) => kernel.name(),
        }
    }

    pub fn signature(&self) -> Result<&Signature> {
        match self {
            Self::Plain(kernel) => kernel.signature(),
            Self::Checked(kernel) => Ok(kernel.signature()),
        }
    }

    pub fn warnings(&self) -> &[String] {
        match self {
            Self::Plain(kernel) => kernel.module().warnings(),
            Self::Checked(kernel) => kernel.warnings(),
        }
    }

    pub fn route(&self) -> &str {
        if let Self::Plain(kernel) = self { kernel.module().route() } else { "checked" }
    }

    pub fn is_cached(&self) -> bool {
        matches!(self, Self::Plain(kernel) if kernel.module().is_cached())
    }

    /// A variable, and its type where that is known.
    pub fn symbol(&self, name: &str) -> Result<(GpuBuffer, Option<Type>)> {
        match self {
            Self::Plain(kernel) => Ok((kernel.module().symbol(name)?, kernel.module().symbol_type(name)?)),
            Self::Checked(kernel) => Ok((kernel.symbol(name)?, Some(kernel.symbol_type(name)?))),
        }
    }

    /// Returns the lines that are guarded.
    pub fn prepare(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<Vec<String>> {
        match self {
            Self::Plain(kernel) => kernel.prepare(launch, args).map(|()| Vec::new()),
            Self::Checked(kernel) => kernel.prepare(launch, args),
        }
    }

    pub fn launch(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<()> {
        match self {
            // SAFETY: whether the kernel stays inside its buffers is the user's to know.
            Self::Plain(kernel) => unsafe { kernel.launch(launch, args) },
            Self::Checked(kernel) => kernel.launch(launch, args),
        }
    }
}

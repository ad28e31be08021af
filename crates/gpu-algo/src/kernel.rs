//! Names the library's kernels, and launches them through the public API.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{LazyLock, PoisonError, RwLock};

use gpu_core::{Error, GpuBuffer, GpuKernel, KernelArg, Launch, Result, Source, Stream, args};

use crate::tuning::{Target, Tuning};
use crate::{Element, Operator};

/// A file of `kernels/`: its name and its text.
pub(crate) type File = (&'static str, &'static str);

macro_rules! file {
    ($name:literal) => {
        ($name, include_str!(concat!("../kernels/", $name)))
    };
}
pub(crate) use file as embed;

const HEADERS: [File; 6] = [
    embed!("common.cuh"),
    embed!("epilogue.cuh"),
    embed!("map.cuh"),
    embed!("reduce.cuh"),
    embed!("scan.cuh"),
    embed!("segments.cuh"),
];

/// A file, with what its `T`, `U` and `Chosen` stand for.
#[derive(Clone)]
pub(crate) struct Unit {
    file: File,
    types: [&'static str; 2],
    operator: Operator,
    /// Further headers, for a caller's expression.
    extra: Vec<(&'static str, String)>,
}

/// An instance of a kernel template.
#[derive(Clone)]
pub(crate) struct Kernel {
    pub(crate) unit: Unit,
    template: &'static str,
    arguments: Cow<'static, str>,
}

pub(crate) fn tuning(stream: &Stream) -> &'static Tuning {
    tuning_of(Target::of(stream.gpu().info().capabilities))
}

pub(crate) fn tuning_of(target: Target) -> &'static Tuning {
    static ALL: LazyLock<[Tuning; 4]> =
        LazyLock::new(|| [Target::Cuda, Target::Warps, Target::Baseline, Target::Host].map(Tuning::of));
    &ALL[target as usize]
}

impl Unit {
    pub(crate) fn of<T: Element>(file: File) -> Self {
        Self { file, types: [T::NAME, "unsigned"], operator: Operator::Sum, extra: Vec::new() }
    }

    pub(crate) fn and<U: Element>(self) -> Self {
        Self { types: [self.types[0], U::NAME], ..self }
    }

    pub(crate) fn with(self, operator: Operator) -> Self {
        Self { operator, ..self }
    }

    pub(crate) fn including(self, extra: Vec<(&'static str, String)>) -> Self {
        Self { extra, ..self }
    }

    /// `arguments` are the template's, and empty for a plain kernel.
    pub(crate) fn kernel(&self, template: &'static str, arguments: impl Into<Cow<'static, str>>) -> Kernel {
        Kernel { unit: self.clone(), template, arguments: arguments.into() }
    }

    /// Sources are kept, since one that is kept is hashed only once.
    pub(crate) fn source(&self, tuning: &Tuning) -> Source {
        type Key = (&'static str, [&'static str; 2], Operator, Target);
        static KNOWN: LazyLock<RwLock<HashMap<Key, Source>>> = LazyLock::new(RwLock::default);
        let key = (self.file.0, self.types, self.operator, tuning.target);
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        let source = known.unwrap_or_else(|| {
            let operator = match self.operator {
                Operator::Sum => "Sum",
                Operator::Min => "Least",
                Operator::Max => "Most",
            };
            let source = Source::new(self.file.1).named(self.file.0).header("settings.h", tuning.defines());
            let source = HEADERS.into_iter().fold(source, |source, (name, text)| source.header(name, text));
            let source = source
                .define("ELEMENT", self.types[0])
                .define("OTHER_ELEMENT", self.types[1])
                .define("OPERATOR", operator);
            KNOWN.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(source).clone()
        });
        self.extra.iter().fold(source, |source, (name, text)| source.header(name, text))
    }
}

impl Kernel {
    pub(crate) fn entry(&self) -> String {
        if self.arguments.is_empty() {
            self.template.to_owned()
        } else {
            format!("{}<{}>", self.template, self.arguments)
        }
    }

    /// The threads that its blocks are written for.
    pub(crate) fn block(&self, tuning: &Tuning) -> u32 {
        let threads = match self.template {
            "map" | "each" => tuning.map_block,
            "reduce" | "conclude" => tuning.reduce_block,
            "scan_totals" | "scan_shares" | "scan_at_once" => tuning.scan_block,
            "reduce_segments" | "add_carries" | "expand" => tuning.segment_block,
            "count_digits" | "move_keys" => tuning.sort_block,
            "histogram" => tuning.histogram_block,
            "pack" | "multiply_panels" => tuning.panel_columns,
            _ => crate::gemm::THREADS,
        };
        threads as u32
    }

    /// The kernel on the stream's device, with the shape for a number of blocks.
    pub(crate) fn load(&self, stream: &Stream, blocks: usize) -> Result<(GpuKernel, Launch)> {
        let (gpu, tuning) = (stream.gpu(), tuning(stream));
        if self.unit.types.contains(&"double") && !gpu.info().capabilities.doubles {
            return Err(Error::InvalidInput(
                "this WebGPU device has no doubles, so it cannot calculate with f64".to_owned(),
            ));
        }
        // SAFETY: the source is our own, but for an expression, whose maker has vouched for it.
        let kernel = unsafe { compile(gpu, self.unit.source(tuning), &self.entry()) }?;
        Ok((kernel, Launch::new(u32::try_from(blocks).unwrap_or(u32::MAX), self.block(tuning))))
    }

    /// # Safety
    /// With these arguments, `blocks` blocks of the kernel stay inside their buffers, whatever those hold.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        blocks: usize,
        own: &[&dyn KernelArg],
        jobs: &[&dyn KernelArg],
    ) -> Result<()> {
        let (kernel, shape) = self.load(stream, blocks)?;
        // SAFETY: the caller vouches for the arguments.
        unsafe { stream.launch(&kernel, shape, &[own, jobs].concat()) }
    }

    /// Launches an instance of `map`.
    ///
    /// # Safety
    /// The job's `load` stays inside its buffers for every index of `out`.
    pub(crate) unsafe fn map<T: Element>(
        &self,
        stream: &Stream,
        out: &GpuBuffer<T>,
        jobs: &[&dyn KernelArg],
    ) -> Result<()> {
        let tile = tuning(stream).map_block * tuning(stream).map_items;
        // SAFETY: the kernel writes just `out`, and the caller vouches for the job.
        unsafe { self.launch(stream, out.len().div_ceil(tile), args![out, out.len() as u64], jobs) }
    }

    /// Launches an instance of `each`.
    ///
    /// # Safety
    /// The job's `apply` stays inside its buffers for every index below `len`.
    pub(crate) unsafe fn each(&self, stream: &Stream, len: usize, jobs: &[&dyn KernelArg]) -> Result<()> {
        // SAFETY: the caller vouches for the job.
        unsafe { self.launch(stream, len.div_ceil(tuning(stream).map_block), args![len as u64], jobs) }
    }
}

/// # Safety
/// The source is trusted.
#[cfg(not(target_family = "wasm"))]
unsafe fn compile(gpu: &gpu_core::Gpu, source: Source, entry: &str) -> Result<GpuKernel> {
    // SAFETY: the caller vouches for the source.
    unsafe { gpu.compile(source, entry) }
}

/// A browser has no threads to compile on, so there the future is ready at once.
///
/// # Safety
/// The source is trusted.
#[cfg(target_family = "wasm")]
unsafe fn compile(gpu: &gpu_core::Gpu, source: Source, entry: &str) -> Result<GpuKernel> {
    use std::task::{Context, Poll, Waker};
    // SAFETY: the caller vouches for the source.
    match std::pin::pin!(unsafe { gpu.compile_async(source, entry) }).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(kernel) => kernel,
        Poll::Pending => Err(Error::System("a kernel could not be compiled without waiting".to_owned())),
    }
}

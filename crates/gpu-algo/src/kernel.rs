//! Names the library's kernels, and launches them through the public API.

use std::collections::HashMap;
use std::sync::{LazyLock, PoisonError, RwLock};

use gpu_core::{
    Dim3, GpuBuffer, GpuKernel, HasScalarType, KernelArg, Launch, Manifest, Result, ScalarType, Source, Stream, args,
};

use crate::family::Family;
use crate::tuning::{Target, Tuning};
use crate::{Element, Operator};

/// A file of `kernels/`: its name and its text.
pub(crate) type File = (&'static str, &'static str);

macro_rules! file {
    ($name:literal) => {
        ($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name)))
    };
}
pub(crate) use file as embed;

const HEADERS: &[File] = &[
    embed!("collectives.cuh"),
    embed!("common.cuh"),
    embed!("dense.cuh"),
    embed!("folds.cuh"),
    embed!("functions.cuh"),
    embed!("gemm.cuh"),
    embed!("map.cuh"),
    embed!("product/codes.cuh"),
    embed!("product/panels.cuh"),
    embed!("product/pipeline.cuh"),
    embed!("product/product.cuh"),
    embed!("product/relay.cuh"),
    embed!("product/rows.cuh"),
    embed!("product/slices.cuh"),
    embed!("product/strips.cuh"),
    embed!("product/tiles.cuh"),
    embed!("reduce.cuh"),
    embed!("routines/activations.cuh"),
    embed!("scan.cuh"),
    embed!("segments.cuh"),
    embed!("strided/attention.cu"),
    embed!("strided/attention.cuh"),
    embed!("strided/operation.cuh"),
    embed!("units/instructions.cuh"),
    embed!("units/staging.cuh"),
    embed!("units/warp_groups.cuh"),
];

/// A file, with what its `T`, `U` and `Chosen` stand for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Unit {
    file: File,
    types: [ScalarType; 2],
    operator: Operator,
    /// Generated headers.
    extra: Vec<(&'static str, String)>,
}

/// An instance of a kernel template.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Kernel {
    unit: Unit,
    family: Family,
}

pub(crate) fn tuning(stream: &Stream) -> &'static Tuning {
    crate::machine::destination(stream.gpu()).0.tuning()
}

/// The headers that declare these types. They take a while to compile.
pub(crate) fn includes_for(types: &[ScalarType]) -> String {
    let headers = [(ScalarType::F16, "#include <cuda_fp16.h>\n"), (ScalarType::BF16, "#include <cuda_bf16.h>\n")];
    headers.into_iter().filter(|(ty, _)| types.contains(ty)).map(|(_, line)| line).collect()
}

impl Unit {
    pub(crate) fn of<T: HasScalarType>(file: File) -> Self {
        Self { file, types: [T::TYPE, ScalarType::U32], operator: Operator::Sum, extra: Vec::new() }
    }

    /// A file that has no use for `T`.
    pub(crate) fn untyped(file: File) -> Self {
        Self::of::<u32>(file)
    }

    pub(crate) fn and<U: HasScalarType>(self) -> Self {
        Self { types: [self.types[0], U::TYPE], ..self }
    }

    pub(crate) fn with(self, operator: Operator) -> Self {
        Self { operator, ..self }
    }

    pub(crate) fn including(self, extra: Vec<(&'static str, String)>) -> Self {
        Self { extra, ..self }
    }

    pub(crate) fn kernel(&self, family: Family) -> Kernel {
        Kernel { unit: self.clone(), family }
    }

    /// Sources are kept, since one that is kept is hashed only once.
    fn source(&self, tuning: &Tuning) -> Source {
        type Key = (&'static str, [ScalarType; 2], Operator, Target);
        static KNOWN: LazyLock<RwLock<HashMap<Key, Source>>> = LazyLock::new(RwLock::default);
        let key = (self.file.0, self.types, self.operator, tuning.target);
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        let source = known.unwrap_or_else(|| {
            let operator = match self.operator {
                Operator::Sum => "Sum",
                Operator::Min => "Min",
                Operator::Max => "Max",
            };
            let settings = tuning.defines() + &includes_for(&self.types);
            let source = Source::new(self.file.1).named(self.file.0).header("settings.h", settings);
            let others = HEADERS.iter().filter(|header| header.0 != self.file.0);
            let source = others.fold(source, |source, &(name, text)| source.header(name, text));
            let source = source
                .define("ELEMENT", self.types[0].cpp_name())
                .define("OTHER_ELEMENT", self.types[1].cpp_name())
                .define("OPERATOR", operator);
            KNOWN.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(source).clone()
        });
        self.extra.iter().fold(source, |source, (name, text)| source.header(name, text))
    }
}

impl Kernel {
    pub(crate) fn entry(&self) -> String {
        self.family.to_string()
    }

    pub(crate) fn source(&self, tuning: &Tuning) -> Source {
        self.unit.source(tuning)
    }

    /// The threads that its blocks are written for.
    pub(crate) fn threads(&self, tuning: &Tuning) -> u32 {
        self.family.threads(tuning) as u32
    }

    /// Its launch with this grid.
    pub(crate) fn shape(&self, grid: impl Into<Dim3>, tuning: &Tuning) -> Launch {
        Launch::new(grid, self.threads(tuning)).shared(self.family.shared_bytes() as u32)
    }

    /// Lists it, with its source and its shape of block, for sealing.
    pub(crate) fn add_to(&self, manifest: &mut Manifest, source: Source, tuning: &Tuning) {
        let entry = self.entry();
        manifest.add(source, &[&entry]);
        manifest.add_block(&entry, self.threads(tuning));
    }

    /// The kernel on the stream's device, with the shape for a number of blocks.
    pub(crate) fn load(&self, stream: &Stream, blocks: usize) -> Result<(GpuKernel, Launch)> {
        let gpu = stream.gpu();
        let tuning = tuning(stream);
        // SAFETY: the source is our own, but for an expression, whose maker has vouched for it.
        let kernel = unsafe { compile(gpu, self.unit.source(tuning), &self.entry()) }?;
        Ok((kernel, self.shape(u32::try_from(blocks).unwrap_or(u32::MAX), tuning)))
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
pub(crate) unsafe fn compile(gpu: &gpu_core::Gpu, source: Source, entry: &str) -> Result<GpuKernel> {
    // SAFETY: the caller vouches for the source.
    unsafe { gpu.compile(source, entry) }
}

/// A browser has no threads to compile on, so there the future is ready at once.
///
/// # Safety
/// The source is trusted.
#[cfg(target_family = "wasm")]
pub(crate) unsafe fn compile(gpu: &gpu_core::Gpu, source: Source, entry: &str) -> Result<GpuKernel> {
    use std::task::{Context, Poll, Waker};
    // SAFETY: the caller vouches for the source.
    match std::pin::pin!(unsafe { gpu.compile_async(source, entry) }).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(kernel) => kernel,
        Poll::Pending => Err(gpu_core::Error::System("a kernel could not be compiled without waiting".to_owned())),
    }
}

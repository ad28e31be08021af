//! Kernels that cannot leave their buffers.
//!
//! `guard` gives each access of the optimised IR a condition. A launch proves what it can of those, and `write`
//! turns the IR into CUDA C++ that tests the rest. That text holds nothing of the user's, and takes the usual routes.

mod guard;
mod print;
mod write;

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use gpu_core::backend::{Includes, canonical_name};
use gpu_core::internal::{Given, VariantCache, check_arguments, check_elements, decode_type, with_text};
use gpu_core::{Error, Gpu, GpuBuffer, GpuKernel, KernelArg, Launch, Null, Result, Signature, Source, Stream, Type};
use gpu_lang::analysis::{Known, unproven};
use gpu_lang::{Doubles, Target};

use self::guard::Guarded;

/// Past this many sets of guards, a launch takes one that covers its own, or else all of them.
const MAX_VARIANTS: usize = 6;
/// The launches whose proofs are kept.
const MAX_PROOFS: usize = 32;

/// Adds [`compile_checked`](Self::compile_checked) to a [`Gpu`].
pub trait CompileChecked: sealed::Sealed {
    /// Compiles a kernel that is safe to launch, from a source that need not be trusted.
    ///
    /// What cannot be made safe is refused at its line. The device's own compiler runs at the first launch.
    ///
    /// ```
    /// # use gpu_check::CompileChecked;
    /// # use gpu_core::{Launch, args};
    /// # let gpu = gpu_check::CheckOptions::default().open()?;
    /// let kernel = gpu.compile_checked("__global__ void k(int* x) { x[threadIdx.x] = 1; }", "k")?;
    /// kernel.launch(Launch::new(1, 32), args![&gpu.zeros::<i32>(31)?])?;
    /// assert!(gpu.sync().unwrap_err().to_string().contains("kernel.cu:1"));
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    fn compile_checked(&self, source: impl Into<Source>, entry: &str) -> Result<CheckedKernel>;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for gpu_core::Gpu {}
}

/// A kernel whose every access is proven in range, or guarded. Clones are the same kernel.
#[derive(Clone)]
pub struct CheckedKernel(Arc<Inner>);

struct Inner {
    gpu: Gpu,
    name: String,
    signature: Signature,
    guarded: Guarded,
    /// The options that the emitted text is compiled with.
    options: Source,
    /// One for each of `guarded.variables`.
    variables: Vec<GpuBuffer>,
    messages: Arc<[String]>,
    warnings: Vec<String>,
    /// The compiled variants by the tests that a launch needs, and again by what is known of a launch.
    variants: VariantCache<Vec<bool>, Arc<Variant>>,
    proofs: VariantCache<Facts, Arc<Variant>>,
}

/// All that a proof rests on: the shape, and the bytes of each of the emitted kernel's arguments that are known.
type Facts = (Launch, Vec<Option<Vec<u8>>>);

struct Variant {
    /// Whether each site is tested.
    tests: Vec<bool>,
    kernel: GpuKernel,
}

impl CompileChecked for Gpu {
    fn compile_checked(&self, source: impl Into<Source>, entry: &str) -> Result<CheckedKernel> {
        self.check_compiler()?;
        let source = source.into();
        let info = self.info();
        let name = canonical_name(entry);
        let is_webgpu = info.capabilities.runs_shaders;
        let doubles = match (info.capabilities.doubles, source.allows_doubles_as_floats()) {
            (true, _) => Doubles::Native,
            (false, true) => Doubles::AsFloat,
            (false, false) => Doubles::Software,
        };
        let threads_run_free = info.capabilities.independent_threads;
        let target =
            Target { is_gpu: is_webgpu, fused_fma: !is_webgpu, doubles, threads_run_free, matrix_units: false };
        let (module, interface) =
            gpu_lang::lower(&mut Includes::confined(&source), std::slice::from_ref(&name), target)?;
        let entry = &interface.entries[0];
        if entry.grid_sync.is_some() {
            let place = module.functions[module.kernels[0].function].place;
            return Err(module.error(place, "a checked kernel cannot wait for the whole grid"));
        }
        let signature = entry.signature();
        let options = Source::new("")
            .named(write::FILE)
            .header("checked.cuh", include_str!("checked.cuh"))
            .fast_math(source.uses_fast_math())
            .doubles_as_floats(source.allows_doubles_as_floats())
            .exact_subnormals(source.wants_exact_subnormals());

        let guarded = Guarded::new(module, &signature)?;
        let variable = |&id| {
            let global = &guarded.module.globals[id];
            let buffer = self.zeros::<u8>((global.size as usize).next_multiple_of(4))?;
            buffer.slice(..global.initial.len())?.write(&global.initial)?;
            Ok(buffer)
        };
        let variables = guarded.variables.iter().map(variable).collect::<Result<_>>()?;
        // The largest flag wins, and stands for the first site.
        let messages = guarded.sites.iter().rev().map(|site| site.message.clone()).collect();
        Ok(CheckedKernel(Arc::new(Inner {
            gpu: self.clone(),
            name,
            signature,
            guarded,
            options,
            variables,
            messages,
            warnings: interface.warnings,
            variants: VariantCache::unbounded(),
            proofs: VariantCache::bounded(MAX_PROOFS),
        })))
    }
}

impl CheckedKernel {
    /// Its C++ name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its parameters.
    pub fn signature(&self) -> &Signature {
        &self.0.signature
    }

    /// What the author should know although the source compiled, such as a header that was skipped.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// A view of its own copy of the `__device__` or `__constant__` variable called `name`, unless that is `const`.
    pub fn symbol<T: Pod>(&self, name: &str) -> Result<GpuBuffer<T>> {
        let (element, buffer) = self.0.variable(name)?;
        check_elements::<T>(name, element)?;
        if element.is_const { Err(Error::ReadOnly) } else { buffer.cast() }
    }

    /// The type of that variable, or of its elements if it is an array.
    pub fn symbol_type(&self, name: &str) -> Result<Type> {
        Ok(self.0.variable(name)?.0)
    }

    /// Queues the kernel on the default stream.
    ///
    /// An access that is out of bounds or misaligned is skipped, and a load gives zero. The next wait then fails with an
    /// [`Error::Fault`] that has its line, and the device stays usable.
    pub fn launch(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<()> {
        self.launch_on(&self.0.gpu.default_stream(), launch, args)
    }

    /// Does the same on a stream, or in a graph.
    pub fn launch_on(&self, stream: &Stream, launch: Launch, args: &[&dyn KernelArg]) -> Result<()> {
        let (variant, sizes) = self.0.choose(launch, args)?;
        let flag = variant.tests.contains(&true).then(|| stream.zeros::<u32>(1)).transpose()?;
        self.0.with_arguments(args, &sizes, flag.as_ref(), |args| {
            // SAFETY: each access is tested against these sizes, or was proven inside them for this launch. What a
            // race leaves in a buffer is only numbers, since every index is held in a register before its test.
            // A parameter that is written is not `const` in the emitted kernel, and `choose` refused `Reads` for it.
            unsafe { stream.launch(&variant.kernel, launch, args) }
        })?;
        flag.iter().try_for_each(|flag| gpu_core::internal::fail_with(stream, flag, &self.0.messages))
    }

    /// Compiles what that launch would, runs nothing, and returns `FILE:LINE` for each line that needs a guard.
    pub fn prepare(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<Vec<String>> {
        let (variant, sizes) = self.0.choose(launch, args)?;
        let flag = variant.tests.contains(&true).then(|| self.0.gpu.scratch::<u32>(1)).transpose()?;
        self.0.with_arguments(args, &sizes, flag.as_ref(), |args| variant.kernel.prepare(launch, args))?;
        let tested = self.0.guarded.sites.iter().zip(&variant.tests).filter(|(_, is_tested)| **is_tested);
        let places: std::collections::BTreeSet<_> = tested.map(|(site, _)| site.place).collect();
        Ok(places.into_iter().map(|place| self.0.guarded.module.describe(place)).collect())
    }
}

impl Inner {
    fn variable(&self, name: &str) -> Result<(Type, GpuBuffer)> {
        let symbol = canonical_name(name);
        let globals = self.guarded.variables.iter().map(|&id| &self.guarded.module.globals[id]);
        let exported =
            globals.zip(&self.variables).filter_map(|(global, buffer)| Some((global, global.exported?, buffer)));
        match exported.clone().find(|(global, ..)| global.name == symbol) {
            Some((global, code, buffer)) => Ok((decode_type(code), buffer.slice(..global.size as usize)?)),
            None => Err(Error::UnknownSymbol { symbol, available: exported.map(|it| it.0.name.clone()).collect() }),
        }
    }

    /// The code for a launch, and the sizes that it takes.
    fn choose(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<(Arc<Variant>, Vec<u8>)> {
        let mut known = Vec::new();
        let mut sizes = vec![launch.shared_bytes.into()];
        let arguments = check_arguments(&self.gpu, &self.name, &self.signature, args)?;
        for ((param, given), &is_written) in self.signature.params().iter().zip(arguments).zip(&self.guarded.is_written)
        {
            let refuse = |problem: &str| {
                Err(Error::Argument {
                    kernel: self.name.clone(),
                    param: param.name.clone(),
                    problem: problem.to_owned(),
                })
            };
            known.push(if let Given::Bytes(bytes) = given { Some(bytes.to_vec()) } else { None });
            match given {
                // Streams and graphs would let other readers run beside the write.
                Given::Buffer { is_declared_read: true, .. } if is_written => {
                    return refuse("the kernel writes this buffer, so it cannot be given as `Reads`");
                }
                Given::Buffer { address, bytes, .. } => sizes.extend([bytes as u64, address % 16]),
                Given::Address(0) => sizes.extend([0, 0]),
                Given::Address(_) => {
                    return refuse("a checked kernel takes no raw address, whose length it cannot know");
                }
                Given::Bytes(_) | Given::Input => {}
            }
        }
        let sizes: Vec<u8> = sizes.into_iter().flat_map(u64::to_le_bytes).collect();
        known.push(Some(sizes.clone()));
        let variant = self.proofs.get_or_make((launch, known), |facts, _| self.variant(self.needed_tests(facts)))?;
        Ok((variant, sizes))
    }

    fn needed_tests(&self, (launch, arguments): &Facts) -> Vec<bool> {
        let Guarded { module, function, sites, .. } = &self.guarded;
        let known = Known { grid: launch.grid.into(), block: launch.block.into(), arguments };
        let doubted = unproven(module, function, &known, &sites.iter().map(|site| site.condition).collect());
        sites.iter().map(|site| doubted.contains(&site.condition)).collect()
    }

    fn variant(&self, mut tests: Vec<bool>) -> Result<Arc<Variant>> {
        let compiled = self.variants.all();
        if compiled.len() >= MAX_VARIANTS {
            let covers = |variant: &Arc<Variant>| variant.tests.iter().zip(&tests).all(|(has, needs)| has >= needs);
            let cost = |variant: &Arc<Variant>| variant.tests.iter().filter(|test| **test).count();
            if let Some(variant) = compiled.into_iter().filter(covers).min_by_key(cost) {
                return Ok(variant);
            }
            tests.fill(true);
        }
        self.variants.get_or_make(tests, |tests, _| self.compile(tests.clone()))
    }

    fn compile(&self, tests: Vec<bool>) -> Result<Arc<Variant>> {
        let text = write::kernel(&self.guarded, &self.signature, &tests);
        // SAFETY: the text is this crate's own words and numbers, and defines nothing that runs when it is loaded.
        let kernel = unsafe { self.gpu.compile(with_text(&self.options, text), write::ENTRY) };
        Ok(Arc::new(Variant { tests, kernel: kernel.map_err(|error| self.in_users_terms(error))? }))
    }

    fn with_arguments(
        &self,
        given: &[&dyn KernelArg],
        sizes: &[u8],
        flag: Option<&GpuBuffer<u32>>,
        call: impl FnOnce(&[&dyn KernelArg]) -> Result<()>,
    ) -> Result<()> {
        let sizes = gpu_core::ByValue(sizes);
        let mut all = given.to_vec();
        all.push(&sizes);
        all.push(flag.map_or(&Null, |flag| flag));
        all.extend(self.variables.iter().map(|variable| variable as &dyn KernelArg));
        call(&all).map_err(|error| self.in_users_terms(error))
    }

    /// Makes an error speak of the user's kernel, and not of the emitted one.
    fn in_users_terms(&self, error: Error) -> Error {
        let Guarded { module, function, .. } = &self.guarded;
        match error {
            Error::InvalidLaunch { problem, .. } => Error::InvalidLaunch { kernel: self.name.clone(), problem },
            Error::Argument { param, problem, .. } => {
                let own =
                    param.strip_prefix('a').and_then(|index| self.signature.params().get(index.parse::<usize>().ok()?));
                Error::Argument { kernel: self.name.clone(), param: own.map_or(param, |own| own.name.clone()), problem }
            }
            Error::Compile { diagnostics, notes } => {
                let moved = |at: gpu_core::Diagnostic| {
                    let value = at.excerpt.as_deref().and_then(write::value_of_line);
                    let place =
                        value.and_then(|value| function.values.get(value)).map_or(function.place, |it| it.place);
                    module.diagnostic(place, at.message)
                };
                Error::Compile { diagnostics: diagnostics.into_iter().map(moved).collect(), notes }
            }
            error => error,
        }
    }
}

impl fmt::Debug for CheckedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CheckedKernel({})", self.name())
    }
}

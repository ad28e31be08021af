//! The build script's API.

mod bundle;
mod host;
mod plan;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_core::backend::{Includes, SealedRecord, canonical_name};
use gpu_core::internal::io_error;
use gpu_core::{Dim3, Error, Manifest, Result, Source};

use self::bundle::{Code, Image, Module};
use self::host::HostToolchain;
use self::plan::{Naming, Request};

/// The kernels to seal into the crate being built.
///
/// ```no_run
/// // build.rs
/// use gpu_static::{Seal, Source};
///
/// fn main() -> gpu_static::Result<()> {
///     Seal::new()
///         .file("kernels/vector.cu", &["vadd", "saxpy"])
///         .source(Source::from_file("kernels/reduce.cu")?.define("TILE", 32), &["reduce<float, 256>"])
///         .build();
///     Ok(())
/// }
/// ```
#[derive(Default)]
#[must_use]
pub struct Seal {
    requests: Vec<Request>,
    /// Names that a manifest asks for with no source.
    wanted_names: Vec<String>,
    blocks: Vec<(String, Dim3)>,
    watched: Vec<PathBuf>,
    cuda_targets: Vec<String>,
    omits_cpu: bool,
    /// The first file that could not be read, kept so that calls can be chained.
    error: Option<Error>,
}

impl Seal {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Seals `entries` of a file, each as `compile(source, entry)` would ask for it.
    pub fn file(mut self, path: impl AsRef<Path>, entries: &[&str]) -> Self {
        match Source::from_file(path) {
            Ok(source) => return self.source(source, entries),
            Err(error) => drop(self.error.get_or_insert(error)),
        }
        self
    }

    /// The same for a [`Source`], which may have defines, headers and include folders.
    pub fn source(mut self, source: Source, entries: &[&str]) -> Self {
        self.requests.extend(entries.iter().map(|entry| Request::new(source.clone(), &[entry], Naming::Own)));
        self
    }

    /// Seals one kernel under a name of its own for `Gpu::kernel`, as two variants of one entry need.
    pub fn named(mut self, name: &str, source: Source, entry: &str) -> Self {
        self.requests.push(Request::new(source, &[entry], Naming::Given(name.to_owned())));
        self
    }

    /// Seals `entries` as one module whose variables they share, as `compile_module` would ask for it.
    pub fn module(mut self, source: Source, entries: &[&str]) -> Self {
        self.requests.extend((!entries.is_empty()).then(|| Request::new(source, entries, Naming::Own)));
        self
    }

    /// Seals every request in a manifest file, as `GPU_RECORD` or [`Manifest::save`] wrote it.
    pub fn manifest_file(mut self, path: impl AsRef<Path>) -> Self {
        self.watched.push(path.as_ref().to_owned());
        match Manifest::load(path) {
            Ok(manifest) => return self.manifest(&manifest),
            Err(error) => drop(self.error.get_or_insert(error)),
        }
        self
    }

    /// Seals every request in a manifest, for the shapes of block that it lists. An entry that is in it twice is found only by its source.
    pub fn manifest(mut self, manifest: &Manifest) -> Self {
        self.requests
            .extend(manifest.modules().map(|(source, entries)| Request::new(source, entries, Naming::IfUnique)));
        // The rest were launched from binaries, which are not sealed.
        let is_sealed =
            |entry: &str| self.requests.iter().any(|request| request.entries.iter().any(|own| own == entry));
        let blocks = manifest.blocks().filter(|(entry, _)| is_sealed(entry));
        self.blocks.extend(blocks.map(|(entry, shape)| (entry.to_owned(), shape)));
        self.wanted_names.extend(manifest.names().map(String::from));
        self
    }

    /// Does what [`Seal::manifest`] does, but only for the best instruction set that this machine has.
    ///
    /// That builds two or three times as fast, for a program that runs where it is built, such as a test. When
    /// cross-compiling it is the same as `manifest`.
    pub fn native_manifest(self, manifest: &Manifest) -> Self {
        let earlier = self.requests.len();
        let mut this = self.manifest(manifest);
        for request in &mut this.requests[earlier..] {
            request.is_native = true;
        }
        this
    }

    /// Adds CPU code for the sealed kernel `name` that is specialised on one shape of block.
    ///
    /// A kernel runs with any shape, but up to several times faster with one that is listed here.
    pub fn block(mut self, name: &str, shape: impl Into<Dim3>) -> Self {
        self.blocks.push((canonical_name(name), shape.into()));
        self
    }

    /// Also embeds code for NVIDIA GPUs: a cubin for each `sm_90` and PTX for each `compute_75`.
    /// Building then needs NVRTC, and running needs only the driver.
    ///
    /// A target such as `sm_90a` has all the instructions of that GPU, and is chosen only for it. One such as
    /// `sm_100f` has those of a family of GPUs.
    #[cfg(feature = "cuda")]
    pub fn cuda(mut self, targets: &[&str]) -> Self {
        self.cuda_targets.extend(targets.iter().map(|&target| target.to_owned()));
        self
    }

    /// Does what [`Seal::cuda`] does, but embeds no CPU code, so that the kernels may use what only a GPU has.
    #[cfg(feature = "cuda")]
    pub fn cuda_only(mut self, targets: &[&str]) -> Self {
        self.omits_cpu = true;
        self.cuda(targets)
    }

    /// Compiles the kernels, or fails the build with the reason.
    pub fn build(self) {
        if let Err(error) = self.try_build() {
            for line in error.to_string().lines() {
                println!("cargo::error={line}");
            }
            std::process::exit(1);
        }
    }

    /// Compiles the kernels, and tells Cargo to link them and to watch their files.
    pub fn try_build(self) -> Result<()> {
        self.error.map_or(Ok(()), Err)?;
        let out_dir = std::env::var_os("OUT_DIR").map(PathBuf::from);
        let out_dir = out_dir.ok_or_else(|| {
            Error::InvalidInput("kernels are sealed from a build script, where Cargo sets OUT_DIR".to_owned())
        })?;
        let mut requests = plan::resolve(self.requests, &self.wanted_names)?;
        plan::assign_blocks(&mut requests, &self.blocks)?;
        if self.omits_cpu && self.cuda_targets.is_empty() {
            return Err(Error::InvalidInput("Seal::cuda_only was given no target".to_owned()));
        }
        let host = HostToolchain::new(&out_dir, !self.omits_cpu)?;
        let nvrtcs = find_nvrtc(&self.cuda_targets)?;
        let results = in_parallel(&requests, |request| compile(request, &host, &nvrtcs));

        let mut modules = Vec::new();
        let mut watched = self.watched;
        for result in results {
            let (module, files) = result?;
            modules.push(module);
            watched.extend(files);
        }
        watched.sort();
        watched.dedup();
        for path in &watched {
            let path = path
                .to_str()
                .filter(|path| !path.contains('\n'))
                .ok_or_else(|| io_error(path, "Cargo cannot watch a file with this name"))?;
            println!("cargo::rerun-if-changed={path}");
        }
        let library = host.archive(&modules)?;
        bundle::write(&out_dir, &modules, library.as_deref())
    }
}

/// A compiler for a GPU, and what its output is called.
type GpuCompiler = (String, Box<dyn gpu_core::backend::Compiler>);

#[cfg(feature = "cuda")]
fn find_nvrtc(targets: &[String]) -> Result<Vec<GpuCompiler>> {
    println!("cargo::rerun-if-env-changed=GPU_NVRTC");
    let find = |target: &String| {
        gpu_cuda::Nvrtc::new(target.parse()?).map(|nvrtc| (nvrtc.sealed_name(), Box::new(nvrtc) as _))
    };
    targets.iter().map(find).collect()
}

#[cfg(not(feature = "cuda"))]
fn find_nvrtc(_: &[String]) -> Result<Vec<GpuCompiler>> {
    Ok(Vec::new())
}

/// Returns the module and the files that went into it.
fn compile(request: &Request, host: &HostToolchain, nvrtcs: &[GpuCompiler]) -> Result<(Module, Vec<PathBuf>)> {
    let mut includes = Includes::new(&request.source);
    let mut images = host.compile(&mut includes, request)?;
    for (target, nvrtc) in nvrtcs {
        let artifact = nvrtc.compile(&mut includes, &request.entries, &gpu_core::Cache::off())?;
        images.push(Image { target: target.clone(), interface: artifact.interface, code: Code::Bytes(artifact.code) });
    }
    let Some(first) = images.first() else {
        return Err(Error::InvalidInput(
            "CPU code can be sealed only for Unix on x86-64 or AArch64, and no CUDA target was named".to_owned(),
        ));
    };
    let warnings: std::collections::BTreeSet<_> = images.iter().flat_map(|image| &image.interface.warnings).collect();
    for warning in &warnings {
        println!("cargo::warning={warning}");
    }
    let record =
        SealedRecord::new(&includes, request.entries.clone(), request.names.clone(), first.interface.has_state())?;
    let files = includes.files_read().chain(request.source.path()).map(Path::to_owned).collect();
    Ok((Module { record, images }, files))
}

/// Maps on as many threads as Cargo allows this build.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let jobs = std::env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(1usize);
    let next = AtomicUsize::new(0);
    let results = std::sync::Mutex::new(std::collections::BTreeMap::new());
    let worker = || {
        for index in
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&index| index < items.len())
        {
            let result = work(&items[index]);
            gpu_core::internal::lock(&results).insert(index, result);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..jobs.clamp(1, items.len().max(1)) {
            scope.spawn(worker);
        }
    });
    std::mem::take(&mut *gpu_core::internal::lock(&results)).into_values().collect()
}

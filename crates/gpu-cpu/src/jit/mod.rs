//! Compiles generated code with the system's C++ compiler, and loads it.

mod discovery;
mod library;
mod process;
mod toolchain;
mod variants;

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use gpu_core::backend::{Artifact, Compiler, Digest, Includes, Module};
use gpu_core::internal::{load_cached, store_cached};
use gpu_core::{Cache, Error, Result};

use self::discovery::Candidates;
use self::library::Library;
use self::toolchain::Toolchain;
use self::variants::Compiled;
use crate::Route;
use crate::codegen::{self, Choice, Failure};
use crate::runtime::{CpuModule, HostCompiler, ThreadLocals, VectorModule, set_openmp_driver};
use crate::storage::decode;

const OPENMP_DRIVER: &str = include_str!("../../include/openmp.cpp");

pub(crate) struct Jit {
    candidates: Candidates,
    forced: Option<Route>,
    /// Chosen at first use, with the identity of all that it compiles.
    toolchain: OnceLock<(Arc<Toolchain>, Digest)>,
}

impl Jit {
    pub(crate) fn find() -> Result<Self> {
        Ok(Self { candidates: Candidates::find()?, forced: Route::forced()?, toolchain: OnceLock::new() })
    }

    fn toolchain(&self, cache: &Cache) -> Result<&(Arc<Toolchain>, Digest)> {
        if let Some(known) = self.toolchain.get() {
            return Ok(known);
        }
        let (driver, probe) = self.candidates.choose(cache)?;
        let options = format!("{:?} {}", self.forced, library::profile_folder().is_some());
        let identity = Digest::of_parts([probe.digest(), codegen::identity(), Digest::of(options)]);
        let toolchain = Toolchain { driver, probe };
        static DRIVER: OnceLock<Option<Library>> = OnceLock::new();
        DRIVER.get_or_init(|| Self::load_openmp(&toolchain, cache));
        Ok(self.toolchain.get_or_init(|| (Arc::new(toolchain), identity)))
    }

    /// A compiler with no OpenMP is remembered as an empty entry, and plain threads take over.
    fn load_openmp(toolchain: &Toolchain, cache: &Cache) -> Option<Library> {
        let key = Digest::of_parts([toolchain.probe.digest(), Digest::of(OPENMP_DRIVER)]);
        let code = load_cached(cache, key).or_else(|| {
            let code = match toolchain.build(OPENMP_DRIVER, ["-O1", "-fPIC", "-fopenmp"], cache) {
                Ok(code) => code,
                Err(Failure::Rejected(_)) => Vec::new(),
                Err(Failure::Other(_)) => return None,
            };
            store_cached(cache, key, &code);
            Some(code)
        });
        let code = code.filter(|code| !code.is_empty())?;
        // SAFETY: this is openmp.cpp, whose export has the driver's type. The caller's static keeps the
        // library loaded for good.
        let load = move || unsafe {
            let library = Library::load(&code).ok()?;
            set_openmp_driver(library.function("gpu_parallel").ok()?);
            Some(library)
        };
        // Under OMP_PROC_BIND, OMP_PLACES or GOMP_CPU_AFFINITY, libgomp pins the thread that loads it to one core.
        std::thread::Builder::new().spawn(load).ok()?.join().ok()?
    }
}

impl Compiler for Jit {
    fn identity(&self, cache: &Cache) -> Result<Digest> {
        Ok(self.toolchain(cache)?.1)
    }

    fn compile(&self, includes: &mut Includes<'_>, entries: &[String], cache: &Cache) -> Result<Artifact> {
        if let Choice::Vector(program, interface) = codegen::choose(includes, entries, self.forced)? {
            return Ok(Artifact { interface, code: program.to_bytes()? });
        }
        let (toolchain, _) = self.toolchain(cache)?;
        let is_clang = toolchain.probe.is_clang();
        let standard = includes.source().cpp_standard();
        let check = |cpp: &str| toolchain.check(cpp, codegen::check_flags(standard, is_clang), cache);
        let compile = |cpp: &str| toolchain.build_kernels(cpp, Route::Shim, standard, false, cache);
        let (interface, code) = codegen::generate_shim(includes, entries, check, compile)?;
        Ok(Artifact { interface, code })
    }
}

impl HostCompiler for Jit {
    unsafe fn load(&self, artifact: &Artifact, cache: &Cache) -> Result<Box<dyn Module>, Error> {
        if artifact.interface.route == Route::Vector.name() {
            let (toolchain, identity) = self.toolchain(cache)?;
            let supply = Compiled::new(toolchain.clone(), *identity, &artifact.code, cache);
            return Ok(Box::new(VectorModule::new(decode(&artifact.code)?.0, Arc::new(supply))?));
        }
        // SAFETY: the caller vouches for the code, which exports its descriptor under this name.
        unsafe {
            let library = Library::load(&artifact.code)?;
            let describe: unsafe extern "C" fn() -> *const c_void = library.function("gpu_module")?;
            let mut module = CpuModule::new(describe(), &artifact.interface, Box::new(library));
            module.thread_locals = ThreadLocals::of(describe as *const ());
            Ok(Box::new(module))
        }
    }
}

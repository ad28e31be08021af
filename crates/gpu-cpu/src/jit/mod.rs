//! Compiles generated code with the system's C++ compiler, and loads it.

mod library;
mod toolchain;
mod variants;

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use gpu_core::backend::{Artifact, Compiler, Digest, Includes, Module};
use gpu_core::{Cache, Error, Result};

use self::library::Library;
use self::toolchain::{Probe, Toolchain};
use self::variants::Compiled;
use crate::Route;
use crate::codegen::{self, Choice, Failure};
use crate::runtime::{CpuModule, HostCompiler, VectorModule, set_openmp_driver};
use crate::storage::decode;

const OPENMP_DRIVER: &str = include_str!("../../include/openmp.cpp");

pub(crate) struct Jit {
    toolchain: Arc<Toolchain>,
    forced: Option<Route>,
    probe: OnceLock<(Arc<Probe>, Digest)>,
}

impl Jit {
    pub(crate) fn find() -> Result<Self> {
        Ok(Self { toolchain: Arc::new(Toolchain::find()?), forced: Route::forced()?, probe: OnceLock::new() })
    }

    fn probe(&self, cache: &Cache) -> Result<&(Arc<Probe>, Digest)> {
        if let Some(known) = self.probe.get() {
            return Ok(known);
        }
        let probe = self.toolchain.probe(cache)?;
        let identity =
            Digest::of_parts([probe.digest(), codegen::identity(), Digest::of(self.forced.map_or("", Route::name))]);
        static DRIVER: OnceLock<Option<Library>> = OnceLock::new();
        DRIVER.get_or_init(|| self.load_openmp(&probe, cache));
        Ok(self.probe.get_or_init(|| (Arc::new(probe), identity)))
    }

    /// A compiler with no OpenMP is remembered as an empty entry, and plain threads take over.
    fn load_openmp(&self, probe: &Probe, cache: &Cache) -> Option<Library> {
        let key = Digest::of_parts([probe.digest(), Digest::of(OPENMP_DRIVER)]);
        let code = cache.load(key).or_else(|| {
            let code = match self.toolchain.build(OPENMP_DRIVER, ["-O1", "-fPIC", "-fopenmp"], cache) {
                Ok(code) => code,
                Err(Failure::Rejected(_)) => Vec::new(),
                Err(Failure::Other(_)) => return None,
            };
            cache.store(key, &code);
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
        Ok(self.probe(cache)?.1)
    }

    fn compile(&self, includes: &mut Includes<'_>, entries: &[String], cache: &Cache) -> Result<Artifact> {
        if let Choice::Vector(program, interface) = codegen::choose(includes, entries, self.forced)? {
            return Ok(Artifact { interface, code: program.to_bytes()? });
        }
        let (probe, _) = self.probe(cache)?;
        let standard = includes.source().cpp_standard();
        let flags = || {
            codegen::flags(Route::Shim, standard, probe.is_clang()).map(|flag| flag as &str).chain(probe.target_flag())
        };
        let (interface, code) =
            codegen::generate_shim(includes, entries, |cpp| self.toolchain.build(cpp, flags(), cache))?;
        Ok(Artifact { interface, code })
    }
}

impl HostCompiler for Jit {
    unsafe fn load(&self, artifact: &Artifact, cache: &Cache) -> Result<Box<dyn Module>, Error> {
        if artifact.interface.route == Route::Vector.name() {
            let (probe, identity) = self.probe(cache)?;
            let supply = Compiled::new(self.toolchain.clone(), probe.clone(), *identity, &artifact.code, cache);
            return Ok(Box::new(VectorModule::new(decode(&artifact.code)?.0, Arc::new(supply))?));
        }
        // SAFETY: the caller vouches for the code, which exports its descriptor under this name.
        unsafe {
            let library = Library::load(&artifact.code)?;
            let describe: unsafe extern "C" fn() -> *const c_void = library.function("gpu_module")?;
            Ok(Box::new(CpuModule::new(describe(), &artifact.interface, Box::new(library))))
        }
    }
}

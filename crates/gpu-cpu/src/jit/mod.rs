//! Compiles generated code with the system's C++ compiler, and loads it.

mod library;
mod toolchain;

use std::ffi::c_void;
use std::sync::OnceLock;

use gpu_core::backend::{Artifact, Compiler, Digest, Includes, Module};
use gpu_core::{Cache, Error, Result};

use self::library::Library;
use self::toolchain::{Probe, Toolchain};
use crate::codegen::{self, Failure};
use crate::runtime::{CpuModule, HostCompiler, set_openmp_driver};

const OPENMP_DRIVER: &str = include_str!("../../include/openmp.cpp");

pub(crate) struct Jit {
    toolchain: Toolchain,
    probe: OnceLock<(Probe, Digest)>,
}

impl Jit {
    pub(crate) fn find() -> Result<Self> {
        Ok(Self { toolchain: Toolchain::find()?, probe: OnceLock::new() })
    }

    fn probe(&self, cache: &Cache) -> Result<&(Probe, Digest)> {
        if let Some(known) = self.probe.get() {
            return Ok(known);
        }
        let probe = self.toolchain.probe(cache)?;
        let flags = Digest::of_parts(codegen::flags(probe.is_clang()));
        let identity = Digest::of_parts([probe.digest(), flags, codegen::identity()]);
        static DRIVER: OnceLock<Option<Library>> = OnceLock::new();
        DRIVER.get_or_init(|| self.load_openmp(&probe, cache));
        Ok(self.probe.get_or_init(|| (probe, identity)))
    }

    /// A compiler with no OpenMP is remembered as an empty entry, and rayon takes over.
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
        // SAFETY: this is openmp.cpp, whose export has the driver's type. The caller's static keeps the
        // library loaded for good.
        unsafe {
            let library = Library::load(&code.filter(|code| !code.is_empty())?).ok()?;
            set_openmp_driver(library.function("gpu_parallel").ok()?);
            Some(library)
        }
    }
}

impl Compiler for Jit {
    fn identity(&self, cache: &Cache) -> Result<Digest> {
        Ok(self.probe(cache)?.1)
    }

    fn compile(&self, includes: &mut Includes<'_>, entries: &[String], cache: &Cache) -> Result<Artifact> {
        let (probe, _) = self.probe(cache)?;
        let flags = || codegen::flags(probe.is_clang()).map(|flag| flag as &str).chain(probe.target_flag());
        let (interface, code) = codegen::generate(includes, entries, |cpp| self.toolchain.build(cpp, flags(), cache))?;
        Ok(Artifact { interface, code })
    }
}

impl HostCompiler for Jit {
    unsafe fn load(&self, artifact: &Artifact) -> Result<Box<dyn Module>, Error> {
        // SAFETY: the caller vouches for the code, which exports its descriptor under this name.
        unsafe {
            let library = Library::load(&artifact.code)?;
            let describe: unsafe extern "C" fn() -> *const c_void = library.function("gpu_module")?;
            Ok(Box::new(CpuModule::new(describe(), &artifact.interface, Box::new(library))))
        }
    }
}

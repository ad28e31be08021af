//! Compiles each variant of a module's kernels when a launch first needs it.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpu_core::backend::Digest;
use gpu_core::internal::{VariantCache, load_cached, store_cached};
use gpu_core::{Cache, Error, Result, Standard};

use super::library::Library;
use super::toolchain::Toolchain;
use crate::Route;
use crate::codegen::{self, Blocks, Failure, Program, Request};
use crate::runtime::{Demand, Supply, ThreadLocals, Variant, Variants};

/// A kernel that has been launched with this many shapes of block gets code for all shapes next.
const MAX_SHAPES: usize = 6;

pub(super) struct Compiled {
    toolchain: Arc<Toolchain>,
    cache: Cache,
    /// The program as bytes, which are decoded only on a miss in the cache.
    program: Vec<u8>,
    /// Covers the program, the code generator and the compiler.
    key: Digest,
    /// A variant's code may be running, so its library stays as long as the module does.
    loaded: VariantCache<Request, (Variant, Arc<Library>)>,
    has_compiled: AtomicBool,
}

impl Compiled {
    pub(super) fn new(toolchain: Arc<Toolchain>, identity: Digest, program: &[u8], cache: &Cache) -> Self {
        let key = Digest::of_parts([identity, Digest::of(program)]);
        let loaded = VariantCache::unbounded();
        let has_compiled = AtomicBool::new(false);
        Self { toolchain, cache: cache.clone(), program: program.to_vec(), key, loaded, has_compiled }
    }

    fn load(&self, request: Request) -> Result<Variant> {
        let (variant, _) = self.loaded.get_or_make(request, |_, _| self.make(request))?;
        Ok(variant)
    }

    fn make(&self, request: Request) -> Result<(Variant, Arc<Library>)> {
        let key = Digest::of_parts([self.key, Digest::of(format!("{request:?}"))]);
        let library = match load_cached(&self.cache, key).map(|code| open(&code)) {
            Some(Ok(library)) => library,
            _ => {
                let code = self.build(request)?;
                self.has_compiled.store(true, Relaxed);
                store_cached(&self.cache, key, &code);
                open(&code)?
            }
        };
        // SAFETY: this is the export of generated code with one variant, and the library is kept beside that.
        let variant =
            unsafe { Variants::list(library.function::<unsafe extern "C" fn() -> *const c_void>("gpu_module")?())[0] };
        Ok((variant, Arc::new(library)))
    }

    fn build(&self, request: Request) -> Result<Vec<u8>> {
        let cpp = Program::from_bytes(&self.program)?.cpp(&[request], self.toolchain.probe.isa(), false)?;
        self.toolchain.build_kernels(&cpp.text, Route::Vector, Standard::default(), cpp.is_long, &self.cache).map_err(
            |failure| match failure {
                Failure::Rejected(log) => codegen::rejection_of_vector_code(&log),
                Failure::Other(error) => error,
            },
        )
    }
}

fn open(code: &[u8]) -> Result<Library> {
    // SAFETY: generated code of the vector route has no initialisers.
    unsafe { Library::load(code) }
}

impl Supply for Compiled {
    fn has_compiled(&self) -> bool {
        self.has_compiled.load(Relaxed)
    }

    fn variant(&self, demand: Demand, earlier: usize) -> Result<(Variant, ThreadLocals)> {
        let blocks = match demand.block {
            shape if earlier < MAX_SHAPES => Blocks::Exactly(shape),
            [width, ..] if width.is_multiple_of(32) => Blocks::WholeWarps,
            _ => Blocks::Any,
        };
        for assumes_no_wrap in [true, false] {
            let builds_tables_in = demand.has_initial_tables;
            let variant = self.load(Request { entry: demand.entry, blocks, assumes_no_wrap, builds_tables_in })?;
            if variant.serves(demand) {
                return Ok((variant, variant.thread_locals()));
            }
        }
        Err(Error::System("the compiled kernel is damaged: it is not for this launch".to_owned()))
    }
}

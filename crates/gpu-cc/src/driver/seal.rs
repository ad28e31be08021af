//! Compiles kernels for this CPU while the program is built, for hosts that have no compiler.

use std::path::{Path, PathBuf};
use std::process::Command;

use gpu_core::backend::{Includes, Interface};
use gpu_core::{Result, Source, Standard};
use gpu_cpu::codegen::{self, Blocks, Choice, Failure};
use gpu_cpu::{Isa, Route, Target};
use gpu_cudart::unit::{SealedModule, Unit};
use rayon::prelude::*;

use super::options::Sealing;
use super::{Build, execute, write};

/// How many kernels of a file `--seal=some` takes.
const SOME: usize = 8;
/// What the mangled names of a module's own functions contain.
const UNNAMED_NAMESPACE: &str = "_GLOBAL__N_";

pub(super) struct Sealed {
    pub(super) symbol: String,
    pub(super) object: PathBuf,
    pub(super) description: SealedModule,
}

/// One module's way through the host's compiler.
struct Job<'a> {
    build: &'a Build,
    target: Target,
    symbol: String,
    /// Without an extension.
    path: PathBuf,
}

impl Build {
    pub(super) fn seal(&self, unit: &Unit, symbol: &str, scratch: &Path) -> Result<Vec<Sealed>> {
        let mut entries = Vec::from_iter(unit.entries.values().cloned());
        entries.sort();
        entries.dedup();
        // Kernels share their file's variables by being one module.
        let per_module = if unit.has_variables { entries.len().max(1) } else { 1 };
        let most = match self.options.sealing {
            // Other files may share these variables.
            _ if unit.is_relocatable && unit.has_variables => 0,
            Sealing::All => usize::MAX,
            Sealing::Some => SOME / per_module,
            Sealing::None => 0,
        };
        // The program may move to another host, and few have AVX-512.
        let target = Target::ALL.iter().rfind(|target| target.isa != Isa::Avx512 && target.runs_here());
        let Some(&target) = target else { return Ok(Vec::new()) };
        let source = unit.source();
        let modules = entries.par_chunks(per_module).take(most).enumerate().map(|(index, entries)| {
            let job =
                Job { build: self, target, symbol: format!("{symbol}_{index}"), path: scratch.join(index.to_string()) };
            let description = SealedModule { target: target.name.to_owned(), interface: job.run(&source, entries)? };
            Ok(Sealed { object: job.path.with_extension("o"), symbol: job.symbol, description })
        });
        let (sealed, failed): (Vec<Result<Sealed>>, Vec<_>) = modules.partition(Result::is_ok);
        // With -rdc a kernel may need another file.
        for error in failed.into_iter().filter_map(Result::err).filter(|_| !unit.is_relocatable) {
            if self.options.sealing == Sealing::All {
                return Err(error);
            }
            // It may be right for a GPU, which is not known until the program runs on one.
            eprintln!("warning: a kernel of {} does not compile for the CPU:\n{error}", unit.name);
        }
        sealed.into_iter().collect()
    }
}

impl Job<'_> {
    fn run(&self, source: &Source, entries: &[String]) -> Result<Interface> {
        let includes = &mut Includes::new(source);
        if let Choice::Vector(program, interface) = codegen::choose(includes, entries, Route::forced()?)? {
            let variant = |entry| codegen::Request {
                entry,
                blocks: Blocks::Any,
                assumes_no_wrap: false,
                builds_tables_in: false,
            };
            let cpp = program.cpp(&Vec::from_iter((0..entries.len()).map(variant)), self.target.isa, true)?.text;
            return match self.compile(Route::Vector, Standard::default(), &cpp) {
                Ok(()) => Ok(interface),
                Err(Failure::Rejected(log)) => Err(codegen::rejection_of_vector_code(&log)),
                Err(Failure::Other(error)) => Err(error),
            };
        }
        let standard = source.cpp_standard();
        let check = |cpp: &str| Ok(self.invoke(codegen::check_flags(standard, self.is_clang()), cpp)?.0);
        let compile = |cpp: &str| self.compile(Route::Shim, standard, cpp);
        Ok(codegen::generate_shim(includes, entries, check, compile)?.0)
    }

    fn is_clang(&self) -> bool {
        self.build.options.compiler.to_string_lossy().contains("clang")
    }

    fn compile(&self, route: Route, standard: Standard, cpp: &str) -> Result<(), Failure> {
        let own = [format!("-march={}", self.target.name), format!("-D__GPU_EXPORT={}", self.symbol)];
        let flags = codegen::flags(route, standard, self.is_clang()).map(|flag| flag.to_string());
        let (log, status) =
            self.invoke(["-O3", "-fPIC", "-c"].map(String::from).into_iter().chain(flags).chain(own), cpp)?;
        if !status.success() {
            return Err(Failure::of_compiler(&self.build.options.compiler, log, Some(status)));
        }
        // The compiler only warns of a function that another file defines, and the program would then fail to link.
        let undefined = execute(Command::new("nm").arg("-u").arg(self.path.with_extension("o")))?;
        if String::from_utf8_lossy(&undefined).contains(UNNAMED_NAMESPACE) {
            Err(Failure::Rejected(log))
        } else {
            Ok(())
        }
    }

    /// The compiler's messages and its status.
    fn invoke(
        &self,
        flags: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>,
        cpp: &str,
    ) -> Result<(String, std::process::ExitStatus)> {
        let [source, object] = ["cpp", "o"].map(|extension| self.path.with_extension(extension));
        write(&source, cpp)?;
        let output = self.build.compiler().env("LC_ALL", "C").args(flags).arg(source).arg("-o").arg(object).output();
        let output = output.map_err(|cause| gpu_core::internal::io_error(&self.build.options.compiler, cause))?;
        Ok((String::from_utf8_lossy(&output.stderr).into_owned(), output.status))
    }
}

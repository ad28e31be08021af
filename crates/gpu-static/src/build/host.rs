//! Compiles the CPU's code for the target being built, once per instruction set.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use gpu_core::backend::{Digest, Includes, Interface};
use gpu_core::internal::io_error;
use gpu_core::{Error, Result, Standard};
use gpu_cpu::codegen::{self, Blocks, Choice, Failure};
use gpu_cpu::{Isa, Route, Target};

use super::bundle::{Code, Image, Module};
use super::plan::Request;

pub(super) struct HostToolchain {
    build: cc::Build,
    /// Absent on a platform that has no CPU backend, and when no CPU code is wanted.
    tool: Option<cc::Tool>,
    targets: Vec<Target>,
    forced: Option<Route>,
    /// Objects stay here between builds, so that an edit recompiles only what it changed.
    folder: PathBuf,
    /// Keeps this crate's symbols apart from another's, and its objects from another compiler's.
    salt: Digest,
}

fn toolchain_error(cause: cc::Error) -> Error {
    Error::System(format!(
        "sealing kernels needs a C++ compiler for the target; install g++ or clang++, or set CXX: {cause}"
    ))
}

/// Runs the compiler, and returns its messages and its status.
fn run(command: &mut Command) -> Result<(String, ExitStatus)> {
    let output = command.env("LC_ALL", "C").output().map_err(|cause| {
        let program = command.get_program().display();
        Error::System(format!("cannot run the C++ compiler {program}: {cause}; install g++ or clang++, or set CXX"))
    })?;
    Ok((String::from_utf8_lossy(&output.stderr).into_owned(), output.status))
}

impl HostToolchain {
    pub(super) fn new(out_dir: &Path, is_wanted: bool) -> Result<Self> {
        let variable = |name| env::var(name).unwrap_or_default();
        let is_unix = variable("CARGO_CFG_TARGET_FAMILY").contains("unix");
        let targets: Vec<_> = Target::ALL
            .iter()
            .copied()
            .filter(|target| is_wanted && is_unix && target.arch == variable("CARGO_CFG_TARGET_ARCH"))
            .collect();
        let mut build = cc::Build::new();
        build.cpp(true).opt_level(3).debug(false).force_frame_pointer(false).warnings(false).inherit_rustflags(false);
        let tool = (!targets.is_empty()).then(|| build.try_get_compiler()).transpose().map_err(toolchain_error)?;
        let compiler = tool.as_ref().map(|tool| {
            (tool.path(), tool.args(), tool.to_command().arg("--version").output().ok().map(|output| output.stdout))
        });
        let salt = Digest::of(format!("{} {} {compiler:?}", variable("CARGO_PKG_NAME"), variable("CARGO_PKG_VERSION")));
        let folder = out_dir.join("gpu-objects");
        std::fs::create_dir_all(&folder).map_err(|cause| io_error(&folder, cause))?;
        println!("cargo::rerun-if-env-changed={}", Route::VARIABLE);
        Ok(Self { build, tool, targets, forced: Route::forced()?, folder, salt })
    }

    pub(super) fn compile(&self, includes: &mut Includes<'_>, request: &Request) -> Result<Vec<Image>> {
        let Some(tool) = &self.tool else { return Ok(Vec::new()) };
        // Two modules with the same code still have variables of their own.
        let module = Digest::of_parts([self.salt, request.identity()?, Digest::of(format!("{:?}", request.names))]);
        let image = |target: &Target, interface: &Interface, symbol| Image {
            target: target.name.to_owned(),
            interface: interface.clone(),
            code: Code::Symbol(symbol),
        };
        if let Choice::Vector(program, interface) = codegen::choose(includes, &request.entries, self.forced)? {
            let seal = |target: &Target| {
                let cpp = program.cpp(&variants(request, *target), target.isa, true)?.text;
                match self.object(tool, module, Route::Vector, Standard::default(), &cpp, *target) {
                    Ok(symbol) => Ok(image(target, &interface, symbol)),
                    Err(Failure::Rejected(log)) => Err(codegen::rejection_of_vector_code(&log)),
                    Err(Failure::Other(error)) => Err(error),
                }
            };
            // Wider registers are worth their time to build only where the shape is known.
            return self.targets_for(request, !request.blocks.is_empty()).into_iter().map(seal).collect();
        }
        let targets = || self.targets_for(request, false).into_iter();
        let standard = request.source.cpp_standard();
        let check = |cpp: &str| self.check(tool, module, standard, cpp);
        let compile_all = |cpp: &str| {
            targets().map(|target| self.object(tool, module, Route::Shim, standard, cpp, *target)).collect()
        };
        let (interface, symbols): (_, Vec<_>) = codegen::generate_shim(includes, &request.entries, check, compile_all)?;
        Ok(targets().zip(symbols).map(|(target, symbol)| image(target, &interface, symbol)).collect())
    }

    fn targets_for(&self, request: &Request, with_avx512: bool) -> Vec<&Target> {
        let all: Vec<_> = self.targets.iter().filter(|target| with_avx512 || target.isa != Isa::Avx512).collect();
        let is_native = request.is_native && env::var("HOST") == env::var("TARGET");
        all.iter().rfind(|target| is_native && target.runs_here()).map_or(all.clone(), |best| vec![best])
    }

    /// What the compiler says of a draft of the shim route's code.
    fn check(&self, tool: &cc::Tool, module: Digest, standard: Standard, cpp: &str) -> Result<String> {
        let source = self.folder.join(format!("draft_{module:.24}.cpp"));
        std::fs::write(&source, cpp).map_err(|cause| io_error(&source, cause))?;
        let mut command = Command::new(tool.path());
        // cc adds this option, which would hide the warnings that a check is for.
        command.args(tool.args().iter().filter(|&argument| argument != "-w"));
        Ok(run(command.args(codegen::check_flags(standard, tool.is_like_clang())).arg(source))?.0)
    }

    /// Returns the object's one symbol, which is also its file's name.
    fn object(
        &self,
        tool: &cc::Tool,
        module: Digest,
        route: Route,
        standard: Standard,
        cpp: &str,
        target: Target,
    ) -> Result<String, Failure> {
        let flags: Vec<_> = codegen::flags(route, standard, tool.is_like_clang()).collect();
        let symbol = format!(
            "gpu_sealed_{:.24}",
            Digest::of_parts([module, Digest::of_parts([cpp, target.name]), Digest::of_parts(&flags)])
        );
        let [source, partial, object] =
            ["cpp", "partial", "o"].map(|extension| self.folder.join(&symbol).with_extension(extension));
        if object.is_file() {
            return Ok(symbol);
        }
        std::fs::write(&source, cpp).map_err(|cause| io_error(&source, cause))?;
        let mut command = tool.to_command();
        command.args(flags).arg(format!("-march={}", target.name)).arg(format!("-D__GPU_EXPORT={symbol}"));
        let (log, status) = run(command.arg("-c").arg(&source).arg("-o").arg(&partial))?;
        if !status.success() {
            return Err(Failure::of_compiler(tool.path(), log, Some(status)));
        }
        std::fs::rename(&partial, &object).map_err(|cause| io_error(&object, cause))?;
        Ok(symbol)
    }

    /// Packs the modules' objects into a static library, and returns its name if there are any.
    pub(super) fn archive(mut self, modules: &[Module]) -> Result<Option<String>> {
        let objects: Vec<_> = modules
            .iter()
            .flat_map(Module::symbols)
            .map(|symbol| self.folder.join(symbol).with_extension("o"))
            .collect();
        let current: HashSet<_> = objects.iter().collect();
        for stale in self
            .folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| !current.contains(path))
        {
            let _ = std::fs::remove_file(stale);
        }
        if objects.is_empty() {
            return Ok(None);
        }
        // The generated Rust names the library itself, so it reaches whichever target includes the bundle.
        let name = format!("gpu_sealed_{:.16}", self.salt);
        self.build
            .objects(&objects)
            .out_dir(&self.folder)
            .cargo_metadata(false)
            .try_compile(&name)
            .map_err(toolchain_error)?;
        println!("cargo::rustc-link-search=native={}", self.folder.display());
        Ok(Some(name))
    }
}

/// The variants of a module's kernels, in the order that a launch tries them.
fn variants(request: &Request, target: Target) -> Vec<codegen::Request> {
    let listed = request.blocks.iter().map(|&(entry, shape)| (entry, Blocks::Exactly(shape)));
    // Next to no processor lacks AVX2, so the baseline gets only the variant that runs anything.
    let general = if target.isa == Isa::Sse2 { &[Blocks::Any][..] } else { &[Blocks::WholeWarps, Blocks::Any] };
    let general = general.iter().flat_map(|&blocks| (0..request.entries.len()).map(move |entry| (entry, blocks)));
    let variant = |(entry, blocks)| codegen::Request {
        entry,
        blocks,
        assumes_no_wrap: blocks != Blocks::Any,
        builds_tables_in: false,
    };
    listed.filter(|_| target.isa != Isa::Sse2).chain(general).map(variant).collect()
}

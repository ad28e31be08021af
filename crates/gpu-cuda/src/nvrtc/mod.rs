//! Compiles with NVRTC: the whole file if it will take it, and otherwise the slice.

mod install;
mod library;
mod locate;
mod negations;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use gpu_core::backend::{Artifact, Compiler, Digest, EntryInterface, Includes, Interface};
use gpu_core::{Cache, Error, Result};
use gpu_lang::{
    Arena, Dialect, REFLECT_HEADER, REFLECT_TRAILER, Slice, Unit, Variables, decode, define_lines, pre_include_lines,
    quote,
};

use self::install::Install;
use self::library::{Library, Outcome, Request};
use crate::target::Version;
use crate::{Target, unavailable};

/// Rises whenever the Rust code of this crate or of gpu-lang changes what is compiled.
const REVISION: &str = concat!(env!("CARGO_PKG_VERSION"), "/2");

const HOW_TO_GET_IT: &str = "install the CUDA toolkit, `conda install cuda-nvrtc cuda-cudart-dev` or \
    `pip install nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl`, or set GPU_NVRTC to the library's path";

/// NVRTC, set to one target. It needs no driver and no GPU.
pub struct Nvrtc {
    install: Install,
    target: Target,
    /// Whether the code is for one driver, which can also assemble this NVRTC's PTX.
    driver_takes_ptx: bool,
}

impl Nvrtc {
    /// Finds an NVRTC that can compile for `target`.
    pub fn new(target: Target) -> Result<Self> {
        Self::find(&Cache::off(), |install| match install.capabilities.contains(&target.capability()) {
            true => Ok(target),
            false => Err(format!("cannot compile for {target}")),
        })
    }

    /// Finds an NVRTC whose output a device of this compute capability can run under `driver`.
    #[cfg(feature = "driver")]
    pub(crate) fn for_device(capability: u32, driver: Version, cache: &Cache) -> Result<Self> {
        let found =
            Self::find(cache, |install| match install.capabilities.iter().rfind(|&&known| known <= capability) {
                _ if install.version.0 > driver.0 => {
                    Err(format!("is too new for a CUDA {}.{} driver", driver.0, driver.1))
                }
                Some(&known) if known == capability => Ok(Target::Cubin(capability)),
                Some(&known) if install.version <= driver => Ok(Target::Ptx(known)),
                _ => Err(format!("cannot compile for sm_{capability}")),
            })?;
        Ok(Self { driver_takes_ptx: found.install.version <= driver, ..found })
    }

    fn find(cache: &Cache, choose_target: impl Fn(&Install) -> Result<Target, String>) -> Result<Self> {
        let attempt = |path: &Path| {
            let install = Install::probe(path, cache)?;
            let (major, minor): Version = install.version;
            let target = if major < 12 { Err("is older than 12.0".to_owned()) } else { choose_target(&install) };
            Ok(Self {
                install,
                target: target.map_err(|problem| format!("NVRTC {major}.{minor} at {} {problem}", path.display()))?,
                driver_takes_ptx: false,
            })
        };
        if let Some(chosen) = std::env::var_os("GPU_NVRTC").filter(|path| !path.is_empty()) {
            return attempt(Path::new(&chosen))
                .map_err(|problem: String| unavailable(format!("GPU_NVRTC names no usable NVRTC: {problem}")));
        }
        let mut first_problem = None;
        // The bare names come last, for whatever the system's loader knows of.
        for path in locate::libraries().chain(locate::LIBRARY_NAMES.map(PathBuf::from)) {
            match attempt(&path) {
                Ok(found) => return Ok(found),
                Err(problem) if path.is_absolute() => drop(first_problem.get_or_insert(problem)),
                Err(_) => {}
            }
        }
        Err(unavailable(format!(
            "{}; {HOW_TO_GET_IT}",
            first_problem.as_deref().unwrap_or("NVRTC 12 or 13 was not found")
        )))
    }

    /// What its output is called in a bundle.
    pub fn sealed_name(&self) -> String {
        self.target.sealed_name(self.install.version)
    }

    fn dialect(&self, includes: &Includes<'_>) -> Dialect {
        let given = includes.include_dirs().iter().filter(|folder| Includes::is_vendor_folder(folder));
        let header_dirs = given.chain(&self.install.header_dirs).cloned().collect();
        Dialect::Nvrtc { architecture: self.target.capability(), version: self.install.version, header_dirs }
    }

    /// The source as it was written, so that nothing NVRTC accepts is limited by our front end.
    fn compile_whole(
        &self,
        includes: &Includes<'_>,
        macros: &str,
        interface: Interface,
        expressions: &[String],
    ) -> Result<Result<Artifact, String>> {
        let source = includes.source();
        let text = format!(
            "{}{macros}{}#line 1 {}\n{}\n",
            define_lines(source)?,
            pre_include_lines(source)?,
            quote(source.name()),
            decode(&includes.main()?.text)
        );
        self.run(includes, &text, interface, expressions, &[])
    }

    fn compile_slice(&self, includes: &Includes<'_>, slice: &Slice<'_, '_>) -> Result<Artifact> {
        // Host code is gone, and what is left unmarked is constants and constexpr functions.
        let outcome = self.run(
            includes,
            &slice.print(slice.tokens.tokens()),
            slice.interface("nvrtc"),
            &expressions(slice),
            &["-default-device"],
        )?;
        outcome.map_err(|log| match slice.explain(&log) {
            Error::Compile { diagnostics, mut notes } if self.install.header_dirs.is_empty() => {
                notes.push(format!("NVIDIA's headers were not found beside NVRTC; {HOW_TO_GET_IT}"));
                Error::Compile { diagnostics, notes }
            }
            error => error,
        })
    }

    /// The inner error is the log of a compile that failed.
    fn run(
        &self,
        includes: &Includes<'_>,
        text: &str,
        mut interface: Interface,
        expressions: &[String],
        extra: &[&str],
    ) -> Result<Result<Artifact, String>> {
        let source = includes.source();
        let mut headers: BTreeMap<_, _> =
            gpu_lang::library::stand_ins().map(|(name, text)| (name, text.to_owned())).collect();
        headers.extend(source.headers().map(|(name, text)| (name, decode(text).into_owned())));

        let standard = source.cpp_standard().compiler_option();
        let mut options = vec![format!("-arch={}", self.target), standard.to_owned(), "-w".to_owned()];
        options.extend(
            extra.iter().copied().chain(source.uses_fast_math().then_some("--use_fast_math")).map(String::from),
        );
        options.extend(
            includes
                .include_dirs()
                .iter()
                .chain(&self.install.header_dirs)
                .map(|folder| format!("-I{}", folder.display())),
        );

        let variables: Vec<_> = interface.variables.iter().map(|variable| variable.name.clone()).collect();
        let with_types = |expression: &String, query| {
            [
                format!("&{expression}"),
                format!("&__gpu_reflect::__probe<__gpu_reflect::{query}<decltype(&{expression})>>"),
            ]
        };
        let kernels = expressions.iter().flat_map(|kernel| with_types(kernel, "__kernel"));
        let names: Vec<_> =
            kernels.chain(variables.iter().flat_map(|variable| with_types(variable, "__variable"))).collect();

        // NVRTC looks for quoted includes beside the program's name, so text from no file gets a folder that cannot exist.
        let name = source.path().map_or("/dev/null/kernel.cu".into(), Path::to_string_lossy);
        let text = format!(
            "#line 1 \"<gpu>/reflect.h\"\n{REFLECT_HEADER}{text}\n#line 1 \"<gpu>/reflect_float16.h\"\n{REFLECT_TRAILER}"
        );
        let (ptx, cubin, lowered) = match Library::load(&self.install.path).map_err(unavailable)?.run(&Request {
            name: &name,
            text: &text,
            headers: &headers,
            options: &options,
            names: &names,
            target: self.target,
        })? {
            Outcome::Compiled { ptx, cubin, lowered } => (ptx, cubin, lowered),
            Outcome::Rejected { log } => return Ok(Err(log)),
        };
        let mut lowered = lowered.chunks_exact(2).map(|pair| (pair[0].clone(), type_codes(&pair[1])));
        for (entry, (symbol, codes)) in interface.entries.iter_mut().zip(&mut lowered) {
            (entry.symbol, entry.type_codes) = (symbol, Some(codes));
        }
        for (variable, (symbol, codes)) in interface.variables.iter_mut().zip(lowered) {
            (variable.symbol, variable.type_code) = (symbol, codes.first().copied());
        }
        let respelt =
            str::from_utf8(&ptx).ok().and_then(|ptx| negations::respelt(ptx, self.target, self.install.version));
        let code = match (respelt, cubin) {
            (Some(_), Some(cubin)) if !self.driver_takes_ptx => {
                interface.warnings.push(negations::WARNING.to_owned());
                cubin
            }
            (Some(respelt), _) => respelt.into_bytes(),
            (None, cubin) => cubin.unwrap_or(ptx),
        };
        Ok(Ok(Artifact { interface, code }))
    }
}

/// Whether one include name could mean a header in memory and some other. NVRTC's search order differs
/// from ours there, and every backend has to read the same file.
fn has_rival_headers(includes: &Includes<'_>) -> bool {
    let file_name = |path: &Path| path.file_name().map(OsStr::to_owned);
    let in_memory: Vec<_> = includes.source().headers().map(|(name, _)| file_name(name.as_ref())).collect();
    let on_disk: Vec<_> = includes.files_read().map(file_name).collect();
    let beside_source = |name: &Option<OsString>| {
        includes.source().path().zip(name.as_ref()).is_some_and(|(path, name)| path.with_file_name(name).is_file())
    };
    let is_ambiguous =
        |(index, name)| in_memory[..index].contains(name) || on_disk.contains(name) || beside_source(name);
    let is_shadowed = |(name, _): (&str, _)| !name.contains('/') && on_disk.contains(&Some(name.into()));
    in_memory.iter().enumerate().any(is_ambiguous) || gpu_lang::library::stand_ins().any(is_shadowed)
}

fn expressions(slice: &Slice<'_, '_>) -> Vec<String> {
    slice.entries.iter().map(|entry| entry.expression.clone()).collect()
}

/// Reads the `unsigned long long` template arguments, each mangled as `Ly<digits>E`.
fn type_codes(mangled: &str) -> Vec<u64> {
    mangled.split("Ly").skip(1).filter_map(|rest| rest.split('E').next()?.parse().ok()).collect()
}

impl Compiler for Nvrtc {
    fn identity(&self, _: &Cache) -> Result<Digest> {
        let generator = Digest::of_parts([REVISION].into_iter().chain(gpu_lang::library::texts()));
        let output = format!("{} {}", self.target, self.driver_takes_ptx);
        Ok(Digest::of_parts([self.install.digest(), Digest::of(output), generator]))
    }

    fn compile(&self, includes: &mut Includes<'_>, entries: &[String], _: &Cache) -> Result<Artifact> {
        let arena = Arena::default();
        let unit = match Unit::new(&arena, includes, &self.dialect(includes), entries) {
            Err(error) if !matches!(error, Error::Compile { .. }) => return Err(error),
            unit => unit,
        };
        gpu_lang::read_every_include(includes)?;
        let (interface, expressions) =
            match unit.as_ref().map_err(Error::clone).and_then(|unit| unit.slice(Variables::All)) {
                Ok(slice) => (slice.interface("nvrtc"), expressions(&slice)),
                // Our front end may be wrong where NVRTC is not. It can then supply no names.
                Err(_) => {
                    let entry = |name: &String| EntryInterface { name: name.clone(), ..Default::default() };
                    (
                        Interface {
                            route: "nvrtc".to_owned(),
                            entries: entries.iter().map(entry).collect(),
                            ..Default::default()
                        },
                        entries.to_vec(),
                    )
                }
            };
        let macros = unit.as_ref().map_or("", Unit::predefined_macros);
        if !has_rival_headers(includes)
            && let Ok(artifact) = self.compile_whole(includes, macros, interface, &expressions)?
        {
            return Ok(artifact);
        }
        unit?.compile_slice(|slice| self.compile_slice(includes, slice))
    }
}

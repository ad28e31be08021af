//! Compiles with NVRTC: the whole file if it will take it, and otherwise the slice.

mod advice;
mod install;
mod library;
mod locate;
mod negations;
mod ptx;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use gpu_core::backend::{Artifact, Compiler, Digest, EntryInterface, Includes, Interface};
use gpu_core::internal::compiler_option;
use gpu_core::{Cache, Error, Result, Standard};
use gpu_lang::{
    Arena, Dialect, REFLECT_HEADER, REFLECT_TRAILER, Slice, Unit, Variables, decode, define_lines, pre_include_lines,
    quote,
};

use self::advice::how_to_install;
use self::install::Install;
use self::library::{Library, Outcome, Request};
use crate::target::Version;
use crate::{Target, unavailable};
use gpu_core::backend::GridSync;

/// How the names of headers start that bring libcu++, which has to find our integer types before it declares its own.
const USERS_OF_LIBCUDACXX: [&str; 4] = ["cuda/", "cub/", "thrust/", "cooperative_groups"];

/// NVRTC cannot name a `__managed__` variable. The host reaches every variable through copies, so the two are alike.
const MANAGED_AS_DEVICE: &str = "#undef __managed__\n#define __managed__ __device__\n";

/// NVRTC, set to one target. It needs no driver and no GPU.
pub struct Nvrtc {
    install: Install,
    target: Target,
}

impl Nvrtc {
    /// Finds an NVRTC that can compile for `target`.
    pub fn new(target: Target) -> Result<Self> {
        let advice = how_to_install(target.capability, u32::MAX);
        Self::find(&Cache::off(), advice, |install| match target.is_known_to(install.version, &install.capabilities) {
            true => Ok(target),
            false => Err(format!("cannot compile for {target}")),
        })
    }

    /// Finds an NVRTC whose output a device of this compute capability can run under `driver`.
    #[cfg(feature = "driver")]
    pub(crate) fn for_device(capability: u32, driver: Version, cache: &Cache) -> Result<Self> {
        Self::find(cache, how_to_install(capability, driver.0), |install| {
            if install.version.0 > driver.0 {
                return Err(format!("is too new for a CUDA {}.{} driver", driver.0, driver.1));
            }
            Target::for_device(capability, driver, install.version, &install.capabilities)
                .ok_or_else(|| format!("cannot compile for sm_{capability}"))
        })
    }

    fn find(cache: &Cache, advice: &str, choose_target: impl Fn(&Install) -> Result<Target, String>) -> Result<Self> {
        let attempt = |path: &Path| {
            let install = Install::probe(path, cache)?;
            let (major, minor): Version = install.version;
            let target = if major < 12 { Err("is older than 12.0".to_owned()) } else { choose_target(&install) };
            Ok(Self {
                install,
                target: target.map_err(|problem| format!("NVRTC {major}.{minor} at {} {problem}", path.display()))?,
            })
        };
        if let Some(chosen) = std::env::var_os("GPU_NVRTC").filter(|path| !path.is_empty()) {
            return attempt(Path::new(&chosen)).map_err(|problem: String| {
                unavailable(format!("GPU_NVRTC names no usable NVRTC: {problem}; {advice}, and unset GPU_NVRTC"))
            });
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
            "{}; {advice}, or set GPU_NVRTC to the library's path",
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
        let Target { capability, features, .. } = self.target;
        Dialect::Nvrtc { architecture: capability, features, version: self.install.version, header_dirs }
    }

    /// The source as it was written, so that nothing NVRTC accepts is limited by our front end.
    fn compile_whole(
        &self,
        includes: &Includes<'_>,
        standard: Standard,
        macros: &str,
        selectors: &str,
        interface: Interface,
        expressions: &[String],
    ) -> Result<Result<Artifact, String>> {
        let source = includes.source();
        let text = format!(
            "{}{macros}{}#line 1 {}\n{}\n\n{selectors}",
            define_lines(source)?,
            pre_include_lines(source)?,
            quote(source.name()),
            decode(&includes.main()?.text)
        );
        self.run(includes, &text, interface, expressions, &[compiler_option(standard)])
    }

    fn compile_slice(&self, includes: &Includes<'_>, standard: Standard, slice: &Slice<'_, '_>) -> Result<Artifact> {
        let mut text = slice.print(slice.tokens.tokens());
        if USERS_OF_LIBCUDACXX.iter().any(|start| text.contains(&format!("#include <{start}"))) {
            text.insert_str(0, "#include <gpu/integer_types.h>\n");
        }
        // Host code is gone, and what is left unmarked is constants and constexpr functions.
        let outcome = self.run(
            includes,
            &text,
            slice.interface("nvrtc"),
            &expressions(slice),
            &[compiler_option(standard), "-default-device"],
        )?;
        outcome.map_err(|log| match slice.explain(&log) {
            Error::Compile { diagnostics, mut notes } => {
                notes.extend(self.notes_on(&log));
                Error::Compile { diagnostics, notes }
            }
            error => error,
        })
    }

    /// What else than the source may have caused a failure.
    fn notes_on(&self, log: &str) -> Vec<String> {
        let mut notes = Vec::new();
        if self.install.header_dirs.is_empty() {
            let advice = how_to_install(self.target.capability, self.install.version.0);
            notes.push(format!("NVIDIA's headers were not found beside NVRTC; {advice}"));
        }
        let native = Target::native(self.target.capability);
        if log.contains("not supported on .target") && native.features != self.target.features {
            notes.push(format!("the target {native} has more instructions than {}", self.target));
        }
        notes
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

        let mut options = vec![format!("-arch={}", self.target), "-w".to_owned()];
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
            "#line 1 \"<gpu>/reflect.h\"\n{REFLECT_HEADER}{MANAGED_AS_DEVICE}{text}\n#line 1 \"<gpu>/reflect_float16.h\"\n{REFLECT_TRAILER}"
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
            entry.symbol = symbol;
            entry.type_codes = Some(codes);
        }
        let assembly = String::from_utf8_lossy(&ptx);
        for entry in interface.entries.iter_mut().filter(|entry| ptx::syncs_grid(&assembly, &entry.symbol)) {
            entry.grid_sync = Some(GridSync::Resident);
        }
        for (variable, (symbol, codes)) in interface.variables.iter_mut().zip(lowered) {
            variable.symbol = symbol;
            variable.type_code = codes.first().copied();
        }
        let code = match negations::rewrite(&assembly, self.target, self.install.version) {
            None => cubin.unwrap_or(ptx),
            Some(rewritten) if cubin.is_some() => self.assemble(&rewritten)?,
            Some(rewritten) => rewritten.into_bytes(),
        };
        Ok(Ok(Artifact { interface, code }))
    }

    /// Makes a cubin of NVRTC's own PTX, after an edit. A driver could do that only if it were as new as NVRTC.
    fn assemble(&self, ptx: &str) -> Result<Vec<u8>> {
        let failure = |log: &str| {
            Error::System(format!(
                "NVRTC before 13.4 would compile a negation in this kernel wrongly, and it refused the remedy; \
                use a later NVRTC\n{log}"
            ))
        };
        let request = Request {
            name: "assemble.cu",
            text: &ptx::as_source(ptx).ok_or_else(|| failure("its PTX has no address size"))?,
            headers: &BTreeMap::new(),
            options: &[format!("-arch={}", self.target)],
            names: &[],
            target: self.target,
        };
        match Library::load(&self.install.path).map_err(unavailable)?.run(&request)? {
            Outcome::Compiled { cubin, .. } => cubin.ok_or_else(|| failure("it made no cubin")),
            Outcome::Rejected { log } => Err(failure(&log)),
        }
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
        let generator = Digest::of_parts([env!("SOURCE_HASH"), gpu_lang::SOURCE_HASH]);
        Ok(Digest::of_parts([self.install.digest(), Digest::of(self.target.to_string()), generator]))
    }

    fn compile(&self, includes: &mut Includes<'_>, entries: &[String], _: &Cache) -> Result<Artifact> {
        let arena = Arena::default();
        let unit = match Unit::new(&arena, includes, &self.dialect(includes), entries) {
            Err(error) if !matches!(error, Error::Compile { .. }) => return Err(error),
            unit => unit,
        };
        gpu_lang::read_every_include(includes)?;
        let (interface, expressions, selectors) =
            match unit.as_ref().map_err(Error::clone).and_then(|unit| unit.slice(Variables::All)) {
                Ok(slice) => {
                    let selectors: String = slice.entries.iter().map(|entry| entry.selector.as_str()).collect();
                    (slice.interface("nvrtc"), expressions(&slice), selectors)
                }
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
                        String::new(),
                    )
                }
            };
        // nvcc honours this attribute in every edition, and NVRTC only from C++20 on.
        let overlaps = |unit: &Unit<'_>| unit.user_tokens().any(|token| token.text.contains("no_unique_address"));
        let standard =
            if unit.as_ref().is_ok_and(overlaps) { Standard::Cpp20 } else { includes.source().cpp_standard() };
        let macros = unit.as_ref().map_or("", Unit::predefined_macros);
        if !has_rival_headers(includes)
            && includes.source().linked().is_empty()
            && let Ok(artifact) = self.compile_whole(includes, standard, macros, &selectors, interface, &expressions)?
        {
            return Ok(artifact);
        }
        unit?.compile_slice(|slice| self.compile_slice(includes, standard, slice))
    }
}

//! What nvcc's options ask for.

use std::path::{Path, PathBuf};

use gpu_core::backend::Includes;
use gpu_core::{Error, Result, Standard};

use super::grammar::{Word, items, words};
use super::toolkit::OWN_LIBRARIES;

/// Files of options inside one another.
const MAX_NESTING: usize = 16;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Goal {
    #[default]
    Program,
    SharedLibrary,
    Archive,
    Objects,
    /// A module for the driver API, in a file with this extension.
    Image(&'static str),
    /// C++ for the host's compiler, with the device code inside it.
    HostSource,
    DeviceLink,
    Preprocessed,
    Dependencies,
    Help,
    Version,
    Toolkit,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Language {
    Cuda,
    Cpp,
    C,
}

#[derive(Debug, PartialEq)]
pub(super) enum Input {
    Source(PathBuf, Language),
    Linked(PathBuf),
    LinkerFlag(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Sealing {
    /// The first few kernels of each file, which keeps a build short.
    #[default]
    Some,
    All,
    None,
}

#[derive(Debug, Default)]
pub(super) struct Options {
    pub(super) goal: Goal,
    /// In the order that the linker gets them.
    pub(super) inputs: Vec<Input>,
    pub(super) output: Option<PathBuf>,
    pub(super) compiler: PathBuf,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) defines: Vec<(String, String)>,
    pub(super) pre_includes: Vec<String>,
    /// The year of `-std`, in two digits.
    pub(super) edition: Option<String>,
    /// For every run of the host's compiler.
    pub(super) host_flags: Vec<String>,
    /// For its preprocessor alone.
    pub(super) dependency_flags: Vec<String>,
    pub(super) fast_math: bool,
    pub(super) is_relocatable: bool,
    pub(super) is_verbose: bool,
    pub(super) sealing: Sealing,
    language: Option<Language>,
    forwards_unknown: bool,
    unknown: Vec<String>,
    /// Options that `--use_fast_math` implies, and that are had only with it.
    needs_fast_math: Option<String>,
}

fn invalid(problem: String) -> Error {
    Error::InvalidInput(problem)
}

fn split(text: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| invalid(format!("a quotation is not closed in `{text}`")))
}

impl Options {
    pub(super) fn parse(arguments: &[String]) -> Result<Self> {
        let variable = |name| std::env::var(name).unwrap_or_default();
        let mut options =
            Self { compiler: std::env::var_os("NVCC_CCBIN").unwrap_or("g++".into()).into(), ..Self::default() };
        options.read(&split(&variable("NVCC_PREPEND_FLAGS"))?, 0)?;
        options.read(arguments, 0)?;
        options.read(&split(&variable("NVCC_APPEND_FLAGS"))?, 0)?;
        options.finish()
    }

    /// NVRTC spells its options as nvcc does, but an option and its value may be one string.
    pub(super) fn for_nvrtc(arguments: &[String]) -> Result<Self> {
        let mut options = Self::default();
        let words = arguments.iter().flat_map(|argument| match argument.split_once(' ') {
            Some((name @ ("-D" | "-I" | "-U" | "-include"), value)) => vec![name.to_owned(), value.to_owned()],
            _ => vec![argument.clone()],
        });
        options.read(&Vec::from_iter(words), 0)?;
        options.finish()
    }

    fn finish(mut self) -> Result<Self> {
        if let Some(option) = self.unknown.first().filter(|_| !self.forwards_unknown) {
            return Err(invalid(format!(
                "the option {option} is not supported; one for the host's compiler goes after -Xcompiler"
            )));
        }
        if let Some(option) = self.needs_fast_math.as_ref().filter(|_| !self.fast_math) {
            return Err(invalid(format!(
                "the option {option} changes results, and is supported only with --use_fast_math"
            )));
        }
        self.host_flags.append(&mut self.unknown);
        Ok(self)
    }

    /// Checks that the files exist, and tells the sources among them.
    pub(super) fn find_sources(&mut self) -> Result<()> {
        for input in &mut self.inputs {
            if let Input::Linked(path) = input {
                *input = classify(path, self.language)?;
            }
        }
        Ok(())
    }

    pub(super) fn standard(&self) -> Standard {
        match self.edition.as_deref() {
            Some("03" | "11") => Standard::Cpp11,
            Some("14") => Standard::Cpp14,
            Some("20") => Standard::Cpp20,
            _ => Standard::Cpp17,
        }
    }

    fn read(&mut self, arguments: &[String], depth: usize) -> Result<()> {
        for word in words(arguments)? {
            match word {
                Word::File(path) => self.inputs.push(Input::Linked(path.into())),
                Word::Unknown(option) => self.unknown.push(option),
                Word::Option("optf", path) if depth == MAX_NESTING => {
                    return Err(invalid(format!("the file of options {path} includes itself")));
                }
                Word::Option("optf", paths) => {
                    for path in items(&paths) {
                        self.read(&split(&String::from_utf8_lossy(&super::read(path.as_ref())?))?, depth + 1)?;
                    }
                }
                Word::Option(name, value) => self.apply(name, &value)?,
            }
        }
        Ok(())
    }

    fn apply(&mut self, name: &str, value: &str) -> Result<()> {
        match (name, value) {
            ("c" | "dw", _) => self.goal = Goal::Objects,
            ("dc", _) => (self.goal, self.is_relocatable) = (Goal::Objects, true),
            ("fatbin", _) => self.goal = Goal::Image("fatbin"),
            ("cubin", _) => self.goal = Goal::Image("cubin"),
            ("cuda", _) => self.goal = Goal::HostSource,
            ("dlink", _) => self.goal = Goal::DeviceLink,
            ("lib", _) => self.goal = Goal::Archive,
            ("shared", _) if self.goal == Goal::Program => self.goal = Goal::SharedLibrary,
            ("E", _) => self.goal = Goal::Preprocessed,
            ("h", _) => self.goal = Goal::Help,
            ("V", _) => self.goal = Goal::Version,
            ("toolkit", _) => self.goal = Goal::Toolkit,
            ("M" | "MM", _) => {
                self.goal = Goal::Dependencies;
                self.dependency_flags.push(format!("-{name}"));
            }
            ("MD" | "MMD" | "MP" | "MF" | "MT", _) => self.dependency_flags.push(format!("-{name}{value}")),
            ("g" | "pg" | "w" | "O", _) => self.host_flags.push(format!("-{name}{value}")),
            ("o", _) => self.output = Some(value.into()),
            ("I" | "isystem", _) => items(value).into_iter().for_each(|folder| self.add_include_dir(folder.into())),
            ("D", _) => items(value).iter().for_each(|definition| self.define(definition)),
            ("U", _) => self.defines.retain(|(name, _)| !items(value).contains(name)),
            ("include", _) => self.pre_includes.extend(items(value)),
            ("L", _) => self.inputs.extend(items(value).iter().map(|folder| Input::LinkerFlag(format!("-L{folder}")))),
            ("l", _) => {
                let foreign = items(value).into_iter().filter(|library| !OWN_LIBRARIES.contains(&&**library));
                self.inputs.extend(foreign.map(|library| Input::LinkerFlag(format!("-l{library}"))));
            }
            ("Xlinker", _) => {
                let flags = split(&items(value).join(" "))?;
                self.inputs.extend(flags.iter().map(|flag| Input::LinkerFlag(format!("-Wl,{flag}"))));
            }
            ("Xcompiler", _) => self.add_host_flags(value)?,
            ("std", "c++03" | "c++11" | "c++14" | "c++17" | "c++20") => {
                self.edition = Some(value["c++".len()..].to_owned())
            }
            ("x", "cu") => self.language = Some(Language::Cuda),
            ("x", "c++") => self.language = Some(Language::Cpp),
            ("x", "c") => self.language = Some(Language::C),
            ("ccbin", _) => self.compiler = cpp_compiler(value.as_ref()),
            ("rdc", "true" | "false") => self.is_relocatable = value == "true",
            ("use_fast_math", _) => self.fast_math = true,
            ("ftz", "true") => self.needs_fast_math = Some("-ftz=true".to_owned()),
            ("seal", "some") => self.sealing = Sealing::Some,
            ("seal", "all") => self.sealing = Sealing::All,
            ("seal", "none") => self.sealing = Sealing::None,
            ("v", _) => self.is_verbose = true,
            ("forward-unknown-to-host-compiler", _) => self.forwards_unknown = true,
            ("link" | "shared", _) | ("m", "64") | ("fmad", "true") | ("ftz", "false") => {}
            _ => return Err(invalid(format!("the option -{name}={value} is not supported"))),
        }
        Ok(())
    }

    /// The device's code is preprocessed by the host's compiler in nvcc, so it sees these macros and folders too.
    fn add_host_flags(&mut self, list: &str) -> Result<()> {
        for flag in split(&items(list).join(" "))? {
            match flag.split_at_checked(2) {
                Some(("-D", definition)) if !definition.is_empty() => self.define(definition),
                Some(("-I", folder)) if !folder.is_empty() => self.add_include_dir(folder.into()),
                _ => self.host_flags.push(flag),
            }
        }
        Ok(())
    }

    fn define(&mut self, definition: &str) {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        self.defines.retain(|(own, _)| own != name);
        self.defines.push((name.to_owned(), value.to_owned()));
    }

    /// NVIDIA's headers would take the place of ours.
    fn add_include_dir(&mut self, folder: PathBuf) {
        if !Includes::is_vendor_folder(&folder) {
            self.include_dirs.push(folder);
        }
    }
}

/// `-ccbin` names a folder or a compiler, and nvcc links C++'s library even with a compiler of C.
fn cpp_compiler(named: &Path) -> PathBuf {
    let name = named.file_name().unwrap_or_default().to_string_lossy();
    match &*name {
        _ if named.is_dir() => named.join("g++"),
        _ if name.contains("++") => named.to_owned(),
        "cc" => named.with_file_name("c++"),
        _ => named.with_file_name(name.replace("gcc", "g++").replace("clang", "clang++")),
    }
}

fn classify(path: &Path, language: Option<Language>) -> Result<Input> {
    std::fs::metadata(path).map_err(|cause| gpu_core::internal::io_error(path, cause))?;
    let name = path.to_string_lossy();
    let language = match (path.extension().and_then(|extension| extension.to_str()), language) {
        (Some("o" | "obj" | "a" | "so"), _) => None,
        _ if name.contains(".so.") => None,
        (_, Some(language)) => Some(language),
        (Some("cu"), _) => Some(Language::Cuda),
        (Some("cpp" | "cc" | "cxx" | "C"), _) => Some(Language::Cpp),
        (Some("c"), _) => Some(Language::C),
        _ => return Err(invalid(format!("the language of {name} is not known from its name; give it with -x"))),
    };
    Ok(language.map_or(Input::Linked(path.to_owned()), |language| Input::Source(path.to_owned(), language)))
}

//! Finds a C++ compiler that can build kernels for this processor.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use gpu_core::backend::Digest;
use gpu_core::internal::{load_cached, setting, store_cached};
use gpu_core::{Backend, Cache, Error, Result};

use super::process;
use crate::Isa;

/// intrinsics.h has the same limits, for the compiler that seals kernels.
const OLDEST_GCC: u32 = 12;
const OLDEST_CLANG: u32 = 14;
/// Programs such as `g++-14` are looked for up to this version.
const NEWEST_VERSION: u32 = 30;

const HOW_TO_GET_ONE: &str =
    "install g++ or clang++ (`apt install g++`, `dnf install gcc-c++` or `xcode-select --install`), or set CXX to one";

pub(super) fn unavailable(problem: impl std::fmt::Display) -> Error {
    Error::Unavailable { backend: Backend::Cpu, reason: format!("{problem}; {HOW_TO_GET_ONE}") }
}

/// The programs that may be usable compilers, in order of preference. None has been run yet.
pub(super) struct Candidates {
    drivers: Vec<Driver>,
    /// From `GPU_CPU_ARCH`.
    architecture: Option<String>,
}

impl Candidates {
    /// The compiler that `CXX` names, or else all that are on `PATH`.
    pub(super) fn find() -> Result<Self> {
        let architecture = setting("GPU_CPU_ARCH", "text")?;
        let drivers = match std::env::var_os("CXX").filter(|chosen| !chosen.is_empty()) {
            Some(chosen) => vec![Driver::named_by(&chosen)?],
            None => Driver::all_on_path(),
        };
        if drivers.is_empty() {
            return Err(unavailable("there is no C++ compiler on PATH"));
        }
        Ok(Self { drivers, architecture })
    }

    /// The first that is usable. The error says what is wrong with each.
    pub(super) fn choose(&self, cache: &Cache) -> Result<(Driver, Probe)> {
        let mut problems = Vec::new();
        for driver in &self.drivers {
            match driver.probe(self.architecture.as_deref(), cache).and_then(Probe::if_new_enough) {
                Ok(probe) => return Ok((driver.clone(), probe)),
                Err(problem) => problems.push(format!("{} {problem}", driver.program.display())),
            }
        }
        Err(unavailable(problems.join(", and ")))
    }
}

/// The command that starts a compiler.
#[derive(Clone)]
pub(super) struct Driver {
    pub(super) program: PathBuf,
    /// The rest of `CXX`, as in `ccache g++`.
    arguments: Vec<OsString>,
}

impl Driver {
    fn all_on_path() -> Vec<Self> {
        let versioned = (OLDEST_GCC..=NEWEST_VERSION)
            .rev()
            .flat_map(|version| [format!("g++-{version}"), format!("clang++-{version}")]);
        let names = ["c++", "g++", "clang++"].map(String::from).into_iter().chain(versioned);
        names
            .filter_map(|name| which::which(name).ok())
            .map(|program| Self { program, arguments: Vec::new() })
            .collect()
    }

    /// A path may have spaces in it, so the value is split only if it does not name a program whole.
    fn named_by(chosen: &OsString) -> Result<Self> {
        let whole = which::which(chosen).ok().map(|program| Self { program, arguments: Vec::new() });
        let split = || {
            let mut words = shlex::split(chosen.to_str()?)?.into_iter();
            let program = which::which(words.next()?).ok()?;
            Some(Self { program, arguments: words.map(OsString::from).collect() })
        };
        whole
            .or_else(split)
            .ok_or_else(|| unavailable(format_args!("CXX is `{}`, which is not a program", chosen.display())))
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // Errors are read back, so they have to be in English.
        command.args(&self.arguments).env("LC_ALL", "C");
        command
    }

    /// The error completes a sentence that starts with the program.
    fn probe(&self, architecture: Option<&str>, cache: &Cache) -> Result<Probe, String> {
        let key = self.fingerprint(architecture);
        if let Some(text) = load_cached(cache, key).and_then(|bytes| String::from_utf8(bytes).ok()) {
            return Ok(Probe(text));
        }
        let native = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };
        let flags = match architecture {
            Some(architecture) => vec![Some(format!("-march={architecture}"))],
            None => vec![Some(native.to_owned()), None],
        };
        let mut complaint = String::new();
        for flag in flags {
            let mut command = self.command();
            command.args(&flag).args(["-x", "c++", "-dM", "-E", "-"]);
            let finished = process::run(command).map_err(|cause| format!("cannot be run: {cause}"))?;
            let (mut macros, messages): (Vec<_>, Vec<_>) =
                finished.log.lines().partition(|line| line.starts_with("#define "));
            let has_failed = !finished.may_have_succeeded() || messages.iter().any(|line| line.contains("error: "));
            if !has_failed && finished.log.contains(&format!("#define __{}__ ", std::env::consts::ARCH)) {
                macros.sort_unstable();
                let text = format!("{}\n{}", flag.unwrap_or_default(), macros.join("\n"));
                store_cached(cache, key, text.as_bytes());
                return Ok(Probe(text));
            }
            complaint = match (messages.first(), finished.status) {
                (Some(line), _) => format!(" ({line})"),
                (None, Some(status)) if !status.success() => format!(" ({status})"),
                (None, _) => String::new(),
            };
        }
        Err(format!("does not compile C++ for this processor{complaint}"))
    }

    /// All that a probe's answer depends on, as far as it can be seen without starting the compiler.
    fn fingerprint(&self, architecture: Option<&str>) -> Digest {
        let programs = self.arguments.iter().filter_map(|word| which::which(word).ok()).chain([self.program.clone()]);
        let stamps: Vec<_> = programs
            .map(|path| {
                path.metadata().ok().map(|file| (path, file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
            })
            .collect();
        Digest::of(format!("probe {stamps:?} {:?} {architecture:?} {:?}", self.arguments, processor_features()))
    }
}

/// The option that selects this processor, a line break, and every macro that is then predefined.
/// The macros spell out the compiler's version and the features that the option resolved to.
pub(super) struct Probe(String);

impl Probe {
    /// An older compiler lacks builtins and options that generated code relies on.
    fn if_new_enough(self) -> Result<Self, String> {
        let (name, version_macro, oldest) = match self.is_clang() {
            true => ("clang++", "#define __clang_major__ ", OLDEST_CLANG),
            false => ("g++", "#define __GNUC__ ", OLDEST_GCC),
        };
        match self.0.lines().find_map(|line| line.strip_prefix(version_macro)?.parse::<u32>().ok()) {
            Some(version) if version >= oldest => Ok(self),
            Some(version) => Err(format!("is {name} {version}, but {oldest} or later is needed")),
            None => Err("is neither g++ nor clang++".to_owned()),
        }
    }

    pub(super) fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }

    pub(super) fn is_clang(&self) -> bool {
        self.0.contains("#define __clang__ ")
    }

    pub(super) fn isa(&self) -> Isa {
        let has =
            |features: &[&str]| features.iter().all(|feature| self.0.contains(&format!("#define __{feature}__ ")));
        match has(&["AVX2", "FMA", "F16C"]) {
            true if has(&["AVX512F", "AVX512BW", "AVX512CD", "AVX512DQ", "AVX512VL"]) => Isa::Avx512,
            true => Isa::Avx2,
            false if has(&["aarch64"]) => Isa::Neon,
            false => Isa::Sse2,
        }
    }

    pub(super) fn target_flag(&self) -> Option<&str> {
        self.0.lines().next().filter(|flag| !flag.is_empty())
    }
}

/// What `-march=native` looks at, so that hosts that share a cache folder keep their probes apart.
#[cfg(target_arch = "x86_64")]
fn processor_features() -> impl std::fmt::Debug {
    use std::arch::x86_64::__cpuid_count;
    // The first leaf's EBX names the core that asked, so that register is left out there.
    let leaves = [(1, 0), (7, 0), (7, 1), (0xd, 0), (0x8000_0001, 0)].map(|(leaf, sub)| {
        let found = __cpuid_count(leaf, sub);
        [found.eax, if leaf == 7 { found.ebx } else { 0 }, found.ecx, found.edx]
    });
    (crate::runtime::processor_name(), leaves, is_x86_feature_detected!("avx2"), is_x86_feature_detected!("avx512f"))
}

#[cfg(target_arch = "aarch64")]
fn processor_features() -> impl std::fmt::Debug {
    #[cfg(target_os = "linux")]
    // SAFETY: getauxval has no preconditions.
    let capabilities = unsafe { [libc::getauxval(libc::AT_HWCAP), libc::getauxval(libc::AT_HWCAP2)] };
    #[cfg(not(target_os = "linux"))]
    let capabilities = sysinfo::System::host_name();
    (capabilities, std::fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1").ok())
}

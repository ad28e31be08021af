//! Finds the system's C++ compiler, identifies it, and runs it. No shell is involved.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use gpu_core::backend::{Digest, setting};
use gpu_core::{Backend, Cache, Error, Result};

use crate::Isa;
use crate::codegen::Failure;

const HOW_TO_GET_ONE: &str =
    "install g++ or clang++ (`apt install g++`, `dnf install gcc-c++` or `xcode-select --install`), or set CXX to one";

pub(super) struct Toolchain {
    program: PathBuf,
    /// The rest of `CXX`, as in `ccache g++`.
    arguments: Vec<OsString>,
    /// From `GPU_CPU_ARCH`.
    architecture: Option<String>,
}

/// The option that selects this processor, a line break, and every macro that is then predefined.
/// The macros spell out the compiler's version and the features that the option resolved to.
pub(super) struct Probe(String);

impl Probe {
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

fn unavailable(problem: impl std::fmt::Display) -> Error {
    Error::Unavailable { backend: Backend::Cpu, reason: format!("{problem}; {HOW_TO_GET_ONE}") }
}

impl Toolchain {
    pub(super) fn find() -> Result<Self> {
        let architecture = setting("GPU_CPU_ARCH", "text")?;
        let Some(chosen) = std::env::var_os("CXX").filter(|chosen| !chosen.is_empty()) else {
            let versioned =
                (12..=30).rev().flat_map(|version| [format!("g++-{version}"), format!("clang++-{version}")]);
            let mut names = ["c++", "g++", "clang++"].map(String::from).into_iter().chain(versioned);
            let program = names
                .find_map(|name| which::which(name).ok())
                .ok_or_else(|| unavailable("there is no C++ compiler on PATH"))?;
            return Ok(Self { program, arguments: Vec::new(), architecture });
        };
        // A path may have spaces in it, so the value is split only if it does not name a program whole.
        let whole = which::which(&chosen).ok().map(|program| (program, Vec::new()));
        let split = || {
            let mut words = shlex::split(chosen.to_str()?)?.into_iter();
            Some((which::which(words.next()?).ok()?, words.map(OsString::from).collect()))
        };
        let (program, arguments) = whole
            .or_else(split)
            .ok_or_else(|| unavailable(format_args!("CXX is `{}`, which is not a program", chosen.display())))?;
        Ok(Self { program, arguments, architecture })
    }

    pub(super) fn probe(&self, cache: &Cache) -> Result<Probe> {
        let key = self.fingerprint();
        if let Some(text) = cache.load(key).and_then(|bytes| String::from_utf8(bytes).ok()) {
            return Ok(Probe(text));
        }
        let native = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };
        let flags = match &self.architecture {
            Some(architecture) => vec![format!("-march={architecture}")],
            None => vec![native.to_owned(), String::new()],
        };
        let mut complaint = String::new();
        for flag in flags {
            let output = self.run(
                self.command().args(Some(&flag).filter(|flag| !flag.is_empty())).args(["-x", "c++", "-dM", "-E", "-"]),
            )?;
            let macros = String::from_utf8_lossy(&output.stdout);
            if output.status.success() && macros.contains(&format!("#define __{}__ ", std::env::consts::ARCH)) {
                let mut lines: Vec<_> = macros.lines().collect();
                lines.sort_unstable();
                let text = format!("{flag}\n{}", lines.join("\n"));
                cache.store(key, text.as_bytes());
                return Ok(Probe(text));
            }
            complaint = String::from_utf8_lossy(&output.stderr)
                .lines()
                .next()
                .map_or_else(String::new, |line| format!(" ({line})"));
        }
        Err(unavailable(format_args!("{} does not compile C++ for this processor{complaint}", self.program.display())))
    }

    /// All that a probe's answer depends on, as far as it can be seen without starting the compiler.
    fn fingerprint(&self) -> Digest {
        let programs = self.arguments.iter().filter_map(|word| which::which(word).ok()).chain([self.program.clone()]);
        let stamps: Vec<_> = programs
            .map(|path| {
                path.metadata().ok().map(|file| (path, file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
            })
            .collect();
        Digest::of(format!("probe {stamps:?} {:?} {:?} {:?}", self.arguments, self.architecture, processor_features()))
    }

    /// Compiles and links `source` into a shared object, and returns its bytes.
    pub(super) fn build<'f>(
        &self,
        source: &str,
        flags: impl IntoIterator<Item = &'f str>,
        cache: &Cache,
    ) -> Result<Vec<u8>, Failure> {
        let make_in = |parent: &Path| {
            tempfile::Builder::new()
                .prefix("gpu-build-")
                .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
                .tempdir_in(parent)
        };
        let temporary = std::env::temp_dir();
        let folder = make_in(&temporary).or_else(|cause| cache.path().and_then(|path| make_in(path).ok()).ok_or(cause));
        let folder = folder.map_err(|cause| {
            Error::io(
                &temporary,
                format_args!("cannot compile here ({}); set TMPDIR to a writable folder", cause.kind()),
            )
        })?;
        let (input, output) = (folder.path().join("kernel.cpp"), folder.path().join("kernel.so"));
        std::fs::write(&input, source).map_err(|cause| Error::io(&input, cause))?;

        let mut command = self.command();
        command.env("TMPDIR", folder.path()).args(flags).args(["-pipe", "-shared"]);
        if cfg!(target_os = "linux") {
            command.args(["-Wl,--as-needed", "-Wl,-z,defs"]);
        }
        let result = self.run(command.arg(&input).arg("-o").arg(&output))?;
        match result.status.code() {
            Some(0) => Ok(std::fs::read(&output).map_err(|cause| Error::io(&output, cause))?),
            Some(_) => Err(Failure::Rejected(String::from_utf8_lossy(&result.stderr).into_owned())),
            None => Err(Error::System(format!("{} was ended by {}", self.program.display(), result.status)).into()),
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // Errors are read back, so they have to be in English.
        command.args(&self.arguments).env("LC_ALL", "C").stdin(Stdio::null());
        command
    }

    fn run(&self, command: &mut Command) -> Result<Output> {
        command.output().map_err(|cause| unavailable(format_args!("cannot run {}: {cause}", self.program.display())))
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

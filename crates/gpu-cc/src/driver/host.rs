//! Compiles a file's host code.

use std::path::Path;
use std::process::Command;

use gpu_core::Result;
use gpu_core::backend::Digest;
use gpu_lang::host::{HostOptions, find_instances, rewrite_for_host};

use super::options::{Goal, Language};
use super::{Build, CUDA_VERSION, print, read, write};

/// The header that comes with every one of the device's library, which needs C++17 and has to be rewritten.
const DEVICE_LIBRARY: &[u8] = b"gpu_cc/device_library.h";
/// Without their bodies, kernels and device functions leave much unused. Link-time optimisation would hide the
/// stubs' names.
const REWRITTEN_FLAGS: [&str; 8] = [
    "-Wno-unknown-pragmas",
    "-Wno-unused-parameter",
    "-Wno-unused-function",
    "-Wno-unused-variable",
    "-Wno-unused-but-set-variable",
    "-Wno-attributes",
    "-Wno-comment",
    "-fno-lto",
];

impl Build {
    pub(super) fn only_preprocess(&self, source: &Path, language: Language) -> Result<()> {
        let mut command = self.front_end(source, language, "__gpu_cc_unit");
        let text =
            self.execute(command.args(self.standard_flag(language)).arg("-E").args(&self.options.dependency_flags))?;
        match &self.options.output {
            Some(output) => write(output, text),
            None => print(&String::from_utf8_lossy(&text)),
        }
    }

    pub(super) fn compile(&self, source: &Path, language: Language, scratch: &Path, object: &Path) -> Result<()> {
        // One source may be compiled twice into one program, with other macros.
        let identity =
            format!("{:?} {:?} {:?}", std::path::absolute(source), self.options.defines, self.options.include_dirs);
        let symbol = format!("__gpu_cc_unit_{:.24}", Digest::of(identity));
        let front_end = || {
            let mut command = self.front_end(source, language, &symbol);
            command.args(self.dependency_flags(source, object));
            command
        };
        if language == Language::C {
            return self.execute(front_end().args(["-c", "-o"]).arg(object)).map(drop);
        }

        let mut standard = self.standard_flag(language);
        let mut text = self.execute(front_end().args(&standard).arg("-E"))?;
        let has_library = text.windows(DEVICE_LIBRARY.len()).any(|window| window == DEVICE_LIBRARY);
        if has_library && matches!(self.options.edition.as_deref(), Some("03" | "11" | "14")) {
            standard = Some("-std=c++17".to_owned());
            text = self.execute(front_end().args(&standard).arg("-E"))?;
        }
        if language == Language::Cpp && !has_library {
            return self.execute(front_end().args(&standard).args(["-c", "-o"]).arg(object)).map(drop);
        }

        let library_folder = format!("{}/gpu/library/", self.toolkit.include().display());
        let code = rewrite_for_host(
            &text,
            HostOptions { library_folder: &library_folder, is_relocatable: self.options.is_relocatable },
        )?;
        let has_unit =
            !code.kernels.is_empty() || code.has_variables || (code.has_device_code && self.options.is_relocatable);
        let rewritten = scratch.join("host.ii");
        let host_object = if has_unit { &scratch.join("host.o") } else { object };
        write(&rewritten, &code.text)?;
        let mut command = self.compiler();
        command.args(&self.options.host_flags).args(standard).args(REWRITTEN_FLAGS);
        self.execute(command.arg("-c").arg(rewritten).arg("-o").arg(host_object))?;
        let unit = || self.unit(source, &find_instances(&read(host_object)?, &code.kernels), code.has_variables);
        if self.options.goal == Goal::HostSource {
            let device_source = if has_unit { self.device_source(&unit()?, &symbol, scratch)? } else { Vec::new() };
            let beside = Path::new(source.file_name().unwrap_or_default()).with_added_extension("cpp.ii");
            return write(&self.output_or(beside), [code.text.as_ref(), device_source.as_slice()].concat());
        }
        if !has_unit {
            return Ok(());
        }

        let device_objects = self.device_objects(unit()?, &symbol, scratch)?;
        self.execute(self.compiler().args(["-r", "-nostdlib", "-o"]).arg(object).arg(host_object).args(device_objects))
            .map(drop)
    }

    /// The host's compiler with the source, and all that its preprocessor needs.
    fn front_end(&self, source: &Path, language: Language, symbol: &str) -> Command {
        let (major, minor) = CUDA_VERSION;
        let mut command = self.compiler();
        command.args(&self.options.host_flags).arg("-D__NVCC__");
        command.arg(format!("-D__CUDACC_VER_MAJOR__={major}")).arg(format!("-D__CUDACC_VER_MINOR__={minor}"));
        command.arg("-D__CUDACC_VER_BUILD__=0");
        command.args(self.options.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
        for folder in &self.options.include_dirs {
            command.arg("-I").arg(folder);
        }
        command.arg("-isystem").arg(self.toolkit.include());
        if language == Language::Cuda {
            command.args(["-D__CUDACC__", &format!("-D__GPU_CC_UNIT={symbol}"), "-include"]);
            command.arg("gpu_cc/implicit.h").args(self.options.is_relocatable.then_some("-D__CUDACC_RDC__"));
        }
        command.args(self.options.pre_includes.iter().flat_map(|header| ["-include", header]));
        command.args(["-x", if language == Language::C { "c" } else { "c++" }]).arg(source);
        command
    }

    /// The headers need C++11.
    fn standard_flag(&self, language: Language) -> Option<String> {
        let edition = self.options.edition.as_deref().filter(|_| language != Language::C)?;
        Some(format!("-std=c++{}", if edition == "03" { "11" } else { edition }))
    }

    /// A preprocessor that writes to a pipe does not know what the target and the file of dependencies are called.
    fn dependency_flags(&self, source: &Path, object: &Path) -> Vec<String> {
        let mut flags = self.options.dependency_flags.clone();
        let is_final = self.options.goal == Goal::Objects;
        let target = if is_final { object.to_owned() } else { self.output_or(source.with_extension("o")) };
        for (option, default) in [("-MT", target.clone()), ("-MF", target.with_extension("d"))] {
            if !flags.is_empty() && !flags.iter().any(|flag| flag.starts_with(option)) {
                flags.push(format!("{option}{}", default.display()));
            }
        }
        flags
    }
}

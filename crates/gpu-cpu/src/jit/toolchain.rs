//! Runs the system's C++ compiler on generated code. No shell is involved.

use std::path::Path;
use std::process::Command;

use gpu_core::internal::io_error;
use gpu_core::{Cache, Result, Standard};
use tempfile::TempDir;

use super::discovery::{Driver, Probe, unavailable};
use super::library::profile_folder;
use super::process::{self, Finished};
use crate::Route;
use crate::codegen::{self, Failure};
use crate::compiler::hasty_flags;

/// A compiler that is known to be usable.
pub(super) struct Toolchain {
    pub(super) driver: Driver,
    pub(super) probe: Probe,
}

impl Toolchain {
    /// Builds a route's code for this processor.
    pub(super) fn build_kernels(
        &self,
        source: &str,
        route: Route,
        standard: Standard,
        is_long: bool,
        cache: &Cache,
    ) -> Result<Vec<u8>, Failure> {
        let mut flags: Vec<&str> = codegen::flags(route, standard, self.probe.is_clang()).collect();
        flags.extend(is_long.then(|| hasty_flags(self.probe.is_clang())).into_iter().flatten());
        flags.extend(self.probe.target_flag());
        // Line tables alone, which change no code.
        flags.extend(profile_folder().map(|_| "-g1"));
        self.build(source, flags, cache)
    }

    /// Compiles and links `source` into a shared object, and returns its bytes.
    pub(super) fn build<'f>(
        &self,
        source: &str,
        flags: impl IntoIterator<Item = &'f str>,
        cache: &Cache,
    ) -> Result<Vec<u8>, Failure> {
        let folder = private_folder(cache)?;
        let output = folder.path().join("kernel.so");
        let mut command = self.driver.command();
        command.args(flags).args(["-pipe", "-shared", "-o"]).arg(&output);
        if cfg!(target_os = "linux") {
            command.args(["-Wl,--as-needed", "-Wl,-z,defs"]);
        }
        let finished = self.run(command, source, folder.path())?;
        // A compiler that fails leaves no output, so that tells where its status is unknown.
        if finished.may_have_succeeded() && output.exists() {
            return Ok(std::fs::read(&output).map_err(|cause| io_error(&output, cause))?);
        }
        let status = finished.status.filter(|status| !status.success());
        Err(Failure::of_compiler(&self.driver.program, finished.log, status))
    }

    /// What the compiler prints for `source`, with flags that make it build nothing.
    pub(super) fn check<'f>(
        &self,
        source: &str,
        flags: impl IntoIterator<Item = &'f str>,
        cache: &Cache,
    ) -> Result<String> {
        let mut command = self.driver.command();
        command.args(flags);
        Ok(self.run(command, source, private_folder(cache)?.path())?.log)
    }

    fn run(&self, mut command: Command, source: &str, folder: &Path) -> Result<Finished> {
        let input = folder.join("kernel.cpp");
        std::fs::write(&input, source).map_err(|cause| io_error(&input, cause))?;
        command.env("TMPDIR", folder).arg(input);
        process::restore_sigchld(&mut command);
        process::run(command)
            .map_err(|cause| unavailable(format_args!("cannot run {}: {cause}", self.driver.program.display())))
    }
}

/// A new folder in the temporary one, or else in the cache's.
fn private_folder(cache: &Cache) -> Result<TempDir> {
    let make_in = |parent: &Path| {
        tempfile::Builder::new()
            .prefix("gpu-build-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir_in(parent)
    };
    let temporary = std::env::temp_dir();
    let folder = make_in(&temporary).or_else(|cause| cache.path().and_then(|path| make_in(path).ok()).ok_or(cause));
    folder.map_err(|cause| {
        io_error(&temporary, format_args!("cannot compile here ({}); set TMPDIR to a writable folder", cause.kind()))
    })
}

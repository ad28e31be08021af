//! Runs the Python tests on the module that cargo has just built.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Arguments;

fn find_pytest() -> gpu::Result<()> {
    let finished = Command::new("python3")
        .args(["-c", "import numpy, pytest; import sys; assert sys.hexversion >= 0x30b0000"])
        .output();
    if finished.is_ok_and(|finished| finished.status.success()) {
        return Ok(());
    }
    let reason = "python3 is before 3.11, or lacks numpy or pytest".to_owned();
    Err(gpu::Error::Unavailable { backend: gpu::Backend::Cpu, reason })
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for item in fs::read_dir(from)? {
        let item = item?;
        match item.file_type()?.is_dir() {
            true => copy_folder(&item.path(), &to.join(item.file_name()))?,
            false => fs::copy(item.path(), to.join(item.file_name())).map(drop)?,
        }
    }
    Ok(())
}

fn run_pytest((): ()) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let packages = tempfile::tempdir()?;
    let package = packages.path().join("gpu_rt");
    copy_folder(&root.join("gpu_rt"), &package)?;
    let built = std::env::current_exe()?.with_file_name(format!("{DLL_PREFIX}gpu_python{DLL_SUFFIX}"));
    fs::copy(&built, package.join("_native.abi3.so")).with_context(|| built.display().to_string())?;

    let others = std::env::var_os("PYTHONPATH").unwrap_or_default();
    let path = std::env::join_paths(std::iter::once(packages.path().to_owned()).chain(std::env::split_paths(&others)))?;
    // The package is not installed, so pytest has to be told of its plugin.
    let arguments = ["-m", "pytest", "-q", "-rs", "-p", "gpu_rt.testing", "-p", "no:cacheprovider"];
    let mut pytest = Command::new("python3");
    let status =
        pytest.args(arguments).arg(root.join("tests")).env("PYTHONPATH", path).current_dir(&packages).status()?;
    ensure!(status.success(), "pytest ended with {status}");
    Ok(())
}

fn main() {
    let trials = vec![gpu_suite::trial_needing("python", "pytest", find_pytest, run_pytest)];
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

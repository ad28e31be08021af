//! Installs the library that cargo has just built, and uses it as a C or C++ project would.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Arguments;
use tempfile::TempDir;

const OWN: &str = env!("CARGO_MANIFEST_DIR");
const MANUAL: &str = include_str!("../../../docs/c.md");

fn find_tools(programs: &[&str]) -> gpu::Result<()> {
    let missing = programs.iter().find(|program| Command::new(program).arg("--version").output().is_err());
    let absent =
        |program| gpu::Error::Unavailable { backend: gpu::Backend::Cpu, reason: format!("there is no {program}") };
    missing.map_or(Ok(()), |program| Err(absent(program)))
}

/// Runs a script in a folder, and returns what it printed. `$PREFIX` is that folder, and `$OWN` is this crate's.
fn shell(prefix: &Path, script: &str) -> Result<String> {
    let mut command = Command::new("bash");
    command.args(["-euc", script]).current_dir(prefix).env("PREFIX", prefix).env("OWN", OWN);
    let built = std::env::current_exe()?.with_file_name("");
    let done = command.env("BUILT", built).output()?;
    ensure!(done.status.success(), "{script}\n{}", String::from_utf8_lossy(&done.stderr));
    Ok(String::from_utf8(done.stdout)?)
}

fn install() -> Result<TempDir> {
    let prefix = tempfile::tempdir()?;
    shell(prefix.path(), r#""$OWN/install" "$PREFIX" "$BUILT""#)?;
    Ok(prefix)
}

/// The manual's block of code that starts so.
fn block(start: &str) -> Result<&'static str> {
    let block = MANUAL.split("```").find(|block| block.starts_with(start)).context("the manual lacks a block")?;
    Ok(block.split_once('\n').context("a block is empty")?.1)
}

fn the_manuals_example_builds_with_pkg_config((): ()) -> Result<()> {
    let prefix = install()?;
    fs::write(prefix.path().join("saxpy.c"), block("c\n")?)?;
    assert_eq!(shell(prefix.path(), block("sh\nexport")?)?, "12 24 36\n");
    Ok(())
}

fn it_can_be_reloaded_under_address_sanitizer((): ()) -> Result<()> {
    let script = r#"cc -fsanitize=address -Wall -Werror -Iinclude "$OWN/tests/reload.c" -ldl -o reload
        ./reload "$PREFIX/lib/libgpu_rt.so""#;
    assert_eq!(shell(install()?.path(), script)?, "reloaded\n");
    Ok(())
}

fn a_cmake_project_links_it_statically_and_decodes((): ()) -> Result<()> {
    let script = r#"cmake -S "$OWN/examples/cmake" -B build -DCMAKE_PREFIX_PATH="$PREFIX" >&2
        cmake --build build >&2
        build/decode "$OWN/../../tests/onnx/models/decoder.onnx""#;
    // These are onnxruntime's tokens.
    assert_eq!(shell(install()?.path(), script)?, "10 8 4 10 \n");
    Ok(())
}

fn main() {
    let trial = |name, programs: &'static [&str], test: fn(()) -> Result<()>| {
        gpu_suite::trial_needing("c", name, || find_tools(programs), test)
    };
    let trials = vec![
        trial(
            "the_manuals_example_builds_with_pkg_config",
            &["cc", "pkg-config"],
            the_manuals_example_builds_with_pkg_config,
        ),
        trial("it_can_be_reloaded_under_address_sanitizer", &["cc"], it_can_be_reloaded_under_address_sanitizer),
        trial(
            "a_cmake_project_links_it_statically_and_decodes",
            &["cmake"],
            a_cmake_project_links_it_statically_and_decodes,
        ),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

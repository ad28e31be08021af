//! What the compilers make of a few small kernels, as committed text.
//!
//! When a change is meant to alter it, run `INSTA_UPDATE=always cargo test --test snapshots` and review the diff.

#![cfg(all(feature = "cpu", feature = "wgsl"))]

use std::fs;
use std::path::Path;
use std::process::Command;

use gpu::inspect::{self, Profile};
use gpu::{Launch, Source};

const THREADS: u32 = 64;

/// Each source of a folder, with the stem of its name.
fn sources(folder: &str) -> Vec<(String, Source)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots").join(folder);
    let mut found = Vec::new();
    for item in folder.read_dir().unwrap() {
        let path = item.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let source = Source::new(fs::read_to_string(&path).unwrap()).named(format!("{stem}.cu"));
        found.push((stem, source));
    }
    assert!(!found.is_empty());
    found
}

fn check(name: String, text: String) {
    insta::with_settings!({snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn ir() {
    for (name, source) in sources("kernels") {
        check(format!("{name}.ir"), inspect::ir(&source, &name, Some(THREADS.into())).unwrap());
    }
}

#[test]
fn wgsl() {
    for (name, source) in sources("kernels") {
        for (profile, suffix) in [(Profile::Baseline, "baseline"), (Profile::Full, "full")] {
            let shader = inspect::wgsl(&source, &name, Launch::new(1, THREADS), profile).unwrap();
            // What comes before the entry point is declarations and the library's helpers.
            let entry_point = &shader[shader.find("@compute").unwrap()..];
            check(format!("{name}.{suffix}.wgsl"), entry_point.to_owned());
        }
    }
}

/// It goes through the command, since only the environment can choose the instruction set.
#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the snapshots are of code for x86-64")]
fn vector_cpp() {
    for (name, _) in sources("kernels") {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpu"));
        command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots/kernels"));
        command.args(["emit", &format!("{name}.cu"), &name, "--to", "cpp", "--block", "32"]);
        let output = command.env("GPU_CPU_ARCH", "x86-64-v4").env("GPU_CPU_ROUTE", "vector").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let cpp = String::from_utf8(output.stdout).unwrap();
        check(format!("{name}.cpp"), cpp[cpp.find("void kernel0").unwrap()..].to_owned());
    }
}

#[test]
fn diagnostics() {
    for (name, source) in sources("errors") {
        check(format!("{name}.error"), inspect::ir(&source, "kernel", None).unwrap_err().to_string());
    }
}

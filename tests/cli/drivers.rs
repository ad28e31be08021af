//! Hosts whose NVIDIA driver or NVRTC cannot run source.

use std::process::Command;

use crate::{Outcome, Sandbox, outcome};

const WARNING: &str = "not on this host's NVIDIA GPU";
/// This fails for want of arguments, but only after it has chosen a backend.
const CHOOSE: &str = "run add.cu add --grid 1 --block 1";

/// A host where `fake_driver.cpp`, built with `defines`, is both the driver and NVRTC.
fn host(defines: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("fake.cpp", include_str!("fake_driver.cpp"));
    let mut build = Command::new("c++");
    build.current_dir(sandbox.path("")).args(["-shared", "-fPIC", "fake.cpp", "-o", "libcuda.so"]);
    outcome(build.args(defines.split_whitespace())).succeeds();
    sandbox
}

fn command(host: &Sandbox, line: &str) -> Command {
    let mut command = host.command(line);
    command.env("LD_LIBRARY_PATH", ".").env("GPU_NVRTC", "./libcuda.so").env_remove("CUDA_VISIBLE_DEVICES");
    command
}

fn warnings(outcome: &Outcome) -> Vec<&str> {
    outcome.stderr.lines().filter(|line| line.contains(WARNING)).collect()
}

#[test]
fn a_driver_that_cannot_run_source_is_explained_and_passed_over() {
    // With no driver at all, only a GPU that is really in this machine can draw the warning.
    let has_real_gpu = !warnings(&outcome(&mut command(&host(""), CHOOSE))).is_empty();
    for (defines, cause, has_gpu) in [
        ("", "stub", has_real_gpu),
        ("-DVERSION=11040", "only CUDA 11.4", true),
        ("-DVERSION=12020", "lacks cuCtxGetCurrent", true),
        ("-DVERSION=12020 -DINIT=34", "stub", has_real_gpu),
        ("-DVERSION=11040 -DINIT=100", "sees no GPU", has_real_gpu),
        ("-DVERSION=12020 -DINIT=9876", "did not start: error 9876", true),
        ("-DVERSION=12020 -DINIT=0", "GPU_NVRTC names no usable NVRTC", true),
    ] {
        let host = host(defines);
        let demo = outcome(&mut command(&host, "")).prints(cause).prints("running on cpu").prints("elements correct");
        let warnings = warnings(&demo);
        assert_eq!(warnings.len(), usize::from(has_gpu), "{defines}: {}", demo.stderr);
        assert!(warnings.iter().all(|warning| warning.contains(cause)), "{warnings:?}");
        outcome(&mut command(&host, "--backend cuda")).fails(1, cause);
        outcome(&mut command(&host, "emit add.cu add --to ptx")).fails(1, "GPU_NVRTC names no usable NVRTC");
    }
}

#[test]
fn choosing_the_cpu_or_hiding_the_gpu_draws_no_warning() {
    let host = host("-DVERSION=12020 -DINIT=803");
    for (variable, value, count) in [
        ("GPU_BACKEND", "auto", 1),
        ("GPU_BACKEND", "cpu", 0),
        ("CUDA_VISIBLE_DEVICES", "0", 1),
        ("CUDA_VISIBLE_DEVICES", "", 0),
        ("CUDA_VISIBLE_DEVICES", "-1", 0),
    ] {
        let run = outcome(command(&host, CHOOSE).env(variable, value));
        assert_eq!(warnings(&run).len(), count, "{variable}={value}: {}", run.stderr);
    }
}

#[test]
fn the_advice_names_an_nvrtc_that_suits_the_driver_and_the_gpu() {
    let cuda_12 = "pip install nvidia-cuda-nvrtc-cu12 ";
    let cuda_13 = "pip install nvidia-cuda-nvrtc ";
    for (defines, cause, advice) in [
        ("-DVERSION=12040 -DNVRTC=13", "too new for a CUDA 12.4 driver", cuda_12),
        ("-DVERSION=13000 -DNVRTC=13 -DCAPABILITY=70", "cannot compile for sm_70", cuda_12),
        ("-DVERSION=13000 -DNVRTC=11", "older than 12.0", cuda_13),
    ] {
        let run = outcome(&mut command(&host(&format!("-DINIT=0 {defines}")), "--backend cuda"));
        assert!(run.stderr.contains(advice), "{}", run.stderr);
        run.fails(1, cause);
    }
}

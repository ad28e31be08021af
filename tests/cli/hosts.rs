//! Hosts that lack something.

use crate::{RUN_ADD, Sandbox, outcome};

const CORRECT: &str = "saxpy  1000000 elements correct";

#[test]
fn the_demo_runs_with_nothing_in_its_environment() {
    let sandbox = Sandbox::new();
    outcome(sandbox.command("--backend static").env_clear()).prints("running on static").prints(CORRECT);
    outcome(sandbox.command("").env("CUDA_VISIBLE_DEVICES", "").env("CXX", "absent"))
        .prints("running on static")
        .prints(CORRECT);
    outcome(sandbox.command("0").env("GPU_BACKEND", "cpu").env("GPU_CACHE", "off"))
        .prints("running on cpu")
        .prints(CORRECT);
    outcome(sandbox.command("").env("GPU_BACKEND", "gpu")).fails(1, "GPU_BACKEND: there is no backend `gpu`");
    sandbox.gpu("7 --backend cpu").fails(1, "no cpu device 7");
}

#[test]
fn a_missing_or_broken_compiler_says_how_to_get_one() {
    let sandbox = Sandbox::new();
    let run = || sandbox.command(&format!("{RUN_ADD} x=zeros:3 y=@x c=1"));
    outcome(run().env_remove("CXX").env("PATH", "/absent")).fails(1, "no C++ compiler on PATH; install g++");
    outcome(run().env("CXX", "no such; compiler")).fails(1, "CXX is `no such; compiler`");
    outcome(run().env("CXX", "false")).fails(1, "does not compile C++");
    let report = outcome(sandbox.command("devices --json").env("CXX", "absent")).json();
    assert!(report["backends"][1]["reason"].as_str().unwrap().contains("install g++"));
    assert_eq!(report["backends"][2]["devices"][0]["limits"]["threads_per_block"], 1024);
}

#[test]
fn a_compiler_with_no_openmp_still_uses_every_core() {
    let sandbox = Sandbox::new();
    sandbox.write("plain.sh", "case \"$*\" in *-fopenmp*) exit 1;; esac\nexec c++ \"$@\"");
    // Ends only if all three blocks run at once.
    sandbox.write("meet.cu", "__global__ void meet(int* n) { atomicAdd(n, 1); while (atomicAdd(n, 0) < 3) {} }");
    for compiler in ["sh plain.sh", "c++"] {
        let mut run = sandbox.command("run meet.cu meet n=zeros:1 --grid 3 --block 1 --backend cpu --save n=n.npy");
        outcome(run.env("CXX", compiler).env("GPU_CPU_THREADS", "3")).succeeds();
        assert_eq!(sandbox.load::<i32>("n.npy").0, [3]);
    }
}

#[test]
fn runs_are_recorded_for_sealing() {
    let sandbox = Sandbox::new();
    for define in ["-DA", "-DB", "-DA"] {
        outcome(sandbox.command(&format!("{RUN_ADD} x=zeros:3 y=@x c=1 {define}")).env("GPU_RECORD", "kernels.json"))
            .succeeds();
    }
    let manifest = gpu::Manifest::load(sandbox.path("kernels.json")).unwrap();
    assert_eq!(manifest.modules().count(), 2);
    assert_eq!(manifest.blocks().map(|(entry, _)| entry).collect::<Vec<_>>(), ["add"]);
    outcome(sandbox.command(&format!("{RUN_ADD} x=zeros:3 y=@x c=1")).env("GPU_RECORD", "add.cu"))
        .fails(1, "not a kernel manifest");
    sandbox
        .gpu("run add.cu add --grid 1 --block 1 --backend static")
        .fails(1, "the sealed kernels are: saxpy, tally, vadd");
}

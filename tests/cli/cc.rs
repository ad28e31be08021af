//! `gpu cc`, on the programs in tests/programs. Each checks itself.

use std::path::Path;
use std::process::Command;

use super::{Outcome, Sandbox, outcome};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");
/// All tests share one toolkit.
const DATA: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/data");

impl Sandbox {
    fn cc(&self, line: &str) -> Outcome {
        outcome(self.command(&format!("cc {line}")).env("XDG_DATA_HOME", DATA))
    }

    /// Builds `name.cu` as `main`.
    fn with_program(name: &str, options: &str) -> Self {
        let this = Self::new();
        this.copy(&[&format!("{name}.cu"), "expect.h"]);
        this.cc(&format!("{name}.cu -o main {options}")).succeeds();
        this
    }

    fn copy(&self, names: &[&str]) {
        for name in names {
            self.write(name, std::fs::read(Path::new(PROGRAMS).join(name)).unwrap());
        }
    }

    fn program(&self, path: impl AsRef<Path>) -> Command {
        let mut command = Command::new(path.as_ref());
        command.current_dir(self.0.path()).env("GPU_CACHE_DIR", self.path("cache")).env("XDG_DATA_HOME", DATA);
        command
    }

    fn run_on(&self, backend: &str) -> Outcome {
        outcome(self.program(self.path("main")).env("GPU_BACKEND", backend))
    }

    /// Runs a build tool that looks for `nvcc` itself.
    fn build_with(&self, tool: &str, arguments: &[&str]) -> Outcome {
        let toolkit = self.cc("--toolkit").succeeds().stdout;
        let path = format!("{}/bin:{}", toolkit.trim_end(), std::env::var("PATH").unwrap());
        outcome(self.program(tool).args(arguments).env("PATH", path)).succeeds()
    }
}

fn passes_on(name: &str, backends: &[&str]) {
    let sandbox = Sandbox::with_program(name, "--seal=none");
    for backend in backends.iter().filter(|&&backend| backend != "wgsl" || cfg!(feature = "wgsl")) {
        sandbox.run_on(backend).prints("ok\n");
    }
}

#[test]
fn kernels_are_launched_in_every_way() {
    passes_on("launches", &["check", "wgsl"]);
}

#[test]
fn memory_events_graphs_and_textures_work() {
    passes_on("runtime", &["cpu", "check", "wgsl"]);
}

#[test]
fn lanes_hand_over_data_with_no_syncwarp() {
    passes_on("lockstep", &["cpu", "wgsl"]);
}

#[test]
fn the_driver_api_loads_modules_from_files_and_from_nvrtc() {
    let sandbox = Sandbox::with_program("driver", "-lcuda -lnvrtc");
    sandbox.copy(&["loaded.cu"]);
    sandbox.cc("-fatbin loaded.cu").succeeds();
    sandbox.run_on("cpu").prints("ok\n");
    sandbox.run_on("check").prints("ok\n");
    sandbox.write("loaded.fatbin", ".version 8.0\n.target sm_80\n");
    sandbox.run_on("check").fails(1, "PTX and cubins cannot be loaded");
}

#[test]
fn errors_are_last_or_sticky() {
    passes_on("errors", &["cpu", "wgsl"]);
}

#[test]
fn thrust_and_cub_agree_with_the_standard_library() {
    let sandbox = Sandbox::with_program("algorithms", "--seal=none");
    let mut program = sandbox.program(sandbox.path("main"));
    outcome(program.env("GPU_BACKEND", "check").env("GPU_TRACE", "trace.json")).prints("ok\n");
    // Its vectors of 150 numbers come back whole.
    assert!(std::fs::read_to_string(sandbox.path("trace.json")).unwrap().contains("download 600 bytes"));
}

#[test]
fn cublas_and_curand_give_nvidias_results() {
    passes_on("blas", &["cpu"]);
}

#[test]
#[ignore = "slow, so it is in .ci/sweeps"]
fn the_rest_of_thrust_agrees_with_the_standard_library() {
    passes_on("every_thrust", &["cpu", "wgsl"]);
}

#[test]
#[ignore = "slow, so it is in .ci/sweeps"]
fn the_rest_of_cub_follows_its_manual() {
    passes_on("every_cub", &["cpu", "check", "wgsl"]);
}

#[test]
#[ignore = "slow, so it is in .ci/sweeps"]
fn the_rest_of_cublas_is_exact_on_small_integers() {
    passes_on("every_blas", &["cpu", "wgsl"]);
}

#[test]
fn the_checker_names_each_bugs_line() {
    let found = Sandbox::with_program("bugs", "--seal=none").run_on("check");
    assert_eq!(found.code, Some(1));
    let source = std::fs::read_to_string(Path::new(PROGRAMS).join("bugs.cu")).unwrap();
    let bugs =
        Vec::from_iter((1..).zip(source.lines()).filter_map(|(line, text)| Some((line, text.split_once("  // ")?.1))));
    assert_eq!(bugs.len(), 6);
    for (line, words) in bugs {
        let is_it = |said: &str| said.starts_with(&format!("bugs.cu:{line}: ")) && said.contains(words);
        assert!(found.stderr.lines().any(is_it), "no {words} at line {line} in: {}", found.stderr);
    }
}

#[test]
fn a_program_runs_with_no_compiler_unless_it_is_not_sealed() {
    let run = |options| {
        let sandbox = Sandbox::with_program("errors", options);
        outcome(sandbox.program(sandbox.path("main")).env("GPU_BACKEND", "cpu").env("PATH", "").env_remove("CXX"))
    };
    run("").prints("ok\n");
    run("--seal=none").fails(1, "`insist` was not sealed");
}

#[test]
fn a_file_becomes_source_for_the_hosts_compiler() {
    let sandbox = Sandbox::new();
    sandbox.copy(&["lockstep.cu", "expect.h"]);
    sandbox.cc("-cuda lockstep.cu").succeeds();
    outcome(sandbox.program("g++").args(["-c", "lockstep.cu.cpp.ii", "-o", "host.o"])).succeeds();
    sandbox.cc("host.o -o main").succeeds();
    sandbox.run_on("cpu").prints("ok\n");
}

#[test]
fn a_makefile_builds_several_files() {
    let sandbox = Sandbox::new();
    sandbox.copy(&["expect.h"]);
    for file in std::fs::read_dir(Path::new(PROGRAMS).join("linked")).unwrap() {
        sandbox.copy(&[&format!("linked/{}", file.unwrap().file_name().display())]);
    }
    let built = sandbox.build_with("make", &["-s", "-C", "linked"]);
    assert_eq!(built.stderr, "");
    outcome(sandbox.program(sandbox.path("linked/main")).env("GPU_BACKEND", "cpu")).prints("ok\n");
    let dependencies = std::fs::read_to_string(sandbox.path("linked/main.d")).unwrap();
    assert!(dependencies.starts_with("main.o: main.cu") && dependencies.contains("../expect.h"), "{dependencies}");
}

#[test]
#[ignore = "slow, so it is in .ci/sweeps"]
fn cmake_builds_several_files() {
    // CMake cannot work in a folder with quotes in its name, as the other sandboxes have.
    let sandbox = Sandbox(tempfile::tempdir().unwrap());
    sandbox.build_with("cmake", &["-S", &format!("{PROGRAMS}/linked"), "-B", "."]);
    sandbox.build_with("cmake", &["--build", "."]);
    sandbox.run_on("cpu").prints("ok\n");
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.cc("-c add.cu -fmad=false").fails(1, "-fmad=false is not supported");
    sandbox.cc("-c add.cu -ptx").fails(1, "-ptx is not supported");
    sandbox.cc("-c add.cu -o").fails(1, "-o needs a value");
    sandbox.cc("-c missing.cu").fails(1, "missing.cu");
    let pattern = "template <class T> __device__ T x;\nint main() { cudaMemcpyToSymbol(x<char>, \"\", 1); }";
    sandbox.write("pattern.cu", pattern);
    sandbox.cc("pattern.cu").fails(1, "a variable template is only for device code");
    sandbox.write("lacking.cu", "__device__ int f() {\n    return 1;\n}\nint main() { cudaIpcCloseMemHandle(0); }\n");
    let refused = sandbox.cc("lacking.cu");
    assert!(refused.stderr.contains("lacking.cu:4:"), "{}", refused.stderr);
    refused.fails(1, "cudaIpcCloseMemHandle");
}

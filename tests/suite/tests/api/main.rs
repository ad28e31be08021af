//! The API's promises, on every backend.

mod algo;
mod buffers;
mod checked;
mod checker;
mod compiling;
mod cuda;
mod faults;
mod floats;
mod graphs;
mod host_process;
mod host_settings;
mod interop;
mod language;
mod launches;
mod memory;
mod model;
mod nvrtc;
mod onnx;
mod ordering;
mod overruns;
mod reach;
mod recorded;
mod sealed;
mod streams;
mod tuner;
mod vector;
#[cfg(feature = "wgsl")]
mod webgpu;

use std::sync::{Mutex, RwLock};

use anyhow::{Result, ensure};
use gpu::{Backend, Gpu, GpuKernel, Source};
use gpu_suite::Engine;
use libtest_mimic::{Arguments, Trial};

gpu::include_bundle!();

const ALL: &[Backend] = Backend::ALL;
const COMPILING: &[Backend] = &[Backend::Cuda, Backend::Cpu, Backend::Wgsl];
const HOST: &[Backend] = &[Backend::Cpu, Backend::Static];

/// Set in the process that runs one isolated test.
const CHILD: &str = "GPU_TEST_CHILD";

struct Test {
    name: &'static str,
    run: fn(Gpu) -> Result<()>,
    backends: &'static [Backend],
    /// If present, the test has a process to itself, with these variables set.
    isolation: Option<&'static [(&'static str, &'static str)]>,
}

/// Lists a module's tests: `backends => name;`, or `backends => name in [variables];` to isolate one.
macro_rules! tests {
    ($($backends:expr => $name:ident $(in $variables:expr)?;)*) => {
        pub const TESTS: &[crate::Test] = &[$(crate::Test {
            name: concat!(module_path!(), "::", stringify!($name)),
            run: $name,
            backends: $backends,
            isolation: crate::tests!(@isolation $($variables)?),
        }),*];
    };
    (@isolation) => { None };
    (@isolation $variables:expr) => { Some(&$variables) };
}

/// Asserts that a result is an error of the given pattern whose text has all the given parts.
macro_rules! assert_error {
    ($result:expr, $pattern:pat $(, $part:expr)* $(,)?) => {{
        let error = gpu::Error::from($result.expect_err("this should have been refused"));
        assert!(matches!(error, $pattern), "{error:?}");
        $(assert!(error.to_string().contains($part), "{:?} is not in: {error}", $part);)*
    }};
}

use {assert_error, tests};

/// Whether `GPU_TEST_LONG` asks for the full counts of the tests that are shortened by default.
fn is_long_run() -> bool {
    std::env::var_os("GPU_TEST_LONG").is_some()
}

fn source(file: &str) -> gpu::Result<Source> {
    Source::from_file(format!("{}/kernels/{file}", env!("CARGO_MANIFEST_DIR")))
}

fn compile(gpu: &Gpu, source: impl Into<Source>, entry: &str) -> gpu::Result<GpuKernel> {
    // SAFETY: every source is a test's own.
    unsafe { gpu.compile(source, entry) }
}

fn kernel(gpu: &Gpu, entry: &str) -> gpu::Result<GpuKernel> {
    compile(gpu, source("api.cu")?, entry)
}

fn launch(kernel: &GpuKernel, shape: gpu::Launch, args: &[&dyn gpu::KernelArg]) -> gpu::Result<()> {
    // SAFETY: each test sizes its buffers for its kernel, or means it to fault.
    unsafe { kernel.launch(shape, args) }
}

fn run_in_child(name: &str, variables: &[(&str, &str)]) -> Result<()> {
    let output = gpu_suite::command_for(&std::env::current_exe()?)
        .args(["--exact", name])
        .env(CHILD, "1")
        .envs(variables.iter().copied())
        .output()?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    if let Some((_, reason)) = stdout.split_once("... ignored (").filter(|_| output.status.success()) {
        return Err(
            gpu_suite::Excused(reason.lines().next().unwrap_or_default().trim_end_matches(')').to_owned()).into()
        );
    }
    ensure!(output.status.success() && stdout.contains(" 1 passed"), "{}\n{stdout}{stderr}", output.status);
    Ok(())
}

/// Whether a test is of gpu-algo or gpu-onnx, whose many kernels take long to compile.
fn is_of_a_library(test: &str) -> bool {
    test.starts_with("api::algo::") || test.starts_with("api::onnx::")
}

/// Whether a test runs on `engine`. When tests take turns, whole models on WebGPU wait for a run in which they do not,
/// since a driver in software takes minutes to compile them.
fn has_turn(test: &str, engine: Engine) -> bool {
    let takes_turns = engine.backend == Backend::Wgsl && std::env::var_os("GPU_TEST_IN_TURNS").is_some();
    let is_of_a_model = test.starts_with("api::onnx::decoding::") || test.starts_with("api::onnx::running::an_encoder");
    !is_of_a_library(test) || (engine.has_turn(test) && !(takes_turns && is_of_a_model))
}

fn trial(test: &'static Test, engine: Engine) -> Trial {
    // Every test on the static backend has the same device, and so would see the others' faults.
    static SHARED_DEVICE: Mutex<()> = Mutex::new(());
    // A GPU reports its free memory for all processes together, so a test of that has to run alone.
    static DEVICE_MEMORY: RwLock<()> = RwLock::new(());
    let name = test.name.trim_start_matches("api::");
    gpu_suite::trial_needing(
        engine.name(),
        name,
        move || engine.open(),
        move |gpu| {
            let measures_device = engine.backend == Backend::Cuda && name.starts_with("memory::memory_stays_flat");
            let _alone = measures_device.then(|| DEVICE_MEMORY.write());
            let _together = (!measures_device).then(|| DEVICE_MEMORY.read());
            if let Some(variables) = test.isolation.filter(|_| std::env::var_os(CHILD).is_none()) {
                return run_in_child(&format!("{}::{name}", engine.name()), variables);
            }
            if is_of_a_library(test.name) {
                // These test the libraries and not the compilers, so they may take what is sealed or was compiled before.
                gpu.set_cache(gpu::Cache::at(concat!(env!("CARGO_TARGET_TMPDIR"), "/kernels")));
            }
            let _turn = (engine.backend == Backend::Static).then(|| SHARED_DEVICE.lock());
            (test.run)(gpu)
        },
    )
}

fn main() {
    let modules = [
        algo::compositions::TESTS,
        algo::families::TESTS,
        algo::large::TESTS,
        algo::narrow::TESTS,
        algo::sparse::TESTS,
        algo::strided::TESTS,
        buffers::TESTS,
        checked::TESTS,
        checker::TESTS,
        compiling::TESTS,
        cuda::TESTS,
        faults::TESTS,
        floats::TESTS,
        graphs::capture::TESTS,
        graphs::control::TESTS,
        graphs::replay::TESTS,
        graphs::scalars::TESTS,
        host_process::TESTS,
        host_settings::TESTS,
        interop::TESTS,
        language::TESTS,
        launches::TESTS,
        memory::TESTS,
        model::TESTS,
        onnx::decoding::TESTS,
        onnx::loading::TESTS,
        onnx::operators::TESTS,
        onnx::running::TESTS,
        ordering::TESTS,
        overruns::TESTS,
        reach::TESTS,
        recorded::instructions::TESTS,
        recorded::textures::TESTS,
        sealed::TESTS,
        streams::TESTS,
        tuner::TESTS,
        vector::TESTS,
        #[cfg(feature = "wgsl")]
        webgpu::emulation::TESTS,
        #[cfg(feature = "wgsl")]
        webgpu::handwritten::TESTS,
        #[cfg(feature = "wgsl")]
        webgpu::launches::TESTS,
        #[cfg(feature = "wgsl")]
        webgpu::threads::TESTS,
    ];
    let trials = modules.into_iter().flatten().flat_map(|test| {
        let has_turn = |engine: &Engine| has_turn(test.name, *engine);
        Engine::all_of(test.backends).filter(has_turn).map(|engine| trial(test, engine))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.chain(nvrtc::trials()).collect()).exit()
}

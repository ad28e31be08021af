//! Runs a test once per backend, and says so where a backend is absent.

pub mod sealed_algorithms;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gpu::{Backend, Gpu};
use libtest_mimic::{Completion, Failed, Trial};

/// Whether `GPU_TEST_REQUIRE`, a comma-separated list, names `what`: an engine, `nvrtc` or `chromium`.
fn is_required(what: &str) -> bool {
    std::env::var("GPU_TEST_REQUIRE").is_ok_and(|list| list.split(',').any(|name| name.trim() == what))
}

/// The number in `GPU_TEST_SEED`, or 0. It picks what a short run covers: generated kernels, element types and operators.
pub fn seed() -> u64 {
    std::env::var("GPU_TEST_SEED").map_or(0, |text| text.parse().expect("GPU_TEST_SEED is a number"))
}

/// A folder for the kernel cache, which was empty when this process first asked for it.
///
/// So every kernel is compiled in each run, and what all share, such as the probe of the compiler, only once.
pub fn empty_cache_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = std::env::current_exe().expect("a test has a path").with_extension("cache");
        match std::fs::remove_dir_all(&folder) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => panic!("{}: {error}", folder.display()),
            _ => folder,
        }
    });
    &FOLDER
}

/// Ends a test whose kernel was refused where that is allowed. It is reported as ignored, with this reason.
#[derive(Debug)]
pub struct Excused(pub String);

impl std::fmt::Display for Excused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Excused {}

/// A test that needs something which may be absent. It is then reported as ignored, with the reason,
/// or fails if that thing is required.
pub fn trial_needing<T>(
    what: &'static str,
    name: &str,
    find: impl FnOnce() -> gpu::Result<T> + Send + 'static,
    test: impl FnOnce(T) -> anyhow::Result<()> + Send + 'static,
) -> Trial {
    Trial::ignorable_test(format!("{what}::{name}"), move || match find() {
        Ok(found) => match test(found) {
            Ok(()) => Ok(Completion::Completed),
            Err(error) if error.is::<Excused>() => Ok(Completion::ignored_with(error.to_string())),
            Err(error) => Err(Failed::from(format!("{error:#}"))),
        },
        Err(error @ gpu::Error::Unavailable { .. }) if !is_required(what) => {
            Ok(Completion::ignored_with(error.to_string().split(';').next().unwrap_or_default()))
        }
        Err(error) => Err(error.into()),
    })
}

/// A backend, set up one way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Engine {
    /// The backend.
    pub backend: Backend,
    /// Whether WebGPU is held to its baseline.
    pub baseline: bool,
}

impl Engine {
    /// Each way in which these backends are tested.
    pub fn all_of(backends: &[Backend]) -> impl Iterator<Item = Self> {
        let ways = backends.iter().flat_map(|&backend| [false, true].map(|baseline| Self { backend, baseline }));
        ways.filter(|engine| !engine.baseline || engine.backend == Backend::Wgsl)
    }

    /// What its tests' names start with.
    pub fn name(self) -> &'static str {
        if self.baseline { "baseline" } else { self.backend.name() }
    }

    /// Whether it runs the test with this name.
    ///
    /// A software adapter compiles slowly. So under `GPU_TEST_IN_TURNS`, the seed gives each test to WebGPU with all its
    /// features or to its baseline, and not to both.
    pub fn has_turn(self, test: &str) -> bool {
        let turn = test.bytes().map(u64::from).fold(seed(), u64::wrapping_add);
        let takes_turns = self.backend == Backend::Wgsl && std::env::var_os("GPU_TEST_IN_TURNS").is_some();
        !takes_turns || self.baseline == turn.is_multiple_of(2)
    }

    /// Opens it so that it compiles for itself, and leaves the user's cache alone.
    pub fn open(self) -> gpu::Result<Gpu> {
        let gpu = match self.backend {
            #[cfg(feature = "wgsl")]
            Backend::Wgsl => gpu::WgslOptions::default().baseline(self.baseline).open(0)?,
            backend => gpu::open_on(backend, 0)?,
        };
        gpu.set_cache(gpu::Cache::off());
        if self.backend != Backend::Static {
            gpu.check_compiler()?;
        }
        Ok(gpu)
    }
}

/// Opens a backend as [`Engine::open`] does, with all its features.
pub fn open(backend: Backend) -> gpu::Result<Gpu> {
    Engine { backend, baseline: false }.open()
}

/// Succeeds if NVRTC is installed, which needs no GPU.
pub fn find_nvrtc() -> gpu::Result<()> {
    gpu::inspect::cuda_binary(&"__global__ void k() {}".into(), "k", "compute_80").map(drop)
}

/// Starts a program of this build, under the emulator that `GPU_TEST_RUNNER` names if it is for another processor.
pub fn command_for(program: &std::path::Path) -> std::process::Command {
    let runner = std::env::var("GPU_TEST_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().map(std::ffi::OsStr::new).chain([program.as_os_str()]);
    let mut command = std::process::Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

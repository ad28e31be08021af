//! Runs a test once per backend, and says so where a backend is absent.

use gpu::{Backend, Gpu};
use libtest_mimic::{Completion, Failed, Trial};

/// Whether `GPU_TEST_REQUIRE`, a comma-separated list, names `what`: a backend or `nvrtc`.
fn is_required(what: &str) -> bool {
    std::env::var("GPU_TEST_REQUIRE").is_ok_and(|list| list.split(',').any(|name| name.trim() == what))
}

/// A test that needs something which may be absent. It is then reported as ignored, with the reason,
/// or fails if that thing is required.
pub fn trial_needing<T>(
    what: &'static str,
    name: &str,
    find: impl FnOnce() -> gpu::Result<T> + Send + 'static,
    test: impl FnOnce(T) -> anyhow::Result<()> + Send + 'static,
) -> Trial {
    Trial::ignorable_test(format!("{what}::{name}"), move || match find() {
        Ok(found) => test(found).map(|()| Completion::Completed).map_err(|error| Failed::from(format!("{error:#}"))),
        Err(error @ gpu::Error::Unavailable { .. }) if !is_required(what) => {
            Ok(Completion::ignored_with(error.to_string().split(';').next().unwrap_or_default()))
        }
        Err(error) => Err(error.into()),
    })
}

/// Opens a backend so that it compiles for itself, and leaves the user's cache alone.
pub fn open(backend: Backend) -> gpu::Result<Gpu> {
    let gpu = gpu::open_on(backend, 0)?;
    gpu.set_cache(gpu::Cache::off());
    if backend != Backend::Static {
        gpu.check_compiler()?;
    }
    Ok(gpu)
}

/// Succeeds if NVRTC is installed, which needs no GPU.
pub fn find_nvrtc() -> gpu::Result<()> {
    gpu::inspect::cuda_binary(&"__global__ void k() {}".into(), "k", "compute_80").map(drop)
}

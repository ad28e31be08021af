//! Loads a shared object from its bytes. Each load is a separate instance with its own variables.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use gpu_core::internal::io_error;
use gpu_core::{Error, Result};

pub(super) struct Library {
    library: libloading::Library,
    /// The loader knows a library by its path, so the descriptor in that path must stay taken.
    _memory_file: Option<File>,
}

impl Library {
    /// # Safety
    /// Loading runs the library's initialisers.
    pub(super) unsafe fn load(code: &[u8]) -> Result<Self> {
        // SAFETY: the caller vouches for the code.
        let open = |path: &Path| unsafe { libloading::Library::new(path) }.map_err(|cause| describe(&cause));
        if let Some(folder) = profile_folder() {
            let path =
                keep_in(&folder, code).map_err(|cause| io_error(&folder, format!("GPU_CPU_PROFILE: {cause}")))?;
            let library = open(&path).map_err(|cause| io_error(&path, cause))?;
            return Ok(Self { library, _memory_file: None });
        }
        let from_temporary_file = || {
            static LOADS: AtomicU64 = AtomicU64::new(0);
            let prefix = format!("gpu-kernel-{}-", LOADS.fetch_add(1, Ordering::Relaxed));
            let mut file =
                tempfile::Builder::new().prefix(&prefix).suffix(".so").tempfile().map_err(|cause| cause.to_string())?;
            file.write_all(code).map_err(|cause| cause.to_string())?;
            open(&file.into_temp_path()).map(|library| Self { library, _memory_file: None })
        };
        let from_memory = || {
            let (mut file, path) = memory_file()?;
            file.write_all(code).ok()?;
            Some(Self { library: open(Path::new(&path)).ok()?, _memory_file: Some(file) })
        };
        from_temporary_file().or_else(|cause| {
            from_memory().ok_or_else(|| Error::System(format!("cannot load the compiled kernel: {cause}; TMPDIR must name a writable folder that is not mounted noexec")))
        })
    }

    /// # Safety
    /// `F` is the type of the function, and the result is not used once the library is dropped.
    pub(super) unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type.
        let symbol = unsafe { self.library.get::<F>(name.as_bytes()) };
        symbol
            .map(|symbol| *symbol)
            .map_err(|cause| Error::System(format!("the compiled kernel is damaged: {}", describe(&cause))))
    }
}

fn describe(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

/// A file in no folder, for hosts whose temporary one is read-only or `noexec`.
#[cfg(target_os = "linux")]
fn memory_file() -> Option<(File, String)> {
    // SAFETY: the name is a C string, and a new descriptor has no other owner.
    unsafe {
        let descriptor = libc::memfd_create(c"gpu-kernel".as_ptr(), libc::MFD_CLOEXEC);
        (descriptor >= 0)
            .then(|| (std::os::fd::FromRawFd::from_raw_fd(descriptor), format!("/proc/self/fd/{descriptor}")))
    }
}

#[cfg(not(target_os = "linux"))]
fn memory_file() -> Option<(File, String)> {
    None
}

/// The folder that `GPU_CPU_PROFILE` names. Kernels then get line tables, and stay there for a profiler to read.
pub(super) fn profile_folder() -> Option<PathBuf> {
    std::env::var_os("GPU_CPU_PROFILE").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Each load has a file of its own, since loading one file twice would share its variables.
fn keep_in(folder: &Path, code: &[u8]) -> std::io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().prefix("gpu-kernel-").suffix(".so").tempfile_in(folder)?;
    file.write_all(code)?;
    Ok(file.keep()?.1)
}

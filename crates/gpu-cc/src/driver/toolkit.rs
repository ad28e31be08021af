//! The folder of headers and libraries that programs are built with. It is laid out as NVIDIA's toolkit is.
//!
//! Programs load the runtime library from it, so it is among the user's data, and not in the cache.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpu_core::backend::Digest;
use gpu_core::internal::io_error;
use gpu_core::{Error, Result};
use include_dir::{Dir, include_dir};

use super::{execute, write};

static HEADERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/include");
/// Each line has a header, a colon, and the other names that include it.
const ALIASES: &str = include_str!("aliases.txt");
/// NVIDIA's libraries whose place the runtime library takes, and those that Makefiles name out of habit.
pub(super) const OWN_LIBRARIES: [&str; 11] = [
    "cudart",
    "cudart_static",
    "cudadevrt",
    "cuda",
    "culibos",
    "cublas",
    "cublasLt",
    "curand",
    "nvrtc",
    "nvToolsExt",
    "nvidia-ml",
];
const RUNTIME: &str = "gpu-cudart";
/// Defines the names that the runtime library takes from Python, when it is the Python package's own module.
const PYTHON_NAMES: &str = "gpu-python-names";

pub(super) struct Toolkit {
    pub(super) folder: PathBuf,
}

/// The file that this code was loaded from, if that is a library and not the program.
fn own_library() -> Option<PathBuf> {
    // SAFETY: the structure is plain data, and the name that `dladdr` gives lasts while this code is loaded.
    let name = unsafe {
        let mut info = std::mem::zeroed::<libc::Dl_info>();
        let is_found = libc::dladdr(own_library as *const _, &mut info) != 0 && !info.dli_fname.is_null();
        is_found.then(|| CStr::from_ptr(info.dli_fname))?
    };
    Some(PathBuf::from(OsStr::from_bytes(name.to_bytes()))).filter(|path| path.extension() == Some("so".as_ref()))
}

impl Toolkit {
    /// That of this build of `gpu`, which is written at its first use.
    pub(super) fn installed() -> Result<Self> {
        let program = std::env::current_exe().map_err(|cause| io_error(Path::new("/proc/self/exe"), cause))?;
        let module = own_library();
        let library = module.clone().unwrap_or(program.with_file_name("gpu-cudart-library"));
        let missing =
            |cause| io_error(&library, format!("{cause}; `gpu cc` needs this file, which is installed beside `gpu`"));
        let stamp = |path: &Path| std::fs::metadata(path).map(|file| (file.len(), file.modified().ok()));
        let identity =
            Digest::of(format!("{library:?} {:?} {:?}", stamp(&library).map_err(missing)?, stamp(&program).ok()));
        let no_home =
            || Error::System("`gpu cc` has nowhere to keep its headers; set HOME or XDG_DATA_HOME".to_owned());
        let parent = dirs::data_dir().ok_or_else(no_home)?.join("gpu/toolkits");
        let toolkit = Self { folder: parent.join(format!("{}-{identity:.12}", env!("CARGO_PKG_VERSION"))) };
        if toolkit.folder.is_dir() {
            return Ok(toolkit);
        }

        // Several compilers may start at once, and each sees the folder whole or not at all.
        let failed = |cause| io_error(&parent, cause);
        std::fs::create_dir_all(&parent).map_err(failed)?;
        let draft = tempfile::tempdir_in(&parent).map_err(failed)?;
        write_headers(&draft.path().join("include"))?;
        toolkit.write_libraries(&draft.path().join("lib64"), &library, module.is_some())?;
        // CMake knows a toolkit by this folder.
        std::fs::create_dir_all(draft.path().join("nvvm/libdevice")).map_err(failed)?;
        write_nvcc(&draft.path().join("bin/nvcc"), module.as_deref(), &program)?;
        std::fs::set_permissions(draft.path(), PermissionsExt::from_mode(0o755)).map_err(failed)?;
        match std::fs::rename(draft.path(), &toolkit.folder) {
            Err(cause) if !toolkit.folder.is_dir() => Err(failed(cause)),
            _ => Ok(toolkit),
        }
    }

    pub(super) fn include(&self) -> PathBuf {
        self.folder.join("include")
    }

    /// A program finds the runtime library beside itself, or else here.
    pub(super) fn link_flags(&self) -> Vec<String> {
        let folder = self.folder.join("lib64");
        let mut flags = vec![format!("-L{}", folder.display()), format!("-Wl,-l{RUNTIME}"), "-pthread".to_owned()];
        if folder.join(format!("lib{PYTHON_NAMES}.so")).exists() {
            flags.push(format!("-Wl,--no-as-needed,-l{PYTHON_NAMES}"));
        }
        // This adds nothing here. CMake reads it from the command, and then links with it itself.
        flags.extend(["-Wl,--as-needed", "-lcudart_static"].map(String::from));
        flags.extend(["-Xlinker", "-rpath", "-Xlinker", &format!("$ORIGIN:{}", folder.display())].map(String::from));
        flags
    }

    /// What `nvcc -v` starts with, from which CMake learns the folders.
    pub(super) fn settings(&self) -> String {
        let top = self.folder.display();
        let path = std::env::var("PATH").unwrap_or_default();
        let settings = [
            format!("TOP={top}"),
            format!("PATH={top}/bin:{path}"),
            format!("INCLUDES=\"-I{top}/include\""),
            format!("LIBRARIES=-L{top}/lib64"),
            "ARCHITECTURE_OFF_CUDA=-arch compute_80".to_owned(),
        ];
        String::from_iter(settings.map(|setting| format!("#$ {setting}\n")))
    }

    fn write_libraries(&self, draft: &Path, library: &Path, is_python: bool) -> Result<()> {
        let file = |name: &str| format!("lib{name}.so");
        put(&draft.join(file(RUNTIME)), super::read(library)?)?;
        let mut parts = vec![RUNTIME];
        if is_python {
            let undefined = execute(Command::new("nm").args(["-D", "-u", "--format=just-symbols"]).arg(library))?;
            let undefined = String::from_utf8_lossy(&undefined);
            let names = undefined.lines().filter(|name| name.trim_start_matches('_').starts_with("Py"));
            let source = draft.join("python_names.c");
            write(&source, String::from_iter(names.map(|name| format!("char {name};\n"))))?;
            execute(Command::new("cc").arg("-shared").arg(source).arg("-o").arg(draft.join(file(PYTHON_NAMES))))?;
            parts.push(PYTHON_NAMES);
        }
        // A Makefile may link with the host's compiler, which these scripts lead to the same library.
        let paths = parts.iter().map(|name| format!("\"{}\"", self.folder.join("lib64").join(file(name)).display()));
        let script = format!("INPUT({})\n", Vec::from_iter(paths).join(" "));
        for name in OWN_LIBRARIES {
            put(&draft.join(file(name)), &script)?;
            put(&draft.join(format!("lib{name}.a")), &script)?;
        }
        Ok(())
    }
}

fn put(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(|cause| io_error(path, cause))?;
    write(path, bytes)
}

fn write_headers(folder: &Path) -> Result<()> {
    // The device's library gives the host its types, so that the two agree on every layout.
    for (name, header) in gpu_lang::library::prelude() {
        put(&folder.join("gpu/library").join(header.path), header.text)?;
        let support = if name.starts_with("gpu/") { "" } else { "#pragma once\n#include <gpu_cc/device_library.h>\n" };
        if !name.ends_with('/') {
            put(&folder.join(name), format!("{support}#include <gpu/library/{}>\n", header.path))?;
        }
    }
    for (header, names) in ALIASES.lines().filter_map(|line| line.split_once(':')) {
        names.split_whitespace().try_for_each(|name| put(&folder.join(name), format!("#include <{header}>\n")))?;
    }
    let failed = |cause| io_error(folder, cause);
    // Builds that copy these folders look for them where CUDA 13 has them.
    std::fs::create_dir(folder.join("cccl")).map_err(failed)?;
    for name in ["cub", "cuda", "nv", "thrust"] {
        std::os::unix::fs::symlink(Path::new("..").join(name), folder.join("cccl").join(name)).map_err(failed)?;
    }
    HEADERS.extract(folder).map_err(failed)
}

fn write_nvcc(path: &Path, python_module: Option<&Path>, program: &Path) -> Result<()> {
    let quote = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
    let command = match python_module.and_then(Path::parent).and_then(Path::parent) {
        // The interpreter's own path is outside its virtual environment.
        Some(packages) => format!("env PYTHONPATH={} {} -P -m gpu_rt", quote(packages), quote(program)),
        None => quote(program),
    };
    put(path, format!("#!/bin/sh\nexec {command} cc \"$@\"\n"))?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).map_err(|cause| io_error(path, cause))
}

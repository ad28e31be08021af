//! Where NVRTC and NVIDIA's headers may be: in a toolkit, a conda environment or pip's packages.

use std::env;
use std::path::{Path, PathBuf};

#[cfg(windows)]
pub(super) const LIBRARY_NAMES: [&str; 2] = ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"];
#[cfg(not(windows))]
pub(super) const LIBRARY_NAMES: [&str; 2] = ["libnvrtc.so.13", "libnvrtc.so.12"];

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).iter().flat_map(env::split_paths).filter(|path| path.is_absolute()).collect()
}

/// The entries of `folder` whose names start with `prefix`, the last in order first.
pub(super) fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    found.sort_by(|a, b| b.cmp(a));
    found
}

/// Installation prefixes, those that the user chose first.
fn prefixes() -> impl Iterator<Item = PathBuf> {
    let chosen = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().flat_map(paths_in);
    let on_path = paths_in("PATH").into_iter().filter_map(|bin| Some(bin.parent()?.to_owned()));
    let personal = paths_in("HOME")
        .into_iter()
        .flat_map(|home| [vec![home.join(".local")], children(&home.join(".pyenv/versions"), "3")].concat());
    let usual = ["/usr/local/cuda", "/opt/cuda", "/usr/local", "/usr"].map(PathBuf::from);
    chosen.chain(on_path).chain(usual).chain(children(Path::new("/usr/local"), "cuda-")).chain(personal)
}

fn pip_folders(packages: &Path) -> Vec<PathBuf> {
    ["cu13/lib", "cuda_nvrtc/lib", "cu13/bin/x86_64", "cuda_nvrtc/bin"]
        .map(|folder| packages.join("nvidia").join(folder))
        .into()
}

fn library_folders(prefix: &Path) -> Vec<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let mut folders: Vec<_> =
        ["lib64", "lib", &multiarch, "bin/x64", "bin", "Library/bin"].map(|folder| prefix.join(folder)).into();
    for python in children(&prefix.join("lib"), "python3").into_iter().chain([prefix.join("Lib")]) {
        folders
            .extend(["site-packages", "dist-packages"].iter().flat_map(|packages| pip_folders(&python.join(packages))));
    }
    folders
}

/// The folder of pip's packages that this code is in, if it is a Python module. Its environment need not be active.
#[cfg(unix)]
fn own_packages() -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: the structure is plain data. After a success its name is null, or lives as long as this code does.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(own_packages as *const libc::c_void, &mut info) != 0 && !info.dli_fname.is_null();
        is_found.then(|| CStr::from_ptr(info.dli_fname))?
    };
    let packages = Path::new(OsStr::from_bytes(name.to_bytes())).parent()?.parent()?;
    (packages.is_absolute() && packages.join("gpu_rt").is_dir()).then(|| packages.to_owned())
}

#[cfg(not(unix))]
fn own_packages() -> Option<PathBuf> {
    None
}

/// Every NVRTC library that can be seen, in the order of preference.
pub(super) fn libraries() -> impl Iterator<Item = PathBuf> {
    let direct = paths_in("LD_LIBRARY_PATH")
        .into_iter()
        .chain(paths_in("PYTHONPATH").into_iter().chain(own_packages()).flat_map(|packages| pip_folders(&packages)));
    let folders = direct.chain(prefixes().flat_map(|prefix| library_folders(&prefix)));
    folders.flat_map(|folder| LIBRARY_NAMES.map(|name| folder.join(name))).filter(|path| path.is_file())
}

/// The folders of the headers that were installed with `library`.
pub(super) fn headers(library: &Path) -> Vec<PathBuf> {
    let beside = library.ancestors().skip(2).take(2).map(Path::to_owned);
    let of_prefix = |prefix: PathBuf| {
        let targets = children(&prefix.join("targets"), "").into_iter().map(|target| target.join("include"));
        // Pip's CUDA 12 packages each have a folder of their own.
        let separate =
            ["cuda_runtime", "cuda_cccl", "cuda_nvcc", "curand"].map(|package| prefix.join(package).join("include"));
        let main = targets.chain([prefix.join("include")]).find(|folder| folder.join("cuda_fp16.h").is_file());
        let folders: Vec<_> = main.map_or(separate.into(), |main| vec![main.join("cccl"), main]);
        Some(folders.into_iter().filter(|folder| folder.is_dir()).collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    beside.chain(prefixes()).find_map(of_prefix).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(root: &Path, files: &[&str]) {
        for file in files {
            std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            std::fs::write(root.join(file), "").unwrap();
        }
    }

    #[test]
    fn each_kind_of_install_is_found_with_its_headers() {
        let pip = "lib/python3.12/site-packages/nvidia";
        let layouts = [
            ("lib64".to_owned(), vec!["include".to_owned()]),
            ("lib".to_owned(), vec!["targets/x86_64-linux/include".to_owned()]),
            (format!("{pip}/cu13/lib"), vec![format!("{pip}/cu13/include")]),
            (
                format!("{pip}/cuda_nvrtc/lib"),
                vec![format!("{pip}/cuda_runtime/include"), format!("{pip}/cuda_cccl/include")],
            ),
        ];
        for (folder, expected) in layouts {
            let prefix = tempfile::tempdir().unwrap();
            let prefix = prefix.path();
            let library = format!("{folder}/{}", LIBRARY_NAMES[0]);
            install(
                prefix,
                &[
                    &library,
                    &format!("{}/cuda_fp16.h", expected[0]),
                    &format!("{}/other.h", expected[expected.len() - 1]),
                ],
            );
            assert!(library_folders(prefix).contains(&prefix.join(&folder)), "{folder}");
            assert_eq!(
                headers(&prefix.join(library)),
                expected.iter().map(|folder| prefix.join(folder)).collect::<Vec<_>>()
            );
        }
    }
}

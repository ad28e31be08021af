//! Hashes a crate's source from its build script. Each crate that generates code puts the hash in its cache keys,
//! so that the kernel cache never outlives a change to that crate.
//!
//! Applications use the `gpu` library (package `gpu-rt`). This crate is not part of the stable API.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// Gives the crate being built a hash of the files under `folders`, as `env!("SOURCE_HASH")`.
pub fn export(folders: &[&str]) -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
        hash_tree(Path::new(folder), &mut hasher)?;
    }
    println!("cargo::rustc-env=SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        (path, fs::read(path)?).hash(hasher);
        return Ok(());
    }
    let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| hash_tree(child, hasher))
}

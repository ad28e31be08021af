//! Finds the files that a source includes, and remembers every place it looked.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::error::io_error;
use crate::source::{check_size, normalize, read_bounded};
use crate::{Error, Result, Source};

/// The main source or a header that it includes.
#[derive(Debug, Clone)]
pub struct SourceFile {
    /// What errors call it.
    pub display: String,
    /// Its path from the folder where the search began, which is the same on every host.
    pub name: String,
    /// Its bytes, not yet decoded.
    pub text: Arc<[u8]>,
    root: Root,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Root {
    Memory,
    SourceFolder,
    IncludeDir(usize),
}

/// A file that a compile read, or looked for and did not find.
///
/// Its place is relative to the source's folders, which the cache key covers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    root: Root,
    name: String,
    content: Option<Digest>,
}

type Text = Arc<[u8]>;

/// The include search of one compile.
pub struct Includes<'a> {
    source: &'a Source,
    probed: BTreeMap<PathBuf, (Dependency, Option<Text>)>,
    used: BTreeMap<String, Arc<[u8]>>,
    clash: Option<String>,
    is_confined: bool,
}

impl<'a> Includes<'a> {
    /// Starts a search on behalf of `source`.
    pub fn new(source: &'a Source) -> Self {
        Self { source, probed: BTreeMap::new(), used: BTreeMap::new(), clash: None, is_confined: false }
    }

    /// Starts a search on behalf of a source whose text is not trusted.
    ///
    /// It reads files only from the source's own folder, its `-I` folders and its pre-includes. To name any other is an
    /// error, whether or not that file exists.
    pub fn confined(source: &'a Source) -> Self {
        Self { is_confined: true, ..Self::new(source) }
    }

    /// The source being compiled.
    pub fn source(&self) -> &'a Source {
        self.source
    }

    /// The `-I` folders, in order.
    pub fn include_dirs(&self) -> &'a [PathBuf] {
        &self.source.include_dirs
    }

    /// The main file.
    pub fn main(&self) -> Result<SourceFile> {
        let Source { name, text, .. } = self.source;
        check_size(name, text)?;
        Ok(SourceFile { display: name.clone(), name: String::new(), text: text.clone(), root: Root::SourceFolder })
    }

    /// Looks beside `includer`, where only a quoted include does, and among the in-memory headers.
    pub fn find_nearby(&mut self, name: &str, includer: Option<&SourceFile>) -> Result<Option<SourceFile>> {
        if let Some(includer) = includer {
            let folder = includer.name.rsplit_once('/').map(|(folder, _)| folder);
            let beside = match folder {
                Some(folder) if !Path::new(name).is_absolute() => format!("{folder}/{name}"),
                _ => name.to_owned(),
            };
            for root in [Root::Memory, includer.root] {
                if let Some(file) = self.open(root, &beside)? {
                    return Ok(Some(file));
                }
            }
        }
        self.open(Root::Memory, name)
    }

    /// Looks in the `-I` folders, except NVIDIA's own, whose headers only NVRTC can read.
    pub fn find_on_path(&mut self, name: &str) -> Result<Option<SourceFile>> {
        for (index, folder) in self.source.include_dirs.iter().enumerate() {
            if !Self::is_vendor_folder(folder)
                && let Some(file) = self.open(Root::IncludeDir(index), name)?
            {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// Whether `folder` holds the CUDA toolkit's headers.
    pub fn is_vendor_folder(folder: &Path) -> bool {
        ["cuda_runtime.h", "driver_types.h"].iter().all(|header| folder.join(header).is_file())
    }

    /// Every header found so far, by [`SourceFile::name`].
    ///
    /// Fails if two different files share a name, since names alone could not tell them apart.
    pub fn used(&self) -> Result<&BTreeMap<String, Arc<[u8]>>> {
        match &self.clash {
            None => Ok(&self.used),
            Some(name) => Err(Error::InvalidInput(format!(
                "{} includes two different headers named `{name}`; rename one to record or seal it",
                self.source.name
            ))),
        }
    }

    /// The files on disk that were read.
    pub fn files_read(&self) -> impl Iterator<Item = &Path> {
        self.probed.iter().filter(|(_, (_, text))| text.is_some()).map(|(path, _)| path.as_path())
    }

    /// Every file that has been looked for on disk, and what was found.
    pub fn dependencies(&self) -> Vec<Dependency> {
        self.probed.values().map(|(dependency, _)| dependency.clone()).collect()
    }

    /// What the header called `name` holds now, under each root that has one.
    pub fn candidates(&mut self, name: &str) -> Result<Vec<SourceFile>> {
        if let Some(file) = self.open(Root::Memory, name)? {
            return Ok(vec![file]);
        }
        let dirs = (0..self.source.include_dirs.len()).map(Root::IncludeDir);
        [Root::SourceFolder].into_iter().chain(dirs).filter_map(|root| self.open(root, name).transpose()).collect()
    }

    fn open(&mut self, root: Root, name: &str) -> Result<Option<SourceFile>> {
        let normal = normalize(name);
        let (display, text) = match locate(self.source, root, name) {
            Some(path) => (path.to_string_lossy().into_owned(), self.read(root, name, path)?),
            None if root == Root::Memory => (normal.clone(), self.source.headers.get(&normal).cloned()),
            None => return Ok(None),
        };
        let Some(text) = text else { return Ok(None) };
        check_size(&display, &text)?;
        if self.used.insert(normal.clone(), text.clone()).is_some_and(|earlier| earlier != text) {
            self.clash = Some(normal.clone());
        }
        Ok(Some(SourceFile { display, name: normal, text, root }))
    }

    fn read(&mut self, root: Root, name: &str, path: PathBuf) -> Result<Option<Arc<[u8]>>> {
        if let Some((_, text)) = self.probed.get(&path) {
            return Ok(text.clone());
        }
        let allowed = if self.is_confined { confine(self.source, name, &path)? } else { path.clone() };
        let text: Option<Arc<[u8]>> = read_header(&allowed).map_err(|cause| io_error(&path, cause))?.map(Arc::from);
        let dependency = Dependency { root, name: name.to_owned(), content: text.as_ref().map(Digest::of) };
        self.probed.insert(path, (dependency, text.clone()));
        Ok(text)
    }
}

impl Dependency {
    /// Whether a compile of `source` would still see the same thing here.
    pub fn is_current(&self, source: &Source) -> bool {
        let now = locate(source, self.root, &self.name).map(|path| read_header(&path));
        matches!(now, Some(Ok(text)) if text.as_ref().map(Digest::of) == self.content)
    }
}

fn locate(source: &Source, root: Root, name: &str) -> Option<PathBuf> {
    match root {
        Root::Memory => None,
        _ if Path::new(name).is_absolute() => Some(name.into()),
        Root::SourceFolder => Some(source.path()?.parent()?.join(name)),
        Root::IncludeDir(index) => Some(source.include_dirs.get(index)?.join(name)),
    }
}

/// The path at which an untrusted source may read the header `name`, which the search expects at `path`.
fn confine(source: &Source, name: &str, path: &Path) -> Result<PathBuf> {
    let own_folder = locate(source, Root::SourceFolder, ".");
    let pre_includes =
        source.pre_includes.iter().chain(&source.linked).filter_map(|name| locate(source, Root::SourceFolder, name));
    let roots: Vec<_> = source.include_dirs.iter().cloned().chain(own_folder).chain(pre_includes).collect();
    // `..` is resolved first and by name, so that nothing outside is touched, not even to learn that it exists.
    let path = without_dots(path).map_err(|cause| io_error(path, cause))?;
    let is_named_inside = roots.iter().filter_map(|root| without_dots(root).ok()).any(|root| path.starts_with(root));
    let is_really_inside = || {
        let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
        let real =
            existing.and_then(|existing| Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?)));
        let mut real_roots = roots.iter().filter_map(|root| root.canonicalize().or_else(|_| without_dots(root)).ok());
        real.is_some_and(|real| real_roots.any(|root| real.starts_with(root)))
    };
    if is_named_inside && is_really_inside() {
        return Ok(path);
    }
    Err(Error::InvalidInput(format!(
        "`{name}` is outside the source's folder and its include folders, which are all that a checked kernel may read"
    )))
}

/// The absolute form of `path`, with `.` and `..` resolved without asking the file system.
fn without_dots(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            component => resolved.push(component),
        }
    }
    Ok(resolved)
}

/// Only a regular file counts: opening a pipe would wait for a writer.
fn read_header(path: &Path) -> io::Result<Option<Vec<u8>>> {
    path.is_file().then(|| read_bounded(path)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_normalised() {
        for (name, normal) in [("./a//b/../c.h", "a/c.h"), ("../../x.h", "../../x.h"), ("/usr/./y.h", "/usr/y.h")] {
            assert_eq!(normalize(name), normal);
        }
    }

    #[test]
    fn a_header_that_appears_earlier_on_the_path_outdates_the_compile() {
        let first = tempfile::tempdir().unwrap();
        let second = tempfile::tempdir().unwrap();
        std::fs::write(second.path().join("a.h"), "1").unwrap();
        let source = Source::new("").include_dir(first.path()).include_dir(second.path());
        let mut includes = Includes::new(&source);
        assert_eq!(&*includes.find_on_path("a.h").unwrap().unwrap().text, b"1");
        let current = || includes.dependencies().iter().all(|dependency| dependency.is_current(&source));
        assert!(current());
        std::fs::write(first.path().join("a.h"), "2").unwrap();
        assert!(!current());
    }
}

//! A kernel's text and everything else that decides what it compiles to.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::artifact::canonical_name;
use crate::digest::Digest;
use crate::error::io_error;
use crate::{Diagnostic, Error, Result, Standard};

/// CUDA C++ source with its defines, headers and options.
///
/// A `&str` converts into one, so `compile` takes either.
///
/// ```
/// # use gpu_source::Source;
/// let source = Source::new("#include \"tile.h\"\n__global__ void k(float* x) { x[0] = TILE * N; }")
///     .define("N", 4)
///     .header("tile.h", "#define TILE 16");
/// assert_eq!(source.name(), "kernel.cu");
/// ```
#[derive(Clone)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) text: Arc<[u8]>,
    /// Absent for text that came from no file.
    pub(crate) path: Option<PathBuf>,
    pub(crate) defines: BTreeMap<String, String>,
    pub(crate) include_dirs: Vec<PathBuf>,
    pub(crate) headers: BTreeMap<String, Arc<[u8]>>,
    pub(crate) pre_includes: Vec<String>,
    pub(crate) linked: Vec<String>,
    pub(crate) standard: Standard,
    pub(crate) fast_math: bool,
    pub(crate) doubles_as_floats: bool,
    pub(crate) exact_subnormals: bool,
    /// A parameter list and a shader for each entry.
    pub(crate) shaders: BTreeMap<String, [Arc<str>; 2]>,
    /// Shared with clones, so that a source which is kept is hashed once.
    pub(crate) digest: Arc<OnceLock<Digest>>,
}

impl Source {
    /// The largest source or header that is accepted, in bytes.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Source text: UTF-8, UTF-16 with a byte-order mark, or any 8-bit encoding that extends ASCII.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self {
            name: "kernel.cu".to_owned(),
            text: text.as_ref().into(),
            path: None,
            defines: BTreeMap::new(),
            include_dirs: Vec::new(),
            headers: BTreeMap::new(),
            pre_includes: Vec::new(),
            linked: Vec::new(),
            standard: Standard::default(),
            fast_math: false,
            doubles_as_floats: false,
            exact_subnormals: true,
            shaders: BTreeMap::new(),
            digest: Arc::default(),
        }
    }

    fn changed(self) -> Self {
        Self { digest: Arc::default(), ..self }
    }

    /// Reads a file. Its quoted includes are looked for beside it, and errors carry its path.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_bounded(path).map_err(|cause| io_error(path, cause))?;
        Ok(Self { path: Some(path.to_owned()), ..Self::new(text) }.named(path.to_string_lossy()))
    }

    /// Sets the file name that errors and `__FILE__` show.
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self.changed()
    }

    /// Defines a macro, as `-DNAME=VALUE` does. A later value replaces an earlier one.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl fmt::Display) -> Self {
        self.defines.insert(name.into(), value.to_string());
        self.changed()
    }

    /// Adds a folder to search for includes, as `-I` does.
    #[must_use]
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(folder.into());
        self.changed()
    }

    /// Supplies a header from memory. It takes precedence over a file of the same name.
    #[must_use]
    pub fn header(mut self, name: impl AsRef<str>, text: impl AsRef<[u8]>) -> Self {
        self.headers.insert(normalize(name.as_ref()), text.as_ref().into());
        self.changed()
    }

    /// Reads a header before the source, as nvcc's `-include` does. Headers are read in the order of these calls.
    ///
    /// It is looked for as `#include "name"` on the source's first line would be, and has to exist.
    #[must_use]
    pub fn include(mut self, name: impl Into<String>) -> Self {
        self.pre_includes.push(name.into());
        self.changed()
    }

    /// Adds another file's device code, as nvcc's `-rdc` does. It is looked for as [`include`](Self::include) says.
    ///
    /// The file has its own macros, and its own `static` functions and variables.
    #[must_use]
    pub fn link(mut self, name: impl Into<String>) -> Self {
        self.linked.push(name.into());
        self.changed()
    }

    /// Chooses the edition of C++, as nvcc's `-std` does. It sets `__cplusplus` and the feature macros.
    #[must_use]
    pub fn standard(mut self, standard: Standard) -> Self {
        self.standard = standard;
        self.changed()
    }

    /// Allows the approximations of NVRTC's `--use_fast_math`.
    #[must_use]
    pub fn fast_math(mut self, enabled: bool) -> Self {
        self.fast_math = enabled;
        self.changed()
    }

    /// Lets a WebGPU device that has no `double` compute with `float` in its place. Such a device
    /// otherwise computes doubles in software, which is exact and slow. Doubles in memory keep their eight bytes.
    #[must_use]
    pub fn doubles_as_floats(mut self, enabled: bool) -> Self {
        self.doubles_as_floats = enabled;
        self.changed()
    }

    /// Says whether floats keep subnormals on WebGPU, as they do by default. On an adapter that flushes
    /// them to zero, `false` makes float arithmetic faster. [`fast_math`](Self::fast_math) implies `false`.
    #[must_use]
    pub fn exact_subnormals(mut self, enabled: bool) -> Self {
        self.exact_subnormals = enabled;
        self.changed()
    }

    /// Registers hand-written WGSL as the kernel `entry`, whose C parameter list is `params`.
    ///
    /// The `wgsl` backend runs it in place of any CUDA kernel of that name, and the others ignore it.
    /// Each pointer is declared for it as a storage array, the other parameters as fields of
    /// `args()`, and the block's shape as `BLOCK_X`, `BLOCK_Y` and `BLOCK_Z`.
    ///
    /// ```
    /// # use gpu_source::Source;
    /// let source = Source::new("").wgsl(
    ///     "scale",
    ///     "float* x, float factor, unsigned n",
    ///     "@compute @workgroup_size(BLOCK_X) fn scale(@builtin(global_invocation_id) id: vec3u) {
    ///          if id.x < args().n { x[id.x] *= args().factor; }
    ///      }",
    /// );
    /// ```
    #[must_use]
    pub fn wgsl(mut self, entry: &str, params: &str, text: &str) -> Self {
        self.shaders.insert(canonical_name(entry), [params.into(), text.into()]);
        self.changed()
    }

    /// The file name that errors show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its bytes, as they were given.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The file that it was read from, if any.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Each macro's name and value, in the order of the names.
    pub fn defines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.defines.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Each in-memory header's name and text.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.headers.iter().map(|(name, text)| (name.as_str(), &**text))
    }

    /// The headers that are read before it, in order.
    pub fn pre_includes(&self) -> &[String] {
        &self.pre_includes
    }

    /// The files that are linked with it, in order.
    pub fn linked(&self) -> &[String] {
        &self.linked
    }

    /// The edition of C++ that it is written in.
    pub fn cpp_standard(&self) -> Standard {
        self.standard
    }

    /// Whether fast math was asked for.
    pub fn uses_fast_math(&self) -> bool {
        self.fast_math
    }

    /// Whether `float` may stand in for `double`.
    pub fn allows_doubles_as_floats(&self) -> bool {
        self.doubles_as_floats
    }

    /// Whether [`Source::exact_subnormals`] is on.
    pub fn wants_exact_subnormals(&self) -> bool {
        self.exact_subnormals
    }

    /// The parameter list and the text of the WGSL that is registered as `entry`.
    pub fn registered_wgsl(&self, entry: &str) -> Option<(&str, &str)> {
        self.shaders.get(&canonical_name(entry)).map(|[params, text]| (&**params, &**text))
    }

    fn hash(&self) -> Digest {
        let locate = |path: &PathBuf| {
            let absolute = std::path::absolute(path).unwrap_or_else(|_| path.clone());
            absolute.into_os_string().into_encoded_bytes()
        };
        Digest::of_parts([
            Digest::of_parts([
                self.name.as_bytes(),
                &self.text,
                &[self.fast_math, self.doubles_as_floats, self.exact_subnormals].map(u8::from),
            ]),
            Digest::of_parts(self.path.iter().map(locate)),
            Digest::of_parts(self.include_dirs.iter().map(locate)),
            Digest::of(self.standard.cplusplus().to_le_bytes()),
            Digest::of_parts(&self.pre_includes),
            Digest::of_parts(&self.linked),
            Digest::of_parts(self.defines().flat_map(|(name, value)| [name, value])),
            Digest::of_parts(self.headers().flat_map(|(name, text)| [name.as_bytes(), text])),
            Digest::of_parts(self.shaders.iter().flat_map(|(entry, [params, text])| [&**entry, params, text])),
        ])
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).field("defines", &self.defines).finish_non_exhaustive()
    }
}

impl From<&str> for Source {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<&String> for Source {
    fn from(text: &String) -> Self {
        Self::new(text)
    }
}

impl From<String> for Source {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Self {
        source.clone()
    }
}

/// Reads at most one byte past the limit, so that an endless file is refused and not consumed.
pub(crate) fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    File::open(path)?.take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut text)?;
    Ok(text)
}

pub(crate) fn check_size(name: &str, text: &[u8]) -> Result<()> {
    if text.len() <= Source::MAX_BYTES {
        return Ok(());
    }
    let message = format!("the file is larger than the limit of {} MiB", Source::MAX_BYTES >> 20);
    Err(Error::SourceLimit(Diagnostic::of_file(name, message)))
}

/// The same options and folder around another text.
pub fn with_text(source: &Source, text: impl AsRef<[u8]>) -> Source {
    Source { text: text.as_ref().into(), ..source.clone() }.changed()
}

/// Covers all that a compile depends on but the contents of files on disk.
pub fn source_digest(source: &Source) -> Digest {
    // A relative path means something else once the working directory changes.
    let has_paths = source.path.is_some() || !source.include_dirs.is_empty();
    if has_paths { source.hash() } else { *source.digest.get_or_init(|| source.hash()) }
}

/// Resolves `.` and `..` in an include name, without asking the file system.
pub(crate) fn normalize(name: &str) -> String {
    let mut parts = Vec::new();
    for part in name.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if name.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

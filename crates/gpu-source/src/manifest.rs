//! A record of the kernels that a program asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Includes;
use crate::artifact::canonical_name;
use crate::error::io_error;
use crate::{Dim3, Result, Source, Standard};

const FORMAT: u32 = 1;
/// Each shape of block costs a compile, so a kernel whose shape keeps changing has only its first few listed.
const MAX_BLOCKS: usize = 4;

type Blocks = BTreeMap<String, BTreeSet<[u32; 3]>>;

/// The kernels that a program asked for, with their sources and headers.
///
/// `Gpu::start_recording` and the `GPU_RECORD` variable make one. A
/// build script seals it, and `Bundle::check_covers` checks against it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Manifest {
    modules: BTreeSet<Request>,
    names: BTreeSet<String>,
    blocks: Blocks,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    format: u32,
    modules: BTreeSet<Request>,
    names: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Blocks::is_empty")]
    blocks: Blocks,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    entries: Vec<String>,
    file: String,
    defines: BTreeMap<String, String>,
    fast_math: bool,
    #[serde(default, skip_serializing_if = "Standard::is_default")]
    standard: Standard,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pre_includes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    linked: Vec<String>,
    text: Text,
    headers: BTreeMap<String, Text>,
}

/// A JSON string where the bytes are UTF-8, so that the file can be read and reviewed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
enum Text {
    Utf8(String),
    Bytes(Vec<u8>),
}

impl Text {
    fn new(bytes: &[u8]) -> Self {
        String::from_utf8(bytes.to_vec()).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Utf8)
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Utf8(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

impl Manifest {
    /// An empty manifest.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the request that `compile_module(source, entries)` would make, with no device.
    ///
    /// Only in-memory headers are kept; recording on a device also captures those on disk.
    pub fn add(&mut self, source: impl Into<Source>, entries: &[&str]) {
        let source = source.into();
        let entries: BTreeSet<_> = entries.iter().map(|entry| canonical_name(entry)).collect();
        if !entries.is_empty() {
            self.insert(&source, entries.into_iter().collect(), source.headers.iter());
        }
    }

    /// Adds the request that `kernel(name)` would make.
    pub fn add_name(&mut self, name: &str) {
        self.names.insert(canonical_name(name));
    }

    /// Adds a launch of `entry` with this shape of block, and says whether that is new.
    pub fn add_block(&mut self, entry: &str, block: impl Into<Dim3>) -> bool {
        let shapes = self.blocks.entry(canonical_name(entry)).or_default();
        shapes.len() < MAX_BLOCKS && shapes.insert(block.into().into())
    }

    pub(crate) fn add_captured(&mut self, source: &Source, entries: &[String], includes: &Includes<'_>) -> Result<()> {
        self.insert(source, entries.to_vec(), includes.used()?.iter().chain(&source.headers));
        Ok(())
    }

    fn insert<'a>(
        &mut self,
        source: &Source,
        entries: Vec<String>,
        headers: impl Iterator<Item = (&'a String, &'a std::sync::Arc<[u8]>)>,
    ) {
        // The folder is left out: it says nothing on another host, and would make the file differ.
        let file = source.name.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        let headers = headers.map(|(name, text)| (name.clone(), Text::new(text))).collect();
        self.modules.insert(Request {
            entries,
            file,
            defines: source.defines.clone(),
            fast_math: source.fast_math,
            standard: source.standard,
            pre_includes: source.pre_includes.clone(),
            linked: source.linked.clone(),
            text: Text::new(&source.text),
            headers,
        });
    }

    /// Each module's source and entries.
    pub fn modules(&self) -> impl Iterator<Item = (Source, &[String])> {
        self.modules.iter().map(|request| {
            let source = Source::new(&request.text).named(&request.file).fast_math(request.fast_math);
            let source = request.headers.iter().fold(source, |source, (name, text)| source.header(name, text));
            let source = request.pre_includes.iter().fold(source.standard(request.standard), Source::include);
            let source = request.linked.iter().fold(source, Source::link);
            (Source { defines: request.defines.clone(), ..source }, &request.entries[..])
        })
    }

    /// The names that were asked for with no source.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The entries that were launched, each with the first few shapes of block that it had.
    pub fn blocks(&self) -> impl Iterator<Item = (&str, Dim3)> {
        self.blocks.iter().flat_map(|(entry, shapes)| shapes.iter().map(move |&shape| (entry.as_str(), shape.into())))
    }

    /// Reads a manifest that [`Manifest::save`] or `GPU_RECORD` wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| io_error(path, cause))?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let malformed = |cause| io_error(path, format_args!("not a kernel manifest: {cause}"));
        let Versioned { format } = serde_json::from_slice(json).map_err(malformed)?;
        if format != FORMAT {
            return Err(io_error(
                path,
                format_args!("the manifest has format {format}, but this version reads {FORMAT}"),
            ));
        }
        let Document { modules, names, blocks, .. } = serde_json::from_slice(json).map_err(malformed)?;
        if let Some(request) = modules.iter().find(|request| request.entries.is_empty()) {
            return Err(io_error(path, format_args!("the module of {} has no entries", request.file)));
        }
        Ok(Self { modules, names, blocks })
    }

    /// The text that [`Manifest::save`] writes.
    pub fn to_json(&self) -> String {
        let Self { modules, names, blocks } = self.clone();
        let document = Document { format: FORMAT, modules, names, blocks };
        serde_json::to_string_pretty(&document).expect("every key is a string") + "\n"
    }

    /// Writes the manifest as JSON, replacing the file in one step. Equal manifests give equal bytes.
    #[cfg(not(target_family = "wasm"))]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        use std::io::Write;
        let path = path.as_ref();
        let write = || -> std::io::Result<()> {
            #[cfg_attr(not(unix), allow(unused_mut))]
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            let mut file = builder.tempfile_in(folder_of(path))?;
            file.write_all(self.to_json().as_bytes())?;
            file.persist(path)?;
            Ok(())
        };
        write().map_err(|cause| io_error(path, cause))
    }

    /// Adds to the manifest at `path`, which other processes may be adding to as well.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn update_file(path: &Path, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        // Saving replaces the file, so the lock is on its folder, where the system allows that.
        let _lock = std::fs::File::open(folder_of(path)).and_then(|folder| folder.lock().map(|()| folder));
        let is_new = !std::fs::metadata(path).is_ok_and(|metadata| metadata.len() > 0);
        let before = if is_new { Self::new() } else { Self::load(path)? };
        let mut after = before.clone();
        add(&mut after)?;
        if after == before { Ok(()) } else { after.save(path) }
    }

    #[cfg(target_family = "wasm")]
    pub(crate) fn update_file(path: &Path, _: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        Err(io_error(path, "this platform has no files to record to"))
    }
}

#[cfg(not(target_family = "wasm"))]
fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

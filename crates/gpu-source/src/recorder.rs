//! Notes what a device is asked for, in a manifest that the caller collects or that `GPU_RECORD` names.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Dim3, Includes, Manifest, Result, Source, lock};

/// The recordings of one device. It serves the project's own crates.
#[derive(Debug)]
pub struct Recorder {
    /// The one between [`Recorder::start`] and [`Recorder::finish`].
    recording: Mutex<Option<Manifest>>,
    /// Whether that is present, so that a launch need not take the lock.
    is_recording: AtomicBool,
    /// The file, with the launches that this process has put in it already.
    file: Option<(PathBuf, Mutex<Manifest>)>,
}

impl Recorder {
    /// A recorder that writes to `GPU_RECORD`, if that is set.
    pub fn from_env() -> Self {
        let path = std::env::var_os("GPU_RECORD").filter(|path| !path.is_empty());
        let file = path.map(|path| (path.into(), Mutex::default()));
        Self { recording: Mutex::new(None), is_recording: AtomicBool::new(false), file }
    }

    /// Starts an empty recording, in place of any that was started before.
    pub fn start(&self) {
        self.replace(Some(Manifest::new()));
    }

    /// Ends the recording. It is empty if none was started.
    pub fn finish(&self) -> Manifest {
        self.replace(None).unwrap_or_default()
    }

    fn replace(&self, new: Option<Manifest>) -> Option<Manifest> {
        let mut recording = lock(&self.recording);
        self.is_recording.store(new.is_some(), Ordering::Relaxed);
        std::mem::replace(&mut recording, new)
    }

    /// Whether anything is being recorded.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.file.is_some() || self.is_recording.load(Ordering::Relaxed)
    }

    /// Notes a request for `entries`, with the headers that `includes` has read for it.
    pub fn add_module(&self, source: &Source, entries: &[String], includes: &Includes<'_>) -> Result<()> {
        self.add(|manifest| manifest.add_captured(source, entries, includes))
    }

    /// Notes a request for a sealed kernel by its name alone.
    pub fn add_name(&self, name: &str) -> Result<()> {
        self.add(|manifest| {
            manifest.add_name(name);
            Ok(())
        })
    }

    /// Notes the shape of a launch. The file is touched only for a shape that is new.
    #[cold]
    pub fn add_launch(&self, entry: &str, block: Dim3) -> Result<()> {
        if let Some(manifest) = lock(&self.recording).as_mut() {
            manifest.add_block(entry, block);
        }
        let Some((path, written)) = &self.file else { return Ok(()) };
        if !lock(written).add_block(entry, block) {
            return Ok(());
        }
        Manifest::update_file(path, |manifest| {
            manifest.add_block(entry, block);
            Ok(())
        })
    }

    fn add(&self, mut change: impl FnMut(&mut Manifest) -> Result<()>) -> Result<()> {
        if let Some(manifest) = lock(&self.recording).as_mut() {
            change(manifest)?;
        }
        self.file.as_ref().map_or(Ok(()), |(path, _)| Manifest::update_file(path, change))
    }
}

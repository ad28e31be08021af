//! Finds what a path to write to really is, and how it can be written without risk.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::interrupts;

/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;

pub(super) enum Target {
    /// A regular file, which may not exist yet, by a path with no symbolic link in it. It is replaced in one step.
    File(PathBuf),
    /// A device or a named pipe, which is opened when there is something to write.
    Special(PathBuf),
    /// A descriptor that the program was given, as `/dev/stdout` is. It is written where it stands.
    Descriptor { name: PathBuf, file: File },
}

/// Equal for all the spellings, symbolic links and hard links of one file.
#[derive(PartialEq, Eq, Hash, Clone)]
pub(super) enum Identity {
    #[cfg(unix)]
    Inode {
        device: u64,
        number: u64,
    },
    Path(PathBuf),
}

impl Identity {
    /// That of a file which exists.
    #[cfg(unix)]
    pub(super) fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let metadata = path.metadata().ok()?;
        Some(Self::Inode { device: metadata.dev(), number: metadata.ino() })
    }

    #[cfg(not(unix))]
    pub(super) fn of(path: &Path) -> Option<Self> {
        path.canonicalize().ok().map(Self::Path)
    }
}

impl Target {
    /// Follows symbolic links one at a time, since the last may dangle, or be a descriptor.
    pub(super) fn resolve(given: &Path) -> Result<Self> {
        let mut path = given.to_owned();
        for _ in 0..MOST_LINKS {
            ensure!(!path.is_dir(), "it is a folder");
            let name = file_name(&path).context("it names a folder")?;
            let folder = folder_of(&path);
            ensure!(folder.is_dir(), "there is no folder {}", folder.display());
            let folder = folder.canonicalize()?;
            path = folder.join(name);
            if let Some(file) = open_descriptor(&path)? {
                return Ok(Self::Descriptor { name: path, file });
            }
            match path.symlink_metadata() {
                Ok(metadata) if metadata.is_symlink() => path = folder.join(fs::read_link(&path)?),
                Ok(metadata) if !metadata.is_file() => return Ok(Self::Special(path)),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => return Ok(Self::File(path)),
            }
        }
        anyhow::bail!("its symbolic links form a circle")
    }

    pub(super) fn path(&self) -> &Path {
        let (Self::File(path) | Self::Special(path) | Self::Descriptor { name: path, .. }) = self;
        path
    }

    pub(super) fn identity(&self) -> Identity {
        Identity::of(self.path()).unwrap_or_else(|| Identity::Path(self.path().to_owned()))
    }

    /// Whether what is written to both arrives whole, one after the other.
    pub(super) fn can_share_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Descriptor { name, .. }, Self::Descriptor { name: other, .. }) if name == other => true,
            #[cfg(unix)]
            _ => self.path().metadata().is_ok_and(|it| std::os::unix::fs::FileTypeExt::is_char_device(&it.file_type())),
            #[cfg(not(unix))]
            _ => false,
        }
    }

    /// Tries all that replacing a file takes, and changes nothing.
    pub(super) fn check_writable(&self) -> Result<()> {
        let Self::File(path) = self else { return Ok(()) };
        if let Ok(metadata) = path.metadata() {
            // Renaming would get around this protection.
            ensure!(!metadata.permissions().readonly(), "it is read-only");
            File::options().write(true).open(path)?;
        }
        interrupts::deferred(|| replacement_for(path).map(drop))
    }
}

/// An empty temporary file beside `path`, with the permissions that the file has, or that a new one gets.
pub(super) fn replacement_for(path: &Path) -> Result<NamedTempFile> {
    let old = path.metadata().ok();
    let create = |name: &Path| {
        let mut options = File::options();
        // Nobody else may open it before it has the old file's permissions.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if old.is_some() { 0o600 } else { 0o666 });
        options.write(true).create_new(true).open(name)
    };
    let folder = folder_of(path);
    let replacement = tempfile::Builder::new().make_in(folder, create);
    let replacement = replacement.with_context(|| format!("no file can be made in {}", folder.display()))?;
    if let Some(old) = &old {
        copy_access(old, replacement.as_file());
    }
    Ok(replacement)
}

/// Copies what it can: only root may give a file away, and some file systems have no permissions.
fn copy_access(old: &Metadata, new: &File) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(new, None, Some(old.gid()));
        let _ = fchown(new, Some(old.uid()), None);
    }
    let _ = new.set_permissions(old.permissions());
}

/// A copy of descriptor N, if `path` is `/dev/fd/N` with its folder resolved.
///
/// Opening that name afresh would lose the descriptor's position, and with it what `>>` was to keep.
#[cfg(unix)]
fn open_descriptor(path: &Path) -> io::Result<Option<File>> {
    use std::os::fd::{BorrowedFd, RawFd};

    if !Path::new("/dev/fd").canonicalize().is_ok_and(|descriptors| path.parent() == Some(&descriptors)) {
        return Ok(None);
    }
    path.symlink_metadata()?;
    let Some(number) = path.file_name().and_then(|name| name.to_str()?.parse::<RawFd>().ok()) else { return Ok(None) };
    // SAFETY: the descriptor is listed, so it is open, and no other thread has been started that could close it.
    let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
    Ok(Some(descriptor.try_clone_to_owned()?.into()))
}

#[cfg(not(unix))]
fn open_descriptor(_: &Path) -> io::Result<Option<File>> {
    Ok(None)
}

/// Unlike `Path::file_name`, this finds none in `name/` or `name/.`.
fn file_name(path: &Path) -> Option<&std::ffi::OsStr> {
    path.file_name().filter(|name| path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

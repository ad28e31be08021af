//! The cache's files. An entry is `KEY.kernel`: a magic word, a checksum, then the payload.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gpu_source::Digest;

/// Ends in the version of the format.
const MAGIC: &[u8; 8] = b"gpukern1";
const ENTRY_SUFFIX: &str = ".kernel";
const PARTIAL_PREFIX: &str = ".partial-kernel-";
/// Recency is kept this coarsely, so that most hits write nothing.
const HOUR: Duration = Duration::from_secs(3600);

fn entry_path(folder: &Path, key: Digest) -> PathBuf {
    folder.join(format!("{key}{ENTRY_SUFFIX}"))
}

/// Covers the key too, so that an entry renamed to another key is refused.
fn checksum(key: Digest, payload: &[u8]) -> Digest {
    Digest::of_parts([key.as_bytes(), payload])
}

pub(super) fn load(folder: &Path, key: Digest) -> Option<Vec<u8>> {
    let path = entry_path(folder, key);
    let mut file = File::open(path.is_file().then_some(path)?).ok()?;
    let metadata = file.metadata().ok().filter(is_private)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let (sum, payload) = bytes.strip_prefix(MAGIC)?.split_first_chunk::<32>()?;
    if sum != checksum(key, payload).as_bytes() {
        return None;
    }
    if age(&metadata) > HOUR {
        let _ = file.set_modified(SystemTime::now());
    }
    Some(bytes.split_off(MAGIC.len() + 32))
}

/// An entry is code that will run, so one that another user could have written is not used.
#[cfg(unix)]
fn is_private(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: geteuid has no preconditions.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}

pub(super) fn store(folder: &Path, key: Digest, payload: &[u8]) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut file = tempfile::Builder::new().prefix(PARTIAL_PREFIX).tempfile_in(folder)?;
    file.write_all(&[MAGIC, checksum(key, payload).as_ref(), payload].concat())?;
    file.persist(entry_path(folder, key))?;
    Ok(())
}

fn age(metadata: &Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// The entries, and the partial files of writers that died, newest first.
fn list(folder: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let listing = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?,
    };
    let ours = |item: fs::DirEntry| {
        let name = item.file_name().into_string().ok()?;
        let metadata = item.metadata().ok()?;
        let is_key = |stem: &str| stem.len() == 64 && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_abandoned = name.starts_with(PARTIAL_PREFIX) && age(&metadata) > HOUR;
        let is_ours = name.strip_suffix(ENTRY_SUFFIX).is_some_and(is_key) || is_abandoned;
        (is_ours && metadata.is_file()).then(|| (item.path(), metadata))
    };
    let mut files: Vec<_> = listing.filter_map(|item| ours(item.ok()?)).collect();
    files.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
    Ok(files)
}

pub(super) fn size(folder: &Path) -> io::Result<u64> {
    Ok(list(folder)?.iter().map(|(_, metadata)| metadata.len()).sum())
}

/// Keeps the newest entries that together take less than `limit`.
pub(super) fn trim(folder: &Path, limit: u64) -> io::Result<()> {
    let mut total = 0;
    for (path, metadata) in list(folder)? {
        total += metadata.len();
        if total >= limit {
            match fs::remove_file(path) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
                _ => {}
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_anywhere_in_an_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let key = Digest::of("key");
        store(folder, key, b"payload").unwrap();
        assert_eq!(load(folder, key).unwrap(), b"payload");
        let whole = fs::read(entry_path(folder, key)).unwrap();
        for index in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[index] ^= 1;
            for damaged in [&flipped[..], &whole[..index]] {
                fs::write(entry_path(folder, key), damaged).unwrap();
                assert_eq!(load(folder, key), None);
            }
        }
    }

    #[test]
    fn an_entry_under_another_key_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let key = Digest::of("key");
        let other = Digest::of("other");
        store(folder, key, b"payload").unwrap();
        fs::rename(entry_path(folder, key), entry_path(folder, other)).unwrap();
        assert_eq!(load(folder, other), None);
    }

    #[cfg(unix)]
    #[test]
    fn entries_are_private_and_others_are_distrusted() {
        use std::os::unix::fs::PermissionsExt;
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("new/cache");
        let key = Digest::of("key");
        store(&folder, key, b"payload").unwrap();
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&folder), mode(&entry_path(&folder, key))), (0o700, 0o600));
        fs::set_permissions(entry_path(&folder, key), fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(load(&folder, key), None);
    }

    #[test]
    fn trimming_drops_the_least_recently_used_and_spares_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let keys = ["a", "b", "c"].map(Digest::of);
        for (hours, key) in [9, 8, 7].into_iter().zip(keys) {
            store(folder, key, &[0; 960]).unwrap();
            let file = File::options().write(true).open(entry_path(folder, key)).unwrap();
            file.set_modified(SystemTime::now() - HOUR * hours).unwrap();
        }
        fs::write(folder.join("notes.kernel"), "mine").unwrap();
        assert!(load(folder, keys[0]).is_some());
        trim(folder, 2500).unwrap();
        assert_eq!(keys.map(|key| load(folder, key).is_some()), [true, false, true]);
        assert_eq!(size(folder).unwrap(), 2000);
        trim(folder, 0).unwrap();
        assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
    }
}

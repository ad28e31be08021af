//! Writes a command's results so that no failure, signal or slip of the user's loses a file.

mod interrupts;
mod target;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use self::target::{Identity, Target, replacement_for};
use crate::cli::Assignment;
use crate::npy::{Contents, Location};
use crate::value::texture;

/// How much is written between two looks for a signal.
const CHUNK_BYTES: usize = 8 << 20;

/// The files that a command will write. They are checked before it runs, so that a mistake costs no long run.
#[derive(Default)]
pub struct Saves(Vec<Save>);

struct Save {
    /// The option that asked for it, such as `--save y`.
    option: String,
    given: PathBuf,
    target: Target,
    identity: Identity,
}

impl Save {
    fn failure(&self) -> String {
        cannot_write(&self.option, &self.given)
    }
}

fn cannot_write(option: &str, path: &Path) -> String {
    format!("{option}: cannot write {}", path.display())
}

impl Saves {
    /// One file for each `--save`.
    pub fn of(assignments: &[Assignment]) -> Result<Self> {
        let mut saves = Self::default();
        for Assignment { name, value } in assignments {
            let is_member = Location::parse(value).member.is_some();
            ensure!(!is_member, "--save {name}: an array is saved as a .npy file, not into an archive");
            saves.add(format!("--save {name}"), value.as_ref())?;
        }
        Ok(saves)
    }

    /// Adds a file, if it can be written and is none of the others.
    pub fn add(&mut self, option: String, path: &Path) -> Result<()> {
        let target = Target::resolve(path).with_context(|| cannot_write(&option, path))?;
        let save = Save { option, given: path.to_owned(), identity: target.identity(), target };
        let clashes = |other: &&Save| other.identity == save.identity && !other.target.can_share_with(&save.target);
        if let Some(other) = self.0.iter().find(clashes) {
            bail!("{}: {} writes the same file, as {}", save.failure(), other.option, other.given.display());
        }
        save.target.check_writable().with_context(|| save.failure())?;
        self.0.push(save);
        Ok(())
    }

    /// Whether a file that exists will be written. If not, there is nothing to [protect](Self::protect).
    pub fn overwrites(&self) -> bool {
        self.0.iter().any(|save| save.target.path().is_file())
    }

    /// Refuses to write any of `files`. `role` says what they are, such as "the source".
    pub fn protect(&self, role: &str, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        for file in files {
            let file = file.as_ref();
            let identity = Identity::of(file).filter(|_| file.is_file());
            if let Some(save) = self.0.iter().find(|save| Some(&save.identity) == identity.as_ref()) {
                bail!("{}: that would destroy {role}, {}", save.failure(), file.display());
            }
        }
        Ok(())
    }

    /// Refuses to write an archive that one of `inputs` comes from. A `.npy` input may be updated.
    pub fn protect_archives<'a>(&self, inputs: impl IntoIterator<Item = &'a Assignment>) -> Result<()> {
        let file =
            |input: &'a Assignment| texture::split(&input.value).map_or(&*input.value, |(_, file)| file.as_ref());
        let archives = inputs.into_iter().map(file).map(Location::parse).filter(Location::is_archive);
        self.protect("an archive of inputs", archives.map(|archive| archive.path))
    }

    /// Writes each file with what `contents` gives for its index.
    ///
    /// No regular file changes until all of them have been written beside their places.
    pub fn write(&self, contents: impl Fn(usize) -> Result<Contents>) -> Result<()> {
        interrupts::deferred(|| self.replace_files(&contents))?;
        // These may wait for a reader for ever, so signals are not held back.
        for (index, save) in self.0.iter().enumerate() {
            let stream = match &save.target {
                Target::File(_) => continue,
                Target::Special(path) => File::options().write(true).open(path),
                Target::Descriptor { file, .. } => file.try_clone(),
            };
            let pieces = contents(index)?;
            match stream.and_then(|mut stream| fill(&mut stream, &pieces)) {
                // The reader has seen enough, as `head` does.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
                written => written.with_context(|| save.failure())?,
            }
        }
        Ok(())
    }

    fn replace_files(&self, contents: impl Fn(usize) -> Result<Contents>) -> Result<()> {
        let mut finished = Vec::new();
        for (index, save) in self.0.iter().enumerate() {
            let Target::File(path) = &save.target else { continue };
            let pieces = contents(index)?;
            let mut replacement = replacement_for(path).with_context(|| save.failure())?;
            fill(replacement.as_file_mut(), &pieces).with_context(|| save.failure())?;
            if path.exists() {
                // Else a crash, or a full disk that is reported late, could lose the old data with the new.
                replacement.as_file().sync_data().with_context(|| save.failure())?;
            }
            finished.push((save, replacement.into_temp_path()));
        }
        interrupts::check()?;
        for (save, replacement) in finished {
            replacement.persist(save.target.path()).map_err(|failed| failed.error).with_context(|| save.failure())?;
        }
        Ok(())
    }
}

fn fill(file: &mut File, pieces: &Contents) -> std::io::Result<()> {
    for chunk in pieces.iter().flat_map(|piece| piece.chunks(CHUNK_BYTES)) {
        interrupts::check()?;
        file.write_all(chunk)?;
    }
    Ok(())
}

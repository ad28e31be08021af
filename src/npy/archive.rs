//! `.npz` files, which are zip archives of `.npy` files.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use zip::ZipArchive;

use super::Array;

pub(super) const MAGIC: &[u8] = b"PK";

/// How many of an archive's names an error lists.
const MOST_LISTED: usize = 20;

/// Reads `member`. With none, reads the array called `default`, or else the only one.
pub(super) fn read(path: &Path, member: Option<&str>, default: &str) -> Result<Array> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?)).context("it is not a whole .npz file")?;
    let wanted = member.unwrap_or(default);
    let index = match archive.index_for_name(&format!("{wanted}.npy")).or_else(|| archive.index_for_name(wanted)) {
        Some(index) => index,
        None if member.is_none() && archive.len() == 1 => 0,
        None => {
            ensure!(!archive.is_empty(), "it holds no arrays");
            let names = archive.file_names().flatten().take(MOST_LISTED);
            let names: Vec<_> = names.map(|name| format!("{:?}", name.strip_suffix(".npy").unwrap_or(&name))).collect();
            let more = if archive.len() > MOST_LISTED { ", ..." } else { "" };
            bail!("it has no array {wanted:?}; write FILE.npz:NAME with one of {}{more}", names.join(", "));
        }
    };
    let mut file = archive.by_index(index)?;
    let size = file.size();
    let array = Array::from_reader(&mut file, size)?;
    // The checksum is compared only at the end.
    io::copy(&mut file, &mut io::sink())?;
    Ok(array)
}

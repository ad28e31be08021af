//! Finds a model's files in a folder, or on Hugging Face.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The path of `file` in `model`, which is a folder or `OWNER/NAME`. A download is kept in Hugging Face's own cache.
pub fn locate(model: &str, file: &str) -> Result<PathBuf> {
    if Path::new(model).is_dir() {
        let path = Path::new(model).join(file);
        ensure!(path.exists(), "there is no {}", path.display());
        return Ok(path);
    }
    let is_name = |part: &str| {
        part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let names = model.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name));
    let (owner, name) = names.with_context(|| format!("{model:?} is neither a folder nor OWNER/NAME"))?;
    download(owner, name, file).with_context(|| format!("cannot download {file} of {model}"))
}

#[cfg(feature = "download")]
fn download(owner: &str, name: &str, file: &str) -> Result<PathBuf> {
    eprintln!("fetching {file} of {owner}/{name}");
    Ok(hf_hub::HFClientSync::new()?.model(owner, name).download_file().filename(file).send()?)
}

#[cfg(not(feature = "download"))]
fn download(_: &str, _: &str, _: &str) -> Result<PathBuf> {
    anyhow::bail!("this program was built without downloads")
}

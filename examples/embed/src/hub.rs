//! Finds a model's files in a folder, or on Hugging Face.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use ureq::tls::{RootCerts, TlsConfig};

/// The path of `file` in `model`, which is a folder or `OWNER/NAME`. A download is kept for the next run.
pub fn locate(model: &str, file: &str) -> Result<PathBuf> {
    if Path::new(model).is_dir() {
        return Ok(Path::new(model).join(file));
    }
    let is_name = |part: &str| {
        part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    ensure!(
        model.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)),
        "{model:?} is neither a folder nor OWNER/NAME"
    );
    let path = dirs::cache_dir().context("there is no cache folder")?.join("gpu-embed").join(model).join(file);
    if !path.exists() {
        let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
        let url = format!("{hub}/{model}/resolve/main/{file}");
        eprintln!("downloading {url}");
        download(&url, &path).with_context(|| format!("cannot download {url}"))?;
    }
    Ok(path)
}

fn download(url: &str, path: &Path) -> Result<()> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let response = ureq::get(url).config().tls_config(tls).build().call()?;
    let folder = path.parent().context("the cache's path has no folder")?;
    fs::create_dir_all(folder)?;
    // It gets its name only once it is whole.
    let mut partial = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut response.into_body().into_reader(), &mut partial)?;
    partial.persist(path)?;
    Ok(())
}

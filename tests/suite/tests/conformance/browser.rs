//! Runs cases in headless Chromium, through `web/test/bridge.js`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::array::Array;
use crate::{Case, Outcome};

const BRIDGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/test/bridge.js");

/// One page serves every case. The bridge closes the browser when its input ends.
pub struct Browser(Mutex<Bridge>);

struct Bridge {
    _process: Child,
    jobs: ChildStdin,
    answers: BufReader<ChildStdout>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Refused { error: String },
    Ran { buffers: Vec<Vec<u8>>, printed: String },
}

impl Browser {
    /// Starts the browser, if `GPU_TEST_BROWSER` says that the playground is built.
    pub fn shared() -> gpu::Result<&'static Self> {
        static SHARED: LazyLock<gpu::Result<Browser>> = LazyLock::new(|| {
            if std::env::var_os("GPU_TEST_BROWSER").is_none() {
                let reason = "`npm test` in web/ runs this".to_owned();
                return Err(gpu::Error::Unavailable { backend: gpu::Backend::Wgsl, reason });
            }
            Browser::start().map_err(|cause| gpu::Error::System(format!("cannot start node: {cause}")))
        });
        SHARED.as_ref().map_err(Clone::clone)
    }

    fn start() -> Result<Self> {
        let mut process = Command::new("node").arg(BRIDGE).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (jobs, answers) = process.stdin.take().zip(process.stdout.take()).context("it has no pipes")?;
        Ok(Self(Mutex::new(Bridge { _process: process, jobs, answers: BufReader::new(answers) })))
    }

    pub fn run(&self, case: &Case, folder: &Path) -> Result<Outcome> {
        let mut bridge = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        writeln!(bridge.jobs, "{}", job(case, folder)?)?;
        let mut line = String::new();
        bridge.answers.read_line(&mut line)?;
        Ok(match serde_json::from_str(&line).with_context(|| format!("the bridge answered {line:?}"))? {
            Answer::Refused { error } => Outcome::Refused(error),
            Answer::Ran { buffers, printed } => {
                let arrays = case.buffers().zip(buffers).map(|((name, input), bytes)| {
                    let mut array = Array::load(folder, input)?;
                    array.bytes = bytes;
                    Ok((name.clone(), array))
                });
                Outcome::Ran(arrays.collect::<Result<_>>()?, printed)
            }
        })
    }
}

fn job(case: &Case, folder: &Path) -> Result<Value> {
    let bytes = |key: &String| anyhow::Ok(Array::load(folder, key)?.bytes);
    let args = case.args.iter().map(|arg| {
        Ok(json!({
            "buffer": arg.buffer.as_ref().map(bytes).transpose()?,
            "bytes": arg.bytes.as_ref().map(bytes).transpose()?,
            "text": arg.value.as_ref().map(Value::to_string),
            "alias": case.args.iter().position(|other| Some(&other.name) == arg.alias.as_ref()),
            "offset": arg.offset,
        }))
    });
    let symbols = case.symbols.iter().map(|(name, key)| Ok((name, bytes(key)?)));
    let file = case.path.with_extension("cu");
    Ok(json!({
        "name": file.file_name().unwrap_or_default().to_string_lossy(),
        "text": std::fs::read(&file)?,
        "defines": case.defines().collect::<Vec<_>>(),
        "entry": case.entry,
        "grid": case.grid,
        "block": case.block,
        "shared": case.shared,
        "args": args.collect::<Result<Vec<_>>>()?,
        "symbols": symbols.collect::<Result<Vec<_>>>()?,
    }))
}

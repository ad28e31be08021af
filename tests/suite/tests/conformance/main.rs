//! Runs every conformance case on every backend, through the command line, and in Chromium.

mod array;
mod browser;
mod checking;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, bail, ensure};
use gpu::{Backend, Source};
use gpu_suite::{Engine, Excused, trial_needing};
use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;
use serde_json::Value;

use self::array::{Array, Rule};
use self::browser::Browser;

// So that this process can tell whether the static backend is present.
gpu::include_bundle!();

/// The cases that the CPU's vector route refuses. Every other one has to take it.
const SHIM_ONLY: &[&str] = &[
    "atomics_block_lock",
    "atomics_chained_blocks",
    "atomics_handoff",
    "atomics_thread_lock",
    "language_goto_into_loop",
    "language_recursion",
    "library_async_barrier",
];

#[derive(Deserialize)]
struct Case {
    #[serde(skip)]
    path: PathBuf,
    level: String,
    webgpu_refuses: Option<String>,
    baseline_refuses: Option<String>,
    entry: String,
    grid: Vec<u32>,
    block: Vec<u32>,
    shared: u32,
    defines: BTreeMap<String, Value>,
    args: Vec<Arg>,
    symbols: BTreeMap<String, String>,
    expect: BTreeMap<String, Rule>,
    stdout: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Arg {
    name: String,
    value: Option<Value>,
    buffer: Option<String>,
    bytes: Option<String>,
    alias: Option<String>,
    #[serde(default)]
    offset: usize,
}

/// What came of a run that did not crash.
enum Outcome {
    Refused(String),
    /// Each buffer by its parameter's name, and what was printed.
    Ran(BTreeMap<String, Array>, String),
}

impl Case {
    fn defines(&self) -> impl Iterator<Item = (&String, String)> {
        self.defines.iter().map(|(name, value)| {
            (name, value.as_str().map_or_else(|| value.as_i64().unwrap_or(1).to_string(), String::from))
        })
    }

    fn command(&self, engine: Engine, folder: &Path) -> Command {
        let mut command = gpu_suite::command_for(Path::new(env!("CARGO_BIN_EXE_gpu-sealed")));
        command
            .current_dir(folder)
            .env("GPU_CACHE_DIR", gpu_suite::empty_cache_folder())
            .env("GPU_WGSL_BASELINE", if engine.baseline { "1" } else { "0" })
            .arg("run")
            .arg(self.path.with_extension("cu"))
            .arg(&self.entry);
        if engine.backend != Backend::Static {
            // The sealed code would answer too, but not for a source with another macro.
            command.arg("-DNOT_SEALED");
        }
        for arg in &self.args {
            let value = match (arg.buffer.as_ref().or(arg.bytes.as_ref()), &arg.alias, &arg.value) {
                (Some(key), ..) => format!("{key}.npy"),
                (_, Some(other), _) => format!("@{other}+{}", arg.offset),
                (.., Some(value)) => value.to_string(),
                _ => "null".to_owned(),
            };
            command.arg(format!("{}={value}", arg.name));
            command.args(arg.buffer.as_ref().map(|_| format!("--save={0}=got_{0}.npy", arg.name)));
        }
        let list = |extents: &[u32]| extents.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        command.args([
            "--grid",
            &list(&self.grid),
            "--block",
            &list(&self.block),
            "--shared",
            &self.shared.to_string(),
            "--backend",
            engine.backend.name(),
        ]);
        command.args(self.defines().map(|(name, value)| format!("-D{name}={value}")));
        command.args(self.symbols.iter().map(|(symbol, key)| format!("--set={symbol}={key}.npy")));
        command
    }

    fn buffers(&self) -> impl Iterator<Item = (&String, &String)> {
        self.args.iter().filter_map(|arg| Some((&arg.name, arg.buffer.as_ref()?)))
    }

    /// `route` is forced if it is not empty.
    fn run_command(&self, engine: Engine, route: &str, folder: &Path) -> Result<Outcome> {
        let output = self.command(engine, folder).env("GPU_CPU_ROUTE", route).output()?;
        if output.status.success() && matches!(engine.backend, Backend::Cpu | Backend::Static) && route.is_empty() {
            let message = String::from_utf8_lossy(&output.stderr);
            let is_shim_only = SHIM_ONLY.iter().any(|name| self.path.file_stem().is_some_and(|own| own == *name));
            let expected = if is_shim_only { "shim route" } else { "vector route" };
            ensure!(message.contains(expected), "it did not take the {expected}: {message}");
        }
        self.outcome(output, folder)
    }

    fn outcome(&self, output: Output, folder: &Path) -> Result<Outcome> {
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(0 | 1)), "crashed with {}: {message}", output.status);
        if !output.status.success() {
            return Ok(Outcome::Refused(message.into_owned()));
        }
        let saved = self.buffers().map(|(name, _)| Ok((name.clone(), Array::load(folder, &format!("got_{name}"))?)));
        Ok(Outcome::Ran(saved.collect::<Result<_>>()?, String::from_utf8(output.stdout)?))
    }

    /// WebGPU may refuse a case for the reason that the case gives.
    fn excuse(&self, refusal: &str) -> Option<Excused> {
        let (_, reason) = refusal.lines().next()?.split_once(".cu:")?.1.split_once(": error: ")?;
        let mut known = self.webgpu_refuses.iter().chain(&self.baseline_refuses);
        known.any(|words| reason.contains(words)).then(|| Excused(format!("refused: {reason}")))
    }

    /// Runs the case in a folder that holds its arrays.
    fn check(&self, is_webgpu: bool, run: impl FnOnce(&Path) -> Result<Outcome>) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let folder = folder.path();
        zip::ZipArchive::new(File::open(self.path.with_extension("npz"))?)?.extract(folder)?;
        let (buffers, printed) = match run(folder)? {
            Outcome::Ran(buffers, printed) => (buffers, printed),
            Outcome::Refused(message) => match self.excuse(&message).filter(|_| is_webgpu) {
                Some(excused) => return Err(excused.into()),
                None => bail!("refused: {message}"),
            },
        };
        ensure!(!is_webgpu || self.webgpu_refuses.is_none(), "WebGPU now runs it, so remove `webgpu_refuses`");
        for (name, input) in self.buffers() {
            let rule = self.expect.get(name);
            let want = Array::load(folder, &if rule.is_some() { format!("out_{name}") } else { input.clone() })?;
            buffers[name].compare(&want, rule).with_context(|| format!("buffer `{name}`"))?;
        }
        if let Some(mut want) = self.stdout.clone() {
            let mut got: Vec<_> = printed.lines().map(String::from).collect();
            got.sort();
            want.sort();
            ensure!(got == want, "printed {got:?}, expected {want:?}");
        }
        Ok(())
    }

    fn compile_with_nvrtc(&self) -> Result<()> {
        let source =
            self.defines().fold(Source::from_file(self.path.with_extension("cu"))?, |source, (name, value)| {
                source.define(name, value)
            });
        ensure!(
            gpu::inspect::cuda_binary(&source, &self.entry, "sm_90")?.starts_with(b"\x7fELF"),
            "the output is not a cubin"
        );
        Ok(())
    }
}

/// Runs a case on the CPU by the route that it would not take.
fn shim_trial(name: &str, case: Arc<Case>, engine: Engine, presence: gpu::Result<bool>) -> Trial {
    let run = move |_| case.check(false, |folder| case.run_command(engine, "shim", folder));
    trial_needing("shim", name, || presence, run)
}

fn main() -> Result<()> {
    static NVRTC: LazyLock<gpu::Result<()>> = LazyLock::new(gpu_suite::find_nvrtc);
    let mut paths: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../conformance/cases"))?
        .map(|item| Ok(item?.path()))
        .collect::<Result<_>>()?;
    let wanted = std::env::var("GPU_TEST_CASES").unwrap_or_default();
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".json") && wanted.split(',').any(|start| name.starts_with(start))
    });
    paths.sort();
    ensure!(!paths.is_empty(), "there are no cases");
    let webgpu = |gpu: gpu::Gpu| gpu.info().backend == Backend::Wgsl;
    let engines: Vec<_> = Engine::all_of(Backend::ALL).map(|engine| (engine, engine.open().map(webgpu))).collect();

    let mut trials = Vec::new();
    for path in paths {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let case = Arc::new(Case { path: path.clone(), ..serde_json::from_slice(&fs::read(&path)?)? });
        ensure!(case.level == "native" || !SHIM_ONLY.contains(&name.as_str()), "{name} has to take the vector route");
        for (engine, presence) in engines.iter().filter(|(engine, _)| engine.has_turn(&name)).cloned() {
            if engine.backend == Backend::Cpu && !SHIM_ONLY.contains(&name.as_str()) {
                trials.push(shim_trial(&name, case.clone(), engine, presence.clone()));
            }
            let case = case.clone();
            let run = move |webgpu| case.check(webgpu, |folder| case.run_command(engine, "", folder));
            trials.push(trial_needing(engine.name(), &name, || presence, run));
        }
        trials.extend(checking::trials(&name, &case, &engines));
        let in_browser = case.clone();
        trials.push(trial_needing("chromium", &name, Browser::shared, move |browser| {
            in_browser.check(true, |folder| browser.run(&in_browser, folder))
        }));
        trials.push(trial_needing("nvrtc", &name, || NVRTC.clone(), move |()| case.compile_with_nvrtc()));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

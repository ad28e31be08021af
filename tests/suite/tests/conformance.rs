//! Runs every conformance case on every backend, through the command line.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, bail, ensure};
use gpu::half::{bf16, f16};
use gpu::{Backend, Source};
use gpu_suite::trial_needing;
use libtest_mimic::Arguments;
use npyz::{DType, NpyHeader, TypeChar};
use serde::Deserialize;
use serde_json::Value;

// So that this process can tell whether the static backend is present.
gpu::include_bundle!();

/// Cases that fail where C++'s rules differ from a GPU's. One that starts to pass fails the test.
/// AArch64's own instructions happen to behave as a GPU's do.
fn is_known_failure(backend: Backend, case: &str) -> bool {
    backend != Backend::Cuda
        && cfg!(target_arch = "x86_64")
        && ["language_saturating_casts", "language_divide_in_padding"].contains(&case)
}

#[derive(Deserialize)]
struct Case {
    #[serde(skip)]
    path: PathBuf,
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

/// With no tolerance given, values must be equal.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Rule {
    atol: f64,
    rtol: f64,
    sorted: bool,
    #[serde(rename = "as")]
    read_as: Option<String>,
}

impl Case {
    fn defines(&self) -> impl Iterator<Item = (&String, String)> {
        self.defines.iter().map(|(name, value)| {
            (name, value.as_str().map_or_else(|| value.as_i64().unwrap_or(1).to_string(), String::from))
        })
    }

    fn command(&self, backend: Backend, folder: &Path) -> Command {
        // Set to run a foreign build under an emulator.
        let runner = std::env::var("GPU_TEST_RUNNER").ok();
        let mut words =
            runner.iter().flat_map(|runner| runner.split_whitespace()).chain([env!("CARGO_BIN_EXE_gpu-sealed")]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command
            .args(words)
            .current_dir(folder)
            .env("GPU_CACHE", "off")
            .arg("run")
            .arg(self.path.with_extension("cu"))
            .arg(&self.entry);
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
            backend.name(),
        ]);
        command.args(self.defines().map(|(name, value)| format!("-D{name}={value}")));
        command.args(self.symbols.iter().map(|(symbol, key)| format!("--set={symbol}={key}.npy")));
        command
    }

    fn run(&self, backend: Backend) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let folder = folder.path();
        zip::ZipArchive::new(File::open(self.path.with_extension("npz"))?)?.extract(folder)?;
        let output = self.command(backend, folder).output()?;
        assert!(matches!(output.status.code(), Some(0 | 1)), "crashed with {}", output.status);
        ensure!(output.status.success(), "refused: {}", String::from_utf8_lossy(&output.stderr));
        for (name, input) in self.args.iter().filter_map(|arg| Some((&arg.name, arg.buffer.as_ref()?))) {
            let (load, rule) =
                (|key: &str| Array::load(&folder.join(key).with_extension("npy")), self.expect.get(name));
            let want = if rule.is_some() { load(&format!("out_{name}")) } else { load(input) }?;
            load(&format!("got_{name}"))?.compare(&want, rule).with_context(|| format!("buffer `{name}`"))?;
        }
        if let Some(mut want) = self.stdout.clone() {
            let mut got: Vec<_> = String::from_utf8(output.stdout)?.lines().map(String::from).collect();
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

struct Array {
    dtype: DType,
    shape: Vec<u64>,
    bytes: Vec<u8>,
}

impl Array {
    fn load(path: &Path) -> Result<Self> {
        let file = fs::read(path).with_context(|| path.display().to_string())?;
        let mut rest = &file[..];
        let header = NpyHeader::from_reader(&mut rest)?;
        Ok(Self { dtype: header.dtype(), shape: header.shape().to_vec(), bytes: rest.to_vec() })
    }

    /// The elements as floats, unless they are integers.
    fn floats(&self, rule: &Rule) -> Option<Vec<f64>> {
        let DType::Plain(plain) = &self.dtype else { return None };
        fn decode<const N: usize>(bytes: &[u8], convert: impl Fn([u8; N]) -> f64) -> Option<Vec<f64>> {
            Some(bytes.as_chunks().0.iter().copied().map(convert).collect())
        }
        match (plain.type_char(), plain.size_field()) {
            _ if rule.read_as.as_deref() == Some("bf16") => {
                decode(&self.bytes, |bits| bf16::from_le_bytes(bits).into())
            }
            (TypeChar::Float, 2) => decode(&self.bytes, |bits| f16::from_le_bytes(bits).into()),
            (TypeChar::Float, 4) => decode(&self.bytes, |bits| f32::from_le_bytes(bits).into()),
            (TypeChar::Float, _) => decode(&self.bytes, f64::from_le_bytes),
            _ => None,
        }
    }

    fn compare(&self, want: &Self, rule: Option<&Rule>) -> Result<()> {
        ensure!((&self.dtype, &self.shape) == (&want.dtype, &want.shape), "it was saved with another dtype or shape");
        let Some(rule) = rule else {
            ensure!(self.bytes == want.bytes, "a read-only buffer changed");
            return Ok(());
        };
        if let Some((got, want)) = self.floats(rule).zip(want.floats(rule)) {
            let is_close = |got: &f64, want: &f64| {
                got == want
                    || (got.is_nan() && want.is_nan())
                    || (want.is_finite() && (got - want).abs() <= rule.atol + rule.rtol * want.abs())
            };
            return first_difference(got, want, rule.sorted.then_some(f64::total_cmp), is_close);
        }
        let size = self.dtype.num_bytes().context("the dtype has no size")?;
        first_difference(
            self.bytes.chunks(size).collect(),
            want.bytes.chunks(size).collect(),
            rule.sorted.then_some(Ord::cmp),
            PartialEq::eq,
        )
    }
}

fn first_difference<T: std::fmt::Debug>(
    mut got: Vec<T>,
    mut want: Vec<T>,
    order: Option<fn(&T, &T) -> std::cmp::Ordering>,
    agree: impl Fn(&T, &T) -> bool,
) -> Result<()> {
    ensure!(got.len() == want.len(), "it has {} elements, not {}", got.len(), want.len());
    if let Some(order) = order {
        got.sort_by(order);
        want.sort_by(order);
    }
    match got.iter().zip(&want).position(|(got, want)| !agree(got, want)) {
        Some(index) => bail!("element {index} is {:?}, not {:?}", got[index], want[index]),
        None => Ok(()),
    }
}

fn main() -> Result<()> {
    static NVRTC: LazyLock<gpu::Result<()>> = LazyLock::new(gpu_suite::find_nvrtc);
    let mut paths: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../conformance/cases"))?
        .map(|item| Ok(item?.path()))
        .collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    ensure!(!paths.is_empty(), "there are no cases");
    let backends: Vec<_> = Backend::ALL.iter().map(|&backend| (backend, gpu_suite::open(backend).map(drop))).collect();

    let mut trials = Vec::new();
    for path in paths {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let case = Arc::new(Case { path: path.clone(), ..serde_json::from_slice(&fs::read(&path)?)? });
        for (backend, presence) in backends.clone() {
            let (case, must_fail) = (case.clone(), is_known_failure(backend, &name));
            let label = if must_fail { format!("{name} (known failure)") } else { name.clone() };
            trials.push(trial_needing(
                backend.name(),
                &label,
                || presence,
                move |()| match (case.run(backend), must_fail) {
                    (Ok(()), true) => bail!("it passes now, so take it off the list of known failures"),
                    (Err(_), true) => Ok(()),
                    (result, false) => result,
                },
            ));
        }
        trials.push(trial_needing("nvrtc", &name, || NVRTC.clone(), move |()| case.compile_with_nvrtc()));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

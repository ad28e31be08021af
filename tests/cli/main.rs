//! The `gpu` command, as scripts use it.
#![cfg(all(unix, feature = "cpu", feature = "cuda", feature = "static"))]

mod bench;
mod cache;
#[cfg(target_os = "linux")]
mod cc;
mod check;
#[cfg(target_os = "linux")]
mod drivers;
mod dtypes;
mod hosts;
mod npy;
mod onnx;
mod run;
mod saves;
#[cfg(feature = "wgsl")]
mod webgpu;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const ADD: &str = "__global__ void add(const float* x, float* y, float c) { y[threadIdx.x] = x[threadIdx.x] + c; }";
const RUN_ADD: &str = "run add.cu add --grid 1 --block 3 --backend cpu";

/// A working folder with an awkward name, a cache of its own and `add.cu` in it.
struct Sandbox(TempDir);

struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Sandbox {
    fn new() -> Self {
        let this = Self(tempfile::Builder::new().prefix("gpu 'tést\" $(x) ").tempdir().unwrap());
        this.write("add.cu", ADD);
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// `line` is split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpu"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env("GPU_CACHE_DIR", self.path("cache"));
        command.env_remove("GPU_BACKEND").env_remove("GPU_CACHE").env_remove("GPU_WGSL_BASELINE");
        command
    }

    fn gpu(&self, line: &str) -> Outcome {
        outcome(&mut self.command(line))
    }

    fn save_npy(&self, name: &str, header: &str, data: &[u8]) {
        self.write(
            name,
            [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat(),
        );
    }

    fn save_array(&self, name: &str, descr: &str, shape: &str, data: &[u8]) {
        self.save_npy(name, &format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n"), data);
    }

    fn load<T: npyz::Deserialize>(&self, name: &str) -> (Vec<T>, Vec<u64>) {
        let file = npyz::NpyFile::new(fs::File::open(self.path(name)).unwrap()).unwrap();
        let shape = file.shape().to_vec();
        (file.into_vec().unwrap(), shape)
    }
}

fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Outcome { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Outcome {
    #[track_caller]
    fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    fn prints(self, part: &str) -> Self {
        assert!(
            self.code == Some(0) && self.stdout.contains(part),
            "{part:?} is not in: {}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    fn fails(self, code: i32, cause: &str) {
        assert!(
            self.code == Some(code) && self.stderr.contains(cause),
            "expected {code} and {cause:?}, got {:?}: {}",
            self.code,
            self.stderr
        );
    }

    #[track_caller]
    fn json(self) -> serde_json::Value {
        serde_json::from_str(self.succeeds().stdout.lines().last().unwrap()).unwrap()
    }
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

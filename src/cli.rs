//! The command line's grammar.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use gpu::{Backend, Dim3, Gpu, Source, Standard};

/// Runs CUDA kernels on an NVIDIA GPU, on the CPU or on WebGPU.
///
/// With no command, lists the devices and checks vadd and saxpy on one of them.
#[derive(Parser)]
#[command(name = "gpu", version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    /// The device to run the demo on
    #[arg(default_value_t = 0, value_parser = parse_ordinal)]
    pub ordinal: usize,
    #[command(flatten)]
    pub backend: BackendOption,
    #[command(subcommand)]
    pub command: Option<Command>,
}

/// Reads the command line, or exits with its usage.
pub fn parse(args: impl IntoIterator<Item = OsString>) -> Cli {
    let mut args: Vec<_> = args.into_iter().collect();
    if args.get(1).is_some_and(|command| command == "cc") {
        // The rest is in nvcc's grammar.
        args.insert(2, "--".into());
    }
    Cli::parse_from(with_nvcc_spellings(args))
}

/// Gives `-std` and `-include` their second dash, since clap would read them as runs of short options.
fn with_nvcc_spellings(mut args: Vec<OsString>) -> Vec<OsString> {
    for arg in args.iter_mut().take_while(|arg| *arg != "--") {
        let option = arg.as_encoded_bytes().split(|&byte| byte == b'=').next();
        if matches!(option, Some(b"-std" | b"-include")) {
            *arg = [OsStr::new("-"), arg].into_iter().collect();
        }
    }
    args
}

#[derive(Subcommand)]
pub enum Command {
    /// Lists every backend's devices, and says why a backend is absent
    Devices {
        /// Print one line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Builds a whole CUDA program, from nvcc's command line
    Cc {
        /// Those of nvcc. `gpu cc --help` lists them
        arguments: Vec<String>,
    },
    /// Compiles and runs one kernel
    Run(Run),
    /// Runs one kernel on an interpreter that reports memory bugs, races and divergent barriers
    Check(Run),
    /// Lists a file's kernels, or prints what one compiles to
    Emit(Emit),
    /// Runs the built-in benchmarks
    Bench(Bench),
    /// Runs an ONNX model
    Onnx(Onnx),
    /// Manages the kernel cache
    Cache {
        #[arg(value_enum)]
        action: CacheAction,
    },
}

#[derive(Args)]
pub struct Bench {
    /// The benchmarks to run [default: all that the backend can run]
    #[arg(value_enum, value_name = "NAME")]
    pub names: Vec<Benchmark>,
    #[command(flatten)]
    pub backend: BackendOption,
    /// Use small sizes and few rounds, which checks the results but gives rough times
    #[arg(long)]
    pub quick: bool,
    /// Print one line of JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Benchmark {
    /// Launching a kernel that does nothing
    Launch,
    /// Replaying a thousand such launches
    Graph,
    /// Allocating and freeing through the pool
    Alloc,
    /// Uploading 2,000 tensors, 2 GiB in all
    Upload,
    /// Summing floats, and finding their extent
    Reduce,
    /// A prefix sum of integers
    Scan,
    /// Sorting random integers
    Sort,
    /// Sparse products, with even and with very uneven rows
    Spmv,
    /// A dense product of floats
    Gemm,
    /// Dense products of halves, in the shapes of language models
    Halves,
    /// Attention of halves
    Attention,
    /// Conjugate gradient on a Poisson problem
    Cg,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CacheAction {
    /// Print its folder
    Path,
    /// Print the bytes it holds
    Size,
    /// Delete every entry
    Clear,
}

#[derive(Args)]
pub struct BackendOption {
    /// auto, cuda, cpu, static, wgsl or check [default: $GPU_BACKEND, or auto]
    #[arg(long, value_name = "B", value_parser = parse_backend)]
    pub backend: Option<Choice>,
}

#[derive(Clone, Copy)]
pub enum Choice {
    Auto,
    Only(Backend),
}

/// Opens the device that the options and `GPU_BACKEND` choose.
pub fn open(choice: Option<Choice>, ordinal: usize) -> gpu::Result<Gpu> {
    match choice {
        None | Some(Choice::Auto) => gpu::open(ordinal),
        Some(Choice::Only(backend)) => gpu::open_on(backend, ordinal),
    }
}

#[derive(Args)]
pub struct SourceOptions {
    /// A CUDA C++ file; its host code is ignored
    pub file: PathBuf,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Search a folder for includes
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// Read headers before the source; nvcc's -include works too
    #[arg(long = "pre-include", alias = "include", value_name = "FILE[,FILE]", value_delimiter = ',')]
    pub pre_includes: Vec<String>,
    /// Add the device code of other files, as nvcc's -rdc does
    #[arg(long = "link", value_name = "FILE[,FILE]", value_delimiter = ',')]
    pub linked: Vec<String>,
    /// c++11, c++14, c++17 or c++20; nvcc's -std works too
    #[arg(long = "std", value_name = "STANDARD", default_value_t, overrides_with = "standard")]
    pub standard: Standard,
    /// Allow the approximations of NVRTC's --use_fast_math
    #[arg(long)]
    pub fast_math: bool,
    /// On a WebGPU device with no doubles, compute with floats, and not in software
    #[arg(long)]
    pub doubles_as_floats: bool,
    /// Whether floats keep subnormals on WebGPU; false is faster on some adapters [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub exact_subnormals: Option<bool>,
}

impl SourceOptions {
    pub fn load(&self) -> gpu::Result<Source> {
        let source = self.include_dirs.iter().fold(Source::from_file(&self.file)?, Source::include_dir);
        let defines = self.defines.iter().map(|define| split_define(define));
        let source = defines.fold(source, |source, (name, value)| source.define(name, value));
        let locate = |name: &String| self.in_working_folder(name).unwrap_or_else(|| name.clone());
        let source = self.pre_includes.iter().map(locate).fold(source.standard(self.standard), Source::include);
        let source = self.linked.iter().map(locate).fold(source, Source::link);
        let source = self.exact_subnormals.into_iter().fold(source, Source::exact_subnormals);
        Ok(source.fast_math(self.fast_math).doubles_as_floats(self.doubles_as_floats))
    }

    /// The way from the source's folder to a header in the working folder, if there is one.
    ///
    /// nvcc looks there first for a pre-include, and the library looks beside the source.
    fn in_working_folder(&self, header: &str) -> Option<String> {
        let header = Some(Path::new(header)).filter(|header| header.is_relative() && header.is_file())?;
        let from = self.file.parent()?.canonicalize().ok()?;
        let to = Path::new(".").canonicalize().ok()?;
        let shared = from.iter().zip(&to).take_while(|(from, to)| from == to).count();
        let up = from.iter().skip(shared).map(|_| OsStr::new(".."));
        let way: PathBuf = up.chain(to.iter().skip(shared)).chain(header).collect();
        Some(way.to_string_lossy().into_owned())
    }
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub source: SourceOptions,
    /// The kernel's C++ name: vadd, ns::scale, 'reduce<float, 256>'
    pub entry: String,
    /// One per parameter. VALUE is a number, true, false, [1,2,3], FILE.npy, FILE.npz[:NAME], zeros:COUNT, null or @OTHER[+BYTES]
    #[arg(value_name = "PARAM=VALUE", value_parser = assignment())]
    pub args: Vec<Assignment>,
    /// Blocks in the grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent)]
    pub grid: Dim3,
    /// Threads in a block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent)]
    pub block: Dim3,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub shared: u32,
    #[command(flatten)]
    pub backend: BackendOption,
    /// The device to run on
    #[arg(long, value_name = "ORDINAL", default_value_t = 0)]
    pub device: usize,
    /// Fill a __constant__ or __device__ variable with a number, [1,2,3], FILE.npy or FILE.npz[:NAME]
    #[arg(long, value_name = "SYMBOL=VALUE", value_parser = assignment())]
    pub set: Vec<Assignment>,
    /// Write a buffer after the run
    #[arg(long, value_name = "PARAM=FILE.npy", value_parser = assignment())]
    pub save: Vec<Assignment>,
    /// Run once to warm up, then N timed times
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
    /// End the output with one line of JSON that holds the timings
    #[arg(long)]
    pub json: bool,
    /// Prove each access in range or guard it, and fail with the line of one that is not
    #[arg(long)]
    pub checked: bool,
    /// With --checked, list the guarded lines. Else, on the CPU, say why the kernel takes the shim route, or which lines became gathers or stayed scalar
    #[arg(long)]
    pub explain: bool,
    /// A candidate to tune among, such as '-DTILE=16 --block 16,16'; the fastest is cached, and run. It may have -D, --grid, --block and --shared
    #[arg(long = "try", value_name = "OPTIONS", allow_hyphen_values = true, value_parser = parse_trial, conflicts_with = "checked")]
    pub trials: Vec<Trial>,
    /// How far the floats of two candidates may differ, as a share of their buffer's largest [default: by their type]
    #[arg(long, value_name = "SHARE", requires = "trials")]
    pub tolerance: Option<f64>,
    /// Time the candidates even if a choice is cached
    #[arg(long, requires = "trials")]
    pub retune: bool,
}

/// What one `--try` changes.
#[derive(Clone, Parser)]
#[command(name = "--try", no_binary_name = true, disable_help_flag = true)]
pub struct Trial {
    #[arg(short = 'D')]
    pub defines: Vec<String>,
    #[arg(long, value_parser = parse_extent)]
    pub grid: Option<Dim3>,
    #[arg(long, value_parser = parse_extent)]
    pub block: Option<Dim3>,
    #[arg(long)]
    pub shared: Option<u32>,
    #[arg(skip)]
    pub text: String,
}

fn parse_trial(text: &str) -> Result<Trial, &'static str> {
    let trial = Trial::try_parse_from(text.split_whitespace());
    let trial = trial.or(Err("expected -DNAME[=VALUE], --grid X[,Y[,Z]], --block X[,Y[,Z]] or --shared BYTES"))?;
    Ok(Trial { text: text.to_owned(), ..trial })
}

/// The name and the value of a `-D`.
pub fn split_define(define: &str) -> (&str, &str) {
    define.split_once('=').unwrap_or((define, "1"))
}

#[derive(Args)]
pub struct Onnx {
    /// An .onnx file; its external data has to be in its folder
    pub model: PathBuf,
    /// One for each of the model's inputs. VALUE is FILE.npy, FILE.npz[:NAME], [[1,2],[3,4]] or a number
    #[arg(value_name = "NAME=VALUE", value_parser = assignment())]
    pub inputs: Vec<Assignment>,
    /// Write an output after the run
    #[arg(long, value_name = "OUTPUT=FILE.npy", value_parser = assignment())]
    pub save: Vec<Assignment>,
    #[command(flatten)]
    pub backend: BackendOption,
    /// The device to run on
    #[arg(long, value_name = "ORDINAL", default_value_t = 0)]
    pub device: usize,
    /// Run once to warm up, then N timed times
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
    /// Also time each launch, and print the totals by operator
    #[arg(long)]
    pub profile: bool,
    /// Run nothing, and write the kernels that --backend would take to a manifest, for sealing
    #[arg(long, value_name = "FILE.json", conflicts_with_all = ["save", "repeat", "profile", "json"])]
    pub list_kernels: Option<PathBuf>,
    /// End the output with one line of JSON that holds the timings
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Emit {
    #[command(flatten)]
    pub source: SourceOptions,
    /// The kernel's C++ name; without one, the file's kernels are listed
    #[arg(requires = "to")]
    pub entry: Option<String>,
    /// The stage to print
    #[arg(long, value_enum)]
    pub to: Option<Stage>,
    /// The block's shape, which code is specialised on [default: 256]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent)]
    pub block: Option<Dim3>,
    /// The grid's shape; WGSL differs for one that is over 65,535 wide
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent, default_value = "1")]
    pub grid: Dim3,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub shared: u32,
    /// What WGSL may rely on [default: baseline, or full if the kernel needs it and GPU_WGSL_BASELINE is not 1]
    #[arg(long, value_enum)]
    pub profile: Option<Profile>,
    /// Check WGSL with naga before printing it
    #[arg(long)]
    pub validate: bool,
    /// The compute capability that PTX is written for, such as 80, 90a or 100f
    #[arg(long, value_name = "NN[a|f]", default_value = "80", value_parser = parse_arch)]
    pub arch: String,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Stage {
    /// The parameters' names and types
    Signature,
    /// The optimised intermediate representation
    Ir,
    /// The shader that runs on WebGPU
    Wgsl,
    /// The C++ that runs on the CPU
    Cpp,
    /// What NVRTC makes of it
    Ptx,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Profile {
    /// WebGPU's default limits and no optional feature
    Baseline,
    /// What a recent NVIDIA GPU has through Vulkan
    Full,
}

/// `NAME=VALUE`, where the value may be a path in any encoding.
#[derive(Clone)]
pub struct Assignment {
    pub name: String,
    pub value: OsString,
}

impl Assignment {
    /// Splits at a later `=` where that gives one of `names`, since a model's tensor may be called `a=b`.
    pub fn among<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let value_after = |name: &str| {
            let rest = name.strip_prefix(&self.name)?.strip_prefix('=')?;
            let is_named = self.value.as_encoded_bytes().strip_prefix(rest.as_bytes())?.starts_with(b"=");
            Some(split_around(&self.value, rest.len()).filter(|_| is_named)?.1)
        };
        let longer = names.into_iter().filter_map(|name| Some((name, value_after(name)?)));
        match longer.max_by_key(|(name, _)| name.len()) {
            Some((name, value)) => Self { name: name.to_owned(), value: value.to_owned() },
            None => self.clone(),
        }
    }
}

/// What comes before and after the byte `at`, if that is an ASCII character.
pub fn split_around(text: &OsStr, at: usize) -> Option<(&OsStr, &OsStr)> {
    let bytes = text.as_encoded_bytes();
    // SAFETY: the bytes are an OsStr's, split next to an ASCII character.
    let part = |bytes| unsafe { OsStr::from_encoded_bytes_unchecked(bytes) };
    bytes.get(at)?.is_ascii().then(|| (part(&bytes[..at]), part(&bytes[at + 1..])))
}

fn assignment() -> impl TypedValueParser<Value = Assignment> {
    OsStringValueParser::new().try_map(|text| {
        let equals = (1..text.len()).find(|&at| text.as_encoded_bytes()[at] == b'=');
        match equals.and_then(|equals| split_around(&text, equals)) {
            Some((name, value)) if !value.is_empty() => {
                Ok(Assignment { name: name.to_string_lossy().into_owned(), value: value.to_owned() })
            }
            _ => Err("expected NAME=VALUE"),
        }
    })
}

fn parse_ordinal(text: &str) -> Result<usize, &'static str> {
    text.parse().map_err(
        |_| "expected a device's number, or one of the commands devices, run, check, emit, bench, onnx and cache",
    )
}

fn parse_backend(name: &str) -> gpu::Result<Choice> {
    if name == "auto" { Ok(Choice::Auto) } else { name.parse().map(Choice::Only) }
}

/// Also takes nvcc's `sm_90a` and `compute_90a`.
fn parse_arch(text: &str) -> Result<String, &'static str> {
    let arch = text.strip_prefix("sm_").or_else(|| text.strip_prefix("compute_")).unwrap_or(text);
    match arch.strip_suffix(['a', 'f']).unwrap_or(arch).parse::<u16>() {
        Ok(_) => Ok(arch.to_owned()),
        Err(_) => Err("expected a compute capability such as 80, 90a or 100f"),
    }
}

fn parse_extent(text: &str) -> Result<Dim3, String> {
    let extents: Result<Vec<u32>, _> = text.split(',').map(|extent| extent.trim().parse()).collect();
    match extents.as_deref() {
        Ok(&[x]) => Ok(x.into()),
        Ok(&[x, y]) => Ok((x, y).into()),
        Ok(&[x, y, z]) => Ok((x, y, z).into()),
        _ => Err(format!("expected one to three numbers from 0 to {}, separated by commas", u32::MAX)),
    }
}

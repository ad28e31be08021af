//! The steps of a build, from the command line to the link.

mod device;
mod grammar;
mod host;
mod nvrtc;
mod options;
mod seal;
mod toolkit;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpu_core::internal::io_error;
use gpu_core::{Error, Result};
use rayon::prelude::*;

use self::options::{Goal, Input, Language, Options};
use self::toolkit::Toolkit;

/// The release of CUDA whose runtime API the headers follow.
const CUDA_VERSION: (u32, u32) = (12, 8);

struct Build {
    options: Options,
    toolkit: Toolkit,
}

/// Does what nvcc would with these arguments. The host compiler's messages go to standard error.
pub fn run(arguments: &[String]) -> Result<()> {
    let mut options = Options::parse(arguments)?;
    let (major, minor) = CUDA_VERSION;
    match options.goal {
        Goal::Help => return print(include_str!("help.txt")),
        // Build systems look for the release in this form.
        Goal::Version => {
            let own = env!("CARGO_PKG_VERSION");
            return print(&format!(
                "gpu cc {own}\nin place of nvcc: NVIDIA (R) Cuda compiler driver\nCuda compilation tools, release {major}.{minor}, V{major}.{minor}.0\n"
            ));
        }
        _ => {}
    }
    let toolkit = Toolkit::installed()?;
    if options.goal == Goal::Toolkit {
        return print(&format!("{}\n", toolkit.folder.display()));
    }
    if options.is_verbose {
        eprint!("{}", toolkit.settings());
    }
    if options.inputs.iter().all(|input| matches!(input, Input::LinkerFlag(_))) {
        return Err(Error::InvalidInput("there are no input files; see `gpu cc --help`".to_owned()));
    }
    options.find_sources()?;
    Build { options, toolkit }.run()
}

fn print(text: &str) -> Result<()> {
    std::io::stdout().write_all(text.as_bytes()).map_err(|cause| io_error(Path::new("standard output"), cause))
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, bytes).map_err(|cause| io_error(path, cause))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| io_error(path, cause))
}

/// Runs a tool, whose messages the user sees, and returns what it prints.
fn execute(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let missing =
        |cause| Error::System(format!("cannot run {program}: {cause}; install g++, or name a compiler with -ccbin"));
    let output = command.stderr(Stdio::inherit()).output().map_err(missing)?;
    if !output.status.success() {
        return Err(Error::System(format!("{program} failed with {}", output.status)));
    }
    Ok(output.stdout)
}

impl Build {
    fn run(&self) -> Result<()> {
        let Options { goal, inputs, output, .. } = &self.options;
        let scratch = tempfile::tempdir().map_err(|cause| io_error(&std::env::temp_dir(), cause))?;
        let sources = inputs.iter().filter(|input| matches!(input, Input::Source(..))).count();
        let stops_early =
            matches!(goal, Goal::Objects | Goal::Image(_) | Goal::HostSource | Goal::Preprocessed | Goal::Dependencies);
        if stops_early && output.is_some() && sources > 1 {
            return Err(Error::InvalidInput("-o names one file, but there are several sources and no link".to_owned()));
        }
        let prepare = |(index, input): (usize, &Input)| match input {
            Input::Source(path, language) => {
                let folder = scratch.path().join(index.to_string());
                std::fs::create_dir(&folder).map_err(|cause| io_error(&folder, cause))?;
                self.process(path, *language, &folder)
            }
            Input::Linked(path) => Ok(path.clone()),
            Input::LinkerFlag(flag) => Ok(flag.into()),
        };
        let linked = inputs.par_iter().enumerate().map(prepare).collect::<Result<Vec<_>>>()?;
        match goal {
            Goal::Program | Goal::SharedLibrary => self.link(&linked),
            Goal::Archive => self.archive(&linked),
            // Device code is linked when the program runs, so this step's object file is empty.
            Goal::DeviceLink => {
                let output = self.output_or("a_dlink.o");
                self.execute(self.compiler().args(["-c", "-x", "c", "/dev/null", "-o"]).arg(output)).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Takes one source as far as the goal asks, and returns its object file.
    fn process(&self, source: &Path, language: Language, scratch: &Path) -> Result<PathBuf> {
        let beside = Path::new(source.file_name().unwrap_or_default()).with_extension("o");
        let object = if self.options.goal == Goal::Objects { self.output_or(beside) } else { scratch.join("unit.o") };
        match self.options.goal {
            Goal::Preprocessed | Goal::Dependencies => self.only_preprocess(source, language)?,
            Goal::HostSource => self.compile(source, Language::Cuda, scratch, &object)?,
            Goal::Image(extension) => self.write_image(source, extension)?,
            _ => self.compile(source, language, scratch, &object)?,
        }
        Ok(object)
    }

    fn link(&self, inputs: &[PathBuf]) -> Result<()> {
        let output = self.output_or("a.out");
        let mut command = self.compiler();
        command.args(&self.options.host_flags).args(inputs).arg("-o").arg(&output);
        command.args((self.options.goal == Goal::SharedLibrary).then_some("-shared"));
        self.execute(command.args(self.toolkit.link_flags())).map(drop)
    }

    fn archive(&self, inputs: &[PathBuf]) -> Result<()> {
        let output = self.output_or("a.a");
        // `ar` would add to an older one.
        _ = std::fs::remove_file(&output);
        let objects = inputs.iter().filter(|input| input.is_file());
        self.execute(Command::new("ar").arg("qcs").arg(output).args(objects)).map(drop)
    }

    fn output_or(&self, default: impl Into<PathBuf>) -> PathBuf {
        self.options.output.clone().unwrap_or(default.into())
    }

    fn compiler(&self) -> Command {
        Command::new(&self.options.compiler)
    }

    fn execute(&self, command: &mut Command) -> Result<Vec<u8>> {
        if self.options.is_verbose {
            let words =
                [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy());
            eprintln!("#$ {}", Vec::from_iter(words).join(" "));
        }
        execute(command)
    }
}

//! The `gpu` command, as a library so that the Python package can have it too. It is not part of the stable API.

mod bind;
mod cli;
mod commands;
mod npy;
mod save;
mod scalar;
mod value;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};

use crate::cli::Command;
pub use crate::value::check_dtype;

/// Runs the command, and says whether it succeeded. The first argument is the program's name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> bool {
    let cli = cli::parse(arguments);
    let out = &mut io::stdout();
    let result = match cli.command {
        None => commands::demo(out, cli.ordinal, cli.backend.backend),
        Some(Command::Devices { json }) => commands::devices(out, json),
        Some(Command::Run(run)) => commands::run(out, &run),
        Some(Command::Check(run)) => commands::check(out, run),
        Some(Command::Emit(emit)) => commands::emit(out, &emit),
        Some(Command::Bench(bench)) => commands::bench(out, &bench),
        Some(Command::Onnx(onnx)) => commands::onnx(out, &onnx),
        Some(Command::Cc { arguments }) => gpu_cc::run(&arguments).map_err(Into::into),
        Some(Command::Cache { action }) => commands::cache(out, action),
    };
    match result {
        Ok(()) => true,
        // The reader has seen enough, as `head` does.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) => {
            true
        }
        Err(error) => {
            // A compiler's errors start with their place, which editors look for.
            let is_placed = matches!(
                error.downcast_ref(),
                Some(gpu::Error::Compile { .. } | gpu::Error::SourceLimit(_) | gpu::Error::Findings(_))
            );
            let _ = writeln!(io::stderr(), "{}{error:#}", if is_placed { "" } else { "error: " });
            false
        }
    }
}

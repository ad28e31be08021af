//! The `gpu` command.

mod bind;
mod cli;
mod commands;
mod npy;
mod save;
mod scalar;
mod value;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command};

#[cfg(feature = "static")]
gpu::include_bundle!();

fn main() -> ExitCode {
    let cli = Cli::parse_from(cli::with_nvcc_spellings(std::env::args_os()));
    let out = &mut io::stdout();
    let result = match cli.command {
        None => commands::demo(out, cli.ordinal, cli.backend.backend),
        Some(Command::Devices { json }) => commands::devices(out, json),
        Some(Command::Run(run)) => commands::run(out, &run),
        Some(Command::Check(run)) => commands::check(out, run),
        Some(Command::Emit(emit)) => commands::emit(out, &emit),
        Some(Command::Bench(bench)) => commands::bench(out, &bench),
        Some(Command::Onnx(onnx)) => commands::onnx(out, &onnx),
        Some(Command::Cache { action }) => commands::cache(out, action),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            // A compiler's errors start with their place, which editors look for.
            let is_placed = matches!(
                error.downcast_ref(),
                Some(gpu::Error::Compile { .. } | gpu::Error::SourceLimit(_) | gpu::Error::Findings(_))
            );
            let _ = writeln!(io::stderr(), "{}{error:#}", if is_placed { "" } else { "error: " });
            ExitCode::FAILURE
        }
    }
}

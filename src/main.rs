//! The `gpu` command.

use std::process::ExitCode;

#[cfg(feature = "static")]
gpu::include_bundle!();

fn main() -> ExitCode {
    if gpu_cli::run(std::env::args_os()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

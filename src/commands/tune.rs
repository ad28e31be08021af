//! `gpu run --try`

use std::io::{self, Write};

use anyhow::Result;
use gpu::{Candidate, Gpu, GpuKernel, Launch, Source, Tuner};

use super::kernel::Kernel;
use super::ms;
use super::run::{bind, set_symbols};
use crate::cli::{Run, Trial, split_define};

/// Says how the candidates did on standard error, and gives the winner with its index.
pub fn fastest(gpu: &Gpu, source: &Source, launch: Launch, options: &Run) -> Result<(usize, Candidate)> {
    let candidates = Vec::from_iter(options.trials.iter().map(|trial| candidate(trial, launch)));
    // The arguments are read by the signature of any that compiles.
    let sources = Vec::from_iter(candidates.iter().map(|candidate| candidate.applied_to(source)));
    let compile = |source| Kernel::compile(gpu, source, &options.entry, false);
    let source_of_signature = sources.iter().find(|source| compile(source).is_ok()).unwrap_or(&sources[0]);
    let kernel = compile(source_of_signature)?;
    let bindings = bind(gpu, source_of_signature, &kernel, options)?;

    let mut textures = Vec::new();
    let prepare = |kernel: &GpuKernel| {
        let set = set_symbols(gpu, source_of_signature, &Kernel::Plain(kernel.clone()), options);
        textures.extend(set.map_err(|error| gpu::Error::InvalidInput(format!("{error:#}")))?);
        Ok(())
    };
    let tuner = options.tolerance.into_iter().fold(Tuner::new(gpu).afresh(options.retune), Tuner::tolerance);
    // SAFETY: the user asked for this file to be run in these ways.
    let tune =
        |args: &[&dyn gpu::KernelArg]| unsafe { tuner.kernel_with(source, &options.entry, &candidates, args, prepare) };
    let choice = bindings.with_args(tune)?.choice;

    for (trial, time) in options.trials.iter().zip(&choice.times) {
        let outcome = match time {
            Ok(time) => format!("{:.4} ms", ms(*time)),
            Err(error) => format!("passed over: {}", error.to_string().lines().next().unwrap_or_default()),
        };
        _ = writeln!(io::stderr(), "{}: {outcome}", trial.text);
    }
    let how = if choice.times.is_empty() { "cached as the fastest" } else { "fastest" };
    _ = writeln!(io::stderr(), "{how}: {}", options.trials[choice.index].text);
    Ok((choice.index, candidates[choice.index].clone()))
}

fn candidate(trial: &Trial, usual: Launch) -> Candidate {
    let launch = Launch::new(trial.grid.unwrap_or(usual.grid), trial.block.unwrap_or(usual.block));
    let candidate = Candidate::new(launch.shared(trial.shared.unwrap_or(usual.shared_bytes)));
    let defines = trial.defines.iter().map(|define| split_define(define));
    defines.fold(candidate, |candidate, (name, value)| candidate.define(name, value))
}

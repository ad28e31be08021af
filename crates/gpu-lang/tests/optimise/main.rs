//! The optimiser and the analyses.

mod generate;
mod interpret;
mod kernels;
mod limits;
mod random;
mod shrink;

use gpu_lang::ir::{Function, Module};
use gpu_lang::passes::{Options, optimise};
use gpu_lang::{Doubles, Target, lower};
use gpu_source::Includes;
use gpu_source::{Result, Source};

fn compile(text: &str, entry: &str, block: Option<[u32; 3]>) -> Result<(Module, Function)> {
    let target = Target {
        is_gpu: false,
        fused_fma: true,
        doubles: Doubles::Native,
        threads_run_free: false,
        matrix_units: false,
    };
    let (module, _) = lower(&mut Includes::new(&Source::new(text)), &[entry.into()], target)?;
    let function = optimise(&module, 0, block, &Options::default())?;
    Ok((module, function))
}

//! What the front end refuses, and that no source breaks it. The suite's kernels test what it computes.

mod damage;
mod refusals;

use gpu_lang::{Doubles, Target, ir, passes};
use gpu_source::Includes;
use gpu_source::{Result, Source};

/// Lowers and optimises the kernel `k`, checking the IR on the way.
fn compile(text: &str, doubles: Doubles) -> Result<ir::Module> {
    let source = Source::new(text).named("test.cu");
    let (module, _) = gpu_lang::lower(
        &mut Includes::new(&source),
        &["k".to_owned()],
        Target { is_gpu: true, fused_fma: false, doubles, threads_run_free: false, matrix_units: false },
    )?;
    for (_, function) in module.functions.iter() {
        assert_eq!(ir::validate(&module, function), Ok(()), "{text}");
    }
    passes::optimise(&module, 0, None, &passes::Options::default())?;
    Ok(module)
}

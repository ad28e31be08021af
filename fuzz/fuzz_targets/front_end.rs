//! Any bytes give IR or an error: through the preprocessor, the slicer, the type checker and the optimiser.
#![no_main]

use gpu_lang::{Arena, Dialect, Doubles, Target, Unit, passes};
use gpu_source::Includes;
use gpu_source::Source;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let (source, arena) = (Source::new(text), Arena::default());
    let Ok(unit) = Unit::new(&arena, &mut Includes::new(&source), &Dialect::Portable, &[]) else { return };
    let target = Target {
        is_gpu: text.len().is_multiple_of(2),
        fused_fma: true,
        doubles: Doubles::Native,
        threads_run_free: false,
        matrix_units: false,
    };
    for kernel in unit.kernels().into_iter().take(2) {
        if let Ok((module, _)) = gpu_lang::lower(&mut Includes::new(&source), &[kernel.name], target) {
            let _ = passes::optimise(&module, 0, Some([64, 1, 1]), &passes::Options::default());
        }
    }
});

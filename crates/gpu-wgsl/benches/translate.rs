//! Times the way from a source to WGSL, for one kernel of growing length.

use std::time::{Duration, Instant};

use gpu_core::backend::Includes;
use gpu_core::{Result, Source};
use gpu_wgsl::{Capabilities, Program, Variant};

const STAGE: &str = include_str!("stage.cu");
const HEAD: &str = "#include <cuda_fp16.h>
__global__ void k(const float* in, const half* weights, float* out, int width, float scale) {
__shared__ float tile[256]; float total = 0;\n";

/// The times until the optimised IR, and from there to the shader.
fn translate(source: &Source, capabilities: &Capabilities) -> Result<[Duration; 2]> {
    let start = Instant::now();
    let (program, _) = Program::compile(&mut Includes::new(source), &["k".to_owned()], capabilities)?;
    let compiled = start.elapsed();
    program.translate(0, &Variant::plain(program.summary(0), capabilities, [256, 1, 1], 0), capabilities)?;
    Ok([compiled, start.elapsed() - compiled])
}

fn main() -> Result<()> {
    println!("least of 15 runs, in ms\n{:>9} {:>6} {:>8} {:>8} {:>8}", "device", "lines", "to IR", "to WGSL", "total");
    for (name, capabilities) in [("full", Capabilities::FULL), ("baseline", Capabilities::BASELINE)] {
        for stages in [1, 8, 16, 32, 64, 128] {
            let body: String = (0..stages).map(|stage| STAGE.replace("STAGE", &stage.to_string())).collect();
            let source = Source::new([HEAD, &body, "}"].concat());
            let runs: Vec<_> = (0..15).map(|_| translate(&source, &capabilities)).collect::<Result<_>>()?;
            let least =
                |part: usize| runs.iter().map(|run| run[part].as_secs_f64() * 1e3).fold(f64::INFINITY, f64::min);
            let lines = body.lines().count();
            let compile = least(0);
            let write = least(1);
            println!("{name:>9} {lines:>6} {compile:>8.1} {write:>8.1} {:>8.1}", compile + write);
        }
    }
    Ok(())
}

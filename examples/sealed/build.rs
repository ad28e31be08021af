//! Seals the kernels.

use gpu_static::{Result, Seal, Source};

fn main() -> Result<()> {
    let seal = Seal::new().file("kernels/statistics.cu", &["histogram"]).named(
        "sum",
        Source::from_file("kernels/statistics.cu")?,
        "block_sum<unsigned, 256>",
    );
    let seal = seal.block("histogram", 256).block("sum", 256);
    #[cfg(feature = "cuda")]
    let seal = seal.cuda(&["sm_80", "sm_90", "compute_75"]);
    seal.build();
    Ok(())
}

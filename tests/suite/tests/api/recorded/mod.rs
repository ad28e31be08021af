//! Results that were recorded on an NVIDIA GPU, which every backend has to give bit for bit.
//!
//! A list in `kernels/recorded` has a case on each line, after the digest of its results. With `GPU_TEST_RECORD` set to
//! a folder, a run also writes there the list with its own digests, and its results. Take a new list only from `cuda`.

pub mod instructions;
pub mod textures;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use gpu::Gpu;

/// A line of a list.
struct Case {
    digest: String,
    text: String,
}

/// The cases of a list. A short run takes one in `one_in`, which the seed picks.
fn cases(list: &str, one_in: usize) -> Result<Vec<Case>> {
    let text = std::fs::read_to_string(format!("{}/kernels/recorded/{list}.txt", env!("CARGO_MANIFEST_DIR")))?;
    let one_in = if crate::is_long_run() { 1 } else { one_in };
    let lines = text.lines().skip(gpu_suite::seed() as usize % one_in).step_by(one_in);
    let case = |line: &str| {
        let (digest, text) = line.split_once(' ').context("a line starts with its digest")?;
        Ok(Case { digest: digest.to_owned(), text: text.to_owned() })
    };
    lines.map(case).collect()
}

/// 32 bits of FNV-1a.
fn digest(bytes: &[u8]) -> String {
    let hash = bytes.iter().fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{hash:08x}")
}

/// Holds each case's results to its digest.
fn compare(gpu: &Gpu, list: &str, cases: &[Case], results: &[Vec<u8>]) -> Result<()> {
    ensure!(!cases.is_empty() && cases.len() == results.len());
    if let Some(folder) = std::env::var_os("GPU_TEST_RECORD") {
        let name = Path::new(&folder).join(format!("{list}-{}", gpu.info().backend));
        let lines = cases.iter().zip(results).map(|(case, bytes)| format!("{} {}\n", digest(bytes), case.text));
        std::fs::write(name.with_extension("txt"), String::from_iter(lines))?;
        std::fs::write(name.with_extension("bin"), results.concat())?;
    }
    let wrong = cases.iter().zip(results).filter(|(case, bytes)| case.digest != digest(bytes));
    let wrong = Vec::from_iter(wrong.map(|(case, _)| &*case.text));
    ensure!(wrong.is_empty(), "{} differ from the GPU's:\n{}", wrong.len(), wrong.join("\n"));
    Ok(())
}

/// A generator that is written out, since the digests depend on its every number.
struct SplitMix(u64);

impl SplitMix {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }
}

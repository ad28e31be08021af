//! `gpu bench`: the built-in benchmarks. Each checks its results, and runs in turn with its peer.

#[cfg(feature = "cuda")]
mod driver;
mod halves;
mod launches;
mod matrices;
mod memory;
mod primitives;

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;
use gpu::{Backend, Gpu};
use rayon::prelude::*;
use serde_json::json;

use crate::cli::{self, Bench, Benchmark};

/// What a benchmark is given.
struct Setup {
    gpu: Gpu,
    is_quick: bool,
}

/// One timing, in seconds.
struct Row {
    measure: String,
    ours: f64,
    peer: Option<(&'static str, f64)>,
    /// What both move, if their speed is worth showing.
    bytes: Option<usize>,
}

type Work<'a> = &'a mut dyn FnMut() -> Result<()>;

impl Row {
    fn new(measure: impl Into<String>, ours: f64) -> Self {
        Self { measure: measure.into(), ours, peer: None, bytes: None }
    }

    fn beside(self, name: &'static str, seconds: Option<f64>) -> Self {
        Self { peer: seconds.map(|seconds| (name, seconds)), ..self }
    }

    fn moving(self, bytes: usize) -> Self {
        Self { bytes: Some(bytes), ..self }
    }
}

impl Setup {
    /// A count or a size, cut down for a quick run.
    fn scaled(&self, full: usize) -> usize {
        if self.is_quick { full.div_ceil(100) } else { full }
    }

    /// The first for a real GPU, and the second for anything else; for a quick run, the third.
    fn size(&self, [on_gpu, elsewhere, quick]: [usize; 3]) -> usize {
        let info = self.gpu.info();
        match info.capabilities.native_warps {
            _ if self.is_quick => quick,
            true => on_gpu,
            false => elsewhere,
        }
    }

    /// The median seconds that some work takes, with a wait for it.
    fn time(&self, rounds: usize, mut queue_work: impl FnMut() -> gpu::Result<()>) -> Result<f64> {
        let mut work = || Ok(queue_work().and_then(|()| self.gpu.sync())?);
        self.raise_clocks(&mut work)?;
        Ok(self.race(rounds, &mut work, None)?.0)
    }

    /// Under Vulkan a GPU lowers its clocks while the host prepares a benchmark, and is slow to raise them.
    fn raise_clocks(&self, work: Work<'_>) -> Result<()> {
        let start = Instant::now();
        while self.gpu.info().backend == Backend::Wgsl && !self.is_quick && start.elapsed().as_secs() < 1 {
            work()?;
        }
        Ok(())
    }

    /// The median seconds of ours and of a peer's. They take turns, after one turn to warm up.
    fn race(&self, rounds: usize, ours: Work<'_>, mut peer: Option<Work<'_>>) -> Result<(f64, Option<f64>)> {
        let mut our_times = Vec::new();
        let mut their_times = Vec::new();
        for _ in 0..=self.scaled(rounds) {
            our_times.push(seconds(ours)?);
            their_times.extend(peer.as_mut().map(|peer| seconds(*peer)).transpose()?);
        }
        Ok((median(&mut our_times[1..]), their_times.get_mut(1..).map(median)))
    }
}

/// The same numbers as `benches/peers.cu` draws.
fn noise(index: usize) -> u32 {
    let z = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    ((z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
}

/// Numbers from -1 to 1.
fn fractions(len: usize) -> Vec<f32> {
    (0..len).into_par_iter().map(|index| (noise(index) >> 8) as f32 / 8_388_608.0 - 1.0).collect()
}

fn seconds(work: Work<'_>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

fn median(times: &mut [f64]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn bench(out: &mut impl Write, options: &Bench) -> Result<()> {
    let setup = Setup { gpu: cli::open(options.backend.backend, 0)?, is_quick: options.quick };
    let info = setup.gpu.info();
    let mut results = Vec::new();
    if !options.json {
        writeln!(out, "{} {}: {}", info.backend, info.ordinal, info.name)?;
    }
    // Only the kernel of the first four is sealed into this program.
    let all =
        if info.backend == Backend::Static { &Benchmark::value_variants()[..4] } else { Benchmark::value_variants() };
    for &benchmark in if options.names.is_empty() { all } else { &options.names } {
        let name = format!("{benchmark:?}").to_lowercase();
        let rows = match benchmark {
            Benchmark::Launch => launches::launch(&setup),
            Benchmark::Graph => launches::graph(&setup),
            Benchmark::Alloc => memory::alloc(&setup),
            Benchmark::Upload => memory::upload(&setup),
            Benchmark::Reduce => primitives::reduce(&setup),
            Benchmark::Scan => primitives::scan(&setup),
            Benchmark::Sort => primitives::sort(&setup),
            Benchmark::Spmv => matrices::spmv(&setup),
            Benchmark::Gemm => matrices::gemm(&setup),
            Benchmark::Halves => halves::products(&setup),
            Benchmark::Attention => halves::attention(&setup),
            Benchmark::Cg => matrices::cg(&setup),
        };
        for Row { measure, ours, peer, bytes } in
            rows.map_err(|error| error.context(format!("the benchmark `{name}` failed")))?
        {
            if options.json {
                let peer = peer.map(|(name, theirs)| json!({"name": name, "ms": theirs * 1e3, "ratio": ours / theirs}));
                results.push(
                    json!({"benchmark": name, "measure": measure, "ms": ours * 1e3, "bytes": bytes, "peer": peer}),
                );
                continue;
            }
            let peer = peer
                .map(|(name, theirs)| format!("  {:.2}x the time of {name}, {}", ours / theirs, show(theirs, bytes)));
            writeln!(out, "{name:<10}{measure:<44}{:>22}{}", show(ours, bytes), peer.unwrap_or_default())?;
        }
        setup.gpu.trim();
    }
    if options.json {
        writeln!(out, "{}", json!({"backend": info.backend.name(), "device": info.name, "results": results}))?;
    }
    Ok(())
}

fn show(seconds: f64, bytes: Option<usize>) -> String {
    let time = if seconds < 1e-3 { format!("{:.3} µs", seconds * 1e6) } else { format!("{:.3} ms", seconds * 1e3) };
    bytes.map_or(time.clone(), |bytes| format!("{time} ({:.1} GB/s)", bytes as f64 / seconds / 1e9))
}

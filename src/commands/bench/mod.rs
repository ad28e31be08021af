//! `gpu bench`: the built-in benchmarks. Each checks its results, and runs in turn with its peer.

#[cfg(feature = "cuda")]
mod driver;
mod launches;
mod memory;

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;
use gpu::Gpu;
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

    /// The median seconds of ours and of a peer's. They take turns, after one turn to warm up.
    fn race(&self, rounds: usize, ours: Work<'_>, mut peer: Option<Work<'_>>) -> Result<(f64, Option<f64>)> {
        let (mut our_times, mut their_times) = (Vec::new(), Vec::new());
        for _ in 0..=self.scaled(rounds) {
            our_times.push(seconds(ours)?);
            their_times.extend(peer.as_mut().map(|peer| seconds(*peer)).transpose()?);
        }
        Ok((median(&mut our_times[1..]), their_times.get_mut(1..).map(median)))
    }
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
    let (info, mut results) = (setup.gpu.info(), Vec::new());
    if !options.json {
        writeln!(out, "{} {}: {}", info.backend, info.ordinal, info.name)?;
    }
    for &benchmark in if options.names.is_empty() { Benchmark::value_variants() } else { &options.names } {
        let name = format!("{benchmark:?}").to_lowercase();
        let rows = match benchmark {
            Benchmark::Launch => launches::launch(&setup),
            Benchmark::Graph => launches::graph(&setup),
            Benchmark::Alloc => memory::alloc(&setup),
            Benchmark::Upload => memory::upload(&setup),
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
            writeln!(out, "{name:<7}{measure:<44}{:>22}{}", show(ours, bytes), peer.unwrap_or_default())?;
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

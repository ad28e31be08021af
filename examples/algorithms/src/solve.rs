//! Solves `A x = 1` for a symmetric, positive definite matrix in a Matrix Market file, and prints `x`.

mod matrix_market;

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use gpu_algo::{ConjugateGradient, Csr, Outcome, Report};

const TOLERANCE: f64 = 1e-10;

fn solve() -> Result<()> {
    let path = PathBuf::from(std::env::args_os().nth(1).context("usage: solve FILE.mtx")?);
    let read = || matrix_market::parse(&std::fs::read(&path)?);
    let entries = read().with_context(|| path.display().to_string())?;

    let gpu = gpu::open(0)?;
    let stream = gpu.default_stream();
    let [height, width] = entries.shape;
    let rows = gpu.upload(&entries.rows)?;
    let columns = gpu.upload(&entries.columns)?;
    let values = gpu.upload(&entries.values)?;
    let matrix = Csr::from_entries(&stream, entries.shape, &rows, &columns, &values)?;
    let x = gpu.zeros(width)?;
    let b = gpu.scratch(height)?;
    b.fill(1.0)?;
    let limit = u32::try_from(10 * height).unwrap_or(u32::MAX);
    let Report { outcome, steps, residual, .. } =
        ConjugateGradient::new(TOLERANCE, limit).jacobi().solve(&stream, &x, &matrix, &b)?.report()?;
    match outcome {
        Outcome::Converged => {
            eprintln!("converged in {steps} steps on {}, to a residual of {residual:.1e}", gpu.info().backend)
        }
        Outcome::Breakdown => bail!("the method broke down after {steps} steps: the matrix is not positive definite"),
        _ => bail!("the residual is still {residual:.1e} after {steps} steps; is the matrix symmetric?"),
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    for value in &x.to_vec()? {
        writeln!(out, "{value}")?;
    }
    Ok(out.flush()?)
}

fn main() -> ExitCode {
    solve().inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

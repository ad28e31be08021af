//! Sparse and dense products, and a solver. `benches/peers.cu` and `benches/peers.py` time others on the same problems.

use anyhow::{Result, ensure};
use gpu_algo::{ConjugateGradient, Csr, Float, Gemm, Outcome};
use rayon::prelude::*;

use super::{Row, Setup, fractions, noise};

/// A square matrix in compressed rows, on the host.
struct Sparse {
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl Sparse {
    /// The five-point Laplacian on a square grid.
    fn poisson(side: usize) -> Self {
        let mut this = Self { offsets: vec![0], columns: Vec::new(), values: Vec::new() };
        for point in 0..side * side {
            let y = point / side;
            let x = point % side;
            let beside = [
                (y > 0, point.wrapping_sub(side)),
                (x > 0, point.wrapping_sub(1)),
                (true, point),
                (x + 1 < side, point + 1),
                (y + 1 < side, point + side),
            ];
            for (_, other) in beside.into_iter().filter(|(exists, _)| *exists) {
                this.columns.push(other as u32);
                this.values.push(if other == point { 4.0 } else { -1.0 });
            }
            this.offsets.push(this.columns.len() as u32);
        }
        this
    }

    /// A row has over `n` entries with a chance of about `1 / n`, up to a quarter of the width. The columns are random.
    fn power_law(side: usize) -> Self {
        let lengths = (0..side).map(|row| ((1u64 << 32) / (u64::from(noise(row)) + 1)).min(side as u64 / 4) as u32);
        let offsets: Vec<_> =
            lengths.chain([0]).scan(0, |end, length| Some(std::mem::replace(end, *end + length))).collect();
        let len = offsets[side] as usize;
        Self {
            offsets,
            columns: (0..len).into_par_iter().map(|at| noise(at + side) % side as u32).collect(),
            values: fractions(len),
        }
    }

    fn side(&self) -> usize {
        self.offsets.len() - 1
    }

    fn upload<T: Float + From<f32>>(&self, setup: &Setup) -> Result<Csr<T>> {
        let gpu = &setup.gpu;
        let values = self.values.iter().map(|&value| T::from(value)).collect::<Vec<_>>();
        Ok(Csr::new(
            &gpu.default_stream(),
            self.side(),
            &gpu.upload(&self.offsets)?,
            &gpu.upload(&self.columns)?,
            &gpu.upload(&values)?,
        )?)
    }

    /// A row's products with `x`.
    fn terms<T: Float>(&self, row: usize, x: &[T]) -> impl Iterator<Item = f64> {
        let term = |at: u32| f64::from(self.values[at as usize]) * x[self.columns[at as usize] as usize].into();
        (self.offsets[row]..self.offsets[row + 1]).map(term)
    }
}

pub(super) fn spmv(setup: &Setup) -> Result<Vec<Row>> {
    let row = |name: &str, sparse: Sparse| {
        let stream = setup.gpu.default_stream();
        let xs = fractions(sparse.side());
        let matrix = sparse.upload::<f32>(setup)?;
        let x = setup.gpu.upload(&xs)?;
        let y = setup.gpu.zeros(xs.len())?;
        let time = setup.time(21, || matrix.multiply(&stream, &y, &x))?;
        let is_close = |(row, &found): (usize, &f32)| {
            (f64::from(found) - sparse.terms(row, &xs).sum::<f64>()).abs()
                <= 1e-6 * sparse.terms(row, &xs).map(f64::abs).sum::<f64>()
        };
        ensure!(y.to_vec()?.par_iter().enumerate().all(is_close), "the product is wrong");
        Ok(Row::new(format!("{name}, {} entries", sparse.values.len()), time)
            .moving(8 * sparse.values.len() + 12 * xs.len()))
    };
    Ok(vec![
        row("Poisson", Sparse::poisson(setup.size([4096, 2048, 100])))?,
        row("power law", Sparse::power_law(setup.size([1 << 22, 1 << 20, 1 << 12])))?,
    ])
}

pub(super) fn gemm(setup: &Setup) -> Result<Vec<Row>> {
    let gpu = &setup.gpu;
    let side = setup.size([4096, 2048, 100]);
    let stream = gpu.default_stream();
    let both = fractions(2 * side * side);
    let c = gpu.zeros(side * side)?;
    let (a, b) = both.split_at(side * side);
    let [on_a, on_b] = [gpu.upload(a)?, gpu.upload(b)?];
    let time = setup.time(11, || Gemm::new(side, side, side).run(&stream, &c, &on_a, &on_b))?;
    // One wrong element would show in the sum of its row.
    let sum = |row: &[f32]| row.iter().copied().map(f64::from).sum::<f64>();
    let of_b: Vec<_> = b.chunks(side).map(sum).collect();
    let is_close = |(found, of_a): (&[f32], &[f32])| {
        (sum(found) - of_a.iter().zip(&of_b).map(|(&a, b)| f64::from(a) * b).sum::<f64>()).abs() < 0.02
    };
    ensure!(c.to_vec()?.chunks(side).zip(a.chunks(side)).all(is_close), "the product is wrong");
    Ok(vec![Row::new(
        format!("f32, {side} on each side, {:.0} GFLOP/s", 2.0 * (side as f64).powi(3) / time / 1e9),
        time,
    )])
}

pub(super) fn cg(setup: &Setup) -> Result<Vec<Row>> {
    let info = setup.gpu.info();
    match info.capabilities.doubles {
        true => solve::<f64>(setup, Sparse::poisson(setup.size([1000, 1000, 30])), 1e-8),
        false => solve::<f32>(setup, Sparse::poisson(setup.size([100, 100, 30])), 1e-3),
    }
}

fn solve<T: Float + From<f32> + Send + Sync>(setup: &Setup, sparse: Sparse, tolerance: f32) -> Result<Vec<Row>> {
    let gpu = &setup.gpu;
    let side = sparse.side();
    let matrix = sparse.upload::<T>(setup)?;
    let b = gpu.upload(&vec![T::from(1.0); side])?;
    let x = gpu.zeros(side)?;
    let builder = gpu.graph();
    builder.fill(&x, T::from(0.0))?;
    let solution = ConjugateGradient::new(T::from(tolerance), 10_000).solve(&builder, &x, &matrix, &b)?;
    let graph = builder.finish()?;
    let time = setup.time(1, || graph.replay())?;
    let report = solution.report()?;
    let xs = x.to_vec()?;
    let squares: f64 = (0..side).into_par_iter().map(|row| (1.0 - sparse.terms(row, &xs).sum::<f64>()).powi(2)).sum();
    ensure!(
        report.outcome == Outcome::Converged && (squares / side as f64).sqrt() < 2.0 * f64::from(tolerance),
        "the solution is wrong"
    );
    Ok(vec![Row::new(format!("{side} unknowns in {}, {} steps", std::any::type_name::<T>(), report.steps), time)])
}

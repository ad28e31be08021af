//! Conjugate gradient, as one graph. The host reads nothing back until it asks for the report.

use gpu_core::{GpuBuffer, KernelArg, Null, Result, Stream, args};

use crate::family::Family;
use crate::job::job;
use crate::kernel::{Kernel, Unit, embed};
use crate::reduce::Reduction;
use crate::{Csr, Element, Float, check};

/// Solves `A x = b` for a symmetric, positive definite matrix.
///
/// ```no_run
/// # use gpu_algo::{ConjugateGradient, Csr, Outcome};
/// # use gpu_core::{GpuBuffer, Stream};
/// # fn demo(stream: &Stream, x: &GpuBuffer<f64>, a: &Csr<f64>, b: &GpuBuffer<f64>) -> gpu_core::Result<()> {
/// let report = ConjugateGradient::new(1e-8, 5000).jacobi().solve(stream, x, a, b)?.report()?;
/// assert_eq!(report.outcome, Outcome::Converged);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy)]
pub struct ConjugateGradient<T> {
    tolerance: T,
    limit: u32,
    is_jacobi: bool,
}

/// How a solve ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The residual is within the tolerance.
    Converged,
    /// The steps ran out first.
    NotConverged,
    /// The matrix is not positive definite, or a number was not finite. `x` is as the last sound step left it.
    Breakdown,
}

/// What became of a solve.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// The steps that it took.
    pub steps: u32,
    /// The norm of the residual over that of `b`, as the steps updated it. Near the type's precision, that is less than the true one.
    pub residual: f64,
}

/// A solve that has been queued. In a graph, it tells of the last replay.
#[derive(Debug, Clone)]
#[must_use = "only its report says whether the solve converged"]
pub struct Solution<T> {
    outcome: GpuBuffer<u32>,
    steps: GpuBuffer<u32>,
    residual: GpuBuffer<T>,
}

pub(crate) struct Parts {
    pub(crate) invert: Kernel,
    pub(crate) redirect: Kernel,
    pub(crate) start: Reduction,
    pub(crate) measure: Reduction,
    pub(crate) step: Reduction,
}

impl Parts {
    pub(crate) fn new<T: Element>() -> Self {
        let unit = Unit::of::<T>(embed!("solver.cu"));
        let judge = unit.kernel(Family::Conclude(job!(
            Judge(*mut T, *mut T, *mut T, *mut T, *mut u32, *mut u32, *mut u32, T, bool)
        )));
        let judged = |job| Reduction::new(unit.kernel(Family::Reduce(job)), judge.clone(), 3 * size_of::<T>());
        let [dot, _] = Reduction::dot::<T>().kernels;
        Self {
            invert: unit.kernel(Family::Each(job!(InverseDiagonal(*mut T, *const u32, *const u32, *const T, u32)))),
            redirect: unit.kernel(Family::Map(job!(Direction(*const T, *const T, *const T, *const T)))),
            start: judged(job!(Start(*mut T, *mut T, *const T, *const T, *const T))),
            measure: Reduction::new(
                dot,
                unit.kernel(Family::Conclude(job!(StepLength(*mut T, *const T, *mut u32)))),
                size_of::<T>(),
            ),
            step: judged(job!(Step(*mut T, *mut T, *const T, *const T, *const T, *const T))),
        }
    }
}

impl<T: Float> ConjugateGradient<T> {
    /// Stops when the residual's norm is at most `tolerance` times that of `b`, or after `limit` steps.
    pub fn new(tolerance: T, limit: u32) -> Self {
        Self { tolerance, limit, is_jacobi: false }
    }

    /// Preconditions with the matrix's diagonal, which takes fewer steps where rows differ in scale.
    #[must_use]
    pub fn jacobi(self) -> Self {
        Self { is_jacobi: true, ..self }
    }

    /// Queues the solve. `x` holds the first guess, and then the solution.
    pub fn solve(&self, stream: &Stream, x: &GpuBuffer<T>, matrix: &Csr<T>, b: &GpuBuffer<T>) -> Result<Solution<T>> {
        let side = matrix.side()?;
        let tolerance: f64 = self.tolerance.into();
        check::length("x", x, side)?;
        check::length("b", b, side)?;
        check::apart(("x", x), ("b", b))?;
        check::apart(("x", x), ("values", matrix.values()))?;
        if tolerance.is_nan() || tolerance < 0.0 {
            return check::refuse(format!("the tolerance is {tolerance}, and has to be 0 or more"));
        }
        if stream.is_recording() {
            return self.record(stream, x, matrix, b);
        }
        let builder = stream.gpu().graph();
        let solution = self.record(&builder, x, matrix, b)?;
        stream.replay(&builder.finish()?).map(|()| solution)
    }

    fn record(&self, stream: &Stream, x: &GpuBuffer<T>, matrix: &Csr<T>, b: &GpuBuffer<T>) -> Result<Solution<T>> {
        let len = x.len();
        let Parts { invert, redirect, start, measure, step } = Parts::new::<T>();
        let real = || stream.scalar(T::zeroed());
        let count = || stream.scalar(0u32);
        let vector = || stream.scratch::<T>(len);
        let [alpha, beta, rho, reference, residual] = [real()?, real()?, real()?, real()?, real()?];
        let [steps, outcome, goes_on] = [count()?, count()?, count()?];
        let [r, p, product] = [vector()?, vector()?, vector()?];
        let diagonal = self.is_jacobi.then(vector).transpose()?;
        let scaling = diagonal.as_ref().map_or(&Null as &dyn KernelArg, |diagonal| diagonal);
        let judged = args![&rho, &beta, &reference, &residual, &steps, &outcome, &goes_on, self.tolerance];
        // SAFETY: every vector is as long as the matrix's side, `invert` clamps the offsets, and the rest are scalars.
        unsafe {
            if let Some(diagonal) = &diagonal {
                invert.each(
                    stream,
                    len,
                    args![
                        diagonal,
                        &matrix.partition.offsets,
                        &matrix.columns,
                        matrix.values(),
                        matrix.columns.len() as u32
                    ],
                )?;
            }
            matrix.multiply(stream, &product, x)?;
            start.run(stream, len, &[&r, &p, b, &product, scaling], &[judged, args![true]].concat())?;
            stream.repeat_while(&goes_on, self.limit, |round| {
                matrix.multiply(round, &product, &p)?;
                measure.run(round, len, args![&p, &product], args![&alpha, &rho, &outcome])?;
                step.run(round, len, &[x, &r, &p, &product, scaling, &alpha], &[judged, args![false]].concat())?;
                redirect.map(round, &p, &[&p, &r, scaling, &beta])
            })?;
        }
        Ok(Solution { outcome, steps, residual })
    }
}

impl<T: Float> Solution<T> {
    /// Waits for the solve, and says what became of it.
    #[cfg(not(target_family = "wasm"))]
    pub fn report(&self) -> Result<Report> {
        Ok(Report::new(self.outcome.to_vec()?[0], self.steps.to_vec()?[0], self.residual.to_vec()?[0].into()))
    }

    /// Does what `report` does, without blocking the calling thread.
    pub async fn report_async(&self) -> Result<Report> {
        let outcome = self.outcome.to_vec_async().await?[0];
        let steps = self.steps.to_vec_async().await?[0];
        Ok(Report::new(outcome, steps, self.residual.to_vec_async().await?[0].into()))
    }
}

impl Report {
    fn new(outcome: u32, steps: u32, residual: f64) -> Self {
        let outcome = match outcome {
            0 => Outcome::NotConverged,
            1 => Outcome::Converged,
            _ => Outcome::Breakdown,
        };
        Self { outcome, steps, residual }
    }
}

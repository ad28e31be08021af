//! Parallel primitives for the `gpu` compute runtime, on every backend.
//!
//! Each function takes a [`Stream`](gpu_core::Stream), so it runs at once or adds itself to a graph. It
//! works on views, takes its scratch memory from the pool or the graph, and does not wait.
//!
//! ```no_run
//! # use gpu_algo::Operator;
//! # fn demo(gpu: &gpu_core::Gpu) -> gpu_core::Result<()> {
//! let stream = gpu.default_stream();
//! let keys = gpu.upload(&[3u32, 1, 2])?;
//! let total = gpu.zeros(1)?;
//! gpu_algo::sort(&stream, &keys)?;
//! gpu_algo::inclusive_scan(&stream, &keys, &keys, Operator::Sum)?;
//! gpu_algo::reduce(&stream, &total, &keys, Operator::Max)?;
//! assert_eq!((keys.to_vec()?, total.to_vec()?), (vec![1, 3, 6], vec![6]));
//! # Ok(()) }
//! ```
//!
//! The functions are safe. Wrong lengths are refused at once. Wrong offsets and indices are found on the
//! device, touch nothing, and fail the next wait.

mod attention;
mod check;
mod element;
mod expression;
mod family;
mod gemm;
mod histogram;
mod indexing;
mod job;
mod kernel;
mod listing;
mod machine;
mod pipeline;
mod reduce;
mod scan;
mod search;
mod segments;
mod selection;
mod solver;
mod sort;
mod sparse;
#[cfg(feature = "unstable-strided")]
pub mod strided;
#[cfg(not(feature = "unstable-strided"))]
#[allow(dead_code, unused_imports, unreachable_pub, reason = "only attention is built on it here")]
mod strided;
mod tuning;

pub use attention::Attention;
pub use element::{Element, Float, Operator};
pub use expression::{Expression, Fold, Operand};
pub use gemm::{Activation, Entry, Factor, Gemm};
pub use histogram::histogram;
pub use indexing::{gather, scatter};
pub use listing::{Algorithm, Kernels};
pub use reduce::{argmax, argmin, dot, extent, norm, reduce};
pub use scan::{exclusive_scan, inclusive_scan};
pub use search::{UNREACHED, breadth_first};
pub use segments::{segmented_exclusive_scan, segmented_inclusive_scan, segmented_reduce};
pub use selection::{Groups, compact, group_by, run_length_encode};
pub use solver::{ConjugateGradient, Outcome, Report, Solution};
pub use sort::{sort, sort_descending, sort_pairs, sort_pairs_descending};
pub use sparse::Csr;

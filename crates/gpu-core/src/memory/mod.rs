//! Device memory: the pool that it comes from, the allocations that own it, and the spans that name parts of those.

mod allocation;
mod counters;
mod engine;
mod fill;
mod pool;
mod span;

pub(crate) use self::allocation::{Allocation, Lender, Owner};
pub use self::counters::Stats;
pub(crate) use self::counters::{Counted, Handles};
pub(crate) use self::engine::Engine;
pub(crate) use self::fill::fill_operations;
pub(crate) use self::pool::Pool;
pub(crate) use self::span::Span;

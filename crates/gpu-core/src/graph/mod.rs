//! Graphs: work that is recorded once and replayed cheaply.
//!
//! A graph is our own recording, never a driver's capture. When it is finished its `memory` is planned,
//! a `schedule` is read off what each `node` touches, and the backend is given the result as steps.

mod capture;
mod dot;
mod executable;
mod interpret;
mod memory;
mod node;
mod rebind;
mod record;
mod schedule;

pub(crate) use self::capture::{Diversion, Sink, divert, refuse_if_captured};
pub(crate) use self::executable::Executable;
pub use self::memory::MemoryPlan;
pub(crate) use self::record::{Purpose, Recording};

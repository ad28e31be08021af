//! Finds, compiles and loads code.

mod bundle;
mod loaded;
mod phases;
mod registry;

pub use self::bundle::Bundle;
pub use self::loaded::Origin;
pub(crate) use self::loaded::{Entry, Loaded};
pub(crate) use self::registry::Registry;

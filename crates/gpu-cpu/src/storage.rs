//! The memory of a module's variables on the vector route. The runtime owns it, so that all the
//! variants of the module's kernels share it.

use gpu_core::{Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Storage {
    pub(crate) bytes: u64,
    /// One for each global of the IR. Shared memory takes no room here.
    pub(crate) slots: Vec<Slot>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) offset: u64,
    pub(crate) bytes: u64,
    /// Its first bytes at the start; the rest are zero.
    pub(crate) initial: Vec<u8>,
    /// Whether it is a small table of constants, which variants may build in for as long as the host leaves it alone.
    pub(crate) is_table: bool,
    /// Where in it pointers start out, and the offsets in the storage that they point at.
    pub(crate) pointers: Vec<(u32, i64)>,
}

#[cfg(feature = "codegen")]
pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|cause| Error::System(format!("cannot store the compiled kernel: {cause}")))
}

/// Returns the value at the start of `bytes`, and what follows it.
#[cfg_attr(not(feature = "runtime"), allow(dead_code))]
pub(crate) fn decode<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8])> {
    postcard::take_from_bytes(bytes).map_err(|cause| Error::System(format!("the compiled kernel is damaged: {cause}")))
}

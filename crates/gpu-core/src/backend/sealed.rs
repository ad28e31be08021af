//! Sealed code, as a build script links it into a program.

use std::collections::BTreeMap;
use std::ffi::c_void;

use gpu_source::{Digest, Standard};
use serde::{Deserialize, Serialize};

/// One module as a build script emits it.
pub struct SealedModule {
    pub(crate) record: &'static str,
    pub(crate) images: &'static [SealedImage],
}

/// The modules of each crate that has called `include_bundle!`, gathered by the linker.
#[cfg(not(target_family = "wasm"))]
#[linkme::distributed_slice]
pub static SEALED: [&'static [SealedModule]];

#[cfg(target_family = "wasm")]
pub(crate) static SEALED: [&[SealedModule]; 0] = [];

impl SealedModule {
    /// Describes a module; `record` is a [`SealedRecord`] as JSON.
    ///
    /// # Safety
    /// Each image is trusted code for its target, made by this version of the runtime.
    pub const unsafe fn new(record: &'static str, images: &'static [SealedImage]) -> Self {
        Self { record, images }
    }
}

/// A module's code for one instruction set.
pub struct SealedImage {
    /// Such as `x86-64-v3`, `sm_90` or `compute_75`.
    pub target: &'static str,
    /// Its [`Interface`](super::Interface), in postcard's encoding.
    pub interface: &'static [u8],
    /// The code.
    pub code: SealedCode,
}

/// How sealed code is held.
#[derive(Clone, Copy)]
pub enum SealedCode {
    /// A cubin or PTX.
    Bytes(&'static [u8]),
    /// Linked CPU code; the function returns its module descriptor.
    Linked(unsafe extern "C" fn() -> *const c_void),
}

/// What a module was sealed from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SealedRecord {
    /// The hash of the main file.
    pub text: Digest,
    /// The macros that were defined.
    pub defines: BTreeMap<String, String>,
    /// Whether fast math was on.
    pub fast_math: bool,
    /// The edition of C++.
    pub standard: Standard,
    /// The headers that were read before the main file.
    pub pre_includes: Vec<String>,
    /// The files that were linked with it.
    pub linked: Vec<String>,
    /// The hash of each header that was read, by its name.
    pub headers: BTreeMap<String, Digest>,
    /// The kernels' C++ names.
    pub entries: Vec<String>,
    /// The name that `Gpu::kernel` finds each entry by, if any does.
    pub names: Vec<Option<String>>,
    /// Whether it has variables that can change.
    pub has_state: bool,
}

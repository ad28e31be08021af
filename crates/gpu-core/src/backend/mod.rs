//! The seam between the runtime and its backends.
//!
//! A backend is mechanism only. The runtime has already checked sizes, ranges, limits, argument
//! types and ownership when it calls one, so a backend reports only what nobody could foresee:
//! exhausted memory, a faulting kernel, a failing driver.
//!
//! [`Device`] is the place to start. Each trait lists what its implementor has to do, and what it may rely on.
//!
//! This module serves the project's own crates, which are released together. It is not part of the
//! stable API.

mod calculate;
mod code;
mod device;
mod faults;
mod prebuilt;
mod queues;
mod sealed;
mod textures;
mod timer;
mod work;

pub use gpu_source::{
    Artifact, DefaultFloatMode, Digest, EntryInterface, GridSync, Includes, Interface, SourceFile, VariableInterface,
    canonical_name,
};
#[cfg(not(target_family = "wasm"))]
pub use {self::sealed::SEALED, linkme};

pub use self::code::{Compiler, Function, FunctionTraits, Module, Placement};
pub use self::device::{Callback, CopyRoute, Device, DeviceTraits, HostMemory, Memory, Order, Replay};
pub use self::faults::Faults;
pub use self::prebuilt::{BinaryLoader, SealedLoader, SealedRole};
pub use self::queues::{MAX_QUEUES, Mark, Queue, Queues};
#[cfg(target_family = "wasm")]
pub(crate) use self::sealed::SEALED;
pub use self::sealed::{SealedCode, SealedImage, SealedModule, SealedRecord};
pub use self::textures::{Addressing, NativeTexture, Texels, TextureFormat, TextureLayout, TextureOptions, Textures};
pub use self::timer::{Timer, WallTimer};
pub(crate) use self::work::Access;
pub use self::work::{Action, Call, Extent, Operation, Operator, Step, scope};

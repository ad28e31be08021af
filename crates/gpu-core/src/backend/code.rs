//! A backend's compiler, and the code that it loads.

use std::any::Any;
use std::ffi::c_void;

use gpu_source::{Artifact, Digest, EntryInterface, Includes, Launch, Result, Signature, VariableInterface};

use super::Queue;
use crate::cache::Cache;

/// Turns source into an [`Artifact`].
///
/// The runtime caches artifacts, so:
/// - an artifact depends only on the identity, the source, the entries and the files read through `includes`;
/// - it holds nothing that is valid in one process alone, such as an address;
/// - a mistake in the source is an [`Error::Compile`](crate::Error::Compile), never a panic.
pub trait Compiler: Send + Sync {
    /// Hashes all that shapes the output besides the source: the compiler's version, the target and
    /// the code generator. With a warm `cache` this starts no process.
    fn identity(&self, cache: &Cache) -> Result<Digest>;

    /// Compiles `entries`, reading every user file through `includes`.
    fn compile(&self, includes: &mut Includes<'_>, entries: &[String], cache: &Cache) -> Result<Artifact>;
}

/// Loaded code, unloaded on drop.
///
/// - Each load of an artifact has its own variables, which start with their initial values.
/// - All its functions, and all their variants, share those variables.
pub trait Module: Send + Sync {
    /// The kernel `entry`, or `None` if the code has none of that name.
    fn function(&self, entry: &EntryInterface) -> Result<Option<Box<dyn Function>>>;

    /// Where `variable` is, or `None` if the code has none of that name.
    fn variable(&self, variable: &VariableInterface) -> Result<Option<Placement>>;

    /// Whether a launch has needed code for its own shape, which the cache could have held and did not.
    fn has_compiled_variants(&self) -> bool {
        false
    }
}

/// The memory of a module's variable.
#[derive(Debug, Clone, Copy)]
pub struct Placement {
    /// Its device address.
    pub address: u64,
    /// Its size.
    pub bytes: usize,
    /// The word from `reflect.h` for it or its elements, where that is known.
    pub type_code: Option<u64>,
}

/// A kernel of a loaded [`Module`].
///
/// - The runtime checks each launch against [`Function::traits`] and the device's limits first.
/// - A launch that returns an error other than a fault has queued nothing.
pub trait Function: Any + Send + Sync {
    /// Its parameters and limits. Called once.
    fn traits(&self) -> FunctionTraits;

    /// Whether a device's [`Replay`](super::Replay) may hold it. If not, a graph with it runs step by step.
    fn can_be_replayed(&self) -> bool {
        true
    }

    /// Queues a launch. A backend that runs it at once returns a fault as a non-sticky
    /// [`Error::Fault`](crate::Error::Fault), and the runtime keeps that for the next wait.
    ///
    /// `lengths` has the bytes of each argument that is a buffer, and `usize::MAX` for the others.
    /// It is empty for a raw launch.
    ///
    /// # Safety
    /// The module is loaded, the grid is not empty and within the limits, and `args` points at one
    /// readable cell per parameter. Cells are copied before the call returns, and a struct's cell
    /// may be less aligned than the struct.
    unsafe fn launch(&self, queue: Queue, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()>;

    /// Compiles whatever that launch would have to compile first.
    ///
    /// The device is not locked. Other threads may launch, free the arguments' memory or unload the module meanwhile.
    ///
    /// # Safety
    /// The grid and `args` are as for [`Function::launch`].
    unsafe fn prepare(&self, _launch: &Launch, _args: *const *mut c_void, _lengths: &[usize]) -> Result<()> {
        Ok(())
    }
}

/// What launches of one kernel are checked against.
#[derive(Debug, Clone)]
pub struct FunctionTraits {
    /// Absent only for a binary under a driver too old to describe it.
    pub signature: Option<Signature>,
    /// The largest block, given its registers and launch bounds.
    pub max_threads: u32,
    /// Bytes of shared memory that it declares itself.
    pub static_shared: u32,
}

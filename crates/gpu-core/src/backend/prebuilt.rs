//! Loaders of code that was compiled elsewhere. Only some devices have them.

use gpu_source::{Interface, Result};

use super::{Module, SealedCode};

/// Loads PTX and cubins.
pub trait BinaryLoader {
    /// Loads a binary in the device's own format, and says what it exports where that is known.
    ///
    /// # Safety
    /// The code runs with the rights of the process.
    unsafe fn load_binary(&self, code: &[u8]) -> Result<(Box<dyn Module>, Interface)>;
}

/// Loads the kernels that were sealed into the program.
pub trait SealedLoader {
    /// Ranks sealed code, higher being better; `None` if this device cannot run it.
    fn rank_sealed(&self, target: &str) -> Option<u32>;

    /// Loads sealed code that [`SealedLoader::rank_sealed`] accepted, with its variables as initialised.
    ///
    /// # Safety
    /// `code` and `interface` are those of one image of a [`SealedModule`](super::SealedModule). Linked code is called.
    unsafe fn load_sealed(&self, code: SealedCode, interface: &Interface) -> Result<Box<dyn Module>>;

    /// How sealed code stands to the device's compiler.
    fn role(&self) -> SealedRole {
        SealedRole::Cache
    }
}

/// How a device uses sealed code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SealedRole {
    /// It spares a compile. What is not sealed is compiled, if there is a compiler.
    Cache,
    /// The same, but a module with variables is always compiled, since linked variables exist once in a process.
    CacheOfStateless,
    /// The device never has a compiler, so an error need not say why.
    OnlySource,
}

//! What a compiler produces, in the form that the cache and a bundle store.

use serde::{Deserialize, Serialize};

use crate::signature::{POINTER_CODE, UNSIGNED_CODE};
use crate::{DeclaredParam, Signature};

/// A compiled module that is not yet loaded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Artifact {
    /// What the code exports.
    pub interface: Interface,
    /// A cubin, PTX, a shared object or IR.
    pub code: Vec<u8>,
}

/// The kernels and variables of a module.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// How the code was made, such as `nvrtc` or `shim`.
    pub route: String,
    /// The kernels, in the order they were asked for.
    pub entries: Vec<EntryInterface>,
    /// The `__device__` and `__constant__` variables.
    pub variables: Vec<VariableInterface>,
    /// What the author should know although the source compiled.
    pub warnings: Vec<String>,
}

impl Interface {
    /// Whether running a kernel or writing a variable can change the module.
    pub fn has_state(&self) -> bool {
        self.variables.iter().any(|variable| !variable.read_only)
    }
}

/// One kernel of a module.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryInterface {
    /// Its C++ name, as [`canonical_name`] spells it.
    pub name: String,
    /// Its name in the code, where the code is searched by name.
    pub symbol: String,
    /// Its parameters up to any pack.
    pub params: Vec<DeclaredParam>,
    /// Two words per parameter from `reflect.h`, unless the code itself carries them.
    pub type_codes: Option<Vec<u64>>,
    /// The largest block that its launch bounds allow, unless the code itself carries them.
    pub max_threads: Option<u32>,
    /// Present if its threads wait for the whole grid.
    pub grid_sync: Option<GridSync>,
}

/// How a kernel's threads wait for the whole grid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum GridSync {
    /// The device has to keep all its blocks running at once.
    Resident,
    /// It has been split at those barriers.
    Phases(Phases),
}

/// A kernel that is launched once for each stretch between its grid-wide barriers.
///
/// It keeps its state in a buffer: a header, and then for each block its shared memory and a record for each thread.
/// The header's first word starts as 0, and a thread that comes to a barrier raises it to the next phase's number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Phases {
    /// The size of a thread's record.
    pub thread_bytes: u32,
    /// What a block's static shared memory takes. The dynamic follows it.
    pub block_bytes: u32,
    /// The most barriers that a thread passes, unless one is in a loop.
    pub barriers: Option<u32>,
}

impl Phases {
    /// The size of the buffer's header.
    pub const HEADER_BYTES: u32 = 16;

    /// The name, type and type codes of the parameters that follow the kernel's own: the buffer, the phase's number
    /// from 0, and the bytes of dynamic shared memory.
    pub const PARAMS: [(&str, &str, [u64; 2]); 3] = [
        ("phase_state", "void*", [POINTER_CODE, 0]),
        ("phase", "unsigned", [UNSIGNED_CODE, 0]),
        ("phase_shared_bytes", "unsigned", [UNSIGNED_CODE, 0]),
    ];
}

impl EntryInterface {
    /// Says that the kernel runs in phases, and adds the parameters for that.
    pub fn split_into(&mut self, phases: Phases) {
        self.grid_sync = Some(GridSync::Phases(phases));
        let declare =
            |(name, ty, _): (&str, &str, _)| DeclaredParam { name: name.into(), ty: ty.into(), is_dependent: false };
        self.params.extend(Phases::PARAMS.map(declare));
    }

    /// Its signature, by the type codes that it holds.
    pub fn signature(&self) -> Signature {
        self.signature_with(self.type_codes.as_deref().unwrap_or_default())
    }

    /// Its signature, by two type codes for each parameter: its own and its pointee's.
    pub fn signature_with(&self, codes: &[u64]) -> Signature {
        Signature::from_codes(&self.params, codes)
    }
}

/// One variable of a module.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VariableInterface {
    /// Its qualified C++ name.
    pub name: String,
    /// Its name in the code, where the code is searched by name.
    pub symbol: String,
    /// Whether it is declared `const`.
    pub read_only: bool,
    /// The word from `reflect.h` for it or its elements, unless the code itself carries it.
    pub type_code: Option<u64>,
}

/// Spells a C++ name one way, so that `f<float,256>` and `::f< float, 256 >` are the same kernel.
pub fn canonical_name(name: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let name = name.trim();
    let mut out = String::with_capacity(name.len());
    let mut spaced = false;
    let mut quoted = false;
    for c in name.strip_prefix("::").unwrap_or(name).chars() {
        if c.is_whitespace() && !quoted {
            spaced = true;
            continue;
        }
        let last = out.chars().next_back().unwrap_or(' ');
        let would_merge = (is_word(last) && is_word(c)) || (last == c && "+-&|".contains(c));
        if !quoted && (last == ',' || (spaced && would_merge)) {
            out.push(' ');
        }
        quoted ^= c == '\'';
        spaced = false;
        out.push(c);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::canonical_name;

    #[test]
    fn spacing_does_not_change_a_name() {
        assert_eq!(canonical_name(" ::ns :: f< unsigned  int,256 > "), "ns::f<unsigned int, 256>");
        assert_eq!(canonical_name("f<' ', 1 - -2>"), "f<' ', 1- -2>");
        assert_eq!(canonical_name("f<','>"), "f<','>");
    }
}

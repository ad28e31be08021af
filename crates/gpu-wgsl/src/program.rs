//! Compiled kernels, ready to be translated for any launch.

use gpu_core::backend::{Includes, Interface};
use gpu_core::{Error, Result};
use gpu_lang::{Target, ir};
use serde::{Deserialize, Serialize};

use crate::{Capabilities, Segment, Shader, Summary, Variant};

/// The optimised kernels of a source. They are named by their position among its entries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Program {
    module: ir::Module,
    summaries: Vec<Summary>,
}

/// What kernels said through a [`Binding::Report`](crate::Binding::Report).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// What they printed.
    pub output: Vec<u8>,
    /// Whether they printed more than the buffer holds.
    pub overflowed: bool,
    /// The message of the first failure.
    pub failure: Option<String>,
}

impl Program {
    /// Compiles `entries` for a [`Capabilities::target`].
    pub fn compile(_includes: &mut Includes<'_>, _entries: &[String], _target: Target) -> Result<(Self, Interface)> {
        Err(Error::System("the WGSL translator is incomplete".into()))
    }

    /// The program as an artifact's code.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(self).map_err(|cause| Error::System(format!("cannot store the program: {cause}")))
    }

    /// Reads what [`Program::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map_err(|cause| Error::InvalidInput(format!("not a WebGPU program: {cause}")))
    }

    /// Its IR.
    pub fn module(&self) -> &ir::Module {
        &self.module
    }

    /// What is known of a kernel before any launch.
    pub fn summary(&self, kernel: usize) -> &Summary {
        &self.summaries[kernel]
    }

    /// What one of its buffers holds at the start: a multiple of 16 bytes, and perhaps none.
    pub fn image(&self, _segment: Segment) -> Vec<u8> {
        Vec::new()
    }

    /// The buffer, offset and size of the variable with this symbol in the [`Interface`].
    pub fn variable(&self, _symbol: &str) -> Option<(Segment, u32, u32)> {
        None
    }

    /// Makes the shader for a variant of a kernel.
    pub fn translate(&self, _kernel: usize, _variant: &Variant, _capabilities: &Capabilities) -> Result<Shader> {
        Err(Error::System("the WGSL translator is incomplete".into()))
    }

    /// Decodes a report buffer. If its first 8 bytes are zero there is nothing in it, and zeroing them empties it.
    pub fn read_report(&self, _buffer: &[u8]) -> Report {
        Report::default()
    }
}

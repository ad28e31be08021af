//! How the project's own crates make the types that users only read. It is not part of the stable API.

pub use crate::error::io_error;
pub use crate::finding::finding;
pub use crate::info::{device_info, memory_info};
pub use crate::signature::{decode_type, opaque_type, signature_of_sizes};
pub use crate::source::{source_digest, with_text};
pub use crate::standard::compiler_option;

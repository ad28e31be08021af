//! The ONNX file format: its protobuf messages, and the files that hold its tensors.

mod mapping;
pub(crate) mod proto;
mod weights;

pub(crate) use self::mapping::Mapping;
pub(crate) use self::weights::{Folder, Stored};

/// A name with its value, which in a function may be that of a caller's attribute with another name.
pub(crate) type Attribute<'a> = (&'a str, &'a proto::Attribute);

//! Finds a model's tensors, in the model or in files beside it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use prost::bytes::Bytes;

use super::{Mapping, proto};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::tensor::{checked_count, data_type_of, nibble_type_of};

/// A tensor of up to this many bytes is copied, so that planning seldom touches a file.
const MOST_COPIED: usize = 4096;

/// A model's files, and where its external data may be.
#[derive(Default)]
pub(crate) struct Folder {
    /// The model's folder, and that of the file behind it if it is a link, as in Hugging Face's cache.
    allowed: Vec<PathBuf>,
    pub(crate) model: Option<Arc<Mapping>>,
    pub(crate) data_files: RefCell<BTreeMap<PathBuf, Arc<Mapping>>>,
}

/// A tensor as a file has it. Its elements need not be aligned.
#[derive(Clone)]
pub(crate) struct Stored {
    pub(crate) data_type: DataType,
    /// Whether the elements, which are 8-bit integers, take 4 bits each.
    pub(crate) is_nibbles: bool,
    pub(crate) shape: Vec<usize>,
    pub(crate) bytes: Bytes,
    /// The file that the bytes lie in, if they do.
    pub(crate) file: Option<Arc<Mapping>>,
}

impl Folder {
    pub(crate) fn of(path: &Path, model: Option<Arc<Mapping>>) -> Self {
        let named = std::path::absolute(path).ok().and_then(|model| model.parent()?.canonicalize().ok());
        let real = path.canonicalize().ok().and_then(|model| Some(model.parent()?.to_owned()));
        Self { allowed: named.into_iter().chain(real).collect(), model, data_files: RefCell::default() }
    }

    /// The type of a stored tensor's elements, or what is not supported about it.
    pub(crate) fn data_type(proto: &proto::Tensor) -> Checked<DataType> {
        let code = proto.data_type.into();
        nibble_type_of(code).map_or_else(|| data_type_of(code), Ok)
    }

    pub(crate) fn tensor(&self, proto: &proto::Tensor) -> Checked<Stored> {
        let data_type = Self::data_type(proto)?;
        let is_nibbles = nibble_type_of(proto.data_type.into()).is_some();
        let shape: Result<Vec<usize>, _> = proto.dims.iter().map(|&size| size.try_into()).collect();
        let shape = shape.map_err(|_| format!("it has the shape {:?}", proto.dims))?;
        let len = checked_count(&shape)?;
        let wanted = if is_nibbles { len.div_ceil(2) } else { len.saturating_mul(data_type.size()) };
        let (mut bytes, mut file) = match &proto.raw_data {
            _ if proto.data_location == 1 => self.external(&proto.external_data, wanted as u64)?,
            Some(bytes) => (bytes.clone(), self.model.clone()),
            None => (listed(proto, data_type).into(), None),
        };
        ensure!(
            bytes.len() == wanted,
            "{data_type} of shape {shape:?} takes {wanted} bytes, but there are {}",
            bytes.len()
        );
        if data_type == DataType::Bool {
            bytes = bytes.iter().map(|&byte| u8::from(byte != 0)).collect();
            file = None;
        } else if wanted <= MOST_COPIED {
            bytes = Bytes::copy_from_slice(&bytes);
            file = None;
        }
        Ok(Stored { data_type, is_nibbles, shape, bytes, file })
    }

    fn external(&self, entries: &[proto::Entry], bytes: u64) -> Checked<(Bytes, Option<Arc<Mapping>>)> {
        let entry = |key: &str| entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
        let number = |key: &str, default: u64| {
            entry(key).map_or(Ok(default), |text| text.parse().map_err(|_| format!("its {key} is {text:?}")))
        };
        let location = entry("location").ok_or("its external data has no location")?;
        let offset = number("offset", 0)?;
        let length = number("length", bytes)?;
        ensure!(length == bytes, "its external data has {length} bytes, and its shape needs {bytes}");

        let failed = |error: io::Error| format!("its data in {location:?} cannot be read: {error}");
        let folder = self.allowed.first().ok_or_else(|| format!("its data is in {location:?}, so load it by path"))?;
        let descends =
            Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(descends, "its data in {location:?} is outside the model's folder");
        let path = folder.join(location).canonicalize().map_err(failed)?;
        let is_inside = self.allowed.iter().any(|folder| path.starts_with(folder));
        ensure!(is_inside, "its data in {location:?} is a link to outside the model's folder");
        // Opening a pipe would wait for its writer.
        let metadata = path.metadata().map_err(failed)?;
        ensure!(metadata.is_file(), "its data in {location:?} is not a plain file");

        let mut files = self.data_files.borrow_mut();
        let file = match files.get(&path) {
            Some(file) => file.clone(),
            None => Mapping::open(&path).map_err(failed)?,
        };
        files.insert(path, file.clone());
        let whole = file.bytes();
        let end = offset.saturating_add(bytes);
        ensure!(end <= whole.len() as u64, "{location:?} is truncated: it has {} bytes, and needs {end}", whole.len());
        Ok((whole.slice(offset as usize..end as usize), Some(file)))
    }
}

/// The bytes of a tensor whose elements are a list of numbers. A 16-bit float is listed by its bits.
fn listed(proto: &proto::Tensor, data_type: DataType) -> Vec<u8> {
    let low_bytes = |number: u64| number.to_le_bytes().into_iter().take(data_type.size());
    match data_type {
        DataType::F32 => bytemuck::cast_slice(&proto.float_data).to_vec(),
        DataType::F64 => bytemuck::cast_slice(&proto.double_data).to_vec(),
        DataType::I64 => bytemuck::cast_slice(&proto.int64_data).to_vec(),
        DataType::U32 | DataType::U64 => proto.uint64_data.iter().copied().flat_map(low_bytes).collect(),
        DataType::Bool => proto.int32_data.iter().map(|&number| u8::from(number != 0)).collect(),
        _ => proto.int32_data.iter().flat_map(|&number| low_bytes(number as u64)).collect(),
    }
}

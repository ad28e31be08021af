//! Reads a model's tensors, from the model or from files beside it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use super::proto;
use crate::error::{Checked, ensure};
use crate::number::Number;
use crate::tensor::checked_len;
use crate::{DataType, Tensor};

/// Where external data may be.
#[derive(Default)]
pub(crate) struct Folder {
    /// The model's folder, and that of the file behind it if it is a link, as in Hugging Face's cache.
    allowed: Vec<PathBuf>,
    pub(crate) files_read: RefCell<BTreeSet<PathBuf>>,
}

impl Folder {
    pub(crate) fn of(model: &Path) -> Self {
        let named = std::path::absolute(model).ok().and_then(|model| model.parent()?.canonicalize().ok());
        let real = model.canonicalize().ok().and_then(|model| Some(model.parent()?.to_owned()));
        Self { allowed: named.into_iter().chain(real).collect(), files_read: RefCell::default() }
    }

    pub(crate) fn tensor(&self, proto: &proto::Tensor, data_type: DataType) -> Checked<Tensor> {
        let shape: Result<Vec<usize>, _> = proto.dims.iter().map(|&size| size.try_into()).collect();
        let shape = shape.map_err(|_| format!("it has the shape {:?}", proto.dims))?;
        let len = checked_len(&shape)?;
        let from_bytes = |bytes| Tensor::from_bytes(data_type, &shape, bytes).map_err(|error| error.to_string());
        if proto.data_location == 1 {
            return from_bytes(&self.read(&proto.external_data, len as u64 * data_type.size() as u64)?);
        }
        if let Some(bytes) = &proto.raw_data {
            return from_bytes(bytes);
        }
        let numbers: Vec<Number> = match data_type {
            DataType::F32 => return from_bytes(bytemuck::cast_slice(&proto.float_data)),
            DataType::F64 => return from_bytes(bytemuck::cast_slice(&proto.double_data)),
            DataType::I64 => return from_bytes(bytemuck::cast_slice(&proto.int64_data)),
            DataType::U32 => proto.uint64_data.iter().map(|&x| Number::Integer(x as i64)).collect(),
            _ => proto.int32_data.iter().map(|&x| Number::Integer(x.into())).collect(),
        };
        ensure!(numbers.len() == len, "it has {} elements, and its shape {shape:?} needs {len}", numbers.len());
        Tensor::collect(data_type, &shape, numbers)
    }

    fn read(&self, entries: &[proto::Entry], bytes: u64) -> Checked<Vec<u8>> {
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
        let end = offset.saturating_add(bytes);
        let size = metadata.len();
        ensure!(end <= size, "{location:?} is truncated: it has {size} bytes, and needs {end}");

        self.files_read.borrow_mut().insert(path.clone());
        let mut file = File::open(path).map_err(failed)?;
        let mut data = Vec::new();
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(bytes).read_to_end(&mut data)).map_err(failed)?;
        Ok(data)
    }
}

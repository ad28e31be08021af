//! Values that are known on the host.

use std::collections::BTreeMap;
use std::sync::Arc;

use gpu_algo::strided::Values;
use prost::bytes::Bytes;

use super::{Layout, Size};
use crate::error::Checked;
use crate::format::{Mapping, Stored};
use crate::number::Number;
use crate::tensor::{fixed, pinned};
use crate::{DataType, Tensor};

/// Elements in a row.
#[derive(Clone)]
pub(crate) struct Data {
    pub(crate) data_type: DataType,
    /// Whether they are 8-bit integers that take 4 bits each.
    pub(crate) is_nibbles: bool,
    pub(crate) len: usize,
    pub(crate) bytes: Bytes,
    /// The file that the bytes lie in, if they do.
    pub(crate) file: Option<Arc<Mapping>>,
    /// The elements that change from run to run, by their indices. Their bytes mean nothing.
    pub(crate) varying: BTreeMap<usize, Size>,
    /// Whether it is the same for all inputs, so that a kernel may depend on its size and values.
    pub(crate) is_fixed: bool,
    /// Whether it was made with no axes, and so has one element in every plan.
    is_scalar: bool,
}

/// A view of data. Transposing or slicing a weight copies nothing.
#[derive(Clone)]
pub(crate) struct Constant {
    pub(crate) data: Arc<Data>,
    pub(crate) shape: Vec<Size>,
    pub(crate) layout: Layout,
}

struct Elements(Tensor);

impl AsRef<[u8]> for Elements {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl Data {
    pub(crate) fn get(&self, index: usize) -> Number {
        if let Some(&size) = self.varying.get(&index) {
            return Number::Varying(size);
        }
        if self.is_nibbles { self.byte(index).into() } else { Number::read(self.data_type, self.element(index)) }
    }

    /// The bytes of an element that is no nibble.
    pub(crate) fn element(&self, index: usize) -> &[u8] {
        let size = self.data_type.size();
        &self.bytes[index * size..][..size]
    }

    /// An element of 8 bits or 4.
    pub(crate) fn byte(&self, index: usize) -> i32 {
        let (high_bits, shift) = match self.is_nibbles {
            true => (self.bytes[index / 2] << (4 - index % 2 * 4), 4),
            false => (self.bytes[index], 0),
        };
        if self.data_type == DataType::I8 { (high_bits as i8 >> shift).into() } else { (high_bits >> shift).into() }
    }

    /// Its elements in one run, as a list. They are no nibbles.
    pub(crate) fn in_run(&self, values: &Values) -> crate::Result<Tensor> {
        let mut tensor = Tensor::from_bytes(self.data_type, &[self.len], &self.bytes)?;
        let size = self.data_type.size();
        for (&index, &element) in &self.varying {
            Number::Integer(values.get(element)).write(self.data_type, &mut tensor.bytes_mut()[index * size..][..size]);
        }
        Ok(tensor)
    }

    /// Says that some of its bytes will not be read again soon.
    pub(crate) fn release(&self, bytes: &[u8]) {
        if let Some(file) = &self.file {
            file.release(bytes);
        }
    }
}

impl Constant {
    pub(crate) fn of(data: Data, shape: Vec<Size>) -> Self {
        Self { data: Arc::new(data), layout: Layout::row_major(&shape), shape }
    }

    /// A tensor of the model.
    pub(crate) fn stored(stored: Stored) -> Self {
        let Stored { data_type, is_nibbles, shape, bytes, file } = stored;
        let len = shape.iter().product();
        let is_scalar = shape.is_empty();
        let data =
            Data { data_type, is_nibbles, len, bytes, file, varying: BTreeMap::new(), is_fixed: true, is_scalar };
        Self::of(data, fixed(&shape))
    }

    pub(crate) fn new(tensor: Tensor, is_fixed: bool) -> Self {
        Self::with_varying(tensor, BTreeMap::new(), is_fixed)
    }

    fn with_varying(tensor: Tensor, varying: BTreeMap<usize, Size>, is_fixed: bool) -> Self {
        let shape = fixed(tensor.shape());
        let data = Data {
            data_type: tensor.data_type(),
            is_nibbles: false,
            len: tensor.len(),
            file: None,
            varying,
            is_fixed,
            is_scalar: shape.is_empty(),
            bytes: Bytes::from_owner(Elements(tensor)),
        };
        Self::of(data, shape)
    }

    /// Casts each number to the type. The plan then requires this shape.
    pub(crate) fn collect(
        data_type: DataType,
        shape: &[Size],
        numbers: impl IntoIterator<Item = Number>,
        is_fixed: bool,
    ) -> Checked<Self> {
        let mut varying = BTreeMap::new();
        let numbers = numbers.into_iter().enumerate().map(|(index, number)| {
            let Number::Varying(_) = number else { return number };
            let cast = number.cast(data_type);
            let Number::Varying(size) = cast else { return cast };
            varying.insert(index, size);
            Number::Integer(0)
        });
        let tensor = Tensor::collect(data_type, &pinned(shape), numbers)?;
        Ok(Self::with_varying(tensor, varying, is_fixed))
    }

    pub(crate) fn data_type(&self) -> DataType {
        self.data.data_type
    }

    /// Its one value, if it has just one whatever the inputs' shapes.
    pub(crate) fn scalar(&self) -> Option<Number> {
        let Data { len, is_fixed, is_scalar, .. } = *self.data;
        (is_scalar || (is_fixed && len == 1)).then(|| self.data.get(0))
    }

    /// Whether it is the same view of its data in every run.
    pub(crate) fn has_fixed_layout(&self) -> bool {
        self.shape.iter().chain(&self.layout.strides).chain([&self.layout.offset]).all(|size| size.fixed().is_some())
    }

    /// Whether its shape and its elements are the same in every run of the plan.
    pub(crate) fn is_steady(&self) -> bool {
        self.has_fixed_layout() && self.data.varying.is_empty()
    }

    pub(crate) fn with_layout(&self, layout: Layout, shape: &[Size]) -> Self {
        Self { data: self.data.clone(), shape: shape.to_vec(), layout }
    }

    pub(crate) fn broadcast(&self, shape: &[Size]) -> Self {
        self.with_layout(self.layout.broadcast(&self.shape, shape), shape)
    }

    /// Its elements in row-major order. The plan then requires its layout.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = Number> {
        self.layout.pin().offsets(pinned(&self.shape)).map(|offset| self.data.get(offset as usize))
    }

    /// A copy in row-major order, under a shape with as many elements.
    pub(crate) fn copied(&self, shape: &[Size], is_fixed: bool) -> Checked<Self> {
        Self::collect(self.data_type(), shape, self.numbers(), is_fixed)
    }

    /// A copy of one that is steady.
    pub(crate) fn to_tensor(&self) -> Checked<Tensor> {
        Tensor::collect(self.data_type(), &pinned(&self.shape), self.numbers())
    }

    /// The bytes of one that is steady and in row-major order, as a list of twice as many 4-bit integers.
    pub(crate) fn as_nibbles(&self) -> Option<Self> {
        let is_plain = self.is_steady() && self.layout.is_row_major(&self.shape);
        if !is_plain || self.data.is_nibbles || self.data_type() != DataType::U8 {
            return None;
        }
        let len = self.shape.iter().product::<Size>().pin() as usize;
        let first = self.layout.offset.pin() as usize;
        let bytes = self.data.bytes.get(first..first + len).map(|bytes| self.data.bytes.slice_ref(bytes))?;
        let data = Data { is_nibbles: true, len: 2 * len, bytes, is_scalar: false, ..Data::clone(&self.data) };
        Some(Self::of(data, vec![(2 * len).into()]))
    }
}

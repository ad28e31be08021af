//! An array's dtype and shape.

use anyhow::{Context, Result};
use gpu::{Kind, Type};
use gpu_onnx::Tensor;
use npyz::{DType, Endianness, TypeChar};

#[derive(Clone)]
pub struct Layout {
    dtype: DType,
    item_size: usize,
    shape: Vec<u64>,
}

impl Layout {
    pub(super) fn new(dtype: DType, shape: Vec<u64>) -> Result<Self> {
        Ok(Self { item_size: dtype.num_bytes().context("its dtype has no fixed size")?, dtype, shape })
    }

    fn plain(code: char, size: usize, shape: Vec<u64>) -> Self {
        let order = if size == 1 { '|' } else { '<' };
        let dtype = format!("{order}{code}{size}").parse().expect("callers pass one of numpy's types");
        Self { dtype: DType::Plain(dtype), item_size: size, shape }
    }

    /// `count` elements of a kernel's type: bfloat16 as uint16, and a struct as a row of bytes.
    pub fn of(element: Type, count: usize) -> Self {
        let size = element.size;
        let count = count as u64;
        match element.kind {
            Kind::Bool => Self::plain('b', 1, vec![count]),
            Kind::Signed if size <= 8 => Self::plain('i', size, vec![count]),
            Kind::Unsigned | Kind::BFloat | Kind::Pointer if size <= 8 => Self::plain('u', size, vec![count]),
            Kind::Float => Self::plain('f', size, vec![count]),
            _ if size == 0 => Self::plain('u', 1, vec![count]),
            _ => Self::plain('u', 1, vec![count, size as u64]),
        }
    }

    /// That of a model's tensor.
    pub fn of_tensor(tensor: &Tensor) -> Self {
        // numpy has no bfloat16, so those are saved by their bits.
        let name =
            if tensor.data_type() == gpu_onnx::DataType::BF16 { "uint16" } else { tensor.data_type().numpy_name() };
        let code = name.chars().next().unwrap_or('u');
        Self::plain(code, tensor.data_type().size(), tensor.shape().iter().map(|&size| size as u64).collect())
    }

    /// What is left of an array of `bytes` bytes from `offset` on.
    pub fn after(&self, offset: usize, bytes: usize) -> Self {
        match offset {
            0 => self.clone(),
            _ if offset.is_multiple_of(self.item_size) => {
                Self { shape: vec![((bytes - offset) / self.item_size) as u64], ..self.clone() }
            }
            _ => Self::plain('u', 1, vec![(bytes - offset) as u64]),
        }
    }

    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The same dtype in another shape.
    pub fn reshaped(self, shape: Vec<u64>) -> Self {
        Self { shape, ..self }
    }

    pub fn dtype(&self) -> &DType {
        &self.dtype
    }

    pub(super) fn byte_len(&self) -> Option<usize> {
        self.shape.iter().try_fold(self.item_size, |bytes, &extent| bytes.checked_mul(usize::try_from(extent).ok()?))
    }

    pub fn dtype_name(&self) -> String {
        dtype_name(&self.dtype)
    }

    /// Reverses each big-endian number, which both reads and writes them.
    pub(super) fn swap_big_endian(&self, bytes: &mut [u8]) {
        if self.dtype.descr().contains("'>") {
            swap(&self.dtype, bytes);
        }
    }

    pub(super) fn fortran_to_c(&self, bytes: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(bytes.len());
        let strides = self.shape.iter().scan(self.item_size, |stride, &extent| {
            Some(std::mem::replace(stride, stride.saturating_mul(extent as usize)))
        });
        let mut axes: Vec<_> =
            self.shape.iter().zip(strides).map(|(&extent, stride)| (extent as usize, stride, 0)).collect();
        let mut at = 0;
        while out.len() < bytes.len() {
            out.extend_from_slice(&bytes[at..at + self.item_size]);
            for (extent, stride, index) in axes.iter_mut().rev() {
                *index += 1;
                at += *stride;
                if index < extent {
                    break;
                }
                at -= *stride * std::mem::take(index);
            }
        }
        out
    }
}

/// `bytes` holds whole items of `dtype`.
fn swap(dtype: &DType, bytes: &mut [u8]) {
    let size = dtype.num_bytes().unwrap_or(0).max(1);
    match dtype {
        DType::Plain(plain) if plain.endianness() == Endianness::Big => {
            let word = match plain.type_char() {
                TypeChar::Complex => size / 2,
                TypeChar::UnicodeStr => 4,
                TypeChar::ByteStr | TypeChar::RawData => 1,
                _ => size,
            };
            bytes.chunks_exact_mut(word).for_each(<[u8]>::reverse);
        }
        DType::Plain(_) => {}
        DType::Array(_, element) => swap(element, bytes),
        DType::Record(fields) => {
            for mut item in bytes.chunks_exact_mut(size) {
                for field in fields {
                    let (part, rest) = item.split_at_mut(field.dtype.num_bytes().unwrap_or(0));
                    swap(&field.dtype, part);
                    item = rest;
                }
            }
        }
    }
}

/// numpy's name for a dtype. That of a record lists its first fields.
pub fn dtype_name(dtype: &DType) -> String {
    const MOST_FIELDS: usize = 8;
    match dtype {
        DType::Plain(plain) => {
            let bits = 8 * plain.size_field().min(u64::MAX / 8);
            match plain.type_char() {
                TypeChar::Bool => "bool".to_owned(),
                TypeChar::Int => format!("int{bits}"),
                TypeChar::Uint => format!("uint{bits}"),
                TypeChar::Float => format!("float{bits}"),
                TypeChar::Complex => format!("complex{bits}"),
                _ => dtype.descr(),
            }
        }
        DType::Array(length, element) => format!("{length} x {}", dtype_name(element)),
        DType::Record(fields) => {
            let mut named = fields.iter().filter(|field| !field.name.is_empty());
            let describe = |field: &npyz::Field| format!("{}: {}", field.name.escape_debug(), dtype_name(&field.dtype));
            let mut listed: Vec<_> = named.by_ref().take(MOST_FIELDS).map(describe).collect();
            listed.extend(named.next().map(|_| "...".to_owned()));
            format!("records ({})", listed.join(", "))
        }
    }
}

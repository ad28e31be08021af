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
        let (size, count) = (element.size, count as u64);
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
        let code = tensor.data_type().to_string().chars().next().unwrap_or('u');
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

    pub(super) fn descr(&self) -> String {
        describe(&self.dtype)
    }

    pub(super) fn byte_len(&self) -> Option<usize> {
        self.shape.iter().try_fold(self.item_size, |bytes, &extent| bytes.checked_mul(usize::try_from(extent).ok()?))
    }

    /// Whether a kernel may read these bytes as `element`. Only a plain contradiction is refused.
    pub fn suits(&self, element: Type) -> bool {
        let DType::Plain(plain) = &self.dtype else { return true };
        let size = self.item_size;
        match (element.kind, plain.type_char()) {
            (Kind::Aggregate | Kind::Void | Kind::Bool | Kind::BFloat, _) | (_, TypeChar::RawData) => true,
            (Kind::Float, _) if element.size == 2 => true,
            _ if element.size == 1 => true,
            (Kind::Float, TypeChar::Float) => size == element.size,
            (Kind::Float, TypeChar::Complex) => size == 2 * element.size,
            (Kind::Float, _) => false,
            (_, TypeChar::Int | TypeChar::Uint | TypeChar::DateTime | TypeChar::TimeDelta) => size == element.size,
            // Kernels often hold a half's bits in a short.
            (_, TypeChar::Float) => size == 2 && element.size == 2,
            _ => false,
        }
    }

    /// numpy's name for the dtype.
    pub fn dtype_name(&self) -> String {
        let bits = 8 * self.item_size;
        let DType::Plain(plain) = &self.dtype else { return self.descr() };
        match plain.type_char() {
            TypeChar::Bool => "bool".to_owned(),
            TypeChar::Int => format!("int{bits}"),
            TypeChar::Uint => format!("uint{bits}"),
            TypeChar::Float => format!("float{bits}"),
            TypeChar::Complex => format!("complex{bits}"),
            _ => self.descr(),
        }
    }

    /// The C name of a kernel's type, with the dtype that matches it.
    pub fn c_name(element: Type) -> String {
        let name = match (element.kind, element.size) {
            (Kind::Float, 4) => "float",
            (Kind::Float, _) => "double",
            (Kind::Pointer, _) => "pointers",
            (_, 2) => "short",
            (_, 4) => "int",
            _ => "long long",
        };
        let sign = if element.kind == Kind::Unsigned { "unsigned " } else { "" };
        format!("{sign}{name} ({})", Self::of(element, 0).dtype_name())
    }

    /// Reverses each big-endian number, which both reads and writes them.
    pub(super) fn swap_big_endian(&self, bytes: &mut [u8]) {
        if self.descr().contains("'>") {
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

/// The dtype as a header spells it.
fn describe(dtype: &DType) -> String {
    match dtype {
        DType::Plain(plain) => format!("'{plain}'"),
        DType::Array(_, element) => describe(element),
        DType::Record(fields) => {
            let field = |field: &npyz::Field| {
                let nested = std::iter::successors(Some(&field.dtype), |dtype| {
                    if let DType::Array(_, inner) = dtype { Some(inner) } else { None }
                });
                let shape: String = nested
                    .filter_map(
                        |dtype| if let DType::Array(extent, _) = dtype { Some(format!("{extent}, ")) } else { None },
                    )
                    .collect();
                let name = field.name.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n");
                format!(
                    "('{name}', {}{}), ",
                    describe(&field.dtype),
                    if shape.is_empty() { shape } else { format!(", ({shape})") }
                )
            };
            format!("[{}]", fields.iter().map(field).collect::<String>())
        }
    }
}

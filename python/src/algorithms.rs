//! gpu-algo's families, for element types that are known only at run time.

use gpu::{GpuBuffer, ScalarType};
use gpu_algo::{Gemm, Operator};
use pyo3::prelude::*;

use crate::buffer::{Buffer, Element};
use crate::errors::{ArgumentError, Outcome};
use crate::peers;
use crate::stream::Stream;

/// Evaluates `$body` with `$T` as the type of a buffer's elements, which has to be one of those listed.
macro_rules! with_type {
    ($buffer:expr, $T:ident => $body:expr) => {
        with_type!($buffer, [U32: u32, I32: i32, F32: f32, U64: u64, I64: i64, F64: f64], $T => $body)
    };
    ($buffer:expr, [$($variant:ident: $rust:ty),*], $T:ident => $body:expr) => {
        match $buffer.element {
            $(Element::Scalar(ScalarType::$variant) => {
                type $T = $rust;
                $body
            })*
            _ => {
                let names = [$(ScalarType::$variant.numpy_name()),*].join(", ");
                Err(ArgumentError::new_err(format!("the dtype has to be one of {names}")))
            }
        }
    };
}

/// Runs `work` on the memory of some buffers, of which it writes the first `written`.
fn run<const N: usize>(
    py: Python<'_>,
    stream: &Stream,
    buffers: [&Buffer; N],
    written: usize,
    work: impl FnOnce(&gpu::Stream, &[&GpuBuffer]) -> Outcome<()> + Send,
) -> PyResult<()> {
    let mut memories = Vec::new();
    for (index, buffer) in buffers.iter().enumerate() {
        memories.push(if index < written { buffer.writable(py) } else { buffer.memory(py) }?);
    }
    let is_shared = buffers.iter().any(|buffer| buffer.is_shared());
    peers::queue(py, &stream.inner, is_shared, || work(&stream.inner, &memories))
}

fn operator_named(name: &str) -> PyResult<Operator> {
    match name {
        "sum" => Ok(Operator::Sum),
        "min" => Ok(Operator::Min),
        "max" => Ok(Operator::Max),
        _ => Err(ArgumentError::new_err(format!("the operator is {name:?}, not \"sum\", \"min\" or \"max\""))),
    }
}

#[pyfunction]
pub fn reduce(py: Python<'_>, stream: &Stream, out: &Buffer, values: &Buffer, operator: &str) -> PyResult<()> {
    let operator = operator_named(operator)?;
    with_type!(values, T => run(py, stream, [out, values], 1, |stream, all| {
        Ok(gpu_algo::reduce::<T>(stream, &all[0].cast()?, &all[1].cast()?, operator)?)
    }))
}

#[pyfunction]
pub fn argextreme(py: Python<'_>, stream: &Stream, out: &Buffer, values: &Buffer, is_max: bool) -> PyResult<()> {
    with_type!(values, T => run(py, stream, [out, values], 1, |stream, all| {
        let find = if is_max { gpu_algo::argmax::<T> } else { gpu_algo::argmin::<T> };
        Ok(find(stream, &all[0].cast()?, &all[1].cast()?)?)
    }))
}

#[pyfunction]
pub fn dot(py: Python<'_>, stream: &Stream, out: &Buffer, a: &Buffer, b: &Buffer) -> PyResult<()> {
    with_type!(a, T => run(py, stream, [out, a, b], 1, |stream, all| {
        Ok(gpu_algo::dot::<T>(stream, &all[0].cast()?, &all[1].cast()?, &all[2].cast()?)?)
    }))
}

#[pyfunction]
pub fn scan(
    py: Python<'_>,
    stream: &Stream,
    out: &Buffer,
    values: &Buffer,
    operator: &str,
    is_exclusive: bool,
) -> PyResult<()> {
    let operator = operator_named(operator)?;
    with_type!(values, T => run(py, stream, [out, values], 1, |stream, all| {
        let scan = if is_exclusive { gpu_algo::exclusive_scan::<T> } else { gpu_algo::inclusive_scan::<T> };
        Ok(scan(stream, &all[0].cast()?, &all[1].cast()?, operator)?)
    }))
}

#[pyfunction]
pub fn sort(
    py: Python<'_>,
    stream: &Stream,
    keys: &Buffer,
    values: Option<&Buffer>,
    is_descending: bool,
) -> PyResult<()> {
    let Some(values) = values else {
        return with_type!(keys, K => run(py, stream, [keys], 1, |stream, all| {
            let sort = if is_descending { gpu_algo::sort_descending::<K> } else { gpu_algo::sort::<K> };
            Ok(sort(stream, &all[0].cast()?)?)
        }));
    };
    // Values are only moved, so Python views them as unsigned integers.
    with_type!(keys, K => with_type!(values, [U32: u32, U64: u64], V => run(py, stream, [keys, values], 2, |stream, all| {
        let sort = if is_descending { gpu_algo::sort_pairs_descending::<K, V> } else { gpu_algo::sort_pairs::<K, V> };
        Ok(sort(stream, &all[0].cast()?, &all[1].cast()?)?)
    })))
}

/// `sizes` are the batch, and the rows, the columns and the depth of each product.
#[pyfunction]
pub fn matmul(
    py: Python<'_>,
    stream: &Stream,
    out: &Buffer,
    a: &Buffer,
    b: &Buffer,
    sizes: [usize; 4],
) -> PyResult<()> {
    let [batch, rows, columns, depth] = sizes;
    with_type!(a, [F32: f32, F64: f64], T => run(py, stream, [out, a, b], 1, |stream, all| {
        let product = Gemm::<T>::new(rows, columns, depth).batch(batch);
        Ok(product.run(stream, &all[0].cast()?, &all[1].cast()?, &all[2].cast()?)?)
    }))
}

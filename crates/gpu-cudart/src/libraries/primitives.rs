//! Sorts, scans and reductions of plain arrays of numbers, which Thrust and CUB hand to the kernel library.

use gpu::{GpuBuffer, ScalarType, Stream};
use gpu_algo::{Element, Operator};

use super::scalar_type;
use crate::runtime::call;
use crate::status::{Outcome, Status};

/// `primitive` in `gpu_cc/algorithms.h`.
#[derive(Clone, Copy)]
#[repr(C)]
#[allow(dead_code, reason = "the header makes them")]
enum Primitive {
    Sort,
    SortDescending,
    Sum,
    InclusiveSum,
}

/// A sort is of `data` in place, and `other` is null or has a `u32` for each key. The others put their result there.
fn run<T: Element>(stream: &Stream, primitive: Primitive, data: &GpuBuffer, other: Option<&GpuBuffer>) -> Outcome {
    let data = data.cast::<T>()?;
    match (primitive, other) {
        (Primitive::Sort, None) => gpu_algo::sort(stream, &data)?,
        (Primitive::SortDescending, None) => gpu_algo::sort_descending(stream, &data)?,
        (Primitive::Sort, Some(values)) => gpu_algo::sort_pairs(stream, &data, &values.cast::<u32>()?)?,
        (Primitive::SortDescending, Some(values)) => {
            gpu_algo::sort_pairs_descending(stream, &data, &values.cast::<u32>()?)?
        }
        (Primitive::Sum, Some(out)) => gpu_algo::reduce(stream, &out.cast()?, &data, Operator::Sum)?,
        (Primitive::InclusiveSum, Some(out)) => gpu_algo::inclusive_scan(stream, &out.cast()?, &data, Operator::Sum)?,
        (_, None) => return Err(Status::INVALID_VALUE.into()),
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_primitive(primitive: Primitive, element: i32, data: u64, count: usize, other: u64) -> Status {
    call(|runtime| {
        let element = scalar_type(element)?;
        let bytes = count.saturating_mul(element.size());
        let other_bytes = match primitive {
            Primitive::Sort | Primitive::SortDescending => count.saturating_mul(size_of::<u32>()),
            Primitive::Sum => element.size(),
            Primitive::InclusiveSum => bytes,
        };
        let data = runtime.operand(data, bytes)?;
        let other = (other != 0).then(|| runtime.operand(other, other_bytes)).transpose()?;
        let run = match element {
            ScalarType::F32 => run::<f32>,
            ScalarType::F64 => run::<f64>,
            ScalarType::I32 => run::<i32>,
            ScalarType::U32 => run::<u32>,
            ScalarType::I64 => run::<i64>,
            ScalarType::U64 => run::<u64>,
            _ => return Err(Status::NOT_SUPPORTED.into()),
        };
        run(&data.gpu().default_stream(), primitive, &data, other.as_ref())
    })
}

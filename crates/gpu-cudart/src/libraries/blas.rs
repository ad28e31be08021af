//! cuBLAS. Its header makes every call one of three: a product, a scaled sum, or a reduction of a vector.
//!
//! The kernel library takes dense matrices, so any other is copied first.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use gpu::{ByValue, GpuBuffer, ScalarType, Source, args};
use gpu_algo::{Entry, Factor, Float, Gemm, Operator};
use half::{bf16, f16};

use super::{launch, scalar_type};
use crate::runtime::{Runtime, call};
use crate::status::{Outcome, Status};
use crate::streams::StreamHandle;

static SOURCE: LazyLock<Source> =
    LazyLock::new(|| Source::new(include_str!("../../kernels/matrices.cu")).named("matrices.cu"));

/// As in matrices.cu.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Strides {
    column: i64,
    row: i64,
    matrix: i64,
    first: i64,
}

/// Matrices as `cublas_v2.h` describes them. `first` is the element that a vector with a negative stride starts at.
#[derive(Clone, Copy)]
#[repr(C)]
struct Matrices {
    address: u64,
    strides: Strides,
    element: i32,
}

/// The columns, the rows and the matrices.
type Shape = [usize; 3];

#[derive(Clone)]
struct Operand {
    buffer: GpuBuffer,
    strides: Strides,
    element: ScalarType,
}

impl Strides {
    fn dense([columns, rows, _]: Shape) -> Self {
        Self { column: 1, row: columns as i64, matrix: (columns * rows) as i64, first: 0 }
    }

    fn transposed(self) -> Self {
        Self { column: self.row, row: self.column, ..self }
    }

    fn steps(self) -> [i64; 3] {
        [self.column, self.row, self.matrix]
    }

    fn is_dense(self, shape: Shape) -> bool {
        let agrees = |((own, dense), size): ((i64, i64), usize)| size == 1 || own == dense;
        self.first == 0 && self.steps().into_iter().zip(Self::dense(shape).steps()).zip(shape).all(agrees)
    }
}

impl Operand {
    fn of(runtime: &mut Runtime, Matrices { address, strides, element }: Matrices, shape: Shape) -> Outcome<Self> {
        let reaches = strides.steps().into_iter().zip(shape).map(|(step, size)| step.saturating_mul(size as i64 - 1));
        let lowest = reaches.clone().fold(strides.first, |sum, reach| sum.saturating_add(reach.min(0)));
        let highest = reaches.fold(strides.first, |sum, reach| sum.saturating_add(reach.max(0)));
        Status::INVALID_VALUE.unless(lowest >= 0)?;
        let element = scalar_type(element)?;
        let buffer = runtime.operand(address, (highest as usize + 1).saturating_mul(element.size()))?;
        Ok(Self { buffer, strides, element })
    }

    fn blank(like: &GpuBuffer, element: ScalarType, shape: Shape) -> Outcome<Self> {
        let buffer = like.gpu().scratch(shape.into_iter().fold(element.size(), usize::saturating_mul))?;
        Ok(Self { buffer, strides: Strides::dense(shape), element })
    }

    /// `self = alpha * from + beta * self`.
    fn combine(&self, from: &Self, shape: Shape, factors: [f64; 2]) -> Outcome {
        let count = shape.into_iter().fold(1, usize::saturating_mul);
        Status::NOT_SUPPORTED.unless(count <= i32::MAX as usize)?;
        let (real, [alpha, beta]) = match self.element {
            ScalarType::F64 => ("double", factors.map(|factor| factor.to_le_bytes().to_vec())),
            ScalarType::I32 | ScalarType::I8 => ("int", factors.map(|factor| (factor as i32).to_le_bytes().to_vec())),
            _ => ("float", factors.map(|factor| (factor as f32).to_le_bytes().to_vec())),
        };
        let entry = format!("combine<{}, {}, {real}>", self.element.cpp_name(), from.element.cpp_name());
        let [columns, rows, all] = [shape[0], shape[1], count].map(|size| size as u32);
        let arguments = args![
            &self.buffer,
            self.strides,
            &from.buffer,
            from.strides,
            columns,
            rows,
            all,
            ByValue(&alpha),
            ByValue(&beta)
        ];
        // SAFETY: both operands were made for this shape.
        unsafe { launch(self.buffer.gpu(), &SOURCE, &entry, count, arguments) }
    }

    fn copied(&self, element: ScalarType, shape: Shape) -> Outcome<GpuBuffer> {
        let copy = Self::blank(&self.buffer, element, shape)?;
        copy.combine(self, shape, [1.0, 0.0]).map(|()| copy.buffer)
    }

    /// Its elements in rows, or in columns if that spares a copy, which it then says.
    fn as_factor(&self, [columns, rows, count]: Shape) -> Outcome<(GpuBuffer, bool)> {
        let count = if self.strides.matrix == 0 { 1 } else { count };
        Ok(if self.strides.is_dense([columns, rows, count]) {
            (self.buffer.clone(), false)
        } else if self.strides.transposed().is_dense([rows, columns, count]) {
            (self.buffer.clone(), true)
        } else {
            (self.copied(self.element, [columns, rows, count])?, false)
        })
    }
}

/// `c = alpha * a * b + beta * c`, where the sizes are those of `Gemm::new` and then the number of matrices.
fn multiply<T: Entry, F: Factor<T>>(
    [c, a, b]: &[Operand; 3],
    [m, n, k, count]: [usize; 4],
    factors: [f64; 2],
    number: fn(f64) -> T,
) -> Outcome {
    let (a, transposes_a) = a.as_factor([k, m, count])?;
    let (b, transposes_b) = b.as_factor([n, k, count])?;
    let mut gemm = Gemm::<T>::new(m, n, k).of::<F>().batch(count);
    gemm = if transposes_a { gemm.transpose_a() } else { gemm };
    gemm = if transposes_b { gemm.transpose_b() } else { gemm };
    let shape = [n, m, count];
    let stream = a.gpu().default_stream();
    // A 16-bit result would round its factors, and a view of one buffer may overlap another.
    let is_direct =
        c.element == T::TYPE && c.strides.is_dense(shape) && !c.buffer.overlaps(&a) && !c.buffer.overlaps(&b);
    if is_direct {
        let gemm = gemm.scale(number(factors[0]), number(factors[1]));
        return Ok(gemm.run(&stream, &c.buffer.cast()?, &a.cast()?, &b.cast()?)?);
    }
    let product = Operand::blank(&a, T::TYPE, shape)?;
    gemm.run(&stream, &product.buffer.cast()?, &a.cast()?, &b.cast()?)?;
    c.combine(&product, shape, factors)
}

fn product(runtime: &mut Runtime, [c, a, b]: [Matrices; 3], sizes: [usize; 4], factors: [f64; 2]) -> Outcome {
    use ScalarType::*;
    let [m, n, k, count] = sizes;
    if m == 0 || n == 0 || count == 0 {
        return Ok(());
    }
    let c = Operand::of(runtime, c, [n, m, count])?;
    if k == 0 || factors[0] == 0.0 {
        let zero = Operand { buffer: c.buffer.gpu().zeros(8)?, strides: Strides::zeroed(), ..c };
        return c.combine(&zero, [n, m, count], factors);
    }
    let operands = [c, Operand::of(runtime, a, [k, m, count])?, Operand::of(runtime, b, [n, k, count])?];
    let is_exact = |round: fn(f64) -> f64| factors.iter().all(|&factor| round(factor) == factor);
    match operands.each_ref().map(|operand| operand.element) {
        [F64, F64, F64] => multiply::<f64, f64>(&operands, sizes, factors, |x| x),
        [F32, F32, F32] => multiply::<f32, f32>(&operands, sizes, factors, |x| x as f32),
        [F16, F16, F16] if is_exact(|x| f16::from_f64(x).into()) => {
            multiply::<f16, f16>(&operands, sizes, factors, f16::from_f64)
        }
        [F32 | F16, F16, F16] => multiply::<f32, f16>(&operands, sizes, factors, |x| x as f32),
        [F32 | BF16, BF16, BF16] => multiply::<f32, bf16>(&operands, sizes, factors, |x| x as f32),
        [I32 | F32, I8, I8] => multiply::<i32, i8>(&operands, sizes, factors, |x| x as i32),
        types => Err(Status::NOT_SUPPORTED.because(format!("cuBLAS has no product of these types here: {types:?}"))),
    }
}

/// `reduction` in `cublas_v2.h`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
#[allow(dead_code, reason = "the header makes them")]
enum Reduction {
    Dot,
    Norm,
    SumOfMagnitudes,
    PlaceOfGreatest,
    PlaceOfLeast,
}

/// A place is counted from 1, and is an `int`.
fn reduce<T: Float>(reduction: Reduction, [out, x, y]: &[Operand; 3], len: usize) -> Outcome {
    let gpu = x.buffer.gpu();
    let stream = gpu.default_stream();
    let shape = [len, 1, 1];
    let is_as_needed = |operand: &Operand| operand.element == T::TYPE && operand.strides.is_dense(shape);
    let dense = |operand: &Operand| {
        if is_as_needed(operand) { Ok(operand.buffer.clone()) } else { operand.copied(T::TYPE, shape) }
    };
    let magnitudes = || -> Outcome<GpuBuffer<T>> {
        let copy = x.copied(T::TYPE, shape)?;
        // SAFETY: the copy is that long.
        unsafe { launch(gpu, &SOURCE, &format!("magnitudes<{}>", T::TYPE.cpp_name()), len, args![&copy, len as u32]) }?;
        Ok(copy.cast()?)
    };
    let result = Operand::blank(&x.buffer, T::TYPE, [1; 3])?;
    match reduction {
        Reduction::Dot => gpu_algo::dot(&stream, &result.buffer.cast::<T>()?, &dense(x)?.cast()?, &dense(y)?.cast()?)?,
        Reduction::Norm => gpu_algo::norm(&stream, &result.buffer.cast::<T>()?, &dense(x)?.cast()?)?,
        Reduction::SumOfMagnitudes => gpu_algo::reduce(&stream, &result.buffer.cast()?, &magnitudes()?, Operator::Sum)?,
        Reduction::PlaceOfGreatest | Reduction::PlaceOfLeast => {
            let find = if reduction == Reduction::PlaceOfLeast { gpu_algo::argmin } else { gpu_algo::argmax };
            let place = out.buffer.cast::<u32>()?;
            find(&stream, &place, &magnitudes()?)?;
            return Ok(stream.calculate(&place, &place, gpu::Arithmetic::Add, &stream.scalar(1)?)?);
        }
    }
    out.combine(&result, [1; 3], [1.0, 0.0])
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_product(
    operands: &[Matrices; 3],
    sizes: &[usize; 4],
    alpha: f64,
    beta: f64,
    stream: StreamHandle,
) -> Status {
    let (operands, sizes) = (*operands, *sizes);
    call(|runtime| runtime.submit(stream, move |runtime| product(runtime, operands, sizes, [alpha, beta])))
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_combine(
    to: Matrices,
    from: Matrices,
    columns: usize,
    rows: usize,
    alpha: f64,
    beta: f64,
    stream: StreamHandle,
) -> Status {
    let shape = [columns, rows, 1];
    let combine = move |runtime: &mut Runtime| {
        Operand::of(runtime, to, shape)?.combine(&Operand::of(runtime, from, shape)?, shape, [alpha, beta])
    };
    call(|runtime| if columns == 0 || rows == 0 { Ok(()) } else { runtime.submit(stream, combine) })
}

/// The operands are the result and the two vectors, which are not empty.
#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_reduce(
    reduction: Reduction,
    &[out, x, y]: &[Matrices; 3],
    len: usize,
    stream: StreamHandle,
) -> Status {
    let work = move |runtime: &mut Runtime| {
        let operands = [
            Operand::of(runtime, out, [1; 3])?,
            Operand::of(runtime, x, [len, 1, 1])?,
            Operand::of(runtime, y, [len, 1, 1])?,
        ];
        if operands[1].element == ScalarType::F64 {
            reduce::<f64>(reduction, &operands, len)
        } else {
            reduce::<f32>(reduction, &operands, len)
        }
    };
    call(|runtime| runtime.submit(stream, work))
}

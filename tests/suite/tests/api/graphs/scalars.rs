use std::fmt::Debug;

use anyhow::Result;
use gpu::{Arithmetic, Comparison, Error, Gpu, GpuBuffer, Scalar, Stream};

use crate::{ALL, assert_error, tests};

tests! {
    ALL => integers_calculate_as_rust_does;
    ALL => floats_calculate_as_rust_does;
    ALL => conversions_are_rusts;
}

type Rule<Operation, T, U> = (Operation, fn(T, T) -> U);

/// Checks each rule on each pair, in one graph. Results are compared as they print, so one NaN equals another.
fn check<Operation: Copy + Debug, T: Scalar + Debug, U: Scalar + Debug>(
    gpu: &Gpu,
    pairs: &[[T; 2]],
    rules: &[Rule<Operation, T, U>],
    queue: impl Fn(&Stream, &GpuBuffer<U>, &GpuBuffer<T>, Operation, &GpuBuffer<T>) -> gpu::Result<()>,
) -> Result<()> {
    let cases: Vec<_> = pairs.iter().flat_map(|pair| rules.iter().map(move |rule| (pair, rule))).collect();
    let results = gpu.zeros::<U>(cases.len() + 1)?.slice(1..)?;
    let builder = gpu.graph();
    for (index, &(&[a, b], &(operation, _))) in cases.iter().enumerate() {
        queue(&builder, &results.slice(index..=index)?, &builder.scalar(a)?, operation, &builder.scalar(b)?)?;
    }
    builder.finish()?.replay()?;
    for (result, (&[a, b], (operation, rule))) in results.to_vec()?.into_iter().zip(cases) {
        assert_eq!(format!("{result:?}"), format!("{:?}", rule(a, b)), "{operation:?} of {a:?} and {b:?}");
    }
    Ok(())
}

fn check_comparisons<T: Scalar + Debug + PartialOrd>(gpu: &Gpu, pairs: &[[T; 2]]) -> Result<()> {
    let rules: [Rule<_, T, u32>; 6] = [
        (Comparison::Less, |a, b| (a < b).into()),
        (Comparison::LessOrEqual, |a, b| (a <= b).into()),
        (Comparison::Equal, |a, b| (a == b).into()),
        (Comparison::NotEqual, |a, b| (a != b).into()),
        (Comparison::GreaterOrEqual, |a, b| (a >= b).into()),
        (Comparison::Greater, |a, b| (a > b).into()),
    ];
    check(gpu, pairs, &rules, Stream::compare)
}

fn integers_calculate_as_rust_does(gpu: Gpu) -> Result<()> {
    macro_rules! check_integers {
        ($($ty:ty),*) => {$(
            let pairs = [[7, 2], [2, 2], [<$ty>::MIN, !0], [<$ty>::MAX, 3], [5, 0], [!6, 2], [1, <$ty>::MAX]];
            let rules: [Rule<_, $ty, $ty>; 6] = [
                (Arithmetic::Add, <$ty>::wrapping_add),
                (Arithmetic::Sub, <$ty>::wrapping_sub),
                (Arithmetic::Mul, <$ty>::wrapping_mul),
                (Arithmetic::Div, |a, b| if b == 0 { 0 } else { a.wrapping_div(b) }),
                (Arithmetic::Min, Ord::min),
                (Arithmetic::Max, Ord::max),
            ];
            check(&gpu, &pairs, &rules, Stream::calculate)?;
            check_comparisons(&gpu, &pairs)?;
        )*};
    }
    check_integers!(u32, i32, u64, i64);
    let stream = gpu.default_stream();
    let pair = gpu.zeros::<u32>(2)?;
    assert_error!(stream.convert(&pair, &pair), Error::InvalidView(_), "one element");
    assert_error!(stream.sqrt(&pair, &pair), Error::InvalidInput(_), "u32");
    Ok(())
}

fn floats_calculate_as_rust_does(gpu: Gpu) -> Result<()> {
    macro_rules! check_floats {
        ($ty:ty) => {
            let (nan, infinity) = (<$ty>::NAN, <$ty>::INFINITY);
            let pairs = [[2.25, 0.5], [-1.0, -1.0], [nan, 1.0], [1.0, nan], [4.0, 0.0], [0.0, 0.0], [infinity, 2.0]];
            let rules: [Rule<_, $ty, $ty>; 6] = [
                (Arithmetic::Add, |a, b| a + b),
                (Arithmetic::Sub, |a, b| a - b),
                (Arithmetic::Mul, |a, b| a * b),
                (Arithmetic::Div, |a, b| a / b),
                (Arithmetic::Min, <$ty>::min),
                (Arithmetic::Max, <$ty>::max),
            ];
            check(&gpu, &pairs, &rules, Stream::calculate)?;
            check(&gpu, &pairs, &[("the root", |a, _| a.sqrt())], |stream, out, a, _, _| stream.sqrt(out, a))?;
            check_comparisons(&gpu, &pairs)?;
        };
    }
    check_floats!(f32);
    check_floats!(f64);
    Ok(())
}

fn conversions_are_rusts(gpu: Gpu) -> Result<()> {
    macro_rules! check_conversions {
        ($values:expr => $($to:ty),*) => {$(
            let pairs = $values.map(|value| [value; 2]);
            check(&gpu, &pairs, &[(stringify!($to), |a, _| a as $to)], |stream, out, a, _, _| stream.convert(out, a))?;
        )*};
    }
    check_conversions!([-2.7f32, 3e9, -1e30, 1e30, f32::NAN] => u32, i32, u64, i64);
    check_conversions!([-3i32, i32::MAX] => u64, f32);
    check_conversions!([u32::MAX, 1] => i64, f32);
    // Rounded to a double first, the second would be a tie.
    check_conversions!([u64::MAX, (1 << 60) + (1 << 36) + 1] => i32, f32);
    check_conversions!([0.1f64, -1e300, f64::NAN] => f32, i32);
    check_conversions!([i64::MIN, 3] => f64);
    Ok(())
}

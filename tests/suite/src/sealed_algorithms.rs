//! The algorithms that the tests run on the static backend. The build script seals just these, so a test
//! there also shows that `Kernels` lists all that an algorithm takes.

use gpu_algo::{Algorithm, Expression, Fold, Gemm, Kernels, Operator};

/// `a * x + y`, with a shift that depends on the index.
pub fn saxpy() -> Expression<f32> {
    // SAFETY: the text touches no memory.
    let expression = unsafe { Expression::new("a * x + y + shift * (i % 3)") };
    expression.value::<f32>("a").array::<u32>("x").array::<f32>("y").scalar::<f32>("shift")
}

/// The odd elements, and a product that takes each even one for 1.
pub fn odd_product() -> (Expression<u32>, Fold) {
    // SAFETY: the texts touch no memory.
    unsafe { (Expression::new("x % 2 * x").array::<u32>("x"), Fold::new("(a | 1) * (b | 1)", "1")) }
}

/// Adds them all to a list.
pub fn list(kernels: &mut Kernels) -> Result<(), Box<dyn std::error::Error>> {
    use Algorithm::*;
    let sum = Operator::Sum;
    let (odd, product) = odd_product();
    let on_floats = [
        Reduce(sum),
        Dot,
        Extent,
        ArgMin,
        Norm,
        Sort,
        Gather,
        Scatter,
        SegmentedReduce(sum),
        SegmentedScan(sum),
        Compact,
        RunLengthEncode,
        CsrFromEntries,
        BreadthFirst,
        ConjugateGradient,
    ];
    on_floats.into_iter().fold(&mut *kernels, Kernels::add::<f32>).add::<i32>(Histogram).group_by::<i32, f32>(sum);
    kernels.gemm(&Gemm::<f32>::new(1, 1, 1)).map(&saxpy())?.fold(&odd, &product)?.filter::<u32, f32>(&odd)?;
    Ok(())
}

//! The math library's errors, against the bounds that CUDA documents. `--nocapture` prints them.

use anyhow::{Result, bail, ensure};
use gpu::{Backend, Gpu, Launch, Source, args};
use libtest_mimic::Arguments;

const KERNEL: &str = include_str!("../kernels/math.cu");
const REFERENCE: &str = include_str!("../kernels/math_reference.cu");
/// A small block keeps the vector route's code short, and so its compile.
const BLOCK: usize = 16;

/// A function of `kernels/math.cu`, CUDA's bounds for float and double, and where most of its arguments lie.
struct Function {
    name: &'static str,
    bounds: [u64; 2],
    ranges: [(f64, f64); 2],
}

const fn function(name: &'static str, bounds: [u64; 2], low: f64, high: f64) -> Function {
    Function { name, bounds, ranges: [(low, high); 2] }
}

/// One whose results fill the type's range, with the greatest useful argument for each type.
const fn growing(name: &'static str, bounds: [u64; 2], float: f64, double: f64) -> Function {
    Function { name, bounds, ranges: [(-float, float), (-double, double)] }
}

const FUNCTIONS: &[Function] = &[
    growing("exp", [2, 1], 105.0, 750.0),
    growing("exp2", [2, 1], 151.0, 1080.0),
    growing("exp10", [2, 1], 46.0, 325.0),
    growing("expm1", [1, 1], 90.0, 711.0),
    function("log", [1, 1], 0.0, 4.0),
    function("log2", [1, 1], 0.0, 4.0),
    function("log10", [2, 1], 0.0, 4.0),
    function("log1p", [1, 1], -1.0, 4.0),
    function("pow", [4, 2], 0.0, 8.0),
    growing("sin", [2, 2], 2e4, 2e6),
    growing("cos", [2, 2], 2e4, 2e6),
    growing("tan", [4, 2], 2e4, 2e6),
    function("sinpi", [1, 2], -9.0, 9.0),
    function("cospi", [1, 2], -9.0, 9.0),
    function("asin", [2, 2], -1.0, 1.0),
    function("acos", [2, 2], -1.0, 1.0),
    function("atan", [2, 2], -4.0, 4.0),
    function("atan2", [3, 2], -4.0, 4.0),
    growing("sinh", [3, 2], 90.0, 711.0),
    growing("cosh", [2, 1], 90.0, 711.0),
    growing("tanh", [2, 1], 10.0, 20.0),
    function("asinh", [3, 3], -9.0, 9.0),
    function("acosh", [4, 3], 1.0, 9.0),
    function("atanh", [3, 2], -1.0, 1.0),
    function("rsqrt", [2, 1], 0.0, 9.0),
    function("cbrt", [1, 1], -9.0, 9.0),
    function("rcbrt", [1, 1], -9.0, 9.0),
    function("hypot", [3, 2], -9.0, 9.0),
    function("rhypot", [2, 1], -9.0, 9.0),
    function("norm3d", [3, 2], -9.0, 9.0),
    growing("erf", [2, 2], 4.5, 6.5),
    growing("erfc", [4, 5], 11.0, 28.0),
    growing("erfcx", [4, 4], 11.0, 28.0),
    function("erfinv", [2, 5], -1.0, 1.0),
    function("erfcinv", [4, 6], 0.0, 2.0),
    growing("normcdf", [5, 5], 15.0, 39.0),
    function("normcdfinv", [5, 8], 0.0, 1.0),
    function("lgamma", [6, 4], -50.0, 50.0),
    growing("tgamma", [5, 10], 45.0, 190.0),
    function("fmod", [0, 0], -99.0, 99.0),
    function("remainder", [0, 0], -99.0, 99.0),
    function("round", [0, 0], -9.0, 9.0),
    function("logb", [0, 0], -9.0, 9.0),
    growing("ldexp", [0, 0], 160.0, 1100.0),
    function("div_rn", [0, 0], -9.0, 9.0),
    function("sqrt_rn", [0, 0], 0.0, 9.0),
    function("fma_rz", [0, 0], -9.0, 9.0),
];

trait Float: bytemuck::Pod + Into<f64> + Send + Sync {
    const NAME: &str;
    /// Its place in a [`Function`]'s arrays.
    const COLUMN: usize;
    /// The least subnormal, the least normal and the greatest number.
    const LIMITS: [f64; 3];
    fn nearest(value: f64) -> Self;
    fn from_random_bits(bits: u64) -> Self;
    /// Its place among all the type's values, in order.
    fn rank(self) -> i128;
}

macro_rules! float {
    ($type:ty, $name:literal, $column:literal) => {
        impl Float for $type {
            const NAME: &str = $name;
            const COLUMN: usize = $column;
            const LIMITS: [f64; 3] = [Self::from_bits(1) as f64, Self::MIN_POSITIVE as f64, Self::MAX as f64];
            fn nearest(value: f64) -> Self {
                value as Self
            }
            fn from_random_bits(bits: u64) -> Self {
                Some(Self::from_bits(bits as _)).filter(|value| !value.is_nan()).unwrap_or(Self::NAN)
            }
            fn rank(self) -> i128 {
                i128::from(self.abs().to_bits()) * if self < 0.0 { -1 } else { 1 }
            }
        }
    };
}
float!(f32, "float", 0);
float!(f64, "double", 1);

/// Every pair of some special values, and then random arguments of several kinds.
fn arguments<T: Float>(function: &Function, count: usize) -> Vec<(T, T)> {
    let sizes = [0.0, 1e-20, 0.5, 1.0, 1.5, 2.0, 3.0, 8.0, 1000.0, 1e10, f64::INFINITY, f64::NAN];
    let special: Vec<_> = sizes.into_iter().chain(T::LIMITS).flat_map(|size| [size, -size]).map(T::nearest).collect();
    let (low, high) = function.ranges[T::COLUMN];
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = || {
        let unit = random.f64();
        let sign = if random.bool() { 1.0 } else { -1.0 };
        match random.u8(..8) {
            0 => T::from_random_bits(random.u64(..)),
            1 => T::nearest(sign * (50.0 * unit - 30.0).exp2()),
            2 => T::nearest(4.0 * unit - 2.0),
            3 => T::nearest(sign + random.f64().mul_add(2.0, -1.0) * (-24.0 * unit).exp2()),
            4 if high > 1e4 => T::nearest((unit * high).round() * std::f64::consts::FRAC_PI_2),
            _ => T::nearest(low + (high - low) * unit),
        }
    };
    let drawn = (0..).map(|index| {
        let x = draw();
        let y = draw();
        // A power is hardest where its result is near an end of the range.
        let steep = (y.into() % 1.0) * T::LIMITS[2].ln() / x.into().abs().ln();
        (x, if function.name == "pow" && index % 2 == 0 { T::nearest(steep) } else { y })
    });
    special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y))).chain(drawn).take(count).collect()
}

fn compile(gpu: &Gpu, text: &str, entry: &str) -> gpu::Result<gpu::GpuKernel> {
    let names: Vec<_> = FUNCTIONS.iter().map(|function| function.name).collect();
    let source = Source::new(text).header("math.cu", KERNEL).define("FUNCTIONS", names.join(","));
    // SAFETY: the source is this test's own.
    unsafe { gpu.compile(source, entry) }
}

/// Opens the device under test and the CPU that judges it.
fn open<T: Float>(backend: Backend) -> gpu::Result<(Gpu, Gpu)> {
    let gpu = gpu_suite::open(backend)?;
    let judge = gpu_suite::open(Backend::Cpu)?;
    if T::COLUMN == 1 {
        let digits = judge.zeros::<i32>(1)?;
        // SAFETY: the kernel writes one integer.
        unsafe { compile(&judge, REFERENCE, "reference_digits")?.launch(Launch::new(1, 1), args![&digits])? };
        if digits.to_vec()?[0] < 64 {
            return Err(gpu::Error::Unavailable { backend, reason: "long double is no wider than double".into() });
        }
    }
    Ok((gpu, judge))
}

fn errors_are_within_bounds<T: Float>((gpu, judge): (Gpu, Gpu)) -> Result<()> {
    let count = std::env::var("GPU_TEST_MATH_SAMPLES").map_or(Ok(4096), |text| text.parse())?;
    let count = usize::next_multiple_of(count, BLOCK);
    let (xs, ys): (Vec<T>, Vec<T>) = FUNCTIONS.iter().flat_map(|function| arguments::<T>(function, count)).unzip();
    let shape = Launch::new(((count / BLOCK) as u32, FUNCTIONS.len() as u32), BLOCK as u32);

    let evaluate = compile(&gpu, KERNEL, &format!("evaluate<{}>", T::NAME))?;
    ensure!(evaluate.module().route() != "shim", "the shim route would measure the host's library");
    let reference = compile(&judge, REFERENCE, &format!("judge<{}>", T::NAME))?;
    let got = gpu.zeros::<T>(xs.len())?;
    let nearest = judge.zeros::<T>(xs.len())?;
    let excess = judge.zeros::<f64>(xs.len())?;
    // SAFETY: every buffer has an element for each thread.
    unsafe {
        evaluate.launch(shape, args![&gpu.upload(&xs)?, &gpu.upload(&ys)?, &got])?;
        reference.launch(shape, args![&judge.upload(&xs)?, &judge.upload(&ys)?, &nearest, &excess])?;
    }
    let got = got.to_vec()?;
    let nearest = nearest.to_vec()?;
    let excess = excess.to_vec()?;

    let mut failures = Vec::new();
    for (row, function) in FUNCTIONS.iter().enumerate() {
        let mut worst = 0f64;
        let mut wrong = Vec::new();
        for i in row * count..(row + 1) * count {
            let [x, y, ours, wanted] = [xs[i], ys[i], got[i], nearest[i]].map(Into::<f64>::into);
            // CUDA states no bound among the zeros of lgamma.
            let unbounded = function.name == "lgamma" && ([-10.001, -23.0001][T::COLUMN]..-2.2637).contains(&x);
            if unbounded || (ours.is_nan() && wanted.is_nan()) {
                continue;
            }
            let steps = got[i].rank() - nearest[i].rank();
            let is_special = !ours.is_finite() || !wanted.is_finite() || (wanted == 0.0 && excess[i] == 0.0);
            let bound = if is_special { 0 } else { function.bounds[T::COLUMN] };
            if steps.unsigned_abs() > bound.into() || ours.is_sign_negative() != wanted.is_sign_negative() {
                wrong.push(format!("{}({x:e}, {y:e}) is {ours:e}, not {wanted:e}", function.name));
            } else {
                worst = worst.max((steps as f64 - excess[i]).abs());
            }
        }
        println!("{} {} {}: {worst:.2} ULP", gpu.info().backend, T::NAME, function.name);
        failures.extend(wrong.first().map(|first| format!("{first}, and {} more", wrong.len() - 1)));
    }
    if !failures.is_empty() {
        bail!("{}", failures.join("\n"));
    }
    Ok(())
}

fn trial<T: Float>(backend: Backend) -> libtest_mimic::Trial {
    let name = format!("{}_errors_are_within_bounds", T::NAME);
    gpu_suite::trial_needing(backend.name(), &name, move || open::<T>(backend), errors_are_within_bounds::<T>)
}

fn main() {
    let trials = [Backend::Cpu, Backend::Wgsl].into_iter().flat_map(|on| [trial::<f32>(on), trial::<f64>(on)]);
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

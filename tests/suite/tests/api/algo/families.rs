use anyhow::Result;
use gpu::{Backend, Error, Gpu, Input};
use gpu_algo::*;
use gpu_suite::sealed_algorithms::{odd_product, saxpy};

use super::{Sample, Trial, for_types, is_thorough, operators};
use crate::{ALL, COMPILING, assert_error, tests};

tests! {
    ALL => reductions_agree;
    ALL => float_reductions_repeat_and_survive_extremes;
    ALL => scans_agree;
    ALL => sorts_agree;
    ALL => gathers_and_scatters_agree_and_check_their_indices;
    ALL => segments_agree_and_check_their_offsets;
    ALL => expressions_agree;
    COMPILING => wrong_expressions_are_refused;
    ALL => matrix_products_agree;
    ALL => wrong_lengths_and_overlaps_are_refused;
}

/// Enough that a block takes several tiles, and the CPU's scan several rounds.
pub const MANY: usize = 1_100_003;

fn reductions_agree(gpu: Gpu) -> Result<()> {
    fn check<T: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        for len in trial.lengths().into_iter().chain([MANY]) {
            let xs = trial.values(len, T::small);
            let mut ys = trial.values(len, T::small);
            let x = trial.view(&xs)?;
            let out = trial.room(1)?;
            let pair = trial.room(2)?;
            let index = trial.room(1)?;
            for operator in operators(&trial.gpu) {
                trial.run(|stream| reduce(stream, &out, &x, operator))?;
                out.holds(&[xs.iter().fold(T::identity(operator), |total, &x| total.combine(x, operator))])?;
            }
            let y = trial.view(&ys)?;
            trial.run(|stream| dot(stream, &out, &x, &y))?;
            out.holds(&[xs.iter().zip(&ys).fold(T::of(0), |total, (&x, &y)| total.plus(x.times(y)))])?;

            // Each extreme comes twice, so the first has to be found.
            for extreme in [-9, 9, -9, 9].into_iter().filter(|_| len > 0) {
                ys[trial.random.usize(..len)] = T::of(extreme);
            }
            y.write(&ys)?;
            let extremes = [Operator::Min, Operator::Max]
                .map(|operator| ys.iter().fold(T::identity(operator), |best, &y| best.combine(y, operator)));
            let [least, most] =
                extremes.map(|extreme| ys.iter().position(|&y| y == extreme).map_or(u32::MAX, |at| at as u32));
            trial.run(|stream| extent(stream, &pair, &y).and(argmin(stream, &index, &y)))?;
            pair.holds(&extremes).and(index.holds(&[least]))?;
            if is_thorough(&trial.gpu) {
                trial.run(|stream| argmax(stream, &index, &y))?;
                index.holds(&[most])?;
            }
        }
        Ok(())
    }
    for_types!(gpu, check(): f32, u32, i32, u64, i64, f64);
    Ok(())
}

fn float_reductions_repeat_and_survive_extremes(gpu: Gpu) -> Result<()> {
    let mut trial = Trial::new(&gpu)?;
    let out = gpu.zeros::<f32>(2)?;
    let index = gpu.zeros(1)?;
    let xs = trial.values(MANY, |random| random.f32() - 0.25);
    let x = gpu.upload(&xs)?;
    let first = out.slice(..1)?;
    let sums = (0..4)
        .map(|_| trial.run(|stream| reduce(stream, &first, &x, Operator::Sum)).and_then(|()| Ok(first.to_vec()?[0])))
        .collect::<Result<Vec<_>>>()?;
    let exact: f64 = xs.iter().copied().map(f64::from).sum();
    assert!(
        sums.iter().all(|sum| sum.to_bits() == sums[0].to_bits()) && (f64::from(sums[0]) / exact - 1.0).abs() < 1e-5,
        "{sums:?} for {exact}"
    );

    let stream = gpu.default_stream();
    for scale in [1.0, 1e30, 1e-30, 1e14, 1e-19, 0.0] {
        let scaled: Vec<_> = xs[..5000].iter().map(|x| x * scale).collect();
        let exact = scaled.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
        norm(&stream, &first, &gpu.upload(&scaled)?)?;
        assert!((f64::from(first.to_vec()?[0]) - exact).abs() <= 1e-5 * exact, "{:?} for {exact}", first.to_vec()?);
    }
    let holes = gpu.upload(&[f32::NAN, 2.0, f32::NEG_INFINITY, f32::NAN, -1.0])?;
    extent(&stream, &out, &holes).and(argmin(&stream, &index, &holes))?;
    assert_eq!((out.to_vec()?, index.to_vec()?), (vec![f32::NEG_INFINITY, 2.0], vec![2]));
    norm(&stream, &first, &holes).and(argmin(&stream, &index, &holes.slice(..1)?))?;
    assert!(first.to_vec()?[0].is_nan() && index.to_vec()? == [u32::MAX]);
    Ok(())
}

/// The inclusive and the exclusive scan.
fn scanned<T: Sample>(values: &[T], operator: Operator) -> [Vec<T>; 2] {
    let mut totals = vec![T::identity(operator)];
    for &value in values {
        totals.push(totals[totals.len() - 1].combine(value, operator));
    }
    [totals[1..].to_vec(), totals[..values.len()].to_vec()]
}

fn scans_agree(gpu: Gpu) -> Result<()> {
    fn check<T: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        for operator in operators(&trial.gpu) {
            for len in trial.lengths().into_iter().chain([MANY]) {
                let xs = trial.values(len, |random| {
                    if operator == Operator::Sum { T::small(random) } else { T::of(random.i64(..) >> 40) }
                });
                let x = trial.view(&xs)?;
                let out = trial.room(len)?;
                let [inclusive, exclusive] = scanned(&xs, operator);
                trial.run(|stream| {
                    inclusive_scan(stream, &out, &x, operator).and(exclusive_scan(stream, &x, &x, operator))
                })?;
                out.holds(&inclusive).and(x.holds(&exclusive))?;
            }
        }
        Ok(())
    }
    for_types!(gpu, check(): u32, i32, f32, u64, i64, f64);
    Ok(())
}

fn sorts_agree(gpu: Gpu) -> Result<()> {
    fn check<K: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        let more = is_thorough(&trial.gpu).then_some(MANY);
        for len in
            trial.lengths().into_iter().filter(|&len| more.is_some() || len < 2000 || len % 65536 == 1).chain(more)
        {
            // Any bits, or few distinct keys, so that the order of equal ones shows.
            let mask = [u64::MAX, 0x8000_0100_8000_0003][trial.random.usize(..2)];
            let mut keys: Vec<K> = trial.values(len, |random| {
                bytemuck::pod_read_unaligned(&(random.u64(..) & mask).to_le_bytes()[..size_of::<K>()])
            });
            let descends = trial.random.bool();
            let mut places = Vec::from_iter(0..len as u32);
            let alone = trial.view(&keys)?;
            let paired = trial.view(&keys)?;
            let values = trial.view(&places)?;
            trial.run(|stream| match descends {
                true => sort_descending(stream, &alone).and(sort_pairs_descending(stream, &paired, &values)),
                false => sort(stream, &alone).and(sort_pairs(stream, &paired, &values)),
            })?;
            let order = |a: &K, b: &K| if descends { b.order(a) } else { a.order(b) };
            places.sort_by(|&a, &b| order(&keys[a as usize], &keys[b as usize]));
            keys = places.iter().map(|&place| keys[place as usize]).collect();
            alone.holds(&keys).and(paired.holds(&keys)).and(values.holds(&places))?;
        }
        Ok(())
    }
    // Types of one width share their kernels.
    for_types!(gpu, check(): f32, u32, i32, u64, i64, f64);
    Ok(())
}

fn gathers_and_scatters_agree_and_check_their_indices(gpu: Gpu) -> Result<()> {
    fn check<T: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        for len in trial.lengths() {
            let xs = trial.values(len, |random| T::of(random.i64(..)));
            let mut places = Vec::from_iter(0..len as u32);
            trial.random.shuffle(&mut places);
            let x = trial.view(&xs)?;
            let indices = trial.view(&places)?;
            let gathered = trial.room(len)?;
            let back = trial.room(len)?;
            trial.run(|stream| {
                gather(stream, &gathered, &x, &indices).and(scatter(stream, &back, &gathered, &indices))
            })?;
            gathered.holds(&places.iter().map(|&place| xs[place as usize]).collect::<Vec<_>>()).and(back.holds(&xs))?;
        }
        let x = trial.view(&[T::of(1), T::of(2), T::of(3)])?;
        let out = trial.room(3)?;
        let indices = trial.view(&[1, 3, u32::MAX])?;
        trial.run(|stream| scatter(stream, &out, &x, &indices))?;
        assert_error!(out.to_vec(), Error::Fault { sticky: false, .. }, "scatter", "3 places");
        out.holds(&[77, 1, 77].map(T::of))?;
        trial.run(|stream| gather(stream, &out, &x, &indices))?;
        assert_error!(out.to_vec(), Error::Fault { sticky: false, .. }, "gather", "3 values");
        out.holds(&[2, 0, 0].map(T::of))
    }
    for_types!(gpu, check(): i32, f64);
    Ok(())
}

fn segments_agree_and_check_their_offsets(gpu: Gpu) -> Result<()> {
    fn check<T: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        for operator in operators(&trial.gpu) {
            for len in trial.lengths().into_iter().filter(|len| len % 2 == 1 || *len == 0) {
                let xs = trial.values(len, T::small);
                let ends = trial.offsets(len);
                let scans: Vec<_> =
                    ends.windows(2).map(|ends| scanned(&xs[ends[0] as usize..ends[1] as usize], operator)).collect();
                let x = trial.view(&xs)?;
                let offsets = trial.view(&ends)?;
                let totals = trial.room(scans.len())?;
                let out = trial.room(len)?;
                trial.run(|stream| {
                    segmented_reduce(stream, &totals, &x, &offsets, operator)?;
                    segmented_inclusive_scan(stream, &out, &x, &offsets, operator)?;
                    segmented_exclusive_scan(stream, &x, &x, &offsets, operator)
                })?;
                totals.holds(
                    &scans
                        .iter()
                        .map(|[scan, _]| scan.last().copied().unwrap_or(T::identity(operator)))
                        .collect::<Vec<_>>(),
                )?;
                let joined = |kind: usize| scans.iter().flat_map(|scans| scans[kind].clone()).collect::<Vec<_>>();
                out.holds(&joined(0)).and(x.holds(&joined(1)))?;
            }
        }
        let zeros = vec![T::of(0); 40_000];
        let noise = trial.values(9000, |random| random.u32(..) >> random.u32(..32));
        for ends in [&[1, 40_000][..], &[0, 5, 4, 40_000], &[0, 39_999], &[0, u32::MAX, 40_000], &noise] {
            let x = trial.view(&zeros)?;
            let offsets = trial.view(ends)?;
            let totals = trial.view(&vec![T::of(0); ends.len() - 1])?;
            trial.run(|stream| segmented_reduce(stream, &totals, &x, &offsets, Operator::Sum))?;
            assert_error!(totals.to_vec(), Error::Fault { sticky: false, .. }, "offsets", "40000 values");
            trial.run(|stream| segmented_inclusive_scan(stream, &x, &x, &offsets, Operator::Sum))?;
            assert_error!(x.to_vec(), Error::Fault { sticky: false, .. }, "offsets");
            // The results are unspecified, but what is around them is not.
            totals.holds(&totals.to_vec()?).and(x.holds(&zeros))?;
        }
        Ok(())
    }
    for_types!(gpu, check(): f32, u32, i32, i64, f64);
    Ok(())
}

fn expressions_agree(gpu: Gpu) -> Result<()> {
    let mut trial = Trial::new(&gpu)?;
    let saxpy = saxpy();
    let (odd, product) = odd_product();
    for len in trial.lengths() {
        let xs = trial.values(len, |random| random.u32(..100));
        let ys = trial.values(len, f32::small);
        let x = trial.view(&xs)?;
        let y = trial.view(&ys)?;
        let shift = trial.view(&[0.5f32])?;
        let total = trial.room(1)?;
        let kept = trial.room(len)?;
        let count = trial.room(1)?;
        trial.run(|stream| {
            saxpy.map(stream, &y, &[&Input::new(2f32), &*x, &*y, &*shift])?;
            odd.fold(stream, &total, &product, &[&*x])?;
            odd.filter(stream, &kept, &count, &y, &[&*x])
        })?;
        let ys: Vec<_> =
            xs.iter().zip(&ys).enumerate().map(|(i, (&x, y))| 2.0 * x as f32 + y + 0.5 * (i % 3) as f32).collect();
        y.holds(&ys).and(total.holds(&[xs.iter().fold(1u32, |total, &x| total.wrapping_mul((x % 2 * x) | 1))]))?;
        let mut odd_ones: Vec<_> = xs.iter().zip(ys).filter(|(x, _)| *x % 2 == 1).map(|(_, y)| y).collect();
        count.holds(&[odd_ones.len() as u32])?;
        odd_ones.resize(len, 77.0);
        kept.holds(&odd_ones)?;
    }
    Ok(())
}

fn wrong_expressions_are_refused(gpu: Gpu) -> Result<()> {
    let stream = gpu.default_stream();
    let x = gpu.upload(&[3f32, -4.0])?;
    let n = gpu.zeros::<u32>(2)?;
    let out = gpu.zeros::<f32>(1)?;
    // SAFETY: no text touches memory.
    let of_x = |text| unsafe { Expression::<f32>::new(text) }.array::<f32>("x");
    of_x("fabsf(x) // the size\n * 2").reduce(&stream, &out, Operator::Max, &[&x])?;
    assert_eq!(out.to_vec()?, [8.0]);
    assert_error!(of_x("x +\nnonsense").map(&stream, &x, &[&x]), Error::Compile { .. }, "expression:2", "nonsense");
    assert_error!(of_x("x").map(&stream, &x, &[]), Error::InvalidInput(_), "1 operands");
    assert_error!(of_x("x").map(&stream, &x, &[&n]), Error::InvalidInput(_), "`x` is a buffer of float", "unsigned");
    assert_error!(of_x("x").map(&stream, &x, &[&1f32]), Error::InvalidInput(_), "got a value");
    assert_error!(of_x("x").map(&stream, &out, &[&x]), Error::InvalidInput(_), "`x` has 2 elements");
    assert_error!(
        of_x("x").scalar::<f32>("s").map(&stream, &x, &[&x, &x.slice(1..)?]),
        Error::InvalidInput(_),
        "overlaps `s`"
    );
    assert_error!(
        of_x("x").value::<f32>("y = 1; int z").map(&stream, &x, &[&x, &1f32]),
        Error::InvalidInput(_),
        "cannot name"
    );
    Ok(())
}

fn matrix_products_agree(gpu: Gpu) -> Result<()> {
    fn check<T: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        let mut shapes = vec![
            [1, 1, 1, 1],
            [5, 7, 0, 2],
            [0, 3, 2, 1],
            [68, 64, 20, 2],
            [65, 67, 17, 1],
            [7, 3, 1030, 3],
            [2, 2, 2, 0],
        ];
        shapes.extend(
            super::is_real_gpu(&trial.gpu).then_some([[132, 260, 36, 20], [129, 131, 9, 30]]).into_iter().flatten(),
        );
        // A GPU has a kernel for each way.
        let is_full = is_thorough(&trial.gpu) || trial.gpu.info().backend != Backend::Wgsl;
        for ([m, n, k, batch], way) in shapes
            .into_iter()
            .flat_map(|shape| (0..4).map(move |way| (shape, way)))
            .filter(|(_, way)| is_full || way % 3 == 0)
        {
            let [transposes_a, transposes_b] = [way & 1 != 0, way & 2 != 0];
            let has_epilogue = way % 3 == 0;
            let [a_count, b_count] = [(); 2].map(|()| if trial.random.bool() { batch } else { 1 });
            let [a, b, mut c, bias] =
                [a_count * m * k, b_count * k * n, batch * m * n, n].map(|len| trial.values(len, T::small));
            let mut gemm = Gemm::new(m, n, k).batch(batch);
            gemm = if transposes_a { gemm.transpose_a() } else { gemm };
            gemm = if transposes_b { gemm.transpose_b() } else { gemm };
            gemm = if has_epilogue {
                gemm.scale(T::of(2), T::of(3)).bias(&*trial.view(&bias)?).activation(Activation::Relu)
            } else {
                gemm
            };
            let out = trial.view(&c)?;
            let aligned = trial.gpu.upload(&c)?;
            let operands = [trial.gpu.upload(&a)?, trial.gpu.upload(&b)?];
            let [a_view, b_view] = [trial.view(&a)?, trial.view(&b)?];
            trial.run(|stream| {
                gemm.run(stream, &out, &a_view, &b_view).and(gemm.run(stream, &aligned, &operands[0], &operands[1]))
            })?;
            for (index, element) in c.iter_mut().enumerate() {
                let matrix = index / n / m;
                let row = index / n % m;
                let column = index % n;
                let from_a =
                    |level| a[matrix % a_count * m * k + if transposes_a { level * m + row } else { row * k + level }];
                let from_b = |level| {
                    b[matrix % b_count * k * n + if transposes_b { column * k + level } else { level * n + column }]
                };
                let sum = (0..k).fold(T::of(0), |sum, level| sum.plus(from_a(level).times(from_b(level))));
                let full = sum
                    .times(T::of(2))
                    .plus(element.times(T::of(3)))
                    .plus(bias[column])
                    .combine(T::of(0), Operator::Max);
                *element = if has_epilogue { full } else { sum };
            }
            out.holds(&c)?;
            assert!(aligned.to_vec()? == c, "{m} by {n} by {k}, aligned");
        }
        Ok(())
    }
    for_types!(gpu, check(): f32, i32, u64, f64);

    let c = gpu.upload(&[f32::NAN; 3])?;
    let x = gpu.upload(&[-1f32, 0.5, 60.0])?;
    let one = gpu.upload(&[1f32])?;
    let known = [
        (Activation::Gelu, [-0.158_655_25, 0.345_731_23, 60.0]),
        (Activation::Sigmoid, [0.268_941_43, 0.622_459_35, 1.0]),
        (Activation::Tanh, [-0.761_594_2, 0.462_117_17, 1.0]),
    ];
    for (activation, expected) in
        known.into_iter().take(if gpu.info().backend == Backend::Wgsl && !is_thorough(&gpu) { 1 } else { 3 })
    {
        Gemm::new(3, 1, 1).activation(activation).run(&gpu.default_stream(), &c, &x, &one)?;
        assert!(
            c.to_vec()?.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6),
            "{activation:?}: {:?}",
            c.to_vec()?
        );
    }
    Ok(())
}

fn wrong_lengths_and_overlaps_are_refused(gpu: Gpu) -> Result<()> {
    let stream = gpu.default_stream();
    let x = gpu.zeros::<u32>(8)?;
    let front = x.slice(..4)?;
    let middle = x.slice(2..6)?;
    let back = x.slice(4..)?;
    let one = gpu.zeros(1)?;
    assert_error!(
        reduce(&stream, &front, &back, Operator::Sum),
        Error::InvalidInput(_),
        "`out` has 4 elements, and needs 1"
    );
    assert_error!(dot(&stream, &one, &x, &back), Error::InvalidInput(_), "`b` has 4");
    assert_error!(
        inclusive_scan(&stream, &front, &middle, Operator::Sum),
        Error::InvalidInput(_),
        "`out` overlaps `values`"
    );
    assert_error!(sort_pairs(&stream, &front, &middle), Error::InvalidInput(_), "`keys` overlaps `values`");
    assert_error!(gather(&stream, &front, &x, &back), Error::InvalidInput(_), "overlaps");
    assert_error!(
        segmented_reduce(&stream, &one, &front, &back, Operator::Sum),
        Error::InvalidInput(_),
        "`offsets` has 4"
    );
    assert_error!(
        segmented_inclusive_scan(&stream, &front, &front, &x.slice(..0)?, Operator::Sum),
        Error::InvalidInput(_),
        "empty"
    );
    assert_error!(histogram(&stream, &one, &x, 3..3), Error::InvalidInput(_), "not empty");
    assert_error!(histogram(&stream, &one, &x.cast()?, 0.0..f32::INFINITY), Error::InvalidInput(_), "finite");
    assert_error!(
        Gemm::new(1, 1, 3).run(&stream, &one, &front, &back),
        Error::InvalidInput(_),
        "`a` has 4 elements, and needs 3"
    );
    assert_error!(Gemm::new(1, 1, usize::MAX).run(&stream, &one, &front, &back), Error::InvalidInput(_), "limit");
    assert_error!(
        Gemm::new(1, 1, 4).activation(Activation::Gelu).run(&stream, &one, &front, &back),
        Error::InvalidInput(_),
        "floats"
    );
    Ok(())
}

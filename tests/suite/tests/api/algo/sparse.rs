use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use gpu::{Error, Gpu};
use gpu_algo::*;

use super::{Sample, Trial, for_types};
use crate::{ALL, assert_error, tests};

tests! {
    ALL => sparse_products_agree_however_uneven_the_rows;
    ALL => entries_become_sorted_rows_with_duplicates_summed;
    crate::COMPILING => a_matrix_that_a_graph_never_made_stays_in_its_buffers;
    ALL => searches_agree;
    ALL => conjugate_gradient_converges_or_says_why_not;
}

fn sparse_products_agree_however_uneven_the_rows(gpu: Gpu) -> Result<()> {
    fn check<T: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        for len in trial.lengths().into_iter().filter(|len| len % 2 == 0) {
            let width = trial.random.usize(1..3000);
            let ends = trial.offsets(len);
            let places = trial.values(len, |random| random.u32(..width as u32));
            let entries = trial.values(len, T::small);
            let xs = trial.values(width, T::small);
            let offsets = trial.view(&ends)?;
            let columns = trial.view(&places)?;
            let values = trial.view(&entries)?;
            let x = trial.view(&xs)?;
            let y = trial.room(ends.len() - 1)?;
            let matrix = trial.run(|stream| Csr::new(stream, width, &offsets, &columns, &values))?;
            // The matrix has its own copy.
            columns.fill(u32::MAX)?;
            trial.run(|stream| matrix.multiply(stream, &y, &x))?;
            let row = |ends: &[u32]| {
                (ends[0] as usize..ends[1] as usize)
                    .fold(T::of(0), |sum, at| sum.plus(entries[at].times(xs[places[at] as usize])))
            };
            y.holds(&ends.windows(2).map(row).collect::<Vec<_>>())?;
        }
        for (ends, places, problem) in [([0, 1, 2], [0, 1 << 30], "column"), ([0, 1 << 30, 2], [0, 1], "offsets")] {
            let offsets = trial.view(&ends)?;
            let columns = trial.view(&places)?;
            let x = trial.room::<T>(2)?;
            let y = trial.room(2)?;
            trial.run(|stream| Csr::new(stream, 2, &offsets, &columns, &x)?.multiply(stream, &y, &x))?;
            assert_error!(y.to_vec(), Error::Fault { sticky: false, .. }, problem);
        }
        Ok(())
    }
    for_types!(gpu, check(): f32, u32, i32, i64, f64);
    Ok(())
}

fn entries_become_sorted_rows_with_duplicates_summed(gpu: Gpu) -> Result<()> {
    fn check<T: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        for (len, height, width) in [(0, 0, 0), (0, 3, 2), (9, 1, 1), (5000, 60, 33), (3000, 70_000, 4_000_000_000u32)]
        {
            let down = trial.values(len, |random| random.u32(..height));
            let across = trial.values(len, |random| random.u32(..width));
            let entries = trial.values(len, T::small);
            let mut sums = BTreeMap::new();
            let rows = trial.view(&down)?;
            let columns = trial.view(&across)?;
            let values = trial.view(&entries)?;
            let matrix = trial
                .run(|stream| Csr::from_entries(stream, [height as usize, width as usize], &rows, &columns, &values))?;
            for (place, &value) in down.into_iter().zip(across).zip(&entries) {
                sums.entry(place).and_modify(|sum: &mut T| *sum = sum.plus(value)).or_insert(value);
            }
            let [offsets, columns] = matrix.structure(&trial.stream)?.map(|part| part.to_vec());
            let values = matrix.values().to_vec()?;
            let offsets = offsets?;
            let columns = columns?;
            let places = (0..)
                .zip(offsets.windows(2))
                .flat_map(|(row, ends)| (ends[0]..ends[1]).map(move |at| (row, at as usize)));
            assert!(places.map(|(row, at)| ((row, columns[at]), values[at])).eq(sums), "{len} in {height} by {width}");
        }
        let places = trial.view(&[0, 2])?;
        let values = trial.room::<T>(2)?;
        let matrix = trial.run(|stream| Csr::from_entries(stream, [3, 2], &places, &places, &values))?;
        assert_error!(matrix.values().to_vec(), Error::Fault { sticky: false, .. }, "outside the matrix of 3 by 2");
        assert_error!(
            Csr::from_entries(&trial.stream, [3, 0], &places, &places, &values),
            Error::InvalidInput(_),
            "no entries"
        );
        Ok(())
    }
    for_types!(gpu, check(): f32, i64);
    Ok(())
}

fn a_matrix_that_a_graph_never_made_stays_in_its_buffers(gpu: Gpu) -> Result<()> {
    const SIDE: usize = 2000;
    let ends = Vec::from_iter(0..=SIDE as u32);
    let offsets = gpu.upload(&ends)?;
    let columns = gpu.upload(&ends[..SIDE])?;
    let ones = gpu.upload(&[1f32; SIDE])?;
    let product = gpu.upload(&[9f32; SIDE])?;
    let depths = gpu.zeros::<u32>(SIDE)?;
    let never = gpu.zeros::<u32>(1)?;

    // Leaves plausible offsets and wild columns in the pool.
    let stale = [&ends[..], &[0x3fff_ffff; SIDE]].repeat(4);
    drop(gpu.upload_batch(&stale)?);
    gpu.sync()?;

    let builder = gpu.graph();
    let mut matrix = None;
    builder.when(&never, |body| Csr::new(body, SIDE, &offsets, &columns, &ones).map(|made| matrix = Some(made)))?;
    let matrix = matrix.expect("a body is always recorded");
    matrix.multiply(&builder, &product, &ones)?;
    breadth_first(&builder, &depths, &matrix, 0, 3)?;
    drop(matrix);
    builder.finish()?.replay()?;

    // It has no entries, so a row is empty or is not written at all.
    assert!(product.to_vec()?.iter().all(|sum| [0.0, 9.0].contains(sum)));
    assert!(depths.to_vec()?[1..] == [UNREACHED; SIDE - 1]);
    Ok(())
}

/// The matrix whose rows have these columns and values.
fn matrix_of<T: Sample>(trial: &Trial, rows: &[Vec<(u32, T)>]) -> Result<Csr<T>> {
    let ends = rows.iter().scan(0, |end, row| Some((*end += row.len() as u32, *end).1));
    let (columns, values): (Vec<_>, Vec<_>) = rows.iter().flatten().copied().unzip();
    let gpu = &trial.gpu;
    Ok(Csr::new(
        &trial.stream,
        rows.len(),
        &gpu.upload(&Vec::from_iter([0].into_iter().chain(ends)))?,
        &gpu.upload(&columns)?,
        &gpu.upload(&values)?,
    )?)
}

fn searches_agree(gpu: Gpu) -> Result<()> {
    let mut trial = Trial::new(&gpu)?;
    for (side, most_edges, limit) in [(1, 1, 5), (3000, 4, u32::MAX), (3000, 4, 3), (200, 0, u32::MAX), (9, 3, 0)] {
        let mut rows = trial.values(side as usize, |random| {
            Vec::from_iter((0..random.u32(..=most_edges)).map(|_| (random.u32(..side), 0f32)))
        });
        // With no other edges it is one long path. Otherwise the source is a hub.
        match most_edges {
            0 => (1..side).for_each(|vertex| rows[vertex as usize - 1].push((vertex, 0.0))),
            _ => rows[0].extend((0..side).step_by(50).map(|vertex| (vertex, 0.0))),
        }
        let edges = matrix_of(&trial, &rows)?;
        let depths = trial.room(rows.len())?;
        let mut expected = vec![UNREACHED; rows.len()];
        trial.run(|stream| breadth_first(stream, &depths, &edges, 0, limit))?;
        let mut queue = VecDeque::from([(0, 0)]);
        while let Some((vertex, depth)) = queue.pop_front() {
            if depth <= limit && expected[vertex] == UNREACHED {
                expected[vertex] = depth;
                queue.extend(rows[vertex].iter().map(|&(other, _)| (other as usize, depth + 1)));
            }
        }
        depths.holds(&expected)?;
        assert_error!(
            breadth_first(&trial.stream, &depths, &edges, rows.len(), 1),
            Error::InvalidInput(_),
            "no vertex"
        );
    }
    Ok(())
}

fn conjugate_gradient_converges_or_says_why_not(gpu: Gpu) -> Result<()> {
    fn check<T: Sample + Float + From<f32>>(trial: &mut Trial, (): ()) -> Result<()> {
        // A Poisson problem on a grid, with its rows and columns scaled unevenly.
        let side = 12u32;
        let scale = |point: u32| i64::from(1 + point % 7 * 3);
        let row = |point: u32| {
            let beside = (0..side * side)
                .filter(|other| (other / side).abs_diff(point / side) + (other % side).abs_diff(point % side) <= 1);
            Vec::from_iter(
                beside.map(|other| (other, T::of(scale(point) * scale(other) * if other == point { 4 } else { -1 }))),
            )
        };
        let rows: Vec<_> = (0..side * side).map(row).collect();
        let matrix = matrix_of(trial, &rows)?;
        let wanted = trial.values(rows.len(), T::small);
        let product = |row: &Vec<(u32, T)>| {
            row.iter().fold(T::of(0), |sum, &(column, value)| sum.plus(value.times(wanted[column as usize])))
        };
        let b = trial.view(&rows.iter().map(product).collect::<Vec<_>>())?;
        let x = trial.room(rows.len())?;
        let mut solve =
            |solver: ConjugateGradient<T>, x: &gpu::GpuBuffer<T>, matrix: &Csr<T>, b: &gpu::GpuBuffer<T>| {
                x.fill(T::of(0))?;
                anyhow::Ok(trial.run(|stream| solver.solve(stream, x, matrix, b))?.report()?)
            };
        let solver = ConjugateGradient::new(T::from(1e-7), 100_000);
        let mut steps = Vec::new();
        for solver in [solver, solver.jacobi()] {
            let report = solve(solver, &x, &matrix, &b)?;
            let error = x
                .to_vec()?
                .into_iter()
                .zip(&wanted)
                .map(|(found, &wanted)| (Into::<f64>::into(found) - Into::<f64>::into(wanted)).abs())
                .fold(0.0, f64::max);
            assert!(
                report.outcome == Outcome::Converged && report.residual <= 1.001e-7 && error < 2e-3,
                "{report:?}, {error}"
            );
            steps.push(report.steps);
        }
        assert!(2 * steps[1] < steps[0], "{steps:?}");
        let cut_short = solve(ConjugateGradient::new(T::from(1e-7), 3), &x, &matrix, &b)?;
        assert_eq!((cut_short.outcome, cut_short.steps), (Outcome::NotConverged, 3));
        b.fill(T::of(0))?;
        let trivial = solve(solver, &x, &matrix, &b)?;
        assert_eq!((trivial.outcome, trivial.steps), (Outcome::Converged, 0));
        b.fill(T::from(f32::NAN))?;
        assert_eq!(solve(solver, &x, &matrix, &b)?.outcome, Outcome::Breakdown);

        let indefinite = matrix_of(trial, &[vec![(0, T::of(1))], vec![(1, T::of(-2))]])?;
        let x = trial.view(&[T::of(0); 2])?;
        let b = trial.view(&[T::of(1); 2])?;
        for solver in [solver, solver.jacobi()] {
            assert_eq!(
                pollster::block_on(solver.solve(&trial.stream, &x, &indefinite, &b)?.report_async())?.outcome,
                Outcome::Breakdown
            );
            x.holds(&[T::of(0); 2])?;
        }
        assert_error!(solver.solve(&trial.stream, &x, &matrix, &b), Error::InvalidInput(_), "`x` has 2");
        Ok(())
    }
    for_types!(gpu, check(): f32, f64);
    Ok(())
}

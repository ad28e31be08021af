use std::collections::BTreeMap;

use anyhow::Result;
use gpu::Gpu;
use gpu_algo::*;

use super::{Sample, Trial, for_types, operators};
use crate::{ALL, tests};

tests! {
    ALL => compaction_and_run_lengths_agree;
    ALL => histograms_agree;
    ALL => groups_agree;
}

fn compaction_and_run_lengths_agree(gpu: Gpu) -> Result<()> {
    fn check<T: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        for len in trial.lengths() {
            let odds = trial.random.u32(1..20);
            let mut level = 0;
            let flags = trial.values(len, |random| if random.u32(..odds) == 0 { random.u32(1..) } else { 0 });
            let xs: Vec<_> = flags.iter().map(|&flag| T::of((level += i64::from(flag % 2), level % 5).1)).collect();
            let x = trial.view(&xs)?;
            let is_kept = trial.view(&flags)?;
            let out = trial.room(len)?;
            let count = trial.room(1)?;
            let runs =
                trial.run(|stream| compact(stream, &out, &count, &x, &is_kept).and(run_length_encode(stream, &x)))?;
            let mut kept: Vec<_> = xs.iter().zip(&flags).filter(|(_, flag)| **flag != 0).map(|(&x, _)| x).collect();
            count.holds(&[kept.len() as u32])?;
            kept.resize(len, T::of(77));
            out.holds(&kept)?;
            assert!(
                runs.to_vec()?.into_iter().eq(xs.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32))),
                "of {len}"
            );
        }
        Ok(())
    }
    for_types!(gpu, check(): f32, i64);
    Ok(())
}

fn histograms_agree(gpu: Gpu) -> Result<()> {
    fn check<T: Sample>(trial: &mut Trial, (ranges,): (&[(usize, i64, i64)],)) -> Result<()> {
        for (len, &(bins, lower, upper)) in trial.lengths().into_iter().zip(ranges.iter().cycle()) {
            let numbers = trial.values(len, |random| random.i64(lower.saturating_sub(5)..=upper.saturating_add(5)));
            let x = trial.view(&numbers.iter().map(|&number| T::of(number)).collect::<Vec<_>>())?;
            let counts = trial.room(bins)?;
            let mut expected = vec![0; bins];
            trial.run(|stream| histogram(stream, &counts, &x, T::of(lower)..T::of(upper)))?;
            for number in numbers.into_iter().filter(|number| (lower..upper).contains(number)) {
                expected[(u128::from(number.abs_diff(lower)) * bins as u128 / u128::from(upper.abs_diff(lower)))
                    as usize] += 1;
            }
            counts.holds(&expected)?;
        }
        Ok(())
    }
    // With these a float's arithmetic is exact too.
    let ranges = [(1, 8, 9), (256, 8, 264), (7, 16, 1040), (5000, 8, 2056)];
    for_types!(gpu, check(&ranges[..]): i32, u32, f32, u64, f64);
    for_types!(gpu, check(&[(1000, -2_000_000_000, 2_000_000_000)][..]): i32);
    if super::is_thorough(&gpu) {
        check::<i64>(&mut Trial::new(&gpu)?, (&[(1000, i64::MIN, i64::MAX), (3, -5, 1 << 40)],))?;
    }
    Ok(())
}

fn groups_agree(gpu: Gpu) -> Result<()> {
    fn check<V: Sample>(trial: &mut Trial, (): ()) -> Result<()> {
        for operator in operators(&trial.gpu) {
            for (len, spread) in [(0, 1), (1, 1), (3000, 1), (5000, 40), (2049, 100_000)] {
                let keys = trial.values(len, |random| random.i32(-spread..spread));
                let values = trial.values(len, V::small);
                let key = trial.view(&keys)?;
                let value = trial.view(&values)?;
                let mut expected = BTreeMap::new();
                let groups = trial.run(|stream| group_by(stream, &key, &value, operator))?;
                for (&key, &value) in keys.iter().zip(&values) {
                    expected
                        .entry(key)
                        .and_modify(|total: &mut V| *total = total.combine(value, operator))
                        .or_insert(value);
                }
                assert!(groups.to_vec()?.into_iter().eq(expected), "of {len}");
                key.holds(&keys).and(value.holds(&values))?;
            }
        }
        Ok(())
    }
    for_types!(gpu, check(): f32, i32, i64);
    Ok(())
}

//! The integers, conversions, narrow stores, atomics and pointers that WGSL lacks, against Rust's own.

use anyhow::Result;
use gpu::{Gpu, GpuKernel, Launch, args};

use super::WGSL;
use crate::{compile, launch, source};

crate::tests! {
    WGSL => wide_integers_are_exact;
    WGSL => float_casts_saturate;
    WGSL => every_half_converts_and_rounds_to_even;
    WGSL => doubles_keep_their_layout;
    WGSL => doubles_of_every_size_round_to_whole_numbers;
    WGSL => a_buffer_is_used_at_every_width;
    WGSL => unrolled_loops_keep_their_count_at_the_ends_of_a_range;
    WGSL => emulated_atomics_lose_no_update;
    WGSL => pointers_pass_through_arguments_shared_memory_and_arrays;
}

fn kernel(gpu: &Gpu, entry: &str) -> gpu::Result<GpuKernel> {
    compile(gpu, source("emulation.cu")?.doubles_as_floats(true), entry)
}

/// Bits with no pattern.
fn scrambled(index: u64) -> u64 {
    (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

fn wide_integers_are_exact(gpu: Gpu) -> Result<()> {
    let edges = [0, 5, 24, 31, 32, 33, 63].into_iter().flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, !0 << bit]);
    let ties = [0x100_0001 << 30, (0x100_0001 << 30) + 1, 0x100_0003 << 39];
    let values: Vec<u64> = edges.chain(ties).chain((0..32).map(|index| scrambled(index) >> (2 * index))).collect();
    let input = gpu.upload(&values)?;
    let count = values.len();
    let out = gpu.zeros::<u64>(14 * count * count)?;
    launch(
        &kernel(&gpu, "wide_arithmetic")?,
        Launch::new(count as u32, count as u32),
        args![&input, count as i32, &out],
    )?;
    for (index, got) in out.to_vec()?.chunks(14).enumerate() {
        let a = values[index / count];
        let b = values[index % count];
        let x = a as i64;
        let y = b as i64;
        let divisor = b.max(1);
        let signed_divisor = if y == -1 { 3 } else { divisor as i64 };
        let expected = [
            a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b),
            a / divisor,
            a % divisor,
            (x / signed_divisor) as u64,
            (x % signed_divisor) as u64,
            a << (b % 64),
            a >> (b % 64),
            (x >> (b % 64)) as u64,
            ((u128::from(a) * u128::from(b)) >> 64) as u64,
            u64::from(a < b) | u64::from(x < y) << 1 | u64::from(a == b) << 2 | u64::from(x >= y) << 3,
            (a as f32).to_bits().into(),
            (x as f32).to_bits().into(),
        ];
        assert_eq!(got, expected, "of {a:#x} and {b:#x}");
    }
    Ok(())
}

fn float_casts_saturate(gpu: Gpu) -> Result<()> {
    let powers = (-2..70).map(|exponent| 2f32.powi(exponent)).flat_map(|x| [x.next_down(), x, x.next_up()]);
    let values: Vec<f32> = powers.chain([0.0, f32::MAX, f32::INFINITY, f32::NAN]).flat_map(|x| [x, -x]).collect();
    let input = gpu.upload(&values)?;
    let out = gpu.zeros::<u64>(4 * values.len())?;
    launch(&kernel(&gpu, "float_casts")?, Launch::linear(values.len(), 64), args![&input, &out, values.len() as i32])?;
    for (&x, got) in values.iter().zip(out.to_vec()?.chunks(4)) {
        let wide = if x.is_nan() { [1 << 63; 2] } else { [x as i64 as u64, x as u64] };
        assert_eq!(got, [(x as i32 as u32).into(), (x as u32).into(), wide[0], wide[1]], "of {x}");
    }
    Ok(())
}

fn every_half_converts_and_rounds_to_even(gpu: Gpu) -> Result<()> {
    const FINITE: usize = 0x7c00;
    let values = gpu.zeros::<f32>(FINITE)?;
    let nearest = gpu.zeros::<u16>(3 * FINITE)?;
    launch(&kernel(&gpu, "half_casts")?, Launch::linear(FINITE, 256), args![&values, &nearest])?;
    for ((bits, value), nearest) in (0u16..).zip(values.to_vec()?).zip(nearest.to_vec()?.chunks(3)) {
        let exponent = i32::from(bits >> 10);
        let fraction = f32::from(bits & 0x3ff);
        assert_eq!(value, (fraction + if exponent > 0 { 1024.0 } else { 0.0 }) * 2f32.powi(exponent.max(1) - 25));
        assert_eq!(nearest, [bits, bits + bits % 2, bits + 1].map(|size| size | 0x8000));
    }
    Ok(())
}

fn doubles_keep_their_layout(gpu: Gpu) -> Result<()> {
    let floats = (0..500).map(|index| f32::from_bits(scrambled(index) as u32)).filter(|x| x.is_normal());
    let midpoints = floats.chain([1.0, f32::MAX.next_down()]).map(|x| f64::from(x).midpoint(x.next_up().into()));
    let around = midpoints.flat_map(|x| [x.next_down(), x, x.next_up()]);
    let values: Vec<f64> = around.chain([0.0, -0.0, 1e-300, -1e39, 1e300, f64::INFINITY]).collect();
    let input = gpu.upload(&values)?;
    let count = values.len();
    let narrowed = gpu.zeros::<f32>(count)?;
    let widened = gpu.zeros::<f64>(count)?;
    let copied = gpu.zeros::<f64>(count)?;
    let arguments = args![&input, &narrowed, &widened, &copied, count as i32];
    launch(&kernel(&gpu, "double_casts")?, Launch::linear(count, 64), arguments)?;
    assert_eq!(narrowed.to_vec()?, values.iter().map(|&x| x as f32).collect::<Vec<_>>());
    assert_eq!(widened.to_vec()?, values.iter().map(|&x| f64::from(x as f32)).collect::<Vec<_>>());
    assert_eq!(copied.to_vec()?, values);
    Ok(())
}

fn doubles_of_every_size_round_to_whole_numbers(gpu: Gpu) -> Result<()> {
    let powers = (-3..70).map(|exponent| 2f64.powi(exponent));
    let ties = powers.flat_map(|x| [0.0, 0.25, 0.5, 0.75, 1.5].map(|fraction| x + fraction));
    let sizes = ties.flat_map(|x| [x.next_down(), x, x.next_up()]).chain([0.0, f64::MAX, f64::INFINITY]);
    let is_held = |x: &f64| gpu.info().capabilities.doubles || f64::from(*x as f32) == *x;
    let values: Vec<f64> = sizes.filter(is_held).flat_map(|x| [x, -x]).collect();
    let input = gpu.upload(&values)?;
    let out = gpu.zeros::<f64>(5 * values.len())?;
    let count = values.len();
    launch(&kernel(&gpu, "whole_doubles")?, Launch::linear(count, 64), args![&input, &out, count as i32])?;
    for (x, got) in values.into_iter().zip(out.to_vec()?.as_chunks::<5>().0) {
        let expected = [x.floor(), x.ceil(), x.trunc(), x.round_ties_even(), x.round()];
        assert_eq!(got.map(f64::to_bits), expected.map(f64::to_bits), "of {x:?}: {got:?}");
    }
    Ok(())
}

fn a_buffer_is_used_at_every_width(gpu: Gpu) -> Result<()> {
    const THREADS: usize = 48;
    let before: Vec<u8> = (0..32 * THREADS as u64 + 64).map(|index| scrambled(index) as u8).collect();
    let buffer = gpu.upload(&before)?;
    let records = buffer.slice(..32 * THREADS)?;
    let marks = buffer.slice(32 * THREADS + 3..)?;
    launch(&kernel(&gpu, "every_width")?, Launch::new(1, THREADS as u32), args![&records, &marks])?;
    let mut expected = before.clone();
    for t in 0..THREADS {
        let old = &before[32 * t..];
        let new = &mut expected[32 * t..];
        new[16 + t % 4] = old[0];
        new[20 + 2 * (t % 2)..][..2].copy_from_slice(&[old[t % 16], 1]);
        let wide = old.as_chunks().0[t % 2];
        let short = old.as_chunks().0[t % 8];
        new[24..32]
            .copy_from_slice(&u64::from_le_bytes(wide).wrapping_add(u16::from_le_bytes(short).into()).to_le_bytes());
        new[..16].as_chunks_mut::<4>().0.reverse();
        expected[32 * THREADS + 3 + t] = t as u8;
    }
    assert_eq!(buffer.to_vec()?, expected);
    Ok(())
}

fn unrolled_loops_keep_their_count_at_the_ends_of_a_range(gpu: Gpu) -> Result<()> {
    let weights = [2u32, 3, 5, 7];
    let input = gpu.upload(&weights)?;
    let out = gpu.zeros::<u32>(2 * 20)?;
    let int = [i32::MIN.into(), -7, i64::from(i32::MAX) - 23];
    for (counter, starts) in
        [("int", int), ("unsigned", [0, 0x7fff_fff9, 0xffff_ffe8]), ("size_t", [0, 1, 0xffff_fff9])]
    {
        let kernel = kernel(&gpu, &format!("count_up<{counter}>"))?;
        for (start, step) in starts.into_iter().flat_map(|start| [(start, 1), (start, 3)]) {
            launch(&kernel, Launch::new(1, 20), args![&input, start, step, &out])?;
            let sum = |end: i64| {
                (start..end)
                    .step_by(step as usize)
                    .fold(0u32, |sum, i| sum.wrapping_mul(3).wrapping_add(weights[i as usize & 3]))
            };
            let expected: Vec<u32> = (start..start + 20).flat_map(|end| [sum(end), sum(end + 1)]).collect();
            assert_eq!(out.to_vec()?, expected, "{counter} from {start} by {step}");
        }
    }
    Ok(())
}

fn emulated_atomics_lose_no_update(gpu: Gpu) -> Result<()> {
    let total = gpu.zeros::<u64>(1)?;
    let halves = gpu.zeros::<u16>(4)?;
    let extremes = gpu.upload(&[7, i32::MIN])?;
    launch(&kernel(&gpu, "contend")?, Launch::new(30, 100), args![&total, &halves, &extremes])?;
    assert_eq!(total.to_vec()?, [(0..3000).map(|i| 0xffff_fff0 + i).sum::<u64>()]);
    assert_eq!(halves.to_vec()?, [1000, 1000, 1000, 0]);
    assert_eq!(extremes.to_vec()?, [100 - 2999, 2999 - 5000]);
    Ok(())
}

fn pointers_pass_through_arguments_shared_memory_and_arrays(gpu: Gpu) -> Result<()> {
    let first = gpu.upload(&[10, 11])?;
    let second = gpu.upload(&[20, 21, 22, 23])?;
    let out = gpu.zeros::<i32>(3)?;
    let columns = [3, first.address()?, 0, second.slice(2..)?.address()?];
    launch(&kernel(&gpu, "follow")?, Launch::new(1, 3), args![gpu::ByValue(bytemuck::bytes_of(&columns)), &out])?;
    assert_eq!(out.to_vec()?, [-1, 23 + 1200, 11 + 400]);
    Ok(())
}

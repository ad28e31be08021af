use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use gpu::{Cache, Error, Gpu, GpuKernel, Launch, RawAddress, WgslOptions, args};

use super::WGSL;
use crate::{assert_error, compile, launch, source, tests};

tests! {
    WGSL => kernels_on_one_buffer_may_differ_in_their_parameters;
    WGSL => thousands_of_launches_keep_their_order;
    WGSL => aliases_see_each_others_stores;
    WGSL => views_start_at_any_byte;
    WGSL => more_buffers_than_bindings_are_packed;
    WGSL => grids_go_past_65535_blocks;
    WGSL => a_buffer_too_large_to_bind_is_used_through_slices;
    WGSL => a_stale_address_is_an_error;
    WGSL => output_comes_in_launch_order_with_no_wait;
    WGSL => a_failed_assertion_comes_at_the_next_wait_and_the_device_goes_on;
    WGSL => doubles_become_floats_only_when_asked;
    WGSL => timing_covers_copies_and_many_batches;
}

fn kernel(gpu: &Gpu, entry: &str) -> gpu::Result<GpuKernel> {
    compile(gpu, source("webgpu.cu")?, entry)
}

fn thousands_of_launches_keep_their_order(gpu: Gpu) -> Result<()> {
    let increment = kernel(&gpu, "increment")?;
    let values = gpu.zeros::<i32>(1500)?;
    let snapshots = gpu.zeros::<i32>(15)?;
    for n in 1..=1500 {
        launch(&increment, Launch::linear(n, 256), args![&values, n as i32])?;
        if n % 100 == 0 {
            launch(&increment, Launch::new(1, 256), args![gpu.zeros::<i32>(1)?, 1])?;
            snapshots.slice(n / 100 - 1..n / 100)?.copy_from(&values.slice(..1)?)?;
        }
    }
    assert!(values.to_vec()?.into_iter().eq((1..=1500).rev()));
    assert!(snapshots.to_vec()?.into_iter().eq((1..=15).map(|step| step * 100)));
    Ok(())
}

fn aliases_see_each_others_stores(gpu: Gpu) -> Result<()> {
    let chain = kernel(&gpu, "chain")?;
    let a = gpu.upload(&[1, 2, 3])?;
    let b = gpu.zeros::<i32>(2)?;
    launch(&chain, Launch::new(1, 1), args![a.slice(1..)?, &b])?;
    launch(&chain, Launch::new(1, 1), args![a.slice(1..)?, a.slice(1..)?])?;
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![1, 101, 101], vec![101, 2]));
    Ok(())
}

fn views_start_at_any_byte(gpu: Gpu) -> Result<()> {
    let copy = kernel(&gpu, "copy_bytes")?;
    let mut model = (0..=255).collect::<Vec<u8>>();
    let bytes = gpu.upload(&model)?;
    for (from, to) in [(0, 17), (33, 66), (67, 249), (243, 0)] {
        launch(&copy, Launch::new(1, 7), args![bytes.slice(from..)?, bytes.slice(to..)?])?;
        model.copy_within(from..from + 7, to);
    }
    assert_eq!(bytes.to_vec()?, model);
    Ok(())
}

fn more_buffers_than_bindings_are_packed(gpu: Gpu) -> Result<()> {
    let rotate = kernel(&gpu, "rotate")?;
    let buffers =
        (0..70).map(|index| gpu.upload(&vec![index; 3 + index as usize % 5 * 40])).collect::<Result<Vec<_>, _>>()?;
    let addresses = buffers.iter().map(|buffer| buffer.slice(1..)?.address()).collect::<Result<Vec<_>, _>>()?;
    (0..2)
        .try_for_each(|_| launch(&rotate, Launch::new(1, 2), args![gpu::ByValue(bytemuck::cast_slice(&addresses))]))?;
    for (index, buffer) in (0..).zip(&buffers) {
        let mut expected = vec![index; buffer.len()];
        expected[1..3].fill((index + 68) % 70);
        assert_eq!(buffer.to_vec()?, expected);
    }
    Ok(())
}

fn grids_go_past_65535_blocks(gpu: Gpu) -> Result<()> {
    let number_blocks = kernel(&gpu, "number_blocks")?;
    for grid in [[65_535, 1, 1], [131_073, 1, 1], [65_537, 2, 2]] {
        let count = grid.iter().product::<u32>();
        let out = gpu.zeros::<u32>(count as usize + 8)?;
        launch(&number_blocks, Launch::new(grid, 1), args![&out])?;
        assert!(out.to_vec()?.into_iter().eq((1..=count).chain([0; 8])), "{grid:?}");
    }
    Ok(())
}

fn a_buffer_too_large_to_bind_is_used_through_slices(_: Gpu) -> Result<()> {
    let gpu = WgslOptions::default().baseline(true).open(0)?;
    gpu.set_cache(Cache::off());
    let len = (128 << 20) / 4 + 1000;
    let chain = kernel(&gpu, "chain")?;
    let large = gpu.zeros::<i32>(len)?;
    let head = large.slice(3..5)?;
    let tail = large.slice(len - 2..)?;
    large.slice(2..4)?.write(&[5, 6])?;
    launch(&chain, Launch::new(1, 1), args![&head, &tail])?;
    assert_eq!(tail.to_vec()?, [105, 6]);
    let whole = launch(&chain, Launch::new(1, 1), args![&head, &large]);
    assert_error!(whole, Error::Argument { .. }, "`to`", "134217728", "pass a slice");
    let halves = launch(&chain, Launch::new(1, 1), args![large.slice(1..len / 2 + 9)?, large.slice(len / 2..)?]);
    assert_error!(halves, Error::InvalidLaunch { .. }, "views of one buffer");
    assert_error!(gpu.zeros::<u8>((256 << 20) + 1), Error::BufferTooLarge { limit: 268_435_456, .. });
    Ok(())
}

fn a_stale_address_is_an_error(gpu: Gpu) -> Result<()> {
    let address = gpu.zeros::<i32>(1)?.address()?;
    gpu.sync()?;
    let _other = gpu.zeros::<i32>(1)?;
    let stale = launch(&kernel(&gpu, "increment")?, Launch::new(1, 1), args![RawAddress(address), 1]);
    assert_error!(stale, Error::Argument { .. }, "`values`", "not inside a buffer");
    Ok(gpu.sync()?)
}

fn output_comes_in_launch_order_with_no_wait(gpu: Gpu) -> Result<()> {
    let (sender, printed) = mpsc::channel();
    let print = move |text: &[u8]| sender.send(String::from_utf8_lossy(text).into_owned()).unwrap();
    let gpu = WgslOptions::default().baseline(gpu.info().features.is_empty()).on_print(print).open(0)?;
    gpu.set_cache(Cache::off());
    let say = kernel(&gpu, "say")?;
    let shout = kernel(&gpu, "shout")?;
    for (n, kernel) in [&say, &shout, &say].into_iter().enumerate() {
        launch(kernel, Launch::new(1, 1), args![n as i32 + 1])?;
    }
    for line in ["1 and 0.5\n", "2!\n", "3 and 1.5\n"] {
        assert_eq!(printed.recv_timeout(Duration::from_secs(60))?, line);
    }
    Ok(())
}

fn a_failed_assertion_comes_at_the_next_wait_and_the_device_goes_on(gpu: Gpu) -> Result<()> {
    let insist = kernel(&gpu, "insist")?;
    let out = gpu.zeros::<i32>(1)?;
    for n in 0..400 {
        launch(&insist, Launch::new(1, 1), args![&out, n])?;
    }
    drop(gpu.zeros::<i32>(1)?);
    assert_error!(out.to_vec(), Error::Fault { sticky: false, .. }, "n < 300", "webgpu.cu:");
    assert_eq!(out.to_vec()?, [299]);
    launch(&insist, Launch::new(1, 1), args![&out, 300])?;
    assert_error!(pollster::block_on(gpu.sync_async()), Error::Fault { .. }, "n < 300");
    launch(&insist, Launch::new(1, 1), args![&out, 7])?;
    assert_eq!(out.to_vec()?, [7]);
    Ok(())
}

fn doubles_become_floats_only_when_asked(gpu: Gpu) -> Result<()> {
    let has_doubles = gpu.info().capabilities.doubles;
    let x = gpu.upload(&[1f64])?;
    launch(&kernel(&gpu, "third")?, Launch::new(1, 1), args![&x])?;
    assert_eq!(x.to_vec()?, [1. / 3.]);
    x.write(&[1.])?;
    launch(&compile(&gpu, source("webgpu.cu")?.doubles_as_floats(true), "third")?, Launch::new(1, 1), args![&x])?;
    let error = (x.to_vec()?[0] - 1. / 3.).abs();
    assert!(if has_doubles { error < 1e-15 } else { 0. < error && error < 1e-7 }, "{error}");
    Ok(())
}

fn timing_covers_copies_and_many_batches(gpu: Gpu) -> Result<()> {
    let increment = kernel(&gpu, "increment")?;
    let values = gpu.zeros::<i32>(1)?;
    let once = || launch(&increment, Launch::new(1, 1), args![&values, 1]);
    gpu.time(|| Ok(()))?;
    assert!(gpu.time(once)? > Duration::ZERO);
    assert!(gpu.time(|| (0..600).try_for_each(|_| once()).and(values.copy_from(&gpu.upload(&[5])?)))? > Duration::ZERO);
    assert_error!(gpu.time(|| once().and(Err(Error::WrongDevice))), Error::WrongDevice);
    assert_eq!(pollster::block_on(values.to_vec_async())?, [6]);
    Ok(())
}

fn kernels_on_one_buffer_may_differ_in_their_parameters(gpu: Gpu) -> Result<()> {
    let few = compile(&gpu, "__global__ void k(int* x, int a) { *x = a; }", "k")?;
    let many = compile(&gpu, "__global__ void k(int* x, int4 a, int b) { *x += a.x + a.y + a.z + a.w + b; }", "k")?;
    let x = gpu.zeros::<i32>(1)?;
    launch(&few, Launch::new(1, 1), args![&x, 1])?;
    launch(&many, Launch::new(1, 1), args![&x, [2, 3, 4, 5], 6])?;
    assert_eq!(x.to_vec()?, [21]);
    Ok(())
}

use std::thread;

use anyhow::Result;
use gpu::{Backend, Error, Gpu, GpuKernel, KernelArg, Launch, Stream, args};

use crate::graphs::mix;
use crate::ordering::SLOW;
use crate::{ALL, assert_error, kernel, source, tests};

tests! {
    ALL => a_buffer_orders_the_streams_that_share_it;
    ALL => a_write_waits_for_readers_on_every_stream;
    ALL => hidden_addresses_and_variables_order_streams_too;
    ALL => events_order_streams_and_pace_the_host;
    ALL => a_hundred_streams_keep_one_order;
    ALL => streams_work_from_any_thread;
    ALL => a_timer_measures_its_streams_work;
    &[Backend::Cuda, Backend::Cpu, Backend::Wgsl] => a_stream_refuses_what_is_another_devices;
}

pub fn launch(stream: &Stream, kernel: &GpuKernel, shape: Launch, args: &[&dyn KernelArg]) -> gpu::Result<()> {
    // SAFETY: each test sizes its buffers for its kernel.
    unsafe { stream.launch(kernel, shape, args) }
}

fn a_buffer_orders_the_streams_that_share_it(gpu: Gpu) -> Result<()> {
    let first = gpu.new_stream()?;
    let second = gpu.new_stream()?;
    let fill = kernel(&gpu, "slow_fill")?;
    let shared = first.zeros::<i32>(4)?;
    let seen = second.zeros::<i32>(4)?;
    launch(&first, &fill, Launch::new(1, 4), args![&shared, 7, SLOW])?;
    second.copy(&seen, &shared)?;
    launch(&first, &fill, Launch::new(1, 4), args![&shared, 8, SLOW])?;
    second.fill(&shared.slice(..2)?, 9)?;
    let download = gpu.default_stream().download_into(&shared, gpu.host_buffer(4)?)?;
    drop((first, second));
    assert_eq!((&download.wait()?[..], seen.to_vec()?), (&[9, 9, 8, 8][..], vec![7; 4]));
    Ok(())
}

fn a_write_waits_for_readers_on_every_stream(gpu: Gpu) -> Result<()> {
    let fill = kernel(&gpu, "slow_fill")?;
    let shared = gpu.upload(&[1; 4])?;
    let read_late = |rounds: i64| {
        let stream = gpu.new_stream()?;
        let seen = stream.scratch::<i32>(4)?;
        launch(&stream, &fill, Launch::new(1, 4), args![&seen, 0, rounds])?;
        stream.copy(&seen, &shared).map(|()| (stream, seen))
    };
    let readers = [read_late(SLOW)?, read_late(SLOW / 2)?, read_late(0)?];
    shared.fill(2)?;
    assert_eq!(shared.to_vec()?, [2; 4]);
    for (_, seen) in &readers {
        seen.to_vec().map(|seen| assert_eq!(seen, [1; 4]))?;
    }
    Ok(())
}

fn hidden_addresses_and_variables_order_streams_too(gpu: Gpu) -> Result<()> {
    let first = gpu.new_stream()?;
    let second = gpu.new_stream()?;
    let store = kernel(&gpu, "store_through")?;
    let target = gpu.zeros::<i32>(1)?;
    let seen = gpu.zeros::<i32>(1)?;
    launch(&first, &store, Launch::new(1, 1), args![[target.address()?], 5, SLOW])?;
    launch(&second, &store, Launch::new(1, 1), args![[target.address()?], 6, 0i64])?;
    gpu.new_stream()?.copy(&seen, &target)?;
    assert_eq!((seen.to_vec()?, target.to_vec()?), (vec![6], vec![6]));
    drop(target);

    // SAFETY: the source is our own.
    let module = unsafe { gpu.compile_module(source("variables.cu")?, &["accumulate", "report_total"]) }?;
    let total = module.symbol::<i32>("total")?;
    launch(&first, &kernel(&gpu, "slow_fill")?, Launch::new(1, 1), args![&total, 41, SLOW])?;
    launch(&second, &module.kernel("report_total")?, Launch::new(1, 1), args![&seen])?;
    assert_eq!(seen.to_vec()?, [41]);
    Ok(module.release()?)
}

fn events_order_streams_and_pace_the_host(gpu: Gpu) -> Result<()> {
    let first = gpu.new_stream()?;
    let second = gpu.new_stream()?;
    let out = gpu.zeros::<i32>(1)?;
    launch(&first, &kernel(&gpu, "slow_fill")?, Launch::new(1, 1), args![&out, 3, SLOW])?;
    let filled = first.record()?;
    second.wait_for(&filled)?;
    second.sync()?;
    assert!(filled.is_done()?);
    first.fill(&out, 4)?;
    let refilled = first.record()?;
    let polled = first.record()?;
    pollster::block_on(refilled.wait_async())?;
    while !polled.is_done()? {
        thread::yield_now();
    }
    filled.wait()?;
    pollster::block_on(first.sync_async())?;
    assert_eq!(out.to_vec()?, [4]);
    Ok(())
}

fn a_hundred_streams_keep_one_order(gpu: Gpu) -> Result<()> {
    let streams = (0..100).map(|_| gpu.new_stream()).collect::<Result<Vec<_>, _>>()?;
    let x = gpu.zeros(1)?;
    let mix = mix(&gpu)?;
    let mut expected = 0u32;
    for (salt, stream) in (0..300).zip(streams.iter().cycle()) {
        mix.queue(stream, &x, &x, &x, &salt)?;
        expected = expected.wrapping_mul(8).wrapping_add(salt);
    }
    assert_eq!(x.to_vec()?, [expected]);
    Ok(())
}

fn streams_work_from_any_thread(gpu: Gpu) -> Result<()> {
    let total = gpu.zeros::<u32>(1)?;
    let one = gpu.upload(&[1])?;
    let count = || {
        let stream = gpu.new_stream()?;
        (0..50).try_for_each(|_| stream.calculate(&total, &total, gpu::Arithmetic::Add, &one))
    };
    thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(count)).into_iter().try_for_each(|thread| thread.join().expect("it panicked"))
    })?;
    assert_eq!(total.to_vec()?, [200]);
    Ok(())
}

fn a_timer_measures_its_streams_work(gpu: Gpu) -> Result<()> {
    let stream = gpu.new_stream()?;
    let fill = kernel(&gpu, "slow_fill")?;
    let out = gpu.zeros::<i32>(1)?;
    let took = stream.time(|| launch(&stream, &fill, Launch::new(1, 1), args![&out, 1, SLOW]))?;
    // No processor takes a round, of six operations that each need the last, in a tenth of a nanosecond.
    assert!(took.as_nanos() > SLOW as u128 / 10, "{took:?}");
    Ok(())
}

fn a_stream_refuses_what_is_another_devices(gpu: Gpu) -> Result<()> {
    let other = gpu_suite::open(gpu.info().backend)?.new_stream()?;
    let buffer = gpu.zeros::<u32>(1)?;
    assert_error!(other.fill(&buffer, 1), Error::WrongDevice);
    assert_error!(
        launch(&other, &kernel(&gpu, "nothing")?, Launch::new(1, 1), args![]),
        Error::InvalidLaunch { .. },
        "another device"
    );
    assert_error!(other.wait_for(&gpu.default_stream().record()?), Error::InvalidInput(_), "another device");
    assert_error!(other.replay(&gpu.graph().finish()?), Error::Graph(_), "another device");
    assert_error!(other.gpu().graph().fill(&buffer, 1), Error::WrongDevice);
    Ok(())
}

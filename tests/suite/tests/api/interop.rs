use anyhow::Result;
use cudarc::driver::sys;
use gpu::{Backend, Error, Gpu, Launch, Reads, args};

use crate::ordering::SLOW;
use crate::streams::launch;
use crate::{ALL, HOST, assert_error, kernel, tests};

tests! {
    ALL => buffers_are_copied_across_devices;
    HOST => the_cpu_lends_pointers;
    &[Backend::Cuda] => another_librarys_work_is_ordered_on_a_lent_stream;
    &[Backend::Cuda] => a_borrowed_stream_keeps_its_order_and_outlives_us;
    &[Backend::Wgsl] => an_applications_wgpu_device_and_buffers_are_adopted;
}

fn buffers_are_copied_across_devices(gpu: Gpu) -> Result<()> {
    let other = gpu_suite::open(Backend::Cpu)?;
    let here = gpu.zeros::<i32>(4)?;
    let there = other.upload(&[1, 2, 3, 4])?;
    launch(&gpu.new_stream()?, &kernel(&gpu, "slow_fill")?, Launch::new(1, 4), args![&here, 7, SLOW])?;
    there.slice(..2)?.copy_across(&here.slice(2..)?)?;
    pollster::block_on(here.slice(1..)?.copy_across_async(&there.slice(1..)?))?;
    here.slice(..1)?.copy_across(&here.slice(3..)?)?;
    assert_eq!((here.to_vec()?, there.to_vec()?), (vec![4, 7, 3, 4], vec![7, 7, 3, 4]));
    assert_error!(here.copy_across(&there.slice(1..)?), Error::SizeMismatch { .. });
    Ok(())
}

fn the_cpu_lends_pointers(gpu: Gpu) -> Result<()> {
    let x = gpu.upload(&[1u32, 2])?;
    let stream = gpu.default_stream();
    // SAFETY: the address is of a live element, and nothing else is using it.
    unsafe {
        let store =
            |loan: &gpu::Loan| std::ptr::with_exposed_provenance_mut::<u32>(loan.addresses[0] as usize).write(9);
        stream.lend(args![x.slice(1..)?], store)?;
        assert_error!(stream.lend(args![3], |_| ()), Error::InvalidInput(_), "only buffers");
        assert_error!(gpu.borrow_stream(0), Error::InvalidInput(_), "cannot borrow");
    }
    assert_eq!(x.to_vec()?, [1, 9]);
    Ok(())
}

fn another_librarys_work_is_ordered_on_a_lent_stream(gpu: Gpu) -> Result<()> {
    let from = gpu.zeros::<i32>(4)?;
    let to = gpu.zeros::<i32>(4)?;
    let fill = kernel(&gpu, "slow_fill")?;
    let first = gpu.new_stream()?;
    let second = gpu.new_stream()?;
    launch(&first, &fill, Launch::new(1, 4), args![&from, 7, SLOW])?;
    // SAFETY: the copy is between the two buffers, on the stream that came with them.
    let copy = |loan: &gpu::Loan| unsafe {
        let stream = std::ptr::with_exposed_provenance_mut(loan.stream.expect("CUDA has streams") as usize);
        sys::cuMemcpyDtoDAsync_v2(loan.addresses[0], loan.addresses[1], 16, stream).result()
    };
    // SAFETY: as above.
    unsafe { second.lend(args![&to, Reads(&from)], copy) }??;
    first.fill(&from, 8)?;
    assert_eq!(to.to_vec()?, [7; 4]);
    Ok(())
}

fn a_borrowed_stream_keeps_its_order_and_outlives_us(gpu: Gpu) -> Result<()> {
    let fill = kernel(&gpu, "slow_fill")?;
    let ours = gpu.zeros::<i32>(4)?;
    let mut theirs = std::ptr::null_mut();
    let mut address = 0;
    // SAFETY: the runtime has left its context current. The stream and the memory outlive what is made of them.
    unsafe {
        sys::cuStreamCreate(&mut theirs, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32).result()?;
        sys::cuMemAlloc_v2(&mut address, 16).result()?;
        let stream = gpu.borrow_stream(theirs.expose_provenance() as u64)?;
        let view = gpu.view_address::<i32>(address, 4)?;
        launch(&stream, &fill, Launch::new(1, 4), args![&view, 1, SLOW])?;
        sys::cuMemsetD32Async(address, 2, 2, theirs).result()?;
        assert_eq!(view.to_vec()?, [2, 2, 1, 1]);
        launch(&stream, &fill, Launch::new(1, 4), args![&ours, 3, SLOW])?;
        drop(stream);
        sys::cuStreamDestroy_v2(theirs).result()?;
        assert_eq!(ours.to_vec()?, [3; 4]);
        sys::cuMemFree_v2(address).result()?;

        gpu.borrow_stream(0)?.fill(&ours, 4)?;
        assert_error!(gpu.borrow_stream(2), Error::InvalidInput(_), "per-thread");
    }
    assert_eq!(ours.to_vec()?, [4; 4]);
    Ok(())
}

#[cfg(not(feature = "wgsl"))]
fn an_applications_wgpu_device_and_buffers_are_adopted(_: Gpu) -> Result<()> {
    anyhow::bail!("the wgsl backend opened, though it was not built")
}

#[cfg(feature = "wgsl")]
fn an_applications_wgpu_device_and_buffers_are_adopted(_: Gpu) -> Result<()> {
    use gpu::webgpu::wgpu::{self, BufferUsages};
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let gpu = gpu::WgslOptions::default().adopt(device.clone(), queue.clone())?;
    let copies = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    let create = |size, usage| {
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    };
    // SAFETY: each buffer is of that device, and is never mapped or destroyed.
    let adopt = |buffer| unsafe { gpu::webgpu::adopt_buffer(&gpu, buffer) };
    let theirs = create(16, copies | BufferUsages::STORAGE);
    queue.write_buffer(&theirs, 0, bytemuck::cast_slice(&[1u32, 2, 3, 4]));
    let x = adopt(theirs.clone())?.cast::<u32>()?;
    let ours = gpu.zeros::<u32>(6)?;
    let mix = crate::graphs::mix(&gpu)?;
    let stream = gpu.default_stream();
    stream.when(&stream.scalar(1)?, |body| mix.queue(body, &x, &x, &x, &0u32))?;
    drop(x);
    let copy = |loan: gpu::webgpu::Loan<'_>| {
        let mut encoder = loan.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&theirs, 0, loan.buffer, loan.offset, 16);
        loan.queue.submit([encoder.finish()]);
    };
    // SAFETY: the copy is submitted at once, and covers the view.
    unsafe { gpu::webgpu::lend(&ours.slice(1..5)?, copy) }?;
    assert_eq!(ours.to_vec()?, [0, 8, 16, 24, 32, 0]);
    assert_error!(adopt(create(16, copies)), Error::InvalidInput(_), "STORAGE");
    assert_error!(adopt(create(20, copies | BufferUsages::STORAGE)), Error::InvalidInput(_), "multiple of 16");
    Ok(())
}

use anyhow::Result;
use gpu::{Backend, Error, Gpu, HostBuffer};

use crate::{ALL, COMPILING, assert_error, tests};

tests! {
    ALL => devices_describe_themselves;
    ALL => new_buffers_are_zero_even_where_memory_is_reused;
    ALL => views_share_memory_and_are_checked;
    ALL => copies_refuse_a_wrong_size_or_an_overlap;
    ALL => fill_takes_any_element_at_any_offset;
    ALL => transfers_take_any_length_at_any_offset;
    ALL => long_transfers_arrive_whole;
    ALL => empty_buffers_do_nothing;
    ALL => impossible_sizes_are_refused_and_the_device_goes_on;
    ALL => staging_buffers_are_zeroed_and_come_back;
    ALL => a_vec_is_adopted_without_a_copy;
    ALL => a_raw_address_can_be_viewed;
    ALL => a_released_buffer_is_an_error_through_every_handle;
    COMPILING => buffers_of_two_devices_do_not_mix;
}

fn devices_describe_themselves(gpu: Gpu) -> Result<()> {
    let info = gpu.info();
    assert!(!info.name.is_empty() && info.limits.shared_bytes >= 48 << 10);
    if info.backend == Backend::Wgsl {
        assert_error!(gpu.memory(), Error::System(_), "does not say");
    } else {
        let memory = gpu.memory()?;
        assert!(info.compute_units > 0 && 0 < memory.free && memory.free <= memory.total);
    }
    let count = gpu::device_count(info.backend)?;
    assert_error!(gpu::open_on(info.backend, count), Error::NoSuchDevice { .. });
    Ok(())
}

fn new_buffers_are_zero_even_where_memory_is_reused(gpu: Gpu) -> Result<()> {
    for len in [1, 1000, 1 << 20] {
        gpu.zeros::<u32>(len)?.fill(u32::MAX)?;
        let fresh = gpu.zeros::<u32>(len)?;
        assert!(fresh.to_vec()?.iter().all(|&word| word == 0));
        assert_eq!(fresh.address()? % 256, 0);
    }
    Ok(())
}

fn views_share_memory_and_are_checked(gpu: Gpu) -> Result<()> {
    let whole = gpu.upload(&[0u32, 1, 2, 3, 4, 5])?;
    let middle = whole.slice(1..=4)?.slice(1..3)?;
    middle.write(&[20, 30])?;
    whole.bytes().slice(20..21)?.write(&[50])?;
    assert_eq!(whole.to_vec()?, [0, 1, 20, 30, 4, 50]);
    assert_eq!(middle.cast::<u64>()?.to_vec()?, [30 << 32 | 20]);
    assert_error!(middle.slice(..3), Error::InvalidView(_), "0..3", "2 elements");
    assert_error!(whole.slice(..=usize::MAX), Error::InvalidView(_));
    assert_error!(whole.slice(whole.len()..1), Error::InvalidView(_));
    assert_error!(whole.slice(..3)?.cast::<u64>(), Error::InvalidView(_), "12 bytes");
    assert_error!(whole.slice(1..3)?.cast::<u64>(), Error::InvalidView(_), "aligned");
    drop(whole);
    assert_eq!(middle.to_vec()?, [20, 30]);
    Ok(())
}

fn copies_refuse_a_wrong_size_or_an_overlap(gpu: Gpu) -> Result<()> {
    let buffer = gpu.upload(&[1, 2, 3, 4])?;
    assert_error!(buffer.write(&[0; 3]), Error::SizeMismatch { source_len: 3, destination_len: 4 });
    assert_error!(buffer.read(&mut [0; 5]), Error::SizeMismatch { source_len: 4, destination_len: 5 });
    assert_error!(buffer.copy_from(&gpu.zeros(5)?), Error::SizeMismatch { .. });
    assert_error!(buffer.slice(1..)?.copy_from(&buffer.slice(..3)?), Error::InvalidView(_), "overlap");
    buffer.slice(2..)?.copy_from(&buffer.slice(..2)?)?;
    assert_eq!(buffer.to_vec()?, [1, 2, 1, 2]);
    Ok(())
}

fn fill_takes_any_element_at_any_offset(gpu: Gpu) -> Result<()> {
    fn check<T: gpu::bytemuck::Pod>(gpu: &Gpu, value: T, offset: usize) -> Result<()> {
        let count = 37;
        let element = gpu::bytemuck::bytes_of(&value);
        let bytes = gpu.zeros::<u8>(offset + count * element.len() + 9)?;
        bytes.slice(offset..offset + count * element.len())?.cast()?.fill(value)?;
        assert_eq!(bytes.to_vec()?, [vec![0; offset], element.repeat(count), vec![0; 9]].concat());
        Ok(())
    }
    check(&gpu, 7u8, 3)?;
    check(&gpu, 0x0102u16, 2)?;
    check(&gpu, 1.5f32, 4)?;
    check(&gpu, std::f64::consts::PI, 8)?;
    check(&gpu, [1u8, 2, 3], 1)?;
    check(&gpu, [1u8, 2, 3, 4], 2)?;
    check(&gpu, [9u32; 5], 4)
}

fn transfers_take_any_length_at_any_offset(gpu: Gpu) -> Result<()> {
    let mut model: [Vec<u8>; 2] = [(0..=254).cycle().take(1101).collect(), vec![0xa5; 1101]];
    let buffers = [gpu.upload(&model[0])?, gpu.upload(&model[1])?];
    let mut step = 0u8;
    for len in [1, 2, 3, 4, 7, 8, 514] {
        for (from, to) in (0..4).flat_map(|from| (0..4).map(move |to| (from, 1101 - len - to))) {
            step = step.wrapping_add(1);
            let target = usize::from(step % 2);
            let fresh = vec![step; len];
            buffers[target].slice(to..to + len)?.copy_from(&buffers[0].slice(from..from + len)?)?;
            let copied = model[0][from..from + len].to_vec();
            model[target][to..to + len].copy_from_slice(&copied);
            assert_eq!(buffers[target].slice(to - 5..)?.to_vec()?, model[target][to - 5..]);
            buffers[1].slice(from..from + len)?.write(&fresh)?;
            model[1][from..from + len].copy_from_slice(&fresh);
            buffers[1].slice(to + len / 2..to + len)?.fill(step / 4)?;
            model[1][to + len / 2..to + len].fill(step / 4);
        }
        assert_eq!([buffers[0].to_vec()?, buffers[1].to_vec()?], model);
    }
    Ok(())
}

/// Longer than any backend stages at once.
fn long_transfers_arrive_whole(gpu: Gpu) -> Result<()> {
    let data = (0..=250).collect::<Vec<u8>>().repeat(70_000);
    let len = data.len();
    let buffer = gpu.zeros::<u8>(2 * data.len() + 4)?;
    buffer.slice(1..=len)?.write(&data)?;
    buffer.slice(len + 3..2 * len + 3)?.copy_from(&buffer.slice(1..=len)?)?;
    assert!(buffer.to_vec()? == [&[0][..], &data, &[0, 0], &data, &[0]].concat());
    assert!(gpu.upload(&data[1..])?.to_vec()? == data[1..]);
    Ok(())
}

fn empty_buffers_do_nothing(gpu: Gpu) -> Result<()> {
    let empty = gpu.upload::<f32>(&[])?;
    let tail = gpu.zeros::<f32>(2)?.slice(2..)?;
    empty.fill(1.0)?;
    empty.copy_from(&tail)?;
    tail.write(&[])?;
    assert!(empty.to_vec()?.is_empty() && pollster::block_on(tail.to_vec_async())?.is_empty());
    assert!(empty.upload_from(gpu.host_buffer(0)?)?.wait()?.is_empty());
    Ok(())
}

fn impossible_sizes_are_refused_and_the_device_goes_on(gpu: Gpu) -> Result<()> {
    assert_error!(gpu.zeros::<u64>(usize::MAX / 4), Error::SizeOverflow { element_size: 8, .. });
    if gpu.info().backend == Backend::Wgsl {
        assert_error!(gpu.zeros::<u8>(1 << 32), Error::BufferTooLarge { .. }, "4294967296 bytes", "limit");
    } else {
        assert_error!(gpu.zeros::<u8>(gpu.memory()?.total as usize + 1), Error::OutOfMemory { .. });
    }
    assert_error!(gpu.zeros::<u8>(isize::MAX as usize), Error::OutOfMemory { .. } | Error::BufferTooLarge { .. });
    assert_error!(gpu.host_buffer::<u8>(1 << 60), Error::OutOfMemory { .. });
    assert_eq!(gpu.upload(&[5])?.to_vec()?, [5]);
    Ok(())
}

fn staging_buffers_are_zeroed_and_come_back(gpu: Gpu) -> Result<()> {
    let buffer = gpu.zeros::<u16>(3)?;
    let mut host = gpu.host_buffer::<u16>(3)?;
    assert_eq!((&host[..], host.is_pinned()), (&[0; 3][..], gpu.info().backend == Backend::Cuda));
    host.copy_from_slice(&[4, 5, 6]);
    let rejected = buffer.slice(1..)?.upload_from(host).expect_err("the lengths differ");
    assert!(matches!(rejected.error, Error::SizeMismatch { .. }));
    let host = buffer.upload_from(rejected.host)?.wait()?;
    buffer.slice(..1)?.fill(9)?;
    assert_eq!(pollster::block_on(buffer.download_into(host)?.wait_async())?.into_vec(), [9, 5, 6]);
    Ok(())
}

fn a_vec_is_adopted_without_a_copy(gpu: Gpu) -> Result<()> {
    let elements = vec![0i64; 2];
    let start = elements.as_ptr();
    let elements = gpu.upload(&[7, 8])?.download_into(HostBuffer::from(elements))?.wait()?.into_vec();
    assert_eq!((elements.as_ptr(), &elements[..]), (start, &[7, 8][..]));
    Ok(())
}

fn a_raw_address_can_be_viewed(gpu: Gpu) -> Result<()> {
    let owner = gpu.upload(&[1u32, 2, 3])?;
    // SAFETY: the first view lies in `owner`, which outlives it, and the others are refused.
    unsafe {
        gpu.view_address::<u32>(owner.address()? + 4, 2)?.fill(9)?;
        assert_error!(gpu.view_address::<u32>(owner.address()? + 1, 1), Error::InvalidView(_), "aligned");
        assert_error!(gpu.view_address::<u32>(0, 1), Error::InvalidView(_));
    }
    assert_eq!(owner.to_vec()?, [1, 9, 9]);
    Ok(())
}

fn a_released_buffer_is_an_error_through_every_handle(gpu: Gpu) -> Result<()> {
    let buffer = gpu.zeros::<f32>(4)?;
    let view = buffer.slice(1..)?;
    buffer.release()?;
    buffer.release()?;
    assert_error!(view.to_vec(), Error::Released("buffer"));
    assert_error!(view.fill(1.0), Error::Released(_));
    assert_error!(buffer.address(), Error::Released(_));
    assert_error!(gpu.zeros(3)?.copy_from(&view), Error::Released(_));
    let add = crate::kernel(&gpu, "add")?;
    assert_error!(
        crate::launch(&add, gpu::Launch::new(1, 1), gpu::args![&view, &view, &view, 1]),
        Error::Argument { .. },
        "`a`",
        "released"
    );
    Ok(())
}

fn buffers_of_two_devices_do_not_mix(gpu: Gpu) -> Result<()> {
    let ours = gpu.zeros::<f32>(1)?;
    let theirs = gpu::open_on(gpu.info().backend, 0)?.zeros::<f32>(1)?;
    assert_error!(ours.copy_from(&theirs), Error::WrongDevice);
    let result =
        crate::launch(&crate::kernel(&gpu, "add")?, gpu::Launch::new(1, 1), gpu::args![&ours, &theirs, &ours, 1]);
    assert_error!(result, Error::Argument { .. }, "`b`", "another device");
    Ok(())
}

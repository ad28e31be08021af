use std::ffi::c_void;

use anyhow::Result;
use gpu::half::{bf16, f16};
use gpu::{ByValue, Error, Gpu, Launch, Null, RawAddress, args};

use crate::{ALL, assert_error, kernel, launch, source, tests};

tests! {
    ALL => every_kind_of_argument_arrives;
    ALL => wrong_arguments_name_the_parameter;
    ALL => shapes_past_the_limits_are_refused;
    ALL => an_empty_grid_does_nothing;
    ALL => grids_have_three_dimensions;
    ALL => dynamic_shared_memory_goes_up_to_the_limit;
    ALL => a_raw_launch_takes_the_drivers_array;
    ALL => a_module_shares_its_variables_until_released;
}

fn every_kind_of_argument_arrives(gpu: Gpu) -> Result<()> {
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Wide(f64, [i32; 5], i16, i16);
    #[derive(Clone, Copy, bytemuck::NoUninit)]
    #[repr(u8)]
    enum Mode {
        On = 7,
    }
    let echo = kernel(&gpu, "echo")?;
    let out = gpu.zeros::<f64>(17)?;
    assert_eq!(
        echo.signature()?.to_string(),
        "double* out, bool a, signed char b, unsigned char c, short d, unsigned short e, int f, unsigned g, long long h, \
         size_t i, float j, double k, __half l, __nv_bfloat16 m, Mode n, float4 o, Wide p, const int* absent"
    );
    let half = f16::from_f32(1.5);
    let bfloat = bf16::from_f32(-3.0);
    let wide = Wide(0.5, [0, 0, 0, 0, 8], -1, 0);
    let args = args![
        &out,
        true,
        -2i8,
        200u8,
        -300i16,
        60000u16,
        -7,
        u32::MAX,
        -1i64 << 40,
        1usize << 50,
        0.25f32,
        1e300,
        half,
        bfloat,
        Mode::On,
        [0f32, 0., 0., 6.],
        wide,
        Null
    ];
    launch(&echo, Launch::new(1, 1), args)?;
    let expected = [
        1.,
        -2.,
        200.,
        -300.,
        60000.,
        -7.,
        4294967295.,
        -2f64.powi(40),
        2f64.powi(50),
        0.25,
        1e300,
        1.5,
        -3.,
        7.,
        6.,
        3.,
        1.,
    ];
    assert_eq!(out.to_vec()?, expected);
    Ok(())
}

fn wrong_arguments_name_the_parameter(gpu: Gpu) -> Result<()> {
    let add = kernel(&gpu, "add")?;
    let x = gpu.upload(&[1f32, 2.])?;
    let attempt = |args: &[&dyn gpu::KernelArg]| launch(&add, Launch::new(1, 1), args);
    assert_error!(attempt(args![&x, &x, &x]), Error::ArgumentCount { expected: 4, given: 3, .. }, "int n");
    assert_error!(attempt(args![&x, &x, &x, 1usize]), Error::Argument { .. }, "`n`", "expected int (i32)", "u64");
    assert_error!(attempt(args![&x, &x, &x, 1f32]), Error::Argument { .. }, "`n`", "f32");
    assert_error!(attempt(args![&x, &x, &x, u32::MAX]), Error::Argument { .. }, "`n`", "does not fit");
    assert_error!(attempt(args![&x, &x, &x, &x]), Error::Argument { .. }, "`n`", "a buffer");
    assert_error!(attempt(args![&x, &x, &x, ByValue(&[1, 0])]), Error::Argument { .. }, "`n`", "2 bytes");
    assert_error!(attempt(args![&x, 0u64, &x, 1]), Error::Argument { .. }, "`b`", "const float* (f32)");
    assert_error!(attempt(args![&x, &x, x.cast::<f64>()?, 1]), Error::Argument { .. }, "`c`", "a buffer of f64");
    assert_error!(attempt(args![x.bytes().slice(1..)?, &x, &x, 1]), Error::Argument { .. }, "`a`", "multiple of 4");
    attempt(args![x.bytes().slice(4..)?, RawAddress(x.address()?), &x, 1u32])?;
    assert_eq!(x.to_vec()?, [3., 2.]);
    Ok(())
}

fn shapes_past_the_limits_are_refused(gpu: Gpu) -> Result<()> {
    let nothing = kernel(&gpu, "nothing")?;
    for (shape, cause) in [
        (Launch::new(1, 1025), "1025 threads"),
        (Launch::new(1, [u32::MAX; 3]), "over the device's limit of 1024"),
        (Launch::new(1, (1, 1, 65)), "65 along z"),
        (Launch::new((1, 65536), 1), "65536 along y"),
        (Launch::linear(usize::MAX, 2), "along x"),
        (Launch::linear(5, 0), "no threads"),
        (Launch::new(1, 1).shared(gpu.info().limits.shared_bytes + 1), "dynamic shared memory"),
    ] {
        assert_error!(launch(&nothing, shape, args![]), Error::InvalidLaunch { .. }, cause);
    }
    launch(&nothing, Launch::new(3, 1024), args![])?;
    Ok(gpu.sync()?)
}

fn an_empty_grid_does_nothing(gpu: Gpu) -> Result<()> {
    let add = kernel(&gpu, "add")?;
    let x = gpu.upload(&[1f32])?;
    let empty = gpu.zeros::<f32>(0)?;
    launch(&add, Launch::new((1, 0), 32), args![&x, &x, &x, 1])?;
    launch(&add, Launch::linear(0, 32), args![&empty, &empty, &empty, 0])?;
    launch(&add, Launch::new(1, 32), args![&empty, &empty, &empty, 0])?;
    assert_eq!(x.to_vec()?, [1.]);
    Ok(())
}

fn grids_have_three_dimensions(gpu: Gpu) -> Result<()> {
    let out = gpu.zeros::<[u32; 3]>(40 * 33 * 14)?;
    launch(&kernel(&gpu, "coordinates")?, Launch::covering([39, 31, 14], [4, 3, 2]), args![&out])?;
    let expected: Vec<_> = (0..out.len() as u32).map(|index| [index % 40, index / 40 % 33, index / 40 / 33]).collect();
    assert!(out.to_vec()? == expected);
    Ok(())
}

fn dynamic_shared_memory_goes_up_to_the_limit(gpu: Gpu) -> Result<()> {
    let reverse = kernel(&gpu, "reverse")?;
    for bytes in [400, gpu.info().limits.shared_bytes, 50_000] {
        let n = bytes as i32 / 4;
        let values = gpu.upload(&(0..2 * n).collect::<Vec<_>>())?;
        launch(&reverse, Launch::new(2, 96).shared(bytes), args![&values, n])?;
        assert!(values.to_vec()?.into_iter().eq((0..n).rev().chain((n..2 * n).rev())));
    }
    Ok(())
}

fn a_raw_launch_takes_the_drivers_array(gpu: Gpu) -> Result<()> {
    let add = kernel(&gpu, "add")?;
    let x = gpu.upload(&[1f32, 2., 3.])?;
    let mut address = x.address()?;
    let mut n = 2i32;
    let address = (&raw mut address).cast::<c_void>();
    // SAFETY: there is a cell for each parameter, and the null array is refused.
    unsafe {
        add.launch_raw(Launch::new(1, 4), [address, address, address, (&raw mut n).cast()].as_ptr())?;
        assert_error!(add.launch_raw(Launch::new(1, 4), std::ptr::null()), Error::InvalidLaunch { .. }, "null");
    }
    assert_eq!(x.to_vec()?, [2., 4., 3.]);
    Ok(())
}

fn a_module_shares_its_variables_until_released(gpu: Gpu) -> Result<()> {
    // SAFETY: the source is our own.
    let load = || unsafe { gpu.compile_module(source("variables.cu")?, &["report_total", "accumulate"]) };
    let module = load()?;
    let out = gpu.zeros::<i32>(1)?;
    module.symbol("filter::taps")?.write(&[1f32, 2., 3., 4.])?;
    module.symbol("unused")?.fill(1f64)?;
    launch(&module.kernel("accumulate")?, Launch::new(1, 4), args![])?;
    drop(module);
    let module = load()?;
    let total = 100 + 5 + 18 + 15 + 36;
    let report = module.kernel("report_total")?;
    let symbol = module.symbol::<i32>("total")?;
    launch(&report, Launch::new(1, 1), args![&out])?;
    assert_eq!((out.to_vec()?[0], symbol.to_vec()?[0]), (total, total));

    assert_eq!(module.symbol::<i32>("limits")?.to_vec()?, [5, 9]);
    assert_error!(module.symbol::<i32>("limits")?.fill(0), Error::ReadOnly);
    assert_error!(module.symbol::<f32>("total"), Error::InvalidView(_), "holds i32");
    assert_error!(module.symbol::<f32>("taps"), Error::UnknownSymbol { .. }, "filter::taps");
    assert_error!(module.kernel("other"), Error::UnknownEntry { .. }, "accumulate, report_total");

    module.release()?;
    assert_error!(launch(&report, Launch::new(1, 1), args![&out]), Error::Released("module"));
    assert_error!(symbol.to_vec(), Error::Released("module"));
    assert_eq!(load()?.symbol::<i32>("total")?.to_vec()?, [100]);
    Ok(())
}

use anyhow::Result;
use gpu::inspect::{self, Profile};
use gpu::{Error, Gpu, Launch, Null, Source, args};

use super::WGSL;
use crate::{assert_error, compile, launch, tests};

tests! {
    WGSL => every_kind_of_argument_is_decoded;
    WGSL => views_start_anywhere_but_may_not_overlap;
    WGSL => a_shader_replaces_only_its_own_kernel;
    &[gpu::Backend::Static] => a_mismatch_is_found_with_no_device;
}

const COPY_PARAMS: &str = "const int* source, int* to";
const COPY: &str = "@compute @workgroup_size(BLOCK_X)
                    fn copy(@builtin(global_invocation_id) id: vec3u) { to[id.x] = source[id.x]; }";

fn every_kind_of_argument_is_decoded(gpu: Gpu) -> Result<()> {
    let params = "float* out, bool flag, signed char tiny, unsigned count, float scale, __half half_scale, long long wide, \
                  float3 corner, const float* absent, const short4* table, int* calls";
    let source =
        Source::new("#include <cuda_fp16.h>").wgsl("decode", params, include_str!("../../../kernels/decode.wgsl"));
    let kernel = compile(&gpu, source, "decode")?;
    let out = gpu.zeros::<f32>(12)?;
    let calls = gpu.zeros::<i32>(1)?;
    let half = gpu::half::f16::from_f32(-1.5);
    let table = gpu.upload(&[[0i16, 0, 77, 0]])?;
    let args = args![&out, true, -3i8, 9u32, 0.25f32, half, 5i64 << 32, [1f32, 2., 3.], Null, &table, &calls];
    launch(&kernel, Launch::new(3, (8, 2)), args)?;
    assert_eq!(out.to_vec()?, [1., -3., 9., 0.25, -1.5, 5., 3., 12., 0., 77., 8., 0.]);
    assert_eq!(calls.to_vec()?, [48]);
    assert_error!(launch(&kernel, Launch::new(1, 8), args), Error::InvalidLaunch { .. }, "1 along y", "workgroup is 2");
    assert_error!(launch(&kernel, Launch::new(1 << 30, (8, 2)), args), Error::InvalidLaunch { .. }, "along x");
    assert_error!(launch(&kernel, Launch::new(1, (8, 2)), &args[1..]), Error::ArgumentCount { .. });
    Ok(())
}

fn views_start_anywhere_but_may_not_overlap(gpu: Gpu) -> Result<()> {
    let copy = compile(&gpu, Source::new("").wgsl("copy", COPY_PARAMS, COPY), "copy")?;
    let mut model: Vec<i32> = (0..200).collect();
    let values = gpu.upload(&model)?;
    for (from, to) in [(0, 64), (65, 3), (128, 190), (1, 128)] {
        launch(&copy, Launch::new(1, 5), args![values.slice(from..from + 5)?, values.slice(to..to + 5)?])?;
        model.copy_within(from..from + 5, to);
    }
    assert_eq!(values.to_vec()?, model);
    let overlapping = launch(&copy, Launch::new(1, 1), args![&values, values.slice(9..)?]);
    assert_error!(overlapping, Error::Argument { .. }, "`to`", "overlaps `source`");
    Ok(())
}

fn a_shader_replaces_only_its_own_kernel(gpu: Gpu) -> Result<()> {
    let cuda = "__global__ void copy(const int* a, int* b) { *b = -1; } __global__ void twice(int* x) { *x *= 2; }";
    // SAFETY: the source is our own.
    let module = unsafe { gpu.compile_module(Source::new(cuda).wgsl("copy", COPY_PARAMS, COPY), &["copy", "twice"]) }?;
    let from = gpu.upload(&[21])?;
    let to = gpu.zeros::<i32>(1)?;
    launch(&module.kernel("copy")?, Launch::new(1, 1), args![&from, &to])?;
    launch(&module.kernel("twice")?, Launch::new(1, 1), args![&to])?;
    assert_eq!(to.to_vec()?, [42]);
    launch(&compile(&gpu, cuda, "copy")?, Launch::new(1, 1), args![&from, &to])?;
    assert_eq!(to.to_vec()?, [-1]);
    Ok(())
}

fn a_mismatch_is_found_with_no_device(_: Gpu) -> Result<()> {
    let check = |cuda: &str, params: &str, text: &str| {
        inspect::wgsl(&Source::new(cuda).wgsl("copy", params, text), "copy", Launch::new(1, 32), Profile::Baseline)
    };
    let whole = check("", COPY_PARAMS, COPY)?;
    assert!(whole.contains("var<storage, read> source: array<i32>"));
    inspect::validate_wgsl(&whole)?;
    assert!(inspect::validate_wgsl(COPY).is_err_and(|error| error.to_string().contains("no definition in scope")));
    for (params, text, cause) in [
        (
            "const int* other, int* to",
            COPY.to_owned(),
            "copy.wgsl:2: error: no definition in scope for identifier: `source`",
        ),
        ("const float* source, int* to", COPY.to_owned(), "copy.wgsl:2"),
        ("const int* source, const int* to", COPY.to_owned(), "copy.wgsl:2"),
        (
            COPY_PARAMS,
            format!("{COPY}\n@group(1) @binding(0) var<uniform> more: u32;"),
            "copy.wgsl:3: error: bindings come from",
        ),
        ("const int* source, int* to, float* v", format!("{COPY} alias v_element = vec4f;"), "16 bytes"),
        ("const int* source, int* to, int loop", COPY.to_owned(), "in the declarations"),
        (COPY_PARAMS, COPY.replace("BLOCK_X", "BLOCK_Y"), "a constant or BLOCK_X"),
        (COPY_PARAMS, "fn helper() {}".to_owned(), "exactly one entry point"),
    ] {
        assert_error!(check("", params, &text), Error::Compile { .. }, cause);
    }
    assert_error!(check("", "int* x) {} void f(", COPY), Error::InvalidInput(_), "cannot hold `)`");
    assert_error!(check("", "int** x", COPY), Error::InvalidInput(_), "pointers inside `x`");
    let cuda = "__global__ void copy(const int*, float*) {}";
    assert_error!(check(cuda, COPY_PARAMS, COPY), Error::InvalidInput(_), "int* to", "float*");
    Ok(())
}

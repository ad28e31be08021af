//! What NVRTC makes of a source, which needs no GPU.

use anyhow::Result;
use gpu::inspect::cuda_binary;
use gpu::{Backend, Error, Manifest, Source};
use libtest_mimic::Trial;

use crate::{assert_error, onnx, source};

pub fn trials() -> Vec<Trial> {
    let trial = |name, test: fn() -> Result<()>| {
        gpu_suite::trial_needing("nvrtc", name, gpu_suite::find_nvrtc, move |()| test())
    };
    vec![
        trial("managed_variables_compile", managed_variables_compile),
        trial("specific_targets_have_their_features", specific_targets_have_their_features),
        trial("a_cubin_with_negations_is_assembled_again", a_cubin_with_negations_is_assembled_again),
        trial("gnu_extensions_compile", gnu_extensions_compile),
        trial("the_libraries_headers_compile", the_libraries_headers_compile),
        trial("the_kernels_of_models_compile", the_kernels_of_models_compile),
        trial("kernels_for_matrix_units_have_their_instructions", kernels_for_matrix_units_have_their_instructions),
    ]
}

fn ptx(source: &Source, entry: &str, target: &str) -> gpu::Result<String> {
    Ok(String::from_utf8_lossy(&cuda_binary(source, entry, target)?).into_owned())
}

fn gnu_extensions_compile() -> Result<()> {
    let text = "#define LEAST(x, y) ({ __typeof__(x) a = (x); __typeof__(y) b = (y); a < b ? a : b; })
        __global__ void k(int2* x) { x[LEAST(7, 3)] = (int2){41, 42}; }";
    let ptx = ptx(&text.into(), "k", "compute_80")?;
    assert!(ptx.contains("+24]") && ptx.contains("41") && ptx.contains("42"), "{ptx}");
    Ok(())
}

fn the_libraries_headers_compile() -> Result<()> {
    let text = "#include <cub/cub.cuh>
        #include <thrust/complex.h>
        __global__ void k(float* x) {
            __shared__ cub::WarpReduce<float>::TempStorage storage;
            *x = cub::WarpReduce<float>(storage).Sum(thrust::abs(thrust::complex<float>(x[threadIdx.x], 1)));
        }";
    assert!(ptx(&text.into(), "k", "compute_80")?.contains("shfl.sync"));
    Ok(())
}

fn managed_variables_compile() -> Result<()> {
    let ptx = ptx(&source("managed.cu")?, "advance", "compute_80")?;
    assert!(ptx.contains("seed = 7;") && ptx.contains("offsetE = 3;"), "{ptx}");
    Ok(())
}

fn the_kernels_of_models_compile() -> Result<()> {
    /// A short run takes one kernel in this many.
    const SAMPLE: usize = 16;
    let mut manifest = Manifest::new();
    for name in ["decoder_half", "decoder_quantized", "vision", "operators_of_microsoft", "operators_of_opset_29"] {
        let model = gpu_onnx::Model::load(onnx::path(&format!("{name}.onnx")))?;
        for case in onnx::cases(name)? {
            model.list_kernels(Backend::Cuda, &case.inputs(), &mut manifest)?;
        }
    }
    let stride = if crate::is_long_run() { 1 } else { SAMPLE };
    for (source, entries) in manifest.modules().skip(gpu_suite::seed() as usize % stride).step_by(stride) {
        assert!(ptx(&source, &entries[0], "compute_80")?.contains(".entry"));
    }
    Ok(())
}

fn specific_targets_have_their_features() -> Result<()> {
    let whole = source("hopper.cu")?;
    let sliced = whole.clone().define("WITH_HOST_CODE", 1);
    for source in [&whole, &sliced] {
        let ptx = ptx(source, "hopper", "compute_90a")?;
        assert!(ptx.contains(".target sm_90a") && ptx.contains("wgmma"), "{ptx}");
    }
    assert!(cuda_binary(&whole, "unguarded", "sm_90a")?.starts_with(b"\x7fELF"));
    assert_error!(cuda_binary(&whole, "unguarded", "sm_90"), Error::Compile { .. }, "the target sm_90a has more");
    match ptx(&sliced, "family", "compute_100f") {
        Ok(ptx) => assert!(ptx.contains(".target sm_100f"), "{ptx}"),
        // NVRTC before 12.9 has no families.
        refused => assert_error!(refused, Error::Unavailable { .. }, "NVRTC 12.", "cannot compile for compute_100f"),
    }
    Ok(())
}

fn a_cubin_with_negations_is_assembled_again() -> Result<()> {
    let ptx = ptx(&source("negations.cu")?, "negations", "compute_90")?;
    assert!(!ptx.contains("neg.s"), "{ptx}");
    let cubin = cuda_binary(&source("negations.cu")?, "negations", "sm_90")?;
    let has_symbol = |name: &[u8]| cubin.windows(name.len()).any(|window| window == name);
    assert!(cubin.starts_with(b"\x7fELF") && has_symbol(b"\0_Z9negationsPKiPi\0") && has_symbol(b"\0calls\0"));
    Ok(())
}

fn kernels_for_matrix_units_have_their_instructions() -> Result<()> {
    let mut kernels = gpu_algo::Kernels::new(Backend::Cuda);
    kernels.gemm(&gpu_algo::Gemm::<half::f16>::new(512, 512, 512));
    kernels.attention(&gpu_algo::Attention::<half::bf16>::new(1, 4, [512, 512], 64).causal())?;
    for family in ["gemm_pipeline", "attend_tiles"] {
        let found = kernels.manifest().modules().find(|(_, entries)| entries[0].starts_with(family));
        let (source, entries) = found.expect("the family is listed");
        assert!(ptx(&source, &entries[0], "compute_80")?.contains("mma.sync"));
        assert!(ptx(&source, &entries[0], "compute_90a")?.contains("wgmma.mma_async"));
    }
    Ok(())
}

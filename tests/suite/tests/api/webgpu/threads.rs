//! Barriers and warps that WGSL would not take as they are, against the CPU's fibers.

use anyhow::Result;
use gpu::{Backend, Gpu, Launch, args};

use super::WGSL;
use crate::{compile, launch, source};

crate::tests! {
    WGSL => divergent_code_runs_as_on_fibers in [("GPU_CPU_ROUTE", "shim")];
    WGSL => unpaired_barriers_fail;
}

fn divergent_code_runs_as_on_fibers(gpu: Gpu) -> Result<()> {
    let cpu = gpu_suite::open(Backend::Cpu)?;
    let input: Vec<u32> = (1..=1024u32).map(|index| index.wrapping_mul(0x9e37_79b9) >> 7).collect();
    for entry in ["barriers", "warps"] {
        // The last two are past the default limit, and the last does not divide evenly.
        for block in [[64, 1, 1], [12, 8, 1], [16, 8, 4], [32, 19, 1]] {
            let run = |device: &Gpu| -> Result<Vec<u32>> {
                let out = device.zeros::<u32>(3 * block.iter().product::<u32>() as usize)?;
                let kernel = compile(device, source("divergence.cu")?, entry)?;
                launch(&kernel, Launch::new(3, block), args![&device.upload(&input)?, &out])?;
                Ok(out.to_vec()?)
            };
            assert_eq!(run(&gpu)?, run(&cpu)?, "{entry} in blocks of {block:?}");
        }
    }
    Ok(())
}

fn unpaired_barriers_fail(gpu: Gpu) -> Result<()> {
    let kernel = compile(&gpu, source("divergence.cu")?, "unpaired")?;
    let out = gpu.zeros::<u32>(64)?;
    launch(&kernel, Launch::new(1, 32), args![&out])?;
    assert_eq!(out.to_vec()?[0], 1);
    let outcome = launch(&kernel, Launch::new(1, 64), args![&out]).and_then(|()| out.to_vec());
    assert!(outcome.is_err_and(|error| error.to_string().contains("do not pair up")));
    Ok(())
}

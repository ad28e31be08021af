//! What only a GPU has: binaries, contexts, and work that is really in flight.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use cudarc::driver::sys;
use gpu::{Backend, Error, Gpu, Launch, Origin, args};

use crate::ordering::SLOW;
use crate::{COMPILING, assert_error, compile, kernel, launch, source, streams, tests};

const CUDA: &[Backend] = &[Backend::Cuda];

tests! {
    CUDA => ptx_and_cubins_load_and_are_checked;
    COMPILING => managed_variables_are_read_and_set;
    CUDA => negations_survive_the_assembler;
    CUDA => hoppers_own_instructions_run;
    CUDA => a_kernels_own_limits_are_checked;
    CUDA => another_librarys_context_is_put_back;
    CUDA => dropping_and_idle_reads_do_not_wait_for_the_queue in [];
    CUDA => streams_and_branches_of_a_graph_overlap in [];
    CUDA => a_wait_ends_at_its_event in [];
    CUDA => graphs_move_more_than_four_gibibytes in [];
    CUDA => dropped_memory_is_freed_with_no_further_call in [];
}

fn ptx_and_cubins_load_and_are_checked(gpu: Gpu) -> Result<()> {
    // SAFETY: NVRTC made the code, and the damaged copies are refused.
    let load = |code: &[u8]| unsafe { gpu.load_binary(code) };
    for target in ["compute_75", &gpu.info().architecture] {
        let code = gpu::inspect::cuda_binary(&source("api.cu")?, "add", target)?;
        let module = load(&code)?;
        let x = gpu.upload(&[1f32, 2.])?;
        let add = module.kernel("add")?;
        launch(&add, Launch::new(1, 2), args![&x, &x, &x, 2])?;
        assert_eq!((x.to_vec()?, module.origin()), (vec![2., 4.], Origin::Binary));
        assert_error!(
            launch(&add, Launch::new(1, 2), args![&x, &x, &x, 2usize]),
            Error::Argument { .. },
            "arg3",
            "4 bytes"
        );
        assert_error!(module.kernel("absent"), Error::UnknownEntry { .. }, "add");
        assert_error!(load(&code[..code.len() - 9]), Error::InvalidInput(_) | Error::System(_));
    }
    let module = load(&gpu::inspect::cuda_binary(&source("variables.cu")?, "report_total", "compute_75")?)?;
    assert_eq!(module.symbol::<i32>("total")?.to_vec()?, [100]);
    Ok(())
}

fn managed_variables_are_read_and_set(gpu: Gpu) -> Result<()> {
    let advance = compile(&gpu, source("managed.cu")?, "advance")?;
    let module = advance.module();
    assert_eq!(module.symbol::<i32>("seed")?.to_vec()?, [7]);
    module.symbol("model::weights")?.write(&[0f32, 10.])?;
    module.symbol("model::offset")?.fill(4)?;
    launch(&advance, Launch::new(1, 1), args![])?;
    assert_eq!(module.symbol::<i32>("seed")?.to_vec()?, [47]);
    Ok(())
}

fn negations_survive_the_assembler(gpu: Gpu) -> Result<()> {
    let x = gpu.upload(&[9, 1, 2, 1, -8, 2, 7, 1, 2, -32768, -32768])?;
    let mut kernels = vec![compile(&gpu, source("negations.cu")?, "negations")?];
    // These are what sealing embeds.
    for target in ["compute_75", &gpu.info().architecture] {
        let code = gpu::inspect::cuda_binary(&source("negations.cu")?, "negations", target)?;
        // SAFETY: NVRTC made the code.
        kernels.push(unsafe { gpu.load_binary(&code) }?.kernel("_Z9negationsPKiPi")?);
    }
    for kernel in kernels {
        let out = gpu.zeros::<i32>(6)?;
        launch(&kernel, Launch::new(1, 1), args![&x, &out])?;
        assert_eq!(out.to_vec()?, [-9, 8, -7, -32768, -32768, 1]);
    }
    Ok(())
}

fn hoppers_own_instructions_run(gpu: Gpu) -> Result<()> {
    if gpu.info().architecture != "sm_90" {
        return Err(gpu_suite::Excused("the GPU is not a Hopper".to_owned()).into());
    }
    let out = gpu.zeros::<i32>(1)?;
    launch(&compile(&gpu, source("hopper.cu")?, "hopper")?, Launch::new(1, 128), args![&out])?;
    assert_eq!(out.to_vec()?, [90]);
    Ok(())
}

fn a_kernels_own_limits_are_checked(gpu: Gpu) -> Result<()> {
    let text = "__global__ void __launch_bounds__(128) k(int* p) { __shared__ int s[10000]; s[*p] = 1; __syncthreads(); *p = s[threadIdx.x]; }";
    let kernel = compile(&gpu, text, "k")?;
    let out = gpu.zeros::<i32>(1)?;
    let limit = gpu.info().limits.shared_bytes;
    assert_error!(launch(&kernel, Launch::new(1, 256), args![&out]), Error::InvalidLaunch { .. }, "allow 128");
    assert_error!(
        launch(&kernel, Launch::new(1, 1).shared(limit - 39_000), args![&out]),
        Error::InvalidLaunch { .. },
        "own 40000"
    );
    launch(&kernel, Launch::new(1, 1).shared(limit - 40_000), args![&out])?;
    assert_eq!(out.to_vec()?, [1]);
    assert_error!(compile(&gpu, text.replace("10000", "100000"), "k"), Error::Compile { .. }, "shared");
    Ok(())
}

fn another_librarys_context_is_put_back(gpu: Gpu) -> Result<()> {
    let mut foreign = std::ptr::null_mut();
    let mut current = std::ptr::null_mut();
    // SAFETY: the driver is loaded, and the context is this test's own.
    unsafe {
        sys::cuCtxCreate_v2(&mut foreign, 0, 0).result()?;
        assert_eq!(gpu.upload(&[3])?.to_vec()?, [3]);
        sys::cuCtxGetCurrent(&mut current).result()?;
        sys::cuCtxDestroy_v2(foreign).result()?;
    }
    assert_eq!(current, foreign);
    Ok(())
}

/// The kernel cannot end until the host lets it, so any wait for the queue would be for ever.
fn dropping_and_idle_reads_do_not_wait_for_the_queue(gpu: Gpu) -> Result<()> {
    let idle = gpu.upload(&[5])?;
    let used = gpu.zeros::<i32>(1)?;
    let other = kernel(&gpu, "add")?;
    let staging = gpu.host_buffer::<u8>(64)?;
    let mut pinned = gpu.host_buffer::<i32>(1)?;
    let gate = pinned.as_mut_ptr();
    gpu.sync()?;
    // Pinned memory has the same address on the GPU. In a struct, it does not count as every allocation.
    let gated = compile(
        &gpu,
        "struct P { volatile int* at; }; __global__ void k(P gate, int* out) { while (*gate.at == 0) {} *out = 1; }",
        "k",
    )?;
    let stream = gpu.new_stream()?;
    let builder = gpu.graph();
    streams::launch(&builder, &gated, Launch::new(1, 1), args![[gate.expose_provenance()], &used])?;
    let graph = builder.finish()?;
    launch(&gated, Launch::new(1, 1), args![[gate.expose_provenance()], &used])?;
    stream.replay(&graph)?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        drop((used, staging, gated, graph, stream));
        idle.gpu().trim();
        sender.send(other.module().release().and_then(|()| idle.to_vec()))
    });
    let result = receiver.recv_timeout(Duration::from_secs(20));
    // SAFETY: the buffer is live, and the kernel only reads it.
    unsafe { gate.write_volatile(1) };
    gpu.sync()?;
    assert_eq!(result??, [5]);
    Ok(())
}

/// Each of two kernels waits for the other, so neither ends unless both run at once. They give up in the end.
const MEETING: &str = "__global__ void meet(const unsigned* shared, unsigned* met) {
    unsigned* arrived = const_cast<unsigned*>(shared);
    atomicAdd(arrived, 1);
    for (long long start = clock64(); atomicAdd(arrived, 0) < 2 && clock64() - start < 20000000000;) {}
    *met = atomicAdd(arrived, 0);
}";

fn streams_and_branches_of_a_graph_overlap(gpu: Gpu) -> Result<()> {
    // The counter passes for something that both only read.
    let meet = compile(&gpu, MEETING, "meet")?;
    let arrived = gpu.zeros::<u32>(1)?;
    let builder = gpu.graph();
    let meet_on = |stream: &gpu::Stream| {
        let met = stream.zeros::<u32>(1)?;
        streams::launch(stream, &meet, Launch::new(1, 1), args![&arrived, &met]).map(|()| met)
    };
    let streams = [gpu.new_stream()?, gpu.new_stream()?];
    let on_streams = [meet_on(&streams[0])?, meet_on(&streams[1])?];
    builder.fill(&arrived, 0)?;
    let in_graph = [meet_on(&builder)?, meet_on(&builder)?];
    builder.finish()?.replay()?;
    for met in on_streams.iter().chain(&in_graph) {
        met.to_vec().map(|met| assert_eq!(met, [2]))?;
    }
    Ok(())
}

fn a_wait_ends_at_its_event(gpu: Gpu) -> Result<()> {
    let meet = compile(&gpu, MEETING, "meet")?;
    let fill = kernel(&gpu, "slow_fill")?;
    let [early, arrived, met, spare] = [(); 4].map(|()| gpu.upload(&[0u32]).expect("memory"));
    let other = gpu.new_stream()?;
    launch(&fill, Launch::new(1, 1), args![&early, 5, SLOW])?;
    let filled = gpu.default_stream().record()?;
    launch(&meet, Launch::new(1, 1), args![&arrived, &met])?;
    assert_eq!(early.to_vec()?, [5]);
    assert!(filled.is_done()? && !gpu.default_stream().record()?.is_done()?);
    streams::launch(&other, &meet, Launch::new(1, 1), args![&arrived, &spare])?;
    assert_eq!(met.to_vec()?, [2]);
    Ok(())
}

fn graphs_move_more_than_four_gibibytes(gpu: Gpu) -> Result<()> {
    let len = (4 << 30) + 7;
    let builder = gpu.graph();
    if gpu.memory()?.free < 3 * len as u64 {
        return Err(gpu_suite::Excused("the GPU has too little memory".to_owned()).into());
    }
    let filled = builder.scratch::<u8>(len)?;
    let copy = gpu.zeros::<u8>(len)?;
    builder.fill(&filled, 3)?;
    builder.copy(&copy, &filled)?;
    builder.finish()?.replay()?;
    assert_eq!(copy.slice(len - 9..)?.to_vec()?, [3; 9]);
    Ok(())
}

fn dropped_memory_is_freed_with_no_further_call(gpu: Gpu) -> Result<()> {
    let fill = kernel(&gpu, "slow_fill")?;
    let bytes = gpu.memory()?.free as usize / 10 * 6;
    // No two of these fit at once.
    for _ in 0..3 {
        launch(&fill, Launch::new(1, 1), args![gpu.zeros::<u8>(bytes)?, 1, SLOW])?;
    }
    std::thread::sleep(Duration::from_secs(1));
    let mut used = 0u64;
    // SAFETY: the driver is loaded, and the out-pointers have the types that it documents.
    unsafe {
        let mut pool = std::ptr::null_mut();
        sys::cuDeviceGetDefaultMemPool(&mut pool, 0).result()?;
        sys::cuMemPoolGetAttribute(
            pool,
            sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT,
            (&raw mut used).cast(),
        )
        .result()?;
    }
    assert_eq!(used, 0);
    Ok(())
}

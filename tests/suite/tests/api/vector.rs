//! The CPU's vector route.

use anyhow::{Result, ensure};
use gpu::{Backend, Gpu, Launch, Source, args};

use crate::{HOST, compile, launch, source, tests};

const CPU: &[Backend] = &[Backend::Cpu];

tests! {
    CPU => it_agrees_with_the_shim_route;
    if cfg!(target_arch = "x86_64") { CPU } else { &[] } => it_agrees_on_the_baseline in [("GPU_CPU_ARCH", "x86-64")];
    &[Backend::Static] => sealed_code_agrees_for_listed_and_other_shapes;
    CPU => it_agrees_however_blocks_are_run;
    CPU => counting_in_private_copies_gives_the_same_counts;
    CPU => a_built_in_table_follows_what_the_host_writes;
    CPU => variants_share_the_variables_however_many_shapes_there_are;
    CPU => a_lane_that_is_off_touches_no_memory;
    CPU => an_index_may_wrap_in_a_huge_buffer in [];
    HOST => a_large_output_is_whole_at_any_alignment;
    CPU => remarks_name_slow_lines_and_refusals;
}

const KERNELS: [&str; 9] =
    ["wrapping", "leaving", "strides", "tiles", "operations", "warps", "ragged", "rows", "guessed"];

/// Some kernels, beside a recursive one that sends its module down the shim route.
fn on_shim_route(gpu: &Gpu, text: &str, kernels: &[&str]) -> Result<gpu::GpuModule> {
    let text = [text, include_str!("../../kernels/recursive.cu")].concat();
    // SAFETY: the source is our own.
    let module = unsafe { gpu.compile_module(&text, &[kernels, &["count_down"]].concat()) }?;
    assert_eq!(module.route(), "shim");
    Ok(module)
}

fn random_words() -> Vec<u32> {
    (1..=1u32 << 16)
        .map(|index| index.wrapping_mul(0x9e37_79b9).rotate_left(index % 29).wrapping_mul(index | 1))
        .collect()
}

/// Runs the kernel at each position with the shapes that `shapes` gives for it.
fn agree(gpu: &Gpu, shapes: impl Fn(usize) -> Vec<[u32; 3]>) -> Result<()> {
    let shim = on_shim_route(&gpu_suite::open(Backend::Cpu)?, include_str!("../../kernels/lanes.cu"), &KERNELS)?;
    let words = random_words();
    for (position, name) in KERNELS.into_iter().enumerate() {
        let vector = compile(gpu, source("lanes.cu")?, name)?;
        assert_eq!(vector.module().route(), "vector");
        for shape in shapes(position) {
            let run = |kernel: &gpu::GpuKernel| -> Result<Vec<u32>> {
                let gpu = kernel.module().gpu();
                let input = gpu.upload(&words)?;
                let out = gpu.zeros::<u32>(3 * 24 * shape.iter().product::<u32>() as usize)?;
                launch(kernel, Launch::new(3, shape), args![&input, &out, 10])?;
                Ok(out.to_vec()?)
            };
            let got = run(&vector)?;
            let want = run(&shim.kernel(name)?)?;
            let difference = got.iter().zip(&want).position(|(got, want)| got != want);
            ensure!(
                want.iter().any(|&word| word != 0) && difference.is_none(),
                "{name} in {shape:?} differs at {difference:?}"
            );
        }
    }
    Ok(())
}

fn it_agrees_with_the_shim_route(gpu: Gpu) -> Result<()> {
    agree(&gpu, |position| vec![[[16, 4, 1], [8, 4, 2]][position % 2], [[10, 7, 1], [1000, 1, 1]][position / 3 % 2]])
}

fn it_agrees_on_the_baseline(gpu: Gpu) -> Result<()> {
    agree(&gpu, |_| vec![[40, 1, 1]])
}

fn sealed_code_agrees_for_listed_and_other_shapes(gpu: Gpu) -> Result<()> {
    agree(&gpu, |_| vec![[32, 2, 1], [1, 1, 1], [7, 3, 2], [96, 2, 1], [16, 16, 1], [1024, 1, 1]])
}

fn it_agrees_however_blocks_are_run(gpu: Gpu) -> Result<()> {
    let cases = [
        ("network", [43, 3, 1], [16, 4, 1]),
        ("filter", [5, 3, 1], [32, 4, 1]),
        ("filter", [7, 2, 1], [16, 8, 1]),
        ("arms", [4, 3, 1], [32, 2, 1]),
        ("few", [3, 1, 1], [1024, 1, 1]),
        ("idioms", [9, 1, 1], [32, 1, 1]),
    ];
    let text = include_str!("../../kernels/grids.cu");
    let shim = on_shim_route(&gpu, text, &["network", "filter", "arms", "few", "idioms"])?;
    let input = gpu.upload(&random_words())?;
    for (name, grid, block) in cases {
        let run = |kernel: &gpu::GpuKernel| -> Result<Vec<u32>> {
            let out = gpu.zeros::<u32>(8 * grid.iter().chain(&block).product::<u32>() as usize)?;
            launch(kernel, Launch::new(grid, block), args![&input, &out, 10])?;
            Ok(out.to_vec()?)
        };
        let got = run(&compile(&gpu, text, name)?)?;
        let want = run(&shim.kernel(name)?)?;
        let difference = got.iter().zip(&want).position(|(got, want)| got != want);
        ensure!(
            want.iter().any(|&word| word != 0) && difference.is_none(),
            "{name} in {block:?} differs at {difference:?}"
        );
    }
    let remarks = gpu::inspect::cpu_remarks(&Source::new(text), "network", [16, 4, 1].into())?;
    assert!(remarks[0].contains("blocks run in lockstep"), "{remarks:?}");
    Ok(())
}

fn counting_in_private_copies_gives_the_same_counts(gpu: Gpu) -> Result<()> {
    let text = "__global__ void least(const int* keys, int* bins, const int* watched, int* seen) {
                    const int i = blockIdx.x * blockDim.x + threadIdx.x;
                    atomicMin(bins + (keys[i] & 63), keys[i]);
                    atomicMin(bins + 64, -i);
                    seen[i] = watched[64] <= -i;
                }";
    let kernel = compile(&gpu, text, "least")?;
    let keys: Vec<i32> = bytemuck::cast_vec(random_words());
    let mut want = vec![-5; 65];
    for &key in &keys {
        want[key as usize & 63] = key.min(want[key as usize & 63]);
    }
    want[64] = 1 - keys.len() as i32;
    let (count, keys) = (keys.len(), gpu.upload(&keys)?);
    let seen = gpu.zeros::<i32>(count)?;
    for is_watched in [false, true] {
        let bins = gpu.upload(&[-5; 65])?;
        let watched = if is_watched { bins.clone() } else { gpu.upload(&[i32::MIN; 65])? };
        launch(&kernel, Launch::linear(count, 64), args![&keys, &bins, &watched, &seen])?;
        assert_eq!(bins.to_vec()?, want);
        assert!(seen.to_vec()?.iter().all(|&seen| seen == 1), "a thread missed its own update");
    }
    Ok(())
}

fn a_built_in_table_follows_what_the_host_writes(gpu: Gpu) -> Result<()> {
    let text = "__constant__ int weights[4] = {3, 5};
                __global__ void k(int* out) { out[threadIdx.x] = weights[0] * weights[threadIdx.x] + weights[3]; }";
    let kernel = compile(&gpu, text, "k")?;
    let out = gpu.zeros::<i32>(2)?;
    for (written, want) in [(None, [9, 15]), (Some([3, 5, 0, 1]), [10, 16]), (Some([2, 1, 0, 0]), [4, 2])] {
        if let Some(written) = written {
            kernel.module().symbol::<i32>("weights")?.write(&written)?;
        }
        launch(&kernel, Launch::new(1, 2), args![&out])?;
        assert_eq!(out.to_vec()?, want);
    }
    Ok(())
}

fn variants_share_the_variables_however_many_shapes_there_are(gpu: Gpu) -> Result<()> {
    let kernel =
        compile(&gpu, "__device__ int total = 5; __global__ void k() { atomicAdd(&total, threadIdx.x + 1); }", "k")?;
    let widths = (1..=40).chain([64, 96]);
    for width in widths.clone() {
        launch(&kernel, Launch::new(1, width), args![])?;
    }
    let expected: u32 = widths.map(|width| width * (width + 1) / 2).sum();
    assert_eq!(kernel.module().symbol::<u32>("total")?.to_vec()?, [5 + expected]);
    Ok(())
}

/// Address space of which only the given pages can be touched. It is never unmapped.
fn sparse(bytes: usize, pages: &[usize]) -> *mut u8 {
    // SAFETY: the mapping is new, and the pages are inside it.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        for &page in pages {
            assert_eq!(libc::mprotect(start.byte_add(page), PAGE, libc::PROT_READ | libc::PROT_WRITE), 0);
        }
        start.cast()
    }
}

/// A multiple of every page size.
const PAGE: usize = 64 << 10;

fn a_lane_that_is_off_touches_no_memory(gpu: Gpu) -> Result<()> {
    let text = "__global__ void k(int* end, int* out, int n) {
                    const int t = threadIdx.x;
                    if (t >= n) return;
                    (end - n)[t] = t;
                    __syncthreads();
                    out[t] = (end - n)[t] + (end - 3 * n)[3 * t + 2] + end[-1 - t * t % n] + ((char*)end - n)[t] + end[t / 8 * 99999 * (t >= n) - 1];
                }";
    let kernel = compile(&gpu, text, "k")?;
    let out = gpu.zeros::<i32>(5)?;
    let end = sparse(2 * PAGE, &[0]).expose_provenance() + PAGE;
    // SAFETY: the page before `end` is mapped, and the kernel reads only that.
    let end = unsafe { gpu.view_address::<i32>(end as u64, 0) }?;
    launch(&kernel, Launch::new(1, 64), args![&end, &out, 5])?;
    assert_eq!(out.to_vec()?, [8, 12, 6, 8, 15]);
    Ok(())
}

fn an_index_may_wrap_in_a_huge_buffer(gpu: Gpu) -> Result<()> {
    let text = "__global__ void k(char* ring, unsigned start) { ring[start + threadIdx.x] = threadIdx.x + 1; }";
    let ring = sparse(1 << 32, &[0, (1 << 32) - PAGE]);
    // SAFETY: the kernel touches only the two pages that are mapped.
    let view = unsafe { gpu.view_address::<u8>(ring.expose_provenance() as u64, 1 << 32) }?;
    launch(&compile(&gpu, text, "k")?, Launch::new(1, 32), args![&view, 3u32.wrapping_neg()])?;
    gpu.sync()?;
    // SAFETY: both ends are in those pages.
    assert_eq!(unsafe { [*ring.add((1 << 32) - 3), *ring.add((1 << 32) - 1), *ring, *ring.add(28)] }, [1, 3, 4, 32]);
    Ok(())
}

fn a_large_output_is_whole_at_any_alignment(gpu: Gpu) -> Result<()> {
    let add = crate::kernel(&gpu, "add")?;
    let length = 4 << 20;
    let x = gpu.zeros::<f32>(length)?;
    let out = gpu.zeros::<f32>(length + 1)?;
    for start in [0, 1] {
        x.fill(1.0 + start as f32)?;
        launch(&add, Launch::linear(length, 256), args![&x, &x, &out.slice(start..)?, length as i32])?;
        assert!(out.to_vec()?[start..][..length] == vec![2.0 + 2.0 * start as f32; length]);
    }
    Ok(())
}

fn remarks_name_slow_lines_and_refusals(_: Gpu) -> Result<()> {
    let text = "__global__ void k(const int* index, float* x) {
                    const int i = index[threadIdx.x];
                    x[threadIdx.x] = x[i + 64];
                }";
    let remarks = gpu::inspect::cpu_remarks(&Source::new(text), "k", 64.into())?;
    assert!(remarks.len() == 2 && remarks[1].starts_with("kernel.cu:3: a load is a gather"), "{remarks:?}");
    let remarks = gpu::inspect::cpu_remarks(&source("lanes.cu")?, "ragged", 64.into())?;
    assert_eq!(remarks.iter().filter(|remark| remark.contains("one after another")).count(), 2, "{remarks:?}");
    let remarks = gpu::inspect::cpu_remarks(&source("recursive.cu")?, "count_down", 64.into())?;
    assert!(remarks[0].contains("recursive.cu:3") && remarks[0].contains("recursion"), "{remarks:?}");
    Ok(())
}

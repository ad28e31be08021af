//! Stored pointers, recursion, fences, grid-wide barriers, linked files, and textures as resources.

use anyhow::Result;
use gpu::{Backend, Error, Gpu, GpuKernel, Launch, ScalarType, Texture, args};

use crate::graphs::capture::capture;
use crate::{COMPILING, assert_error, compile, launch, source};

const WITH_CHECKER: &[Backend] = &[Backend::Cuda, Backend::Cpu, Backend::Wgsl, Backend::Check];

crate::tests! {
    COMPILING => a_table_of_pointers_leads_to_many_buffers;
    COMPILING => writes_go_through_stored_pointers;
    COMPILING => a_tree_that_one_kernel_links_is_walked_by_another;
    &[Backend::Wgsl] => a_stale_pointer_is_a_fault;
    COMPILING => functions_call_each_other;
    &[Backend::Wgsl] => recursion_past_the_limit_is_a_fault;
    COMPILING => the_last_block_sees_what_all_have_written;
    WITH_CHECKER => state_survives_a_grid_wide_barrier_in_a_loop;
    WITH_CHECKER => a_graph_may_hold_a_grid_wide_barrier;
    COMPILING => named_barriers_wait_for_their_own_warps;
    WITH_CHECKER => a_matrix_load_orders_its_warps_accesses;
    COMPILING => linked_files_keep_what_is_their_own;
    &[Backend::Cpu] => files_that_cannot_be_linked_are_refused;
    WITH_CHECKER => a_kernel_writes_a_surface;
    COMPILING => handles_may_be_stored;
    &[Backend::Cuda, Backend::Cpu] => bad_textures_are_refused;
}

fn kernel(gpu: &Gpu, entry: &str) -> gpu::Result<GpuKernel> {
    compile(gpu, source("reach.cu")?, entry)
}

fn a_table_of_pointers_leads_to_many_buffers(gpu: Gpu) -> Result<()> {
    let rows = (0..200).map(|row| gpu.upload(&vec![row as f32; 33 + row])).collect::<gpu::Result<Vec<_>>>()?;
    let table = rows.iter().map(|row| row.slice(1..)?.address()).collect::<gpu::Result<Vec<_>>>()?;
    let sums = gpu.zeros::<f32>(32)?;
    launch(&kernel(&gpu, "add_rows")?, Launch::new(1, 32), args![&gpu.upload(&table)?, 200, &sums])?;
    assert_eq!(sums.to_vec()?, [19_900.0; 32]);
    Ok(())
}

fn writes_go_through_stored_pointers(gpu: Gpu) -> Result<()> {
    let write = kernel(&gpu, "write_through")?;
    let table = gpu.zeros::<u64>(6)?;
    let is_same = gpu.zeros::<i32>(6)?;
    let given = gpu.zeros::<i32>(32)?;
    let graph = capture(&gpu, || launch(&write, Launch::new(6, 32), args![&table, &given, &is_same]))?;
    // The second replay reaches buffers that did not exist at the first.
    for round in 1..=2 {
        let mut rows = (0..5).map(|_| gpu.zeros::<i32>(32)).collect::<gpu::Result<Vec<_>>>()?;
        rows.push(given.clone());
        table.write(&rows.iter().map(|row| row.address()).collect::<gpu::Result<Vec<_>>>()?)?;
        graph.replay()?;
        for (row, expected) in rows.iter().zip([1, 2, 3, 4, 5, 6 * round]) {
            assert_eq!(row.to_vec()?, [expected; 32]);
        }
        assert_eq!(is_same.to_vec()?, [0, 0, 0, 0, 0, 1]);
    }
    Ok(())
}

fn a_tree_that_one_kernel_links_is_walked_by_another(gpu: Gpu) -> Result<()> {
    fn sum(node: i64) -> i64 {
        if node < 127 { node + sum(2 * node + 1) + sum(2 * node + 2) } else { 0 }
    }
    let inner = gpu.zeros::<[u64; 3]>(63)?;
    let leaves = gpu.zeros::<[u64; 3]>(64)?;
    let sums = gpu.zeros::<i64>(63)?;
    launch(&kernel(&gpu, "link")?, Launch::new(1, 64), args![&inner, &leaves])?;
    launch(&kernel(&gpu, "sum_subtrees")?, Launch::new(1, 63), args![&inner, &sums])?;
    assert_eq!(sums.to_vec()?, Vec::from_iter((0..63).map(sum)));
    assert_eq!(inner.to_vec()?[31][1], leaves.address()? + 24);
    Ok(())
}

fn a_stale_pointer_is_a_fault(gpu: Gpu) -> Result<()> {
    let stale = gpu.zeros::<f32>(32)?.address()?;
    let sums = gpu.zeros::<f32>(3200)?;
    for address in [stale, 0] {
        launch(&kernel(&gpu, "add_rows")?, Launch::new(1, 32), args![&gpu.upload(&[address])?, 1, &sums])?;
        assert_error!(gpu.sync(), Error::Fault { .. }, "not into a live buffer");
    }
    Ok(())
}

fn functions_call_each_other(gpu: Gpu) -> Result<()> {
    let out = gpu.zeros::<[i32; 2]>(12)?;
    launch(&kernel(&gpu, "alternate")?, Launch::new(1, 12), args![&out, 0])?;
    let expected = |steps: i32| [3 * (steps / 2) + 101 * (steps % 2), (1..=steps).rev().step_by(2).sum()];
    assert_eq!(out.to_vec()?, Vec::from_iter((0..12).map(expected)));
    Ok(())
}

fn recursion_past_the_limit_is_a_fault(gpu: Gpu) -> Result<()> {
    launch(&kernel(&gpu, "alternate")?, Launch::new(1, 12), args![&gpu.zeros::<[i32; 2]>(12)?, 200])?;
    assert_error!(gpu.sync(), Error::Fault { .. }, "64 calls deep", "reach.cu:");
    Ok(())
}

fn the_last_block_sees_what_all_have_written(gpu: Gpu) -> Result<()> {
    let (blocks, rounds) = if crate::is_long_run() { (1000, 2000) } else { (100, 5) };
    let last_block = kernel(&gpu, "last_block")?;
    let [partial, finished, totals] = [128 * blocks, 1, rounds].map(|count| gpu.zeros::<u32>(count as usize));
    let (partial, finished, totals) = (partial?, finished?, totals?);
    for round in 0..rounds {
        launch(&last_block, Launch::new(blocks, 128), args![&partial, &finished, &totals, round])?;
    }
    let expected = (0..rounds).map(|round| 128 * (blocks * round + blocks * (blocks - 1) / 2));
    assert_eq!(totals.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

fn state_survives_a_grid_wide_barrier_in_a_loop(gpu: Gpu) -> Result<()> {
    const COUNT: i32 = 5 * 64;
    let rotate = kernel(&gpu, "rotate")?;
    for rounds in [7, 0, 2] {
        let from = gpu.upload(&Vec::from_iter(0..COUNT))?;
        let sums = gpu.zeros::<i32>(COUNT as usize)?;
        launch(
            &rotate,
            Launch::new(5, 64).shared(256),
            args![&from, &gpu.zeros::<i32>(COUNT as usize)?, rounds, &sums],
        )?;
        let seen = |index: i32| (1..=rounds).map(|round| (index + 70 * round) % COUNT).sum::<i32>();
        assert_eq!(sums.to_vec()?, Vec::from_iter((0..COUNT).map(|index| seen(index) + rounds + (index ^ 63))));
    }
    Ok(())
}

fn a_graph_may_hold_a_grid_wide_barrier(gpu: Gpu) -> Result<()> {
    let share = kernel(&gpu, "share_of_total")?;
    assert_eq!(share.signature()?.to_string(), "float* x, float* total");
    let x = gpu.upload(&[1f32; 96])?;
    let total = gpu.zeros::<f32>(1)?;
    let graph = capture(&gpu, || {
        total.fill(0.0)?;
        launch(&share, Launch::new(3, 32), args![&x, &total])
    })?;
    graph.replay()?;
    graph.replay()?;
    assert_eq!(x.to_vec()?, [95.0 * 95.0; 96]);
    Ok(())
}

fn named_barriers_wait_for_their_own_warps(gpu: Gpu) -> Result<()> {
    let out = gpu.zeros::<i32>(128)?;
    launch(&kernel(&gpu, "pair_warps")?, Launch::new(1, 128), args![&out])?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..128).map(|thread| 3 * (thread ^ 32))));
    Ok(())
}

fn a_matrix_load_orders_its_warps_accesses(gpu: Gpu) -> Result<()> {
    let out = gpu.zeros::<u32>(32)?;
    launch(&kernel(&gpu, "reuse_tile")?, Launch::new(1, 32), args![&out])?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..32).map(|lane| 6 * (lane ^ 28))));
    Ok(())
}

fn linked_files_keep_what_is_their_own(gpu: Gpu) -> Result<()> {
    let out = gpu.zeros::<i32>(5)?;
    launch(&compile(&gpu, source("linked/main.cu")?.link("other.cu"), "run")?, Launch::new(1, 1), args![&out])?;
    assert_eq!(out.to_vec()?, [3125, 14, 9, 1, 42]);
    Ok(())
}

fn files_that_cannot_be_linked_are_refused(gpu: Gpu) -> Result<()> {
    let main = gpu::Source::new("__device__ int f(float) { return 1; }\n__global__ void k() {}");
    let linked = |text: &str| compile(&gpu, main.clone().header("other.cu", text).link("other.cu"), "k");
    assert_error!(
        linked("\n__device__ int f(float) { return 2; }"),
        Error::Compile { .. },
        "other.cu:2",
        "kernel.cu:1"
    );
    let overloaded = "__device__ int f(double); __device__ int g() { return f(1.0f); }";
    assert_error!(linked(overloaded), Error::Compile { .. }, "does not declare its overload");
    assert_error!(compile(&gpu, main.link("absent.cu"), "k"), Error::InvalidInput(_), "cannot link `absent.cu`");
    Ok(())
}

fn a_kernel_writes_a_surface(gpu: Gpu) -> Result<()> {
    let from = Texture::new(&gpu, ScalarType::I16, &[3, 2], Default::default())?;
    let to = Texture::new(&gpu, ScalarType::I16, &[2, 3], Default::default())?;
    from.copy_from(&gpu.upload(&[1i16, 2, 3, -4, 5, 6])?)?;
    assert_eq!(to.to_vec::<i16>()?, [0; 6]);
    // The threads past the surface write nothing.
    launch(&kernel(&gpu, "transpose")?, Launch::new(1, (4, 4)), args![&from, to.surface()?])?;
    assert_eq!(to.to_vec::<i16>()?, [1, 3, 5, 2, -4, 6]);
    Ok(())
}

fn handles_may_be_stored(gpu: Gpu) -> Result<()> {
    let make = |options: &str| {
        let texture = Texture::new(&gpu, ScalarType::F32, &[2], options.parse()?)?;
        texture.write(&[4f32, 8.0]).map(|()| texture)
    };
    let textures = [make("")?, make("linear")?, make("normalized-coords,wrap")?];
    let handles = gpu.upload(&textures.iter().map(Texture::handle).collect::<gpu::Result<Vec<_>>>()?)?;
    let out = gpu.zeros::<f32>(3)?;
    launch(&kernel(&gpu, "read_each")?, Launch::new(1, 3), args![&handles, &out])?;
    assert_eq!(out.to_vec()?, [8.0, 7.0, 4.0]);
    Ok(())
}

fn bad_textures_are_refused(gpu: Gpu) -> Result<()> {
    for (element, shape, options, cause) in [
        (ScalarType::F64, &[4][..], "", "float32"),
        (ScalarType::F32, &[4, 3], "channels", "1, 2 or 4 channels"),
        (ScalarType::F32, &[4, 0], "", "empty"),
        (ScalarType::F32, &[2, 2, 2, 2], "", "one to three axes"),
        (ScalarType::F32, &[40_000], "", "limit is 32768"),
        (ScalarType::F32, &[32_768, 32_768], "", "2 GiB"),
        (ScalarType::U8, &[4], "linear", "normalized-values"),
        (ScalarType::F32, &[6, 2, 3], "cubemap", "square"),
        (ScalarType::F32, &[4], "bilinear", "`bilinear` is not an option"),
    ] {
        let made = options.parse().and_then(|options| Texture::new(&gpu, element, shape, options));
        assert_error!(made, Error::InvalidInput(_), cause);
    }
    let texture = Texture::new(&gpu, ScalarType::I16, &[2, 2], Default::default())?;
    assert_error!(texture.write(&[0i16; 3]), Error::InvalidInput(_), "8 bytes", "6");
    let buffer = gpu.zeros::<f32>(256)?;
    let shape = Launch::new(1, 1);
    assert_error!(
        launch(&kernel(&gpu, "transpose")?, shape, args![&buffer, texture.surface()?]),
        Error::Argument { .. },
        "a buffer"
    );
    assert_error!(
        launch(&kernel(&gpu, "read_each")?, shape, args![&buffer.bytes(), &texture]),
        Error::Argument { .. },
        "a texture"
    );
    Ok(())
}

//! Choosing among candidates by timing them.

use anyhow::Result;
use gpu::{Backend, Cache, Candidate, Gpu, Launch, Tuner, args};
use gpu_algo::Gemm;

use crate::{COMPILING, tests};

tests! {
    COMPILING => the_fastest_candidate_wins_and_is_remembered;
    COMPILING => candidates_have_to_agree;
    &[Backend::Cuda, Backend::Cpu] => a_tuned_product_is_right;
}

const SOURCE: &str = "
    __device__ int launches;
    __global__ void add(float* x, int* count) {
        x[blockIdx.x * blockDim.x + threadIdx.x] += STEP;
        if (blockIdx.x + threadIdx.x == 0) *count = ++launches;
    }";

fn candidate(threads: u32, step: &str) -> Candidate {
    Candidate::new(Launch::linear(64, threads)).define("STEP", step)
}

fn the_fastest_candidate_wins_and_is_remembered(gpu: Gpu) -> Result<()> {
    let folder = tempfile::tempdir()?;
    gpu.set_cache(Cache::at(folder.path()));
    let (x, count) = (gpu.upload(&[1f32; 64])?, gpu.zeros::<i32>(1)?);
    let candidates = [candidate(32, "("), candidate(32, "2"), candidate(2048, "2"), candidate(64, "2")];
    // SAFETY: each candidate that can be launched has a thread for each element.
    let tune = |tuner: Tuner| unsafe { tuner.kernel(SOURCE, "add", &candidates, args![&x, &count]) };

    let best = tune(Tuner::new(&gpu))?;
    let times = &best.choice.times;
    assert!(matches!(
        times[..],
        [Err(gpu::Error::Compile { .. }), Ok(_), Err(gpu::Error::InvalidLaunch { .. }), Ok(_)]
    ));
    assert_eq!(times[best.choice.index].as_ref().ok(), times.iter().flatten().min());
    // Neither the buffers nor the variables show the trials.
    crate::launch(&best.kernel, best.launch, args![&x, &count])?;
    assert_eq!((x.to_vec()?, count.to_vec()?), (vec![3.0; 64], vec![1]));

    let again = tune(Tuner::new(&gpu))?.choice;
    assert_eq!((again.index, again.times.len()), (best.choice.index, 0));
    Ok(())
}

fn candidates_have_to_agree(gpu: Gpu) -> Result<()> {
    let (x, count) = (gpu.upload(&[1f32; 64])?, gpu.zeros::<i32>(1)?);
    let candidates = [candidate(64, "2"), candidate(64, "2.5f")];
    // SAFETY: each candidate has a thread for each element.
    let tune = |tuner: Tuner| unsafe { tuner.afresh(true).kernel(SOURCE, "add", &candidates, args![&x, &count]) };
    let error = tune(Tuner::new(&gpu)).expect_err("the outputs differ");
    assert_eq!(error.to_string(), "candidates 0 and 1 disagree on `x`: element 0 is 3 and 3.5");
    assert_eq!(x.to_vec()?, [1.0; 64]);
    assert_eq!(tune(Tuner::new(&gpu).tolerance(0.2))?.choice.times.len(), 2);
    Ok(())
}

fn a_tuned_product_is_right(gpu: Gpu) -> Result<()> {
    const SIDE: usize = 136;
    let [c, a, b] = [1f32, 2.0, 3.0].map(|value| gpu.upload(&[value; SIDE * SIDE]));
    let (c, a, b) = (c?, a?, b?);
    let product = Gemm::new(SIDE, SIDE, SIDE).scale(1.0, 1.0).tune(&c, &a, &b)?;
    product.run(&gpu.default_stream(), &c, &a, &b)?;
    assert!(c.to_vec()? == [1.0 + 6.0 * SIDE as f32; SIDE * SIDE]);
    Ok(())
}

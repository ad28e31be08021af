//! Prints the time from the launch of a small kernel to its end, for a few sizes of grid.

use std::time::Instant;

use gpu::{Launch, args};

const SOURCE: &str = "__global__ void count(int* counts) { counts[blockIdx.x * blockDim.x + threadIdx.x]++; }";
const BATCH: i32 = 200;
const ROUNDS: usize = 101;

fn main() -> gpu::Result<()> {
    let gpu = gpu::open(0)?;
    // SAFETY: the source is our own.
    let count = unsafe { gpu.compile(SOURCE, "count") }?;
    for blocks in [1, 16, 256, 4096] {
        let counts = gpu.zeros::<i32>(blocks as usize * 256)?;
        let mut micros = Vec::new();
        for _ in 0..ROUNDS {
            let start = Instant::now();
            // SAFETY: the buffer has an element for each thread.
            (0..BATCH).try_for_each(|_| unsafe { count.launch(Launch::new(blocks, 256), args![&counts]) })?;
            gpu.sync()?;
            micros.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(BATCH));
        }
        assert!(counts.to_vec()?.iter().all(|&count| count == BATCH * ROUNDS as i32), "some launches did not run");
        micros.sort_by(f64::total_cmp);
        println!("{blocks} blocks of 256: {:.2} µs", micros[ROUNDS / 2]);
    }
    Ok(())
}

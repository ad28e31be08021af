//! Counts the bytes of its arguments, with kernels that need no compiler at run time.

use gpu::{Gpu, Launch, Result, args};

gpu::include_bundle!();

const SOURCE: &str = include_str!("../kernels/statistics.cu");

/// Returns how often each byte occurs, and the sum of those counts.
fn count(gpu: &Gpu, text: &[u8]) -> Result<(Vec<u32>, u32)> {
    // The same call that would compile on another host finds the sealed kernel here.
    // SAFETY: the source is our own.
    let histogram = unsafe { gpu.compile(SOURCE, "histogram")? };
    let sum = gpu.kernel("sum")?;
    let bytes = gpu.upload(text)?;
    let counts = gpu.zeros::<u32>(256)?;
    let total = gpu.zeros::<u32>(1)?;
    // SAFETY: both kernels run 256 threads a block over 256 counts, and the length is the buffer's.
    unsafe {
        histogram
            .launch(Launch::new(text.len().div_ceil(1 << 16) as u32, 256), args![&bytes, &counts, text.len() as i32])?;
        sum.launch(Launch::new(1, 256), args![&counts, &total])?;
    }
    Ok((counts.to_vec()?, total.to_vec()?[0]))
}

fn run() -> Result<()> {
    let text: Vec<_> = std::env::args_os().skip(1).flat_map(|word| word.into_encoded_bytes()).collect();
    let gpu = gpu::open(0)?;
    let (counts, total) = count(&gpu, if text.is_empty() { b"write a kernel once" } else { &text })?;
    let commonest = (0..=u8::MAX).max_by_key(|&byte| counts[usize::from(byte)]).unwrap_or_default();
    let times = counts[usize::from(commonest)];
    println!("{total} bytes; the commonest is '{}', {times} times ({})", commonest.escape_ascii(), gpu.info().backend);
    Ok(())
}

fn main() -> std::process::ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(std::process::ExitCode::FAILURE, |()| std::process::ExitCode::SUCCESS)
}

#[test]
fn the_sealed_kernels_are_exactly_those_that_the_program_uses() -> Result<()> {
    let gpu = gpu::open_on(gpu::Backend::Static, 0)?;
    gpu.start_recording();
    let (counts, total) = count(&gpu, b"abracadabra")?;
    assert_eq!((counts[usize::from(b'a')], total), (5, 11));
    gpu::Bundle::linked().check_covers(&gpu.finish_recording())
}

//! The steps of docs/guide.md: a kernel, a checked one, a stream and a graph.

use gpu::{CompileChecked, Launch, args};

const SOURCE: &str = include_str!("vadd.cu");

fn main() -> gpu::Result<()> {
    let gpu = gpu::open(0)?;
    // SAFETY: the source is our own.
    let vadd = unsafe { gpu.compile(SOURCE, "vadd")? };
    let a = gpu.upload(&[1.0f32; 1000])?;
    let b = gpu.upload(&[2.0f32; 1000])?;
    let c = gpu.zeros::<f32>(1000)?;
    let launch = Launch::linear(1000, 256);
    // SAFETY: each buffer has the 1,000 elements that the kernel touches.
    unsafe { vadd.launch(launch, args![&a, &b, &c, 1000])? };
    assert_eq!(c.to_vec()?, [3.0; 1000]);

    let checked = gpu.compile_checked(SOURCE, "vadd")?;
    checked.launch(launch, args![&a, &b, &c, 1001])?;
    assert!(gpu.sync().is_err());

    let stream = gpu.new_stream()?;
    // SAFETY: each buffer has the 1,000 elements that the kernel touches.
    unsafe { stream.launch(&vadd, launch, args![&c, &b, &a, 1000])? };
    assert_eq!(a.to_vec()?, [5.0; 1000]);

    let builder = gpu.graph();
    let sum = builder.scratch::<f32>(1000)?;
    // SAFETY: each buffer has the 1,000 elements that the kernel touches.
    unsafe {
        builder.launch(&vadd, launch, args![&a, &b, &sum, 1000])?;
        builder.launch(&vadd, launch, args![&sum, &b, &a, 1000])?;
    }
    let graph = builder.finish()?;
    for _ in 0..10 {
        graph.replay()?;
    }
    assert_eq!(a.to_vec()?, [45.0; 1000]);
    println!("every step is right on {}", gpu.info().backend);
    Ok(())
}

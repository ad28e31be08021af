//! Adds two vectors on the best device that this host has.

use gpu::{Launch, args};

const SOURCE: &str = "
    __global__ void vadd(const float* a, const float* b, float* c, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) c[i] = a[i] + b[i];
    }";

fn main() -> gpu::Result<()> {
    let gpu = gpu::open(0)?;
    // SAFETY: the source is our own.
    let vadd = unsafe { gpu.compile(SOURCE, "vadd")? };
    let a = gpu.upload(&[1.0f32, 2.0, 3.0])?;
    let b = gpu.upload(&[10.0f32, 20.0, 30.0])?;
    let c = gpu.zeros::<f32>(3)?;
    // SAFETY: each buffer has the three elements that the kernel touches.
    unsafe { vadd.launch(Launch::linear(3, 256), args![&a, &b, &c, 3])? };
    println!("{:?} on {}", c.to_vec()?, gpu.info().name);
    Ok(())
}

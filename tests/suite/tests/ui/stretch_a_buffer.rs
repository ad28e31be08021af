fn stretch(mut buffer: gpu::GpuBuffer<f32>) {
    buffer.len = usize::MAX;
}

fn main() {
    let _ = stretch;
}

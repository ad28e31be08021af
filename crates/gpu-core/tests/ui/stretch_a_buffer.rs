fn stretch(mut buffer: gpu_core::GpuBuffer<f32>) {
    buffer.len = usize::MAX;
}

fn main() {
    let _ = stretch;
}

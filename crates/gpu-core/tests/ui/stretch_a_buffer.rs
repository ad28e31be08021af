fn stretch(mut buffer: gpu_core::GpuBuffer<f32>) {
    buffer.span.bytes = usize::MAX;
}

fn main() {
    let _ = stretch;
}

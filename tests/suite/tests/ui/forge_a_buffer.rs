fn forge(gpu: &gpu::Gpu) -> gpu::Result<gpu::GpuBuffer<f32>> {
    gpu.view_address(0x1000, 4)
}

fn main() {
    let _ = forge;
}

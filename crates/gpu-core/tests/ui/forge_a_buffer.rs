fn forge(gpu: &gpu_core::Gpu) -> gpu_core::Result<gpu_core::GpuBuffer<f32>> {
    gpu.view_address(0x1000, 4)
}

fn main() {
    let _ = forge;
}

fn read(buffer: &gpu_core::GpuBuffer<f32>, host: gpu_core::HostBuffer<f32>) -> f32 {
    let view = &host[..];
    let _transfer = buffer.download_into(host);
    view[0]
}

fn main() {
    let _ = read;
}

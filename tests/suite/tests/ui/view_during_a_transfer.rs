fn read(buffer: &gpu::GpuBuffer<f32>, host: gpu::HostBuffer<f32>) -> f32 {
    let view = &host[..];
    let _transfer = buffer.download_into(host);
    view[0]
}

fn main() {
    let _ = read;
}

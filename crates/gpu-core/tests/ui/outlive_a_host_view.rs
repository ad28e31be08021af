fn read(host: gpu_core::HostBuffer<f32>) -> f32 {
    let view = &host[..];
    drop(host);
    view[0]
}

fn main() {
    let _ = read;
}

fn run(gpu: &gpu_core::Gpu) -> gpu_core::Result<()> {
    let kernel = gpu.compile("", "k")?;
    kernel.launch(gpu_core::Launch::new(1, 1), gpu_core::args![])
}

fn main() {
    let _ = run;
}

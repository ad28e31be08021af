fn run(gpu: &gpu::Gpu) -> gpu::Result<()> {
    let kernel = gpu.compile("", "k")?;
    kernel.launch(gpu::Launch::new(1, 1), gpu::args![])
}

fn main() {
    let _ = run;
}

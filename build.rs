//! Seals the kernels of the demo and the benchmarks, so that they run on any host, and links `gpu cc`'s library.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        let exports = concat!("-Wl,--version-script=", env!("CARGO_MANIFEST_DIR"), "/src/cudart_library.map");
        for argument in ["-no-pie", "-shared", exports] {
            println!("cargo::rustc-link-arg-bin=gpu-cudart-library={argument}");
        }
    }
    println!("cargo::rerun-if-env-changed=GPU_SEAL_MANIFEST");
    #[cfg(feature = "static")]
    {
        let seal = gpu_static::Seal::new().file("kernels/vadd.cu", &["vadd"]).file("kernels/saxpy.cu", &["saxpy"]);
        let seal = seal.file("kernels/tally.cu", &["tally"]).block("vadd", 256).block("saxpy", 256);
        // Lets `gpu run --backend static` run whatever an earlier `GPU_RECORD` saw.
        std::env::var_os("GPU_SEAL_MANIFEST").into_iter().fold(seal, gpu_static::Seal::manifest_file).build();
    }
}

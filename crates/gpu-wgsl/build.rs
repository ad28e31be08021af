//! Hashes the translator's source, so that the kernel cache never outlives a change to it, and sets
//! `cfg(vulkan)`.

/// Where wgpu has its Vulkan backend.
const VULKAN_SYSTEMS: [&str; 4] = ["windows", "linux", "android", "freebsd"];

fn main() -> std::io::Result<()> {
    println!("cargo::rustc-check-cfg=cfg(vulkan)");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| VULKAN_SYSTEMS.contains(&system.as_str())) {
        println!("cargo::rustc-cfg=vulkan");
    }
    gpu_source_hash::export(&["src"])
}

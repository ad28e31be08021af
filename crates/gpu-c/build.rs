//! Names the shared library, and keeps it in memory.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libgpu_rt.so");
        // Its signal handlers and worker threads outlive `dlclose`, so its code has to.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}

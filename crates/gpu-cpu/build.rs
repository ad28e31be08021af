//! Hashes the code generator's source, so that the kernel cache never outlives a change to it.

fn main() -> std::io::Result<()> {
    gpu_source_hash::export(&["src", "include"])
}

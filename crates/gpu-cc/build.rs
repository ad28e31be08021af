//! Has the crate built again when one of the headers that it embeds changes.

fn main() {
    println!("cargo::rerun-if-changed=include");
}

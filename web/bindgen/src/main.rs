//! `gpu-bindgen FILE.wasm FOLDER` does what `wasm-bindgen --target web` does, and builds in a fraction of its time.

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let [_, wasm, folder] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        bail!("usage: gpu-bindgen FILE.wasm FOLDER")
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen
        .input_path(wasm)
        .out_name("gpu")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(false)
        .generate(folder)
}

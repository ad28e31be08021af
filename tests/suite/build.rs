//! Seals the API tests' kernels, and the conformance cases whose names start as `GPU_TEST_CASES` lists.
//! gpu-algo's kernels count as a case called `algo`, and a model's as one called `onnx`.

#[path = "src/sealed_algorithms.rs"]
mod sealed_algorithms;

use std::error::Error;
use std::fs;
use std::path::Path;

use gpu_static::{Manifest, Seal, Source};
use serde_json::Value;

const CASES: &str = "../conformance/cases";
const MODEL: &str = "../onnx/models/encoder.onnx";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={CASES}");
    println!("cargo::rerun-if-env-changed=GPU_TEST_CASES");
    let wanted = std::env::var("GPU_TEST_CASES").unwrap_or_default();
    let mut manifest = Manifest::new();
    for item in fs::read_dir(CASES)? {
        let path = item?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".json") && wanted.split(',').any(|start| name.starts_with(start)) {
            let case: Value = serde_json::from_slice(&fs::read(&path)?)?;
            let defines = case["defines"].as_object().into_iter().flatten();
            let text =
                |value: &Value| value.as_str().map_or_else(|| value.as_i64().unwrap_or(1).to_string(), String::from);
            let source = defines.fold(Source::from_file(path.with_extension("cu"))?, |source, (name, value)| {
                source.define(name, text(value))
            });
            manifest.add(source, &[case["entry"].as_str().ok_or("a case has no entry")?]);
        }
    }

    let mut algorithms = gpu_algo::Kernels::new(gpu_core::Backend::Static);
    if wanted.split(',').any(|start| "algo".starts_with(start)) {
        sealed_algorithms::list(&mut algorithms)?;
    }

    if wanted.split(',').any(|start| "onnx".starts_with(start)) {
        println!("cargo::rerun-if-changed={MODEL}");
        let ids = gpu_onnx::Tensor::zeros(gpu_onnx::DataType::I64, &[3, 8])?;
        let inputs = [("ids", &ids), ("mask", &ids)];
        gpu_onnx::Model::load(MODEL)?.list_kernels(gpu_core::Backend::Static, &inputs, &mut manifest)?;
    }

    let kernels = |name: &str| Source::from_file(Path::new("kernels").join(name));
    let faults =
        ["null_store", "failed_assert", "trapped", "split_warp", "grid_barrier", "deep_recursion", "deep_in_fiber"];
    let tiled = |tile: u32| Ok::<_, gpu_static::Error>(kernels("configured.cu")?.define("TILE", tile));
    Seal::new()
        .manifest_file("kernels/manifest_format_1.json")
        .native_manifest(&manifest)
        .native_manifest(algorithms.manifest())
        .source(kernels("api.cu")?, &["add", "echo", "coordinates", "reverse", "slow_fill", "store_through", "nothing"])
        .module(kernels("variables.cu")?, &["accumulate", "report_total"])
        .source(kernels("graphs.cu")?, &["mix", "census"])
        .source(kernels("recursive.cu")?, &["count_down"])
        .source(
            kernels("lanes.cu")?,
            &["wrapping", "leaving", "strides", "tiles", "operations", "warps", "ragged", "rows", "guessed"],
        )
        .block("leaving", [32, 2, 1])
        .block("tiles", [32, 2, 1])
        .source(kernels("faults.cu")?, &faults)
        .named("tile8", tiled(8)?, "configured<int>")
        .named("tile16", tiled(16)?, "configured<int>")
        .build();
    Ok(())
}

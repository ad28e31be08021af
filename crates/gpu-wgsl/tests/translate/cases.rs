//! Every conformance case gives valid WGSL that naga can turn into MSL and HLSL, or is refused at a line.

use std::path::Path;

use gpu_core::{Error, Source};
use gpu_wgsl::{Capabilities, Variant};
use naga::back::{hlsl, msl};
use serde_json::Value;

use crate::{compile, validate};

/// What Metal and Direct3D 12 both have.
fn common() -> Capabilities {
    let mut common = Capabilities::FULL;
    common.f64 = false;
    common.i64_atomics = false;
    common.float_atomics = false;
    common.workgroup_bytes = 32 << 10;
    common
}

fn convert(text: &str, capabilities: &Capabilities) -> Result<(), String> {
    let (module, info) = validate(text, capabilities)?;
    // Only Vulkan has doubles.
    if capabilities.f64 {
        return Ok(());
    }
    let options = msl::Options { lang_version: (3, 1), ..Default::default() };
    msl::write_string(&module, &info, &options, &Default::default()).map_err(|error| format!("MSL: {error}"))?;
    let immediates_target = Some(hlsl::BindTarget::default());
    let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_6, immediates_target, ..Default::default() };
    let mut out = String::new();
    let pipeline = hlsl::PipelineOptions::default();
    let written = hlsl::Writer::new(&mut out, &options, &pipeline).write(&module, &info, None);
    written.map(drop).map_err(|error| format!("HLSL: {error}"))
}

/// Checks a case on `adapters`, which all have the same target.
fn check(path: &Path, adapters: &[Capabilities]) -> Result<(), String> {
    let case: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let mut source = Source::from_file(path.with_extension("cu")).unwrap();
    for (name, value) in case["defines"].as_object().into_iter().flatten() {
        let text = if value.is_null() { String::new() } else { value.to_string() };
        source = source.define(name, value.as_str().unwrap_or(&text));
    }
    let number = |value: &Value| value.as_u64().map(|number| number as u32);
    let block = [0, 1, 2].map(|axis| number(&case["block"][axis]).unwrap_or(1));
    let program = compile(&source, case["entry"].as_str().unwrap(), &adapters[0]);
    adapters.iter().try_for_each(|adapter| {
        let shader = program.as_ref().map_err(Error::clone).and_then(|program| {
            let mut variant = Variant::plain(program.summary(0), adapter, block, number(&case["shared"]).unwrap_or(0));
            variant.wide_grid = number(&case["grid"][0]) > Some(gpu_wgsl::MAX_WORKGROUPS);
            program.translate(0, &variant, adapter)
        });
        let is_allowed = |refusal: &str| {
            let is_known = |field: &str| case[field].as_str().is_some_and(|known| refusal.contains(known));
            is_known("webgpu_refuses") || (!adapter.f64 && is_known("baseline_refuses"))
        };
        match shader {
            Ok(shader) => convert(&shader.text, adapter),
            Err(Error::Compile { diagnostics, .. })
                if diagnostics[0].line > 0 && is_allowed(&diagnostics[0].message) =>
            {
                Ok(())
            }
            Err(error) => Err(error.to_string()),
        }
    })
}

fn check_all(adapters: &[Capabilities]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance/cases");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    assert!(paths.len() > 100, "the cases are missing from {}", folder.display());
    let problem = |path: &Path| Some(format!("{}: {}", path.file_stem()?.display(), check(path, adapters).err()?));
    let problems: Vec<String> = paths.iter().filter_map(|path| problem(path)).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn without_doubles() {
    check_all(&[Capabilities::BASELINE, common()]);
}

#[test]
fn with_every_feature() {
    check_all(&[Capabilities::FULL]);
}

//! The translator, with no device.

mod cases;
mod refusals;
mod shapes;
mod warps;

use gpu_core::backend::Includes;
use gpu_core::{Result, Source};
use gpu_wgsl::{Capabilities, Flavour, Program, Shader, Variant};
use naga::valid::{Capabilities as Features, ModuleInfo, ValidationFlags, Validator};

fn compile(source: &Source, entry: &str, capabilities: &Capabilities) -> Result<Program> {
    Ok(Program::compile(&mut Includes::new(source), &[entry.to_owned()], capabilities)?.0)
}

/// The valid shader of the kernel `k`, for the usual launch of 64 threads after `adjust`.
fn translate_with(text: &str, capabilities: &Capabilities, adjust: impl FnOnce(&mut Variant)) -> Result<Shader> {
    let program = compile(&Source::new(text).named("k.cu"), "k", capabilities)?;
    let mut variant = Variant::plain(program.summary(0), capabilities, [64, 1, 1], 0);
    adjust(&mut variant);
    let shader = program.translate(0, &variant, capabilities)?;
    validate(&shader.text, capabilities).unwrap_or_else(|problem| panic!("{problem}\n{}", shader.text));
    Ok(shader)
}

fn translate(text: &str, capabilities: &Capabilities) -> Result<Shader> {
    translate_with(text, capabilities, |_| {})
}

/// Validates `text` with no more features than `capabilities` has.
fn validate(text: &str, capabilities: &Capabilities) -> Result<(naga::Module, ModuleInfo), String> {
    assert_eq!(capabilities.flavour, Flavour::Naga);
    let mut features = Features::default();
    features.set(Features::IMMEDIATES, capabilities.immediate_bytes > 0);
    features.set(Features::SHADER_INT16, capabilities.i16);
    features.set(Features::FLOAT64, capabilities.f64);
    features.set(Features::SHADER_INT64, capabilities.i64);
    features.set(Features::SHADER_INT64_ATOMIC_ALL_OPS, capabilities.i64_atomics);
    features.set(Features::SHADER_FLOAT32_ATOMIC, capabilities.float_atomics);
    features.set(Features::SUBGROUP | Features::SUBGROUP_BARRIER, capabilities.warps);
    let module = naga::front::wgsl::parse_str(text).map_err(|error| error.emit_to_string(text))?;
    let info = Validator::new(ValidationFlags::all(), features).validate(&module);
    Ok((module, info.map_err(|error| error.emit_to_string(text))?))
}

#[test]
fn locals_over_what_an_adapter_allows_are_refused() {
    let text = "__global__ void k(int* x) { int a[100], b[100]; a[x[0]] = 1; b[x[1]] = 2; *x = a[x[2]] + b[x[3]]; }";
    let mut capabilities = Capabilities::FULL;
    capabilities.local_bytes = 800;
    translate(text, &capabilities).unwrap();
    capabilities.local_bytes = 799;
    let error = translate(text, &capabilities).err().unwrap().to_string();
    assert!(error.contains("local arrays take 800 bytes"), "{error}");
}

//! Small shaders that find out what an adapter's description does not say.

use std::sync::Arc;

use futures_channel::oneshot;
use gpu_core::{Error, Result};

use super::context::Context;
use super::memory::Range;
use super::pipeline::{Blueprint, Mode, Parameters, Pipeline};
use crate::Floats;

const FLOATS_PROBE: &str = include_str!("probe_floats.wgsl");
const FLOAT_TESTS: u32 = 10;

/// Refuses an old lavapipe, which silently ends an invocation's loops after 65,535 rounds in all.
#[cfg(not(target_family = "wasm"))]
pub(super) fn check_loops(context: &Arc<Context>, adapter: &wgpu::AdapterInfo) -> Result<()> {
    let major = adapter.driver_info.strip_prefix("Mesa ").and_then(|version| version.split('.').next()?.parse().ok());
    let is_suspect = adapter.name.starts_with("llvmpipe") && major.is_none_or(|major: u32| major < 25);
    if !is_suspect || passes(context, include_str!("probe_loops.wgsl"), 1)? {
        return Ok(());
    }
    Err(super::unavailable(format!(
        "this lavapipe ({}) cuts long loops short, which gives wrong results; install Mesa 25 or later",
        adapter.driver_info
    )))
}

/// Whether every subgroup is `width` invocations of consecutive index.
#[cfg(not(target_family = "wasm"))]
pub(super) fn has_subgroups_of(context: &Arc<Context>, adapter: &wgpu::AdapterInfo, width: u32) -> bool {
    // Where a range is offered the driver picks for each shader, so no probe speaks for the next.
    // Metal gives a range for every GPU, but Apple's have one width.
    let is_fixed = (adapter.subgroup_min_size, adapter.subgroup_max_size) == (width, width)
        || (adapter.backend == wgpu::Backend::Metal && adapter.name.starts_with("Apple"));
    let probe = |[x, y, z]: [u32; 3]| {
        let text = format!("const WIDTH = {width}u;\nconst SHAPE = vec3u({x}, {y}, {z});\n");
        passes(context, &(text + include_str!("probe_warps.wgsl")), x * y * z).unwrap_or(false)
    };
    is_fixed
        && context.device.features().contains(wgpu::Features::SUBGROUP | wgpu::Features::SUBGROUP_BARRIER)
        && [[100, 1, 1], [16, 16, 1], [5, 7, 3]].into_iter().all(probe)
}

/// Whether cooperative matrices have their elements in the lanes that `mma.sync` has them in.
#[cfg(vulkan)]
pub(super) fn multiplies_matrices(context: &Arc<Context>) -> bool {
    let text = concat!(include_str!("../write/library/matrices.wgsl"), include_str!("probe_matrices.wgsl"));
    let verdicts = pollster::block_on(verdicts(context, text, 32, Mode::Unchecked));
    verdicts.is_ok_and(|verdicts| verdicts.into_iter().all(|has_passed| has_passed))
}

/// Gives the context the best float controls that its driver heeds, and says whether there are any.
#[cfg(vulkan)]
async fn choose_controls(context: &Arc<Context>) -> Result<bool> {
    let Some(offered) = super::controls::of(&context.device) else { return Ok(false) };
    let unfused = offered.contraction.then(|| crate::spirv::FloatControls { contraction: false, ..offered.clone() });
    for controls in [offered].into_iter().chain(unfused) {
        *gpu_core::internal::lock(&context.controls) = Some(controls);
        if verdicts(context, FLOATS_PROBE, FLOAT_TESTS, Mode::Strict).await?[6] {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What the adapter's floats get right, under the strictest controls that it has.
pub(super) async fn floats(context: &Arc<Context>) -> Result<Floats> {
    #[cfg(vulkan)]
    let strict = choose_controls(context).await?;
    #[cfg(not(vulkan))]
    let strict = false;
    let mode = if strict { Mode::Strict } else { Mode::Unchecked };

    let of_floats = verdicts(context, FLOATS_PROBE, FLOAT_TESTS, mode).await?;
    let mut floats = Floats {
        strict,
        fused_fma: of_floats[0],
        exact_fma: of_floats[1],
        fuses_constants: of_floats[9],
        // Only a strict driver is told which sums to fuse.
        contracts: of_floats[2] && strict,
        exact_extremes: of_floats[3],
        keeps_subnormal_halves: of_floats[4],
        keeps_subnormal_floats: of_floats[5],
        // Only a strict driver is held to what it did in the probe.
        rounds_to_halves: of_floats[7] && strict,
        rounds_unsigned: of_floats[8],
        ..Floats::UNKNOWN
    };
    if context.device.features().contains(wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64) {
        let of_doubles = verdicts(context, include_str!("probe_doubles.wgsl"), 4, mode).await?;
        floats.exact_double_fma = of_doubles[0];
        floats.keeps_subnormal_doubles = of_doubles[1];
        floats.exact_extremes &= of_doubles[2];
        floats.keeps_subnormal_floats &= of_doubles[3];
    }
    Ok(floats)
}

/// Runs one workgroup, and says whether it set `count` words to 1.
#[cfg(not(target_family = "wasm"))]
fn passes(context: &Arc<Context>, text: &str, count: u32) -> Result<bool> {
    let verdicts = pollster::block_on(verdicts(context, text, count, Mode::Checked))?;
    Ok(verdicts.into_iter().all(|has_passed| has_passed))
}

/// Runs one workgroup on `count` words of zeros, and says of each whether it became 1.
async fn verdicts(context: &Arc<Context>, text: &str, count: u32, mode: Mode) -> Result<Vec<bool>> {
    let blueprint = Blueprint { name: "probe", text, storage: &[true], parameters: Parameters::Immediate { bytes: 0 } };
    // SAFETY: every probe ends, stays within its words, and uses no workgroup memory.
    let pipeline = unsafe { Pipeline::new(context, &blueprint, mode) }?;
    let words = Range::all_of(context.storage(u64::from(count) * 4)?);
    let (sender, receiver) = oneshot::channel();
    let answer = move |bytes: &[u8]| _ = sender.send(bytes.chunks(4).map(|word| word == [1, 0, 0, 0]).collect());
    context.record(|recorder| {
        recorder.dispatch(&pipeline, std::slice::from_ref(&words), &[], [1; 3])?;
        recorder.read_back(&words, answer)?;
        recorder.submit();
        Ok(())
    })?;
    #[cfg(not(target_family = "wasm"))]
    super::platform::wait(context)?;
    let verdicts = receiver.await;
    context.free(words.buffer);
    context.loss.check()?;
    verdicts.map_err(|_| Error::System("the adapter did not answer a probe".to_owned()))
}

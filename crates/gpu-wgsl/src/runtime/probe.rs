//! Small shaders that find out what an adapter's description does not say.

use std::sync::Arc;

use gpu_core::Result;

use super::context::Context;
use super::memory::Range;
use super::pipeline::{Blueprint, Parameters, Pipeline};
use super::{platform, unavailable};

/// Refuses an old lavapipe, which silently ends an invocation's loops after 65,535 rounds in all.
pub(super) fn check_loops(context: &Arc<Context>, adapter: &wgpu::AdapterInfo) -> Result<()> {
    let major = adapter.driver_info.strip_prefix("Mesa ").and_then(|version| version.split('.').next()?.parse().ok());
    let is_suspect = adapter.name.starts_with("llvmpipe") && major.is_none_or(|major: u32| major < 25);
    if !is_suspect || passes(context, include_str!("probe_loops.wgsl"), 1)? {
        return Ok(());
    }
    Err(unavailable(format!(
        "this lavapipe ({}) cuts long loops short, which gives wrong results; install Mesa 25 or later",
        adapter.driver_info
    )))
}

/// Whether every subgroup is `width` invocations of consecutive index.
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

/// Runs one workgroup, and says whether it set `count` words to 1.
fn passes(context: &Arc<Context>, text: &str, count: u32) -> Result<bool> {
    let parameters = Parameters::Immediate { bytes: 0 };
    let pipeline = Pipeline::checked(context, &Blueprint { name: "probe", text, storage: &[true], parameters })?;
    let (words, (verdict, answer)) =
        (Range::all_of(context.storage(u64::from(count) * 4)?), std::sync::mpsc::channel());
    context.record(|recorder| {
        recorder.dispatch(&pipeline, std::slice::from_ref(&words), &[], [1; 3])?;
        recorder.read_back(&words, move |bytes| _ = verdict.send(bytes.chunks(4).all(|word| word == [1, 0, 0, 0])))
    })?;
    platform::wait(context)?;
    context.free(words.buffer);
    Ok(answer.try_recv().unwrap_or(false))
}

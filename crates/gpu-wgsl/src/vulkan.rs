//! What WGSL cannot say to a Vulkan driver, and naga's IR or SPIR-V can.

use naga::{Barrier, Module, Statement};

/// `text` as a module whose warp barriers order memory, or `None` if it has none or does not parse.
///
/// naga gives `subgroupBarrier` only the subgroup's own memory, which Vulkan ignores, so a driver
/// moves loads across it. Its other writers would take the result for a barrier of the workgroup.
pub fn order_warp_barriers(text: &str) -> Option<Module> {
    let mut module = text.contains("fn subgroup_sync").then(|| naga::front::wgsl::parse_str(text).ok())??;
    for (_, function) in module.functions.iter_mut() {
        let memory = match function.name.as_deref() {
            Some("subgroup_sync") => Barrier::WORK_GROUP,
            Some("subgroup_sync_buffers") => Barrier::WORK_GROUP | Barrier::STORAGE,
            _ => continue,
        };
        for statement in function.body.iter_mut() {
            if let Statement::ControlBarrier(flags) = statement {
                *flags |= memory;
            }
        }
    }
    Some(module)
}

/// `text` as SPIR-V 1.3 with no run-time checks, whose barriers reach only the threads that meet at them. Gives `None`
/// if no barrier orders buffers, or if it does not compile.
///
/// naga has such a barrier order memory for the whole device, which WGSL does not ask. On an NVIDIA GPU that
/// makes a kernel that stores in a loop of barriers several times slower.
#[cfg(not(target_family = "wasm"))]
pub fn with_narrow_barriers(text: &str) -> Option<Vec<u32>> {
    use naga::back::spv;
    use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy::Unchecked};
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    const HEADER_WORDS: usize = 5;
    /// `OpControlBarrier`, with its length. Its operands are the scopes of execution and of memory, and the semantics.
    const CONTROL_BARRIER: u32 = 4 << 16 | 224;

    if !text.contains("storageBarrier") && !text.contains("subgroup_sync_buffers") {
        return None;
    }
    let module = order_warp_barriers(text).or_else(|| naga::front::wgsl::parse_str(text).ok())?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).ok()?;
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::empty(),
        // Each binding keeps its own number.
        fake_missing_bindings: true,
        bounds_check_policies: BoundsCheckPolicies {
            index: Unchecked,
            buffer: Unchecked,
            image_load: Unchecked,
            binding_array: Unchecked,
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..Default::default()
    };
    let (mut words, mut at) = (spv::write_vec(&module, &info, &options, None).ok()?, HEADER_WORDS);
    while let Some(&opening) = words.get(at) {
        if opening == CONTROL_BARRIER {
            words[at + 2] = words[at + 1];
        }
        at += (opening >> 16).max(1) as usize;
    }
    Some(words)
}

//! What WGSL cannot say to a Vulkan driver, and naga's IR can.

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

//! Finds adapters, and asks them for all that shaders can use.

use gpu_core::Result;
use wgpu::{Adapter, DeviceType, Features, Limits};

use super::{platform, unavailable};
use crate::{Capabilities, Flavour};

/// More bindings than this are no faster than packing, and slow every launch.
const MAX_STORAGE_BUFFERS: u32 = 64;
const NVIDIA: u32 = 0x10de;
/// A shader with a little more than this has lost the device while it was compiled.
const NVIDIA_LOCAL_BYTES: u32 = 14 << 10;

const WANTED: Features = Features::SHADER_I16
    .union(Features::SHADER_F64)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SHADER_INT64_ATOMIC_MIN_MAX)
    .union(Features::SHADER_FLOAT32_ATOMIC)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER)
    .union(Features::MEMORY_DECORATION_COHERENT)
    .union(Features::MEMORY_DECORATION_VOLATILE)
    .union(Features::IMMEDIATES)
    .union(Features::PASSTHROUGH_SHADERS)
    .union(Features::TIMESTAMP_QUERY);

const MATRICES: Features = Features::EXPERIMENTAL_COOPERATIVE_MATRIX.union(Features::SHADER_F16);

/// Every adapter, the likeliest to be fast first. There is at least one.
pub(super) async fn list() -> Result<Vec<Adapter>> {
    let mut adapters = platform::adapters().await?;
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    Ok(adapters)
}

/// Whether it is a Vulkan adapter with cooperative matrices of the shape and types of `mma.sync.m16n8k16` on halves.
pub(super) fn has_matrices(adapter: &Adapter) -> bool {
    use wgpu::CooperativeScalarType::{F16, F32};
    let suits = |offer: &wgpu::CooperativeMatrixProperties| {
        ([offer.m_size, offer.n_size, offer.k_size], offer.ab_type, offer.cr_type) == ([16, 8, 16], F16, F32)
    };
    adapter.get_info().backend == wgpu::Backend::Vulkan
        && adapter.features().contains(MATRICES | Features::PASSTHROUGH_SHADERS)
        && adapter.cooperative_matrix_properties().iter().any(suits)
}

pub(super) async fn open(adapter: &Adapter, baseline: bool) -> Result<(wgpu::Device, wgpu::Queue)> {
    let (mut required_features, required_limits) = match baseline {
        true => (Features::empty(), Limits::defaults().or_worse_values_from(&adapter.limits())),
        false => (adapter.features() & WANTED, adapter.limits()),
    };
    let mut experimental_features = wgpu::ExperimentalFeatures::disabled();
    if !baseline && has_matrices(adapter) {
        required_features |= MATRICES;
        // SAFETY: wgpu only turns Vulkan's feature on. The SPIR-V that uses it is our own, and a probe tries that first.
        experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
    }
    let wishes =
        wgpu::DeviceDescriptor { required_features, required_limits, experimental_features, ..Default::default() };
    #[cfg(vulkan)]
    if !baseline && let Some(opened) = super::controls::open(adapter, &wishes) {
        return Ok(opened);
    }
    let refused = |cause| unavailable(format!("{} did not open: {cause}", adapter.get_info().name));
    adapter.request_device(&wishes).await.map_err(refused)
}

/// All but warps, matrix units and floats, which only a probe can vouch for.
pub(super) fn capabilities(device: &wgpu::Device, about: &wgpu::AdapterInfo) -> Capabilities {
    let has = |feature| device.features().contains(feature);
    let limits = device.limits();
    let (flavour, buffers) = match cfg!(target_family = "wasm") {
        true => (Flavour::Browser, u32::MAX),
        false => (Flavour::Naga, limits.max_buffers_and_acceleration_structures_per_shader_stage),
    };
    let mut capabilities = Capabilities::BASELINE;
    capabilities.flavour = flavour;
    capabilities.is_software = about.device_type == DeviceType::Cpu;
    capabilities.min_ignores_nan = !capabilities.is_software && flavour == Flavour::Naga;
    capabilities.warps_order_buffers = about.backend == wgpu::Backend::Vulkan;
    capabilities.i16 = has(Features::SHADER_I16);
    capabilities.f64 = has(Features::SHADER_F64);
    capabilities.i64 = has(Features::SHADER_INT64);
    capabilities.i64_atomics = has(Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS);
    capabilities.float_atomics = has(Features::SHADER_FLOAT32_ATOMIC);
    capabilities.immediate_bytes = if has(Features::IMMEDIATES) { limits.max_immediate_size } else { 0 };
    // On Metal the parameters take one of the same slots.
    capabilities.storage_buffers =
        limits.max_storage_buffers_per_shader_stage.min(buffers.saturating_sub(1)).min(MAX_STORAGE_BUFFERS);
    capabilities.invocations = limits.max_compute_invocations_per_workgroup;
    capabilities.workgroup_size =
        [limits.max_compute_workgroup_size_x, limits.max_compute_workgroup_size_y, limits.max_compute_workgroup_size_z];
    capabilities.workgroup_bytes = limits.max_compute_workgroup_storage_size;
    if about.vendor == NVIDIA && about.backend == wgpu::Backend::Vulkan {
        capabilities.local_bytes = NVIDIA_LOCAL_BYTES;
    }
    capabilities
}

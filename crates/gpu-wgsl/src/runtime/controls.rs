//! Asks Vulkan for its float controls, which wgpu does not expose.

use std::ffi::{CStr, c_void};

use ash::vk;
use wgpu::hal::api::Vulkan;

use crate::spirv::FloatControls;

const FLOAT_CONTROLS_2: &CStr = c"VK_KHR_shader_float_controls2";

/// Opens a device that can fuse products and sums in strict shaders, if this is a Vulkan adapter that can.
pub(super) fn open(
    adapter: &wgpu::Adapter,
    wishes: &wgpu::DeviceDescriptor<'_>,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    // SAFETY: the adapter is only asked to open a device.
    let raw = unsafe { adapter.as_hal::<Vulkan>() }?;
    if !raw.physical_device_capabilities().supports_extension(FLOAT_CONTROLS_2) {
        return None;
    }
    let mut feature = vk::PhysicalDeviceShaderFloatControls2FeaturesKHR::default().shader_float_controls2(true);
    let feature = &mut feature;
    let extend = Box::new(move |request: wgpu::hal::vulkan::CreateDeviceCallbackArgs<'_, '_, '_>| {
        request.extensions.push(FLOAT_CONTROLS_2);
        feature.p_next = request.create_info.p_next.cast_mut();
        request.create_info.p_next = std::ptr::from_mut(feature).cast::<c_void>();
    });
    let features = wishes.required_features;
    let limits = &wishes.required_limits;
    // SAFETY: the features and limits are the adapter's own. A driver with the extension has its one feature, whose
    // structure outlives the call.
    let opened = unsafe { raw.open_with_callback(features, limits, &wishes.memory_hints, Some(extend)) }.ok()?;
    drop(raw);
    // SAFETY: the device was opened from this adapter, with these features.
    unsafe { adapter.create_device_from_hal(opened, wishes) }.ok()
}

/// Whether wgpu will pass on what [`compile`](crate::spirv::compile) makes.
pub(super) fn takes_spirv(device: &wgpu::Device) -> bool {
    // Subgroups came with the first Vulkan that takes this version of SPIR-V.
    device.features().contains(wgpu::Features::PASSTHROUGH_SHADERS | wgpu::Features::SUBGROUP)
}

/// What shaders on `device` can ask for, if that is enough to make them strict.
pub(super) fn of(device: &wgpu::Device) -> Option<FloatControls> {
    if !takes_spirv(device) {
        return None;
    }
    // SAFETY: the device is only asked about itself.
    let raw = unsafe { device.as_hal::<Vulkan>() }?;
    let instance = raw.shared_instance();
    // SAFETY: the physical device is of this instance.
    let about = unsafe { instance.raw_instance().get_physical_device_properties(raw.raw_physical_device()) };
    if about.api_version.min(instance.instance_api_version()) < vk::API_VERSION_1_2 {
        return None;
    }
    let mut offered = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut offered);
    // SAFETY: as above, and Vulkan 1.2 has this call and this structure.
    unsafe { instance.raw_instance().get_physical_device_properties2(raw.raw_physical_device(), &mut properties) };

    let special_values = widths([
        offered.shader_signed_zero_inf_nan_preserve_float16,
        offered.shader_signed_zero_inf_nan_preserve_float32,
        offered.shader_signed_zero_inf_nan_preserve_float64,
    ]);
    let lacks_doubles = device.features().contains(wgpu::Features::SHADER_F64) && !special_values.contains(&64);
    if lacks_doubles || !special_values.contains(&32) {
        return None;
    }
    let contraction = raw.enabled_device_extensions().contains(&FLOAT_CONTROLS_2);
    Some(FloatControls { special_values, subnormals: subnormal_widths(&offered), contraction })
}

fn widths(offered: [vk::Bool32; 3]) -> Vec<u32> {
    [16, 32, 64]
        .into_iter()
        .zip(offered)
        .filter_map(|(width, is_offered)| (is_offered == vk::TRUE).then_some(width))
        .collect()
}

/// Halves are asked for although no shader has any: NVIDIA offers only those, and then keeps subnormal floats too.
fn subnormal_widths(offered: &vk::PhysicalDeviceFloatControlsProperties<'_>) -> Vec<u32> {
    let halves = offered.shader_denorm_preserve_float16;
    let floats = offered.shader_denorm_preserve_float32;
    let doubles = offered.shader_denorm_preserve_float64;
    // Some drivers have one setting for several widths.
    widths(match offered.denorm_behavior_independence {
        vk::ShaderFloatControlsIndependence::ALL => [halves, floats, doubles],
        vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => [halves & doubles, floats, halves & doubles],
        _ => [halves & floats & doubles; 3],
    })
}

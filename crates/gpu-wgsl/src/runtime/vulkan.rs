//! Opens a Vulkan device without robust buffer access, which wgpu turns on wherever it exists, and
//! which some drivers pay for with a comparison at every load and store.

use ash::vk;
use wgpu::hal::api::Vulkan;

type Opened = Result<(wgpu::Device, wgpu::Queue), Box<dyn std::error::Error>>;

/// Gives `None` for an adapter of another API.
///
/// # Safety
/// wgpu goes on believing that the driver confines each access to its binding, so every shader has
/// to stay inside its bindings by itself.
pub(super) unsafe fn open_unchecked(adapter: &wgpu::Adapter, wishes: &wgpu::DeviceDescriptor<'_>) -> Option<Opened> {
    // SAFETY: the adapter is only asked questions, and for a device.
    let hal = unsafe { adapter.as_hal::<Vulkan>() }?;
    let extensions = hal.required_device_extensions(wishes.required_features);
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let mut features = hal.physical_device_features(&extensions, wishes.required_features);
    let core = features.get_core().robust_buffer_access(false);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    let info = features.add_to_device_create(info).enabled_features(&core);

    let mut link = info.p_next.cast_mut().cast::<vk::BaseOutStructure<'_>>();
    while !link.is_null() {
        // SAFETY: the chain was made of mutable borrows of `features`, and each link names its own type.
        unsafe {
            if (*link).s_type == vk::StructureType::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT {
                (*link.cast::<vk::PhysicalDeviceRobustness2FeaturesEXT<'_>>()).robust_buffer_access2 = vk::FALSE;
            }
            link = (*link).p_next;
        }
    }
    let open = || -> Opened {
        let wgpu::DeviceDescriptor { required_features, required_limits, memory_hints, .. } = wishes;
        // SAFETY: this is the device that wgpu would make, on its queue 0 of family 0, but for the
        // two features that the caller vouches for.
        unsafe {
            let raw = hal.shared_instance().raw_instance().create_device(hal.raw_physical_device(), &info, None)?;
            let device =
                hal.device_from_raw(raw, None, &extensions, *required_features, required_limits, memory_hints, 0, 0)?;
            Ok(adapter.create_device_from_hal(device, wishes)?)
        }
    };
    Some(open())
}

//! Whether the host has an NVIDIA GPU, even one that cannot be used.

use std::fs;
use std::path::Path;

use super::api;

const NVIDIA: &str = "0x10de";
/// The start of the PCI class of every GPU. NVIDIA also makes audio devices and bridges.
const DISPLAY_CONTROLLER: &str = "0x03";

/// Whether the host has an NVIDIA GPU, usable or not, that the user has not hidden with `CUDA_VISIBLE_DEVICES`.
pub fn host_has_gpu() -> bool {
    let hides_all = |list: String| list.trim().is_empty() || list.trim().starts_with('-');
    if std::env::var("CUDA_VISIBLE_DEVICES").is_ok_and(hides_all) {
        return false;
    }
    api::driver_has_gpu() || is_on_bus(Path::new("/sys/bus/pci/devices"))
}

/// Linux lists a GPU that has no driver, and in a container one that was not passed in.
fn is_on_bus(devices: &Path) -> bool {
    devices.read_dir().into_iter().flatten().flatten().any(|device| {
        let has = |file, start| fs::read_to_string(device.path().join(file)).is_ok_and(|text| text.starts_with(start));
        has("vendor", NVIDIA) && has("class", DISPLAY_CONTROLLER)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nvidias_gpus_count() {
        let bus = tempfile::tempdir().unwrap();
        let plug_in = |slot: &str, vendor: &str, class: &str| {
            let device = bus.path().join(slot);
            fs::create_dir(&device).unwrap();
            fs::write(device.join("vendor"), vendor).unwrap();
            fs::write(device.join("class"), class).unwrap();
        };
        plug_in("0000:00:02.0", "0x8086\n", "0x030000\n");
        plug_in("0000:01:00.1", "0x10de\n", "0x040300\n");
        assert!(!is_on_bus(bus.path()) && !is_on_bus(&bus.path().join("absent")));
        plug_in("0000:01:00.0", "0x10de\n", "0x030200\n");
        assert!(is_on_bus(bus.path()));
    }
}

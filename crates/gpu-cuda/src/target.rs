//! What NVRTC is asked to produce, and which devices can run it.

use std::fmt;
use std::str::FromStr;

use gpu_core::Error;
use gpu_lang::Features;

/// A major and a minor version of CUDA.
pub(crate) type Version = (u32, u32);

/// The first compute capability that has an architecture-specific target.
const FIRST_WITH_OWN_FEATURES: u32 = 90;
/// The first compute capability that has a family-specific target.
const FIRST_WITH_FAMILY: u32 = 100;
/// The first NVRTC that knows family-specific targets.
const FAMILIES_SINCE: Version = (12, 9);
/// Jetson Thor under CUDA 12. It is outside the family of its major version, and CUDA 13 calls it 11.0.
#[cfg(any(feature = "driver", test))]
const THOR: u32 = 101;

/// What a compiler produces. A device prefers the later.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    /// Text that the driver assembles.
    Ptx,
    /// Machine code.
    Cubin,
}

/// A format and the GPUs that it is for, spelled as nvcc does: `sm_90`, `compute_75`, `sm_90a` or `compute_100f`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Target {
    pub(crate) format: Format,
    pub(crate) capability: u32,
    pub(crate) features: Features,
}

impl Target {
    /// Machine code for one kind of GPU, with every instruction that it has.
    pub(crate) fn native(capability: u32) -> Self {
        let features = if capability >= FIRST_WITH_OWN_FEATURES { Features::Architecture } else { Features::Baseline };
        Self { format: Format::Cubin, capability, features }
    }

    /// Whether an NVRTC of this version, which lists these compute capabilities, can produce it.
    pub(crate) fn is_known_to(self, nvrtc: Version, capabilities: &[u32]) -> bool {
        capabilities.contains(&self.capability) && (self.features != Features::Family || nvrtc >= FAMILIES_SINCE)
    }

    /// Names sealed code by its target and the toolkit that made it, as in `sm_90/13.0`.
    pub(crate) fn sealed_name(self, (major, minor): Version) -> String {
        format!("{self}/{major}.{minor}")
    }
}

#[cfg(any(feature = "driver", test))]
impl Target {
    /// The best code that an NVRTC, which lists `capabilities` in rising order, can make for a device.
    pub(crate) fn for_device(device: u32, driver: Version, nvrtc: Version, capabilities: &[u32]) -> Option<Self> {
        let &capability = capabilities.iter().rfind(|&&known| known <= device)?;
        let family = Self { format: Format::Cubin, capability, features: Features::Family };
        let portable = Self { format: Format::Ptx, capability, features: Features::Baseline };
        let candidates = [
            (capability == device).then(|| Self::native(capability)),
            (capability >= FIRST_WITH_FAMILY).then_some(family),
            Some(portable),
        ];
        let suits = |target: &Self| target.is_known_to(nvrtc, capabilities) && target.runs_on(device, driver, nvrtc);
        candidates.into_iter().flatten().find(suits)
    }

    /// Whether a device of that compute capability runs this code, when `toolkit` made it.
    fn runs_on(self, device: u32, driver: Version, toolkit: Version) -> bool {
        let is_same_major = self.capability / 10 == device / 10;
        let suits_device = match (self.features, self.format) {
            (Features::Architecture, _) => self.capability == device,
            (Features::Family, _) => is_same_major && (self.capability == THOR) == (device == THOR),
            (Features::Baseline, Format::Cubin) => is_same_major,
            (Features::Baseline, Format::Ptx) => true,
        };
        let suits_driver = match self.format {
            Format::Cubin => toolkit.0 <= driver.0,
            Format::Ptx => toolkit <= driver,
        };
        self.capability <= device && suits_device && suits_driver
    }

    /// Ranks sealed code for a device: any cubin over any PTX, then the most features, then the nearest capability.
    pub(crate) fn rank_sealed(name: &str, device: u32, driver: Version) -> Option<u32> {
        let (target, toolkit) = name.split_once('/')?;
        let (major, minor) = toolkit.split_once('.')?;
        let toolkit: Version = (major.parse().ok()?, minor.parse().ok()?);
        let target: Self = target.parse().ok()?;
        let rank = (target.format as u32) << 24 | (target.features as u32) << 16 | target.capability;
        target.runs_on(device, driver, toolkit).then_some(rank)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.format {
            Format::Cubin => "sm",
            Format::Ptx => "compute",
        };
        let suffix = match self.features {
            Features::Baseline => "",
            Features::Family => "f",
            Features::Architecture => "a",
        };
        write!(f, "{prefix}_{}{suffix}", self.capability)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let refuse = |problem: &str| Error::InvalidInput(format!("`{name}` is not a CUDA target{problem}"));
        let malformed = || refuse(" such as sm_90, sm_90a or compute_75");
        let (format, rest) = match name.split_once('_') {
            Some(("sm", rest)) => (Format::Cubin, rest),
            Some(("compute", rest)) => (Format::Ptx, rest),
            _ => return Err(malformed()),
        };
        let (digits, suffix) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let capability = digits.parse::<u16>().map_err(|_| malformed())?.into();
        let (features, first) = match suffix {
            "" => (Features::Baseline, 0),
            "f" => (Features::Family, FIRST_WITH_FAMILY),
            "a" => (Features::Architecture, FIRST_WITH_OWN_FEATURES),
            _ => return Err(malformed()),
        };
        if capability < first {
            return Err(refuse(&format!(": those that end in `{suffix}` start at {first}")));
        }
        Ok(Self { format, capability, features })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sealed_code_is_matched_to_the_device_and_the_driver() {
        let rank = |name| Target::rank_sealed(name, 86, (12, 4));
        assert!(rank("sm_86/12.9") > rank("sm_80/12.0") && rank("sm_80/12.0") > rank("compute_86/12.4"));
        assert!(rank("compute_75/12.0").is_some());
        for unusable in ["sm_89/12.0", "sm_75/12.0", "sm_86/13.0", "compute_75/12.5", "compute_90/12.0", "x86-64"] {
            assert_eq!(rank(unusable), None, "{unusable}");
        }
    }

    #[test]
    fn specific_code_is_chosen_only_where_it_runs() {
        let devices = |target: &str| {
            let runs = |device: &u32| Target::rank_sealed(&format!("{target}/12.9"), *device, (13, 0)).is_some();
            [89, 90, 100, 101, 103, 110, 120, 121].into_iter().filter(runs).collect::<Vec<_>>()
        };
        for format in ["sm", "compute"] {
            assert_eq!(devices(&format!("{format}_90a")), [90]);
            assert_eq!(devices(&format!("{format}_100a")), [100]);
            assert_eq!(devices(&format!("{format}_100f")), [100, 103]);
            assert_eq!(devices(&format!("{format}_101f")), [101]);
            assert_eq!(devices(&format!("{format}_121f")), [121]);
        }
        let best_first = ["sm_103a", "sm_103f", "sm_100f", "sm_103", "sm_100", "compute_103a", "compute_90"];
        let ranks = best_first.map(|target| Target::rank_sealed(&format!("{target}/13.0"), 103, (13, 0)).unwrap());
        assert!(ranks.is_sorted_by(|better, worse| better > worse), "{ranks:?}");
    }

    #[test]
    fn a_device_gets_every_feature_that_nvrtc_knows_of() {
        let choose = |device, driver, nvrtc| {
            Target::for_device(device, driver, nvrtc, &[75, 86, 90, 100, 120]).map(|target| target.to_string())
        };
        assert_eq!(choose(86, (12, 2), (12, 9)).unwrap(), "sm_86");
        assert_eq!(choose(90, (12, 2), (12, 9)).unwrap(), "sm_90a");
        assert_eq!(choose(121, (13, 0), (12, 9)).unwrap(), "sm_120f");
        assert_eq!(choose(121, (13, 0), (12, 8)).unwrap(), "compute_120");
        assert_eq!(choose(110, (13, 0), (12, 9)).unwrap(), "compute_100");
        assert_eq!(choose(89, (12, 2), (12, 9)), None);
        assert_eq!(choose(70, (13, 0), (13, 0)), None);
    }

    #[test]
    fn only_real_targets_parse() {
        for name in ["sm_80a", "sm_90f", "sm_90aa", "sm_", "sm_+90", "sm_a", "90", "compute_99999999999", "sm_9é"] {
            assert!(name.parse::<Target>().is_err(), "{name}");
        }
    }
}

//! What NVRTC is asked to produce, and which devices can run it.

use std::fmt;
use std::str::FromStr;

use gpu_core::Error;

/// A major and a minor version of CUDA.
pub(crate) type Version = (u32, u32);

/// A format and a compute capability, spelled `sm_90` or `compute_75`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Machine code for one family of GPUs.
    Cubin(u32),
    /// PTX, which the driver compiles for that GPU or any later one.
    Ptx(u32),
}

impl Target {
    pub(crate) fn capability(self) -> u32 {
        let (Self::Cubin(capability) | Self::Ptx(capability)) = self;
        capability
    }

    /// Names sealed code by its target and the toolkit that made it, as in `sm_90/13.0`.
    pub(crate) fn sealed_name(self, (major, minor): Version) -> String {
        format!("{self}/{major}.{minor}")
    }

    /// Ranks sealed code for a device: any cubin over any PTX, then the nearest capability.
    #[cfg(any(feature = "driver", test))]
    pub(crate) fn rank_sealed(name: &str, capability: u32, driver: Version) -> Option<u32> {
        let (target, toolkit) = name.split_once('/')?;
        let (major, minor) = toolkit.split_once('.')?;
        let toolkit: Version = (major.parse().ok()?, minor.parse().ok()?);
        match target.parse().ok()? {
            Self::Cubin(built) => (built / 10 == capability / 10 && built <= capability && toolkit.0 <= driver.0)
                .then_some(10_000 + built),
            Self::Ptx(built) => (built <= capability && toolkit <= driver).then_some(built),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cubin(capability) => write!(f, "sm_{capability}"),
            Self::Ptx(capability) => write!(f, "compute_{capability}"),
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let capability = |prefix| name.strip_prefix(prefix)?.parse().ok().filter(|capability| *capability < 10_000);
        let target = capability("sm_").map(Self::Cubin).or_else(|| capability("compute_").map(Self::Ptx));
        target.ok_or_else(|| Error::InvalidInput(format!("`{name}` is not a CUDA target such as sm_90 or compute_75")))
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
}

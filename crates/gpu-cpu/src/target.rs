//! The instruction sets that sealed CPU code is built for.

/// One instruction set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Target {
    /// The architecture, as Rust names it.
    pub arch: &'static str,
    /// The name in a bundle, and the value of `-march`.
    pub name: &'static str,
}

impl Target {
    /// Every target; within an architecture, the later is the faster.
    pub const ALL: &[Self] = &[
        Self { arch: "x86_64", name: "x86-64" },
        Self { arch: "x86_64", name: "x86-64-v3" },
        Self { arch: "aarch64", name: "armv8-a" },
    ];

    /// Whether this processor has all of its instructions.
    pub fn runs_here(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self.name == "x86-64-v3" {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            return has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "movbe", "popcnt", "sse4.2", "cmpxchg16b");
        }
        self.arch == std::env::consts::ARCH
    }
}

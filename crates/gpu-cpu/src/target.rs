//! The instruction sets that CPU code is built for.

/// The SIMD instructions that the vector route uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isa {
    /// What every x86-64 processor has.
    Sse2,
    /// AVX2 with FMA and F16C.
    Avx2,
    /// AVX-512 F, BW, CD, DQ and VL.
    Avx512,
    /// What every AArch64 processor has.
    Neon,
}

impl Isa {
    /// The 32-bit lanes of a register.
    pub fn lanes(self) -> usize {
        match self {
            Self::Sse2 | Self::Neon => 4,
            Self::Avx2 => 8,
            Self::Avx512 => 16,
        }
    }

    /// The number of registers.
    pub fn registers(self) -> usize {
        if matches!(self, Self::Avx512 | Self::Neon) { 32 } else { 16 }
    }

    /// Whether one instruction loads or stores elements of this size under a mask.
    pub fn has_masked_load(self, bytes: u8) -> bool {
        self == Self::Avx512 || (self == Self::Avx2 && bytes >= 4)
    }
}

/// One instruction set that code is sealed for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Target {
    /// The architecture, as Rust names it.
    pub arch: &'static str,
    /// The name in a bundle, and the value of `-march`.
    pub name: &'static str,
    /// Its SIMD instructions.
    pub isa: Isa,
}

impl Target {
    /// Every target; within an architecture, the later is the faster.
    pub const ALL: &[Self] = &[
        Self { arch: "x86_64", name: "x86-64", isa: Isa::Sse2 },
        Self { arch: "x86_64", name: "x86-64-v3", isa: Isa::Avx2 },
        Self { arch: "x86_64", name: "x86-64-v4", isa: Isa::Avx512 },
        Self { arch: "aarch64", name: "armv8-a", isa: Isa::Neon },
    ];

    /// Whether this processor has all of its instructions.
    pub fn runs_here(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if matches!(self.isa, Isa::Avx2 | Isa::Avx512) {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            return has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "movbe", "popcnt", "sse4.2", "cmpxchg16b")
                && (self.isa == Isa::Avx2 || has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"));
        }
        self.arch == std::env::consts::ARCH
    }
}

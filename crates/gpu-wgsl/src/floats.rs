//! What a caller asks of float arithmetic, and what an adapter does of its own accord.

use gpu_core::Source;
use gpu_lang::ir::Type;
use serde::{Deserialize, Serialize};

/// How closely a program's floats follow IEEE 754.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Accuracy {
    /// Every operation gives what it does on CUDA.
    Exact,
    /// The same, but a subnormal may become zero.
    Flushing,
    /// The driver may rewrite the arithmetic, and quotients and roots are approximate.
    Fast,
}

impl Accuracy {
    pub fn of(source: &Source) -> Self {
        if source.uses_fast_math() {
            Self::Fast
        } else if source.wants_exact_subnormals() {
            Self::Exact
        } else {
            Self::Flushing
        }
    }

    /// Whether float arithmetic has to be guarded against subnormals on such an adapter.
    pub fn needs_guards(self, floats: &Floats) -> bool {
        self == Self::Exact && !floats.keeps_subnormal_floats
    }
}

/// What an adapter is known to get right. A shader makes up for the rest in code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Floats {
    /// The driver is told to do arithmetic in the order written, and to mind NaNs, infinities and signed zeros.
    pub strict: bool,
    /// `fma` of floats rounds once.
    pub fused_fma: bool,
    /// `fma` of floats rounds once, and keeps subnormals.
    pub exact_fma: bool,
    /// `fma` of doubles rounds once, and keeps subnormals.
    pub exact_double_fma: bool,
    /// `fma` still rounds once where the compiler can work out both factors.
    pub fuses_constants: bool,
    /// `a * b + c` on floats rounds once, and keeps subnormals.
    pub contracts: bool,
    /// `min` and `max` prefer a number to a NaN, take -0 to be less than +0, and flush no more than a sum does.
    pub exact_extremes: bool,
    /// A subnormal half survives its conversion to a float.
    pub keeps_subnormal_halves: bool,
    /// `pack2x16float` gives the nearest half, with ties to even, subnormals, and infinity for what is too large.
    pub rounds_to_halves: bool,
    /// An unsigned integer of 2^31 or more converts to the nearest float.
    pub rounds_unsigned: bool,
    /// Sums, products, comparisons, conversions and roundings of floats keep subnormals.
    pub keeps_subnormal_floats: bool,
    /// Those operations on doubles keep subnormals, and so do quotients and roots.
    pub keeps_subnormal_doubles: bool,
}

impl Floats {
    /// Only what WGSL promises.
    pub const UNKNOWN: Self = Self {
        strict: false,
        fused_fma: false,
        exact_fma: false,
        exact_double_fma: false,
        fuses_constants: false,
        contracts: false,
        exact_extremes: false,
        keeps_subnormal_halves: false,
        rounds_to_halves: false,
        rounds_unsigned: false,
        keeps_subnormal_floats: false,
        keeps_subnormal_doubles: false,
    };

    /// What an NVIDIA GPU does with plain WGSL.
    pub(crate) const NVIDIA: Self = Self {
        fused_fma: true,
        exact_double_fma: true,
        keeps_subnormal_halves: true,
        rounds_unsigned: true,
        keeps_subnormal_doubles: true,
        ..Self::UNKNOWN
    };

    pub(crate) fn keeps_subnormals(&self, ty: Type) -> bool {
        if ty == Type::F32 { self.keeps_subnormal_floats } else { self.keeps_subnormal_doubles }
    }
}

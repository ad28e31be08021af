//! The editions of C++ that a source can be written in.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// An edition of C++, as nvcc's `-std` chooses one. It is parsed from, and shown as, a name such as `c++17`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Standard {
    /// C++11.
    #[serde(rename = "c++11")]
    Cpp11,
    /// C++14.
    #[serde(rename = "c++14")]
    Cpp14,
    /// C++17, the default.
    #[default]
    #[serde(rename = "c++17")]
    Cpp17,
    /// C++20.
    #[serde(rename = "c++20")]
    Cpp20,
}

impl Standard {
    const ALL: [Self; 4] = [Self::Cpp11, Self::Cpp14, Self::Cpp17, Self::Cpp20];

    /// The value of `__cplusplus`.
    pub fn cplusplus(self) -> u32 {
        match self {
            Self::Cpp11 => 201103,
            Self::Cpp14 => 201402,
            Self::Cpp17 => 201703,
            Self::Cpp20 => 202002,
        }
    }

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    fn name(self) -> &'static str {
        match self {
            Self::Cpp11 => "c++11",
            Self::Cpp14 => "c++14",
            Self::Cpp17 => "c++17",
            Self::Cpp20 => "c++20",
        }
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Standard {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|standard| standard.name() == name).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::InvalidInput(format!("`{}` is not a C++ standard that is supported: {known}", name.escape_debug()))
        })
    }
}

/// The option for NVRTC or the host's compiler.
///
/// The built-in headers need C++17, so an older edition changes only the predefined macros.
pub fn compiler_option(standard: Standard) -> &'static str {
    match standard {
        Standard::Cpp11 | Standard::Cpp14 | Standard::Cpp17 => "-std=c++17",
        Standard::Cpp20 => "-std=c++20",
    }
}

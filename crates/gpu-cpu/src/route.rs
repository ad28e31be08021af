//! The two ways that a kernel becomes C++.

use gpu_core::Result;
use gpu_core::internal::setting;

/// How a module's code is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// From the IR, with threads in the lanes of SIMD registers.
    Vector,
    /// From the source as it stands, a thread at a time.
    Shim,
}

impl Route {
    /// The variable that forces a route.
    pub const VARIABLE: &str = "GPU_CPU_ROUTE";

    /// The route that the environment forces, if any.
    pub fn forced() -> Result<Option<Self>> {
        setting(Self::VARIABLE, "`vector` or `shim`")
    }

    /// Its name in an interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vector => "vector",
            Self::Shim => "shim",
        }
    }
}

impl std::str::FromStr for Route {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        [Self::Vector, Self::Shim].into_iter().find(|route| route.name() == name).ok_or(())
    }
}

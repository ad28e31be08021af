//! Jobs, which say what a family of kernels loads, combines and stores.

use std::fmt;

use gpu_core::{HasScalarType, ScalarType};

/// A struct in `kernels/`, with the types of the arguments that its functions are handed. [`job!`] makes one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Job {
    pub(crate) name: &'static str,
    pub(crate) parameters: Vec<Parameter>,
}

/// The type of one of a job's arguments. It displays as C++.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Parameter {
    Value(ScalarType),
    Reads(ScalarType),
    Writes(ScalarType),
}

/// Describes a job as if it were a Rust function: `job!(Dot(*const T, *const T))`.
macro_rules! job {
    (@parameters [$($done:expr),*]) => { vec![$($done),*] };
    (@parameters [$($done:expr),*] *const $ty:ty $(, $($rest:tt)*)?) => {
        job!(@parameters [$($done,)* $crate::job::Parameter::reads::<$ty>()] $($($rest)*)?)
    };
    (@parameters [$($done:expr),*] *mut $ty:ty $(, $($rest:tt)*)?) => {
        job!(@parameters [$($done,)* $crate::job::Parameter::writes::<$ty>()] $($($rest)*)?)
    };
    (@parameters [$($done:expr),*] $ty:ty $(, $($rest:tt)*)?) => {
        job!(@parameters [$($done,)* $crate::job::Parameter::value::<$ty>()] $($($rest)*)?)
    };
    ($name:ident($($parameters:tt)*)) => {
        $crate::job::Job { name: stringify!($name), parameters: job!(@parameters [] $($parameters)*) }
    };
}
pub(crate) use job;

impl Job {
    /// The same job, with further arguments after its own.
    pub(crate) fn followed_by(mut self, parameters: impl IntoIterator<Item = Parameter>) -> Self {
        self.parameters.extend(parameters);
        self
    }
}

impl Parameter {
    pub(crate) fn value<T: HasScalarType>() -> Self {
        Self::Value(T::TYPE)
    }

    pub(crate) fn reads<T: HasScalarType>() -> Self {
        Self::Reads(T::TYPE)
    }

    pub(crate) fn writes<T: HasScalarType>() -> Self {
        Self::Writes(T::TYPE)
    }
}

/// Shows it as the arguments of a family's template.
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        for parameter in &self.parameters {
            write!(f, ", {parameter}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(ty) => f.write_str(ty.cpp_name()),
            Self::Reads(ty) => write!(f, "const {}*", ty.cpp_name()),
            Self::Writes(ty) => write!(f, "{}*", ty.cpp_name()),
        }
    }
}

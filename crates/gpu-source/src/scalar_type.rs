//! The types of single numbers, as values.

use std::fmt;

use half::{bf16, f16};

use crate::{Kind, Type};

macro_rules! scalar_types {
    ($($variant:ident: $rust:ty, $kind:ident, $numpy:literal, $cpp:literal;)*) => {
        /// The type of one number, for code that learns it at run time. It displays as numpy's name for it.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ScalarType {
            $(#[doc = concat!("Rust's `", stringify!($rust), "`, and C++'s `", $cpp, "`.")] $variant,)*
        }

        impl ScalarType {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its size in bytes, which is also its alignment in a kernel.
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>(),)* }
            }

            /// Its family.
            pub const fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind,)* }
            }

            /// Its name in CUDA C++, such as `unsigned char`.
            pub const fn cpp_name(self) -> &'static str {
                match self { $(Self::$variant => $cpp,)* }
            }

            /// Its name in numpy, such as `uint8`.
            pub const fn numpy_name(self) -> &'static str {
                match self { $(Self::$variant => $numpy,)* }
            }
        }

        $(impl sealed::Sealed for $rust {}
        impl HasScalarType for $rust {
            const TYPE: ScalarType = ScalarType::$variant;
        })*
    };
}

scalar_types! {
    Bool: bool, Bool, "bool", "bool";
    I8: i8, Signed, "int8", "signed char";
    I16: i16, Signed, "int16", "short";
    I32: i32, Signed, "int32", "int";
    I64: i64, Signed, "int64", "long long";
    U8: u8, Unsigned, "uint8", "unsigned char";
    U16: u16, Unsigned, "uint16", "unsigned short";
    U32: u32, Unsigned, "uint32", "unsigned";
    U64: u64, Unsigned, "uint64", "unsigned long long";
    F16: f16, Float, "float16", "__half";
    BF16: bf16, BFloat, "bfloat16", "__nv_bfloat16";
    F32: f32, Float, "float32", "float";
    F64: f64, Float, "float64", "double";
}

/// A Rust type that has a [`ScalarType`].
pub trait HasScalarType: sealed::Sealed {
    /// That type.
    const TYPE: ScalarType;
}

mod sealed {
    pub trait Sealed {}
}

impl ScalarType {
    /// Whether it is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float | Kind::BFloat)
    }

    /// The type that numpy calls `name`.
    pub fn from_numpy_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|scalar| scalar.numpy_name() == name)
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.numpy_name())
    }
}

impl From<ScalarType> for Type {
    fn from(scalar: ScalarType) -> Self {
        Self { kind: scalar.kind(), size: scalar.size(), align: scalar.size(), is_const: false }
    }
}

impl Type {
    /// The same type as a [`ScalarType`]. Pointers, structs and 128-bit integers have none.
    pub fn scalar(&self) -> Option<ScalarType> {
        ScalarType::ALL.iter().copied().find(|scalar| scalar.kind() == self.kind && scalar.size() == self.size)
    }
}

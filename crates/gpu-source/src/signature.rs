//! Kernel parameter types, as a compiler reported them.

use std::any::TypeId;
use std::fmt;

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

/// The family of a [`Type`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// `bool`.
    Bool,
    /// A signed integer, or an enumeration stored as one.
    Signed,
    /// An unsigned integer, or an enumeration stored as one.
    Unsigned,
    /// `__half`, `float` or `double`.
    Float,
    /// `__nv_bfloat16`.
    BFloat,
    /// Any pointer.
    Pointer,
    /// A struct, union, array or vector type.
    Aggregate,
    /// `void`, a function or an incomplete type: something only pointed at.
    Void,
    /// A parameter of loaded PTX or cubin, of which only the size is known.
    Unknown,
}

/// What the runtime knows of a C++ type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Type {
    /// Its family.
    pub kind: Kind,
    /// `sizeof`; 0 for [`Kind::Void`].
    pub size: usize,
    /// `alignof`; 1 where it is not known.
    pub align: usize,
    /// Whether it is `const`, which matters for what a pointer points at.
    pub is_const: bool,
}

impl Type {
    /// The C++ counterpart of a Rust type. This folds to a constant.
    #[inline]
    pub fn of<T: 'static>() -> Self {
        macro_rules! is {
            ($($candidate:ty),*) => { $(TypeId::of::<T>() == TypeId::of::<$candidate>())||* };
        }
        let kind = if is!(i8, i16, i32, i64, i128, isize) {
            Kind::Signed
        } else if is!(u8, u16, u32, u64, u128, usize, char) {
            Kind::Unsigned
        } else if is!(f16, f32, f64) {
            Kind::Float
        } else if is!(bf16) {
            Kind::BFloat
        } else if is!(bool) {
            Kind::Bool
        } else {
            Kind::Aggregate
        };
        Self { kind, size: size_of::<T>(), align: align_of::<T>(), is_const: false }
    }

    /// Whether it is a signed or unsigned integer.
    pub fn is_integer(&self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }
}

/// Shows the type by its Rust name, such as `f32`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.size * 8;
        match self.kind {
            Kind::Bool => f.write_str("bool"),
            Kind::Signed => write!(f, "i{bits}"),
            Kind::Unsigned => write!(f, "u{bits}"),
            Kind::Float => write!(f, "f{bits}"),
            Kind::BFloat => f.write_str("bf16"),
            Kind::Pointer => f.write_str("pointer"),
            Kind::Aggregate => write!(f, "struct of {} bytes", self.size),
            Kind::Void => f.write_str("void"),
            Kind::Unknown => write!(f, "{} bytes", self.size),
        }
    }
}

/// One parameter of a kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Its name in the source, or `argN`, counted from 0, where it has none.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// For a pointer, the type pointed at. A pointer to an array counts as one to its elements.
    pub pointee: Option<Type>,
    /// Its type as the source writes it, where that says at least as much as the compiler does.
    declared: Option<String>,
}

impl Param {
    /// Its type as the kernel spells it, such as `const float*` or `uchar4*`.
    ///
    /// A template's parameter is replaced by the scalar type that it stands for.
    pub fn type_name(&self) -> String {
        if let Some(declared) = &self.declared {
            return declared.clone();
        }
        let spell = |ty: Type| ty.scalar().map_or_else(|| ty.to_string(), |scalar| scalar.cpp_name().to_owned());
        match self.pointee {
            Some(pointee) if pointee.is_const => format!("const {}*", spell(pointee)),
            Some(pointee) => format!("{}*", spell(pointee)),
            None => spell(self.ty),
        }
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.type_name(), self.name)
    }
}

/// A kernel's parameters, in order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signature {
    params: Vec<Param>,
}

impl Signature {
    /// Joins what the source declares with two type codes per parameter: its own and its pointee's.
    pub(crate) fn from_codes(declared: &[DeclaredParam], codes: &[u64]) -> Self {
        // A parameter pack has one declaration for many parameters; those before it keep theirs.
        let declared = if declared.len() <= codes.len() / 2 { declared } else { &[] };
        let params = codes.chunks_exact(2).enumerate().map(|(index, pair)| {
            let ty = decode_type(pair[0]);
            let pointee = (ty.kind == Kind::Pointer).then(|| decode_type(pair[1]));
            let declared = declared.get(index);
            let name = declared.map(|declared| declared.name.clone()).filter(|name| !name.is_empty());
            let is_scalar = pointee.unwrap_or(ty).scalar().is_some();
            let declared = declared.filter(|declared| !(declared.is_dependent && is_scalar));
            let declared = declared.map(|declared| declared.ty.clone());
            Param { name: name.unwrap_or_else(|| format!("arg{index}")), ty, pointee, declared }
        });
        Self { params: params.collect() }
    }

    /// Its first `count` parameters alone.
    #[doc(hidden)]
    #[must_use]
    pub fn truncated(mut self, count: usize) -> Self {
        self.params.truncate(count);
        self
    }

    /// The parameters.
    pub fn params(&self) -> &[Param] {
        &self.params
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<_> = self.params.iter().map(Param::to_string).collect();
        f.write_str(&params.join(", "))
    }
}

/// The words of `reflect.h` for a pointer and for `unsigned`.
pub(crate) const POINTER_CODE: u64 = 8 << 24 | 8 << 8 | 6;
pub(crate) const UNSIGNED_CODE: u64 = 4 << 24 | 4 << 8 | 3;

/// Decodes the word that `reflect.h` in gpu-lang computes for a type.
pub fn decode_type(code: u64) -> Type {
    use Kind::*;
    let kinds = [Void, Bool, Signed, Unsigned, Float, BFloat, Pointer, Aggregate];
    Type {
        kind: kinds.get((code & 0xf) as usize).copied().unwrap_or(Unknown),
        is_const: code & 0x10 != 0,
        align: ((code >> 8 & 0xffff) as usize).max(1),
        size: (code >> 24) as usize,
    }
}

/// A type of which only the kind and the size are known.
pub fn opaque_type(kind: Kind, size: usize) -> Type {
    Type { kind, size, align: 1, is_const: false }
}

/// The signature of a binary, which records only sizes.
pub fn signature_of_sizes(sizes: &[usize]) -> Signature {
    let param = |(index, &size)| Param {
        name: format!("arg{index}"),
        ty: opaque_type(Kind::Unknown, size),
        pointee: None,
        declared: None,
    };
    Signature { params: sizes.iter().enumerate().map(param).collect() }
}

/// A kernel's parameter, as the source writes it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeclaredParam {
    /// Its name, which is empty if it has none.
    pub name: String,
    /// Its type, such as `const uchar4*`.
    pub ty: String,
    /// Whether that names a parameter of the kernel's template.
    pub is_dependent: bool,
}

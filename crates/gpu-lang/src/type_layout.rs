//! The members of the types that a kernel takes, which a signature does not record.

use gpu_source::Type;

/// A C++ type, with its name and what lies where in it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeLayout {
    /// Its own name, such as `unsigned char` or `Pair<float>`.
    pub name: String,
    /// The typedef or template parameter that the declaration calls it by, if any.
    pub alias: Option<String>,
    /// Its family, size and alignment.
    pub ty: Type,
    /// What it is made of.
    pub parts: Parts,
}

/// What a [`TypeLayout`] is made of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Parts {
    /// Nothing smaller: it is a number, a pointer or `void`.
    Scalar,
    /// So many elements of one type.
    Array(Box<TypeLayout>, usize),
    /// The bases and fields of a struct or a vector type, in the order of their declarations.
    Struct(Vec<Member>),
    /// Members that overlap.
    Union(Vec<Member>),
}

/// A base or a field.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Empty for a base, and for an anonymous struct or union.
    pub name: String,
    /// The byte that it starts in.
    pub offset: usize,
    /// Whether it has only some bits of its type.
    pub is_bit_field: bool,
    /// Its type.
    pub layout: TypeLayout,
}

//! C++ types, their sizes and their names.

use rustc_hash::FxHashMap;

use super::templates::Arg;
use super::{ClassId, EnumId, Sema};
use crate::ir;
use crate::syntax::Outcome;
use crate::syntax::ast::{Builtin, Cv};

/// How deep and how wide a message spells a type. A template can make one whose whole name would fill the memory.
const SPELT_LEVELS: u32 = 4;
const SPELT_ARGS: usize = 8;

/// An interned type. An array carries the qualifiers of its elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Ty {
    id: u32,
    pub cv: Cv,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind<'a> {
    Builtin(Builtin),
    Pointer(Ty),
    /// For a member function, `class` has the qualifiers of `this`.
    MemberPointer {
        class: Ty,
        member: Ty,
    },
    Reference {
        to: Ty,
        is_rvalue: bool,
    },
    Array(Ty, Option<u32>),
    Function {
        result: Ty,
        params: &'a [Ty],
    },
    Class(ClassId),
    Enum(EnumId),
    /// Stands for a template's parameter while two templates are compared.
    Unique(u32),
}

/// Each built-in type in the order of its enum, with its name, its size and whether it has a sign.
const BUILTINS: [(Builtin, &str, u32, bool); 19] = [
    (Builtin::Void, "void", 1, false),
    (Builtin::Bool, "bool", 1, false),
    (Builtin::Char, "char", 1, true),
    (Builtin::SignedChar, "signed char", 1, true),
    (Builtin::UnsignedChar, "unsigned char", 1, false),
    (Builtin::Short, "short", 2, true),
    (Builtin::UnsignedShort, "unsigned short", 2, false),
    (Builtin::Char16, "char16_t", 2, false),
    (Builtin::WideChar, "wchar_t", 4, true),
    (Builtin::Char32, "char32_t", 4, false),
    (Builtin::Int, "int", 4, true),
    (Builtin::Unsigned, "unsigned", 4, false),
    (Builtin::Long, "long", 8, true),
    (Builtin::UnsignedLong, "unsigned long", 8, false),
    (Builtin::LongLong, "long long", 8, true),
    (Builtin::UnsignedLongLong, "unsigned long long", 8, false),
    (Builtin::Float, "float", 4, true),
    (Builtin::Double, "double", 8, true),
    (Builtin::Nullptr, "nullptr_t", 8, false),
];

impl Builtin {
    pub(super) fn size(self) -> u32 {
        BUILTINS[self as usize].2
    }

    pub(super) fn is_signed(self) -> bool {
        BUILTINS[self as usize].3
    }

    pub(super) fn is_integer(self) -> bool {
        (Self::Bool..=Self::UnsignedLongLong).contains(&self)
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }
}

impl Ty {
    pub const VOID: Self = Self::of(Builtin::Void);
    pub const BOOL: Self = Self::of(Builtin::Bool);
    pub const CHAR: Self = Self::of(Builtin::Char);
    pub const INT: Self = Self::of(Builtin::Int);
    pub const UNSIGNED: Self = Self::of(Builtin::Unsigned);
    pub const LONG: Self = Self::of(Builtin::Long);
    pub const SIZE: Self = Self::of(Builtin::UnsignedLong);
    pub const FLOAT: Self = Self::of(Builtin::Float);
    pub const DOUBLE: Self = Self::of(Builtin::Double);
    pub const NULLPTR: Self = Self::of(Builtin::Nullptr);

    pub const fn of(builtin: Builtin) -> Self {
        Self { id: builtin as u32, cv: Cv::NONE }
    }

    /// Without its own qualifiers.
    pub fn bare(self) -> Self {
        Self { cv: Cv::NONE, ..self }
    }

    pub fn with(self, cv: Cv) -> Self {
        Self { cv: self.cv.with(cv), ..self }
    }

    pub fn without(self, cv: Cv) -> Self {
        Self { cv: self.cv.without(cv), ..self }
    }

    pub fn is(self, other: Self) -> bool {
        self.id == other.id
    }
}

pub(super) struct Types<'a> {
    kinds: Vec<Kind<'a>>,
    ids: FxHashMap<Kind<'a>, u32>,
}

impl Default for Types<'_> {
    fn default() -> Self {
        Self { kinds: BUILTINS.iter().map(|row| Kind::Builtin(row.0)).collect(), ids: FxHashMap::default() }
    }
}

/// The most bytes that an object may have, so that an offset fits a signed word.
pub(super) const LARGEST_OBJECT: u64 = i32::MAX as u64;

impl<'a> Sema<'a> {
    pub(super) fn intern(&mut self, kind: Kind<'a>) -> Ty {
        let (kind, cv) = match kind {
            Kind::Builtin(builtin) => return Ty::of(builtin),
            Kind::Array(element, length) => (Kind::Array(element.bare(), length), element.cv),
            kind => (kind, Cv::NONE),
        };
        let Types { kinds, ids } = &mut self.types;
        let id = *ids.entry(kind).or_insert_with(|| {
            kinds.push(kind);
            kinds.len() as u32 - 1
        });
        Ty { id, cv }
    }

    pub(super) fn kind(&self, ty: Ty) -> Kind<'a> {
        match self.types.kinds[ty.id as usize] {
            Kind::Array(element, length) => Kind::Array(element.with(ty.cv), length),
            kind => kind,
        }
    }

    pub(super) fn pointer_to(&mut self, ty: Ty) -> Ty {
        self.intern(Kind::Pointer(ty))
    }

    /// References collapse, and one to a function is held as a pointer.
    pub(super) fn reference_to(&mut self, ty: Ty, is_rvalue: bool) -> Ty {
        match self.kind(ty) {
            Kind::Reference { to, is_rvalue: was_rvalue } => self.reference_to(to, is_rvalue && was_rvalue),
            Kind::Function { .. } => self.pointer_to(ty),
            _ => self.intern(Kind::Reference { to: ty, is_rvalue }),
        }
    }

    pub(super) fn qualify(&self, ty: Ty, cv: Cv) -> Ty {
        if matches!(self.kind(ty), Kind::Reference { .. } | Kind::Function { .. }) { ty } else { ty.with(cv) }
    }

    /// Arrays and functions become pointers, and keep the rest of their qualifiers.
    pub(super) fn decayed(&mut self, ty: Ty) -> Ty {
        match self.kind(ty) {
            Kind::Array(element, _) => self.pointer_to(element),
            Kind::Function { .. } => self.pointer_to(ty),
            _ => ty,
        }
    }

    pub(super) fn class_of(&self, ty: Ty) -> Option<ClassId> {
        if let Kind::Class(class) = self.kind(ty) { Some(class) } else { None }
    }

    pub(super) fn enum_of(&self, ty: Ty) -> Option<EnumId> {
        if let Kind::Enum(id) = self.kind(ty) { Some(id) } else { None }
    }

    pub(super) fn pointee(&self, ty: Ty) -> Option<Ty> {
        if let Kind::Pointer(to) = self.kind(ty) { Some(to) } else { None }
    }

    pub(super) fn referent(&self, ty: Ty) -> Option<Ty> {
        if let Kind::Reference { to, .. } = self.kind(ty) { Some(to) } else { None }
    }

    pub(super) fn is_array(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Array(..))
    }

    pub(super) fn is_function(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Function { .. })
    }

    /// What an array of any rank holds, or the type itself.
    pub(super) fn innermost(&self, mut ty: Ty) -> Ty {
        while let Kind::Array(element, _) = self.kind(ty) {
            ty = element;
        }
        ty
    }

    /// The arithmetic type that holds a number or an enumeration.
    pub(super) fn number(&self, ty: Ty) -> Option<Builtin> {
        match self.kind(ty) {
            Kind::Builtin(builtin) if builtin.is_integer() || builtin.is_float() => Some(builtin),
            Kind::Enum(id) => Some(self.enums[id].underlying),
            _ => None,
        }
    }

    /// As `number`, for the types that convert to numbers unasked.
    pub(super) fn arithmetic(&self, ty: Ty) -> Option<Builtin> {
        self.number(ty).filter(|_| !matches!(self.kind(ty), Kind::Enum(id) if self.enums[id].is_scoped))
    }

    /// The type after integral promotion.
    pub(super) fn promoted(&self, ty: Ty) -> Ty {
        match self.kind(ty) {
            Kind::Enum(id) => self.promoted(Ty::of(self.enums[id].promoted)),
            Kind::Builtin(Builtin::Char32) => Ty::UNSIGNED,
            Kind::Builtin(builtin) if (Builtin::Bool..Builtin::Int).contains(&builtin) => Ty::INT,
            _ => ty.bare(),
        }
    }

    /// How a value of the type is held. Whatever is not a scalar is held by its address, and a pointer
    /// to a function is that function's number.
    pub(super) fn ir_type(&self, ty: Ty) -> ir::Type {
        match self.number(ty) {
            Some(Builtin::Bool) => ir::Type::Bool,
            Some(Builtin::Float) => ir::Type::F32,
            Some(Builtin::Double) => ir::Type::F64,
            Some(integer) if integer.size() == 8 => ir::Type::I64,
            Some(_) => ir::Type::I32,
            None if ty.is(Ty::VOID) => ir::Type::Void,
            None if self.pointee(ty).is_some_and(|to| self.is_function(to)) => ir::Type::I64,
            None if self.member_pointer(ty).is_some() => ir::Type::I64,
            None => ir::Type::Ptr,
        }
    }

    /// The size and alignment of an object of the type.
    pub(super) fn layout(&mut self, ty: Ty) -> Outcome<(u32, u32)> {
        Ok(match self.kind(ty) {
            Kind::Builtin(builtin) if builtin != Builtin::Void => (builtin.size(), builtin.size()),
            Kind::Enum(id) => (self.enums[id].underlying.size(), self.enums[id].underlying.size()),
            Kind::MemberPointer { member, .. } if self.is_function(member) => (16, 8),
            Kind::Pointer(_) | Kind::MemberPointer { .. } | Kind::Reference { .. } | Kind::Unique(_) => (8, 8),
            Kind::Array(element, Some(length)) => {
                let (size, align) = self.nested(|sema| sema.layout(element))?;
                if u64::from(size) * u64::from(length) > LARGEST_OBJECT {
                    return self.fail(format!("`{}` is larger than 2 GiB", self.spell(ty)));
                }
                (size * length, align)
            }
            Kind::Class(class) => {
                self.require_complete(class)?;
                (self.classes[class].size, self.classes[class].align)
            }
            _ => return self.fail(format!("`{}` has no size", self.spell(ty))),
        })
    }

    pub(super) fn size_of(&mut self, ty: Ty) -> Outcome<u32> {
        Ok(self.layout(ty)?.0)
    }

    /// Also of an array whose length is not known.
    pub(super) fn align_of(&mut self, ty: Ty) -> Outcome<u32> {
        Ok(self.layout(self.innermost(ty))?.1)
    }

    /// The type as a message shows it.
    pub(super) fn spell(&self, ty: Ty) -> String {
        self.spell_within(ty, SPELT_LEVELS)
    }

    /// A template's arguments as a message shows them, in their brackets.
    pub(super) fn spell_args(&self, args: &[Arg<'a>]) -> String {
        self.spell_args_within(args, SPELT_LEVELS)
    }

    fn spell_args_within(&self, args: &[Arg<'a>], levels: u32) -> String {
        let spell = |arg: &Arg<'a>| match *arg {
            Arg::Type(ty) => self.spell_within(ty, levels),
            Arg::Value(_, bits) => (bits as i64).to_string(),
            Arg::Template(_) | Arg::Pack(_) => "...".to_owned(),
        };
        format!("<{}>", Vec::from_iter(args.iter().take(SPELT_ARGS).map(spell)).join(", "))
    }

    fn spell_within(&self, ty: Ty, levels: u32) -> String {
        let Some(levels) = levels.checked_sub(1) else { return "...".to_owned() };
        let inner = |ty: Ty| self.spell_within(ty, levels);
        let name = match self.kind(ty) {
            Kind::Builtin(builtin) => BUILTINS[builtin as usize].1.to_owned(),
            Kind::Pointer(to) => return inner(to) + if ty.cv.is_const { "* const" } else { "*" },
            Kind::Reference { to, is_rvalue } => return inner(to) + if is_rvalue { "&&" } else { "&" },
            Kind::Array(element, length) => {
                return format!("{}[{}]", inner(element), length.map(|length| length.to_string()).unwrap_or_default());
            }
            Kind::MemberPointer { class, member } => format!("{} {}::*", inner(member), inner(class.bare())),
            Kind::Function { result, .. } => format!("{}(...)", inner(result)),
            Kind::Enum(id) => self.enums[id].name.to_owned(),
            Kind::Unique(_) => "?".to_owned(),
            Kind::Class(class) => {
                let args = self.classes[class].origin.map(|(_, args)| self.spell_args_within(args, levels));
                self.classes[class].name.to_owned() + &args.unwrap_or_default()
            }
        };
        [if ty.cv.is_const { "const " } else { "" }, if ty.cv.is_volatile { "volatile " } else { "" }, &name].concat()
    }
}

//! Decides whether an array's dtype contradicts the type that a kernel reads it as.

use gpu::inspect::{Member, Parts, TypeLayout};
use gpu::{Kind, Type};
use npyz::{DType, TypeChar, TypeStr};

use super::{Element, with_dtype};
use crate::npy::dtype_name;

pub(super) enum Verdict {
    Fits,
    /// With what differs, unless the two names say it all.
    Contradicts(Option<String>),
    /// The type is a struct that only a real compiler can lay out.
    Unknown,
}

/// The error says what differs.
type Fit = Result<(), String>;

pub(super) fn compare(dtype: &DType, element: &Element<'_>) -> Verdict {
    let fit = match (element.ty.kind, dtype) {
        (Kind::Void | Kind::Unknown, _) => Ok(()),
        (Kind::Aggregate, DType::Plain(plain)) if is_raw(plain) => Ok(()),
        (Kind::Aggregate, DType::Record(_)) if size_of(dtype) != element.ty.size => {
            Err(format!("a record has {} bytes, and the struct has {}", size_of(dtype), element.ty.size))
        }
        (Kind::Aggregate, _) => match (element.layout(), dtype) {
            (None, _) => return Verdict::Unknown,
            (Some(layout), DType::Plain(plain)) if has_member_of(&layout, plain) => Ok(()),
            (Some(_), DType::Plain(_)) => Err("it has no member of that type".to_owned()),
            (Some(layout), record) => matches_record(&layout, 0, "", record),
        },
        (_, DType::Plain(plain)) if suits(plain, element.ty) => Ok(()),
        (_, DType::Plain(_)) => return Verdict::Contradicts(None),
        (_, record) => holds_only(record, 0, "", element.ty),
    };
    fit.map_or_else(|detail| Verdict::Contradicts(Some(detail)), |()| Verdict::Fits)
}

fn size_of(dtype: &DType) -> usize {
    dtype.num_bytes().expect("an array's dtype has a size")
}

/// Whether it is uint8 or void, which may be the bytes of any struct.
fn is_raw(plain: &TypeStr) -> bool {
    matches!((plain.type_char(), plain.size_field()), (TypeChar::RawData, _) | (TypeChar::Uint, 1))
}

/// The size of the numbers in one item: a complex number is two floats, and a string is its characters.
fn number_size(plain: &TypeStr) -> usize {
    let size = plain.size_field() as usize;
    match plain.type_char() {
        TypeChar::Complex => size / 2,
        TypeChar::ByteStr => 1,
        TypeChar::UnicodeStr => 4,
        _ => size,
    }
}

/// Whether a scalar type reads the dtype's numbers as what they are, but for their sign.
fn suits(plain: &TypeStr, scalar: Type) -> bool {
    let is_same_size = number_size(plain) == scalar.size;
    match (plain.type_char(), scalar.kind) {
        // This is how numpy saves the types that it lacks, such as bfloat16.
        (TypeChar::RawData, _) => is_same_size || scalar.size == 1,
        (TypeChar::Float | TypeChar::Complex, kind) => kind == Kind::Float && is_same_size,
        (TypeChar::Int | TypeChar::Uint, Kind::Float | Kind::BFloat) => scalar.size == 2 && is_same_size,
        (_, Kind::Float | Kind::BFloat) => false,
        _ => is_same_size,
    }
}

fn has_member_of(layout: &TypeLayout, plain: &TypeStr) -> bool {
    match &layout.parts {
        Parts::Scalar => suits(plain, layout.ty),
        Parts::Array(element, _) => has_member_of(element, plain),
        Parts::Struct(members) | Parts::Union(members) => members.iter().any(|it| has_member_of(&it.layout, plain)),
    }
}

/// Checks that every field of a record is a `scalar`, where an array of those has one.
fn holds_only(dtype: &DType, offset: usize, path: &str, scalar: Type) -> Fit {
    match dtype {
        DType::Plain(plain) if plain.type_char() == TypeChar::RawData => {}
        DType::Plain(plain) if !suits(plain, scalar) => {
            return Err(format!("the field `{path}` is {}", dtype_name(dtype)));
        }
        DType::Plain(_) => {}
        DType::Array(_, element) => return holds_only(element, offset, path, scalar),
        DType::Record(fields) => {
            for (field, start) in with_offsets(fields) {
                holds_only(&field.dtype, offset + start, &joined(path, &field.name), scalar)?;
            }
        }
    }
    let is_padding = matches!(dtype, DType::Plain(plain) if plain.type_char() == TypeChar::RawData);
    if is_padding || (offset.is_multiple_of(scalar.size) && size_of(dtype).is_multiple_of(scalar.size)) {
        return Ok(());
    }
    Err(format!("its fields do not all start at multiples of {} bytes", scalar.size))
}

/// Checks that each scalar of `layout`, which lies at `offset` and is called `path`, has a field of its type there.
///
/// The record may have more fields, in what is padding to the kernel.
fn matches_record(layout: &TypeLayout, offset: usize, path: &str, record: &DType) -> Fit {
    let matches_member = |member: &Member| {
        let offset = offset + member.offset;
        let path = joined(path, &member.name);
        if member.is_bit_field {
            return matches_bit_field(offset, &path, record);
        }
        // Two members of one type may have changed places.
        match offset_by_name(record, &path).filter(|_| !member.name.is_empty()) {
            Some(theirs) if theirs != offset => {
                Err(format!("`{path}` is at byte {offset} of the struct, and at byte {theirs} of a record"))
            }
            _ => matches_record(&member.layout, offset, &path, record),
        }
    };
    match &layout.parts {
        Parts::Scalar => matches_scalar(layout, offset, path, record),
        Parts::Array(element, length) => (0..*length).try_for_each(|index| {
            matches_record(element, offset + index * element.ty.size, &format!("{path}[{index}]"), record)
        }),
        Parts::Struct(members) => members.iter().try_for_each(matches_member),
        Parts::Union(members) => members.iter().map(matches_member).reduce(Result::or).unwrap_or(Ok(())),
    }
}

fn matches_scalar(scalar: &TypeLayout, offset: usize, path: &str, record: &DType) -> Fit {
    let member = || format!("`{path}` is {} at byte {offset}", with_dtype(&scalar.name, scalar.ty));
    let field = field_at(record, offset).ok_or_else(|| format!("{}, where a record has no field", member()))?;
    let fits = match field.plain.type_char() {
        TypeChar::RawData => offset + scalar.ty.size <= field.offset + field.plain.size_field() as usize,
        _ => suits(field.plain, scalar.ty) && (offset - field.offset).is_multiple_of(scalar.ty.size),
    };
    if fits { Ok(()) } else { Err(format!("{}, but {field}", member())) }
}

/// numpy has no bit-fields, so any integer may hold them.
fn matches_bit_field(offset: usize, path: &str, record: &DType) -> Fit {
    let member = || format!("`{path}` is a bit-field at byte {offset}");
    let field = field_at(record, offset).ok_or_else(|| format!("{}, where a record has no field", member()))?;
    match field.plain.type_char() {
        TypeChar::Float | TypeChar::Complex => Err(format!("{}, but {field}", member())),
        _ => Ok(()),
    }
}

/// A field that has no fields of its own, or one element of such a field.
struct Leaf<'a> {
    name: &'a str,
    offset: usize,
    plain: &'a TypeStr,
}

impl std::fmt::Display for Leaf<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let dtype = dtype_name(&DType::Plain(self.plain.clone()));
        write!(f, "the field `{}` is {dtype} at byte {}", self.name, self.offset)
    }
}

/// The field that a byte of a record is in. Padding, which is saved as a field with no name, is none.
fn field_at(mut dtype: &DType, byte: usize) -> Option<Leaf<'_>> {
    let mut name = "";
    let mut offset = 0;
    loop {
        match dtype {
            DType::Plain(plain) if name.is_empty() && plain.type_char() == TypeChar::RawData => return None,
            DType::Plain(plain) => return Some(Leaf { name, offset, plain }),
            DType::Array(_, element) => {
                offset = byte - (byte - offset) % size_of(element);
                dtype = element;
            }
            DType::Record(fields) => {
                let (field, start) =
                    with_offsets(fields).find(|(field, start)| byte < offset + start + size_of(&field.dtype))?;
                name = &field.name;
                offset += start;
                dtype = &field.dtype;
            }
        }
    }
}

/// Where the record has the field with a member's path, such as `position.x` or `points[0].x`.
///
/// The elements of an array are all alike, so only the first is looked up.
fn offset_by_name(mut dtype: &DType, path: &str) -> Option<usize> {
    let mut offset = 0;
    for step in path.split('.') {
        while let DType::Array(_, element) = dtype {
            dtype = element;
        }
        let DType::Record(fields) = dtype else { return None };
        let (field, start) = with_offsets(fields).find(|(field, _)| field.name == step.trim_end_matches("[0]"))?;
        offset += start;
        dtype = &field.dtype;
    }
    Some(offset)
}

fn with_offsets(fields: &[npyz::Field]) -> impl Iterator<Item = (&npyz::Field, usize)> {
    fields.iter().scan(0, |end, field| {
        let start = *end;
        *end += size_of(&field.dtype);
        Some((field, start))
    })
}

fn joined(path: &str, name: &str) -> String {
    if path.is_empty() || name.is_empty() { format!("{path}{name}") } else { format!("{path}.{name}") }
}

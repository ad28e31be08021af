//! `__has_attribute` and its like, answered as g++ 12 answers them under nvcc.

/// The attributes of the standard, each with the date of its latest wording.
const STANDARD_ATTRIBUTES: &[(&str, u64)] = &[
    ("deprecated", 201309),
    ("fallthrough", 201603),
    ("likely", 201803),
    ("maybe_unused", 201603),
    ("no_unique_address", 201803),
    ("nodiscard", 201907),
    ("noreturn", 200809),
    ("unlikely", 201803),
];

#[rustfmt::skip]
const GNU_ATTRIBUTES: &[&str] = &[
    "aligned", "alloc_align", "alloc_size", "always_inline", "artificial", "assume_aligned", "cold", "const", "flatten",
    "format", "hot", "leaf", "malloc", "may_alias", "mode", "noinline", "nonnull", "nothrow", "packed", "pure",
    "returns_nonnull", "section", "unused", "used", "vector_size", "visibility", "warn_unused_result", "weak",
];

/// The builtins that our own compiler has too. A file that asks about another has a portable way to the same result.
const BUILTINS: &[&str] = &[
    "__builtin_assume_aligned",
    "__builtin_bit_cast",
    "__builtin_expect",
    "__builtin_offsetof",
    "__builtin_unreachable",
];

/// Whether `#ifdef` finds this query.
pub(super) fn is_query(name: &str) -> bool {
    matches!(name, "__has_attribute" | "__has_builtin" | "__has_cpp_attribute" | "__has_include" | "__has_include_next")
}

/// Answers any query but those about includes.
pub(super) fn answer(query: &str, operand: &str) -> u64 {
    match query {
        "__has_attribute" | "__has_cpp_attribute" => {
            let name = operand.trim_start_matches("gnu::").trim_matches('_');
            let standard = STANDARD_ATTRIBUTES.iter().find(|(known, _)| *known == name);
            standard.map_or(GNU_ATTRIBUTES.contains(&name).into(), |(_, date)| *date)
        }
        "__has_builtin" => BUILTINS.contains(&operand).into(),
        _ => 0,
    }
}

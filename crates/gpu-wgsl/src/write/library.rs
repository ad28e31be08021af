//! The functions that shaders call. In the files, an empty line ends each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

const COMMON: [&str; 12] = [
    include_str!("library/integers.wgsl"),
    include_str!("library/floats.wgsl"),
    include_str!("library/doubles.wgsl"),
    include_str!("library/soft_doubles.wgsl"),
    include_str!("library/heap.wgsl"),
    include_str!("library/subnormals.wgsl"),
    include_str!("library/subnormal_doubles.wgsl"),
    include_str!("library/nearest.wgsl"),
    include_str!("library/warps.wgsl"),
    include_str!("library/matrices.wgsl"),
    include_str!("library/wide.wgsl"),
    include_str!("library/report.wgsl"),
];

/// Each function's text and the names that it calls, by its name.
type Index = BTreeMap<&'static str, (&'static str, Vec<&'static str>)>;

static WITH_PAIRS: LazyLock<Index> = LazyLock::new(|| index(include_str!("library/wide_pairs.wgsl")));
static WITH_I64: LazyLock<Index> = LazyLock::new(|| index(include_str!("library/wide_native.wgsl")));

fn index(wide: &'static str) -> Index {
    let mut index = Index::new();
    for file in COMMON.into_iter().chain([wide]) {
        for paragraph in file.split("\n\n").flat_map(|part| part.split("\r\n\r\n")).map(str::trim_end) {
            let Some(start) = paragraph.find("fn ").or(paragraph.find("alias ")) else { continue };
            let mut words = paragraph[start..].split(|c: char| !c.is_ascii_alphanumeric() && c != '_').skip(1);
            if let Some(name) = words.next() {
                index.insert(name, (paragraph, words.filter(|word| !word.is_empty()).collect()));
            }
        }
    }
    index
}

/// The text of the functions that `calls` reach. A name that is not in the library is WGSL's own.
pub(super) fn definitions(calls: &BTreeSet<&'static str>, has_i64: bool) -> impl Iterator<Item = &'static str> {
    let index: &Index = if has_i64 { &WITH_I64 } else { &WITH_PAIRS };
    let mut reached = BTreeMap::new();
    let mut pending = Vec::from_iter(calls.iter().copied());
    while let Some(name) = pending.pop() {
        if let Some((text, callees)) = index.get(name)
            && reached.insert(name, *text).is_none()
        {
            pending.extend(callees);
        }
    }
    reached.into_values()
}

#[cfg(test)]
mod tests {
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;

    #[test]
    fn every_function_is_valid() {
        let globals = "@group(0) @binding(0) var<storage, read_write> report: array<atomic<u32>>;
            @group(0) @binding(1) var<storage, read> directory: array<vec2<u32>>;
            struct Parameters { zero: u32 }
            var<private> parameters: Parameters;\n";
        for (index, has_i64) in [(&WITH_PAIRS, false), (&WITH_I64, true)] {
            let names = index
                .iter()
                .filter(|(_, (text, _))| has_i64 || !(text.contains("f64") || text.contains("subgroup")))
                .map(|(name, _)| *name);
            let functions: Vec<_> = definitions(&names.collect(), has_i64).collect();
            let text = format!("{}{globals}{}", if has_i64 { "enable wgpu_f64;\n" } else { "" }, functions.join("\n"));
            let module =
                naga::front::wgsl::parse_str(&text).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text)));
            let capabilities = if has_i64 { Capabilities::all() } else { Capabilities::default() };
            Validator::new(ValidationFlags::all(), capabilities).validate(&module).unwrap();
        }
    }
}

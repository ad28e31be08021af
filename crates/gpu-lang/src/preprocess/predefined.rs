//! Keeps the predefined macros the same when NVRTC preprocesses the untouched source.
//!
//! NVRTC has no host compiler and no C library, so it lacks most of the macros that nvcc starts a file with. It is given
//! those that the source used, and no others, since NVIDIA's headers expect to find none. A macro that it will not let
//! anyone redefine is tested instead. If that differs, the compile fails at once and the slice is compiled in its place.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::macros::Macro;
use crate::Place;
use crate::print::spell;

/// The prefixes of the macros that belong to NVRTC's own front end.
const FIXED: [&str; 3] = ["__cplusplus", "__cpp_", "__EDG"];

#[derive(Default)]
pub(super) struct Predefined<'a> {
    /// The library's macros as they were before the first line of the source.
    at_start: FxHashMap<&'a str, Rc<Macro<'a>>>,
    /// The lines for NVRTC, by the name of the macro that they are about.
    lines: BTreeMap<&'a str, String>,
}

impl<'a> Predefined<'a> {
    pub(super) fn start(&mut self, macros: &FxHashMap<&'a str, Rc<Macro<'a>>>) {
        self.at_start.clone_from(macros);
        self.at_start.retain(|_, definition| definition.is_library);
    }

    pub(super) fn into_lines(self) -> String {
        self.lines.into_values().collect()
    }
}

impl<'a> Preprocessor<'a, '_, '_> {
    /// Notes that the text at `place` expanded the macro `name`, or asked whether it is defined.
    pub(super) fn note_use(&mut self, name: &'a str, place: Place) {
        if self.files.get(place).is_library || self.predefined.lines.contains_key(name) {
            return;
        }
        let is_fixed = FIXED.iter().any(|prefix| name.starts_with(prefix));
        let lines = match self.predefined.at_start.get(name) {
            Some(definition) if is_fixed => fail_if(&format!("{name} != {}", spell(&definition.body))),
            Some(definition) => format!("#ifndef {name}\n{}\n#endif\n", definition.directive(name)),
            None if is_fixed => fail_if(&format!("defined({name})")),
            None => return,
        };
        self.predefined.lines.insert(name, lines);
    }
}

fn fail_if(condition: &str) -> String {
    format!("#if {condition}\n#error NVRTC's own macros differ from nvcc's\n#endif\n")
}

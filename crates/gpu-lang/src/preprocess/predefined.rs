//! Keeps the predefined macros the same when NVRTC preprocesses the untouched source.
//!
//! NVRTC has no host compiler and no C library, so it lacks most of the macros that nvcc starts a file with. It is given
//! those that the source used, and no others, since NVIDIA's headers expect to find none. A macro that it will not let
//! anyone redefine is tested instead. If that differs, the compile fails at once and the slice is compiled in its place.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::macros::Macro;
use crate::Place;
use crate::print::spell;

/// The prefixes of the macros that belong to NVRTC's own front end.
const FIXED: [&str; 4] = ["__cplusplus", "__cpp_", "__EDG", "__has_"];

#[derive(Default)]
pub(super) struct Predefined<'a> {
    /// The library's macros as they were before the first line of the source, less those that it has used.
    at_start: FxHashMap<&'a str, Rc<Macro<'a>>>,
    definitions: BTreeSet<String>,
    tests: BTreeSet<String>,
}

impl<'a> Predefined<'a> {
    pub(super) fn start(&mut self, macros: &FxHashMap<&'a str, Rc<Macro<'a>>>) {
        self.at_start.clone_from(macros);
        self.at_start.retain(|_, definition| definition.is_library);
    }

    pub(super) fn into_lines(self) -> String {
        self.tests.into_iter().chain(self.definitions).collect()
    }
}

impl<'a> Preprocessor<'a, '_, '_> {
    /// Notes that the text at `place` expanded the macro `name`, or asked whether it is defined.
    pub(super) fn note_use(&mut self, name: &'a str, place: Place) {
        let definition = self.macros.get(name).cloned();
        let is_users = definition.as_ref().is_some_and(|definition| !definition.is_library);
        if is_users || self.files.get(place).is_library || self.doubts.is_speculating {
            return;
        }
        if FIXED.iter().any(|prefix| name.starts_with(prefix)) {
            match definition {
                Some(definition) => self.note_answer(name, &spell(&definition.body), place),
                None => self.note_answer(&format!("defined({name})"), &self.is_defined(name).to_string(), place),
            }
        } else if let Some(definition) = self.predefined.at_start.remove(name) {
            self.predefined.definitions.insert(format!("#ifndef {name}\n{}\n#endif\n", definition.directive(name)));
        }
    }

    /// Notes that the text at `place` relied on an answer that NVRTC will give for itself.
    pub(super) fn note_answer(&mut self, question: &str, answer: &str, place: Place) {
        if !self.files.get(place).is_library {
            self.predefined
                .tests
                .insert(format!("#if {question} != {answer}\n#error nvcc answers otherwise\n#endif\n"));
        }
    }
}

//! What a slice keeps of host code.
//!
//! Device code cannot call a host function or read a host variable, but their declarations still decide
//! layouts, overloads, SFINAE and name lookup. So each one that device code may see is replaced by a
//! stand-in: a declaration that has the same effect on those, and that is an error to use.

mod available;
mod functions;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::outline::{Item, ItemKind};
use crate::unit::reach::Reach;

/// The names that `host_types.h` declares.
const PARAMETER: &str = "__gpu_host_parameter";
const RESULT: &str = "__gpu_host_result";
const DEFAULT: &str = "__gpu_host_default";
/// Begins the name of the empty function that stands in for a virtual one. Nothing calls it.
pub(crate) const VIRTUAL: &str = "__gpu_host_virtual_";

/// The host items that kept code has named, and what has been learnt about them.
#[derive(Default)]
pub(crate) struct HostCode<'u, 'a> {
    /// The text that replaces each item.
    pub(crate) stand_ins: FxHashMap<usize, String>,
    /// The items that have yet to be given one.
    pub(crate) pending: Vec<usize>,
    /// The signatures of the user's device functions.
    device_signatures: FxHashSet<String>,
    /// The name, owner and parameter count of each device function that the user defines outside a class.
    device_definitions: FxHashSet<(&'a str, &'u str, usize)>,
    /// The last name of each `using namespace`.
    used_namespaces: FxHashSet<&'a str>,
    is_surveyed: bool,
    /// Whether each type that has been asked about can be kept at no risk.
    plain_types: FxHashMap<usize, bool>,
    /// A number for the spelling of each type that device code does not have.
    numbers: FxHashMap<String, usize>,
}

impl<'a> Reach<'_, 'a> {
    /// Writes the stand-ins for the host functions that have been named, and reaches the types in them.
    pub(crate) fn declare_host_functions(&mut self) {
        for id in std::mem::take(&mut self.host.pending) {
            self.survey_device_code();
            if let Some(text) = self.function_stand_in(id) {
                self.host.stand_ins.insert(id, text);
            }
        }
    }

    fn survey_device_code(&mut self) {
        if std::mem::replace(&mut self.host.is_surveyed, true) {
            return;
        }
        let unit = self.unit;
        for item in unit.outline.items.iter().filter(|item| !unit.is_library(item)) {
            if item.kind == ItemKind::UsingNamespace {
                self.host.used_namespaces.insert(item.name());
            }
            if item.kind != ItemKind::Function || !self.is_device_function(item) {
                continue;
            }
            if item.specifiers.device && item.qualifier.is_empty() {
                self.host.device_signatures.insert(item.signature(&unit.tokens));
            }
            if item.parent.is_none() && (item.body.is_some() || item.specifiers.special_body) {
                self.host.device_definitions.insert((item.name(), item.owner(), item.arity(&unit.tokens)));
            }
        }
    }

    /// Gives stand-ins to the host variables and aliases that hide another meaning of their names.
    ///
    /// Without one, device code would find that other meaning. Where there is none, it gets an error anyway.
    pub(crate) fn declare_hiding_names(&mut self) {
        let items = &self.unit.outline.items;
        let mut refused: Vec<_> = self.refused.keys().copied().filter(|&id| self.may_hide(&items[id])).collect();
        refused.sort_unstable();
        let mut declared = FxHashSet::default();
        for id in refused {
            let item = &items[id];
            let mut text = String::new();
            for name in item.names() {
                if !self.hides(item, name) || !declared.insert((&item.scope, name)) {
                    continue;
                }
                // No compiler has an attribute that forbids the use of a variable, but all forbid a deleted function.
                text += &match item.kind {
                    ItemKind::Variable => format!("void {name}({PARAMETER}<0>&) = delete; "),
                    _ => format!("typedef {RESULT}<0> {name}; "),
                };
            }
            if !text.is_empty() {
                self.mention_by_user(PARAMETER);
                self.mention_by_user(RESULT);
                self.host.stand_ins.insert(id, text);
            }
        }
    }

    fn may_hide(&self, item: &Item<'a>) -> bool {
        let tokens = &self.unit.tokens;
        let is_typedef = || match tokens.text(item.range.start) {
            "using" => tokens.text(item.range.start + 2) == "=",
            first => first != "namespace",
        };
        let has_own_name = item.kind == ItemKind::Variable || (item.kind == ItemKind::Alias && is_typedef());
        has_own_name && !item.scope.is_empty() && item.qualifier.is_empty()
    }

    fn hides(&self, item: &Item<'a>, name: &str) -> bool {
        let kept: Vec<_> = self.kept_named(name).filter(|other| other.parent.is_none()).collect();
        // NVRTC has variables of its own, such as `warpSize`, which the unit does not hold.
        let has_other_meaning = !kept.is_empty() || (!self.unit.is_closed && item.kind == ItemKind::Variable);
        has_other_meaning && kept.iter().all(|other| other.scope != item.scope)
    }

    /// The number that stands for a type's spelling. It is never 0.
    fn number_of(&mut self, spelling: String) -> usize {
        let next = self.host.numbers.len() + 1;
        *self.host.numbers.entry(spelling).or_insert(next)
    }
}

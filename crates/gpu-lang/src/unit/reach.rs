//! Decides which declarations a set of kernels reaches.
//!
//! Reaching is by simple name, which keeps too much and never too little: every overload and
//! specialisation of a name that kept code mentions is kept, unless it is provably host code.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Unit;
use crate::outline::{Item, ItemKind, split_list};
use crate::unit::host::HostCode;

/// Members that the language calls without the caller naming them.
const PROTOCOL_MEMBERS: [&str; 3] = ["begin", "end", "get"];

/// What a structured binding uses without naming it.
const BINDING_NAMES: [&str; 3] = ["tuple_size", "tuple_element", "get"];

pub(crate) struct Reach<'u, 'a> {
    pub(crate) unit: &'u Unit<'a>,
    by_name: FxHashMap<&'a str, Vec<usize>>,
    members: FxHashMap<usize, Vec<usize>>,
    /// Names that a bodiless `__device__` declaration has, so that a definition need not repeat it.
    declared_device: FxHashSet<&'a str>,
    /// The signatures of the bodiless declarations that are not `__device__`.
    declared_host: FxHashSet<String>,
    mentions: FxHashSet<(&'a str, Mention)>,
    pending: Vec<usize>,
    pub(crate) kept: Vec<bool>,
    /// Items that kept code names but that device code cannot use, each with the reason.
    pub(crate) refused: FxHashMap<usize, String>,
    pub(crate) host: HostCode<'u, 'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mention {
    /// After `.` or `->`.
    Member,
    /// In the library, whose local names must not wake the user's declarations.
    ByLibrary,
    ByUser,
}

impl<'u, 'a> Reach<'u, 'a> {
    pub(crate) fn new(unit: &'u Unit<'a>) -> Self {
        let items = &unit.outline.items;
        let mut reach = Self {
            unit,
            by_name: FxHashMap::default(),
            members: FxHashMap::default(),
            declared_device: FxHashSet::default(),
            declared_host: FxHashSet::default(),
            mentions: FxHashSet::default(),
            pending: Vec::new(),
            kept: vec![false; items.len()],
            refused: FxHashMap::default(),
            host: HostCode::default(),
        };
        for (id, item) in items.iter().enumerate().filter(|(_, item)| item.kind != ItemKind::UsingNamespace) {
            for name in item.names() {
                reach.by_name.entry(name).or_default().push(id);
            }
            if let Some(parent) = item.parent {
                reach.members.entry(parent).or_default().push(id);
            }
            if item.kind == ItemKind::Function && item.body.is_none() && !unit.is_library(item) {
                if item.specifiers.device {
                    reach.declared_device.insert(item.name());
                } else {
                    reach.declared_host.insert(item.signature(&unit.tokens));
                }
            }
        }
        reach
    }

    pub(crate) fn keep(&mut self, id: usize) {
        if !std::mem::replace(&mut self.kept[id], true) {
            self.pending.push(id);
        }
    }

    pub(crate) fn mention_by_user(&mut self, name: &'a str) {
        self.mention(name, Mention::ByUser);
    }

    pub(crate) fn mention_as_member(&mut self, name: &'a str) {
        self.mention(name, Mention::Member);
    }

    pub(crate) fn is_mentioned_by_user(&self, name: &'a str) -> bool {
        self.mentions.contains(&(name, Mention::ByUser))
    }

    /// Follows mentions until nothing more is reached.
    pub(crate) fn settle(&mut self) {
        let items = &self.unit.outline.items;
        let mut unnamed: Vec<_> = (0..items.len()).filter(|&id| self.is_used_unnamed(&items[id])).collect();
        loop {
            while let Some(id) = self.pending.pop() {
                self.visit(id);
            }
            let applicable: Vec<_> = unnamed.extract_if(.., |id| self.applies(&items[*id])).collect();
            for id in applicable {
                self.offer(id);
            }
            // Stand-ins come last, since they keep the types that device code has reached by then.
            if self.pending.is_empty() {
                self.declare_host_functions();
            }
            if self.pending.is_empty() && self.host.pending.is_empty() {
                return;
            }
        }
    }

    fn visit(&mut self, id: usize) {
        let unit = self.unit;
        let item = &self.unit.outline.items[id];
        let by = if unit.is_library(item) { Mention::ByLibrary } else { Mention::ByUser };
        let is_own = |index: usize| unit.owners[index] == Some(id as u32) && !item.is_host_variable_part(index);
        for index in item.range.clone().filter(|&index| is_own(index) && unit.tokens.is_name(index)) {
            let is_member = matches!(unit.tokens.text_before(index), "." | "->");
            self.mention(unit.tokens.text(index), if is_member { Mention::Member } else { by });
        }
        let binds = |index: usize| {
            let after = index + 1 + usize::from(matches!(unit.tokens.text(index + 1), "&" | "&&"));
            unit.tokens.text(index) == "auto" && unit.tokens.text(after) == "["
        };
        if item.range.clone().any(binds) {
            for name in BINDING_NAMES {
                self.mention(name, by);
            }
        }
        for member in self.members.get(&id).cloned().unwrap_or_default() {
            let function = &unit.outline.items[member];
            let name = function.name();
            let is_named = [Mention::Member, Mention::ByLibrary, Mention::ByUser]
                .iter()
                .any(|&by| self.mentions.contains(&(name, by)));
            // NVIDIA's templates, which the unit does not hold, may call any member.
            if is_named
                || function.is_implicit
                || function.specifiers.is_virtual
                || PROTOCOL_MEMBERS.contains(&name)
                || !unit.is_closed
            {
                self.mention(name, Mention::Member);
                self.offer(member);
            }
        }
    }

    fn mention(&mut self, name: &'a str, by: Mention) {
        if !self.mentions.insert((name, by)) {
            return;
        }
        for id in self.by_name.get(name).cloned().unwrap_or_default() {
            let item = &self.unit.outline.items[id];
            let is_meant = match (item.parent, by) {
                _ if self.is_used_unnamed(item) => false,
                (Some(parent), _) => self.kept[parent],
                (None, _) if !item.qualifier.is_empty() => self.qualifier_is_kept(item),
                (None, Mention::Member) => false,
                (None, Mention::ByLibrary) => self.unit.is_library(item) || item.is_specialisation(),
                (None, Mention::ByUser) => true,
            };
            if is_meant {
                self.offer(id);
            }
        }
    }

    /// Items that matter although no kept code names them, or whose turn may come after their name's.
    fn is_used_unnamed(&self, item: &Item<'a>) -> bool {
        item.parent.is_none()
            && (item.is_implicit
                || !item.qualifier.is_empty()
                || matches!(item.kind, ItemKind::UsingNamespace | ItemKind::StaticAssert)
                || (item.is_specialisation()
                    && !self.unit.is_closed
                    && !item.specifiers.global
                    && self
                        .by_name
                        .get(item.name())
                        .is_some_and(|ids| ids.iter().all(|&id| self.unit.outline.items[id].is_specialisation()))))
    }

    fn applies(&self, item: &Item<'a>) -> bool {
        let tokens = &self.unit.tokens;
        let names_in =
            |range: &Range<usize>| range.clone().filter(|&index| tokens.is_name(index)).map(|index| tokens.text(index));
        match item.kind {
            ItemKind::UsingNamespace => names_in(&item.range).all(|name| {
                self.is_known(name) || name == "std" || (!self.unit.is_closed && is_vendor_namespace(name))
            }),
            ItemKind::StaticAssert => {
                names_in(&item.range).all(|name| self.is_kept(name) || self.unit.outline.namespaces.contains(name))
            }
            _ if !item.qualifier.is_empty() => {
                let is_named =
                    [Mention::Member, Mention::ByUser].iter().any(|&by| self.mentions.contains(&(item.name(), by)));
                (is_named || item.is_implicit) && self.qualifier_is_kept(item)
            }
            // An operator cannot be called while a class that it takes is out of reach.
            _ => self.leading_types(item.params.clone()).all(|index| {
                !self.is_class(tokens.text(index))
                    || self.is_kept(tokens.text(index))
                    || self.is_template_param(item, index)
            }),
        }
    }

    fn qualifier_is_kept(&self, item: &Item<'a>) -> bool {
        item.qualifier.split("::").all(|name| !self.is_class(name) || self.is_kept(name))
    }

    fn offer(&mut self, id: usize) {
        let item = &self.unit.outline.items[id];
        if self.kept[id] || self.refused.contains_key(&id) || item.specifiers.global || self.is_hidden(item) {
            return;
        }
        let Some(reason) = self.refusal(item) else { return self.keep(id) };
        self.refused.insert(id, reason);
        if item.kind == ItemKind::Function && !self.is_device_function(item) {
            self.host.pending.push(id);
        }
    }

    /// The library is included unasked, so its types and constants give way to the user's own.
    pub(crate) fn is_hidden(&self, item: &Item<'a>) -> bool {
        let is_data = |item: &Item<'_>| item.kind != ItemKind::Function && item.parent.is_none();
        // `using ::name;` goes with what it names.
        let scope = if self.unit.tokens.text(item.range.start + 1) == "::" { "" } else { &item.scope };
        let hides = |other: &Item<'a>| {
            let is_redeclaration = self.unit.tokens.text(other.range.start) == "using"
                && other.range.clone().all(|index| self.unit.tokens.text(index) != "=");
            let is_forward =
                other.kind == ItemKind::Type && other.range.clone().all(|index| self.unit.tokens.text(index) != "{");
            !self.unit.is_library(other)
                && is_data(other)
                && other.scope == scope
                && !other.is_specialisation()
                && !is_redeclaration
                && !is_forward
                && self.refusal(other).is_none()
        };
        self.unit.is_library(item)
            && item.parent.is_none()
            && item.kind != ItemKind::UsingNamespace
            && self.named(item.name()).any(hides)
    }

    /// Why device code cannot use the item, if it cannot.
    pub(crate) fn refusal(&self, item: &Item<'a>) -> Option<String> {
        let specifiers = item.specifiers;
        if self.unit.is_library(item) {
            return None;
        }
        let foreign = match item.kind {
            ItemKind::Function if !self.is_device_function(item) => {
                return Some("it is not marked __device__".to_owned());
            }
            ItemKind::Variable if specifiers.device || specifiers.shared => None,
            // A concept only asks whether names can be used.
            ItemKind::Variable if self.unit.tokens.text(item.specifiers_start) == "concept" => None,
            // `struct Point { ... } origin;` defines a type as well.
            ItemKind::Variable if !item.type_names.is_empty() => None,
            ItemKind::Variable if !specifiers.has_const && !specifiers.constexpr => {
                return Some("it is a host variable".to_owned());
            }
            ItemKind::Variable if !specifiers.constexpr && self.needs_host_constructor(item) => {
                return Some("it is a host variable".to_owned());
            }
            ItemKind::Variable | ItemKind::Alias => self.foreign_name(item),
            // Only a type that is surely a class rules out an overload: any other might be `float` in disguise.
            ItemKind::Function | ItemKind::Type => {
                let lists = [Some(item.params.clone()), item.specialised_for.clone()];
                let mut types = lists.into_iter().flatten().flat_map(|list| self.leading_types(list));
                types.find(|&index| item.parent.is_none() && self.is_foreign_class(item, index))
            }
            _ => None,
        };
        foreign.map(|index| format!("it uses `{}`, which device code does not have", self.unit.tokens.text(index)))
    }

    pub(crate) fn is_device_function(&self, item: &Item<'a>) -> bool {
        let specifiers = item.specifiers;
        if specifiers.device || specifiers.constexpr || specifiers.special_body || self.unit.is_library(item) {
            return true;
        }
        let tokens = &self.unit.tokens;
        // CUDA lets shared and device variables have such a constructor or destructor, wherever it runs.
        let does_nothing = item.is_implicit
            && item.name() != "operator"
            && item.arity(tokens) == 0
            && item.body.as_ref().is_some_and(|body| {
                body.len() == 2 && (item.params.end..body.start).all(|index| tokens.text(index) != ":")
            });
        if does_nothing {
            return true;
        }
        if tokens.top_level(item.range.start..item.params.start).any(|index| tokens.text(index) == "__host__") {
            return false;
        }
        // A template with no body may be there only for `decltype` and `sizeof`, which need all of its types.
        let serves_types = item.body.is_none()
            && item.template.is_some()
            && !item.range.clone().any(|index| tokens.text(index) == "std" && self.is_foreign_class(item, index));
        let inherits = item.parent.is_none()
            && !item.qualifier.is_empty()
            && self.declared_device.contains(item.name())
            && !self.declared_host.contains(&item.signature(tokens));
        serves_types || inherits
    }

    /// Whether a variable's type is a class whose constructors are all host functions.
    fn needs_host_constructor(&self, item: &Item<'a>) -> bool {
        let tokens = &self.unit.tokens;
        let Some(name) = item.declarators.first() else { return false };
        let is_object = (item.range.start..name.index).all(|index| !matches!(tokens.text(index), "*" | "&" | "<"));
        let class = (item.range.start..name.index).rfind(|&index| tokens.is_name(index));
        let Some(class) = class.filter(|_| is_object) else { return false };
        let is_constructor =
            |other: &&Item<'a>| other.is_implicit && other.parent.is_some() && !other.is_destructor(tokens);
        let mut constructors = self.named(tokens.text(class)).filter(is_constructor).peekable();
        constructors.peek().is_some() && constructors.all(|constructor| !self.is_device_function(constructor))
    }

    /// In a constant or an alias: a call of a host function, or a name from a skipped header.
    fn foreign_name(&self, item: &Item<'a>) -> Option<usize> {
        let tokens = &self.unit.tokens;
        let is_own = |index: usize| {
            item.declarators.iter().any(|declarator| declarator.index == index) && tokens.text_before(index) != "::"
        };
        let mut names = item
            .range
            .clone()
            .filter(|&index| tokens.is_name(index) && !is_own(index) && !self.is_template_param(item, index));
        let type_keyword = item.range.clone().find(|&index| crate::token::is_type_keyword(tokens.text(index)));
        let first = names.clone().next().filter(|&index| type_keyword.is_none_or(|keyword| index < keyword));
        names.find(|&index| {
            let name = tokens.text(index);
            if matches!(tokens.text_before(index), "." | "->" | "template") || name.starts_with("__") {
                return false;
            }
            if tokens.text_before(index) == "::" {
                return tokens.text_before(index - 1) == "std"
                    && !self.named(name).any(|other| other.scope.ends_with("std::"));
            }
            let is_host_call = tokens.text(index + 1) == "("
                && self.is_known(name)
                && self.named(name).all(|other| other.kind == ItemKind::Function && !self.is_device_function(other));
            let must_be_declared = Some(index) == first || matches!(tokens.text(index + 1), "(" | "::");
            is_host_call
                || (self.unit.is_closed
                    && must_be_declared
                    && !self.is_known(name)
                    && !item.type_names.contains(&name)
                    && tokens.text_before(index) != "struct"
                    && item.range.clone().all(|at| tokens.text(at) != "{" || at > index))
        })
    }

    fn is_foreign_class(&self, item: &Item<'a>, index: usize) -> bool {
        let tokens = &self.unit.tokens;
        let name = tokens.text(index);
        if name == "std" && tokens.text(index + 1) == "::" {
            return !self.is_known(tokens.text(index + 2)) && !tokens.text(index + 2).starts_with("initializer_list");
        }
        let looks_vendor = tokens.text(index + 1) == "::"
            || ["__nv_", "__half", "cuComplex", "cuFloat", "cuDouble", "curand"]
                .iter()
                .any(|prefix| name.starts_with(prefix));
        self.unit.is_closed
            && looks_vendor
            && !self.is_known(name)
            && !self.is_template_param(item, index)
            && item.qualifier.is_empty()
    }

    /// The index of the first name in each member of a list, where it is not the declared name.
    pub(crate) fn leading_types(&self, list: Range<usize>) -> impl Iterator<Item = usize> {
        let tokens = &self.unit.tokens;
        let leading = move |member: Range<usize>| {
            let first = tokens
                .top_level(member)
                .find(|&index| tokens.is_name(index) || crate::token::is_type_keyword(tokens.text(index)));
            first.filter(|&index| tokens.is_name(index))
        };
        split_list(tokens, list).into_iter().filter_map(leading)
    }

    fn is_template_param(&self, item: &Item<'a>, index: usize) -> bool {
        let tokens = &self.unit.tokens;
        let declares =
            |at: usize| tokens.text(at) == tokens.text(index) && matches!(tokens.text(at + 1), "," | "=" | ">" | ">>");
        item.template.clone().is_some_and(|params| params.contains(&index) || params.into_iter().any(declares))
    }

    pub(crate) fn ids_named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = &'u Item<'a>> {
        let items = &self.unit.outline.items;
        self.ids_named(name).iter().map(move |&id| &items[id])
    }

    pub(crate) fn kept_named(&self, name: &str) -> impl Iterator<Item = &'u Item<'a>> {
        let items = &self.unit.outline.items;
        self.ids_named(name).iter().filter(|&&id| self.kept[id]).map(move |&id| &items[id])
    }

    pub(crate) fn is_known(&self, name: &str) -> bool {
        self.by_name.contains_key(name) || self.unit.outline.namespaces.contains(name)
    }

    pub(crate) fn is_class(&self, name: &str) -> bool {
        self.named(name).any(|item| item.kind == ItemKind::Type)
    }

    fn is_kept(&self, name: &str) -> bool {
        self.by_name.get(name).is_some_and(|ids| ids.iter().any(|&id| self.kept[id]))
    }
}

fn is_vendor_namespace(name: &str) -> bool {
    matches!(name, "cooperative_groups" | "nvcuda" | "wmma" | "experimental" | "cub" | "cuda")
}

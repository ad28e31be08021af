//! Decides which names a host function's declaration may keep.
//!
//! A real compiler checks every declaration that it is given. So a name stays only if the slice has it
//! already, or if it is a type so plain that adding it cannot fail.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::outline::{Item, ItemKind, template_param_names};
use crate::unit::reach::Reach;

/// How far a chain of aliases, members or bases is followed.
const DEEPEST: usize = 32;

/// Where a declaration's names are looked up.
#[derive(Clone)]
pub(super) struct Context<'u, 'a> {
    /// The enclosing namespaces.
    scope: &'u str,
    /// The parameters of its templates, and the members of its class.
    pub(super) locals: FxHashSet<&'a str>,
    depth: usize,
}

impl<'u, 'a> Reach<'u, 'a> {
    pub(super) fn context_of(&self, item: &'u Item<'a>) -> Context<'u, 'a> {
        let holder = item.parent.map_or(item, |parent| &self.unit.outline.items[parent]);
        let heads = [item, holder].into_iter().filter_map(|item| item.template.clone());
        let locals = heads.flat_map(|head| template_param_names(&self.unit.tokens, head)).collect();
        let mut context = Context { scope: &holder.scope, locals, depth: 0 };
        self.add_members(holder, &mut context.locals);
        context
    }

    /// Adds the members of the classes that an item defines, and those of their bases.
    fn add_members(&self, holder: &'u Item<'a>, names: &mut FxHashSet<&'a str>) {
        let mut classes = vec![holder];
        for next in 0..DEEPEST {
            let Some(&class) = classes.get(next) else { return };
            names.extend(&class.member_names);
            for base in &class.base_names {
                classes.extend(self.named(base).filter(|item| item.kind == ItemKind::Type).take(DEEPEST));
            }
        }
    }

    /// Whether device code has every name in `range`.
    pub(super) fn are_available(&mut self, range: impl Iterator<Item = usize>, context: &Context<'u, 'a>) -> bool {
        let tokens = &self.unit.tokens;
        range.filter(|&index| tokens.is_name(index)).all(|index| self.is_available(index, context))
    }

    /// Keeps what the names in `range` mean, all of which are available.
    pub(super) fn reach_available(&mut self, range: impl Iterator<Item = usize>, context: &Context<'u, 'a>) {
        let tokens = &self.unit.tokens;
        for index in range.filter(|&index| tokens.is_name(index)) {
            let name = tokens.text(index);
            if self.is_member_name(index) {
                self.mention_as_member(name);
            } else if !context.locals.contains(name) || tokens.text_before(index) == "::" {
                self.mention_by_user(name);
            }
        }
    }

    /// Whether the name at `index` is looked up in a class or an object.
    fn is_member_name(&self, index: usize) -> bool {
        let tokens = &self.unit.tokens;
        let owner = index.wrapping_sub(2);
        match tokens.text_before(index) {
            "." | "template" => true,
            // Otherwise the arrow leads to a return type.
            "->" => tokens.is_name(owner) || tokens.text(owner) == "this",
            "::" if tokens.is_name(owner) => !self.unit.outline.namespaces.contains(tokens.text(owner)),
            "::" => matches!(tokens.text(owner), ">" | ">>" | ")"),
            _ => false,
        }
    }

    fn is_available(&mut self, index: usize, context: &Context<'u, 'a>) -> bool {
        let unit = self.unit;
        let name = unit.tokens.text(index);
        if self.is_member_name(index) {
            return unit.outline.member_names.contains(name) || self.is_known(name);
        }
        let is_qualified = unit.tokens.text_before(index) == "::";
        if (!is_qualified && context.locals.contains(name))
            || (unit.tokens.text(index + 1) == "::" && unit.outline.namespaces.contains(name))
        {
            return true;
        }
        let is_meant = |&id: &usize| {
            let item = &unit.outline.items[id];
            item.parent.is_none()
                && item.kind != ItemKind::Function
                && item.range.start < index
                && !item.is_specialisation()
                && self.is_visible(item, index, context)
                && !self.is_hidden(item)
        };
        let meanings: Vec<_> = self.ids_named(name).iter().copied().filter(is_meant).collect();
        if meanings.is_empty() {
            return !unit.is_closed && is_vendor_type(name) && self.is_mentioned_by_user(name);
        }
        meanings.into_iter().all(|id| self.kept[id] || self.is_plain(id, context.depth))
    }

    fn is_visible(&self, item: &Item<'a>, index: usize, context: &Context<'u, 'a>) -> bool {
        let tokens = &self.unit.tokens;
        let innermost = item.scope.rsplit("::").nth(1).unwrap_or_default();
        if tokens.text_before(index) == "::" && tokens.is_name(index.wrapping_sub(2)) {
            return innermost == tokens.text(index - 2);
        }
        context.scope.starts_with(&item.scope) || self.host.used_namespaces.contains(innermost)
    }

    /// Whether an item is an alias, an enumeration, a constant or a C struct, made only of what is available.
    fn is_plain(&mut self, id: usize, depth: usize) -> bool {
        let unit = self.unit;
        let item = &unit.outline.items[id];
        if unit.is_library(item) {
            return true;
        }
        if let Some(&known) = self.host.plain_types.get(&id) {
            return known;
        }
        let has_code = |index: usize| unit.owners[index] != Some(id as u32) || unit.tokens.text(index) == "virtual";
        // Its specialisations would be kept with it.
        let is_specialised = self.named(item.name()).any(Item::is_specialisation);
        let mut is_plain =
            depth < DEEPEST && !is_specialised && self.refusal(item).is_none() && !item.range.clone().any(has_code);
        // Types that lead to each other are taken for not plain.
        self.host.plain_types.insert(id, false);
        if is_plain {
            let mut context = Context { depth: depth + 1, ..self.context_of(item) };
            context.locals.extend(item.names().chain(self.enumerators(item.range.clone())));
            is_plain = self.are_available(item.range.clone(), &context);
        }
        self.host.plain_types.insert(id, is_plain);
        is_plain
    }

    /// The enumerators of a scoped enumeration, which the outline does not list.
    fn enumerators(&self, range: Range<usize>) -> impl Iterator<Item = &'a str> + use<'u, 'a> {
        let tokens = &self.unit.tokens;
        let is_enum = tokens.text(range.start) == "enum";
        let starts = range.filter(move |&index| is_enum && matches!(tokens.text_before(index), "{" | ","));
        starts.map(|index| tokens.text(index))
    }
}

/// Whether a name has the form of a type that NVRTC or NVIDIA's headers declare: `float4`, `dim3`, `__half`.
fn is_vendor_type(name: &str) -> bool {
    let element = name.strip_suffix(['1', '2', '3', '4']).map(|rest| rest.strip_prefix('u').unwrap_or(rest));
    let is_vector =
        matches!(element, Some("char" | "short" | "int" | "long" | "longlong" | "float" | "double" | "dim"));
    is_vector || matches!(name, "half" | "half2") || name.starts_with("__half") || name.starts_with("__nv_")
}

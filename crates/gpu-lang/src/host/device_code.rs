//! What the host keeps of device functions and variables: their declarations, and a shadow of each variable.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Rewriter;
use crate::outline::{Item, ItemKind, Outline};

const SPACES: [&str; 6] = ["__global__", "__device__", "__host__", "__constant__", "__managed__", "__shared__"];
const INLINES: [&str; 4] = ["inline", "__inline", "__inline__", "__forceinline__"];
/// The runtime cannot find an instance of a variable template, so host code that names one fails to compile.
const UNAVAILABLE: &str = r#"__attribute__((unavailable("a variable template is only for device code")))"#;

impl<'a> Rewriter<'_, 'a> {
    /// The indices of the tokens before a declaration's name.
    fn head(item: &Item<'_>) -> Range<usize> {
        item.specifiers_start..item.declarators.first().map_or(item.specifiers_start, |name| name.index)
    }

    fn find_in_head(&self, item: &Item<'_>, words: &[&str]) -> Option<usize> {
        self.tokens.top_level(Self::head(item)).find(|&index| words.contains(&self.tokens.text(index)))
    }

    /// Tells the runtime the name of each variable's shadow. Returns whether there are any.
    pub(super) fn shadow_variables(&mut self, outline: &Outline<'_>) -> bool {
        let variables = Vec::from_iter(outline.items.iter().filter(|item| item.kind == ItemKind::Variable));
        let externs = variables.iter().filter(|item| item.specifiers.is_extern);
        let externs = FxHashSet::from_iter(externs.flat_map(|item| item.names()));
        let mut has_any = false;
        for item in variables.iter().filter(|item| !self.lines.is_library(&self.tokens.tokens()[item.range.start])) {
            let is_texture = self.find_in_head(item, &["texture"]).is_some_and(|at| self.tokens.text(at + 1) == "<");
            if !(item.specifiers.device || item.specifiers.shared || is_texture) {
                continue;
            }
            // Two files may each have a variable of one name.
            let is_private = !self.options.is_relocatable || item.specifiers.shared;
            let has_linkage =
                self.find_in_head(item, &["static", "extern", "inline"]).is_some() || !item.qualifier.is_empty();
            if is_private && !has_linkage && item.names().all(|name| !externs.contains(name)) {
                let first = self.find_in_head(item, &SPACES).unwrap_or(item.specifiers_start);
                self.insert(first, "static __attribute__((unused))");
            }
            if item.template.is_some() && !item.specifiers.has_const && !item.specifiers.constexpr {
                self.insert(item.specifiers_start, UNAVAILABLE);
            }
            has_any |= self.options.is_relocatable && !item.specifiers.shared;
            if item.specifiers.shared || item.specifiers.is_extern || item.template.is_some() {
                continue;
            }
            has_any = true;
            let is_managed = self.find_in_head(item, &["__managed__"]).is_some();
            for declarator in &item.declarators {
                let own = [&item.qualifier, declarator.name].concat();
                let arguments = format!("\"{}{own}\", {own}, {is_managed}", item.scope);
                let number = declarator.index;
                self.insert(
                    item.range.end,
                    format!(" static const ::__gpu_cc::shadow __gpu_shadow_{number}({arguments});"),
                );
            }
        }
        has_any
    }

    /// A body stays only if the host may need it for a type or a constant, or it is the library's, and the host can
    /// compile it.
    pub(super) fn drop_device_bodies(&mut self, outline: &Outline<'a>) {
        let declared = self.names_outside_bodies(outline);
        for item in outline.items.iter().filter(|item| !item.specifiers.global) {
            let Some(body) = &item.body else { continue };
            let is_library = self.lines.is_library(&self.tokens.tokens()[item.range.start]);
            let is_for_device = item.specifiers.device && self.find_in_head(item, &["__host__"]).is_none();
            if !is_library && !is_for_device {
                continue;
            }
            let has_stated_type =
                self.tokens.top_level(item.params.end + 1..body.start).any(|at| self.tokens.text(at) == "->");
            let deduces = !has_stated_type && Self::head(item).any(|at| self.tokens.text(at) == "auto");
            let is_wanted = is_library || deduces || item.specifiers.constexpr;
            // A constructor may need its initialisers, so if the host cannot compile them it is only declared.
            let colon = self.tokens.top_level(item.params.end + 1..body.start).find(|&at| self.tokens.text(at) == ":");
            if let Some(colon) = colon.filter(|&colon| !self.uses_only(&declared, colon..body.start)) {
                self.replace(if item.parent.is_some() { colon } else { item.range.start }..body.end, ";");
            } else if !is_wanted || !self.uses_only(&declared, body.clone()) {
                // A constant expression may not call what ends the program.
                self.replace_body(
                    body,
                    if item.specifiers.constexpr { "__builtin_trap();" } else { "::__gpu_cc::device_only();" },
                );
            }
        }
    }

    fn names_outside_bodies(&self, outline: &Outline<'a>) -> FxHashSet<&'a str> {
        let mut is_in_body = vec![false; self.tokens.tokens().len()];
        for item in &outline.items {
            // A constructor's initialisers are a part of its body.
            is_in_body[item.body.as_ref().map_or(0..0, |body| item.params.end..body.end)].fill(true);
        }
        let outside = self.tokens.tokens().iter().zip(is_in_body).filter(|(_, is_in_body)| !is_in_body);
        outside.map(|(token, _)| token.text).collect()
    }

    /// Whether each function that a body calls is among the `declared`, or is the body's own.
    fn uses_only(&self, declared: &FxHashSet<&str>, body: Range<usize>) -> bool {
        let tokens = self.tokens;
        let is_called =
            |at: usize| tokens.text(at + 1) == "(" || (tokens.text(at + 1) == "<" && tokens.text(at).starts_with("__"));
        let is_declarator = |at: usize| tokens.is_name(at - 1) || tokens.text(at - 1) == "auto";
        let own = FxHashSet::from_iter(
            body.clone().filter(|&at| !is_called(at) || is_declarator(at)).map(|at| tokens.text(at)),
        );
        body.filter(|&at| tokens.is_name(at) && is_called(at))
            .map(|at| tokens.text(at))
            .all(|name| declared.contains(name) || own.contains(name) || name.starts_with("__builtin_"))
    }

    pub(super) fn drop_keywords(&mut self, outline: &Outline<'_>) {
        for item in outline.items.iter().filter(|item| item.kind == ItemKind::Function) {
            let tokens = self.tokens;
            let inlines =
                Vec::from_iter(tokens.top_level(Self::head(item)).filter(|&at| INLINES.contains(&tokens.text(at))));
            // nvcc lets a function say it twice.
            for &at in inlines.iter().skip(1) {
                self.replace(at..at + 1, "");
            }
            // Several files may each define a device function, and the host never calls it.
            let is_for_device = item.specifiers.device && self.find_in_head(item, &["__host__"]).is_none();
            let is_free = is_for_device && item.parent.is_none() && item.body.is_some();
            if let Some(first) = self.find_in_head(item, &SPACES).filter(|_| is_free && inlines.is_empty()) {
                self.insert(first, "inline");
            }
        }
        for (at, token) in self.tokens.tokens().iter().enumerate() {
            let is_attribute = || matches!(self.tokens.text_before(at), "(" | ",");
            if SPACES.contains(&token.text) || (token.text == "__noinline__" && !is_attribute()) {
                self.replace(at..at + 1, "");
            } else if token.text == "__forceinline__" {
                self.replace(at..at + 1, "inline");
            }
        }
    }
}

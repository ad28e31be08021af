//! Makes each kernel a stub, which hands its arguments to the runtime and says which instance it is.

use std::ops::Range;

use super::{KernelName, Rewriter};
use crate::outline::{Item, ItemKind, Outline, Param, split_list};

/// A template's parameter, as the stub uses it.
struct TemplateParam {
    /// As an argument of the kernel itself.
    argument: String,
    /// As a type, which the host's compiler can be made to spell.
    as_type: String,
}

impl Rewriter<'_, '_> {
    pub(super) fn stub_kernels(&mut self, outline: &Outline<'_>) -> Vec<KernelName> {
        let is_kernel = |item: &&Item<'_>| item.kind == ItemKind::Function && item.specifiers.global;
        let kernels = Vec::from_iter(outline.items.iter().filter(is_kernel).filter(|item| item.body.is_some()));
        let mut names = Vec::new();
        for kernel in &kernels {
            let path = kernel.qualified_name();
            let is_namesake = |other: &&&Item<'_>| other.qualified_name() == path && !other.is_specialisation();
            let is_overloaded = kernels.iter().filter(is_namesake).count() > 1;
            let params = is_overloaded.then(|| kernel.param_types(self.tokens).join(", "));
            let fixed_arguments =
                kernel.specialised_for.clone().map(|range| format!("<{} >", self.spell(range))).unwrap_or_default();
            let is_template = kernel.template.as_ref().is_some_and(|params| !params.is_empty());
            self.stub(kernel, names.len(), &format!("{path}{fixed_arguments}"));
            names.push(KernelName { path, fixed_arguments, is_template, params });
        }
        names
    }

    fn stub(&mut self, kernel: &Item<'_>, number: usize, name: &str) {
        let template = kernel.template.clone().map(|list| split_list(self.tokens, list)).unwrap_or_default();
        let template = Vec::from_iter(template.into_iter().map(|range| self.template_param(range)));
        let params = split_list(self.tokens, kernel.params.clone());
        let params = params.into_iter().filter(|range| self.tokens.spell(range.clone()) != "void").collect::<Vec<_>>();
        let params = Vec::from_iter(params.into_iter().map(|range| self.named_param(range)));

        let join = |parts: &mut dyn Iterator<Item = String>| Vec::from_iter(parts).join(", ");
        let types = join(
            &mut params
                .iter()
                .map(|(name, dots)| format!("typename ::__gpu_cc::parameter<decltype({name})>::type{dots}")),
        );
        let arguments = join(&mut params.iter().map(|(name, dots)| format!("{name}{dots}")));
        let mut own = format!("::{name}");
        if !template.is_empty() {
            own += &format!("<{} >", join(&mut template.iter().map(|param| param.argument.clone())));
        }
        let instance =
            join(&mut [number.to_string()].into_iter().chain(template.into_iter().map(|param| param.as_type)));
        let statements = format!(
            "struct __gpu_stub {{ typedef void (*pointer)({types}); static pointer address() {{ return &{own}; }} }}; \
             ::__gpu_cc::launch<__gpu_stub, ::__gpu_cc::instance<{instance} > >({arguments});"
        );
        if let Some(body) = &kernel.body {
            self.replace_body(body, &statements);
        }
    }

    /// A parameter's name, which it is given if it has none, and the dots that follow a pack's.
    fn named_param(&mut self, range: Range<usize>) -> (String, &'static str) {
        let text = |index| self.tokens.text(index);
        let end = self.tokens.top_level(range.clone()).find(|&index| text(index) == "=").unwrap_or(range.end);
        let is_dots = |index: usize| text(index) == "..." && !matches!(text(index + 1), ">" | ">>");
        let dots = if self.tokens.top_level(range.start..end).any(is_dots) { "..." } else { "" };
        if let Some(name) = Param::new(self.tokens, range.clone()).name {
            return (text(name).to_owned(), dots);
        }
        let name = format!("__gpu_unnamed_{}", range.start);
        let place = self.tokens.top_level(range.start..end).find(|&index| text(index) == "[").unwrap_or(end);
        self.insert(place, format!(" {name}"));
        (name, dots)
    }

    fn template_param(&mut self, range: Range<usize>) -> TemplateParam {
        let tokens = self.tokens;
        let end = tokens.top_level(range.clone()).find(|&index| tokens.text(index) == "=").unwrap_or(range.end);
        let words = Vec::from_iter((range.start..end).map(|index| tokens.text(index)));
        let is_type =
            matches!(words[..], ["class" | "typename"] | ["class" | "typename", _] | ["class" | "typename", "...", _]);
        let is_template = words[0] == "template";
        let (name, dots) = if is_type || is_template {
            let dots = if is_type && words.contains(&"...") { "..." } else { "" };
            let name =
                if tokens.is_name(end - 1) { tokens.text(end - 1).to_owned() } else { format!("__gpu_unnamed_{end}") };
            if !tokens.is_name(end - 1) {
                self.insert(end, format!(" {name}"));
            }
            (name, dots)
        } else {
            self.named_param(range)
        };
        let as_type = match (is_type, is_template) {
            (true, _) => name.clone(),
            (_, true) => format!("::__gpu_cc::pattern<{name}>"),
            _ => format!("::__gpu_cc::value<decltype({name}), {name}>"),
        };
        TemplateParam { argument: name + dots, as_type: as_type + dots }
    }
}

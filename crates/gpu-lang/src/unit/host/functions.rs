//! Writes the stand-in for a host function: its declaration, in types that device code has.

use std::ops::Range;

use super::available::Context;
use super::{DEFAULT, PARAMETER, RESULT};
use crate::outline::{Item, ItemKind, Param, split_list};
use crate::quote;
use crate::token::is_type_keyword;
use crate::unit::reach::Reach;

impl<'u, 'a> Reach<'u, 'a> {
    /// `None` if leaving the function out changes nothing.
    pub(super) fn function_stand_in(&mut self, id: usize) -> Option<String> {
        let item = &self.unit.outline.items[id];
        let declaration = if self.needs_declaration(item) { self.declaration(item) } else { None };
        if !item.specifiers.is_virtual || item.is_destructor(&self.unit.tokens) {
            return declaration;
        }
        // The declaration is not virtual, so that a call is found when compiling and no table needs its
        // address. This one gives the class its pointer to a table.
        Some(format!("__device__ virtual void {}{id}() {{}} {}", super::VIRTUAL, declaration.unwrap_or_default()))
    }

    fn needs_declaration(&self, item: &Item<'a>) -> bool {
        let tokens = &self.unit.tokens;
        let name = item.declarators[0].index;
        let is_friend = tokens.top_level(item.range.start..name).any(|index| tokens.text(index) == "friend");
        let is_declared_elsewhere = !item.qualifier.is_empty()
            || (is_friend && item.body.is_none())
            || self.host.device_signatures.contains(&item.signature(tokens));
        let is_allocator_or_literal = item.name() == "operator"
            && (matches!(tokens.text(name + 1), "new" | "delete") || tokens.text(name + 1).starts_with('"'));
        if is_declared_elsewhere || is_allocator_or_literal {
            return false;
        }
        if item.parent.is_some() {
            return true;
        }
        // An entry names its kernel by address, which a host overload would make ambiguous.
        let is_launcher = item.name() != "operator" && self.named(item.name()).any(|other| other.specifiers.global);
        !is_launcher && !self.repeats_library(item) && !self.may_be_variable(item)
    }

    /// Files define host versions of `min`, `rsqrtf` and their like, which must not clash with CUDA's.
    fn repeats_library(&self, item: &Item<'a>) -> bool {
        let is_users_type = |index| {
            self.named(self.unit.tokens.text(index)).any(|it| it.kind == ItemKind::Type && !self.unit.is_library(it))
        };
        item.scope.is_empty()
            && self.named(item.name()).any(|other| other.parent.is_none() && self.unit.is_library(other))
            && !self.leading_types(item.params.clone()).any(is_users_type)
    }

    /// `Grid grid(Size::LARGE);` looks just like a function's declaration.
    fn may_be_variable(&self, item: &Item<'a>) -> bool {
        let tokens = &self.unit.tokens;
        let is_surely_parameter = |param: &Range<usize>| {
            let last = param.end - 1;
            (is_type_keyword(tokens.text(param.start)) && tokens.text(param.start + 1) != "(")
                || matches!(tokens.text(param.start), "const" | "...")
                || matches!(tokens.text(last), "*" | "&" | "&&" | ">")
                || self
                    .named(tokens.text(last))
                    .any(|it| matches!(it.kind, ItemKind::Type | ItemKind::Alias) && it.name() == tokens.text(last))
                || (param.len() > 1 && tokens.is_name(last) && tokens.is_name(last - 1))
                || (param.len() > 1
                    && self.is_class(tokens.text(param.start))
                    && matches!(tokens.text(param.start + 1), "*" | "&"))
        };
        let params = split_list(tokens, item.params.clone());
        item.body.is_none()
            && item.template.is_none()
            && !params.is_empty()
            && !params.iter().filter(|param| !param.is_empty()).any(is_surely_parameter)
    }

    fn declaration(&mut self, item: &'u Item<'a>) -> Option<String> {
        let tokens = &self.unit.tokens;
        let mut context = self.context_of(item);
        let is_destructor = item.is_destructor(tokens);
        let is_constructor = item.is_implicit && item.name() != "operator" && !is_destructor;
        let name = item.declarators[0].index - usize::from(is_destructor)..item.params.start - 1;
        let head = item.range.start..item.specifiers_start;
        let (mut specifiers, written_result) = self.split_specifiers(head.end..name.start);
        if is_destructor && item.specifiers.is_virtual {
            specifiers += "virtual ";
        }

        // What follows the first token is a conversion's type, or a specialisation's arguments.
        let in_name = name.start + 1 + usize::from(is_destructor)..name.end;
        if !self.are_available(head.clone().chain(in_name.clone()), &context) {
            // Any constructor keeps its class from being an aggregate.
            let number = self.number_of(self.spell(item.range.start..item.params.end));
            return is_constructor.then(|| format!("{}({});", item.name(), self.host_parameter(number)));
        }
        let is_conversion = item.name() == "operator" && written_result.is_empty();
        let has_result = !(is_constructor || is_destructor || is_conversion);
        if has_result && written_result.is_empty() {
            // It is the use of a macro that no header defined.
            return None;
        }
        self.reach_available(head.clone().chain(in_name), &context);

        let mut are_all_kept = true;
        let mut params = Vec::new();
        for param in split_list(tokens, item.params.clone()) {
            let (text, is_kept) = self.parameter(param, &mut context);
            params.push(text);
            are_all_kept &= is_kept;
        }
        let (qualifiers, trailing_result) = self.split_trailer(item, &context);
        let mut result = (String::new(), ";".to_owned());
        if has_result {
            let is_deduced = trailing_result.is_empty() && written_result.iter().any(|&at| tokens.text(at) == "auto");
            let body = item.body.clone().filter(|_| is_deduced && are_all_kept).unwrap_or_default();
            let needed: Vec<_> =
                written_result.iter().copied().chain(trailing_result.clone()).chain(body.clone()).collect();
            let has_calls = body.clone().any(|index| tokens.text(index) == "(" && tokens.is_name(index - 1));
            let is_known = !is_deduced || (!body.is_empty() && !has_calls);
            if is_known && self.are_available(needed.iter().copied(), &context) {
                self.reach_available(needed.iter().copied(), &context);
                let end = if body.is_empty() { self.spell(trailing_result) + ";" } else { self.spell(body) };
                result = (self.spell(written_result.into_iter()), end);
            } else {
                // Templates may differ in nothing but their results. Other functions have to agree on theirs.
                let number = item.template.as_ref().map_or(0, |_| self.number_of(self.spell(needed.into_iter())));
                self.mention_by_user(RESULT);
                result.0 = format!("{RESULT}<{number}>");
            }
        }
        let (result, end) = result;

        // A specialisation has to match its template, and a conflict would stop the whole slice.
        if item.is_specialisation() && (!are_all_kept || result.starts_with(RESULT)) {
            return None;
        }
        let head = self.spell(head);
        let attribute = self.refusing_attribute(item, is_destructor);
        let name = self.spell(name);
        Some(format!("{head} {attribute} {specifiers}{result} {name}({}) {qualifiers}{end}", params.join(", ")))
    }

    /// Makes a call an error, unless a device function may yet turn out to be this one's definition.
    fn refusing_attribute(&self, item: &Item<'a>, is_destructor: bool) -> String {
        let tokens = &self.unit.tokens;
        let key = (item.name(), item.owner(), item.arity(tokens));
        if item.body.is_none() && self.host.device_definitions.contains(&key) {
            return String::new();
        }
        let subject = match item.name() {
            "operator" => format!("`{}`", self.spell(item.declarators[0].index..item.params.start - 1)),
            name if is_destructor => format!("the destructor of `{name}`"),
            name if item.is_implicit => format!("this constructor of `{name}`"),
            name => format!("`{name}`"),
        };
        let message = quote(&format!("{subject} is a host function, so device code cannot call it"));
        format!("__attribute__((noinline, error({message})))")
    }

    /// The specifiers that change what a declaration means, and the tokens of its result's type.
    fn split_specifiers(&self, range: Range<usize>) -> (String, Vec<usize>) {
        let tokens = &self.unit.tokens;
        let mut specifiers = String::new();
        let mut result = Vec::new();
        let mut at = range.start;
        while at < range.end {
            let mut next = tokens.after(at);
            match tokens.text(at) {
                word @ ("static" | "friend" | "explicit") => specifiers.extend([word, " "]),
                "__attribute__" | "__declspec" => next = tokens.after(next),
                "[" | "extern" | "virtual" | "inline" | "__inline__" | "__inline" | "__forceinline__"
                | "__noinline__" | "__host__" => {}
                word if word.starts_with(['"', '#']) => {}
                _ => result.extend(at..next),
            }
            at = next;
        }
        (specifiers, result)
    }

    /// A parameter's text, and whether that has the type as it was written.
    fn parameter(&mut self, range: Range<usize>, context: &mut Context<'u, 'a>) -> (String, bool) {
        let tokens = &self.unit.tokens;
        let param = Param::new(tokens, range);
        let written_type = self.spell(param.type_tokens());
        let is_kept = self.are_available(param.type_tokens(), context);
        let name = param.name.filter(|_| is_kept).map(|index| tokens.text(index));
        let mut text = if is_kept {
            self.reach_available(param.type_tokens(), context);
            context.locals.extend(name);
            self.spell(param.declaration.clone())
        } else {
            let number = self.number_of(written_type.clone());
            self.host_parameter(number)
        };
        if param.has_default {
            self.mention_by_user(DEFAULT);
            let ty = match name {
                // Only an array needs this, and GCC does not know a template's parameter in its own default.
                Some(name) if written_type.contains('[') => format!("decltype({name})"),
                Some(_) => written_type,
                None => text.clone(),
            };
            text += &format!(" = {DEFAULT}<{ty}>()");
        }
        (text, is_kept)
    }

    fn host_parameter(&mut self, number: usize) -> String {
        self.mention_by_user(PARAMETER);
        format!("{PARAMETER}<{number}>&")
    }

    /// The qualifiers after the parameters, and the tokens of a trailing result with its arrow.
    fn split_trailer(&mut self, item: &Item<'a>, context: &Context<'u, 'a>) -> (String, Range<usize>) {
        let tokens = &self.unit.tokens;
        let end = item.body.as_ref().map_or(item.range.end, |body| body.start);
        let is_last =
            |index: usize| matches!(tokens.text(index), ";" | ":" | "=" | "override" | "final" | "try" | "requires");
        let end = tokens.top_level(item.params.end + 1..end).find(|&index| is_last(index)).unwrap_or(end);
        let mut qualifiers = String::new();
        for index in tokens.top_level(item.params.end + 1..end) {
            match tokens.text(index) {
                "->" => return (qualifiers, index..end),
                "noexcept" if tokens.text(index + 1) == "(" => {
                    let whole = index..tokens.after(index + 1);
                    if self.are_available(whole.clone(), context) {
                        self.reach_available(whole.clone(), context);
                        qualifiers += &self.spell(whole);
                    }
                }
                "throw" => qualifiers += "noexcept ",
                word @ ("const" | "volatile" | "&" | "&&" | "noexcept") => qualifiers.extend([word, " "]),
                _ => {}
            }
        }
        (qualifiers, end..end)
    }

    fn spell(&self, indices: impl Iterator<Item = usize>) -> String {
        self.unit.tokens.spell(indices)
    }
}

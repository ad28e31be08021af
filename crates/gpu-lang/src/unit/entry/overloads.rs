//! Picks one kernel among several of one name, and names it so that a compiler picks the same.

use gpu_source::{Error, Result};
use rustc_hash::FxHashMap;

use crate::outline::{Item, ItemKind, Param, split_list, template_param_names};
use crate::print::spell;
use crate::token::is_type_keyword;
use crate::{Brackets, Token, Unit};

/// How many typedefs are followed in one type.
const MOST_TYPEDEFS: usize = 64;

impl<'a> Unit<'a> {
    /// The definition whose parameters have the types of `params`. `arguments` are the entry's template arguments.
    pub(super) fn overload_with<'u>(
        &self,
        params: &[Token<'a>],
        arguments: &[Token<'a>],
        definitions: &[&'u Item<'a>],
    ) -> Result<&'u Item<'a>> {
        let primaries: Vec<_> = definitions.iter().copied().filter(|item| !item.is_specialisation()).collect();
        let params = Brackets::new(params.to_vec(), &self.files)?;
        let arguments = Brackets::new(without_angles(arguments), &self.files)?;
        let values = split_list(&arguments, 0..arguments.tokens().len());
        let fits = |item: &&Item<'a>| {
            let mut meanings = self.typedefs_seen_by(item);
            let names = item.template.clone().map(|head| template_param_names(&self.tokens, head)).unwrap_or_default();
            for (name, value) in names.into_iter().zip(&values) {
                meanings.insert(name, value.clone().map(|index| arguments.text(index)).collect());
            }
            let wanted = canonical_types(&params, 1..params.tokens().len() - 1, &meanings);
            wanted == canonical_types(&self.tokens, item.params.clone(), &meanings)
        };
        match primaries.iter().copied().filter(fits).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] => Err(self.list_overloads(&format!("does not take {}", spell(params.tokens())), definitions)),
            ref several => Err(self.list_overloads("has several overloads with those parameters", several)),
        }
    }

    /// An error that shows the entries that the user can choose from. `definitions` is not empty.
    pub(super) fn list_overloads(&self, problem: &str, definitions: &[&Item<'a>]) -> Error {
        let name = definitions[0].qualified_name();
        let spelling = |item: &&Item<'a>| format!("`{name}({})`", self.tokens.spell(item.params.clone()));
        let choices: Vec<_> = definitions.iter().map(spelling).collect();
        let place = self.tokens.tokens()[definitions[0].declarators[0].index].place;
        self.files.error(place, format!("`{name}` {problem}; there is {}", choices.join(" and ")))
    }

    /// What each simple `typedef` or `using` that a kernel can see stands for.
    fn typedefs_seen_by(&self, kernel: &Item<'a>) -> FxHashMap<&'a str, Vec<&'a str>> {
        let scope = [kernel.scope.as_str(), &kernel.qualifier].concat();
        let is_visible = |item: &&Item<'a>| {
            item.kind == ItemKind::Alias && item.range.start < kernel.range.start && scope.starts_with(&item.scope)
        };
        let meaning = |item: &Item<'a>| {
            let words: Vec<_> = item.range.clone().map(|index| self.tokens.text(index)).collect();
            match words[..] {
                ["typedef", ref ty @ .., name, ";"] | ["using", name, "=", ref ty @ .., ";"] if name == item.name() => {
                    (!ty.contains(&name)).then(|| (name, ty.to_vec()))
                }
                _ => None,
            }
        };
        self.outline.items.iter().filter(is_visible).filter_map(meaning).collect()
    }

    /// Whether another function that a compiler may see has the kernel's name.
    pub(super) fn is_overloaded(&self, kernel: &Item<'a>) -> bool {
        let types = kernel.param_types(&self.tokens);
        self.outline.items.iter().any(|other| {
            other.name() == kernel.name()
                && (other.specifiers.global || other.specifiers.device)
                && other.parent.is_none()
                && !other.is_specialisation()
                && other.template.is_some() >= kernel.template.is_some()
                && other.qualified_name() == kernel.qualified_name()
                && other.param_types(&self.tokens) != types
        })
    }

    /// The declaration of an alias for a pointer to the kernel, and the alias's full name.
    ///
    /// The alias stands in the kernel's namespace and has its template parameters, so the types mean the same.
    pub(super) fn select(&self, kernel: &Item<'a>, number: usize, arguments: &[Token<'a>]) -> (String, String) {
        let spell_type = |range| {
            let param = Param::new(&self.tokens, range);
            self.tokens.spell(param.type_tokens().filter(|&index| self.tokens.text(index) != "__grid_constant__"))
        };
        let types: Vec<_> = split_list(&self.tokens, kernel.params.clone()).into_iter().map(spell_type).collect();
        let head = self.tokens.spell(kernel.range.start..kernel.specifiers_start);
        let mut alias = format!("{head} using __gpu_entry_{number} = void (*)({});", types.join(", "));
        let scope = [kernel.scope.as_str(), &kernel.qualifier].concat();
        if let Some(namespace) = scope.strip_suffix("::") {
            alias = format!("namespace {namespace} {{ {alias} }}");
        }
        let arguments =
            if arguments.is_empty() && kernel.template.is_some() { "<>".to_owned() } else { spell(arguments) };
        (alias, format!("{scope}__gpu_entry_{number}{arguments}"))
    }
}

/// What a list of template arguments encloses.
fn without_angles<'a>(arguments: &[Token<'a>]) -> Vec<Token<'a>> {
    let [_, inside @ .., last] = arguments else { return Vec::new() };
    let inner_close = (last.text == ">>").then_some(Token { text: ">", ..*last });
    inside.iter().copied().chain(inner_close).collect()
}

/// Each parameter's type, spelt so that the usual ways to write one type are equal.
fn canonical_types<'a>(
    tokens: &Brackets<'a>,
    list: std::ops::Range<usize>,
    meanings: &FxHashMap<&'a str, Vec<&'a str>>,
) -> Vec<Vec<&'a str>> {
    let canonical = |range| {
        let mut words: Vec<_> = Param::new(tokens, range).type_tokens().map(|index| tokens.text(index)).collect();
        for _ in 0..MOST_TYPEDEFS {
            let Some(at) = words.iter().position(|word| meanings.contains_key(word)) else { break };
            words.splice(at..=at, meanings[words[at]].iter().copied());
        }
        canonical_type(words)
    };
    split_list(tokens, list).into_iter().map(canonical).filter(|words| words[..] != ["void"]).collect()
}

fn canonical_type(written: Vec<&str>) -> Vec<&str> {
    let mut words = Vec::new();
    for word in written {
        match word {
            "__restrict__" | "__restrict" | "__grid_constant__" | "struct" | "class" | "enum" | "union"
            | "typename" => {}
            // Only the last part of a qualified name is compared.
            "::" => drop(words.pop_if(|last: &mut &str| {
                *last != "const" && last.ends_with(|c: char| c.is_alphanumeric() || c == '_')
            })),
            ">>" => words.extend([">", ">"]),
            _ => words.push(word),
        }
    }
    if let Some(open) = words.iter().position(|word| *word == "[").filter(|_| !words.contains(&"(")) {
        let close = words.iter().position(|word| *word == "]").unwrap_or(open).max(open);
        words.splice(open..=close, ["*"]);
    }
    // A qualifier of the parameter itself is no part of the function's type.
    let is_indirect = words.iter().any(|word| matches!(*word, "*" | "&"));
    let outermost = if is_indirect { words.iter().rposition(|word| matches!(*word, "*" | "&")) } else { None };
    let mut own = words.split_off(outermost.map_or(0, |at| at + 1));
    own.retain(|word| !matches!(*word, "const" | "volatile"));
    words.extend(own);

    // The specifiers may come in any order, and `int` and `signed` may be left out.
    let declarator =
        words.split_off(words.iter().position(|word| matches!(*word, "*" | "&" | "(")).unwrap_or(words.len()));
    let (mut keywords, name): (Vec<_>, Vec<_>) =
        words.into_iter().partition(|word| is_type_keyword(word) || matches!(*word, "const" | "volatile"));
    if name.is_empty() && !keywords.contains(&"char") {
        keywords.retain(|word| !matches!(*word, "int" | "signed"));
    }
    if name.is_empty() {
        keywords.sort_unstable();
    }
    [keywords, name, declarator].concat()
}

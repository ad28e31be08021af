//! Finds the kernel that an entry's name means.

mod overloads;

use gpu_source::{DeclaredParam, Error, Result};

use crate::entry_name::{split_arguments, split_entry};
use crate::outline::{Item, ItemKind, Param, split_list, template_param_names};
use crate::print::spell;
use crate::{Place, Token, Unit};

/// A `__global__` function that a source defines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KernelInfo {
    /// Its qualified name.
    pub name: String,
    /// Its template parameters as written, if it is a template.
    pub template_params: Option<String>,
    /// Its parameters as written.
    pub params: String,
}

impl KernelInfo {
    /// Its name, with the template parameters that an entry has to fill in.
    pub fn pattern(&self) -> String {
        self.template_params.as_ref().map_or_else(|| self.name.clone(), |params| format!("{}<{params}>", self.name))
    }
}

/// A requested kernel.
#[derive(Debug, Clone)]
pub struct SlicedEntry {
    /// The name it was asked for by.
    pub name: String,
    /// A C++ expression that names it from the global namespace.
    pub expression: String,
    /// If the name is overloaded, a declaration that `expression` needs, which has to follow the source.
    /// A slice's tokens end with it.
    pub selector: String,
    /// Its qualified name with any template arguments, which is all of `expression` unless it is overloaded.
    pub(crate) path: String,
    /// If it is overloaded, the name of the type of a pointer to it, which `selector` declares.
    pub(crate) pointer_type: Option<String>,
    /// Its parameters up to any pack.
    pub params: Vec<DeclaredParam>,
    /// Where it is defined.
    pub place: Place,
    /// For each token of the slice, whether this kernel alone reaches it.
    pub reaches: Vec<bool>,
}

/// An entry, with the tokens that our own front end finds it by.
pub(crate) struct NamedEntry<'e, 'a> {
    pub entry: &'e SlicedEntry,
    pub path: Vec<Token<'a>>,
    pub pointer_type: Option<Vec<Token<'a>>>,
}

impl<'e, 'a> NamedEntry<'e, 'a> {
    pub fn new(unit: &Unit<'a>, entry: &'e SlicedEntry) -> Result<Self> {
        let pointer_type = entry.pointer_type.as_ref().map(|name| unit.tokens_of(name, entry.place)).transpose()?;
        Ok(Self { entry, path: unit.tokens_of(&entry.path, entry.place)?, pointer_type })
    }
}

impl<'a> Unit<'a> {
    /// The kernels that the source defines, in order.
    pub fn kernels(&self) -> Vec<KernelInfo> {
        let text = |range: &std::ops::Range<usize>| spell(&self.tokens.tokens()[range.clone()]);
        let definitions =
            self.kernel_items().map(|(_, item)| item).filter(|item| item.body.is_some() && !item.is_specialisation());
        definitions
            .map(|item| KernelInfo {
                name: item.qualified_name(),
                template_params: item.template.as_ref().map(text),
                params: text(&item.params),
            })
            .collect()
    }

    fn kernel_items(&self) -> impl Iterator<Item = (usize, &Item<'a>)> {
        self.outline
            .items
            .iter()
            .enumerate()
            .filter(|(_, item)| item.kind == ItemKind::Function && item.specifiers.global && item.parent.is_none())
    }

    /// Resolves the entry at `index`, and returns it with the items that declare it.
    pub(crate) fn find_entry(&self, index: usize) -> Result<(SlicedEntry, Vec<usize>)> {
        let (name, tokens) = &self.entries[index];
        let (tokens, params) = split_entry(tokens);
        let (path, arguments) = split_arguments(tokens);
        let qualified = self.qualify(name, &spell(path).replace(' ', ""))?;

        let named: Vec<_> = self.kernel_items().filter(|(_, item)| item.qualified_name() == qualified).collect();
        let is_plain = |item: &Item<'_>| item.template.is_none();
        let wants_plain = arguments.is_empty() && named.iter().any(|(_, item)| is_plain(item));
        let items: Vec<_> = named.iter().filter(|(_, item)| is_plain(item) == wants_plain).collect();
        let mut definitions: Vec<_> = items.iter().map(|(_, item)| *item).filter(|item| item.body.is_some()).collect();
        definitions.sort_by_key(|item| item.is_specialisation());
        let place_of = |item: &Item<'_>| self.tokens.tokens()[item.declarators[0].index].place;
        let definition = match definitions[..] {
            [_, ..] if !params.is_empty() => self.overload_with(params, arguments, &definitions)?,
            [_, _, ..] if wants_plain => {
                return Err(self.list_overloads("is overloaded, so the entry needs its parameters", &definitions));
            }
            [first, ..] => first,
            [] if items.is_empty() => {
                return Err(self.files.error(place_of(named[0].1), format!("`{qualified}` is not a template")));
            }
            [] => {
                return Err(self
                    .files
                    .error(place_of(items[0].1), format!("`{qualified}` is declared but never defined")));
            }
        };

        let mut expression = qualified.clone() + &spell(arguments);
        if let Some(template) = definition.template.clone().filter(|_| arguments.is_empty()) {
            let has_default = |param: &std::ops::Range<usize>| {
                param.clone().any(|index| matches!(self.tokens.text(index), "=" | "..."))
            };
            if !split_list(&self.tokens, template.clone()).iter().all(has_default) {
                let params = spell(&self.tokens.tokens()[template]);
                let message =
                    format!("`{qualified}` is a template, so the entry needs its arguments: {qualified}<{params}>");
                return Err(self.files.error(place_of(definition), message));
            }
            expression += "<>";
        }
        // Templates that the entry does not tell apart are left to the compiler, which knows what their arguments fit.
        let is_chosen = !params.is_empty() || definitions.iter().filter(|item| !item.is_specialisation()).count() == 1;
        let path = expression.clone();
        let selection = is_chosen && self.is_overloaded(definition);
        let (selector, pointer_type) = selection.then(|| self.select(definition, index, arguments)).unzip();
        if let Some(pointer_type) = &pointer_type {
            expression = format!("*static_cast<{pointer_type} >(&{path})");
        }
        let arity = definition.arity(&self.tokens);
        let may_declare_it = |item: &Item<'a>| match item.body {
            _ if !is_chosen || item.is_specialisation() => true,
            Some(_) => std::ptr::eq(item, definition),
            None => item.arity(&self.tokens) == arity,
        };
        let entry = SlicedEntry {
            name: name.clone(),
            expression,
            selector: selector.unwrap_or_default(),
            path,
            pointer_type,
            params: self.declared_params(definition),
            place: place_of(definition),
            reaches: Vec::new(),
        };
        Ok((entry, items.iter().filter(|(_, item)| may_declare_it(item)).map(|(id, _)| *id).collect()))
    }

    /// A name may leave out its namespaces as long as it then fits only one kernel.
    fn qualify(&self, entry: &str, path: &str) -> Result<String> {
        let suffix = format!("::{path}");
        let mut fitting: Vec<_> = self
            .kernel_items()
            .map(|(_, item)| item.qualified_name())
            .filter(|name| name == path || name.ends_with(&suffix))
            .collect();
        fitting.sort_by_key(|name| (name.len(), name.clone()));
        fitting.dedup();
        match &fitting[..] {
            [] => Err(Error::UnknownEntry {
                entry: entry.to_owned(),
                available: self.kernels().iter().map(KernelInfo::pattern).collect(),
            }),
            [first, rest @ ..] if first == path || rest.is_empty() => Ok(first.clone()),
            _ => Err(Error::UnknownEntry { entry: entry.to_owned(), available: fitting }),
        }
    }

    fn declared_params(&self, kernel: &Item<'a>) -> Vec<DeclaredParam> {
        let is_single = |param: &std::ops::Range<usize>| {
            let is_void = param.len() == 1 && self.tokens.text(param.start) == "void";
            !is_void
                && self
                    .tokens
                    .top_level(param.clone())
                    .all(|index| self.tokens.text(index) != "..." || self.tokens.text(index + 1) == ">")
        };
        let params = split_list(&self.tokens, kernel.params.clone()).into_iter().take_while(is_single);
        let template = kernel.template.clone().map(|head| template_param_names(&self.tokens, head)).unwrap_or_default();
        let declared = |range| {
            let param = Param::new(&self.tokens, range);
            DeclaredParam {
                name: param.name.map_or("", |index| self.tokens.text(index)).to_owned(),
                ty: param.spell_type(&self.tokens),
                is_dependent: param.type_tokens().any(|index| template.contains(&self.tokens.text(index))),
            }
        };
        params.map(declared).collect()
    }
}

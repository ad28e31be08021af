//! The part of a unit that some kernels need.

use std::ops::Range;

use gpu_source::{Diagnostic, Error, Result};
use gpu_source::{EntryInterface, Interface, VariableInterface};

use crate::entry_name::split_entry;
use crate::outline::{Item, ItemKind};
use crate::preprocess::missing_note;
use crate::print::{line_mark, print};
use crate::unit::reach::Reach;
use crate::unit::skipped::Review;
use crate::{Brackets, Place, SlicedEntry, Token, Unit, diagnose};

/// Which `__device__` and `__constant__` variables a slice holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variables {
    /// All, so that the host can set any, as it can in CUDA.
    All,
    /// Only those that the kernels reach: the way out when another cannot be compiled.
    Reached,
}

/// A function definition in a [`Slice`].
#[derive(Debug, Clone)]
pub struct Body<'a> {
    /// The function's simple name.
    pub name: &'a str,
    /// The whole definition.
    pub definition: Range<usize>,
    /// Its braces and what they enclose.
    pub braces: Range<usize>,
    /// Whether the library defines it.
    pub is_library: bool,
}

/// Device code for some kernels, with no host code and no macros.
pub struct Slice<'u, 'a> {
    unit: &'u Unit<'a>,
    /// The tokens.
    pub tokens: Brackets<'a>,
    /// The requested kernels, in order.
    pub entries: Vec<SlicedEntry>,
    /// The variables that the host may look up; `symbol` is left empty.
    pub variables: Vec<VariableInterface>,
    /// The function definitions, in order.
    pub bodies: Vec<Body<'a>>,
    /// Whether [`Variables::Reached`] would give a smaller slice.
    pub has_unreached_variables: bool,
    /// The names that were left out as host code, each with a note that says so.
    refused: Vec<(&'a str, String)>,
    pub(crate) review: Review,
}

fn is_module_variable(item: &Item<'_>) -> bool {
    let specifiers = item.specifiers;
    item.kind == ItemKind::Variable
        && specifiers.device
        && !specifiers.shared
        && !specifiers.is_extern
        && item.template.is_none()
}

impl<'a> Unit<'a> {
    /// Cuts the unit down to what its entries reach.
    pub fn slice(&self, variables: Variables) -> Result<Slice<'_, 'a>> {
        let items = &self.outline.items;
        let found: Vec<_> = (0..self.entries.len()).map(|index| self.find_entry(index)).collect::<Result<_>>()?;
        let reach_from = |indices: Range<usize>| {
            let mut reach = Reach::new(self);
            for index in indices {
                for &id in &found[index].1 {
                    reach.keep(id);
                }
                split_entry(&self.entries[index].1)
                    .0
                    .iter()
                    .filter(|token| token.is_name())
                    .for_each(|token| reach.mention_by_user(token.text));
            }
            // A route sets these whether or not a kernel reads them.
            for name in ["threadIdx", "blockDim"] {
                reach.mention_by_user(name);
            }
            reach.settle();
            reach
        };
        let mut reach = reach_from(0..found.len());
        let alone: Vec<_> = match found.len() {
            1 => vec![reach.kept.clone()],
            count => (0..count).map(|index| reach_from(index..index + 1).kept).collect(),
        };
        let mut entries: Vec<_> = found.into_iter().map(|(entry, _)| entry).collect();
        let unreached: Vec<_> =
            (0..items.len()).filter(|&id| is_module_variable(&items[id]) && !reach.kept[id]).collect();
        if variables == Variables::All && !unreached.is_empty() {
            for &id in &unreached {
                reach.keep(id);
            }
            reach.settle();
        }

        reach.declare_hiding_names();
        reach.settle();

        let mut tokens = Vec::new();
        let mut new_index = Vec::new();
        for (index, (token, owner)) in self.tokens.tokens().iter().zip(&self.owners).enumerate() {
            new_index.push(tokens.len());
            let owner = owner.map(|id| id as usize);
            if let Some(id) = owner.filter(|&id| items[id].range.start == index)
                && let Some(text) = reach.host.stand_ins.get(&id)
            {
                tokens.extend(self.tokens_of(text, token.place)?);
            }
            let is_kept = owner.is_none_or(|id| reach.kept[id] && !items[id].is_host_variable_part(index));
            // All that is left runs on the device, and NVRTC refuses `__host__` alone. A pragma such as `pack`
            // outlasts the declaration that it happens to stand in.
            if (is_kept && token.text != "__host__") || token.text.starts_with("#pragma pack") {
                tokens.push(*token);
            }
            for (entry, kept) in entries.iter_mut().zip(&alone) {
                entry.reaches.resize(tokens.len(), owner.is_some_and(|id| kept[id]));
            }
        }
        new_index.push(tokens.len());
        for entry in &entries {
            tokens.extend(self.tokens_of(&entry.selector, entry.place)?);
        }
        for entry in &mut entries {
            entry.reaches.resize(tokens.len(), false);
        }
        let moved = |range: &Range<usize>| new_index[range.start]..new_index[range.end];
        let kept = || items.iter().zip(&reach.kept).filter(|(_, kept)| **kept).map(|(item, _)| item);
        let body = |item: &Item<'a>| {
            Some(Body {
                name: item.name(),
                definition: moved(&item.range),
                braces: moved(item.body.as_ref()?),
                is_library: self.is_library(item),
            })
        };
        let mut refused: Vec<_> = reach.refused.iter().collect();
        refused.sort();
        Ok(Slice {
            unit: self,
            tokens: Brackets::new(tokens, &self.files)?,
            entries,
            variables: kept().filter(|item| is_module_variable(item)).flat_map(variables_of).collect(),
            bodies: kept().filter_map(body).collect(),
            has_unreached_variables: variables == Variables::All && !unreached.is_empty(),
            review: reach.review_skipped_headers(),
            refused: refused.into_iter().flat_map(|(&id, reason)| self.refusal_notes(&items[id], reason)).collect(),
        })
    }

    fn refusal_notes(&self, item: &Item<'a>, reason: &str) -> Vec<(&'a str, String)> {
        let place = self.tokens.tokens()[item.range.start].place;
        let file = &self.files.get(place).name;
        item.names()
            .map(|name| (name, format!("`{name}` ({file}:{}) was left out because {reason}", place.line)))
            .collect()
    }
}

fn variables_of(item: &Item<'_>) -> Vec<VariableInterface> {
    let variable = |declarator: &crate::outline::Declarator<'_>| VariableInterface {
        name: [&item.scope, &item.qualifier, declarator.name].concat(),
        read_only: declarator.is_const,
        ..Default::default()
    };
    item.declarators.iter().map(variable).collect()
}

impl<'a> Slice<'_, 'a> {
    /// Prints the slice's tokens, or a rewriting of them, so that errors keep the user's lines.
    pub fn print(&self, tokens: &[Token<'_>]) -> String {
        print(tokens, &self.unit.files)
    }

    /// A `#line` directive that makes the next line count as `place`.
    pub fn line_mark(&self, place: Place) -> String {
        line_mark(place, &self.unit.files)
    }

    /// `FILE:LINE`.
    pub fn describe(&self, place: Place) -> String {
        self.unit.files.describe(place)
    }

    /// An error at `place` for nesting past the limit.
    pub fn too_deep(&self, place: Place) -> Error {
        self.unit.files.limit(place, "statements are nested", crate::limits::NESTING)
    }

    /// The names of what the slice exports. A backend adds symbols and types.
    pub fn interface(&self, route: &str) -> Interface {
        let entry = |entry: &SlicedEntry| EntryInterface {
            name: entry.name.clone(),
            params: entry.params.clone(),
            ..Default::default()
        };
        Interface {
            route: route.to_owned(),
            entries: self.entries.iter().map(entry).collect(),
            variables: self.variables.clone(),
            warnings: self.review.warnings.clone(),
        }
    }

    /// Turns the output of a compiler that failed on this slice into an error at the user's lines.
    pub fn explain(&self, log: &str) -> Error {
        let fallback = self.entries.first().map(|entry| entry.place).unwrap_or_default();
        self.annotate(diagnose::parse_log(log, &self.unit.files, fallback))
    }

    /// An error with notes on what was left out of the slice, where that may be the cause.
    pub(crate) fn annotate(&self, mut diagnostics: Vec<Diagnostic>) -> Error {
        // What was left out may have a deleted function in its place, which the user never wrote.
        for diagnostic in diagnostics.iter_mut().filter(|diagnostic| diagnostic.message.contains("deleted")) {
            if let Some((name, _)) = self.refused.iter().find(|(name, _)| diagnose::quotes(&diagnostic.message, name)) {
                diagnostic.message = format!("error: `{name}` belongs to the host, so device code cannot use it");
            }
        }
        let is_blamed = |name: &str| diagnostics.iter().any(|diagnostic| diagnose::quotes(&diagnostic.message, name));
        let mut notes: Vec<_> =
            self.refused.iter().filter(|(name, _)| is_blamed(name)).map(|(_, note)| note.clone()).collect();
        let feature = diagnostics
            .iter()
            .find_map(|found| diagnose::cuda_only_feature(&found.message))
            .filter(|_| self.unit.is_closed);
        notes.extend(feature.map(|feature| format!("{feature} run only on the cuda backend")));
        notes.extend(missing_note(&self.unit.skipped));
        Error::Compile { diagnostics, notes }
    }
}

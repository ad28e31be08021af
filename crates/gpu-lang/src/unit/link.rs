//! Makes one unit of files that were preprocessed apart, with the meaning that a linker would give them.
//!
//! What a linked file repeats of an earlier one, as it does of a header, is dropped. What is its own, such as a
//! `static` function, gets a new name if an earlier file has that name too.

use gpu_source::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Arena;
use crate::outline::{Item, ItemKind, Outline};
use crate::ptx::Replacement;
use crate::token::Files;
use crate::{Brackets, Token};

/// `starts` has the first token of each linked file.
pub(super) fn edits<'a>(
    arena: &'a Arena,
    tokens: &Brackets<'a>,
    files: &Files<'a>,
    starts: &[usize],
) -> Result<Vec<Replacement<'a>>> {
    let outline = Outline::new(tokens);
    let is_users = |index: usize| !files.get(tokens.tokens()[index].place).is_library;
    let items = Vec::from_iter(outline.items.iter().filter(|item| item.parent.is_none() && is_users(item.range.start)));
    let ends = starts.iter().skip(1).copied().chain([tokens.tokens().len()]);

    let mut edits = Vec::new();
    for (number, (&start, end)) in (1..).zip(starts.iter().zip(ends)) {
        let mut earlier: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &item in items.iter().filter(|item| item.range.start < start) {
            for name in item.names() {
                earlier.entry(name).or_default().push(item);
            }
        }
        let own = Vec::from_iter(items.iter().copied().filter(|item| (start..end).contains(&item.range.start)));
        let file = Linked { tokens, files, earlier, own };
        let renamed = file.private_names()?;
        file.check_overloads(&renamed)?;

        for item in &file.own {
            if file.is_repeated(item) && !item.names().any(|name| renamed.contains(name)) {
                edits.push((item.range.clone(), Vec::new()));
                continue;
            }
            for index in item.range.clone().filter(|&index| file.names_one_of(index, &renamed)) {
                let token = tokens.tokens()[index];
                let text = arena.keep(&format!("{}_of_file_{number}", token.text));
                edits.push((index..index + 1, vec![Token { text, ..token }]));
            }
        }
    }
    Ok(edits)
}

struct Linked<'u, 'a> {
    tokens: &'u Brackets<'a>,
    files: &'u Files<'a>,
    /// The declarations of the files before it, by name.
    earlier: FxHashMap<&'a str, Vec<&'u Item<'a>>>,
    own: Vec<&'u Item<'a>>,
}

impl<'u, 'a> Linked<'u, 'a> {
    fn words(&self, item: &Item<'a>) -> impl Iterator<Item = &'a str> {
        item.range.clone().map(|index| self.tokens.text(index))
    }

    fn namesakes(&self, item: &Item<'a>) -> impl Iterator<Item = &'u Item<'a>> {
        let named = item.names().filter_map(|name| self.earlier.get(name)).flatten().copied();
        named.filter(|other| other.scope == item.scope && other.qualifier == item.qualifier)
    }

    fn is_repeated(&self, item: &Item<'a>) -> bool {
        self.namesakes(item).any(|other| self.words(other).eq(self.words(item)))
    }

    fn names_one_of(&self, index: usize, names: &FxHashSet<&'a str>) -> bool {
        names.contains(self.tokens.text(index)) && !matches!(self.tokens.text_before(index), "." | "->")
    }

    /// Whether a word stands before the item's name.
    fn is_declared(&self, item: &Item<'a>, word: &str) -> bool {
        let end = item.declarators.first().map_or(item.range.start, |name| name.index);
        (item.range.start..end).any(|index| self.tokens.text(index) == word)
    }

    /// Whether no other file can name it.
    fn is_internal(&self, item: &Item<'a>) -> bool {
        let is_constant = item.specifiers.constexpr || item.declarators.iter().all(|declarator| declarator.is_const);
        let is_declared_extern = |other: &&Item<'a>| other.specifiers.is_extern && other.name() == item.name();
        let is_in_unnamed_namespace =
            |open: usize| self.tokens.text_before(open) == "namespace" && self.tokens.after(open) > item.range.start;
        self.is_declared(item, "static")
            || item.kind == ItemKind::Alias
            || (item.kind == ItemKind::Variable && is_constant && !self.own.iter().any(is_declared_extern))
            || (0..item.range.start).any(|index| self.tokens.text(index) == "{" && is_in_unnamed_namespace(index))
    }

    fn is_definition(&self, item: &Item<'a>) -> bool {
        match item.kind {
            ItemKind::Function => item.body.is_some(),
            ItemKind::Type => self.words(item).any(|word| word == "{"),
            _ => !item.specifiers.is_extern || self.words(item).any(|word| word == "="),
        }
    }

    /// Whether the two define the same name in different ways.
    fn conflicts(&self, item: &Item<'a>, other: &Item<'a>) -> bool {
        self.is_definition(item)
            && self.is_definition(other)
            && !item.is_specialisation()
            && !other.is_specialisation()
            && (item.kind != ItemKind::Function || item.signature(self.tokens) == other.signature(self.tokens))
    }

    /// The names that mean something of its own in this file, and something else before it.
    fn private_names(&self) -> Result<FxHashSet<&'a str>> {
        let clashing = Vec::from_iter(self.own.iter().filter(|item| self.namesakes(item).next().is_some()));
        let mut renamed = FxHashSet::default();
        loop {
            let count = renamed.len();
            for item in &clashing {
                let is_internal = self.is_internal(item);
                let is_private = if self.is_repeated(item) {
                    // Each file has its own copy of an internal variable, and of whatever uses one.
                    let is_variable = item.kind == ItemKind::Variable
                        && !item.declarators.iter().all(|name| name.is_const)
                        && !item.specifiers.constexpr;
                    let has_state = is_variable
                        || item
                            .body
                            .clone()
                            .is_some_and(|mut body| body.any(|index| self.tokens.text(index) == "static"));
                    is_internal && (has_state || item.range.clone().any(|index| self.names_one_of(index, &renamed)))
                } else {
                    is_internal || self.is_redefined(item)?
                };
                if is_private {
                    renamed.extend(item.names());
                }
            }
            if renamed.len() == count {
                return Ok(renamed);
            }
        }
    }

    /// Whether an earlier file defines it otherwise. That is an error unless each file may have its own.
    fn is_redefined(&self, item: &Item<'a>) -> Result<bool> {
        let Some(other) = self.namesakes(item).find(|other| self.conflicts(item, other)) else { return Ok(false) };
        let is_inline = ["inline", "__inline__", "__forceinline__"].iter().any(|word| self.is_declared(item, word));
        let is_device_code = item.specifiers.device || item.specifiers.global;
        if item.kind == ItemKind::Type || item.template.is_some() || is_inline || !is_device_code {
            return Ok(true);
        }
        Err(self.error(item.range.start, other, "is defined both here and"))
    }

    /// An overload that this file never declared must not win a call in it.
    fn check_overloads(&self, renamed: &FxHashSet<&'a str>) -> Result<()> {
        let functions = self.own.iter().filter(|item| item.kind == ItemKind::Function);
        let declared = FxHashSet::from_iter(functions.clone().map(|item| item.signature(self.tokens)));
        let is_unseen = |other: &&&Item<'a>| {
            other.kind == ItemKind::Function
                && other.specifiers.device
                && other.qualifier.is_empty()
                && !declared.contains(&other.signature(self.tokens))
        };
        let device_code = functions.filter(|item| item.specifiers.device || item.specifiers.global);
        for index in device_code.flat_map(|item| item.body.clone()).flatten() {
            let name = self.tokens.text(index);
            let is_call = self.tokens.text(index + 1) == "(" && !matches!(self.tokens.text_before(index), "." | "->");
            let mut rivals =
                self.earlier.get(name).filter(|_| is_call && !renamed.contains(name)).into_iter().flatten();
            if let Some(other) = rivals.find(is_unseen) {
                return Err(self.error(index, other, "is called here, in a file that does not declare its overload"));
            }
        }
        Ok(())
    }

    fn error(&self, index: usize, other: &Item<'a>, problem: &str) -> gpu_source::Error {
        let there = self.tokens.tokens()[other.range.start].place;
        let message = format!("`{}` {problem} at {}:{}", other.name(), self.files.get(there).name, there.line);
        self.files.error(self.tokens.tokens()[index].place, message)
    }
}

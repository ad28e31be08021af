//! Lines of C++, in which equal expressions share a name and unused ones are dropped.

use std::fmt;

use gpu_lang::ir::{Op, Type};
use rustc_hash::FxHashMap;

use super::lanes::{Facts, Lane};

/// A constant or variable of the C++.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Name(u32);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.0)
    }
}

/// What makes two expressions the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Text(String),
    /// A load, and the number of writes to memory before it.
    Load(String, u32),
    /// A scalar operation on these operands. Every lane looks one up, so it is not spelled out first.
    Scalar(Op, [Type; 2], [Lane; 3]),
}

struct Line {
    text: String,
    /// The line is needed only if this name is read.
    serves: Option<Name>,
    /// A measure of the time it takes to compile.
    weight: u32,
}

/// The body of one function.
#[derive(Default)]
pub(super) struct Code {
    /// What runs once for a range of blocks.
    prologue: Vec<Line>,
    lines: Vec<Line>,
    facts: Vec<Facts>,
    known: FxHashMap<Key, Name>,
    /// The keys that each open brace has added.
    scopes: Vec<Vec<Key>>,
    /// The line after each open brace.
    open: Vec<usize>,
    labels: u32,
}

impl Code {
    pub(super) fn name(&mut self, facts: Facts) -> Name {
        self.facts.push(facts);
        Name(self.facts.len() as u32 - 1)
    }

    pub(super) fn facts(&self, name: Name) -> Facts {
        self.facts[name.0 as usize]
    }

    pub(super) fn label(&mut self) -> String {
        self.labels += 1;
        format!("end{}", self.labels)
    }

    pub(super) fn len(&self) -> usize {
        self.lines.len()
    }

    /// Adds a line that is always kept.
    pub(super) fn line(&mut self, text: impl Into<String>) {
        self.lines.push(Line { text: text.into(), serves: None, weight: 1 });
    }

    /// Adds a line that is kept only if `name` is read.
    pub(super) fn line_for(&mut self, name: Name, text: String) {
        self.lines.push(Line { text, serves: Some(name), weight: 1 });
    }

    /// Says that the last line stands for this many simple ones.
    pub(super) fn weigh(&mut self, weight: u32) {
        self.lines.last_mut().into_iter().for_each(|line| line.weight = weight);
    }

    pub(super) fn open(&mut self, head: impl fmt::Display) {
        self.line(format!("{head} {{").trim_start());
        self.scopes.push(Vec::new());
        self.open.push(self.lines.len());
    }

    pub(super) fn close(&mut self) {
        self.line("}");
        self.open.pop();
        self.scopes.pop().into_iter().flatten().for_each(|key| _ = self.known.remove(&key));
    }

    /// The brace that is open. What is done in it need not have happened once that is no longer so.
    pub(super) fn brace(&self) -> usize {
        self.open.last().copied().unwrap_or(0)
    }

    pub(super) fn is_open(&self, brace: usize) -> bool {
        self.open.contains(&brace)
    }

    pub(super) fn find(&self, key: &Key) -> Option<Name> {
        self.known.get(key).copied()
    }

    /// Names the expression that `key` will find until the innermost brace closes.
    pub(super) fn insert(&mut self, key: Key, ty: &str, text: &str, facts: Facts) -> Name {
        let name = self.fresh(ty, text, facts);
        self.scopes.last_mut().into_iter().for_each(|scope| scope.push(key.clone()));
        self.known.insert(key, name);
        name
    }

    /// Names an expression that always has the same value.
    pub(super) fn define(&mut self, ty: &str, text: String, facts: Facts) -> Name {
        let key = Key::Text(format!("{ty} {text}"));
        self.find(&key).unwrap_or_else(|| self.insert(key, ty, &text, facts))
    }

    /// The same for one that has that value throughout a launch.
    pub(super) fn define_early(&mut self, ty: &str, text: String, facts: Facts) -> Name {
        let key = Key::Text(format!("{ty} {text}"));
        self.find(&key).unwrap_or_else(|| {
            let name = self.name(facts);
            self.prologue.push(Line { text: format!("{ty} {name} = {text};"), serves: Some(name), weight: 1 });
            self.known.insert(key, name);
            name
        })
    }

    /// Names what an expression gives at this point.
    pub(super) fn fresh(&mut self, ty: &str, text: &str, facts: Facts) -> Name {
        let name = self.name(facts);
        self.line_for(name, format!("{ty} {name} = {text};"));
        name
    }

    /// Declares a variable.
    pub(super) fn variable(&mut self, ty: &str, initial: impl fmt::Display) -> Name {
        let name = self.name(Facts::UNKNOWN);
        self.line_for(name, format!("{ty} {name} = {initial};"));
        name
    }

    /// Declares a variable that lasts for a range of blocks.
    pub(super) fn variable_early(&mut self, ty: &str) -> Name {
        let name = self.name(Facts::UNKNOWN);
        self.prologue.push(Line { text: format!("{ty} {name} = {{}};"), serves: Some(name), weight: 1 });
        name
    }

    pub(super) fn assign(&mut self, variable: Name, value: impl fmt::Display) {
        self.line_for(variable, format!("{variable} = {value};"));
    }

    /// The text of the lines that are needed, and their weight.
    pub(super) fn finish(self) -> (String, usize) {
        let lines: Vec<_> = self.prologue.iter().chain(&self.lines).collect();
        let mut waiting = vec![Vec::new(); self.facts.len()];
        let mut pending = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            line.serves.map_or(&mut pending, |name| &mut waiting[name.0 as usize]).push(index);
        }
        let mut is_needed = vec![false; lines.len()];
        while let Some(index) = pending.pop() {
            is_needed[index] = true;
            let words = lines[index].text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            for number in words.filter_map(|word| word.strip_prefix('t')?.parse::<usize>().ok()) {
                pending.extend(waiting.get_mut(number).map(std::mem::take).unwrap_or_default());
            }
        }
        let (mut text, mut weight, mut depth) = (String::new(), 0, 1);
        for (line, _) in lines.iter().zip(is_needed).filter(|(_, is_needed)| *is_needed) {
            depth -= usize::from(line.text == "}");
            text.extend(std::iter::repeat_n("  ", depth.min(20)).chain([line.text.as_str(), "\n"]));
            depth += usize::from(line.text.ends_with('{'));
            weight += line.weight as usize;
        }
        (text, weight)
    }
}

//! Lines of C++, in which equal expressions share a name and unused ones are dropped.

use std::fmt::{self, Write};

use gpu_lang::ir::{Module, NameId, Op, Type};
use gpu_lang::{Place, quote};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lanes::{Facts, Lane};

/// Deeper nests are indented no further, so that the text grows no faster than the kernel.
const MAX_INDENT: usize = 20;

/// A constant or variable of the C++.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Name(u32);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.0)
    }
}

impl Name {
    fn parse(word: &str) -> Option<Self> {
        word.strip_prefix('t')?.parse().ok().map(Self)
    }
}

/// Splits a line into its words and the runs of other characters between them.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut rest = text;
    std::iter::from_fn(move || {
        let is_word = is_in_word(rest.chars().next()?);
        let (piece, after) = rest.split_at(rest.find(|c| is_in_word(c) != is_word).unwrap_or(rest.len()));
        rest = after;
        Some(piece)
    })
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
    /// The source line that it is for.
    place: Place,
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
    /// The source line that new lines are for.
    pub(super) place: Place,
    /// What the source calls some of the names.
    source_names: FxHashMap<Name, NameId>,
    /// The names that have the same value throughout a launch.
    early: FxHashSet<Name>,
    /// The loaded vectors that are used more than once.
    held: FxHashSet<Name>,
}

impl Code {
    pub(super) fn at(place: Place) -> Self {
        Self { place, ..Self::default() }
    }

    /// Has `name` spelt with its name in the source after it, as in `t12_sum`. The first one stays.
    pub(super) fn name_after(&mut self, name: Name, in_source: Option<NameId>) {
        if let Some(in_source) = in_source {
            self.source_names.entry(name).or_insert(in_source);
        }
    }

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
        self.lines.push(Line { text: text.into(), serves: None, weight: 1, place: self.place });
    }

    /// The same, unless one with this `key` has been added in a brace that is still open.
    pub(super) fn line_once(&mut self, key: Key, text: String) {
        if self.find(&key).is_none() {
            let name = self.name(Facts::UNKNOWN);
            self.remember(key, name);
            self.line(text);
        }
    }

    /// Adds a line that is kept only if `name` is read.
    pub(super) fn line_for(&mut self, name: Name, text: String) {
        self.lines.push(Line { text, serves: Some(name), weight: 1, place: self.place });
    }

    /// Says that the last line stands for this many simple ones.
    pub(super) fn weigh(&mut self, weight: u32) {
        if let Some(line) = self.lines.last_mut() {
            line.weight = weight;
        }
    }

    pub(super) fn open(&mut self, head: impl fmt::Display) {
        self.line(format!("{head} {{").trim_start());
        self.scopes.push(Vec::new());
        self.open.push(self.lines.len());
    }

    pub(super) fn close(&mut self) {
        self.line("}");
        self.open.pop();
        for key in self.scopes.pop().into_iter().flatten() {
            self.known.remove(&key);
        }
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
        self.remember(key, name);
        name
    }

    fn remember(&mut self, key: Key, name: Name) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.push(key.clone());
        }
        self.known.insert(key, name);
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
            self.prologue.push(Line {
                text: format!("{ty} {name} = {text};"),
                serves: Some(name),
                weight: 1,
                place: self.place,
            });
            self.known.insert(key, name);
            self.early.insert(name);
            name
        })
    }

    pub(super) fn is_early(&self, lane: Lane) -> bool {
        lane.base.is_none_or(|base| self.early.contains(&base))
    }

    /// Keeps a loaded vector in a register. g++ would load it again in each instruction that uses it.
    pub(super) fn hold(&mut self, name: Name) {
        self.held.insert(name);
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
        self.prologue.push(Line {
            text: format!("{ty} {name} = {{}};"),
            serves: Some(name),
            weight: 1,
            place: self.place,
        });
        name
    }

    /// Declares an array of these elements.
    pub(super) fn array(&mut self, ty: &str, elements: &str) -> Name {
        let name = self.name(Facts::UNKNOWN);
        self.line_for(name, format!("{ty} {name}[] = {{{elements}}};"));
        name
    }

    pub(super) fn assign(&mut self, variable: Name, value: impl fmt::Display) {
        self.line_for(variable, format!("{variable} = {value};"));
    }

    /// The text of the lines that are needed, and their weight.
    pub(super) fn finish(self, module: &Module) -> (String, usize) {
        let lines: Vec<_> = self.prologue.iter().chain(&self.lines).collect();
        let mut waiting = vec![Vec::new(); self.facts.len()];
        let mut pending = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            line.serves.map_or(&mut pending, |name| &mut waiting[name.0 as usize]).push(index);
        }
        let mut is_needed = vec![false; lines.len()];
        while let Some(index) = pending.pop() {
            is_needed[index] = true;
            for name in words(&lines[index].text).filter_map(Name::parse) {
                pending.extend(waiting.get_mut(name.0 as usize).map(std::mem::take).unwrap_or_default());
            }
        }
        let mut text = String::new();
        let mut weight = 0;
        let mut depth = 1;
        let mut current_file = None;
        for (line, _) in lines.iter().zip(is_needed).filter(|(_, is_needed)| *is_needed) {
            depth -= usize::from(line.text == "}");
            // The compiler counts on from a directive, so each line needs its own for a profiler to find its source.
            if line.text != "}" {
                let (file, number) = module.file_and_line(line.place);
                _ = write!(text, "#line {}", number.max(1));
                if current_file.replace(file) != Some(file) {
                    // g++ copies the name into its assembly unescaped.
                    _ = write!(text, " {}", quote(&file.replace(['"', '\\'], "?")));
                }
                text.push('\n');
            }
            text.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENT)));
            let hold = line.serves.filter(|name| self.held.contains(name)).map(|name| format!(" hold({name});"));
            for word in words(&line.text).chain(hold.iter().flat_map(|hold| words(hold))) {
                text += word;
                if let Some(&in_source) = Name::parse(word).and_then(|name| self.source_names.get(&name)) {
                    _ = write!(text, "_{}", module.names[in_source]);
                }
            }
            text.push('\n');
            depth += usize::from(line.text.ends_with('{'));
            weight += line.weight as usize;
        }
        (text, weight)
    }
}

//! Finds which assignments each read of a variable may see.
//!
//! This is SSA form kept on the side: each assignment is a definition, and so is each place where
//! paths with different definitions meet.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Function, Id, List, Op, Statement, Value, Variable, ids, walk};

ids! {
    /// What gives a variable its value.
    pub(super) Definition;
}

/// The definition of a variable that nothing has assigned to.
pub(super) const UNSET: Definition = Definition(0);

pub(super) enum Source {
    Assigned(Value),
    Merged(Vec<Definition>),
}

pub(super) struct Definitions {
    pub sources: List<Definition, Source>,
    /// That of each `Set`, in the order of a walk.
    pub assignments: Vec<Definition>,
    /// What each `Get` reads.
    pub reads: List<Value, Definition>,
    /// What the function returns.
    pub result: Definition,
}

impl Definitions {
    pub fn new(function: &Function) -> Self {
        let mut sources = List::default();
        sources.push(Source::Merged(Vec::new()));
        let mut finder = Finder {
            function,
            found: Self { sources, assignments: Vec::new(), reads: function.values.table(UNSET), result: UNSET },
            current: function.variables.table(UNSET),
            journal: Vec::new(),
            scopes: (0..function.labels).map(|_| Meeting::default()).collect(),
        };
        finder.block(&function.body);
        finder.found.result = function.result.map_or(UNSET, |result| finder.current[result]);
        finder.found
    }
}

/// A place where paths meet.
#[derive(Default)]
struct Meeting {
    /// How much of the journal earlier arrivals have dealt with.
    cursor: usize,
    is_reached: bool,
    merged: FxHashMap<Variable, Definition>,
}

struct Finder<'f> {
    function: &'f Function,
    found: Definitions,
    current: List<Variable, Definition>,
    /// Every change to `current`, with what it replaced. A path that arrives somewhere need look only
    /// at the changes since the last one did.
    journal: Vec<(Variable, Definition)>,
    scopes: Vec<Meeting>,
}

impl Finder<'_> {
    /// Returns whether the end can be reached.
    fn block(&mut self, block: &[Statement]) -> bool {
        let mut goes_on = true;
        for statement in block {
            let start = self.journal.len();
            match statement {
                Statement::Eval(value) => {
                    if let Op::Get(variable) = self.function.op(*value) {
                        self.found.reads[*value] = self.current[*variable];
                    }
                }
                Statement::Set(variable, value) => {
                    let definition = self.found.sources.push(Source::Assigned(*value));
                    self.found.assignments.push(definition);
                    self.define(*variable, definition);
                }
                Statement::If { .. } => {
                    let mut meeting = Meeting { cursor: start, ..Meeting::default() };
                    for arm in statement.blocks() {
                        let arm_start = self.journal.len();
                        if self.block(arm) {
                            self.arrive(&mut meeting);
                        }
                        self.restore(arm_start);
                    }
                    goes_on &= self.meet(meeting);
                }
                Statement::Loop { body, .. } => {
                    self.repeat(body);
                    goes_on = false;
                }
                Statement::Scope { label, body } => {
                    self.scopes[label.index()].cursor = start;
                    let reaches_end = self.block(body);
                    let mut meeting = std::mem::take(&mut self.scopes[label.index()]);
                    if reaches_end {
                        self.arrive(&mut meeting);
                    }
                    self.restore(start);
                    goes_on &= self.meet(meeting);
                }
                Statement::Exit(label) => {
                    let mut meeting = std::mem::take(&mut self.scopes[label.index()]);
                    self.arrive(&mut meeting);
                    self.scopes[label.index()] = meeting;
                    goes_on = false;
                }
            }
        }
        goes_on
    }

    fn repeat(&mut self, body: &[Statement]) {
        let mut carried = FxHashMap::default();
        walk(body, &mut |statement| {
            if let Statement::Set(variable, _) = *statement {
                carried.entry(variable).or_insert_with(|| {
                    let merged = self.found.sources.push(Source::Merged(vec![self.current[variable]]));
                    self.define(variable, merged);
                    merged
                });
            }
        });
        if self.block(body) {
            for (variable, merged) in carried {
                self.feed(merged, variable);
            }
        }
    }

    fn define(&mut self, variable: Variable, definition: Definition) {
        let old = std::mem::replace(&mut self.current[variable], definition);
        if old != definition {
            self.journal.push((variable, old));
        }
    }

    /// Goes back to the definitions that held when the journal had this length.
    fn restore(&mut self, start: usize) {
        let mut restored = FxHashSet::default();
        for index in start..self.journal.len() {
            let (variable, old) = self.journal[index];
            if restored.insert(variable) {
                self.define(variable, old);
            }
        }
    }

    fn feed(&mut self, merged: Definition, variable: Variable) {
        let definition = self.current[variable];
        if let Source::Merged(inputs) = &mut self.found.sources[merged]
            && inputs.last() != Some(&definition)
        {
            inputs.push(definition);
        }
    }

    fn arrive(&mut self, meeting: &mut Meeting) {
        for index in meeting.cursor..self.journal.len() {
            let (variable, old) = self.journal[index];
            // If this is its first change, earlier arrivals brought what it held before.
            let merged = *meeting.merged.entry(variable).or_insert_with(|| {
                self.found.sources.push(Source::Merged(meeting.is_reached.then_some(old).into_iter().collect()))
            });
            self.feed(merged, variable);
        }
        meeting.cursor = self.journal.len();
        meeting.is_reached = true;
    }

    fn meet(&mut self, meeting: Meeting) -> bool {
        for (variable, merged) in meeting.merged {
            self.define(variable, merged);
        }
        meeting.is_reached
    }
}

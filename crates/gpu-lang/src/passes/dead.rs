//! Drops what nothing needs, gives each independent use of a variable one of its own, and renumbers.

use super::webs::{Definition, Definitions, Source, UNSET};
use crate::ir::{Block, Function, Id, Label, List, LocalId, Object, Op, Statement, Value, Variable, ids};

ids! {
    /// A branch, loop or scope, in the order of a walk.
    Construct;
}

/// Stands for the function itself.
const TOP: Construct = Construct(0);

#[derive(Clone, Copy)]
enum Need {
    Value(Value),
    Definition(Definition),
    Construct(Construct),
}

struct Node {
    parent: Construct,
    /// A branch needs its condition, and a scope the constructs that hold its exits.
    needs: Vec<Need>,
    is_needed: bool,
}

pub(super) fn run(function: &mut Function) {
    let definitions = Definitions::new(function);
    let mut marks = Marks {
        function,
        constructs: List::default(),
        scopes: vec![TOP; function.labels as usize],
        values: function.values.table((TOP, false)),
        definitions: definitions.sources.table((TOP, false)),
        webs: definitions.sources.table(UNSET),
        assignments: definitions.assignments.iter(),
        pending: vec![Need::Definition(definitions.result)],
    };
    for (definition, _) in definitions.sources.iter() {
        marks.webs[definition] = definition;
    }
    marks.constructs.push(Node { parent: TOP, needs: Vec::new(), is_needed: true });
    marks.survey(&function.body, TOP);
    marks.spread(&definitions);
    marks.assignments = definitions.assignments.iter();

    let mut sweep = Sweep {
        values: function.values.table(Value(u32::MAX)),
        variables: definitions.sources.table(None),
        locals: function.locals.table(None),
        labels: vec![Label(0); function.labels as usize],
        last_construct: TOP,
        reads: &definitions.reads,
        marks,
        out: Function::default(),
    };
    let body = sweep.block(&function.body);
    let result = function.result.map(|result| sweep.variable(definitions.result, result));
    let out = sweep.out;
    function.values = out.values;
    function.variables = out.variables;
    function.locals = out.locals;
    function.labels = out.labels;
    function.body = body;
    function.result = result;
}

struct Marks<'f> {
    function: &'f Function,
    constructs: List<Construct, Node>,
    scopes: Vec<Construct>,
    /// Where each value and definition stands, and whether it is needed.
    values: List<Value, (Construct, bool)>,
    definitions: List<Definition, (Construct, bool)>,
    /// A union-find forest of the definitions that must share a variable.
    webs: List<Definition, Definition>,
    assignments: std::slice::Iter<'f, Definition>,
    pending: Vec<Need>,
}

impl Marks<'_> {
    fn next_assignment(&mut self) -> Definition {
        self.assignments.next().copied().unwrap_or(UNSET)
    }

    fn survey(&mut self, block: &[Statement], parent: Construct) {
        for statement in block {
            match statement {
                Statement::Eval(value) => {
                    self.values[*value].0 = parent;
                    // A lane that ignores a warp operation's result still supplies the others, and a
                    // loop that watches the clock is there to take time.
                    let op = self.function.op(*value);
                    if op.has_effect() || op.is_warp_wide() && *op != Op::ActiveMask || *op == Op::Clock {
                        self.pending.push(Need::Value(*value));
                    }
                }
                Statement::Set(..) => {
                    let definition = self.next_assignment();
                    self.definitions[definition].0 = parent;
                }
                Statement::Exit(label) => {
                    self.constructs[self.scopes[label.index()]].needs.push(Need::Construct(parent));
                }
                _ => {
                    let construct = self.constructs.push(Node { parent, needs: Vec::new(), is_needed: false });
                    match statement {
                        Statement::If { condition, .. } => {
                            self.constructs[construct].needs.push(Need::Value(*condition))
                        }
                        Statement::Scope { label, .. } => self.scopes[label.index()] = construct,
                        _ => {}
                    }
                    for block in statement.blocks() {
                        self.survey(block, construct);
                    }
                }
            }
        }
    }

    fn spread(&mut self, definitions: &Definitions) {
        while let Some(need) = self.pending.pop() {
            let parent = match need {
                Need::Value(value) if !self.values[value].1 => {
                    self.values[value].1 = true;
                    self.function.op(value).for_each_operand(|operand| self.pending.push(Need::Value(operand)));
                    self.pending.push(Need::Definition(definitions.reads[value]));
                    self.values[value].0
                }
                Need::Definition(definition) if !self.definitions[definition].1 => {
                    self.definitions[definition].1 = true;
                    match &definitions.sources[definition] {
                        Source::Assigned(value) => self.pending.push(Need::Value(*value)),
                        Source::Merged(inputs) => {
                            for &input in inputs.iter().filter(|input| **input != UNSET) {
                                let from = self.web(definition);
                                let to = self.web(input);
                                self.webs[from] = to;
                                self.pending.push(Need::Definition(input));
                            }
                        }
                    }
                    self.definitions[definition].0
                }
                Need::Construct(construct) if !self.constructs[construct].is_needed => {
                    let node = &mut self.constructs[construct];
                    node.is_needed = true;
                    self.pending.append(&mut node.needs);
                    node.parent
                }
                _ => continue,
            };
            self.pending.push(Need::Construct(parent));
        }
    }

    fn web(&mut self, mut definition: Definition) -> Definition {
        while self.webs[definition] != definition {
            self.webs[definition] = self.webs[self.webs[definition]];
            definition = self.webs[definition];
        }
        definition
    }
}

struct Sweep<'f> {
    marks: Marks<'f>,
    reads: &'f List<Value, Definition>,
    out: Function,
    values: List<Value, Value>,
    variables: List<Definition, Option<Variable>>,
    locals: List<LocalId, Option<LocalId>>,
    labels: Vec<Label>,
    last_construct: Construct,
}

impl Sweep<'_> {
    fn variable(&mut self, definition: Definition, old: Variable) -> Variable {
        let ty = self.marks.function.variables[old];
        match self.marks.web(definition) {
            UNSET => self.out.variables.push(ty),
            web => *self.variables[web].get_or_insert_with(|| self.out.variables.push(ty)),
        }
    }

    fn block(&mut self, block: &[Statement]) -> Block {
        let mut kept = Vec::with_capacity(block.len());
        kept.extend(block.iter().filter_map(|statement| self.statement(statement)));
        kept
    }

    fn statement(&mut self, statement: &Statement) -> Option<Statement> {
        let kept = match statement {
            Statement::Eval(value) => return self.marks.values[*value].1.then(|| Statement::Eval(self.value(*value))),
            Statement::Set(variable, value) => {
                let definition = self.marks.next_assignment();
                let is_needed = self.marks.definitions[definition].1;
                return is_needed.then(|| Statement::Set(self.variable(definition, *variable), self.values[*value]));
            }
            Statement::Exit(label) => return Some(Statement::Exit(self.labels[label.index()])),
            _ => {
                self.last_construct.0 += 1;
                self.marks.constructs[self.last_construct].is_needed
            }
        };
        // What is dropped is walked all the same, to keep count of its constructs and assignments.
        let copy = match statement {
            Statement::If { condition, then, otherwise } => Statement::If {
                condition: self.values[*condition],
                then: self.block(then),
                otherwise: self.block(otherwise),
            },
            Statement::Loop { body, unroll } => Statement::Loop { body: self.block(body), unroll: *unroll },
            Statement::Scope { label, body } => {
                self.labels[label.index()] = Label(self.out.labels);
                self.out.labels += u32::from(kept);
                Statement::Scope { label: self.labels[label.index()], body: self.block(body) }
            }
            _ => return None,
        };
        kept.then_some(copy)
    }

    fn value(&mut self, value: Value) -> Value {
        let function = self.marks.function;
        let mut instruction = function.values[value].clone();
        match &mut instruction.op {
            Op::Get(variable) => *variable = self.variable(self.reads[value], *variable),
            Op::AddressOf(Object::Local(id)) => {
                *id = *self.locals[*id].get_or_insert_with(|| self.out.locals.push(function.locals[*id].clone()));
            }
            op => op.map_operands(|operand| self.values[operand]),
        }
        self.values[value] = self.out.values.push(instruction);
        self.values[value]
    }
}

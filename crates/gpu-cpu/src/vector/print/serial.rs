//! Loops that the threads of a gang run one after another, in scalars.
//!
//! In lockstep, every lane waits for the one that leaves last, and a gather goes lane by lane anyway. So a loop that
//! does little besides gathering, for a number of rounds that data decides, is faster with no vectors at all.

use std::collections::BTreeSet;

use gpu_lang::ir::{Compare, Label, Op, Statement, Type, Unary, Value, Variable, walk};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Name;
use super::emitter::Emitter;
use super::lanes::{Facts, Part, literal, scalar_type, vector_type};
use super::loads::{HEAVY, memory_type};
use super::scalar::Operation;
use super::spelling::spell;

/// The C++ for what one thread's run of a loop names.
#[derive(Default)]
struct Names {
    values: FxHashMap<Value, String>,
    variables: FxHashMap<Variable, Name>,
    labels: FxHashMap<Label, String>,
}

/// What a loop shares with the code around it.
#[derive(Default)]
struct Boundary {
    /// The values from outside that it uses.
    inputs: BTreeSet<Value>,
    /// The variables that it touches, and those of them that it sets.
    variables: BTreeSet<Variable>,
    changed: BTreeSet<Variable>,
    /// The scopes outside that it leaves.
    exits: BTreeSet<Label>,
}

impl Emitter<'_> {
    /// Whether a thread could run the loop alone: it deals with no other thread, and has one way out.
    pub(super) fn can_run_serially(&self, body: &[Statement]) -> bool {
        let mut is_alone = true;
        walk(body, &mut |statement| {
            if let Statement::Eval(value) = *statement {
                is_alone &= match *self.function.op(value) {
                    Op::Load { access, .. } | Op::Store { access, .. } => !access.volatile,
                    Op::Get(_) | Op::Atomic { .. } | Op::CompareExchange { .. } => true,
                    Op::Position(..) | Op::AddressOf(_) => false,
                    ref op => op.is_pure(),
                };
            }
        });
        is_alone && self.boundary(body).exits.len() == 1
    }

    fn boundary(&self, body: &[Statement]) -> Boundary {
        let mut boundary = Boundary::default();
        let mut own_values = FxHashSet::default();
        let mut own_labels = FxHashSet::default();
        walk(body, &mut |statement| match *statement {
            Statement::Eval(value) => {
                own_values.insert(value);
                let op = self.function.op(value);
                op.for_each_operand(|operand| _ = boundary.inputs.insert(operand));
                if let Op::Get(variable) = *op {
                    boundary.variables.insert(variable);
                }
            }
            Statement::Set(variable, value) => {
                boundary.inputs.insert(value);
                boundary.variables.insert(variable);
                boundary.changed.insert(variable);
            }
            Statement::If { condition, .. } => _ = boundary.inputs.insert(condition),
            Statement::Scope { label, .. } => _ = own_labels.insert(label),
            Statement::Exit(label) => _ = boundary.exits.insert(label),
            Statement::Loop { .. } => {}
        });
        boundary.inputs.retain(|value| !own_values.contains(value));
        boundary.exits.retain(|label| !own_labels.contains(label));
        boundary
    }

    /// Emits a loop that [`can_run_serially`](Self::can_run_serially). Vectors go in and out through memory.
    pub(super) fn repeat_serially(&mut self, body: &[Statement]) {
        let boundary = self.boundary(body);
        let exit = *boundary.exits.first().expect("the loop has one way out");
        self.mirror.forget();
        self.epoch += 1;

        let mut names = Names::default();
        for &value in &boundary.inputs {
            let ty = self.function.type_of(value);
            let text = match self.uniform(value) {
                Some(lane) => lane.text(ty),
                None => format!("{}[part][lane]", self.spill(ty, &self.all_parts(value))),
            };
            names.values.insert(value, text);
        }
        let mut spilled = Vec::new();
        for &variable in &boundary.variables {
            let parts = self.get(variable);
            spilled.push((variable, self.spill(self.function.variables[variable], &parts)));
        }
        let live = &self.kernel.liveness.after_scope[&exit];
        let is_result = |variable: Variable| boundary.changed.contains(&variable) && live.contains(variable);
        let results = Vec::from_iter(spilled.iter().copied().filter(|(variable, _)| is_result(*variable)));

        self.open_each_thread();
        for (variable, cells) in spilled {
            let ty = scalar_type(self.function.variables[variable]);
            names.variables.insert(variable, self.code.variable(ty, format!("{cells}[part][lane]")));
        }
        let end = self.code.label();
        names.labels.insert(exit, end.clone());
        self.scalar_block("for (;;)", body, &mut names);
        self.code.line(format!("{end}:;"));
        for (variable, cells) in &results {
            self.code.line_for(*cells, format!("{cells}[part][lane] = {};", names.variables[variable]));
        }
        self.code.close();

        for (variable, cells) in results {
            let parts = self.reload(self.function.variables[variable], cells);
            self.assign(variable, parts, None, false);
        }
        self.exit(exit);
        self.mask = None;
    }

    /// Opens a loop over the threads that run, each of which is a `lane` of a `part`.
    fn open_each_thread(&mut self) {
        let masks = (0..self.parts).map(|part| format!("bits_of({})", self.vector(Type::Bool, &self.active(part))));
        let masks = Vec::from_iter(masks).join(", ");
        let running = self.code.array("u32", &masks);
        self.code.open(format!("for_each_part({}) for_each_lane({running}[part])", self.parts));
        self.code.weigh(HEAVY);
    }

    /// An array of `Cells` that holds the parts. A flag becomes a word.
    fn spill(&mut self, ty: Type, parts: &[Part]) -> Name {
        let stored = if ty == Type::Bool { Type::I32 } else { ty };
        let mut vectors = Vec::new();
        for part in parts {
            let part = if ty == Type::Bool { self.unary(Unary::ZeroExtend, ty, stored, part) } else { part.clone() };
            vectors.push(self.vector(stored, &part).to_string());
        }
        self.code.array(&format!("Cells<{}>", scalar_type(stored)), &vectors.join(", "))
    }

    fn reload(&mut self, ty: Type, cells: Name) -> Vec<Part> {
        let stored = if ty == Type::Bool { Type::I32 } else { ty };
        let is_set = Operation::compare(Compare::NotEqual, stored);
        let count = self.parts;
        let reload = |part| {
            let text = format!("{cells}[{part}].vector()");
            let part = Part::Vector(self.code.fresh(vector_type(stored), &text, Facts::UNKNOWN));
            if ty == Type::Bool { self.apply(&is_set, &[&part, &Part::constant(0)]) } else { part }
        };
        (0..count).map(reload).collect()
    }

    fn scalar_block(&mut self, head: &str, block: &[Statement], names: &mut Names) {
        self.code.open(head);
        for statement in block {
            match statement {
                Statement::Eval(value) => self.scalar_value(*value, names),
                Statement::Set(variable, value) => self.code.assign(names.variables[variable], &names.values[value]),
                Statement::If { condition, then, otherwise } => {
                    self.scalar_block(&format!("if ({})", names.values[condition]), then, names);
                    if !otherwise.is_empty() {
                        self.scalar_block("else", otherwise, names);
                    }
                }
                Statement::Loop { body, .. } => self.scalar_block("for (;;)", body, names),
                Statement::Scope { label, body } => {
                    let end = self.code.label();
                    names.labels.insert(*label, end.clone());
                    self.scalar_block("", body, names);
                    self.code.line(format!("{end}:;"));
                }
                Statement::Exit(label) => self.code.line(format!("goto {};", names.labels[label])),
            }
        }
        self.code.close();
    }

    fn scalar_value(&mut self, value: Value, names: &mut Names) {
        let instruction = &self.function.values[value];
        let (op, ty) = (&instruction.op, instruction.ty);
        self.code.place = instruction.place;
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(operand));
        let texts: [String; 3] = std::array::from_fn(|position| {
            operands.get(position).map_or_else(String::new, |operand| names.values[operand].clone())
        });
        let [first, second, _] = &texts;
        if let Some(address) = op.address().filter(|_| !matches!(op, Op::Store { .. })) {
            self.note_read(address);
        }

        let step = |bytes: i64| literal(Type::I64, bytes.wrapping_mul(self.spread(value)) as u64);
        let text = match *op {
            Op::Const(bits) => literal(ty, bits),
            Op::Copy(_) => first.clone(),
            Op::Get(variable) => names.variables[&variable].to_string(),
            Op::Offset(_, bytes) => format!("{first} + {}", step(bytes)),
            Op::Element { stride, signed: true, .. } => format!("{first} + sig({second}) * {}", step(stride)),
            Op::Element { stride, .. } => format!("{first} + {second} * {}", step(stride)),
            Op::Load { access, .. } => format!("load<{}>({first})", memory_type(ty, access.bytes)),
            Op::Store { value: stored, access, .. } => {
                let stored = memory_type(self.function.type_of(stored), access.bytes);
                return self.code.line(format!("store<{stored}>({first}, {second});"));
            }
            Op::Atomic { .. } | Op::CompareExchange { .. } => {
                let old = self.code.name(Facts::UNKNOWN);
                let arguments = texts[..operands.len()].join(", ");
                let function = self.atomic_function(op, ty);
                self.code.line(format!("{} {old} = {function}({arguments});", scalar_type(ty)));
                names.values.insert(value, old.to_string());
                return;
            }
            _ => {
                let operation = Operation { op: op.clone(), ty, from: self.function.type_of(operands[0]) };
                spell(&operation, &texts, operands.get(1).and_then(|right| self.function.constant(*right)), false)
            }
        };
        let name = self.code.fresh(scalar_type(ty), &text, Facts::UNKNOWN);
        self.code.name_after(name, instruction.name);
        names.values.insert(value, name.to_string());
    }
}

//! What every unroller needs: a loop's counter, and copies of its body.
//!
//! The optimiser unrolls a loop whose length it knows. A code generator may also put a loop that does several passes at
//! a time before one whose length it does not know. Which loops are worth that depends on the device.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binary, Block, Compare, Function, Label, Op, Statement, Unary, Value, Variable, ends_in_exit, walk};

/// A loop that adds `step` to an integer `counter` once in each pass, and goes on while that is below `bound`.
#[derive(Debug, Clone)]
pub struct CountedLoop {
    /// The variable that counts.
    pub counter: Variable,
    /// What is added to it. The body may compute this anew in each pass.
    pub step: Value,
    /// What it is compared with. The body may compute this anew too.
    pub bound: Value,
    /// The loop goes on while `counter order bound` holds. It is never an equality.
    pub order: Compare,
    /// Whether the test sees the counter with the step added.
    pub tests_next: bool,
    /// The position in the body of the `if` that ends the loop.
    pub test: usize,
    /// The position in the body of the only assignment to the counter.
    pub increment: usize,
    /// The values that the body computes.
    pub inside: FxHashSet<Value>,
}

impl CountedLoop {
    /// Each way in which a loop with this body is counted, in the order of their tests.
    pub fn find(function: &Function, body: &[Statement]) -> Vec<Self> {
        let mut inside = FxHashSet::default();
        let mut assignments: FxHashMap<Variable, usize> = FxHashMap::default();
        walk(body, &mut |statement| match *statement {
            Statement::Eval(value) => _ = inside.insert(value),
            Statement::Set(variable, _) => *assignments.entry(variable).or_default() += 1,
            _ => {}
        });

        let mut found = Vec::new();
        for (test, statement) in body.iter().enumerate() {
            let Some((order, tested, bound)) = exit_test(function, statement) else { continue };
            for (increment, statement) in body.iter().enumerate() {
                let Statement::Set(counter, next) = *statement else { continue };
                let Op::Binary(Binary::Add, left, right) = *function.op(next) else { continue };
                let (current, step) =
                    if *function.op(left) == Op::Get(counter) { (left, right) } else { (right, left) };
                let counts = *function.op(current) == Op::Get(counter)
                    && body[..increment].contains(&Statement::Eval(current))
                    && assignments[&counter] == 1
                    && !function.type_of(step).is_float();
                if counts && (tested == current || tested == next) {
                    let tests_next = tested == next;
                    found.push(Self {
                        counter,
                        step,
                        bound,
                        order,
                        tests_next,
                        test,
                        increment,
                        inside: inside.clone(),
                    });
                }
            }
        }
        found
    }

    /// The strict order on the counter's type, signed or unsigned as the test is.
    pub fn less(&self) -> Compare {
        match self.order {
            Compare::Less | Compare::LessEqual => Compare::Less,
            _ => Compare::UnsignedLess,
        }
    }
}

/// For an `if` that exits unless `tested order bound`, those three.
fn exit_test(function: &Function, statement: &Statement) -> Option<(Compare, Value, Value)> {
    let Statement::If { condition, then, otherwise } = statement else { return None };
    if !ends_in_exit(then) || !otherwise.is_empty() {
        return None;
    }
    let (order, tested, bound) = match *function.op(*condition) {
        Op::Compare(Compare::Less, bound, tested) => (Compare::LessEqual, tested, bound),
        Op::Compare(Compare::LessEqual, bound, tested) => (Compare::Less, tested, bound),
        Op::Compare(Compare::UnsignedLess, bound, tested) => (Compare::UnsignedLessEqual, tested, bound),
        Op::Compare(Compare::UnsignedLessEqual, bound, tested) => (Compare::UnsignedLess, tested, bound),
        Op::Unary(Unary::Not, goes_on) => match *function.op(goes_on) {
            Op::Compare(order, tested, bound) => (order, tested, bound),
            _ => return None,
        },
        _ => return None,
    };
    (!matches!(order, Compare::Equal | Compare::NotEqual)).then_some((order, tested, bound))
}

/// Makes one copy of a loop's body, with new values and labels.
#[derive(Debug, Clone, Default)]
pub struct Copier {
    values: FxHashMap<Value, Value>,
    labels: FxHashMap<Label, Label>,
}

impl Copier {
    /// What stands for `value` in the copy. One that has not been copied stands for itself.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// Whether something already stands for `value`.
    pub fn has(&self, value: Value) -> bool {
        self.values.contains_key(&value)
    }

    /// Makes `copy` stand for `value` from here on.
    pub fn replace(&mut self, value: Value, copy: Value) {
        self.values.insert(value, copy);
    }

    /// Copies statements of `function`. The caller puts the copies in its body.
    pub fn block(&mut self, function: &mut Function, block: &[Statement]) -> Block {
        block.iter().map(|statement| self.statement(function, statement)).collect()
    }

    /// Copies one statement, as [`Copier::block`] does.
    pub fn statement(&mut self, function: &mut Function, statement: &Statement) -> Statement {
        match statement {
            Statement::Eval(value) => {
                let mut instruction = function.values[*value].clone();
                instruction.op.map_operands(|operand| self.value(operand));
                let copy = function.values.push(instruction);
                self.replace(*value, copy);
                Statement::Eval(copy)
            }
            Statement::Set(variable, value) => Statement::Set(*variable, self.value(*value)),
            Statement::If { condition, then, otherwise } => Statement::If {
                condition: self.value(*condition),
                then: self.block(function, then),
                otherwise: self.block(function, otherwise),
            },
            Statement::Loop { body, unroll } => Statement::Loop { body: self.block(function, body), unroll: *unroll },
            Statement::Scope { label, body } => {
                let copy = Label(function.labels);
                function.labels += 1;
                self.labels.insert(*label, copy);
                Statement::Scope { label: copy, body: self.block(function, body) }
            }
            Statement::Exit(label) => Statement::Exit(self.labels.get(label).copied().unwrap_or(*label)),
        }
    }
}

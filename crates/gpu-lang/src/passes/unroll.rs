//! Unrolls loops whose number of passes is known.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Options};
use crate::analysis::{Facts, Range, Ranges};
use crate::ir::{
    Block, Copier, Function, List, LocalId, Object, Op, Statement, Type, Unary, Unroll, Value, Variable, ends_in_exit,
    walk,
};

/// Nothing more is unrolled in a function with this many operations.
const FUNCTION_LIMIT: usize = 40_000;
/// A bigger local would not fit in registers.
const LOCAL_LIMIT: u32 = 1024;

/// Returns whether it unrolled any.
pub(super) fn run(context: Context<'_>, function: &mut Function, options: &Options) -> bool {
    let mut has_loop = false;
    walk(&function.body, &mut |statement| has_loop |= matches!(statement, Statement::Loop { .. }));
    if !has_loop {
        return false;
    }
    let ranges = Ranges::new(context.module, function, context.block);
    let mut facts = Facts::new(context.module, context.block);
    for (value, _) in function.values.iter() {
        facts.define(value, symbolic_address(function, value).unwrap_or(ranges.of(value)));
    }
    let mut body = std::mem::take(&mut function.body);
    let mut unroller = Unroller {
        options,
        promotable: promotable_locals(function, &body),
        held: function.variables.table(None),
        function,
        facts,
    };
    let has_changed = unroller.block(&mut body);
    function.body = body;
    has_changed
}

/// Stands a number in for a fixed address, so that a loop that walks a pointer can be counted.
fn symbolic_address(function: &Function, value: Value) -> Option<Range> {
    let (object, offset) = function.fixed_address(value)?;
    let number = match object {
        Object::Local(id) => 3 * u64::from(id.0) + 1,
        Object::Global(id) => 3 * u64::from(id.0) + 2,
        Object::Argument(index) => 3 * u64::from(index) + 3,
    };
    Some(Range::exactly(Type::Ptr, (number << 32).wrapping_add_signed(offset)))
}

/// For each pointer, the small local that it is into, if every index into that is made of counters
/// and constants, so that unrolling may fix them all.
fn promotable_locals(function: &Function, body: &Block) -> List<Value, Option<LocalId>> {
    let mut into = function.values.table(None);
    let mut stays_in_memory = function.locals.table(false);
    let mut depends_on_data = function.values.table(false);
    let mut variables = function.variables.table((false, None));
    // The second walk sees what loops carry round.
    for _ in 0..if function.locals.is_empty() { 0 } else { 2 } {
        walk(body, &mut |statement| match *statement {
            Statement::Set(variable, value) => {
                variables[variable] =
                    (variables[variable].0 | depends_on_data[value], into[value].or(variables[variable].1));
            }
            Statement::Eval(value) => {
                let op = function.op(value);
                (depends_on_data[value], into[value]) = match *op {
                    Op::Get(variable) => variables[variable],
                    Op::AddressOf(Object::Local(id)) => (function.locals[id].size > LOCAL_LIMIT, Some(id)),
                    Op::Offset(base, _) | Op::Element { base, .. } => (false, into[base]),
                    _ => (!op.is_pure() || matches!(op, Op::Position(..)), None),
                };
                op.for_each_operand(|operand| depends_on_data[value] |= depends_on_data[operand]);
                if let Some(local) = into[value] {
                    stays_in_memory[local] |= depends_on_data[value];
                }
            }
            _ => {}
        });
    }
    for local in into.items_mut().iter_mut() {
        *local = local.filter(|local| !stays_in_memory[*local]);
    }
    into
}

struct Unroller<'u> {
    options: &'u Options,
    function: &'u mut Function,
    facts: Facts<'u>,
    promotable: List<Value, Option<LocalId>>,
    /// What each variable surely holds at this point.
    held: List<Variable, Option<Range>>,
}

impl Unroller<'_> {
    fn block(&mut self, block: &mut Block) -> bool {
        let mut has_changed = false;
        for statement in block.iter_mut() {
            match statement {
                Statement::Set(variable, value) => self.held[*variable] = Some(self.facts.of(*value)),
                Statement::Loop { .. } => {}
                _ => {
                    for nested in statement.blocks_mut() {
                        has_changed |= self.block(nested);
                        self.forget(nested);
                    }
                }
            }
        }
        // Nothing follows a loop in its block.
        let Some(Statement::Loop { body, unroll }) = block.last_mut() else { return has_changed };
        let (is_wanted, limit) = if self.indexes_local(body) {
            (true, self.options.unroll_for_scalars)
        } else if *unroll == Unroll::Wanted {
            (true, self.options.unroll_marked)
        } else {
            (false, self.options.unroll_small)
        };
        let counted = (*unroll != Unroll::Never)
            .then(|| self.count(body, (limit / self.measure(body).0).max(1), is_wanted))
            .flatten();
        self.forget(body);
        has_changed |= self.block(body);
        self.forget(body);
        let Some((passes, last)) = counted else { return has_changed };

        let (size, has_loop) = self.measure(body);
        let fits = passes * size <= limit && (is_wanted || !has_loop);
        if passes > 1 && !fits || self.function.values.len() + passes * size > FUNCTION_LIMIT {
            return has_changed;
        }
        let body = std::mem::take(body);
        block.pop();
        for _ in 0..passes {
            block.extend(Copier::default().block(self.function, &body));
        }
        for statement in body {
            match statement {
                Statement::If { condition, then, .. } if condition == last && ends_in_exit(&then) => {
                    block.extend(then);
                    break;
                }
                statement => block.push(statement),
            }
        }
        true
    }

    /// The operations in each copy of a loop's body, and whether it has another loop.
    fn measure(&self, body: &[Statement]) -> (usize, bool) {
        let mut size = 0usize;
        let mut has_loop = false;
        walk(body, &mut |statement| match statement {
            Statement::Eval(value) => {
                size += usize::from(!matches!(self.function.op(*value), Op::Get(_) | Op::Offset(..)))
            }
            Statement::Loop { .. } => has_loop = true,
            _ => {}
        });
        // The count and its test fold away.
        (size.saturating_sub(2).max(1), has_loop)
    }

    fn forget(&mut self, block: &[Statement]) {
        walk(block, &mut |statement| {
            if let Statement::Set(variable, _) = statement {
                self.held[*variable] = None;
            }
        });
    }

    /// Runs the loop on bounds. Gives the number of whole passes, and the condition that then ends it.
    fn count(&mut self, body: &[Statement], most: usize, is_wanted: bool) -> Option<(usize, Value)> {
        let function = &*self.function;
        let mut state: FxHashMap<Variable, Option<Range>> = FxHashMap::default();
        walk(body, &mut |statement| {
            if let Statement::Set(variable, _) = statement {
                state.insert(*variable, None);
            }
        });
        let steps = counting_steps(function, body, &mut state, &self.held);
        let saved: Vec<_> = evaluated(&steps).map(|value| (value, self.facts.of(value))).collect();
        let mut found = None;
        'passes: for pass in 0..=most {
            let mut is_decided = false;
            for step in &steps {
                match **step {
                    Statement::Eval(value) => {
                        let op = function.op(value);
                        let ty = function.type_of(value);
                        let range = match op {
                            Op::Get(variable) => match state.get(variable) {
                                Some(range) => range.unwrap_or(Range::full(ty)),
                                None => self.held[*variable].unwrap_or(self.facts.of(value)),
                            },
                            // A symbolic address is good only for comparing with another.
                            Op::Unary(Unary::Bitcast, _) => Range::full(ty),
                            _ => self.facts.evaluate(function, op, ty),
                        };
                        self.facts.define(value, range);
                        // A count may be only one part of the test, as in `i < 4 && row + i < rows`.
                        is_decided |= is_wanted && ty == Type::Bool && range.constant(ty).is_some();
                    }
                    Statement::Set(variable, value) => drop(state.insert(variable, Some(self.facts.of(value)))),
                    Statement::If { condition, .. } => match self.facts.of(condition).constant(Type::Bool) {
                        Some(0) => is_decided = true,
                        Some(_) => {
                            found = Some((pass, condition));
                            break 'passes;
                        }
                        None => {}
                    },
                    _ => {}
                }
            }
            if !is_decided {
                break;
            }
        }
        for (value, range) in saved {
            self.facts.define(value, range);
        }
        found
    }

    /// Whether the loop's counters choose among the elements of a promotable local.
    fn indexes_local(&self, body: &[Statement]) -> bool {
        let mut counters: FxHashSet<Variable> = FxHashSet::default();
        counters.extend(body.iter().filter_map(|statement| match statement {
            Statement::Set(variable, _) if self.held[*variable].is_some() => Some(*variable),
            _ => None,
        }));
        let mut counted = FxHashSet::default();
        let mut does = false;
        walk(body, &mut |statement| match *statement {
            Statement::Set(variable, value) if counted.contains(&value) => drop(counters.insert(variable)),
            Statement::Eval(value) => {
                let op = self.function.op(value);
                let mut is_counted = matches!(op, Op::Get(variable) if counters.contains(variable));
                op.for_each_operand(|operand| is_counted |= op.is_pure() && counted.contains(&operand));
                if is_counted {
                    counted.insert(value);
                    does |= self.promotable[value].is_some();
                }
            }
            _ => {}
        });
        does
    }
}

fn evaluated<'s>(steps: &'s [&Statement]) -> impl Iterator<Item = Value> + 's {
    steps.iter().filter_map(|step| if let Statement::Eval(value) = step { Some(*value) } else { None })
}

/// The statements of a loop's body that its exits depend on. `state` has the variables that it
/// sets; those that are set only in the body itself are given what they hold at the start.
fn counting_steps<'b>(
    function: &Function,
    body: &'b [Statement],
    state: &mut FxHashMap<Variable, Option<Range>>,
    held: &List<Variable, Option<Range>>,
) -> Vec<&'b Statement> {
    let mut nested = FxHashSet::default();
    for block in body.iter().flat_map(Statement::blocks) {
        walk(block, &mut |statement| {
            if let Statement::Set(variable, _) = statement {
                nested.insert(*variable);
            }
        });
    }
    for (variable, range) in state.iter_mut().filter(|(variable, _)| !nested.contains(variable)) {
        *range = held[*variable];
    }

    let mut values = FxHashSet::default();
    let mut variables = FxHashSet::default();
    let mut steps = Vec::new();
    // Each walk may find variables whose assignments it has passed. A counter needs two.
    for _ in 0..3 {
        steps.clear();
        for statement in body.iter().rev() {
            match statement {
                Statement::If { condition, then, .. } if ends_in_exit(then) => drop(values.insert(*condition)),
                Statement::Set(variable, value) if variables.contains(variable) && !nested.contains(variable) => {
                    values.insert(*value);
                }
                Statement::Eval(value) if values.contains(value) => match function.op(*value) {
                    Op::Get(variable) => drop(variables.insert(*variable)),
                    op => op.for_each_operand(|operand| {
                        values.insert(operand);
                    }),
                },
                _ => continue,
            }
            steps.push(statement);
        }
    }
    // A variable with an assignment that is not followed cannot be trusted after the first pass.
    let followed: FxHashSet<_> = steps.iter().map(|step| std::ptr::from_ref(*step)).collect();
    for statement in body.iter().filter(|statement| !followed.contains(&std::ptr::from_ref(*statement))) {
        if let Statement::Set(variable, _) = statement {
            steps.retain(|step| {
                !variables.contains(variable) || !matches!(step, Statement::Set(set, _) if set == variable)
            });
            state.insert(*variable, None);
        }
    }
    steps.reverse();
    steps
}

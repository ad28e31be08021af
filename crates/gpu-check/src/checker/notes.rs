//! What the library function around an access says of it, which the access alone does not.

use gpu_lang::ir::{Function, Op, Statement, Value, walk};
use rustc_hash::FxHashMap;

use super::program::{Action, Instruction, ObjectId, Pc};

#[derive(Clone, Copy, Default)]
pub(super) struct Notes {
    /// A plain load of what an atomic later compares, so that a stale value does no harm.
    pub(super) is_guess: bool,
    /// A part of an atomic update, which may be a load and then an exchange.
    pub(super) is_in_update: bool,
    /// An atomic that only its own block sees as one.
    pub(super) is_block_scoped: bool,
    /// An atomic whose result the kernel looks at.
    pub(super) is_answer_used: bool,
    /// A store of a copy, which is complete only once it is awaited.
    pub(super) is_asynchronous: bool,
}

/// A function's name without its template arguments.
pub(super) fn plain_name(function: &Function) -> &str {
    function.name.split('<').next().unwrap_or_default()
}

/// Whether a library function updates memory only after comparing what it holds.
pub(super) fn compares_first(name: &str) -> bool {
    ["atomicCAS", "atomicMin", "atomicMax"].iter().any(|family| name.starts_with(family))
}

impl Notes {
    /// The notes inside the library function `name`, which `caller` calls for `result`.
    pub(super) fn inside(self, name: &str, caller: &Function, result: Value) -> Self {
        if name.starts_with("atomic") && !caller.is_library {
            let is_block_scoped = name.ends_with("_block");
            let is_answer_used = is_used(caller, result);
            return Self { is_in_update: true, is_block_scoped, is_answer_used, ..self };
        }
        Self { is_asynchronous: self.is_asynchronous || name == "__gpu_start_copy", ..self }
    }
}

fn is_used(function: &Function, value: Value) -> bool {
    let mut is_used = false;
    walk(&function.body, &mut |statement| match *statement {
        Statement::Eval(user) => function.op(user).for_each_operand(|operand| is_used |= operand == value),
        Statement::Set(_, operand) | Statement::If { condition: operand, .. } => is_used |= operand == value,
        _ => {}
    });
    is_used
}

#[derive(PartialEq, Eq, Hash)]
enum Expression {
    /// Its operands are the numbers of expressions.
    Op(Op),
    Address(ObjectId),
    Other(Pc),
}

/// Finds the loads of an address that is spelt again later. It numbers expressions in the order of the code, and
/// minds neither branches nor stores.
#[derive(Default)]
pub(super) struct Guesses {
    numbers: FxHashMap<Expression, u32>,
    /// The expression in each register.
    held: FxHashMap<Value, u32>,
    /// The loads of each address.
    loads: FxHashMap<u32, Vec<Pc>>,
}

impl Guesses {
    fn number_of(&self, register: Value) -> u32 {
        self.held.get(&register).copied().unwrap_or(u32::MAX)
    }

    pub(super) fn follow(&mut self, pc: Pc, instruction: &Instruction) {
        let expression = match instruction.action {
            Action::Op(Op::Copy(from)) => {
                self.held.insert(instruction.result, self.number_of(from));
                return;
            }
            Action::Address { object, .. } => Expression::Address(object),
            Action::Op(ref op) if op.is_pure() || matches!(op, Op::Load { .. }) => {
                if let Op::Load { address, .. } = *op {
                    self.loads.entry(self.number_of(address)).or_default().push(pc);
                }
                let mut op = op.clone();
                op.map_operands(|operand| Value(self.number_of(operand)));
                Expression::Op(op)
            }
            _ => Expression::Other(pc),
        };
        let next = self.numbers.len() as u32;
        let number = *self.numbers.entry(expression).or_insert(next);
        self.held.insert(instruction.result, number);
    }

    /// The loads so far of the address in this register.
    pub(super) fn take(&mut self, address: Value) -> Vec<Pc> {
        self.loads.remove(&self.number_of(address)).unwrap_or_default()
    }
}

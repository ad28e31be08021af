//! Finds the largest unit that each pointer variable's offset can be counted in, so that walking an
//! array of floats keeps an index and never shifts a byte offset.

use gpu_lang::analysis::Root;
use gpu_lang::ir::{List, Object, Op, Statement, Type, Value, Variable, walk};

use crate::memory::{Base, Layout};
use crate::specialised::Specialised;
use crate::variant::Origin;
use crate::{Start, Variant};

/// No element is larger than `1 << MAX_SHIFT` bytes.
pub(super) const MAX_SHIFT: u32 = 4;

/// After this many walks every variable counts bytes, which keeps the time linear.
const MAX_ROUNDS: usize = 8;

/// The largest shift that leaves `bytes` whole.
pub(super) fn shift_of(bytes: i64) -> u32 {
    bytes.trailing_zeros().min(MAX_SHIFT)
}

/// The same for an offset that counts from `base`.
pub(super) fn shift_of_base(base: Base, variant: &Variant) -> u32 {
    let index = match base {
        Base::View(index) => index,
        Base::Address(Origin::Argument { .. }) => return 0,
        _ => return MAX_SHIFT,
    };
    match variant.views[index as usize].map(|view| view.start) {
        Some(Start::MultipleOf(bytes)) => shift_of(bytes.into()),
        Some(Start::Zero) | None => MAX_SHIFT,
    }
}

pub(super) fn variable_shifts(kernel: &Specialised<'_>, layout: &Layout) -> List<Variable, u32> {
    let function = &kernel.function;
    let mut variables = function.variables.table(MAX_SHIFT);
    let mut values = function.values.table(0);
    let of_roots = |value: Value| {
        let sites = kernel.roots.roots(value).iter().filter_map(|root| layout.site(*root));
        sites.map(|site| shift_of_base(site.base, kernel.variant)).min().unwrap_or(MAX_SHIFT)
    };
    let is_argument = |root: &Root| matches!(root, Root::Object(Object::Argument(_)));
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        walk(&function.body, &mut |statement| match *statement {
            Statement::Eval(value) if function.type_of(value) == Type::Ptr => {
                values[value] = match *function.op(value) {
                    Op::Const(bits) => shift_of(bits as i64),
                    Op::AddressOf(_) => of_roots(value),
                    Op::Load { address, .. } if kernel.roots.roots(address).iter().all(is_argument) => of_roots(value),
                    Op::Offset(base, bytes) | Op::Element { base, stride: bytes, .. } => {
                        values[base].min(shift_of(bytes))
                    }
                    Op::Select(_, then, otherwise) => values[then].min(values[otherwise]),
                    Op::Copy(operand) => values[operand],
                    Op::Get(variable) => variables[variable],
                    _ => 0,
                };
            }
            Statement::Set(variable, value) if function.type_of(value) == Type::Ptr => {
                changed |= values[value] < variables[variable];
                variables[variable] = variables[variable].min(values[value]);
            }
            _ => {}
        });
        if !changed {
            return variables;
        }
    }
    function.variables.table(0)
}

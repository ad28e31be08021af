//! Finds what may have turned a run of neighbouring indices into a gather.

use gpu_lang::ir::{Binary, Function, Op, Value};
use rustc_hash::FxHashSet;

/// The divisions, clamps and comparisons of integers from which the addresses of `gathers` are computed.
pub(crate) fn run_breakers(function: &Function, gathers: &FxHashSet<Value>) -> FxHashSet<Value> {
    let mut pending = Vec::from_iter(gathers.iter().filter_map(|&gather| function.op(gather).address()));
    let mut seen = FxHashSet::default();
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let op = function.op(value);
        if !op.is_pure() || function.type_of(value).is_float() || !seen.insert(value) {
            continue;
        }
        let breaks_runs = match op {
            Op::Binary(Binary::Div | Binary::UnsignedDiv | Binary::Rem | Binary::UnsignedRem, ..) => true,
            Op::Binary(Binary::Min | Binary::UnsignedMin | Binary::Max | Binary::UnsignedMax, ..) => true,
            op => matches!(op, Op::Compare(..)),
        };
        found.extend(breaks_runs.then_some(value));
        op.for_each_operand(|operand| pending.push(operand));
    }
    found
}

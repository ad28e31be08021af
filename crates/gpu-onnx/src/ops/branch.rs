//! The two halves of `If`, which the loader puts before and after its branches. Both run on the host.

use super::Operator;
use crate::DataType;
use crate::error::ensure;

/// Turns a condition into a guard for each branch. Its second input is the guard that it is under itself.
pub(crate) fn decide() -> Operator {
    let operator = Operator::with_outputs(1..=2, 2, |b, x| {
        let data_type = b.data_type(x[0]);
        let is_one_bool = data_type == DataType::Bool && b.shape(x[0]).iter().all(|&size| size == 1);
        ensure!(is_one_bool, "the condition is {data_type}{:?}, not one bool", b.shape(x[0]));
        let holds = x.integers(b, 0)? == Some(vec![1]);
        [holds, !holds].into_iter().map(|is_taken| b.table(DataType::Bool, &[], [is_taken])).collect()
    });
    operator.reading(&[0])
}

/// Takes the first branch's guard and an output of each branch, of which only one was made.
pub(crate) fn merge() -> Operator {
    let operator = Operator::new(1..=3, |b, x| {
        let taken = if x.integers(b, 0)? == Some(vec![1]) { 1 } else { 2 };
        x.get(taken).ok_or_else(|| "the branch that it takes makes no output".to_owned())
    });
    operator.reading(&[0]).passing_sequences()
}

//! The nodes of a user's operator.

use std::sync::Arc;

use super::{Attributes, Hosting, Operator};
use crate::custom::Planned;
use crate::error::ensure;
use crate::ir::Op;
use crate::tensor::{checked_count, fixed, pinned};
use crate::{CustomNode, CustomOperator, DataType};

pub(crate) fn operator(custom: &CustomOperator, attributes: &mut Attributes) -> Operator {
    let definition = custom.0.clone();
    let blank = attributes.for_custom_rule();
    let operator = Operator::with_outputs(0..=usize::MAX, attributes.outputs, move |b, x| {
        let given = x.all();
        ensure!(x.0[..given.len()].iter().all(Option::is_some), "it leaves out an input before one that it gives");
        let inputs = given.iter().map(|&value| (b.data_type(value), pinned(b.shape(value)))).collect();
        let invocation = (definition.rule)(&CustomNode { inputs, ..blank.clone() })?;
        let outputs = invocation.outputs.clone();
        let launch = b.push(
            Op::Custom(Arc::new(Planned { definition: definition.clone(), invocation })),
            &given,
            DataType::Bool,
            &[],
        );
        let part = |(index, (data_type, shape)): (usize, &(DataType, Vec<usize>))| {
            checked_count(shape)?;
            Ok(b.push(Op::Part(index), &[launch], *data_type, &fixed(shape)))
        };
        outputs.iter().enumerate().map(part).collect()
    });
    operator.hosted(Hosting::Never)
}

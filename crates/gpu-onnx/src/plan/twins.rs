//! Finds nodes that compute the same, as when an exporter has every layer make the attention's mask anew.
//!
//! The planner asks only once fusion is decided. Merged any earlier, a node would have two users and could join neither.

use std::collections::HashMap;

use crate::DataType;
use crate::ir::{Function, Node, Op, Size, Value};
use crate::number::Number;

/// A size as all runs know it: its formula, and its value in this one.
type SizeKey = (Option<u32>, i64);

#[derive(PartialEq, Eq, Hash)]
enum OpKey {
    Float(u64),
    Integer(i64),
    View(Vec<(SizeKey, Vec<(usize, SizeKey)>)>),
    Reshape,
    /// A function is not `Hash`, so this is its text.
    Map(String),
}

#[derive(PartialEq, Eq, Hash)]
struct NodeKey {
    op: OpKey,
    inputs: Vec<Value>,
    data_type: DataType,
    shape: Vec<SizeKey>,
}

/// For each node, the first that has its value. That is itself, unless it is elementwise, a view or a number.
pub(super) fn first_twins(nodes: &[Node]) -> Vec<Value> {
    let mut firsts: Vec<Value> = Vec::with_capacity(nodes.len());
    let mut known = HashMap::new();
    for (value, node) in nodes.iter().enumerate() {
        let key = op_key(node).map(|op| NodeKey {
            op,
            inputs: node.inputs.iter().map(|&input| firsts[input]).collect(),
            data_type: node.data_type,
            shape: node.shape.iter().copied().map(size_key).collect(),
        });
        firsts.push(key.map_or(value, |key| *known.entry(key).or_insert(value)));
    }
    firsts
}

fn size_key(size: Size) -> SizeKey {
    (size.formula_number(), size.now())
}

fn op_key(node: &Node) -> Option<OpKey> {
    Some(match &node.op {
        Op::Constant(_) => match node.scalar()? {
            Number::Float(number) => OpKey::Float(number.to_bits()),
            Number::Integer(number) => OpKey::Integer(number),
            Number::Varying(_) => return None,
        },
        Op::View(view) => {
            let steps = |steps: &[(usize, Size)]| steps.iter().map(|&(axis, step)| (axis, size_key(step))).collect();
            OpKey::View(
                view.0.iter().map(|coordinate| (size_key(coordinate.start), steps(&coordinate.steps))).collect(),
            )
        }
        Op::Reshape => OpKey::Reshape,
        // A copy is an output's own memory, and a check names its own node.
        Op::Map(Function::Copy | Function::Check(_)) => return None,
        Op::Map(function) => OpKey::Map(format!("{function:?}")),
        _ => return None,
    })
}

//! Decides which nodes share a kernel. It looks at the graph and hardly at sizes, so all shapes get the same kernels.
//!
//! Elementwise nodes whose uses are all in one expression join it. An expression comes before a reduction, a
//! scan, a scatter or a concatenation, or has a root that is stored. Then it may also come after one reduction, normalization or product.

use std::collections::{BTreeSet, HashMap};

use crate::ir::{Node, Op, Value};

/// WebGPU promises only 8 bindings, and large kernels compile slowly.
const MOST_LEAVES: usize = 7;
const MOST_MEMBERS: usize = 48;

/// An expression, named by the node that owns it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Root(Value),
    /// That of an input of a reduction, a scan, a scatter or a concatenation.
    Before(Value, usize),
}

#[derive(Clone, Default)]
pub(super) struct Expression {
    pub(super) members: BTreeSet<Value>,
    /// The node whose kernel computes it, if it has one.
    pub(super) anchor: Option<Value>,
    leaves: BTreeSet<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Uses {
    None,
    Within(Place),
    Stored,
}

pub(super) struct Fusion {
    expressions: HashMap<Place, Expression>,
    uses: Vec<Uses>,
}

impl Fusion {
    pub(super) fn new(nodes: &[Node], outputs: &[Value]) -> Self {
        let mut fusion = Self { expressions: HashMap::new(), uses: vec![Uses::None; nodes.len()] };
        for &output in outputs {
            fusion.uses[output] = Uses::Stored;
        }
        for (value, node) in nodes.iter().enumerate().rev() {
            let place = match fusion.uses[value] {
                Uses::None => continue,
                Uses::Within(place) if fusion.may_join(nodes, value, place) => place,
                _ => {
                    fusion.uses[value] = Uses::Stored;
                    Place::Root(value)
                }
            };
            let expression = fusion.expressions.entry(place).or_default();
            if is_elementwise(node) {
                expression.leaves = leaves_with(nodes, expression, value);
                expression.members.insert(value);
            } else {
                expression.anchor = Some(value);
            }
            for (index, &input) in node.inputs.iter().enumerate() {
                let this_use = match node.op {
                    Op::Gather(_) if index == 0 => Uses::Stored,
                    Op::Map(_) | Op::Gather(_) => Uses::Within(place),
                    Op::Reduce(_) | Op::Scan { .. } | Op::Concat { .. } => Uses::Within(Place::Before(value, index)),
                    Op::Scatter(_) if index < 2 => Uses::Within(Place::Before(value, index)),
                    _ => Uses::Stored,
                };
                let uses = &mut fusion.uses[input];
                *uses = if *uses == Uses::None || *uses == this_use { this_use } else { Uses::Stored };
            }
        }
        fusion
    }

    fn may_join(&self, nodes: &[Node], value: Value, place: Place) -> bool {
        let (node, Some(expression)) = (&nodes[value], self.expressions.get(&place)) else {
            return is_elementwise(&nodes[value]);
        };
        match (&node.op, place) {
            (Op::Reduce(_) | Op::Normalize { .. } | Op::Product(_), Place::Root(root)) => {
                expression.anchor.is_none() && is_same_shape(node, &nodes[root])
            }
            _ => {
                let has_room =
                    || leaves_with(nodes, expression, value).len() <= MOST_LEAVES.max(expression.leaves.len());
                is_elementwise(node) && expression.members.len() < MOST_MEMBERS && has_room()
            }
        }
    }

    /// Whether the value is needed, and in memory.
    pub(super) fn is_stored(&self, value: Value) -> bool {
        self.uses[value] == Uses::Stored
    }

    pub(super) fn is_used(&self, value: Value) -> bool {
        self.uses[value] != Uses::None
    }

    pub(super) fn expression(&self, place: Place) -> Expression {
        self.expressions.get(&place).cloned().unwrap_or_default()
    }
}

fn is_elementwise(node: &Node) -> bool {
    matches!(node.op, Op::Map(_) | Op::Gather(_) | Op::Index(_))
}

/// Two shapes that are equal only at this run's lengths do not count, so that all lengths get the same kernels.
fn is_same_shape(a: &Node, b: &Node) -> bool {
    a.shape.len() == b.shape.len() && a.shape.iter().zip(&b.shape).all(|(a, &b)| a.is(b))
}

/// The buffers that an expression would read if `value` joined it.
fn leaves_with(nodes: &[Node], expression: &Expression, value: Value) -> BTreeSet<Value> {
    let all = expression.leaves.iter().chain(&nodes[value].inputs).copied();
    all.filter(|leaf| *leaf != value && nodes[*leaf].scalar().is_none()).collect()
}

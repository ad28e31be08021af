//! Decides the order of each value's axes in memory, from the outermost to the innermost.
//!
//! Kernels take any strides, so this is only for speed. It keeps a network's channels innermost from one
//! convolution to the next, and has a product write what a transpose and a reshape would otherwise copy.

use super::fuse::Fusion;
use crate::ir::{Node, Op, Pick, Size, Value, View};

/// For each value, the order of the axes that it does not merely repeat.
pub(super) fn orders(nodes: &[Node], fusion: &Fusion, outputs: &[Value]) -> Vec<Vec<usize>> {
    let mut orders: Vec<Vec<usize>> = Vec::new();
    for (node, wanted) in nodes.iter().zip(wanted(nodes, fusion, outputs)) {
        let rank = node.shape.len();
        let first = || &orders[node.inputs[0]];
        let own = match &node.op {
            Op::Input(_) | Op::Sequence(_) | Op::Constant(_) | Op::Index(_) | Op::Reshape => (0..rank).collect(),
            // Models go on to put a position's heads side by side.
            Op::Attention(_) => vec![0, 3, 1, 2, 4],
            Op::Routine(_) | Op::Custom(_) | Op::Part(_) => (0..rank).collect(),
            Op::View(view) => view.axes_along(first()),
            Op::Concat { .. } | Op::Normalize { .. } | Op::Scan { .. } | Op::Scatter(_) | Op::Either(_) => {
                completed(first(), rank)
            }
            Op::Product(product) => product.order.clone(),
            Op::Gather(picks) => {
                let axes = |pick: &Pick| match pick {
                    Pick::Kept(axis) => vec![(*axis, Size::ONE)],
                    Pick::Indexed(axes) => axes.iter().map(|&axis| (axis, Size::ONE)).collect(),
                };
                let steps = picks.iter().map(|pick| crate::ir::Coordinate { start: Size::ZERO, steps: axes(pick) });
                completed(&View(steps.collect()).axes_along(first()), rank)
            }
            Op::Reduce(reduce) => {
                // An axis that is folded but kept stays where it was.
                let keeps = nodes[node.inputs[0]].shape.len() == rank;
                let along = if keeps { first().clone() } else { reduce.view.axes_along(first()) };
                completed(&Vec::from_iter(along.into_iter().filter(|&axis| axis < rank)), rank)
            }
            Op::Map(_) => {
                let is_guide = |&&input: &&Value| {
                    nodes[input].shape.len() == rank && !matches!(nodes[input].op, Op::Constant(_) | Op::Index(_))
                };
                let guide = node.inputs.iter().filter(is_guide).rev().max_by_key(|&&input| orders[input].len());
                guide.map_or_else(|| (0..rank).collect(), |&input| orders[input].clone())
            }
        };
        let takes_any = !matches!(node.op, Op::Input(_) | Op::Constant(_) | Op::Reshape | Op::View(_))
            && !matches!(node.op, Op::Attention(_) | Op::Routine(_) | Op::Part(_));
        orders.push(wanted.filter(|_| takes_any).unwrap_or(own));
    }
    orders
}

/// The orders that uses ask for.
fn wanted(nodes: &[Node], fusion: &Fusion, outputs: &[Value]) -> Vec<Option<Vec<usize>>> {
    let mut wanted = vec![None; nodes.len()];
    let row_major = |value: Value| Some(Vec::from_iter(0..nodes[value].shape.len()));
    for &output in outputs {
        wanted[output] = row_major(output);
    }
    for (value, node) in nodes.iter().enumerate().rev().filter(|&(value, _)| fusion.is_used(value)) {
        let order = match &node.op {
            Op::Reshape if matches!(nodes[node.inputs[0]].op, Op::View(_)) => row_major(node.inputs[0]),
            Op::Product(product) if product.is_convolution => {
                Some(product.order.iter().copied().filter(|&axis| axis < nodes[node.inputs[0]].shape.len()).collect())
            }
            Op::View(view) => wanted[value].as_ref().map(|order: &Vec<usize>| {
                let place = |source: &usize| {
                    view.axes_along(&[*source]).first().and_then(|axis| order.iter().position(|other| other == axis))
                };
                let mut sources = Vec::from_iter(0..view.0.len());
                sources.sort_by_key(place);
                sources
            }),
            Op::Either(_) => wanted[value].clone(),
            _ => continue,
        };
        let first = &mut wanted[node.inputs[0]];
        *first = first.take().or(order);
    }
    wanted
}

/// The order with all `rank` axes. Those that it lacks are outermost, unless it is row-major so far.
pub(super) fn completed(order: &[usize], rank: usize) -> Vec<usize> {
    match order.is_sorted() {
        true => (0..rank).collect(),
        false => (0..rank).filter(|axis| !order.contains(axis)).chain(order.iter().copied()).collect(),
    }
}

//! Puts nodes in an order in which each comes after those that make its inputs.

use std::collections::{BTreeSet, HashMap};

use super::proto::Node;

/// Nodes that are in such an order keep it. Those of a cycle come last, where they are found to lack an input.
pub(super) fn sorted(nodes: &[Node]) -> Vec<&Node> {
    let mut makers = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        makers.extend(node.output.iter().filter(|name| !name.is_empty()).map(|name| (name.as_str(), index)));
    }
    let mut users = vec![Vec::new(); nodes.len()];
    let mut awaited = vec![0usize; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        for maker in reads(node).into_iter().filter_map(|name| makers.get(name)) {
            users[*maker].push(index);
            awaited[index] += 1;
        }
    }

    let mut ready: BTreeSet<_> = (0..nodes.len()).filter(|&index| awaited[index] == 0).collect();
    let mut order = Vec::new();
    while let Some(index) = ready.pop_first() {
        order.push(&nodes[index]);
        for &user in &users[index] {
            awaited[user] -= 1;
            ready.extend((awaited[user] == 0).then_some(user));
        }
    }
    order.extend(nodes.iter().zip(awaited).filter(|(_, awaited)| *awaited > 0).map(|(node, _)| node));
    order
}

/// The names that a node takes, and those that its subgraphs take from around it.
fn reads(node: &Node) -> BTreeSet<&str> {
    let mut names: BTreeSet<_> = node.input.iter().map(String::as_str).collect();
    for graph in node.attribute.iter().flat_map(|attribute| attribute.g.iter().chain(&attribute.graphs)) {
        let mut inner: BTreeSet<_> = graph.node.iter().flat_map(reads).collect();
        inner.extend(graph.output.iter().map(|output| output.name.as_str()));
        let inputs = graph.input.iter().map(|input| &input.name);
        let initializers = graph.initializer.iter().map(|tensor| &tensor.name);
        for own in graph.node.iter().flat_map(|node| &node.output).chain(inputs).chain(initializers) {
            inner.remove(own.as_str());
        }
        names.append(&mut inner);
    }
    names
}

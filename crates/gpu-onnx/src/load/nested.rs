//! Loads the nodes that have nodes of their own: calls of a model's functions, `If`, and loops.

use std::sync::Arc;

use prost::Message;

use super::scope::Scope;
use super::{Loader, Resolved, proto};
use crate::control::Declared;
use crate::error::{Checked, ensure};
use crate::graph::{Body, Call, Slot};
use crate::ops::branch;
use crate::{DataType, Dimension};

/// A few functions that each call the next twice would otherwise fill the memory. Together with the weights
/// that they hold, the inlined bodies may be as large as a file can be.
const MAX_INLINED_BYTES: usize = 1 << 31;
/// What a node is taken to cost beyond its bytes in the file. This allows about half a million.
const NODE_BYTES: usize = 1 << 12;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct FunctionId<'a> {
    domain: &'a str,
    name: &'a str,
    overload: &'a str,
}

impl<'a> FunctionId<'a> {
    pub(super) fn of(function: &'a proto::Function) -> Self {
        Self { domain: &function.domain, name: &function.name, overload: &function.overload }
    }

    pub(super) fn called_by(node: &'a proto::Node) -> Self {
        Self { domain: &node.domain, name: &node.op_type, overload: &node.overload }
    }
}

impl<'a> Loader<'a> {
    /// Adds a function's nodes in place of a call, and returns its outputs.
    pub(super) fn inline(
        &mut self,
        function: &'a proto::Function,
        call: Resolved<'a>,
        scope: &Scope<'a, '_>,
    ) -> Checked<Vec<Slot>> {
        let fits = call.inputs.len() <= function.input.len() && call.outputs <= function.output.len();
        ensure!(fits, "{} has more inputs or outputs than the function {:?}", call.place(), function.name);
        self.count_inlined(function.encoded_len(), function.node.len())?;
        let outputs = &function.output[..call.outputs];
        let mut body = scope.function(function, call)?;
        for node in super::sort::sorted(&function.node) {
            self.add_node(node, &mut body)?;
        }
        outputs.iter().map(|name| body.output(name)).collect()
    }

    fn count_inlined(&mut self, bytes: usize, nodes: usize) -> Checked<()> {
        self.inlined_bytes = self.inlined_bytes.saturating_add(bytes).saturating_add(nodes.saturating_mul(NODE_BYTES));
        ensure!(self.inlined_bytes <= MAX_INLINED_BYTES, "it is too large once its functions are inlined");
        Ok(())
    }

    /// Adds a call that decides, each branch's calls under a guard, and a call that picks each output.
    pub(super) fn add_if(&mut self, node: Resolved<'a>, scope: &Scope<'a, '_>) -> Checked<Vec<Slot>> {
        let place = node.place();
        let &[Some(condition)] = &node.inputs[..] else { return Err(format!("{place} needs one input")) };
        let call = |operator, inputs: Vec<Option<Slot>>, outputs: &[Slot]| Call {
            name: node.name.clone(),
            op_type: "If".to_owned(),
            operator,
            inputs,
            outputs: outputs.iter().copied().map(Some).collect(),
            guard: scope.guard,
            body: None,
        };
        let guards = self.new_slots(2);
        // The outer guard is an input, so that a constant condition alone does not open a branch within a branch.
        self.graph.calls.push(call(branch::decide(), vec![Some(condition), scope.guard], &guards));

        let mut results = Vec::new();
        for (name, &guard) in ["then_branch", "else_branch"].into_iter().zip(&guards) {
            let graph = node.attributes.iter().find(|found| found.0 == name).and_then(|found| found.1.g.as_ref());
            let graph = graph.ok_or_else(|| format!("{place} lacks the attribute {name}"))?;
            ensure!(graph.input.is_empty(), "the {name} of {place} has inputs");
            ensure!(graph.output.len() == node.outputs, "the {name} of {place} needs {} outputs", node.outputs);
            results.push(self.add_subgraph(graph, scope.subgraph(Some(guard))?)?.1);
        }
        let outputs = self.new_slots(node.outputs);
        for (index, &output) in outputs.iter().enumerate() {
            let inputs = [guards[0], results[0][index], results[1][index]];
            self.graph.calls.push(call(branch::merge(), inputs.map(Some).into(), &[output]));
        }
        Ok(outputs)
    }

    /// A loop's calls are kept apart from those around it. They run only if the loop does, so they have no guard.
    pub(super) fn add_loop_body(&mut self, node: &Resolved<'a>, scope: &Scope<'a, '_>) -> Checked<Arc<Body>> {
        let graph = node.attributes.iter().find(|found| found.0 == "body").and_then(|found| found.1.g.as_ref());
        let graph = graph.ok_or_else(|| format!("{} lacks the attribute body", node.place()))?;
        let outer_calls = std::mem::take(&mut self.graph.calls);
        let (inputs, outputs) = self.add_subgraph(graph, scope.subgraph(None)?)?;
        let calls = std::mem::replace(&mut self.graph.calls, outer_calls);
        let declared = |output: &proto::ValueInfo| {
            let data_type =
                super::tensor_type(output).and_then(|tensor| crate::tensor::data_type_of(tensor.elem_type.into()).ok());
            let port = super::port(output, data_type.unwrap_or(DataType::F32));
            let size = |axis: Dimension| if let Dimension::Fixed(size) = axis { size } else { 0 };
            Declared { data_type: port.data_type, shape: port.shape.into_iter().flatten().map(size).collect() }
        };
        Ok(Arc::new(Body::new(inputs, calls, outputs, graph.output.iter().map(declared).collect())))
    }

    /// Lists an operator as missing, along with all that its subgraphs lack.
    pub(super) fn refuse_operator(&mut self, name: &str, node: &Resolved<'a>, scope: &Scope<'a, '_>) -> Checked<()> {
        self.refuse(format!("the operator {name}"), node.place());
        for graph in node.attributes.iter().flat_map(|(_, value)| value.g.iter().chain(&value.graphs)) {
            self.add_subgraph(graph, scope.subgraph(scope.guard)?)?;
        }
        Ok(())
    }

    /// Returns its inputs and its outputs.
    fn add_subgraph(&mut self, graph: &'a proto::Graph, mut scope: Scope<'a, '_>) -> Checked<(Vec<Slot>, Vec<Slot>)> {
        // A function may get a subgraph as an attribute, and use it many times.
        self.count_inlined(0, graph.node.len())?;
        let mut inputs = Vec::new();
        for input in &graph.input {
            if graph.initializer.iter().all(|tensor| tensor.name != input.name) {
                let slot = self.new_slot();
                scope.define(&input.name, slot)?;
                inputs.push(slot);
            }
        }
        self.add_initializers(graph, &mut scope)?;
        Ok((inputs, self.add_body(graph, &mut scope)?))
    }
}

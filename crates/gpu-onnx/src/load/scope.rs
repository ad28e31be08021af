//! What the names in a graph, a branch or a function mean.

use std::collections::HashMap;

use super::{Attribute, Resolved, proto};
use crate::error::{Checked, ensure};
use crate::graph::Slot;

/// Branches and functions are loaded by recursion, and a function that calls itself would never end.
const MAX_DEPTH: usize = 64;

pub(super) struct Scope<'a, 'outer> {
    /// A function's input that its caller left out has no slot.
    names: HashMap<&'a str, Option<Slot>>,
    /// A subgraph sees the names around it, and a function does not.
    outer: Option<&'outer Scope<'a, 'outer>>,
    /// The attributes of the function that this is in. The first with a name counts.
    attributes: Vec<Attribute<'a>>,
    /// What its nodes' names start with, so that each call of a function can be told apart.
    prefix: String,
    depth: usize,
    /// The version of the standard operators.
    pub(super) opset: Option<i64>,
    /// As in [`crate::graph::Call`].
    pub(super) guard: Option<Slot>,
}

impl<'a> Scope<'a, '_> {
    pub(super) fn main(opset: Option<i64>) -> Self {
        let names = HashMap::new();
        Self { names, outer: None, attributes: Vec::new(), prefix: String::new(), depth: 0, opset, guard: None }
    }

    pub(super) fn subgraph(&self, guard: Option<Slot>) -> Checked<Scope<'a, '_>> {
        ensure!(self.depth < MAX_DEPTH, "a function calls itself, or branches and calls nest over {MAX_DEPTH} deep");
        Ok(Scope {
            names: HashMap::new(),
            outer: Some(self),
            attributes: self.attributes.clone(),
            prefix: self.prefix.clone(),
            depth: self.depth + 1,
            opset: self.opset,
            guard,
        })
    }

    /// The scope of a function's body, with its inputs and attributes bound to those of `call`.
    pub(super) fn function(&self, function: &'a proto::Function, call: Resolved<'a>) -> Checked<Scope<'a, '_>> {
        let inputs = call.inputs.into_iter().chain(std::iter::repeat(None));
        let defaults = function.attribute_proto.iter().map(|default| (&*default.name, default));
        Ok(Scope {
            names: function.input.iter().map(String::as_str).zip(inputs).collect(),
            outer: None,
            attributes: call.attributes.into_iter().chain(defaults).collect(),
            prefix: call.name + "/",
            opset: super::standard_opset(&function.opset_import).or(self.opset),
            ..self.subgraph(self.guard)?
        })
    }

    pub(super) fn define(&mut self, name: &'a str, slot: Slot) -> Checked<()> {
        ensure!(self.names.insert(name, Some(slot)).is_none(), "the tensor {name:?} is defined twice");
        Ok(())
    }

    fn binding(&self, name: &str) -> Option<Option<Slot>> {
        self.names.get(name).copied().or_else(|| self.outer?.binding(name))
    }

    pub(super) fn find(&self, name: &str) -> Option<Slot> {
        self.binding(name).flatten()
    }

    pub(super) fn output(&self, name: &str) -> Checked<Slot> {
        self.find(name).ok_or_else(|| format!("nothing makes the output {name:?}"))
    }

    pub(super) fn resolve(&self, node: &'a proto::Node) -> Checked<Resolved<'a>> {
        let own_name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
        let name = format!("{}{}", self.prefix, own_name.map_or("", String::as_str));
        let input = |input: &String| match self.binding(input) {
            _ if input.is_empty() => Ok(None),
            Some(slot) => Ok(slot),
            None => Err(format!("the node {name:?} takes {input:?}, which nothing makes, or only a cycle of nodes")),
        };
        let inputs = node.input.iter().map(input).collect::<Checked<_>>()?;
        // An attribute that refers to one which the caller left out is left out too.
        let attribute = |own: &'a proto::Attribute| match &*own.ref_attr_name {
            "" => Some((&*own.name, own)),
            referred => Some((&*own.name, self.attributes.iter().find(|given| given.0 == referred)?.1)),
        };
        let attributes = node.attribute.iter().filter_map(attribute).collect();
        Ok(Resolved { name, inputs, attributes, outputs: node.output.len() })
    }
}

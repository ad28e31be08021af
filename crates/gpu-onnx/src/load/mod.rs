//! Turns a file into a flat [`Graph`], and finds all in it that cannot be run.

mod nested;
mod scope;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use prost::Message;

use self::nested::FunctionId;
use self::scope::Scope;
use crate::error::{Checked, ensure};
use crate::format::{Attribute, Folder, proto};
use crate::graph::{Call, Graph, Slot};
use crate::interface::Interface;
use crate::ir::Constant;
use crate::ops::{self, Attributes};
use crate::{DataType, Dimension, Error, Port, Result};

/// The versions of the standard operators whose meaning has been checked.
const OLDEST_OPSET: i64 = 7;
const NEWEST_OPSET: i64 = 29;

pub(crate) fn model(bytes: Vec<u8>, path: Option<&Path>) -> Result<(Interface, Graph)> {
    let malformed = |problem: &str| Error::Malformed(format!("it is truncated, or is no ONNX file: {problem}"));
    let model =
        proto::Model::decode(prost::bytes::Bytes::from(bytes)).map_err(|cause| malformed(&cause.to_string()))?;
    let graph = model.graph.as_ref().ok_or_else(|| malformed("it has no graph"))?;
    if model.opset_import.is_empty() {
        return Err(malformed("it names no opset"));
    }

    let mut loader = Loader {
        folder: path.map(Folder::of).unwrap_or_default(),
        functions: model.functions.iter().map(|function| (FunctionId::of(function), function)).collect(),
        ..Loader::default()
    };
    let mut interface = loader.add_main_graph(graph, standard_opset(&model.opset_import)).map_err(Error::Malformed)?;
    interface.data_files = loader.folder.files_read.take().into_iter().collect();
    if loader.unsupported.is_empty() {
        return Ok((interface, loader.graph));
    }
    let describe = |(what, places): (String, Vec<String>)| match places.len() {
        1 => format!("{what}, in {}", places[0]),
        count => format!("{what}, in {} and {} more", places[0], count - 1),
    };
    Err(Error::Unsupported(loader.unsupported.into_iter().map(describe).collect()))
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

fn standard_opset(imports: &[proto::Opset]) -> Option<i64> {
    Some(imports.iter().find(|opset| is_standard(&opset.domain))?.version)
}

#[derive(Default)]
struct Loader<'a> {
    folder: Folder,
    functions: HashMap<FunctionId<'a>, &'a proto::Function>,
    graph: Graph,
    /// The bytes of the functions' bodies that have been inlined so far.
    inlined_bytes: usize,
    /// Each thing, with where it is.
    unsupported: BTreeMap<String, Vec<String>>,
}

/// A node whose inputs and attributes have been looked up.
struct Resolved<'a> {
    name: String,
    inputs: Vec<Option<Slot>>,
    attributes: Vec<Attribute<'a>>,
    outputs: usize,
}

impl Resolved<'_> {
    fn place(&self) -> String {
        format!("the node {:?}", self.name)
    }
}

impl<'a> Loader<'a> {
    fn refuse(&mut self, what: impl Into<String>, place: impl Into<String>) {
        self.unsupported.entry(what.into()).or_default().push(place.into());
    }

    fn add_main_graph(&mut self, graph: &'a proto::Graph, opset: Option<i64>) -> Checked<Interface> {
        let mut scope = Scope::main(opset);
        let mut interface = Interface::default();
        self.add_initializers(graph, &mut scope)?;
        for input in &graph.input {
            // An initializer with an input's name is that input's default.
            let default = scope.find(&input.name).and_then(|slot| Some((slot, self.graph.constants[slot].take()?)));
            if let Some((slot, value)) = default {
                interface.optional_inputs.push(port(input, value.data.tensor.data_type()));
                self.graph.defaults.push((slot, value));
            } else {
                let slot = self.graph.new_slot(None);
                // A default of a type that is not supported has no value, and is on the list already.
                if self.unsupported.is_empty() || scope.find(&input.name).is_none() {
                    scope.define(&input.name, slot)?;
                }
                let port = self.typed_port(input, "input");
                let is_bulky = port.data_type.is_float() && port.shape.as_ref().is_some_and(|axes| axes.len() > 1);
                self.graph.bulky_inputs.extend(is_bulky.then_some(slot));
                self.graph.inputs.push(slot);
                interface.inputs.push(port);
            }
        }
        self.graph.outputs = self.add_body(graph, &mut scope)?;
        ensure!(!graph.output.is_empty(), "it has no output");
        interface.outputs = graph.output.iter().map(|output| self.typed_port(output, "output")).collect();
        Ok(interface)
    }

    fn add_initializers(&mut self, graph: &'a proto::Graph, scope: &mut Scope<'a, '_>) -> Checked<()> {
        for tensor in &graph.initializer {
            let place = format!("the tensor {:?}", tensor.name);
            let data_type =
                crate::tensor::data_type_of(tensor.data_type.into()).map_err(|what| self.refuse(what, &place));
            let read = data_type.ok().map(|data_type| self.folder.tensor(tensor, data_type)).transpose();
            let value = read.map_err(|problem| format!("{place}: {problem}"))?;
            scope.define(&tensor.name, self.graph.new_slot(value.map(Constant::fixed)))?;
        }
        for tensor in graph.sparse_initializer.iter().filter_map(|sparse| sparse.values.as_ref()) {
            self.refuse("sparse tensors", format!("the tensor {:?}", tensor.name));
            scope.define(&tensor.name, self.graph.new_slot(None))?;
        }
        Ok(())
    }

    /// Adds a graph's nodes, and returns its outputs.
    fn add_body(&mut self, graph: &'a proto::Graph, scope: &mut Scope<'a, '_>) -> Checked<Vec<Slot>> {
        for node in &graph.node {
            self.add_node(node, scope)?;
        }
        graph.output.iter().map(|output| scope.output(&output.name)).collect()
    }

    fn typed_port(&mut self, info: &proto::ValueInfo, role: &str) -> Port {
        let tensor = tensor_type(info).ok_or_else(|| "a value that is no tensor".to_owned());
        let data_type = tensor.and_then(|tensor| crate::tensor::data_type_of(tensor.elem_type.into()));
        // Only the host has doubles, for the constants that exporters write.
        let data_type =
            data_type.and_then(|ty| if ty == DataType::F64 { Err(format!("the type {ty}")) } else { Ok(ty) });
        let data_type = data_type.map_err(|what| self.refuse(what, format!("the {role} {:?}", info.name)));
        port(info, data_type.unwrap_or(DataType::F32))
    }

    fn add_node(&mut self, node: &'a proto::Node, scope: &mut Scope<'a, '_>) -> Checked<()> {
        let resolved = scope.resolve(node)?;
        let outputs = match self.functions.get(&FunctionId::called_by(node)) {
            Some(function) => self.inline(function, resolved, scope)?,
            None if is_standard(&node.domain) && node.op_type == "If" => self.add_if(resolved, scope)?,
            None => self.add_operator(node, resolved, scope)?,
        };
        for (name, slot) in node.output.iter().zip(outputs).filter(|(name, _)| !name.is_empty()) {
            scope.define(name, slot)?;
        }
        Ok(())
    }

    /// Returns the slots of the node's outputs.
    fn add_operator(
        &mut self,
        node: &proto::Node,
        resolved: Resolved<'a>,
        scope: &Scope<'a, '_>,
    ) -> Checked<Vec<Slot>> {
        let place = resolved.place();
        let slots = self.graph.new_slots(resolved.outputs);
        let op_type = node.op_type.escape_debug().to_string();
        if !is_standard(&node.domain) {
            self.refuse_operator(&format!("{}.{op_type}", node.domain.escape_debug()), &resolved, scope)?;
            return Ok(slots);
        }
        let opset = scope.opset.ok_or_else(|| format!("{place} is a standard operator, and no opset is named"))?;
        let is_known_opset = (OLDEST_OPSET..=NEWEST_OPSET).contains(&opset);
        let mut attributes = Attributes::new(resolved.attributes.clone(), opset, slots.len(), &self.folder);
        let operator = ops::find(&op_type, &mut attributes);
        let refused = attributes.finish();
        if !is_known_opset {
            self.refuse(format!("opset {opset}, which is not among {OLDEST_OPSET} to {NEWEST_OPSET}"), &place);
        }
        let Some(operator) = operator else {
            self.refuse_operator(&op_type, &resolved, scope)?;
            return Ok(slots);
        };
        if !is_known_opset {
            return Ok(slots);
        }

        let outputs: Vec<_> =
            node.output.iter().zip(&slots).map(|(name, &slot)| (!name.is_empty()).then_some(slot)).collect();
        let mut refused = refused.map_err(|problem| format!("{place}: {problem}"))?;
        let unmade = outputs.iter().enumerate().skip(operator.outputs).filter(|(_, slot)| slot.is_some());
        refused.extend(unmade.map(|(index, _)| format!("output {index}")));
        let Resolved { name, inputs, .. } = resolved;
        if refused.is_empty() {
            let given = inputs.iter().take_while(|slot| slot.is_some()).count();
            let (least, most) = operator.inputs.clone().into_inner();
            ensure!(given >= least, "{place} has {given} inputs, and {op_type} needs {least}");
            ensure!(inputs.len() <= most, "{place} has {} inputs, too many for {op_type}", inputs.len());
        }
        for what in refused {
            self.refuse(format!("{op_type} with {what}"), &place);
        }
        self.graph.calls.push(Call { name, op_type, operator, inputs, outputs, guard: scope.guard });
        Ok(slots)
    }
}

fn tensor_type(info: &proto::ValueInfo) -> Option<&proto::TensorType> {
    info.of_type.as_ref()?.tensor_type.as_ref()
}

fn port(info: &proto::ValueInfo, data_type: DataType) -> Port {
    let dimension = |dimension: &proto::Dimension| match dimension.dim_value.map(usize::try_from) {
        Some(Ok(size)) => Dimension::Fixed(size),
        _ if dimension.dim_param.is_empty() => Dimension::Any,
        _ => Dimension::Named(dimension.dim_param.clone()),
    };
    let shape = tensor_type(info).and_then(|tensor| tensor.shape.as_ref());
    Port { name: info.name.clone(), data_type, shape: shape.map(|shape| shape.dim.iter().map(dimension).collect()) }
}

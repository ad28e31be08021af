//! Turns a file into a flat [`Graph`], and finds all in it that cannot be run.

mod nested;
mod scope;
mod sort;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use prost::Message;
use prost::bytes::Bytes;

use self::nested::FunctionId;
use self::scope::Scope;
use crate::error::{Checked, ensure};
use crate::format::{Attribute, Folder, Mapping, proto};
use crate::graph::{Call, Graph, Slot};
use crate::interface::Interface;
use crate::ir::Constant;
use crate::ops::{self, Attributes, Operator};
use crate::{CustomOperator, DataType, Dimension, Error, Port, Result};

/// The versions of the standard operators whose meaning has been checked.
const OLDEST_OPSET: i64 = 7;
const NEWEST_OPSET: i64 = 29;

/// A model's bytes, and where they are from.
pub(crate) struct File<'a> {
    pub(crate) bytes: Bytes,
    pub(crate) path: Option<&'a Path>,
    pub(crate) mapping: Option<Arc<Mapping>>,
}

pub(crate) struct Loaded {
    pub(crate) interface: Interface,
    pub(crate) graph: Graph,
    pub(crate) files: Vec<Arc<Mapping>>,
}

pub(crate) fn model(file: File<'_>, custom: &[CustomOperator]) -> Result<Loaded> {
    let malformed = |problem: &str| Error::Malformed(format!("it is truncated, or is no ONNX file: {problem}"));
    let model = proto::Model::decode(file.bytes).map_err(|cause| malformed(&cause.to_string()))?;
    let graph = model.graph.as_ref().ok_or_else(|| malformed("it has no graph"))?;
    if model.opset_import.is_empty() {
        return Err(malformed("it names no opset"));
    }

    let mut loader = Loader {
        folder: file.path.map(|path| Folder::of(path, file.mapping)).unwrap_or_default(),
        custom,
        functions: model.functions.iter().map(|function| (FunctionId::of(function), function)).collect(),
        ..Loader::default()
    };
    let mut interface = loader.add_main_graph(graph, standard_opset(&model.opset_import)).map_err(Error::Malformed)?;
    let data_files = loader.folder.data_files.take();
    interface.data_files = data_files.keys().cloned().collect();
    if loader.unsupported.is_empty() {
        let files = data_files.into_values().chain(loader.folder.model).collect();
        return Ok(Loaded { interface, graph: loader.graph, files });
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
    custom: &'a [CustomOperator],
    graph: Graph,
    slots: usize,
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

    fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    fn new_slots(&mut self, count: usize) -> Vec<Slot> {
        (0..count).map(|_| self.new_slot()).collect()
    }

    fn add_main_graph(&mut self, graph: &'a proto::Graph, opset: Option<i64>) -> Checked<Interface> {
        let mut scope = Scope::main(opset);
        let mut interface = Interface::default();
        self.add_initializers(graph, &mut scope)?;
        for input in &graph.input {
            // An initializer with an input's name is that input's default.
            let default = scope.find(&input.name).and_then(|slot| Some((slot, self.graph.constants.remove(&slot)?)));
            if let Some((slot, value)) = default {
                interface.optional_inputs.push(port(input, value.data_type()));
                self.graph.defaults.push((slot, value));
            } else {
                let slot = self.new_slot();
                // A default of a type that is not supported has no value, and is on the list already.
                if self.unsupported.is_empty() || scope.find(&input.name).is_none() {
                    scope.define(&input.name, slot)?;
                }
                let port = self.typed_port(input, "input");
                let is_bulky = port.shape.as_ref().is_some_and(|axes| axes.len() > 1);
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
            let slot = self.new_slot();
            scope.define(&tensor.name, slot)?;
            if let Err(what) = Folder::data_type(tensor) {
                self.refuse(what, place);
                continue;
            }
            let stored = self.folder.tensor(tensor).map_err(|problem| format!("{place}: {problem}"))?;
            self.graph.constants.insert(slot, Constant::stored(stored));
        }
        for tensor in graph.sparse_initializer.iter().filter_map(|sparse| sparse.values.as_ref()) {
            self.refuse("sparse tensors", format!("the tensor {:?}", tensor.name));
            scope.define(&tensor.name, self.new_slot())?;
        }
        Ok(())
    }

    /// Adds a graph's nodes, and returns its outputs.
    fn add_body(&mut self, graph: &'a proto::Graph, scope: &mut Scope<'a, '_>) -> Checked<Vec<Slot>> {
        for node in sort::sorted(&graph.node) {
            self.add_node(node, scope)?;
        }
        graph.output.iter().map(|output| scope.output(&output.name)).collect()
    }

    fn typed_port(&mut self, info: &proto::ValueInfo, role: &str) -> Port {
        let tensor = tensor_type(info).ok_or_else(|| "a value that is no tensor or sequence".to_owned());
        let data_type = tensor.and_then(|tensor| crate::tensor::data_type_of(tensor.elem_type.into()));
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
        let slots = self.new_slots(resolved.outputs);
        let mut op_type = node.op_type.escape_debug().to_string();
        if !is_standard(&node.domain) {
            op_type = format!("{}.{op_type}", node.domain.escape_debug());
        }
        let opset = match scope.opset {
            _ if !is_standard(&node.domain) => NEWEST_OPSET,
            Some(opset) => opset,
            None => return Err(format!("{place} is a standard operator, and no opset is named")),
        };
        let is_known_opset = (OLDEST_OPSET..=NEWEST_OPSET).contains(&opset);
        let mut attributes = Attributes::new(resolved.attributes.clone(), opset, slots.len(), &self.folder);
        attributes.place = slots.first().copied().unwrap_or(0);
        attributes.given[0] = resolved.inputs.iter().map(Option::is_some).collect();
        attributes.given[1] = node.output.iter().map(|name| !name.is_empty()).collect();
        let operator = self.find_operator(node, &mut attributes);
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

        let body = operator.has_body().then(|| self.add_loop_body(&resolved, scope)).transpose()?;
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
        self.add_call(Call { name, op_type, operator, inputs, outputs, guard: scope.guard, body });
        Ok(slots)
    }

    fn find_operator(&self, node: &proto::Node, attributes: &mut Attributes<'_>) -> Option<Operator> {
        let is_named = |custom: &&CustomOperator| {
            let is_in_domain =
                custom.0.domain == node.domain || (is_standard(&custom.0.domain) && is_standard(&node.domain));
            is_in_domain && custom.0.name == node.op_type
        };
        match self.custom.iter().find(is_named) {
            Some(custom) => Some(ops::custom::operator(custom, attributes)),
            None if is_standard(&node.domain) => ops::find(&node.op_type, attributes),
            None if node.domain == "com.microsoft" => ops::microsoft::find(&node.op_type, attributes),
            None => None,
        }
    }

    /// An operator whose results' shapes depend on its inputs' values becomes two calls.
    fn add_call(&mut self, mut call: Call) {
        if let Some(first) = call.operator.first.take() {
            let measures = Vec::from_iter(self.new_slots(first.outputs).into_iter().map(Some));
            self.graph.calls.push(Call { operator: *first, outputs: measures.clone(), ..call.clone() });
            call.inputs.splice(..0, measures);
        }
        self.graph.calls.push(call);
    }
}

fn tensor_type(info: &proto::ValueInfo) -> Option<&proto::TensorType> {
    let of_type = info.of_type.as_ref()?;
    let element = of_type.sequence_type.as_ref().and_then(|sequence| sequence.elem_type.as_ref());
    element.unwrap_or(of_type).tensor_type.as_ref()
}

fn port(info: &proto::ValueInfo, data_type: DataType) -> Port {
    let dimension = |dimension: &proto::Dimension| match dimension.dim_value.map(usize::try_from) {
        Some(Ok(size)) => Dimension::Fixed(size),
        _ if dimension.dim_param.is_empty() => Dimension::Any,
        _ => Dimension::Named(dimension.dim_param.clone()),
    };
    let shape = tensor_type(info).and_then(|tensor| tensor.shape.as_ref());
    Port {
        name: info.name.clone(),
        data_type,
        shape: shape.map(|shape| shape.dim.iter().map(dimension).collect()),
        is_sequence: info.of_type.as_ref().is_some_and(|of_type| of_type.sequence_type.is_some()),
    }
}

//! Turns a file into a [`Network`], and finds all in it that cannot be run.

pub(crate) mod proto;
mod weights;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use prost::Message;

pub(crate) use self::weights::Folder;
use crate::error::{Checked, ensure};
use crate::ir::Constant;
use crate::model::{Call, Network, Slot};
use crate::ops::{self, Attributes, Hosting};
use crate::{DataType, Dimension, Error, Port, Result};

/// The newest version of the standard operators whose meaning has been checked.
const NEWEST_OPSET: i64 = 29;

pub(crate) fn network(bytes: Vec<u8>, path: Option<&Path>) -> Result<Network> {
    let malformed = |problem: &str| Error::Malformed(format!("it is truncated, or is no ONNX file: {problem}"));
    let model =
        proto::Model::decode(prost::bytes::Bytes::from(bytes)).map_err(|cause| malformed(&cause.to_string()))?;
    let graph = model.graph.ok_or_else(|| malformed("it has no graph"))?;
    let opset = model.opset_import.iter().find(|opset| is_standard(&opset.domain)).or(model.opset_import.first());
    let opset = opset.ok_or_else(|| malformed("it names no opset"))?.version;

    let mut loader = Loader { folder: path.map(Folder::of).unwrap_or_default(), opset, ..Loader::default() };
    loader.add_graph(graph).map_err(Error::Malformed)?;
    loader.network.data_files = loader.folder.files_read.take().into_iter().collect();
    if loader.unsupported.is_empty() {
        loader.network.fold_constants()?;
        loader.find_host_inputs();
    }
    let describe = |(what, places): (String, Vec<String>)| match places.len() {
        1 => format!("{what}, in {}", places[0]),
        count => format!("{what}, in {} and {} more", places[0], count - 1),
    };
    match loader.unsupported.is_empty() {
        true => Ok(loader.network),
        false => Err(Error::Unsupported(loader.unsupported.into_iter().map(describe).collect())),
    }
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

#[derive(Default)]
struct Loader {
    folder: Folder,
    opset: i64,
    network: Network,
    slots: HashMap<String, Slot>,
    /// Each thing, with where it is.
    unsupported: BTreeMap<String, Vec<String>>,
}

impl Loader {
    fn refuse(&mut self, what: impl Into<String>, place: impl Into<String>) {
        self.unsupported.entry(what.into()).or_default().push(place.into());
    }

    fn define(&mut self, name: &str, constant: Option<Constant>) -> Checked<Slot> {
        let slot = self.network.constants.len();
        ensure!(self.slots.insert(name.to_owned(), slot).is_none(), "the tensor {name:?} is defined twice");
        self.network.constants.push(constant);
        Ok(slot)
    }

    fn add_graph(&mut self, graph: proto::Graph) -> Checked<()> {
        if self.opset > NEWEST_OPSET {
            self.refuse(format!("opset {}, which is newer than {NEWEST_OPSET}", self.opset), "the model");
        }
        if !graph.sparse_initializer.is_empty() {
            self.refuse("sparse tensors", "the initializers");
            return Ok(());
        }
        for tensor in graph.initializer {
            let place = format!("the tensor {:?}", tensor.name);
            let data_type = DataType::from_code(tensor.data_type.into()).map_err(|what| self.refuse(what, &place));
            let read = data_type.ok().map(|data_type| self.folder.tensor(&tensor, data_type)).transpose();
            self.define(&tensor.name, read.map_err(|problem| format!("{place}: {problem}"))?.map(Constant::fixed))?;
        }
        // Older models list their weights as inputs too.
        let weights = self.network.constants.len();
        for input in &graph.input {
            if self.slots.get(&input.name).is_none_or(|&slot| slot >= weights) {
                let (slot, port) = (self.define(&input.name, None)?, self.port(input, "input"));
                self.network.input_slots.push(slot);
                self.network.inputs.push(port);
            }
        }
        for node in graph.node {
            self.add_node(node)?;
        }
        ensure!(!graph.output.is_empty(), "it has no output");
        for output in &graph.output {
            let slot =
                *self.slots.get(&output.name).ok_or_else(|| format!("nothing makes the output {:?}", output.name))?;
            let port = self.port(output, "output");
            self.network.output_slots.push(slot);
            self.network.outputs.push(port);
        }
        Ok(())
    }

    fn port(&mut self, info: &proto::ValueInfo, role: &str) -> Port {
        let tensor = info.of_type.as_ref().and_then(|of_type| of_type.tensor_type.as_ref());
        let data_type = tensor.ok_or_else(|| "a value that is no tensor".to_owned());
        let data_type = data_type.and_then(|tensor| DataType::from_code(tensor.elem_type.into()));
        let data_type = data_type.map_err(|what| self.refuse(what, format!("the {role} {:?}", info.name)));
        let dimension = |dimension: &proto::Dimension| match dimension.dim_value.map(usize::try_from) {
            Some(Ok(size)) => Dimension::Fixed(size),
            _ if dimension.dim_param.is_empty() => Dimension::Any,
            _ => Dimension::Named(dimension.dim_param.clone()),
        };
        let shape =
            tensor.and_then(|tensor| tensor.shape.as_ref()).map(|shape| shape.dim.iter().map(dimension).collect());
        Port { name: info.name.clone(), data_type: data_type.unwrap_or(DataType::F32), shape }
    }

    fn add_node(&mut self, node: proto::Node) -> Checked<()> {
        let name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
        let name = name.cloned().unwrap_or_default();
        let place = format!("the node {name:?}");
        let input = |name: &String| match self.slots.get(name) {
            None if !name.is_empty() => Err(format!("{place} takes {name:?}, which nothing before it makes")),
            slot => Ok(slot.copied()),
        };
        let inputs = node.input.iter().map(input).collect::<Checked<Vec<_>>>()?;
        let outputs = node.output.iter().map(|name| (!name.is_empty()).then(|| self.define(name, None)).transpose());
        let outputs = outputs.collect::<Checked<Vec<_>>>()?;

        let mut attributes = Attributes::new(node.attribute, self.opset, outputs.len(), &self.folder);
        let op_type = node.op_type.escape_debug().to_string();
        let Some(operator) = is_standard(&node.domain).then(|| ops::find(&op_type, &mut attributes)).flatten() else {
            let domain =
                if is_standard(&node.domain) { String::new() } else { format!("{}.", node.domain.escape_debug()) };
            self.refuse(format!("the operator {domain}{op_type}"), place);
            return Ok(());
        };
        let mut refused = attributes.finish().map_err(|problem| format!("{place}: {problem}"))?;
        let unmade = outputs.iter().enumerate().skip(operator.outputs).filter(|(_, slot)| slot.is_some());
        refused.extend(unmade.map(|(index, _)| format!("output {index}")));
        if refused.is_empty() {
            let (given, required) = (inputs.iter().take_while(|slot| slot.is_some()).count(), *operator.inputs.start());
            ensure!(given >= required, "{place} has {given} inputs, and {op_type} needs {required}");
            ensure!(
                inputs.len() <= *operator.inputs.end(),
                "{place} has {} inputs, too many for {op_type}",
                inputs.len()
            );
        }
        refused.into_iter().for_each(|what| self.refuse(format!("{op_type} with {what}"), &place));
        self.network.calls.push(Call { name, op_type, operator, inputs, outputs });
        Ok(())
    }

    /// Follows each value that decides a shape back to the inputs that it depends on.
    fn find_host_inputs(&mut self) {
        let (mut is_needed, mut refused) = (vec![false; self.network.constants.len()], Vec::new());
        for call in self.network.calls.iter().rev() {
            let is_wanted = call.outputs.iter().flatten().any(|&slot| is_needed[slot]);
            if is_wanted && call.operator.hosting == Hosting::Never {
                refused.push((format!("a shape that depends on the result of {}", call.op_type), call.name.clone()));
            }
            for (index, slot) in call.inputs.iter().enumerate() {
                let is_read = is_wanted && matches!(call.operator.hosting, Hosting::FromFirst(count) if index < count);
                slot.inspect(|&slot| is_needed[slot] |= is_read || call.operator.host_inputs.contains(&index));
            }
        }
        self.network.is_host_input = self.network.input_slots.iter().map(|&slot| is_needed[slot]).collect();
        refused.into_iter().for_each(|(what, name)| self.refuse(what, format!("the node {name:?}")));
    }
}

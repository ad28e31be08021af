//! A loaded model, which needs no device.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_algo::strided::Target;
use gpu_core::internal::io_error;
use gpu_core::{Backend, Manifest};

use crate::format::Mapping;
use crate::graph::Graph;
use crate::interface::{Interface, Port};
use crate::listing::{self, Sketch};
use crate::load::{self, File};
use crate::network::{Network, Origin};
use crate::{CustomOperator, Result, Tensor, Value};

/// An ONNX model whose operators can all be run. Clones share the weights.
#[derive(Clone)]
pub struct Model(Arc<Loaded>);

struct Loaded {
    interface: Interface,
    /// The files that its weights lie in.
    files: Vec<Arc<Mapping>>,
    /// The graph with its optional inputs left open.
    graph: Graph,
    /// For runs that give no optional input. Their defaults are folded and packed like any other weights.
    with_defaults: Arc<Network>,
}

/// A run's input, and where the sizes of its axes come from.
type Input = (Value, Vec<Origin>);

impl Model {
    /// Reads an `.onnx` file, and any external data, which has to be in its folder.
    ///
    /// The weights stay in their files until a session uploads them, so those must not be written to meanwhile. They
    /// may be replaced or removed.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &[])
    }

    /// Does the same for a model that may have these operators too.
    pub fn load_with(path: impl AsRef<Path>, operators: &[CustomOperator]) -> Result<Self> {
        let path = path.as_ref();
        let failed = |cause| io_error(path, cause);
        // A pipe cannot be mapped.
        let mapping = path.is_file().then(|| Mapping::open(path)).transpose().map_err(failed)?;
        let bytes = match &mapping {
            Some(mapping) => mapping.bytes(),
            None => std::fs::read(path).map_err(failed)?.into(),
        };
        Self::new(File { bytes, path: Some(path), mapping }, operators)
    }

    /// Reads a model that has no external data.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::from_bytes_with(bytes, &[])
    }

    /// Does the same for a model that may have these operators too.
    pub fn from_bytes_with(bytes: impl Into<Vec<u8>>, operators: &[CustomOperator]) -> Result<Self> {
        Self::new(File { bytes: bytes.into().into(), path: None, mapping: None }, operators)
    }

    fn new(file: File<'_>, operators: &[CustomOperator]) -> Result<Self> {
        let load::Loaded { interface, mut graph, files } = load::model(file, operators)?;
        graph.fold_constants()?;
        let with_defaults = Arc::new(Network::new(graph.clone(), vec![false; graph.defaults.len()])?);
        for file in &files {
            file.release(&file.bytes());
        }
        Ok(Self(Arc::new(Loaded { interface, files, graph, with_defaults })))
    }

    /// What a run takes.
    pub fn inputs(&self) -> &[Port] {
        &self.0.interface.inputs
    }

    /// What a run may take too: inputs that the model has an initializer for, which is their default.
    pub fn optional_inputs(&self) -> &[Port] {
        &self.0.interface.optional_inputs
    }

    /// What a run gives, in this order.
    pub fn outputs(&self) -> &[Port] {
        &self.0.interface.outputs
    }

    /// The files that its external data was read from.
    pub fn data_files(&self) -> &[PathBuf] {
        &self.0.interface.data_files
    }

    /// Adds the kernels that a run with these inputs takes on a backend, for `gpu_static::Seal::manifest`.
    ///
    /// This needs no device. The inputs may be [zeros](Tensor::zeros) unless their values decide a shape, and
    /// the same kernels serve inputs of other sizes. It lists only the branches that these inputs take, and it is an
    /// error if the model has a loop or a sequence, or a shape or a branch that depends on a kernel's result.
    pub fn list_kernels(&self, backend: Backend, inputs: &[(&str, &Tensor)], manifest: &mut Manifest) -> Result<()> {
        self.check_files()?;
        let inputs = Vec::from_iter(inputs.iter().map(|&(name, tensor)| (name, Value::Host(tensor.clone()))));
        let (network, inputs) = self.start(&Vec::from_iter(inputs.iter().map(|(name, value)| (*name, value))), [])?;
        let sketch =
            |(value, origins)| if let Value::Host(tensor) = value { Some(Sketch::of(tensor, origins)) } else { None };
        let target = Target::of(gpu_core::Capabilities::of(backend));
        listing::list_kernels(&network, inputs.into_iter().filter_map(sketch).collect(), target, manifest)
    }

    /// Checks a run's inputs, and puts them in the order of its network's. That is one of those `at_hand`, if one is
    /// for the same optional inputs.
    pub(crate) fn start<'n>(
        &'n self,
        given: &[(&str, &Value)],
        at_hand: impl IntoIterator<Item = &'n Arc<Network>>,
    ) -> Result<(Arc<Network>, Vec<Input>)> {
        let Loaded { interface, graph, with_defaults, .. } = &*self.0;
        let arranged = interface.arrange(given)?;
        let is_overridden: Vec<_> = arranged[interface.inputs.len()..].iter().map(Option::is_some).collect();
        let found = [with_defaults].into_iter().chain(at_hand).find(|network| network.is_overridden == is_overridden);
        let network = match found {
            Some(network) => network.clone(),
            None => {
                self.check_files()?;
                Arc::new(Network::new(graph.clone(), is_overridden)?)
            }
        };
        let ports = interface.inputs.iter().chain(&interface.optional_inputs);
        let inputs =
            arranged.into_iter().zip(ports).filter_map(|(value, port)| Some((value?.clone(), Origin::of_port(port))));
        Ok((network, inputs.collect()))
    }

    /// Comes before anything that reads weights.
    pub(crate) fn check_files(&self) -> Result<()> {
        self.0.files.iter().try_for_each(|file| file.check())
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("inputs", &self.inputs()).field("outputs", &self.outputs()).finish()
    }
}

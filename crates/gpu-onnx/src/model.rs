//! A loaded model, which needs no device.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_algo::strided::Target;
use gpu_core::internal::io_error;
use gpu_core::{Backend, Manifest};

use crate::graph::Graph;
use crate::interface::{Interface, Port};
use crate::network::Network;
use crate::run::Run;
use crate::{Result, Tensor, load};

/// An ONNX model whose operators can all be run. Clones share the weights.
#[derive(Clone)]
pub struct Model(Arc<Loaded>);

struct Loaded {
    interface: Interface,
    /// The graph with its optional inputs left open.
    graph: Graph,
    /// For runs that give no optional input. Their defaults are folded and packed like any other weights.
    with_defaults: Arc<Network>,
}

impl Model {
    /// Reads an `.onnx` file, and any external data, which has to be in its folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| io_error(path, cause))?;
        Self::new(bytes, Some(path))
    }

    /// Reads a model that has no external data.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::new(bytes.into(), None)
    }

    fn new(bytes: Vec<u8>, path: Option<&Path>) -> Result<Self> {
        let (interface, mut graph) = load::model(bytes, path)?;
        graph.fold_constants()?;
        let with_defaults = Arc::new(Network::new(graph.clone(), vec![false; graph.defaults.len()])?);
        Ok(Self(Arc::new(Loaded { interface, graph, with_defaults })))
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
    /// error if a shape or a branch depends on a kernel's result.
    pub fn list_kernels(&self, backend: Backend, inputs: &[(&str, &Tensor)], manifest: &mut Manifest) -> Result<()> {
        let run = self.start(inputs, [])?;
        if let Some(second) = run.network.stages.get(1) {
            let call = &run.network.graph.calls[second.calls.start];
            let problem = "its shape or branch depends on a kernel's result, so the model's kernels cannot be listed \
                           with no device; record a run instead";
            return Err(call.error(problem.to_owned()));
        }
        let (program, _) = run.network.plan(0, &run.inputs_of(0), Target::of(gpu_core::Capabilities::of(backend)))?;
        for step in program.steps {
            step.launch.kernel.add_to(manifest);
            if let Some(alternative) = &step.launch.alternative {
                alternative.add_to(manifest);
            }
        }
        Ok(())
    }

    /// Checks a run's inputs. Its network is one of those `at_hand`, if one is for the same optional inputs.
    pub(crate) fn start<'a, 'n>(
        &'n self,
        given: &[(&str, &'a Tensor)],
        at_hand: impl IntoIterator<Item = &'n Arc<Network>>,
    ) -> Result<Run<'a>> {
        let Loaded { interface, graph, with_defaults } = &*self.0;
        let arranged = interface.arrange(given)?;
        let is_overridden: Vec<_> = arranged[interface.inputs.len()..].iter().map(Option::is_some).collect();
        let found = [with_defaults].into_iter().chain(at_hand).find(|network| network.is_overridden == is_overridden);
        let network = match found {
            Some(network) => network.clone(),
            None => Arc::new(Network::new(graph.clone(), is_overridden)?),
        };
        Ok(Run::new(network, arranged.into_iter().flatten()))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("inputs", &self.inputs()).field("outputs", &self.outputs()).finish()
    }
}

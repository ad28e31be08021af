//! Operators that a user writes as CUDA kernels.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use gpu_core::{Launch, Source};

use crate::DataType;

/// An operator that is a CUDA kernel, for [`Model::load_with`](crate::Model::load_with).
///
/// The kernel takes a pointer to each input, a pointer to each output, and then the [arguments](Invocation::argument).
/// All tensors are in row-major order.
///
/// ```
/// use gpu_core::Launch;
/// use gpu_onnx::{CustomOperator, Invocation};
///
/// let source = "__global__ void scale(const float* x, float* y, float factor, int n) {
///     int i = blockIdx.x * blockDim.x + threadIdx.x;
///     if (i < n) y[i] = factor * x[i];
/// }";
/// // SAFETY: the rule accepts only one tensor of floats, and the kernel stays below its length.
/// let scale = unsafe {
///     CustomOperator::new("my.domain", "Scale", source, "scale", |node| {
///         let [(gpu_onnx::DataType::F32, shape)] = node.inputs() else { return Err("it takes one float32".into()) };
///         let len = shape.iter().product::<usize>();
///         let invocation = Invocation::new(Launch::new(len.div_ceil(256) as u32, 256));
///         let factor = node.float("factor").unwrap_or(1.0);
///         Ok(invocation.output(gpu_onnx::DataType::F32, shape).argument(factor).argument(len as i32))
///     })
/// };
/// ```
#[derive(Clone)]
pub struct CustomOperator(pub(crate) Arc<Definition>);

pub(crate) struct Definition {
    pub(crate) domain: String,
    pub(crate) name: String,
    pub(crate) source: Source,
    pub(crate) entry: String,
    pub(crate) rule: Box<Rule>,
}

type Rule = dyn Fn(&CustomNode) -> Result<Invocation, String> + Send + Sync;

/// What the rule of a [`CustomOperator`] knows of a node.
#[derive(Debug, Clone, Default)]
pub struct CustomNode {
    pub(crate) inputs: Vec<(DataType, Vec<usize>)>,
    pub(crate) floats: BTreeMap<String, Vec<f32>>,
    pub(crate) integers: BTreeMap<String, Vec<i64>>,
    pub(crate) texts: BTreeMap<String, String>,
}

/// How the kernel of a [`CustomOperator`] is launched for a node, and what it makes.
#[derive(Debug, Clone)]
pub struct Invocation {
    pub(crate) launch: Launch,
    pub(crate) outputs: Vec<(DataType, Vec<usize>)>,
    pub(crate) arguments: Vec<Vec<u8>>,
}

/// A node of a custom operator, for one set of shapes.
pub(crate) struct Planned {
    pub(crate) definition: Arc<Definition>,
    pub(crate) invocation: Invocation,
}

impl CustomOperator {
    /// The operator `name` of `domain`, which runs the kernel `entry`. It takes the place of a built-in one.
    ///
    /// `rule` is called for each node and each set of input shapes. An error from it ends the run, and names the node.
    ///
    /// # Safety
    /// The source is trusted, as for `Gpu::compile`. With the launch and the arguments that `rule` gives, the kernel
    /// stays inside its tensors whatever they hold, and writes all of each output and nothing else.
    pub unsafe fn new(
        domain: &str,
        name: &str,
        source: impl Into<Source>,
        entry: &str,
        rule: impl Fn(&CustomNode) -> Result<Invocation, String> + Send + Sync + 'static,
    ) -> Self {
        let [domain, name, entry] = [domain, name, entry].map(str::to_owned);
        Self(Arc::new(Definition { domain, name, source: source.into(), entry, rule: Box::new(rule) }))
    }
}

impl CustomNode {
    /// The type and the shape of each input.
    pub fn inputs(&self) -> &[(DataType, Vec<usize>)] {
        &self.inputs
    }

    /// An attribute that is a float.
    pub fn float(&self, name: &str) -> Option<f32> {
        self.floats(name)?.first().copied()
    }

    /// An attribute that is a list of floats.
    pub fn floats(&self, name: &str) -> Option<&[f32]> {
        self.floats.get(name).map(Vec::as_slice)
    }

    /// An attribute that is an integer.
    pub fn integer(&self, name: &str) -> Option<i64> {
        self.integers(name)?.first().copied()
    }

    /// An attribute that is a list of integers.
    pub fn integers(&self, name: &str) -> Option<&[i64]> {
        self.integers.get(name).map(Vec::as_slice)
    }

    /// An attribute that is a string.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.texts.get(name).map(String::as_str)
    }
}

impl Invocation {
    /// With no outputs or arguments yet.
    pub fn new(launch: Launch) -> Self {
        Self { launch, outputs: Vec::new(), arguments: Vec::new() }
    }

    /// Adds the node's next output.
    #[must_use]
    pub fn output(mut self, data_type: DataType, shape: &[usize]) -> Self {
        self.outputs.push((data_type, shape.to_vec()));
        self
    }

    /// Adds the kernel's next argument after its pointers.
    #[must_use]
    pub fn argument(mut self, value: impl bytemuck::Pod) -> Self {
        self.arguments.push(bytemuck::bytes_of(&value).to_vec());
        self
    }
}

impl fmt::Debug for CustomOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CustomOperator({}.{})", self.0.domain, self.0.name)
    }
}

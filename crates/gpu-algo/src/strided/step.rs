//! A planned operation, and its launch at one run's sizes.

use std::cell::RefCell;
use std::sync::Arc;

use gpu_core::internal::{self, BytesInput};
use gpu_core::{Dim3, GpuBuffer, Graph, KernelArg, Launch, Manifest, Source};

use super::{Fault, Layout, Planned, Size, Strides, Target, Values};

/// WebGPU compiles another shader for a grid that is over 65,535 wide, so a wider one is folded into rows.
const GRID_WIDTH: usize = 1 << 15;

/// A kernel for one kind of device. Its text has only this crate's own words and numbers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub(super) instance: crate::kernel::Kernel,
    pub(super) target: Target,
    pub(super) has_doubles: bool,
}

impl Kernel {
    /// What it is compiled from.
    pub fn source(&self) -> Source {
        // Otherwise only a power of mixed types uses a double, and a device that has none may round it.
        self.instance.source(self.target.tuning()).doubles_as_floats(!self.has_doubles)
    }

    /// Its name in that source.
    pub fn entry(&self) -> String {
        self.instance.entry()
    }

    /// Its launch with this grid.
    pub fn shape(&self, grid: impl Into<Dim3>) -> Launch {
        self.instance.shape(grid, self.target.tuning())
    }

    /// Adds it to a list of kernels to seal.
    pub fn add_to(&self, manifest: &mut Manifest) {
        self.instance.add_to(manifest, self.source(), self.target.tuning());
    }
}

/// One launch, for all the sizes that its trace accepts.
#[derive(Clone)]
pub struct Step {
    /// The kernels that it may launch, depending on the sizes. All take the same arguments.
    pub kernels: Vec<Kernel>,
    /// The caller's number for each buffer. It writes the first, which overlaps none of the others.
    pub buffers: Vec<usize>,
    /// What each of its flags means, once it has set that.
    pub faults: Vec<Fault>,
    pub(super) binder: Arc<Binder>,
}

pub(super) type Binder = dyn Fn(&Reader<'_>) -> Planned<Arguments> + Send + Sync;

/// What a family works out from the sizes.
#[derive(Default)]
pub(super) struct Arguments {
    /// An index into the step's kernels.
    pub(super) kernel: usize,
    pub(super) blocks: usize,
    /// The structs that come before the buffers.
    pub(super) values: Vec<Vec<u32>>,
}

/// Looks sizes up, and notes which.
pub(super) struct Reader<'a> {
    values: &'a Values,
    read: RefCell<Vec<Size>>,
}

/// A step at one run's sizes. It stays inside its buffers if each has the elements that its
/// [`Operand`](super::Operand) says.
#[derive(Clone)]
pub struct Bound {
    /// Which of the step's kernels is launched.
    pub kernel: usize,
    /// Its grid and block.
    pub launch: Launch,
    /// Whether these sizes leave it nothing to do, so that it must not be launched.
    pub is_idle: bool,
    values: Vec<BytesInput>,
    /// The sizes that it was worked out from, with their values then.
    read: Vec<Size>,
}

impl Step {
    /// Works out the launch and its arguments, and checks that it stays inside its buffers.
    pub fn bind(&self, values: &Values) -> Planned<Bound> {
        let reader = Reader { values, read: RefCell::default() };
        let Arguments { kernel, blocks, values } = (self.binder)(&reader)?;
        let grid = (blocks.clamp(1, GRID_WIDTH) as u32, blocks.div_ceil(GRID_WIDTH).max(1) as u32);
        let launch = self.kernels[kernel].shape(grid);
        let values = values.iter().map(|words| BytesInput::new(bytemuck::cast_slice(words).to_vec())).collect();
        Ok(Bound { kernel, launch, is_idle: blocks == 0, values, read: reader.read.into_inner() })
    }
}

impl Bound {
    /// Whether binding its step to these values would give the same.
    pub fn suits(&self, values: &Values) -> bool {
        self.read.iter().all(|&size| values.get(size) == size.now())
    }

    /// Whether another binding of its step differs in no more than its arguments.
    pub fn has_launch_of(&self, other: &Self) -> bool {
        (self.kernel, self.launch, self.is_idle) == (other.kernel, other.launch, other.is_idle)
    }

    /// Takes the arguments of another binding, here and in a graph that was recorded with this one.
    ///
    /// # Safety
    /// It [has the launch of](Self::has_launch_of) the other, and the graph's buffers suit that.
    pub unsafe fn update(&mut self, graph: &Graph, other: &Self) -> gpu_core::Result<()> {
        for (own, new) in self.values.iter_mut().zip(&other.values).filter(|(own, new)| own.bytes != new.bytes) {
            own.bytes.clone_from(&new.bytes);
            if !self.is_idle {
                // SAFETY: the caller vouches for the launch with all of the new arguments.
                unsafe { internal::set_bytes(graph, own) }?;
            }
        }
        self.read.clone_from(&other.read);
        Ok(())
    }

    /// Calls `call` with the arguments. `flags` has an element for each fault, and is `None` if there are none.
    pub fn with_arguments<'a, T>(
        &self,
        buffers: impl Iterator<Item = &'a GpuBuffer>,
        flags: Option<&GpuBuffer<u32>>,
        call: impl FnOnce(&[&dyn KernelArg]) -> T,
    ) -> T {
        let mut arguments: Vec<&dyn KernelArg> = self.values.iter().map(|value| value as _).collect();
        arguments.extend(buffers.map(|buffer| buffer as &dyn KernelArg));
        arguments.extend(flags.map(|flags| flags as &dyn KernelArg));
        call(&arguments)
    }
}

impl Reader<'_> {
    pub(super) fn integer(&self, size: Size) -> i64 {
        let value = self.values.get(size);
        let mut read = self.read.borrow_mut();
        if size.formula.is_some() && read.iter().all(|known| known.formula != size.formula) {
            read.push(Size { value, ..size });
        }
        value
    }

    /// A size that the planner has required not to be negative.
    pub(super) fn len(&self, size: Size) -> usize {
        self.integer(size).try_into().unwrap_or(0)
    }

    pub(super) fn shape(&self, shape: &[Size]) -> Vec<usize> {
        shape.iter().map(|&size| self.len(size)).collect()
    }

    pub(super) fn strides(&self, layout: &Layout) -> Strides {
        let steps = layout.strides.iter().map(|&stride| self.integer(stride)).collect();
        Strides { offset: self.integer(layout.offset), steps }
    }
}

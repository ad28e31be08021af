//! A graph's steps as a CUDA graph.

use std::any::Any;
use std::ffi::{c_int, c_uint, c_void};
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::CUmemorytype::CU_MEMORYTYPE_DEVICE;
use cudarc::driver::sys::{self, CUcontext, CUfunction, CUgraph, CUgraphExec, CUgraphNode, CUresult};
use gpu_core::backend::{Action, Call, Extent, Operation, Queue, Replay, Step, scope};
use gpu_core::{Error, Launch, Result};

use super::api::{Conditionals, Shareable, check, driver};
use super::module::CudaFunction;
use super::operation::{OwnCall, OwnKernels};

const BUILD: &str = "build a graph";

pub(super) struct CudaGraph {
    kernels: Arc<OwnKernels>,
    /// Kept, since an update names its nodes.
    graph: Shareable<CUgraph>,
    executable: Shareable<CUgraphExec>,
    /// Each step's last node.
    nodes: Vec<Shareable<CUgraphNode>>,
    /// Whether its kernels resize others. The host may then not update it while it runs.
    resizes: bool,
}

/// What the driver is told of a node that is no condition or loop.
enum Description {
    Kernel(sys::CUDA_KERNEL_NODE_PARAMS),
    Copy(sys::CUDA_MEMCPY3D),
    Fill(sys::CUDA_MEMSET_NODE_PARAMS),
}

/// `CUgraphNodeParams` for a conditional node. Our bindings are those of CUDA 12.0, which has none.
#[repr(C)]
struct ConditionalNode {
    node_type: c_int,
    reserved: [c_int; 3],
    handle: u64,
    is_loop: c_uint,
    body_count: c_uint,
    bodies: *mut CUgraph,
    context: CUcontext,
    padding: [u64; 26],
}

/// `CUlaunchAttributeValue` for `CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE`.
#[repr(C)]
struct Updatable {
    is_wanted: c_int,
    device_node: u64,
    padding: [u64; 6],
}

const _: () = assert!(size_of::<ConditionalNode>() == 256 && size_of::<Updatable>() == 64);
const CONDITIONAL_NODE: c_int = 13;
const UPDATABLE_ATTRIBUTE: c_uint = 13;

impl CudaGraph {
    /// Gives `None` if the steps depend on scalars and the driver is too old for that.
    ///
    /// # Safety
    /// As for `Device::instantiate`.
    pub(super) unsafe fn new(kernels: &Arc<OwnKernels>, steps: &[Step]) -> Result<Option<Self>> {
        let resizes = steps.iter().any(|step| matches!(step.action, Action::Launch(Call { blocks: Some(_), .. })));
        let has_bodies = steps.iter().any(|step| matches!(step.action, Action::When { .. } | Action::While { .. }));
        if (resizes || has_bodies) && driver()?.conditionals.is_none() {
            return Ok(None);
        }
        let context = &kernels.context;
        let nodes = vec![Shareable(ptr::null_mut()); steps.len()];
        let _bound = context.bind()?;
        let graph = Shareable(ptr::null_mut());
        let executable = Shareable(ptr::null_mut());
        let mut this = Self { kernels: kernels.clone(), graph, executable, nodes, resizes };
        // SAFETY: the out-pointers are valid, the context is bound, and the caller vouches for the steps.
        unsafe {
            check(sys::cuGraphCreate(&mut this.graph.0, 0), BUILD)?;
            this.add_body(this.graph.0, steps, 0..steps.len())?;
            check(sys::cuGraphInstantiateWithFlags(&mut this.executable.0, this.graph.0, 0), "instantiate a graph")?;
            // A kernel can change only a node that is on the device already, and no replay is then the slow one.
            check(sys::cuGraphUpload(this.executable.0, context.idle_stream), "upload a graph")?;
        }
        context.synchronize(context.idle_stream).map(|()| Some(this))
    }

    /// Returns the nodes that no other waits for.
    ///
    /// # Safety
    /// The context is bound, `graph` is this one or a body in it, and the steps are as for `Device::instantiate`.
    unsafe fn add_body(&mut self, graph: CUgraph, steps: &[Step], body: Range<usize>) -> Result<Vec<CUgraphNode>> {
        let mut leaves = std::collections::BTreeSet::new();
        for index in scope(steps, body) {
            let step = &steps[index];
            let after: Vec<_> = step.after.iter().map(|&earlier| self.nodes[earlier].0).collect();
            // SAFETY: the caller's promises are passed on.
            self.nodes[index].0 = unsafe {
                match step.action {
                    Action::When { flag } => self.add_conditional(graph, &after, steps, index, [flag, 0, 0]),
                    Action::While { flag, limit, counter } => {
                        self.add_conditional(graph, &after, steps, index, [flag, counter, limit.into()])
                    }
                    Action::Launch(ref call @ Call { blocks: Some(blocks), .. }) => {
                        self.add_resized(graph, &after, call, blocks)
                    }
                    ref action => self.describe(action, |description| self.add(graph, &after, description)),
                }
            }?;
            for earlier in &step.after {
                leaves.remove(earlier);
            }
            leaves.insert(index);
        }
        Ok(leaves.into_iter().map(|index| self.nodes[index].0).collect())
    }

    /// The description points at cells that last only as long as the call to `with`.
    fn describe<T>(&self, action: &Action, with: impl FnOnce(&Description) -> Result<T>) -> Result<T> {
        match *action {
            Action::Launch(ref call) => with(&describe_call(call)?),
            Action::Operate(Operation::Copy { to, from }) => with(&describe_copy(to, from)),
            Action::Operate(Operation::Fill { to, pattern, width }) => {
                with(&Description::Fill(sys::CUDA_MEMSET_NODE_PARAMS {
                    dst: to.address,
                    pitch: 0,
                    value: pattern,
                    elementSize: width as u32,
                    width: to.bytes / width,
                    height: 1,
                }))
            }
            Action::Operate(ref operation) => {
                let call = self.kernels.calculation(operation)?;
                with(&describe_kernel(call.function.0, &Launch::new(1, 1), call.args().as_ptr()))
            }
            _ => Err(Error::System("a condition or a loop is not a single node".to_owned())),
        }
    }

    /// # Safety
    /// As for `add_body`.
    unsafe fn add(&self, graph: CUgraph, after: &[CUgraphNode], description: &Description) -> Result<CUgraphNode> {
        let mut node = ptr::null_mut();
        let context = self.kernels.context.handle;
        let (after, count) = list(after);
        // SAFETY: the caller vouches for the graph and the description.
        let status = unsafe {
            match description {
                Description::Kernel(kernel) => sys::cuGraphAddKernelNode_v2(&mut node, graph, after, count, kernel),
                Description::Copy(copy) => sys::cuGraphAddMemcpyNode(&mut node, graph, after, count, copy, context),
                Description::Fill(fill) => sys::cuGraphAddMemsetNode(&mut node, graph, after, count, fill, context),
            }
        };
        check(status, BUILD).map(|()| node)
    }

    /// # Safety
    /// As for `add_body`.
    unsafe fn add_own(&self, graph: CUgraph, after: &[CUgraphNode], call: &OwnCall) -> Result<CUgraphNode> {
        // SAFETY: the caller vouches for the graph, and the cells outlive the call.
        unsafe { self.add(graph, after, &describe_kernel(call.function.0, &Launch::new(1, 1), call.args().as_ptr())) }
    }

    /// A kernel decides before the node, and for a loop again at the end of its body.
    ///
    /// # Safety
    /// As for `add_body`.
    unsafe fn add_conditional(
        &mut self,
        graph: CUgraph,
        after: &[CUgraphNode],
        steps: &[Step],
        index: usize,
        [flag, counter, limit]: [u64; 3],
    ) -> Result<CUgraphNode> {
        let Conditionals { create_handle, add_node } = driver()?.conditionals.as_ref().ok_or_else(too_old)?;
        let kernels = self.kernels.clone();
        let mut handle = 0;
        let mut node = ptr::null_mut();
        let context = kernels.context.handle;
        let is_loop = counter != 0;
        // SAFETY: the out-pointers are valid, the parameters have the driver's layout, and it fills in one body.
        unsafe {
            check(create_handle(&mut handle, graph, context, 0, 0), BUILD)?;
            let decide = |is_first: bool| kernels.control(c"decide", &[handle, flag, counter, limit, is_first.into()]);
            let decided = self.add_own(graph, after, &decide(true)?)?;
            let mut conditional = ConditionalNode {
                node_type: CONDITIONAL_NODE,
                reserved: [0; 3],
                handle,
                is_loop: is_loop.into(),
                body_count: 1,
                bodies: ptr::null_mut(),
                context,
                padding: [0; 26],
            };
            check(add_node(&mut node, graph, &decided, 1, (&raw mut conditional).cast()), BUILD)?;
            let body = conditional.bodies.read();
            let leaves = self.add_body(body, steps, index + 1..steps[index].end)?;
            if is_loop {
                self.add_own(body, &leaves, &decide(false)?)?;
            }
        }
        Ok(node)
    }

    /// A kernel sets the node's grid just before it.
    ///
    /// # Safety
    /// As for `add_body`.
    unsafe fn add_resized(
        &self,
        graph: CUgraph,
        after: &[CUgraphNode],
        call: &Call,
        blocks: Extent,
    ) -> Result<CUgraphNode> {
        type SetAttribute = unsafe extern "C" fn(CUgraphNode, c_uint, *mut Updatable) -> CUresult;
        let mut updatable = Updatable { is_wanted: 1, device_node: 0, padding: [0; 6] };
        let grid = call.launch.grid;
        // SAFETY: the caller vouches for the graph and the call. The function is declared here since the
        // bindings' enumeration lacks the attribute, and the driver writes to its value.
        unsafe {
            let node = self.add(graph, &[], &describe_call(call)?)?;
            let set_attribute =
                sys::culib().get::<SetAttribute>("cuGraphKernelNodeSetAttribute").map_err(|_| too_old())?;
            check(set_attribute(node, UPDATABLE_ATTRIBUTE, &mut updatable), BUILD)?;
            let cells = [
                updatable.device_node,
                blocks.address,
                blocks.bytes as u64 / 4,
                grid.x.into(),
                grid.y.into(),
                grid.z.into(),
            ];
            let resized = self.add_own(graph, after, &self.kernels.control(c"resize", &cells)?)?;
            check(sys::cuGraphAddDependencies(graph, &resized, &node, 1), BUILD).map(|()| node)
        }
    }
}

impl Replay for CudaGraph {
    unsafe fn launch(&self, queue: Queue) -> Result<()> {
        let context = &self.kernels.context;
        let _bound = context.bind()?;
        // SAFETY: the caller vouches for all that the graph uses.
        check(unsafe { sys::cuGraphLaunch(self.executable.0, context.stream(queue)) }, "replay a graph")
    }

    unsafe fn update(&mut self, steps: &[Step], changed: &[usize]) -> bool {
        let context = &self.kernels.context;
        let executable = self.executable.0;
        let update = |&index: &usize| {
            self.describe(&steps[index].action, |description| {
                let node = self.nodes[index].0;
                // SAFETY: the node is this graph's, and the caller vouches for its step.
                let status = unsafe {
                    match description {
                        Description::Kernel(kernel) => sys::cuGraphExecKernelNodeSetParams_v2(executable, node, kernel),
                        Description::Copy(copy) => {
                            sys::cuGraphExecMemcpyNodeSetParams(executable, node, copy, context.handle)
                        }
                        Description::Fill(fill) => {
                            sys::cuGraphExecMemsetNodeSetParams(executable, node, fill, context.handle)
                        }
                    }
                };
                check(status, "update a graph")
            })
        };
        !self.resizes && context.bind().and_then(|_bound| changed.iter().try_for_each(update)).is_ok()
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        let context = &self.kernels.context;
        let graph = self.graph.0;
        let executable = self.executable.0;
        // SAFETY: the runtime drops a replay only once its work is done.
        unsafe {
            if !executable.is_null() {
                context.free("destroy a graph", || sys::cuGraphExecDestroy(executable));
            }
            if !graph.is_null() {
                context.free("destroy a graph", || sys::cuGraphDestroy(graph));
            }
        }
    }
}

fn too_old() -> Error {
    Error::System("the driver cannot steer a graph from the device".to_owned())
}

/// The driver wants a null pointer for an empty list.
fn list(nodes: &[CUgraphNode]) -> (*const CUgraphNode, usize) {
    (if nodes.is_empty() { ptr::null() } else { nodes.as_ptr() }, nodes.len())
}

fn describe_call(call: &Call) -> Result<Description> {
    let function = (&*call.function as &dyn Any).downcast_ref::<CudaFunction>().ok_or(Error::WrongDevice)?;
    Ok(describe_kernel(function.with_shared(call.launch.shared_bytes)?, &call.launch, call.args()))
}

fn describe_kernel(func: CUfunction, launch: &Launch, args: *const *mut c_void) -> Description {
    let Launch { grid, block, shared_bytes, .. } = *launch;
    Description::Kernel(sys::CUDA_KERNEL_NODE_PARAMS {
        func,
        gridDimX: grid.x,
        gridDimY: grid.y,
        gridDimZ: grid.z,
        blockDimX: block.x,
        blockDimY: block.y,
        blockDimZ: block.z,
        sharedMemBytes: shared_bytes,
        kernelParams: args.cast_mut(),
        extra: ptr::null_mut(),
        kern: ptr::null_mut(),
        ctx: ptr::null_mut(),
    })
}

fn describe_copy(to: Extent, from: Extent) -> Description {
    let mut copy = std::mem::MaybeUninit::<sys::CUDA_MEMCPY3D>::zeroed();
    // SAFETY: zero is valid for every field but the two kinds of memory, which are set first.
    let copy = unsafe {
        (&raw mut (*copy.as_mut_ptr()).srcMemoryType).write(CU_MEMORYTYPE_DEVICE);
        (&raw mut (*copy.as_mut_ptr()).dstMemoryType).write(CU_MEMORYTYPE_DEVICE);
        copy.assume_init()
    };
    Description::Copy(sys::CUDA_MEMCPY3D {
        srcDevice: from.address,
        dstDevice: to.address,
        WidthInBytes: to.bytes,
        Height: 1,
        Depth: 1,
        ..copy
    })
}

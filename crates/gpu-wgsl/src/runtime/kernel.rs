//! Launches a translated kernel, through the shader that suits its block and its buffers.

use std::ffi::c_void;
use std::sync::Arc;

use gpu_core::backend::{Call, EntryInterface, Function, FunctionTraits, Queue};
use gpu_core::internal::VariantCache;
use gpu_core::{Launch, Result, Signature};

use super::arguments::Arguments;
use super::batch::Recorder;
use super::context::Context;
use super::graph::Resize;
use super::heap::{self, Directory};
use super::memory::Range;
use super::memory::tag_of;
use super::pipeline::{Blueprint, Mode, Parameters, Pipeline};
use super::report::Log;
use super::transfer::TRANSIT;
use super::windows::{Target, Windows};
use crate::Heap;
use crate::pointer::IMMUTABLE_TAG;
use crate::{Binding, Capabilities, MAX_WORKGROUPS, Origin, Program, Segment, Shader, Variant, Word};
use std::collections::BTreeSet;

/// The scratch slot that stands in for shared memory. Packed windows take those after it.
const SPILL: usize = TRANSIT + 1;
/// A kernel that is launched in ever new shapes must not keep them all.
const MAX_VARIANTS: usize = 256;

/// A program and the addresses of its segments.
#[derive(Clone)]
pub(super) struct Loaded {
    pub(super) program: Arc<Program>,
    pub(super) variables: u64,
    pub(super) constants: u64,
}

impl Loaded {
    pub(super) fn address_of(&self, segment: Segment) -> u64 {
        match segment {
            Segment::Variables => self.variables,
            Segment::Constants => self.constants,
        }
    }
}

pub(super) struct TranslatedKernel {
    context: Arc<Context>,
    capabilities: Capabilities,
    loaded: Loaded,
    index: usize,
    name: String,
    signature: Signature,
    /// With whether the grid is read from the device.
    variants: VariantCache<(Variant, bool), Arc<Compiled>>,
    directory: Directory,
}

/// How one launch runs.
struct Plan {
    windows: Windows,
    /// Present for a kernel with a heap.
    directory: Option<Range>,
    compiled: Arc<Compiled>,
}

struct Compiled {
    shader: Shader,
    pipeline: Pipeline,
    log: Option<Log>,
}

impl TranslatedKernel {
    pub(super) fn new(
        context: &Arc<Context>,
        capabilities: Capabilities,
        loaded: Loaded,
        index: usize,
        entry: &EntryInterface,
    ) -> Self {
        let signature = entry.signature();
        let name = entry.name.clone();
        Self {
            context: context.clone(),
            capabilities,
            loaded,
            index,
            name,
            signature,
            variants: VariantCache::bounded(MAX_VARIANTS),
            directory: Directory::default(),
        }
    }

    fn plan(&self, launch: &Launch, arguments: &Arguments<'_>, is_indirect: bool) -> Result<Plan> {
        let summary = self.loaded.program.summary(self.index);
        let limit = self.context.binding_limit();
        let mut targets = Vec::with_capacity(summary.pointers.len());
        for pointer in &summary.pointers {
            let (view, param) = match pointer.origin {
                Origin::Argument { param, offset } => {
                    (arguments.view(&self.context, param as usize, offset as usize)?, Some(param as usize))
                }
                Origin::Module(segment) => (self.context.rest_at(self.loaded.address_of(segment)), None),
            };
            let used = pointer.read || pointer.written;
            let written = pointer.written;
            if let (Some(view), Some(param), true) = (&view, param, used) {
                arguments.check_bindable(param, view.bytes, limit)?;
            }
            targets.push(view.map(|view| Target { view, used, written }));
        }
        let dynamic_shared = if summary.dynamic_shared { launch.shared_bytes } else { 0 };
        let bindings = summary.view_bindings(&self.capabilities, dynamic_shared);
        let (windows, directory) = match summary.heap {
            Some(heap) => {
                let buffers = self.buffers_in(heap, arguments);
                let laid_out = heap::lay_out(&buffers, heap.written, bindings as usize, limit);
                let (windows, words) = laid_out.map_err(|problem| arguments.invalid(problem))?;
                (windows, Some(self.directory.holding(&self.context, words)?))
            }
            None => {
                (Windows::new(&targets, bindings as usize, limit).map_err(|problem| arguments.invalid(problem))?, None)
            }
        };
        let (views, heap_windows) = match summary.heap {
            Some(_) => (vec![None; targets.len()], windows.count()),
            None => (windows.views(), 0),
        };
        // A wide grid's shader ends the blocks that are past its grid, as a resized one needs.
        let wide_grid = is_indirect || launch.grid.x > MAX_WORKGROUPS;
        let variant = Variant { block: launch.block.into(), dynamic_shared, wide_grid, views, heap_windows };
        Ok(Plan { windows, directory, compiled: self.compiled((variant, is_indirect))? })
    }

    /// The buffers that a launch may reach through addresses, each with its tag.
    fn buffers_in(&self, heap: Heap, arguments: &Arguments<'_>) -> Vec<(u32, Range)> {
        let mut tags = BTreeSet::from([self.loaded.variables, self.loaded.constants].map(tag_of));
        for pointer in &self.loaded.program.summary(self.index).pointers {
            let address = match pointer.origin {
                Origin::Argument { param, offset } => arguments.address(param as usize, offset as usize),
                Origin::Module(segment) => self.loaded.address_of(segment),
            };
            tags.insert(tag_of(address));
            if heap.stores {
                self.context.expose(address);
            }
        }
        let mut buffers = self.context.reachable(tags, heap.follows);
        buffers.extend(self.context.rest_at(self.loaded.constants).map(|range| (IMMUTABLE_TAG, range)));
        buffers
    }

    /// Records a launch of one of the runtime's own kernels.
    ///
    /// # Safety
    /// As for `Function::launch`.
    pub(super) unsafe fn record(
        &self,
        recorder: &mut Recorder<'_>,
        launch: &Launch,
        args: *const *mut c_void,
        lengths: &[usize],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the cells during this call.
        let arguments = unsafe { Arguments::new(&self.name, &self.signature, args, lengths) };
        self.run(&self.plan(launch, &arguments, false)?, recorder, launch.grid.into(), &arguments, None)
    }

    /// Adds a graph's launch to the recorder's tape.
    pub(super) fn tape(&self, recorder: &mut Recorder<'_>, call: &Call, blocks: Option<&Range>) -> Result<()> {
        // SAFETY: a call owns a cell for each parameter.
        let arguments = unsafe { Arguments::new(&self.name, &self.signature, call.args(), &call.lengths) };
        let plan = self.plan(&call.launch, &arguments, blocks.is_some())?;
        self.run(&plan, recorder, call.launch.grid.into(), &arguments, blocks)
    }

    fn compiled(&self, key: (Variant, bool)) -> Result<Arc<Compiled>> {
        self.variants
            .get_or_make(key, |key, others| self.compile(key, others.values().find_map(|other| other.log.clone())))
    }

    /// All of a kernel's variants share one log, so `log` is that of any other.
    fn compile(&self, key: &(Variant, bool), log: Option<Log>) -> Result<Arc<Compiled>> {
        let program = &self.loaded.program;
        // The device can change a grid in a buffer, but not in immediate data.
        let immediate_bytes = if key.1 { 0 } else { self.capabilities.immediate_bytes };
        let shader = program.translate(self.index, &key.0, &Capabilities { immediate_bytes, ..self.capabilities })?;
        let bytes = shader.parameters.len() as u32 * 4;
        let parameters = match shader.bindings.iter().position(|binding| *binding == Binding::Parameters) {
            Some(binding) => Parameters::Uniform { binding: binding as u32, bytes },
            None => Parameters::Immediate { bytes },
        };
        let storage = shader.bindings.iter().filter_map(|binding| match binding {
            Binding::Parameters => None,
            Binding::Window { writable, .. } => Some(*writable),
            Binding::Directory => Some(false),
            Binding::Report | Binding::Scratch { .. } => Some(true),
        });
        let blueprint =
            Blueprint { name: &self.name, text: &shader.text, storage: &storage.collect::<Vec<_>>(), parameters };
        let mode = if shader.strict_floats { Mode::Strict } else { Mode::Unchecked };
        // SAFETY: only `launch` dispatches it, whose caller vouches that the kernel stays inside its
        // memory. The translation guards its own divisions, and CUDA never zeroes shared memory.
        let pipeline = unsafe { Pipeline::new(&self.context, &blueprint, mode) }?;
        let log = match log {
            _ if !shader.bindings.contains(&Binding::Report) => None,
            Some(log) => Some(log),
            None => Some(Log::new(&self.context, program, program.summary(self.index).prints)?),
        };
        Ok(Arc::new(Compiled { shader, pipeline, log }))
    }
}

impl Drop for TranslatedKernel {
    fn drop(&mut self) {
        self.directory.free(&self.context);
        if let Some(log) = self.variants.all().iter().find_map(|compiled| compiled.log.as_ref()) {
            self.context.free(log.range.buffer.clone());
        }
    }
}

impl TranslatedKernel {
    fn run(
        &self,
        plan: &Plan,
        recorder: &mut Recorder<'_>,
        grid: [u32; 3],
        arguments: &Arguments<'_>,
        blocks: Option<&Range>,
    ) -> Result<()> {
        let dispatch = |recorder: &mut Recorder<'_>| self.dispatch(plan, recorder, grid, arguments, blocks);
        match &plan.compiled.log {
            Some(log) => recorder.reporting(log, dispatch),
            None => dispatch(recorder),
        }
    }

    fn dispatch(
        &self,
        Plan { windows, directory, compiled }: &Plan,
        recorder: &mut Recorder<'_>,
        grid: [u32; 3],
        arguments: &Arguments<'_>,
        blocks: Option<&Range>,
    ) -> Result<()> {
        let Compiled { shader, pipeline, log } = &**compiled;
        let bound = windows.gather(recorder, SPILL + 1)?;
        let mut ranges = Vec::with_capacity(shader.bindings.len());
        for binding in &shader.bindings {
            ranges.extend(match *binding {
                Binding::Parameters => None,
                Binding::Window { window, .. } => Some(bound[window as usize].clone()),
                Binding::Directory => directory.clone(),
                Binding::Report => log.as_ref().map(|log| log.range.clone()),
                Binding::Scratch { bytes } => Some(recorder.scratch(SPILL, bytes.into())?),
            });
        }
        let mut block = Vec::with_capacity(shader.parameters.len() * 4);
        for dispatch in shader.dispatches(grid) {
            block.clear();
            shader.write_parameters(
                grid,
                &dispatch,
                |param| arguments.cell(param),
                |view| windows.offset(view),
                |segment| self.loaded.address_of(segment),
                &mut block,
            );
            recorder.dispatch(pipeline, &ranges, &block, dispatch.size)?;
            if let Some((tape, blocks)) = recorder.tape.as_mut().zip(blocks) {
                let words =
                    [0, 1, 2].map(|axis| shader.parameters.iter().position(|word| *word == Word::GridDim(axis)));
                tape.resize_last(Resize { blocks: blocks.clone(), largest: grid, first: Some(dispatch.first), words });
            }
        }
        windows.scatter(recorder, &bound);
        Ok(())
    }
}

impl Function for TranslatedKernel {
    fn traits(&self) -> FunctionTraits {
        let summary = self.loaded.program.summary(self.index);
        FunctionTraits {
            signature: Some(self.signature.clone()),
            max_threads: summary.max_threads.map_or(1024, |bound| bound.min(1024)),
            static_shared: summary.static_shared,
        }
    }

    /// A recording would miss the buffers that are exposed after it is made.
    fn can_be_replayed(&self) -> bool {
        !self.loaded.program.summary(self.index).heap.is_some_and(|heap| heap.follows)
    }

    unsafe fn launch(&self, _: Queue, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()> {
        // SAFETY: the caller vouches for the cells during this call.
        let arguments = unsafe { Arguments::new(&self.name, &self.signature, args, lengths) };
        let plan = self.plan(launch, &arguments, false)?;
        self.context.record(|recorder| self.run(&plan, recorder, launch.grid.into(), &arguments, None))
    }

    unsafe fn prepare(&self, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()> {
        // SAFETY: the caller vouches for the cells during this call.
        self.plan(launch, &unsafe { Arguments::new(&self.name, &self.signature, args, lengths) }, false).map(drop)
    }
}

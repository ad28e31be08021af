//! Launches a hand-written shader. Each of its arrays has to start where its view does, so a view
//! that cannot be bound in place is copied for the launch.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use gpu_core::backend::{Call, Function, FunctionTraits, Queue};
use gpu_core::internal::lock;
use gpu_core::{Launch, Result, Signature};
use rustc_hash::FxHashMap;

use super::{Handwritten, declare};
use crate::runtime::arguments::Arguments;
use crate::runtime::batch::Recorder;
use crate::runtime::context::Context;
use crate::runtime::graph::Resize;
use crate::runtime::memory::Range;
use crate::runtime::pipeline::{Blueprint, Parameters, Pipeline};
use crate::runtime::transfer::TRANSIT;

pub(in crate::runtime) struct HandwrittenKernel {
    context: Arc<Context>,
    shader: Handwritten,
    signature: Signature,
    pipelines: Mutex<FxHashMap<[u32; 3], Arc<Pipeline>>>,
}

struct Array {
    param: usize,
    /// Absent for a null pointer or an empty view.
    view: Option<Range>,
    writable: bool,
    stride: u64,
}

impl HandwrittenKernel {
    pub(in crate::runtime) fn new(context: &Arc<Context>, shader: Handwritten) -> Self {
        Self { context: context.clone(), signature: shader.entry.signature(), shader, pipelines: Mutex::default() }
    }

    fn plan(&self, launch: &Launch, arguments: &Arguments<'_>) -> Result<(Vec<Array>, Arc<Pipeline>)> {
        let grid = launch.grid;
        let limit = self.context.limits.max_compute_workgroups_per_dimension;
        if grid.x > limit {
            return Err(
                arguments.invalid(format!("the grid is {} along x, but hand-written WGSL takes {limit}", grid.x))
            );
        }
        let pointers =
            self.signature.params().iter().enumerate().filter_map(|(index, param)| Some((index, param.pointee?)));
        let mut arrays: Vec<Array> = Vec::new();
        for ((param, pointee), &stride) in pointers.zip(&self.shader.strides) {
            let view = arguments.view(&self.context, param, 0)?.filter(|view| view.bytes > 0);
            let writable = !pointee.is_const;
            if let Some(view) = &view {
                arguments.check_bindable(param, view.bytes, self.context.binding_limit())?;
                let clashes = |other: &&Array| {
                    (writable || other.writable) && other.view.as_ref().is_some_and(|theirs| theirs.overlaps(view))
                };
                if let Some(other) = arrays.iter().find(clashes) {
                    let name = &self.signature.params()[other.param].name;
                    let problem = format!(
                        "it overlaps `{name}`, and in hand-written WGSL an array that is written may overlap none"
                    );
                    return Err(arguments.error(param, problem));
                }
            }
            arrays.push(Array { param, view, writable, stride: stride.into() });
        }
        let pipeline = self.pipeline(launch.block.into(), &arrays)?;
        Ok((arrays, pipeline))
    }

    /// Adds a graph's launch to the recorder's tape.
    pub(in crate::runtime) fn tape(
        &self,
        recorder: &mut Recorder<'_>,
        call: &Call,
        blocks: Option<&Range>,
    ) -> Result<()> {
        // SAFETY: a call owns a cell for each parameter.
        let arguments = unsafe { Arguments::new(&self.shader.entry.name, &self.signature, call.args(), &call.lengths) };
        self.run(recorder, &call.launch, &arguments, &self.plan(&call.launch, &arguments)?, blocks)
    }

    fn run(
        &self,
        recorder: &mut Recorder<'_>,
        launch: &Launch,
        arguments: &Arguments<'_>,
        (arrays, pipeline): &(Vec<Array>, Arc<Pipeline>),
        blocks: Option<&Range>,
    ) -> Result<()> {
        let mut ranges = Vec::new();
        let mut written_copies = Vec::new();
        for (slot, array) in (TRANSIT + 1..).zip(arrays) {
            if let Some(view) = array.in_place(arrays) {
                ranges.push(view.clone());
                continue;
            }
            let bytes = array.view.as_ref().map_or(1, |view| view.bytes).next_multiple_of(array.stride);
            let copy = recorder.scratch(slot, bytes)?;
            if let Some(view) = &array.view {
                recorder.copy(view, &copy.part(0, view.bytes))?;
                written_copies.extend(array.writable.then(|| (copy.part(0, view.bytes), view)));
            }
            ranges.push(copy.part(0, bytes));
        }
        recorder.dispatch(pipeline, &ranges, &self.words(arguments, arrays), launch.grid.into())?;
        if let Some((tape, blocks)) = recorder.tape.as_mut().zip(blocks) {
            tape.resize_last(Resize {
                blocks: blocks.clone(),
                largest: launch.grid.into(),
                first: None,
                words: [None; 3],
            });
        }
        written_copies.iter().try_for_each(|(copy, view)| recorder.copy(copy, view))
    }

    fn pipeline(&self, block: [u32; 3], arrays: &[Array]) -> Result<Arc<Pipeline>> {
        let mut pipelines = lock(&self.pipelines);
        if let Some(pipeline) = pipelines.get(&block) {
            return Ok(pipeline.clone());
        }
        let blueprint = Blueprint {
            name: &self.shader.entry.name,
            text: &self.shader.text_for(block)?,
            storage: &arrays.iter().map(|array| array.writable).collect::<Vec<_>>(),
            parameters: Parameters::Uniform {
                binding: arrays.len() as u32,
                bytes: declare::block_bytes(&self.signature) as u32,
            },
        };
        let pipeline = Arc::new(Pipeline::checked(&self.context, &blueprint)?);
        Ok(pipelines.entry(block).or_insert(pipeline).clone())
    }

    fn words(&self, arguments: &Arguments<'_>, arrays: &[Array]) -> Vec<u8> {
        let mut block = Vec::new();
        for (index, param) in self.signature.params().iter().enumerate() {
            let end = block.len() + declare::words(param) * 4;
            match param.pointee {
                Some(pointee) => {
                    let view = arrays.iter().find(|array| array.param == index).and_then(|array| array.view.as_ref());
                    block.extend((view.map_or(0, |view| view.bytes / pointee.size.max(1) as u64) as u32).to_le_bytes());
                }
                None => block.extend(arguments.cell(index)),
            }
            block.resize(end, 0);
        }
        block.resize(declare::block_bytes(&self.signature), 0);
        block
    }
}

impl Array {
    /// Its view, if WebGPU can bind exactly that beside the others.
    fn in_place(&self, all: &[Self]) -> Option<&Range> {
        self.view.as_ref().filter(|view| {
            let is_written =
                |other: &Self| other.writable && other.view.as_ref().is_some_and(|theirs| theirs.buffer == view.buffer);
            view.start.is_multiple_of(256)
                && view.bytes.is_multiple_of(self.stride)
                && (self.writable || !all.iter().any(is_written))
        })
    }
}

impl Function for HandwrittenKernel {
    fn traits(&self) -> FunctionTraits {
        let max_threads = self.context.limits.max_compute_invocations_per_workgroup.min(1024);
        FunctionTraits { signature: Some(self.signature.clone()), max_threads, static_shared: 0 }
    }

    unsafe fn launch(&self, _: Queue, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()> {
        // SAFETY: the caller vouches for the cells during this call.
        let arguments = unsafe { Arguments::new(&self.shader.entry.name, &self.signature, args, lengths) };
        let plan = self.plan(launch, &arguments)?;
        self.context.record(|recorder| self.run(recorder, launch, &arguments, &plan, None))
    }

    unsafe fn prepare(&self, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()> {
        // SAFETY: the caller vouches for the cells during this call.
        self.plan(launch, &unsafe { Arguments::new(&self.shader.entry.name, &self.signature, args, lengths) }).map(drop)
    }
}

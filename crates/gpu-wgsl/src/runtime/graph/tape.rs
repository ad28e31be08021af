//! The commands that a graph's steps come to, kept and not run.

use std::any::Any;
use std::sync::Arc;

use gpu_core::backend::{Action, Call, Step, scope};
use gpu_core::{Error, Result};

use crate::runtime::batch::Recorder;
use crate::runtime::context::Context;
use crate::runtime::handwritten::HandwrittenKernel;
use crate::runtime::kernel::TranslatedKernel;
use crate::runtime::memory::Range;
use crate::runtime::operation::Operator;
use crate::runtime::pipeline::Pipeline;
use crate::runtime::report::Log;

#[derive(Default)]
pub(in crate::runtime) struct Tape(Vec<Taped>);

pub(in crate::runtime) enum Taped {
    Dispatch {
        pipeline: Pipeline,
        ranges: Vec<Range>,
        parameters: Vec<u8>,
        size: [u32; 3],
        resize: Option<Resize>,
    },
    Copy {
        from: Range,
        to: wgpu::Buffer,
        start: u64,
    },
    Clear(Range),
    Report(Log),
    /// A condition, or with a `limit` a loop. It holds no copy and no clear.
    Body {
        flag: Range,
        limit: Option<u32>,
        body: Vec<Taped>,
    },
}

/// How a dispatch follows a grid that is read from the device.
pub(in crate::runtime) struct Resize {
    pub blocks: Range,
    pub largest: [u32; 3],
    /// The first block of a translated kernel's dispatch, whose `z` goes on along `x`.
    pub first: Option<[u32; 3]>,
    /// Where its parameters hold the grid.
    pub words: [Option<usize>; 3],
}

impl Tape {
    /// The commands of each step. Those of the steps in a body belong to its condition or loop.
    pub(super) fn record(context: &Arc<Context>, operator: &Operator, steps: &[Step]) -> Result<Vec<Vec<Taped>>> {
        context.loss.check()?;
        for step in steps {
            if let Action::Operate(operation) = &step.action {
                operator.prepare(operation)?;
            }
        }
        let mut recorder = context.recorder();
        let mut tapes = Vec::from_iter(steps.iter().map(|_| Vec::new()));
        for index in scope(steps, 0..steps.len()) {
            tapes[index] = record(&mut recorder, operator, steps, index..steps[index].end)?;
        }
        Ok(tapes)
    }

    /// The commands of one launch.
    pub(super) fn record_launch(context: &Arc<Context>, call: &Call) -> Result<Vec<Taped>> {
        taped(&mut context.recorder(), |recorder| launch(recorder, call))
    }

    pub(in crate::runtime) fn push(&mut self, command: Taped) {
        self.0.push(command);
    }

    pub(in crate::runtime) fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        ranges: &[Range],
        parameters: &[u8],
        size: [u32; 3],
    ) {
        let pipeline = pipeline.clone();
        let ranges = ranges.to_vec();
        let parameters = parameters.to_vec();
        self.push(Taped::Dispatch { pipeline, ranges, parameters, size, resize: None });
    }

    pub(in crate::runtime) fn resize_last(&mut self, wanted: Resize) {
        if let Some(Taped::Dispatch { resize, .. }) = self.0.last_mut() {
            *resize = Some(wanted);
        }
    }
}

/// What `work` gives the recorder.
fn taped(recorder: &mut Recorder<'_>, work: impl FnOnce(&mut Recorder<'_>) -> Result<()>) -> Result<Vec<Taped>> {
    let outer = recorder.tape.replace(Tape::default());
    let result = work(recorder);
    result.map(|()| std::mem::replace(&mut recorder.tape, outer).unwrap_or_default().0)
}

fn record(
    recorder: &mut Recorder<'_>,
    operator: &Operator,
    steps: &[Step],
    body: std::ops::Range<usize>,
) -> Result<Vec<Taped>> {
    taped(recorder, |recorder| {
        for index in scope(steps, body) {
            let (flag, limit) = match steps[index].action {
                Action::Operate(ref operation) => operator.record(recorder, operation).map(|()| (None, None))?,
                Action::Launch(ref call) => launch(recorder, call).map(|()| (None, None))?,
                Action::When { flag } => (Some(flag), None),
                Action::While { flag, limit, .. } => (Some(flag), Some(limit)),
            };
            if let Some(flag) = flag {
                let flag = recorder.context.range_at(flag, 4)?;
                let body = record(recorder, operator, steps, index + 1..steps[index].end)?;
                let body = taped(recorder, |recorder| {
                    body.into_iter().try_for_each(|command| as_dispatches(recorder, command))
                })?;
                recorder.tape.get_or_insert_default().push(Taped::Body { flag, limit, body });
            }
        }
        Ok(())
    })
}

fn launch(recorder: &mut Recorder<'_>, call: &Call) -> Result<()> {
    let blocks = call.blocks.map(|blocks| recorder.context.range_at(blocks.address, blocks.bytes)).transpose()?;
    let function = &*call.function as &dyn Any;
    match (function.downcast_ref::<TranslatedKernel>(), function.downcast_ref::<HandwrittenKernel>()) {
        (Some(kernel), _) => kernel.tape(recorder, call, blocks.as_ref()),
        (_, Some(kernel)) => kernel.tape(recorder, call, blocks.as_ref()),
        _ => Err(Error::WrongDevice),
    }
}

/// Only a dispatch can be turned off from the device.
fn as_dispatches(recorder: &mut Recorder<'_>, command: Taped) -> Result<()> {
    match command {
        Taped::Copy { from, to, start } => {
            recorder.copy_by_shader(&from, &Range { buffer: to, start, bytes: from.bytes })
        }
        Taped::Clear(range) => recorder.fill_by_shader(&range, 0),
        other => {
            recorder.tape.get_or_insert_default().push(other);
            Ok(())
        }
    }
}

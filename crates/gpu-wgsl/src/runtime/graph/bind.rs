//! Makes a tape ready to play, with the tables that `steer.wgsl` works from.

use std::sync::Arc;

use gpu_core::Result;
use rustc_hash::FxHashMap;
use wgpu::{BindGroup, BindGroupLayout, Buffer, BufferUsages};

use super::{Resize, Taped};
use crate::runtime::context::Context;
use crate::runtime::memory::Range;
use crate::runtime::pipeline::{Blueprint, Parameters, Pipeline};
use crate::runtime::report::Log;

/// A slot holds the size of a dispatch, or a gate: a word that says whether a body runs.
pub(super) const SLOT_BYTES: u64 = 16;
/// The gate of what is in no body, which is always open.
const ROOT: u32 = 0;
const NOWHERE: u32 = u32::MAX;

const STEER: Blueprint<'_> = Blueprint {
    name: "steer",
    text: include_str!("steer.wgsl"),
    storage: &[false, true, true, true],
    parameters: Parameters::Uniform { binding: 0, bytes: size_of::<Job>() as u32 },
};

/// As in `steer.wgsl`.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Job {
    largest: [u32; 3],
    parent: u32,
    first: [u32; 3],
    slot: u32,
    words: [u32; 3],
    count: u32,
    source: u32,
    kind: u32,
    padding: [u32; 2],
}

const GATE: u32 = 0;
const RESIZE: u32 = 1;
const RESIZE_FOLDED: u32 = 2;

pub(super) struct Bound {
    pub(super) commands: Vec<Command>,
    /// For each step that is just one command, the index of that.
    lone_commands: Vec<Option<usize>>,
    parameters: Blocks,
    /// Each slot's full size, or its gate.
    pub(super) state: Buffer,
    /// The size that each slot's dispatch is to have now.
    pub(super) sizes: Buffer,
}

pub(super) enum Command {
    Dispatch(Dispatch),
    Copy {
        from: Range,
        to: Buffer,
        start: u64,
    },
    Clear(Range),
    Report(Log),
    /// Its body ends by deciding on the next round.
    Loop {
        limit: u32,
        gate: u32,
        body: Vec<Command>,
    },
}

pub(super) struct Dispatch {
    pub(super) pipeline: Pipeline,
    ranges: Vec<Range>,
    pub(super) group: BindGroup,
    pub(super) offset: Option<u32>,
    pub(super) immediates: Vec<u8>,
    pub(super) size: Size,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    Fixed([u32; 3]),
    Slot(u32),
}

/// A buffer of uniform blocks, and what it is to hold.
struct Blocks {
    buffer: Buffer,
    bytes: Vec<u8>,
}

struct Binder<'a> {
    context: &'a Context,
    state: Buffer,
    sizes: Buffer,
    slots: Vec<[u32; 4]>,
    /// The kernels' parameters. The steering shader writes them, so its own are apart.
    parameters: Blocks,
    jobs: Blocks,
    groups: FxHashMap<(BindGroupLayout, Vec<Range>), BindGroup>,
}

/// The dispatches and bodies of a tape, and the bytes of its parameters if each block starts at a multiple of `alignment`.
fn measure<'a>(tape: impl IntoIterator<Item = &'a Taped>, alignment: u64) -> [u64; 3] {
    let add = |a: [u64; 3], b: [u64; 3]| std::array::from_fn(|index| a[index] + b[index]);
    let one = |command: &Taped| match command {
        Taped::Dispatch { pipeline, parameters, resize, .. } => {
            let is_uniform = matches!(pipeline.parameters, Parameters::Uniform { .. });
            [
                1,
                resize.is_some().into(),
                if is_uniform { (parameters.len() as u64).next_multiple_of(alignment) } else { 0 },
            ]
        }
        Taped::Body { body, .. } => add([1, 2, 0], measure(body, alignment)),
        _ => [0; 3],
    };
    tape.into_iter().map(one).fold([0; 3], add)
}

impl Bound {
    pub(super) fn new(context: &Arc<Context>, tapes: Vec<Vec<Taped>>) -> Result<Self> {
        let alignment = u64::from(context.limits.min_uniform_buffer_offset_alignment).max(size_of::<Job>() as u64);
        let [slots, jobs, parameter_bytes] = measure(tapes.iter().flatten(), alignment);
        let blocks = |bytes: u64| {
            let usage = BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_DST;
            context.buffer(bytes.max(SLOT_BYTES), usage).map(|buffer| Blocks { buffer, bytes: Vec::new() })
        };
        let mut binder = Binder {
            context,
            state: context.storage((slots + 1) * SLOT_BYTES)?,
            sizes: context.buffer((slots + 1) * SLOT_BYTES, BufferUsages::STORAGE | BufferUsages::INDIRECT)?,
            slots: vec![[1; 4]],
            parameters: blocks(parameter_bytes)?,
            jobs: blocks(jobs * alignment)?,
            groups: FxHashMap::default(),
        };
        let mut commands = Vec::new();
        let mut lone_commands = Vec::new();
        for tape in tapes {
            let own = binder.bind(tape, ROOT)?;
            lone_commands.push((own.len() == 1).then_some(commands.len()));
            commands.extend(own);
        }
        let Binder { state, sizes, slots, parameters, jobs, .. } = binder;
        let tables = [
            (&state, bytemuck::cast_slice(&slots)),
            (&parameters.buffer, &parameters.bytes[..]),
            (&jobs.buffer, &jobs.bytes),
        ];
        context.record(|recorder| {
            for (buffer, bytes) in tables.into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
                recorder.write_words_first(buffer, 0, bytes);
            }
            Ok(())
        })?;
        Ok(Self { commands, lone_commands, parameters, state, sizes })
    }

    /// Gives a step the parameters of `tape`, if both are one dispatch and all else is the same.
    /// The device sees them after [`Self::write_parameters`].
    pub(super) fn take_parameters(&mut self, step: usize, tape: &[Taped]) -> bool {
        let command = self.lone_commands[step].map(|index| &mut self.commands[index]);
        let (Some(Command::Dispatch(old)), [Taped::Dispatch { pipeline, ranges, parameters, size, resize: None }]) =
            (command, tape)
        else {
            return false;
        };
        if old.pipeline.raw != pipeline.raw || old.ranges != *ranges || old.size != Size::Fixed(*size) {
            return false;
        }
        match old.offset {
            Some(offset) => self.parameters.bytes[offset as usize..][..parameters.len()].copy_from_slice(parameters),
            None => old.immediates.clone_from(parameters),
        }
        true
    }

    pub(super) fn write_parameters(&self, context: &Arc<Context>) -> Result<()> {
        let Blocks { buffer, bytes } = &self.parameters;
        if bytes.is_empty() {
            return Ok(());
        }
        context.record(|recorder| {
            // A replay that is still in the open batch has to see the old ones.
            recorder.submit();
            recorder.write_words_first(buffer, 0, bytes);
            Ok(())
        })
    }
}

impl Binder<'_> {
    /// The slots after a gate are those of its body's dispatches of a fixed size, in order.
    fn bind(&mut self, tape: Vec<Taped>, gate: u32) -> Result<Vec<Command>> {
        let mut commands = Vec::new();
        let mut gated = gate + 1..;
        for command in tape {
            match command {
                Taped::Dispatch { pipeline, ranges, parameters, size, resize } => {
                    let slot = match &resize {
                        Some(_) => Some(self.add_slot(size)),
                        None => gated.next().filter(|_| gate != ROOT),
                    };
                    let dispatch =
                        self.dispatch(pipeline, ranges, parameters, slot.map_or(Size::Fixed(size), Size::Slot), false)?;
                    if let Some((resize, slot)) = resize.zip(slot) {
                        commands.push(self.resize(&resize, gate, slot, dispatch.offset)?);
                    }
                    commands.push(Command::Dispatch(dispatch));
                }
                Taped::Copy { from, to, start } => commands.push(Command::Copy { from, to, start }),
                Taped::Clear(range) => commands.push(Command::Clear(range)),
                Taped::Report(log) => commands.push(Command::Report(log)),
                Taped::Body { flag, limit, body } => {
                    let slot = self.add_slot([0; 3]);
                    for command in &body {
                        if let Taped::Dispatch { size, resize: None, .. } = *command {
                            self.add_slot(size);
                        }
                    }
                    let job = Job {
                        kind: GATE,
                        parent: gate,
                        slot,
                        count: self.slots.len() as u32 - slot - 1,
                        ..Job::default()
                    };
                    commands.push(self.steer(job, &flag)?);
                    let mut body = self.bind(body, slot)?;
                    match limit {
                        Some(limit) => {
                            body.push(self.steer(Job { parent: slot, ..job }, &flag)?);
                            commands.push(Command::Loop { limit, gate: slot, body });
                        }
                        None => commands.append(&mut body),
                    }
                }
            }
        }
        Ok(commands)
    }

    fn add_slot(&mut self, [x, y, z]: [u32; 3]) -> u32 {
        self.slots.push([x, y, z, 0]);
        self.slots.len() as u32 - 1
    }

    /// `offset` is that of the parameters of the dispatch in `slot`.
    fn resize(&mut self, resize: &Resize, parent: u32, slot: u32, offset: Option<u32>) -> Result<Command> {
        let job = Job {
            kind: if resize.first.is_some() { RESIZE_FOLDED } else { RESIZE },
            largest: resize.largest,
            first: resize.first.unwrap_or_default(),
            words: resize.words.map(|word| offset.zip(word).map_or(NOWHERE, |(offset, word)| offset / 4 + word as u32)),
            count: resize.blocks.bytes as u32 / 4,
            parent,
            slot,
            ..Job::default()
        };
        self.steer(job, &resize.blocks)
    }

    fn steer(&mut self, job: Job, source: &Range) -> Result<Command> {
        let pipeline = self.context.steering.get(self.context, &STEER)?.clone();
        let window = source.widened(256, 4);
        let job = Job { source: (source.start - window.start) as u32 / 4, ..job };
        let tables = [&self.state, &self.sizes, &self.parameters.buffer].map(|table| Range::all_of(table.clone()));
        let ranges = std::iter::once(window).chain(tables).collect();
        self.dispatch(pipeline, ranges, bytemuck::bytes_of(&job).to_vec(), Size::Fixed([1; 3]), true)
            .map(Command::Dispatch)
    }

    fn dispatch(
        &mut self,
        pipeline: Pipeline,
        ranges: Vec<Range>,
        mut block: Vec<u8>,
        size: Size,
        steers: bool,
    ) -> Result<Dispatch> {
        let Blocks { buffer, bytes } = if steers { &mut self.jobs } else { &mut self.parameters };
        let offset = matches!(pipeline.parameters, Parameters::Uniform { .. }).then(|| {
            let offset = bytes.len().next_multiple_of(self.context.limits.min_uniform_buffer_offset_alignment as usize);
            bytes.resize(offset, 0);
            bytes.append(&mut block);
            offset as u32
        });
        let key = (pipeline.layout.clone(), ranges);
        let group = match self.groups.get(&key) {
            Some(group) => group.clone(),
            None => pipeline.bind(self.context, &key.1, buffer)?,
        };
        self.groups.insert(key.clone(), group.clone());
        Ok(Dispatch { pipeline, ranges: key.1, group, offset, immediates: block, size })
    }
}

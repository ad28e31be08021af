//! A graph while it is being recorded.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use bytemuck::Pod;
use gpu_source::{Error, Launch, Param, Result};

use super::node::{Arg, Node, View, ViewId, Work};
use crate::backend::{Access, Operation};
use crate::launch::{Kernel, KernelArg, Value};
use crate::memory::{Allocation, Engine, Span};
use crate::order::Reach;
use crate::support::lock;

/// Conditions and loops nest at most this deep.
const MAX_DEPTH: usize = 16;

pub(crate) struct Recording {
    pub(crate) engine: Arc<Engine>,
    /// Taken when the graph is finished or given up.
    draft: Mutex<Option<Draft>>,
}

#[derive(Default)]
pub(crate) struct Draft {
    pub(super) nodes: Vec<Node>,
    pub(super) views: Vec<View>,
    pub(super) resources: Vec<Resource>,
    /// The first value of each scalar.
    pub(super) arena: Vec<u64>,
    /// Scalars that are set if the replay is to fail, each with the reason.
    pub(super) fail_flags: Vec<(Span, Arc<[String]>)>,
    arena_resource: Option<usize>,
    view_ids: HashMap<View, ViewId>,
    /// By the allocation's address on the host.
    resource_ids: HashMap<usize, usize>,
    /// The nodes whose bodies are being recorded, and the thread that is doing it.
    open: Vec<(usize, ThreadId)>,
    has_raw_use: bool,
}

pub(super) struct Resource {
    pub(super) allocation: Arc<Allocation>,
    pub(super) purpose: Purpose,
    pub(super) bytes: usize,
    /// How many nodes there were when it was made.
    pub(super) born: usize,
    /// Whether it was made in the body of a condition or a loop that has since been closed.
    is_out_of_body: bool,
    /// Whether it is used after that body, and so may be read although the node that fills it never ran.
    pub(super) outlives_body: bool,
    /// What it holds until a node writes it, if it gets memory of its own. The default is zeros.
    pub(super) initial: Option<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The caller's, with memory of its own.
    Given,
    /// The caller's if a handle is kept or it outlives its body, and else scratch.
    Buffer,
    Scratch,
    Arena,
}

impl Recording {
    pub(crate) fn new(engine: &Arc<Engine>) -> Arc<Self> {
        Arc::new(Self { engine: engine.clone(), draft: Mutex::new(Some(Draft::default())) })
    }

    pub(crate) fn close(&self) -> Result<Draft> {
        let draft = lock(&self.draft).take().filter(|draft| draft.open.is_empty());
        draft.ok_or_else(|| Error::Graph("the graph was finished inside the body of a condition or a loop".to_owned()))
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        let refuse = |problem: &str| Error::Graph(problem.to_owned());
        let mut draft = lock(&self.draft);
        let draft = draft.as_mut().ok_or_else(|| refuse("the graph that this stream recorded is finished"))?;
        if draft.open.last().is_some_and(|&(_, thread)| thread != thread::current().id()) {
            return Err(refuse("another thread is recording the body of a condition or a loop of this graph"));
        }
        change(draft)
    }

    pub(super) fn may_use(&self, allocation: &Arc<Allocation>) -> bool {
        lock(&self.draft).as_ref().is_some_and(|draft| {
            let is_aliased = draft.has_raw_use || (allocation.reach() != Reach::Named && !draft.nodes.is_empty());
            is_aliased || draft.resource_ids.contains_key(&Arc::as_ptr(allocation).addr())
        })
    }

    /// A buffer that gets its memory when the graph is finished.
    pub(crate) fn allocate(&self, bytes: usize, purpose: Purpose) -> Result<Span> {
        let allocation = Allocation::planned(&self.engine);
        self.edit(|draft| Ok(draft.add_resource(&allocation, purpose, bytes)))?;
        Ok(Span::new(allocation, 0, bytes))
    }

    /// A buffer for a copy of `original`, which it holds from the start.
    pub(crate) fn allocate_copy(&self, original: &Span) -> Result<Span> {
        let allocation = Allocation::planned(&self.engine);
        self.edit(|draft| {
            let resource = draft.add_resource(&allocation, Purpose::Buffer, original.bytes);
            draft.resources[resource].initial = Some(original.clone());
            Ok(())
        })?;
        Ok(Span::new(allocation, 0, original.bytes))
    }

    pub(crate) fn scalar<T: Pod>(&self, value: T) -> Result<Span> {
        self.edit(|draft| {
            let known = draft.arena_resource;
            let arena =
                known.unwrap_or_else(|| draft.add_resource(&Allocation::planned(&self.engine), Purpose::Arena, 0));
            let offset = size_of_val(&draft.arena[..]);
            let mut word = [0; 8];
            word[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
            draft.arena.push(u64::from_le_bytes(word));
            draft.arena_resource = Some(arena);
            draft.resources[arena].bytes = offset + word.len();
            Ok(Span::new(draft.resources[arena].allocation.clone(), offset as u64, size_of::<T>()))
        })
    }

    /// The scalar that stands for a reason to fail.
    pub(crate) fn fail_flag(&self, messages: &Arc<[String]>) -> Result<Span> {
        let known = self.edit(|draft| Ok(draft.fail_flags.iter().find(|flag| flag.1 == *messages).cloned()))?;
        let Some((raised, _)) = known else {
            let raised = self.scalar(0u32)?;
            return self.edit(|draft| {
                draft.fail_flags.push((raised.clone(), messages.clone()));
                Ok(raised)
            });
        };
        Ok(raised)
    }

    pub(crate) fn operate(&self, operations: &[Operation<Span>]) -> Result<()> {
        self.edit(|draft| {
            let name = |operation: &Operation<Span>| {
                operation.try_map(|buffer, access| draft.view(&self.engine, buffer, access))
            };
            for operation in operations.iter().map(name).collect::<Result<Vec<_>>>()? {
                if draft.views[*operation.target()].bytes > 0 {
                    draft.push(Work::Operate(operation));
                }
            }
            Ok(())
        })
    }

    pub(crate) fn launch(
        &self,
        kernel: &Kernel,
        launch: &Launch,
        blocks: Option<&Span>,
        args: &[&dyn KernelArg],
    ) -> Result<()> {
        let params = kernel.params_for(args)?;
        self.edit(|draft| {
            let mut kept = Vec::with_capacity(args.len());
            for (param, arg) in params.iter().zip(args) {
                let value = arg.describe().0;
                kernel.check_argument(param, &value)?;
                kept.push(match value {
                    Value::Bytes { bytes, ty, input } => Arg::Bytes { bytes: bytes.to_vec(), ty, input },
                    Value::Address(address) => Arg::Address(address),
                    Value::Buffer { allocation, offset, bytes, element, declared } => {
                        // Whether it may be written was checked with the argument.
                        let view =
                            draft.view(&self.engine, &Span::new(allocation.clone(), offset, bytes), Access::Read)?;
                        Arg::Buffer { view, element, declared }
                    }
                });
            }
            let blocks = blocks.map(|blocks| draft.view(&self.engine, blocks, Access::Read)).transpose()?;
            draft.push_launch(kernel, launch, blocks, kept)
        })
    }

    /// # Safety
    /// `args` points at a readable cell for each parameter.
    pub(crate) unsafe fn launch_raw(&self, kernel: &Kernel, launch: &Launch, args: *const *mut c_void) -> Result<()> {
        let params = kernel.signature()?.params().iter().enumerate();
        // SAFETY: the caller vouches for the cells.
        let cell = |(index, param): (usize, &Param)| unsafe {
            Arg::Raw(std::slice::from_raw_parts(args.add(index).read().cast(), param.ty.size).to_vec())
        };
        self.edit(|draft| draft.push_launch(kernel, launch, None, params.map(cell).collect()))
    }

    /// Records a condition or, with a `limit`, a loop. If `body` fails, none of it is kept.
    pub(crate) fn control(&self, flag: &Span, limit: Option<u32>, body: impl FnOnce() -> Result<()>) -> Result<()> {
        let counter = limit.map(|_| self.scalar(0u32)).transpose()?;
        let (start, first_resource) = self.edit(|draft| {
            if draft.open.len() == MAX_DEPTH {
                return Err(Error::Graph(format!("conditions and loops nest at most {MAX_DEPTH} deep")));
            }
            let start = draft.nodes.len();
            let flag = draft.view(&self.engine, flag, Access::Read)?;
            let work = match limit.zip(counter) {
                Some((limit, counter)) => {
                    Work::While { flag, limit, counter: draft.view(&self.engine, &counter, Access::Write)? }
                }
                None => Work::When { flag },
            };
            draft.push(work);
            draft.open.push((start, thread::current().id()));
            Ok((start, draft.resources.len()))
        })?;
        let result = body();
        self.edit(|draft| {
            draft.open.retain(|&(open, _)| open < start);
            draft.nodes[start].end = draft.nodes.len();
            let born_inside = &mut draft.resources[first_resource..];
            for resource in born_inside.iter_mut() {
                resource.is_out_of_body = true;
            }
            if result.is_err() || limit == Some(0) || draft.nodes.len() == start + 1 {
                draft.nodes.truncate(start);
                for resource in born_inside.iter_mut() {
                    resource.born = start;
                }
            }
            result
        })
    }
}

impl Draft {
    fn push(&mut self, work: Work) {
        self.has_raw_use |= work.reach() == Reach::Everything;
        self.nodes.push(Node { work, end: self.nodes.len() + 1 });
    }

    fn push_launch(&mut self, kernel: &Kernel, launch: &Launch, blocks: Option<ViewId>, args: Vec<Arg>) -> Result<()> {
        if kernel.check_launch(launch)? {
            self.push(Work::Launch { kernel: kernel.clone(), launch: *launch, blocks, args });
        }
        Ok(())
    }

    fn add_resource(&mut self, allocation: &Arc<Allocation>, purpose: Purpose, bytes: usize) -> usize {
        self.resource_ids.insert(Arc::as_ptr(allocation).addr(), self.resources.len());
        self.resources.push(Resource {
            allocation: allocation.clone(),
            purpose,
            bytes,
            born: self.nodes.len(),
            is_out_of_body: false,
            outlives_body: false,
            initial: None,
        });
        self.resources.len() - 1
    }

    fn view(&mut self, engine: &Arc<Engine>, buffer: &Span, access: Access) -> Result<ViewId> {
        let allocation = &buffer.allocation;
        if !buffer.is_on(engine) {
            return Err(Error::WrongDevice);
        }
        allocation.check_unreleased()?;
        if access == Access::Write {
            allocation.check_writable()?;
        }
        let resource = match self.resource_ids.get(&Arc::as_ptr(allocation).addr()) {
            Some(&known) => known,
            None => allocation.check_live().map(|()| self.add_resource(allocation, Purpose::Given, 0))?,
        };
        self.resources[resource].outlives_body = self.resources[resource].is_out_of_body;
        self.has_raw_use |= allocation.reach() == Reach::Everything;
        let view = View { resource, offset: buffer.offset, bytes: buffer.bytes };
        Ok(*self.view_ids.entry(view).or_insert_with(|| {
            self.views.push(view);
            self.views.len() - 1
        }))
    }
}

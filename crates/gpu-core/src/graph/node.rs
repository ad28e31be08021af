//! What a graph holds, and how that becomes a backend's step.

use std::collections::BTreeSet;
use std::sync::Arc;

use gpu_source::{Error, Launch, Result, Type};

use crate::backend::{Access, Action, Call, Extent, Operation};
use crate::launch::{Kernel, Value, access};
use crate::memory::Span;
use crate::order::Reach;

/// Indexes a graph's views. Nodes name memory only so, which lets it be placed and rebound later.
pub(super) type ViewId = usize;

/// Bytes of one of the allocations that a graph was recorded with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct View {
    pub(super) resource: usize,
    pub(super) offset: u64,
    pub(super) bytes: usize,
}

pub(super) struct Node {
    pub(super) work: Work,
    /// The index that follows it and its body.
    pub(super) end: usize,
}

pub(super) enum Work {
    Operate(Operation<ViewId>),
    Launch { kernel: Kernel, launch: Launch, blocks: Option<ViewId>, args: Vec<Arg> },
    When { flag: ViewId },
    While { flag: ViewId, limit: u32, counter: ViewId },
}

pub(super) enum Arg {
    Bytes {
        bytes: Vec<u8>,
        ty: Type,
        input: u64,
    },
    Buffer {
        view: ViewId,
        element: Type,
        declared: Option<Access>,
    },
    Address(u64),
    /// A cell of a raw launch.
    Raw(Vec<u8>),
}

/// One use of memory by a node.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub(super) view: ViewId,
    pub(super) access: Access,
    /// A kernel may index around its view, unless the caller has said that it does not.
    pub(super) may_stray: bool,
}

impl Work {
    /// Leaves out what its body touches.
    pub(super) fn touches(&self) -> Vec<Touch> {
        let exactly = |view, access| Touch { view, access, may_stray: false };
        let mut touches = Vec::new();
        match *self {
            Self::Operate(ref operation) => {
                let _ = operation.try_map(|&view, access| {
                    touches.push(exactly(view, access));
                    Ok(())
                });
            }
            Self::Launch { ref kernel, blocks, ref args, .. } => {
                touches.extend(blocks.map(|view| exactly(view, Access::Read)));
                for (param, arg) in kernel.signature().iter().flat_map(|signature| signature.params()).zip(args) {
                    if let Arg::Buffer { view, declared, .. } = *arg {
                        touches.push(Touch { view, access: access(param, declared), may_stray: declared.is_none() });
                    }
                }
            }
            Self::When { flag } => touches.push(exactly(flag, Access::Read)),
            Self::While { flag, counter, .. } => {
                touches.extend([exactly(flag, Access::Read), exactly(counter, Access::Write)])
            }
        }
        touches
    }

    /// The ids of the inputs among its arguments, each once.
    pub(super) fn inputs(&self) -> BTreeSet<u64> {
        let Self::Launch { args, .. } = self else { return BTreeSet::new() };
        let input = |arg: &Arg| if let Arg::Bytes { input: id @ 1.., .. } = *arg { Some(id) } else { None };
        args.iter().filter_map(input).collect()
    }

    pub(super) fn kernel(&self) -> Option<&Kernel> {
        if let Self::Launch { kernel, .. } = self { Some(kernel) } else { None }
    }

    /// What it may touch through addresses, whichever buffers it is given.
    pub(super) fn reach(&self) -> Reach {
        match self {
            Self::Launch { args, .. } if args.iter().any(|arg| matches!(arg, Arg::Address(1..) | Arg::Raw(_))) => {
                Reach::Everything
            }
            Self::Launch { kernel, .. } => kernel.reach(),
            _ => Reach::Named,
        }
    }

    /// Checks it against the buffers that its views now stand for, and gives it their addresses.
    pub(super) fn lower(&self, buffers: &[Span]) -> Result<Action> {
        let aligned = |view: ViewId, access: Access, align: usize| {
            let buffer = &buffers[view];
            buffer.allocation.check_live()?;
            if access == Access::Write {
                buffer.allocation.check_writable()?;
            }
            if !buffer.offset.is_multiple_of(align as u64) {
                return Err(Error::InvalidView(format!("the graph needs this buffer aligned to {align} bytes")));
            }
            Ok(buffer.extent())
        };
        let word = |view| aligned(view, Access::Read, 4);
        Ok(match *self {
            Self::Operate(ref operation) => Action::Operate(match *operation {
                Operation::Copy { to, from } => {
                    buffers[to].check_apart(&buffers[from])?;
                    operation.try_map(|&view, access| aligned(view, access, 1))?
                }
                Operation::Fill { width, .. } => operation.try_map(|&view, access| aligned(view, access, width))?,
                Operation::Calculate { .. } => {
                    operation.try_map(|&view, access| aligned(view, access, buffers[view].bytes))?
                }
            }),
            Self::Launch { ref kernel, launch, blocks, ref args } => {
                Action::Launch(call(kernel, launch, blocks.map(word).transpose()?, args, buffers)?)
            }
            Self::When { flag } => Action::When { flag: word(flag)?.address },
            Self::While { flag, limit, counter } => {
                Action::While { flag: word(flag)?.address, limit, counter: word(counter)?.address }
            }
        })
    }
}

fn call(kernel: &Kernel, launch: Launch, blocks: Option<Extent>, args: &[Arg], buffers: &[Span]) -> Result<Call> {
    let cell = |bytes: &[u8]| {
        let mut words = vec![0; bytes.len().div_ceil(8).max(1)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        words
    };
    let mut cells = Vec::with_capacity(args.len());
    let mut lengths = vec![usize::MAX; args.len()];
    for ((param, arg), length) in kernel.signature()?.params().iter().zip(args).zip(&mut lengths) {
        cells.push(match *arg {
            Arg::Bytes { ref bytes, ty, input } => {
                kernel.check_argument(param, &Value::Bytes { bytes, ty, input }).map(|()| cell(bytes))?
            }
            Arg::Raw(ref bytes) => cell(bytes),
            Arg::Address(address) => vec![address],
            Arg::Buffer { view, element, declared } => {
                let allocation: &Arc<_> = &buffers[view].allocation;
                let offset = buffers[view].offset;
                let bytes = buffers[view].bytes;
                allocation.check_live()?;
                kernel.check_argument(param, &Value::Buffer { allocation, offset, bytes, element, declared })?;
                *length = bytes;
                vec![buffers[view].extent().address]
            }
        });
    }
    Ok(Call::new(kernel.name().to_owned(), kernel.entry.function.clone(), launch, blocks, cells, lengths))
}

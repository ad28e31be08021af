//! Changes a graph's arguments between replays. A change that is refused leaves the graph as it was.

use std::sync::Arc;

use gpu_source::{Error, Result};

use super::executable::State;
use super::node::{Arg, Work};
use super::{Executable, Purpose};
use crate::memory::Span;
use crate::support::lock;

impl Executable {
    /// Gives the input with this id a new value.
    pub(crate) fn set(&self, input: u64, value: &[u8]) -> Result<()> {
        let mut state = lock(&self.state);
        let (changed, old) = state.assign(input, value);
        if changed.is_empty() {
            return Err(Error::Graph("no launch of the graph takes this input".to_owned()));
        }
        state.lower(&changed).inspect_err(|_| drop(state.assign(input, &old)))
    }

    /// The two are equally long, and on the graph's device.
    pub(crate) fn rebind(&self, recorded: &Span, replacement: &Span) -> Result<()> {
        replacement.allocation.check_live()?;
        let mut state = lock(&self.state);
        let mut swapped = state.stand_ins(recorded, replacement)?;
        let mut swap = |state: &mut State| {
            for (view, buffer) in &mut swapped {
                std::mem::swap(&mut state.buffers[*view], buffer);
            }
        };
        let before: Vec<_> =
            state.buffers.iter().map(|buffer| (Arc::as_ptr(&buffer.allocation), buffer.offset)).collect();
        swap(&mut state);
        let has_moved =
            |view: usize| before[view] != (Arc::as_ptr(&state.buffers[view].allocation), state.buffers[view].offset);
        let is_changed = |&index: &usize| state.nodes[index].work.touches().iter().any(|touch| has_moved(touch.view));
        let changed: Vec<_> = (0..state.nodes.len()).filter(is_changed).collect();
        state.lower(&changed).inspect_err(|_| swap(&mut state))?;
        if !changed.is_empty() {
            state.scheduled = None;
        }
        Ok(())
    }
}

impl State {
    /// Returns the nodes that take the input, and the value that it had.
    fn assign(&mut self, id: u64, value: &[u8]) -> (Vec<usize>, Vec<u8>) {
        let changed = self.takers.get(&id).cloned().unwrap_or_default();
        let mut old = Vec::new();
        for &index in &changed {
            let Work::Launch { args, .. } = &mut self.nodes[index].work else { continue };
            for arg in args {
                if let Arg::Bytes { bytes, input, .. } = arg
                    && *input == id
                {
                    old = std::mem::replace(bytes, value.to_vec());
                }
            }
        }
        (changed, old)
    }

    /// Each view of `recorded`, with the same part of `replacement`.
    fn stand_ins(&self, recorded: &Span, replacement: &Span) -> Result<Vec<(usize, Span)>> {
        let refuse = |problem: &str| Err(Error::Graph(problem.to_owned()));
        let start = recorded.offset;
        let end = recorded.offset + recorded.bytes as u64;
        let mut stand_ins = Vec::new();
        for (id, view) in self.views.iter().enumerate() {
            let resource = &self.resources[view.resource];
            let view_end = view.offset + view.bytes as u64;
            if !Arc::ptr_eq(&resource.allocation, &recorded.allocation) {
                continue;
            } else if resource.purpose == Purpose::Scratch {
                return refuse("a graph's scratch cannot be replaced");
            } else if start <= view.offset && view_end <= end {
                stand_ins.push((id, replacement.part((view.offset - start) as usize..(view_end - start) as usize)));
            } else if view.offset < end && start < view_end {
                return refuse("the graph uses a larger view than the one to be replaced; replace that");
            }
        }
        if stand_ins.is_empty() { refuse("the graph was not recorded with this buffer") } else { Ok(stand_ins) }
    }

    /// Makes new steps of all these nodes, or of none.
    fn lower(&mut self, changed: &[usize]) -> Result<()> {
        let actions =
            changed.iter().map(|&index| self.nodes[index].work.lower(&self.buffers)).collect::<Result<Vec<_>>>()?;
        for (&index, action) in changed.iter().zip(actions) {
            self.steps[index].action = action;
            self.changed.insert(index);
        }
        Ok(())
    }
}

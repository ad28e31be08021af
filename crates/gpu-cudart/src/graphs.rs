//! Graphs, which are lists of work. A launch does it again in an order that keeps the dependencies.
//!
//! The headers make a node of any kind by capturing its work into a graph of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::sync::Arc;

use crate::runtime::{Handles, Out, Runtime, call, give};
use crate::status::{Outcome, Status};
use crate::streams::StreamHandle;

type Work = Arc<dyn Fn(&mut Runtime) -> Outcome + Send + Sync>;

#[derive(Default)]
pub(crate) struct Graphs {
    /// Each is its nodes' handles.
    graphs: Handles<Vec<usize>>,
    nodes: Handles<Node>,
    /// Each has its nodes' handles and work, in the order that they run in.
    executables: Handles<Vec<(usize, Work)>>,
}

struct Node {
    work: Work,
    after: Vec<usize>,
}

impl Graphs {
    fn add(&mut self, graph: usize, work: Work, after: Vec<usize>) -> Outcome<usize> {
        let nodes = self.graphs.get(graph)?;
        let node = self.nodes.add(Node { work, after });
        nodes.push(node);
        Ok(node)
    }

    /// Adds captured work, which follows all that was captured before.
    pub(crate) fn append(&mut self, graph: usize, work: Work) -> Outcome {
        let last = self.graphs.get(graph)?.last().copied();
        self.add(graph, work, Vec::from_iter(last)).map(drop)
    }

    fn in_order(&mut self, graph: usize) -> Outcome<Vec<(usize, Work)>> {
        let mut waiting = BTreeMap::new();
        let mut followers = BTreeMap::<usize, Vec<usize>>::new();
        for &node in self.graphs.get(graph)?.iter() {
            let after = &self.nodes.get(node)?.after;
            waiting.insert(node, after.len());
            for &earlier in after {
                followers.entry(earlier).or_default().push(node);
            }
        }
        let mut ready = BTreeSet::from_iter(waiting.iter().filter(|(_, count)| **count == 0).map(|(node, _)| *node));
        let mut order = Vec::new();
        while let Some(node) = ready.pop_first() {
            order.push((node, self.nodes.get(node)?.work.clone()));
            for follower in followers.remove(&node).unwrap_or_default() {
                let count = waiting.entry(follower).or_insert(1);
                *count -= 1;
                ready.extend((*count == 0).then_some(follower));
            }
        }
        // What is left is a cycle.
        Status::INVALID_VALUE.unless(order.len() == waiting.len()).map(|()| order)
    }

    fn as_work(&mut self, graph: usize) -> Outcome<Work> {
        Ok(all_of(self.in_order(graph)?))
    }
}

fn all_of(steps: Vec<(usize, Work)>) -> Work {
    Arc::new(move |runtime| steps.iter().try_for_each(|(_, work)| work(runtime)))
}

/// # Safety
/// There are `count` handles at `first`, unless that is 0.
unsafe fn handles<'a>(first: *const usize, count: usize) -> &'a [usize] {
    // SAFETY: the caller vouches for them.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

#[unsafe(no_mangle)]
extern "C" fn cudaGraphCreate(graph: Out<'_, usize>, _flags: u32) -> Status {
    call(|runtime| give(graph, runtime.graphs.graphs.add(Vec::new())))
}

#[unsafe(no_mangle)]
extern "C" fn cudaGraphDestroy(graph: usize) -> Status {
    call(|Runtime { graphs, .. }| {
        graphs.graphs.remove(graph)?.into_iter().try_for_each(|node| graphs.nodes.remove(node).map(drop))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamBeginCapture(stream: StreamHandle, _mode: c_int) -> Status {
    call(|runtime| {
        let stream = runtime.streams.get(stream)?.ok_or(Status::CAPTURE_UNSUPPORTED)?;
        Status::ILLEGAL_STATE.unless(stream.capture.is_none())?;
        stream.capture = Some(runtime.graphs.graphs.add(Vec::new()));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaStreamEndCapture(stream: StreamHandle, graph: Out<'_, usize>) -> Status {
    call(|runtime| {
        let captured = runtime.capture_of(stream)?.ok_or(Status::ILLEGAL_STATE)?;
        runtime.streams.end_capture(captured);
        give(graph, captured)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cudaGraphAddChildGraphNode(
    node: Out<'_, usize>,
    graph: usize,
    after: *const usize,
    count: usize,
    child: usize,
) -> Status {
    // SAFETY: the program vouches for the list.
    let after = unsafe { handles(after, count) }.to_vec();
    call(|Runtime { graphs, .. }| {
        let work = graphs.as_work(child)?;
        give(node, graphs.add(graph, work, after)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cudaGraphAddDependencies(
    graph: usize,
    from: *const usize,
    to: *const usize,
    count: usize,
) -> Status {
    // SAFETY: the program vouches for the lists.
    let edges = unsafe { handles(from, count).iter().zip(handles(to, count)) };
    call(|Runtime { graphs, .. }| {
        graphs.graphs.get(graph)?;
        edges.into_iter().try_for_each(|(&from, &to)| graphs.nodes.get(to).map(|node| node.after.push(from)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cudaGraphGetNodes(graph: usize, nodes: *mut usize, count: Option<&mut usize>) -> Status {
    call(|runtime| {
        let own = runtime.graphs.graphs.get(graph)?;
        let count = count.ok_or(Status::INVALID_VALUE)?;
        *count = if nodes.is_null() { own.len() } else { own.len().min(*count) };
        if !nodes.is_null() {
            // SAFETY: the program said that there is room for as many.
            unsafe { nodes.copy_from(own.as_ptr(), *count) };
        }
        Ok(())
    })
}

/// Gives a node the work of `child`, in an executable graph or, if that is null, in its own graph.
#[unsafe(no_mangle)]
extern "C" fn cudaGraphExecChildGraphNodeSetParams(executable: usize, node: usize, child: usize) -> Status {
    call(|Runtime { graphs, .. }| {
        let work = graphs.as_work(child)?;
        let place = match executable {
            0 => &mut graphs.nodes.get(node)?.work,
            _ => {
                &mut graphs
                    .executables
                    .get(executable)?
                    .iter_mut()
                    .find(|step| step.0 == node)
                    .ok_or(Status::INVALID_VALUE)?
                    .1
            }
        };
        *place = work;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaGraphInstantiateWithFlags(executable: Out<'_, usize>, graph: usize, _flags: u64) -> Status {
    call(|Runtime { graphs, .. }| {
        graphs.in_order(graph).and_then(|steps| give(executable, graphs.executables.add(steps)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_update_graph(executable: usize, graph: usize) -> Status {
    call(|Runtime { graphs, .. }| {
        let steps = graphs.in_order(graph)?;
        graphs.executables.get(executable).map(|old| *old = steps)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaGraphLaunch(executable: usize, stream: StreamHandle) -> Status {
    call(|runtime| {
        let work = all_of(runtime.graphs.executables.get(executable)?.clone());
        runtime.submit(stream, move |runtime| work(runtime))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaGraphExecDestroy(executable: usize) -> Status {
    call(|runtime| runtime.graphs.executables.remove(executable).map(drop))
}

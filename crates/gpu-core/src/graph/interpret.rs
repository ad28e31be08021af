//! Replays a graph a step at a time, where the device has no better way or each step is to be traced.

use std::ops::Range;

use gpu_source::{Launch, Result};

use crate::backend::{Action, Call, Extent, Step, scope};
use crate::order::Submission;

/// A kernel's fault ends the replay.
///
/// # Safety
/// All that the steps use is live, and the submission is a use of it.
pub(super) unsafe fn run(submission: &Submission<'_>, steps: &[Step], body: Range<usize>) -> Result<()> {
    // SAFETY: the caller vouches for the steps' memory, and each was checked when it was made.
    unsafe {
        let holds = |address| Ok::<_, crate::Error>(read(submission, Extent { address, bytes: 4 })?[0] != 0);
        for index in scope(steps, body) {
            let body = index + 1..steps[index].end;
            match steps[index].action {
                Action::Operate(ref operation) => submission.operate(operation)?,
                Action::Launch(ref call) => launch(submission, call)?,
                Action::When { flag } if holds(flag)? => run(submission, steps, body)?,
                Action::When { .. } => {}
                Action::While { flag, limit, .. } => {
                    for _ in 0..limit {
                        if !holds(flag)? {
                            break;
                        }
                        run(submission, steps, body.clone())?;
                    }
                }
            }
        }
    }
    Ok(())
}

/// # Safety
/// As for [`run`].
unsafe fn launch(submission: &Submission<'_>, call: &Call) -> Result<()> {
    let mut grid: [u32; 3] = call.launch.grid.into();
    if let Some(blocks) = call.blocks {
        // SAFETY: the caller vouches for the memory.
        let wanted = unsafe { read(submission, blocks) }?;
        grid = std::array::from_fn(|axis| grid[axis].min(wanted[axis]));
    }
    if grid.contains(&0) {
        return Ok(());
    }
    let launch = Launch::new(grid, call.launch.block).shared(call.launch.shared_bytes);
    // SAFETY: the caller vouches for the call, and the grid is within the one that was checked.
    let launch = || unsafe { call.function.launch(submission.queue(), &launch, call.args(), &call.lengths) };
    submission.traced("kernel", &call.name, launch)
}

/// Up to three words as the steps so far leave them. Those past the extent are `u32::MAX`.
///
/// # Safety
/// The extent is live, and at most 12 bytes long.
unsafe fn read(submission: &Submission<'_>, extent: Extent) -> Result<[u32; 3]> {
    let device = &submission.timeline.device;
    let mut words = [u32::MAX; 3];
    device.wait(submission.queue())?;
    // SAFETY: the words have room for the extent, and the work on it is done.
    unsafe { device.read(words.as_mut_ptr().cast(), extent) }.map(|()| words)
}

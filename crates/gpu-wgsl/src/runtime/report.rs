//! Carries what kernels print, and their failures, to the host.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use gpu_core::{Error, Result};

use super::batch::Recorder;
use super::context::Context;
use super::graph::Taped;
use super::memory::Range;
use crate::Program;

/// Room for what one launch prints: a few words for each call, as formats stay on the host.
const PRINT_BYTES: u64 = 2 << 20;
const FAILURE_BYTES: u64 = 256;
/// Zeroing this much empties a report.
const HEADER_BYTES: u64 = 8;

/// The buffer that a kernel reports into.
#[derive(Clone)]
pub(super) struct Log {
    pub(super) range: Range,
    program: Arc<Program>,
}

/// A log that launches of one thread may have added to.
pub(super) struct Unread {
    log: Log,
    launcher: ThreadId,
}

impl Log {
    pub(super) fn new(context: &Context, program: &Arc<Program>, prints: bool) -> Result<Self> {
        let buffer = context.storage(if prints { PRINT_BYTES } else { FAILURE_BYTES })?;
        Ok(Self { range: Range::all_of(buffer), program: program.clone() })
    }

    pub(super) fn prints(&self) -> bool {
        self.range.bytes == PRINT_BYTES
    }
}

impl Recorder<'_> {
    /// Records a launch that may add to `log`. A log that can only hold a failure is read once for
    /// the whole batch, so assertions cost next to nothing.
    pub(super) fn reporting(&mut self, log: &Log, launch: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.tape.is_some() {
            launch(self)?;
            if let Some(tape) = &mut self.tape {
                tape.push(Taped::Report(log.clone()));
            }
            return Ok(());
        }
        self.read_others_reports()?;
        let launched = launch(self);
        let launcher = thread::current().id();
        if self.batch.unread.iter().all(|unread| unread.log.range != log.range) {
            self.batch.unread.push(Unread { log: log.clone(), launcher });
        }
        if log.prints() {
            self.read_reports()?;
        }
        launched
    }

    /// Keeps this thread's failures apart from those of the launches before.
    pub(super) fn read_others_reports(&mut self) -> Result<()> {
        let launcher = thread::current().id();
        if self.batch.unread.iter().any(|unread| unread.launcher != launcher) { self.read_reports() } else { Ok(()) }
    }

    pub(super) fn read_reports(&mut self) -> Result<()> {
        for Unread { log: Log { range, program }, launcher } in std::mem::take(&mut self.batch.unread) {
            let printer = self.context.printer.clone();
            let faults = self.context.faults.clone();
            self.read_back(&range, move |bytes| {
                let report = program.read_report(bytes);
                if !report.output.is_empty() {
                    printer(&report.output);
                }
                if report.overflowed {
                    printer(
                        format!("[the launch printed over {} MiB; the rest is lost]\n", PRINT_BYTES >> 20).as_bytes(),
                    );
                }
                if let Some(message) = report.failure {
                    faults.add(Error::Fault { message, sticky: false }, launcher);
                }
            })?;
            self.fill(&range.part(0, HEADER_BYTES), 0)?;
        }
        Ok(())
    }
}

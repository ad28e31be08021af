//! Runs a compiler from a host process that may have its own plans for its children.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};

/// What a program left when it ended.
pub(super) struct Finished {
    /// Its standard output and standard error together.
    pub(super) log: String,
    /// Unknown if the host ignores `SIGCHLD`, sets `SA_NOCLDWAIT`, or collects all its children itself.
    pub(super) status: Option<ExitStatus>,
}

impl Finished {
    /// Where the status is unknown, the caller has to judge by what the program made.
    pub(super) fn may_have_succeeded(&self) -> bool {
        self.status.is_none_or(|status| status.success())
    }
}

pub(super) fn run(mut command: Command) -> io::Result<Finished> {
    let (mut reader, writer) = io::pipe()?;
    let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command holds the pipe open.
    drop(command);
    let mut log = Vec::new();
    let read = reader.read_to_end(&mut log);
    let status = match child.wait() {
        Err(error) if error.raw_os_error() == Some(libc::ECHILD) => None,
        status => Some(status?),
    };
    read?;
    Ok(Finished { log: String::from_utf8_lossy(&log).into_owned(), status })
}

/// Lets the program wait for children of its own. It would inherit an ignored `SIGCHLD`, which stops clang++ from linking.
pub(super) fn restore_sigchld(command: &mut Command) {
    // SAFETY: a zeroed `sigaction` is valid, and with no new action the call only reads the current one.
    let is_ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGCHLD, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    // A hook makes `spawn` fork the whole host, which is slow for a large one.
    if is_ignored {
        // SAFETY: `signal` is async-signal-safe, and the hook does nothing else.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGCHLD, libc::SIG_DFL);
                Ok(())
            });
        }
    }
}

//! The one error type of the runtime.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Diagnostic;
use crate::{Backend, Finding};

/// A result whose error is the runtime's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The device stays usable after every error but a sticky [`Error::Fault`]
/// and [`Error::DeviceLost`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text describes its fields")]
pub enum Error {
    /// A backend, or its compiler, is not on this host; `reason` also says how to get it.
    #[error("the {backend} backend is unavailable: {reason}")]
    Unavailable { backend: Backend, reason: String },

    /// The backend has only `count` devices.
    #[error("there is no {backend} device {ordinal}: this host has {count}")]
    NoSuchDevice { backend: Backend, ordinal: usize, count: usize },

    /// A setting, define, name or binary is malformed.
    #[error("{0}")]
    InvalidInput(String),

    /// The source does not compile. `notes` are hints that belong to no line.
    #[error("{}", render(diagnostics, notes))]
    Compile { diagnostics: Vec<Diagnostic>, notes: Vec<String> },

    /// The source is past a stated limit on size, nesting or macro expansion.
    #[error("{0}")]
    SourceLimit(Diagnostic),

    /// No kernel is called `entry`; `available` lists those that exist.
    #[error("there is no kernel `{entry}`; {}", list("kernels", available))]
    UnknownEntry { entry: String, available: Vec<String> },

    /// No `__device__` or `__constant__` variable is called `symbol`.
    #[error("there is no device variable `{symbol}`; {}", list("variables", available))]
    UnknownSymbol { symbol: String, available: Vec<String> },

    /// The kernel is not among those built into the program, which `sealed` lists.
    #[error("kernel `{entry}` is not sealed into this program: {reason}; {}", list("sealed kernels", sealed))]
    NotSealed { entry: String, reason: String, sealed: Vec<String> },

    /// A bundle lacks the `missing` kernels of a manifest, or holds `unused` ones.
    #[error("the sealed kernels differ from those requested: missing [{}], never requested [{}]", missing.join(", "), unused.join(", "))]
    BundleMismatch { missing: Vec<String>, unused: Vec<String> },

    /// A launch gave the wrong number of arguments; `signature` is the kernel's parameter list.
    #[error("`{kernel}({signature})` takes {expected} arguments, but {given} were given")]
    ArgumentCount { kernel: String, signature: String, expected: usize, given: usize },

    /// An argument does not suit its parameter.
    #[error("parameter `{param}` of `{kernel}`: {problem}")]
    Argument { kernel: String, param: String, problem: String },

    /// A grid, block or shared memory size is one that the device or the kernel cannot run.
    #[error("cannot launch `{kernel}`: {problem}")]
    InvalidLaunch { kernel: String, problem: String },

    /// The two sides of a copy differ in length, counted in elements.
    #[error("cannot copy {source_len} elements into {destination_len}: the lengths must be equal")]
    SizeMismatch { source_len: usize, destination_len: usize },

    /// A range, cast or copy does not fit the buffer.
    #[error("{0}")]
    InvalidView(String),

    /// The size in bytes cannot be represented.
    #[error("{count} elements of {element_size} bytes overflow the address space")]
    SizeOverflow { count: usize, element_size: usize },

    /// The device or the host could not supply `bytes` bytes.
    #[error("out of memory: could not allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },

    /// A buffer of `bytes` bytes is over the device's `limit` for one buffer, however much is free.
    #[error("a buffer of {bytes} bytes is over the device's limit of {limit}")]
    BufferTooLarge { bytes: usize, limit: u64 },

    /// The named kind of resource was released early and then used.
    #[error("the {0} was released")]
    Released(&'static str),

    /// A buffer of one `Gpu` was handed to another.
    #[error("the buffer belongs to another device")]
    WrongDevice,

    /// The buffer is a variable declared `const`, whose value is compiled into its kernels.
    #[error("the variable is declared const, so it cannot be written")]
    ReadOnly,

    /// A graph cannot record, or cannot do, what was asked.
    #[error("{0}")]
    Graph(String),

    /// A kernel failed while it ran. After a `sticky` fault the device refuses all further work.
    #[error("kernel fault: {message}{}", if *sticky { "; the fault is sticky: the device is unusable until the process restarts" } else { "" })]
    Fault { message: String, sticky: bool },

    /// The checker found these bugs in a launch.
    #[error("{}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n"))]
    Findings(Vec<Finding>),

    /// The device stopped working, and its buffers are gone. Opening it again gives a new one.
    #[error("the device is lost, and has to be opened again: {0}")]
    DeviceLost(String),

    /// A file could not be read or written.
    #[error("{}: {message}", path.display())]
    Io { path: PathBuf, message: String },

    /// The driver, the compiler or the operating system failed for a reason of its own.
    #[error("{0}")]
    System(String),
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Compile { diagnostics: vec![diagnostic], notes: Vec::new() }
    }
}

fn render(diagnostics: &[Diagnostic], notes: &[String]) -> String {
    let errors = diagnostics.iter().map(Diagnostic::to_string);
    let notes = notes.iter().map(|note| format!("note: {note}"));
    errors.chain(notes).collect::<Vec<_>>().join("\n")
}

fn list(what: &str, names: &[String]) -> String {
    match names {
        [] => format!("there are no {what}"),
        _ => format!("the {what} are: {}", names.join(", ")),
    }
}

/// An [`Error::Io`] about `path`.
pub fn io_error(path: &Path, cause: impl fmt::Display) -> Error {
    Error::Io { path: path.to_owned(), message: cause.to_string() }
}

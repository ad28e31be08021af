//! Why a model cannot be loaded or run.

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A session stays usable after each.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is not a whole and valid model.
    #[error("the model is malformed: {0}")]
    Malformed(String),

    /// Every operator, attribute and type of the model that cannot be run.
    #[error("the model needs what is not supported:\n  {}", .0.join("\n  "))]
    Unsupported(Vec<String>),

    /// A tensor's name, type or shape is not what was asked for.
    #[error("{0}")]
    Input(String),

    /// A node cannot take the shapes or values that it gets, as when an index is out of range.
    #[error("{node}: {problem}")]
    Node {
        /// Its name and operator.
        node: String,
        /// What is wrong.
        problem: String,
    },

    /// A file or the device failed.
    #[error(transparent)]
    Runtime(#[from] gpu_core::Error),
}

/// A result whose error still lacks its context, such as the node.
pub(crate) type Checked<T> = Result<T, String>;

/// Returns a problem as a `Checked`, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($problem:tt)+) => {
        match $condition {
            true => {}
            false => return Err(format!($($problem)+)),
        }
    };
}
pub(crate) use ensure;

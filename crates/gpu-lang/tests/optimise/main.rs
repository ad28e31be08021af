//! The optimiser and the analyses.

mod interpret;
mod random;
mod shrink;

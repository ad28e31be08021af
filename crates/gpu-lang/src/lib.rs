//! The CUDA C++ front end of the `gpu` compute runtime. It knows no device.
//!
//! A [`Unit`] is a preprocessed source with an outline of its declarations. [`Unit::slice`] cuts it down to what some
//! kernels reach, dropping host code, so that a real compiler can take the rest.
//!
//! [`lower`] goes on from the slice: it parses, checks types and gives a module of [`ir`]. [`passes`] optimise that,
//! and [`analysis`] answers what the code generators ask about it. [`library`] has the built-in CUDA headers.
//!
//! This crate serves the project's backends, and is not part of the stable API.

#![forbid(unsafe_code)]

pub mod analysis;
mod brackets;
mod diagnose;
mod dialect;
mod entry_name;
pub mod host;
pub mod ir;
mod lex;
pub mod library;
mod lower;
mod outline;
pub mod passes;
mod preprocess;
mod print;
pub mod printf;
mod ptx;
mod reflect;
mod sema;
mod syntax;
mod token;
mod type_layout;
mod unit;

pub use brackets::Brackets;
pub use dialect::{Dialect, Doubles, Features, Target, define_lines, pre_include_lines};
pub use entry_name::check_entry;
pub use lex::decode;
pub use lower::lower;
pub use preprocess::{read_every_include, read_every_portable_include};
pub use print::quote;
pub use reflect::{launch_bound, param_layouts, variable_layout};
pub use token::{Place, Token, TokenKind};
pub use type_layout::{Member, Parts, TypeLayout};
pub use unit::entry::{KernelInfo, SlicedEntry};
pub use unit::slice::{Body, Slice, Variables};
pub use unit::{Arena, Unit};

/// A hash of this crate's source, for the keys of caches of what it makes.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");

/// C++ that computes, for a kernel's type, the words that `Signature` is decoded from.
pub const REFLECT_HEADER: &str = include_str!("../include/reflect.h");
/// The part of that which has to follow the source.
pub const REFLECT_TRAILER: &str = include_str!("../include/reflect_float16.h");

/// What a source may ask of the front end. Past any of these it is refused at once.
pub mod limits {
    /// Errors that one compile reports.
    pub const ERRORS: usize = 20;
    /// Files including one another.
    pub const INCLUDE_DEPTH: usize = 200;
    /// `#include` lines carried out, in all.
    pub const INCLUDES: usize = 20_000;
    /// Tokens read from files, counting each inclusion.
    pub const SOURCE_TOKENS: usize = 8 << 20;
    /// Tokens that macros handle, in all. Pasted and quoted text counts one per 16 bytes.
    pub const MACRO_TOKENS: usize = 4 << 20;
    /// Macro calls inside one another's arguments.
    pub const MACRO_DEPTH: usize = 100;
    /// Brackets, statements or `#if` operators inside one another.
    pub const NESTING: usize = 256;
    /// Expressions, statements, types, instances of templates and constant calls inside one another.
    pub const RECURSION: usize = if cfg!(target_family = "wasm") { 320 } else { 2048 };
    /// The type checker's steps, of which an expression takes about one.
    pub const TRANSLATION_STEPS: usize = 2 << 20;
}

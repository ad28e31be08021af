//! Tracks what might have been different if a header had not been skipped.
//!
//! A conditional is in doubt when it asks about a macro that nothing defined, after a skipped header that may define it.
//! So is each macro that its branches define, and each later conditional or use that involves one. This file records
//! where in the output those are. Whether they matter depends on the kernel, which `crate::skipped` decides.

use std::fmt;
use std::ops::Range;

use gpu_source::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Preprocessor;
use crate::library::HostHeader;
use crate::{Place, Token, TokenKind};

/// A header that this preprocessor did not read.
pub(crate) struct SkippedHeader {
    pub(crate) name: String,
    pub(crate) quoted: bool,
    pub(crate) place: Place,
    /// The number of tokens that came before it.
    pub(crate) position: usize,
    /// What is known of it, if it is a standard header.
    pub(crate) known: Option<&'static HostHeader>,
    /// Whether the compiler that comes next will read it.
    pub(crate) is_passed_on: bool,
}

impl SkippedHeader {
    pub(crate) fn may_define(&self, name: &str) -> bool {
        match self.known {
            Some(header) => header.may_define(name),
            None => !is_set_by_the_build(name),
        }
    }
}

impl fmt::Display for SkippedHeader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.quoted { write!(f, "\"{}\"", self.name) } else { write!(f, "<{}>", self.name) }
    }
}

/// Whether the macro tells of a compiler, a platform or a kind of build, so that no library's header defines it.
fn is_set_by_the_build(name: &str) -> bool {
    #[rustfmt::skip]
    const PREFIXES: &[&str] = &[
        "NDEBUG", "WIN32", "WIN64", "_AIX", "_MSC_", "_MSVC_", "_M_", "_NVHPC_", "_OPENACC", "_OPENMP", "_WIN", "__AMDGCN",
        "__ANDROID", "__APPLE", "__ARM", "__AVX", "__BORLANDC", "__CUDACC", "__CUDA_ARCH", "__CYGWIN", "__DOXYGEN", "__EDG",
        "__EMSCRIPTEN", "__F16C", "__FAST_MATH", "__FMA", "__FreeBSD", "__GPU_", "__HCC", "__HIP", "__IBM", "__ICC", "__INTEL",
        "__MACH", "__MINGW", "__MUSA", "__NVCOMPILER", "__OPENCL", "__PGI", "__SSE", "__SSSE", "__STDC", "__SYCL", "__aarch64",
        "__arm", "__clang", "__cpp_", "__gfx", "__has_", "__i386", "__powerpc", "__ppc", "__riscv", "__wasm",
    ];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// How a conditional asked about a macro, from the harmless to the grave.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Question {
    /// Whether it is defined, which is how optional features are written.
    IsDefined,
    Value,
}

/// A question that a skipped header might have answered otherwise. Doubts are ordered by how grave they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Doubt<'a> {
    pub(crate) question: Question,
    pub(crate) name: &'a str,
    pub(crate) place: Place,
    /// The number of headers that had been skipped by then.
    pub(crate) headers: usize,
}

/// A part of the output that depends on a doubt: a conditional, or the use of a macro.
pub(crate) struct Region<'a> {
    pub(crate) doubt: Doubt<'a>,
    /// The tokens that it gave.
    pub(crate) span: Range<usize>,
    /// The tokens of each branch that was not taken, with their macros expanded.
    pub(crate) untaken: Vec<Vec<Token<'a>>>,
    pub(crate) is_macro_use: bool,
}

#[derive(Default)]
pub(super) struct Doubts<'a> {
    pub(super) regions: Vec<Region<'a>>,
    /// The macros that a branch in doubt defines or undefines, whether or not it was taken.
    macros: FxHashMap<&'a str, Doubt<'a>>,
    /// The macros that the source undefined since it last skipped a header.
    pub(super) undefined: FxHashSet<&'a str>,
    /// The open conditionals that are in doubt, each with the gravest doubt of those that enclose it and its own.
    open: Vec<(Region<'a>, Doubt<'a>)>,
    /// While a branch in doubt is passed over: its tokens so far.
    untaken: Option<Vec<Token<'a>>>,
    /// The gravest doubt about a macro that has been met, and not yet put down to any tokens.
    pub(super) met: Option<Doubt<'a>>,
    /// Set while an untaken branch is expanded, which must have no effect.
    pub(super) is_speculating: bool,
}

impl<'a> Doubts<'a> {
    /// The gravest doubt about whether the current line is compiled.
    fn enclosing(&self) -> Option<Doubt<'a>> {
        self.open.last().map(|(_, gravest)| *gravest)
    }

    /// Notes a word that is, or might have been, a macro.
    pub(super) fn meet(&mut self, name: &str) {
        if !self.macros.is_empty() {
            self.met = self.met.max(self.macros.get(name).copied());
        }
    }

    /// Notes a `#define` or `#undef`.
    pub(super) fn redefine(&mut self, name: &'a str) {
        match self.enclosing() {
            Some(doubt) => {
                let gravest = self.macros.entry(name).or_insert(doubt);
                *gravest = doubt.max(*gravest);
            }
            None => drop(self.macros.remove(name)),
        }
    }

    /// Notes a token of a branch that is not taken.
    pub(super) fn pass_over(&mut self, token: Token<'a>) {
        if let Some(tokens) = &mut self.untaken {
            tokens.push(token);
        }
    }

    /// Puts the output from `position` on in doubt. `is_open` says whether the conditional already was.
    pub(super) fn open(&mut self, mut doubt: Doubt<'a>, position: usize, is_open: bool) {
        let mut region = Region { doubt, span: position..position, untaken: Vec::new(), is_macro_use: false };
        if is_open && let Some((earlier, _)) = self.open.pop() {
            doubt = doubt.max(earlier.doubt);
            region = Region { doubt, ..earlier };
        }
        let gravest = self.enclosing().map_or(doubt, |enclosing| enclosing.max(doubt));
        self.open.push((region, gravest));
    }

    /// Ends the innermost conditional that is in doubt.
    pub(super) fn close(&mut self, position: usize) {
        if let Some((mut region, _)) = self.open.pop() {
            region.span.end = position;
            self.regions.push(region);
        }
    }

    pub(super) fn begin_untaken_branch(&mut self) {
        self.untaken = Some(Vec::new());
    }
}

impl<'a> Preprocessor<'a, '_, '_> {
    /// The doubt, if any, about the answer to a question about the macro `name`.
    pub(super) fn doubt_about(&self, name: &'a str, question: Question, place: Place) -> Option<Doubt<'a>> {
        let inherited = self.doubts.macros.get(name).copied();
        let is_settled = self.is_defined(name) || self.doubts.undefined.contains(name);
        if is_settled || self.files.get(place).is_library {
            return inherited;
        }
        let is_open = self.skipped.iter().any(|header| header.may_define(name));
        let own = is_open.then_some(Doubt { question, name, place, headers: self.skipped.len() });
        // `#ifdef A`, `#define B 1`, `#endif` makes B an optional feature too, however it is tested.
        inherited.or(own)
    }

    /// Notes a directive of a branch that is not taken.
    pub(super) fn pass_over_directive(&mut self, name: &Token<'a>, rest: &[Token<'a>]) -> Result<()> {
        if self.doubts.untaken.is_none() {
            return Ok(());
        }
        let is_grave = self.doubts.enclosing().is_some_and(|doubt| doubt.question == Question::Value);
        match (name.text, rest.first()) {
            ("define" | "undef", Some(operand)) => self.doubts.redefine(operand.text),
            ("pragma", Some(operand)) if operand.text == "pack" => {
                self.doubts.pass_over(Token::new(TokenKind::Directive, "#pragma pack", name.place));
            }
            ("include", _) if is_grave => self.pass_over_include(name.place, rest)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn end_untaken_branch(&mut self) {
        let Some(tokens) = self.doubts.untaken.take().filter(|tokens| !tokens.is_empty()) else { return };
        let met = self.doubts.met;
        let counter = self.spent.counter;
        self.doubts.is_speculating = true;
        // The branch may not be valid here, and then its words are the best guess at what it declares.
        let expanded = self.expand_all(&tokens).unwrap_or(tokens);
        self.doubts.is_speculating = false;
        self.spent.counter = counter;
        self.doubts.met = met;
        if let Some((region, _)) = self.doubts.open.last_mut() {
            region.untaken.push(expanded);
        }
    }
}

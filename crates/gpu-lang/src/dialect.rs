//! What the preprocessor assumes about the compiler that comes after it.

use std::fmt::Write;
use std::path::PathBuf;

use bumpalo::Bump;
use gpu_source::{Error, Result, Source};

use crate::lex::lex;
use crate::{Token, TokenKind};

/// Who supplies CUDA's own types and functions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dialect {
    /// The prelude does, as an LP64 device with `__CUDA_ARCH__` 800. Every name is then in the unit.
    Portable,
    /// As `Portable`, with the parts of the prelude that our own front end needs in place of a host's library.
    Lowered(Target),
    /// NVRTC and NVIDIA's headers do. Their `#include` lines are handed on, never expanded.
    Nvrtc {
        /// The compute capability, such as 90.
        architecture: u32,
        /// How much of that GPU the code may use.
        features: Features,
        /// NVRTC's major and minor version.
        version: (u32, u32),
        /// The folders of NVIDIA's headers.
        header_dirs: Vec<PathBuf>,
    },
}

/// Which instructions of an NVIDIA GPU its code may use. Each variant includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Features {
    /// Those that every later GPU has too, as for `sm_100`.
    Baseline,
    /// Those of its family, as for `sm_100f`.
    Family,
    /// All, as for `sm_100a`.
    Architecture,
}

impl Features {
    /// The macros that NVRTC announces them with.
    fn macros(self, architecture: u32, nvrtc: (u32, u32)) -> String {
        let mut lines = String::new();
        let has_specific_macros = nvrtc >= (12, 9);
        if self != Self::Baseline && has_specific_macros {
            lines += "#define __CUDA_ARCH_FAMILY_SPECIFIC__ __CUDA_ARCH__\n";
        }
        if self == Self::Architecture && has_specific_macros {
            lines += "#define __CUDA_ARCH_SPECIFIC__ __CUDA_ARCH__\n";
        }
        if self == Self::Architecture {
            lines += &format!("#define __CUDA_ARCH_FEAT_SM{architecture}_ALL 1\n");
        }
        lines
    }
}

/// What the IR is made for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    /// Whether it has a GPU's own `exp2`, `log2`, sine and cosine, and only WGSL's promises for floats.
    pub is_gpu: bool,
    /// Whether a multiply-add rounds once, as on every CPU and GPU but not on a software adapter.
    pub fused_fma: bool,
    /// What becomes of `double`.
    pub doubles: Doubles,
    /// Whether threads may wait for each other through memory, and so need fences within a block.
    pub threads_run_free: bool,
    /// Whether it can carry out [`Op::MatrixProduct`](crate::ir::Op::MatrixProduct).
    pub matrix_units: bool,
}

/// What a [`Target`] does with `double`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Doubles {
    /// It has them.
    Native,
    /// It computes them exactly, on integers.
    Software,
    /// It computes `F64` values as floats, at the caller's wish.
    AsFloat,
}

impl Dialect {
    pub(crate) fn is_portable(&self) -> bool {
        matches!(self, Self::Portable | Self::Lowered(_))
    }

    /// Read after the user's defines and before the source.
    pub(super) fn preamble(&self) -> &'static str {
        "#include <gpu/implicit.h>\n"
    }

    pub(super) fn target_macros(&self, source: &Source) -> String {
        let (marker, architecture, (major, minor)) = match self {
            Self::Portable | Self::Lowered(_) => ("__GPU_PORTABLE__", 80, (12, 8)),
            Self::Nvrtc { architecture, version, .. } => ("__CUDACC_RTC__", *architecture, *version),
        };
        let mut macros = vec![
            (marker, 1),
            ("__CUDA_ARCH__", architecture * 10),
            ("__CUDACC_VER_MAJOR__", major),
            ("__CUDACC_VER_MINOR__", minor),
        ];
        if self.is_portable() {
            let has_units = matches!(self, Self::Lowered(target) if target.matrix_units);
            macros.push(("__GPU_MATRIX_UNITS__", has_units.into()));
        }
        if let Self::Lowered(target) = self {
            macros.push(("__GPU_LOWERED__", 1));
            macros.push(("__GPU_ON_GPU__", target.is_gpu.into()));
            macros.push(("__GPU_THREADS_RUN_FREE__", target.threads_run_free.into()));
            macros.push(("__GPU_FUSES__", target.fused_fma.into()));
            macros.push(("__GPU_FAST_MATH__", source.uses_fast_math().into()));
            macros.push(("__GPU_HAS_DOUBLE__", (target.doubles != Doubles::AsFloat).into()));
            macros.push(("__GPU_SOFT_DOUBLE__", (target.doubles == Doubles::Software).into()));
        }
        let mut lines: String = macros.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
        if let Self::Nvrtc { features, version, .. } = self {
            lines += &features.macros(architecture, *version);
        }
        lines + &format!("#define __cplusplus {}L\n", source.cpp_standard().cplusplus())
    }
}

/// The source's defines as `#define` lines, each checked to be one macro and nothing more.
pub fn define_lines(source: &Source) -> Result<String> {
    let arena = Bump::new();
    let mut lines = String::new();
    for (name, value) in source.defines() {
        let invalid =
            |problem: &str| Error::InvalidInput(format!("cannot define `{}`: {problem}", name.escape_debug()));
        if [name, value].iter().any(|text| text.contains(['\n', '\r'])) {
            return Err(invalid("a define is one line"));
        }
        let head = lex(&arena, name, 0).ok().filter(|head| is_macro_head(head) && !name.contains('/'));
        let head: String =
            head.ok_or_else(|| invalid("that is not the name of a macro"))?.iter().map(|token| token.text).collect();
        let body = lex(&arena, value, 0).map_err(|(_, problem)| invalid(problem))?;
        if body.iter().any(|token| matches!(token.text, "\\" | "\"" | "'")) {
            return Err(invalid("its value has a stray backslash or quote"));
        }
        // Spaced as it was given, which `#` can see, but without comments.
        let body: String = body.iter().flat_map(|token| [if token.spaced { " " } else { "" }, token.text]).collect();
        let _ = writeln!(lines, "#define {head} {body}");
    }
    Ok(lines)
}

/// The headers that come before the source as `#include` lines, each checked to be one line and nothing more.
pub fn pre_include_lines(source: &Source) -> Result<String> {
    include_lines(source.pre_includes())
}

pub(crate) fn include_lines(names: &[String]) -> Result<String> {
    let line = |name: &String| {
        if name.is_empty() || name.contains(|c: char| c == '"' || c.is_control()) {
            let name = name.escape_debug();
            return Err(Error::InvalidInput(format!("cannot include `{name}`: C++ cannot spell that file name")));
        }
        Ok(format!("#include \"{}\"\n", name.replace('\\', "/")))
    };
    names.iter().map(line).collect()
}

fn is_macro_head(tokens: &[Token<'_>]) -> bool {
    let is_word = |token: &Token<'_>| token.kind == TokenKind::Word;
    match tokens {
        [name] => is_word(name),
        [name, open, params @ .., close] if (open.text, close.text) == ("(", ")") => {
            is_word(name)
                && params
                    .split(|token| token.text == ",")
                    .all(|param| param.len() <= 1 && param.iter().all(|token| is_word(token) || token.text == "..."))
        }
        _ => false,
    }
}

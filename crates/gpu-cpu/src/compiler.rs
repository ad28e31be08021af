//! What both routes ask of the host's C++ compiler.

use crate::Route;
use gpu_core::internal::compiler_option;
use gpu_core::{Error, Standard};
use gpu_lang::{Doubles, Target};
use std::path::Path;
use std::process::ExitStatus;

pub(crate) const INTRINSICS: &str = include_str!("../include/intrinsics.h");

pub(crate) const CONTEXT: &str = include_str!("../include/context.h");

/// The options that generated code is compiled with, apart from its instruction set.
pub fn flags(route: Route, standard: Standard, is_clang: bool) -> impl Iterator<Item = &'static str> {
    #[rustfmt::skip]
    let common = &[
        "-w", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-fno-rtti", "-fno-show-column",
        // What CUDA does, or what kernels take for granted.
        "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing", "-fwrapv", "-fsigned-char",
        "-fno-threadsafe-statics", "-fno-delete-null-pointer-checks",
        // A large frame must not step over a fiber's guard.
        "-fstack-clash-protection", "-fno-stack-protector",
    ][..];
    let own: &[&str] = match is_clang {
        // Passing an unset variable to a shuffle is idiomatic, and clang would take that path for dead.
        true => &[
            "-ftrivial-auto-var-init=pattern",
            "-Wno-everything",
            "-fno-caret-diagnostics",
            "-fno-color-diagnostics",
            "-fno-strict-return",
            "-fno-finite-loops",
        ],
        false => {
            &["-fpermissive", "-Wno-narrowing", "-fno-gnu-unique", "-fno-finite-loops", "-fdiagnostics-plain-output"]
        }
    };
    let effort: &[&str] = match (route, is_clang) {
        (Route::Shim, true) => &["-O3"],
        // g++ would also fuse `(x + x) + y`, which then could not overflow. And where nothing traps it takes
        // `(float)(int)x` for `truncf(x)`, which may be -0.
        (Route::Shim, false) => &["-O3", "-ffp-contract=off", "-ftrapping-math"],
        // The emitter has vectorised the code, and put it in the order that suits the registers.
        (Route::Vector, true) => {
            &["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-ftrivial-auto-var-init=uninitialized"]
        }
        // When g++ 13 tunes for Sapphire Rapids, it takes seconds to schedule a few divisions.
        (Route::Vector, false) => &["-O2", "-fno-tree-vectorize", "-fno-tree-ter", "-fno-schedule-insns2"],
    };
    // guards.h handles what these find. `-Wp` hides them from the driver, which would link the sanitizer's library.
    let sanitizers: &[&str] = match route {
        Route::Shim => {
            &["-Wp,-fsanitize=float-cast-overflow,-fsanitize=shift-exponent,-fsanitize=integer-divide-by-zero"]
        }
        Route::Vector => &[],
    };
    // clang's compiler proper does this by default, and lacks the option.
    let stop = (route == Route::Shim && !is_clang).then_some("-fno-sanitize-recover=all");
    common.iter().chain(own).chain(effort).chain(sanitizers).copied().chain(stop).chain([compiler_option(standard)])
}

/// Further options, under which the time to compile grows in step with the code. Products still fuse with sums.
#[cfg(feature = "jit")]
pub(crate) fn hasty_flags(is_clang: bool) -> &'static [&'static str] {
    match is_clang {
        true => &["-O1"],
        false => {
            &["-O1", "-fexpensive-optimizations", "-fira-algorithm=priority", "-fira-region=one", "-fno-thread-jumps"]
        }
    }
}

/// The options with which a compiler only checks the shim route's code, and warns of floats that become integers.
pub fn check_flags(standard: Standard, is_clang: bool) -> impl Iterator<Item = &'static str> {
    let own: &[&str] = if is_clang { &["-Wliteral-conversion", "-ferror-limit=0"] } else { &[] };
    let usual = flags(Route::Shim, standard, is_clang).filter(|&flag| flag != "-w");
    usual.chain(["-fsyntax-only", "-Wfloat-conversion"]).chain(own.iter().copied())
}

/// Why a compiler gave no result.
pub enum Failure {
    /// It refused the code, and printed this.
    Rejected(String),
    /// It could not be run.
    Other(Error),
}

impl Failure {
    /// The failure of a compiler that printed `log`, and ended with `status` if that is known.
    pub fn of_compiler(program: &Path, log: String, status: Option<ExitStatus>) -> Self {
        let program = program.display();
        let problem = match status {
            Some(status) if status.code().is_none() => format!("the C++ compiler {program} was ended by {status}"),
            _ if !log.trim().is_empty() => return Self::Rejected(log),
            Some(status) => format!("the C++ compiler {program} printed nothing, and failed with {status}"),
            None => format!("the C++ compiler {program} printed nothing, and gave no result"),
        };
        Self::Other(Error::System(problem))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// The error for a compiler's refusal of vector code, for which the kernel's author is never to blame.
pub fn rejection_of_vector_code(log: &str) -> Error {
    let first = log.lines().find(|line| line.contains("error")).or(log.lines().next()).unwrap_or_default();
    Error::System(format!(
        "the C++ compiler refused the generated vector code ({first}); {}=shim does without it",
        Route::VARIABLE
    ))
}

/// What the front end compiles for.
pub(crate) const TARGET: Target =
    Target { is_gpu: false, fused_fma: true, doubles: Doubles::Native, threads_run_free: false, matrix_units: false };

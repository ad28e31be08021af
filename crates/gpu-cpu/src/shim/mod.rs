//! The shim route: a slice, lightly rewritten, between headers that make it host C++.

mod declarations;
mod edits;
mod guards;
mod lockstep;
mod statements;

use std::fmt::Write;

use gpu_core::Result;
use gpu_core::backend::{Includes, Interface};
use gpu_lang::{Arena, Dialect, REFLECT_HEADER, REFLECT_TRAILER, Slice, Unit};

use self::edits::Edits;
use self::lockstep::Pauses;
use crate::Route;
use crate::compiler::{CONTEXT, Failure, INTRINSICS, TARGET};

const GUARDS: &str = include_str!("../../include/guards.h");
const MODULE: &str = include_str!("../../include/module.h");
const FIBERS: &str = include_str!("../../include/fibers.h");

/// The intrinsics that only a fiber can call.
const SWITCHING: [&str; 8] = [
    "__gpu_retry",
    "__gpu_barrier",
    "__gpu_tile_barrier",
    "__gpu_warp_barrier",
    "__gpu_shuffle",
    "__gpu_ballot",
    "__gpu_match",
    "__gpu_active_mask",
];

/// Generates C++ for `entries` and hands it to `compile`, whose complaints come back at the user's lines.
///
/// Drafts of the C++ go to `check` first, which returns what the same compiler prints for them with
/// [`check_flags`](crate::compiler::check_flags).
///
/// The C++ exports one function, `gpu_module` unless `__GPU_EXPORT` is defined to another name.
pub fn generate_shim<T>(
    includes: &mut Includes<'_>,
    entries: &[String],
    mut check: impl FnMut(&str) -> Result<String>,
    mut compile: impl FnMut(&str) -> Result<T, Failure>,
) -> Result<(Interface, T)> {
    let arena = Arena::default();
    let mut has_bounds = false;
    let (mut interface, output) = Unit::new(&arena, includes, &Dialect::Portable, entries)?.compile_slice(|slice| {
        has_bounds = slice.tokens.tokens().iter().any(|token| token.text == "__launch_bounds__");
        let output = compile(&emit(&arena, slice, &mut check)?).map_err(|failure| match failure {
            Failure::Rejected(log) => slice.explain(&log),
            Failure::Other(error) => error,
        })?;
        // The module's tables are found by position.
        let mut interface = slice.interface(Route::Shim.name());
        for (index, entry) in interface.entries.iter_mut().enumerate() {
            entry.symbol = index.to_string();
        }
        for (index, variable) in interface.variables.iter_mut().enumerate() {
            variable.symbol = index.to_string();
        }
        Ok((interface, output))
    })?;
    // The host's compiler knows nothing of launch bounds, so our own front end works them out where it can.
    if has_bounds {
        for entry in &mut interface.entries {
            entry.max_threads = gpu_lang::launch_bound(includes, &entry.name, TARGET).ok().flatten();
        }
    }
    Ok((interface, output))
}

fn emit<'a>(arena: &'a Arena, slice: &Slice<'_, 'a>, check: &mut impl FnMut(&str) -> Result<String>) -> Result<String> {
    let tokens = slice.tokens.tokens();
    let mut edits = Edits::default();
    declarations::rewrite(&slice.tokens, &mut edits);
    let mut pauses = lockstep::insert(slice, &mut edits)?;
    pauses.switches.extend((0..tokens.len()).filter(|&index| SWITCHING.contains(&tokens[index].text)));
    let edits = guards::insert(&slice.tokens, &edits, |code| check(&add_headers(slice, &pauses, code)))?;
    Ok(add_headers(slice, &pauses, &slice.print(&edits.apply(arena, tokens))))
}

/// Puts the slice's rewritten `code` between the headers, and before the module's tables.
fn add_headers(slice: &Slice<'_, '_>, pauses: &Pauses, code: &str) -> String {
    let tokens = slice.tokens.tokens();
    let header = |name: &str, text: &str| format!("#line 1 \"<gpu>/{name}\"\n{text}");
    let mut out = header("intrinsics.h", INTRINSICS) + &header("guards.h", GUARDS) + "namespace {\n" + code;
    for (name, marker) in [("__half", "__CUDA_FP16_TYPES_EXIST__"), ("__nv_bfloat16", "__CUDA_BF16_TYPES_EXIST__")] {
        if tokens.windows(2).any(|pair| (pair[0].text, pair[1].text) == (name, "{")) {
            let _ = writeln!(out, "#define {marker}");
        }
    }
    out.extend([
        header("reflect.h", REFLECT_HEADER),
        header("reflect_float16.h", REFLECT_TRAILER),
        header("context.h", CONTEXT),
        header("module.h", MODULE),
    ]);
    out.extend((!pauses.switches.is_empty()).then(|| header("fibers.h", FIBERS)));

    out += "__GPU_BEGIN_ENTRIES\n";
    for entry in &slice.entries {
        let reaches = |indices: &[usize]| indices.iter().any(|&index| entry.reaches[index]);
        out += &slice.line_mark(entry.place);
        let _ = match reaches(&pauses.switches) {
            true => writeln!(out, "__GPU_FIBERS({}, {})", reaches(&pauses.waits), entry.expression),
            false => writeln!(out, "__GPU_LOOPED({})", entry.expression),
        };
    }
    out += &header("tables", "__GPU_BEGIN_VARIABLES\n");
    out.extend(slice.variables.iter().map(|variable| format!("__GPU_VARIABLE({})\n", variable.name)));
    out + "__GPU_END_MODULE\n}\n__GPU_EXPORT_MODULE\n"
}

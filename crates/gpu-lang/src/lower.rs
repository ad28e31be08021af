//! From a source to the IR.

use gpu_source::{Error, Result};
use gpu_source::{Includes, Interface};

use crate::ir::{Id, Module, SourceFile};
use crate::sema::Sema;
use crate::{Arena, Dialect, Slice, Target, Unit};

/// Translates the kernels named `entries`, and all that they use, to unoptimised IR.
///
/// In the interface, a kernel's symbol is its index and a variable's is that of its global. The route is empty.
pub fn lower(includes: &mut Includes<'_>, entries: &[String], target: Target) -> Result<(Module, Interface)> {
    with_deep_stack(|| {
        let arena = Arena::default();
        let unit = Unit::new(&arena, includes, &Dialect::Lowered(target), entries)?;
        unit.compile_slice(|slice| lower_slice(&unit, slice, target))
    })
}

/// The front end recurses as deep as [`crate::limits::RECURSION`], which the caller's stack may not hold.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    const BYTES_PER_LEVEL: usize = if cfg!(debug_assertions) { 64 << 10 } else { 16 << 10 };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(BYTES_PER_LEVEL * crate::limits::RECURSION);
        let running = thread
            .spawn_scoped(scope, work)
            .map_err(|error| Error::System(format!("cannot start the compiler's thread: {error}")))?;
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(target_family = "wasm")]
pub(crate) fn with_deep_stack<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    work()
}

fn lower_slice<'a>(unit: &Unit<'a>, slice: &Slice<'_, 'a>, target: Target) -> Result<(Module, Interface)> {
    let arena = bumpalo::Bump::new();
    let files = &unit.files;
    let entries = slice.entries.iter().map(|entry| crate::unit::entry::NamedEntry::new(unit, entry));
    let entries: Vec<_> = entries.collect::<Result<_>>()?;
    let first = slice.entries.first().map(|entry| entry.place).unwrap_or_default();
    let variables: Vec<_> =
        slice.variables.iter().map(|variable| unit.tokens_of(&variable.name, first)).collect::<Result<_>>()?;

    let mut sema = Sema::new(&arena, files, target);
    let (mut module, exported) = sema.module(slice.tokens.tokens(), &entries, &variables).map_err(|failure| {
        let is_limit = failure.is_limit;
        let mut diagnostics = sema.diagnostics(failure);
        match diagnostics.len() {
            1 if is_limit => Error::SourceLimit(diagnostics.remove(0)),
            _ => slice.annotate(diagnostics),
        }
    })?;
    let source_file = |file: &crate::token::File<'_>| SourceFile {
        name: file.name.clone(),
        text: if file.is_library { String::new() } else { file.text.to_owned() },
    };
    module.name_values();
    module.files = files.0.iter().map(source_file).collect();

    let mut interface = slice.interface("");
    for (index, entry) in interface.entries.iter_mut().enumerate() {
        if let Some(phases) = crate::passes::phases::split(&mut module, index)? {
            entry.split_into(phases);
        }
        let kernel = &module.kernels[index];
        entry.symbol = index.to_string();
        entry.max_threads = kernel.max_threads;
        entry.type_codes = Some(kernel.params.iter().flat_map(|param| param.type_codes).collect());
    }
    for (variable, global) in interface.variables.iter_mut().zip(exported) {
        variable.symbol = global.index().to_string();
        variable.type_code = module.globals[global].exported;
        module.globals[global].name.clone_from(&variable.name);
    }
    Ok((module, interface))
}

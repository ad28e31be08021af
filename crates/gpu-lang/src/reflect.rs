//! Questions about a kernel's declaration, answered without translating its body.

use crate::lower::with_deep_stack;
use crate::sema::Sema;
use crate::syntax::Outcome;
use crate::type_layout::TypeLayout;
use crate::unit::entry::NamedEntry;
use crate::{Arena, Dialect, Target, Token, Unit};
use gpu_source::Includes;
use gpu_source::{Error, Result};

/// For each parameter of a kernel, the type that it points at, or its own if it is no pointer.
/// An array counts as its elements. `None` stands for a type that is beyond the front end.
pub fn param_layouts(includes: &mut Includes<'_>, entry: &str, target: Target) -> Result<Vec<Option<TypeLayout>>> {
    ask(includes, entry, None, target, |sema, entry, _| sema.param_layouts(entry))
}

/// The largest block that a kernel's `__launch_bounds__` allow.
pub fn launch_bound(includes: &mut Includes<'_>, entry: &str, target: Target) -> Result<Option<u32>> {
    ask(includes, entry, None, target, |sema, entry, _| sema.launch_bound(entry))
}

/// The type of a variable in the module of the kernel `entry`, or of its elements if it is an array.
pub fn variable_layout(includes: &mut Includes<'_>, entry: &str, variable: &str, target: Target) -> Result<TypeLayout> {
    ask(includes, entry, Some(variable), target, |sema, _, name| sema.variable_layout(name))
}

/// Declares what the kernel's parameters and the variables need, and asks about `variable`, or else the kernel.
///
/// The kernel's body is left out of the question, so this also works where only a real compiler can translate it.
fn ask<T: Send>(
    includes: &mut Includes<'_>,
    entry: &str,
    variable: Option<&str>,
    target: Target,
    question: impl for<'a> Fn(&mut Sema<'a>, &NamedEntry<'_, 'a>, &[Token<'a>]) -> Outcome<T> + Sync,
) -> Result<T> {
    with_deep_stack(|| {
        let arena = Arena::default();
        let mut unit = Unit::new(&arena, includes, &Dialect::Lowered(target), &[entry.to_owned()])?;
        unit.ignore_kernel_body()?;
        unit.compile_slice(|slice| {
            let arena = bumpalo::Bump::new();
            let entry = &slice.entries[0];
            let refuse = |problem: &str| -> Error { unit.files.error(entry.place, problem) };
            let name = unit.tokens_of(variable.unwrap_or_default(), entry.place)?;
            let entry = &NamedEntry::new(&unit, entry)?;

            let mut sema = Sema::new(&arena, &unit.files, target);
            let answer = sema.declare_source(slice.tokens.tokens()).and_then(|()| question(&mut sema, entry, &name));
            answer.map_err(|failure| refuse(&sema.first_message(&failure)))
        })
    })
}

impl Unit<'_> {
    /// Keeps the entry's body from reaching anything. It stays in a slice, where nothing may parse it.
    fn ignore_kernel_body(&mut self) -> Result<()> {
        let (_, declarations) = self.find_entry(0)?;
        for body in declarations.into_iter().filter_map(|id| self.outline.items[id].body.clone()) {
            self.owners[body].fill(None);
        }
        Ok(())
    }
}

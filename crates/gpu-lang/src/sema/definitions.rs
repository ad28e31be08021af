//! Finds the definitions that stand apart from their declarations.
//!
//! Generated code may have thousands of explicit specialisations of one name, so those are indexed by their arguments.

use rustc_hash::FxHashMap;

use super::scopes::ScopeKind;
use super::templates::{Arg, flattened};
use super::types::Ty;
use super::{ScopeId, Sema};
use crate::syntax::ast::{Decl, TemplateArg};
use crate::syntax::{Outcome, attempt};

/// A declaration, and the scope that it stands in.
pub(super) type Definition<'a> = (Decl<'a>, ScopeId);

/// The definitions that have one simple name.
#[derive(Default)]
pub(super) struct Definitions<'a> {
    /// Those that are not in the index. The first `indexed` have been found not to belong there.
    listed: Vec<Definition<'a>>,
    indexed: usize,
    by_arguments: FxHashMap<Vec<Arg<'a>>, Vec<Definition<'a>>>,
}

/// An argument without the type of its value, which is settled only when it meets its parameter.
pub(super) fn untyped(arg: Arg<'_>) -> Arg<'_> {
    if let Arg::Value(_, bits) = arg { Arg::Value(Ty::INT, (bits as u32).into()) } else { arg }
}

/// The last template arguments in the name of an explicit specialisation.
fn explicit_arguments<'a>(decl: Decl<'a>) -> Option<&'a [TemplateArg<'a>]> {
    let (path, heads) = match decl {
        Decl::Function(function) => (function.path, function.heads),
        Decl::Variable(variable) => (variable.path, variable.heads),
        _ => return None,
    };
    let last = path.last.args.or_else(|| path.qualifier.iter().rev().find_map(|segment| segment.args));
    last.filter(|_| heads.iter().all(|params| params.is_empty()))
}

impl<'a> Sema<'a> {
    pub(super) fn add_definition(&mut self, name: &'a str, definition: Definition<'a>) {
        self.definitions.entry(name).or_default().listed.push(definition);
    }

    /// The definitions that may be of the `name` that is declared in `scope`, with the template arguments `args`.
    pub(super) fn possible_definitions(
        &mut self,
        name: &'a str,
        scope: ScopeId,
        args: &'a [Arg<'a>],
    ) -> Outcome<Vec<Definition<'a>>> {
        self.index_definitions(name)?;
        let Some(definitions) = self.definitions.get(name) else { return Ok(Vec::new()) };
        let of_class = |scope: ScopeId| match self.scopes.all[scope].kind {
            ScopeKind::Class(class) => Some(self.classes[class].origin?.1),
            _ => None,
        };
        let mut possible = Vec::new();
        for args in [args].into_iter().chain(self.enclosing(scope).filter_map(of_class)) {
            let key: Vec<_> = flattened(args).into_iter().map(untyped).collect();
            // A specialisation need not write the arguments that are deduced or have defaults.
            for length in 0..=key.len() {
                possible.extend(definitions.by_arguments.get(&key[..length]).into_iter().flatten());
            }
        }
        possible.extend(&definitions.listed);
        Ok(possible)
    }

    fn index_definitions(&mut self, name: &'a str) -> Outcome<()> {
        let Some(definitions) = self.definitions.get_mut(name) else { return Ok(()) };
        // They stay listed meanwhile, since one's arguments may need another.
        let pending = definitions.indexed..definitions.listed.len();
        definitions.indexed = pending.end;
        let mut keys = Vec::new();
        let unindexed = definitions.listed[pending.clone()].to_vec();
        for (decl, scope) in unindexed {
            let args = explicit_arguments(decl).map(|written| attempt(self.template_args(written, scope)));
            keys.push(args.transpose()?.flatten());
        }
        let definitions = self.definitions.entry(name).or_default();
        for (definition, key) in definitions.listed.split_off(pending.start).into_iter().zip(keys) {
            match key {
                Some(args) => {
                    let key = args.into_iter().map(untyped).collect();
                    definitions.by_arguments.entry(key).or_default().push(definition);
                }
                None => definitions.listed.push(definition),
            }
        }
        definitions.indexed = definitions.listed.len();
        Ok(())
    }
}

//! Goes on after an error, so that one compile reports several, each with the instances of templates that led to it.
//!
//! The unit of recovery is a statement. A function with an error in it is never run or exported, so its code may be
//! left in any state.

use gpu_source::Diagnostic;

use super::Sema;
use super::routines::Source;
use crate::ir::FunctionId;
use crate::limits;
use crate::syntax::ast::{At, Decl, Stmt, StmtKind};
use crate::syntax::{Failure, Outcome};

/// A runaway recursion of templates has thousands of instances, and the innermost say enough.
const MAX_INSTANCES_SHOWN: usize = 8;

impl<'a> Sema<'a> {
    /// Notes that `statement` has failed, and says to go on unless that is pointless.
    pub(super) fn recover(&mut self, statement: &Stmt<'a>, failure: Box<Failure>) -> Outcome<()> {
        let is_consequence = self.uses_failed_name(statement.at, failure.at);
        if let StmtKind::Decls(decls) = statement.kind {
            for decl in decls {
                match *decl {
                    Decl::Variable(variable) => self.frame.failed_names.push(variable.path.last.name),
                    Decl::Bindings(_, names) => self.frame.failed_names.extend(names),
                    // What a missing type would cause cannot be told by a name.
                    _ => return Err(failure),
                }
            }
        }
        if is_consequence && !failure.is_final { Ok(()) } else { self.report(failure) }
    }

    /// Keeps an error for the end. It hands the error back if no more work should be done.
    pub(super) fn report(&mut self, mut failure: Box<Failure>) -> Outcome<()> {
        self.frame.has_failed = true;
        if !failure.is_reported {
            let mut caller = self.translating;
            while let Some(routine) = caller {
                if let Some(name) = self.spell_instance(routine) {
                    failure.instances.push((name, self.routines[routine].needed_at));
                }
                caller = self.routines[routine].needed_by;
            }
            failure.is_reported = true;
            // Each instance of a template may have the same error.
            if !self.errors.iter().any(|earlier| earlier.at == failure.at) {
                self.errors.push((*failure).clone());
            }
        }
        let is_last = failure.is_limit || self.has_half_made_class || self.errors.len() >= limits::ERRORS;
        if is_last { Err(failure) } else { Ok(()) }
    }

    /// Every error, given the one that ended the translation.
    pub(crate) fn diagnostics(&mut self, last: Box<Failure>) -> Vec<Diagnostic> {
        _ = self.report(last);
        self.errors.sort_by_key(|failure| failure.at);
        let lexemes = &self.parser.lexemes;
        let diagnostic = |failure: &Failure| {
            let at = &lexemes[failure.at as usize];
            let mut diagnostic = self.files.diagnostic(at.place, at.span, format!("error: {}", failure.message));
            for (name, needed_at) in failure.instances.iter().take(MAX_INSTANCES_SHOWN) {
                let place = self.files.describe(lexemes[*needed_at as usize].place);
                diagnostic.notes.push(format!("in `{name}`, instantiated at {place}"));
            }
            diagnostic
        };
        self.errors.iter().map(diagnostic).collect()
    }

    /// What the first error says, given the one that ended the translation.
    pub(crate) fn first_message(&self, last: &Failure) -> String {
        self.errors.first().unwrap_or(last).message.clone()
    }

    /// Whether the statement from `start`, which failed at `failed`, uses a variable whose declaration failed.
    fn uses_failed_name(&self, start: At, failed: At) -> bool {
        if self.frame.failed_names.is_empty() {
            return false;
        }
        (start..)
            .zip(&self.parser.lexemes[start as usize..])
            .take_while(|(at, lexeme)| *at < failed || !matches!(lexeme.text, ";" | "{"))
            .any(|(_, lexeme)| self.frame.failed_names.contains(&lexeme.text))
    }

    /// The name of a function of the user's that is an instance of a template, or a member of one.
    fn spell_instance(&self, routine: FunctionId) -> Option<String> {
        let Source::Declared(overload, args) = self.routines[routine].source else { return None };
        let overload = &self.overloads[overload];
        let class = overload.class.map(|class| &self.classes[class]).filter(|class| class.origin.is_some());
        if self.is_library(overload.decl.path.at) || args.is_empty() && class.is_none() {
            return None;
        }
        let owner = class.map(|class| self.spell(class.ty) + "::").unwrap_or_default();
        let args = if args.is_empty() { String::new() } else { self.spell_args(args) };
        Some(format!("{owner}{}{args}", overload.decl.path.last.name))
    }
}

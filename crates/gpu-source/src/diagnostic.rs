//! Compile errors, and how they are shown.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// One compile error, at a line of the user's source.
///
/// It displays as `FILE:LINE: MESSAGE`, and then the line with a caret under the cause, and the notes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The source's name, or the path of a file that it includes.
    pub file: String,
    /// Counted from 1; 0 when the error concerns the file as a whole.
    pub line: u32,
    /// What is wrong.
    pub message: String,
    /// The text of that line, where it is known.
    pub excerpt: Option<String>,
    /// The bytes of the excerpt that the error is about, or none if they are not known.
    pub span: Range<usize>,
    /// How the compiler got there: the instances of templates that it was in, the innermost first.
    pub notes: Vec<String>,
    pub(crate) details: Details,
}

/// Shows the excerpt and the notes. Only [`Diagnostic::new`] names the function, so a sealed program, which compiles
/// nothing, does not link the renderer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Details(fn(&Diagnostic, &mut fmt::Formatter<'_>) -> fmt::Result);

impl PartialEq for Details {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Details {}

impl Diagnostic {
    /// An error with no excerpt and no notes.
    pub fn new(file: impl Into<String>, line: u32, message: impl Into<String>) -> Self {
        Self { line, details: Details(Self::show_details), ..Self::of_file(file, message) }
    }

    /// An error about a whole file, which never has more to show. A sealed program can have one too.
    pub(crate) fn of_file(file: impl Into<String>, message: impl Into<String>) -> Self {
        let details = Details(|_, _| Ok(()));
        Self {
            file: file.into(),
            line: 0,
            message: message.into(),
            excerpt: None,
            span: 0..0,
            notes: Vec::new(),
            details,
        }
    }

    /// The column at which the span starts, in characters and counted from 1.
    pub fn column(&self) -> Option<usize> {
        let before = self.excerpt.as_ref()?.get(..self.span.start)?;
        (!self.span.is_empty()).then(|| before.chars().count() + 1)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.file, self.message)?,
            line => write!(f, "{}:{line}: {}", self.file, self.message)?,
        }
        (self.details.0)(self, f)
    }
}

impl Diagnostic {
    fn show_details(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut group = Group::with_level(Level::ERROR);
        if let Some(excerpt) = &self.excerpt {
            // The fields are public, so the span may no longer suit the excerpt.
            let quoted = excerpt.get(self.span.clone()).filter(|quoted| !quoted.is_empty());
            let caret = quoted.map(|_| AnnotationKind::Primary.span(self.span.clone()));
            let snippet = Snippet::source(excerpt.as_str()).line_start(self.line as usize).fold(false);
            group = group.element(snippet.annotations(caret));
        }
        group = group.elements(self.notes.iter().map(|note| Level::NOTE.message(note.as_str())));
        if group.is_empty() {
            return Ok(());
        }
        write!(f, "\n{}", Renderer::plain().render(&[group]))
    }
}

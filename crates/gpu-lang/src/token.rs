//! Tokens, and the files they come from.

use gpu_source::{Diagnostic, Error};

/// The class of a [`Token`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword.
    Word,
    /// A preprocessing number.
    Number,
    /// A character literal, with its prefix.
    Char,
    /// A string literal, with its prefix.
    String,
    /// An operator, a bracket or a stray character.
    Punct,
    /// The `<name>` of an include.
    HeaderName,
    /// A whole line for the real compiler's preprocessor, such as `#pragma unroll`.
    Directive,
}

/// A line of a file. Tokens from a macro's body take the line where the macro was used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default, serde::Serialize, serde::Deserialize)]
pub struct Place {
    pub(crate) file: u32,
    pub(crate) line: u32,
}

/// The bytes of its line that a token takes. The default is empty, and means that they are not known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Span {
    start: u16,
    len: u16,
}

impl Span {
    pub(crate) fn start(self) -> usize {
        self.start.into()
    }

    pub(crate) fn new(start: usize, len: usize) -> Self {
        match (u16::try_from(start), u16::try_from(len)) {
            (Ok(start), Ok(len)) => Self { start, len },
            _ => Self::default(),
        }
    }
}

/// One token.
#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    /// Its spelling.
    pub text: &'a str,
    /// Its class.
    pub kind: TokenKind,
    /// Where it stands.
    pub place: Place,
    /// For a token from a macro's body, that of the macro's name where it was used.
    pub(crate) span: Span,
    pub(crate) spaced: bool,
    pub(crate) starts_line: bool,
    /// It named a macro during that macro's own expansion, so it never expands.
    pub(crate) painted: bool,
}

impl<'a> Token<'a> {
    /// A token that no file held.
    pub fn new(kind: TokenKind, text: &'a str, place: Place) -> Self {
        Self { text, kind, place, span: Span::default(), spaced: true, starts_line: false, painted: false }
    }

    /// Whether it is a word and not a keyword.
    pub fn is_name(&self) -> bool {
        self.kind == TokenKind::Word && !is_keyword(self.text)
    }
}

/// The keywords of C++ and CUDA, and the compilers' common extensions.
#[rustfmt::skip]
fn is_keyword(word: &str) -> bool {
    is_type_keyword(word) || takes_operand(word) || matches!(word,
        "break" | "case" | "catch" | "class" | "const" | "const_cast" | "constexpr" | "continue" | "default"
        | "delete" | "do" | "dynamic_cast" | "else" | "enum" | "explicit" | "extern" | "false" | "for" | "friend"
        | "goto" | "if" | "inline" | "mutable" | "namespace" | "new" | "nullptr" | "operator" | "private"
        | "protected" | "public" | "register" | "reinterpret_cast" | "return" | "static" | "static_assert"
        | "static_cast" | "struct" | "switch" | "template" | "this" | "thread_local" | "true" | "try" | "typedef"
        | "typename" | "union" | "using" | "virtual" | "volatile" | "while" | "concept" | "requires" | "constinit"
        | "__constant__" | "__device__" | "__forceinline__" | "__global__" | "__grid_constant__" | "__host__"
        | "__inline__" | "__inline" | "__managed__" | "__noinline__" | "__restrict__" | "__restrict" | "__shared__"
        | "__extension__")
}

#[rustfmt::skip]
pub(crate) fn is_type_keyword(word: &str) -> bool {
    matches!(word,
        "auto" | "bool" | "char" | "char16_t" | "char32_t" | "double" | "float" | "int" | "long" | "short" | "signed"
        | "unsigned" | "void" | "wchar_t" | "__int128")
}

/// Keywords whose parentheses are not a parameter list.
#[rustfmt::skip]
pub(crate) fn takes_operand(word: &str) -> bool {
    matches!(word,
        "alignas" | "alignof" | "asm" | "decltype" | "noexcept" | "sizeof" | "throw" | "__align__" | "__asm__" | "__asm"
        | "__attribute__" | "__builtin_align__" | "__cluster_dims__" | "__declspec" | "__launch_bounds__"
        | "__maxnreg__" | "__typeof__")
}

/// Replaces GNU's other spellings of keywords, so that no later stage has to know them.
pub(crate) fn standardise_keywords(tokens: &mut [Token<'_>]) {
    for index in 0..tokens.len() {
        let precedes_bracket = || tokens.get(index + 1).is_some_and(|next| next.text == "(");
        tokens[index].text = match tokens[index].text {
            "__const__" | "__const" => "const",
            "__signed__" | "__signed" => "signed",
            "__volatile__" | "__volatile" => "volatile",
            // The function is then a constant wherever it had to be.
            "consteval" => "constexpr",
            "__attribute" => "__attribute__",
            "__decltype" => "decltype",
            "__typeof" => "__typeof__",
            "typeof" if precedes_bracket() => "__typeof__",
            other => other,
        };
    }
}

pub(crate) struct File<'a> {
    pub(crate) name: String,
    pub(crate) text: &'a str,
    pub(crate) is_library: bool,
}

/// The files of a unit; a [`Place`] indexes them.
#[derive(Default)]
pub(crate) struct Files<'a>(pub(crate) Vec<File<'a>>);

impl<'a> Files<'a> {
    pub(crate) fn add(&mut self, name: &str, text: &'a str, is_library: bool) -> u32 {
        // Compilers report one error per line of output, which a line break in a name would split.
        self.0.push(File { name: name.replace(char::is_control, "?"), text, is_library });
        self.0.len() as u32 - 1
    }

    pub(crate) fn get(&self, place: Place) -> &File<'a> {
        &self.0[place.file as usize]
    }

    /// `FILE:LINE`.
    pub(crate) fn describe(&self, place: Place) -> String {
        format!("{}:{}", self.get(place).name, place.line)
    }

    pub(crate) fn diagnostic(&self, place: Place, span: Span, message: impl Into<String>) -> Diagnostic {
        let file = self.get(place);
        diagnostic(&file.name, file.text, place.line, span, message.into())
    }

    pub(crate) fn error(&self, place: Place, message: impl AsRef<str>) -> Error {
        self.diagnostic(place, Span::default(), format!("error: {}", message.as_ref())).into()
    }

    /// An error that points at one token of its line.
    pub(crate) fn error_at(&self, token: &Token<'_>, message: impl AsRef<str>) -> Error {
        self.diagnostic(token.place, token.span, format!("error: {}", message.as_ref())).into()
    }

    pub(crate) fn limit(&self, place: Place, what: &str, limit: usize) -> Error {
        Error::SourceLimit(self.diagnostic(place, Span::default(), format!("error: {what} past the limit of {limit}")))
    }
}

/// A message that quotes its line of a file's `text`.
pub(crate) fn diagnostic(name: &str, text: &str, line: u32, span: Span, message: String) -> Diagnostic {
    const LONGEST_EXCERPT: usize = 200;
    let mut diagnostic = Diagnostic::new(name, line, message);
    let Some(line) = line.checked_sub(1).and_then(|index| text.lines().nth(index as usize)) else { return diagnostic };
    let mut excerpt = String::new();
    for c in line.trim_end().chars().take(LONGEST_EXCERPT) {
        // A control character could drive the terminal. It becomes as many spaces as it had bytes, so the span holds.
        match c.is_control() {
            true => excerpt.extend(std::iter::repeat_n(' ', c.len_utf8())),
            false => excerpt.push(c),
        }
    }
    let start = usize::from(span.start);
    let span = start..(start + usize::from(span.len)).min(excerpt.len());
    if excerpt.get(span.clone()).is_some() {
        diagnostic.span = span;
    }
    diagnostic.excerpt = Some(excerpt);
    diagnostic
}

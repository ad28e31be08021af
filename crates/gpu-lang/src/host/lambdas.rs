//! Lifts the `__device__` lambdas of host functions out into class templates, which both halves of a program can name.
//!
//! What a lambda captures becomes members, whose types are the template's arguments. The host's compiler fills those in.

use std::ops::Range;

use gpu_source::Result;
use rustc_hash::FxHashMap;

use crate::outline::{Item, Outline, Param, split_list};
use crate::ptx::Replacement;
use crate::token::is_type_keyword;
use crate::{Brackets, Place, Token};

struct Lambda {
    captures: Range<usize>,
    /// Where the execution spaces are.
    spaces: Range<usize>,
    params: Range<usize>,
    /// From `mutable` or the result's type to the closing brace.
    rest: Range<usize>,
}

/// What a host function has declared before a lambda, and is still in scope there.
#[derive(Default)]
struct Locals<'a> {
    variables: Vec<&'a str>,
    /// The statements that declare types and constants, which the class repeats.
    statements: Vec<Range<usize>>,
}

/// The replacements for all such lambdas, in order. `lex` gives the tokens of generated text.
pub(crate) fn lift<'a>(
    tokens: &Brackets<'a>,
    lex: impl Fn(&str, Place) -> Result<Vec<Token<'a>>>,
) -> Result<Vec<Replacement<'a>>> {
    let is_marked = |at: usize| tokens.text(at) == "__device__" && matches!(tokens.text_before(at), "]" | "__host__");
    let follows_captures = |at: usize| tokens.text_before(at) == "]" || tokens.text_before(at.saturating_sub(1)) == "]";
    if !(0..tokens.tokens().len()).any(|at| is_marked(at) && follows_captures(at)) {
        return Ok(Vec::new());
    }
    let outline = Outline::new(tokens);
    let mut counts = FxHashMap::<&str, usize>::default();
    let mut edits = Vec::new();
    for function in outline.items.iter().filter(|item| !item.specifiers.device && !item.specifiers.global) {
        let Some(mut rest) = function.body.clone() else { continue };
        let outermost = function.parent.map_or(function, |parent| &outline.items[parent]).range.start;
        while let Some(lambda) = rest.clone().find_map(|at| Lambda::at(tokens, at)) {
            let owner = if function.is_implicit { "" } else { function.name() };
            let count = counts.entry(owner).or_default();
            let lifter = Lifter { tokens, function, lambda: &lambda, name: format!("__gpu_lambda_{owner}_{count}") };
            *count += 1;
            let (class, object) = lifter.lift(&lex)?;
            edits.push((outermost..outermost, class));
            edits.push((lambda.captures.start - 1..lambda.rest.end, object));
            rest.start = lambda.rest.end;
        }
    }
    edits.sort_by_key(|(range, _)| range.start);
    Ok(edits)
}

impl Lambda {
    fn at(tokens: &Brackets<'_>, open: usize) -> Option<Self> {
        (tokens.text(open) == "[").then_some(())?;
        let first = tokens.after(open);
        let end = (first..).find(|&at| !matches!(tokens.text(at), "__host__" | "__device__"))?;
        (first..end).find(|&at| tokens.text(at) == "__device__")?;
        let has_params = tokens.text(end) == "(";
        let rest = if has_params { tokens.after(end) } else { end };
        let brace = tokens.top_level(rest..tokens.tokens().len()).find(|&at| matches!(tokens.text(at), "{" | ";"))?;
        (tokens.text(brace) == "{").then(|| Self {
            captures: open + 1..first - 1,
            spaces: first..end,
            params: if has_params { end + 1..rest - 1 } else { end..end },
            rest: rest..tokens.after(brace),
        })
    }
}

struct Lifter<'l, 'a> {
    tokens: &'l Brackets<'a>,
    function: &'l Item<'a>,
    lambda: &'l Lambda,
    name: String,
}

impl<'a> Lifter<'_, 'a> {
    /// The class, and the expression that makes an object of it.
    fn lift(&self, lex: impl Fn(&str, Place) -> Result<Vec<Token<'a>>>) -> Result<(Vec<Token<'a>>, Vec<Token<'a>>)> {
        let Self { tokens, lambda, name, .. } = self;
        let locals = self.locals();
        let captures = self.captures(&locals);
        let (mut params, mut arguments) = self.outer_template();
        let mut members = String::new();
        for statement in &locals.statements {
            let is_constant =
                statement.clone().any(|at| tokens.text(at) == "constexpr") && tokens.text(statement.start) != "static";
            members += &format!("{} {} ", if is_constant { "static" } else { "" }, tokens.spell(statement.clone()));
        }
        for (index, (member, value)) in captures.iter().enumerate() {
            params.push(format!("class __gpu_held_{index}"));
            arguments.push(format!("typename ::__gpu_cc::held<decltype({value})>::type"));
            members += &format!("__gpu_held_{index} {member}; ");
        }
        // A template has at least one parameter.
        params.push("int = 0".to_owned());
        arguments.push("0".to_owned());

        let mut generic = Vec::new();
        let own = lambda.params.clone().map(|at| match tokens.text(at) {
            "auto" => {
                generic.push(format!("class __gpu_auto_{at}"));
                format!("__gpu_auto_{at}")
            }
            other => other.to_owned(),
        });
        let own = Vec::from_iter(own).join(" ");
        let generic = if generic.is_empty() { String::new() } else { format!("template <{}>", generic.join(", ")) };
        let is_mutable = tokens.text(lambda.rest.start) == "mutable";
        let head = format!(
            "template <{}> struct {name} {{ {members} {generic} {} auto operator()({own}) {}",
            params.join(", "),
            tokens.spell(lambda.spaces.clone()),
            if is_mutable { "" } else { "const" },
        );
        let values = Vec::from_iter(captures.iter().map(|(_, value)| value.as_str()));
        let object = format!("{name}<{}>{{{}}}", arguments.join(", "), values.join(", "));

        let place = tokens.tokens()[lambda.captures.start].place;
        let mut class = lex(&head, place)?;
        class.extend(&tokens.tokens()[lambda.rest.start + usize::from(is_mutable)..lambda.rest.end]);
        class.extend(lex("};", place)?);
        Ok((class, lex(&object, place)?))
    }

    /// The function's template parameters without their defaults, and their names.
    fn outer_template(&self) -> (Vec<String>, Vec<String>) {
        let tokens = self.tokens;
        let params = self.function.template.clone().map(|list| split_list(tokens, list)).unwrap_or_default();
        let named = params.into_iter().filter_map(|range| {
            let end = tokens.top_level(range.clone()).find(|&at| tokens.text(at) == "=").unwrap_or(range.end);
            let is_plain = tokens.is_name(end - 1) && tokens.text(end - 2) != "...";
            is_plain.then(|| (tokens.spell(range.start..end), tokens.text(end - 1).to_owned()))
        });
        named.unzip()
    }

    fn mentions(&self, name: &str) -> bool {
        let is_member = |at: usize| matches!(self.tokens.text_before(at), "." | "->" | "::");
        (self.lambda.params.start..self.lambda.rest.end).any(|at| self.tokens.text(at) == name && !is_member(at))
    }

    /// Each member, with what it starts as.
    fn captures(&self, locals: &Locals<'a>) -> Vec<(&'a str, String)> {
        let tokens = self.tokens;
        let listed =
            split_list(tokens, self.lambda.captures.clone()).into_iter().filter(|range| tokens.is_name(range.start));
        let value =
            |range: Range<usize>| tokens.spell(if range.len() > 2 { range.start + 2..range.end } else { range });
        let mut captures = Vec::from_iter(listed.map(|range| (tokens.text(range.start), value(range))));
        let own = split_list(tokens, self.lambda.params.clone())
            .into_iter()
            .filter_map(|range| Param::new(tokens, range).name);
        let own = Vec::from_iter(own.map(|at| tokens.text(at)));
        for &name in &locals.variables {
            if self.mentions(name) && !own.contains(&name) && captures.iter().all(|(known, _)| *known != name) {
                captures.push((name, name.to_owned()));
            }
        }
        captures
    }

    fn locals(&self) -> Locals<'a> {
        let Self { tokens, function, lambda, .. } = self;
        let mut locals = Locals::default();
        let params = split_list(tokens, function.params.clone()).into_iter();
        locals.variables.extend(params.filter_map(|range| Param::new(tokens, range).name).map(|at| tokens.text(at)));

        let end = lambda.captures.start - 1;
        let mut at = function.body.as_ref().map_or(end, |body| body.start + 1);
        // Whether the statement has declared a variable, so that a comma may bring another.
        let mut is_declaring = false;
        while at < end {
            let text = tokens.text(at);
            let starts_statement = matches!(tokens.text_before(at), ";" | "{" | "}");
            let is_constant = text == "constexpr" || (text == "static" && tokens.text(at + 1) == "constexpr");
            let is_repeated = is_constant || text == "typedef" || (text == "using" && tokens.text(at + 2) == "=");
            if starts_statement && is_repeated {
                let after = tokens.top_level(at..end).find(|&at| tokens.text(at) == ";").map_or(end, |last| last + 1);
                locals.statements.push(at..after);
                at = after;
                continue;
            }
            if tokens.is_name(at) && self.is_declared_at(at, is_declaring) {
                is_declaring = true;
                locals.variables.push(text);
            }
            is_declaring &= !matches!(text, ";" | "{" | "(");
            let is_closed = matches!(text, "(" | "{" | "[") && !self.is_in_scope_after(at);
            is_declaring |= is_closed && text != "[" && locals.variables.last() == Some(&tokens.text_before(at));
            at = if is_closed { tokens.after(at) } else { at + 1 };
        }
        // Only those that the lambda needs, directly or through a later one, may be repeated: others may name variables.
        let mut needed: Vec<Range<usize>> = Vec::new();
        for statement in std::mem::take(&mut locals.statements).into_iter().rev() {
            let name_end = tokens.top_level(statement.clone()).find(|&at| matches!(tokens.text(at), "=" | ";" | "{"));
            let name = tokens.text_before(name_end.unwrap_or(statement.end));
            if self.mentions(name) || needed.iter().cloned().flatten().any(|at| tokens.text(at) == name) {
                needed.insert(0, statement);
            }
        }
        Locals { statements: needed, ..locals }
    }

    /// Whether what is declared inside the bracket at `open` can be named in the lambda.
    fn is_in_scope_after(&self, open: usize) -> bool {
        let tokens = self.tokens;
        let lambda = self.lambda.captures.start;
        let after = tokens.after(open);
        if after > lambda {
            return true;
        }
        // The head of a statement or of a host lambda, whose body follows.
        let is_head = matches!(tokens.text_before(open), "for" | "if" | "while" | "]") && tokens.text(open) == "(";
        let last = tokens.top_level(after..tokens.tokens().len()).find(|&at| matches!(tokens.text(at), "{" | ";"));
        is_head && last.is_some_and(|last| tokens.after(last) > lambda)
    }

    /// Whether a name is a variable's declarator: what comes before it is a type, and not an operand.
    fn is_declared_at(&self, at: usize, is_declaring: bool) -> bool {
        let tokens = self.tokens;
        let is_decoration =
            |at: usize| matches!(tokens.text(at), "*" | "&" | "&&" | "const" | "__restrict__" | "__restrict");
        let Some(last) = (0..at).rfind(|&before| !is_decoration(before)) else { return false };
        if !matches!(tokens.text(at + 1), "=" | ";" | "," | "(" | "{" | "[" | ":" | ")") {
            return false;
        }
        let in_type = |at: usize| {
            tokens.is_name(at) || matches!(tokens.text(at), "::" | "const" | "static" | "typename" | "struct")
        };
        match tokens.text(last) {
            "," => is_declaring,
            text if is_type_keyword(text) => true,
            _ if tokens.is_name(last) && last + 1 == at => true,
            ">" | ">>" => {
                let start = (0..last).rfind(|&at| matches!(tokens.text(at), ";" | "{" | "}" | "=" | "(" | "<"));
                start.is_some_and(|start| tokens.text(start) == "<")
            }
            // `T* x` differs from a product by starting a statement.
            _ if tokens.is_name(last) => {
                let before = (0..last).rfind(|&at| !in_type(at)).unwrap_or(0);
                matches!(tokens.text(before), ";" | "{" | "}") || matches!(tokens.text_before(before), "for" | "]")
            }
            _ => false,
        }
    }
}

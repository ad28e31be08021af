//! Inserts the pauses that let fibers do what a GPU's threads do without asking.
//!
//! A statement is *sensitive* if it touches something `volatile`, asks for the active mask, is a fence, or calls
//! a function that does. The lanes of a warp meet after each sensitive statement, and after each
//! statement that encloses one, so they run it in lockstep and rejoin after a branch. A loop that
//! could be waiting on memory pauses at each turn, so that the thread it waits for gets to run.

use std::collections::HashSet;
use std::ops::Range;

use gpu_core::Result;
use gpu_lang::{Body, Brackets, Slice};

use super::edits::Edits;
use super::guards::ASSIGNMENTS;
use super::statements::{Statement, StatementKind, TooDeep, parse_block};

/// Calls that do no work, and in a loop are a sign that it waits.
const IDLING: [&str; 4] = ["__nanosleep", "__threadfence", "__threadfence_block", "__threadfence_system"];

/// A lane that signals after one of these means the stores of its whole warp.
const FENCES: [&str; 3] = ["__threadfence", "__threadfence_block", "__threadfence_system"];

/// Token indices at which a kernel that reaches them needs more than a loop.
#[derive(Default)]
pub(super) struct Pauses {
    /// It switches threads there.
    pub(super) switches: Vec<usize>,
    /// It may wait there for another block.
    pub(super) waits: Vec<usize>,
}

type Names<'a> = HashSet<&'a str>;

pub(super) fn insert(slice: &Slice<'_, '_>, edits: &mut Edits) -> Result<Pauses> {
    let tokens = &slice.tokens;
    let mut outside = vec![true; tokens.tokens().len()];
    for body in &slice.bodies {
        outside[body.definition.clone()].fill(false);
    }
    let outer_volatiles =
        volatile_names(tokens, (0..outside.len()).filter(|&index| outside[index]), Names::from(["volatile"]));

    let mut sensitive = &outer_volatiles | &Names::from(["__gpu_active_mask"]);
    sensitive.extend(FENCES);
    // The library's volatile members only forward an access that the caller's statement shows, and its fences are a
    // thread's own.
    add_callers(slice, &mut sensitive, |body, name| {
        !body.is_library || !(name == "volatile" || FENCES.contains(&name))
    });
    let mut polling = Names::from([
        "__gpu_atomic_load",
        "__gpu_atomic_cas",
        "__gpu_atomic_exchange",
        "__gpu_atomic_add",
        "__gpu_atomic_and",
        "__gpu_atomic_or",
        "__gpu_reload",
    ]);
    add_callers(slice, &mut polling, |body, _| !returns_void(tokens, body));

    let mut pauses = Pauses::default();
    for body in slice.bodies.iter().filter(|body| !body.is_library) {
        let mentions = |names: &Names<'_>| body.definition.clone().any(|index| names.contains(tokens.text(index)));
        let is_constexpr =
            tokens.top_level(body.definition.start..body.braces.start).any(|index| tokens.text(index) == "constexpr");
        if is_constexpr || !(mentions(&sensitive) || mentions(&polling) || mentions(&IDLING.into())) {
            continue;
        }
        let volatiles = volatile_names(tokens, body.definition.clone(), outer_volatiles.clone());
        let block = parse_block(tokens, body.braces.start)
            .map_err(|TooDeep(index)| slice.too_deep(tokens.tokens()[index].place))?;
        let mut inserter = Inserter {
            tokens,
            edits,
            pauses: &mut pauses,
            sensitive: &(&sensitive | &volatiles),
            volatiles: &volatiles,
            polling: &polling,
            site: 0,
        };
        inserter.statement(&block, false);
        if inserter.site > 0 {
            edits.append(body.braces.start, "__gpu_frame __gpu_this_frame;");
        }
    }
    Ok(pauses)
}

fn returns_void(tokens: &Brackets<'_>, body: &Body<'_>) -> bool {
    let name = (body.definition.start..body.braces.start).find(|&index| tokens.text(index) == body.name);
    name.is_some_and(|index| tokens.text_before(index) == "void")
}

/// Adds each function whose definition mentions one of `names` in a way that `counts`, until no more do.
fn add_callers<'a>(slice: &Slice<'_, 'a>, names: &mut Names<'a>, counts: impl Fn(&Body<'_>, &str) -> bool) {
    loop {
        let mentions = |body: &Body<'_>| {
            body.definition
                .clone()
                .map(|index| slice.tokens.text(index))
                .any(|name| names.contains(name) && counts(body, name))
        };
        let callers: Vec<_> = slice
            .bodies
            .iter()
            .filter(|body| body.name != "operator" && !names.contains(body.name) && mentions(body))
            .collect();
        if callers.is_empty() {
            return;
        }
        names.extend(callers.iter().map(|body| body.name));
    }
}

/// Adds to `names` what is declared with one of them: by `volatile`, through a typedef, or as `auto`.
fn volatile_names<'a>(tokens: &Brackets<'a>, indices: impl Iterator<Item = usize>, mut names: Names<'a>) -> Names<'a> {
    const LONGEST_DECLARATION: usize = 256;
    let is_declarator =
        |index: usize| tokens.is_name(index) && matches!(tokens.text(index + 1), "=" | "," | ";" | "[" | ")" | "{");
    for index in indices {
        let rest = || (index + 1..).take(LONGEST_DECLARATION).take_while(|&at| !matches!(tokens.text(at), ";" | ""));
        let starts_declaration = match tokens.text(index) {
            "volatile" => !tokens.text_before(index).contains("asm"),
            "auto" => rest().any(|at| names.contains(tokens.text(at))),
            name => names.contains(name) && is_declarator(index + 1),
        };
        if tokens.text(index) == "using"
            && tokens.text(index + 2) == "="
            && rest().any(|at| names.contains(tokens.text(at)))
        {
            names.insert(tokens.text(index + 1));
        }
        if !starts_declaration {
            continue;
        }
        let mut expects_name = true;
        let mut angles = 0;
        for at in tokens.top_level(index + 1..index + LONGEST_DECLARATION) {
            match tokens.text(at) {
                ";" | ")" | "{" | "" => break,
                "<" if expects_name => angles += 1,
                ">" if expects_name && angles == 0 => break,
                ">" if expects_name => angles -= 1,
                // A further declarator has no type of its own, as the next parameter would.
                "," if angles == 0 => expects_name = tokens.text(at + 1) == "*" || is_declarator(at + 1),
                name if expects_name && angles == 0 && is_declarator(at) => {
                    names.insert(name);
                    expects_name = false;
                }
                _ => {}
            }
        }
    }
    names
}

struct Inserter<'i, 'a> {
    tokens: &'i Brackets<'a>,
    edits: &'i mut Edits,
    pauses: &'i mut Pauses,
    sensitive: &'i Names<'a>,
    volatiles: &'i Names<'a>,
    /// Functions whose result is read from memory that another thread may change.
    polling: &'i Names<'a>,
    site: u16,
}

impl Inserter<'_, '_> {
    fn next_site(&mut self) -> u16 {
        self.site = self.site.saturating_add(1);
        self.site
    }

    fn mentions(&self, range: Range<usize>, names: &Names<'_>) -> bool {
        let counts =
            |index: usize| names.contains(self.tokens.text(index)) && !self.tokens.text_before(index).contains("asm");
        range.into_iter().any(counts)
    }

    /// `is_controlled` is true for the body of a branch or a loop, which must stay one statement.
    fn statement(&mut self, statement: &Statement, is_controlled: bool) {
        let range = &statement.range;
        let is_plain = matches!(statement.kind, StatementKind::Block | StatementKind::Label);
        let start_site = (!is_plain && self.mentions(range.clone(), self.sensitive)).then(|| self.next_site());
        let controls = matches!(statement.kind, StatementKind::Branch | StatementKind::Loop { .. });
        // A pause after the fence of a loop that only waits would pass for progress.
        let only_waits = matches!(statement.kind, StatementKind::Loop { .. })
            && statement.children.iter().all(|child| self.does_nothing(child));
        for child in statement.children.iter().filter(|_| !only_waits) {
            self.statement(child, controls);
        }

        let mut after = String::new();
        match statement.kind {
            StatementKind::Loop { is_counted } => {
                after += self.pause_in_loop(statement, is_counted, start_site.is_some())
            }
            StatementKind::Simple if start_site.is_some() => self.split_assignment(range),
            _ => {}
        }
        let mut before = String::new();
        if let Some(site) = start_site {
            before = format!("__gpu_at({site});");
            after += &format!("__gpu_converge({});", self.next_site());
            self.pauses.switches.push(range.start);
        }
        match (after.is_empty(), is_controlled) {
            (true, _) => {}
            (false, true) => self.edits.wrap(range, format!("{{ {before}"), after + " }"),
            (false, false) => self.edits.wrap(range, before, after),
        }
    }

    /// Returns what has to follow the loop.
    fn pause_in_loop(&mut self, statement: &Statement, is_counted: bool, is_sensitive: bool) -> &'static str {
        let Some(body) = statement.children.first().filter(|body| body.kind != StatementKind::Label) else { return "" };
        let is_idle = !is_counted && self.does_nothing(body);
        let pause = if is_sensitive {
            // Its site is past those of the body, so lanes that skipped some of that wait for the rest.
            format!("{{ __gpu_loop({}, {is_idle});", self.next_site())
        } else if (!is_counted || self.does_nothing(body)) && self.polls(statement) {
            format!("{{ __gpu_retry({is_idle});")
        } else {
            return "";
        };
        self.edits.wrap(&body.range, pause, "}");
        self.pauses.switches.push(statement.range.start);
        self.pauses.waits.extend((!is_counted).then_some(statement.range.start));
        if is_idle { "__gpu_progress();" } else { "" }
    }

    /// Whether the loop idles or uses what an atomic returns; one that only adds to a counter cannot be waiting.
    fn polls(&self, statement: &Statement) -> bool {
        let tokens = self.tokens;
        let is_discarded = |index: usize| {
            matches!(tokens.text_before(index), ";" | "{" | "}" | ")" | "else")
                && tokens.text(tokens.after(index + 1)) == ";"
        };
        let is_sign = |index: usize| {
            IDLING.contains(&tokens.text(index)) || (self.polling.contains(tokens.text(index)) && !is_discarded(index))
        };
        statement.range.clone().any(is_sign)
    }

    fn does_nothing(&self, statement: &Statement) -> bool {
        let first = self.tokens.text(statement.range.start);
        match statement.kind {
            StatementKind::Block => statement.children.iter().all(|child| self.does_nothing(child)),
            _ => matches!(first, ";" | "continue") || IDLING.contains(&first),
        }
    }

    /// In `s[i] += s[i - 1];` every lane loads before any stores.
    fn split_assignment(&mut self, range: &Range<usize>) {
        let tokens = self.tokens;
        let first = tokens.text(range.start);
        let second = tokens.text(range.start + 1);
        let is_expression = matches!(first, "*" | "(" | "this")
            || (tokens.is_name(range.start)
                && (matches!(second, "[" | "." | "->" | "(") || ASSIGNMENTS.contains(&second)));
        let outer = || tokens.top_level(range.clone());
        let Some(operator) = outer().filter(|&index| ASSIGNMENTS.contains(&tokens.text(index))).last() else { return };
        let is_whole =
            outer().all(|index| tokens.text(index) != "," && (tokens.text(index) != "?" || index > operator));
        let value = operator + 1..range.end - 1;
        if is_expression
            && is_whole
            && tokens.text(value.start) != "{"
            && self.mentions(range.start..operator, self.volatiles)
            && self.mentions(value.clone(), self.volatiles)
        {
            let site = self.next_site();
            self.edits.wrap(&value, format!("__gpu_settled({site},"), ")");
        }
    }
}

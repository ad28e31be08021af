//! Decides whether a header that was skipped could have changed what a slice means.
//!
//! The preprocessor marks the parts of the source that are [in doubt](crate::preprocess::Doubt). Most are host code,
//! and do not matter. One that a kernel reaches is refused if it asked for a macro's value, and draws a warning if it
//! only asked whether the macro is defined.

use gpu_source::{Diagnostic, Error, Result};

use crate::outline::{Item, ItemKind, Outline};
use crate::preprocess::{Doubt, Question, Region, SkippedHeader};
use crate::unit::reach::Reach;
use crate::{Brackets, Place, Token, Unit};

/// What the skipped headers mean for one slice.
#[derive(Default)]
pub(crate) struct Review {
    pub(crate) warnings: Vec<String>,
    refusal: Option<Diagnostic>,
}

impl Review {
    pub(crate) fn check(&self) -> Result<()> {
        let Some(diagnostic) = self.refusal.clone() else { return Ok(()) };
        let advice = "give the header's folder with -I, or define the macro with -D".to_owned();
        Err(Error::Compile { diagnostics: vec![diagnostic], notes: vec![advice] })
    }
}

impl<'a> Reach<'_, 'a> {
    pub(crate) fn review_skipped_headers(&self) -> Review {
        let unit = self.unit;
        let mut review = Review::default();
        for header in unit.skipped.iter().filter(|header| header.known.is_none()) {
            let place = unit.files.describe(header.place);
            review.warnings.push(format!("{place}: {header} was not found, and was skipped as a host header"));
        }
        for region in unit.doubtful.iter().filter(|region| self.is_affected_by(region)) {
            let Doubt { question, name, place, headers } = region.doubt;
            let suspects: Vec<_> = unit.skipped[..headers].iter().filter(|header| header.may_define(name)).collect();
            let headers = list(suspects.iter().copied());
            match question {
                Question::Value => {
                    let problem = format!("the kernel depends on the value of `{name}`, which {headers} may define");
                    review.refusal.get_or_insert_with(|| unit.refusal_at(place, &problem));
                }
                Question::IsDefined if suspects.iter().all(|header| header.is_passed_on) => {}
                Question::IsDefined => {
                    let place = unit.files.describe(place);
                    let warning = format!("{place}: `{name}` is taken as undefined, though {headers} may define it");
                    if !review.warnings.contains(&warning) {
                        review.warnings.push(warning);
                    }
                }
            }
        }
        review.refusal = review.refusal.or_else(|| self.unknown_macro());
        review
    }

    fn is_affected_by(&self, region: &Region<'a>) -> bool {
        let unit = self.unit;
        let is_kept = |index: usize| {
            unit.owners[index].is_some_and(|id| self.kept[id as usize]) || is_packing(&unit.tokens.tokens()[index])
        };
        if region.span.clone().any(is_kept) {
            return true;
        }
        match unit.item_around(region.span.start) {
            Some(id) => self.kept[id] && (region.is_macro_use || !region.untaken.is_empty()),
            None => region.untaken.iter().any(|branch| self.would_matter(branch, region.span.end)),
        }
    }

    /// Whether declarations that would have ended at `position` bear on what is kept.
    fn would_matter(&self, branch: &[Token<'a>], position: usize) -> bool {
        let is_whole = branch.last().is_none_or(|last| matches!(last.text, ";" | "}"));
        let precedes_kept = self.unit.owners.get(position).copied().flatten().is_some_and(|id| self.kept[id as usize]);
        if branch.iter().any(is_packing) || (!is_whole && precedes_kept) {
            return true;
        }
        let Ok(tokens) = Brackets::new(branch.to_vec(), &self.unit.files) else { return precedes_kept };
        let may_be_used = |item: &Item<'a>| {
            let is_host_function =
                item.kind == ItemKind::Function && !item.specifiers.device && !item.specifiers.constexpr;
            !is_host_function && (item.is_implicit || item.names().any(|name| self.is_mentioned_by_user(name)))
        };
        Outline::new(&tokens).items.iter().filter(|item| item.parent.is_none()).any(may_be_used)
    }

    /// Refuses the first use of a macro that nothing defined, if it may declare something that the kernel would see.
    fn unknown_macro(&self) -> Option<Diagnostic> {
        let unit = self.unit;
        let tokens = &unit.tokens;
        let first = unit.skipped.iter().find(|header| header.known.is_none())?;
        // These can be overloaded or specialised.
        let is_open = |item: &Item<'a>| {
            !unit.is_library(item)
                && !item.specifiers.global
                && (item.kind == ItemKind::Function || item.template.is_some())
        };
        let may_matter = |item: &&Item<'a>| {
            let start = item.range.start;
            let name = tokens.text(start);
            let is_macro = tokens.is_name(start) && tokens.text(start + 1) == "(" && name != item.class_name;
            if start < first.position || !is_macro || self.named(name).any(|other| other.kind == ItemKind::Type) {
                return false;
            }
            let mut arguments = (start + 1..tokens.after(start + 1)).filter(|&index| tokens.is_name(index));
            match item.parent {
                Some(class) => self.kept[class] && item.body.is_none(),
                None => {
                    name.contains("PACK") || arguments.any(|index| self.kept_named(tokens.text(index)).any(is_open))
                }
            }
        };
        let start = unit.outline.items.iter().find(may_matter)?.range.start;
        let headers = list(unit.skipped.iter().filter(|header| header.known.is_none() && header.position <= start));
        let problem =
            format!("the kernel may depend on what `{}` declares, which {headers} may define", tokens.text(start));
        Some(unit.refusal_at(tokens.tokens()[start].place, &problem))
    }
}

impl Unit<'_> {
    /// The innermost item that has tokens both before `position` and from it on.
    fn item_around(&self, position: usize) -> Option<usize> {
        let id = (*self.owners.get(position)?)? as usize;
        let item = &self.outline.items[id];
        if item.range.start < position { Some(id) } else { item.parent }
    }

    fn refusal_at(&self, place: Place, problem: &str) -> Diagnostic {
        self.files.diagnostic(place, Default::default(), format!("error: {problem}"))
    }
}

fn is_packing(token: &Token<'_>) -> bool {
    token.text.starts_with("#pragma pack")
}

fn list<'h>(headers: impl Iterator<Item = &'h SkippedHeader>) -> String {
    let names: Vec<_> = headers.map(SkippedHeader::to_string).collect();
    format!("the skipped header {}", names.join(" or "))
}

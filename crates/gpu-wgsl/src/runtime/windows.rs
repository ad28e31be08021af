//! Fits a launch's pointers into the bindings that a shader may have.
//!
//! A kernel may index anywhere in a pointer's allocation, so all of that is bound if a binding can
//! hold it, and only the view otherwise. Ranges that overlap share a binding. If bindings still run
//! out, the smallest ranges are copied into one for the launch, and back if it writes them.

use gpu_core::Result;

use super::batch::Recorder;
use super::memory::{GRAIN, Range};
use crate::View;
use std::collections::BTreeSet;

/// A binding starts at a multiple of this.
const ALIGNMENT: u64 = 256;

/// What a pointer that is not null points at.
pub(super) struct Target {
    pub(super) view: Range,
    /// Whether it is read or written, and not just compared.
    pub(super) used: bool,
    pub(super) written: bool,
}

pub(super) struct Windows {
    windows: Vec<Window>,
    /// For each pointer, its window and its offset in that.
    places: Vec<Option<(usize, u32)>>,
}

/// Ranges that lie one after another in a binding. With more than one, that is a copy.
struct Window {
    parts: Vec<Part>,
}

struct Part {
    range: Range,
    used: bool,
    written: bool,
    /// The pointers into it.
    pointers: Vec<usize>,
}

impl Window {
    fn placed_parts(&self) -> impl Iterator<Item = (u64, &Part)> {
        self.parts.iter().scan(0, |next, part| {
            let start = *next;
            *next += part.range.bytes.next_multiple_of(ALIGNMENT);
            Some((start, part))
        })
    }

    fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.range.bytes.next_multiple_of(ALIGNMENT)).sum()
    }

    fn in_place(&self) -> Option<&Part> {
        self.parts.first().filter(|_| self.parts.len() == 1)
    }
}

impl Windows {
    /// Makes at most `bindings` windows that are used, of at most `limit` bytes, or says why it cannot.
    pub(super) fn new(targets: &[Option<Target>], bindings: usize, limit: u64) -> Result<Self, String> {
        let parts = merge_overlaps(targets, limit);
        if let Some(part) = parts.iter().find(|part| part.used && part.range.bytes > limit) {
            let bytes = part.range.bytes;
            return Err(format!(
                "its views of one buffer span {bytes} bytes, over the device's limit of {limit} for one binding"
            ));
        }
        let mut windows: Vec<_> = parts.into_iter().map(|part| Window { parts: vec![part] }).collect();
        pack(&mut windows, bindings, limit)?;
        let mut places = vec![None; targets.len()];
        for (index, window) in windows.iter().enumerate() {
            for (start, part) in window.placed_parts() {
                for &pointer in &part.pointers {
                    let offset = |target: &Target| (start + target.view.start - part.range.start) as u32;
                    places[pointer] = targets[pointer].as_ref().map(|target| (index, offset(target)));
                }
            }
        }
        Ok(Self { windows, places })
    }

    pub(super) fn views(&self) -> Vec<Option<View>> {
        // One buffer cannot be both read-only and writable in a dispatch, even in different ranges.
        let is_written_elsewhere = |index: usize| {
            let ours = self.windows[index].in_place();
            let others = self.windows.iter().enumerate().filter(|(other, _)| *other != index);
            let mut others = others.filter_map(|(_, window)| window.in_place());
            ours.is_some_and(|ours| others.any(|other| other.written && other.range.buffer == ours.range.buffer))
        };
        let view = |(index, offset)| View { writable: is_written_elsewhere(index), ..View::new(index as u32, offset) };
        self.places.iter().map(|place| place.map(view)).collect()
    }

    pub(super) fn offset(&self, pointer: usize) -> u32 {
        self.places[pointer].map_or(0, |(_, offset)| offset)
    }

    pub(super) fn window(&self, pointer: usize) -> u32 {
        self.places[pointer].map_or(0, |(window, _)| window as u32)
    }

    pub(super) fn count(&self) -> u32 {
        self.windows.len() as u32
    }

    /// What to bind for each window. Copies go into the scratch slots from `first_slot` on.
    pub(super) fn gather(&self, recorder: &mut Recorder<'_>, first_slot: usize) -> Result<Vec<Range>> {
        let mut slot = first_slot;
        let bind = |window: &Window| {
            if let Some(part) = window.in_place() {
                return Ok(part.range.clone());
            }
            let copy = recorder.scratch(slot, window.bytes())?;
            slot += 1;
            for (start, part) in window.placed_parts() {
                recorder.copy_words(&part.range, &copy.buffer, start);
            }
            Ok(copy)
        };
        self.windows.iter().map(bind).collect()
    }

    /// Copies back what the launch may have written.
    pub(super) fn scatter(&self, recorder: &mut Recorder<'_>, bound: &[Range]) {
        for (window, copy) in self.windows.iter().zip(bound).filter(|(window, _)| window.in_place().is_none()) {
            for (start, Part { range, .. }) in window.placed_parts().filter(|(_, part)| part.written) {
                recorder.copy_words(&copy.part(start, range.bytes), &range.buffer, range.start);
            }
        }
    }
}

fn merge_overlaps(targets: &[Option<Target>], limit: u64) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::with_capacity(targets.len());
    for (pointer, target) in targets.iter().enumerate() {
        let Some(Target { view, used, written }) = target else { continue };
        let whole = Range::all_of(view.buffer.clone());
        // An empty view still needs something to bind.
        let start = view.start.min(whole.bytes - 1);
        let range =
            if whole.bytes <= limit { whole } else { whole.part(start, view.bytes.max(1)).widened(ALIGNMENT, GRAIN) };
        let mut merged = Part { range, used: *used, written: *written, pointers: vec![pointer] };
        while let Some(index) = parts.iter().position(|part| part.range.overlaps(&merged.range)) {
            let Part { range, used, written, pointers } = parts.remove(index);
            let start = range.start.min(merged.range.start);
            let end = range.end().max(merged.range.end());
            merged.range = Range { buffer: range.buffer, start, bytes: end - start };
            merged.used |= used;
            merged.written |= written;
            merged.pointers.extend(pointers);
        }
        parts.push(merged);
    }
    parts
}

/// Joins the two smallest windows until there are few enough.
fn pack(windows: &mut Vec<Window>, bindings: usize, limit: u64) -> Result<(), String> {
    let is_used = |window: &Window| window.parts[0].used;
    let count = windows.iter().filter(|window| is_used(window)).count();
    if count <= bindings {
        return Ok(());
    }
    let used = windows.iter().enumerate().filter(|(_, window)| is_used(window));
    let mut by_size = BTreeSet::from_iter(used.map(|(index, window)| (window.bytes(), index)));
    for _ in bindings..count {
        let pair = by_size.pop_first().zip(by_size.pop_first()).filter(|(a, b)| a.0 + b.0 <= limit);
        let ((first_bytes, first), (second_bytes, second)) = pair.ok_or_else(|| {
            format!("its {count} buffers do not fit into the device's {bindings} bindings of {limit} bytes")
        })?;
        let joined = std::mem::take(&mut windows[first.max(second)].parts);
        windows[first.min(second)].parts.extend(joined);
        by_size.insert((first_bytes + second_bytes, first.min(second)));
    }
    windows.retain(|window| !window.parts.is_empty());
    Ok(())
}

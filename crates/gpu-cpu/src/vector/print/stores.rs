//! Stores. Those to the fields of a struct are held back, and shuffled into whole vectors together.

use std::collections::BTreeMap;

use gpu_lang::ir::{Access, Type, Value};

use super::Order;
use super::code::Name;
use super::emitter::Emitter;
use super::lanes::{Facts, Lane, Part, lanes_where, vector_type};
use super::loads::{CALL, HEAVY, element_type, known_lanes, mask_of, memory_type, runs, word_pairs};
use crate::vector::shape::Blocks;

/// A store of 32-bit values, with its lanes apart, that has not been emitted yet.
#[derive(Clone)]
pub(super) struct Delayed {
    store: Value,
    at: Part,
    values: Name,
    output: Option<u32>,
}

/// Whether one thread's addresses in the two differ by a constant.
fn are_related(a: &Part, b: &Part) -> bool {
    match (a, b) {
        (Part::Lanes(a), Part::Lanes(b)) => a.iter().zip(&**b).all(|(a, b)| a.base == b.base),
        (Part::Indexed(a), Part::Indexed(b)) => {
            (a.base.base, a.index, a.scale, a.signed) == (b.base.base, b.index, b.scale, b.signed)
        }
        _ => false,
    }
}

impl Emitter<'_> {
    pub(super) fn store(&mut self, store: Value, address: Value, value: Value, access: Access, part: usize) {
        if !self.mirror_store(address, value, access, part) {
            return;
        }
        let ty = self.function.type_of(value);
        let at = self.part(address, part);
        let active = self.active(part);
        let value = self.part(value, part);
        let known = known_lanes(&active, self.lanes);
        self.epoch += 1;
        self.buffer_stores += u32::from(self.memory(address).is_buffer);
        // Rows shorter than a cache line would leave lines half written, and so would a fallback.
        let has_whole_lines = match self.plan.blocks {
            Blocks::Exactly([width, ..]) => width >= 16,
            blocks => blocks == Blocks::WholeWarps,
        };
        let may_stream =
            self.lanes > 4 && has_whole_lines && self.plan.order != Order::Fallback && !self.kernel.orders_memory;
        let output = self.memory(address).output.filter(|_| may_stream);
        let runs = match &at {
            Part::Lanes(lanes) => Some(runs(lanes, known.unwrap_or(u32::MAX), access.bytes)),
            _ => None,
        };
        let runs = runs.filter(|runs| runs.len() <= self.scalar_limit());
        if let (Part::Lanes(lanes), None, 8, Some(1), false) =
            (&at, &runs, access.bytes, active.known(), access.volatile)
            && lanes.iter().all(|lane| lane.base == lanes[0].base)
        {
            let values = self.vector_bits(ty, &value);
            for (at, half) in word_pairs(lanes).into_iter().zip(["low", "high"]) {
                let at = Part::of(at);
                let values = self.define_vector(Type::I32, format!("I({values}.{half})"));
                if self.delayed[part].first().is_some_and(|earlier| !are_related(&earlier.at, &at)) {
                    self.flush_stores(part);
                }
                self.delayed[part].push(Delayed { store, at, values, output });
            }
            return;
        }
        let is_delayed = runs.is_none() && at.same().is_none() && access.bytes == 4 && !access.volatile;
        if !is_delayed || self.delayed[part].first().is_some_and(|earlier| !are_related(&earlier.at, &at)) {
            self.flush_stores(part);
        }
        match (&at, runs) {
            (Part::Same(at), _) => self.store_one(*at, ty, &value, &active, access.bytes),
            (_, Some(runs)) => {
                for (start, bits) in runs {
                    let mask = self.restrict(&active, bits);
                    // Without AVX-512, a store under a mask is slow on some processors and missing on others.
                    let blends = self.lanes < 16 && access.bytes == 4 && known_lanes(&mask, self.lanes).is_none();
                    if blends && self.memory(address).is_private {
                        let values = self.vector_bits(ty, &value);
                        let mask = self.vector(Type::Bool, &mask);
                        self.code.line(format!("overwrite({}, {values}, {mask});", start.text(Type::I64)));
                        self.code.weigh(CALL);
                    } else {
                        self.store_run(start, ty, &value, &mask, access.bytes, output);
                    }
                }
            }
            _ => {
                let values = self.vector_bits(ty, &value);
                match is_delayed {
                    true => self.delayed[part].push(Delayed { store, at, values, output }),
                    false => self.scatter(store, &at, values, &active, access.bytes),
                }
            }
        }
        self.pin(access);
    }

    /// Stores what any one lane of the mask holds.
    fn store_one(&mut self, at: Lane, ty: Type, value: &Part, mask: &Part, bytes: u8) {
        let last = known_lanes(mask, self.lanes).map(|bits| bits.ilog2() as usize);
        let text = match (value.same().or(last.and_then(|lane| value.lane(lane))), last) {
            (Some(lane), _) => lane.text(ty),
            (None, Some(lane)) if ty.size() == 4 => format!("{}[{lane}]", self.vector(ty, value)),
            (None, _) => {
                let values = self.vector(ty, value);
                let mask = self.vector(Type::Bool, mask);
                format!("Cells<{}>({values})[__builtin_ctz(bits_of({mask}))]", memory_type(ty, 8))
            }
        };
        let test = self.any_on(std::slice::from_ref(mask)).test().map_or(String::new(), |test| format!("if ({test}) "));
        self.code.line(format!("{test}AT({}, {}) = {text};", memory_type(ty, bytes), at.address_text()));
        self.code.weigh(if test.is_empty() { 2 } else { 6 });
    }

    /// Stores consecutive elements, past the caches if they are in an `output` that the launch finds too large for those.
    fn store_run(&mut self, start: Lane, ty: Type, value: &Part, mask: &Part, bytes: u8, output: Option<u32>) {
        if let Some(argument) = output.filter(|_| bytes >= 4 && mask.known() == Some(1)) {
            let gate = self.code.define_early("u64", format!("stream_gate(range, {argument})"), Facts::UNIFORM);
            let values = self.vector(ty, value);
            self.streams = true;
            self.code.line(format!("stream({}, {values}, {gate});", start.address_text()));
            return self.code.weigh(6);
        }
        if bytes == 4 && mask.known() == Some(1) {
            let values = self.vector(ty, value);
            return self.code.line(format!("AT({}, {}) = {values};", vector_type(ty), start.address_text()));
        }
        let known = known_lanes(mask, self.lanes);
        let half = self.lanes / 2;
        let lower = (1 << (self.lanes / 2)) - 1;
        if let Some(bits) = known.filter(|&bits| bytes == 4 && (bits == lower || bits == lower << half)) {
            let (name, skipped) = if bits == lower { ("low", 0) } else { ("high", 4 * half as u64) };
            let values = self.vector_bits(ty, value);
            return self
                .code
                .line(format!("AT(Half<u32>, {}) = {name}({values});", start.plus(Type::I64, skipped).address_text()));
        }
        if let Some(bits) = known.filter(|bits| bits.count_ones() <= if self.lanes == 16 { 1 } else { 3 } && *bits != 0)
        {
            for lane in (0..self.lanes).filter(|lane| bits >> lane & 1 == 1) {
                let at = start.plus(Type::I64, lane as u64 * u64::from(bytes));
                self.store_one(at, ty, value, &mask_of(1 << lane, self.lanes), bytes);
            }
            return;
        }
        let mut text =
            format!("write<{}>({}, {}", element_type(bytes), start.text(Type::I64), self.vector_bits(ty, value));
        let is_masked = mask.known() != Some(1);
        if is_masked {
            text += &format!(", {}", self.vector(Type::Bool, mask));
        }
        self.code.line(text + ");");
        self.code.weigh(if is_masked && !self.plan.isa.has_masked_load(bytes) { HEAVY } else { 2 });
    }

    fn scatter(&mut self, store: Value, at: &Part, values: Name, active: &Part, bytes: u8) {
        let element = element_type(bytes);
        let mask = self.vector(Type::Bool, active);
        let is_known = matches!(at, Part::Lanes(_));
        self.note_far_access(store);
        self.remark(if is_known {
            "a strided store goes lane by lane"
        } else {
            "a store goes lane by lane, unless its lanes turn out adjacent"
        });
        let name = if is_known || self.is_scattered(store, bytes) { "scatter" } else { "put" };
        let text = match self.as_indices(at) {
            Some((base, index, scale)) => {
                format!("{name}<{element}, {scale}>({}, {index}, {values}, {mask});", base.text(Type::I64))
            }
            None => format!("put<{element}>({}, {values}, {mask});", self.vector(Type::I64, at)),
        };
        self.code.line(text);
        self.code.weigh(CALL);
    }

    /// Emits the stores that a part has held back.
    pub(super) fn flush_stores(&mut self, part: usize) {
        let delayed = std::mem::take(&mut self.delayed[part]);
        let active = self.active(part);
        if delayed.is_empty() || self.store_windows(&delayed, &active).is_some() {
            return;
        }
        let mut rest = &delayed[..];
        while let [first, others @ ..] = rest {
            let is_four =
                others.len() >= 3 && self.next_words(&first.at).iter().zip(others).all(|(at, other)| *at == other.at);
            let Some((base, index, scale)) = self.as_indices(&first.at).filter(|_| is_four) else {
                self.scatter(first.store, &first.at, first.values, &active, 4);
                rest = others;
                continue;
            };
            self.note_far_access(first.store);
            self.remark("a store of four words goes lane by lane");
            let values: String = rest[..4].iter().map(|store| format!("{}, ", store.values)).collect();
            let mask = self.vector(Type::Bool, &active);
            self.code.line(format!("scatter_four<{scale}>({}, {index}, {values}{mask});", base.text(Type::I64)));
            self.code.weigh(2 * CALL);
            rest = &rest[4..];
        }
    }

    /// Emits what the parts still hold back, which is at most one store each.
    pub(super) fn flush_lone_stores(&mut self) {
        for part in 0..self.parts {
            let Some(first) = self.delayed[part].first().cloned() else { continue };
            let wanted = self.next_words(&first.at);
            let next_to = |at: &Part| {
                let holds = |other: &usize| self.delayed[*other].first().is_some_and(|store| store.at == *at);
                (part + 1..self.parts).filter(|&other| self.active(other) == self.active(part)).find(holds)
            };
            let others: Option<Vec<_>> = wanted.iter().map(next_to).collect();
            for other in others.into_iter().flatten() {
                let store = self.delayed[other].pop();
                self.delayed[part].extend(store);
            }
            self.flush_stores(part);
        }
    }

    /// Shuffles the stores into whole vectors, if their addresses are known and close enough together.
    fn store_windows(&mut self, delayed: &[Delayed], active: &Part) -> Option<()> {
        let on = known_lanes(active, self.lanes)?;
        let mut words = BTreeMap::new();
        for (store, lane) in delayed.iter().flat_map(|store| (0..self.lanes).map(move |lane| (store, lane))) {
            let at = store.at.lane(lane).filter(|at| at.offset.is_multiple_of(4))?;
            words.extend((on >> lane & 1 == 1).then_some(((at.base, at.offset as i64), (store.values, lane))));
        }
        let mut windows: Vec<(Lane, Vec<_>)> = Vec::new();
        for (&(base, offset), &pick) in &words {
            let word = |start: &Lane| (offset as u64).wrapping_sub(start.offset) / 4;
            if windows.last().is_none_or(|(start, _)| start.base != base || word(start) >= self.lanes as u64) {
                windows.push((Lane { base, offset: offset as u64 }, vec![None; self.lanes]));
            }
            if let Some((start, picks)) = windows.last_mut() {
                picks[word(start) as usize] = Some(pick);
            }
        }
        let least_fill = if self.lanes == 16 { 1 + delayed.len().min(4) } else { self.lanes };
        (words.len() >= least_fill * windows.len()).then_some(())?;
        for (start, picks) in windows {
            let values = self.assemble(&picks);
            let bits = lanes_where(self.lanes, |word| picks[word].is_some());
            self.store_run(start, Type::I32, &Part::Vector(values), &mask_of(bits, self.lanes), 4, delayed[0].output);
        }
        Some(())
    }
}

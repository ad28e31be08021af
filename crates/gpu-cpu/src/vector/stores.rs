//! Stores. Those to the fields of a struct are held back, and shuffled into whole vectors together.

use std::collections::BTreeMap;
use std::rc::Rc;

use gpu_lang::Place;
use gpu_lang::ir::{Access, Type, Value};

use super::Blocks;
use super::code::Name;
use super::emitter::Emitter;
use super::lanes::{Facts, Lane, Part, lanes_where, vector_type};
use super::loads::{HEAVY, element_type, known_lanes, mask_of, memory_type, runs};

/// A strided store of 32-bit values that has not been emitted yet.
#[derive(Clone)]
pub(super) struct Delayed {
    addresses: Rc<[Lane]>,
    values: Name,
    output: Option<u32>,
    place: Place,
}

impl Emitter<'_> {
    pub(super) fn store(&mut self, address: Value, value: Value, access: Access, part: usize) {
        if !self.mirror_store(address, value, access, part) {
            return;
        }
        let (ty, at, active) = (self.function.type_of(value), self.part(address, part), self.active(part));
        let (value, known) = (self.part(value, part), known_lanes(&active, self.lanes));
        self.epoch += 1;
        // Rows shorter than a cache line would leave lines half written.
        let has_whole_lines = self.lanes == 16
            || matches!(self.plan.blocks, Blocks::WholeWarps)
            || matches!(self.plan.blocks, Blocks::Exactly([width, ..]) if width >= 16);
        let output =
            self.memory(address).output.filter(|_| self.lanes > 4 && has_whole_lines && !self.kernel.orders_memory);
        let lanes = if let Part::Lanes(lanes) = &at { Some(lanes.clone()) } else { None };
        let runs = lanes.as_ref().map(|lanes| runs(lanes, known.unwrap_or(u32::MAX), access.bytes));
        if let Some(addresses) = lanes.filter(|lanes| lanes.iter().all(|lane| lane.offset % 4 == 0))
            && runs.as_ref().is_some_and(|runs| runs.len() > 2)
            && (known.is_some() && access.bytes == 4 && !access.volatile)
        {
            // Two stores of one thread can be told apart only if they have the same base.
            let has_other_bases =
                |earlier: &Delayed| earlier.addresses.iter().zip(&*addresses).any(|(a, b)| a.base != b.base);
            if self.delayed[part].first().is_some_and(has_other_bases) {
                self.flush_stores(part);
            }
            let values = self.vector_bits(ty, &value);
            return self.delayed[part].push(Delayed { addresses, values, output, place: self.place });
        }
        self.flush_stores(part);
        match (&at, runs) {
            (Part::Same(at), _) => self.store_one(*at, ty, &value, &active, access.bytes),
            (_, Some(runs)) if runs.len() <= self.scalar_limit() => {
                for (start, bits) in runs {
                    let mask = self.restrict(&active, bits);
                    self.store_run(start, ty, &value, &mask, access.bytes, output);
                }
            }
            _ => {
                let values = self.vector_bits(ty, &value);
                self.scatter(&at, values, &active, access.bytes, self.memory(address).is_small);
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
                let (values, mask) = (self.vector(ty, value), self.vector(Type::Bool, mask));
                format!("Cells<{}>({values})[__builtin_ctz(bits_of({mask}))]", memory_type(ty, 8))
            }
        };
        let test = self.any_on(std::slice::from_ref(mask)).err().map_or(String::new(), |test| format!("if ({test}) "));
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
        self.code.weigh(if is_masked && self.lanes < 16 { HEAVY } else { 2 });
    }

    fn scatter(&mut self, at: &Part, values: Name, active: &Part, bytes: u8, is_small: bool) {
        let (element, mask, is_known) =
            (element_type(bytes), self.vector(Type::Bool, active), matches!(at, Part::Lanes(_)));
        self.remark(if is_known {
            "a strided store goes lane by lane"
        } else {
            "a store goes lane by lane, unless its lanes turn out adjacent"
        });
        let name = if is_known { "scatter" } else { "put" };
        let text = match self.as_indices(at, is_small) {
            Some((base, index, scale)) => {
                format!("{name}<{element}, {scale}>({}, {index}, {values}, {mask});", base.text(Type::I64))
            }
            None => format!("put<{element}>({}, {values}, {mask});", self.vector(Type::I64, at)),
        };
        self.code.line(text);
        self.code.weigh(if is_known { 2 * HEAVY } else { 3 * HEAVY });
    }

    /// Emits the stores that a part has held back.
    pub(super) fn flush_stores(&mut self, part: usize) {
        let (delayed, active) = (std::mem::take(&mut self.delayed[part]), self.active(part));
        let on = known_lanes(&active, self.lanes).unwrap_or(0);
        let mut words = BTreeMap::new();
        for store in &delayed {
            let lanes = store.addresses.iter().enumerate().filter(|(lane, _)| on >> lane & 1 == 1);
            words.extend(lanes.map(|(lane, at)| ((at.base, at.offset as i64), (store.values, lane))));
        }
        let mut windows: Vec<(Lane, Vec<_>)> = Vec::new();
        for (&(base, offset), &pick) in &words {
            let word = |start: &Lane| (offset as u64).wrapping_sub(start.offset) / 4;
            if windows.last().is_none_or(|(start, _)| start.base != base || word(start) >= self.lanes as u64) {
                windows.push((Lane { base, offset: offset as u64 }, vec![None; self.lanes]));
            }
            windows.last_mut().into_iter().for_each(|(start, picks)| picks[word(start) as usize] = Some(pick));
        }
        let least_fill = if self.lanes == 16 { 2 } else { self.lanes };
        if words.len() < least_fill * windows.len() {
            for Delayed { addresses, values, place, .. } in delayed {
                let outer = std::mem::replace(&mut self.place, place);
                self.scatter(&Part::Lanes(addresses), values, &active, 4, false);
                self.place = outer;
            }
            return;
        }
        for (start, picks) in windows {
            let (values, bits) = (self.assemble(&picks), lanes_where(self.lanes, |word| picks[word].is_some()));
            self.store_run(start, Type::I32, &Part::Vector(values), &mask_of(bits, self.lanes), 4, delayed[0].output);
        }
    }
}

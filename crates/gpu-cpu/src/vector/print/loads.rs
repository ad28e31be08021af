//! Loads, by the cheapest means that the lanes' addresses allow.

use gpu_lang::ir::{Access, Binary, Object, Space, Type, Value};

use super::code::{Key, Name};
use super::emitter::Emitter;
use super::lanes::{Facts, Lane, Part, bits_type, distinct, lanes_where, scalar_type, vector_type};
use crate::vector::analysis::cut::argument_field;

/// What a helper with branches in it compiles like.
pub(super) const HEAVY: u32 = 16;

/// The same for a call.
pub(super) const CALL: u32 = 6;
/// The offsets that `nothing` in `access.h` has room for, so that loads from one base share their test.
const NOTHING_BYTES: u64 = 248;

/// The C++ type of what an access moves for one lane.
pub(super) fn element_type(bytes: u8) -> String {
    format!("u{}", u32::from(bytes) * 8)
}

/// The C++ type that a scalar of type `ty` has in memory.
pub(super) fn memory_type(ty: Type, bytes: u8) -> String {
    if bytes < 4 { element_type(bytes) } else { scalar_type(ty).to_owned() }
}

/// The lanes that are on, if that is known.
pub(super) fn known_lanes(mask: &Part, count: usize) -> Option<u32> {
    mask.lane(0)?.known()?;
    Some(lanes_where(count, |lane| mask.lane(lane).and_then(Lane::known) == Some(1)))
}

/// The runs of consecutive elements among the lanes in `on`: where lane 0 of each would be, and its lanes.
pub(super) fn runs(lanes: &[Lane], on: u32, bytes: u8) -> Vec<(Lane, u32)> {
    let start = |lane: usize| lanes[lane].plus(Type::I64, (lane as u64 * u64::from(bytes)).wrapping_neg());
    group_lanes(lanes.len(), on, start)
}

/// The distinct keys of the lanes in `on`, each with the lanes that have it.
pub(super) fn group_lanes<K: PartialEq>(count: usize, on: u32, key: impl Fn(usize) -> K) -> Vec<(K, u32)> {
    let is_on = |lane: &usize| on >> lane & 1 == 1;
    let keys = distinct((0..count).filter(is_on).map(&key));
    keys.into_iter()
        .map(|own| (lanes_where(count, |lane| is_on(&lane) && key(lane) == own), own))
        .map(|(bits, own)| (own, bits))
        .collect()
}

/// The addresses of the words of 64-bit lanes, for each of the two registers that hold those.
pub(super) fn word_pairs(lanes: &[Lane]) -> [Vec<Lane>; 2] {
    let (low, high) = lanes.split_at(lanes.len() / 2);
    [low, high].map(|half| half.iter().flat_map(|lane| [*lane, lane.plus(Type::I64, 4)]).collect())
}

/// Whether an object of this `size` has room for an access at `offset`.
fn holds(size: u32, offset: i64, access: Access) -> bool {
    (0..=i64::from(size) - i64::from(access.bytes)).contains(&offset)
}

pub(super) fn mask_of(bits: u32, count: usize) -> Part {
    Part::of((0..count).map(|lane| Lane::constant((bits >> lane & 1).into())).collect())
}

impl Emitter<'_> {
    /// Names a load, which is shared with an equal one if nothing was stored since.
    pub(super) fn read(&mut self, is_private: bool, ty: &str, text: String, facts: Facts, weight: u32) -> Name {
        let epoch = if is_private { self.epoch - self.buffer_stores } else { self.epoch };
        let key = Key::Load(format!("{is_private} {ty} {text}"), epoch);
        self.code.find(&key).unwrap_or_else(|| {
            let name = self.code.insert(key, ty, &text, facts);
            self.code.weigh(weight);
            name
        })
    }

    /// Keeps the compiler from merging or moving a volatile access.
    pub(super) fn pin(&mut self, access: Access) {
        if access.volatile {
            self.epoch += 1;
            self.code.line("__gpu_reload();");
        }
    }

    /// A load from the same address in the whole gang.
    pub(super) fn load_uniform(&mut self, ty: Type, address: Value, access: Access) -> Lane {
        let at = self.uniform(address).unwrap_or(Lane::ZERO);
        if let Some(lane) =
            argument_field(self.function, address).and_then(|field| self.load_argument(ty, field, access))
        {
            return lane;
        }
        // Only the host writes constant memory.
        if let Some((Object::Global(id), offset)) = self.function.fixed_address(address)
            && let global = &self.module.globals[id]
            && global.space == Space::Constant
            && holds(global.size, offset, access)
        {
            return self.load_early(ty, at, access);
        }
        if let Some(Part::Same(lane)) = self.load_from_mirror(ty, address, &Part::Same(at), access, u32::MAX) {
            return lane;
        }
        self.load_scalar(ty, access, at, &Part::constant(1))
    }

    /// The field at an offset in an argument, if it is all inside that.
    pub(super) fn load_argument(&mut self, ty: Type, (index, offset): (u32, i64), access: Access) -> Option<Lane> {
        holds(self.kernel.params[index as usize].size, offset, access).then_some(())?;
        let start = self.address_of(Object::Argument(index), 0).same()?;
        Some(self.load_early(ty, start.plus(Type::I64, offset as u64), access))
    }

    /// A load that gives the same throughout a launch.
    fn load_early(&mut self, ty: Type, at: Lane, access: Access) -> Lane {
        let text = format!("load<{}>({})", memory_type(ty, access.bytes), at.text(Type::I64));
        Lane::named(self.code.define_early(scalar_type(ty), text, Facts::UNIFORM))
    }

    /// What registers hold of shared memory. If that is not enough, this prepares for a real load.
    fn load_from_mirror(&mut self, ty: Type, address: Value, at: &Part, access: Access, on: u32) -> Option<Part> {
        let mirrored = self.memory(address).is_shared.then(|| self.mirror_load(ty, at, access, on)).flatten();
        if mirrored.is_none() {
            self.note_read(address);
            self.pin(access);
        }
        mirrored
    }

    /// One element, unless `wanted_by` has no lane on.
    fn load_scalar(&mut self, ty: Type, access: Access, at: Lane, wanted_by: &Part) -> Lane {
        let mut facts = Facts { per_gang: access.volatile || self.facts(Type::I64, at).per_gang, ..Facts::UNKNOWN };
        facts.max >>= 64 - 8 * u32::from(access.bytes);
        let mut text = format!("AT({}, {})", memory_type(ty, access.bytes), at.address_text());
        if let Some(test) = self.any_on(std::slice::from_ref(wanted_by)).test() {
            let base = at.base_alone().text(Type::I64);
            let guarded =
                Lane::named(self.code.define("u64", format!("{test} ? {base} : u64(nothing)"), Facts::UNKNOWN));
            text = match at.offset {
                ..NOTHING_BYTES => format!(
                    "AT({}, {})",
                    memory_type(ty, access.bytes),
                    Lane { offset: at.offset, ..guarded }.address_text()
                ),
                _ => format!("load<{}>({test} ? {} : u64(nothing))", memory_type(ty, access.bytes), at.text(Type::I64)),
            };
            facts.per_gang = true;
        }
        Lane::named(self.read(false, scalar_type(ty), text, facts, 1))
    }

    pub(super) fn load(&mut self, load: Value, address: Value, access: Access, part: usize) -> Part {
        let ty = self.function.type_of(load);
        let memory = self.memory(address);
        let at = self.part(address, part);
        let active = self.active(part);
        let known = known_lanes(&active, self.lanes);
        let on = known.unwrap_or(u32::MAX);
        if let Some(mirrored) = self.load_from_mirror(ty, address, &at, access, on) {
            return mirrored;
        }
        let lanes = match &at {
            Part::Same(lane) => return Part::Same(self.load_scalar(ty, access, *lane, &active)),
            Part::Lanes(lanes) => Some(lanes.clone()),
            _ => None,
        };
        if let Some(lanes) = &lanes
            && let places = group_lanes(self.lanes, on, |lane| lanes[lane])
            && places.len() <= self.scalar_limit()
            && (places.len() == 1 || runs(lanes, on, access.bytes).len() > 1)
        {
            let mut results = vec![None; self.lanes];
            for (at, bits) in places {
                let wanted_by = self.restrict(&active, bits);
                let loaded = self.load_scalar(ty, access, at, &wanted_by);
                results
                    .iter_mut()
                    .enumerate()
                    .filter(|(lane, _)| bits >> lane & 1 == 1)
                    .for_each(|(_, result)| *result = Some(loaded));
            }
            let any = results.iter().flatten().next().copied().unwrap_or(Lane::ZERO);
            return Part::of(results.into_iter().map(|result| result.unwrap_or(any)).collect());
        }
        if let Some(lanes) = lanes.as_ref().filter(|_| memory.is_buffer && active.known() == Some(1))
            && let [(first, _)] = runs(lanes, on, access.bytes)[..]
        {
            self.prefetch_run(load, first, access.bytes.into());
        }
        let loaded = lanes.and_then(|lanes| self.load_known(&lanes, &active, access.bytes, memory.is_private));
        let loaded = loaded.unwrap_or_else(|| self.gather(load, &at, access.bytes, part));
        Part::Vector(self.reinterpret(loaded, bits_type(ty), ty))
    }

    /// The lanes of `mask` that are among `bits`.
    pub(super) fn restrict(&mut self, mask: &Part, bits: u32) -> Part {
        self.binary(Binary::And, Type::Bool, mask, &mask_of(bits, self.lanes))
    }

    /// Consecutive elements, as integers.
    fn load_run(&mut self, start: Lane, mask: &Part, bytes: u8) -> Name {
        let ty = if bytes == 8 { Type::I64 } else { Type::I32 };
        let mut text = start.text(Type::I64);
        let is_masked = mask.known() != Some(1);
        if !is_masked && bytes == 4 {
            let before = self.code.len();
            let loaded = self.read(false, "I", format!("AT(I, {})", start.address_text()), Facts::UNKNOWN, 1);
            if self.code.len() == before {
                self.code.hold(loaded);
            }
            return loaded;
        }
        if is_masked {
            text += &format!(", {}", self.vector(Type::Bool, mask));
        }
        let weight = if is_masked && !self.plan.isa.has_masked_load(bytes) { HEAVY } else { 4 };
        self.read(false, vector_type(ty), format!("read<{}>({text})", element_type(bytes)), Facts::UNKNOWN, weight)
    }

    /// A few plain loads that are blended or shuffled together, if that will do.
    fn load_known(&mut self, lanes: &[Lane], active: &Part, bytes: u8, is_padded: bool) -> Option<Name> {
        let known = known_lanes(active, self.lanes);
        let runs = runs(lanes, known.unwrap_or(u32::MAX), bytes);
        if let [(first, low), (second, high)] = runs[..]
            && (bytes, known, low) == (4, Some(low | high), high >> (self.lanes / 2))
            && low.count_ones() as usize == self.lanes / 2
            && self.lanes > 4
        {
            let second = second.plus(Type::I64, 2 * self.lanes as u64);
            return Some(self.read(
                false,
                "I",
                format!("read_halves({}, {})", first.text(Type::I64), second.text(Type::I64)),
                Facts::UNKNOWN,
                3,
            ));
        }
        let most = (runs.len() - 1).min((self.lanes / 2).max(3));
        if let Some(shuffled) =
            known.filter(|_| bytes == 4 && most > 0).and_then(|on| self.load_windows(lanes, on, is_padded, most))
        {
            return Some(shuffled);
        }
        if runs.len() > self.scalar_limit() {
            return match bytes {
                _ if active.known() != Some(1) => None,
                4 => is_padded.then(|| self.load_column(lanes))?,
                8 => {
                    let [low, high] =
                        word_pairs(lanes).map(|words| self.load_windows(&words, u32::MAX, is_padded, self.lanes / 2));
                    Some(self.define_vector(Type::I64, format!("{{Half<u64>({}), Half<u64>({})}}", low?, high?)))
                }
                _ => self.load_narrow(lanes, bytes),
            };
        }
        let ty = if bytes == 8 { Type::I64 } else { Type::I32 };
        let mut merged = None;
        for (start, bits) in runs {
            let mask = self.restrict(active, bits);
            let loaded = self.load_run(start, &mask, bytes);
            merged = Some(merged.map_or(loaded, |rest| {
                self.define_vector(ty, format!("select(mask_of({bits:#x}), {loaded}, {rest})"))
            }));
        }
        merged
    }

    /// The words of the lanes in `on`, shuffled out of at `most` that many loads.
    fn load_windows(&mut self, lanes: &[Lane], on: u32, is_padded: bool, most: usize) -> Option<Name> {
        let mut picks = vec![None; self.lanes];
        for (start, length) in self.windows(lanes, on, is_padded).filter(|windows| windows.len() <= most)? {
            let loaded = self.load_run(start, &mask_of((1 << length) - 1, self.lanes), 4);
            for (pick, lane) in picks.iter_mut().zip(lanes).filter(|(_, lane)| lane.base == start.base) {
                let word = lane.offset.wrapping_sub(start.offset) / 4;
                *pick = pick.or((word < length).then_some((loaded, word as usize)));
            }
        }
        Some(self.assemble(&picks))
    }

    /// Bytes or pairs of them, shifted out of the words that they are in. A word that would reach past
    /// the last of them is moved back.
    fn load_narrow(&mut self, lanes: &[Lane], bytes: u8) -> Option<Name> {
        let first = *lanes.iter().min_by_key(|lane| lane.offset as i64)?;
        let place = |lane: &Lane| {
            Some(lane.offset.wrapping_sub(first.offset))
                .filter(|&at| lane.base == first.base && at < 1 << 16 && at.is_multiple_of(bytes.into()))
        };
        let places: Vec<_> = lanes.iter().map(place).collect::<Option<_>>()?;
        let last_word = (places.iter().max()? + u64::from(bytes)).checked_sub(4)?;
        let words: Vec<_> = places.iter().map(|at| (at & !3).min(last_word)).collect();
        let start = Lane::named(self.code.define("u64", first.text(Type::I64), Facts::UNKNOWN));
        let aligned = lanes_where(self.lanes, |lane| words[lane].is_multiple_of(4));
        let addresses: Vec<_> = words.iter().map(|word| start.plus(Type::I64, word & !3)).collect();
        let loaded = Part::Vector(self.load_windows(&addresses, aligned, false, (self.lanes / 2).max(3))?);
        let last = self.load_scalar(Type::I32, Access::plain(4), start.plus(Type::I64, last_word), &Part::constant(1));
        let loaded = self.select(Type::I32, &mask_of(aligned, self.lanes), &loaded, &Part::Same(last));
        let loaded = self.vector(Type::I32, &loaded);
        let shifts =
            self.constant_vector(Type::I32, places.iter().zip(&words).map(|(at, word)| 8 * (at - word)).collect());
        Some(self.define_vector(Type::I32, format!("{loaded} >> {shifts} & {}u", (1u32 << (8 * bytes)) - 1)))
    }

    /// Spans of at most a vector that cover the words that the lanes in `on` read, as their starts and
    /// lengths. They lie on a grid, so that the loads of a struct's fields share them, but none reaches
    /// past the first or last of those words unless the memory `is_padded`.
    fn windows(&self, lanes: &[Lane], on: u32, is_padded: bool) -> Option<Vec<(Lane, u64)>> {
        let size = 4 * self.lanes as i64;
        let mut windows = Vec::new();
        for (base, bits) in group_lanes(lanes.len(), on, |lane| lanes[lane].base) {
            let mut offsets: Vec<_> =
                (0..lanes.len()).filter(|lane| bits >> lane & 1 == 1).map(|lane| lanes[lane].offset as i64).collect();
            offsets.sort_unstable();
            let first = offsets[0];
            let last = offsets[offsets.len() - 1];
            if offsets.iter().any(|offset| offset % 4 != 0 || offset.unsigned_abs() > 1 << 60) {
                return None;
            }
            let (first, last) = if is_padded && last - first >= size {
                (first - size, last + size)
            } else {
                (first, last.max(if is_padded { first + size } else { last }))
            };
            let mut covered = i64::MIN;
            for offset in offsets {
                if offset >= covered {
                    let start = (offset - offset.rem_euclid(size)).min(last + 4 - size).max(first);
                    covered = start + size;
                    windows.push((Lane { base, offset: start as u64 }, (last + 4 - start).min(size) as u64 / 4));
                }
            }
        }
        Some(windows)
    }
}

//! Loads whose lanes are far apart. Four of consecutive words are made as one, and transposed.

use gpu_lang::ir::{Binary, Op, Type, Value};

use super::code::Name;
use super::emitter::Emitter;
use super::lanes::{Facts, Lane, Part, vector_type};
use super::loads::{CALL, element_type};

/// How many of the loads that follow a gather are searched for its neighbours.
const LOOKAHEAD: usize = 24;

const FIELDS: [&str; 4] = ["x", "y", "z", "w"];

impl Emitter<'_> {
    pub(super) fn gather(&mut self, load: Value, at: &Part, bytes: u8, part: usize) -> Name {
        self.note_far_access(load);
        if let Some(word) =
            self.gathered.remove(&(load, part)).or_else(|| (bytes == 4).then(|| self.gather_four(load, at, part))?)
        {
            return word;
        }
        let ty = if bytes == 8 { Type::I64 } else { Type::I32 };
        let element = element_type(bytes);
        let mask = self.vector(Type::Bool, &self.active(part));
        let is_known = matches!(at, Part::Lanes(_));
        self.remark(if is_known {
            "a strided load is a gather"
        } else {
            "a load is a gather, unless its lanes turn out adjacent or equal"
        });
        // Lanes that data leads round a loop are too rarely adjacent to be worth a test.
        let name = if is_known || self.is_in_ragged_loop { "gather" } else { "fetch" };
        let text = match self.as_indices(at) {
            Some((base, index, scale)) => {
                format!("{name}<{element}, {scale}>({}, {index}, {mask})", base.text(Type::I64))
            }
            None => format!("{name}<{element}>({}, {mask})", self.vector(Type::I64, at)),
        };
        self.read(false, vector_type(ty), text, Facts::UNKNOWN, if is_known { CALL } else { 4 * CALL })
    }

    /// A column of a tile in shared memory. Its neighbours are loaded with it, since other parts are likely to want them.
    pub(super) fn load_column(&mut self, lanes: &[Lane]) -> Option<Name> {
        lanes.iter().all(|lane| lane.base == lanes[0].base).then_some(())?;
        let skipped = lanes[0].offset & 12;
        let four = self.load_four(lanes, skipped, true);
        Some(self.define_vector(Type::I32, format!("{four}.{}", FIELDS[skipped as usize / 4])))
    }

    /// Four words for each lane, from `skipped` bytes before its address. The lanes have one scalar, and all are on.
    fn load_four(&mut self, lanes: &[Lane], skipped: u64, is_private: bool) -> Name {
        let base = lanes[0].base_alone().text(Type::I64);
        let rows = [0, 1, 2, 3].map(|first| {
            let offsets: String = lanes[first..]
                .iter()
                .step_by(4)
                .map(|lane| format!(", {}", lane.offset.wrapping_sub(skipped) as i64))
                .collect();
            self.read(is_private, "I", format!("read_quads({base}{offsets})"), Facts::UNKNOWN, self.lanes as u32 / 2)
        });
        let [a, b, c, d] = rows;
        self.code.define("Four", format!("transposed({a}, {b}, {c}, {d})"), Facts::UNKNOWN)
    }

    /// The addresses of the three words after each lane's.
    pub(super) fn next_words(&mut self, at: &Part) -> [Part; 3] {
        [4, 8, 12].map(|bytes| self.binary(Binary::Add, Type::I64, at, &Part::constant(bytes)))
    }

    /// Loads the words at `at`, if the next three words are loaded too: by the same threads before they
    /// store anything, or by those of other parts.
    fn gather_four(&mut self, load: Value, at: &Part, part: usize) -> Option<Name> {
        let (base, index, scale) = self.as_indices(at)?;
        let is_word = |op: &Op| matches!(op, Op::Load { access, .. } if access.bytes == 4 && !access.volatile);
        let later = self.upcoming.iter().rev().copied().filter(|value| is_word(self.function.op(*value)));
        let later: Vec<_> =
            later.take(LOOKAHEAD).filter_map(|load| Some((load, self.function.op(load).address()?))).collect();
        let wanted = self.next_words(at);
        let in_later_loads = |wanted: &Part| {
            let found =
                later.iter().find(|(_, address)| self.evaluate_early(*address) && self.part(*address, part) == *wanted);
            found.map(|(load, _)| (*load, part))
        };
        let in_later_loads: Option<Vec<_>> = wanted.iter().map(in_later_loads).collect();
        let address = self.function.op(load).address()?;
        let in_later_parts = |wanted: &Part| {
            let is_next =
                |other: &usize| self.part(address, *other) == *wanted && self.active(*other) == self.active(part);
            (part + 1..self.group.end).find(is_next).map(|other| (load, other))
        };
        let neighbours = in_later_loads.or_else(|| wanted.iter().map(in_later_parts).collect())?;
        self.remark("a load of four words goes lane by lane");
        let four = match at {
            Part::Lanes(lanes) if self.active(part).known() == Some(1) => self.load_four(lanes, 0, false),
            _ => {
                let mask = self.vector(Type::Bool, &self.active(part));
                let text = format!("gather_four<{scale}>({}, {index}, {mask})", base.text(Type::I64));
                self.read(false, "Four", text, Facts::UNKNOWN, 2 * CALL)
            }
        };
        let [first, rest @ ..] = FIELDS.map(|field| self.define_vector(Type::I32, format!("{four}.{field}")));
        self.gathered.extend(neighbours.into_iter().zip(rest));
        Some(first)
    }
}

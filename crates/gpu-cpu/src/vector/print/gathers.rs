//! Loads whose lanes are far apart. Two or four of consecutive words are made as one, and transposed.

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
        if let Some(word) = self.gathered.remove(&(load, part)) {
            return word;
        }
        if part == 0 {
            self.prefetch_rows(load, at);
        }
        if let Some(word) = (bytes == 4)
            .then(|| self.gather_four(load, at, part).or_else(|| self.gather_pair(load, at, part)))
            .flatten()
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
        let is_tested = !is_known && !self.is_in_ragged_loop && !self.is_scattered(load, bytes);
        let name = if is_tested { "fetch" } else { "gather" };
        let text = match self.as_indices(at) {
            Some((base, index, scale)) => {
                format!("{name}<{element}, {scale}>({}, {index}, {mask})", base.text(Type::I64))
            }
            None => format!("{name}<{element}>({}, {mask})", self.vector(Type::I64, at)),
        };
        self.read(false, vector_type(ty), text, Facts::UNKNOWN, if is_tested { 4 * CALL } else { CALL })
    }

    /// Whether data decides where each lane goes, so that they are unlikely to be adjacent.
    pub(super) fn is_scattered(&self, access: Value, bytes: u8) -> bool {
        let slope = self.kernel.strides.get(&access).map(|strides| &strides.per_thread);
        slope.is_some_and(|slope| slope.follows_data && slope.known() != Some(bytes.into()))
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

    /// A load of the words at `at` that the same threads make before they store anything.
    fn later_load(&mut self, at: &Part, part: usize) -> Option<Value> {
        let is_word = |op: &Op| matches!(op, Op::Load { access, .. } if access.bytes == 4 && !access.volatile);
        let later = self.upcoming.iter().rev().copied().filter(|value| is_word(self.function.op(*value)));
        let later: Vec<_> =
            later.take(LOOKAHEAD).filter_map(|load| Some((load, self.function.op(load).address()?))).collect();
        let found = later.iter().find(|(_, address)| self.evaluate_early(*address) && self.part(*address, part) == *at);
        found.map(|(load, _)| *load)
    }

    /// Loads scattered words along with those after them, as an interpolation needs.
    fn gather_pair(&mut self, load: Value, at: &Part, part: usize) -> Option<Name> {
        let (base, index, scale) = self.as_indices(at).filter(|_| self.is_scattered(load, 4) && !self.is_rare)?;
        let [next, ..] = self.next_words(at);
        let neighbour = self.later_load(&next, part)?;
        self.remark("a load of two words goes lane by lane");
        let mask = self.vector(Type::Bool, &self.active(part));
        let text = format!("gather_pair<{scale}>({}, {index}, {mask})", base.text(Type::I64));
        let pair = self.read(false, "Pair", text, Facts::UNKNOWN, 4 * CALL);
        let [first, second] = ["x", "y"].map(|field| self.define_vector(Type::I32, format!("{pair}.{field}")));
        self.gathered.insert((neighbour, part), second);
        Some(first)
    }

    /// Loads the words at `at`, if the next three words are loaded too: by the same threads before they
    /// store anything, or by those of other parts.
    fn gather_four(&mut self, load: Value, at: &Part, part: usize) -> Option<Name> {
        let (base, index, scale) = self.as_indices(at)?;
        let wanted = self.next_words(at);
        let in_later_loads: Option<Vec<_>> = wanted.iter().map(|at| Some((self.later_load(at, part)?, part))).collect();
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
                // A call would have a loop save all its registers.
                let (name, weight) = match self.loop_depth > 0 && !self.is_rare {
                    true => ("gather_four_here", 6 * CALL),
                    false => ("gather_four", 2 * CALL),
                };
                let text = format!("{name}<{scale}>({}, {index}, {mask})", base.text(Type::I64));
                self.read(false, "Four", text, Facts::UNKNOWN, weight)
            }
        };
        let [first, rest @ ..] = FIELDS.map(|field| self.define_vector(Type::I32, format!("{four}.{field}")));
        self.gathered.extend(neighbours.into_iter().zip(rest));
        Some(first)
    }
}

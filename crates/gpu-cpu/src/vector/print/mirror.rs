//! Follows which lane of which register each word of shared memory was stored from.
//!
//! Where one gang is the whole block, the addresses of a reduction or a scan are constants, and their
//! loads become shuffles. If all of a kernel's do, nothing is stored in static shared memory either.

use gpu_lang::ir::{Access, Type, Value};
use rustc_hash::FxHashMap;

use super::code::Name;
use super::emitter::Emitter;
use super::lanes::{Facts, Lane, Part, distinct, scalar_type};
use super::loads::known_lanes;

/// Past this many, single words are cheaper to broadcast from memory than from registers.
const MAX_EXTRACTS: u32 = 16;

#[derive(Default)]
pub(super) struct Mirror {
    /// The starts of static and of dynamic shared memory.
    pub(super) bases: Vec<Name>,
    /// Each with the brace that it was stored in.
    words: FxHashMap<Lane, ((Name, usize), usize)>,
    extracts: u32,
}

impl Mirror {
    pub(super) fn forget(&mut self) {
        self.words.clear();
    }
}

impl Emitter<'_> {
    /// The word that each lane touches, if those are known.
    fn mirrored_words(&self, at: &Part, access: Access) -> Option<Vec<Lane>> {
        let is_word = |lane: &Lane| {
            lane.offset.is_multiple_of(4) && lane.base.is_some_and(|base| self.mirror.bases.contains(&base))
        };
        (access.bytes == 4 && self.plan.gangs() == 1).then_some(())?;
        (0..self.lanes).map(|lane| at.lane(lane).filter(is_word)).collect()
    }

    /// Notes that shared memory really is read, if `address` may be in it.
    pub(super) fn note_read(&mut self, address: Value) {
        if !self.assumed.reads_shared && self.memory(address).may_be_shared {
            self.assumed.reads_shared = true;
            self.assumed.were_wrong = true;
        }
    }

    /// Notes a store, and says whether it has to be made.
    pub(super) fn mirror_store(&mut self, address: Value, value: Value, access: Access, part: usize) -> bool {
        let memory = self.memory(address);
        if !memory.may_be_shared {
            return true;
        }
        match (self.mirrored_words(&self.part(address, part), access), known_lanes(&self.active(part), self.lanes)) {
            (Some(words), Some(on)) => {
                let vector = self.vector_bits(self.function.type_of(value), &self.part(value, part));
                let stored = words.into_iter().enumerate().filter(|(lane, _)| on >> lane & 1 == 1);
                self.mirror.words.extend(stored.map(|(lane, word)| (word, ((vector, lane), self.code.brace()))));
            }
            (Some(words), None) => {
                for word in &words {
                    self.mirror.words.remove(word);
                }
            }
            (None, _) => self.mirror.forget(),
        }
        // Only a store shows that a launch gave too little dynamic shared memory.
        self.assumed.reads_shared || !memory.is_shared || memory.may_be_dynamic
    }

    /// What a load by the lanes in `on` gives, if registers still hold it and that is the better way.
    pub(super) fn mirror_load(&mut self, ty: Type, at: &Part, access: Access, on: u32) -> Option<Part> {
        let words = self.mirrored_words(at, access)?;
        let source =
            |word| self.mirror.words.get(word).filter(|(_, brace)| self.code.is_open(*brace)).map(|(pick, _)| *pick);
        let pick = |(lane, word)| if on >> lane & 1 == 1 { source(word).map(Some) } else { Some(None) };
        let picks: Vec<_> = words.iter().enumerate().map(pick).collect::<Option<_>>()?;
        if let [(vector, lane)] = distinct(picks.iter().flatten().copied())[..] {
            self.mirror.extracts += 1;
            (!self.assumed.reads_shared && self.mirror.extracts <= MAX_EXTRACTS).then_some(())?;
            let text = format!("cast<{0}>(u32({vector}[{lane}]))", scalar_type(ty));
            return Some(Part::Same(Lane::named(self.code.define(scalar_type(ty), text, Facts::UNIFORM))));
        }
        // A vector that is loaded as it was stored comes from memory as fast, and frees its register meanwhile.
        let sources = distinct(picks.iter().flatten().map(|pick| pick.0)).len();
        let is_as_stored =
            sources == 1 && picks.iter().enumerate().all(|(lane, pick)| pick.is_some_and(|pick| pick.1 == lane));
        ((1..=3).contains(&sources) && !(is_as_stored && self.assumed.reads_shared)).then(|| {
            let vector = self.assemble(&picks);
            Part::Vector(self.reinterpret(vector, Type::I32, ty))
        })
    }
}

//! Shuffles and votes. A gang that has any is whole warps, in lockstep.

use std::ops::Range;

use gpu_lang::ir::{Binary, Op, Type, Value};

use super::emitter::Emitter;
use super::lanes::{Facts, Lane, Part};
use super::loads::{HEAVY, known_lanes};

pub(crate) const WARP: usize = 32;

impl Emitter<'_> {
    /// The parts of the warp that `part` is in.
    fn warp_of(&self, part: usize) -> Range<usize> {
        let count = WARP / self.lanes;
        part / count * count..(part / count + 1) * count
    }

    pub(super) fn shuffle(&mut self, value: Value, lane: Value, part: usize) -> Part {
        let sources = self.warp_of(part).map(|part| self.part(value, part)).collect::<Vec<_>>();
        let from = self.part(lane, part);
        if sources[0].same().is_some() && sources.iter().all(|source| *source == sources[0]) {
            return sources[0].clone();
        }
        let vectors: Vec<_> = sources.iter().map(|source| self.vector(Type::I32, source)).collect();
        let list = vectors.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let pick = |lane: u64| (vectors[lane as usize % WARP / self.lanes], lane as usize % self.lanes);
        if let Some(lane) = from.same() {
            let text = match lane.known().map(pick) {
                Some((vector, lane)) => format!("{vector}[{lane}]"),
                None => format!("Warp{{{list}}}[{}]", lane.text(Type::I32)),
            };
            return Part::Same(Lane::named(self.code.define("u32", text, Facts::UNKNOWN)));
        }
        let picks: Vec<_> = (0..self.lanes).map(|lane| from.lane(lane)?.known().map(pick)).collect();
        if picks.iter().all(Option::is_some) {
            return Part::Vector(self.assemble(&picks));
        }
        let from = self.vector(Type::I32, &from);
        let shuffled = self.define_vector(Type::I32, format!("Warp{{{list}}}.permuted({from})"));
        self.code.weigh(2 * vectors.len() as u32);
        Part::Vector(shuffled)
    }

    /// Faults if a warp operation names lanes that are bound for a barrier, since it would never complete on a GPU.
    pub(super) fn check_attendance(&mut self, mask: Value, part: usize) {
        let blocked = self.frames.iter().rev().find_map(|frame| frame.blocked.clone());
        let Some((blocked, named)) = blocked.zip(self.uniform(mask)).filter(|_| self.warp_of(part).start == part)
        else {
            return;
        };
        let [running, blocked] =
            [self.mask.clone().unwrap_or_default(), blocked].map(|mask| self.bits_of_warp(&mask[self.warp_of(part)]));
        let missing = self.lane_binary(Binary::And, Type::I32, blocked, named);
        if running != Lane::ZERO && missing != Lane::ZERO {
            let first = self.ranks(part).lane(0).unwrap_or(Lane::ZERO);
            let [running, missing, named, first] = [running, missing, named, first].map(|lane| lane.text(Type::I32));
            self.code
                .line(format!("if ({running} && {missing}) fail_warp({first} + __builtin_ctz({running}), {named});"));
        }
    }

    /// The lanes of the warp that run and whose `vote`, if there is one, holds.
    fn warp_bits(&mut self, vote: Option<Value>, part: usize) -> Lane {
        let parts = self.warp_of(part);
        let narrow = |part| {
            let holds = vote.map_or(Part::constant(1), |vote| self.part(vote, part));
            self.binary(Binary::And, Type::Bool, &self.active(part), &holds)
        };
        let mask: Vec<_> = parts.map(narrow).collect();
        self.bits_of_warp(&mask)
    }

    fn bits_of_warp(&mut self, mask: &[Part]) -> Lane {
        let mut constant = 0;
        let mut terms = Vec::new();
        for (on, shift) in mask.iter().zip((0..).step_by(self.lanes)) {
            match known_lanes(on, self.lanes) {
                Some(bits) => constant |= bits << shift,
                None => terms.push(format!("bits_of({}) << {shift}", self.vector(Type::Bool, on))),
            }
        }
        let base = (!terms.is_empty()).then(|| self.code.define("u32", terms.join(" | "), Facts::UNKNOWN));
        Lane { base, offset: constant.into() }
    }

    pub(super) fn vote(&mut self, op: &Op, part: usize) -> Part {
        let (found, mask) = match *op {
            Op::Ballot { mask, vote } => (Part::Same(self.warp_bits(Some(vote), part)), mask),
            Op::Match { mask, value } => {
                self.remark("a match compares with one lane at a time");
                let present = self.warp_bits(None, part).text(Type::I32);
                let warp: Vec<_> = self
                    .warp_of(part)
                    .map(|part| self.vector(Type::I32, &self.part(value, part)).to_string())
                    .collect();
                let own = self.vector(Type::I32, &self.part(value, part));
                let same =
                    self.define_vector(Type::I32, format!("Warp{{{}}}.matches({own}, {present})", warp.join(", ")));
                self.code.weigh(HEAVY);
                (Part::Vector(same), mask)
            }
            _ => return Part::Same(self.warp_bits(None, part)),
        };
        self.binary(Binary::And, Type::I32, &found, &self.part(mask, part))
    }

    /// Counts the gang's votes at a barrier. That is the result if the gang is the block; else it adds to the tally.
    pub(super) fn count_votes(&mut self, vote: Value) -> Lane {
        let mut terms = Vec::new();
        for part in 0..self.parts {
            let on = self.binary(Binary::And, Type::Bool, &self.active(part), &self.part(vote, part));
            terms.push(format!("count_ones(bits_of({}))", self.vector(Type::Bool, &on)));
        }
        let count = self.code.define("u32", terms.join(" + "), Facts::UNIFORM);
        if let Some(tally) = self.regions.tally {
            self.code.line_for(tally, format!("{tally} += {count};"));
        }
        Lane::named(count)
    }
}

//! Variables, which are held in as few scalars as all their assignments allow, and else in vectors.

use gpu_lang::ir::{Binary, NameId, Op, Type, Value, Variable};
use rustc_hash::FxHashMap;

use super::code::Name;
use super::control::Level;
use super::emitter::Emitter;
use super::lanes::{Facts, Lane, Part, distinct, gcd, is_integer, scalar_type, vector_type};

/// How a variable is held.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Shape {
    /// Each lane of the gang is a constant away from one of the scalars.
    Scalars(Scalars),
    /// A vector for each part.
    Vectors,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Scalars {
    /// For each lane, its scalar and its constant.
    lanes: Vec<(usize, u64)>,
    /// For each scalar, a lane that is equal to it.
    leaders: Vec<usize>,
    facts: Facts,
    /// How often the facts have been weakened. They would otherwise follow a counter step by step.
    corrections: u32,
}

impl Shape {
    /// Whether one copy serves the whole block.
    pub(super) fn is_block_wide(&self) -> bool {
        matches!(self, Self::Scalars(scalars) if !scalars.facts.per_gang)
    }
}

impl Emitter<'_> {
    /// The C++ type and the number of the variables that hold `variable`.
    pub(super) fn holders(&self, variable: Variable) -> (&'static str, usize) {
        let ty = self.function.variables[variable];
        match self.assumed.shapes.get(&variable) {
            None => (scalar_type(ty), 0),
            Some(Shape::Scalars(scalars)) => (scalar_type(ty), scalars.leaders.len()),
            Some(Shape::Vectors) => (vector_type(ty), self.parts),
        }
    }

    /// A shape that has changed in this pass has too few, but then the pass's code is not used.
    fn slots_of(&mut self, variable: Variable) -> Vec<Name> {
        let count = self.holders(variable).1;
        let mut slots = self.slots.get(&variable).cloned().unwrap_or_default();
        slots.resize_with(count, || self.code.name(Facts::UNKNOWN));
        slots
    }

    pub(super) fn get(&mut self, variable: Variable) -> Vec<Part> {
        let ty = self.holders(variable).0;
        let slots = self.slots_of(variable);
        match self.assumed.shapes.get(&variable) {
            None => vec![Part::constant(0); self.parts],
            Some(Shape::Vectors) => {
                slots.iter().map(|slot| Part::Vector(self.code.fresh(ty, &slot.to_string(), Facts::UNKNOWN))).collect()
            }
            Some(Shape::Scalars(Scalars { lanes, facts, .. })) => {
                let bases: Vec<_> = slots.iter().map(|slot| self.code.fresh(ty, &slot.to_string(), *facts)).collect();
                let lane = |&(scalar, offset): &(usize, u64)| Lane { base: Some(bases[scalar]), offset };
                lanes.chunks(self.lanes).map(|part| Part::of(part.iter().map(lane).collect())).collect()
            }
        }
    }

    pub(super) fn set(&mut self, variable: Variable, value: Value) {
        let counts_up = matches!(*self.function.op(value), Op::Binary(Binary::Add, old, step)
            if self.function.type_of(value) == Type::I32
                && self.function.constant(step) == Some(1)
                && self.current_gets.get(&variable) == Some(&old));
        self.assign(variable, self.all_parts(value), self.function.values[value].name, counts_up);
    }

    /// Sets the lanes that run. The source calls the new value `name`, which is one more than the old if it `counts_up`.
    pub(super) fn assign(&mut self, variable: Variable, parts: Vec<Part>, name: Option<NameId>, counts_up: bool) {
        self.current_gets.remove(&variable);
        let ty = self.function.variables[variable];
        let waiting = self.frames.iter().filter(|frame| frame.needs(variable)).map(|frame| frame.level).max();
        let must_blend = waiting == Some(Level::Lane);
        let lanes = (0..self.parts * self.lanes).map(|index| parts[index / self.lanes].lane(index % self.lanes));
        let lanes: Option<Vec<_>> = lanes.collect::<Option<_>>().filter(|_| !must_blend);
        let per_gang = waiting > Some(Level::Block) || self.regions.only_gang.is_some();
        self.admit(variable, lanes.as_deref(), per_gang);

        let slots = self.slots_of(variable);
        for &slot in &slots {
            self.code.name_after(slot, name);
        }
        if let (Shape::Scalars(scalars), Some(lanes)) = (&self.assumed.shapes[&variable], lanes) {
            for (slot, &leader) in slots.iter().zip(&scalars.leaders) {
                self.code.assign(*slot, lanes[leader].text(ty));
            }
            return;
        }
        for (index, (slot, part)) in slots.into_iter().zip(parts).enumerate() {
            let active = if must_blend { self.active(index) } else { Part::constant(1) };
            if active.known() == Some(0) {
                continue;
            }
            let old = Part::Vector(self.code.fresh(vector_type(ty), &slot.to_string(), Facts::UNKNOWN));
            let counted = counts_up.then(|| self.count_up(&old, &active)).flatten();
            let new = counted.unwrap_or_else(|| self.select(ty, &active, &part, &old));
            let new = self.vector(ty, &new);
            self.code.assign(slot, new);
        }
    }

    /// Widens the variable's shape, if need be, so that it can hold these lanes, or any if there are none.
    pub(super) fn admit(&mut self, variable: Variable, lanes: Option<&[Lane]>, per_gang: bool) {
        let scalars = match (self.assumed.shapes.get(&variable), lanes) {
            (Some(Shape::Vectors), _) | (_, None) => None,
            (Some(Shape::Scalars(old)), Some(lanes)) => self.widen(variable, Some(old), lanes, per_gang),
            (None, Some(lanes)) => self.widen(variable, None, lanes, per_gang),
        };
        let shape = scalars.map_or(Shape::Vectors, Shape::Scalars);
        if self.assumed.shapes.get(&variable) != Some(&shape) {
            self.assumed.were_wrong = true;
            self.assumed.shapes.insert(variable, shape);
        }
    }

    /// Two lanes go on sharing a scalar if the new values are as far apart as the old.
    fn widen(&self, variable: Variable, old: Option<&Scalars>, new: &[Lane], per_gang: bool) -> Option<Scalars> {
        let ty = self.function.variables[variable];
        let mut groups = FxHashMap::default();
        let mut leaders = Vec::new();
        let mut lanes = Vec::new();
        for (index, lane) in new.iter().enumerate() {
            let before = old.map(|old| old.lanes[index]);
            let distance = match before {
                None if is_integer(ty) => 0,
                _ => lane.offset.wrapping_sub(before.map_or(0, |before| before.1)) & ty.mask(),
            };
            let scalar = *groups.entry((before.map(|before| before.0), lane.base, distance)).or_insert_with(|| {
                leaders.push(index);
                leaders.len() - 1
            });
            lanes.push((scalar, lane.offset.wrapping_sub(new[leaders[scalar]].offset) & ty.mask()));
        }
        let limit = if is_integer(ty) { self.scalar_limit() } else { 1 };
        if lanes.chunks(self.lanes).any(|part| distinct(part.iter().map(|lane| lane.0)).len() > limit) {
            return None;
        }

        let mut facts = old.map_or(Facts { factor: 0, max: 0, ..Facts::UNIFORM }, |old| old.facts);
        for new in leaders.iter().map(|&leader| self.facts(ty, new[leader])) {
            facts = Facts {
                factor: gcd(facts.factor, new.factor),
                max: facts.max.max(new.max),
                per_gang: facts.per_gang || new.per_gang,
                ..facts
            };
        }
        facts.per_gang |= per_gang;
        let mut corrections = old.map_or(0, |old| old.corrections);
        if !is_integer(ty) {
            facts = Facts { per_gang: facts.per_gang, ..Facts::UNKNOWN };
        } else if let Some(old) = old.filter(|old| (old.facts.factor, old.facts.max) != (facts.factor, facts.max)) {
            corrections += 1;
            facts = weaken(ty, old.facts, facts, corrections);
        }
        Some(Scalars { lanes, leaders, facts, corrections })
    }
}

fn weaken(ty: Type, old: Facts, mut new: Facts, corrections: u32) -> Facts {
    if new.max != old.max {
        new.max = ty.mask();
    }
    if new.factor != old.factor {
        new.factor = if corrections > 2 { 1 } else { new.alignment() };
    }
    new
}

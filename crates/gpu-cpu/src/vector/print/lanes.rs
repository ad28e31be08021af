//! What the emitter knows of a value in each lane.
//!
//! A gang of threads runs in lockstep, in as many parts as it takes registers. As long as the lanes
//! of a part are constants away from a few scalars, only those scalars are computed, and the constants
//! tell a plain load from a strided one.

use std::rc::Rc;

use gpu_lang::ir::Type;

use super::code::Name;
use super::emitter::Emitter;

/// What holds for a named value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Facts {
    /// An integer's unsigned value is a multiple of this.
    pub(super) factor: u64,
    /// It is at most this.
    pub(super) max: u64,
    /// Whether the gangs of a block may disagree on it.
    pub(super) per_gang: bool,
    /// Whether it is a mask that tests threads' positions against a bound, which most gangs pass whole.
    pub(super) is_edge: bool,
}

impl Facts {
    pub(super) const UNKNOWN: Self = Self { factor: 1, max: u64::MAX, per_gang: true, is_edge: false };
    pub(super) const UNIFORM: Self = Self { per_gang: false, ..Self::UNKNOWN };

    /// The largest power of two that is known to divide it, up to 2^31.
    pub(super) fn alignment(self) -> u64 {
        1 << self.factor.trailing_zeros().min(31)
    }

    /// The facts of a result whose true value has this `factor` and `max`, once it has wrapped.
    pub(super) fn wrapped(ty: Type, factor: u128, max: u128, per_gang: bool) -> Self {
        match max <= ty.mask().into() && factor <= ty.mask().into() {
            true => Self { factor: factor as u64, max: (max - max % factor.max(1)) as u64, per_gang, is_edge: false },
            false => Self { factor: 1 << factor.trailing_zeros().min(31), max: ty.mask(), per_gang, is_edge: false },
        }
    }
}

pub(super) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// One lane's value: a scalar plus a constant, wrapping as its type does, or the constant alone.
/// Only integers and pointers have both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Lane {
    pub(super) base: Option<Name>,
    pub(super) offset: u64,
}

impl Lane {
    pub(super) const ZERO: Self = Self::constant(0);

    pub(super) const fn constant(bits: u64) -> Self {
        Self { base: None, offset: bits }
    }

    pub(super) fn named(name: Name) -> Self {
        Self { base: Some(name), offset: 0 }
    }

    pub(super) fn known(self) -> Option<u64> {
        self.base.is_none().then_some(self.offset)
    }

    pub(super) fn plus(self, ty: Type, amount: u64) -> Self {
        Self { offset: self.offset.wrapping_add(amount) & ty.mask(), ..self }
    }

    pub(super) fn base_alone(self) -> Self {
        Self { offset: 0, ..self }
    }

    /// The C++ for this address as two arguments, its scalar and its offset.
    pub(super) fn address_text(self) -> String {
        format!("{}, {}", self.base_alone().text(Type::I64), self.offset as i64)
    }

    /// The C++ for it.
    pub(super) fn text(self, ty: Type) -> String {
        let size = self.offset.wrapping_neg() & ty.mask();
        match self.base {
            None => literal(ty, self.offset),
            Some(base) if self.offset == 0 => base.to_string(),
            Some(base) if size < self.offset => format!("({base} - {})", literal(ty, size)),
            Some(base) => format!("({base} + {})", literal(ty, self.offset)),
        }
    }
}

/// An integer or pointer that is `base + index * scale` for a vector of 32-bit indices.
/// If it has 32 bits itself, its scale is 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Indexed {
    pub(super) base: Lane,
    pub(super) index: Name,
    pub(super) scale: i64,
    pub(super) signed: bool,
}

/// A value in the lanes of one register.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Part {
    Same(Lane),
    /// One for each lane, with few scalars among them.
    Lanes(Rc<[Lane]>),
    Indexed(Indexed),
    Vector(Name),
}

impl Part {
    pub(super) const fn constant(bits: u64) -> Self {
        Self::Same(Lane::constant(bits))
    }

    pub(super) fn of(lanes: Vec<Lane>) -> Self {
        if lanes.iter().all(|lane| *lane == lanes[0]) { Self::Same(lanes[0]) } else { Self::Lanes(lanes.into()) }
    }

    pub(super) fn lane(&self, index: usize) -> Option<Lane> {
        match self {
            Self::Same(lane) => Some(*lane),
            Self::Lanes(lanes) => Some(lanes[index]),
            Self::Indexed(_) | Self::Vector(_) => None,
        }
    }

    pub(super) fn same(&self) -> Option<Lane> {
        if let Self::Same(lane) = self { Some(*lane) } else { None }
    }

    /// The bits that every lane has, if those are known.
    pub(super) fn known(&self) -> Option<u64> {
        self.same()?.known()
    }
}

pub(super) fn scalar_type(ty: Type) -> &'static str {
    match ty {
        Type::Void | Type::Bool => "bool",
        Type::I32 => "u32",
        Type::I64 | Type::Ptr => "u64",
        Type::F32 => "float",
        Type::F64 => "double",
    }
}

pub(super) fn vector_type(ty: Type) -> &'static str {
    match ty {
        Type::Void | Type::Bool => "M",
        Type::I32 => "I",
        Type::I64 | Type::Ptr => "L",
        Type::F32 => "F",
        Type::F64 => "D",
    }
}

/// The integer type of the same size.
pub(super) fn bits_type(ty: Type) -> Type {
    if ty.size() == 8 { Type::I64 } else { Type::I32 }
}

pub(super) fn is_integer(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64 | Type::Ptr)
}

pub(super) fn literal(ty: Type, bits: u64) -> String {
    let single = f32::from_bits(bits as u32);
    let double = f64::from_bits(bits);
    match ty {
        Type::Void | Type::Bool => (bits != 0).to_string(),
        Type::I32 => format!("{bits}u"),
        Type::I64 | Type::Ptr => format!("{bits}ull"),
        Type::F32 if single.is_normal() || bits == 0 => format!("({single:?}f)"),
        Type::F64 if double.is_normal() || bits == 0 => format!("({double:?})"),
        Type::F32 | Type::F64 => format!("cast<{}>({})", scalar_type(ty), literal(bits_type(ty), bits)),
    }
}

/// The distinct items, in the order that they first appear.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

/// The lanes for which `holds`, as bits.
pub(super) fn lanes_where(count: usize, holds: impl Fn(usize) -> bool) -> u32 {
    (0..count).filter(|&lane| holds(lane)).map(|lane| 1 << lane).sum()
}

impl Emitter<'_> {
    /// The most scalars that the lanes of a part may be based on.
    pub(super) fn scalar_limit(&self) -> usize {
        (self.lanes / 2).min(4)
    }

    pub(super) fn facts(&self, ty: Type, lane: Lane) -> Facts {
        let Some(base) = lane.base.map(|base| self.code.facts(base)) else {
            return Facts { factor: lane.offset, max: lane.offset, ..Facts::UNIFORM };
        };
        let max = u128::from(base.max.min(ty.mask())) + u128::from(lane.offset);
        Facts::wrapped(ty, gcd(base.factor, lane.offset).into(), max, base.per_gang)
    }

    /// Whether adding the lane's constant to its scalar is known not to wrap.
    pub(super) fn is_exact(&self, ty: Type, lane: Lane) -> bool {
        self.facts(ty, lane.base_alone()).max <= ty.mask() - lane.offset
    }

    pub(super) fn define_vector(&mut self, ty: Type, text: String) -> Name {
        self.code.define(vector_type(ty), text, Facts::UNKNOWN)
    }

    /// The part in a register.
    pub(super) fn vector(&mut self, ty: Type, part: &Part) -> Name {
        match part {
            Part::Vector(name) => *name,
            Part::Same(lane) if ty == Type::Bool => self.define_vector(ty, format!("mask_if({})", lane.text(ty))),
            Part::Same(lane) if lane.base.is_none() => {
                self.code.define_early(vector_type(ty), format!("splat({})", lane.text(ty)), Facts::UNKNOWN)
            }
            Part::Same(lane) => self.define_vector(ty, format!("splat({})", lane.text(ty))),
            Part::Lanes(lanes) => self.build_vector(ty, lanes),
            Part::Indexed(Indexed { base: Lane::ZERO, index, .. }) if ty == Type::I32 => *index,
            Part::Indexed(Indexed { base, index, .. }) if ty == Type::I32 => {
                self.define_vector(ty, format!("{index} + {}", base.text(ty)))
            }
            Part::Indexed(Indexed { base, index, scale, signed }) => {
                let mut text = match signed {
                    true => format!("uns(convert<i64>(sig({index})))"),
                    false => format!("convert<u64>({index})"),
                };
                text.extend((*scale != 1).then(|| format!(" * {}", literal(Type::I64, *scale as u64))));
                text.extend((*base != Lane::ZERO).then(|| format!(" + {}", base.text(Type::I64))));
                self.define_vector(ty, text)
            }
        }
    }

    fn build_vector(&mut self, ty: Type, lanes: &[Lane]) -> Name {
        let bases = distinct(lanes.iter().map(|lane| lane.base));
        if bases == [None] {
            return self.constant_vector(ty, lanes.iter().map(|lane| lane.offset).collect());
        }
        // Floats cannot be added to, so their constants are blended in like their scalars.
        let key = |lane: &Lane| if is_integer(ty) { lane.base_alone() } else { *lane };
        let mut blend = None;
        for scalar in distinct(lanes.iter().map(key)) {
            let splat = self.vector(ty, &Part::Same(scalar));
            let bits = lanes_where(lanes.len(), |index| key(&lanes[index]) == scalar);
            blend =
                Some(blend.map_or(splat, |rest| {
                    self.define_vector(ty, format!("select(mask_of({bits:#x}), {splat}, {rest})"))
                }));
        }
        let blend = blend.expect("a part has lanes");
        if !is_integer(ty) || lanes.iter().all(|lane| lane.offset == 0) {
            return blend;
        }
        let offsets = self.constant_vector(ty, lanes.iter().map(|lane| lane.offset).collect());
        self.define_vector(ty, format!("{blend} + {offsets}"))
    }

    pub(super) fn constant_vector(&mut self, ty: Type, bits: Vec<u64>) -> Name {
        let list = |bits: &[u64]| bits.iter().map(|&bits| literal(ty, bits)).collect::<Vec<_>>().join(", ");
        let (low, high) = bits.split_at(bits.len() / 2);
        let text = match ty.size() {
            0 => format!("mask_of({:#x})", lanes_where(bits.len(), |lane| bits[lane] != 0)),
            4 => format!("{{{}}}", list(&bits)),
            _ => format!("{{{{{}}}, {{{}}}}}", list(low), list(high)),
        };
        self.code.define_early(vector_type(ty), text, Facts::UNKNOWN)
    }

    /// The register's bits as another type of the same size.
    pub(super) fn reinterpret(&mut self, name: Name, from: Type, to: Type) -> Name {
        match (vector_type(from), vector_type(to)) {
            (old, new) if old == new => name,
            (_, new) if to.size() == 4 => {
                let before = self.code.len();
                let cast = self.define_vector(to, format!("{new}({name})"));
                if self.code.len() > before {
                    self.code.weigh(0);
                }
                cast
            }
            (_, new) => self.define_vector(to, format!("cast<{new}>({name})")),
        }
    }

    /// The part in a register of integers.
    pub(super) fn vector_bits(&mut self, ty: Type, part: &Part) -> Name {
        let name = self.vector(ty, part);
        self.reinterpret(name, ty, bits_type(ty))
    }

    /// Every fourth or eighth word of as many vectors, by halving, so that the fields of a struct share the first steps.
    fn deinterleave(&mut self, picks: &[Option<(Name, usize)>]) -> Option<Name> {
        let mut sources = distinct(picks.iter().flatten().map(|pick| pick.0));
        let count = picks.len();
        let phase = picks[0]?.1;
        let stride = Some(sources.len()).filter(|&stride| matches!(stride, 4 | 8) && phase < stride)?;
        let word = |lane: usize| lane * stride + phase;
        (0..count).all(|lane| picks[lane] == Some((sources[word(lane) / count], word(lane) % count))).then_some(())?;
        for step in 0..stride.ilog2() {
            let order: String = (0..count).map(|lane| format!(", {}", 2 * lane + (phase >> step & 1))).collect();
            sources = sources
                .chunks(2)
                .map(|pair| self.define_vector(Type::I32, format!("shuffle({}, {}{order})", pair[0], pair[1])))
                .collect();
        }
        Some(sources[0])
    }

    /// A vector whose lanes come from those of other vectors of `I32`. A lane with no source holds anything.
    pub(super) fn assemble(&mut self, picks: &[Option<(Name, usize)>]) -> Name {
        if let Some(thinned) = self.deinterleave(picks) {
            return thinned;
        }
        let sources = distinct(picks.iter().flatten().map(|pick| pick.0));
        let mut merged = sources[0];
        let count = picks.len();
        // Where each lane now is in `merged`.
        let mut places: Vec<_> =
            picks.iter().map(|pick| pick.filter(|pick| pick.0 == merged).map(|pick| pick.1)).collect();
        if sources.len() == 1 && places.iter().enumerate().all(|(lane, place)| place.is_none_or(|place| place == lane))
        {
            return merged;
        }
        for &source in &sources[usize::from(sources.len() > 1)..] {
            let mut order = String::new();
            for (lane, place) in places.iter_mut().enumerate() {
                let own = picks[lane].filter(|pick| pick.0 == source).map(|pick| count + pick.1);
                let from = place.or(own);
                order += &format!(", {}", from.unwrap_or(lane));
                *place = from.map(|_| lane);
            }
            merged = self.define_vector(Type::I32, format!("shuffle({merged}, {source}{order})"));
        }
        merged
    }
}

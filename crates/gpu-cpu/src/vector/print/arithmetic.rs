//! Pure operations on the lanes of one register, addresses included.

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary};

use super::code::Name;
use super::emitter::Emitter;
use super::lanes::{Facts, Indexed, Lane, Part, is_integer, vector_type};
use super::scalar::Operation;
use super::spelling::{spell, weight};
use crate::Isa;

/// An index this close to wrapping is taken not to; see [`Emitter::element`].
pub(super) const INDEX_MARGIN: u64 = 1 << 20;

impl Emitter<'_> {
    pub(super) fn apply(&mut self, operation: &Operation, operands: &[&Part]) -> Part {
        if let Some(part) = self.shortcut(operation, operands) {
            return part;
        }
        if let Some(part) = self.lanewise(operation.ty, operands, |this, lanes| this.on_lane(operation, lanes)) {
            return part;
        }
        if let Some(part) = self.with_fewer_negations(operation, operands) {
            return part;
        }
        let right = operands.get(1).and_then(|part| part.known());
        let mut texts = [const { String::new() }; 3];
        for (position, operand) in operands.iter().enumerate() {
            texts[position] = self.vector(operation.operand_type(position), operand).to_string();
        }
        let is_edge = match operation.op {
            Op::Compare(Compare::Equal | Compare::NotEqual, ..) => false,
            Op::Compare(..) => is_integer(operation.from) && operands.iter().all(|part| part.lane(0).is_some()),
            _ => operation.ty == Type::Bool && operands.iter().all(|part| self.is_edge(part)),
        };
        let [a, b, c] = &texts;
        let text = match (&operation.op, operands[0]) {
            _ if self.plan.isa != Isa::Avx2 => spell(operation, &texts, right, true),
            (Op::Compare(Compare::Equal, ..), _) if operation.from == Type::I32 => format!("equal({a}, {b})"),
            (Op::Compare(Compare::Less, ..), _) if operation.from == Type::I32 => format!("less({a}, {b})"),
            (Op::Select(..), Part::Vector(_)) if operation.ty.size() == 4 => format!("blend({a}, {b}, {c})"),
            (Op::Unary(Unary::ZeroExtend, _), _) if (operation.from, operation.ty) == (Type::Bool, Type::I32) => {
                format!("-I({a})")
            }
            _ => spell(operation, &texts, right, true),
        };
        let before = self.code.len();
        let name = self.code.define(vector_type(operation.ty), text, Facts { is_edge, ..Facts::UNKNOWN });
        if self.code.len() > before {
            self.code.weigh(weight(operation, right));
        }
        if let (Op::Unary(Unary::Not, _), Part::Vector(opposite)) = (&operation.op, operands[0]) {
            self.negations.insert(name, *opposite);
        }
        Part::Vector(name)
    }

    /// Whether this mask could be all on in most gangs, since it does not depend on data.
    pub(super) fn is_edge(&self, mask: &Part) -> bool {
        if let Part::Vector(name) = mask { self.code.facts(*name).is_edge } else { true }
    }

    pub(super) fn binary(&mut self, op: Binary, ty: Type, a: &Part, b: &Part) -> Part {
        self.apply(&Operation::binary(op, ty), &[a, b])
    }

    pub(super) fn unary(&mut self, op: Unary, from: Type, ty: Type, a: &Part) -> Part {
        self.apply(&Operation::unary(op, from, ty), &[a])
    }

    pub(super) fn select(&mut self, ty: Type, condition: &Part, then: &Part, otherwise: &Part) -> Part {
        self.apply(&Operation::select(ty), &[condition, then, otherwise])
    }

    /// Maps each lane, unless the operands are vectors or the results have too many scalars.
    fn lanewise(&mut self, ty: Type, operands: &[&Part], map: impl Fn(&mut Self, [Lane; 3]) -> Lane) -> Option<Part> {
        let gather = |index| {
            let mut lanes = [Lane::ZERO; 3];
            for (lane, operand) in lanes.iter_mut().zip(operands) {
                *lane = operand.lane(index)?;
            }
            Some(lanes)
        };
        if operands.iter().all(|part| part.same().is_some()) {
            return Some(Part::Same(map(self, gather(0)?)));
        }
        // A float costs as much in one lane as in all of them.
        let limit = if is_integer(ty) { self.scalar_limit() } else { 1 };
        let mut results = Vec::<Lane>::with_capacity(self.lanes);
        let mut bases = Vec::new();
        for index in 0..self.lanes {
            let lane = map(self, gather(index)?);
            if !bases.contains(&lane.base) {
                bases.push(lane.base);
                if bases.len() > limit {
                    return None;
                }
            }
            results.push(lane);
        }
        Some(Part::of(results))
    }

    /// The cases that need no operation on whole vectors although an operand is one.
    fn shortcut(&mut self, operation: &Operation, operands: &[&Part]) -> Option<Part> {
        let ty = operation.ty;
        let a = operands[0];
        let indexed = |index, signed| Some(Part::Indexed(Indexed { base: Lane::ZERO, index, scale: 1, signed }));
        match (&operation.op, a) {
            (Op::Select(..), _) => a.known().map(|holds| operands[if holds == 1 { 1 } else { 2 }].clone()),
            (Op::Binary(op @ (Binary::And | Binary::Or), ..), _) if ty == Type::Bool => {
                let (known, other) = a.known().map(|bits| (bits, operands[1])).or(operands[1].known().zip(Some(a)))?;
                Some(if (known == 1) == (*op == Binary::And) { other.clone() } else { Part::constant(known) })
            }
            (Op::Unary(Unary::Bitcast, _), _) if is_integer(ty) && is_integer(operation.from) => Some(a.clone()),
            (Op::Unary(Unary::Bitcast, _), Part::Vector(name)) => {
                Some(Part::Vector(self.reinterpret(*name, operation.from, ty)))
            }
            (
                Op::Unary(op @ (Unary::ZeroExtend | Unary::SignExtend), _),
                Part::Vector(_) | Part::Lanes(_) | Part::Indexed(_),
            ) if operation.from == Type::I32 => {
                let exact = self.lanewise(ty, operands, |this, lanes| this.on_lane(operation, lanes));
                exact.or_else(|| indexed(self.vector(Type::I32, a), *op == Unary::SignExtend))
            }
            (Op::Unary(Unary::Truncate, _), Part::Indexed(Indexed { base, index, scale, .. })) => {
                let base = self.unary(Unary::Truncate, Type::I64, ty, &Part::Same(*base));
                let scaled = self.binary(Binary::Mul, ty, &Part::Vector(*index), &Part::constant(*scale as u32 as u64));
                Some(self.binary(Binary::Add, ty, &scaled, &base))
            }
            (Op::Binary(op, ..), _) if is_integer(ty) => match (op, a, operands[1]) {
                (Binary::Add | Binary::Sub, _, b) if b.known() == Some(0) => Some(a.clone()),
                (Binary::Mul, _, b) if b.known() == Some(1) => Some(a.clone()),
                (Binary::Add | Binary::Sub, Part::Indexed(sum), Part::Same(lane))
                | (Binary::Add, Part::Same(lane), Part::Indexed(sum)) => {
                    Some(Part::Indexed(Indexed { base: self.lane_binary(*op, ty, sum.base, *lane), ..*sum }))
                }
                // The constants of neighbouring elements stay apart from the vector that they share.
                (Binary::Add, Part::Vector(index), Part::Same(base))
                | (Binary::Add, Part::Same(base), Part::Vector(index))
                    if ty == Type::I32 =>
                {
                    Some(Part::Indexed(Indexed { base: *base, index: *index, scale: 1, signed: true }))
                }
                (Binary::Add, Part::Vector(index), Part::Indexed(sum))
                | (Binary::Add, Part::Indexed(sum), Part::Vector(index))
                    if ty == Type::I32 =>
                {
                    Some(Part::Indexed(Indexed {
                        index: self.define_vector(ty, format!("{index} + {}", sum.index)),
                        ..*sum
                    }))
                }
                (Binary::Mul, Part::Indexed(sum), Part::Same(by))
                | (Binary::Mul, Part::Same(by), Part::Indexed(sum))
                    if ty != Type::I32 =>
                {
                    let scale = sum.scale.wrapping_mul(by.known()? as i64);
                    Some(Part::Indexed(Indexed { base: self.lane_binary(*op, ty, sum.base, *by), scale, ..*sum }))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// `base` moved by `index * stride` bytes, for a 32-bit `index`.
    ///
    /// Widening a lane's scalar and its constant apart is wrong if their sum wraps. An index that close
    /// to wrapping is out of bounds unless the buffer is huge, so the variant is limited to smaller ones.
    pub(super) fn element(&mut self, base: &Part, index: &Part, stride: i64, signed: bool, is_small: bool) -> Part {
        let extend = Operation::unary(
            if signed || is_small { Unary::SignExtend } else { Unary::ZeroExtend },
            Type::I32,
            Type::I64,
        );
        let may_assume = is_small || self.plan.assumes_no_wrap;
        // An unsigned index wraps at zero, where it is common, so it is widened from further up.
        let shift = if signed || is_small { 0 } else { INDEX_MARGIN };
        let near = |lane: Lane| {
            Some(i64::from(lane.offset as i32)).filter(|near| may_assume && near.unsigned_abs() < INDEX_MARGIN)
        };
        let assume = |this: &mut Self, start: &Part, near: i64| {
            if !is_small {
                this.buffer_limit =
                    this.buffer_limit.min(stride.unsigned_abs().saturating_mul((1 << 31) - 2 * INDEX_MARGIN));
            }
            let start = this.binary(Binary::Add, Type::I32, start, &Part::constant(shift));
            let wide = match start {
                Part::Same(lane) => Part::Same(this.compute(&extend, [lane, Lane::ZERO, Lane::ZERO])),
                _ => this.apply(&extend, &[&start]),
            };
            this.binary(Binary::Add, Type::I64, &wide, &Part::constant((near as u64).wrapping_sub(shift)))
        };
        let assumed = match *index {
            // The first of several neighbours has no constant, and has to end up in the same form.
            Part::Vector(_) => may_assume.then(|| assume(self, index, 0)),
            Part::Indexed(sum) => near(sum.base)
                .map(|near| assume(self, &Part::Indexed(Indexed { base: sum.base.base_alone(), ..sum }), near)),
            _ => self.lanewise(Type::I64, &[index], |this, [lane, ..]| {
                let is_proven = lane.base.is_none() || this.facts(Type::I32, lane).max < 1 << 31;
                let assumed = near(lane)
                    .filter(|_| !is_proven)
                    .and_then(|near| assume(this, &Part::Same(lane.base_alone()), near).same());
                assumed.unwrap_or_else(|| this.on_lane(&extend, [lane, Lane::ZERO, Lane::ZERO]))
            }),
        };
        let wide = assumed.unwrap_or_else(|| self.apply(&extend, &[index]));
        let bytes = self.binary(Binary::Mul, Type::I64, &wide, &Part::constant(stride as u64));
        self.advance(base, &bytes, is_small)
    }

    /// `(start + row)[column]` as `start[row + column]`, so that two vectors of indices do not need 64 bits. Both
    /// pointers are in one buffer, so the sum cannot wrap where [`element`](Self::element) assumes that none does.
    pub(super) fn element_of_row(&mut self, op: &Op, part: usize) -> Option<Part> {
        let Op::Element { base, index: column, stride, signed: true } = *op else { return None };
        let Op::Element { base: start, index: row, stride: row_stride, signed: true } = *self.function.op(base) else {
            return None;
        };
        let is_word = |index| self.function.type_of(index) == Type::I32;
        let applies = self.plan.assumes_no_wrap && self.memory(base).is_buffer && is_word(row) && is_word(column);
        (applies && stride == row_stride && matches!(self.part(base, part), Part::Indexed(_))).then_some(())?;
        let start = self.uniform(start)?;
        let [row, column] = [row, column].map(|index| self.part(index, part));
        column.same().is_none().then_some(())?;
        let index = self.binary(Binary::Add, Type::I32, &row, &column);
        Some(self.element(&Part::Same(start), &index, stride, true, false))
    }

    /// `base` moved by `bytes`. Offsets within a small object fit in 32 bits, which halves the work of a gather.
    pub(super) fn advance(&mut self, base: &Part, bytes: &Part, is_small: bool) -> Part {
        let start = match (base, bytes) {
            (Part::Indexed(sum), Part::Lanes(_) | Part::Indexed(_) | Part::Vector(_)) if is_small => sum.base,
            (Part::Lanes(lanes), Part::Indexed(_) | Part::Vector(_)) if is_small => lanes[0].base_alone(),
            _ => return self.binary(Binary::Add, Type::I64, base, bytes),
        };
        let within = self.binary(Binary::Sub, Type::I64, base, &Part::Same(start));
        let [within, bytes] = [&within, bytes].map(|part| self.unary(Unary::Truncate, Type::I64, Type::I32, part));
        let sum = self.binary(Binary::Add, Type::I32, &within, &bytes);
        Part::Indexed(Indexed { base: start, index: self.vector(Type::I32, &sum), scale: 1, signed: true })
    }

    /// Addresses as a base, signed 32-bit indices and a scale, if they can be.
    pub(super) fn as_indices(&mut self, address: &Part) -> Option<(Lane, Name, i64)> {
        match address {
            Part::Lanes(lanes) if lanes.iter().all(|lane| lane.base == lanes[0].base) => {
                let near = |lane: &Lane| i32::try_from(lane.offset.wrapping_sub(lanes[0].offset) as i64).ok();
                let offsets = lanes.iter().map(|lane| Some(near(lane)? as u32 as u64)).collect::<Option<_>>()?;
                Some((lanes[0], self.constant_vector(Type::I32, offsets), 1))
            }
            &Part::Indexed(Indexed { base, index, scale: scale @ 1..=0x10000, signed }) => Some(match signed {
                true => (base, index, scale),
                false => {
                    let index = self.define_vector(Type::I32, format!("{index} ^ 0x80000000u"));
                    (base.plus(Type::I64, (scale as u64) << 31), index, scale)
                }
            }),
            _ => None,
        }
    }
}

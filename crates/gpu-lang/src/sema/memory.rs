//! Loads, stores, and copying and clearing objects as plain data.

use super::Sema;
use super::frame::{BitField, Location};
use super::types::{Kind, Ty};
use crate::Doubles;
use crate::ir::{Access, Binary, Compare, Object, Op, Type, Unary, Unroll, Value};
use crate::syntax::Outcome;

/// The most scalars that are copied or cleared with no loop.
const MOST_UNROLLED: usize = 64;

/// A scalar within an object.
#[derive(Debug, Clone, Copy)]
pub(super) struct Leaf {
    pub offset: u32,
    pub bytes: u32,
    pub ty: Type,
}

fn align_at(align: u32, offset: u32) -> u32 {
    1 << (align | offset).trailing_zeros()
}

fn words(offset: u32, size: u32, align: u32) -> impl Iterator<Item = Leaf> {
    let bytes = align.min(4);
    (0..size / bytes).map(move |index| Leaf { offset: offset + index * bytes, bytes, ty: Type::I32 })
}

impl Sema<'_> {
    pub(super) fn at_offset(&mut self, location: Location, offset: u32) -> Location {
        Location::new(self.frame.code.offset(location.address, offset.into()), align_at(location.align, offset))
    }

    /// The element at a run-time `index`, which is an `I32`.
    pub(super) fn at_index(&mut self, location: Location, index: Value, stride: u32) -> Location {
        let element = Op::Element { base: location.address, index, stride: stride.into(), signed: true };
        Location::new(self.frame.code.emit(Type::Ptr, element), align_at(location.align, stride))
    }

    /// Converts between a scalar and the integer of its size.
    pub(super) fn bitcast(&mut self, value: Value, to: Type) -> Value {
        let code = &mut self.frame.code;
        match code.function.type_of(value) {
            from if from == to => value,
            Type::Ptr | Type::F64 if to != Type::I64 => {
                let bits = code.unary(Unary::Bitcast, Type::I64, value);
                code.unary(Unary::Bitcast, to, bits)
            }
            _ => code.unary(Unary::Bitcast, to, value),
        }
    }

    pub(super) fn with_constant(&mut self, op: Binary, value: Value, bits: u64) -> Value {
        let is_shift = matches!(op, Binary::ShiftLeft | Binary::ShiftRight | Binary::UnsignedShiftRight);
        let code = &mut self.frame.code;
        let constant = code.constant(if is_shift { Type::I32 } else { code.function.type_of(value) }, bits);
        code.binary(op, value, constant)
    }

    /// Keeps `width` bits from `shift` on, extended to the value's whole width.
    pub(super) fn extract(&mut self, value: Value, BitField { shift, width, .. }: BitField, is_signed: bool) -> Value {
        let whole = 8 * self.frame.code.function.type_of(value).size();
        if is_signed {
            let top = self.with_constant(Binary::ShiftLeft, value, (whole - width - shift).into());
            return self.with_constant(Binary::ShiftRight, top, (whole - width).into());
        }
        let low = if shift == 0 { value } else { self.with_constant(Binary::UnsignedShiftRight, value, shift.into()) };
        self.with_constant(Binary::And, low, u64::MAX >> (64 - width))
    }

    fn load_bytes(&mut self, location: Location, ty: Type, bytes: u32, volatile: bool) -> Value {
        if location.align >= bytes {
            let access = Access { bytes: bytes as u8, align: location.align.min(16) as u8, volatile };
            return self.frame.code.emit(ty, Op::Load { address: location.address, access });
        }
        // A member of a packed struct.
        let whole = if bytes == 8 { Type::I64 } else { Type::I32 };
        let mut sum = self.frame.code.constant(whole, 0);
        for part in words(0, bytes, location.align) {
            let from = self.at_offset(location, part.offset);
            let mut value = self.load_bytes(from, Type::I32, part.bytes, volatile);
            if whole == Type::I64 {
                value = self.frame.code.unary(Unary::ZeroExtend, whole, value);
            }
            let value = self.with_constant(Binary::ShiftLeft, value, (8 * part.offset).into());
            sum = self.frame.code.binary(Binary::Or, sum, value);
        }
        self.bitcast(sum, ty)
    }

    fn store_bytes(&mut self, location: Location, value: Value, bytes: u32, volatile: bool) {
        if location.align >= bytes {
            let access = Access { bytes: bytes as u8, align: location.align.min(16) as u8, volatile };
            return self.frame.code.effect(Op::Store { address: location.address, value, access });
        }
        let whole = self.bitcast(value, if bytes == 8 { Type::I64 } else { Type::I32 });
        for part in words(0, bytes, location.align) {
            let mut value = self.with_constant(Binary::UnsignedShiftRight, whole, (8 * part.offset).into());
            if bytes == 8 {
                value = self.frame.code.unary(Unary::Truncate, Type::I32, value);
            }
            let to = self.at_offset(location, part.offset);
            self.store_bytes(to, value, part.bytes, volatile);
        }
    }

    /// A value whose lowest bits are those of a packed bit-field.
    fn load_packed(&mut self, location: Location, bits: BitField, ty: Type, volatile: bool) -> Value {
        let mut sum = self.frame.code.constant(ty, 0);
        for index in 0..(bits.shift + bits.width).div_ceil(8) {
            let from = self.at_offset(location, index);
            let mut byte = self.load_bytes(from, Type::I32, 1, volatile);
            if ty == Type::I64 {
                byte = self.frame.code.unary(Unary::ZeroExtend, ty, byte);
            }
            let part = match index {
                0 => self.with_constant(Binary::UnsignedShiftRight, byte, bits.shift.into()),
                _ => self.with_constant(Binary::ShiftLeft, byte, (8 * index - bits.shift).into()),
            };
            sum = self.frame.code.binary(Binary::Or, sum, part);
        }
        sum
    }

    fn store_packed(&mut self, location: Location, bits: BitField, value: Value, volatile: bool) {
        let whole_mask = ((1u128 << bits.width) - 1) << bits.shift;
        for index in 0..(bits.shift + bits.width).div_ceil(8) {
            let mut part = match index {
                0 => self.with_constant(Binary::ShiftLeft, value, bits.shift.into()),
                _ => self.with_constant(Binary::UnsignedShiftRight, value, (8 * index - bits.shift).into()),
            };
            if self.frame.code.function.type_of(part) == Type::I64 {
                part = self.frame.code.unary(Unary::Truncate, Type::I32, part);
            }
            let mask = (whole_mask >> (8 * index)) as u8;
            let to = self.at_offset(location, index);
            let old = self.load_bytes(to, Type::I32, 1, volatile);
            let kept = self.with_constant(Binary::And, old, (!mask).into());
            let new = self.with_constant(Binary::And, part, mask.into());
            let byte = self.frame.code.binary(Binary::Or, kept, new);
            self.store_bytes(to, byte, 1, volatile);
        }
    }

    /// How a scalar is held in memory, and in how many bytes.
    fn stored_as(&self, ty: Ty) -> (Type, u32) {
        let bytes = self.number(ty).map_or(8, |number| number.size());
        (if bytes < 4 { Type::I32 } else { self.ir_type(ty) }, bytes)
    }

    pub(super) fn load(&mut self, location: Location, ty: Ty) -> Value {
        if let Some(known) = location.known {
            return known;
        }
        let (stored, bytes) = self.stored_as(ty);
        let is_signed = self.number(ty).is_some_and(|number| number.is_signed());
        let (mut value, bits) = match location.bits {
            Some(bits) if bits.is_packed => {
                (self.load_packed(location, bits, stored, ty.cv.is_volatile), Some(BitField::lowest(bits.width)))
            }
            bits => (self.load_bytes(location, stored, bytes, ty.cv.is_volatile), bits),
        };
        if let Some(bits) = bits.or((bytes < 4 && is_signed).then_some(BitField::lowest(8 * bytes))) {
            value = self.extract(value, bits, is_signed);
        }
        if self.ir_type(ty) == Type::Bool {
            let zero = self.frame.code.word(0);
            value = self.frame.code.compare(Compare::NotEqual, value, zero);
        }
        value
    }

    pub(super) fn store(&mut self, location: Location, ty: Ty, mut value: Value) {
        let (stored, bytes) = self.stored_as(ty);
        if self.ir_type(ty) == Type::Bool {
            value = self.frame.code.unary(Unary::ZeroExtend, Type::I32, value);
        }
        if let Some(bits @ BitField { shift, width, is_packed }) = location.bits {
            if is_packed {
                return self.store_packed(location, bits, value, ty.cv.is_volatile);
            }
            let mask = u64::MAX >> (64 - width) << shift;
            let old = self.load_bytes(location, stored, bytes, ty.cv.is_volatile);
            let kept = self.with_constant(Binary::And, old, !mask);
            let shifted = self.with_constant(Binary::ShiftLeft, value, shift.into());
            let new = self.with_constant(Binary::And, shifted, mask);
            value = self.frame.code.binary(Binary::Or, kept, new);
        }
        self.store_bytes(location, value, bytes, ty.cv.is_volatile);
    }

    /// Adds the scalars of a type, and says whether there were at most `most` in all.
    pub(super) fn leaves(&mut self, ty: Ty, offset: u32, most: usize, out: &mut Vec<Leaf>) -> Outcome<bool> {
        let (size, align) = self.layout(ty)?;
        let parts: Vec<(Ty, u32)> = match self.kind(ty) {
            Kind::Array(element, Some(length)) if length as usize <= most => {
                (0..length).map(|index| (element, index * (size / length))).collect()
            }
            Kind::Array(..) => return Ok(false),
            Kind::Class(class) if self.classes[class].is_raw => {
                out.extend(words(offset, size, align).take(most + 1));
                return Ok(out.len() <= most);
            }
            Kind::Class(class) => self.classes[class].parts(self),
            _ => {
                match self.stored_as(ty) {
                    // As a float it would lose bits.
                    (Type::F64, _) if self.target.doubles == Doubles::AsFloat => out.extend(words(offset, 8, 4)),
                    (ty, bytes) => out.push(Leaf { offset, bytes, ty }),
                }
                return Ok(out.len() <= most);
            }
        };
        for (part, at) in parts {
            if !self.nested(|sema| sema.leaves(part, offset + at, most, out))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The scalars of a small object. Bytes and halves that fill it are taken a word at a time.
    fn few_leaves(&mut self, ty: Ty, align: u32) -> Outcome<Option<Vec<Leaf>>> {
        let size = self.size_of(ty)?;
        let mut leaves = Vec::new();
        if !self.leaves(ty, 0, MOST_UNROLLED, &mut leaves)? {
            return Ok(None);
        }
        let is_narrow = leaves.iter().all(|leaf| leaf.bytes < 4);
        if is_narrow && leaves.iter().map(|leaf| leaf.bytes).sum::<u32>() == size && size > 0 {
            leaves = words(0, size, align_at(align, size)).collect();
        }
        Ok(Some(leaves))
    }

    /// Runs `each` for the indices below `count`.
    pub(super) fn repeat(&mut self, count: u32, each: impl FnOnce(&mut Self, Value) -> Outcome<()>) -> Outcome<()> {
        let code = &mut self.frame.code;
        let counter = code.variable(Type::I32);
        let zero = code.word(0);
        let count = code.word(count);
        code.set(counter, zero);
        self.looped(Unroll::Auto, |sema, end| {
            let index = sema.frame.code.get(counter);
            let goes_on = sema.frame.code.compare(Compare::Less, index, count);
            sema.exit_unless(goes_on, end);
            sema.nested(|sema| each(sema, index))?;
            let next = sema.with_constant(Binary::Add, index, 1);
            sema.frame.code.set(counter, next);
            Ok(())
        })
    }

    /// Copies the bytes of an object from `source`, whose qualifiers it gives, or else clears them.
    pub(super) fn fill(&mut self, target: Location, ty: Ty, source: Option<(Location, Ty)>) -> Outcome<()> {
        let align = source.map_or(target.align, |(source, _)| source.align.min(target.align));
        if let Some(leaves) = self.few_leaves(ty, align)? {
            // All the loads come first, so that an emitter may merge them.
            let value_of = |leaf: &Leaf| match source {
                Some((source, source_ty)) => {
                    let from = self.at_offset(source, leaf.offset);
                    self.load_bytes(from, leaf.ty, leaf.bytes, source_ty.cv.is_volatile)
                }
                None => self.frame.code.constant(leaf.ty, 0),
            };
            let values: Vec<_> = leaves.iter().map(value_of).collect();
            for (leaf, value) in leaves.iter().zip(values) {
                let to = self.at_offset(target, leaf.offset);
                self.store_bytes(to, value, leaf.bytes, ty.cv.is_volatile);
            }
            return Ok(());
        }
        let size = self.size_of(ty)?;
        let element = match self.kind(ty) {
            Kind::Array(element, _) => element,
            Kind::Class(class) if !self.classes[class].is_raw => {
                for (part, offset) in self.classes[class].parts(self) {
                    let source = source.map(|(source, ty)| (self.at_offset(source, offset), ty));
                    let target = self.at_offset(target, offset);
                    self.nested(|sema| sema.fill(target, part.with(ty.cv), source))?;
                }
                return Ok(());
            }
            _ if align_at(align, size) >= 4 => Ty::UNSIGNED.with(ty.cv),
            _ => Ty::CHAR.with(ty.cv),
        };
        let stride = self.size_of(element)?;
        self.repeat(size.checked_div(stride).unwrap_or(0), |sema, index| {
            let source = source.map(|(source, ty)| (sema.at_index(source, index, stride), ty));
            let target = sema.at_index(target, index, stride);
            sema.fill(target, element, source)
        })
    }

    pub(super) fn clear(&mut self, target: Location, ty: Ty) -> Outcome<()> {
        let mut address = target.address;
        while let Op::Offset(base, _) | Op::Copy(base) = *self.frame.code.function.op(address) {
            address = base;
        }
        let is_clear = |global| *self.frame.code.function.op(address) == Op::AddressOf(Object::Global(global));
        if self.frame.initialising.is_some_and(is_clear) { Ok(()) } else { self.fill(target, ty, None) }
    }
}

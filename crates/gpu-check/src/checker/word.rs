//! Values, and the memory of a thread or a block, with what is unset in them and where their pointers came from.
//!
//! Copying what is unset is harmless, and kernels do it. So it is followed bit by bit, and reported once it is used.

use std::ops::Range;

use gpu_lang::ir::{Binary, Op, Type, Unary, Value, fold};

use super::heap::space_of;

/// Marks a tag as the index of an origin. Any other is an `ObjectId`.
pub(super) const ORIGIN: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) bits: u64,
    pub(super) unset: u64,
    /// The object that it points into, or where its unset bits were read.
    pub(super) tag: u32,
    pub(super) ty: Type,
}

impl Word {
    pub(super) fn new(ty: Type, bits: u64) -> Self {
        Self { bits, unset: 0, tag: 0, ty }
    }

    pub(super) fn unset(ty: Type, origin: u32) -> Self {
        Self { bits: 0, unset: ty.mask(), tag: origin, ty }
    }

    /// The result of a pure operation.
    #[inline]
    pub(super) fn compute(op: &Op, ty: Type, of: impl Fn(Value) -> Self) -> Self {
        let bits = fold(op, ty, |value| Some(of(value)).map(|word| (word.ty, word.bits))).unwrap_or(0);
        let mut origin = None;
        op.for_each_operand(|value| origin = origin.or(Some(of(value)).filter(|word| word.unset != 0)));
        let tag = match *op {
            Op::Select(condition, a, b) if of(condition).unset == 0 => {
                return of(if of(condition).bits != 0 { a } else { b });
            }
            _ if origin.is_some() => {
                let unset = unset_bits(op, ty, of) & ty.mask();
                return Self { bits, unset, tag: origin.filter(|_| unset != 0).map_or(0, |word| word.tag), ty };
            }
            Op::Offset(base, _) | Op::Element { base, .. } | Op::Unary(Unary::Bitcast, base) => of(base).tag,
            // An address that is held as a number keeps its object while it stays near it.
            Op::Binary(_, a, b) if (of(a).tag == 0) != (of(b).tag == 0) => {
                let pointer = if of(a).tag != 0 { of(a) } else { of(b) };
                if space_of(pointer.bits) == space_of(bits) { pointer.tag } else { 0 }
            }
            _ => 0,
        };
        Self { bits, unset: 0, tag, ty }
    }
}

fn unset_bits(op: &Op, ty: Type, of: impl Fn(Value) -> Word) -> u64 {
    match *op {
        Op::Unary(Unary::Not | Unary::Bitcast | Unary::Rounded | Unary::ZeroExtend | Unary::Truncate, a) => of(a).unset,
        Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor), a, b) => {
            let decisive = |word: Word| match op {
                Binary::And => !word.bits & !word.unset,
                Binary::Or => word.bits & !word.unset,
                _ => 0,
            };
            (of(a).unset | of(b).unset) & !decisive(of(a)) & !decisive(of(b))
        }
        Op::Binary(shift @ (Binary::ShiftLeft | Binary::ShiftRight | Binary::UnsignedShiftRight), a, by)
            if of(by).unset == 0 =>
        {
            let operands = [(ty, of(a).unset), (Type::I32, of(by).bits)];
            fold(&Op::Binary(shift, Value(0), Value(1)), ty, |value| Some(operands[value.0 as usize])).unwrap_or(!0)
        }
        _ => !0,
    }
}

/// Memory that starts unset. It has a tag for every four bytes.
#[derive(Clone, Default)]
pub(super) struct Scratch {
    pub(super) bytes: Vec<u8>,
    unset: Vec<u8>,
    tags: Vec<u32>,
}

#[inline]
pub(super) fn read(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}

#[inline]
pub(super) fn write(bytes: &mut [u8], bits: u64) {
    match bytes.len() {
        4 => bytes.copy_from_slice(&(bits as u32).to_le_bytes()),
        8 => bytes.copy_from_slice(&bits.to_le_bytes()),
        _ => {
            for (to, byte) in bytes.iter_mut().zip(bits.to_le_bytes()) {
                *to = byte;
            }
        }
    }
}

impl Scratch {
    pub(super) fn new(bytes: u64) -> Self {
        let bytes = bytes as usize;
        Self { bytes: vec![0; bytes], unset: vec![!0; bytes], tags: vec![0; bytes.div_ceil(4)] }
    }

    /// The range starts at a multiple of four.
    #[inline]
    pub(super) fn forget(&mut self, range: Range<usize>) {
        self.tags[range.start / 4..range.end.div_ceil(4)].fill(0);
        self.unset[range].fill(!0);
    }

    /// If it has unset bits that nothing has read before, its tag is 0.
    #[inline]
    pub(super) fn load(&self, range: Range<usize>, ty: Type) -> Word {
        let bits = read(&self.bytes[range.clone()]);
        let unset = read(&self.unset[range.clone()]);
        let first = self.tags[range.start / 4];
        let last = self.tags[(range.end - 1) / 4];
        let tag = match unset {
            0 if range.len() == 8 && first == last && first < ORIGIN => first,
            0 => 0,
            _ => Some(first.max(last)).filter(|&tag| tag >= ORIGIN).unwrap_or(0),
        };
        Word { bits, unset, tag, ty }
    }

    #[inline]
    pub(super) fn store(&mut self, range: Range<usize>, word: Word) {
        write(&mut self.bytes[range.clone()], word.bits);
        write(&mut self.unset[range.clone()], word.unset);
        let first = range.start / 4;
        let last = (range.end - 1) / 4;
        // The other bytes of the word may still be unset.
        if range.len() >= 4 || word.unset != 0 || self.tags[first] < ORIGIN {
            (self.tags[first], self.tags[last]) = (word.tag, word.tag);
        }
    }
}

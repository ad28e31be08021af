//! Pointers as a tag and a 32-bit offset.

use gpu_lang::analysis::Root;
use gpu_lang::ir::{Binary, Compare, Op, Type, Value, Variable};

use super::strides::{MAX_SHIFT, shift_of, shift_of_base};
use super::{Lowered, LoweredVariable, Lowering};
use crate::memory::Base;
use crate::memory::Site;
use crate::pointer::ORIGIN;
use crate::{Start, Word};

/// `(units << shift) + bytes`. Keeping the three apart lets an access take an index with no shift.
#[derive(Clone, Copy)]
pub(super) struct Offset {
    pub units: Option<Value>,
    pub shift: u32,
    pub bytes: i64,
}

impl Offset {
    pub fn fixed(bytes: i64) -> Self {
        Self { units: None, shift: MAX_SHIFT, bytes }
    }

    pub fn plus(self, bytes: i64) -> Self {
        Self { bytes: self.bytes.wrapping_add(bytes), ..self }
    }

    /// The largest shift that is sure to leave it whole.
    pub fn whole_shift(self) -> u32 {
        self.shift.min(shift_of(self.bytes))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub tag: Value,
    pub offset: Offset,
}

#[derive(Clone, Copy)]
pub(super) struct PointerVariable {
    tag: Tag,
    units: Variable,
    shift: u32,
}

#[derive(Clone, Copy)]
enum Tag {
    Always(u32),
    Held(Variable),
}

const NULL_OFFSET: i64 = -(ORIGIN as i64);

impl Lowering<'_> {
    pub(super) fn pointer(&self, value: Value) -> Pointer {
        match self.values[value] {
            Lowered::Pointer(pointer) => pointer,
            _ => unreachable!("a pointer is lowered before its uses"),
        }
    }

    /// The tag that all of `roots` have.
    fn sole_tag(&self, roots: &[Root]) -> Option<u32> {
        // What was made of a number may have any tag, and so may an address.
        let tag = |root: &Root| match self.memory.layout.site(*root) {
            _ if *root == Root::Unknown => None,
            Some(Site { base: Base::Address(_), .. }) => None,
            site => Some(site.map_or(0, |site| site.tag)),
        };
        let first = roots.first().and_then(tag)?;
        roots.iter().all(|root| tag(root) == Some(first)).then_some(first)
    }

    pub(super) fn pointer_variable(&mut self, variable: Variable, shift: u32) -> PointerVariable {
        let tag = self.sole_tag(self.kernel.roots.variable_roots(variable));
        let tag = tag.map_or_else(|| Tag::Held(self.out.variable(Type::I32)), Tag::Always);
        PointerVariable { tag, units: self.out.variable(Type::I32), shift }
    }

    pub(super) fn set_pointer(&mut self, variable: PointerVariable, pointer: Pointer) {
        if let Tag::Held(tag) = variable.tag {
            self.out.set(tag, pointer.tag);
        }
        let units = self.in_units(pointer.offset, variable.shift);
        self.out.set(variable.units, units);
    }

    /// Lowers any operation that gives a pointer, but a load.
    pub(super) fn make_pointer(&mut self, value: Value) -> Pointer {
        match *self.kernel.function.op(value) {
            Op::AddressOf(object) => self.start_of(Root::Object(object)),
            Op::Copy(operand) => self.pointer(operand),
            Op::Offset(base, bytes) => {
                let base = self.pointer(base);
                Pointer { offset: base.offset.plus(bytes), ..base }
            }
            Op::Element { base, index, stride, signed } => {
                let base = self.pointer(base);
                let index = self.scalar(index);
                let offset = match (self.out.known(index), self.out.type_of(index)) {
                    (Some(bits), Type::I32) if signed => base.offset.plus(i64::from(bits as i32).wrapping_mul(stride)),
                    (Some(bits), _) => base.offset.plus((bits as i64).wrapping_mul(stride)),
                    (None, _) => {
                        let index = self.out.low(index);
                        self.step(base.offset, index, stride)
                    }
                };
                Pointer { offset, ..base }
            }
            Op::Select(condition, then, otherwise) => {
                let condition = self.scalar(condition);
                let then = self.pointer(then);
                let otherwise = self.pointer(otherwise);
                if let Some(holds) = self.out.known(condition) {
                    return if holds != 0 { then } else { otherwise };
                }
                let shift = then.offset.whole_shift().min(otherwise.offset.whole_shift());
                let first = self.in_units(then.offset, shift);
                let second = self.in_units(otherwise.offset, shift);
                let units = Some(self.out.select(condition, first, second));
                Pointer {
                    tag: self.out.select(condition, then.tag, otherwise.tag),
                    offset: Offset { units, shift, bytes: 0 },
                }
            }
            Op::Get(variable) => {
                let LoweredVariable::Pointer(PointerVariable { tag, units, shift }) = self.variables[variable] else {
                    unreachable!("a variable has the type of its values");
                };
                let tag = match tag {
                    Tag::Always(tag) => self.out.word(tag),
                    Tag::Held(tag) => self.out.get(tag),
                };
                Pointer { tag, offset: Offset { units: Some(self.out.get(units)), shift, bytes: 0 } }
            }
            Op::Unary(_, bits) => {
                let bits = self.scalar(bits);
                self.pointer_of(bits)
            }
            _ => {
                let bits = self.out.constant(Type::I64, self.kernel.function.constant(value).unwrap_or(0));
                self.pointer_of(bits)
            }
        }
    }

    pub(super) fn start_of(&mut self, root: Root) -> Pointer {
        match self.memory.layout.site(root) {
            Some(Site { base: Base::Address(origin), offset, .. }) => {
                let start = self.address_at(origin);
                Pointer { offset: start.offset.plus(offset.into()), ..start }
            }
            Some(site) => {
                let offset = self.rebase(Offset::fixed(site.offset.into()), site.base);
                Pointer { tag: self.out.word(site.tag), offset }
            }
            None => Pointer { tag: self.out.word(0), offset: Offset::fixed(NULL_OFFSET) },
        }
    }

    /// `offset` with `base` added.
    pub(super) fn rebase(&mut self, offset: Offset, base: Base) -> Offset {
        match base {
            Base::View(view)
                if self.kernel.variant.views[view as usize].is_some_and(|view| view.start != Start::Zero) =>
            {
                let shift = shift_of_base(base, self.kernel.variant);
                let units = self.parameter(Word::ViewOffset { view, shift });
                self.step(offset, units, 1 << shift)
            }
            Base::Block => {
                let rank = self.group_rank(1);
                self.step(offset, rank, self.memory.layout.scratch_stride.into())
            }
            Base::Zero | Base::View(_) | Base::Address(_) | Base::Heap => offset,
        }
    }

    /// `offset + count * stride`.
    pub(super) fn step(&mut self, offset: Offset, count: Value, stride: i64) -> Offset {
        let shift = offset.shift.min(shift_of(stride));
        let mut units = self.out.with(count, Binary::Mul, (stride >> shift) as u32);
        if let Some(before) = offset.units {
            let before = self.out.with(before, Binary::Mul, 1 << (offset.shift - shift));
            units = self.out.binary(Binary::Add, before, units);
        }
        Offset { units: Some(units), shift, bytes: offset.bytes }
    }

    /// `offset >> shift`, rounded down. An offset a little below zero stays so.
    pub(super) fn in_units(&mut self, offset: Offset, shift: u32) -> Value {
        if offset.shift < shift {
            let from_origin = self.index(offset.plus(ORIGIN.into()), shift);
            return self.out.with(from_origin, Binary::Sub, ORIGIN >> shift);
        }
        let fixed = (offset.bytes >> shift) as u32;
        let Some(units) = offset.units else { return self.out.word(fixed) };
        let units = self.out.with(units, Binary::Mul, 1 << (offset.shift - shift));
        self.out.with(units, Binary::Add, fixed)
    }

    /// `offset >> shift`, for an offset that is not below zero.
    pub(super) fn index(&mut self, offset: Offset, shift: u32) -> Value {
        let whole = offset.shift.min(shift);
        let units = self.in_units(offset, whole);
        self.out.with(units, Binary::UnsignedShiftRight, shift - whole)
    }

    fn low_word(&mut self, pointer: Pointer) -> Value {
        self.in_units(pointer.offset.plus(ORIGIN.into()), 0)
    }

    pub(super) fn pointer_bits(&mut self, pointer: Pointer) -> Value {
        let low = self.low_word(pointer);
        self.out.join(low, pointer.tag)
    }

    /// The pointer with the `I64` `bits`.
    pub(super) fn pointer_of(&mut self, bits: Value) -> Pointer {
        let low = self.out.low(bits);
        let offset = match self.out.known(low) {
            Some(low) => Offset::fixed(NULL_OFFSET + low as i64),
            None => Offset { units: Some(low), shift: 0, bytes: NULL_OFFSET },
        };
        Pointer { tag: self.out.high(bits), offset }
    }

    pub(super) fn compare_pointers(&mut self, op: Compare, left: Pointer, right: Pointer) -> Value {
        let same_tag = self.out.compare(Compare::Equal, left.tag, right.tag);
        let a = self.low_word(left);
        let b = self.low_word(right);
        let within = match op {
            Compare::Equal | Compare::NotEqual => Compare::Equal,
            Compare::Less | Compare::UnsignedLess => Compare::UnsignedLess,
            Compare::LessEqual | Compare::UnsignedLessEqual => Compare::UnsignedLessEqual,
        };
        let by_offset = self.out.compare(within, a, b);
        if within != Compare::Equal {
            let by_tag = self.out.compare(Compare::UnsignedLess, left.tag, right.tag);
            return self.out.select(same_tag, by_offset, by_tag);
        }
        let equal = self.out.binary(Binary::And, same_tag, by_offset);
        if op == Compare::Equal { equal } else { self.out.not(equal) }
    }
}

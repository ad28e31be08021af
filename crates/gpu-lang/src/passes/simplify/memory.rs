//! Addresses, and what memory is known to hold.

use rustc_hash::FxHashMap;

use super::Simplifier;
use crate::analysis::Range;
use crate::ir::{Access, Binary, Id, Object, Op, Space, Type, Unary, Value};

/// Memory that no other region overlaps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Region {
    /// A local, an argument or a shared variable.
    Object(Object),
    /// Buffers and device variables.
    Device,
}

#[derive(Debug, Clone, Copy)]
struct Seen {
    value: Value,
    /// The load or store that saw it, which has surely run only where it is visible.
    access: Value,
    time: u32,
}

/// The last value seen at each address. Times count writes, and say whether it is still there.
#[derive(Debug, Default)]
pub(super) struct Memory {
    seen: FxHashMap<(Value, u8), Seen>,
    now: u32,
    written: FxHashMap<Region, u32>,
    /// The last time that anything at all may have changed.
    forgotten: u32,
}

impl Memory {
    /// Forgets everything, if the operation may write or show another thread's writes.
    pub fn forget_all_for(&mut self, op: &Op) {
        if op.has_effect() || op.is_warp_wide() {
            self.write(None);
        }
    }

    fn write(&mut self, region: Option<Region>) {
        self.now += 1;
        match region {
            Some(region) => drop(self.written.insert(region, self.now)),
            None => self.forgotten = self.now,
        }
    }

    fn recall(&self, address: Value, bytes: u8, region: Option<Region>) -> Option<Seen> {
        let seen = *self.seen.get(&(address, bytes))?;
        let changed = region.map_or(self.now, |region| self.written.get(&region).map_or(0, |time| *time));
        (seen.time >= changed.max(self.forgotten)).then_some(seen)
    }
}

impl Simplifier<'_> {
    /// The pointer that an address is plainly derived from.
    fn base(&self, mut address: Value) -> Value {
        /// Keeps a long chain of steps from being followed at each of them.
        const STEPS: usize = 16;
        for _ in 0..STEPS {
            let (Op::Offset(base, _) | Op::Element { base, .. }) = *self.out.op(address) else { break };
            address = base;
        }
        address
    }

    fn region(&self, address: Value) -> Option<Region> {
        match *self.out.op(self.base(address)) {
            Op::AddressOf(Object::Global(id))
                if !matches!(self.context.module.globals[id].space, Space::Shared | Space::DynamicShared) =>
            {
                Some(Region::Device)
            }
            Op::AddressOf(object) => Some(Region::Object(object)),
            ref op => self.reads_argument(op).then_some(Region::Device),
        }
    }

    /// Whether it is a load from a fixed place in an argument that never changes.
    pub(super) fn reads_argument(&self, op: &Op) -> bool {
        self.context.arguments_are_fixed
            && matches!(*op, Op::Load { address, access } if !access.volatile && self.is_in_argument(address))
    }

    /// Such an address is computed in the prologue, as its load is.
    pub(super) fn is_in_argument(&self, address: Value) -> bool {
        matches!(self.out.fixed_address(address), Some((Object::Argument(_), _)))
    }

    fn never_changes(&self, address: Value) -> bool {
        match *self.out.op(self.base(address)) {
            Op::AddressOf(Object::Argument(_)) => self.context.arguments_are_fixed,
            Op::AddressOf(Object::Global(id)) => {
                matches!(self.context.module.globals[id].space, Space::Constant | Space::Immutable)
            }
            _ => false,
        }
    }

    pub(super) fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        let op = Op::Load { address, access };
        if self.never_changes(address) {
            let range = self.facts.evaluate(&self.out, &op, ty);
            return self.initial_value(ty, address, access).unwrap_or_else(|| self.numbered(ty, op, range));
        }
        let known = self.memory.recall(address, access.bytes, self.region(address));
        if let Some(Seen { value, .. }) = known.filter(|seen| self.is_visible[seen.access.index()]) {
            match (self.out.type_of(value), ty) {
                _ if access.bytes < 4 => return self.with_constant(Binary::And, value, (1 << (8 * access.bytes)) - 1),
                (held, wanted) if held == wanted => return value,
                (Type::I32 | Type::I64, _) | (_, Type::I32 | Type::I64) => {
                    return self.unary(Unary::Bitcast, ty, value);
                }
                _ => {}
            }
        }
        let value = self.append(ty, op);
        self.memory.seen.insert((address, access.bytes), Seen { value, access: value, time: self.memory.now });
        value
    }

    pub(super) fn store(&mut self, address: Value, mut value: Value, access: Access) -> Value {
        if let (Some((whole, mask)), 1 | 2) = (self.as_with_constant(value, Binary::And), access.bytes)
            && mask.trailing_ones() >= 8 * u32::from(access.bytes)
        {
            value = whole;
        }
        let store = self.append(Type::Void, Op::Store { address, value, access });
        self.memory.write(self.region(address));
        self.memory.seen.insert((address, access.bytes), Seen { value, access: store, time: self.memory.now });
        store
    }

    /// What a load finds at a fixed place in an immutable global.
    fn initial_value(&mut self, ty: Type, address: Value, access: Access) -> Option<Value> {
        let (Object::Global(id), offset) = self.out.fixed_address(address)? else { return None };
        let global = &self.context.module.globals[id];
        let start = u32::try_from(offset).ok()?;
        let bytes = u32::from(access.bytes);
        if global.space != Space::Immutable || start.checked_add(bytes)? > global.size {
            return None;
        }
        if let Some(pointer) =
            global.pointers.iter().find(|pointer| pointer.at < start + bytes && start < pointer.at + 8)
        {
            return (pointer.at == start && ty == Type::Ptr).then(|| {
                let target = self.pure(ty, Op::AddressOf(Object::Global(pointer.target)));
                self.pure(ty, Op::Offset(target, pointer.offset))
            });
        }
        let byte = |at: u32| u64::from(global.initial.get(at as usize).copied().unwrap_or(0));
        Some(self.constant(ty, (start..start + bytes).rev().fold(0, |bits, at| bits << 8 | byte(at))))
    }

    pub(super) fn rewrite_offset(&mut self, base: Value, bytes: i64) -> Option<Value> {
        match *self.out.op(base) {
            _ if bytes == 0 => Some(base),
            Op::Offset(base, earlier) => Some(self.pure(Type::Ptr, Op::Offset(base, earlier.wrapping_add(bytes)))),
            _ => None,
        }
    }

    /// Moves constants out to one last offset, and makes the index an `I32`, signed where it can be.
    pub(super) fn rewrite_element(&mut self, base: Value, index: Value, stride: i64, signed: bool) -> Option<Value> {
        let ty = self.out.type_of(index);
        let range = self.facts.of(index);
        let is_wide = ty == Type::I64;
        let element = |this: &mut Self, base, index, signed, bytes| {
            let element = this.pure(Type::Ptr, Op::Element { base, index, stride, signed });
            Some(this.pure(Type::Ptr, Op::Offset(element, bytes)))
        };
        if range.min == range.max || stride == 0 {
            let index = if signed || is_wide { range.min } else { (range.min as u32).into() };
            return Some(self.pure(Type::Ptr, Op::Offset(base, index.wrapping_mul(stride))));
        }
        if let Op::Offset(base, bytes) = *self.out.op(base) {
            return element(self, base, index, signed, bytes);
        }
        if !signed && (is_wide || range.min >= 0) {
            return element(self, base, index, true, 0);
        }
        if let Op::Unary(op @ (Unary::SignExtend | Unary::ZeroExtend), narrow) = *self.out.op(index)
            && self.out.type_of(narrow) == Type::I32
        {
            return element(self, base, narrow, op == Unary::SignExtend, 0);
        }
        let (rest, bits) = self.as_with_constant(index, Binary::Add)?;
        let step = Range::exactly(ty, bits).min;
        let bounds = self.facts.of(rest);
        // With enough low zeros, adding a small step carries nowhere.
        let fills_zeros = step >= 0 && step.unbounded_shr(bounds.zeros.min(31)) == 0;
        let is_exact =
            is_wide || fills_zeros || signed && bounds.within(i64::from(i32::MIN) - step, i64::from(i32::MAX) - step);
        if is_exact { element(self, base, rest, signed, step.wrapping_mul(stride)) } else { None }
    }

    /// The distance from `b` to `a`, if they are plainly in one object.
    pub(super) fn distance(&mut self, a: Value, b: Value) -> Option<Value> {
        let (a, from_a) = self.out.split_offset(a);
        let (b, from_b) = self.out.split_offset(b);
        let bytes = match *self.out.op(a) {
            _ if a == b => self.constant(Type::I64, 0),
            Op::Element { base, index, stride, signed } if base == b => {
                let extend = if signed { Unary::SignExtend } else { Unary::ZeroExtend };
                let is_wide = self.out.type_of(index) == Type::I64;
                let index = if is_wide { index } else { self.unary(extend, Type::I64, index) };
                self.with_constant(Binary::Mul, index, stride as u64)
            }
            _ => return None,
        };
        Some(self.with_constant(Binary::Add, bytes, from_a.wrapping_sub(from_b) as u64))
    }

    /// Whether a pointer is into an object, and so not null.
    pub(super) fn is_in_object(&self, pointer: Value) -> bool {
        matches!(self.out.op(self.base(pointer)), Op::AddressOf(_))
    }
}

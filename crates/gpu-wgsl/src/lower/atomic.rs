//! Atomic operations, and stores that are narrower than an element.

use gpu_core::Result;
use gpu_lang::ir::{Atomic, Binary, Compare, Op, Type, Value};

use super::Lowering;
use super::access::Spot;
use crate::code::{Form, INFERRED};
use crate::floats::Accuracy;
use crate::memory::{Element, Home, RegionId};
use crate::shader::Word;
use gpu_lang::ir::Statement;

/// Computes the bits to store from those that are there.
type Change<'f, 'a> = &'f mut dyn FnMut(&mut Lowering<'a>, Value) -> Value;

/// The operation, and WGSL's atomic form of it on unsigned integers.
fn spelling(op: Atomic) -> (Option<Binary>, Option<&'static str>) {
    match op {
        Atomic::Add => (Some(Binary::Add), Some("atomicAdd")),
        Atomic::And => (Some(Binary::And), Some("atomicAnd")),
        Atomic::Or => (Some(Binary::Or), Some("atomicOr")),
        Atomic::Xor => (Some(Binary::Xor), Some("atomicXor")),
        Atomic::UnsignedMin => (Some(Binary::UnsignedMin), Some("atomicMin")),
        Atomic::UnsignedMax => (Some(Binary::UnsignedMax), Some("atomicMax")),
        Atomic::Min => (Some(Binary::Min), None),
        Atomic::Max => (Some(Binary::Max), None),
        Atomic::Exchange => (None, Some("atomicExchange")),
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn atomic_load(&mut self, region: RegionId, index: Value) -> Value {
        let ty = if let Element::Atomic(ty) = self.memory.elements[region] { ty } else { Type::I32 };
        self.out.unpacked(ty, |out, ty| out.observe(ty, Form::CallOn("atomicLoad", region), &[index]))
    }

    pub(super) fn atomic(&mut self, value: Value, spot: Spot) -> Result<Value> {
        let function = &self.kernel.function;
        let element = self.memory.elements[spot.region];
        let (ty, bytes) = match *function.op(value) {
            Op::Atomic { value, .. } => (function.type_of(value), function.type_of(value).size()),
            Op::AtomicLoad { bytes, .. } | Op::CompareExchange { bytes, .. } => (function.type_of(value), bytes.into()),
            _ => (Type::I32, 4),
        };
        let is_torn = matches!(element, Element::Atomic(_)) && bytes > element.bytes();
        match *function.op(value) {
            Op::Atomic { op: op @ (Atomic::Add | Atomic::And | Atomic::Or | Atomic::Xor), value: operand, .. }
                if is_torn && ty == Type::I64 && !self.is_used[value] =>
            {
                let operand = self.scalar(operand);
                Ok(self.update_by_halves(op, spot, operand))
            }
            _ if is_torn => self.refuse(
                function.values[value].place,
                "this adapter has no 64-bit atomics, and only an integer add, and, or or xor whose result is \
                 unused can do without them",
            ),
            Op::Atomic { op, value: operand, .. } => {
                let operand = self.scalar(operand);
                Ok(self.read_modify_write(op, ty, spot, operand))
            }
            Op::CompareExchange { expected, value, .. } => {
                let [expected, value] = [expected, value].map(|operand| {
                    let operand = self.scalar(operand);
                    if bytes == 2 { self.out.with(operand, Binary::And, 0xffff) } else { operand }
                });
                Ok(self.update(spot, bytes, &mut |this, old| {
                    let matches = this.out.compare(Compare::Equal, old, expected);
                    this.out.select(matches, value, old)
                }))
            }
            _ => Ok(self.load(spot, ty, bytes)),
        }
    }

    fn read_modify_write(&mut self, op: Atomic, ty: Type, spot: Spot, operand: Value) -> Value {
        let (binary, native) = spelling(op);
        if let Some(native) = native.filter(|_| self.memory.elements[spot.region] == Element::Atomic(ty)) {
            let (index, _) = self.locate(spot);
            let operands = [index, self.out.packed(operand)];
            let old = self.out.unpacked(ty, |out, ty| out.effect(ty, Form::CallOn(native, spot.region), &operands));
            self.wait_if_fenced(spot.region, index, old);
            return old;
        }
        let typed =
            |this: &mut Self, bits| if ty == Type::F64 { this.double_of(bits) } else { this.out.bitcast(bits, ty) };
        let at_risk = self.kernel.accuracy == Accuracy::Exact;
        let old = self.update(spot, ty.size(), &mut |this, bits| {
            let old = typed(this, bits);
            let new = match binary {
                Some(_) if this.is_soft(ty) => this.out.call(Type::I64, "soft_add", &[old, operand]),
                Some(op) => this.binary(op, old, operand, at_risk),
                None => operand,
            };
            if ty == Type::F64 { this.double_bits(new) } else { this.out.bitcast(new, this.out.type_of(bits)) }
        });
        typed(self, old)
    }

    /// WGSL has no fence between workgroups. So a write that one may order is an atomic operation, and the thread
    /// waits for its result `old`, which only comes once every workgroup can see the write. It waits by branching on
    /// the result, in a way that is never taken and that no compiler can see through.
    pub(super) fn wait_if_fenced(&mut self, region: RegionId, index: Value, old: Value) {
        if !self.memory.layout.regions[region].is_fenced() {
            return;
        }
        let low = self.out.low(old);
        let bits = self.out.bitcast(low, Type::I32);
        let zero = self.parameter(Word::Zero);
        let nothing = self.out.binary(Binary::And, bits, zero);
        let is_nothing = self.out.equals(nothing, 0);
        let condition = self.out.not(is_nothing);
        self.out.open();
        let operands = [index, self.out.packed(old)];
        self.out.effect(Type::Void, Form::CallOn("atomicStore", region), &operands);
        let then = self.out.close();
        self.out.push(Statement::If { condition, then, otherwise: Vec::new() });
    }

    /// Whoever makes the low word wrap adds the carry, so the total is exact once all have run.
    fn update_by_halves(&mut self, op: Atomic, spot: Spot, operand: Value) -> Value {
        let low = self.out.low(operand);
        let mut high = self.out.high(operand);
        let old = self.read_modify_write(op, Type::I32, spot, low);
        if op == Atomic::Add {
            let sum = self.out.binary(Binary::Add, old, low);
            let wrapped = self.out.compare(Compare::UnsignedLess, sum, low);
            let carry = self.out.extend(wrapped, Type::I32);
            high = self.out.binary(Binary::Add, high, carry);
        }
        self.read_modify_write(op, Type::I32, spot.after(4), high);
        operand
    }

    /// Replaces the `bytes` at `spot` at once, and gives what they held, as an integer.
    pub(super) fn update(&mut self, spot: Spot, bytes: u32, change: Change<'_, 'a>) -> Value {
        let is_private = self.memory.layout.regions[spot.region].home == Home::Function;
        if is_private && bytes >= 4 {
            let old = self.load(spot, if bytes == 8 { Type::I64 } else { Type::I32 }, bytes);
            let new = change(self, old);
            let words = if bytes == 8 { vec![self.out.low(new), self.out.high(new)] } else { vec![new] };
            self.store_words(spot, &words, bytes);
            return old;
        }
        let (index, within) = self.locate(spot);
        let mut changed = |this: &mut Self, whole: Value| {
            let old = this.field(whole, within, bytes);
            let new = change(this, old);
            if whole == old {
                return new;
            }
            let difference = this.out.binary(Binary::Xor, old, new);
            let difference = this.out.extend(difference, this.out.type_of(whole));
            let shift = this.out.with(within, Binary::Mul, 8);
            let difference = this.out.shift_within(Binary::ShiftLeft, difference, shift);
            this.out.binary(Binary::Xor, whole, difference)
        };
        let whole = if is_private {
            let old = self.out.observe(Type::I32, Form::Element(spot.region), &[index]);
            let new = changed(self, old);
            self.out.effect(Type::Void, Form::Assign(spot.region), &[index, new]);
            old
        } else {
            self.retry(spot.region, index, &mut changed)
        };
        self.changed(spot.region);
        self.field(whole, within, bytes)
    }

    /// Changes an element by compare-and-exchange, and gives what it held. It never fails spuriously.
    fn retry(&mut self, region: RegionId, index: Value, change: Change<'_, 'a>) -> Value {
        let first = self.atomic_load(region, index);
        let ty = self.out.type_of(first);
        let seen = self.out.variable(ty);
        let done = self.out.label();
        self.out.set(seen, first);
        self.out.open();
        let old = self.out.get(seen);
        let new = change(self, old);
        // A change that leaves the same bits took effect when they were read.
        let is_idle = self.out.compare(Compare::Equal, old, new);
        self.out.exit_if(is_idle, done);
        let operands = [index, self.out.packed(old), self.out.packed(new)];
        let outcome = self.out.effect(INFERRED, Form::CallOn("atomicCompareExchangeWeak", region), &operands);
        let exchanged = self.out.pure(Type::Bool, Form::Member("exchanged"), &[outcome]);
        self.out.exit_if(exchanged, done);
        let found = self.out.unpacked(ty, |out, ty| out.pure(ty, Form::Member("old_value"), &[outcome]));
        self.out.set(seen, found);
        self.out.close_loop(done);
        self.out.get(seen)
    }
}

//! Loads and stores, as accesses to the elements of arrays.

use crate::report::NO_DYNAMIC_SHARED;
use gpu_core::Result;
use gpu_lang::analysis::Root;
use gpu_lang::ir::{Binary, Object, Op, Space, Statement, Type, Value};

use super::pointer::Offset;
use super::{Lowered, Lowering};
use crate::Word;
use crate::code::{Form, INFERRED};
use crate::memory::Base;
use crate::memory::{Alignment, Element, Home, RegionId, Target};
use crate::pointer::ORIGIN;

/// A place in one array.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub region: RegionId,
    offset: Offset,
    alignment: Alignment,
}

impl Spot {
    pub fn after(self, bytes: u32) -> Self {
        Self { offset: self.offset.plus(bytes.into()), alignment: self.alignment.after(bytes), ..self }
    }
}

impl Lowering<'_> {
    /// Lowers an operation that has an address.
    pub(super) fn access(&mut self, value: Value) -> Result<Lowered> {
        let function = &self.kernel.function;
        let op = function.op(value);
        let ty = function.type_of(value);
        let Some(&first) = self.memory.merges.group(&value).first() else { return Ok(Lowered::Nothing) };
        let Some(address) = function.op(first).address() else { return Ok(Lowered::Nothing) };
        if self.kernel.variant.dynamic_shared == 0 && self.is_in_dynamic_shared(address) {
            self.fail(function.values[value].place, NO_DYNAMIC_SHARED);
        }
        let pointer = self.pointer(address);
        let mut targets = self.memory.layout.targets(value).to_vec();
        if let Some(tag) = self.out.known(pointer.tag) {
            targets.retain(|target| target.base == Base::Heap || u64::from(target.tag) == tag);
        }
        if let (Op::Load { .. }, Type::Ptr, [target], None) = (op, ty, &targets[..], pointer.offset.units)
            && let Home::Argument(argument) = self.memory.layout.regions[target.region].home
            && self.kernel.params[argument as usize].pointers.contains(&(pointer.offset.bytes as u32))
        {
            return Ok(Lowered::Pointer(self.start_of(Root::Buffer { argument, offset: pointer.offset.bytes as u32 })));
        }
        if matches!(op, Op::UniformLoad(_)) {
            self.order_buffers(value);
        }
        let alignment = self.memory.merges.alignment(first);
        let held = if ty == Type::Ptr { Type::I64 } else { self.computed(ty) };
        let run = |this: &mut Self, target: &Target| {
            let offset = match target.base {
                Base::Heap => this.offset_in_heap(pointer),
                base => this.rebase(pointer.offset, base),
            };
            this.access_at(value, Spot { region: target.region, offset, alignment })
        };
        let result = match &targets[..] {
            [] => self.out.constant(held, 0),
            [target] if target.base != Base::Heap => run(self, target)?,
            _ => {
                let result = self.out.variable(if held == Type::Void { Type::I32 } else { held });
                self.fail_if_stray(pointer, &targets, function.values[value].place);
                for target in &targets {
                    let condition = self.leads_to(pointer, target);
                    self.out.open();
                    let loaded = run(self, target)?;
                    if held != Type::Void {
                        self.out.set(result, loaded);
                    }
                    let then = self.out.close();
                    self.out.push(Statement::If { condition, then, otherwise: Vec::new() });
                }
                self.out.get(result)
            }
        };
        Ok(if ty == Type::Ptr { Lowered::Pointer(self.pointer_of(result)) } else { Lowered::Scalar(result) })
    }

    fn is_in_dynamic_shared(&self, address: Value) -> bool {
        let is_dynamic = |root: &Root| match *root {
            Root::Object(Object::Global(id)) => self.kernel.module.globals[id].space == Space::DynamicShared,
            _ => false,
        };
        let roots = self.kernel.roots.roots(address);
        !roots.is_empty() && roots.iter().all(is_dynamic)
    }

    fn access_at(&mut self, value: Value, spot: Spot) -> Result<Value> {
        let ty = self.kernel.function.type_of(value);
        Ok(match *self.kernel.function.op(value) {
            Op::Load { access, .. } => {
                if access.volatile {
                    self.changed(spot.region);
                }
                self.load(spot, ty, access.bytes.into())
            }
            Op::Store { .. } => {
                self.store(spot, self.memory.merges.group(&value));
                self.out.word(0)
            }
            Op::UniformLoad(_) => {
                self.forget_memory();
                let (index, _) = self.locate(spot);
                self.out.effect(Type::I32, Form::CallOn("workgroupUniformLoad", spot.region), &[index])
            }
            _ => self.atomic(value, spot)?,
        })
    }

    pub(super) fn changed(&mut self, region: RegionId) {
        self.clock += 1;
        self.versions[region] = self.clock;
    }

    /// The index of the element with `spot` in it, and the byte that it starts at there.
    pub(super) fn locate(&mut self, Spot { region, offset, alignment }: Spot) -> (Value, Value) {
        let size = self.memory.elements[region].bytes();
        let shift = size.ilog2();
        let (mut index, within) = if offset.shift >= shift {
            (self.index(offset, shift), self.out.word(offset.bytes as u32 % size))
        } else if alignment.unit >= size {
            let within = alignment.position % size;
            (self.index(offset.plus(-i64::from(within)), shift), self.out.word(within))
        } else {
            let bytes = self.index(offset, 0);
            (self.index(offset, shift), self.out.with(bytes, Binary::And, size - 1))
        };
        // WGSL rejects a constant index that is out of range, even where it never runs.
        let region = &self.memory.layout.regions[region];
        let last =
            if region.home.is_buffer() { (u32::MAX - ORIGIN) / size } else { region.bytes.saturating_sub(1) / size };
        if self.out.known(index).is_some_and(|index| index > last.into()) {
            index = self.out.word(last);
        }
        (index, within)
    }

    /// A value of the IR's type `ty`, but the bits of a pointer.
    pub(super) fn load(&mut self, spot: Spot, ty: Type, bytes: u32) -> Value {
        let bits = match (self.memory.elements[spot.region], bytes) {
            (Element::Atomic(Type::I64), _) => {
                let (index, within) = self.locate(spot);
                let element = self.atomic_load(spot.region, index);
                self.field(element, within, bytes)
            }
            (_, 8) => {
                let [low, high] = [0, 4].map(|at| self.load(spot.after(at), Type::I32, 4));
                self.out.join(low, high)
            }
            (Element::Short, 4) => {
                let [low, high] = [0, 2].map(|at| self.load(spot.after(at), Type::I32, 2));
                let high = self.out.with(high, Binary::ShiftLeft, 16);
                self.out.binary(Binary::Or, low, high)
            }
            _ => {
                let (word, within) = self.load_word(spot);
                self.field(word, within, bytes)
            }
        };
        match ty {
            Type::F64 => self.double_of(bits),
            Type::Ptr => bits,
            _ => self.out.bitcast(bits, ty),
        }
    }

    /// The `bytes` of an integer that start at its byte `within`. All of a value may have any type.
    pub(super) fn field(&mut self, whole: Value, within: Value, bytes: u32) -> Value {
        if bytes == self.out.type_of(whole).size() {
            return whole;
        }
        let shift = self.out.with(within, Binary::Mul, 8);
        let shifted = self.out.shift_within(Binary::UnsignedShiftRight, whole, shift);
        let low = self.out.low(shifted);
        self.out.with(low, Binary::And, u32::MAX >> (32 - 8 * bytes))
    }

    /// The word, or the `u16`, with `spot` in it, and the byte that it starts at there.
    fn load_word(&mut self, spot: Spot) -> (Value, Value) {
        let region = &self.memory.layout.regions[spot.region];
        if let (Home::Argument(param), None) = (region.home, spot.offset.units) {
            let at = spot.offset.bytes as u32;
            return (self.argument_word(param, at & !3), self.out.word(at % 4));
        }
        let version = if region.written { self.versions[spot.region].max(self.everything_changed) } else { 0 };
        let (index, within) = self.locate(spot);
        let form = Form::Element(spot.region);
        let lane = self.out.with(within, Binary::UnsignedShiftRight, 2);
        let mut word = match (self.memory.elements[spot.region], self.out.known(lane)) {
            (Element::Atomic(_), _) => self.atomic_load(spot.region, index),
            (Element::Short, _) => {
                let short = self.out.read(INFERRED, form, &[index], version);
                self.out.call(Type::I32, "u32", &[short])
            }
            (Element::Plain(ty, 1), _) => self.out.read(ty, form, &[index], version),
            (Element::Plain(ty, _), None) => self.out.read(ty, form, &[index, lane], version),
            (Element::Plain(ty, _), Some(lane)) => {
                let vector = self.out.read(INFERRED, form, &[index], version);
                self.out.pure(ty, Form::Member(["x", "y", "z", "w"][lane as usize]), &[vector])
            }
        };
        // The parameter block holds the host's bits of a struct's pointers, which mean nothing here.
        if let Home::Argument(param) = region.home {
            let position = self.index(spot.offset, 2);
            for at in self.kernel.params[param as usize].pointers.iter().flat_map(|&at| [at, at + 4]) {
                let is_there = self.out.equals(position, at / 4);
                let half = self.argument_word(param, at);
                word = self.out.select(is_there, half, word);
            }
        }
        (word, self.out.with(within, Binary::And, 3))
    }

    fn argument_word(&mut self, param: u32, at: u32) -> Value {
        let declared = &self.kernel.params[param as usize];
        if let Some(&offset) = declared.pointers.iter().find(|&&start| (start..start + 8).contains(&at)) {
            let pointer = self.start_of(Root::Buffer { argument: param, offset });
            let bits = self.pointer_bits(pointer);
            return if at == offset { self.out.low(bits) } else { pointer.tag };
        }
        self.parameter(Word::of_argument(param, declared.size, at))
    }

    /// Carries out `stores`, which follow one another from `spot` on.
    fn store(&mut self, spot: Spot, stores: &[Value]) {
        let mut words = Vec::<Value>::new();
        let mut size = 0;
        for &store in stores {
            let Op::Store { value, access, .. } = *self.kernel.function.op(store) else { continue };
            let mut data = self.scalar(value);
            let bytes = u32::from(access.bytes);
            if self.kernel.function.type_of(value) == Type::F64 {
                data = self.double_bits(data);
            }
            match bytes {
                8 => words.extend([self.out.low(data), self.out.high(data)]),
                4 => words.push(data),
                _ => {
                    let part = self.out.with(data, Binary::And, (1 << (8 * bytes)) - 1);
                    let mut part = self.out.with(part, Binary::ShiftLeft, 8 * (size % 4));
                    if let Some(before) = words.pop_if(|_| size % 4 != 0) {
                        part = self.out.binary(Binary::Or, before, part);
                    }
                    words.push(part);
                }
            }
            size += bytes;
        }
        self.store_words(spot, &words, size);
    }

    /// Stores the first `size` bytes of `words`, whose other bits are zero.
    pub(super) fn store_words(&mut self, spot: Spot, words: &[Value], size: u32) {
        let element = self.memory.elements[spot.region];
        if size < element.bytes() {
            let part = self.out.bitcast(words[0], Type::I32);
            self.update(spot, size, &mut |_, _| part);
            return;
        }
        for at in (0..size).step_by(element.bytes() as usize) {
            let words = &words[at as usize / 4..];
            let data = match element {
                Element::Plain(ty, 1) | Element::Atomic(ty @ (Type::I32 | Type::F32)) => self.out.bitcast(words[0], ty),
                Element::Plain(ty, lanes) => {
                    let parts: Vec<Value> =
                        words[..lanes as usize].iter().map(|word| self.out.bitcast(*word, ty)).collect();
                    self.out.call(INFERRED, if lanes == 2 { "vec2" } else { "vec4" }, &parts)
                }
                Element::Atomic(_) => {
                    let [low, high] = [0, 1].map(|half| self.out.bitcast(words[half], Type::I32));
                    let whole = self.out.join(low, high);
                    self.out.packed(whole)
                }
                Element::Short => {
                    let word = self.out.bitcast(words[0], Type::I32);
                    let within = self.out.word(at % 4);
                    let half = self.field(word, within, 2);
                    self.out.call(INFERRED, "u16", &[half])
                }
            };
            let (index, _) = self.locate(spot.after(at));
            match element {
                Element::Atomic(ty) if self.memory.layout.regions[spot.region].is_fenced() => {
                    let exchange = Form::CallOn("atomicExchange", spot.region);
                    let old = self.out.unpacked(ty, |out, ty| out.effect(ty, exchange, &[index, data]));
                    self.wait_if_fenced(spot.region, index, old);
                }
                Element::Atomic(_) => {
                    _ = self.out.effect(Type::Void, Form::CallOn("atomicStore", spot.region), &[index, data])
                }
                _ => _ = self.out.effect(Type::Void, Form::Assign(spot.region), &[index, data]),
            }
        }
        self.changed(spot.region);
    }
}

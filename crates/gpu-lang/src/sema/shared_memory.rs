//! What needs all of a block's shared memory in view: its addresses as small numbers, and words that start as zeros.
//!
//! The IR keeps each shared variable apart, so the numbers are made up. A conversion tests each variable in turn.

use super::Sema;
use crate::ir::{Binary, Compare, Function, GlobalId, Object, Op, Position, Space, Type, Unary, Value};

/// Each variable's number is a multiple of this, as swizzles take for granted. Zero is left for "not shared".
const ALIGNMENT: u32 = 1024;
/// The most dynamic shared memory that a launch can give.
const MOST_DYNAMIC_BYTES: u32 = 256 << 10;
/// Two for each named barrier.
const BARRIER_WORDS: u32 = 32;

/// A shared variable, the number of its first byte, and its size.
struct Numbered {
    global: GlobalId,
    start: u32,
    bytes: u32,
}

impl Sema<'_> {
    /// The user's shared variables in the order of their numbers. The dynamic one is last.
    fn numbered_variables(&self) -> Vec<Numbered> {
        let mut next = ALIGNMENT;
        let number = |global: GlobalId| {
            let is_dynamic = self.globals[global].space == Space::DynamicShared;
            let bytes = if is_dynamic { MOST_DYNAMIC_BYTES } else { self.globals[global].size };
            let start = next;
            next = start.saturating_add((bytes + 1).next_multiple_of(ALIGNMENT));
            Numbered { global, start, bytes }
        };
        self.shared_variables.iter().copied().chain(self.dynamic_shared).map(number).collect()
    }

    pub(super) fn shared_number(&mut self, pointer: Value) -> Value {
        let variables = self.numbered_variables();
        let code = &mut self.frame.code;
        let bits = code.unary(Unary::Bitcast, Type::I64, pointer);
        let mut number = code.word(0);
        // The end of one variable may be the start of another, which then wins by coming later.
        for test in [Compare::Equal, Compare::UnsignedLess] {
            for variable in variables.iter().rev() {
                let base = code.emit(Type::Ptr, Op::AddressOf(Object::Global(variable.global)));
                let base = code.unary(Unary::Bitcast, Type::I64, base);
                let distance = code.binary(Binary::Sub, bits, base);
                let bytes = code.constant(Type::I64, variable.bytes.into());
                let is_within = code.compare(test, distance, bytes);
                let offset = code.unary(Unary::Truncate, Type::I32, distance);
                let start = code.word(variable.start);
                let own = code.binary(Binary::Add, start, offset);
                number = code.select(is_within, own, number);
            }
        }
        number
    }

    pub(super) fn shared_pointer(&mut self, number: Value) -> Value {
        let variables = self.numbered_variables();
        let code = &mut self.frame.code;
        let mut pointer = None;
        for variable in variables {
            let start = code.word(variable.start);
            let base = code.emit(Type::Ptr, Op::AddressOf(Object::Global(variable.global)));
            let index = code.binary(Binary::Sub, number, start);
            let own = code.emit(Type::Ptr, Op::Element { base, index, stride: 1, signed: true });
            let is_reached = code.compare(Compare::UnsignedLessEqual, start, number);
            pointer = Some(pointer.map_or(own, |earlier| code.select(is_reached, own, earlier)));
        }
        pointer.unwrap_or_else(|| code.constant(Type::Ptr, 0))
    }

    /// The address of the words that the named barriers count in.
    pub(super) fn barrier_words(&mut self) -> Value {
        let global = self.barrier_words.unwrap_or_else(|| self.new_global("named barriers", Space::Shared, 4));
        self.globals[global].size = 4 * BARRIER_WORDS;
        self.barrier_words = Some(global);
        self.address_of(Object::Global(global), 4).address
    }

    /// Has a kernel's first thread clear those words before the block starts, if the module has them.
    pub(super) fn clear_barrier_words(&self, kernel: &mut Function) {
        let Some(global) = self.barrier_words else { return };
        kernel.rebuild(|code, body| {
            let [x, y, z] = [0, 1, 2].map(|axis| code.emit(Type::I32, Op::Position(Position::ThreadIdx, axis)));
            let any_axis = [y, z].into_iter().fold(x, |any, index| code.binary(Binary::Or, any, index));
            let zero = code.word(0);
            let is_first = code.compare(Compare::Equal, any_axis, zero);
            code.when(is_first, |code| {
                let words = code.emit(Type::Ptr, Op::AddressOf(Object::Global(global)));
                for index in 0..BARRIER_WORDS {
                    let word = code.offset(words, (4 * index).into());
                    code.store(word, zero);
                }
            });
            code.effect(Op::Barrier);
            code.function.body.extend(body);
        });
    }
}

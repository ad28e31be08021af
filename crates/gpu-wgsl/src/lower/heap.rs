//! Pointers that are the host's own addresses, in a kernel that stores them or follows stored ones.
//!
//! Such a pointer's tag names a buffer. The buffers lie in a few windows, the heap, and each access looks up which.

use gpu_lang::Place;
use gpu_lang::ir::{Binary, Statement, Type, Value};

use super::Lowering;
use super::pointer::{Offset, Pointer};
use crate::memory::{Base, Target};
use crate::pointer::NO_WINDOW;
use crate::report::STRAY_POINTER;
use crate::shader::Word;
use crate::variant::Origin;

impl Lowering<'_> {
    /// The address that a launch has at `origin`.
    pub(super) fn address_at(&mut self, origin: Origin) -> Pointer {
        match origin {
            Origin::Argument { param, offset } => {
                let [low, high] =
                    [offset, offset + 4].map(|offset| self.parameter(Word::Argument { param, offset, bytes: 4 }));
                let bits = self.out.join(low, high);
                self.pointer_of(bits)
            }
            Origin::Module(segment) => {
                Pointer { tag: self.parameter(Word::SegmentTag(segment)), offset: Offset::fixed(0) }
            }
        }
    }

    fn place_in_heap(&mut self, pointer: Pointer) -> Value {
        self.out.call(Type::I32, "heap_place", &[pointer.tag])
    }

    fn window_in_heap(&mut self, pointer: Pointer) -> Value {
        let place = self.place_in_heap(pointer);
        self.out.with(place, Binary::And, NO_WINDOW)
    }

    /// Where `pointer` points in its window.
    pub(super) fn offset_in_heap(&mut self, pointer: Pointer) -> Offset {
        let place = self.place_in_heap(pointer);
        let pages = self.out.with(place, Binary::UnsignedShiftRight, NO_WINDOW.count_ones());
        self.step(pointer.offset, pages, i64::from(NO_WINDOW) + 1)
    }

    /// Whether an access through `pointer` touches `target`.
    pub(super) fn leads_to(&mut self, pointer: Pointer, target: &Target) -> Value {
        let tag = if target.base == Base::Heap { self.window_in_heap(pointer) } else { pointer.tag };
        self.out.equals(tag, target.tag)
    }

    /// Fails the launch if an address leads to none of `targets`, as a null or a stale one does.
    pub(super) fn fail_if_stray(&mut self, pointer: Pointer, targets: &[Target], place: Place) {
        if !targets.iter().any(|target| target.base == Base::Heap) {
            return;
        }
        let window = self.window_in_heap(pointer);
        let mut condition = self.out.equals(window, NO_WINDOW);
        for target in targets.iter().filter(|target| target.base != Base::Heap) {
            let is_there = self.leads_to(pointer, target);
            let is_elsewhere = self.out.not(is_there);
            condition = self.out.binary(Binary::And, condition, is_elsewhere);
        }
        self.out.open();
        self.fail(place, STRAY_POINTER);
        let then = self.out.close();
        self.out.push(Statement::If { condition, then, otherwise: Vec::new() });
    }
}

//! Lays classes out by the Itanium C++ ABI for x86-64 Linux, which nvcc follows for device code.
//!
//! Where g++ alone departs from the ABI, this does not follow it.

use std::ops::Range;

use super::frame::BitField;
use super::types::{Kind, Ty};
use super::{ClassId, Sema};
use crate::syntax::Outcome;

const POINTER_BYTES: u32 = 8;

/// How far the layout of a class has come.
#[derive(Debug, Clone, Default)]
pub(super) struct Layout {
    /// The bits up to the end of its last member that holds data: the ABI's `dsize`.
    data_bits: u64,
    /// The bytes up to the end of its last part, which may be an empty one.
    extent: u64,
    /// Whether it starts with a pointer to a table of virtual functions.
    pub is_dynamic: bool,
    /// Whether C could not have declared it. Then other members may lie in its tail padding.
    pub lends_padding: bool,
    /// Whether one of its own fields has `[[no_unique_address]]`.
    pub has_overlapping_field: bool,
    /// Whether one of its own fields is packed, or is a bit-field.
    pub is_tight: bool,
    /// Its bases and fields that are or hold objects of empty classes, each with its offset.
    with_empty_parts: Vec<(Ty, u64)>,
}

impl Layout {
    pub fn is_empty(&self) -> bool {
        self.data_bits == 0
    }

    /// The bytes that the class needs, before they are rounded up to its alignment.
    pub fn bytes(&self) -> u64 {
        self.data_bits.div_ceil(8).max(self.extent)
    }
}

/// What a declaration says of a member's alignment.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Alignment {
    /// From `alignas` or `__attribute__((aligned))`.
    pub requested: Option<u32>,
    /// From `__attribute__((packed))`.
    pub is_packed: bool,
    /// From `#pragma pack`, which overrules the others.
    pub limit: Option<u32>,
}

impl Alignment {
    pub fn of(self, natural: u32) -> u32 {
        let own = if self.is_packed { 1 } else { natural };
        own.max(self.requested.unwrap_or(1)).min(self.limit.unwrap_or(u32::MAX))
    }
}

impl Sema<'_> {
    /// Starts a class with its own pointer to a table.
    pub(super) fn place_table_pointer(&mut self, id: ClassId, alignment: Alignment) {
        let class = &mut self.classes[id];
        class.layout.data_bits = (8 * POINTER_BYTES).into();
        class.align = alignment.of(POINTER_BYTES);
    }

    /// Makes room for an ordinary field, and returns its offset.
    pub(super) fn place_field(&mut self, class: ClassId, ty: Ty, align: u32) -> Outcome<u32> {
        let size = u64::from(self.size_of(ty)?);
        let offset = self.free_offset(class, ty, self.end_of_data(class), align)?;
        self.occupy(class, ty, offset, size, size, align);
        Ok(offset as u32)
    }

    /// Makes room for a base, or for a field with `[[no_unique_address]]`. These take only the bytes that they use.
    pub(super) fn place_overlapping(&mut self, class: ClassId, part: ClassId, align: u32) -> Outcome<u32> {
        let ty = self.classes[part].ty;
        let size = u64::from(self.size_of(ty)?);
        let layout = &self.classes[part].layout;
        let used = if layout.lends_padding { layout.bytes() } else { size };
        if !layout.is_empty() {
            let offset = self.free_offset(class, ty, self.end_of_data(class), align)?;
            self.occupy(class, ty, offset, used, used, align);
            return Ok(offset as u32);
        }
        let start = if self.collides(class, ty, 0)? { self.end_of_data(class) } else { 0 };
        let offset = self.free_offset(class, ty, start, align)?;
        self.occupy(class, ty, offset, 0, size, align);
        Ok(offset as u32)
    }

    /// Makes room for `width` bits of an integer with `size` bytes, and returns its offset and its place there.
    pub(super) fn place_bit_field(
        &mut self,
        id: ClassId,
        size: u32,
        width: u32,
        is_named: bool,
        alignment: Alignment,
    ) -> (u32, BitField) {
        let class = &mut self.classes[id];
        let unit = 8 * u64::from(size);
        let is_packed = alignment.is_packed || alignment.limit.is_some();
        let mut start = if class.is_union { 0 } else { class.layout.data_bits };
        if alignment.requested.is_some() {
            start = start.next_multiple_of(8 * u64::from(alignment.of(1)));
        }
        if width == 0 || (!is_packed && start % unit + u64::from(width) > unit) {
            start = start.next_multiple_of(unit);
        }
        class.layout.data_bits = class.layout.data_bits.max(start + u64::from(width));
        if is_named {
            // Under the pragma, g++ disregards the attribute here.
            let is_packed = alignment.is_packed && alignment.limit.is_none();
            class.align = class.align.max(Alignment { is_packed, ..alignment }.of(size));
        }
        // The integer that holds a packed field might reach past the end of the class.
        let unit = if is_packed { 8 } else { unit };
        let shift = start % unit;
        (((start - shift) / 8) as u32, BitField { shift: shift as u32, width, is_packed })
    }

    fn end_of_data(&self, class: ClassId) -> u64 {
        let class = &self.classes[class];
        if class.is_union { 0 } else { class.layout.data_bits.div_ceil(8) }
    }

    fn occupy(&mut self, id: ClassId, ty: Ty, offset: u64, data_bytes: u64, bytes: u64, align: u32) {
        let has_empty_parts = self.has_empty_parts(ty);
        let class = &mut self.classes[id];
        class.align = class.align.max(align);
        // An array of no elements still ends the data that is before it.
        if data_bytes > 0 || bytes == 0 {
            class.layout.data_bits = class.layout.data_bits.max(8 * (offset + data_bytes));
        }
        class.layout.extent = class.layout.extent.max(offset + bytes);
        if has_empty_parts {
            class.layout.with_empty_parts.push((ty, offset));
        }
    }

    /// The first aligned offset from `start` on at which a part collides with no other.
    fn free_offset(&mut self, class: ClassId, ty: Ty, start: u64, align: u32) -> Outcome<u64> {
        let mut offset = start.next_multiple_of(align.into());
        while self.collides(class, ty, offset)? {
            offset += u64::from(align);
        }
        Ok(offset)
    }

    /// Whether a part at `offset` would give two objects of one class the same address. Only empty ones can have it.
    fn collides(&mut self, class: ClassId, ty: Ty, offset: u64) -> Outcome<bool> {
        let end = self.classes[class].layout.bytes();
        if self.classes[class].is_union || offset >= end || !self.has_empty_parts(ty) {
            return Ok(false);
        }
        let mut new = Vec::new();
        self.find_empty_objects(ty, offset, &(offset..end), &mut new)?;
        let Some(last) = new.iter().map(|&(_, offset)| offset).max() else { return Ok(false) };
        let mut old = Vec::new();
        for (part, at) in self.classes[class].layout.with_empty_parts.clone() {
            self.find_empty_objects(part, at, &(offset..last + 1), &mut old)?;
        }
        Ok(new.iter().any(|object| old.contains(object)))
    }

    fn has_empty_parts(&self, ty: Ty) -> bool {
        let layout = self.class_of(self.innermost(ty)).map(|class| &self.classes[class].layout);
        layout.is_some_and(|layout| layout.is_empty() || !layout.with_empty_parts.is_empty())
    }

    /// Adds the objects of empty classes that start `within` some bytes, of an object that is at `offset`.
    fn find_empty_objects(
        &mut self,
        ty: Ty,
        offset: u64,
        within: &Range<u64>,
        found: &mut Vec<(ClassId, u64)>,
    ) -> Outcome<()> {
        if offset >= within.end || offset + u64::from(self.size_of(ty)?) <= within.start {
            return Ok(());
        }
        let parts = match self.kind(ty) {
            Kind::Array(element, Some(length)) => {
                let stride = u64::from(self.size_of(element)?).max(1);
                let first = within.start.saturating_sub(offset) / stride;
                let end = (within.end - offset).div_ceil(stride).min(length.into());
                self.spend((end - first) as usize)?;
                (first..end).map(|index| (element, index * stride)).collect()
            }
            Kind::Class(class) => {
                let layout = &self.classes[class].layout;
                if layout.is_empty() && within.contains(&offset) {
                    found.push((class, offset));
                }
                layout.with_empty_parts.clone()
            }
            _ => Vec::new(),
        };
        for (part, at) in parts {
            self.nested(|sema| sema.find_empty_objects(part, offset + at, within, found))?;
        }
        Ok(())
    }
}

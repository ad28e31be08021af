//! Where a program's variables lie in its two buffers.

use gpu_core::{Error, Result};
use gpu_lang::ir::{Global, GlobalId, List, Module, Space};
use serde::{Deserialize, Serialize};

use crate::Segment;
use crate::pointer::{IMMUTABLE_TAG, ORIGIN};

/// The most bytes in a segment.
const MAX_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Segments {
    /// Where each global starts in its segment.
    pub offsets: List<GlobalId, u32>,
    pub sizes: [u32; 2],
}

pub(crate) fn segment_of(global: &Global) -> Option<Segment> {
    match global.space {
        Space::Device => Some(Segment::Variables),
        Space::Constant | Space::Immutable => Some(Segment::Constants),
        Space::Shared | Space::DynamicShared => None,
    }
}

impl Segments {
    pub fn new(module: &Module) -> Result<Self> {
        let mut layout = Self { offsets: module.globals.table(0), sizes: [0; 2] };
        for (id, global) in module.globals.iter() {
            let Some(segment) = segment_of(global) else { continue };
            let start = u64::from(layout.sizes[segment as usize]).next_multiple_of(global.align.max(16).into());
            let end = (start + u64::from(global.size.max(1))).next_multiple_of(16);
            if end > MAX_BYTES {
                let name = &global.name;
                return Err(Error::InvalidInput(format!(
                    "with `{name}`, the module's variables are past WebGPU's 1 GiB"
                )));
            }
            (layout.offsets[id], layout.sizes[segment as usize]) = (start as u32, end as u32);
        }
        Ok(layout)
    }

    pub fn image(&self, module: &Module, segment: Segment, address_of: impl Fn(Segment) -> u64) -> Vec<u8> {
        let mut image = vec![0; self.sizes[segment as usize] as usize];
        for (id, global) in module.globals.iter().filter(|(_, global)| segment_of(global) == Some(segment)) {
            let bytes = &mut image[self.offsets[id] as usize..];
            bytes[..global.initial.len()].copy_from_slice(&global.initial);
            for pointer in &global.pointers {
                let target = &module.globals[pointer.target];
                let start = match segment_of(target) {
                    Some(home) if target.space != Space::Immutable => address_of(home),
                    _ => u64::from(IMMUTABLE_TAG) << 32 | u64::from(ORIGIN),
                };
                let address = (start + u64::from(self.offsets[pointer.target])).wrapping_add_signed(pointer.offset);
                bytes[pointer.at as usize..][..8].copy_from_slice(&address.to_le_bytes());
            }
        }
        image
    }

    /// The C string at a shader's `address`, if that is in something immutable.
    pub fn string<'m>(&self, module: &'m Module, address: u64) -> Option<&'m [u8]> {
        let offset = (address as u32).checked_sub(ORIGIN).filter(|_| address >> 32 == u64::from(IMMUTABLE_TAG))?;
        let immutable = module.globals.iter().filter(|(_, global)| global.space == Space::Immutable);
        let (id, global) = immutable.take_while(|(id, _)| self.offsets[*id] <= offset).last()?;
        let bytes = global.initial.get((offset - self.offsets[id]) as usize..).unwrap_or_default();
        bytes.split(|&byte| byte == 0).next()
    }
}

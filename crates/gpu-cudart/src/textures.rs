//! Texture and surface objects. A texture has texels of its own, so it is brought up to date before each launch.

use std::collections::BTreeMap;
use std::ffi::c_int;

use gpu::{Addressing, ScalarType, Texture, TextureLayout, TextureOptions};

use crate::copies::{Extent, Rows};
use crate::runtime::{Out, Runtime, call, give};
use crate::status::{Outcome, Status};

/// The `layout` of linear memory.
const LINEAR: c_int = 3;

/// What `gpu_cc/textures.h` makes of a resource and a texture's description.
#[derive(Clone, Copy)]
#[repr(C)]
struct Description {
    rows: Rows,
    /// In texels. An axis that it lacks is 0.
    sizes: [usize; 3],
    /// A `cudaChannelFormatDesc`: the bits of each channel, and their kind.
    bits: [c_int; 4],
    kind: c_int,
    /// 0 for an array, 1 for a layered one, 2 for a cubemap, 3 for linear memory, and 4 for pitched memory.
    layout: c_int,
    addressing: [c_int; 3],
    is_linear: c_int,
    has_normalized_coords: c_int,
    has_normalized_values: c_int,
    border_color: [f32; 4],
    is_surface: c_int,
}

/// By their handles.
#[derive(Default)]
pub(crate) struct Textures(BTreeMap<u64, Object>);

struct Object {
    texture: Texture,
    description: Description,
    /// For an array, which only copies and surfaces write, how many writes its texels have seen.
    seen: Option<u64>,
}

impl Description {
    fn channels(&self) -> usize {
        self.bits.iter().filter(|&&bits| bits > 0).count()
    }

    fn is_array(&self) -> bool {
        self.layout < LINEAR
    }

    fn extent(&self) -> Extent {
        let [width, height, depth] = self.sizes.map(|size| size.max(1));
        Extent { width: width * self.channels() * self.bits[0] as usize / 8, height, depth }
    }

    fn element(&self) -> Outcome<ScalarType> {
        use ScalarType::*;
        Status::INVALID_CHANNELS.unless(self.bits.iter().all(|&bits| bits == 0 || bits == self.bits[0]))?;
        Ok(match (self.kind, self.bits[0]) {
            (0, 8) => I8,
            (0, 16) => I16,
            (0, 32) => I32,
            (1, 8) => U8,
            (1, 16) => U16,
            (1, 32) => U32,
            (2, 16) => F16,
            (2, 32) => F32,
            _ => return Err(Status::INVALID_CHANNELS.into()),
        })
    }

    fn options(&self) -> TextureOptions {
        use Addressing::*;
        let mut options = TextureOptions::default();
        let layouts = [TextureLayout::Plain, TextureLayout::Layered, TextureLayout::Cubemap, TextureLayout::Flat];
        options.layout = layouts.get(self.layout as usize).copied().unwrap_or(TextureLayout::Plain);
        options.has_channels = true;
        // Linear memory is read by index, and CUDA ignores how it was told to sample that.
        if options.layout != TextureLayout::Flat {
            options.is_linear = self.is_linear != 0;
            options.has_normalized_coords = self.has_normalized_coords != 0;
            options.addressing = self.addressing.map(|mode| match [Wrap, Clamp, Mirror, Border][mode as usize % 4] {
                Wrap | Mirror if self.has_normalized_coords == 0 => Clamp,
                other => other,
            });
        }
        options.has_normalized_values = self.has_normalized_values != 0 && self.kind != 2 && self.bits[0] < 32;
        options.border_color = self.border_color;
        options
    }
}

impl Runtime {
    pub(crate) fn refresh_textures(&mut self) -> Outcome {
        for handle in Vec::from_iter(self.textures.0.keys().copied()) {
            let Object { texture, description, seen } = &self.textures.0[&handle];
            let (texture, Description { rows, .. }, extent) = (texture.clone(), *description, description.extent());
            let writes = self.allocations.around(rows.address).map(|(_, allocation)| allocation.writes);
            let is_freed = writes.is_none() && self.host_blocks.is_managed(rows.address).is_none();
            if is_freed || (description.is_array() && *seen == writes) {
                continue;
            }
            // A reference may be bound to more than its memory has, as long as kernels read no further.
            let room = self.allocations.room_at(rows.address).unwrap_or(usize::MAX);
            let span = extent.rows(rows).last().map_or(0, |row| row.end);
            let memory = self.operand(rows.address, span.min(room))?;
            if memory.len() == texture.byte_len() {
                texture.copy_from(&memory)?;
            } else {
                let mut pitched = memory.to_vec()?;
                pitched.resize(span, 0);
                texture.write(&Vec::from_iter(extent.rows(rows).flat_map(|row| &pitched[row]).copied()))?;
            }
            self.textures.0.entry(handle).and_modify(|object| object.seen = writes);
        }
        Ok(())
    }

    /// Gives each array what a kernel may have written through a surface.
    pub(crate) fn collect_surfaces(&mut self) -> Outcome {
        for object in self.textures.0.values_mut().filter(|object| object.description.is_surface != 0) {
            let address = object.description.rows.address;
            if let Some(array) = self.allocations.view(address, object.texture.byte_len(), true)? {
                array.write(&object.texture.to_vec::<u8>()?)?;
                object.seen = self.allocations.around(address).map(|(_, allocation)| allocation.writes);
            }
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_create_texture(handle: Out<'_, u64>, description: &Description) -> Status {
    call(|runtime| {
        let mut description = *description;
        // Linear memory may be bound with no size, which means all that follows.
        if let Some(room) =
            runtime.allocations.room_at(description.rows.address).filter(|_| description.layout == LINEAR)
        {
            let texel_bytes = (description.channels() * description.bits[0] as usize / 8).max(1);
            description.sizes[0] = description.sizes[0].min(room / texel_bytes);
        }
        let mut shape = Vec::from_iter(description.sizes.into_iter().rev().filter(|&size| size > 0));
        shape.push(description.channels());
        let texture = Texture::new(&runtime.gpu()?, description.element()?, &shape, description.options())?;
        let own = if description.is_surface != 0 { texture.surface()?.handle()? } else { texture.handle()? };
        runtime.textures.0.insert(own, Object { texture, description, seen: None });
        give(handle, own)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaDestroyTextureObject(handle: u64) -> Status {
    call(|runtime| Status::INVALID_VALUE.unless(runtime.textures.0.remove(&handle).is_some() || handle == 0))
}

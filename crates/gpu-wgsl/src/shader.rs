//! A translated kernel, and how to launch it.

use crate::variant::Segment;

/// The most workgroups along an axis of a dispatch.
pub const MAX_WORKGROUPS: u32 = 65_535;

/// The name of every shader's entry point.
pub const ENTRY_POINT: &str = "main";

/// WGSL for one [`Variant`](crate::Variant) of a kernel. It needs neither zeroed workgroup memory
/// nor guards on division.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shader {
    /// The WGSL.
    pub text: String,
    /// The invocations of a workgroup, which runs one block.
    pub workgroup_size: [u32; 3],
    /// What group 0 holds at bindings 0, 1 and so on.
    pub bindings: Vec<Binding>,
    /// The parameter block. It is immediate data unless `bindings` has [`Binding::Parameters`].
    pub parameters: Vec<Word>,
    /// Whether it is right only if the driver is told to be [strict](crate::Floats::strict).
    pub strict_floats: bool,
    /// Whether a dispatch's `z` goes on along the grid's `x`, from a first block in the parameters.
    pub(crate) folded: bool,
    /// The most blocks in a dispatch.
    pub(crate) blocks_at_once: u32,
}

/// A buffer that a shader is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant's text describes its fields")]
pub enum Binding {
    /// The parameter block as a uniform buffer. Its size is a multiple of 16.
    Parameters,
    /// The storage of the views with this [`window`](crate::View::window). A window that is never
    /// read or written has no binding.
    Window { window: u32, writable: bool },
    /// Writable storage of any size from 64 bytes for [`Program::read_report`](crate::Program::read_report).
    /// It starts zeroed, and any launches of one program's kernels may add to it.
    Report,
    /// Storage that says where each buffer is in a kernel's [heap](crate::Summary::heap). It is only read.
    Directory,
    /// Writable storage of at least `bytes` that stands in for shared memory. It may hold anything.
    Scratch { bytes: u32 },
}

/// Four little-endian bytes of the parameter block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant's text describes its fields")]
pub enum Word {
    /// `bytes` bytes, 1 to 4, from `offset` in the cell of parameter `param`, zero-extended.
    Argument { param: u32, offset: u32, bytes: u32 },
    /// The byte offset in its window of the view with this index, shifted right.
    ViewOffset { view: u32, shift: u32 },
    /// The high word of the address of one of the module's buffers.
    SegmentTag(Segment),
    /// The grid's extent along an axis.
    GridDim(u8),
    /// [`Dispatch::first`] along an axis.
    FirstBlock(u8),
    /// The `x` of [`Dispatch::size`].
    DispatchWidth,
    /// Zero, which the shader's compiler cannot know.
    Zero,
}

impl Word {
    /// The word at `offset` in a parameter of `size` bytes, which is zero past its end.
    pub(crate) fn of_argument(param: u32, size: u32, offset: u32) -> Self {
        match size.saturating_sub(offset) {
            0 => Self::Zero,
            left => Self::Argument { param, offset, bytes: left.min(4) },
        }
    }
}

/// A part of a grid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dispatch {
    /// The index of its first block.
    pub first: [u32; 3],
    /// The workgroups to dispatch.
    pub size: [u32; 3],
}

impl Shader {
    /// The dispatches that run a grid that is not empty, each with parameters of its own. Nearly
    /// always there is one.
    pub fn dispatches(&self, grid: [u32; 3]) -> impl Iterator<Item = Dispatch> + use<> {
        let folded = self.folded;
        let limit = self.blocks_at_once;
        let along_x = grid[0].clamp(1, limit);
        let step = if folded { [along_x, (limit / along_x).min(grid[1]), 1] } else { grid };
        let starts = move |axis: usize| (0..grid[axis]).step_by(step[axis].max(1) as usize);
        let firsts = starts(2).flat_map(move |z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
        firsts.map(move |first| {
            let [x, y, z] = [0, 1, 2].map(|axis| step[axis].min(grid[axis] - first[axis]));
            // The last row may run past the grid by a few blocks, which end at once.
            let rows = x.div_ceil(MAX_WORKGROUPS);
            Dispatch { first, size: if folded { [x.div_ceil(rows), y, rows] } else { [x, y, z] } }
        })
    }

    /// Appends the parameter block of a dispatch to `block`. `cell` gives a parameter's bytes,
    /// `view_offset` the offset in its window of the view with an index, and `address_of` a segment's address.
    pub fn write_parameters<'a>(
        &self,
        grid: [u32; 3],
        dispatch: &Dispatch,
        cell: impl Fn(usize) -> &'a [u8],
        view_offset: impl Fn(usize) -> u32,
        address_of: impl Fn(Segment) -> u64,
        block: &mut Vec<u8>,
    ) {
        for word in &self.parameters {
            let value = match *word {
                Word::Argument { param, offset, bytes } => {
                    let mut word = [0; 4];
                    word[..bytes as usize].copy_from_slice(&cell(param as usize)[offset as usize..][..bytes as usize]);
                    u32::from_le_bytes(word)
                }
                Word::ViewOffset { view, shift } => view_offset(view as usize) >> shift,
                Word::SegmentTag(segment) => (address_of(segment) >> 32) as u32,
                Word::GridDim(axis) => grid[usize::from(axis)],
                Word::FirstBlock(axis) => dispatch.first[usize::from(axis)],
                Word::DispatchWidth => dispatch.size[0],
                Word::Zero => 0,
            };
            block.extend(value.to_le_bytes());
        }
    }
}

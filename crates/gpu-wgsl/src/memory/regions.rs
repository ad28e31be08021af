//! Gives each root a place in an array.

use gpu_core::{Error, Result};
use gpu_lang::analysis::Root;
use gpu_lang::ir::{GlobalId, Id, List, Object, Op, Space, Value};
use rustc_hash::FxHashMap;

use super::RegionId;
use crate::pointer::IMMUTABLE_TAG;
use crate::specialised::Specialised;
use crate::survey::{evaluated, origin};
use crate::{Capabilities, Origin};

/// Browsers allow no longer array outside a buffer.
const MAX_LOCAL_BYTES: u32 = 4 * 65_535;
/// The size of the buffer that stands in for shared memory, unless one block needs more.
const SCRATCH_BYTES: u32 = 32 << 20;
const MAX_BLOCKS_IN_SCRATCH: u32 = 2048;

/// An array of the shader.
#[derive(Debug, Clone)]
pub(crate) struct Region {
    /// What the source calls it, which may be any text.
    pub name: String,
    pub home: Home,
    /// Its size, unless it is a buffer.
    pub bytes: u32,
    pub written: bool,
    /// Whether it is a buffer that a kernel with a fence reads.
    read_across_fence: bool,
}

impl Region {
    /// Whether blocks may pass data through it, and count on a fence for the order.
    pub fn is_fenced(&self) -> bool {
        self.written && self.read_across_fence
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    Window(u32),
    /// The buffer with the shared memory that the workgroup has no room for.
    Scratch,
    Workgroup,
    Function,
    /// The bytes of a parameter, for loads at offsets that vary.
    Argument(u32),
}

impl Home {
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::Window(_) | Self::Scratch)
    }
}

/// What a root's offset counts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Base {
    Zero,
    /// The offset of the view with this index.
    View(u32),
    /// The block's share of the scratch buffer.
    Block,
    /// The address that the launch has there, which also gives the tag.
    Address(Origin),
    /// The place of the pointer's buffer in the heap. A target with this base has its window's number for a tag.
    Heap,
}

/// Where a root starts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Site {
    pub tag: u32,
    pub base: Base,
    pub offset: u32,
    /// Absent for what is in the heap, and for a string that is only printed.
    target: Option<Target>,
}

/// What an access through a pointer with some tag touches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Target {
    pub tag: u32,
    pub region: RegionId,
    /// What has still to be added to the pointer's offset.
    pub base: Base,
}

#[derive(Default)]
pub(crate) struct Layout {
    pub regions: List<RegionId, Region>,
    /// Each block's bytes of the scratch buffer.
    pub scratch_stride: u32,
    /// A root that is missing is null.
    sites: FxHashMap<Root, Site>,
    /// What each access may touch.
    targets: FxHashMap<Value, Vec<Target>>,
}

impl Layout {
    pub fn new(kernel: &Specialised<'_>, capabilities: &Capabilities) -> Result<Self> {
        let module = &kernel.module;
        let function = &kernel.function;
        let values = evaluated(function);
        let sources = values.iter().filter(|value| matches!(function.op(**value), Op::AddressOf(_) | Op::Load { .. }));
        let mut roots: Vec<Root> = sources.flat_map(|value| kernel.roots.roots(*value)).copied().collect();
        roots.extend(kernel.roots.used().map(|(root, _)| root));
        roots.sort_unstable();
        roots.dedup();

        let mut layout = Self::default();
        let mut shared = Vec::new();
        let mut windows = FxHashMap::default();
        for &root in &roots {
            match (origin(module, root), root) {
                (Some(origin), _) if kernel.summary.heap.is_some() => layout.place_in_heap(kernel, root, origin),
                (Some(origin), _) => layout.place_in_window(kernel, root, origin, &mut windows),
                (None, Root::Object(Object::Global(id))) => shared.push(id),
                (None, Root::Object(Object::Local(id))) => {
                    let local = &function.locals[id];
                    if local.size > MAX_LOCAL_BYTES {
                        let name = &local.name;
                        let size = local.size;
                        let problem =
                            format!("`{name}` takes {size} bytes, and WebGPU allows a local {MAX_LOCAL_BYTES}");
                        return Err(module.error(function.place, problem));
                    }
                    layout.place_alone(root, &local.name, Home::Function, local.size);
                }
                (None, Root::Object(Object::Argument(index))) => {
                    let param = &kernel.params[index as usize];
                    layout.place_alone(root, &param.name, Home::Argument(index), param.size);
                }
                _ => {}
            }
        }
        let locals =
            layout.regions.iter().map(|(_, region)| region).filter(|region| matches!(region.home, Home::Function));
        let local_bytes = locals.fold(0, |sum: u32, region| sum.saturating_add(region.bytes));
        if local_bytes > capabilities.local_bytes {
            let most = capabilities.local_bytes;
            let problem = format!("a thread's local arrays take {local_bytes} bytes, and this adapter allows {most}");
            return Err(module.error(function.place, problem));
        }
        layout.place_shared(kernel, shared, capabilities)?;

        let heap = Vec::from_iter((0..kernel.variant.heap_windows).map(|window| Target {
            tag: window,
            region: layout.add("heap", Home::Window(window), 0),
            base: Base::Heap,
        }));
        let is_in_heap = |root: &Root| *root == Root::Unknown || origin(module, *root).is_some();
        let has_fence = values.iter().any(|value| *function.op(*value) == Op::Fence);

        for value in values {
            let Some(address) = function.op(value).address() else { continue };
            let sites = kernel.roots.roots(address).iter().filter_map(|root| layout.sites.get(root));
            let mut targets: Vec<Target> = sites.filter_map(|site| site.target).collect();
            targets.sort_unstable_by_key(|target| target.tag);
            targets.dedup();
            if writes(function.op(value)) {
                targets.retain(|target| target.tag != IMMUTABLE_TAG);
                targets.retain(|target| !matches!(layout.regions[target.region].home, Home::Argument(_)));
            }
            if kernel.roots.roots(address).iter().any(is_in_heap) {
                targets.extend(&heap);
            }
            let reads = !matches!(function.op(value), Op::Store { .. });
            for target in &targets {
                let region = &mut layout.regions[target.region];
                region.written |= writes(function.op(value));
                region.read_across_fence |= has_fence && reads && matches!(region.home, Home::Window(_));
            }
            layout.targets.insert(value, targets);
        }
        Ok(layout)
    }

    /// Where `root` starts, unless it is null.
    pub fn site(&self, root: Root) -> Option<Site> {
        self.sites.get(&root).copied()
    }

    /// What the load, store or atomic operation `access` may touch.
    pub fn targets(&self, access: Value) -> &[Target] {
        self.targets.get(&access).map_or(&[], Vec::as_slice)
    }

    /// The most blocks that the scratch buffer serves at once, if there is one.
    pub fn blocks_in_scratch(&self) -> Option<u32> {
        Some(SCRATCH_BYTES.checked_div(self.scratch_stride)?.clamp(1, MAX_BLOCKS_IN_SCRATCH))
    }

    fn add(&mut self, name: &str, home: Home, bytes: u32) -> RegionId {
        self.regions.push(Region { name: name.to_owned(), home, bytes, written: false, read_across_fence: false })
    }

    fn place(&mut self, root: Root, region: RegionId, base: Base, offset: u32) {
        let target = Target { tag: region.tag(), region, base: Base::Zero };
        self.sites.insert(root, Site { tag: target.tag, base, offset, target: Some(target) });
    }

    fn place_alone(&mut self, root: Root, name: &str, home: Home, bytes: u32) {
        let region = self.add(name, home, bytes);
        self.place(root, region, Base::Zero, 0);
    }

    fn place_in_heap(&mut self, kernel: &Specialised<'_>, root: Root, origin: Origin) {
        let global = if let Root::Object(Object::Global(id)) = root { Some(id) } else { None };
        let offset = global.map_or(0, |id| kernel.segments.offsets[id]);
        let is_immutable = global.is_some_and(|id| kernel.module.globals[id].space == Space::Immutable);
        let (tag, base) = if is_immutable { (IMMUTABLE_TAG, Base::Zero) } else { (0, Base::Address(origin)) };
        self.sites.insert(root, Site { tag, base, offset, target: None });
    }

    fn place_in_window(
        &mut self,
        kernel: &Specialised<'_>,
        root: Root,
        origin: Origin,
        windows: &mut FxHashMap<u32, RegionId>,
    ) {
        let index = kernel.summary.pointers.binary_search_by_key(&origin, |pointer| pointer.origin).ok();
        let bound = index.and_then(|index| {
            let window = kernel.variant.views[index]?.window;
            let name = match origin {
                Origin::Argument { param, .. } => &kernel.params[param as usize].name,
                Origin::Module(_) => "module",
            };
            let region = *windows.entry(window).or_insert_with(|| self.add(name, Home::Window(window), 0));
            Some((region, Base::View(index as u32)))
        });
        let global = if let Root::Object(Object::Global(id)) = root { Some(id) } else { None };
        let offset = global.map_or(0, |id| kernel.segments.offsets[id]);
        if global.is_some_and(|id| kernel.module.globals[id].space == Space::Immutable) {
            let target = bound.map(|(region, base)| Target { tag: IMMUTABLE_TAG, region, base });
            self.sites.insert(root, Site { tag: IMMUTABLE_TAG, base: Base::Zero, offset, target });
        } else if let Some((region, base)) = bound {
            self.place(root, region, base, offset);
        }
    }

    /// The threads' own exchanges stay in the workgroup, and then the smallest variables.
    fn place_shared(&mut self, kernel: &Specialised<'_>, mut ids: Vec<GlobalId>, limits: &Capabilities) -> Result<()> {
        let globals = &kernel.module.globals;
        let size = |id: GlobalId| {
            let is_dynamic = globals[id].space == Space::DynamicShared;
            u64::from(if is_dynamic { kernel.variant.dynamic_shared } else { globals[id].size }).max(1)
        };
        ids.sort_by_key(|&id| (id.index() < kernel.segments.offsets.len(), size(id)));
        let mut room = u64::from(limits.workgroup_bytes);
        let mut scratch = None;
        for id in ids {
            let root = Root::Object(Object::Global(id));
            let padded = size(id).next_multiple_of(16);
            if padded <= room {
                room -= padded;
                self.place_alone(root, &globals[id].name, Home::Workgroup, size(id) as u32);
                continue;
            }
            let end = u64::from(self.scratch_stride) + padded.next_multiple_of(256);
            if end > SCRATCH_BYTES.into() {
                let problem = format!("its shared memory is past {SCRATCH_BYTES} bytes");
                return Err(Error::InvalidLaunch { kernel: kernel.name.to_owned(), problem });
            }
            let region = *scratch.get_or_insert_with(|| self.add("shared", Home::Scratch, 0));
            self.place(root, region, Base::Block, self.scratch_stride);
            self.scratch_stride = end as u32;
        }
        Ok(())
    }
}

/// Whether `op` writes at its address.
pub(super) fn writes(op: &Op) -> bool {
    matches!(op, Op::Store { .. } | Op::Atomic { .. } | Op::CompareExchange { .. })
}

//! Modules of the vector route, whose kernels each have variants for different launches.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use gpu_core::backend::{
    EntryInterface, Function, FunctionTraits, Memory, Module, Placement, Queue, VariableInterface,
};
use gpu_core::internal::lock;
use gpu_core::{Error, Launch, Result};

use super::abi::{Variant, Variants};
use super::grid::{self, Code, Cost};
use super::heap::Heap;
use super::memory;
use super::tally::Tally;
use super::thread_locals::ThreadLocals;
use crate::storage::{Storage, decode};

/// What a variant is chosen by.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub(crate) entry: usize,
    pub(crate) block: [u32; 3],
    /// The threads along the grid's first axis.
    width: u64,
    largest_buffer: u64,
    /// Whether the module has tables, and the host has changed none.
    pub(crate) has_initial_tables: bool,
}

impl Variant {
    #[cfg(feature = "jit")]
    pub(crate) fn thread_locals(&self) -> ThreadLocals {
        ThreadLocals::of(self.run as *const ())
    }

    pub(crate) fn serves(&self, demand: Demand) -> bool {
        let has_shape =
            if self.block[1] == 0 { demand.block[0].is_multiple_of(self.block[0]) } else { self.block == demand.block };
        has_shape
            && self.entry as usize == demand.entry
            && demand.width <= self.thread_limit
            && demand.largest_buffer < self.buffer_limit
            && (demand.has_initial_tables || !self.has_tables_built_in)
    }
}

impl Variants {
    /// # Safety
    /// `descriptor` is what code of the vector route exports, and that stays loaded for `'a`.
    pub(crate) unsafe fn list<'a>(descriptor: *const c_void) -> &'a [Variant] {
        // SAFETY: the caller vouches for the descriptor, which gives its table's length.
        unsafe {
            let variants = &*descriptor.cast::<Self>();
            std::slice::from_raw_parts(variants.first, variants.count as usize)
        }
    }
}

/// Where a module's variants come from. Their code stays loaded for as long as this lives.
pub(crate) trait Supply: Send + Sync {
    /// A variant that serves `demand`. The kernel has had `earlier` others.
    fn variant(&self, demand: Demand, earlier: usize) -> Result<(Variant, ThreadLocals)>;

    /// Whether it has had to compile one.
    fn has_compiled(&self) -> bool {
        false
    }
}

/// Variants that are linked in, from the most specialised to one that serves anything.
struct Sealed(&'static [Variant]);

impl Supply for Sealed {
    fn variant(&self, demand: Demand, _: usize) -> Result<(Variant, ThreadLocals)> {
        let found = self.0.iter().find(|variant| variant.serves(demand));
        found
            .map(|&variant| (variant, ThreadLocals::default()))
            .ok_or_else(|| Error::System("the sealed kernel has no code for this launch".to_owned()))
    }
}

#[derive(Clone)]
pub(crate) struct VectorModule {
    supply: Arc<dyn Supply>,
    storage: Arc<Storage>,
    variables: Arc<dyn Memory>,
}

impl VectorModule {
    pub(crate) fn new(storage: Storage, supply: Arc<dyn Supply>) -> Result<Self> {
        let variables = memory::allocate(&Heap::default(), storage.bytes as usize)?;
        let start = super::pointer(variables.address());
        // SAFETY: the memory is new, and has that many bytes, all zero.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start, storage.bytes as usize) };
        for slot in storage.slots.iter().filter(|slot| slot.bytes > 0) {
            let own = &mut bytes[slot.offset as usize..];
            own[..slot.initial.len()].copy_from_slice(&slot.initial);
            for &(at, target) in &slot.pointers {
                own[at as usize..][..8].copy_from_slice(&variables.address().wrapping_add_signed(target).to_le_bytes());
            }
        }
        Ok(Self { supply, storage: Arc::new(storage), variables: variables.into() })
    }

    fn has_initial_tables(&self) -> bool {
        let mut tables = self.storage.slots.iter().filter(|slot| slot.is_table).peekable();
        tables.peek().is_some()
            && tables.all(|slot| {
                let start = super::pointer(self.variables.address() + slot.offset);
                // SAFETY: the slot is in the module's memory. Only the host writes it, and not during a launch.
                let bytes = unsafe { std::slice::from_raw_parts(start, slot.bytes as usize) };
                let (first, rest) = bytes.split_at(slot.initial.len());
                first == slot.initial && rest.iter().all(|&byte| byte == 0)
            })
    }

    /// # Safety
    /// `descriptor` is what linked code of the vector route exports.
    pub(super) unsafe fn sealed(descriptor: *const c_void) -> Result<Self> {
        // SAFETY: the caller vouches for the descriptor, and linked code is never unloaded.
        let (storage, variants) = unsafe {
            let header = &*descriptor.cast::<Variants>();
            (std::slice::from_raw_parts(header.storage, header.storage_bytes as usize), Variants::list(descriptor))
        };
        Self::new(decode(storage)?.0, Arc::new(Sealed(variants)))
    }
}

impl Module for VectorModule {
    fn has_compiled_variants(&self) -> bool {
        self.supply.has_compiled()
    }

    fn function(&self, interface: &EntryInterface) -> Result<Option<Box<dyn Function>>> {
        Ok(interface.symbol.parse().ok().zip(interface.type_codes.as_ref()).map(|(entry, codes)| {
            let signature = interface.signature_with(codes);
            let name = interface.name.clone();
            let module = self.clone();
            let traits = super::module::traits(interface, signature);
            Box::new(VectorFunction { name, entry, traits, module, known: Mutex::default(), cost: Cost::default() })
                as _
        }))
    }

    fn variable(&self, interface: &VariableInterface) -> Result<Option<Placement>> {
        let slot = interface.symbol.parse::<usize>().ok().and_then(|index| self.storage.slots.get(index));
        Ok(slot.map(|slot| Placement {
            address: self.variables.address() + slot.offset,
            bytes: slot.bytes as usize,
            type_code: interface.type_code,
        }))
    }
}

struct VectorFunction {
    name: String,
    entry: usize,
    traits: FunctionTraits,
    module: VectorModule,
    /// Each block shape that has been launched, with a variant that was chosen for it.
    known: Mutex<Vec<([u32; 3], Variant, ThreadLocals)>>,
    cost: Cost,
}

impl VectorFunction {
    fn variant(&self, launch: &Launch, lengths: &[usize]) -> Result<(Variant, ThreadLocals)> {
        // A view may be of memory that the device did not allocate.
        let largest_view = lengths.iter().filter(|&&bytes| bytes != usize::MAX).max().map_or(0, |&bytes| bytes as u64);
        let demand = Demand {
            entry: self.entry,
            block: launch.block.into(),
            width: u64::from(launch.grid.x) * u64::from(launch.block.x),
            largest_buffer: memory::largest().max(largest_view),
            has_initial_tables: self.module.has_initial_tables(),
        };
        let mut known = lock(&self.known);
        if let Some(&(_, variant, thread_locals)) =
            known.iter().find(|(block, variant, _)| *block == demand.block && variant.serves(demand))
        {
            return Ok((variant, thread_locals));
        }
        let (variant, thread_locals) = self.module.supply.variant(demand, known.len())?;
        known.push((demand.block, variant, thread_locals));
        Ok((variant, thread_locals))
    }
}

impl Function for VectorFunction {
    fn traits(&self) -> FunctionTraits {
        self.traits.clone()
    }

    unsafe fn launch(&self, _: Queue, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()> {
        let (Variant { run, scratch_bytes, tally, group, .. }, thread_locals) = self.variant(launch, lengths)?;
        let code = Code {
            run,
            thread_locals,
            scratch_bytes,
            variables: self.module.variables.address(),
            streamed: memory::streamed(lengths),
            // SAFETY: the caller vouches for the launch.
            tally: unsafe { Tally::of_launch(tally, args, lengths) },
            group,
            uses_fibers: false,
            waits_on_memory: false,
        };
        // SAFETY: the supply keeps the variant loaded, and the caller vouches for the launch.
        unsafe { grid::run(&self.name, &code, launch, args, &self.cost) }
    }

    unsafe fn prepare(&self, launch: &Launch, _: *const *mut c_void, lengths: &[usize]) -> Result<()> {
        self.variant(launch, lengths).map(drop)
    }
}

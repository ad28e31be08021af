//! Modules of the shim route, whether loaded or linked.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::sync::Mutex;

use gpu_core::backend::{
    EntryInterface, Function, FunctionTraits, Interface, Module, Placement, Queue, VariableInterface,
};
use gpu_core::internal::{decode_type, lock};
use gpu_core::{Error, Launch, Result, Signature};

use super::abi;
use super::grid::{self, Code, Cost};
use super::thread_locals::ThreadLocals;

pub(crate) struct CpuModule {
    /// Valid for as long as `_code` lives, which the runtime keeps as long as any use of it.
    entries: &'static [abi::Entry],
    variables: &'static [abi::Variable],
    pub(crate) thread_locals: ThreadLocals,
    _code: Box<dyn Send + Sync>,
}

// SAFETY: the tables are constant, and point at code and variables that any thread may use.
unsafe impl Send for CpuModule {}
// SAFETY: as above.
unsafe impl Sync for CpuModule {}

impl CpuModule {
    /// # Safety
    /// `descriptor` is what generated code with this `interface` exports, and `code` keeps that loaded.
    pub(crate) unsafe fn new(descriptor: *const c_void, interface: &Interface, code: Box<dyn Send + Sync>) -> Self {
        // SAFETY: the caller vouches for the descriptor and the lengths of its tables.
        unsafe {
            let module = &*descriptor.cast::<abi::Module>();
            Self {
                entries: std::slice::from_raw_parts(module.entries, interface.entries.len()),
                variables: std::slice::from_raw_parts(module.variables, interface.variables.len()),
                thread_locals: ThreadLocals::default(),
                _code: code,
            }
        }
    }

    /// Linked code cannot be loaded afresh, so its variables are put back as they first were, and
    /// only one device at a time may have them.
    ///
    /// # Safety
    /// `descriptor` is what linked, generated code with this `interface` exports.
    pub(super) unsafe fn sealed(descriptor: *const c_void, interface: &Interface) -> Result<Self> {
        /// By address; a variable that starts as zeros, as large ones do, is stored empty.
        static INITIAL: Mutex<BTreeMap<usize, Vec<u8>>> = Mutex::new(BTreeMap::new());
        let claim = interface.has_state().then(|| Claim::new(descriptor, interface)).transpose()?;
        // SAFETY: the caller vouches for the descriptor, and linked code is never unloaded.
        let module = unsafe { Self::new(descriptor, interface, Box::new(claim)) };
        let is_writable =
            |variable: &&abi::Variable| interface.has_state() && !decode_type(variable.type_code).is_const;
        for variable in module.variables.iter().filter(is_writable) {
            // SAFETY: the variable is that many writable bytes, and the claim keeps others off them.
            let bytes = unsafe { std::slice::from_raw_parts_mut(variable.address, variable.bytes as usize) };
            let mut initial = lock(&INITIAL);
            match initial.get(&variable.address.addr()) {
                Some(value) if value.is_empty() => bytes.fill(0),
                Some(value) => bytes.copy_from_slice(value),
                None if bytes.iter().all(|&byte| byte == 0) => {
                    drop(initial.insert(variable.address.addr(), Vec::new()))
                }
                None => drop(initial.insert(variable.address.addr(), bytes.to_vec())),
            }
        }
        Ok(module)
    }
}

/// The sole use of a linked module's variables.
struct Claim(usize);

static CLAIMED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

impl Claim {
    fn new(descriptor: *const c_void, interface: &Interface) -> Result<Self> {
        if lock(&CLAIMED).insert(descriptor.addr()) {
            return Ok(Self(descriptor.addr()));
        }
        let name = interface.entries.first().map_or("", |entry| &entry.name);
        Err(Error::System(format!("the sealed variables of `{name}` exist once, and another open device has them")))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&CLAIMED).remove(&self.0);
    }
}

fn by_position<T>(table: &'static [T], symbol: &str) -> Option<&'static T> {
    table.get(symbol.parse::<usize>().ok()?)
}

/// The traits of a kernel on either route.
pub(super) fn traits(interface: &EntryInterface, signature: Signature) -> FunctionTraits {
    const MAX_THREADS: u32 = 1024;
    let max_threads = interface.max_threads.map_or(MAX_THREADS, |bound| bound.min(MAX_THREADS));
    FunctionTraits { signature: Some(signature), max_threads, static_shared: 0 }
}

impl Module for CpuModule {
    fn function(&self, interface: &EntryInterface) -> Result<Option<Box<dyn Function>>> {
        Ok(by_position(self.entries, &interface.symbol).map(|entry| {
            // SAFETY: the entry points at that many codes in the module.
            let codes = unsafe { std::slice::from_raw_parts(entry.type_codes, entry.type_code_count as usize) };
            let traits = traits(interface, interface.signature_with(codes));
            let thread_locals = self.thread_locals;
            Box::new(CpuFunction { name: interface.name.clone(), entry, thread_locals, traits, cost: Cost::default() })
                as _
        }))
    }

    fn variable(&self, interface: &VariableInterface) -> Result<Option<Placement>> {
        Ok(by_position(self.variables, &interface.symbol).map(|variable| Placement {
            address: variable.address.expose_provenance() as u64,
            bytes: variable.bytes as usize,
            type_code: Some(variable.type_code),
        }))
    }
}

struct CpuFunction {
    name: String,
    /// A pointer, since a kernel's handle may outlive a module that was released.
    entry: *const abi::Entry,
    thread_locals: ThreadLocals,
    traits: FunctionTraits,
    cost: Cost,
}

// SAFETY: the entry is constant.
unsafe impl Send for CpuFunction {}
// SAFETY: as above.
unsafe impl Sync for CpuFunction {}

impl Function for CpuFunction {
    fn traits(&self) -> FunctionTraits {
        self.traits.clone()
    }

    unsafe fn launch(&self, _: Queue, launch: &Launch, args: *const *mut c_void, _: &[usize]) -> Result<()> {
        // SAFETY: the caller keeps the module loaded, and vouches for the launch.
        unsafe {
            let abi::Entry { run, uses_fibers, waits_on_memory, .. } = *self.entry;
            let code = Code {
                run,
                thread_locals: self.thread_locals,
                uses_fibers,
                waits_on_memory,
                scratch_bytes: 0,
                variables: 0,
                streamed: 0,
                tally: None,
                group: 1,
            };
            grid::run(&self.name, &code, launch, args, &self.cost)
        }
    }
}

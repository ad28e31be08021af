//! Loaded code: its kernels and its variables.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use crate::allocation::{Allocation, Owner};
use crate::artifact::canonical_name;
use crate::backend::{EntryInterface, Interface, Module, Placement, VariableInterface, lock};
use crate::device::WeakGpu;
use crate::kernel::Entry;
use crate::stats::Counted;
use crate::timeline::Timeline;
use crate::uses::Uses;
use crate::{Error, Gpu, GpuBuffer, GpuKernel, Result, Type, check};

/// Where a module's code came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// A compiler ran.
    Compiled,
    /// The device already had it loaded.
    Memory,
    /// The kernel cache on disk.
    Disk,
    /// It was sealed into the program.
    Sealed,
    /// The caller supplied PTX or a cubin.
    Binary,
}

/// Kernels that were compiled together, and the `__device__` and `__constant__` variables they share.
///
/// Each module has its own copy of the variables, even where two came from one source.
#[derive(Clone)]
pub struct GpuModule {
    /// Dropped before the device, which has to retire it.
    pub(crate) loaded: Arc<Loaded>,
    gpu: Gpu,
    origin: Origin,
}

pub(crate) struct Loaded {
    pub(crate) interface: Interface,
    /// A binary may export names that its interface does not list.
    open_ended: bool,
    live: AtomicBool,
    /// Present if it has variables, which every launch counts as writing.
    pub(crate) variables: Option<Uses>,
    /// Weak, since the device keeps its modules.
    gpu: WeakGpu,
    state: Mutex<Option<State>>,
}

struct State {
    entries: Vec<Arc<Entry>>,
    code: Box<dyn Module>,
    _counted: Counted,
}

impl Loaded {
    pub(crate) fn new(gpu: &Gpu, code: Box<dyn Module>, interface: Interface, open_ended: bool) -> Arc<Self> {
        let state = Mutex::new(Some(State { entries: Vec::new(), code, _counted: gpu.handles().modules.add() }));
        let variables = (open_ended || interface.has_state()).then(Uses::default);
        Arc::new(Self { variables, interface, open_ended, live: AtomicBool::new(true), gpu: gpu.downgrade(), state })
    }

    #[inline]
    pub(crate) fn is_live(&self) -> bool {
        self.live.load(Ordering::Acquire)
    }

    /// Any work might call into the code or use a variable, so all of it has to be done first.
    fn unload(&self, timeline: &Timeline) {
        self.live.store(false, Ordering::Release);
        if let Some(state) = lock(&self.state).take() {
            timeline.retire(timeline.tails(), state);
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // A device that is closing has retired all its modules together.
        if let Some(gpu) = self.gpu.upgrade() {
            self.unload(gpu.timeline());
        }
    }
}

impl GpuModule {
    pub(crate) fn new(gpu: &Gpu, loaded: Arc<Loaded>, origin: Origin) -> Self {
        Self { gpu: gpu.clone(), loaded, origin }
    }

    /// The device that it is loaded on.
    #[inline]
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Where the request that returned this handle found the code.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Whether nothing had to be compiled for this handle, nor since for the shape of a launch.
    pub fn is_cached(&self) -> bool {
        let has_compiled = lock(&self.loaded.state).as_ref().is_some_and(|state| state.code.has_compiled_variants());
        self.origin != Origin::Compiled && !has_compiled
    }

    /// How the code was made: `nvrtc`, `vector`, `shim`, `wgsl` or `binary`.
    pub fn route(&self) -> &str {
        &self.loaded.interface.route
    }

    /// What the author should know although the source compiled, such as a header that was skipped.
    pub fn warnings(&self) -> &[String] {
        &self.loaded.interface.warnings
    }

    /// The kernel called `name`: an entry that was compiled, or a symbol of a loaded binary.
    pub fn kernel(&self, name: &str) -> Result<GpuKernel> {
        let name = canonical_name(name);
        let mut state = lock(&self.loaded.state);
        let state = state.as_mut().ok_or(Error::Released("module"))?;
        if let Some(entry) = state.entries.iter().find(|entry| entry.name == name) {
            return Ok(GpuKernel { module: self.clone(), entry: entry.clone() });
        }
        let listed = &self.loaded.interface.entries;
        let unlisted = EntryInterface { name: name.clone(), symbol: name.clone(), ..Default::default() };
        let wanted = listed.iter().find(|entry| entry.name == name).or(self.loaded.open_ended.then_some(&unlisted));
        let Some(function) = wanted.map(|entry| state.code.function(entry)).transpose()?.flatten() else {
            return Err(Error::UnknownEntry {
                entry: name,
                available: listed.iter().map(|entry| entry.name.clone()).collect(),
            });
        };
        let entry = Arc::new(Entry::new(name, function));
        state.entries.push(entry.clone());
        Ok(GpuKernel { module: self.clone(), entry })
    }

    /// A view of the variable called `name`, such as `taps` or `ns::gain`, as elements of type `T`.
    pub fn symbol<T: Pod>(&self, name: &str) -> Result<GpuBuffer<T>> {
        let (Placement { address, bytes, .. }, element) = self.place(name)?;
        element.into_iter().try_for_each(|element| check::check_elements::<T>(name, element))?;
        let owner =
            Owner::Module { module: self.loaded.clone(), read_only: element.is_some_and(|element| element.is_const) };
        GpuBuffer::<u8>::new(Allocation::unowned(&self.gpu, owner), address, bytes).cast()
    }

    /// The type of the variable called `name`, or of its elements if it is an array.
    /// A loaded binary does not record it.
    pub fn symbol_type(&self, name: &str) -> Result<Option<Type>> {
        Ok(self.place(name)?.1)
    }

    fn place(&self, name: &str) -> Result<(Placement, Option<Type>)> {
        let name = canonical_name(name);
        let listed = &self.loaded.interface.variables;
        let unlisted = VariableInterface { name: name.clone(), symbol: name.clone(), ..Default::default() };
        let wanted =
            listed.iter().find(|variable| variable.name == name).or(self.loaded.open_ended.then_some(&unlisted));
        let state = lock(&self.loaded.state);
        let code = &state.as_ref().ok_or(Error::Released("module"))?.code;
        match wanted.map(|variable| code.variable(variable)).transpose()?.flatten() {
            Some(placement) => Ok((placement, placement.type_code.map(Type::from_code))),
            None => Err(Error::UnknownSymbol {
                symbol: name,
                available: listed.iter().map(|variable| variable.name.clone()).collect(),
            }),
        }
    }

    /// Unloads the code as soon as the queued work is done. Using any of its kernels or variables
    /// afterwards is an error, and the next request for it starts with fresh variables.
    pub fn release(&self) -> Result<()> {
        let timeline = self.gpu.timeline();
        let _hold = timeline.hold()?;
        self.loaded.unload(timeline);
        Ok(())
    }
}

impl fmt::Debug for GpuModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.loaded.interface.entries.iter().map(|entry| &entry.name).collect();
        write!(f, "GpuModule({names:?})")
    }
}

//! Code that is loaded on a device.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use gpu_source::internal::decode_type;
use gpu_source::{
    EntryInterface, Error, Interface, Kind, Recorder, Result, Signature, Type, VariableInterface, canonical_name,
};

use super::phases::PhasedFunction;
use crate::backend::{Function, FunctionTraits, Module, Placement};
use crate::memory::{Counted, Engine, Lender};
use crate::order::Uses;
use crate::support::lock;
use gpu_source::GridSync;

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

/// A module. Its handles, its kernels and the views of its variables all keep it loaded.
pub(crate) struct Loaded {
    pub(crate) interface: Interface,
    /// A binary may export names that its interface does not list.
    open_ended: bool,
    live: AtomicBool,
    /// Present if it has variables, which every launch counts as writing.
    pub(crate) variables: Option<Uses>,
    /// Absent once it is unloaded.
    state: Mutex<Option<State>>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) engine: Arc<Engine>,
}

struct State {
    entries: Vec<Arc<Entry>>,
    code: Box<dyn Module>,
    _counted: Counted,
}

impl Loaded {
    pub(super) fn new(
        engine: &Arc<Engine>,
        recorder: &Arc<Recorder>,
        code: Box<dyn Module>,
        interface: Interface,
        open_ended: bool,
    ) -> Arc<Self> {
        let state = State { entries: Vec::new(), code, _counted: engine.handles.modules.add() };
        Arc::new(Self {
            variables: (open_ended || interface.has_state()).then(Uses::default),
            interface,
            open_ended,
            live: AtomicBool::new(true),
            state: Mutex::new(Some(state)),
            recorder: recorder.clone(),
            engine: engine.clone(),
        })
    }

    /// The kernel called `name`: an entry that was compiled, or a symbol of a loaded binary.
    pub(crate) fn entry(&self, name: &str) -> Result<Arc<Entry>> {
        let name = canonical_name(name);
        let mut state = lock(&self.state);
        let state = state.as_mut().ok_or(Error::Released("module"))?;
        if let Some(entry) = state.entries.iter().find(|entry| entry.name == name) {
            return Ok(entry.clone());
        }
        let listed = &self.interface.entries;
        let unlisted = EntryInterface { name: name.clone(), symbol: name.clone(), ..Default::default() };
        let wanted = listed.iter().find(|entry| entry.name == name).or(self.open_ended.then_some(&unlisted));
        let Some(function) = wanted.map(|entry| state.code.function(entry)).transpose()?.flatten() else {
            let available = listed.iter().map(|entry| entry.name.clone()).collect();
            return Err(Error::UnknownEntry { entry: name, available });
        };
        let function = match wanted.and_then(|entry| entry.grid_sync) {
            Some(GridSync::Phases(phases)) => {
                Box::new(PhasedFunction::new(&name, function, phases, Arc::downgrade(&self.engine)))
            }
            Some(GridSync::Resident) | None => function,
        };
        let entry = Arc::new(Entry::new(name, function));
        state.entries.push(entry.clone());
        Ok(entry)
    }

    /// Where the variable called `name` is, and the type of its elements if that is known.
    pub(crate) fn variable(&self, name: &str) -> Result<(Placement, Option<Type>)> {
        let name = canonical_name(name);
        let listed = &self.interface.variables;
        let unlisted = VariableInterface { name: name.clone(), symbol: name.clone(), ..Default::default() };
        let wanted = listed.iter().find(|variable| variable.name == name).or(self.open_ended.then_some(&unlisted));
        let state = lock(&self.state);
        let code = &state.as_ref().ok_or(Error::Released("module"))?.code;
        let Some(placement) = wanted.map(|variable| code.variable(variable)).transpose()?.flatten() else {
            let available = listed.iter().map(|variable| variable.name.clone()).collect();
            return Err(Error::UnknownSymbol { symbol: name, available });
        };
        Ok((placement, placement.type_code.map(decode_type)))
    }

    /// As [`Module::has_compiled_variants`].
    pub(crate) fn has_compiled_variants(&self) -> bool {
        lock(&self.state).as_ref().is_some_and(|state| state.code.has_compiled_variants())
    }

    /// Any work might call into the code or use a variable, so all of it has to be done first.
    pub(crate) fn unload(&self) {
        self.live.store(false, Ordering::Release);
        if let Some(state) = lock(&self.state).take() {
            let timeline = &self.engine.timeline;
            timeline.retire(timeline.tails(), state);
        }
    }
}

impl Lender for Loaded {
    #[inline]
    fn is_live(&self) -> bool {
        self.live.load(Ordering::Acquire)
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.unload();
    }
}

pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) function: Arc<dyn Function>,
    pub(crate) traits: FunctionTraits,
    /// Whether a parameter points at pointers, through which any allocation may be reached.
    pub(crate) follows_pointers: bool,
    /// Whether a parameter, or what one points at, has room for an address.
    pub(crate) may_hide_addresses: bool,
}

impl Entry {
    pub(crate) fn new(name: String, function: Box<dyn Function>) -> Self {
        let traits = function.traits();
        let params = || traits.signature.iter().flat_map(Signature::params);
        let follows_pointers = params().any(|param| param.pointee.is_some_and(|pointee| pointee.kind == Kind::Pointer));
        let has_room = |ty: Type| ty.kind == Kind::Void || (ty.size >= 8 && ty.kind != Kind::Float);
        let may_hide_addresses = params().any(|param| has_room(param.pointee.unwrap_or(param.ty)));
        Self { name, function: function.into(), traits, follows_pointers, may_hide_addresses }
    }
}

//! The checker's compiler, modules and kernels.

use std::ffi::c_void;
use std::sync::Arc;

use gpu_core::backend::{
    Artifact, Compiler, Digest, EntryInterface, Extent, Function, FunctionTraits, Includes, Memory, Module, Placement,
    Queue, VariableInterface,
};
use gpu_core::{Cache, Error, Launch, Result, Signature};
use gpu_lang::ir::{self, GlobalId, List, Space};
use gpu_lang::{Doubles, Target};

use super::device::Checker;
use super::heap::{Allocation, Heap};
use super::machine::Machine;
use super::program::Program;

pub(super) struct Lowering;

impl Compiler for Lowering {
    fn identity(&self, _: &Cache) -> Result<Digest> {
        Ok(Digest::of_parts(["check", gpu_lang::SOURCE_HASH]))
    }

    fn compile(&self, includes: &mut Includes<'_>, entries: &[String], _: &Cache) -> Result<Artifact> {
        let target = Target {
            is_gpu: false,
            fused_fma: true,
            doubles: Doubles::Native,
            threads_run_free: true,
            matrix_units: false,
        };
        let (module, mut interface) = gpu_lang::lower(includes, entries, target)?;
        interface.route = "interpreter".to_owned();
        let code =
            postcard::to_stdvec(&module).map_err(|cause| Error::System(format!("cannot store the IR: {cause}")))?;
        Ok(Artifact { interface, code })
    }
}

#[derive(Clone)]
pub(super) struct Loaded {
    module: Arc<ir::Module>,
    variables: Arc<List<GlobalId, Option<Allocation>>>,
    heap: Arc<Heap>,
    step_limit: u64,
}

impl Loaded {
    pub(super) fn new(Checker { heap, step_limit }: &Checker, code: &[u8]) -> Result<Self> {
        let module: ir::Module = postcard::from_bytes(code)
            .map_err(|cause| Error::InvalidInput(format!("not the checker's IR: {cause}")))?;
        let mut variables = List::default();
        for (_, global) in module.globals.iter() {
            let is_shared = matches!(global.space, Space::Shared | Space::DynamicShared);
            variables.push((!is_shared).then(|| heap.allocate(global.size as usize)).transpose()?);
        }
        let this =
            Self { module: module.into(), variables: variables.into(), heap: heap.clone(), step_limit: *step_limit };
        for (id, global) in this.module.globals.iter().filter(|(id, _)| this.variables[*id].is_some()) {
            let write = |at: u32, bytes: &[u8]| {
                let extent = Extent { address: this.address(id) + u64::from(at), bytes: bytes.len() };
                heap.lock().bytes(extent).map(|place| place.copy_from_slice(bytes))
            };
            write(0, &global.initial)?;
            for pointer in &global.pointers {
                write(pointer.at, &this.address(pointer.target).wrapping_add_signed(pointer.offset).to_le_bytes())?;
            }
        }
        Ok(this)
    }

    fn address(&self, id: GlobalId) -> u64 {
        self.variables[id].as_ref().map_or(0, Allocation::address)
    }
}

impl Module for Loaded {
    fn function(&self, entry: &EntryInterface) -> Result<Option<Box<dyn Function>>> {
        let Some(index) = entry.symbol.parse().ok().filter(|&index| index < self.module.kernels.len()) else {
            return Ok(None);
        };
        let program = Program::new(self.module.clone(), index, |id| self.address(id))?;
        let signature = entry.signature();
        Ok(Some(Box::new(Kernel { loaded: self.clone(), program, signature })))
    }

    fn variable(&self, variable: &VariableInterface) -> Result<Option<Placement>> {
        let place = |id: GlobalId| {
            let bytes = self.module.globals.get(id)?.size as usize;
            Some(Placement { address: self.address(id), bytes, type_code: variable.type_code })
        };
        Ok(variable.symbol.parse().ok().map(GlobalId).and_then(place))
    }
}

struct Kernel {
    loaded: Loaded,
    program: Program,
    signature: Signature,
}

impl Function for Kernel {
    fn traits(&self) -> FunctionTraits {
        FunctionTraits {
            signature: Some(self.signature.clone()),
            max_threads: self.program.kernel().max_threads.unwrap_or(1024),
            static_shared: self.program.shared_bytes as u32,
        }
    }

    unsafe fn launch(&self, _: Queue, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()> {
        let argument = |(index, param): (usize, &ir::KernelParam)| {
            // SAFETY: the caller vouches for a cell of each parameter's size.
            let cell = unsafe { std::slice::from_raw_parts(args.add(index).read().cast::<u8>(), param.size as usize) };
            (cell, lengths.get(index).copied().filter(|&bytes| bytes != usize::MAX))
        };
        let arguments: Vec<_> = self.program.kernel().params.iter().enumerate().map(argument).collect();
        let mut spaces = self.loaded.heap.lock();
        Machine::new(&self.program, &self.signature, &mut spaces, *launch, &arguments)?.run(self.loaded.step_limit)
    }
}

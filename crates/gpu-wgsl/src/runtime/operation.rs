//! Copies, fills and scalar arithmetic. The last is a CUDA kernel, translated like any other.

use std::any::Any;
use std::sync::{Arc, Mutex};

use gpu_core::backend::{Compiler, Extent, Function, Includes, Module, Operation};
use gpu_core::internal::lock;
use gpu_core::{Cache, Error, Launch, Result, ScalarType, Source};
use rustc_hash::FxHashMap;

use super::batch::Recorder;
use super::code::Translator;
use super::context::Context;
use super::kernel::TranslatedKernel;
use super::module::WgslModule;
use crate::Capabilities;

pub(super) struct Operator {
    context: Arc<Context>,
    capabilities: Capabilities,
    /// By the types of the operands and the result.
    calculators: Mutex<FxHashMap<(ScalarType, ScalarType), Arc<Calculator>>>,
}

struct Calculator {
    function: Box<dyn Function>,
    _module: WgslModule,
}

impl Operator {
    pub(super) fn new(context: &Arc<Context>, capabilities: Capabilities) -> Self {
        Self { context: context.clone(), capabilities, calculators: Mutex::default() }
    }

    /// Loads what `record` will need, which cannot be done while the batch is held.
    pub(super) fn prepare(&self, operation: &Operation<Extent>) -> Result<()> {
        let Operation::Calculate { operand, result, .. } = *operation else { return Ok(()) };
        self.calculator(operand, result).map(drop)
    }

    pub(super) fn record(&self, recorder: &mut Recorder<'_>, operation: &Operation<Extent>) -> Result<()> {
        let range = |extent: Extent| self.context.range_at(extent.address, extent.bytes);
        match *operation {
            Operation::Copy { to, from } => recorder.copy(&range(from)?, &range(to)?),
            Operation::Fill { to, pattern, width } => recorder.fill(
                &range(to)?,
                u32::from_le_bytes(std::array::from_fn(|index| pattern.to_le_bytes()[index % width])),
            ),
            Operation::Calculate { operator, out, left, right, operand, result } => {
                let calculator = self.calculator(operand, result)?;
                let kernel =
                    (&*calculator.function as &dyn Any).downcast_ref::<TranslatedKernel>().ok_or_else(missing)?;
                let mut cells = [out.address, left.address, right.address, operator as u64];
                let args = cells.each_mut().map(|cell| std::ptr::from_mut(cell).cast());
                let lengths = [out.bytes, left.bytes, right.bytes];
                // SAFETY: the cells are the kernel's four, and it touches one scalar at each address.
                unsafe { kernel.record(recorder, &Launch::new(1, 1), args.as_ptr(), &lengths) }
            }
        }
    }

    fn calculator(&self, operand: ScalarType, result: ScalarType) -> Result<Arc<Calculator>> {
        if let Some(known) = lock(&self.calculators).get(&(operand, result)) {
            return Ok(known.clone());
        }
        let source = Source::new(include_str!("scalars.cu"));
        let entry = format!("calculate<{}, {}>", operand.cpp_name(), result.cpp_name());
        let artifact = Translator(self.capabilities).compile(&mut Includes::new(&source), &[entry], &Cache::off())?;
        let module = WgslModule::load(&self.context, self.capabilities, &artifact.code)?;
        let function = module.function(artifact.interface.entries.first().ok_or_else(missing)?)?.ok_or_else(missing)?;
        let calculator = Arc::new(Calculator { function, _module: module });
        lock(&self.calculators).insert((operand, result), calculator.clone());
        Ok(calculator)
    }
}

fn missing() -> Error {
    Error::System("the kernel for scalars did not translate".to_owned())
}

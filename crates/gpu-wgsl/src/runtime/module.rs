//! A loaded program, and the buffers of its variables.

use std::sync::Arc;

use gpu_core::Result;
use gpu_core::backend::{EntryInterface, Function, Memory, Module, Order, Placement, VariableInterface};

use super::code::Code;
use super::context::Context;
use super::handwritten::{Handwritten, HandwrittenKernel};
use super::kernel::{Loaded, TranslatedKernel};
use super::memory::Allocation;
use crate::Program;
use crate::{Capabilities, Segment};
use gpu_core::Error;

pub(super) struct WgslModule {
    context: Arc<Context>,
    capabilities: Capabilities,
    loaded: Option<Loaded>,
    handwritten: Vec<Handwritten>,
    _segments: Vec<Allocation>,
}

impl WgslModule {
    pub(super) fn load(context: &Arc<Context>, capabilities: Capabilities, code: &[u8]) -> Result<Self> {
        let Code { program, handwritten } = Code::from_bytes(code)?;
        let mut segments = Vec::new();
        let mut load = |program: Program| {
            let mut allocate = |segment| {
                let allocation = Allocation::zeroed(context, program.segment_bytes(segment).max(1))?;
                let address = allocation.address();
                segments.push(allocation);
                Ok::<_, Error>(address)
            };
            let variables = allocate(Segment::Variables)?;
            let constants = allocate(Segment::Constants)?;
            let loaded = Loaded { program: Arc::new(program), variables, constants };
            for segment in [Segment::Variables, Segment::Constants] {
                let image = loaded.program.image(segment, |segment| loaded.address_of(segment));
                let used = image.iter().rposition(|&byte| byte != 0);
                let used = used.map_or(0, |last| (last + 1).next_multiple_of(4).min(image.len()));
                context.write(loaded.address_of(segment), &image[..used], Order::Anytime)?;
            }
            Ok::<_, Error>(loaded)
        };
        let loaded = program.map(&mut load).transpose()?;
        Ok(Self { context: context.clone(), capabilities, loaded, handwritten, _segments: segments })
    }
}

impl Module for WgslModule {
    fn function(&self, entry: &EntryInterface) -> Result<Option<Box<dyn Function>>> {
        if let Some(handwritten) = self.handwritten.iter().find(|kernel| kernel.entry.name == entry.name) {
            return Ok(Some(Box::new(HandwrittenKernel::new(&self.context, handwritten.clone()))));
        }
        let (Some(loaded), Ok(index)) = (&self.loaded, entry.symbol.parse()) else { return Ok(None) };
        Ok(Some(Box::new(TranslatedKernel::new(&self.context, self.capabilities, loaded.clone(), index, entry))))
    }

    fn variable(&self, variable: &VariableInterface) -> Result<Option<Placement>> {
        Ok(self.loaded.as_ref().and_then(|loaded| {
            let (segment, offset, bytes) = loaded.program.variable(&variable.symbol)?;
            let address = loaded.address_of(segment) + u64::from(offset);
            Some(Placement { address, bytes: bytes as usize, type_code: variable.type_code })
        }))
    }
}

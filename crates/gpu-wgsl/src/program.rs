//! Compiled kernels, ready to be translated for any launch.

use gpu_core::backend::{Includes, Interface};
use gpu_core::{Error, Result, Source};
use gpu_lang::analysis::{PointsTo, find_wait};
use gpu_lang::ir::{self, GlobalId, List, Op};
use gpu_lang::passes::{Options, optimise, simplify};
use gpu_lang::{Doubles, Target};
use serde::{Deserialize, Serialize};

use crate::code::{hoist_loads, prune, structure};
use crate::floats::Accuracy;
use crate::memory::Memory;
use crate::segments::{Segments, segment_of};
use crate::specialised::Specialised;
use crate::survey::{check, evaluated, summarise};
use crate::write::{Structured, Written, write};
use crate::{Capabilities, Report, Segment, Shader, Summary, Variant, lower, report, threads, unroll};
use gpu_lang::analysis::Root;

/// The optimised kernels of a source. They are named by their position among its entries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Program {
    module: ir::Module,
    summaries: Vec<Summary>,
    segments: Segments,
    /// Every message that a kernel can fail with, sorted.
    failures: Vec<String>,
    doubles_are_floats: bool,
    accuracy: Accuracy,
}

impl Program {
    /// Compiles `entries` for an adapter. It may be translated for any other with the same [`Capabilities::target`].
    pub fn compile(
        includes: &mut Includes<'_>,
        entries: &[String],
        capabilities: &Capabilities,
    ) -> Result<(Self, Interface)> {
        let target = capabilities.target(includes.source().allows_doubles_as_floats());
        let (module, mut interface) = gpu_lang::lower(includes, entries, target)?;
        interface.route = "wgsl".into();
        Ok((Self::new(module, includes.source(), target, capabilities)?, interface))
    }

    fn new(mut module: ir::Module, source: &Source, target: Target, capabilities: &Capabilities) -> Result<Self> {
        let accuracy = Accuracy::of(source);
        let options = optimiser_options(accuracy.needs_guards(&capabilities.floats));
        let mut functions = List::default();
        let mut summaries = Vec::new();
        let mut failures = Vec::new();
        let mut kernels = module.kernels.clone();
        for (index, kernel) in kernels.iter_mut().enumerate() {
            let function = optimise(&module, index, None, &options)?;
            let roots = PointsTo::new(&module, kernel, &function);
            check(&module, &function, &roots)?;
            summaries.push(summarise(&module, kernel, &function, &roots));
            for value in evaluated(&function) {
                if let Op::Fail(message) = function.op(value) {
                    failures.push(report::failure(&module, function.values[value].place, message));
                }
            }
            kernel.function = functions.push(function);
        }
        failures.extend([
            threads::DIVERGENT_BARRIERS.into(),
            report::NO_DYNAMIC_SHARED.into(),
            report::STRAY_POINTER.into(),
        ]);
        failures.sort_unstable();
        failures.dedup();
        module.kernels = kernels;
        module.functions = functions;
        let segments = Segments::new(&module)?;
        let doubles_are_floats = target.doubles == Doubles::AsFloat;
        Ok(Self { module, summaries, segments, failures, doubles_are_floats, accuracy })
    }

    /// The program as an artifact's code.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(self).map_err(|cause| Error::System(format!("cannot store the program: {cause}")))
    }

    /// Reads what [`Program::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map_err(|cause| Error::InvalidInput(format!("not a WebGPU program: {cause}")))
    }

    /// Its IR.
    pub fn module(&self) -> &ir::Module {
        &self.module
    }

    /// What is known of a kernel before any launch.
    pub fn summary(&self, kernel: usize) -> &Summary {
        &self.summaries[kernel]
    }

    /// What one of its buffers holds at the start: a multiple of 16 bytes, and perhaps none.
    /// `address_of` says where each is, for variables that start with a pointer.
    pub fn image(&self, segment: Segment, address_of: impl Fn(Segment) -> u64) -> Vec<u8> {
        self.segments.image(&self.module, segment, address_of)
    }

    /// The length of that image.
    pub fn segment_bytes(&self, segment: Segment) -> usize {
        self.segments.sizes[segment as usize] as usize
    }

    /// The buffer, offset and size of the variable with this symbol in the [`Interface`].
    pub fn variable(&self, symbol: &str) -> Option<(Segment, u32, u32)> {
        let id = GlobalId(symbol.parse().ok()?);
        let global = self.module.globals.get(id)?;
        Some((segment_of(global)?, self.segments.offsets[id], global.size))
    }

    /// Makes the shader for a variant of a kernel.
    pub fn translate(&self, index: usize, variant: &Variant, capabilities: &Capabilities) -> Result<Shader> {
        let (kernel, workgroup_size) = self.specialise(index, variant, capabilities)?;
        let memory = Memory::plan(&kernel, capabilities)?;
        let in_warp = |barrier: &ir::Value| matches!(kernel.function.op(*barrier), Op::WarpBarrier(_));
        if capabilities.warps && !capabilities.warps_order_buffers && memory.storage_barriers.iter().any(in_warp) {
            return self.translate(index, variant, &Capabilities { warps: false, ..*capabilities });
        }
        let blocks_at_once = memory.layout.blocks_in_scratch();
        let folded = variant.wide_grid || blocks_at_once.is_some();
        let mut code = lower::lower(&kernel, &memory, capabilities, folded)?;
        let uses = prune(&mut code);
        let regions = &memory.layout.regions;
        hoist_loads(&mut code, |id| regions[id].home.is_buffer() && !regions[id].written);
        let steps = structure(&mut code);
        let Written { text, bindings, parameters } =
            write(&kernel, &memory, &Structured { code, uses, steps }, workgroup_size, capabilities)?;
        let blocks_at_once = blocks_at_once.unwrap_or(u32::MAX);
        let strict_floats = capabilities.floats.strict && self.accuracy != Accuracy::Fast;
        Ok(Shader { text, workgroup_size, bindings, parameters, strict_floats, folded, blocks_at_once })
    }

    /// The kernel as one invocation runs it, and the size of their workgroup.
    fn specialise<'a>(
        &'a self,
        index: usize,
        variant: &'a Variant,
        capabilities: &Capabilities,
    ) -> Result<(Specialised<'a>, [u32; 3])> {
        let kernel = &self.module.kernels[index];
        let summary = &self.summaries[index];
        let block = variant.block;
        let threads = block.iter().map(|&extent| u128::from(extent)).product::<u128>();
        let problem = match () {
            () if !(1..=1024).contains(&threads) => Some("a block has 1 to 1024 threads"),
            () if variant.views.len() != summary.pointers.len() => Some("it needs a view for each of its pointers"),
            () => None,
        };
        if let Some(problem) = problem {
            return Err(Error::InvalidLaunch { kernel: kernel.name.clone(), problem: problem.into() });
        }
        let guards_floats = self.accuracy.needs_guards(&capabilities.floats);
        let mut function = optimise(&self.module, index, Some(block), &optimiser_options(guards_floats))?;
        let files = self.module.files.clone();
        let mut module = ir::Module {
            globals: self.module.globals.clone(),
            files,
            names: self.module.names.clone(),
            ..ir::Module::default()
        };
        if let Some(wait) = find_wait(&module, &function, &PointsTo::new(&module, kernel, &function), Some(block)) {
            return Err(module.error(wait.place, format!("WebGPU cannot run this, since {}", wait.reason)));
        }
        if unroll::run(&mut function, guards_floats) {
            simplify(&module, &mut function, Some(block));
        }
        let workgroup_size = threads::lower(&mut module, kernel, &mut function, block, capabilities);
        let roots = PointsTo::new(&module, kernel, &function);
        if summary.heap.is_none() && roots.used().any(|(root, _)| root == Root::Unknown) {
            let problem = "WebGPU loses track of a pointer that threads exchange here; exchange an index";
            return Err(module.error(function.place, problem));
        }
        let specialised = Specialised {
            name: &kernel.name,
            params: &kernel.params,
            module,
            function,
            roots,
            summary,
            variant,
            segments: &self.segments,
            failures: &self.failures,
            doubles: if self.doubles_are_floats { Doubles::AsFloat } else { capabilities.target(false).doubles },
            accuracy: self.accuracy,
        };
        Ok((specialised, workgroup_size))
    }

    /// Decodes a report buffer. If its first 8 bytes are zero there is nothing in it, and zeroing them empties it.
    pub fn read_report(&self, buffer: &[u8]) -> Report {
        report::read(buffer, &self.failures, |address| self.segments.string(&self.module, address))
    }
}

/// A float operation with a guard for subnormals is dozens of instructions, so unrolling such code saves nothing, and
/// takes a driver many seconds to compile.
fn optimiser_options(guards_floats: bool) -> Options {
    let mut options = Options::default();
    options.flattens_recursion = true;
    if guards_floats {
        options.unroll_marked = options.unroll_small;
    }
    options
}

//! The vector route: the IR as C++ in which each lane of a SIMD register is a thread.
//!
//! A *gang* of threads runs in lockstep, each of its values in one or more registers, its *parts*.
//! [`analysis`] finds what does not depend on the gang, [`cost`] chooses the gang's size, and [`print`] writes the C++.
//! The helpers that the C++ calls are in `include/vector`.

mod analysis;
mod cost;
mod print;
mod shape;

use std::borrow::Cow;
use std::fmt::Write;

use gpu_core::Result;
use gpu_core::backend::{Includes, Interface};
use gpu_lang::analysis::{PointsTo, Rules, Run, Uniformity, find_sweep, find_wait};
use gpu_lang::ir::{Function, Id, Module, Op, Space, Statement, walk};
use gpu_lang::{Place, passes};

use self::analysis::objects::Objects;
use self::print::Emitted;
pub use self::shape::{Blocks, Request};
use crate::compiler::{CONTEXT, INTRINSICS, TARGET};
use crate::storage::{Slot, Storage, encode};
use crate::{Isa, Route};

/// The most that a thread's local arrays, and a block's static shared memory, may take.
const MAX_LOCAL_BYTES: u64 = 128 << 10;
const MAX_SHARED_BYTES: u64 = 64 << 20;

/// The most bytes of a module's tables, which every launch compares with their initial values.
const MAX_TABLE_BYTES: u64 = 2 << 10;

/// The most operations that any loop is unrolled to, and one that has a reason to be.
const SMALL_LOOP: usize = 160;
const LARGE_LOOP: usize = 1600;
/// The same for any loop of a kernel that would otherwise take too long to compile.
const TINY_LOOP: usize = 32;

const TYPES: &str = include_str!("../../include/vector/types.h");
const AVX512: &str = include_str!("../../include/vector/avx512.h");
const BLENDS: &str = include_str!("../../include/vector/blends.h");
const ARITHMETIC: &str = include_str!("../../include/vector/arithmetic.h");
const ACCESS: &str = include_str!("../../include/vector/access.h");
const GATHERS: &str = include_str!("../../include/vector/gathers.h");
const BYTES: &str = include_str!("../../include/vector/bytes.h");
const BLOCKS: &str = include_str!("../../include/vector/blocks.h");

/// Generated code.
pub struct Cpp {
    /// Its text.
    pub text: String,
    /// Whether a full optimisation of it would keep a launch waiting for seconds.
    pub is_long: bool,
}

/// A module whose kernels can all take the vector route.
pub struct Program {
    module: Module,
    storage: Storage,
}

impl Program {
    /// Lowers `entries`. An error is the reason that they cannot take this route.
    pub fn new(includes: &mut Includes<'_>, entries: &[String]) -> Result<(Self, Interface)> {
        let (module, mut interface) = gpu_lang::lower(includes, entries, TARGET)?;
        let program = Self { storage: lay_out(&module), module };
        for entry in 0..entries.len() {
            program.check(entry)?;
        }
        interface.route = Route::Vector.name().to_owned();
        Ok((program, interface))
    }

    fn check(&self, entry: usize) -> Result<()> {
        let module = &self.module;
        let function = optimise(module, entry, None, Unrolling::Eager)?;
        let pointers = PointsTo::new(module, &module.kernels[entry], &function);
        let wait = find_wait(module, &function, &pointers, None).or_else(|| find_sweep(module, &function, &pointers));
        if let Some(wait) = wait {
            return Err(module.error(wait.place, format!("threads in lockstep cannot run this, since {}", wait.reason)));
        }
        if let Some(place) = find_split_barriers(module, &function) {
            return Err(module.error(
                place,
                "threads in lockstep cannot run this, since they may meet at barriers on both sides of a branch",
            ));
        }
        let objects = Objects::new(module, &function);
        if objects.local_bytes > MAX_LOCAL_BYTES || objects.shared_bytes > MAX_SHARED_BYTES {
            return Err(module.error(function.place, "the kernel's arrays are too large for the vector route"));
        }
        cost::check_length(module, &function)
    }

    /// The program as bytes, which start with its storage.
    #[cfg(feature = "jit")]
    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        encode(&(&self.storage, &self.module))
    }

    #[cfg(feature = "jit")]
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let ((storage, module), _) = crate::storage::decode(bytes)?;
        Ok(Self { module, storage })
    }

    fn emit(&self, request: Request, isa: Isa) -> Result<Emitted> {
        let shape = request.blocks.shape();
        let mut module = Cow::Borrowed(&self.module);
        if request.builds_tables_in {
            for index in (0..self.storage.slots.len()).filter(|&index| self.storage.slots[index].is_table) {
                module.to_mut().globals.items_mut()[index].space = Space::Immutable;
            }
        }
        let offsets: Vec<_> = self.storage.slots.iter().map(|slot| slot.offset).collect();
        let emit = |function| cost::emit(&self.module, &offsets, function, request, isa);
        let eager = optimise(&module, request.entry, shape, Unrolling::Eager);
        let length = eager.as_ref().map_or(usize::MAX, |function| function.values.len());
        let unrolled = eager.ok().filter(|function| cost::may_be_short(function, isa)).map(emit);
        // Knowing the shape or the tables can take a kernel past a limit that it otherwise keeps.
        let sparing = || {
            optimise(&module, request.entry, shape, Unrolling::Sparing)
                .or_else(|_| optimise(&self.module, request.entry, None, Unrolling::Sparing))
                .or_else(|_| optimise(&self.module, request.entry, None, Unrolling::Eager))
        };
        let Some(unrolled) = unrolled else { return sparing().map(emit) };
        let shorter = cost::is_too_long(&unrolled).then(sparing).and_then(Result::ok);
        Ok(shorter.filter(|function| function.values.len() < length / 4 * 3).map_or(unrolled, emit))
    }

    /// C++ that exports these variants, and the initial values of the variables if it is to stand `alone`.
    ///
    /// Its one function is `gpu_module`, unless `__GPU_EXPORT` is defined to another name.
    pub fn cpp(&self, requests: &[Request], isa: Isa, alone: bool) -> Result<Cpp> {
        let masks = if isa == Isa::Avx512 { AVX512 } else { BLENDS };
        // g++ copies the name of the file into its assembly unescaped, and a temporary folder may have any.
        let mut out = format!("#line 2 \"<gpu>/vector\"\n#define __GPU_LANES {}\n", isa.lanes());
        out.extend([
            INTRINSICS,
            "namespace {\n",
            CONTEXT,
            "}\n",
            TYPES,
            masks,
            ARITHMETIC,
            ACCESS,
            GATHERS,
            BYTES,
            BLOCKS,
        ]);
        out += "\nnamespace {\nnamespace __gpu {\n";
        let mut table = String::new();
        let mut is_long = false;
        for (index, request) in requests.iter().enumerate() {
            let emitted = self.emit(*request, isa)?;
            is_long |= cost::is_long(&emitted);
            let text = emitted.body();
            let Emitted { scratch_bytes, buffer_limit, tally, group, .. } = emitted;
            let ([x, y, z], thread_limit) = match request.blocks {
                Blocks::Exactly(shape) => (shape, if request.assumes_no_wrap { 1 << 31 } else { u64::MAX }),
                Blocks::WholeWarps => ([32, 0, 0], u64::MAX),
                Blocks::Any => ([1, 0, 0], u64::MAX),
            };
            let _ = writeln!(out, "\n__attribute__((noinline)) void kernel{index}(Range* const range) {{\n{text}}}");
            let limits = format!("{scratch_bytes}, {buffer_limit}ull, {thread_limit}ull, {{{tally}}}, {group}");
            let served = format!("{}, {{{x}, {y}, {z}}}, {}", request.entry, request.builds_tables_in);
            let _ = write!(table, ",\n  {{run_variant<kernel{index}>, {limits}, {served}}}");
        }
        let storage = if alone { encode(&self.storage)? } else { Vec::new() };
        let storage: String = storage.iter().map(|byte| format!("\\{byte:o}")).collect();
        let text = out + &format!("\n}}\n}}\n__GPU_EXPORT_VARIANTS(\"{storage}\"{table})\n");
        Ok(Cpp { text, is_long })
    }

    /// Says how a variant runs, and which of its lines stay slow.
    pub fn explain(&self, request: Request, isa: Isa) -> Result<Vec<String>> {
        let emitted = self.emit(request, isa)?;
        let runners = if emitted.group > 1 { "blocks" } else { "threads" };
        let summary = format!("{} {runners} run in lockstep, {} to a register", emitted.gang, isa.lanes());
        let remarks = emitted.remarks.iter().map(|(place, text)| format!("{}: {text}", self.module.describe(*place)));
        Ok([summary].into_iter().chain(remarks).collect())
    }
}

/// How far loops are unrolled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unrolling {
    Eager,
    Sparing,
}

fn optimise(module: &Module, entry: usize, block: Option<[u32; 3]>, unrolling: Unrolling) -> Result<Function> {
    let mut options = passes::Options::default();
    (options.unroll_small, options.unroll_marked) = match unrolling {
        Unrolling::Eager => (SMALL_LOOP, LARGE_LOOP),
        Unrolling::Sparing => (TINY_LOOP, TINY_LOOP),
    };
    options.unroll_for_scalars = options.unroll_marked.max(SMALL_LOOP);
    passes::optimise(module, entry, block, &options)
}

/// An `if` that threads of a block may disagree on, with a barrier in each arm.
fn find_split_barriers(module: &Module, function: &Function) -> Option<Place> {
    let mut found = None;
    let mut uniformity = None;
    walk(&function.body, &mut |statement| {
        if let Statement::If { condition, then, otherwise } = statement
            && [then, otherwise].iter().all(|arm| analysis::cut::any_op(function, arm, Op::is_barrier))
            && uniformity
                .get_or_insert_with(|| Uniformity::new(module, function, None, Rules::Lockstep))
                .value(*condition)
                .same_in()
                < Run::BLOCK
        {
            found = found.or(Some(function.values[*condition].place));
        }
    });
    found
}

fn lay_out(module: &Module) -> Storage {
    let mut storage = Storage::default();
    let mut table_bytes = 0;
    for (_, global) in module.globals.iter() {
        let bytes = if matches!(global.space, Space::Shared | Space::DynamicShared) { 0 } else { global.size.into() };
        let offset = storage.bytes.next_multiple_of(global.align.max(if bytes < 64 { 16 } else { 64 }).into());
        // One that starts as zeros is there to be filled by the host.
        let is_table = global.space == Space::Constant
            && global.pointers.is_empty()
            && global.initial.iter().any(|&byte| byte != 0)
            && table_bytes + bytes <= MAX_TABLE_BYTES;
        table_bytes += if is_table { bytes } else { 0 };
        storage.slots.push(Slot { offset, bytes, initial: global.initial.clone(), is_table, pointers: Vec::new() });
        storage.bytes = offset + bytes;
    }
    for (id, global) in module.globals.iter() {
        let pointers = global
            .pointers
            .iter()
            .map(|pointer| (pointer.at, storage.slots[pointer.target.index()].offset as i64 + pointer.offset));
        storage.slots[id.index()].pointers = pointers.collect();
    }
    storage
}

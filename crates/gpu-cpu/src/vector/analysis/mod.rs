//! What is known of a kernel before any code is printed, and the rewrites of its IR that prepare for that.

pub(super) mod abreast;
mod busy;
pub(super) mod cut;
pub(super) mod indices;
pub(super) mod liveness;
pub(super) mod objects;
pub(super) mod rows;
pub(super) mod sinking;
pub(super) mod strides;
pub(super) mod strips;
pub(super) mod tally;
mod walks;

use std::ops::RangeInclusive;

use gpu_lang::analysis::{PointsTo, Ranges, Root};
use gpu_lang::ir::{self, Function, KernelParam, Module, Op, Value, Variable};
use gpu_lang::passes::keep_lockstep;
use rustc_hash::{FxHashMap, FxHashSet};

use self::cut::{Cut, any_op, branches_before_barriers, cut, holds_barrier, is_warp_operation, put_barriers_last};
use self::liveness::{Liveness, Site};
use self::objects::{Memory, Objects};
use self::strides::{Strides, strides};
use self::tally::Tally;
use super::shape::Request;

/// A kernel in the two forms that it may be printed from.
pub(super) struct Analysed<'m> {
    /// As it is, for a gang that is the whole block.
    pub(super) whole: Kernel<'m>,
    /// Cut into regions at its barriers, if it has any, for a block of several gangs.
    pub(super) in_regions: Option<Kernel<'m>>,
    /// Whether a warp has to run in lockstep, because of warp operations or volatile accesses.
    pub(super) needs_whole_warps: bool,
    /// Whether it has a compare-and-swap, whose retry loop lets one lane through in each round.
    pub(super) retries: bool,
}

impl<'m> Analysed<'m> {
    pub(super) fn new(
        module: &'m Module,
        request: Request,
        variable_offsets: &'m [u64],
        mut function: Function,
    ) -> Self {
        let entry = &module.kernels[request.entry];
        let shape = request.blocks.shape();
        keep_lockstep(module, entry, &mut function, shape);
        let mut body = std::mem::take(&mut function.body);
        put_barriers_last(&mut function, &mut body);
        function.body = body;

        let has = |test: fn(&Op) -> bool| any_op(&function, &function.body, test);
        let is_volatile = |op: &Op| matches!(op, Op::Load { access, .. } | Op::Store { access, .. } if access.volatile);
        let needs_whole_warps = has(is_warp_operation) || has(is_volatile);
        let retries = has(|op| matches!(op, Op::CompareExchange { .. }));
        let has_barriers = function.body.iter().any(|statement| holds_barrier(&function, statement));

        let uncut = Cut { function, counts: FxHashMap::default() };
        let mut whole = Kernel::new(module, entry, variable_offsets, uncut, shape);
        whole.strides = strides(&whole.function);
        whole.tally = Tally::find(&whole.function, &entry.params, &whole.pointers);
        let in_regions = has_barriers.then(|| {
            let body = cut(&whole.function, &|address| whole.memory(address).may_be_shared);
            let kernel = Kernel::new(module, entry, variable_offsets, body, shape);
            let busy = shape.map(|shape| busy::busy_threads(&kernel.function, shape)).unwrap_or_default();
            // Cutting keeps the names of the accesses.
            Kernel { is_cut: true, busy, strides: whole.strides.clone(), tally: whole.tally, ..kernel }
        });
        Self { whole, in_regions, needs_whole_warps, retries }
    }

    pub(super) fn allow_guesses(&mut self, guesses: FxHashSet<Value>) {
        if let Some(in_regions) = &mut self.in_regions {
            in_regions.guesses.clone_from(&guesses);
        }
        self.whole.guesses = guesses;
    }
}

/// A kernel's body, and what is known of it whatever its gang.
pub(super) struct Kernel<'m> {
    pub(super) module: &'m Module,
    pub(super) params: &'m [KernelParam],
    pub(super) variable_offsets: &'m [u64],
    pub(super) function: Function,
    /// Whether it runs a region at a time.
    pub(super) is_cut: bool,
    pub(super) counts: FxHashMap<Value, Variable>,
    pub(super) liveness: Liveness,
    pub(super) objects: Objects,
    /// The `if`s after which lanes that sat an arm out wait at a barrier.
    pub(super) before_barriers: FxHashSet<Site>,
    /// Whether blocks may hand one another data, so that stores have to stay in order.
    pub(super) orders_memory: bool,
    /// The operations whose results may be guessed.
    pub(super) guesses: FxHashSet<Value>,
    pub(super) strides: FxHashMap<Value, Strides>,
    pub(super) ranges: Ranges,
    /// The ranks of the threads that do anything in a region, by its first statement, where those are known.
    pub(super) busy: FxHashMap<Site, RangeInclusive<u32>>,
    pub(super) tally: Option<Tally>,
    pointers: PointsTo,
}

impl<'m> Kernel<'m> {
    fn new(
        module: &'m Module,
        kernel: &'m ir::Kernel,
        variable_offsets: &'m [u64],
        body: Cut,
        shape: Option<[u32; 3]>,
    ) -> Self {
        let Cut { function, counts } = body;
        let liveness = Liveness::new(&function);
        let objects = Objects::new(module, &function);
        let pointers = PointsTo::new(module, kernel, &function);
        let mut before_barriers = FxHashSet::default();
        branches_before_barriers(&function, &function.body, &mut before_barriers);
        let orders_memory = any_op(&function, &function.body, |op| match op {
            Op::Load { access, .. } | Op::Store { access, .. } => access.volatile,
            op => *op == Op::Fence || op.address().is_some(),
        });
        Self {
            orders_memory,
            strides: FxHashMap::default(),
            ranges: Ranges::new(module, &function, shape),
            busy: FxHashMap::default(),
            tally: None,
            guesses: FxHashSet::default(),
            before_barriers,
            module,
            params: &kernel.params,
            variable_offsets,
            function,
            is_cut: false,
            counts,
            liveness,
            objects,
            pointers,
        }
    }

    /// The kernel's tally, if `address` is in it.
    pub(super) fn tally_at(&self, address: Value) -> Option<Tally> {
        self.tally
            .filter(|tally| self.pointers.roots(address) == [Root::Buffer { argument: tally.argument, offset: 0 }])
    }

    pub(super) fn memory(&self, address: Value) -> Memory {
        Memory::of(self.module, &self.pointers, address)
    }
}

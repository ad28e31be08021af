//! One pass over a kernel, which runs its straight-line code on a gang.
//!
//! A pass first assumes that every variable is the same in all lanes, and that all lanes leave each scope and loop
//! together. Where that proves wrong it corrects the [`Assumptions`], and its code is thrown away for another pass's.

use std::collections::BTreeSet;
use std::ops::Range;

use gpu_lang::Place;
use gpu_lang::ir::{
    Binary, Function, Id, Label, Module, Object, Op, Position, Space, Statement, Type, Value, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::bytes::{PARTS_OF_BYTES, Packed};
use super::code::{Code, Name};
use super::control::{Frame, Level};
use super::guesses::Guessing;
use super::lanes::{Facts, Lane, Part};
use super::mirror::Mirror;
use super::regions::Regions;
use super::scalar::{FIRST, Operation, SECOND, THIRD};
use super::stores::Delayed;
use super::variables::Shape;
use super::{Measures, Order, Plan};
use crate::vector::analysis::Kernel;
use crate::vector::analysis::liveness::Site;
use crate::vector::analysis::objects::Memory;
use crate::vector::analysis::strides::Strides;
use crate::vector::shape::{Blocks, MAX_THREADS};

/// Which lanes run, a part at a time.
pub(super) type Mask = Vec<Part>;

/// The bytes of the three tables that `list_threads` fills, at the start of scratch memory.
const THREAD_TABLES: u64 = 3 * 4 * MAX_THREADS as u64;

/// How many rounds a loop is taken to have.
pub(crate) const ROUNDS_PER_LOOP: u64 = 8;
/// Rows this far apart may fall into few sets of the cache.
pub(crate) const FAR_ROWS: u64 = 256;
/// Code that only adds up products waits for each sum in turn, so it takes this many parts at once.
const PARTS_OF_SUMS: usize = 8;

/// How far ahead a value may be taken out of turn.
const MAX_EARLY: usize = 256;

#[derive(Default)]
pub(super) struct Assumptions {
    pub(super) shapes: FxHashMap<Variable, Shape>,
    /// How far the threads in a scope disagree on when to leave it.
    pub(super) levels: FxHashMap<Label, Level>,
    /// The loops that lanes leave one by one, and whether that is so when they enter with a constant mask.
    pub(super) divergent_loops: FxHashSet<(Site, bool)>,
    /// The loops that data has lanes leave at different times, and those of them that threads run one after another.
    pub(super) ragged_loops: FxHashSet<Site>,
    pub(super) serial_loops: FxHashSet<Site>,
    /// Whether some load from shared memory is not served from registers.
    pub(super) reads_shared: bool,
    pub(super) were_wrong: bool,
}

#[derive(Clone)]
enum Computed {
    /// The same in the whole gang.
    Uniform(Lane),
    Parts(Vec<Part>),
}

pub(super) struct Emitter<'a> {
    pub(super) module: &'a Module,
    pub(super) kernel: &'a Kernel<'a>,
    pub(super) function: &'a Function,
    pub(super) plan: Plan,
    /// The lanes of a part, and the parts of a gang.
    pub(super) lanes: usize,
    pub(super) parts: usize,
    pub(super) code: Code,
    pub(super) assumed: &'a mut Assumptions,
    values: Vec<Computed>,
    /// `None` where no thread can be.
    pub(super) mask: Option<Mask>,
    pub(super) frames: Vec<Frame<'a>>,
    /// The C++ variables of each of the IR's, in this region.
    pub(super) slots: FxHashMap<Variable, Vec<Name>>,
    pub(super) regions: Regions,
    /// Rises at whatever may change memory, so that only loads between two such points are merged.
    pub(super) epoch: u32,
    /// How many of those points were stores to buffers, which leave shared memory and locals as they were.
    pub(super) buffer_stores: u32,
    /// The loops around this code, and a variable that counts the rounds of the innermost within the gang.
    pub(super) loop_depth: u32,
    pub(super) rounds: Option<Name>,
    /// Whether data has lanes leave it at different times.
    pub(super) is_in_ragged_loop: bool,
    /// Whether this is the copy of some code that runs only at the edges, and so says little of its speed.
    pub(super) is_rare: bool,
    pub(super) delayed: Vec<Vec<Delayed>>,
    /// What is still to be evaluated of the straight-line code at hand, last first, and for which parts.
    pub(super) upcoming: Vec<Value>,
    pub(super) group: Range<usize>,
    /// The results of loads that were made along with an earlier one, by part.
    pub(super) gathered: FxHashMap<(Value, usize), Name>,
    /// The small values that are held as bytes too, by the first of their four parts.
    pub(super) packed: FxHashMap<(Value, usize), Packed>,
    /// What each negated vector is the negation of.
    pub(super) negations: FxHashMap<Name, Name>,
    /// For some variables, a value that is what they now hold.
    pub(super) current_gets: FxHashMap<Variable, Value>,
    pub(super) mirror: Mirror,
    pub(super) guessing: Guessing,
    /// The size of the smallest buffer in which an index that is assumed not to wrap could do so.
    pub(super) buffer_limit: u64,
    /// Whether the code reads the table of thread indices, and whether it has stores that bypass the cache.
    pub(super) lists_threads: bool,
    pub(super) streams: bool,
    pub(super) measures: Measures,
    pub(super) remarks: BTreeSet<(Place, &'static str)>,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(kernel: &'a Kernel<'a>, plan: Plan, assumed: &'a mut Assumptions) -> Self {
        let function = &kernel.function;
        let lanes = plan.isa.lanes();
        let parts = plan.gang as usize / lanes;
        Self {
            module: kernel.module,
            kernel,
            function,
            plan,
            lanes,
            parts,
            code: Code::at(function.place),
            assumed,
            values: vec![Computed::Uniform(Lane::ZERO); function.values.len()],
            mask: None,
            frames: Vec::new(),
            slots: FxHashMap::default(),
            regions: Regions::default(),
            epoch: 0,
            buffer_stores: 0,
            loop_depth: 0,
            rounds: None,
            is_in_ragged_loop: false,
            is_rare: false,
            delayed: vec![Vec::new(); parts],
            upcoming: Vec::new(),
            group: 0..0,
            gathered: FxHashMap::default(),
            packed: FxHashMap::default(),
            negations: FxHashMap::default(),
            current_gets: FxHashMap::default(),
            mirror: Mirror::default(),
            guessing: Guessing::default(),
            buffer_limit: u64::MAX,
            lists_threads: false,
            streams: false,
            measures: Measures::default(),
            remarks: BTreeSet::new(),
        }
    }

    pub(super) fn part(&self, value: Value, part: usize) -> Part {
        match &self.values[value.index()] {
            Computed::Uniform(lane) => Part::Same(*lane),
            Computed::Parts(parts) => parts[part].clone(),
        }
    }

    pub(super) fn all_parts(&self, value: Value) -> Vec<Part> {
        (0..self.parts).map(|part| self.part(value, part)).collect()
    }

    pub(super) fn uniform(&self, value: Value) -> Option<Lane> {
        if let Computed::Uniform(lane) = self.values[value.index()] { Some(lane) } else { None }
    }

    /// The lanes of one part that run.
    pub(super) fn active(&self, part: usize) -> Part {
        self.mask.as_ref().map_or(Part::constant(0), |mask| mask[part].clone())
    }

    pub(super) fn memory(&self, address: Value) -> Memory {
        self.kernel.memory(address)
    }

    /// Notes an access whose lanes are far apart.
    pub(super) fn note_far_access(&mut self, access: Value) {
        let is_in_buffer = self.function.op(access).address().is_some_and(|address| !self.memory(address).is_small);
        self.code.place = self.function.values[access].place;
        self.note_lane_by_lane(access);
        if is_in_buffer && !self.is_rare {
            self.measures.gathers.insert(access);
            self.measures.far_accesses += 1;
            let is_stream = |strides: &Strides| strides.per_thread.may_reach(FAR_ROWS);
            self.measures.far_streams += usize::from(self.kernel.strides.get(&access).is_some_and(is_stream));
        }
    }

    pub(super) fn note_lane_by_lane(&mut self, access: Value) {
        if self.is_rare || !self.measures.lane_by_lane.insert(access) {
            return;
        }
        let work = ROUNDS_PER_LOOP.pow(self.loop_depth.min(8));
        match self.function.op(access).address().is_some_and(|address| self.memory(address).is_private) {
            true => self.measures.private_lane_work += work,
            false => self.measures.buffer_lane_work += work,
        }
    }

    pub(super) fn remark(&mut self, text: &'static str) {
        self.remarks.extend((!self.is_rare).then_some((self.code.place, text)));
    }

    /// How many of these statements can run a few parts at a time, each few from first to last.
    /// Their loads all come before their stores, and their variables are read before any is set.
    pub(super) fn straight_length(&self, block: &[Statement]) -> usize {
        let mut has_stored = false;
        let mut set = Vec::new();
        let mut fits = |statement: &Statement| match *statement {
            Statement::Set(variable, _) => {
                set.push(variable);
                true
            }
            Statement::Eval(value) => match self.function.op(value) {
                Op::Get(variable) => !set.contains(variable),
                Op::Load { access, .. } => !has_stored && !access.volatile,
                Op::Store { access, .. } => {
                    has_stored = true;
                    !access.volatile
                }
                Op::WarpBarrier(_) => false,
                op => !op.has_effect(),
            },
            _ => false,
        };
        block.iter().take_while(|statement| fits(statement)).count()
    }

    /// Runs such statements. A few parts at once hide latency, and more would not fit in registers.
    pub(super) fn straight(&mut self, block: &[Statement]) {
        let is_summing = self.parts > self.plan.interleave() && self.only_sums_products(block);
        let together = match block.len() {
            1 => self.parts,
            _ if is_summing => PARTS_OF_SUMS,
            _ => self.plan.interleave(),
        };
        for start in (0..self.parts).step_by(together) {
            let parts = start..self.parts.min(start + together);
            self.group = parts.clone();
            self.upcoming.extend(
                block
                    .iter()
                    .rev()
                    .filter_map(|statement| if let Statement::Eval(value) = statement { Some(*value) } else { None }),
            );
            while let Some(value) = self.upcoming.pop() {
                self.evaluate(value, parts.clone());
            }
            self.gathered.clear();
            // An operand that later parts share is better loaded again than left in memory for every product.
            if is_summing && self.lanes < 16 {
                self.epoch += 1;
                self.code.line("__gpu_reload();");
            }
            // A lone store waits for those of the other parts, which may be next to it.
            for part in parts {
                if self.delayed[part].len() > 1 {
                    self.flush_stores(part);
                }
            }
        }
        self.flush_lone_stores();
        for statement in block {
            if let Statement::Set(variable, value) = statement {
                self.set(*variable, *value);
            }
        }
    }

    /// Whether the statements are a long chain of additions, each of a product of two loaded values.
    fn only_sums_products(&self, block: &[Statement]) -> bool {
        let mut sums = 0;
        let mut others = 0;
        let mut variables = 0;
        for statement in block {
            let Statement::Eval(value) = *statement else { continue };
            match self.function.op(value) {
                _ if self.function.type_of(value) != Type::F32 => {}
                Op::Binary(Binary::Add, ..) | Op::MulAdd(..) => sums += 1,
                Op::Get(_) => variables += 1,
                Op::Binary(Binary::Mul, ..) | Op::Load { .. } | Op::Const(_) => {}
                _ => others += 1,
            }
        }
        sums >= PARTS_OF_SUMS && others == 0 && variables == 1
    }

    /// Evaluates `value` now if it is upcoming, unless it waits for a load. Says whether it is there.
    pub(super) fn evaluate_early(&mut self, value: Value) -> bool {
        let Some(position) = self.upcoming.iter().rposition(|upcoming| *upcoming == value) else {
            return !matches!(&self.values[value.index()], Computed::Parts(done) if done.len() < self.group.end);
        };
        let op = self.function.op(value);
        let place = self.code.place;
        let mut is_ready = (op.is_pure() || matches!(op, Op::Get(_))) && self.upcoming.len() - position <= MAX_EARLY;
        op.for_each_operand(|operand| is_ready = is_ready && self.evaluate_early(operand));
        if is_ready {
            self.upcoming.retain(|upcoming| *upcoming != value);
            self.evaluate(value, self.group.clone());
            self.code.place = place;
        }
        is_ready
    }

    fn evaluate(&mut self, value: Value, parts: Range<usize>) {
        let instruction = &self.function.values[value];
        let op = &instruction.op;
        let ty = instruction.ty;
        self.code.place = instruction.place;
        self.guessing.way_out.take_if(|_| op.has_effect());
        if parts.start == 0 {
            for first in (0..self.parts).step_by(PARTS_OF_BYTES) {
                self.packed.remove(&(value, first));
            }
            let computed = self.evaluate_once(value, op, ty);
            self.values[value.index()] = computed.unwrap_or_else(|| Computed::Parts(Vec::new()));
        }
        if let Some(lane) = self.uniform(value) {
            self.name_after(value, &Part::Same(lane));
        }
        if !matches!(&self.values[value.index()], Computed::Parts(done) if done.len() == parts.start) {
            return;
        }
        let mut results = Vec::new();
        for first in parts.clone().step_by(PARTS_OF_BYTES) {
            let four = first..parts.end.min(first + PARTS_OF_BYTES);
            let is_stored = matches!(*op, Op::Store { address, value, access }
                if access.bytes == 1 && !access.volatile && self.store_packed(address, value, first).is_some());
            results.extend(
                four.map(|part| if is_stored { Part::constant(0) } else { self.evaluate_part(value, op, ty, part) }),
            );
        }
        for result in &results {
            self.name_after(value, result);
        }
        let has_vectors = results.len() == self.parts && results.iter().any(|part| part.lane(0).is_none());
        if let Computed::Parts(done) = &mut self.values[value.index()] {
            done.extend(results);
        }
        if let Some(guessed) = has_vectors.then(|| self.guess(value)).flatten() {
            self.values[value.index()] = Computed::Parts(guessed);
        }
        self.pack(value, parts);
        let Computed::Parts(done) = &self.values[value.index()] else { return };
        if let Some(lane) =
            done[0].same().filter(|_| done.len() == self.parts && done.iter().all(|part| *part == done[0]))
        {
            self.values[value.index()] = Computed::Uniform(lane);
        }
    }

    /// Gives the C++ constant that holds a part of `value` the name that the value has in the source.
    fn name_after(&mut self, value: Value, part: &Part) {
        if let Part::Vector(holder) | Part::Same(Lane { base: Some(holder), offset: 0 }) = *part {
            self.code.name_after(holder, self.function.values[value].name);
        }
    }

    /// Evaluates the operations that are done for the whole gang at once.
    fn evaluate_once(&mut self, value: Value, op: &Op, ty: Type) -> Option<Computed> {
        let mut is_uniform = true;
        op.for_each_operand(|operand| is_uniform &= self.uniform(operand).is_some());
        Some(Computed::Uniform(match *op {
            Op::Position(Position::ThreadIdx, _) | Op::AddressOf(Object::Local(_)) => return None,
            Op::Get(variable) => {
                self.current_gets.insert(variable, value);
                let parts = self.get(variable);
                let uniform = parts[0].same().filter(|_| parts.iter().all(|part| *part == parts[0]));
                return Some(uniform.map_or(Computed::Parts(parts), Computed::Uniform));
            }
            Op::Load { address, access } if is_uniform => self.load_uniform(ty, address, access),
            Op::Barrier | Op::TileBarrier(_) | Op::WarpBarrier(_) => {
                // The compiler would take each word that is loaded next out of the register that it was stored from.
                if self.assumed.reads_shared {
                    self.code.line("__gpu_reload();");
                }
                Lane::ZERO
            }
            Op::BarrierCount(vote) => self.count_votes(vote),
            Op::Fence => {
                self.epoch += 1;
                self.code.line("__gpu_fence();");
                Lane::ZERO
            }
            Op::Clock => Lane::named(self.code.fresh("u64", "__gpu_clock()", Facts::UNKNOWN)),
            _ if is_uniform && op.is_pure() => self.evaluate_part(value, op, ty, 0).same()?,
            _ => return None,
        }))
    }

    /// How many times as long each step of an address is. The lanes' copies of an interleaved local take turns.
    pub(super) fn spread(&self, address: Value) -> i64 {
        if self.kernel.objects.is_interleaved(address) { self.lanes as i64 } else { 1 }
    }

    fn evaluate_part(&mut self, value: Value, op: &Op, ty: Type, part: usize) -> Part {
        if let Op::Shuffle { mask, .. } | Op::Ballot { mask, .. } | Op::Match { mask, .. } = *op {
            self.check_attendance(mask, part);
        }
        if let Some(shorter) = self.idiom(op, ty, part) {
            return shorter;
        }
        let spread = self.spread(value);
        let renamed = match *op {
            Op::Const(bits) => return Part::constant(bits),
            Op::Copy(operand) => return self.part(operand, part),
            Op::Position(position, axis) => return self.position(position, axis.into(), part),
            Op::AddressOf(object) => return self.address_of(object, part),
            Op::Offset(base, bytes) => {
                return self.binary(
                    Binary::Add,
                    Type::I64,
                    &self.part(base, part),
                    &Part::constant(bytes.wrapping_mul(spread) as u64),
                );
            }
            Op::Element { base, index, stride, signed } => {
                let is_wide = self.function.type_of(index) == Type::I64;
                let is_small = self.memory(value).is_small;
                let stride = stride.wrapping_mul(spread);
                if let Some(address) = self.element_of_row(op, part) {
                    return address;
                }
                let base = self.part(base, part);
                let index = self.part(index, part);
                if !is_wide {
                    return self.element(&base, &index, stride, signed, is_small);
                }
                let bytes = self.binary(Binary::Mul, Type::I64, &index, &Part::constant(stride as u64));
                return self.advance(&base, &bytes, is_small);
            }
            Op::Select(..) => Op::Select(FIRST, SECOND, THIRD),
            Op::Unary(op, _) => Op::Unary(op, FIRST),
            Op::Binary(op, ..) => Op::Binary(op, FIRST, SECOND),
            Op::Compare(op, ..) => Op::Compare(op, FIRST, SECOND),
            Op::MulAdd(..) => Op::MulAdd(FIRST, SECOND, THIRD),
            _ if self.active(part).known() == Some(0) => return Part::constant(0),
            Op::Load { address, access } => return self.load(value, address, access, part),
            Op::Store { address, value: stored, access } => {
                self.store(value, address, stored, access, part);
                return Part::constant(0);
            }
            Op::Shuffle { value, lane, .. } => return self.shuffle(value, lane, part),
            Op::Ballot { .. } | Op::Match { .. } | Op::ActiveMask => return self.vote(op, part),
            _ => return self.effect(value, op, ty, part),
        };
        let mut operands = Vec::new();
        let mut from = None;
        op.for_each_operand(|operand| {
            from.get_or_insert(self.function.type_of(operand));
            operands.push(self.part(operand, part));
        });
        self.apply(&Operation { op: renamed, ty, from: from.unwrap_or(ty) }, &operands.iter().collect::<Vec<_>>())
    }

    /// The gang's number in its block.
    pub(super) fn gang_index(&mut self) -> Lane {
        if let Some(gang) = self.regions.only_gang {
            return Lane::constant(gang.into());
        }
        match self.plan.gangs() {
            1 => Lane::ZERO,
            most => Lane::named(self.code.define(
                "u32",
                "gang".to_owned(),
                Facts { max: u64::from(most) - 1, ..Facts::UNKNOWN },
            )),
        }
    }

    /// The rank of each thread of a part in its block.
    pub(super) fn ranks(&mut self, part: usize) -> Part {
        let gang = self.gang_index();
        let first = self.lane_binary(Binary::Mul, Type::I32, gang, Lane::constant(self.plan.gang.into()));
        Part::of((0..self.lanes).map(|lane| first.plus(Type::I32, (part * self.lanes + lane) as u64)).collect())
    }

    pub(super) fn position(&mut self, position: Position, axis: usize, part: usize) -> Part {
        let most_blocks = if axis == 0 { i32::MAX as u64 } else { u16::MAX.into() };
        let bounded = |factor: u32, max: u64| Facts { factor: factor.into(), max, ..Facts::UNIFORM };
        let row_factor = if self.plan.blocks == Blocks::WholeWarps && axis == 0 { self.plan.gang } else { 1 };
        Part::Same(Lane::named(match (position, self.plan.blocks) {
            (Position::GridDim, _) => {
                self.code.define_early("u32", format!("range->grid[{axis}]"), bounded(1, most_blocks))
            }
            (Position::BlockIdx, _) if axis == 0 && self.plan.order == Order::Abreast => {
                let first =
                    self.code.define("u32", "block.x".to_owned(), bounded(1, most_blocks - u64::from(self.plan.gang)));
                let ranks = self.ranks(part);
                return self.binary(Binary::Add, Type::I32, &Part::Same(Lane::named(first)), &ranks);
            }
            (Position::BlockIdx, blocks) => {
                let most = match blocks {
                    Blocks::Exactly([width, ..]) if axis == 0 && self.plan.assumes_no_wrap => {
                        (1 << 31) / u64::from(width)
                    }
                    _ => most_blocks,
                };
                self.code.define("u32", format!("block.{}", ["x", "y", "z"][axis]), bounded(1, most - 1))
            }
            (Position::BlockDim, Blocks::Exactly(shape)) => return Part::constant(shape[axis].into()),
            (Position::BlockDim, _) => {
                self.code.define_early("u32", format!("range->block[{axis}]"), bounded(row_factor, MAX_THREADS.into()))
            }
            (Position::ThreadIdx, Blocks::Exactly(shape)) => {
                let ranks = self.ranks(part);
                let stride = shape[..axis].iter().product::<u32>();
                let row = self.binary(Binary::UnsignedDiv, Type::I32, &ranks, &Part::constant(stride.into()));
                // Only lanes past the end of the block would be out of range along the last axis.
                return match shape[axis + 1..].iter().product() {
                    _ if shape[axis] == 1 => Part::constant(0),
                    1u32 => row,
                    _ => self.binary(Binary::UnsignedRem, Type::I32, &row, &Part::constant(shape[axis].into())),
                };
            }
            (Position::ThreadIdx, blocks) => {
                self.lists_threads = true;
                let entry = format!("scratch + {} + {} * gang", 4 * MAX_THREADS as usize * axis, 4 * self.plan.gang);
                if blocks == Blocks::Any {
                    return Part::Vector(
                        self.define_vector(Type::I32, format!("load<I>({entry} + {})", 4 * part * self.lanes)),
                    );
                }
                let facts = Facts { per_gang: true, ..bounded(row_factor, (MAX_THREADS - row_factor).into()) };
                let first = Lane::named(self.code.define("u32", format!("load<u32>({entry})"), facts));
                let step = |lane: usize| if axis == 0 { (part * self.lanes + lane) as u64 } else { 0 };
                return Part::of((0..self.lanes).map(|lane| first.plus(Type::I32, step(lane))).collect());
            }
        }))
    }

    fn shared_start(&self) -> u64 {
        if matches!(self.plan.blocks, Blocks::Exactly(_)) { 0 } else { THREAD_TABLES }
    }

    fn locals_start(&self) -> u64 {
        (self.shared_start() + self.kernel.objects.shared_bytes).next_multiple_of(256)
    }

    /// Where in scratch memory the variables that cross regions start. Without regions, gangs reuse one set of locals.
    pub(super) fn saved_start(&self) -> u64 {
        let gangs = if self.kernel.is_cut { self.plan.gangs() } else { 1 };
        self.locals_start() + u64::from(gangs * self.plan.gang) * self.kernel.objects.local_bytes
    }

    pub(super) fn address_of(&mut self, object: Object, part: usize) -> Part {
        let objects = &self.kernel.objects;
        let (base, offset) = match object {
            Object::Argument(index) => (format!("u64(range->args[{index}])"), 0),
            Object::Local(_) => ("scratch".to_owned(), self.locals_start()),
            Object::Global(id) => match self.module.globals[id].space {
                Space::Shared => ("scratch".to_owned(), self.shared_start() + objects.shared[&id]),
                Space::DynamicShared => ("u64(range->dynamic_shared)".to_owned(), 0),
                _ => ("u64(range->variables)".to_owned(), self.kernel.variable_offsets[id.index()]),
            },
        };
        let start = Lane::named(self.code.define_early("u64", base, Facts::UNIFORM)).plus(Type::I64, offset);
        if matches!(object, Object::Global(id) if matches!(self.module.globals[id].space, Space::Shared | Space::DynamicShared))
        {
            self.mirror.bases.extend(start.base);
        }
        let Object::Local(id) = object else { return Part::Same(start) };

        let threads = u64::from(self.plan.gang);
        let local = &self.function.locals[id];
        let gang = if self.kernel.is_cut { self.gang_index() } else { Lane::ZERO };
        let gang =
            self.element(&Part::Same(start), &Part::Same(gang), (threads * objects.local_bytes) as i64, true, true);
        let size = u64::from(local.size).next_multiple_of(local.align.max(4).into());
        let first = threads * objects.locals[&id] + (part * self.lanes) as u64 * size;
        let step = objects.interleaved.get(&id).map_or(size, |&bytes| bytes.into());
        let offsets = Part::of((0..self.lanes as u64).map(|lane| Lane::constant(first + lane * step)).collect());
        self.binary(Binary::Add, Type::I64, &gang, &offsets)
    }
}

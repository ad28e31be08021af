//! Warp operations and votes as exchanges through workgroup memory. Every invocation runs them.

use gpu_lang::ir::{
    Access, Atomic, Binary, Block, Builder, Compare, Function, Global, GlobalId, Module, Object, Op, Space, Statement,
    Type, Unary, Value,
};

use super::WARP;
use super::prepare::{matching_lanes, rank, with_word};

/// Up to this many threads, exchanges take turns at two halves of a table, and so need one barrier
/// each and not two. Past it, the memory is worth more.
const ALTERNATING_THREADS: u32 = 256;

#[derive(Clone, Copy)]
enum Table {
    /// A word for each thread.
    Values,
    /// A bit for each thread, updated atomically.
    Votes,
    /// One word that the block adds to. It is zero between votes.
    Tally,
    /// The last tally, for a uniform load.
    Outcome,
}

pub(super) struct Exchange<'m> {
    module: &'m mut Module,
    threads: u32,
    rank: Value,
    tables: [Option<GlobalId>; 4],
    /// The half of the tables that nobody can still be reading, if that is known.
    free_half: Option<u32>,
}

impl<'m> Exchange<'m> {
    pub fn new(module: &'m mut Module, builder: &mut Builder, shape: [u32; 3]) -> Self {
        Self { module, threads: shape.iter().product(), rank: rank(builder, shape), tables: [None; 4], free_half: None }
    }

    /// Appends what has to run before all that this has lowered.
    pub fn initialise(mut self, builder: &mut Builder) {
        if self.tables[Table::Tally as usize].is_some() {
            let tally = self.table(builder, Table::Tally);
            let zero = builder.word(0);
            in_first_thread(builder, self.rank, |builder| builder.store(tally, zero));
            builder.effect(Op::Barrier);
        }
    }

    /// Says that control may come here from somewhere else.
    pub fn interrupt(&mut self) {
        self.free_half = None;
    }

    /// Appends the equivalent of an operation for the threads that are `active`, and gives its result.
    pub fn lower(&mut self, builder: &mut Builder, op: &Op, active: Value) -> Option<Value> {
        Some(match *op {
            Op::Shuffle { value, lane, .. } => {
                let warp = self.publish(builder, value);
                read_lane(builder, warp, lane)
            }
            Op::Ballot { mask, vote } => {
                let vote = builder.binary(Binary::And, active, vote);
                let votes = self.ballot(builder, vote);
                builder.binary(Binary::And, votes, mask)
            }
            Op::ActiveMask => self.ballot(builder, active),
            Op::Match { mask, value } => {
                let present = self.lower(builder, &Op::Ballot { mask, vote: active }, active)?;
                let warp = self.publish(builder, value);
                matching_lanes(builder, present, value, |builder, lane| read_lane(builder, warp, lane))
            }
            Op::BarrierCount(vote) => {
                let vote = builder.binary(Binary::And, active, vote);
                self.tally(builder, vote, |address, value| (Type::I32, Op::Atomic { op: Atomic::Add, address, value }))
            }
            Op::UniformLoad(_) => builder.emit(Type::I32, op.clone()),
            _ => {
                self.barrier(builder);
                return None;
            }
        })
    }

    /// Whether `vote` holds in any thread, as a value that WGSL knows to be uniform.
    pub fn any(&mut self, builder: &mut Builder, vote: Value) -> Value {
        let access = Access::plain(4);
        let tally = self.tally(builder, vote, |address, value| (Type::Void, Op::Store { address, value, access }));
        let zero = builder.word(0);
        builder.compare(Compare::NotEqual, tally, zero)
    }

    fn barrier(&mut self, builder: &mut Builder) {
        builder.effect(Op::Barrier);
        self.free_half = Some(0);
    }

    fn halves(&self) -> u32 {
        if self.threads <= ALTERNATING_THREADS { 2 } else { 1 }
    }

    fn words(&self, table: Table) -> u32 {
        match table {
            Table::Values => self.threads.next_multiple_of(WARP),
            Table::Votes => self.threads.div_ceil(WARP),
            Table::Tally | Table::Outcome => 1,
        }
    }

    fn table(&mut self, builder: &mut Builder, table: Table) -> Value {
        let (name, copies) = match table {
            Table::Values => ("lane_values", self.halves()),
            Table::Votes => ("lane_votes", self.halves()),
            Table::Tally => ("block_tally", 1),
            Table::Outcome => ("block_outcome", 1),
        };
        let words = copies * self.words(table);
        let id = *self.tables[table as usize].get_or_insert_with(|| shared_words(self.module, name, words));
        builder.emit(Type::Ptr, Op::AddressOf(Object::Global(id)))
    }

    /// Lets `write` fill a part of a table that is free, waits for all to have done so, and gives that part.
    fn share(&mut self, builder: &mut Builder, table: Table, write: impl FnOnce(&mut Builder, Value)) -> Value {
        if self.free_half.is_none() {
            self.barrier(builder);
        }
        let start = self.table(builder, table);
        let half = self.free_half.unwrap_or(0);
        let part = builder.offset(start, (4 * half * self.words(table)).into());
        write(builder, part);
        builder.effect(Op::Barrier);
        self.free_half = (self.halves() == 2).then_some(1 - half);
        part
    }

    /// Gives the address of the first of the warp's values.
    fn publish(&mut self, builder: &mut Builder, value: Value) -> Value {
        let rank = self.rank;
        let values = self.share(builder, Table::Values, |builder, values| {
            let own = word_at(builder, values, rank);
            builder.store(own, value);
        });
        let first = with_word(builder, Binary::And, rank, !(WARP - 1));
        word_at(builder, values, first)
    }

    /// Each lane sets or clears its own bit, so that the word never has to be reset.
    fn ballot(&mut self, builder: &mut Builder, vote: Value) -> Value {
        let warp = with_word(builder, Binary::UnsignedDiv, self.rank, WARP);
        let lane = with_word(builder, Binary::UnsignedRem, self.rank, WARP);
        let votes = self.share(builder, Table::Votes, |builder, votes| {
            let address = word_at(builder, votes, warp);
            let one = builder.word(1);
            let bit = builder.binary(Binary::ShiftLeft, one, lane);
            let others = builder.unary(Unary::Not, Type::I32, bit);
            let [then, otherwise] = [(Atomic::Or, bit), (Atomic::And, others)].map(|(op, value)| {
                builder.block(|builder| {
                    builder.emit(Type::I32, Op::Atomic { op, address, value });
                })
            });
            builder.push(Statement::If { condition: vote, then, otherwise });
        });
        let address = word_at(builder, votes, warp);
        let votes = builder.emit(Type::I32, Op::AtomicLoad { address, bytes: 4 });
        let whole_warps = builder.word(self.threads / WARP);
        let last_lanes = (1 << (self.threads % WARP)) - 1;
        let is_whole = builder.compare(Compare::Less, warp, whole_warps);
        let of_last = with_word(builder, Binary::And, votes, last_lanes);
        builder.select(is_whole, votes, of_last)
    }

    /// Has each thread whose `vote` holds apply `update` to the tally and 1, and gives the outcome.
    fn tally(&mut self, builder: &mut Builder, vote: Value, update: impl FnOnce(Value, Value) -> (Type, Op)) -> Value {
        let [tally, outcome] = [Table::Tally, Table::Outcome].map(|table| self.table(builder, table));
        let [zero, one] = [0, 1].map(|word| builder.word(word));
        builder.when(vote, |builder| {
            let (ty, op) = update(tally, one);
            builder.emit(ty, op);
        });
        self.barrier(builder);
        in_first_thread(builder, self.rank, |builder| {
            let total = builder.emit(Type::I32, Op::Atomic { op: Atomic::Exchange, address: tally, value: zero });
            builder.store(outcome, total);
        });
        builder.emit(Type::I32, Op::UniformLoad(outcome))
    }
}

pub(super) fn shared_words(module: &mut Module, name: &str, words: u32) -> GlobalId {
    let name = name.into();
    let size = 4 * words;
    let initial = Vec::new();
    let pointers = Vec::new();
    module.globals.push(Global { name, space: Space::Shared, size, align: 4, initial, pointers, exported: None })
}

pub(super) fn in_first_thread(builder: &mut Builder, rank: Value, body: impl FnOnce(&mut Builder)) {
    let zero = builder.word(0);
    let is_first = builder.compare(Compare::Equal, rank, zero);
    builder.when(is_first, body);
}

fn word_at(builder: &mut Builder, base: Value, index: Value) -> Value {
    builder.emit(Type::Ptr, Op::Element { base, index, stride: 4, signed: true })
}

fn read_lane(builder: &mut Builder, warp: Value, lane: Value) -> Value {
    // An inactive thread may ask for any lane.
    let lane = with_word(builder, Binary::And, lane, WARP - 1);
    let address = word_at(builder, warp, lane);
    builder.load(Type::I32, address)
}

/// Drops each barrier that follows another with no access to memory between them.
pub(super) fn drop_idle_barriers(function: &mut Function) {
    fn visit(function: &Function, block: &mut Block, mut is_idle: bool) -> bool {
        block.retain_mut(|statement| {
            match statement {
                Statement::Eval(value) => match function.op(*value) {
                    Op::Barrier => return !std::mem::replace(&mut is_idle, true),
                    op => is_idle &= op.address().is_none(),
                },
                Statement::If { then, otherwise, .. } => {
                    is_idle = visit(function, then, is_idle) & visit(function, otherwise, is_idle)
                }
                Statement::Loop { body, .. } | Statement::Scope { body, .. } => {
                    visit(function, body, false);
                    is_idle = false;
                }
                Statement::Set(..) | Statement::Exit(_) => {}
            }
            true
        });
        is_idle
    }
    let mut body = std::mem::take(&mut function.body);
    visit(function, &mut body, true);
    function.body = body;
}

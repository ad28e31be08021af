//! Finds the barriers that have to order storage buffers, which costs far more than the workgroup's.
//!
//! One does if a buffer that was touched since the last such barrier is touched again later, and
//! either access writes.

use std::ops::{BitOr, BitOrAssign};

use gpu_lang::ir::{Block, Function, Id, Op, Statement, Value, walk};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Layout;
use super::regions::writes;

/// Sets of buffers, a bit for each. Buffers that share a bit only cost a needless barrier.
#[derive(Clone, Copy, Default)]
struct Touched {
    any: u64,
    written: u64,
}

impl BitOr for Touched {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { any: self.any | other.any, written: self.written | other.written }
    }
}

impl BitOrAssign for Touched {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

pub(super) fn find(function: &Function, layout: &Layout) -> FxHashSet<Value> {
    let at_exits = vec![Touched::default(); function.labels as usize];
    let mut search = Search { function, layout, later: FxHashMap::default(), at_exits, found: FxHashSet::default() };
    search.look_ahead(&function.body, &mut Touched::default());
    if !search.later.is_empty() {
        search.place(&function.body, Touched::default());
    }
    search.found
}

struct Search<'a> {
    function: &'a Function,
    layout: &'a Layout,
    /// What may be touched after each barrier.
    later: FxHashMap<Value, Touched>,
    /// What is still unordered at the exits to each label.
    at_exits: Vec<Touched>,
    found: FxHashSet<Value>,
}

impl Search<'_> {
    fn touched(&self, value: Value) -> Touched {
        let regions = self.layout.targets(value).iter().map(|target| target.region);
        let buffers = regions.filter(|region| self.layout.regions[*region].home.is_buffer());
        let any = buffers.fold(0, |set, region| set | 1 << (region.index() % 64));
        Touched { any, written: if writes(self.function.op(value)) { any } else { 0 } }
    }

    fn touched_in(&self, block: &Block) -> Touched {
        let mut touched = Touched::default();
        walk(block, &mut |statement| {
            if let Statement::Eval(value) = statement {
                touched |= self.touched(*value);
            }
        });
        touched
    }

    fn look_ahead(&mut self, block: &Block, later: &mut Touched) {
        for statement in block.iter().rev() {
            match statement {
                Statement::Eval(value)
                    if matches!(self.function.op(*value), Op::Barrier | Op::UniformLoad(_) | Op::WarpBarrier(_)) =>
                {
                    self.later.insert(*value, *later);
                }
                Statement::Eval(value) => *later |= self.touched(*value),
                Statement::If { then, otherwise, .. } => {
                    self.look_ahead(otherwise, later);
                    self.look_ahead(then, later);
                }
                Statement::Loop { body, .. } => {
                    *later |= self.touched_in(body);
                    self.look_ahead(body, later);
                }
                Statement::Scope { body, .. } => self.look_ahead(body, later),
                Statement::Set(..) | Statement::Exit(_) => {}
            }
        }
    }

    /// Returns what is unordered at the end of `block`, given what is at its start.
    fn place(&mut self, block: &Block, mut unordered: Touched) -> Touched {
        for statement in block {
            match statement {
                Statement::Eval(value) => match self.later.get(value) {
                    Some(later) if unordered.written & later.any | unordered.any & later.written != 0 => {
                        self.found.insert(*value);
                        // A warp's barrier leaves the other warps unordered.
                        if !matches!(self.function.op(*value), Op::WarpBarrier(_)) {
                            unordered = Touched::default();
                        }
                    }
                    _ => unordered |= self.touched(*value),
                },
                Statement::If { then, otherwise, .. } => {
                    unordered = self.place(then, unordered) | self.place(otherwise, unordered);
                }
                Statement::Loop { body, .. } => unordered = self.place(body, unordered | self.touched_in(body)),
                Statement::Scope { label, body } => {
                    unordered = self.place(body, unordered) | self.at_exits[label.0 as usize];
                }
                Statement::Exit(label) => self.at_exits[label.0 as usize] |= unordered,
                Statement::Set(..) => {}
            }
        }
        unordered
    }
}

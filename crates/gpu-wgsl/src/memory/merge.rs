//! Finds the scalar accesses that are parts of one aligned vector, such as a `float4` or a `half2`.

use gpu_lang::ir::{Block, Function, Op, Statement, Value};
use rustc_hash::FxHashMap;

use super::{Layout, RegionId};

/// The most stores that are held back at once, which keeps the search linear.
const MAX_RUN: usize = 64;

/// An address is `position` bytes past a multiple of `unit`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Alignment {
    pub unit: u32,
    pub position: u32,
}

impl Alignment {
    /// The alignment of the address `bytes` further on.
    pub fn after(self, bytes: u32) -> Self {
        Self { position: (self.position + bytes) % self.unit, ..self }
    }
}

#[derive(Default)]
pub(crate) struct Merges {
    alignments: FxHashMap<Value, Alignment>,
    /// For the last store of a vector, all of them by address. For the others, none.
    groups: FxHashMap<Value, Vec<Value>>,
}

/// The bytes that `value` reads or writes.
pub(super) fn width(function: &Function, value: Value) -> u32 {
    match *function.op(value) {
        Op::Load { access, .. } | Op::Store { access, .. } => access.bytes.into(),
        Op::AtomicLoad { bytes, .. } | Op::CompareExchange { bytes, .. } => bytes.into(),
        Op::Atomic { value, .. } => function.type_of(value).size(),
        _ => 4,
    }
}

impl Merges {
    pub fn find(function: &Function, layout: &Layout) -> Self {
        let mut search = Search { function, layout, merges: Self::default(), facts: FxHashMap::default() };
        search.block(&function.body);
        search.merges
    }

    /// What is known of the address of a load, store or atomic operation.
    pub fn alignment(&self, access: Value) -> Alignment {
        self.alignments[&access]
    }

    /// The stores to carry out where `store` stands, by address.
    pub fn group<'a>(&'a self, store: &'a Value) -> &'a [Value] {
        self.groups.get(store).map_or(std::slice::from_ref(store), Vec::as_slice)
    }
}

/// An access at a constant offset from a pointer.
#[derive(Clone, Copy)]
struct Part {
    value: Value,
    base: Value,
    offset: i64,
    bytes: u32,
}

impl Part {
    fn is_beside(&self, other: &Part) -> bool {
        let gap = self.offset.wrapping_sub(other.offset);
        self.base == other.base && (gap >= other.bytes.into() || gap <= -i64::from(self.bytes))
    }
}

struct Search<'a> {
    function: &'a Function,
    layout: &'a Layout,
    merges: Merges,
    /// For a pointer, a unit and an offset at which an access that has surely run was aligned to it.
    facts: FxHashMap<Value, (u32, i64)>,
}

impl Search<'_> {
    fn part(&self, value: Value) -> Option<Part> {
        let mut base = self.function.op(value).address()?;
        let mut offset = 0i64;
        while let Op::Offset(inner, bytes) = *self.function.op(base) {
            base = inner;
            offset = offset.wrapping_add(bytes);
        }
        Some(Part { value, base, offset, bytes: width(self.function, value) })
    }

    fn block(&mut self, block: &Block) {
        let mut replaced = Vec::new();
        for stretch in block.split_inclusive(|statement| !matches!(statement, Statement::Eval(_) | Statement::Set(..)))
        {
            let values =
                stretch.iter().filter_map(|step| if let Statement::Eval(value) = step { Some(*value) } else { None });
            for part in values.clone().filter_map(|value| self.part(value)).collect::<Vec<_>>() {
                let unit = match self.function.op(part.value) {
                    Op::Load { access, .. } | Op::Store { access, .. } => u32::from(access.align).clamp(part.bytes, 16),
                    _ => part.bytes,
                };
                if self.facts.get(&part.base).is_none_or(|fact| fact.0 < unit) {
                    replaced.push((part.base, self.facts.insert(part.base, (unit, part.offset))));
                }
            }
            self.stretch(values);
            match stretch.last() {
                Some(Statement::If { then, otherwise, .. }) => {
                    for arm in [then, otherwise] {
                        self.block(arm);
                    }
                }
                Some(Statement::Loop { body, .. } | Statement::Scope { body, .. }) => self.block(body),
                _ => {}
            }
        }
        for (base, earlier) in replaced.into_iter().rev() {
            match earlier {
                Some(fact) => self.facts.insert(base, fact),
                None => self.facts.remove(&base),
            };
        }
    }

    /// Holds stores back for as long as nothing that might overlap them runs.
    fn stretch(&mut self, values: impl Iterator<Item = Value>) {
        let mut runs: FxHashMap<RegionId, Vec<Part>> = FxHashMap::default();
        for value in values {
            let op = self.function.op(value);
            let part = self.part(value);
            if let Some(part) = part {
                let (unit, aligned_at) = self.facts[&part.base];
                let position = part.offset.wrapping_sub(aligned_at).rem_euclid(unit.into()) as u32;
                self.merges.alignments.insert(value, Alignment { unit, position });
            }
            match (op, part, self.layout.targets(value)) {
                (Op::Load { access, .. } | Op::Store { access, .. }, Some(part), [target]) if !access.volatile => {
                    let run = runs.entry(target.region).or_default();
                    if run.len() == MAX_RUN || !run.iter().all(|held| held.is_beside(&part)) {
                        self.group(std::mem::take(run));
                    }
                    if matches!(op, Op::Store { .. }) {
                        run.push(part);
                    }
                }
                _ if part.is_some() || op.has_effect() => {
                    for (_, run) in runs.drain() {
                        self.group(run);
                    }
                }
                _ => {}
            }
        }
        for run in runs.into_values() {
            self.group(run);
        }
    }

    /// Joins the stores of `run` that fill an aligned unit, the largest units first.
    fn group(&mut self, mut run: Vec<Part>) {
        for size in [16, 8, 4] {
            let mut units: FxHashMap<i64, Vec<Part>> = FxHashMap::default();
            for part in &run {
                let Alignment { unit, position } = self.merges.alignment(part.value);
                if unit >= size && part.bytes < size {
                    units.entry(part.offset.wrapping_sub((position % size).into())).or_default().push(*part);
                }
            }
            for mut parts in
                units.into_values().filter(|parts| parts.iter().map(|part| part.bytes).sum::<u32>() == size)
            {
                let last = parts[parts.len() - 1].value;
                parts.sort_unstable_by_key(|part| part.offset);
                self.merges.groups.extend(parts.iter().map(|part| (part.value, Vec::new())));
                self.merges.groups.insert(last, parts.iter().map(|part| part.value).collect());
            }
            run.retain(|part| !self.merges.groups.contains_key(&part.value));
        }
    }
}

//! Computes on the host what is known before a run: the shapes' arithmetic, and what follows from weights alone.

use super::scalars::{apply, extremes, is_on_host, keeps_formulas};
use super::{Constant, Function, Node, Op, Pick, Reduce, Reduction, Scatter, Size};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::number::Number::{self, Integer};
use crate::tensor::{checked_len, pinned};

/// Weights with more elements than this are widened by the kernels that read them, so that they are stored narrow.
const MOST_WIDENED: usize = 1024;
/// Only a list as short as a shape gets a formula for each element.
const MOST_FORMULAS: usize = 64;
/// A broadcast or a range makes many elements out of few. Past this many it is left to the device.
const MOST_MADE: i64 = 1 << 18;
/// The same, for a value that only the host can make because a shape depends on it.
const MOST_MADE_FOR_SHAPES: i64 = 1 << 24;

/// A node whose inputs are all known.
pub(super) struct Folding<'a> {
    pub(super) node: &'a Node,
    pub(super) inputs: &'a [&'a Constant],
    /// Whether the result is the same for all of the model's inputs.
    pub(super) is_fixed: bool,
}

impl Folding<'_> {
    /// The node's value, unless that is left to a device. Whether it is does not depend on a run's lengths.
    pub(super) fn evaluate(&self, must_fold: bool) -> Checked<Option<Constant>> {
        let Self { node, inputs, .. } = *self;
        let layout = match &node.op {
            Op::View(view) => Some(inputs[0].layout.viewed(view, node.shape.len())),
            Op::Map(Function::Copy) => Some(inputs[0].layout.clone()),
            Op::Reshape => inputs[0].layout.reshaped(&inputs[0].shape, &node.shape),
            _ => None,
        };
        if let Some(layout) = layout {
            return Ok(Some(inputs[0].with_layout(layout, &node.shape)));
        }
        // Exporters write doubles for shapes' arithmetic, and not every device has them.
        let has_doubles = self.types().any(|data_type| data_type == DataType::F64);
        let is_wanted =
            must_fold || (self.suits_every_run() && !self.widens_weights()) || (has_doubles && self.is_short());
        if !is_wanted || self.needs_unsigned_longs() {
            return Ok(None);
        }
        if self.outgrows_its_inputs(if must_fold { MOST_MADE_FOR_SHAPES } else { MOST_MADE }) {
            ensure!(!must_fold, "a shape depends on a tensor of shape {:?}, which is too large for that", node.shape);
            return Ok(None);
        }
        match &node.op {
            Op::Reshape => self.collect(inputs[0].numbers()),
            Op::Index(layout) => {
                checked_len(&node.shape)?;
                self.collect(layout.pin().offsets(pinned(&node.shape)).map(Integer))
            }
            Op::Map(function) if is_on_host(*function) => self.map(*function),
            Op::Gather(picks) => self.gather(picks),
            Op::Scatter(scatter) => self.scatter(scatter),
            Op::Concat { axis } => self.concat(*axis),
            Op::Reduce(reduce) => self.reduce(reduce),
            Op::Scan { reduction, axis } => self.scan(*reduction, *axis),
            _ => Ok(None),
        }
    }

    fn types(&self) -> impl Iterator<Item = DataType> {
        self.inputs.iter().map(|input| input.data_type()).chain([self.node.data_type])
    }

    fn has_at_most(&self, elements: usize) -> bool {
        self.node.shape.iter().product::<Size>().fixed().is_some_and(|len| len <= elements as i64)
    }

    /// Whether its work is more than its inputs' elements account for, by more than `allowance`.
    fn outgrows_its_inputs(&self, allowance: i64) -> bool {
        let depth = if let Op::Reduce(reduce) = &self.node.op { &reduce.depth[..] } else { &[] };
        let work = self.node.shape.iter().chain(depth).product::<Size>();
        let stored = self.inputs.iter().map(|input| input.data.len as i64).sum::<i64>();
        work > stored + allowance
    }

    fn is_short(&self) -> bool {
        self.has_at_most(MOST_FORMULAS)
    }

    /// Whether folding asks for no length's value.
    fn suits_every_run(&self) -> bool {
        let is_fixed = |sizes: &[Size]| sizes.iter().all(|size| size.fixed().is_some());
        if !is_fixed(&self.node.shape) || !self.inputs.iter().all(|input| input.has_fixed_layout()) {
            return false;
        }
        let are_steady = |inputs: &[&Constant]| inputs.iter().all(|input| input.is_steady());
        match &self.node.op {
            Op::Index(layout) => is_fixed(&layout.strides) && is_fixed(&[layout.offset]),
            _ if are_steady(self.inputs) => true,
            Op::Map(function) => keeps_formulas(*function) && self.is_short(),
            Op::Gather(_) | Op::Scatter(_) => are_steady(&self.inputs[2..]) && self.is_short(),
            _ => self.is_short(),
        }
    }

    fn widens_weights(&self) -> bool {
        let Op::Map(Function::Cast(to)) = self.node.op else { return false };
        let from = self.inputs[0].data_type();
        let is_narrow_weight = from.size() < to.size() && from.size() <= 2 && from != DataType::Bool;
        is_narrow_weight && !self.has_at_most(MOST_WIDENED)
    }

    /// Whether it calculates with a `uint64` that the host's integers cannot hold.
    fn needs_unsigned_longs(&self) -> bool {
        let is_huge =
            |input: &&Constant| input.data_type() == DataType::U64 && input.numbers().any(|x| x.integer() < 0);
        let is_from_floats = self.node.data_type == DataType::U64 && self.types().any(DataType::is_float);
        is_from_floats || self.inputs.iter().any(is_huge)
    }

    fn collect(&self, numbers: impl Iterator<Item = Number>) -> Checked<Option<Constant>> {
        checked_len(&self.node.shape)?;
        Constant::collect(self.node.data_type, &self.node.shape, numbers, self.is_fixed).map(Some)
    }

    fn map(&self, function: Function) -> Checked<Option<Constant>> {
        if let Function::Check(fault) = function {
            ensure!(self.inputs[1].numbers().all(|is_right| is_right.integer() != 0), "{fault}");
        }
        let inputs: Vec<_> = self.inputs.iter().map(|input| input.broadcast(&self.node.shape)).collect();
        let mut inputs: Vec<_> = inputs.iter().map(Constant::numbers).collect();
        let mut next = |index: usize| inputs.get_mut(index).and_then(Iterator::next).unwrap_or(Integer(0));
        self.collect(std::iter::repeat_with(|| apply(function, std::array::from_fn(&mut next))))
    }

    fn concat(&self, axis: usize) -> Checked<Option<Constant>> {
        let run_of = |part: &Constant| pinned(&part.shape[axis..]).iter().product::<usize>();
        let mut parts: Vec<_> = self.inputs.iter().map(|part| (part.numbers(), run_of(part))).collect();
        let mut turns = (0..parts.len()).cycle();
        let mut part = 0;
        let mut left = 0usize;
        self.collect(std::iter::from_fn(|| {
            while left == 0 {
                part = turns.next()?;
                left = parts[part].1;
            }
            left -= 1;
            parts[part].0.next()
        }))
    }

    /// For each place of `domain`, the offset in `data` that the indices among the inputs pick, if they are in range.
    fn picked_offsets(&self, picks: &[Pick], data: &Constant, domain: &[Size]) -> Checked<Vec<Option<usize>>> {
        checked_len(domain)?;
        let (kept, picked) = Pick::split(picks, &data.layout, &data.shape, domain.len());
        let mut offsets = Vec::from_iter(kept.pin().offsets(pinned(domain)).map(Some));
        for (indices, (size, stride)) in self.inputs[2..].iter().zip(picked) {
            let [size, stride] = [size, stride].map(Size::pin);
            for (offset, index) in offsets.iter_mut().zip(indices.broadcast(domain).numbers()) {
                let index = Some(index.integer()).filter(|index| (0..size).contains(index));
                *offset = offset.zip(index).map(|(offset, index)| offset + index * stride);
            }
        }
        Ok(offsets.into_iter().map(|offset| Some(offset? as usize)).collect())
    }

    fn gather(&self, picks: &[Pick]) -> Checked<Option<Constant>> {
        let data = self.inputs[0];
        let offsets = self.picked_offsets(picks, data, &self.node.shape)?;
        let outside = self.inputs[1].broadcast(&self.node.shape);
        let element = |(offset, outside): (Option<usize>, _)| offset.map_or(outside, |offset| data.data.get(offset));
        self.collect(offsets.into_iter().zip(outside.numbers()).map(element))
    }

    fn scatter(&self, scatter: &Scatter) -> Checked<Option<Constant>> {
        let data = self.inputs[0].copied(&self.node.shape, false)?;
        let updates = self.inputs[1];
        let mut numbers = Vec::from_iter(data.numbers());
        for (offset, update) in
            self.picked_offsets(&scatter.picks, &data, &updates.shape)?.into_iter().zip(updates.numbers())
        {
            let Some(offset) = offset else { continue };
            numbers[offset] =
                scatter.combine.map_or(update, |function| self.combined(function, numbers[offset], update));
        }
        self.collect(numbers.into_iter())
    }

    fn combined(&self, function: Function, total: Number, next: Number) -> Number {
        apply(function, [total, next, next]).cast(self.node.data_type)
    }

    /// A reduction's function and its identity, if the host has it.
    fn monoid(&self, reduction: Reduction) -> Option<(Function, Number)> {
        let (least, most) = extremes(self.node.data_type);
        let (function, identity) = match reduction {
            Reduction::Sum | Reduction::Mean => (Function::Add, Integer(0)),
            Reduction::Product => (Function::Multiply, Integer(1)),
            Reduction::Min => (Function::Min, most),
            Reduction::Max => (Function::Max, least),
            Reduction::LogSumExp | Reduction::ArgExtreme { .. } => return None,
        };
        Some((function, identity.cast(self.node.data_type)))
    }

    fn reduce(&self, reduce: &Reduce) -> Checked<Option<Constant>> {
        let Some((function, identity)) = self.monoid(reduce.reduction) else { return Ok(None) };
        let domain = [&self.node.shape[..], &reduce.depth].concat();
        let count = pinned(&reduce.depth).iter().product::<usize>();
        let input = self.inputs[0].with_layout(self.inputs[0].layout.viewed(&reduce.view, domain.len()), &domain);
        let mut numbers = input.numbers();
        self.collect(std::iter::repeat_with(|| {
            let total = numbers.by_ref().take(count).fold(identity, |total, next| self.combined(function, total, next));
            match reduce.reduction {
                Reduction::Mean => apply(Function::Divide, [total, Integer(count as i64), total]),
                _ => total,
            }
        }))
    }

    fn scan(&self, reduction: Reduction, axis: usize) -> Checked<Option<Constant>> {
        let Some((function, _)) = self.monoid(reduction) else { return Ok(None) };
        checked_len(&self.node.shape)?;
        let shape = pinned(&self.node.shape);
        let stride: usize = shape[axis + 1..].iter().product();
        let mut numbers = Vec::from_iter(self.inputs[0].numbers());
        for index in (0..numbers.len()).filter(|index| !(index / stride).is_multiple_of(shape[axis])) {
            numbers[index] = self.combined(function, numbers[index - stride], numbers[index]);
        }
        self.collect(numbers.into_iter())
    }
}

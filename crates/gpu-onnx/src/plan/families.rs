//! Plans the nodes that have a kernel of their own, other than products.

use std::sync::Arc;

use gpu_algo::strided::{self, Pattern};

use super::fuse::{Expression, Place};
use super::job::Job;
use super::{Placed, Planner, Role, Work};
use crate::DataType;
use crate::custom;
use crate::error::Checked;
use crate::ir::{
    Attending, Coordinate, Function, Layout, Normalization, Pick, Reduce, Reduction, Routine, Scatter, Size, Value,
    View,
};
use crate::tensor::{checked_len, fixed};

impl Planner<'_> {
    /// Stores an input of `value` that may be fused into a copy.
    fn copy_input(&mut self, value: Value, index: usize, out: Placed) -> Checked<()> {
        let node = &self.nodes[value];
        self.map(node.inputs[index], &self.fusion.expression(Place::Before(value, index)), out, &self.order(value))?;
        if let Some(step) = self.program.steps.last_mut() {
            step.calls.extend(node.call);
        }
        Ok(())
    }

    /// The first `skipped` parts are in place already.
    pub(super) fn concat(&mut self, value: Value, axis: usize, skipped: usize, mut out: Placed) -> Checked<()> {
        for (index, &part) in self.nodes[value].inputs.iter().enumerate() {
            if index >= skipped {
                self.copy_input(value, index, out.clone())?;
            }
            out.layout.offset += self.nodes[part].shape[axis] * out.layout.strides[axis];
        }
        Ok(())
    }

    pub(super) fn reduce(
        &mut self,
        [anchor, root]: [Value; 2],
        reduce: &Reduce,
        after: &Expression,
        out: &Placed,
    ) -> Checked<()> {
        let node = &self.nodes[anchor];
        let order = self.order(anchor);
        let input = node.inputs[0];
        let rank = node.shape.len();
        let domain = [&node.shape[..], &reduce.depth].concat();
        let before = self.fusion.expression(Place::Before(anchor, 0));
        let result = View::of(0..rank);
        let walk = reduce.view.axes_along(&self.order(input));
        let pattern = match walk.iter().rfind(|&&axis| !domain[axis].is(1)) {
            _ if reduce.is_window => Pattern::Window,
            Some(&innermost) if innermost < rank => Pattern::Across,
            _ => Pattern::Along,
        };
        let folded = Vec::from_iter(walk.into_iter().filter(|&axis| axis >= rank));
        let mut job = Job::new(self, domain.clone(), out.viewed(&result, domain.len()));
        let element = job.term(input, &before, &reduce.view)?;
        let finish = job.stored(root, after, &result)?;
        job.finish(|operation| Ok(operation.reduce(reduce.reduction, pattern, [&order, &folded], element, finish)))
    }

    pub(super) fn scan(&mut self, value: Value, reduction: Reduction, axis: usize, out: &Placed) -> Checked<()> {
        let node = &self.nodes[value];
        let mut kept = self.order(value);
        let is_innermost = kept.iter().rfind(|&&other| !node.shape[other].is(1)).is_none_or(|&other| other == axis);
        let pattern = if is_innermost { Pattern::Along } else { Pattern::Across };
        kept.retain(|&other| other != axis);
        let before = self.fusion.expression(Place::Before(value, 0));
        let mut job = Job::new(self, node.shape.clone(), out.clone());
        job.runs(value);
        let element = job.term(node.inputs[0], &before, &View::of(0..node.shape.len()))?;
        job.finish(|operation| Ok(operation.scan(reduction, pattern, &kept, axis, element)))
    }

    pub(super) fn scatter(&mut self, value: Value, scatter: &Scatter, out: &Placed) -> Checked<()> {
        self.copy_input(value, 0, out.clone())?;
        let nodes = self.nodes;
        let node = &nodes[value];
        let domain = &nodes[node.inputs[1]].shape;
        let (kept, picked) = Pick::split(&scatter.picks, &out.layout, &node.shape, domain.len());
        let is_kept = |axis: &usize| scatter.picks.iter().any(|pick| matches!(pick, Pick::Kept(own) if own == axis));
        let (parallel, serial): (Vec<_>, Vec<_>) =
            (0..domain.len()).partition(|axis| scatter.combine.is_none() || is_kept(axis));

        let before = self.fusion.expression(Place::Before(value, 1));
        let mut job = Job::new(self, domain.clone(), Placed { storage: out.storage, layout: kept });
        job.runs(value);
        let element = job.term(node.inputs[1], &before, &View::of(0..domain.len()))?;
        let mut picks = Vec::new();
        for (&places, (size, stride)) in node.inputs[2..].iter().zip(picked) {
            let index = job.term(places, &Expression::default(), &View::broadcast(&nodes[places].shape, domain))?;
            picks.push(strided::Pick { index, size, stride });
        }
        job.finish(|operation| operation.scatter(scatter.combine, [&parallel, &serial], element, &picks))
    }

    pub(super) fn normalize(
        &mut self,
        [anchor, root]: [Value; 2],
        kind: Normalization,
        axes: &[usize],
        after: &Expression,
        out: &Placed,
    ) -> Checked<()> {
        let node = &self.nodes[anchor];
        let order = self.order(node.inputs[0]);
        let is_along = order.iter().rfind(|&&axis| !node.shape[axis].is(1)).is_none_or(|axis| axes.contains(axis));
        let pattern = if is_along { Pattern::Along } else { Pattern::Across };
        let (inner, outer): (Vec<_>, Vec<_>) = order.into_iter().partition(|axis| axes.contains(axis));
        let mut job = Job::new(self, node.shape.clone(), out.clone());
        let whole = View::of(0..node.shape.len());
        let element = job.term(node.inputs[0], &Expression::default(), &whole)?;
        let finish = job.stored(root, after, &whole)?;
        job.finish(|operation| Ok(operation.normalize(kind, pattern, [&outer, &inner], element, finish)))
    }

    pub(super) fn attention(&mut self, value: Value, attending: Attending, out: &Placed) -> Checked<()> {
        /// The axes of the domain. An operand's first three are the domain's too.
        const SHARER: usize = 2;
        const QUERY: usize = 3;
        const PART: usize = 4;
        const KEY: usize = 5;
        let Attending { scoring, may_round, has_parts } = attending;
        let nodes = self.nodes;
        let node = &nodes[value];
        let value_width = node.shape[4].pin() as usize;
        let parts = if has_parts { strided::Attention::PARTS } else { 1 };
        let domain = [&node.shape[..PART], &[parts.into(), nodes[node.inputs[1]].shape[3]]].concat();
        let over_domain = |shape: &[Size], position: usize| {
            let mut view = View::broadcast(&shape[..3], &domain[..3]);
            view.0.extend([Coordinate::of(position), Coordinate::at(0)]);
            view
        };
        let mut operand = |index: usize, position: usize| {
            let input = node.inputs[index];
            let placed = self.copy_unless(input, &[0, 1, 2, 3, 4], |layout| layout.strides[4].is(1))?;
            Ok::<_, String>(self.operand(placed.viewed(&over_domain(&nodes[input].shape, position), domain.len())))
        };
        let are_shared = node.inputs[1..3].iter().all(|&input| nodes[input].shape[SHARER].is(1));
        let attention = strided::Attention {
            operands: [operand(0, QUERY)?, operand(1, KEY)?, operand(2, KEY)?],
            key_width: nodes[node.inputs[0]].shape[4].pin() as usize,
            value_width,
            rows: if are_shared { vec![QUERY, SHARER] } else { vec![QUERY] },
            scale: scoring.scale,
            last_seen: None,
            parts: has_parts.then_some(PART),
            may_round,
            undefined: scoring.undefined,
        };

        let whole = out.viewed(&over_domain(&node.shape, QUERY), domain.len());
        let results = if has_parts {
            let shape = [&domain[..KEY], &[strided::Attention::part_width(value_width).into()]].concat();
            let storage = self.add_storage(Role::Temporary, DataType::F32, checked_len(&shape)?);
            let view = View((0..KEY).map(Coordinate::of).chain([Coordinate::at(0)]).collect());
            Placed { storage, layout: Layout::row_major(&shape).viewed(&view, domain.len()) }
        } else {
            whole.clone()
        };
        let mut job = Job::new(self, domain.clone(), results.clone());
        job.runs(value);
        let of_scores = View::of((0..PART).chain([KEY]));
        let bias = node.inputs.get(3).map(|&bias| job.term(bias, &Expression::default(), &of_scores)).transpose()?;
        job.finish(|mut operation| {
            let with = |operation: &mut strided::Operation, function, term, number: f32| {
                let number = operation.scalar(DataType::F32, number.to_bits().into());
                operation.apply(function, &[term, number])
            };
            let scaled = operation.result(DataType::F32);
            let mut score = scaled;
            if let Some(cap) = scoring.cap {
                let ratio = with(&mut operation, Function::Divide, score, cap)?;
                let bent = operation.apply(Function::Math("tanh"), &[ratio])?;
                score = with(&mut operation, Function::Multiply, bent, cap)?;
            }
            if let Some(bias) = bias {
                score = operation.apply(Function::Add, &[score, bias])?;
            }
            operation.attend(attention, (score != scaled).then_some(score))
        })?;
        if !has_parts {
            return Ok(());
        }

        let without_keys = View((0..KEY).map(Coordinate::of).chain([Coordinate::at(0)]).collect());
        let parts = self.operand(results.viewed(&without_keys, KEY));
        let mut job = Job::new(self, domain[..KEY].to_vec(), whole.viewed(&without_keys, KEY));
        job.runs(value);
        job.finish(|operation| operation.join_parts(parts, value_width, scoring.undefined))
    }

    pub(super) fn routine(&mut self, value: Value, routine: &Routine, out: &Placed) -> Checked<()> {
        let node = &self.nodes[value];
        let mut operands = vec![self.operand(out.clone())];
        for &input in &node.inputs {
            let placed = self.dense(input)?;
            operands.push(self.operand(placed));
        }
        self.add_step(Work::Library(routine.step(self.target, &operands)?), Vec::from_iter(node.call), Vec::new());
        Ok(())
    }

    pub(super) fn custom(&mut self, value: Value, planned: &Arc<custom::Planned>) -> Checked<()> {
        let node = &self.nodes[value];
        let mut buffers = Vec::new();
        for &input in &node.inputs {
            let placed = self.dense(input)?;
            buffers.push(placed.storage);
        }
        let mut parts = Vec::new();
        for (data_type, shape) in &planned.invocation.outputs {
            parts.push(self.add_storage(Role::Temporary, *data_type, checked_len(&fixed(shape))?));
        }
        buffers.extend(&parts);
        self.parts.insert(value, parts);
        self.add_step(Work::Custom { planned: planned.clone(), buffers }, Vec::from_iter(node.call), Vec::new());
        Ok(())
    }
}

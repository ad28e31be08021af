//! The operators on sequences and optional values. Most only move tensors' handles.

use super::Session;
use crate::control::Control;
use crate::graph::Call;
use crate::ops::axis_of;
use crate::{Result, Tensor, Value};

impl Session {
    /// The one output of a control that is no loop.
    pub(super) async fn handle_sequence(
        &mut self,
        call: &Call,
        control: &Control,
        mut inputs: Vec<Option<Value>>,
    ) -> Result<Option<Value>> {
        let failed = |problem: &str| call.error(problem.to_owned());
        inputs.resize(inputs.len().max(3), None);
        let tensor = |value: Option<Value>| {
            value.filter(|value| value.tensor_type().is_some()).ok_or_else(|| failed("an input is no tensor"))
        };
        let first = inputs[0].take();
        let sequence = |value| {
            if let Some(Value::Sequence(tensors)) = value { Ok(tensors) } else { Err(failed("it needs a sequence")) }
        };
        Ok(Some(match *control {
            Control::Optional => return Ok(first),
            Control::OptionalHasElement => Tensor::new(&[], &[first.is_some()])?.into(),
            Control::OptionalGetElement => first.ok_or_else(|| failed("its input is empty"))?,
            Control::SequenceLength => Tensor::new(&[], &[sequence(first)?.len() as i64])?.into(),
            Control::SequenceConstruct => {
                let tensors = [first].into_iter().chain(inputs.drain(1..)).take(call.inputs.len());
                Value::Sequence(tensors.map(tensor).collect::<Result<_>>()?)
            }
            Control::SequenceAt => {
                let mut tensors = sequence(first)?;
                let position = self.position(call, inputs[1].as_ref(), tensors.len(), 0).await?;
                tensors.swap_remove(position)
            }
            Control::SequenceErase => {
                let mut tensors = sequence(first)?;
                tensors.remove(self.position(call, inputs[1].as_ref(), tensors.len(), 0).await?);
                Value::Sequence(tensors)
            }
            Control::SequenceInsert => {
                let mut tensors = sequence(first)?;
                let position = self.position(call, inputs[2].as_ref(), tensors.len(), 1).await?;
                tensors.insert(position, tensor(inputs[1].take())?);
                Value::Sequence(tensors)
            }
            Control::SplitToSequence { axis, keeps_axis } => {
                self.split(call, &tensor(first)?, inputs[1].as_ref(), axis, keeps_axis).await?
            }
            Control::ConcatFromSequence { axis, is_new_axis } => {
                self.concat(call, &sequence(first)?, axis, is_new_axis).await?
            }
            Control::Loop | Control::Scan(_) | Control::SequenceMap => return Err(failed("it has no body")),
        }))
    }

    /// A position among `len` tensors and `extra` places after them. It may count from the end, and is else the last.
    async fn position(&self, call: &Call, given: Option<&Value>, len: usize, extra: usize) -> Result<usize> {
        let places = (len + extra) as i64;
        let asked = match given {
            Some(given) => self.integer(call, given).await?,
            None => places - 1,
        };
        let position = if asked < 0 { asked + len as i64 } else { asked };
        if !(0..places).contains(&position) {
            return Err(call.error(format!("there is no position {asked} in a sequence of {len}")));
        }
        Ok(position as usize)
    }

    async fn split(
        &mut self,
        call: &Call,
        whole: &Value,
        sizes: Option<&Value>,
        axis: i64,
        keeps_axis: bool,
    ) -> Result<Value> {
        let rank = whole.tensor_type().map_or(0, |(_, shape)| shape.len());
        let axis = axis_of(axis, rank).map_err(|problem| call.error(problem))?;
        let (whole, rows) = self.in_rows(whole, axis).await?;
        let len = whole.shape[axis];
        let Some(sizes) = sizes else {
            let piece = |place| if keeps_axis { whole.piece(rows, place, 1) } else { whole.at(rows, place) };
            return Ok(Value::Sequence((0..len).map(|place| piece(place).into()).collect()));
        };

        let given = self.read(sizes).await?;
        let mut sizes =
            Vec::from_iter((0..given.len()).map(|index| given.get(index).integer().try_into().unwrap_or(usize::MAX)));
        if let ([], &[size @ (1..)]) = (given.shape(), &sizes[..]) {
            sizes = (0..len).step_by(size).map(|first| size.min(len - first)).collect();
        }
        if sizes.iter().copied().fold(0, usize::saturating_add) != len {
            return Err(call.error(format!("its sizes do not add up to {len}")));
        }
        let firsts = sizes.iter().scan(0, |end, &size| Some(std::mem::replace(end, *end + size)));
        Ok(Value::Sequence(firsts.zip(&sizes).map(|(first, &size)| whole.piece(rows, first, size).into()).collect()))
    }

    /// Joins tensors along one of their axes, or along a new one.
    pub(super) async fn concat(&mut self, call: &Call, parts: &[Value], axis: i64, is_new_axis: bool) -> Result<Value> {
        let types = Vec::from_iter(parts.iter().filter_map(Value::tensor_type));
        let Some(&(data_type, first)) = types.first() else {
            return Err(call.error("the sequence is empty".to_owned()));
        };
        let axis = axis_of(axis, first.len() + usize::from(is_new_axis)).map_err(|problem| call.error(problem))?;
        let agrees = |(own_type, own): &&(_, &[usize])| {
            let agrees = |other: usize| own[other] == first[other] || (other == axis && !is_new_axis);
            *own_type == data_type && own.len() == first.len() && (0..first.len()).all(agrees)
        };
        if let Some((own_type, own)) = types.iter().find(|part| !agrees(part)) {
            return Err(
                call.error(format!("{data_type}{first:?} and {own_type}{own:?} cannot be joined along axis {axis}"))
            );
        }
        let mut shape = first.to_vec();
        match is_new_axis {
            true => shape.insert(axis, parts.len()),
            false => shape[axis] = types.iter().map(|(_, own)| own[axis]).fold(0, usize::saturating_add),
        }
        Ok(self.join(parts, axis, shape).await?.into())
    }
}

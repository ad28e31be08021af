//! Runs loops, and passes the other controls on.

use std::sync::Arc;

use super::{Held, Session, Slots};
use crate::control::{Control, Declared, Direction, Scan};
use crate::graph::Call;
use crate::network::{Network, Stage};
use crate::ops::axis_of;
use crate::{Error, Result, Tensor, Value};

/// A loop's node in one run.
struct Repeated<'a> {
    call: &'a Call,
    body: &'a Arc<Network>,
    /// What the body takes after its own inputs.
    captured: Vec<Option<Held>>,
    declared: &'a [Declared],
}

impl Session {
    pub(super) async fn run_control(
        &mut self,
        network: &Network,
        stage: &Stage,
        control: &Control,
        slots: &mut Slots,
    ) -> Result<()> {
        let call = &network.graph.calls[stage.calls.start];
        if let Some(guard) = call.guard {
            let Some(held) = slots.get(&guard) else { return Ok(()) };
            if self.integer(call, &held.value).await? == 0 {
                return Ok(());
            }
        }
        let inputs = Vec::from_iter(call.inputs.iter().map(|slot| Some(slots.get(&(*slot)?)?.value.clone())));
        let outputs = match (&call.body, &stage.body) {
            (Some(source), Some(body)) => {
                let captured =
                    body.graph.inputs[source.inputs.len()..].iter().map(|slot| slots.get(slot).cloned()).collect();
                let repeated = Repeated { call, body, captured, declared: &source.declared };
                match control {
                    Control::Scan(scan) => self.scan(&repeated, scan, inputs).await?,
                    Control::SequenceMap => self.map_sequences(&repeated, inputs).await?,
                    _ => self.repeat(&repeated, inputs).await?,
                }
            }
            _ => vec![self.handle_sequence(call, control, inputs).await?],
        };
        if outputs.len() < call.outputs.len() {
            return Err(call.error(format!("its body gives it {} outputs, not {}", outputs.len(), call.outputs.len())));
        }
        slots.extend(call.outputs.iter().zip(outputs).filter_map(|(slot, value)| Some(((*slot)?, value?.into()))));
        Ok(())
    }

    /// The one integer or bool of a tensor.
    pub(super) async fn integer(&self, call: &Call, value: &Value) -> Result<i64> {
        match value.tensor_type() {
            Some((data_type, shape)) if !data_type.is_float() && shape.iter().all(|&size| size == 1) => {
                Ok(self.read(value).await?.get(0).integer())
            }
            _ => Err(call.error("a count, a position or a condition is not one number".to_owned())),
        }
    }

    async fn run_body(&mut self, repeated: &Repeated<'_>, own: Vec<Option<Value>>) -> Result<Vec<Option<Value>>> {
        let wanted = repeated.body.graph.inputs.len() - repeated.captured.len();
        if own.len() != wanted {
            return Err(repeated.call.error(format!("its body takes {wanted} inputs, not {}", own.len())));
        }
        let inputs =
            own.into_iter().map(|value| value.map(Held::from)).chain(repeated.captured.iter().cloned()).collect();
        let outputs = self.run_network(repeated.body, inputs).await?;
        Ok(outputs.into_iter().map(|held| Some(held?.value)).collect())
    }

    /// `Loop`.
    async fn repeat(&mut self, repeated: &Repeated<'_>, mut inputs: Vec<Option<Value>>) -> Result<Vec<Option<Value>>> {
        let call = repeated.call;
        inputs.resize(inputs.len().max(2), None);
        let mut carried = inputs.split_off(2);
        let Some(stacked) = repeated.declared.get(1 + carried.len()..) else {
            return Err(call.error("its body has too few outputs".to_owned()));
        };
        let has_condition = inputs[1].is_some();
        let most = match &inputs[0] {
            Some(most) => self.integer(call, most).await?,
            None if has_condition => i64::MAX,
            None => return Err(call.error("it has no count and no condition, so it would never end".to_owned())),
        };
        let mut condition = inputs[1].take().map_or_else(|| Tensor::new(&[], &[true]).map(Value::Host), Ok)?;
        let mut columns = vec![Vec::new(); stacked.len()];
        for iteration in 0..most {
            if has_condition && self.integer(call, &condition).await? == 0 {
                break;
            }
            let own =
                [Some(Tensor::new(&[], &[iteration])?.into()), Some(condition)].into_iter().chain(carried).collect();
            let mut outputs = self.run_body(repeated, own).await?;
            add_row(call, &mut columns, outputs.split_off(outputs.len() - stacked.len()))?;
            carried = outputs.split_off(1);
            condition = outputs.remove(0).ok_or_else(|| call.error("its body makes no condition".to_owned()))?;
        }
        for (column, declared) in columns.iter().zip(stacked) {
            carried.push(Some(self.stack(call, column, 0, declared).await?));
        }
        Ok(carried)
    }

    async fn scan(
        &mut self,
        repeated: &Repeated<'_>,
        scan: &Scan,
        mut carried: Vec<Option<Value>>,
    ) -> Result<Vec<Option<Value>>> {
        let call = repeated.call;
        let count = carried.len().checked_sub(scan.inputs.len());
        let Some((count, stacked)) = count.and_then(|count| Some((count, repeated.declared.get(count..)?))) else {
            return Err(call.error("it has too few inputs, or its body too few outputs".to_owned()));
        };
        let mut sliced = Vec::new();
        for (value, direction) in carried.split_off(count).into_iter().zip(&scan.inputs) {
            let rank = value.as_ref().and_then(Value::tensor_type).map_or(0, |(_, shape)| shape.len());
            let axis = axis_of(direction.axis, rank).map_err(|problem| call.error(problem))?;
            sliced.extend(Some(self.in_rows(value.as_ref().expect("it has an axis"), axis).await?));
        }
        let lengths = Vec::from_iter(sliced.iter().map(|(tensor, rows)| tensor.shape[rows.axis]));
        let Some(&len) = lengths.first().filter(|&first| lengths.iter().all(|len| len == first)) else {
            return Err(call.error(format!("its inputs have the lengths {lengths:?}")));
        };

        let mut columns = vec![Vec::new(); stacked.len()];
        for step in 0..len {
            for ((tensor, rows), direction) in sliced.iter().zip(&scan.inputs) {
                carried.push(Some(tensor.at(*rows, if direction.is_reversed { len - 1 - step } else { step }).into()));
            }
            carried = self.run_body(repeated, carried).await?;
            add_row(call, &mut columns, carried.split_off(count))?;
        }
        let directions = scan.outputs.iter().copied().chain(std::iter::repeat(Direction::default()));
        for ((column, declared), direction) in columns.iter_mut().zip(stacked).zip(directions) {
            if direction.is_reversed {
                column.reverse();
            }
            carried.push(Some(self.stack(call, column, direction.axis, declared).await?));
        }
        Ok(carried)
    }

    async fn map_sequences(
        &mut self,
        repeated: &Repeated<'_>,
        inputs: Vec<Option<Value>>,
    ) -> Result<Vec<Option<Value>>> {
        let call = repeated.call;
        let len_of =
            |value: &Option<Value>| if let Some(Value::Sequence(tensors)) = value { Some(tensors.len()) } else { None };
        let len =
            inputs.first().and_then(len_of).filter(|&len| inputs.iter().filter_map(len_of).all(|other| other == len));
        let len = len.ok_or_else(|| call.error("it needs sequences of one length".to_owned()))?;
        let mut columns = vec![Vec::new(); repeated.declared.len()];
        for index in 0..len {
            let element = |input: &Option<Value>| match input {
                Some(Value::Sequence(tensors)) => Some(tensors[index].clone()),
                tensor => tensor.clone(),
            };
            add_row(call, &mut columns, self.run_body(repeated, inputs.iter().map(element).collect()).await?)?;
        }
        Ok(columns.into_iter().map(|column| Some(Value::Sequence(column))).collect())
    }

    /// Joins what the iterations gave along a new axis.
    async fn stack(&mut self, call: &Call, parts: &[Value], axis: i64, declared: &Declared) -> Result<Value> {
        if !parts.is_empty() {
            return self.concat(call, parts, axis, true).await;
        }
        let mut shape = declared.shape.clone();
        shape.insert(axis_of(axis, shape.len() + 1).unwrap_or(0), 0);
        Ok(Tensor::zeros(declared.data_type, &shape)?.into())
    }
}

/// Gives each output's list what one iteration made of it.
fn add_row(call: &Call, columns: &mut [Vec<Value>], row: Vec<Option<Value>>) -> Result<(), Error> {
    for (column, value) in columns.iter_mut().zip(row) {
        let tensor = value.filter(|value| value.tensor_type().is_some());
        column.push(tensor.ok_or_else(|| call.error("an output of its body is no tensor".to_owned()))?);
    }
    Ok(())
}

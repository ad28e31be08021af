//! Operators that update elements at the places that indices pick.

use super::gather::along_axis;
use super::{Arguments, Attributes, Operator, axis_of, shaped};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Fault, Function, Pick, Scatter, Value};

const REDUCTIONS: &[(&str, Option<Function>)] = &[
    ("none", None),
    ("add", Some(Function::Add)),
    ("mul", Some(Function::Multiply)),
    ("max", Some(Function::Max)),
    ("min", Some(Function::Min)),
];

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let widened_if =
        |combine: Option<Function>, operator: Operator| if combine.is_some() { operator.widened() } else { operator };
    Some(match op_type {
        "ScatterND" => {
            let combine = attributes.choice("reduction", REDUCTIONS);
            widened_if(combine, Operator::new(3..=3, move |b, x| tuples(b, x, combine)))
        }
        "Scatter" | "ScatterElements" => {
            let combine = attributes.choice("reduction", REDUCTIONS);
            let axis = attributes.integer("axis").unwrap_or(0);
            widened_if(combine, Operator::new(3..=3, move |b, x| elements(b, x, axis, combine)))
        }
        "TensorScatter" => {
            let wraps = attributes.choice("mode", &[("linear", false), ("circular", true)]);
            let axis = attributes.integer("axis").unwrap_or(-2);
            Operator::new(2..=3, move |b, x| write_at(b, [x[0], x[1]], x.get(2), axis_of(axis, b.rank(x[0]))?, wraps))
        }
        _ => return None,
    })
}

fn elements(b: &mut Builder, x: &Arguments, axis: i64, combine: Option<Function>) -> Checked<Value> {
    let axis = axis_of(axis, b.rank(x[0]))?;
    let picks = along_axis(b.shape(x[0]), b.shape(x[1]), axis)?;
    let updates = shaped(b, x[2], b.shape(x[1]), "updates")?;
    let places = b.places(x[1], b.shape(x[0])[axis])?;
    b.scatter(Scatter { picks, combine }, [x[0], updates], &[places])
}

fn tuples(b: &mut Builder, x: &Arguments, combine: Option<Function>) -> Checked<Value> {
    let [shape, given, updated] = [0, 1, 2].map(|input| b.shape(x[input]).to_vec());
    let mismatch =
        || format!("indices of shape {given:?} and updates of shape {updated:?} do not fit data of shape {shape:?}");
    let (width, outer) = given.split_last().ok_or_else(mismatch)?;
    let (picked, inner) = shape.split_at_checked(width.pin() as usize).ok_or_else(mismatch)?;
    ensure!(!picked.is_empty() && updated == [outer, inner].concat(), "{}", mismatch());

    let mut places = Vec::new();
    for (index, &size) in picked.iter().enumerate() {
        let component = b.at(x[1], outer.len(), index)?;
        let component = b.spread(component, &Vec::from_iter(0..outer.len()), updated.len())?;
        places.push(b.places(component, size)?);
    }
    let kept = (outer.len()..updated.len()).map(Pick::Kept);
    let picks = picked.iter().map(|_| Pick::Indexed(Vec::new())).chain(kept).collect();
    b.scatter(Scatter { picks, combine }, [x[0], x[2]], &places)
}

/// Writes `update` along an axis of `cache`, from a start for each place of the first axis.
pub(super) fn write_at(
    b: &mut Builder,
    [cache, update]: [Value; 2],
    starts: Option<Value>,
    axis: usize,
    wraps: bool,
) -> Checked<Value> {
    let [room, shape] = [cache, update].map(|value| b.shape(value).to_vec());
    let agrees = |other: usize| if other == axis { shape[other] <= room[other] } else { shape[other] == room[other] };
    let fits = axis > 0 && shape.len() == room.len() && (0..room.len()).all(agrees);
    ensure!(fits, "an update of shape {shape:?} does not fit a cache of shape {room:?} along axis {axis}");
    let mut places = b.coordinate(&shape, axis)?;
    if let Some(starts) = starts {
        let starts = b.spread(shaped(b, starts, &room[..1], "write_indices")?, &[0], room.len())?;
        let starts = if wraps {
            b.modulo(starts, room[axis])?
        } else {
            let clamped = b.clamp(starts, 0, room[axis] - shape[axis])?;
            let is_right = b.equal(clamped, starts)?;
            b.checked(clamped, is_right, Fault::Invalid("an update would leave the cache"))?
        };
        let starts = b.cast(starts, DataType::I32)?;
        places = b.add(places, starts).and_then(|places| b.modulo(places, room[axis]))?;
    }
    b.scatter(Scatter { picks: along_axis(&room, &shape, axis)?, combine: None }, [cache, update], &[places])
}

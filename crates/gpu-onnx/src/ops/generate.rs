//! Operators whose values come from attributes and shapes, and so are known on the host.

use super::{Arguments, Attributes, Hosting, Operator, sizes_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Constant, Function, Value};
use crate::number::Number::{Float, Integer};
use crate::{DataType, Tensor};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(match op_type {
        "Constant" => {
            let constant = value(attributes).map(Constant::fixed);
            Operator::new(0..=0, move |b, _| Ok(b.constant(constant.clone().ok_or("it has no value")?)))
        }
        "ConstantOfShape" => {
            let value = attributes.tensor("value");
            let operator = Operator::new(1..=1, move |b, x| {
                ensure!(value.as_ref().is_none_or(|value| value.len() == 1), "its value is not one element");
                let (data_type, number) =
                    value.as_ref().map_or((DataType::F32, Float(0.0)), |value| (value.data_type(), value.get(0)));
                let scalar = b.table(data_type, &[], [number])?;
                b.expand(scalar, &sizes_of(&x.integers(b, 0)?.unwrap_or_default())?)
            });
            operator.reading(&[0])
        }
        "Shape" => {
            let ends = [attributes.integer("start").unwrap_or(0), attributes.integer("end").unwrap_or(i64::MAX)];
            let operator = Operator::new(1..=1, move |b, x| {
                let rank = b.rank(x[0]) as i64;
                let [start, end] = ends.map(|at| if at < 0 { at + rank } else { at }.clamp(0, rank) as usize);
                let sizes = b.shape(x[0])[start..end.max(start)].to_vec();
                b.table(DataType::I64, &[sizes.len()], sizes.into_iter().map(|size| Integer(size as i64)))
            });
            operator.hosted(Hosting::FromFirst(0))
        }
        "Size" => {
            let size = |b: &mut Builder, x: &Arguments| {
                b.table(DataType::I64, &[], [Integer(b.shape(x[0]).iter().product::<usize>() as i64)])
            };
            Operator::new(1..=1, size).hosted(Hosting::FromFirst(0))
        }
        "Range" => {
            // It concerns only the 16-bit floats.
            attributes.integer("stash_type");
            Operator::new(3..=3, range).reading(&[0, 1, 2])
        }
        "Trilu" => {
            let is_upper = attributes.flag("upper", true);
            Operator::new(1..=2, move |b, x| triangle(b, x, is_upper))
        }
        _ => return None,
    })
}

fn value(attributes: &mut Attributes) -> Option<Tensor> {
    let tensor = attributes.tensor("value");
    let float = attributes.float("value_float");
    let integer = attributes.integer("value_int");
    let floats = attributes.floats("value_floats");
    let integers = attributes.integers("value_ints");
    let made = [
        float.map(|x| Tensor::new(&[], &[x])),
        integer.map(|x| Tensor::new(&[], &[x])),
        floats.map(|list| Tensor::new(&[list.len()], &list)),
        integers.map(|list| Tensor::new(&[list.len()], &list)),
    ];
    tensor.or(made.into_iter().flatten().flatten().next())
}

fn range(b: &mut Builder, x: &Arguments) -> Checked<Value> {
    let numbers =
        (0..3).map(|index| Ok(x.numbers(b, index)?.unwrap_or_default())).collect::<Checked<Vec<_>>>()?.concat();
    let (count, element): (_, Box<dyn Fn(i64) -> _>) = match numbers[..] {
        [Float(start), Float(limit), Float(step)] if step != 0.0 => {
            // The distance has the tensors' precision, and the division a double's.
            let distance = Float(limit - start).cast(b.data_type(x[0])).float();
            ((distance / step).ceil() as i64, Box::new(move |index| Float(start + index as f64 * step)))
        }
        [Integer(start), Integer(limit), Integer(step)] if step != 0 => {
            let distance = (i128::from(limit) - i128::from(start)) * i128::from(step.signum());
            let stride = i128::from(step).abs();
            let count = (distance + stride - 1).div_euclid(stride).clamp(0, i64::MAX.into()) as i64;
            (count, Box::new(move |index| Integer(start.wrapping_add(index.wrapping_mul(step)))))
        }
        _ => return Err("it needs three scalars of one type, and a step that is not 0".to_owned()),
    };
    b.table(b.data_type(x[0]), &sizes_of(&[count.max(0)])?, (0..).map(element))
}

fn triangle(b: &mut Builder, x: &Arguments, is_upper: bool) -> Checked<Value> {
    let &[.., height, width] = b.shape(x[0]) else { return Err(format!("the shape {:?} is no matrix", b.shape(x[0]))) };
    let rows = b.table(DataType::I64, &[height, 1], (0..).map(Integer))?;
    let columns = b.table(DataType::I64, &[width], (0..).map(Integer))?;
    let offset = x.get(1).map_or_else(|| b.scalar(rows, 0), Ok).and_then(|offset| b.reshape(offset, &[]))?;
    let diagonal = b.map(Function::Add, &[rows, offset])?;
    let zero = b.scalar(x[0], 0)?;
    let is_kept = b.map(Function::LessEqual, &if is_upper { [diagonal, columns] } else { [columns, diagonal] })?;
    b.map(Function::Select, &[is_kept, x[0], zero])
}

//! Operators whose values come from attributes, shapes and coordinates.

use super::{Arguments, Attributes, Hosting, Operator, axis_of, shape_of, shaped, sizes_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Constant, Size, Value};
use crate::number::Number::{self, Float};
use crate::{DataType, Tensor};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(match op_type {
        "Constant" => {
            let constant = value(attributes);
            Operator::new(0..=0, move |b, _| Ok(b.constant(constant.clone().ok_or("it has no value")?)))
        }
        "ConstantOfShape" => {
            let value = attributes.tensor("value");
            let operator = Operator::new(1..=1, move |b, x| {
                let shape = sizes_of(&x.sizes(b, 0)?.unwrap_or_default())?;
                let Some(value) = &value else { return b.filled(DataType::F32, &shape, 0) };
                b.filled(value.data_type(), &shape, value.scalar().ok_or("its value is not one element")?)
            });
            operator.reading(&[0])
        }
        "Shape" => {
            let ends = [attributes.integer("start").unwrap_or(0), attributes.integer("end").unwrap_or(i64::MAX)];
            let operator = Operator::unary(move |b, x| {
                let rank = b.rank(x) as i64;
                let [start, end] = ends.map(|at| if at < 0 { at + rank } else { at }.clamp(0, rank) as usize);
                let sizes = b.shape(x)[start..end.max(start)].to_vec();
                b.table(DataType::I64, &[sizes.len().into()], sizes)
            });
            operator.hosted(Hosting::FromFirst(0))
        }
        "Size" => Operator::unary(|b, x| b.table(DataType::I64, &[], [b.len(x)])).hosted(Hosting::FromFirst(0)),
        "Range" => {
            // It concerns only the 16-bit floats, which are counted in doubles here.
            attributes.ignore(&["stash_type"]);
            Operator::new(3..=3, range).reading(&[0, 1, 2])
        }
        "Trilu" => {
            let is_upper = attributes.flag("upper", true);
            Operator::new(1..=2, move |b, x| triangle(b, x, is_upper))
        }
        "EyeLike" => {
            let data_type = attributes.named_type("dtype");
            let diagonal = attributes.integer("k").unwrap_or(0);
            let operator = Operator::unary(move |b, x| {
                let diagonals = diagonals(b, shape_of(b, x, "its input")?)?;
                let is_one = b.equal(diagonals, diagonal)?;
                b.cast(is_one, data_type.unwrap_or(b.data_type(x)))
            });
            operator.hosted(Hosting::FromFirst(0))
        }
        "OneHot" => {
            let axis = attributes.integer("axis").unwrap_or(-1);
            let wraps = attributes.opset >= 11;
            Operator::new(3..=3, move |b, x| one_hot(b, x, axis, wraps)).reading(&[1])
        }
        _ => return None,
    })
}

fn value(attributes: &mut Attributes) -> Option<Constant> {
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
    tensor.or(made.into_iter().flatten().flatten().next().map(|tensor| Constant::new(tensor, true)))
}

fn range(b: &mut Builder, x: &Arguments) -> Checked<Value> {
    let data_type = b.data_type(x[0]);
    let numbers =
        (0..3).map(|index| Ok(x.numbers(b, index)?.unwrap_or_default())).collect::<Checked<Vec<_>>>()?.concat();
    let is_valid =
        numbers.len() == 3 && (1..3).all(|index| b.data_type(x[index]) == data_type) && numbers[2].float() != 0.0;
    ensure!(is_valid, "it needs three scalars of one type, and a step that is not 0");
    if let [Float(start), Float(limit), Float(step)] = numbers[..] {
        // The distance has the precision of the tensors, or of a float, and the division that of a double.
        let distance = Float(limit - start).cast(if data_type == DataType::F64 { data_type } else { DataType::F32 });
        let count = Size::from(((distance.float() / step).ceil() as i64).max(0));
        return b.table(data_type, &sizes_of(&[count])?, (0..).map(|index| start + f64::from(index) * step));
    }
    let [start, limit, step] = [0, 1, 2].map(|index| numbers[index].size());
    let count = match start.fixed().zip(limit.fixed()) {
        // Their distance may be over what an `i64` holds.
        Some((start, limit)) => {
            let distance = (i128::from(limit) - i128::from(start)) * i128::from(step.pin().signum());
            let stride = i128::from(step.pin()).abs();
            Size::from((distance + stride - 1).div_euclid(stride).clamp(0, i64::MAX.into()) as i64)
        }
        None if step > 0 => (limit - start).div_ceil(step).max(0),
        None => (start - limit).div_ceil(-step).max(0),
    };
    let indices = b.count_from(0, sizes_of(&[count])?[0])?;
    let indices = b.cast(indices, data_type)?;
    b.linear(indices, step, start)
}

/// For each element of a matrix, its column less its row, as an `int64`.
fn diagonals(b: &mut Builder, shape: [Size; 2]) -> Checked<Value> {
    let rows = b.coordinate(&shape, 0)?;
    let columns = b.coordinate(&shape, 1)?;
    b.subtract(columns, rows).and_then(|diagonals| b.cast(diagonals, DataType::I64))
}

fn triangle(b: &mut Builder, x: &Arguments, is_upper: bool) -> Checked<Value> {
    let &[.., height, width] = b.shape(x[0]) else { return Err(format!("the shape {:?} is no matrix", b.shape(x[0]))) };
    let diagonals = diagonals(b, [height, width])?;
    let first = x.get(1).map_or_else(|| b.scalar(diagonals, 0), Ok).and_then(|first| b.reshape(first, &[]))?;
    let is_kept = if is_upper { b.less_equal(first, diagonals)? } else { b.less_equal(diagonals, first)? };
    b.select(is_kept, x[0], 0)
}

fn one_hot(b: &mut Builder, x: &Arguments, axis: i64, wraps: bool) -> Checked<Value> {
    let Some(&[depth]) = x.numbers(b, 1)?.as_deref() else { return Err("its depth is not one number".to_owned()) };
    let depth = sizes_of(&[Number::size(depth)])?[0];
    let axis = axis_of(axis, b.rank(x[0]) + 1)?;
    let indices = b.unsqueeze(x[0], axis)?;
    let mut indices = b.cast(indices, DataType::I64)?;
    if wraps {
        let is_negative = b.less(indices, 0)?;
        let wrapped = b.add(indices, depth)?;
        indices = b.select(is_negative, wrapped, indices)?;
    }
    let classes = b.count_from(0, depth).and_then(|classes| b.spread(classes, &[axis], b.rank(indices)))?;
    let classes = b.cast(classes, DataType::I64)?;
    let is_hot = b.equal(indices, classes)?;
    let values = shaped(b, x[2], &[2.into()], "values")?;
    let [off, on] = [0, 1].map(|index| b.at(values, 0, index));
    b.select(is_hot, on?, off?)
}

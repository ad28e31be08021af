//! Operators that change only the shape. Most become views, and cost nothing.

use super::{Attributes, Operator, axes_of, sizes_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Size, Value, View};
use crate::tensor::{MAX_RANK, checked_len};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let operator = match op_type {
        "Reshape" => {
            let allows_zero = attributes.flag("allowzero", false);
            Operator::new(2..=2, move |b, x| reshape(b, x[0], x.sizes(b, 1)?.unwrap_or_default(), allows_zero))
        }
        "Flatten" => {
            let axis = attributes.integer("axis").unwrap_or(1);
            Operator::new(1..=1, move |b, x| {
                let rank = b.rank(x[0]) as i64;
                ensure!((-rank..=rank).contains(&axis), "there is no axis {axis} among {rank}");
                let (outer, inner) = b.shape(x[0]).split_at(if axis < 0 { axis + rank } else { axis } as usize);
                b.reshape(x[0], &[outer.iter().product(), inner.iter().product()])
            })
        }
        "Transpose" => {
            let order = attributes.integers("perm");
            Operator::new(1..=1, move |b, x| {
                let rank = b.rank(x[0]);
                let order = order.as_ref().map_or(Ok((0..rank).rev().collect()), |order| axes_of(order, rank))?;
                ensure!(order.len() == rank, "perm has {} axes, and the input has {rank}", order.len());
                b.transpose(x[0], &order)
            })
        }
        "Squeeze" => {
            let listed = attributes.integers("axes");
            Operator::new(1..=2, move |b, x| squeeze(b, x[0], x.integers_or(b, 1, &listed)?))
        }
        "Unsqueeze" => {
            let listed = attributes.integers("axes");
            Operator::new(1..=2, move |b, x| {
                let added = x.integers_or(b, 1, &listed)?.ok_or("it has no axes")?;
                let rank = b.rank(x[0]) + added.len();
                ensure!(rank <= MAX_RANK, "a tensor of {rank} axes is over the limit of {MAX_RANK}");
                let added = axes_of(&added, rank)?;
                b.spread(x[0], &Vec::from_iter((0..rank).filter(|axis| !added.contains(axis))), rank)
            })
        }
        "Expand" => Operator::new(2..=2, |b, x| b.expand(x[0], &sizes_of(&x.sizes(b, 1)?.unwrap_or_default())?)),
        _ => return None,
    };
    Some(operator.reading(&[1]))
}

fn reshape(b: &mut Builder, x: Value, asked: Vec<Size>, allows_zero: bool) -> Checked<Value> {
    let from = b.shape(x);
    let mut sizes = asked.clone();
    let impossible = || format!("the shape {from:?} cannot become {asked:?}");
    for (axis, size) in sizes.iter_mut().enumerate().filter(|_| !allows_zero) {
        // A size that is its axis's own means the same whether or not it is 0.
        if from.get(axis).is_none_or(|own| !own.is(*size)) && *size == 0 {
            *size = *from.get(axis).ok_or_else(impossible)?;
        }
    }
    let open = sizes.iter().position(|&size| size == -1).inspect(|&axis| sizes[axis] = Size::ONE);
    let mut shape = sizes_of(&sizes).map_err(|_| impossible())?;
    let len = checked_len(from)?;
    let known = checked_len(&shape)?;
    if let Some(axis) = open {
        ensure!(known != 0 && len % known == 0, "{}", impossible());
        shape[axis] = len / known;
    }
    b.reshape(x, &shape)
}

fn squeeze(b: &mut Builder, x: Value, listed: Option<Vec<i64>>) -> Checked<Value> {
    let from = b.shape(x);
    let dropped = match listed.filter(|listed| !listed.is_empty()) {
        Some(listed) => axes_of(&listed, from.len())?,
        None => (0..from.len()).filter(|&axis| from[axis] == 1).collect(),
    };
    ensure!(dropped.iter().all(|&axis| from[axis] == 1), "the axes {dropped:?} of {from:?} are not all of size 1");
    let mut view = View(vec![Coordinate::default(); from.len()]);
    let mut shape = Vec::new();
    for axis in (0..from.len()).filter(|axis| !dropped.contains(axis)) {
        view.0[axis] = Coordinate::of(shape.len());
        shape.push(from[axis]);
    }
    b.view(x, view, &shape)
}

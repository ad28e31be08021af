//! Gemm and MatMul.

use super::{Attributes, Hosting, Operator, fitted};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Function, Product, Value, View, broadcast};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let operator = match op_type {
        "MatMul" => Operator::new(2..=2, |b, x| multiply(b, x[0], x[1])),
        "Gemm" => {
            let [alpha, beta] = ["alpha", "beta"].map(|name| attributes.float(name).unwrap_or(1.0));
            let transposes = ["transA", "transB"].map(|name| attributes.flag(name, false));
            Operator::new(2..=3, move |b, x| {
                ensure!(b.rank(x[1]) == 2, "B has the shape {:?}, and is no matrix", b.shape(x[1]));
                let [left, right] =
                    [0, 1].map(|side| if transposes[side] { transposed(b, x[side]) } else { Ok(x[side]) });
                let product = multiply(b, left?, right?).and_then(|product| scaled(b, product, alpha))?;
                let Some(c) = x.get(2).filter(|_| beta != 0.0) else { return Ok(product) };
                let c = scaled(b, fitted(b, c, b.shape(product))?, beta)?;
                b.map(Function::Add, &[product, c])
            })
        }
        _ => return None,
    };
    Some(operator.hosted(Hosting::Never))
}

fn scaled(b: &mut Builder, value: Value, factor: f32) -> Checked<Value> {
    ensure!(b.data_type(value) == DataType::F32 || factor.fract() == 0.0, "integers cannot be scaled by {factor}");
    if factor == 1.0 { Ok(value) } else { b.map_with(Function::Multiply, value, factor) }
}

fn transposed(b: &mut Builder, value: Value) -> Checked<Value> {
    let rank = b.rank(value);
    let mut axes = Vec::from_iter(0..b.rank(value));
    axes[rank.saturating_sub(2)..].reverse();
    b.spread(value, &axes, rank)
}

/// numpy's `matmul`.
fn multiply(b: &mut Builder, left: Value, right: Value) -> Checked<Value> {
    let shapes = [left, right].map(|operand| b.shape(operand).to_vec());
    let mismatch = || format!("the shapes {:?} and {:?} cannot be multiplied", shapes[0], shapes[1]);
    let (left_batch, m, k) = match &shapes[0][..] {
        [] => return Err(mismatch()),
        [k] => (&[][..], None, *k),
        [batch @ .., m, k] => (batch, Some(*m), *k),
    };
    let (right_batch, n) = match &shapes[1][..] {
        [depth] if *depth == k => (&[][..], None),
        [batch @ .., depth, n] if *depth == k => (batch, Some(*n)),
        _ => return Err(mismatch()),
    };
    let batch = broadcast(left_batch, right_batch).map_err(|_| mismatch())?;
    let [row, column, depth] = [0, 1, 2].map(|index| batch.len() + index);
    let view = |batch_shape: &[usize], last: [Option<usize>; 2]| {
        let mut view = View::broadcast(batch_shape, batch.len());
        view.0.extend(last.into_iter().flatten().map(Coordinate::of));
        view
    };
    let own_row = m.map(|_| row);
    let own_column = n.map(|_| column);
    let shape: Vec<_> = batch.iter().copied().chain(m).chain(n).collect();
    let product = Product {
        domain: [&batch[..], &[m.unwrap_or(1), n.unwrap_or(1), k]].concat(),
        views: [
            view(left_batch, [own_row, Some(depth)]),
            view(right_batch, [Some(depth), own_column]),
            view(&batch, [own_row, own_column]),
        ],
        order: (0..shape.len()).collect(),
        rows: (0..batch.len() - right_batch.len()).chain([row]).collect(),
        column,
        depth: vec![depth],
        padded: Vec::new(),
        is_convolution: false,
    };
    b.product(product, [left, right], &shape)
}

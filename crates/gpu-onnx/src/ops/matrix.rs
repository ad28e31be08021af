//! Matrix products.

use super::gather::slices;
use super::{Arguments, Attributes, Hosting, Operator, fitted, shape_of, shaped};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Fault, Product, Reduction, Size, Value, View, broadcast};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let operator = match op_type {
        "MatMul" => Operator::new(2..=2, |b, x| {
            let product = multiply(b, x[0], x[1])?;
            b.note_matrix_product(product, [x[0], x[1]])
        }),
        "Gemm" => {
            let [alpha, beta] = ["alpha", "beta"].map(|name| attributes.float(name).unwrap_or(1.0));
            let transposes = ["transA", "transB"].map(|name| attributes.flag(name, false));
            Operator::new(2..=3, move |b, x| {
                ensure!(b.rank(x[1]) == 2, "B has the shape {:?}, and is no matrix", b.shape(x[1]));
                let product = multiply_transposed(b, [x[0], x[1]], transposes)?;
                let product = scaled(b, product, alpha)?;
                let Some(c) = x.get(2).filter(|_| beta != 0.0) else { return Ok(product) };
                let c = scaled(b, fitted(b, c, b.shape(product))?, beta)?;
                b.add(product, c)
            })
        }
        "GroupedMatMul" => {
            let transposes = attributes.flag("transB", false);
            Operator::new(3..=4, move |b, x| grouped(b, x, transposes))
        }
        _ => return None,
    };
    Some(operator.hosted(Hosting::Never))
}

pub(super) fn scaled(b: &mut Builder, value: Value, factor: f32) -> Checked<Value> {
    ensure!(b.data_type(value).is_float() || factor.fract() == 0.0, "integers cannot be scaled by {factor}");
    if factor == 1.0 { Ok(value) } else { b.multiply(value, factor) }
}

/// With its last two axes exchanged.
pub(super) fn transposed(b: &mut Builder, value: Value) -> Checked<Value> {
    let rank = b.rank(value);
    let mut axes = Vec::from_iter(0..rank);
    axes[rank.saturating_sub(2)..].reverse();
    b.transpose(value, &axes)
}

pub(super) fn multiply_transposed(b: &mut Builder, operands: [Value; 2], transposes: [bool; 2]) -> Checked<Value> {
    let [left, right] =
        [0, 1].map(|side| if transposes[side] { transposed(b, operands[side]) } else { Ok(operands[side]) });
    multiply(b, left?, right?)
}

/// numpy's `matmul`.
pub(super) fn multiply(b: &mut Builder, left: Value, right: Value) -> Checked<Value> {
    let Some(parts) = b.split_columns(right)? else { return multiply_whole(b, left, right) };
    let products = parts.into_iter().map(|part| multiply_whole(b, left, part)).collect::<Checked<Vec<_>>>()?;
    b.concat(&products, b.rank(products[0]) - 1)
}

fn multiply_whole(b: &mut Builder, left: Value, right: Value) -> Checked<Value> {
    let shapes = [left, right].map(|operand| b.shape(operand).to_vec());
    let mismatch = || format!("the shapes {:?} and {:?} cannot be multiplied", shapes[0], shapes[1]);
    let (left_batch, m, left_depth) = match &shapes[0][..] {
        [] => return Err(mismatch()),
        [k] => (&[][..], None, *k),
        [batch @ .., m, k] => (batch, Some(*m), *k),
    };
    let (right_batch, k, n) = match &shapes[1][..] {
        [k] if *k == left_depth => (&[][..], *k, None),
        [batch @ .., k, n] if *k == left_depth => (batch, *k, Some(*n)),
        _ => return Err(mismatch()),
    };
    let batch = broadcast(left_batch, right_batch).map_err(|_| mismatch())?;
    let [row, column, depth] = [0, 1, 2].map(|index| batch.len() + index);
    let view = |batch_shape: &[Size], last: [Option<usize>; 2]| {
        let mut view = View::broadcast(batch_shape, &batch);
        view.0.extend(last.into_iter().flatten().map(Coordinate::of));
        view
    };
    let own_row = m.map(|_| row);
    let own_column = n.map(|_| column);
    let shape: Vec<_> = batch.iter().copied().chain(m).chain(n).collect();
    let domain = [&batch[..], &[m.unwrap_or(Size::ONE), n.unwrap_or(Size::ONE), k]].concat();
    let views = [
        view(left_batch, [own_row, Some(depth)]),
        view(right_batch, [Some(depth), own_column]),
        view(&batch, [own_row, own_column]),
    ];
    let rows = (0..batch.len() - right_batch.len()).chain([row]).collect();
    b.product(Product::new(domain, views, rows, column, vec![depth]), [left, right], &shape)
}

/// Each row times the matrices that it picks, which are read where they lie.
fn grouped(b: &mut Builder, x: &Arguments, transposes: bool) -> Checked<Value> {
    let [rows, depth] = shape_of(b, x[0], "input")?;
    let weights = if transposes { transposed(b, x[1])? } else { x[1] };
    let [groups, _, columns] = shape_of(b, weights, "weights")?;
    shaped(b, weights, &[groups, depth, columns], "weights")?;
    let [_, choices] = shape_of(b, x[2], "group_indices")?;
    let is_right = b.greater(shaped(b, x[2], &[rows, choices], "group_indices")?, -1)?;
    let indices = b.checked(x[2], is_right, Fault::Index { size: groups })?;

    let matrices = slices(b, weights, indices, 0)?;
    let input = b.spread(x[0], &[0, 2], 4)?;
    let terms = b.multiply(matrices, input)?;
    let sums = b.reduce(terms, Reduction::Sum, &[2], false)?;
    let bias = x.get(3).map(|bias| slices(b, shaped(b, bias, &[groups, columns], "bias")?, indices, 0)).transpose()?;
    b.biased(sums, bias)
}

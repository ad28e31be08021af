//! Einsum, as products of two operands at a time.

use std::collections::BTreeMap;

use super::{Attributes, Hosting, MANY, Operator};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Product, Reduction, Size, Value, View};
use crate::tensor::MAX_RANK;

/// A letter, or an axis of the ellipsis, which counts up to `ELLIPSIS_END`.
type Label = u8;
const ELLIPSIS_END: Label = MAX_RANK as Label;

/// A tensor with a distinct label on each axis.
struct Term {
    value: Value,
    labels: Vec<Label>,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let equation = (op_type == "Einsum").then(|| attributes.required("equation", Attributes::text).replace(' ', ""))?;
    let lower = move |b: &mut Builder, x: &super::Arguments| {
        einsum(b, &equation, &x.all()).map_err(|problem| format!("in {equation:?}, {problem}"))
    };
    Some(Operator::new(MANY, lower).hosted(Hosting::Never))
}

/// `ellipsis` gives the axes that it stands for from the number of letters.
fn labels(text: &str, ellipsis: impl Fn(usize) -> usize) -> Checked<Vec<Label>> {
    let (before, after) = text.split_once("...").unwrap_or((text, ""));
    ensure!(before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_alphabetic()), "{text:?} is no term");
    let axes = if text.contains("...") { ellipsis(before.len() + after.len()) } else { 0 };
    Ok(before.bytes().chain(ELLIPSIS_END - axes as Label..ELLIPSIS_END).chain(after.bytes()).collect())
}

fn einsum(b: &mut Builder, equation: &str, operands: &[Value]) -> Checked<Value> {
    let (left, right) = equation.split_once("->").map_or((equation, None), |(left, right)| (left, Some(right)));
    ensure!(left.split(',').count() == operands.len(), "there are {} inputs", operands.len());
    let mut written = Vec::new();
    let mut sizes = BTreeMap::<Label, Size>::new();
    for (text, &operand) in left.split(',').zip(operands) {
        let shape = b.shape(operand);
        let labels = labels(text, |letters| shape.len().saturating_sub(letters))?;
        ensure!(labels.len() == shape.len(), "{text:?} does not fit the shape {shape:?}");
        for (&label, &size) in labels.iter().zip(shape) {
            let known = sizes.entry(label).or_insert(size);
            ensure!(
                *known == size || *known == 1 || size == 1,
                "{text:?} has a size of {size} where it should be {known}"
            );
            *known = if size == *known || size == 1 { *known } else { size };
        }
        written.push(labels);
    }
    let is_implied =
        |label: &Label| *label < ELLIPSIS_END || written.iter().flatten().filter(|&other| other == label).count() == 1;
    let result = match right {
        Some(text) => labels(text, |_| sizes.range(..ELLIPSIS_END).count())?,
        None => sizes.keys().copied().filter(is_implied).collect(),
    };
    let is_valid = |(index, label): (usize, &Label)| sizes.contains_key(label) && !result[..index].contains(label);
    ensure!(result.iter().enumerate().all(is_valid), "the result has a letter twice, or one that no input has");

    let mut total = distinct(b, operands[0], &written[0], &sizes)?;
    for next in 1..operands.len() {
        let term = distinct(b, operands[next], &written[next], &sizes)?;
        total = contract(b, [total, term], &[&result[..], &written[next + 1..].concat()].concat(), &sizes)?;
    }
    let (kept, summed): (Vec<_>, Vec<_>) =
        (0..total.labels.len()).partition(|&axis| result.contains(&total.labels[axis]));
    let value = if summed.is_empty() { total.value } else { b.reduce(total.value, Reduction::Sum, &summed, false)? };
    b.spread(value, &Vec::from_iter(kept.iter().map(|&axis| axis_in(&result, total.labels[axis]))), result.len())
}

fn axis_in(labels: &[Label], label: Label) -> usize {
    labels.iter().take_while(|&&other| other != label).count()
}

fn without_repeats(labels: &[Label]) -> Vec<Label> {
    (0..labels.len()).filter(|&axis| axis_in(labels, labels[axis]) == axis).map(|axis| labels[axis]).collect()
}

/// Takes the diagonal of axes that share a label, and broadcasts those of size 1.
fn distinct(b: &mut Builder, value: Value, written: &[Label], sizes: &BTreeMap<Label, Size>) -> Checked<Term> {
    let labels = without_repeats(written);
    let coordinates = written
        .iter()
        .zip(b.shape(value))
        .map(|(&label, &size)| Coordinate::broadcast(axis_in(&labels, label), size, sizes[&label]));
    let view = View(coordinates.collect());
    let shape = Vec::from_iter(labels.iter().map(|label| sizes[label]));
    Ok(Term { value: b.view(value, view, &shape)?, labels })
}

/// Multiplies two terms, and sums over the labels that are not `needed`.
fn contract(
    b: &mut Builder,
    [left, right]: [Term; 2],
    needed: &[Label],
    sizes: &BTreeMap<Label, Size>,
) -> Checked<Term> {
    let all = without_repeats(&[&left.labels[..], &right.labels].concat());
    let (kept, summed): (Vec<_>, Vec<_>) = all.into_iter().partition(|label| needed.contains(label));
    // An axis of size 1 follows them all, and is the columns if the right term has none of its own.
    let domain = [&kept[..], &summed].concat();
    let view = |labels: &[Label]| View::of(labels.iter().map(|&label| axis_in(&domain, label)));
    let product = Product::new(
        domain.iter().map(|label| sizes[label]).chain([Size::ONE]).collect(),
        [view(&left.labels), view(&right.labels), view(&kept)],
        (0..kept.len()).filter(|&axis| !right.labels.contains(&kept[axis])).collect(),
        kept.iter().rposition(|label| !left.labels.contains(label)).unwrap_or(domain.len()),
        (kept.len()..domain.len()).collect(),
    );
    let shape = product.domain[..kept.len()].to_vec();
    Ok(Term { value: b.product(product, [left.value, right.value], &shape)?, labels: kept })
}

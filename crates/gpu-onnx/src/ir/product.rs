//! Sums of products: matrix products, convolutions and contractions.

use super::{Builder, Coordinate, Function, Op, Reduction, Value, View};
use crate::DataType;
use crate::error::{Checked, ensure};

/// For each batch, row and column, the sum over a depth of A times B. These are all axes of one domain.
#[derive(Clone)]
pub(crate) struct Product {
    pub(crate) domain: Vec<usize>,
    /// A, B and the result, over the domain. The result's axes are in `order` in memory.
    pub(crate) views: [View; 3],
    pub(crate) order: Vec<usize>,
    /// The axes that B does not move along, and the one that A does not. The rest, but for the depth, are batches.
    pub(crate) rows: Vec<usize>,
    pub(crate) column: usize,
    /// The axes that are summed over, the innermost last.
    pub(crate) depth: Vec<usize>,
    /// The axes of A that its view may leave, where it then gives zeros.
    pub(crate) padded: Vec<usize>,
    /// Whether A is best read in `order` too.
    pub(crate) is_convolution: bool,
}

impl Builder {
    pub(crate) fn product(&mut self, mut product: Product, [mut a, b]: [Value; 2], shape: &[usize]) -> Checked<Value> {
        let types = [a, b].map(|operand| self.data_type(operand));
        ensure!(types[0] == types[1], "it cannot combine {} with {}", types[0], types[1]);
        if types[0] != DataType::F32 {
            return self.integer_product(&product, [a, b], shape);
        }
        if self.target.is_some_and(|target| !target.pads_in_kernel()) {
            a = self.pad(&mut product, a)?;
        }
        let depth: usize = product.depth.iter().map(|&axis| product.domain[axis]).fold(1, usize::saturating_mul);
        let innermost = product.depth.last().map_or(1, |&axis| product.domain[axis]);
        // Only weights have a depth that is the same for all inputs.
        let has_weights = self.constant_of(b).is_some_and(|constant| constant.data.is_fixed);
        let parts = self.target.filter(|_| has_weights).map_or(1, |target| target.parts_of_depth(depth));
        if parts == 1 || !innermost.is_multiple_of(4 * parts) {
            return self.add(Op::Product(product), &[a, b], DataType::F32, shape);
        }
        product.split_depth(parts);
        let partial = self.add(Op::Product(product), &[a, b], DataType::F32, &[shape, &[parts]].concat())?;
        self.reduce_window(partial, Reduction::Sum, shape.len())
    }

    fn integer_product(&mut self, product: &Product, [a, b]: [Value; 2], shape: &[usize]) -> Checked<Value> {
        ensure!(product.padded.is_empty(), "it cannot take {}", self.data_type(a));
        let a = self.view(a, product.views[0].clone(), &product.domain)?;
        let b = self.view(b, product.views[1].clone(), &product.domain)?;
        let terms = self.map(Function::Multiply, &[a, b])?;
        let sums = self.reduce(terms, Reduction::Sum, &product.depth, false)?;
        self.reshape(sums, shape)
    }

    /// Surrounds A with the zeros that its view reaches, so that a kernel need not test for them.
    fn pad(&mut self, product: &mut Product, a: Value) -> Checked<Value> {
        let mut axes = Vec::new();
        for axis in std::mem::take(&mut product.padded) {
            let Coordinate { start, steps } = &mut product.views[0].0[axis];
            let reach: i64 =
                steps.iter().map(|&(along, step)| step * product.domain[along].saturating_sub(1) as i64).sum();
            if *start < 0 || *start + reach >= self.shape(a)[axis] as i64 {
                let first = std::mem::take(start);
                axes.push((
                    axis,
                    usize::try_from(reach + 1).unwrap_or(usize::MAX),
                    Box::new(move |at| at + first) as _,
                ));
            }
        }
        self.resample(a, None, axes)
    }
}

impl Product {
    /// Makes parts of the innermost axis of the depth a batch, and a last axis of the result.
    fn split_depth(&mut self, parts: usize) {
        let innermost = self.depth[self.depth.len() - 1];
        let part = self.domain.len();
        self.domain[innermost] /= parts;
        self.domain.push(parts);
        for Coordinate { steps, .. } in self.views.iter_mut().flat_map(|view| &mut view.0) {
            let along = steps.iter().find(|step| step.0 == innermost);
            steps.extend(along.map(|&(_, step)| (part, step * self.domain[innermost] as i64)));
        }
        self.order.insert(0, self.views[2].0.len());
        self.views[2].0.push(Coordinate::of(part));
    }
}

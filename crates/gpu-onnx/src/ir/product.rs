//! Sums of products: matrix products, convolutions and contractions.

use gpu_algo::strided::{Arithmetic, Codes};

use super::coded::gcd;
use super::{Builder, Coded, Coordinate, Op, Reduction, Size, Value, View};
use crate::DataType;
use crate::error::{Checked, ensure};

/// With this many results, parts of the depth do not fill a GPU's last wave enough to pay for adding them up.
const MANY_RESULTS: usize = 1 << 23;
/// The same on matrix units, beside which adding is slow.
const MANY_NARROW_RESULTS: usize = 1 << 19;

/// For each batch, row and column, the sum over a depth of A times B. These are all axes of one domain.
#[derive(Clone)]
pub(crate) struct Product {
    pub(crate) domain: Vec<Size>,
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
    /// The builder sets these two. With codes, the depth's last two axes are runs that share a scale, and their levels.
    pub(crate) arithmetic: Arithmetic,
    pub(crate) coded: Option<Box<Coded>>,
}

impl Builder {
    /// The operands have one type, or else A is `int16` and B is bytes, which then count from the middle of their
    /// range. The sums of those are `int32`.
    pub(crate) fn product(
        &mut self,
        mut product: Product,
        [mut a, mut b]: [Value; 2],
        shape: &[Size],
    ) -> Checked<Value> {
        use DataType::*;
        let types = [a, b].map(|operand| self.data_type(operand));
        let is_quantized = matches!(types, [I16, I8 | U8]);
        ensure!(types[0] == types[1] || is_quantized, "it cannot combine {} with {}", types[0], types[1]);
        let has_kernel = is_quantized || matches!(types[0], F32 | I32);
        self.drop_needless_padding(&mut product, a);
        if !has_kernel || self.target.is_some_and(|target| !target.pads_in_kernel()) {
            a = self.pad(&mut product, a)?;
        }
        if !has_kernel {
            return self.product_by_reduction(&product, [a, b], shape);
        }
        if is_quantized && self.can_pair(&product, b) {
            product.arithmetic = Arithmetic::Pairs;
        } else if types[0] != F32 {
            product.arithmetic = Arithmetic::Integers;
            a = self.cast(a, I32)?;
            b = self.cast(b, I32)?;
            b = if is_quantized && types[1] == U8 { self.subtract(b, 128)? } else { b };
        }
        if types[0] != F32 {
            return self.node(Op::Product(product), &[a, b], I32, shape);
        }

        if let Some((float, _)) = self.narrow_call {
            product.arithmetic = Arithmetic::Halves(float);
            self.store_narrow(a);
            self.store_narrow(b);
            a = self.unwidened(a);
        }
        if let Some(coded) = self.coded.get(&b).and_then(|coded| product.take_coded(coded)) {
            b = self.constant(coded);
            return self.node(Op::Product(product), &[a, b], F32, shape);
        }
        b = self.unwidened(b);
        let parts = self.parts_of_depth(&product, b);
        if parts == 1 {
            return self.node(Op::Product(product), &[a, b], F32, shape);
        }
        product.split_depth(parts);
        let partial = self.node(Op::Product(product), &[a, b], F32, &[shape, &[parts.into()]].concat())?;
        self.reduce_window(partial, Reduction::Sum, shape.len())
    }

    /// Only weights have a depth that is the same for all inputs.
    fn parts_of_depth(&self, product: &Product, b: Value) -> usize {
        let has_weights = self.constant_of(b).is_some_and(|constant| constant.data.is_fixed && constant.is_steady());
        let Some(target) = self.target.filter(|_| has_weights) else { return 1 };
        let depth: Size = product.depth.iter().map(|&axis| product.domain[axis]).product();
        let parts = target.parts_of_depth(depth.pin() as usize);
        let is_even = product.depth.last().is_some_and(|&axis| product.domain[axis] % (4 * parts) == 0);
        // A sealed model has to have the same kernels at all sizes.
        let has_many_results = || {
            let results: Size =
                product.rows.iter().chain([&product.column]).map(|&axis| product.domain[axis]).product();
            results >= if self.narrow_call.is_some() { MANY_NARROW_RESULTS } else { MANY_RESULTS }
        };
        if parts > 1 && is_even && (self.is_sealed || !has_many_results()) { parts } else { 1 }
    }

    /// Spares a kernel the test of the axes that its view cannot leave, as with a filter of one tap.
    fn drop_needless_padding(&self, product: &mut Product, a: Value) {
        let Product { padded, views, domain, .. } = product;
        padded.retain(|&axis| {
            let Coordinate { start, steps } = &views[0].0[axis];
            let reach: Size = steps.iter().map(|&(along, step)| step * (domain[along] - 1)).sum();
            !(start.is(0) && reach < self.shape(a)[axis])
        });
    }

    /// Whether B is weights, and the depth's innermost axis is pairs of A's elements along one of its own axes.
    fn can_pair(&self, product: &Product, b: Value) -> bool {
        let has_weights = self.constant_of(b).is_some_and(|constant| constant.is_steady());
        has_weights && product.paired_axis().is_some()
    }

    fn product_by_reduction(&mut self, product: &Product, [a, b]: [Value; 2], shape: &[Size]) -> Checked<Value> {
        let a = self.view(a, product.views[0].clone(), &product.domain)?;
        let b = self.view(b, product.views[1].clone(), &product.domain)?;
        let terms = self.multiply(a, b)?;
        let mut depth = product.depth.clone();
        depth.sort_unstable();
        let sums = self.reduce(terms, Reduction::Sum, &depth, true)?;
        // Each axis of the result is some of the domain's, the outermost first.
        let mut order = product.views[2].axes_along(&Vec::from_iter(0..shape.len()));
        let others = Vec::from_iter((0..product.domain.len()).filter(|axis| !order.contains(axis)));
        order.extend(others);
        let sums = self.transpose(sums, &order)?;
        self.reshape(sums, shape)
    }

    /// Surrounds A with the zeros that its view reaches, so that a kernel need not test for them.
    fn pad(&mut self, product: &mut Product, a: Value) -> Checked<Value> {
        let mut axes = Vec::new();
        for axis in std::mem::take(&mut product.padded) {
            let Coordinate { start, steps } = &mut product.views[0].0[axis];
            let reach: Size = steps.iter().map(|&(along, step)| step * (product.domain[along] - 1)).sum();
            let len = (reach + 1).max(0);
            axes.push((axis, self.count_from(std::mem::take(start), len)?));
        }
        self.resample(a, None, &axes)
    }
}

impl Product {
    /// With A and B in row-major order, and no padding.
    pub(crate) fn new(domain: Vec<Size>, views: [View; 3], rows: Vec<usize>, column: usize, depth: Vec<usize>) -> Self {
        let order = (0..views[2].0.len()).collect();
        let arithmetic = Arithmetic::Floats;
        Self {
            domain,
            views,
            order,
            rows,
            column,
            depth,
            padded: Vec::new(),
            is_convolution: false,
            arithmetic,
            coded: None,
        }
    }

    /// The axis of A that the depth's innermost moves along, if it does so by ones, and all else moves by twos.
    pub(crate) fn paired_axis(&self) -> Option<usize> {
        let &innermost = self.depth.last().filter(|&&axis| self.domain[axis] % 2 == 0)?;
        let mut moved =
            (0..self.views[0].0.len()).filter(|&axis| self.views[0].axes_along(&[axis]).contains(&innermost));
        let axis = moved.next().filter(|axis| moved.next().is_none() && !self.padded.contains(axis))?;
        let Coordinate { start, steps } = &self.views[0].0[axis];
        let suits = |&(along, step): &(usize, Size)| if along == innermost { step == 1 } else { step % 2 == 0 };
        (*start == 0 && steps.iter().all(suits)).then_some(axis)
    }

    /// Makes the depth's innermost axis two, of which it stays the inner. Returns the new one.
    fn split_innermost(&mut self, outer: Size) -> usize {
        let innermost = self.depth[self.depth.len() - 1];
        let new = self.domain.len();
        self.domain[innermost] = self.domain[innermost] / outer;
        self.domain.push(outer);
        for Coordinate { steps, .. } in self.views.iter_mut().flat_map(|view| &mut view.0) {
            let along = steps.iter().find(|step| step.0 == innermost);
            steps.extend(along.map(|&(_, step)| (new, step * self.domain[innermost])));
        }
        new
    }

    /// Makes parts of the innermost axis of the depth a batch, and a last axis of the result.
    fn split_depth(&mut self, parts: usize) {
        let part = self.split_innermost(parts.into());
        self.order.insert(0, self.views[2].0.len());
        self.views[2].0.push(Coordinate::of(part));
    }

    /// Reads B as codes, and returns those, if the scales stay the same for long enough runs of the depth.
    fn take_coded(&mut self, coded: &Coded) -> Option<super::Constant> {
        let &innermost = self.depth.last()?;
        let over_domain = coded.viewed(&self.views[1], &self.domain);
        let is_shared = |blocked: &super::Blocked| blocked.first.layout.strides[innermost].is(0);
        let along = &over_domain.along;
        let stays = |axis: usize| along.strides[axis].is(0);
        let is_blocked_along_depth =
            along.offset.is(0) && (0..self.domain.len()).all(|axis| axis == innermost || stays(axis));
        let levels = self.domain[innermost].pin() as usize;
        let run = gcd(levels, coded.block);
        let is_suitable = is_blocked_along_depth
            && along.strides[innermost].is(usize::from(coded.block > 0))
            && [&over_domain.scales].into_iter().chain(&over_domain.zeros).all(is_shared)
            && levels > 0
            && run.is_multiple_of(Codes::RUN_UNIT);
        if !is_suitable {
            return None;
        }
        let runs = self.split_innermost((levels / run).into());
        self.depth.insert(self.depth.len() - 1, runs);
        self.coded = Some(Box::new(coded.clone()));
        Some(coded.codes.clone())
    }
}

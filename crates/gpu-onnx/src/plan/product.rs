//! Plans a product: which operands it copies or packs first.

use gpu_algo::strided::{self, Arithmetic, Codes, Operand, Panels, Strides, Target};

use super::fuse::Expression;
use super::job::Job;
use super::packing::{Format, Packing, Source, middle};
use super::weights::{Shared, Weights};
use super::{Placed, Planner};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Blocked, Coded, Constant, Layout, Op, Product, Size, Value, View};
use crate::tensor::{MAX_LEN, fixed, pinned};

/// A table of at least this many elements is read from its packed copy, if a product has one.
const LEAST_SHARED: usize = 1 << 16;

/// A product's A, as its kernel takes it.
struct Rows {
    operand: Operand,
    shape: Vec<Size>,
    view: View,
}

/// A matrix whose rows are the columns of packed panels.
pub(super) struct PackedTable {
    pub(super) storage: usize,
    pub(super) width: usize,
    pub(super) panels: usize,
}

fn batches_of(product: &Product) -> Vec<usize> {
    let Product { domain, rows, column, depth, .. } = product;
    (0..domain.len()).filter(|axis| !rows.contains(axis) && axis != column && !depth.contains(axis)).collect()
}

impl Planner<'_> {
    pub(super) fn product(
        &mut self,
        [anchor, root]: [Value; 2],
        product: &Product,
        after: &Expression,
        out: &Placed,
    ) -> Checked<()> {
        let Product { views, rows, column, depth, padded, arithmetic, .. } = product;
        let inputs = &self.nodes[anchor].inputs;
        let mut domain = product.domain.clone();
        // Only pairs ask, since the plan then requires the depth to stay odd or even.
        let paired_axis = if *arithmetic == Arithmetic::Pairs { product.paired_axis() } else { None };
        let a = match paired_axis {
            Some(axis) => self.paired_rows(inputs[0], product, axis, &mut domain)?,
            None => {
                let placed = self.placed(inputs[0]);
                Rows {
                    operand: self.operand(placed),
                    shape: self.nodes[inputs[0]].shape.clone(),
                    view: views[0].clone(),
                }
            }
        };
        let product = strided::Product {
            a: a.operand,
            a_shape: &a.shape,
            a_view: &a.view,
            padded,
            b: self.panels(inputs[1], product)?,
            batches: &batches_of(product),
            rows,
            column: *column,
            depth,
            arithmetic: *arithmetic,
        };
        let out = out.viewed(&views[2], domain.len());
        let mut job = Job::new(self, domain, out);
        let finish = job.stored(root, after, &views[2])?;
        job.finish(|operation| operation.product(product, finish))
    }

    /// A as words that each hold two elements along `axis`. The depth of the domain then counts those.
    fn paired_rows(&mut self, value: Value, product: &Product, axis: usize, domain: &mut [Size]) -> Checked<Rows> {
        let mut shape = self.nodes[value].shape.clone();
        let mut order = self.order(value);
        order.sort_by_key(|&other| other == axis);
        let halved = |size: Size| size.exact_quotient(2.into());
        let wanted = Layout::dense(&shape, &order);
        let is_wanted = |layout: &Layout| {
            let agrees = |other: usize| shape[other].is(1) || layout.strides[other].is(wanted.strides[other]);
            halved(layout.offset).is_some() && (0..shape.len()).all(agrees)
        };
        let placed = self.copy_unless(value, &order, is_wanted)?;
        ensure!(shape[axis] % 2 == 0, "an odd number of elements cannot be paired");
        shape[axis] = shape[axis] / 2;
        let layout = Layout { offset: placed.layout.offset / 2, ..Layout::dense(&shape, &order) };
        let whole = self.operand(placed);

        let innermost = product.depth[product.depth.len() - 1];
        domain[innermost] = domain[innermost] / 2;
        let mut view = product.views[0].clone();
        for (_, step) in view.0[axis].steps.iter_mut().filter(|(along, _)| *along != innermost) {
            *step = *step / 2;
        }
        Ok(Rows { operand: Operand { element: DataType::I32, len: whole.len / 2, layout, ..whole }, shape, view })
    }

    /// B over the domain. Weights are packed, and on a CPU any other is copied unless its columns are adjacent.
    fn panels(&mut self, value: Value, product: &Product) -> Checked<Panels> {
        let Product { domain, views: [_, view, _], column, .. } = product;
        let placed = match &self.nodes[value].op {
            Op::Constant(constant) if constant.is_steady() => return self.pack(constant, product),
            _ if self.target == Target::Host => {
                let mut order = self.order(value);
                order.sort_by_key(|&axis| view.axes_along(&[axis]).contains(column));
                let is_adjacent =
                    |layout: &Layout| domain[*column].is(1) || layout.viewed(view, domain.len()).strides[*column].is(1);
                self.copy_unless(value, &order, is_adjacent)?
            }
            _ => self.placed(value),
        };
        Ok(Panels { operand: self.operand(placed.viewed(view, domain.len())), packed_stride: None, codes: None })
    }

    fn pack(&mut self, constant: &Constant, product: &Product) -> Checked<Panels> {
        let (packing, axes) = self.packing(constant, product)?;
        let codes = if let Format::Coded { codes, .. } = packing.format { Some(codes) } else { None };
        let mut packed = Layout::row_major(&fixed(&packing.shape())).strides;
        let mut strides = vec![Size::ZERO; product.domain.len()];
        let stride = packed.remove(packing.batches.len());
        for (axis, stride) in axes.into_iter().zip(packed) {
            strides[axis] = stride;
        }
        let storage = self.upload(Weights::packed(packing));
        let operand = self.operand(Placed { storage, layout: Layout { offset: Size::ZERO, strides } });
        Ok(Panels { operand, packed_stride: Some(stride), codes })
    }

    /// Also returns the axes of the domain that the packing has.
    fn packing(&self, constant: &Constant, product: &Product) -> Checked<(Packing, Vec<usize>)> {
        let Product { domain, views: [_, view, _], column, depth, .. } = product;
        let over_domain = |layout: &Layout| layout.viewed(view, domain.len());
        let coded = product.coded.as_deref();
        let parameters = coded.into_iter().flat_map(|coded| [&coded.scales].into_iter().chain(&coded.zeros));
        let layouts = Vec::from_iter(
            [constant]
                .into_iter()
                .chain(parameters.map(|blocked| &blocked.first))
                .map(|constant| over_domain(&constant.layout)),
        );
        let moves = |axis: &usize| !domain[*axis].is(1) && layouts.iter().any(|layout| !layout.strides[*axis].is(0));
        let own = Vec::from_iter(batches_of(product).into_iter().filter(moves));
        let sizes = |axes: &[usize]| pinned(&Vec::from_iter(axes.iter().map(|&axis| domain[axis])));
        let axes = [&own[..], depth, &[*column]].concat();

        let source = |constant: &Constant| {
            let layout = over_domain(&constant.layout);
            let steps = axes.iter().map(|&axis| layout.strides[axis].pin()).collect();
            Source { data: Shared(constant.data.clone()), strides: Strides { offset: layout.offset.pin(), steps } }
        };
        let format = match coded {
            Some(coded) => coded_format(coded, &sizes(depth), source),
            None if product.arithmetic == Arithmetic::Pairs => Format::Pairs,
            None => Format::Plain,
        };
        let columns = domain[*column].pin() as usize;
        let width = columns.next_multiple_of(4).clamp(4, self.target.panel_width());
        let packing =
            Packing { batches: sizes(&own), depth: sizes(depth), columns, width, source: source(constant), format };
        ensure!(packing.source.strides.fits(&sizes(&axes), constant.data.len), "a product would leave its weights");
        let len = packing.shape().into_iter().fold(1, usize::saturating_mul);
        ensure!(len <= MAX_LEN, "its weights are over {MAX_LEN} elements");
        Ok((packing, axes))
    }

    /// The packed copy of a large table of rows, if a product multiplies by its transpose. A language model does that
    /// with its embeddings, which would else be on the device twice.
    pub(super) fn packed_table(&mut self, value: Value) -> Option<PackedTable> {
        let Op::Constant(table) = &self.nodes[value].op else { return None };
        if table.data.len < LEAST_SHARED || !table.is_steady() {
            return None;
        }
        let &[rows, row_len] = &pinned(&table.shape)[..] else { return None };
        let Strides { offset, steps } = table.layout.pin();
        let source =
            Source { data: Shared(table.data.clone()), strides: Strides { offset, steps: vec![steps[1], steps[0]] } };
        let packing = self.nodes.iter().find_map(|node| {
            let Op::Product(product) = &node.op else { return None };
            let Op::Constant(weights) = &self.nodes[node.inputs[1]].op else { return None };
            let is_candidate = weights.is_steady() && Shared(weights.data.clone()) == source.data;
            let (packing, _) = is_candidate.then(|| self.packing(weights, product).ok())??;
            let is_same = packing.source == source && packing.depth == [row_len] && packing.columns == rows;
            (is_same && packing.format == Format::Plain).then_some(packing)
        })?;
        let width = packing.width;
        Some(PackedTable { storage: self.upload(Weights::packed(packing)), width, panels: rows.div_ceil(width) })
    }
}

/// `depth` ends with the runs and their levels.
fn coded_format(coded: &Coded, depth: &[usize], source: impl Fn(&Constant) -> Source) -> Format {
    let blocked = |blocked: &Blocked| {
        let mut source = source(&blocked.first);
        let runs_axis = source.strides.steps.len() - 3;
        source.strides.steps[runs_axis] = blocked.step.pin();
        source
    };
    // Zeros that are all in the middle of the range need not be stored.
    let middle = middle(&coded.codes.data);
    let is_needed = |zeros: &&Blocked| {
        (0..zeros.first.data.len).any(|index| zeros.first.data.get(index).float() != f64::from(middle))
    };
    let zeros = coded.zeros.as_ref().filter(is_needed).map(blocked);
    let codes = Codes { bits: if coded.codes.data.is_nibbles { 4 } else { 8 }, has_zeros: zeros.is_some() };
    let runs_in_block = (coded.block / depth[depth.len() - 1]).max(1);
    Format::Coded { codes, scales: blocked(&coded.scales), zeros, runs_in_block }
}

//! Plans a product: which operands it copies or packs first.

use gpu_algo::strided::{self, Panels, Target};

use super::fuse::Expression;
use super::job::Job;
use super::weights::{Packing, Weights};
use super::{Placed, Planner};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Constant, Layout, Op, Product, Value};
use crate::tensor::MAX_LEN;

impl Planner<'_> {
    pub(super) fn product(
        &mut self,
        [anchor, root]: [Value; 2],
        product: &Product,
        after: &Expression,
        out: &Placed,
    ) -> Checked<()> {
        let Product { domain, views, rows, column, depth, padded, .. } = product;
        let inputs = &self.nodes[anchor].inputs;
        let rank = domain.len();
        let batches: Vec<_> =
            (0..rank).filter(|axis| !rows.contains(axis) && axis != column && !depth.contains(axis)).collect();
        let a = self.placed(inputs[0]);
        let product = strided::Product {
            a: self.operand(a),
            a_shape: &self.nodes[inputs[0]].shape,
            a_view: &views[0],
            padded,
            b: self.panels(inputs[1], product, &batches)?,
            batches: &batches,
            rows,
            column: *column,
            depth,
            compute: DataType::F32,
            accumulator: DataType::F32,
        };
        let mut job = Job::new(self, domain.clone(), out.viewed(&views[2], rank))?;
        let finish = job.term(root, after, &views[2])?;
        job.finish(|operation| operation.product(product, finish))
    }

    /// B over the domain. Weights are packed, and on a CPU any other is copied unless its columns are adjacent.
    fn panels(&mut self, value: Value, product: &Product, batches: &[usize]) -> Checked<Panels> {
        let Product { domain, views: [_, view, _], column, .. } = product;
        let placed = match &self.nodes[value].op {
            Op::Constant(constant) => return self.pack(constant, product, batches),
            _ if self.target == Target::Host => {
                let mut order = self.order(value);
                order.sort_by_key(|&axis| view.axes_along(&[axis]).contains(column));
                let is_adjacent =
                    |layout: &Layout| domain[*column] < 2 || layout.viewed(view, domain.len()).strides[*column] == 1;
                self.copy_unless(value, &order, is_adjacent)?
            }
            _ => self.placed(value),
        };
        Ok(Panels { operand: self.operand(placed.viewed(view, domain.len())), packed_stride: None })
    }

    fn pack(&mut self, constant: &Constant, product: &Product, batches: &[usize]) -> Checked<Panels> {
        let Product { domain, views: [_, view, _], column, depth, .. } = product;
        let source = constant.layout.viewed(view, domain.len());
        let own: Vec<_> =
            batches.iter().copied().filter(|&axis| domain[axis] > 1 && source.strides[axis] != 0).collect();
        let sizes = |axes: &[usize]| Vec::from_iter(axes.iter().map(|&axis| domain[axis]));
        // An empty batch has no weights to read.
        let is_empty = batches.iter().any(|&axis| domain[axis] == 0);
        let axes = [&own[..], depth, &[*column]].concat();
        let packing = Packing {
            batches: sizes(&own),
            depth: sizes(depth),
            columns: if is_empty { 0 } else { domain[*column] },
            source: Layout { offset: source.offset, strides: axes.iter().map(|&axis| source.strides[axis]).collect() },
            width: domain[*column].next_multiple_of(4).clamp(4, self.target.panel_width()),
        };
        ensure!(
            is_empty || packing.source.fits(&sizes(&axes), constant.data.tensor.len()),
            "a product would leave its weights"
        );
        let shape = packing.shape();
        ensure!(
            shape.iter().copied().fold(1, usize::saturating_mul) <= MAX_LEN,
            "its weights are over {MAX_LEN} elements"
        );

        let mut packed = Layout::row_major(&shape).strides;
        let mut strides = vec![0; domain.len()];
        let stride = packed.remove(own.len());
        for (axis, stride) in axes.into_iter().zip(packed) {
            strides[axis] = stride;
        }
        let storage = self.upload(Weights::packed(&constant.data, packing));
        let operand = self.operand(Placed { storage, layout: Layout { offset: 0, strides } });
        Ok(Panels { operand, packed_stride: Some(stride) })
    }
}

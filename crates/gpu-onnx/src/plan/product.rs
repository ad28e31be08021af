//! Plans a product: which operands it copies or packs first, and how its blocks load them.

use super::fuse::Expression;
use super::job::Job;
use super::space::Space;
use super::tuning::Block;
use super::weights::{Packing, Weights};
use super::{Placed, Planner, kernel};
use crate::error::{Checked, ensure};
use crate::ir::{Constant, Layout, Op, Product, Value};
use crate::tensor::MAX_LEN;

/// As in `product.cuh`.
const A: usize = 1;
const B: usize = 2;
const FIRST_BOUND: usize = 3;

/// B over the domain.
struct Panels {
    placed: Placed,
    /// The distance from one block's columns to the next's.
    stride: i64,
    /// Whether it has columns past the last, up to a whole quad.
    is_padded: bool,
}

impl Planner<'_> {
    pub(super) fn product(
        &mut self,
        [anchor, root]: [Value; 2],
        product: &Product,
        after: &Expression,
        out: &Placed,
    ) -> Checked<()> {
        let Product { domain, views, rows, column, depth, padded, .. } = product;
        let (tuning, inputs, rank) = (self.tuning, &self.nodes[anchor].inputs, domain.len());
        let batches: Vec<_> =
            (0..rank).filter(|axis| !rows.contains(axis) && axis != column && !depth.contains(axis)).collect();
        let (a, a_shape) = (self.placed(inputs[0]), &self.nodes[inputs[0]].shape);
        let b = self.panels(inputs[1], product, &batches)?;

        // The kernel tests the padded coordinates, so A is safe if the others stay inside it.
        let stays = |axis: usize| padded.contains(&axis) || views[0].0[axis].layout(rank).fits(domain, a_shape[axis]);
        let is_safe = a.layout.fits(a_shape, self.storages[a.storage].len) && (0..a_shape.len()).all(stays);
        ensure!(is_safe, "a product would leave its operand");
        let mut job = Job::new(self, domain.clone(), out.viewed(&views[2], rank))?;
        job.unchecked_operand(a.viewed(&views[0], rank));
        job.unchecked_operand(b.placed.clone());
        job.layouts.extend(padded.iter().map(|&axis| views[0].0[axis].layout(rank)));
        job.after(root, after, &views[2])?;

        let (spaces, len) = ([job.space(&batches), job.space(rows), job.space(depth)], domain[*column]);
        let strides = job.layouts.iter().map(|layout| layout.strides[*column] as u32);
        let columns = [len as u32].into_iter().chain(strides).chain([b.stride as u32]).collect();
        let blocks = spaces[0].len() * spaces[1].len().div_ceil(tuning.tile[0]) * len.div_ceil(tuning.tile[1]);
        if tuning.is_host {
            job.define("PANEL_ROWS", tuning.tile[0]);
            return job.finish(
                kernel::PANELS,
                &spaces,
                vec![columns],
                Block { lanes: tuning.tile[1], slices: 1, items: 1 },
                blocks,
            );
        }

        let is_aligned = |operand: usize, skipped: usize| {
            let strides = spaces[2]
                .strides(operand)
                .skip(skipped)
                .chain(spaces[..2].iter().flat_map(|space| space.strides(operand)));
            strides.chain([job.layouts[operand].offset]).all(|distance| distance % 4 == 0)
        };
        let is_a_aligned = has_whole_quads(&spaces[2], padded.len()) && is_aligned(A, 1);
        let is_b_aligned = job.layouts[B].strides[*column] == 1 && (b.is_padded || len % 4 == 0) && is_aligned(B, 0);
        let bounds = padded.iter().map(|&axis| a_shape[axis] as u32);
        let access = [is_a_aligned.into(), is_b_aligned.into()].into_iter().chain(bounds).chain([0]).collect();
        job.define("BOUNDS", padded.len());
        job.define("WARPS_RUN_FREE", tuning.warps_run_free);
        job.finish(
            kernel::TILES,
            &spaces,
            vec![columns, access],
            Block { lanes: 32, slices: tuning.warps, items: 1 },
            blocks,
        )
    }

    fn panels(&mut self, value: Value, product: &Product, batches: &[usize]) -> Checked<Panels> {
        let (Product { domain, views: [_, view, _], column, .. }, width) = (product, self.tuning.tile[1]);
        let placed = match &self.nodes[value].op {
            Op::Constant(constant) => return self.pack(constant, product, batches),
            _ if self.tuning.is_host => {
                let mut order = self.order(value);
                order.sort_by_key(|&axis| view.axes_along(&[axis]).contains(column));
                let is_adjacent =
                    |layout: &Layout| domain[*column] < 2 || layout.viewed(view, domain.len()).strides[*column] == 1;
                self.copy_unless(value, &order, is_adjacent)?
            }
            _ => self.placed(value),
        };
        let placed = placed.viewed(view, domain.len());
        ensure!(placed.layout.fits(domain, self.storages[placed.storage].len), "a product would leave its operand");
        Ok(Panels { stride: placed.layout.strides[*column].wrapping_mul(width as i64), placed, is_padded: false })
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
            width: domain[*column].next_multiple_of(4).clamp(4, self.tuning.tile[1]),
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

        let (mut packed, mut strides) = (Layout::row_major(&shape).strides, vec![0; domain.len()]);
        let stride = packed.remove(own.len());
        axes.into_iter().zip(packed).for_each(|(axis, stride)| strides[axis] = stride);
        let storage = self.upload(Weights::packed(&constant.data, packing));
        Ok(Panels { placed: Placed { storage, layout: Layout { offset: 0, strides } }, stride, is_padded: true })
    }
}

/// Whether A's runs are adjacent quads, each wholly inside or outside its bounds.
fn has_whole_quads(depth: &Space, bounds: usize) -> bool {
    let (run, strides) = &depth.axes[0];
    run % 4 == 0 && strides[A] == 1 && strides[FIRST_BOUND..][..bounds].iter().all(|&stride| stride == 0)
}

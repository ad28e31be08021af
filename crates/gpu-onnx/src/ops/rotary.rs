//! Rotary position embedding: each pair of a head's elements is turned by an angle that depends on the position.

use super::attention::{join_heads, split_heads};
use super::gather::slices;
use super::{Attributes, Hosting, Operator, fitted, shape_of};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Fault, Size, Value};

#[derive(Clone, Copy)]
pub(super) struct Rotary {
    /// Whether a pair is two neighbours, and not one element from each half.
    pub(super) is_interleaved: bool,
    /// The first elements of a head that are turned. With none given, all are.
    pub(super) width: Option<usize>,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    (op_type == "RotaryEmbedding").then(|| {
        let rotary = Rotary::new(attributes);
        let heads = attributes.integer("num_heads").unwrap_or(0);
        let operator = Operator::new(3..=4, move |b, x| {
            let tables = [x[1], x[2]];
            let angles = x.get(3).map_or(Ok(tables), |positions| look_up(b, tables, positions))?;
            rotary.turn_any(b, x[0], heads.into(), angles)
        });
        operator.hosted(Hosting::Never).widened()
    })
}

/// The cosines and the sines at some positions.
pub(super) fn look_up(b: &mut Builder, tables: [Value; 2], positions: Value) -> Checked<[Value; 2]> {
    let [size, _] = shape_of(b, tables[0], "cos_cache")?;
    let is_right = b.greater(positions, -1)?;
    let positions = b.checked(positions, is_right, Fault::Index { size })?;
    let [cosines, sines] = tables.map(|table| {
        let rows = slices(b, b.unwidened(table), positions, 0)?;
        b.widen(rows)
    });
    Ok([cosines?, sines?])
}

impl Rotary {
    pub(super) fn new(attributes: &mut Attributes) -> Self {
        let width = attributes.integer("rotary_embedding_dim").filter(|&width| width != 0);
        Self {
            is_interleaved: attributes.flag("interleaved", false),
            width: width.map(|width| width.unsigned_abs() as usize),
        }
    }

    /// As [`Rotary::turn`], also for batch by position by all `heads`' elements.
    pub(super) fn turn_any(self, b: &mut Builder, x: Value, heads: Size, angles: [Value; 2]) -> Checked<Value> {
        if b.rank(x) != 3 {
            return self.turn(b, x, angles);
        }
        let turned = split_heads(b, x, heads).and_then(|x| self.turn(b, x, angles))?;
        join_heads(b, turned)
    }

    /// `x` is batch by head by position by element. The cosines and the sines are batch by position by pair.
    pub(super) fn turn(self, b: &mut Builder, x: Value, angles: [Value; 2]) -> Checked<Value> {
        let [batch, _, positions, head_width] = shape_of(b, x, "its input")?;
        let width = self.width.map_or(head_width, Size::from);
        let pairs = width / 2;
        ensure!(width <= head_width && width % 2 == 0, "{width} of a head's {head_width} elements cannot be turned");
        let (outer, inner, side) = if self.is_interleaved { (pairs, 2.into(), 4) } else { (2.into(), pairs, 3) };
        let [cosines, sines] = angles.map(|table| {
            let [_, _, columns] = shape_of(b, table, "a table of angles")?;
            let used = b.slice(table, 2, 0, pairs.min(columns))?;
            ensure!(columns >= pairs, "a table has {columns} angles for {pairs} pairs");
            b.spread(fitted(b, used, &[batch, positions, pairs])?, &[0, 2, 7 - side], 5)
        });

        let own = b.slice(x, 3, 0, width).and_then(|part| b.split_axis(part, 3, outer, inner))?;
        let partners = b.reverse(own, side)?;
        let signs = b.table(DataType::I32, &[2.into()], [-1, 1]).and_then(|signs| b.cast(signs, b.data_type(x)))?;
        let signs = b.spread(signs, &[side], 5)?;
        let across = b.multiply(partners, signs).and_then(|signed| b.multiply(signed, sines?))?;
        let turned = b.linear(own, cosines?, across).and_then(|turned| b.merge_axes(turned, 3))?;
        if width == head_width {
            return Ok(turned);
        }
        let rest = b.slice(x, 3, width, head_width - width)?;
        b.concat(&[turned, rest], 3)
    }
}

//! The attentions of encoders: Attention, which projects its input too, and MultiHeadAttention.

use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Scoring, Size, Undefined, Value};
use crate::ops::attention::{
    appended, attend, join_heads, key_positions, restrict, scale_for, split_heads, within_reach,
};
use crate::ops::matrix::multiply;
use crate::ops::pieces::split;
use crate::ops::{Arguments, Attributes, Operator, shape_of, shaped};

struct Settings {
    heads: Size,
    scale: Option<f32>,
    /// What is added to the score of a key that is padding.
    filter: f32,
    is_causal: bool,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    if !matches!(op_type, "Attention" | "MultiHeadAttention") {
        return None;
    }
    let settings = Settings {
        heads: attributes.required("num_heads", Attributes::count).into(),
        scale: attributes.float("scale").filter(|&scale| scale != 0.0),
        filter: attributes.float("mask_filter_value").unwrap_or(-10000.0),
        is_causal: attributes.flag("unidirectional", false),
    };
    if op_type == "MultiHeadAttention" {
        attributes.refuse_inputs(&[8, 9]);
        return Some(Operator::with_outputs(1..=10, 3, move |b, x| settings.of_projections(b, x)));
    }
    attributes.only("do_rotary", &[0]);
    attributes.only("past_present_share_buffer", &[0]);
    attributes.refuse_inputs(&[6]);
    let widths =
        attributes.integers("qkv_hidden_sizes").map(|widths| Vec::from_iter(widths.into_iter().map(Size::from)));
    Some(Operator::with_outputs(2..=7, 2, move |b, x| settings.of_input(b, x, widths.clone())).widened())
}

impl Settings {
    fn of_input(&self, b: &mut Builder, x: &Arguments, widths: Option<Vec<Size>>) -> Checked<Vec<Value>> {
        shape_of::<3>(b, x[0], "input")?;
        shape_of::<2>(b, x[1], "weights")?;
        let projected = multiply(b, x[0], x[1]).and_then(|product| b.biased(product, x.get(2)))?;
        let parts = split(b, projected, 2, widths, 3)?;
        let mut heads = parts.into_iter().map(|part| split_heads(b, part, self.heads)).collect::<Checked<Vec<_>>>()?;
        if let Some(past) = x.get(4) {
            ensure!(b.shape(past).first().is_some_and(|&sides| sides == 2), "past has the shape {:?}", b.shape(past));
            for side in 0..2 {
                let own = b.at(past, 0, side)?;
                heads[1 + side] = appended(b, Some(own), heads[1 + side])?;
            }
        }
        let mut results = vec![self.attend(b, [heads[0], heads[1], heads[2]], x.get(3), x.get(5))?];
        if b.shape(heads[1]) == b.shape(heads[2]) {
            let sides = [b.unsqueeze(heads[1], 0)?, b.unsqueeze(heads[2], 0)?];
            results.push(b.concat(&sides, 0)?);
        }
        Ok(results)
    }

    fn of_projections(&self, b: &mut Builder, x: &Arguments) -> Checked<Vec<Value>> {
        let data_type = b.data_type(x[0]);
        ensure!(x.get(1).is_some() && x.get(2).is_some(), "packed queries, keys and values are not supported");
        let mut heads = Vec::new();
        let mut bias_start = Size::ZERO;
        for index in 0..3 {
            let mut projection = x.required(index)?;
            // Keys and values that are heads already have their bias too.
            let (width, is_split) = match *b.shape(projection) {
                [_, heads, _, width] if index > 0 => (heads * width, true),
                _ => (shape_of::<3>(b, projection, "a projection")?[2], false),
            };
            if let Some(bias) = x.get(3).filter(|_| !is_split) {
                ensure!(
                    b.rank(bias) == 1 && b.len(bias) >= bias_start + width,
                    "bias has the shape {:?}",
                    b.shape(bias)
                );
                let own = b.slice(bias, 0, bias_start, width).and_then(|own| b.widen(own))?;
                let biased = b.widen(projection).and_then(|wide| b.add(wide, own))?;
                projection = b.narrow(biased, data_type)?;
            }
            bias_start += width;
            heads.push(if is_split { projection } else { split_heads(b, projection, self.heads)? });
        }
        let queries = b.widen(heads[0])?;
        let keys = appended(b, x.get(6), heads[1])?;
        let values = appended(b, x.get(7), heads[2])?;
        let result = self.attend(b, [queries, keys, values], x.get(4), x.get(5))?;
        Ok(vec![b.narrow(result, data_type)?, keys, values])
    }

    fn attend(&self, b: &mut Builder, heads: [Value; 3], mask: Option<Value>, bias: Option<Value>) -> Checked<Value> {
        let [batch, _, positions, width] = shape_of(b, heads[0], "the queries")?;
        let [_, _, keys, _] = shape_of(b, heads[1], "the keys")?;
        let mut bias = bias.map(|bias| b.widen(bias)).transpose()?;
        if let Some(mask) = mask {
            let is_real = real_keys(b, mask, batch, keys)?;
            let zero = b.scalar(heads[0], 0)?;
            let filtered = b.select(is_real, zero, self.filter)?;
            bias = Some(b.biased(filtered, bias)?);
        }
        let first = b.table(DataType::I64, &[], [keys - positions])?;
        if let Some(is_seen) = within_reach(b, first, [positions, keys], [None, self.is_causal.then_some(0)])? {
            bias = Some(restrict(b, bias, is_seen, heads[0])?);
        }
        let scoring = Scoring { scale: scale_for(self.scale, width), cap: None, undefined: Undefined::Nan };
        let attended = attend(b, heads, bias, scoring)?;
        join_heads(b, attended.result)
    }
}

/// Whether each key is no padding. A mask has each sequence's length, or its end and then its start, or flags.
fn real_keys(b: &mut Builder, mask: Value, batch: Size, keys: Size) -> Checked<Value> {
    let mask = b.cast(mask, DataType::I64)?;
    let axes: &[usize] = match *b.shape(mask) {
        [len] if len == batch || len == batch * 2 => {
            let positions = key_positions(b, keys)?;
            let ends = b.slice(mask, 0, 0, batch).and_then(|ends| b.spread(ends, &[0], 4))?;
            let starts = b.window(mask, 0, [batch, batch], None).and_then(|starts| b.spread(starts, &[0], 4))?;
            let is_before_end = b.less(positions, ends)?;
            return b.less_equal(starts, positions).and_then(|has_started| b.and(has_started, is_before_end));
        }
        [_, _] => shaped(b, mask, &[batch, keys], "the mask").map(|_| &[0, 3])?,
        [_, _, _] => &[0, 2, 3],
        _ => return Err(format!("a mask of shape {:?} is not supported", b.shape(mask))),
    };
    b.spread(mask, axes, 4).and_then(|flags| b.greater(flags, 0))
}

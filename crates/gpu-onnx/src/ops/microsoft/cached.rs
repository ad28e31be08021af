//! The attention of decoders, GroupQueryAttention, and RotaryEmbedding.

use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Scoring, Size, Undefined, Value};
use crate::ops::attention::{
    appended, attend, join_heads, key_positions, restrict, scale_for, split_heads, within_reach,
};
use crate::ops::pieces::split;
use crate::ops::rotary::{Rotary, look_up};
use crate::ops::scatter::write_at;
use crate::ops::{Arguments, Attributes, Operator, shape_of};

struct Grouped {
    /// Of the queries, and of the keys and values.
    heads: [Size; 2],
    scale: Option<f32>,
    cap: Option<f32>,
    /// How many keys a query sees, with its own.
    window: Option<i64>,
    /// If it turns its queries and keys, whether their pairs are interleaved.
    rotation: Option<bool>,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(match op_type {
        "RotaryEmbedding" => {
            let rotary = Rotary::new(attributes);
            let heads = attributes.integer("num_heads").unwrap_or(0);
            attributes.only("is_packed_batching", &[0]);
            // onnxruntime reads it and does not use it.
            attributes.ignore(&["scale"]);
            Operator::new(4..=4, move |b, x| turn(b, x, rotary, heads.into())).widened()
        }
        "GroupQueryAttention" => {
            let is_interleaved = attributes.flag("rotary_interleaved", false);
            let grouped = Grouped {
                heads: ["num_heads", "kv_num_heads"].map(|name| attributes.required(name, Attributes::count).into()),
                scale: attributes.float("scale").filter(|&scale| scale != 0.0),
                cap: attributes.float("softcap").filter(|&cap| cap > 0.0),
                window: attributes.integer("local_window_size").filter(|&size| size > 0),
                rotation: attributes.flag("do_rotary", false).then_some(is_interleaved),
            };
            attributes.only("smooth_softmax", &[-1, 0]);
            attributes.only("qk_output", &[0]);
            attributes.only("causal", &[1]);
            attributes.refuse_inputs(&[11, 12, 13, 14, 15, 16]);
            Operator::with_outputs(1..=17, 3, move |b, x| grouped.lower(b, x)).reading(&[5, 6])
        }
        _ => return None,
    })
}

fn turn(b: &mut Builder, x: &Arguments, rotary: Rotary, heads: Size) -> Checked<Value> {
    let [_, pairs] = shape_of(b, x[2], "cos_cache")?;
    let (len, heads) = match *b.shape(x[0]) {
        [_, len, hidden] => (len, if heads > 0 { heads } else { hidden / (pairs * 2) }),
        _ => (shape_of::<4>(b, x[0], "input")?[2], heads),
    };
    // One position is that of the first token.
    let positions = if b.rank(x[1]) < 2 {
        let first = b.reshape(x[1], &[Size::ONE; 2])?;
        key_positions(b, len).and_then(|offsets| b.add(first, offsets))?
    } else {
        x[1]
    };
    let angles = look_up(b, [x[2], x[3]], positions)?;
    rotary.turn_any(b, x[0], heads, angles)
}

impl Grouped {
    fn lower(&self, b: &mut Builder, x: &Arguments) -> Checked<Vec<Value>> {
        let data_type = b.data_type(x[0]);
        let [mut queries, mut keys, values] = self.heads_of(b, x)?;
        let [batch, _, positions, width] = shape_of(b, queries, "the queries")?;
        let total = x.len(b, 6)?;
        let lasts = x.sizes(b, 5)?.unwrap_or_default();
        ensure!(batch == lasts.len(), "seqlens_k has {} lengths for a batch of {batch}", lasts.len());
        // A first prompt starts at 0, however much of it is padding.
        let firsts = Vec::from_iter(
            lasts.iter().map(|&last| if positions == total { Size::ZERO } else { last + 1 - positions }),
        );
        ensure!(
            firsts.iter().all(|&first| first >= 0 && first + positions <= total),
            "seqlens_k does not fit {total} positions"
        );
        let first_list = b.table(DataType::I64, &[batch], firsts.iter().copied())?;

        queries = b.widen(queries)?;
        if let Some(is_interleaved) = self.rotation {
            let tables = [x.required(7)?, x.required(8)?];
            let [_, pairs] = shape_of(b, tables[0], "cos_cache")?;
            let own = key_positions(b, positions)?;
            let counted = b.unsqueeze(first_list, 1).and_then(|firsts| b.add(firsts, own))?;
            let angles = look_up(b, tables, x.get(9).unwrap_or(counted))?;
            let rotary = Rotary { is_interleaved, width: Some(2 * pairs.pin() as usize) };
            queries = rotary.turn(b, queries, angles)?;
            let turned = b.widen(keys).and_then(|keys| rotary.turn(b, keys, angles))?;
            keys = b.narrow(turned, data_type)?;
        }
        let keys = extended(b, x.get(3), keys, (&firsts, first_list), total)?;
        let values = extended(b, x.get(4), values, (&firsts, first_list), total)?;

        let first = b.spread(first_list, &[0], 4)?;
        let is_seen = within_reach(b, first, [positions, total], [self.window.map(|window| window - 1), Some(0)])?;
        let bias = x.get(10).map(|bias| b.widen(bias)).transpose()?;
        let bias = is_seen.map(|is_seen| restrict(b, bias, is_seen, queries)).transpose()?;
        let used = [queries, b.slice(keys, 2, 0, total)?, b.slice(values, 2, 0, total)?];
        let scoring = Scoring { scale: scale_for(self.scale, width), cap: self.cap, undefined: Undefined::Nan };
        let result = attend(b, used, bias, scoring).and_then(|attended| join_heads(b, attended.result))?;
        Ok(vec![b.narrow(result, data_type)?, keys, values])
    }

    /// The queries, the keys and the values, which may all be in the first input.
    fn heads_of(&self, b: &mut Builder, x: &Arguments) -> Checked<[Value; 3]> {
        let [heads, key_heads] = self.heads;
        if x.get(1).is_some() {
            return Ok([
                split_heads(b, x[0], heads)?,
                split_heads(b, x[1], key_heads)?,
                split_heads(b, x.required(2)?, key_heads)?,
            ]);
        }
        let all = split_heads(b, x[0], heads + key_heads * 2)?;
        let parts = split(b, all, 1, Some(vec![heads, key_heads, key_heads]), 3)?;
        Ok([parts[0], parts[1], parts[2]])
    }
}

/// A cache of at least `total` positions, with each sequence's new ones from its first on, and zeros after those.
fn extended(
    b: &mut Builder,
    past: Option<Value>,
    new: Value,
    (firsts, first_list): (&[Size], Value),
    total: Size,
) -> Checked<Value> {
    let mut shape = b.shape(new).to_vec();
    let past_len = past.map(|past| shape_of::<4>(b, past, "a cache")).transpose()?.map_or(Size::ZERO, |past| past[2]);
    if past_len + shape[2] == total && firsts.iter().all(|&first| first == past_len) {
        return appended(b, past, new);
    }
    ensure!(firsts.iter().all(|&first| first <= past_len), "seqlens_k is over the {past_len} positions of the cache");
    shape[2] = total.max(past_len);
    let old = match past {
        Some(past) => {
            let positions = key_positions(b, shape[2]).and_then(|positions| b.unsqueeze(positions, 1))?;
            let is_kept = b.spread(first_list, &[0], 4).and_then(|firsts| b.less(positions, firsts))?;
            b.window(past, 2, [Size::ZERO, shape[2]], None).and_then(|longer| b.select(is_kept, longer, 0))?
        }
        None => b.filled(b.data_type(new), &shape, 0)?,
    };
    write_at(b, [old, new], Some(first_list), 2, false)
}

//! Attention, and what its variants share. A tensor of heads is batch by head by position by element.

use super::matrix::multiply_transposed;
use super::normalization::normalize;
use super::{Arguments, Attributes, Hosting, Operator, fitted, shape_of, shaped};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Attention, Builder, Normalization, Reduction, Scoring, Size, Undefined, Value};

/// The attributes of the standard operator.
struct Settings {
    /// Of the queries, and of the keys and values.
    heads: [Size; 2],
    scale: Option<f32>,
    cap: Option<f32>,
    /// How far before and after its own position a query sees.
    reach: [Option<i64>; 2],
    /// Which of [`Attended::scores`] is the last output.
    shown: usize,
}

pub(super) struct Attended {
    pub(super) result: Value,
    /// Scaled, then capped, then biased, and then as weights. Each costs nothing unless it is used.
    pub(super) scores: [Value; 4],
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    if op_type != "Attention" {
        return None;
    }
    // The softmax is always at least as precise as a `float32`.
    attributes.ignore(&["softmax_precision"]);
    let [before, after] =
        ["left_window_size", "right_window_size"].map(|name| attributes.integer(name).filter(|&size| size >= 0));
    let settings = Settings {
        heads: ["q_num_heads", "kv_num_heads"].map(|name| attributes.count(name).unwrap_or(0).into()),
        scale: attributes.float("scale"),
        cap: attributes.float("softcap").filter(|&cap| cap > 0.0),
        reach: [before, if attributes.flag("is_causal", false) { Some(0) } else { after }],
        shown: attributes.integer("qk_matmul_output_mode").unwrap_or(0).clamp(0, 3) as usize,
    };
    Some(Operator::with_outputs(3..=7, 4, move |b, x| settings.lower(b, x)).hosted(Hosting::Never))
}

impl Settings {
    fn lower(&self, b: &mut Builder, x: &Arguments) -> Checked<Vec<Value>> {
        let data_type = b.data_type(x[0]);
        let is_joined = b.rank(x[0]) == 3;
        let [queries, keys, values] = [(0, 0), (1, 1), (2, 1)]
            .map(|(input, side)| if is_joined { split_heads(b, x[input], self.heads[side]) } else { Ok(x[input]) });
        let queries = b.widen(queries?)?;
        let keys = appended(b, x.get(4), keys?)?;
        let values = appended(b, x.get(5), values?)?;
        let [batch, _, positions, width] = shape_of(b, queries, "Q")?;
        let [_, _, key_count, _] = shape_of(b, keys, "K")?;

        let mut bias = x.get(3).map(|mask| mask_as_bias(b, mask, queries, key_count)).transpose()?;
        let mut first = b.table(DataType::I64, &[], [x.get(4).map_or(Size::ZERO, |past| b.shape(past)[2])])?;
        if let Some(lengths) = x.get(6) {
            let lengths = b.spread(shaped(b, lengths, &[batch], "nonpad_kv_seqlen")?, &[0], 4)?;
            first = b.subtract(lengths, positions)?;
            let is_real = key_positions(b, key_count).and_then(|keys| b.less(keys, lengths))?;
            bias = Some(restrict(b, bias, is_real, queries)?);
        }
        if let Some(is_seen) = within_reach(b, first, [positions, key_count], self.reach)? {
            bias = Some(restrict(b, bias, is_seen, queries)?);
        }
        let scoring =
            Scoring { scale: scale_for(self.scale, width), cap: self.cap, undefined: Undefined::ZeroIfMasked };
        let attended = attend(b, [queries, keys, values], bias, scoring)?;
        let result = if is_joined { join_heads(b, attended.result)? } else { attended.result };
        Ok(vec![b.narrow(result, data_type)?, keys, values, b.narrow(attended.scores[self.shown], data_type)?])
    }
}

pub(super) fn scale_for(given: Option<f32>, width: Size) -> f32 {
    given.unwrap_or_else(|| 1.0 / (width.pin() as f32).sqrt())
}

/// From batch by position by all heads' elements.
pub(super) fn split_heads(b: &mut Builder, x: Value, heads: Size) -> Checked<Value> {
    let [_, _, hidden] = shape_of(b, x, "an input")?;
    ensure!(heads > 0, "it needs the number of heads");
    b.split_axis(x, 2, heads, hidden / heads).and_then(|split| b.move_axis(split, 2, 1))
}

pub(super) fn join_heads(b: &mut Builder, x: Value) -> Checked<Value> {
    b.move_axis(x, 1, 2).and_then(|by_position| b.merge_axes(by_position, 2))
}

/// A cache with more positions.
pub(super) fn appended(b: &mut Builder, past: Option<Value>, new: Value) -> Checked<Value> {
    shape_of::<4>(b, new, "a tensor of heads")?;
    let Some(past) = past else { return Ok(new) };
    shape_of::<4>(b, past, "a cache")?;
    b.concat(&[past, new], 2)
}

/// Each key's position, as a list of `int64`.
pub(super) fn key_positions(b: &mut Builder, count: Size) -> Checked<Value> {
    b.count_from(0, count).and_then(|positions| b.cast(positions, DataType::I64))
}

/// Whether each query sees each key, unless all do. `first` is the first query's position, as an `int64`.
pub(super) fn within_reach(
    b: &mut Builder,
    first: Value,
    [queries, keys]: [Size; 2],
    reach: [Option<i64>; 2],
) -> Checked<Option<Value>> {
    if reach == [None; 2] {
        return Ok(None);
    }
    let own = key_positions(b, queries).and_then(|own| b.unsqueeze(own, 1)).and_then(|own| b.add(own, first))?;
    let ahead = key_positions(b, keys).and_then(|keys| b.subtract(keys, own))?;
    let clamped = b.clamp(ahead, reach[0].map_or(i64::MIN, |before| -before), reach[1].unwrap_or(i64::MAX))?;
    b.equal(clamped, ahead).map(Some)
}

/// A bias, of the type of `like`, that is minus infinity wherever a key is not seen.
pub(super) fn restrict(b: &mut Builder, bias: Option<Value>, is_seen: Value, like: Value) -> Checked<Value> {
    let bias = bias.map_or_else(|| b.scalar(like, 0), Ok)?;
    b.select(is_seen, bias, f32::NEG_INFINITY)
}

/// A mask may have too few keys, and then hides the rest.
fn mask_as_bias(b: &mut Builder, mask: Value, like: Value, keys: Size) -> Checked<Value> {
    let bias = match b.data_type(mask) {
        DataType::Bool => restrict(b, None, mask, like)?,
        _ => b.cast(mask, b.data_type(like))?,
    };
    if b.shape(bias).last().is_none_or(|&own| own >= keys) {
        return Ok(bias);
    }
    let hidden = b.scalar(bias, f32::NEG_INFINITY)?;
    b.window(bias, b.rank(bias) - 1, [Size::ZERO, keys], Some(hidden))
}

/// The queries are no 16-bit floats. Several of their heads may share one of the keys and values.
pub(super) fn attend(b: &mut Builder, heads: [Value; 3], bias: Option<Value>, scoring: Scoring) -> Checked<Attended> {
    b.computing_in(b.data_type(heads[1]), &heads, |b| {
        let attended = weigh_values(b, heads, bias, scoring)?;
        b.store_narrow(attended.result);
        Ok(attended)
    })
}

fn weigh_values(
    b: &mut Builder,
    [queries, keys, values]: [Value; 3],
    bias: Option<Value>,
    scoring: Scoring,
) -> Checked<Attended> {
    let [batch, heads, positions, width] = shape_of(b, queries, "the queries")?;
    let [_, key_heads, key_count, _] = shape_of(b, keys, "the keys")?;
    let [.., value_width] = shape_of::<4>(b, values, "the values")?;
    shaped(b, keys, &[batch, key_heads, key_count, width], "the keys")?;
    shaped(b, values, &[batch, key_heads, key_count, value_width], "the values")?;
    let bias = bias.map(|bias| fitted(b, bias, &[batch, heads, positions, key_count])).transpose()?;
    let [shared_keys, shared_values] = [b.unsqueeze(keys, 2)?, b.unsqueeze(values, 2)?];

    // Heads that are shared get an axis for those that share them.
    let sharing = heads / key_heads;
    let is_shared = sharing != 1 || heads != key_heads;
    let grouped = |b: &mut Builder, x: Value| if is_shared { b.split_axis(x, 1, key_heads, sharing) } else { Ok(x) };
    let ungrouped = |b: &mut Builder, x: Value| if is_shared { b.merge_axes(x, 1) } else { Ok(x) };
    let [own_keys, own_values] = if is_shared { [shared_keys, shared_values] } else { [keys, values] };

    let operands = [grouped(b, queries)?, b.widen(own_keys)?];
    let scaled =
        multiply_transposed(b, operands, [false, true]).and_then(|products| b.multiply(products, scoring.scale))?;
    let capped = match scoring.cap {
        Some(cap) => {
            b.divide(scaled, cap).and_then(|ratio| b.math("tanh", ratio)).and_then(|bent| b.multiply(bent, cap))?
        }
        None => scaled,
    };
    let whole_bias = bias
        .map(|bias| b.expand(bias, &[batch, heads, positions, key_count]).and_then(|bias| grouped(b, bias)))
        .transpose()?;
    let biased = b.biased(capped, whole_bias)?;
    let last = b.rank(biased) - 1;
    let mut weights = normalize(b, biased, Normalization::Softmax, vec![last])?;
    if let Some(bias) = whole_bias.filter(|_| scoring.undefined == Undefined::ZeroIfMasked) {
        let is_masked =
            b.reduce(bias, Reduction::Max, &[last], true).and_then(|peak| b.equal(peak, f32::NEG_INFINITY))?;
        let zero = b.scalar(weights, 0)?;
        weights = b.select(is_masked, zero, weights)?;
    }
    let operands = [weights, b.widen(own_values)?];
    let spelled_out = multiply_transposed(b, operands, [false; 2]).and_then(|result| ungrouped(b, result))?;

    let [scaled, capped, biased, weights] = [scaled, capped, biased, weights].map(|scores| ungrouped(b, scores));
    let attention = Attention { queries, keys: shared_keys, values: shared_values, bias, scoring };
    Ok(Attended { result: b.attend(attention, spelled_out)?, scores: [scaled?, capped?, biased?, weights?] })
}

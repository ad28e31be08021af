//! Finds attention among matrix products, and gives it a second way to be computed: one kernel, with no scores in memory.

use gpu_algo::strided;

use super::{Builder, Function, Normalization, Op, Size, Undefined, Value, broadcast};
use crate::DataType;
use crate::error::Checked;

/// Up to this many queries, reading the keys and values bounds attention, and one kernel is the faster way.
const FEW_QUERIES: usize = 4;
/// With more scores than this, the memory that one kernel saves matters more than speed.
const MOST_SCORES: usize = 1 << 25;

/// How the product of a query and a key becomes a weight.
#[derive(Clone, Copy)]
pub(crate) struct Scoring {
    pub(crate) scale: f32,
    /// The bound that the scaled product is bent towards, before the bias is added.
    pub(crate) cap: Option<f32>,
    pub(crate) undefined: Undefined,
}

/// How the one kernel goes about it.
#[derive(Clone, Copy)]
pub(crate) struct Attending {
    pub(crate) scoring: Scoring,
    /// Whether the operator's floats have 16 bits, so that its weights may too.
    pub(crate) may_round: bool,
    /// Whether the keys are shared out in parts.
    pub(crate) has_parts: bool,
}

pub(crate) struct Attention {
    /// Batch by head by position by element.
    pub(crate) queries: Value,
    /// Batch by head of their own by head of the queries among those that share it, by position by element. The third
    /// may be broadcast.
    pub(crate) keys: Value,
    pub(crate) values: Value,
    /// It broadcasts to batch by head by query by key.
    pub(crate) bias: Option<Value>,
    pub(crate) scoring: Scoring,
}

impl Builder {
    /// Notes a matrix product. Returns it, or a choice of it and one kernel if it ends an attention.
    pub(crate) fn note_matrix_product(&mut self, product: Value, operands: [Value; 2]) -> Checked<Value> {
        self.matrix_products.insert(product, operands);
        match self.find_attention(operands).transpose()? {
            Some(attention) => self.attend(attention, product),
            None => Ok(product),
        }
    }

    /// The choice between one kernel and `spelled_out`, which computes the same with products.
    pub(crate) fn attend(&mut self, attention: Attention, spelled_out: Value) -> Checked<Value> {
        let Attention { queries, keys, values, bias, scoring } = attention;
        let shape = self.shape(spelled_out).to_vec();
        let (&[batch, heads, positions, key_width], &[_, key_heads, _, key_count, _]) =
            (self.shape(queries), self.shape(keys))
        else {
            return Ok(spelled_out);
        };
        let is_narrow = |width: Size| width > 0 && width <= strided::Attention::MAX_WIDTH;
        if self.data_type(queries) != DataType::F32 || !is_narrow(key_width) || !is_narrow(shape[3]) || key_heads == 0 {
            return Ok(spelled_out);
        }

        let sharing = heads / key_heads;
        let queries = self.unwidened(queries);
        let mut inputs =
            vec![self.split_axis(queries, 1, key_heads, sharing)?, self.unwidened(keys), self.unwidened(values)];
        for &input in &inputs {
            self.store_narrow(input);
        }
        if let Some(bias) = bias {
            let whole = self.expand(bias, &[batch, heads, positions, key_count])?;
            inputs.push(self.split_axis(whole, 1, key_heads, sharing)?);
        }
        let grouped = [batch, key_heads, sharing, positions, shape[3]];
        let may_have_parts =
            |target| strided::Attention::needs_parts(target, self.machine, batch * key_heads, positions, key_count);
        let has_parts = !self.is_sealed && self.target.is_some_and(may_have_parts);
        let attending = Attending { scoring, may_round: self.narrow_call.is_some(), has_parts };
        let fused = self.node(Op::Attention(attending), &inputs, DataType::F32, &grouped)?;
        let fused = self.reshape(fused, &shape)?;
        let widths = || [key_width, shape[3]].map(|width| width.pin() as usize);
        let suits_units = |(float, _)| {
            self.target.is_some_and(|target| strided::Attention::suits_units(target, self.machine, widths(), float))
        };
        let is_fused = self.narrow_call.is_some_and(suits_units)
            || positions <= FEW_QUERIES
            || batch * heads * positions * key_count > MOST_SCORES;
        Ok(self.push(Op::Either(usize::from(is_fused)), &[spelled_out, fused], DataType::F32, &shape))
    }

    /// Matches `softmax(queries @ keys * scale + bias) @ values`.
    fn find_attention(&mut self, [weights, values]: [Value; 2]) -> Option<Checked<Attention>> {
        let (softmax, undefined) = self.before_zeroing_nans(self.uncast(weights));
        let node = &self.nodes[softmax];
        let Op::Normalize { kind: Normalization::Softmax, axes } = &node.op else { return None };
        if node.shape.len() != 4 || axes[..] != [3] {
            return None;
        }
        let scores = self.uncast(node.inputs[0]);
        let candidates = match self.arguments(scores, Function::Add) {
            Some([first, second]) => vec![(first, Some(second)), (second, Some(first))],
            None => vec![(scores, None)],
        };
        let (product, scale, bias) = candidates.into_iter().find_map(|(scaled, bias)| {
            let (product, scale) = self.unscaled(scaled);
            self.matrix_products.contains_key(&product).then_some((product, scale, bias))
        })?;
        let [queries, transposed_keys] = self.matrix_products[&product];
        let (transposed_keys, key_scale) = self.unscaled(transposed_keys);
        let (queries, query_scale) = self.unscaled(queries);

        let shape = self.shape(product);
        let has_heads = |value| self.rank(value) == 4 && self.shape(value)[..2] == shape[..2];
        let is_float = |value| self.data_type(value) == DataType::F32;
        let is_whole = shape.len() == 4 && broadcast(shape, self.shape(scores)).is_ok_and(|whole| whole == shape);
        if !is_whole || ![queries, transposed_keys, values].into_iter().all(|value| has_heads(value) && is_float(value))
        {
            return None;
        }
        let scoring = Scoring { scale: (scale * key_scale * query_scale) as f32, cap: None, undefined };
        Some(self.group_heads(transposed_keys, values).map(|[keys, values]| Attention {
            queries,
            keys,
            values,
            bias,
            scoring,
        }))
    }

    /// Gives keys and values the axis of the heads that share them. Where an exporter has repeated them, that is read
    /// from before the repeats were copied.
    fn group_heads(&mut self, transposed_keys: Value, values: Value) -> Checked<[Value; 2]> {
        let transposed_keys = self.unwidened(transposed_keys);
        let values = self.unwidened(values);
        let repeats = self.untransposed(transposed_keys).and_then(|keys| self.repeats(keys)).zip(self.repeats(values));
        if let Some((keys, values)) = repeats.filter(|&(keys, values)| self.shape(keys)[..3] == self.shape(values)[..3])
        {
            return Ok([keys, values]);
        }
        let keys = self.spread(transposed_keys, &[0, 1, 4, 3], 5)?;
        Ok([keys, self.unsqueeze(values, 2)?])
    }

    /// What a value of four axes is with its last two exchanged, if it was made so.
    fn untransposed(&self, value: Value) -> Option<Value> {
        let node = &self.nodes[value];
        let Op::View(view) = &node.op else { return None };
        let source = node.inputs[0];
        let follows = |(axis, to): (usize, usize)| {
            let coordinate = &view.0[axis];
            let is_plain = matches!(coordinate.steps[..], [(own, step)] if own == to && step.is(1));
            is_plain && coordinate.start.is(0) && self.shape(source)[axis].is(node.shape[to])
        };
        (view.0.len() == 4 && [0, 1, 3, 2].into_iter().enumerate().all(follows)).then_some(source)
    }

    /// The value of five axes whose second and third were merged to make this one.
    fn repeats(&self, value: Value) -> Option<Value> {
        let node = &self.nodes[value];
        let source = *node.inputs.first().filter(|_| matches!(node.op, Op::Reshape))?;
        let from = self.shape(source);
        (from.len() == 5 && from[0] == node.shape[0] && from[3..] == node.shape[2..]).then_some(source)
    }

    /// Looks through `where(isnan(x), 0, x)`.
    fn before_zeroing_nans(&self, value: Value) -> (Value, Undefined) {
        match self.arguments(value, Function::Select) {
            Some([is_nan, zero, other]) if self.number(zero) == Some(0.0) => {
                let tested = self.arguments(is_nan, Function::IsNan).map(|[tested]| self.uncast(tested));
                if tested == Some(self.uncast(other)) {
                    (self.uncast(other), Undefined::Zero)
                } else {
                    (value, Undefined::Nan)
                }
            }
            _ => (value, Undefined::Nan),
        }
    }

    /// Looks through casts from a `float32` to a 16-bit float, and back.
    fn uncast(&self, value: Value) -> Value {
        let narrow = self.unwidened(value);
        let node = &self.nodes[narrow];
        let is_narrowing = super::arithmetic::is_half(node.data_type)
            && matches!(node.op, Op::Map(Function::Cast(_)))
            && self.data_type(node.inputs[0]) == DataType::F32;
        if is_narrowing { node.inputs[0] } else { value }
    }

    /// A value before it was multiplied or divided by a number, and the factor.
    fn unscaled(&self, value: Value) -> (Value, f64) {
        let value = self.uncast(value);
        let number = |number: Value| self.number(number).filter(|_| self.len(number).is(1));
        let product = self.arguments(value, Function::Multiply).and_then(|[left, right]| {
            number(right).map(|factor| (left, factor)).or_else(|| Some((right, number(left)?)))
        });
        let quotient =
            || self.arguments(value, Function::Divide).and_then(|[left, right]| Some((left, 1.0 / number(right)?)));
        product.or_else(quotient).map_or((value, 1.0), |(value, factor)| (self.uncast(value), factor))
    }
}

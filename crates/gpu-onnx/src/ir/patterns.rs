//! Finds layer normalization where an exporter has spelled it out. GELU needs no pattern, being an elementwise chain.

use super::{Builder, Function, Normalization, Op, Reduce, Reduction, Value};
use crate::number::Number;

impl Builder {
    /// Matches `d / sqrt(mean(d * d) + epsilon)` with `d = x - mean(x)`. Returns the operation, and `x`.
    pub(super) fn standardized(&self, function: Function, inputs: &[Value]) -> Option<(Op, Value)> {
        let &[deviation, spread] = inputs.first_chunk().filter(|_| function == Function::Divide)?;
        let [x, mean] = self.arguments(deviation, Function::Subtract)?;
        let (averaged, axes) = self.mean(mean)?;

        let [guarded] = self.arguments(spread, Function::Sqrt)?;
        let [first, second] = self.arguments(guarded, Function::Add)?;
        let (variance, epsilon) = if self.constant_of(first).is_some() { (second, first) } else { (first, second) };
        let Number::Float(epsilon) = self.fixed_scalar(epsilon)? else { return None };
        let (squares, variance_axes) = self.mean(variance)?;
        let [left, right] = self.arguments(squares, Function::Multiply)?;
        // Some exporters subtract the mean twice.
        let is_deviation = |value| self.arguments(value, Function::Subtract) == Some([x, mean]);

        let is_whole = averaged == x && axes == variance_axes && self.rank(guarded) == self.rank(x);
        (is_whole && is_deviation(left) && is_deviation(right))
            .then_some((Op::Normalize { kind: Normalization::Standard { epsilon: epsilon as f32 }, axes }, x))
    }

    fn arguments<const N: usize>(&self, value: Value, function: Function) -> Option<[Value; N]> {
        let node = &self.nodes[value];
        node.inputs[..].try_into().ok().filter(|_| matches!(node.op, Op::Map(own) if own == function))
    }

    /// The input and the axes of a mean that keeps them.
    fn mean(&self, value: Value) -> Option<(Value, Vec<usize>)> {
        let Op::Reduce(Reduce { reduction: Reduction::Mean, view, .. }) = &self.nodes[value].op else { return None };
        let input = self.nodes[value].inputs[0];
        let rank = self.rank(value);
        (self.rank(input) == rank)
            .then(|| (input, (0..rank).filter(|&axis| view.axes_along(&[axis]) != [axis]).collect()))
    }
}

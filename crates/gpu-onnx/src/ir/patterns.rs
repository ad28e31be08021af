//! Finds normalizations where an exporter has spelled them out. GELU needs no pattern, being an elementwise chain.

use super::{Builder, Function, Normalization, Op, Reduce, Reduction, Value};
use crate::number::Number;

impl Builder {
    /// Matches `d / sqrt(mean(d * d) + epsilon)`, also as a product with the reciprocal, where `d` is `x - mean(x)` or
    /// just `x`. Returns the operation, and `x`.
    pub(super) fn normalization(&self, function: Function, inputs: &[Value]) -> Option<(Op, Value)> {
        let &[first, second] = inputs.first_chunk()?;
        match function {
            Function::Divide => self.divided_by_spread(first, second),
            Function::Multiply => [[first, second], [second, first]].into_iter().find_map(|[deviation, factor]| {
                let [one, spread] = self.arguments(factor, Function::Divide)?;
                self.number(one).filter(|&number| number == 1.0 && self.rank(one) <= self.rank(spread))?;
                self.divided_by_spread(deviation, spread)
            }),
            _ => None,
        }
    }

    fn divided_by_spread(&self, deviation: Value, spread: Value) -> Option<(Op, Value)> {
        let [guarded] = self.arguments(spread, Function::Sqrt)?;
        let [first, second] = self.arguments(guarded, Function::Add)?;
        let (variance, epsilon) = if self.constant_of(first).is_some() { (second, first) } else { (first, second) };
        let epsilon = self.number(epsilon)? as f32;
        let (squares, axes) = self.mean(variance)?;
        let [left, right] = self.arguments(squares, Function::Multiply)?;
        if self.rank(guarded) != self.rank(deviation) {
            return None;
        }

        if let Some([x, mean]) = self.arguments(deviation, Function::Subtract)
            && self.mean(mean).is_some_and(|(averaged, own_axes)| self.is_same(averaged, x) && own_axes == axes)
        {
            // Some exporters subtract the mean twice.
            let is_deviation = |value| {
                self.arguments(value, Function::Subtract)
                    .is_some_and(|[own, own_mean]| self.is_same(own, x) && own_mean == mean)
            };
            let op = Op::Normalize { kind: Normalization::Standard { epsilon }, axes };
            return (is_deviation(left) && is_deviation(right)).then_some((op, x));
        }
        let op = Op::Normalize { kind: Normalization::RootMeanSquare { epsilon }, axes };
        (self.is_same(left, deviation) && self.is_same(right, deviation)).then_some((op, deviation))
    }

    /// Each operator widens a 16-bit float for itself.
    fn is_same(&self, a: Value, b: Value) -> bool {
        self.unwidened(a) == self.unwidened(b)
    }

    /// The value of a float that is one number.
    pub(super) fn number(&self, value: Value) -> Option<f64> {
        if let Number::Float(number) = self.nodes[value].scalar()? { Some(number) } else { None }
    }

    pub(super) fn arguments<const N: usize>(&self, value: Value, function: Function) -> Option<[Value; N]> {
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

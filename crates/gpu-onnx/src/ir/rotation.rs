//! Finds the turn of a rotary embedding where an exporter has spelled it out, as in `concat(-x[h:], x[:h])`.

use super::{Builder, Coordinate, Function, Op, Value};
use crate::DataType;
use crate::error::Checked;

/// The longest axis that gets a table of places and one of signs.
const MOST_PLACES: i64 = 1024;

/// Adjacent places along an axis of a value.
struct Piece {
    source: Value,
    places: std::ops::Range<i64>,
    sign: i32,
}

impl Builder {
    /// A concatenation of one value's slices, some of them negated, as a gather and a product. Those join the kernel that
    /// uses them, where a concatenation takes a launch for each part.
    pub(super) fn as_rotation(&mut self, parts: &[Value], axis: usize) -> Checked<Option<Value>> {
        let data_type = self.data_type(parts[0]);
        let pieces = parts.iter().map(|&part| self.piece(part, axis)).collect::<Option<Vec<_>>>();
        let Some(pieces) = pieces.filter(|_| data_type.is_float()) else { return Ok(None) };
        let source = pieces[0].source;
        let len = pieces.iter().map(|piece| piece.places.end - piece.places.start).sum::<i64>();
        let has_one_source = pieces.iter().all(|piece| piece.source == source);
        if !has_one_source || len > MOST_PLACES || pieces.iter().all(|piece| piece.sign > 0) {
            return Ok(None);
        }

        let places = self.table(DataType::I32, &[len.into()], pieces.iter().flat_map(|piece| piece.places.clone()))?;
        let gathered = self.resample(source, None, &[(axis, places)]).and_then(|gathered| self.widen(gathered))?;
        let signs = pieces.iter().flat_map(|piece| piece.places.clone().map(|_| piece.sign));
        let signs = self.table(self.data_type(gathered), &[len.into()], signs)?;
        let signs = self.spread(signs, &[axis], self.rank(source))?;
        let turned = self.multiply(gathered, signs)?;
        self.narrow(turned, data_type).map(Some)
    }

    /// What a value is a slice of, or a negated one, if its bounds are the same in every run.
    fn piece(&self, value: Value, axis: usize) -> Option<Piece> {
        let uncast = |value: Value| self.unwidened(self.unrounded.get(&value).copied().unwrap_or(value));
        let (slice, sign) = match self.arguments(uncast(value), Function::Negate) {
            Some([negated]) => (uncast(negated), -1),
            None => (uncast(value), 1),
        };
        let node = &self.nodes[slice];
        let Op::View(view) = &node.op else { return None };
        let source = node.inputs[0];
        let keeps = |(own, Coordinate { start, steps }): (usize, &Coordinate)| {
            let follows = matches!(steps[..], [(along, step)] if along == own && step.is(1));
            follows && (own == axis || (start.is(0) && self.shape(source)[own].is(node.shape[own])))
        };
        if view.0.len() != node.shape.len() || !view.0.iter().enumerate().all(keeps) {
            return None;
        }
        let start = view.0[axis].start.fixed()?;
        Some(Piece { source, places: start..start + node.shape[axis].fixed()?, sign })
    }
}

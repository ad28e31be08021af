//! Sampling an image at points that a tensor gives: GridSample, and the grids of AffineGrid.

use super::matrix::multiply_transposed;
use super::{Arguments, Attributes, Hosting, Operator, floats_only, shaped, sizes_of};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Function, Pick, Reduction, Size, Value};

/// What a place outside the image stands for.
#[derive(Clone, Copy, PartialEq)]
enum Outside {
    Zeros,
    Border,
    Reflection,
}

#[derive(Clone, Copy)]
struct Sampling {
    /// The elements along each axis that a point is interpolated from: 1, 2 or 4.
    taps: usize,
    outside: Outside,
    /// Whether -1 and 1 are the centres of the first and the last element, and not their edges.
    aligns_corners: bool,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let operator = match op_type {
        "GridSample" => {
            let outsides =
                [("zeros", Outside::Zeros), ("border", Outside::Border), ("reflection", Outside::Reflection)];
            let sampling = Sampling {
                taps: attributes
                    .choice("mode", &[("linear", 2), ("bilinear", 2), ("nearest", 1), ("cubic", 4), ("bicubic", 4)]),
                outside: attributes.choice("padding_mode", &outsides),
                aligns_corners: attributes.flag("align_corners", false),
            };
            Operator::new(2..=2, move |b, x| sampling.lower(b, floats_only(b, x[0])?, floats_only(b, x[1])?))
        }
        "AffineGrid" => {
            let aligns_corners = attributes.flag("align_corners", false);
            Operator::new(2..=2, move |b, x| affine_grid(b, x, aligns_corners)).reading(&[1])
        }
        _ => return None,
    };
    Some(operator.hosted(Hosting::Never))
}

impl Sampling {
    fn lower(self, b: &mut Builder, image: Value, grid: Value) -> Checked<Value> {
        let [from, points] = [image, grid].map(|value| b.shape(value).to_vec());
        let rank = from.len();
        let fits = rank > 2 && points.len() == rank && points[0] == from[0] && points[rank - 1] == rank - 2;
        ensure!(fits, "a grid of shape {points:?} does not fit an image of shape {from:?}");
        let spatial = rank - 2;
        let shape = [&from[..2], &points[1..=spatial], &vec![self.taps.into(); spatial]].concat();
        let point_axes = Vec::from_iter([0].into_iter().chain(2..rank));

        let mut picks = vec![Pick::Kept(0), Pick::Kept(1)];
        let mut places = Vec::new();
        let mut weight = b.scalar(image, 1)?;
        for axis in 0..spatial {
            // A point has its coordinates from the last axis to the first.
            let unit =
                b.at(grid, rank - 1, spatial - 1 - axis).and_then(|unit| b.spread(unit, &point_axes, shape.len()))?;
            let unit = b.cast(unit, b.data_type(image))?;
            let taps = b.coordinate(&shape, rank + axis).and_then(|taps| b.cast(taps, b.data_type(image)))?;
            let [own_places, own_weights] = self.along(b, unit, taps, from[2 + axis])?;
            picks.push(Pick::Indexed(vec![2 + axis, rank + axis]));
            places.push(own_places);
            weight = b.multiply(weight, own_weights)?;
        }
        let samples = b.gather(image, picks, None, &places, &shape)?;
        let terms = b.multiply(samples, weight)?;
        b.reduce_window(terms, Reduction::Sum, rank)
    }

    /// The places and the weights of the taps along an axis, for coordinates from -1 to 1.
    fn along(self, b: &mut Builder, unit: Value, taps: Value, size: Size) -> Checked<[Value; 2]> {
        let span = (size.pin() - i64::from(self.aligns_corners)) as f64;
        let first = if self.aligns_corners { 0.0 } else { -0.5 };
        let point = b.add(unit, 1).and_then(|shifted| b.linear(shifted, span / 2.0, first))?;
        let place = match self.taps {
            1 => b.map(Function::Round, &[point])?,
            count => {
                let floor = b.map(Function::Floor, &[point])?;
                b.add(floor, taps).and_then(|place| b.subtract(place, count as i64 / 2 - 1))?
            }
        };
        let distance = b.subtract(place, point).and_then(|offset| b.map(Function::Abs, &[offset]))?;
        let weight = match self.taps {
            1 => b.scalar(point, 1)?,
            2 => b.linear(distance, -1, 1)?,
            _ => cubic_weight(b, distance)?,
        };

        let place = match self.outside {
            Outside::Zeros => b.clamp(place, -1, size.pin())?,
            Outside::Reflection if span > 0.0 => {
                let phase = b.subtract(place, first).and_then(|from_first| b.modulo(from_first, 2.0 * span))?;
                let to_last = b.subtract(phase, span).and_then(|offset| b.map(Function::Abs, &[offset]))?;
                b.linear(to_last, -1, first + span)?
            }
            _ => b.clamp(place, 0, size.pin() - 1)?,
        };
        Ok([b.cast(place, DataType::I32)?, weight])
    }
}

/// Keys's kernel with a coefficient of -0.75, for distances of up to 2.
fn cubic_weight(b: &mut Builder, distance: Value) -> Checked<Value> {
    let polynomial = |b: &mut Builder, [cube, square, linear, constant]: [f64; 4]| {
        let high = b.linear(distance, cube, square)?;
        let middle = b.linear(high, distance, linear)?;
        b.linear(middle, distance, constant)
    };
    let near = polynomial(b, [1.25, -2.25, 0.0, 1.0])?;
    let far = polynomial(b, [-0.75, 3.75, -6.0, 3.0])?;
    let is_near = b.less_equal(distance, 1)?;
    b.select(is_near, near, far)
}

fn affine_grid(b: &mut Builder, x: &Arguments, aligns_corners: bool) -> Checked<Value> {
    let shape = sizes_of(&x.sizes(b, 1)?.unwrap_or_default())?;
    ensure!(matches!(shape.len(), 4 | 5), "the size {shape:?} has not two or three spatial axes");
    let sizes = &shape[2..];
    let theta = shaped(b, floats_only(b, x[0])?, &[shape[0], sizes.len().into(), (sizes.len() + 1).into()], "theta")?;
    let data_type = b.data_type(theta);
    let column = [sizes, &[Size::ONE]].concat();
    let mut columns = Vec::new();
    for axis in (0..sizes.len()).rev() {
        let size = sizes[axis].pin() as f64;
        let unit = |index: f64| {
            if aligns_corners { 2.0 * index / (size - 1.0).max(1.0) - 1.0 } else { (2.0 * index + 1.0) / size - 1.0 }
        };
        let units = b.table(data_type, &[sizes[axis]], (0u32..).map(f64::from).map(unit))?;
        columns.push(b.spread(units, &[axis], column.len()).and_then(|units| b.expand(units, &column))?);
    }
    columns.push(b.filled(data_type, &column, 1)?);
    let points = b.concat(&columns, sizes.len())?;
    let points = b.reshape(points, &[sizes.iter().product(), columns.len().into()])?;
    let moved = multiply_transposed(b, [points, theta], [false, true])?;
    b.reshape(moved, &[&shape[..1], sizes, &[sizes.len().into()]].concat())
}

//! Resize, an axis at a time, with tables of places and weights that the host works out.
//!
//! Coordinates are floats, as in onnxruntime. Doubles would put some that are near a tie on its other side.

use super::{Arguments, Attributes, Operator, axes_of, floats_only, sizes_of};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Function, Pick, Reduction, Value};

/// A float can tell this many places apart.
const MAX_EXACT_SIZE: usize = 1 << 24;

/// An axis, with its sizes before and after.
#[derive(Clone, Copy)]
struct Stretch {
    axis: usize,
    from: f32,
    to: f32,
    scale: f32,
    /// The part of the input that is taken, from 0 to 1.
    region: [f32; 2],
}

type Transform = fn(&Stretch, f32) -> f32;
type Rounding = fn(f32) -> f32;
type Policy = Option<fn(f32, f32) -> f32>;

#[derive(Clone, Copy)]
enum Mode {
    Nearest,
    Linear,
    Cubic,
}

/// Each with whether it crops.
const TRANSFORMS: &[(&str, (Transform, bool))] = &[
    ("half_pixel", (half_pixel, false)),
    ("half_pixel_symmetric", (symmetric, false)),
    ("pytorch_half_pixel", (|s, x| if s.to > 1.0 { half_pixel(s, x) } else { 0.0 }, false)),
    ("tf_half_pixel_for_nn", (|s, x| (x + 0.5) / s.scale, false)),
    ("align_corners", (|s, x| x * (s.from - 1.0) / (s.to - 1.0).max(1.0), false)),
    ("asymmetric", (|s, x| x / s.scale, false)),
    ("tf_crop_and_resize", (cropped, true)),
];

const ROUNDINGS: &[(&str, Rounding)] = &[
    ("round_prefer_floor", |x| if is_tie(x) { x.floor() } else { x.round() }),
    ("round_prefer_ceil", |x| if is_tie(x) { x.ceil() } else { x.round() }),
    ("floor", f32::floor),
    ("ceil", f32::ceil),
];

fn half_pixel(stretch: &Stretch, x: f32) -> f32 {
    (x + 0.5) / stretch.scale - 0.5
}

/// Whether it is halfway between two places, but for rounding.
fn is_tie(x: f32) -> bool {
    (x - x.floor() - 0.5).abs() <= 1e-6
}

fn symmetric(&Stretch { from, to, scale, .. }: &Stretch, x: f32) -> f32 {
    let offset = from / 2.0 * (1.0 - to / (scale * from));
    (f64::from(offset) + (f64::from(x) + 0.5) / f64::from(scale) - 0.5) as f32
}

fn cropped(&Stretch { from, to, region: [start, end], .. }: &Stretch, x: f32) -> f32 {
    let last = from - 1.0;
    if to > 1.0 { start * last + x * (end - start) * last / (to - 1.0) } else { (start + end) / 2.0 * last }
}

struct Resize {
    mode: Mode,
    transform: (Transform, bool),
    rounding: Rounding,
    policy: Policy,
    axes: Option<Vec<i64>>,
    cubic_a: f32,
    antialiases: bool,
    excludes_outside: bool,
    extrapolation: f32,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    if op_type != "Resize" {
        return None;
    }
    if attributes.opset < 11 {
        attributes.refuse("an opset before 11");
    }
    let policies: [(_, Policy); 3] =
        [("stretch", None), ("not_larger", Some(f32::min)), ("not_smaller", Some(f32::max))];
    let resize = Resize {
        mode: attributes
            .choice("mode", &[("nearest", Mode::Nearest), ("linear", Mode::Linear), ("cubic", Mode::Cubic)]),
        transform: attributes.choice("coordinate_transformation_mode", TRANSFORMS),
        rounding: attributes.choice("nearest_mode", ROUNDINGS),
        policy: attributes.choice("keep_aspect_ratio_policy", &policies),
        axes: attributes.integers("axes"),
        cubic_a: attributes.float("cubic_coeff_a").unwrap_or(-0.75),
        antialiases: attributes.flag("antialias", false),
        excludes_outside: attributes.flag("exclude_outside", false),
        extrapolation: attributes.float("extrapolation_value").unwrap_or(0.0),
    };
    Some(Operator::new(1..=4, move |b, x| resize.lower(b, x)).reading(&[1, 2, 3]))
}

impl Resize {
    fn lower(&self, b: &mut Builder, x: &Arguments) -> Checked<Value> {
        let stretches = self.stretches(b, x)?;
        let mut value = match self.mode {
            Mode::Nearest => {
                b.resample(x[0], None, stretches.iter().map(|s| (s.axis, s.to as usize, self.nearest(s))))?
            }
            _ => stretches
                .iter()
                .try_fold(floats_only(b, x[0])?, |value, stretch| self.interpolate(b, value, stretch))?,
        };
        for stretch in stretches.iter().filter(|_| self.transform.1) {
            let is_inside = |at: i64| i64::from((0.0..=stretch.from - 1.0).contains(&self.source(stretch, at))).into();
            let table = b.table(DataType::Bool, &[stretch.to as usize], (0..).map(is_inside))?;
            let is_inside = b.spread(table, &[stretch.axis], b.rank(value))?;
            let outside = b.scalar(value, self.extrapolation)?;
            value = b.map(Function::Select, &[is_inside, value, outside])?;
        }
        Ok(value)
    }

    /// The axes that change.
    fn stretches(&self, b: &Builder, x: &Arguments) -> Checked<Vec<Stretch>> {
        let mut shape = b.shape(x[0]).to_vec();
        let axes = self.axes.as_ref().map_or(Ok((0..shape.len()).collect()), |axes| axes_of(axes, shape.len()))?;
        let scales = x.floats(b, 2)?;
        let sizes = sizes_of(&x.integers(b, 3)?.unwrap_or_default())?;
        let is_one_given = scales.len().min(sizes.len()) == 0 && scales.len().max(sizes.len()) == axes.len();
        ensure!(is_one_given, "it needs either {0} scales or {0} sizes", axes.len());
        ensure!(scales.iter().all(|&scale| scale > 0.0), "the scales {scales:?} are not all positive");
        let region = if self.transform.1 { x.floats(b, 1)? } else { Vec::new() };
        ensure!(!self.transform.1 || region.len() == 2 * axes.len(), "it needs a roi of {} numbers", 2 * axes.len());

        let ratio = |index: usize| sizes[index] as f32 / shape[axes[index]] as f32;
        let common = self.policy.and_then(|choose| (0..sizes.len()).map(ratio).reduce(choose));
        let stretch = |(index, &axis): (usize, &usize)| {
            let from = shape[axis] as f32;
            let (scale, to) = match (scales.get(index), common) {
                (Some(&scale), _) => (scale, (scale * from).floor()),
                (None, Some(scale)) => (scale, (scale * from + 0.5).floor()),
                (None, None) => (ratio(index), sizes[index] as f32),
            };
            let end = |side: usize| region.get(side * axes.len() + index).copied().unwrap_or(side as f32);
            Stretch { axis, from, to, scale, region: [end(0), end(1)] }
        };
        let is_exact = |axis: &usize| shape[*axis] <= MAX_EXACT_SIZE;
        let mut stretches: Vec<_> = axes.iter().enumerate().map(stretch).collect();
        ensure!(stretches.iter().all(|s| s.from > 0.0 || s.to == 0.0), "an empty axis cannot be resized");
        stretches.retain(|s| s.from > 0.0 && (s.scale != 1.0 || s.region != [0.0, 1.0]));
        let all_exact = stretches.iter().all(|s| is_exact(&s.axis) && s.to <= MAX_EXACT_SIZE as f32);
        ensure!(all_exact, "an axis of over {MAX_EXACT_SIZE} elements cannot be resized");
        for stretch in &stretches {
            shape[stretch.axis] = stretch.to as usize;
        }
        crate::tensor::checked_len(&shape)?;
        Ok(stretches)
    }

    fn source(&self, stretch: &Stretch, at: i64) -> f32 {
        self.transform.0(stretch, at as f32)
    }

    fn nearest<'a>(&'a self, stretch: &'a Stretch) -> Box<dyn Fn(i64) -> i64 + 'a> {
        Box::new(move |at| (self.rounding)(self.source(stretch, at)).clamp(0.0, stretch.from - 1.0) as i64)
    }

    fn weight(&self, distance: f32) -> f32 {
        let x = distance.abs();
        let a = self.cubic_a;
        match self.mode {
            Mode::Cubic if x <= 1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
            Mode::Cubic if x < 2.0 => a * (((x - 5.0) * x + 8.0) * x - 4.0),
            _ => (1.0 - x).max(0.0),
        }
    }

    fn interpolate(&self, b: &mut Builder, value: Value, stretch: &Stretch) -> Checked<Value> {
        let squeeze = if self.antialiases && stretch.to > 0.0 { stretch.scale.min(1.0) } else { 1.0 };
        let reach = (if matches!(self.mode, Mode::Cubic) { 2.0 } else { 1.0 } / squeeze).ceil();
        let table = [stretch.to as usize, (2.0 * reach) as usize];
        let rank = b.rank(value);
        let places = |at: i64| (1..=table[1]).map(move |tap| self.source(stretch, at).floor() - reach + tap as f32);
        let weights = |at: i64| {
            let counts = move |place: f32| !self.excludes_outside || (0.0..stretch.from).contains(&place);
            let weight = move |place| {
                if counts(place) { self.weight((place - self.source(stretch, at)) * squeeze) } else { 0.0 }
            };
            let total: f32 = places(at).map(weight).sum();
            places(at).map(move |place| if total == 0.0 { 0.0 } else { weight(place) / total }.into())
        };
        let clamped = (0..).flat_map(places).map(|place| (place.clamp(0.0, stretch.from - 1.0) as i64).into());
        let tables =
            [b.table(DataType::I32, &table, clamped)?, b.table(DataType::F32, &table, (0..).flat_map(weights))?];
        let [places, weights] = tables.map(|table| b.spread(table, &[stretch.axis, rank], rank + 1));

        let mut picks = Vec::from_iter((0..rank).map(Pick::Kept));
        let mut shape = [b.shape(value), &table[1..]].concat();
        picks[stretch.axis] = Pick::Indexed(vec![stretch.axis, rank]);
        shape[stretch.axis] = table[0];
        let samples = b.gather(value, picks, None, &[places?], &shape)?;
        let terms = b.map(Function::Multiply, &[samples, weights?])?;
        b.reduce_window(terms, Reduction::Sum, rank)
    }
}

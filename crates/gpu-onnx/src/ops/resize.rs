//! Resize and Upsample, an axis at a time, with tables of places and weights that the host works out.
//!
//! Coordinates are floats, as in onnxruntime. Doubles would put some that are near a tie on its other side.

use super::{Arguments, Attributes, Operator, axes_of, floats_only, sizes_of};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Function, Pick, Reduction, Size, Value};
use crate::tensor::fixed;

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
    ("asymmetric", (asymmetric, false)),
    ("tf_crop_and_resize", (cropped, true)),
];

const ROUNDINGS: &[(&str, Rounding)] = &[
    ("round_prefer_floor", |x| if is_tie(x) { x.floor() } else { x.round() }),
    ("round_prefer_ceil", |x| if is_tie(x) { x.ceil() } else { x.round() }),
    ("floor", f32::floor),
    ("ceil", f32::ceil),
];

fn asymmetric(stretch: &Stretch, x: f32) -> f32 {
    x / stretch.scale
}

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
    /// Before opset 11, the nearest place is rounded up where an axis shrinks, and else down.
    is_old: bool,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    if !matches!(op_type, "Resize" | "Upsample") {
        return None;
    }
    let is_old = op_type == "Upsample" || attributes.opset < 11;
    let listed_scales = attributes.floats("scales");
    let policies: [(_, Policy); 3] =
        [("stretch", None), ("not_larger", Some(f32::min)), ("not_smaller", Some(f32::max))];
    let mut resize = Resize {
        is_old,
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
    if is_old {
        resize.transform = (asymmetric, false);
        let operator = Operator::new(1..=2, move |b, x| {
            let listed = listed_scales
                .as_ref()
                .map(|scales| b.table(DataType::F32, &[scales.len().into()], scales.iter().copied()));
            let inputs = Arguments(vec![x.get(0), None, listed.transpose()?.or(x.get(1))]);
            resize.lower(b, &inputs)
        });
        return Some(operator.reading(&[1]));
    }
    Some(Operator::new(1..=4, move |b, x| resize.lower(b, x)).reading(&[1, 2, 3]))
}

impl Resize {
    fn lower(&self, b: &mut Builder, x: &Arguments) -> Checked<Value> {
        let stretches = self.stretches(b, x)?;
        let mut value = match self.mode {
            Mode::Nearest => {
                let axes = stretches.iter().map(|stretch| Ok((stretch.axis, self.nearest(b, stretch)?)));
                let axes = axes.collect::<Checked<Vec<_>>>()?;
                b.resample(x[0], None, &axes)?
            }
            _ => stretches
                .iter()
                .try_fold(floats_only(b, x[0])?, |value, stretch| self.interpolate(b, value, stretch))?,
        };
        for stretch in stretches.iter().filter(|_| self.transform.1) {
            let is_inside = |at: i64| (0.0..=stretch.from - 1.0).contains(&self.source(stretch, at));
            let table = b.table(DataType::Bool, &fixed(&[stretch.to as usize]), (0..).map(is_inside))?;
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
        let sizes = sizes_of(&x.sizes(b, 3)?.unwrap_or_default())?;
        let is_one_given = scales.len().min(sizes.len()) == 0 && scales.len().max(sizes.len()) == axes.len();
        ensure!(is_one_given, "it needs either {0} scales or {0} sizes", axes.len());
        ensure!(scales.iter().all(|&scale| scale > 0.0), "the scales {scales:?} are not all positive");
        let region = if self.transform.1 { x.floats(b, 1)? } else { Vec::new() };
        ensure!(!self.transform.1 || region.len() == 2 * axes.len(), "it needs a roi of {} numbers", 2 * axes.len());

        let ratio = |index: usize| sizes[index].pin() as f32 / shape[axes[index]].pin() as f32;
        let common = self.policy.and_then(|choose| (0..sizes.len()).map(ratio).reduce(choose));
        let stretch = |(index, &axis): (usize, &usize)| {
            let from = shape[axis].pin() as f32;
            let (scale, to) = match (scales.get(index), common) {
                (Some(&scale), _) => (scale, (scale * from).floor()),
                (None, Some(scale)) => (scale, (scale * from + 0.5).floor()),
                (None, None) => (ratio(index), sizes[index].pin() as f32),
            };
            let end = |side: usize| region.get(side * axes.len() + index).copied().unwrap_or(side as f32);
            Stretch { axis, from, to, scale, region: [end(0), end(1)] }
        };
        // An axis that stays as it is may have any length.
        let may_change = |&(index, &axis): &(usize, &usize)| {
            let is_kept = scales.get(index).map_or_else(|| sizes[index].is(shape[axis]), |&scale| scale == 1.0);
            !is_kept || self.transform.1 || common.is_some()
        };
        let is_exact = |axis: &usize| shape[*axis] <= MAX_EXACT_SIZE;
        let mut stretches: Vec<_> = axes.iter().enumerate().filter(may_change).map(stretch).collect();
        ensure!(stretches.iter().all(|s| s.from > 0.0 || s.to == 0.0), "an empty axis cannot be resized");
        stretches.retain(|s| s.from > 0.0 && (s.scale != 1.0 || s.region != [0.0, 1.0]));
        let all_exact = stretches.iter().all(|s| is_exact(&s.axis) && s.to <= MAX_EXACT_SIZE as f32);
        ensure!(all_exact, "an axis of over {MAX_EXACT_SIZE} elements cannot be resized");
        for stretch in &stretches {
            shape[stretch.axis] = Size::from(stretch.to as usize);
        }
        crate::tensor::checked_len(&shape)?;
        Ok(stretches)
    }

    fn source(&self, stretch: &Stretch, at: i64) -> f32 {
        self.transform.0(stretch, at as f32)
    }

    fn nearest(&self, b: &mut Builder, stretch: &Stretch) -> Checked<Value> {
        let rounding = match self.is_old {
            true if stretch.scale < 1.0 => f32::ceil,
            true => f32::floor,
            false => self.rounding,
        };
        let place = |at| rounding(self.source(stretch, at)).clamp(0.0, stretch.from - 1.0) as i64;
        b.table(DataType::I32, &fixed(&[stretch.to as usize]), (0..).map(place))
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
        let taps = (2.0 * reach) as usize;
        let rank = b.rank(value);
        let places = |at: i64| (1..=taps).map(move |tap| self.source(stretch, at).floor() - reach + tap as f32);
        let weights = |at: i64| {
            let counts = move |place: f32| !self.excludes_outside || (0.0..stretch.from).contains(&place);
            let weight = move |place| {
                if counts(place) { self.weight((place - self.source(stretch, at)) * squeeze) } else { 0.0 }
            };
            let total: f32 = places(at).map(weight).sum();
            places(at).map(move |place| if total == 0.0 { 0.0 } else { weight(place) / total })
        };
        let clamped = (0..).flat_map(places).map(|place| place.clamp(0.0, stretch.from - 1.0) as i64);
        let table = fixed(&[stretch.to as usize, taps]);
        let tables =
            [b.table(DataType::I32, &table, clamped)?, b.table(b.data_type(value), &table, (0..).flat_map(weights))?];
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

//! Fourier transforms, and the windows and filters that go with them. A complex number is a last axis of two.

use std::f64::consts::TAU;

use super::matrix::multiply;
use super::{Arguments, Attributes, Hosting, Operator, axis_of, floats_only, shape_of, shaped, sizes_of};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Reduction, Size, Value, View};
use crate::number::Number;
use crate::tensor::fixed;

/// A transform of up to this length is one product. A longer one is made of shorter ones, if its length has factors.
const MOST_DIRECT: usize = 64;
/// A prime length needs a matrix of its square.
const LARGEST_PRIME: usize = 2048;

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let operator = match op_type {
        "DFT" => {
            let [is_inverse, is_one_sided] = ["inverse", "onesided"].map(|name| attributes.flag(name, false));
            let axis = attributes.integer("axis").unwrap_or(if attributes.opset < 20 { 1 } else { -2 });
            Operator::new(1..=3, move |b, x| along_axis(b, x, axis, is_inverse, is_one_sided)).reading(&[1, 2])
        }
        "STFT" => {
            let is_one_sided = attributes.flag("onesided", true);
            Operator::new(2..=4, move |b, x| of_frames(b, x, is_one_sided)).reading(&[1, 3])
        }
        "HannWindow" => return Some(window(attributes, [0.5, 0.5, 0.0])),
        "BlackmanWindow" => return Some(window(attributes, [0.42, 0.5, 0.08])),
        "HammingWindow" => {
            let defaults = if attributes.opset < 29 { [25.0 / 46.0, 21.0 / 46.0] } else { [0.54, 0.46] };
            let [alpha, beta] =
                [0, 1].map(|index| attributes.float(["alpha", "beta"][index]).map_or(defaults[index], f64::from));
            return Some(window(attributes, [alpha, beta, 0.0]));
        }
        "MelWeightMatrix" => {
            let data_type = attributes.named_type("output_datatype").unwrap_or(DataType::F32);
            return Some(Operator::new(5..=5, move |b, x| mel_filters(b, x, data_type)).reading(&[0, 1, 2, 3, 4]));
        }
        _ => return None,
    };
    Some(operator.hosted(Hosting::Never))
}

/// A sum of cosines with alternating signs.
fn window(attributes: &mut Attributes, [constant, first, second]: [f64; 3]) -> Operator {
    let is_periodic = attributes.flag("periodic", true);
    let data_type = attributes.named_type("output_datatype").unwrap_or(DataType::F32);
    let operator = Operator::new(1..=1, move |b, x| {
        let len = x.len(b, 0)?;
        let period = (len.pin() - i64::from(!is_periodic)) as f64;
        let angles = (0..).map(|index| TAU * f64::from(index) / period);
        b.table(data_type, &[len], angles.map(|angle| constant - first * angle.cos() + second * (2.0 * angle).cos()))
    });
    operator.reading(&[0])
}

/// A triangle over the spectrum's bins for each band, with corners that are evenly spaced in mels.
fn mel_filters(b: &mut Builder, x: &Arguments, data_type: DataType) -> Checked<Value> {
    let [bands, len] = [x.len(b, 0)?, x.len(b, 1)?].map(Size::pin);
    let number = |index| {
        x.numbers(b, index)?.and_then(|numbers| Some(numbers.first()?.float())).ok_or("an input is empty".to_owned())
    };
    let rate = number(2)?;
    let [lowest, highest] = [number(3)?, number(4)?].map(|hertz| (hertz / 700.0).ln_1p());
    let corner = |index: i64| {
        let hertz = 700.0 * (lowest + index as f64 * (highest - lowest) / (bands + 2) as f64).exp_m1();
        ((len + 1) as f64 * hertz / rate).floor()
    };
    let weight = |bin: f64, band: i64| match [band, band + 1, band + 2].map(corner) {
        [_, centre, _] if bin == centre => 1.0,
        [left, centre, _] if bin < centre => ((bin - left) / (centre - left)).max(0.0),
        [_, centre, right] => ((right - bin) / (right - centre)).max(0.0),
    };
    let weights = (0..).flat_map(|bin| (0..bands).map(move |band| weight(f64::from(bin), band)));
    b.table(data_type, &[(len / 2 + 1).into(), bands.into()], weights)
}

fn along_axis(b: &mut Builder, x: &Arguments, axis: i64, is_inverse: bool, is_one_sided: bool) -> Checked<Value> {
    let rank = b.rank(floats_only(b, x[0])?);
    let axis = axis_of(x.size(b, 2)?.map_or(axis, Size::pin), rank)?;
    ensure!(axis + 1 < rank, "the last axis holds the parts of a number, and cannot be transformed");
    let mut signal = b.move_axis(x[0], axis, rank - 2)?;
    let given = b.shape(signal)[rank - 2];
    let is_from_half = is_inverse && is_one_sided;
    let len =
        sizes_of(&[x.size(b, 1)?.unwrap_or(if is_from_half { (given - 1) * 2 } else { given })])?[0].pin() as usize;
    if is_from_half {
        // The missing half mirrors this one, so each of its terms adds as much again to the real part.
        let bins = len / 2 + 1;
        let counts = (0..bins).map(|bin| if bin == 0 || 2 * bin == len { 1 } else { 2 });
        let counts = b.table(b.data_type(signal), &fixed(&[bins, 1]), counts)?;
        signal =
            b.window(signal, rank - 2, [Size::ZERO, bins.into()], None).and_then(|half| b.multiply(half, counts))?;
    }
    if b.shape(signal)[rank - 2] != len {
        signal = b.window(signal, rank - 2, [Size::ZERO, len.into()], None)?;
    }
    let mut result = transform(b, signal, if is_inverse { 1.0 } else { -1.0 })?;
    if is_inverse {
        result = b.divide(result, len as f64)?;
    }
    if is_one_sided {
        result = if is_inverse { b.slice(result, rank - 1, 0, 1)? } else { b.slice(result, rank - 2, 0, len / 2 + 1)? };
    }
    b.move_axis(result, rank - 2, axis)
}

fn of_frames(b: &mut Builder, x: &Arguments, is_one_sided: bool) -> Checked<Value> {
    // Some exporters leave out the axis of the parts.
    let signal = if b.rank(x[0]) == 2 { b.unsqueeze(x[0], 2)? } else { x[0] };
    let [batch, samples, parts] = shape_of(b, floats_only(b, signal)?, "the signal")?;
    let step = x.len(b, 1)?;
    let len = x.size(b, 3)?.or(x.get(2).map(|window| b.len(window))).unwrap_or(samples);
    ensure!(step > 0 && len > 0 && len <= samples, "frames of {len} in steps of {step} do not fit {samples} samples");
    let sample = Coordinate { start: Size::ZERO, steps: vec![(1, step), (2, Size::ONE)] };
    let view = View(vec![Coordinate::of(0), sample, Coordinate::of(3)]);
    let frames = b.view(signal, view, &[batch, (samples - len) / step + 1, len, parts])?;
    let spectra = match x.get(2) {
        Some(window) => {
            shaped(b, window, &[len], "the window").and_then(|window| transform_windowed(b, frames, window))?
        }
        None => transform(b, frames, -1.0)?,
    };
    if is_one_sided { b.slice(spectra, 2, 0, len / 2 + 1) } else { Ok(spectra) }
}

/// The spectra of frames under a window.
///
/// A flat frame's spectrum is tiny in most bins, and a few large terms often cancel there to exactly 0. Vocoders divide
/// by such bins to find a phase. So a short frame's mean is taken out, and its spectrum comes from the window's in doubles.
fn transform_windowed(b: &mut Builder, frames: Value, window: Value) -> Checked<Value> {
    let column = b.unsqueeze(window, 1)?;
    let is_real = b.shape(frames)[3] == 1;
    let known = b.constant_of(window).filter(|known| is_real && known.is_steady() && known.shape[0] <= MOST_DIRECT);
    let Some(weights) = known.map(|known| Vec::from_iter(known.numbers().map(Number::float))) else {
        return b.multiply(frames, column).and_then(|weighted| transform(b, weighted, -1.0));
    };
    let len = weights.len();
    let part_of_bin = |index: usize| {
        let term = |(place, weight): (usize, &f64)| weight * rotated(0, place * (index / 2), len, -1.0)[index % 2];
        weights.iter().enumerate().map(term).sum::<f64>()
    };
    let of_window = b.table(b.data_type(frames), &fixed(&[len, 2]), (0..).map(part_of_bin))?;
    let means = b.reduce(frames, Reduction::Mean, &[2], true)?;
    let of_means = b.multiply(means, of_window)?;
    let rest = b.subtract(frames, means).and_then(|rest| b.multiply(rest, column))?;
    transform(b, rest, -1.0).and_then(|of_rest| b.add(of_rest, of_means))
}

/// Transforms along the axis before the last, by the method of Cooley and Tukey. `sign` is that of the exponent.
fn transform(b: &mut Builder, signal: Value, sign: f64) -> Checked<Value> {
    let axis = b.rank(signal) - 2;
    let mut shape = b.shape(signal).to_vec();
    let [len, parts] = [shape[axis], shape[axis + 1]].map(|size| size.pin() as usize);
    ensure!(len > 0 && matches!(parts, 1 | 2), "the shape {shape:?} is no real or complex signal");
    shape[axis + 1] = 2.into();
    let lines = b.reshape(signal, &[shape[..axis].iter().product(), len.into(), parts.into()])?;
    let factor = (2..=len.isqrt()).rev().find(|&factor| len > MOST_DIRECT && len.is_multiple_of(factor));
    let Some(outer) = factor else {
        ensure!(len <= LARGEST_PRIME, "a length with the prime factor {len} is not supported");
        let row = |index: usize| (0..len).flat_map(move |bin| rotated(index % parts, index / parts * bin, len, sign));
        let matrix = b.table(b.data_type(signal), &fixed(&[len * parts, len * 2]), (0..).flat_map(row))?;
        let rows = b.merge_axes(lines, 1)?;
        return multiply(b, rows, matrix).and_then(|spectra| b.reshape(spectra, &shape));
    };

    let inner = len / outer;
    let columns = b.split_axis(lines, 1, outer.into(), inner.into()).and_then(|grid| b.move_axis(grid, 1, 2))?;
    let partial = transform(b, columns, sign)?;
    let mut twiddled = None;
    for part in 0..2 {
        let factors = (0..len).flat_map(|index| rotated(part, index / outer * (index % outer), len, sign));
        let factors = b.table(b.data_type(signal), &fixed(&[inner, outer, 2]), factors)?;
        let term = b.slice(partial, 3, part, 1).and_then(|own| b.multiply(own, factors))?;
        twiddled = Some(b.biased(term, twiddled)?);
    }
    let rows = b.move_axis(twiddled.unwrap_or(partial), 1, 2)?;
    let spectra = transform(b, rows, sign).and_then(|spectra| b.move_axis(spectra, 1, 2))?;
    b.reshape(spectra, &shape)
}

/// The real unit, or else the imaginary one, turned by `steps` out of `len`. Quarter turns are exact.
fn rotated(part: usize, steps: usize, len: usize, sign: f64) -> [f64; 2] {
    let steps = steps % len;
    let (sine, cosine) = (TAU * steps as f64 / len as f64).sin_cos();
    let [sine, cosine] = if (4 * steps).is_multiple_of(len) { [sine, cosine].map(f64::round) } else { [sine, cosine] };
    if part == 0 { [cosine, sign * sine] } else { [-sign * sine, cosine] }
}

//! Pools over windows and over whole images, and the inverse of one.

use super::window::{Slide, Window, unfold};
use super::{Arguments, Attributes, Hosting, Operator, floats_only, shaped, sizes_of};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Fault, Function, Pick, Reduction, Scatter, Size, Value, extremes};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(match op_type {
        "GlobalAveragePool" => Operator::unary(|b, x| over_images(b, x, Reduction::Mean)),
        "GlobalMaxPool" => Operator::unary(|b, x| over_images(b, x, Reduction::Max)),
        "GlobalLpPool" => {
            let order = attributes.count("p").unwrap_or(2);
            Operator::unary(move |b, x| norm(b, x, order, |b, terms| over_images(b, terms, Reduction::Sum)))
        }
        "MaxUnpool" => {
            let (window, _) = pool_window(attributes);
            Operator::new(2..=3, move |b, x| unpool(b, x, &window)).reading(&[2]).hosted(Hosting::Never)
        }
        "MaxPool" => {
            let is_column_major = attributes.flag("storage_order", false);
            let (window, rounds_up) = pool_window(attributes);
            Operator::with_outputs(1..=1, 2, move |b, x| {
                let slides = window.slides(b.shape(x[0]), None, rounds_up)?;
                let peaks = peaks(b, x[0], &slides)?;
                Ok(vec![peaks, places_of_peaks(b, [x[0], peaks], &slides, is_column_major)?])
            })
            .hosted(Hosting::Never)
        }
        "AveragePool" => {
            let counts_pads = attributes.flag("count_include_pad", false);
            let (window, rounds_up) = pool_window(attributes);
            // ONNX's reference counts the taps that overhang the padding, and its runtime does not.
            if rounds_up && counts_pads && window.dilations.iter().flatten().any(|&dilation| dilation != 1) {
                attributes.refuse("dilations, ceil_mode and count_include_pad together");
            }
            Operator::unary(move |b, x| {
                average(b, floats_only(b, x)?, &window.slides(b.shape(x), None, rounds_up)?, counts_pads)
            })
        }
        "LpPool" => {
            let order = attributes.count("p").unwrap_or(2);
            let (window, rounds_up) = pool_window(attributes);
            Operator::unary(move |b, x| {
                let windows = unfold(b, x, &window.slides(b.shape(x), None, rounds_up)?, None)?;
                let rank = b.rank(x);
                norm(b, windows, order, |b, terms| b.reduce_window(terms, Reduction::Sum, rank))
            })
        }
        _ => return None,
    })
}

/// Also returns whether its count of positions is rounded up.
fn pool_window(attributes: &mut Attributes) -> (Window, bool) {
    let kernel = attributes.required("kernel_shape", Attributes::integers);
    let mut window = Window::new(attributes);
    window.kernel = Some(kernel);
    (window, attributes.flag("ceil_mode", false))
}

pub(super) fn over_images(b: &mut Builder, x: Value, reduction: Reduction) -> Checked<Value> {
    ensure!(b.rank(x) >= 2, "the shape {:?} has no channels", b.shape(x));
    b.reduce(floats_only(b, x)?, reduction, &Vec::from_iter(2..b.rank(x)), true)
}

/// The root of the sum of powers of magnitudes.
pub(super) fn norm(
    b: &mut Builder,
    x: Value,
    order: usize,
    sum: impl FnOnce(&mut Builder, Value) -> Checked<Value>,
) -> Checked<Value> {
    let magnitudes = b.map(Function::Abs, &[floats_only(b, x)?])?;
    match order {
        1 => sum(b, magnitudes),
        2 => {
            let total = b.multiply(x, x).and_then(|squares| sum(b, squares))?;
            b.map(Function::Sqrt, &[total])
        }
        _ => {
            let total = b.map_with(Function::Power, magnitudes, order as f64).and_then(|powers| sum(b, powers))?;
            b.map_with(Function::Power, total, 1.0 / order as f64)
        }
    }
}

fn peaks(b: &mut Builder, x: Value, slides: &[Slide]) -> Checked<Value> {
    let least = b.scalar(x, extremes(b.data_type(x)).0)?;
    let windows = unfold(b, x, slides, Some(least))?;
    b.reduce_window(windows, Reduction::Max, b.rank(x))
}

/// The number among all of `x`'s elements of the first in each window that is its peak.
fn places_of_peaks(b: &mut Builder, [x, peaks]: [Value; 2], slides: &[Slide], is_column_major: bool) -> Checked<Value> {
    let shape = b.shape(x).to_vec();
    let rank = shape.len();
    let numbers = b.place_numbers(&shape);
    let none = b.scalar(numbers, i32::MAX)?;
    let window_numbers = unfold(b, numbers, slides, Some(none))?;
    let windows = unfold(b, x, slides, None)?;
    let spread_peaks = b.spread(peaks, &Vec::from_iter(0..rank), b.rank(windows))?;
    let is_peak = b.equal(windows, spread_peaks)?;
    let is_number = b.equal(windows, windows)?;
    let counts = b.not(is_number).and_then(|is_nan| b.or(is_peak, is_nan))?;
    let candidates = b.select(counts, window_numbers, none)?;
    let mut places = b.reduce_window(candidates, Reduction::Min, rank)?;
    if is_column_major {
        let order = Vec::from_iter((0..2).chain((2..rank).rev()));
        let turned = b.place_numbers(&Vec::from_iter(order.iter().map(|&axis| shape[axis])));
        let renumbered = b.transpose(turned, &order).and_then(|turned| b.flatten(turned))?;
        let result_shape = b.shape(places).to_vec();
        places = b.gather(renumbered, vec![Pick::Indexed((0..rank).collect())], None, &[places], &result_shape)?;
    }
    b.cast(places, DataType::I64)
}

fn average(b: &mut Builder, x: Value, slides: &[Slide], counts_pads: bool) -> Checked<Value> {
    let windows = unfold(b, x, slides, None)?;
    let mut counts = b.scalar(x, 1)?;
    for (index, slide) in slides.iter().enumerate() {
        let [before, after] = if counts_pads { slide.pads } else { [Size::ZERO; 2] };
        let places = slide.places(b)?;
        let clamped = b.clamp(places, -before, slide.size + after - 1)?;
        let is_counted = b.equal(clamped, places).and_then(|is_counted| b.cast(is_counted, b.data_type(x)))?;
        let along = b.reduce_window(is_counted, Reduction::Sum, 1)?;
        let along = b.spread(along, &[index], slides.len())?;
        counts = b.multiply(counts, along)?;
    }
    let sums = b.reduce_window(windows, Reduction::Sum, b.rank(x))?;
    b.divide(sums, counts)
}

fn unpool(b: &mut Builder, x: &Arguments, window: &Window) -> Checked<Value> {
    let from = b.shape(x[0]).to_vec();
    let size = |slide: &Slide| (slide.size - 1) * slide.stride + slide.taps - slide.pads[0] - slide.pads[1];
    let slides = window.axes(&from, None)?;
    let shape = sizes_of(
        &x.sizes(b, 2)?.unwrap_or_else(|| from[..2].iter().copied().chain(slides.iter().map(size)).collect()),
    )?;
    let len = crate::tensor::checked_len(&shape)?;
    let is_right = b.greater(shaped(b, x[1], &from, "I")?, -1)?;
    let indices = b.checked(x[1], is_right, Fault::Index { size: len })?;
    let places = b.places(indices, len)?;
    let blank = b.filled(b.data_type(x[0]), &[len], 0)?;
    let flat =
        b.scatter(Scatter { picks: vec![Pick::Indexed(Vec::new())], combine: None }, [blank, x[0]], &[places])?;
    b.reshape(flat, &shape)
}

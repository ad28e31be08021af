//! Conv and ConvTranspose. Their results lie in memory with the channels innermost.

use super::window::{Padding, Slide, Window, list, unfold};
use super::{Attributes, Hosting, Operator, floats_only, per_channel, sizes_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Function, Product, Reduction, Value, View};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let is_transposed = match op_type {
        "Conv" => false,
        "ConvTranspose" => true,
        _ => return None,
    };
    let window = Window::new(attributes);
    let group = attributes.integer("group").unwrap_or(1);
    let ends = is_transposed.then(|| ["output_padding", "output_shape"].map(|name| attributes.integers(name)));
    let operator = Operator::new(2..=3, move |b, x| {
        let input = floats_only(b, x[0])?;
        let weights = floats_only(b, x[1])?;
        let shape = b.shape(input).to_vec();
        let filters = b.shape(weights).to_vec();
        let groups = sizes_of(&[group])?[0];
        let fits = shape.len() > 2 && shape.len() == filters.len() && groups > 0 && filters[0] % groups == 0;
        let fits = fits && shape[1] == if is_transposed { filters[0] } else { filters[1].saturating_mul(groups) };
        ensure!(fits, "weights of shape {filters:?} in {groups} groups do not fit an input of shape {shape:?}");
        let (input, slides) = match &ends {
            Some(ends) => dilate(b, input, window.axes(&shape, Some(&filters[2..]))?, window.padding, ends)?,
            None => (input, window.slides(&shape, Some(&filters[2..]), false)?),
        };
        let sums = match groups > 1 && filters[..2] == [groups, 1] && !is_transposed {
            true => depthwise(b, input, weights, &slides)?,
            false => convolve(b, [input, weights], &slides, groups, is_transposed)?,
        };
        let Some(bias) = x.get(2) else { return Ok(sums) };
        let shape = b.shape(sums).to_vec();
        let bias = per_channel(b, bias, &shape)?;
        b.map(Function::Add, &[sums, bias])
    });
    Some(operator.hosted(Hosting::Never))
}

/// Spaces out the input of a transposed convolution with zeros, which leaves a plain one with mirrored weights.
fn dilate(
    b: &mut Builder,
    input: Value,
    mut slides: Vec<Slide>,
    padding: Padding,
    [output_padding, output_shape]: &[Option<Vec<i64>>; 2],
) -> Checked<(Value, Vec<Slide>)> {
    let rank = slides.len();
    let mut axes = Vec::new();
    let extras = list("output_padding", output_padding, rank, 0)?;
    // Some exporters list the batch and the channels too.
    let output_shape = output_shape.as_ref().map(|shape| shape[if shape.len() == rank + 2 { 2 } else { 0 }..].to_vec());
    let wanted = output_shape.is_some().then(|| list("output_shape", &output_shape, rank, 1)).transpose()?;
    for (index, slide) in slides.iter_mut().enumerate() {
        let Slide { size, stride, .. } = *slide;
        let whole = stride * (size - 1) + extras[index] + slide.span();
        let same = matches!(padding, Padding::Same { .. }).then_some(size * stride);
        let count = wanted.as_ref().map(|wanted| wanted[index]).or(same);
        // A result that is larger than the input reaches grows at its end.
        count.inspect(|count| slide.share_pads((whole - count).max(0), padding != Padding::Same { is_first: false }));
        let count = count.unwrap_or(whole - slide.pads[0] - slide.pads[1]);
        let first = slide.pads[0] - (slide.span() - 1);
        let spaced = sizes_of(&[count, count + slide.span() - 1])?[1];
        let place = move |at: i64| if (at + first) % stride == 0 { (at + first) / stride } else { -1 };
        axes.push((index + 2, spaced, Box::new(place) as _));
        *slide = Slide { size: spaced as i64, stride: 1, pads: [0; 2], count, ..*slide };
    }
    Ok((b.resample(input, None, axes)?, slides))
}

/// Each channel has one filter, which is too narrow for a matrix product.
fn depthwise(b: &mut Builder, input: Value, weights: Value, slides: &[Slide]) -> Checked<Value> {
    let rank = b.rank(input);
    let windows = unfold(b, input, slides, None)?;
    let weights =
        b.spread(weights, &Vec::from_iter([1, 0].into_iter().chain(rank..rank + slides.len())), b.rank(windows))?;
    let terms = b.map(Function::Multiply, &[windows, weights])?;
    b.reduce_window(terms, Reduction::Sum, rank)
}

fn convolve(
    b: &mut Builder,
    operands: [Value; 2],
    slides: &[Slide],
    groups: usize,
    is_transposed: bool,
) -> Checked<Value> {
    let (&[images, channels, ..], filters) = (b.shape(operands[0]), b.shape(operands[1])) else {
        return Err("the input has no channels".to_owned());
    };
    let inputs = channels / groups;
    let outputs = if is_transposed { filters[1] } else { filters[0] / groups };
    let (counts, taps): (Vec<_>, Vec<_>) =
        slides.iter().map(|slide| (slide.count as usize, slide.taps as usize)).unzip();
    // The domain is the groups, the images, the positions, a group's outputs, the taps and a group's inputs.
    let group = 0;
    let image = 1;
    let position = 2;
    let output = 2 + slides.len();
    let tap = output + 1;
    let input = output + 1 + slides.len();
    let grouped = |axis: usize, size: usize| Coordinate { start: 0, steps: vec![(group, size as i64), (axis, 1)] };

    let mut views = [
        View(vec![Coordinate::of(image), grouped(input, inputs)]),
        View(match is_transposed {
            true => vec![grouped(input, inputs), Coordinate::of(output)],
            false => vec![grouped(output, outputs), Coordinate::of(input)],
        }),
        View(vec![Coordinate::of(image), grouped(output, outputs)]),
    ];
    for (index, slide) in slides.iter().enumerate() {
        let steps = vec![(position + index, slide.stride), (tap + index, slide.dilation)];
        views[0].0.push(Coordinate { start: -slide.pads[0], steps });
        let (start, step) = if is_transposed { (slide.taps - 1, -1) } else { (0, 1) };
        views[1].0.push(Coordinate { start, steps: vec![(tap + index, step)] });
        views[2].0.push(Coordinate::of(position + index));
    }
    let product = Product {
        domain: [&[groups, images][..], &counts, &[outputs], &taps, &[inputs]].concat(),
        views,
        order: [0].into_iter().chain(2..2 + slides.len()).chain([1]).collect(),
        rows: (image..output).collect(),
        column: output,
        depth: (tap..=input).collect(),
        padded: (2..2 + slides.len()).collect(),
        is_convolution: true,
    };
    b.product(product, operands, &[&[images, groups.saturating_mul(outputs)][..], &counts].concat())
}

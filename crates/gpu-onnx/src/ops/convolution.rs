//! The convolutions. Their results lie in memory with the channels innermost.

use super::activation::swish;
use super::window::{Padding, Slide, Window, list, unfold};
use super::{Arguments, Attributes, Hosting, Operator, floats_only, per_channel, shape_of, shaped, sizes_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Product, Reduction, Size, Value, View};

/// The attributes that all convolutions have.
pub(super) struct Convolution {
    window: Window,
    groups: usize,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let operator = match op_type {
        "Conv" => {
            let convolution = Convolution::new(attributes);
            Operator::new(2..=3, move |b, x| {
                let sums = convolution.apply(b, floats_only(b, x[0])?, floats_only(b, x[1])?)?;
                with_bias(b, sums, x.get(2))
            })
        }
        "ConvTranspose" => {
            let convolution = Convolution::new(attributes);
            let ends = ["output_padding", "output_shape"].map(|name| attributes.integers(name));
            Operator::new(2..=3, move |b, x| convolution.transpose(b, x, &ends))
        }
        "CausalConvWithState" => {
            let dilation = attributes.count("dilation").unwrap_or(1) as i64;
            let is_gated = attributes.choice("activation", &[("none", false), ("silu", true), ("swish", true)]);
            Operator::with_outputs(2..=4, 2, move |b, x| causal(b, x, dilation, is_gated))
        }
        _ => return None,
    };
    Some(operator.hosted(Hosting::Never))
}

pub(super) fn with_bias(b: &mut Builder, sums: Value, bias: Option<Value>) -> Checked<Value> {
    let shape = b.shape(sums).to_vec();
    let bias = bias.map(|bias| per_channel(b, bias, &shape)).transpose()?;
    b.biased(sums, bias)
}

impl Convolution {
    pub(super) fn new(attributes: &mut Attributes) -> Self {
        Self { window: Window::new(attributes), groups: attributes.count("group").unwrap_or(1) }
    }

    pub(super) fn groups(&self) -> Size {
        self.groups.into()
    }

    /// Checks that the shapes of the input and the weights agree, and returns them.
    fn shapes(&self, b: &Builder, operands: [Value; 2], is_transposed: bool) -> Checked<[Vec<Size>; 2]> {
        let [shape, filters] = operands.map(|operand| b.shape(operand).to_vec());
        let groups = self.groups;
        let fits = shape.len() > 2 && shape.len() == filters.len() && filters[0] % groups == 0;
        let fits = fits && shape[1] == if is_transposed { filters[0] } else { filters[1] * groups };
        ensure!(fits, "weights of shape {filters:?} in {groups} groups do not fit an input of shape {shape:?}");
        Ok([shape, filters])
    }

    /// The operands are as [`Builder::product`] takes them.
    pub(super) fn apply(&self, b: &mut Builder, input: Value, weights: Value) -> Checked<Value> {
        let [shape, filters] = self.shapes(b, [input, weights], false)?;
        let slides = self.window.slides(&shape, Some(&filters[2..]), false)?;
        if self.groups > 1 && filters[0] == self.groups && filters[1] == 1 && b.data_type(input).is_float() {
            return depthwise(b, input, weights, &slides);
        }
        let layer = Layer { groups: self.groups.into(), inputs: filters[1], outputs: filters[0] / self.groups };
        let mut product = layer.product(shape[0], &slides);
        let [output, input_channel] = layer.axes(slides.len());
        let mut view = vec![layer.grouped(output, layer.outputs), Coordinate::of(input_channel)];
        view.extend((output + 1..input_channel).map(Coordinate::of));
        product.views[1] = View(view);
        let counts = Vec::from_iter(slides.iter().map(|slide| slide.count));
        b.product(product, [input, weights], &[&[shape[0], filters[0]][..], &counts].concat())
    }

    /// The results of one phase of the stride are a plain convolution with every `stride`th tap, mirrored. All phases
    /// are one product, so no zero between the input's elements is multiplied.
    fn transpose(&self, b: &mut Builder, x: &Arguments, ends: &[Option<Vec<i64>>; 2]) -> Checked<Value> {
        let [shape, filters] = self.shapes(b, [floats_only(b, x[0])?, floats_only(b, x[1])?], true)?;
        let spreads = self.spreads(&shape, &filters[2..], ends)?;
        let mut weights = x[1];
        let mut slides = Vec::new();
        for (index, spread) in spreads.iter().enumerate() {
            let taps = (spread.span() + spread.stride - 1) / spread.stride;
            if spread.dilation > 1 || taps * spread.stride != spread.taps {
                let place = |at: i64| if at % spread.dilation == 0 { at / spread.dilation } else { -1 };
                let places = b.table(crate::DataType::I32, &[(taps * spread.stride).into()], (0..).map(place))?;
                weights = b.resample(weights, None, &[(2 + index, places)])?;
            }
            // The first position is that of the first result that is kept.
            let first = spread.pads[0] / spread.stride;
            let count = (spread.pads[0] + spread.count).div_ceil(spread.stride) - first;
            slides.push(Slide {
                taps,
                stride: 1,
                dilation: 1,
                pads: [-first + (taps - 1), Size::ZERO],
                count,
                ..*spread
            });
        }

        let layer = Layer { groups: self.groups.into(), inputs: filters[0] / self.groups, outputs: filters[1] };
        let mut product = layer.product(shape[0], &slides);
        let [output, input_channel] = layer.axes(slides.len());
        let mut view = vec![layer.grouped(input_channel, layer.inputs), Coordinate::of(output)];
        let mut whole = vec![shape[0], filters[1] * self.groups];
        for (index, (slide, spread)) in slides.iter().zip(&spreads).enumerate() {
            let phase = product.domain.len();
            let stride = Size::from(spread.stride);
            product.domain.push(stride);
            let steps = vec![(output + 1 + index, -stride), (phase, Size::ONE)];
            view.push(Coordinate { start: stride * (slide.taps - 1), steps });
            product.views[2].0[2 + index].steps = vec![(Layer::POSITION + index, stride), (phase, Size::ONE)];
            whole.push(slide.count * stride);
        }
        product.views[1] = View(view);
        let sums = b.product(product, [x[0], weights], &whole)?;
        let results = with_bias(b, sums, x.get(2))?;
        let mut axes = spreads.iter().enumerate();
        axes.try_fold(results, |results, (index, spread)| {
            b.slice(results, 2 + index, spread.pads[0] % spread.stride, spread.count)
        })
    }

    /// For each axis of a transposed convolution, the results that are cut from its start, and the count that is kept.
    fn spreads(
        &self,
        shape: &[Size],
        taps: &[Size],
        [output_padding, output_shape]: &[Option<Vec<i64>>; 2],
    ) -> Checked<Vec<Slide>> {
        let mut slides = self.window.axes(shape, Some(taps))?;
        let padding = self.window.padding;
        let rank = slides.len();
        let extras = list("output_padding", output_padding, rank, 0)?;
        // Some exporters list the batch and the channels too.
        let output_shape =
            output_shape.as_ref().map(|shape| shape[if shape.len() == rank + 2 { 2 } else { 0 }..].to_vec());
        let wanted = output_shape.is_some().then(|| list("output_shape", &output_shape, rank, 1)).transpose()?;
        for (index, slide) in slides.iter_mut().enumerate() {
            let Slide { size, stride, .. } = *slide;
            let whole = (size - 1) * stride + extras[index] + slide.span();
            let same = matches!(padding, Padding::Same { .. }).then_some(size * stride);
            let count = wanted.as_ref().map(|wanted| wanted[index].into()).or(same);
            // A result that is larger than the input reaches grows at its end.
            count.inspect(|&count| {
                slide.share_pads((whole - count).max(0), padding != Padding::Same { is_first: false })
            });
            slide.count = sizes_of(&[count.unwrap_or(whole - slide.pads[0] - slide.pads[1])])?[0];
        }
        Ok(slides)
    }
}

/// The channels of a convolution. The counts of inputs and outputs are a group's.
struct Layer {
    groups: Size,
    inputs: Size,
    outputs: Size,
}

impl Layer {
    /// The domain is the groups, the images, the positions, a group's outputs, the taps and a group's inputs.
    const GROUP: usize = 0;
    const IMAGE: usize = 1;
    const POSITION: usize = 2;

    /// The axes of the outputs and of the inputs, for this many spatial ones.
    fn axes(&self, rank: usize) -> [usize; 2] {
        [Self::POSITION + rank, Self::POSITION + 2 * rank + 1]
    }

    fn grouped(&self, axis: usize, size: Size) -> Coordinate {
        Coordinate { start: Size::ZERO, steps: vec![(Self::GROUP, size), (axis, Size::ONE)] }
    }

    /// The product, but for its view of the weights.
    fn product(&self, images: Size, slides: &[Slide]) -> Product {
        let [output, input] = self.axes(slides.len());
        let mut windows = vec![Coordinate::of(Self::IMAGE), self.grouped(input, self.inputs)];
        let mut results = vec![Coordinate::of(Self::IMAGE), self.grouped(output, self.outputs)];
        for (index, slide) in slides.iter().enumerate() {
            windows.push(slide.covered(Self::POSITION + index, output + 1 + index));
            results.push(Coordinate::of(Self::POSITION + index));
        }
        let (counts, taps): (Vec<_>, Vec<_>) = slides.iter().map(|slide| (slide.count, Size::from(slide.taps))).unzip();
        let domain = [&[self.groups, images][..], &counts, &[self.outputs], &taps, &[self.inputs]].concat();
        let views = [View(windows), View(Vec::new()), View(results)];
        Product {
            order: [0].into_iter().chain(2..2 + slides.len()).chain([1]).collect(),
            padded: (2..2 + slides.len()).collect(),
            is_convolution: true,
            ..Product::new(domain, views, (Self::IMAGE..output).collect(), output, (output + 1..=input).collect())
        }
    }
}

/// Each channel has one filter, which is too narrow for a matrix product.
fn depthwise(b: &mut Builder, input: Value, weights: Value, slides: &[Slide]) -> Checked<Value> {
    let rank = b.rank(input);
    let windows = unfold(b, input, slides, None)?;
    // The host copies weights so that their channels are adjacent, as the input's are.
    let mut by_tap = b.move_axis(weights, 0, rank - 1)?;
    if b.constant_of(b.unwidened(weights)).is_some() {
        let shape = b.shape(by_tap).to_vec();
        by_tap = b.flatten(by_tap).and_then(|list| b.reshape(list, &shape))?;
    }
    let axes = Vec::from_iter([0].into_iter().chain(rank..rank + slides.len()).chain([1]));
    let weights = b.spread(by_tap, &axes, b.rank(windows))?;
    let terms = b.multiply(windows, weights)?;
    b.reduce_window(terms, Reduction::Sum, rank)
}

/// A depthwise convolution along time that goes on from the last samples of an earlier one. It also gives its own last.
fn causal(b: &mut Builder, x: &Arguments, dilation: i64, is_gated: bool) -> Checked<Vec<Value>> {
    let [batch, channels, len] = shape_of(b, floats_only(b, x[0])?, "input")?;
    let [_, _, taps] = shape_of(b, x[1], "weight")?;
    let weights = shaped(b, x[1], &[channels, Size::ONE, taps], "weight")?;
    let history = sizes_of(&[(taps - 1) * dilation])?[0];
    let past = match x.get(3) {
        Some(past) => shaped(b, past, &[batch, channels, history], "past_state")?,
        None => b.filled(b.data_type(x[0]), &[batch, channels, history], 0)?,
    };
    let samples = b.concat(&[past, x[0]], 2)?;
    let slide = Slide { size: history + len, taps: taps.pin(), stride: 1, dilation, pads: [Size::ZERO; 2], count: len };
    let sums = depthwise(b, samples, weights, &[slide])?;
    let result = with_bias(b, sums, x.get(2))?;
    Ok(vec![if is_gated { swish(b, result, 1.0)? } else { result }, b.slice(samples, 2, len, history)?])
}

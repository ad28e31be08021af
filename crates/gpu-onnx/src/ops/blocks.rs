//! Operators that trade channels for blocks of an image.

use super::window::Window;
use super::{Arguments, Attributes, Operator, shape_of, sizes_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Function, Pick, Scatter, Size, Value};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let lower = match op_type {
        "DepthToSpace" => depth_to_space,
        "SpaceToDepth" => space_to_depth,
        "Col2Im" => {
            let window = Window::new(attributes);
            return Some(Operator::new(3..=3, move |b, x| columns_to_image(b, x, &window)).reading(&[1, 2]).widened());
        }
        _ => return None,
    };
    let side = attributes.required("blocksize", Attributes::count).into();
    let has_channels_inside = attributes.choice("mode", &[("DCR", true), ("CRD", false)]);
    Some(Operator::unary(move |b, x| lower(b, x, side, has_channels_inside)))
}

fn depth_to_space(b: &mut Builder, x: Value, side: Size, has_channels_inside: bool) -> Checked<Value> {
    let [batch, depth, height, width] = shape_of(b, x, "its input")?;
    let channels = depth / (side * side);
    let (parts, order) = match has_channels_inside {
        true => ([side, side, channels], [0, 3, 4, 1, 5, 2]),
        false => ([channels, side, side], [0, 1, 4, 2, 5, 3]),
    };
    let blocks = b.reshape(x, &[&[batch][..], &parts, &[height, width]].concat())?;
    let moved = b.transpose(blocks, &order)?;
    b.reshape(moved, &[batch, channels, height * side, width * side])
}

fn space_to_depth(b: &mut Builder, x: Value, side: Size, has_channels_inside: bool) -> Checked<Value> {
    let [batch, channels, height, width] = shape_of(b, x, "its input")?;
    let blocks = b.reshape(x, &[batch, channels, height / side, side, width / side, side])?;
    let moved = b.transpose(blocks, if has_channels_inside { &[0, 3, 5, 1, 2, 4] } else { &[0, 1, 3, 5, 2, 4] })?;
    b.reshape(moved, &[batch, channels * side * side, height / side, width / side])
}

/// Adds each window's elements to the places of an image that the window covers.
fn columns_to_image(b: &mut Builder, x: &Arguments, window: &Window) -> Checked<Value> {
    let [batch, depth, _] = shape_of(b, x[0], "its input")?;
    let image = sizes_of(&x.sizes(b, 1)?.unwrap_or_default())?;
    let taps = sizes_of(&x.sizes(b, 2)?.unwrap_or_default())?;
    let rank = image.len();
    ensure!(taps.len() == rank, "the image has {rank} axes, and the block {}", taps.len());
    let outer = [batch, depth / taps.iter().product::<Size>()];
    let shape = [&outer[..], &image].concat();
    let slides = window.slides(&shape, Some(&taps), false)?;
    let counts = Vec::from_iter(slides.iter().map(|slide| slide.count));
    let updates = b.reshape(x[0], &[&outer[..], &taps, &counts].concat())?;

    let mut places = Vec::new();
    for (index, slide) in slides.iter().enumerate() {
        let covered = slide.places(b)?;
        places.push(b.spread(covered, &[2 + rank + index, 2 + index], 2 + 2 * rank)?);
    }
    let picks = (0..2).map(Pick::Kept).chain(slides.iter().map(|_| Pick::Indexed(Vec::new()))).collect();
    let blank = b.filled(b.data_type(x[0]), &shape, 0)?;
    b.scatter(Scatter { picks, combine: Some(Function::Add) }, [blank, updates], &places)
}

//! Pools over windows, and over whole images.

use super::window::{Slide, Window, unfold};
use super::{Attributes, Operator, floats_only};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Function, Reduction, Value, extremes};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let global = |reduction| {
        Operator::new(1..=1, move |b, x| {
            ensure!(b.rank(x[0]) >= 2, "the shape {:?} has no channels", b.shape(x[0]));
            b.reduce(floats_only(b, x[0])?, reduction, &Vec::from_iter(2..b.rank(x[0])), true)
        })
    };
    let counts_pads = match op_type {
        "GlobalAveragePool" => return Some(global(Reduction::Mean)),
        "GlobalMaxPool" => return Some(global(Reduction::Max)),
        "AveragePool" => Some(attributes.flag("count_include_pad", false)),
        // The order concerns only the indices, which are not made.
        "MaxPool" => attributes.integer("storage_order").and(None),
        _ => return None,
    };
    let kernel = Some(attributes.required("kernel_shape", Attributes::integers));
    let mut window = Window::new(attributes);
    let rounds_up = attributes.flag("ceil_mode", false);
    window.kernel = kernel;
    // ONNX's reference counts the taps that overhang the padding, and its runtime does not.
    if rounds_up && counts_pads == Some(true) && window.dilations.iter().flatten().any(|&dilation| dilation != 1) {
        attributes.refuse("dilations, ceil_mode and count_include_pad together");
    }
    Some(Operator::new(1..=1, move |b, x| {
        let slides = window.slides(b.shape(x[0]), None, rounds_up)?;
        if let Some(counts_pads) = counts_pads {
            return average(b, floats_only(b, x[0])?, &slides, counts_pads);
        }
        let least = b.scalar(x[0], extremes(b.data_type(x[0])).0)?;
        let windows = unfold(b, x[0], &slides, Some(least))?;
        b.reduce_window(windows, Reduction::Max, b.rank(x[0]))
    }))
}

fn average(b: &mut Builder, x: Value, slides: &[Slide], counts_pads: bool) -> Checked<Value> {
    let windows = unfold(b, x, slides, None)?;
    let mut counts = b.scalar(x, 1)?;
    for (index, &slide) in slides.iter().enumerate() {
        let counted = if counts_pads { -slide.pads[0]..slide.size + slide.pads[1] } else { 0..slide.size };
        let count = |position| (slide.covered(position).filter(|at| counted.contains(at)).count() as i64).into();
        let table = b.table(DataType::F32, &[slide.count as usize], (0..).map(count))?;
        let table = b.spread(table, &[index], slides.len())?;
        counts = b.map(Function::Multiply, &[counts, table])?;
    }
    let sums = b.reduce_window(windows, Reduction::Sum, b.rank(x))?;
    b.map(Function::Divide, &[sums, counts])
}

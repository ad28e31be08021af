//! ScatterND, as a gather. The host works out from the indices which update each slice takes, if any.

use super::{Arguments, Attributes, Operator};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Value};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    (op_type == "ScatterND").then(|| {
        attributes.choice("reduction", &[("none", ())]);
        Operator::new(3..=3, scatter).reading(&[1])
    })
}

fn scatter(b: &mut Builder, x: &Arguments) -> Checked<Value> {
    let [shape, given, updated] = [0, 1, 2].map(|input| b.shape(x[input]).to_vec());
    let mismatch =
        || format!("indices of shape {given:?} and updates of shape {updated:?} do not fit data of shape {shape:?}");
    let (&width, outer) = given.split_last().ok_or_else(mismatch)?;
    let (picked, inner) = shape.split_at_checked(width).ok_or_else(mismatch)?;
    ensure!(width > 0 && updated == [outer, inner].concat(), "{}", mismatch());
    ensure!(b.data_type(x[1]) == DataType::I64, "the indices are {}, not int64", b.data_type(x[1]));

    let indices = b.constant_of(x[1]).ok_or("its indices are known only on the device")?;
    let indices: Vec<_> = indices.numbers().map(|index| index.integer()).collect();
    let [slices, updates, slice_len] = [picked, outer, inner].map(|sizes| sizes.iter().product::<usize>());
    let mut sources = vec![-1i64; slices];
    for (update, tuple) in (0..).zip(indices.chunks(width)) {
        let mut slice = 0;
        for (&index, &size) in tuple.iter().zip(picked) {
            let size = size as i64;
            ensure!((-size..size).contains(&index), "an index is out of range for an axis of size {size}");
            slice = slice * size + index.rem_euclid(size);
        }
        sources[slice as usize] = update;
    }
    if updates == 0 {
        return Ok(x[0]);
    }
    let kept = b.reshape(x[0], &[slices, slice_len])?;
    let rows = b.reshape(x[2], &[updates, slice_len])?;
    let merged = b.resample(rows, Some(kept), [(0, slices, Box::new(|at: i64| sources[at as usize]) as _)])?;
    b.reshape(merged, &shape)
}

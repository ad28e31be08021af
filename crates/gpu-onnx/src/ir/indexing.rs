//! Coordinates as values, and the gathers and scatters that take them.

use super::{Builder, Coordinate, Fault, Function, Layout, Op, Pick, Reduction, Scatter, Size, Value};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::tensor::checked_len;

impl Builder {
    /// A coordinate at each place of a shape, as an `int32`.
    pub(crate) fn index(&mut self, coordinate: &Coordinate, shape: &[Size]) -> Checked<Value> {
        self.node(Op::Index(coordinate.layout(shape.len())), &[], DataType::I32, shape)
    }

    /// The list of `count` integers from `first` on.
    pub(crate) fn count_from(&mut self, first: impl Into<Size>, count: Size) -> Checked<Value> {
        self.index(&Coordinate::stepping(first, 0, 1), &[count])
    }

    /// The coordinate along one axis of a shape, with one element along the others.
    pub(crate) fn coordinate(&mut self, shape: &[Size], axis: usize) -> Checked<Value> {
        let mut own = vec![Size::ONE; shape.len()];
        own[axis] = shape[axis];
        self.index(&Coordinate::of(axis), &own)
    }

    /// The number of each place of a shape, in row-major order. That is left to kernels, and costs nothing unless it is used.
    pub(crate) fn place_numbers(&mut self, shape: &[Size]) -> Value {
        self.push(Op::Index(Layout::row_major(shape)), &[], DataType::I32, shape)
    }

    /// Indices that may count from the end of an axis, as places in it. One that is outside fails the run.
    pub(crate) fn places(&mut self, indices: Value, size: Size) -> Checked<Value> {
        let data_type = self.data_type(indices);
        ensure!(matches!(data_type, DataType::I32 | DataType::I64), "the indices are {data_type}, not int32 or int64");
        let places = self.map_with(Function::WrapIndex, indices, size)?;
        let is_right = self.greater(places, -1)?;
        self.checked(places, is_right, Fault::Index { size })
    }

    /// The kept axes have their sizes in `shape`, to which the others broadcast.
    pub(crate) fn gather(
        &mut self,
        data: Value,
        picks: Vec<Pick>,
        outside: Option<Value>,
        places: &[Value],
        shape: &[Size],
    ) -> Checked<Value> {
        let outside = outside.map_or_else(|| self.scalar(data, 0), Ok)?;
        let data_type = self.data_type(data);
        ensure!(self.data_type(outside) == data_type, "it cannot combine {data_type} with {}", self.data_type(outside));
        if let Some(result) = self.gather_in_parts(data, &picks, outside, places, shape)? {
            return Ok(result);
        }
        self.node(Op::Gather(picks), &[&[data, outside], places].concat(), data_type, shape)
    }

    /// Resamples axes of `data`, in their order. Each has a list of the place that each new coordinate takes.
    pub(crate) fn resample(&mut self, data: Value, outside: Option<Value>, axes: &[(usize, Value)]) -> Checked<Value> {
        let mut shape = self.shape(data).to_vec();
        let mut axes = axes.to_vec();
        let mut picks = Vec::from_iter((0..shape.len()).map(Pick::Kept));
        let mut places = Vec::new();
        axes.sort_unstable();
        for (axis, list) in axes {
            shape[axis] = self.len(list);
            places.push(self.spread(list, &[axis], shape.len())?);
            picks[axis] = Pick::Indexed(vec![axis]);
        }
        checked_len(&shape)?;
        if places.is_empty() { Ok(data) } else { self.gather(data, picks, outside, &places, &shape) }
    }

    /// `count` elements along an axis from `first` on, with `outside`, or else 0, for those that do not exist.
    pub(crate) fn window(
        &mut self,
        data: Value,
        axis: usize,
        [first, count]: [Size; 2],
        outside: Option<Value>,
    ) -> Checked<Value> {
        let places = self.count_from(first, count)?;
        self.resample(data, outside, &[(axis, places)])
    }

    /// A copy of `data` with updates at some places.
    pub(crate) fn scatter(
        &mut self,
        scatter: Scatter,
        [data, updates]: [Value; 2],
        places: &[Value],
    ) -> Checked<Value> {
        let data_type = self.data_type(data);
        ensure!(self.data_type(updates) == data_type, "it cannot combine {data_type} with {}", self.data_type(updates));
        if let Some(function) = scatter.combine {
            function.result_type(&[data_type; 2])?;
        }
        let shape = self.shape(data).to_vec();
        self.node(Op::Scatter(scatter), &[&[data, updates], places].concat(), data_type, &shape)
    }

    /// For a list of flags, the number of those up to each that hold, and the number of all that do.
    pub(crate) fn count_flags(&mut self, flags: Value) -> Checked<[Value; 2]> {
        let ones = self.cast(flags, DataType::I32)?;
        Ok([self.scan(ones, Reduction::Sum, 0)?, self.reduce(ones, Reduction::Sum, &[0], false)?])
    }

    /// The indices of the `count` flags that hold, given the running counts from [`Builder::count_flags`].
    pub(crate) fn flagged(&mut self, counts: Value, count: Size) -> Checked<Value> {
        let len = self.len(counts);
        let before = self.window(counts, 0, [(-1).into(), len], None)?;
        let holds = self.less(before, counts)?;
        let places = self.select(holds, before, -1)?;
        let indices = self.count_from(0, len)?;
        let blank = self.filled(DataType::I32, &[count], 0)?;
        self.scatter(Scatter { picks: vec![Pick::Indexed(vec![0])], combine: None }, [blank, indices], &[places])
    }
}

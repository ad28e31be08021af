//! A node's inputs, and the values of those that planning needs.

use std::ops::Index;

use crate::error::{Checked, ensure};
use crate::ir::{Builder, Size, Value};
use crate::number::Number;

/// Indexing is for the inputs that are never left out.
#[derive(Clone)]
pub(crate) struct Arguments(pub(crate) Vec<Option<Value>>);

impl Index<usize> for Arguments {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.0[index].as_ref().expect("required inputs are counted before a node is lowered")
    }
}

impl Arguments {
    pub(crate) fn get(&self, index: usize) -> Option<Value> {
        self.0.get(index).copied().flatten()
    }

    /// An input that comes after one that may be left out.
    pub(super) fn required(&self, index: usize) -> Checked<Value> {
        self.get(index).ok_or_else(|| format!("it lacks input {index}"))
    }

    pub(crate) fn all(&self) -> Vec<Value> {
        self.0.iter().flatten().copied().collect()
    }

    /// With each 16-bit float as a `float32`.
    pub(super) fn widened(&self, builder: &mut Builder) -> Checked<Self> {
        self.0.iter().map(|value| value.map(|value| builder.widen(value)).transpose()).collect::<Checked<_>>().map(Self)
    }

    /// The values of a host input, which is a short list.
    pub(super) fn numbers(&self, builder: &Builder, index: usize) -> Checked<Option<Vec<Number>>> {
        let Some(value) = self.get(index) else { return Ok(None) };
        let constant =
            builder.constant_of(value).ok_or_else(|| format!("input {index} is known only on the device"))?;
        ensure!(
            builder.len(value) <= 1 << 16,
            "input {index} should be a short list, but has the shape {:?}",
            constant.shape
        );
        Ok(Some(constant.numbers().collect()))
    }

    /// Integers that may change from run to run.
    pub(super) fn sizes(&self, builder: &Builder, index: usize) -> Checked<Option<Vec<Size>>> {
        let is_float = self.get(index).is_some_and(|value| builder.data_type(value).is_float());
        ensure!(!is_float, "input {index} should hold integers, not floats");
        Ok(self.numbers(builder, index)?.map(|numbers| numbers.into_iter().map(Number::size).collect()))
    }

    /// One such integer.
    pub(super) fn size(&self, builder: &Builder, index: usize) -> Checked<Option<Size>> {
        match self.sizes(builder, index)?.as_deref() {
            None => Ok(None),
            Some(&[size]) => Ok(Some(size)),
            Some(sizes) => Err(format!("input {index} should be one integer, but is {sizes:?}")),
        }
    }

    /// One that has to be given, and to be a possible size of an axis.
    pub(super) fn len(&self, builder: &Builder, index: usize) -> Checked<Size> {
        let size = self.size(builder, index)?.ok_or_else(|| format!("it lacks input {index}"))?;
        Ok(super::sizes_of(&[size])?[0])
    }

    /// Integers that the plan then requires of every run.
    pub(super) fn integers(&self, builder: &Builder, index: usize) -> Checked<Option<Vec<i64>>> {
        Ok(self.sizes(builder, index)?.map(|sizes| sizes.into_iter().map(Size::pin).collect()))
    }

    pub(super) fn floats(&self, builder: &Builder, index: usize) -> Checked<Vec<f32>> {
        Ok(self.numbers(builder, index)?.into_iter().flatten().map(Number::single).collect())
    }

    /// A list that older opsets have as an attribute.
    pub(super) fn integers_or(
        &self,
        builder: &Builder,
        index: usize,
        attribute: &Option<Vec<i64>>,
    ) -> Checked<Option<Vec<i64>>> {
        Ok(self.integers(builder, index)?.or_else(|| attribute.clone()))
    }
}

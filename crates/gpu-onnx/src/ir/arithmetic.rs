//! Elementwise arithmetic in few words, and the casts around 16-bit floats.
//!
//! Those are only stored. An operator widens them to `float32`, and narrows its result. The next operator then takes
//! the result as it was before that, so a chain of them is rounded only where a tensor has to be 16 bits wide. On CUDA
//! that is wherever one is stored, since matrix units read it so.

use super::{Builder, Fault, Function, Op, Size, Value};
use crate::DataType;
use crate::error::Checked;

/// A value, or a number that takes the type of the value that it is combined with.
pub(crate) trait Argument: Copy {
    fn beside(self, builder: &mut Builder, other: Value) -> Checked<Value>;
}

impl Argument for Value {
    fn beside(self, _: &mut Builder, _: Value) -> Checked<Value> {
        Ok(self)
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {
        $(impl Argument for $number {
            fn beside(self, builder: &mut Builder, other: Value) -> Checked<Value> {
                builder.scalar(other, self)
            }
        })*
    };
}
numbers!(i32, i64, f32, f64, Size);

macro_rules! binary {
    ($($name:ident: $function:ident,)*) => {
        impl Builder {
            $(pub(crate) fn $name(&mut self, left: Value, right: impl Argument) -> Checked<Value> {
                self.map_with(Function::$function, left, right)
            })*
        }
    };
}
binary! {
    add: Add,
    subtract: Subtract,
    multiply: Multiply,
    divide: Divide,
    modulo: Modulo,
    min: Min,
    max: Max,
    less: Less,
    less_equal: LessEqual,
    equal: Equal,
    and: BitAnd,
    or: BitOr,
}

pub(super) fn is_half(data_type: DataType) -> bool {
    matches!(data_type, DataType::F16 | DataType::BF16)
}

impl Builder {
    pub(crate) fn map_with(&mut self, function: Function, left: Value, right: impl Argument) -> Checked<Value> {
        let right = right.beside(self, left)?;
        self.map(function, &[left, right])
    }

    pub(crate) fn greater(&mut self, left: Value, right: impl Argument) -> Checked<Value> {
        let right = right.beside(self, left)?;
        self.less(right, left)
    }

    pub(crate) fn not(&mut self, value: Value) -> Checked<Value> {
        self.map_with(Function::BitXor, value, -1)
    }

    pub(crate) fn clamp(&mut self, value: Value, least: impl Argument, most: impl Argument) -> Checked<Value> {
        let raised = self.max(value, least)?;
        self.min(raised, most)
    }

    /// `value * slope + shift`
    pub(crate) fn linear(&mut self, value: Value, slope: impl Argument, shift: impl Argument) -> Checked<Value> {
        let scaled = self.multiply(value, slope)?;
        self.add(scaled, shift)
    }

    /// Adds a bias, if there is one.
    pub(crate) fn biased(&mut self, value: Value, bias: Option<Value>) -> Checked<Value> {
        bias.map_or(Ok(value), |bias| self.add(value, bias))
    }

    /// A function of C++'s math library.
    pub(crate) fn math(&mut self, name: &'static str, value: Value) -> Checked<Value> {
        self.map(Function::Math(name), &[value])
    }

    pub(crate) fn select(&mut self, condition: Value, then: Value, otherwise: impl Argument) -> Checked<Value> {
        let otherwise = otherwise.beside(self, then)?;
        self.map(Function::Select, &[condition, then, otherwise])
    }

    /// The value, which fails the run wherever the condition does not hold.
    pub(crate) fn checked(&mut self, value: Value, condition: Value, fault: Fault) -> Checked<Value> {
        self.map(Function::Check(fault), &[value, condition])
    }

    /// An integer divisor, which fails the run where it is 0.
    pub(crate) fn divisor(&mut self, value: Value) -> Checked<Value> {
        if self.data_type(value).is_float() {
            return Ok(value);
        }
        let is_right = self.cast(value, DataType::Bool)?;
        self.checked(value, is_right, Fault::Division)
    }

    pub(crate) fn cast(&mut self, value: Value, to: DataType) -> Checked<Value> {
        match self.unrounded.get(&value) {
            _ if self.data_type(value) == to => Ok(value),
            Some(&wide) if to == DataType::F32 => Ok(wide),
            _ => self.map(Function::Cast(to), &[value]),
        }
    }

    /// A 16-bit float as a `float32`, and any other value as it is.
    pub(crate) fn widen(&mut self, value: Value) -> Checked<Value> {
        if is_half(self.data_type(value)) { self.cast(value, DataType::F32) } else { Ok(value) }
    }

    /// A `float32` as the type `to`, if that is a 16-bit float. Any other value stays as it is.
    pub(crate) fn narrow(&mut self, value: Value, to: DataType) -> Checked<Value> {
        if !is_half(to) || self.data_type(value) != DataType::F32 {
            return Ok(value);
        }
        let narrow = self.cast(value, to)?;
        if self.constant_of(value).is_none() {
            self.unrounded.insert(narrow, value);
        }
        Ok(narrow)
    }

    /// Lowers an operator whose floats have the type `float`, and narrows its results to that.
    pub(crate) fn with_results_of(
        &mut self,
        float: DataType,
        inputs: &[Value],
        lower: impl FnOnce(&mut Self) -> Checked<Vec<Value>>,
    ) -> Checked<Vec<Value>> {
        let results = self.computing_in(float, inputs, |b| {
            let results = lower(b)?;
            for &result in &results {
                b.store_narrow(result);
            }
            Ok(results)
        })?;
        results.into_iter().map(|result| self.narrow(result, float)).collect()
    }

    /// Lets `lower` multiply and store as `float`, where that is faster. With few `inputs` it is not, and would only round.
    pub(crate) fn computing_in<T>(
        &mut self,
        float: DataType,
        inputs: &[Value],
        lower: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        const FEW_ELEMENTS: i64 = 1024;
        let is_small = |&input: &Value| self.len(input).fixed().is_some_and(|len| len <= FEW_ELEMENTS);
        // A sealed model has to have the same kernels at all sizes.
        let pays = self.is_faster_in(float) && (self.is_sealed || !inputs.iter().all(is_small));
        let outer = self.narrow_call;
        self.narrow_call = outer.or(pays.then_some((float, self.nodes.len())));
        let result = lower(self);
        self.narrow_call = outer;
        result
    }

    fn is_faster_in(&self, float: DataType) -> bool {
        is_half(float) && self.target.is_some_and(|target| self.machine.has_kernels_for(target, float))
    }

    /// Has a value that the present operator has computed be stored as that operator's 16-bit float, if it is stored.
    pub(crate) fn store_narrow(&mut self, value: Value) {
        if let Some((float, first)) = self.narrow_call {
            self.store_as(value, float, first);
        }
    }

    /// Narrows the result of an operator that widens its own inputs, and has it stored as narrow too.
    pub(crate) fn narrow_result(&mut self, value: Value, to: DataType) -> Checked<Value> {
        if self.is_faster_in(to) {
            self.store_as(value, to, 0);
        }
        self.narrow(value, to)
    }

    /// The values before `first` are other operators', and stay as they are.
    fn store_as(&mut self, value: Value, float: DataType, first: Value) {
        let node = &self.nodes[value];
        match node.op {
            _ if value < first || node.data_type != DataType::F32 => {}
            Op::View(_) | Op::Reshape | Op::Either(_) => {
                node.inputs.clone().into_iter().for_each(|input| self.store_as(input, float, first))
            }
            Op::Map(_)
            | Op::Gather(_)
            | Op::Concat { .. }
            | Op::Reduce(_)
            | Op::Normalize { .. }
            | Op::Product(_)
            | Op::Attention(_) => {
                self.stored_narrow.insert(value, float);
            }
            _ => {}
        }
    }

    /// The 16-bit floats that a value is no more than a widening of, or else the value.
    pub(crate) fn unwidened(&self, value: Value) -> Value {
        let node = &self.nodes[value];
        let is_widening = matches!(node.op, Op::Map(Function::Cast(DataType::F32)));
        if is_widening && is_half(self.data_type(node.inputs[0])) { node.inputs[0] } else { value }
    }

    /// Moves a value's elements with `arrange`. That goes before a narrowing, or a widening of weights, so that whatever
    /// takes the result can still do without the cast.
    pub(super) fn rearranged(
        &mut self,
        value: Value,
        arrange: &dyn Fn(&mut Self, Value) -> Checked<Value>,
    ) -> Checked<Value> {
        if let Some(&wide) = self.unrounded.get(&value) {
            let arranged = arrange(self, wide)?;
            return self.narrow(arranged, self.data_type(value));
        }
        let narrow = self.unwidened(value);
        if narrow != value && self.constant_of(narrow).is_some() {
            let arranged = arrange(self, narrow)?;
            return self.widen(arranged);
        }
        arrange(self, value)
    }
}

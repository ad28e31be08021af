//! A caller's own expressions, fused into a map, a reduction or a filter.

use std::marker::PhantomData;

use gpu_core::{GpuBuffer, HasScalarType, Input, KernelArg, Result, ScalarType, Stream, args};

use self::sealed::Describe;
use crate::family::Family;
use crate::job::{Parameter, job};
use crate::kernel::{Kernel, Unit, embed};
use crate::reduce::Reduction;
use crate::scan::Scan;
use crate::{Element, Operator, check, selection};

/// A CUDA C++ expression over named operands, which gives a `T` for each index `i`. It is compiled when it is first used.
///
/// ```no_run
/// # use gpu_algo::{Expression, Operator};
/// # use gpu_core::{GpuBuffer, Stream};
/// # fn demo(stream: &Stream, x: &GpuBuffer<f32>, y: &GpuBuffer<f32>, total: &GpuBuffer<f32>) -> gpu_core::Result<()> {
/// // SAFETY: the text touches no memory.
/// let saxpy = unsafe { Expression::<f32>::new("a * x + y") }.value::<f32>("a").array::<f32>("x").array::<f32>("y");
/// saxpy.map(stream, y, &[&2f32, x, y])?;
/// saxpy.reduce(stream, total, Operator::Max, &[&-1f32, x, y])?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Expression<T> {
    text: String,
    operands: Vec<(String, ScalarType, Shape)>,
    result: PhantomData<fn() -> T>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shape {
    Array,
    Scalar,
    Value,
}

/// A caller's own operator for [`Expression::fold`].
#[derive(Debug, Clone)]
pub struct Fold {
    operator: String,
    identity: String,
}

/// What an expression's operand is given as: a buffer, a value, or a graph's [`Input`].
pub trait Operand: Describe {}

mod sealed {
    pub trait Describe {
        /// Its type, with its bytes and its length if it is a buffer.
        fn describe(&self) -> (gpu_core::ScalarType, Option<(gpu_core::GpuBuffer, usize)>);
        fn argument(&self) -> &dyn gpu_core::KernelArg;
    }
}

impl<T: Describe> Operand for T {}

impl<T: Element> Describe for GpuBuffer<T> {
    fn describe(&self) -> (ScalarType, Option<(GpuBuffer, usize)>) {
        (T::TYPE, Some((self.bytes(), self.len())))
    }

    fn argument(&self) -> &dyn KernelArg {
        self
    }
}

macro_rules! values {
    ($($ty:ty),*) => {$(values!(@one $ty, $ty); values!(@one Input<$ty>, $ty);)*};
    (@one $operand:ty, $ty:ty) => {
        impl Describe for $operand {
            fn describe(&self) -> (ScalarType, Option<(GpuBuffer, usize)>) {
                (<$ty>::TYPE, None)
            }

            fn argument(&self) -> &dyn KernelArg {
                self
            }
        }
    };
}

values!(u32, i32, f32, u64, i64, f64);

impl Fold {
    /// `operator` is an expression of `a` and `b` that is associative and commutative, such as `a * b`.
    /// `identity` is one that it leaves any other unchanged with, such as `1`.
    ///
    /// # Safety
    /// As for [`Expression::new`].
    pub unsafe fn new(operator: &str, identity: &str) -> Self {
        Self { operator: operator.to_owned(), identity: identity.to_owned() }
    }
}

impl<T: Element> Expression<T> {
    /// An expression with no operands yet.
    ///
    /// # Safety
    /// The text is trusted like a kernel's. It touches no memory but through its operands' names, and always ends.
    pub unsafe fn new(text: &str) -> Self {
        Self { text: text.to_owned(), operands: Vec::new(), result: PhantomData }
    }

    /// Adds an operand that is a buffer. In the text, its name is its element `i`.
    #[must_use]
    pub fn array<U: Element>(self, name: &str) -> Self {
        self.operand::<U>(name, Shape::Array)
    }

    /// Adds an operand that is a buffer of one element, such as a reduction's result.
    #[must_use]
    pub fn scalar<U: Element>(self, name: &str) -> Self {
        self.operand::<U>(name, Shape::Scalar)
    }

    /// Adds an operand that the host gives by value.
    #[must_use]
    pub fn value<U: Element>(self, name: &str) -> Self {
        self.operand::<U>(name, Shape::Value)
    }

    fn operand<U: Element>(mut self, name: &str, shape: Shape) -> Self {
        self.operands.push((name.to_owned(), U::TYPE, shape));
        self
    }

    /// Sets each element of `out` to the expression. `out` may be one of the arrays, which are all as long.
    pub fn map(&self, stream: &Stream, out: &GpuBuffer<T>, operands: &[&dyn Operand]) -> Result<()> {
        let (_, arguments) = self.check(operands, Some(out.len()), |name, buffer, len| match len == out.len() {
            true if buffer.len() == out.byte_len() => check::same_or_apart(("out", &out.bytes()), (name, buffer)),
            _ => check::apart(("out", out), (name, buffer)),
        })?;
        // SAFETY: the arrays are as long as `out`, and the expression's maker vouched for its text.
        unsafe { self.mapper()?.map(stream, out, &arguments) }
    }

    /// Combines the expression over all the indices of its arrays into `out`, in one pass.
    pub fn reduce(
        &self,
        stream: &Stream,
        out: &GpuBuffer<T>,
        operator: Operator,
        operands: &[&dyn Operand],
    ) -> Result<()> {
        self.run(stream, out, &self.reducer(operator, None)?, operands)
    }

    /// Does what [`Expression::reduce`] does, with the caller's own operator.
    pub fn fold(&self, stream: &Stream, out: &GpuBuffer<T>, fold: &Fold, operands: &[&dyn Operand]) -> Result<()> {
        self.run(stream, out, &self.reducer(Operator::Sum, Some(fold))?, operands)
    }

    /// Does what [`compact`](crate::compact) does, for the indices at which the expression is not 0.
    pub fn filter<V: Element>(
        &self,
        stream: &Stream,
        out: &GpuBuffer<V>,
        count: &GpuBuffer<u32>,
        values: &GpuBuffer<V>,
        operands: &[&dyn Operand],
    ) -> Result<()> {
        let is_apart = |name: &str, buffer: &GpuBuffer, _| {
            check::apart(("out", out), (name, buffer))?;
            check::apart(("count", count), (name, buffer))
        };
        let (_, arguments) = self.check(operands, Some(values.len()), is_apart)?;
        let filter = self.filterer::<V>()?;
        let len = selection::begin(stream, out, count, values)?;
        // SAFETY: the arrays are that long, the job checks where it stores, and the text was vouched for.
        unsafe {
            filter.run(stream, values.len(), &[args![out.bytes(), count, len, values.bytes()], &arguments].concat())
        }
    }

    fn run(&self, stream: &Stream, out: &GpuBuffer<T>, reduction: &Reduction, operands: &[&dyn Operand]) -> Result<()> {
        check::length("out", out, 1)?;
        let (Some(len), arguments) = self.check(operands, None, |_, _, _| Ok(()))? else {
            return check::refuse("an expression needs an array to be reduced over".to_owned());
        };
        // SAFETY: the arrays are that long, the job stores one element, and the text was vouched for.
        unsafe { reduction.run(stream, len, &arguments, args![out]) }
    }

    /// Returns the arrays' length, if it is known, and the kernel's arguments.
    fn check<'a>(
        &self,
        given: &[&'a dyn Operand],
        mut len: Option<usize>,
        check_buffer: impl Fn(&str, &GpuBuffer, usize) -> Result<()>,
    ) -> Result<(Option<usize>, Vec<&'a dyn KernelArg>)> {
        if given.len() != self.operands.len() {
            return check::refuse(format!(
                "`{}` has {} operands, but {} were given",
                self.text,
                self.operands.len(),
                given.len()
            ));
        }
        for ((name, ty, shape), operand) in self.operands.iter().zip(given) {
            let (given_ty, buffer) = operand.describe();
            if given_ty != *ty || buffer.is_none() != (*shape == Shape::Value) {
                let kind = |is_value| if is_value { "a value" } else { "a buffer" };
                let wanted = kind(*shape == Shape::Value);
                let got = kind(buffer.is_none());
                let [ty, given_ty] = [ty.cpp_name(), given_ty.cpp_name()];
                return check::refuse(format!("`{name}` is {wanted} of {ty}, but got {got} of {given_ty}"));
            }
            if let Some((buffer, elements)) = buffer {
                let wanted = if *shape == Shape::Array { *len.get_or_insert(elements) } else { 1 };
                if elements != wanted {
                    return check::refuse(format!("`{name}` has {elements} elements, and needs {wanted}"));
                }
                check_buffer(name, &buffer, elements)?;
            }
        }
        Ok((len, given.iter().map(|&operand| operand.argument()).collect()))
    }

    pub(crate) fn mapper(&self) -> Result<Kernel> {
        let (unit, types) = self.unit(None)?;
        Ok(unit.kernel(Family::Map(job!(Expression()).followed_by(types))))
    }

    pub(crate) fn reducer(&self, operator: Operator, fold: Option<&Fold>) -> Result<Reduction> {
        let (unit, types) = self.unit(fold).map(|(unit, types)| (unit.with(operator), types))?;
        Ok(Reduction::new(
            unit.kernel(Family::Reduce(job!(Expression()).followed_by(types))),
            unit.kernel(Family::Conclude(job!(OwnTotal(*mut T)))),
            size_of::<T>(),
        ))
    }

    pub(crate) fn filterer<V: Element>(&self) -> Result<Scan> {
        let (unit, types) = self.unit(None)?;
        let job = job!(Filter(*mut V::Bits, *mut u32, u32, *const V::Bits)).followed_by(types);
        Ok(Scan::new(unit.and::<V::Bits>(), job, size_of::<u32>(), true))
    }

    /// Also returns the operands' types.
    fn unit(&self, fold: Option<&Fold>) -> Result<(Unit, Vec<Parameter>)> {
        let mut types = Vec::new();
        let mut parameters = String::new();
        let mut values = String::new();
        for (index, (name, ty, shape)) in self.operands.iter().enumerate() {
            let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_identifier || name == "i" || self.operands[..index].iter().any(|earlier| earlier.0 == *name) {
                return check::refuse(format!(
                    "`{name}` cannot name an operand: a name starts with a letter, is not `i`, and is used once"
                ));
            }
            let (parameter, element) = match shape {
                Shape::Array => (Parameter::Reads(*ty), "[i]"),
                Shape::Scalar => (Parameter::Reads(*ty), "[0]"),
                Shape::Value => (Parameter::Value(*ty), ""),
            };
            types.push(parameter);
            parameters += &format!(", {parameter} _{index}");
            values += &format!(" const {} {name} = _{index}{element};", ty.cpp_name());
        }
        let has_fold = if fold.is_some() { "#define HAS_FOLD\n" } else { "" };
        let operands = format!("#define OPERAND_PARAMETERS {parameters}\n#define OPERAND_VALUES {values}\n{has_fold}");
        let mut headers = vec![("operands.h", operands), ("expression", self.text.clone())];
        headers.extend(
            fold.into_iter()
                .flat_map(|fold| [("operator", fold.operator.clone()), ("identity", fold.identity.clone())]),
        );
        Ok((Unit::of::<T>(embed!("expression.cu")).including(headers), types))
    }
}

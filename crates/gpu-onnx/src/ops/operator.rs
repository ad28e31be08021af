//! What the loader finds for a node.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Arguments;
use crate::control::Control;
use crate::error::Checked;
use crate::ir::{Builder, Value};

type Lowering = dyn Fn(&mut Builder, &Arguments) -> Checked<Vec<Value>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Operator {
    /// How many it takes. The first are never left out.
    pub(crate) inputs: RangeInclusive<usize>,
    pub(crate) outputs: usize,
    /// The inputs whose values it needs while a run is planned.
    pub(crate) host_inputs: &'static [usize],
    pub(crate) hosting: Hosting,
    pub(crate) action: Action,
    /// If its results' shapes depend on its inputs' values, an operator that measures them first. The outputs of that
    /// one come before this one's inputs.
    pub(crate) first: Option<Box<Operator>>,
    /// Whether an input may be a sequence, which it hands on.
    pub(crate) passes_sequences: bool,
    is_random: bool,
}

#[derive(Clone)]
pub(crate) enum Action {
    Lower(Arc<Lowering>),
    Control(Control),
}

/// Whether the host can compute an operator's results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hosting {
    Never,
    /// From the values of this many inputs, and the types and shapes of the others.
    FromFirst(usize),
}

/// Any number of inputs.
pub(super) const MANY: RangeInclusive<usize> = 1..=usize::MAX;

impl Operator {
    pub(super) fn new(
        inputs: RangeInclusive<usize>,
        lower: impl Fn(&mut Builder, &Arguments) -> Checked<Value> + Send + Sync + 'static,
    ) -> Self {
        Self::with_outputs(inputs, 1, move |builder, arguments| Ok(vec![lower(builder, arguments)?]))
    }

    pub(super) fn unary(lower: impl Fn(&mut Builder, Value) -> Checked<Value> + Send + Sync + 'static) -> Self {
        Self::new(1..=1, move |builder, arguments| lower(builder, arguments[0]))
    }

    pub(super) fn with_outputs(
        inputs: RangeInclusive<usize>,
        outputs: usize,
        lower: impl Fn(&mut Builder, &Arguments) -> Checked<Vec<Value>> + Send + Sync + 'static,
    ) -> Self {
        Self::of(inputs, outputs, Action::Lower(Arc::new(lower)))
    }

    pub(super) fn control(inputs: RangeInclusive<usize>, outputs: usize, control: Control) -> Self {
        Self::of(inputs, outputs, Action::Control(control)).hosted(Hosting::Never)
    }

    fn of(inputs: RangeInclusive<usize>, outputs: usize, action: Action) -> Self {
        let hosting = Hosting::FromFirst(usize::MAX);
        Self {
            inputs,
            outputs,
            host_inputs: &[],
            hosting,
            action,
            first: None,
            passes_sequences: false,
            is_random: false,
        }
    }

    pub(super) fn reading(self, host_inputs: &'static [usize]) -> Self {
        Self { host_inputs, ..self }
    }

    pub(super) fn hosted(self, hosting: Hosting) -> Self {
        Self { hosting, ..self }
    }

    /// The first output of `first` is a count, which this one reads.
    pub(super) fn after(self, first: Self) -> Self {
        Self { first: Some(Box::new(first)), ..self }.reading(&[0])
    }

    pub(super) fn passing_sequences(self) -> Self {
        Self { passes_sequences: true, ..self }
    }

    pub(super) fn random(self) -> Self {
        Self { is_random: true, ..self }.hosted(Hosting::Never)
    }

    /// Makes it take 16-bit floats as `float32`, and give its floats the type of its first input that is one.
    pub(super) fn widened(mut self) -> Self {
        self.first = self.first.map(|first| Box::new(first.widened()));
        let Action::Lower(lower) = self.action.clone() else { return self };
        self.action = Action::Lower(Arc::new(move |builder: &mut Builder, arguments: &Arguments| {
            let float = arguments.all().into_iter().map(|value| builder.data_type(value)).find(|ty| ty.is_float());
            let widened = arguments.widened(builder)?;
            let Some(float) = float else { return lower(builder, &widened) };
            builder.with_results_of(float, &arguments.all(), |builder| lower(builder, &widened))
        }));
        self
    }

    /// Whether constant inputs make its results the same in every run, and it is lowered.
    pub(crate) fn is_foldable(&self) -> bool {
        matches!(self.action, Action::Lower(_)) && !self.is_random
    }

    pub(crate) fn has_body(&self) -> bool {
        matches!(self.action, Action::Control(Control::Loop | Control::Scan(_) | Control::SequenceMap))
    }
}

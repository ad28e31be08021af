//! RNN, GRU and LSTM. The inputs' share of all steps is one product, and one kernel then makes the steps in turn.

use gpu_algo::strided::{Cell, Recur};

use super::gather::checked_lengths;
use super::matrix::{multiply_transposed, transposed};
use super::{Arguments, Attributes, Hosting, Operator, shape_of, shaped};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Routine, Size, Value};

type Activation = (&'static str, [f32; 2]);

/// Each with its default parameters, and how many of those it takes.
const ACTIVATIONS: &[(Activation, usize)] = &[
    (("Sigmoid", [0.0; 2]), 0),
    (("Tanh", [0.0; 2]), 0),
    (("Relu", [0.0; 2]), 0),
    (("Softsign", [0.0; 2]), 0),
    (("Softplus", [0.0; 2]), 0),
    (("LeakyRelu", [0.01, 0.0]), 1),
    (("ThresholdedRelu", [1.0, 0.0]), 1),
    (("Elu", [1.0, 0.0]), 1),
    (("Affine", [1.0, 0.0]), 2),
    (("ScaledTanh", [1.0, 1.0]), 2),
    (("HardSigmoid", [0.2, 0.5]), 2),
];

struct Layer {
    cell: Cell,
    /// For each direction, whether it is reversed.
    directions: &'static [bool],
    /// Those of the first direction, and then those of the second.
    activations: Vec<Activation>,
    functions: usize,
    clip: f32,
    has_batch_first: bool,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let (cell, defaults): (_, &[&str]) = match op_type {
        "RNN" => (Cell::Plain, &["Tanh"]),
        "GRU" if attributes.flag("linear_before_reset", false) => (Cell::GruLinearFirst, &["Sigmoid", "Tanh"]),
        "GRU" => (Cell::Gru, &["Sigmoid", "Tanh"]),
        "LSTM" if attributes.flag("input_forget", false) => (Cell::LstmCoupled, &["Sigmoid", "Tanh", "Tanh"]),
        "LSTM" => (Cell::Lstm, &["Sigmoid", "Tanh", "Tanh"]),
        _ => return None,
    };
    // The weights' shapes say the same.
    attributes.ignore(&["hidden_size"]);
    let directions: [(_, &[bool]); 3] =
        [("forward", &[false]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    let layer = Layer {
        cell,
        directions: attributes.choice("direction", &directions),
        activations: activations(attributes, defaults),
        functions: defaults.len(),
        clip: attributes.float("clip").unwrap_or(f32::INFINITY),
        has_batch_first: attributes.flag("layout", false),
    };
    let (inputs, outputs) = if op_type == "LSTM" { (3..=8, 3) } else { (3..=6, 2) };
    Some(Operator::with_outputs(inputs, outputs, move |b, x| layer.lower(b, x)).hosted(Hosting::Never))
}

fn activations(attributes: &mut Attributes, defaults: &[&str]) -> Vec<Activation> {
    let names =
        attributes.texts("activations").unwrap_or_else(|| defaults.repeat(2).into_iter().map(str::to_owned).collect());
    let mut given =
        ["activation_alpha", "activation_beta"].map(|name| attributes.floats(name).unwrap_or_default().into_iter());
    let mut found = Vec::new();
    for name in names {
        let Some(&(mut activation, count)) = ACTIVATIONS.iter().find(|known| known.0.0.eq_ignore_ascii_case(&name))
        else {
            attributes.refuse(format!("the activation {name:?}"));
            continue;
        };
        for (parameter, given) in activation.1.iter_mut().zip(&mut given).take(count) {
            *parameter = given.next().unwrap_or(*parameter);
        }
        found.push(activation);
    }
    found
}

impl Layer {
    fn lower(&self, b: &mut Builder, x: &Arguments) -> Checked<Vec<Value>> {
        ensure!(b.data_type(x[0]) == DataType::F32, "{} is not supported here", b.data_type(x[0]));
        ensure!(self.activations.len() >= self.functions * self.directions.len(), "it has too few activations");
        let mut x = x.clone();
        for index in [0, 5, 6] {
            if let Some(value) = x.get(index) {
                shape_of::<3>(b, value, "an input or a state")?;
                x.0[index] = Some(self.in_layout(b, value, 1)?);
            }
        }
        let mut results = [Vec::new(), Vec::new(), Vec::new()];
        for direction in 0..self.directions.len() {
            let planes = self.run(b, &x, direction)?;
            let steps = b.shape(x[0])[0];
            results[0].push(b.slice(planes, 0, 0, steps).and_then(|states| b.unsqueeze(states, 1))?);
            results[1].push(b.slice(planes, 0, steps, 1)?);
            results[2].push(b.slice(planes, 0, steps + 1, 1)?);
        }
        let joined = |(parts, axis): (&Vec<Value>, usize)| {
            let whole = if let [only] = parts[..] { only } else { b.concat(parts, axis)? };
            self.in_layout(b, whole, axis + 1)
        };
        results.iter().zip([1, 0, 0]).map(joined).collect()
    }

    /// Moves this axis to the front, if the node has the batch there.
    fn in_layout(&self, b: &mut Builder, value: Value, axis: usize) -> Checked<Value> {
        if self.has_batch_first { b.move_axis(value, axis, 0) } else { Ok(value) }
    }

    /// The output of [`Recur`] for one direction.
    fn run(&self, b: &mut Builder, x: &Arguments, direction: usize) -> Checked<Value> {
        let [steps, batch, features] = shape_of(b, x[0], "X")?;
        let [_, _, hidden] = shape_of(b, x[2], "R")?;
        let width = hidden * self.cell.gates();
        let own = |b: &mut Builder, index: usize, name: &str, shape: &[Size]| {
            let Some(value) = x.get(index) else { return b.filled(DataType::F32, shape, 0) };
            ensure!(b.data_type(value) == DataType::F32, "{name} is {}", b.data_type(value));
            b.at(shaped(b, value, &[&[self.directions.len().into()], shape].concat(), name)?, 0, direction)
        };

        let biases = own(b, 3, "B", &[width * 2])?;
        let input_bias = b.slice(biases, 0, 0, width)?;
        let mut recurrent_bias = b.slice(biases, 0, width, width)?;
        let mut extras = own(b, 7, "P", &[hidden * 3])?;
        if self.cell == Cell::GruLinearFirst {
            extras = b.window(recurrent_bias, 0, [hidden * 2, hidden * 3], None)?;
            let first_two = b.slice(recurrent_bias, 0, 0, hidden * 2)?;
            recurrent_bias = b.window(first_two, 0, [Size::ZERO, width], None)?;
        }
        let bias = b.add(input_bias, recurrent_bias)?;
        let input_weights = own(b, 1, "W", &[width, features])?;
        let inputs = multiply_transposed(b, [x[0], input_weights], [false, true])?;
        let inputs = b.add(inputs, bias)?;

        let weights = own(b, 2, "R", &[width, hidden]).and_then(|weights| transposed(b, weights))?;
        let initial = [own(b, 5, "initial_h", &[batch, hidden])?, own(b, 6, "initial_c", &[batch, hidden])?];
        let initial = b.concat(&initial, 0)?;
        let lengths = match x.get(4) {
            Some(lengths) => checked_lengths(b, shaped(b, lengths, &[batch], "sequence_lens")?, steps)?,
            None => b.filled(DataType::I32, &[batch], steps)?,
        };
        let functions = &self.activations[direction * self.functions..][..self.functions];
        let activations = std::array::from_fn(|index| functions[index % self.functions]);
        let is_reversed = self.directions[direction];
        let recur = Recur { cell: self.cell, is_reversed, activations, clip: self.clip, steps, batch, hidden };
        b.routine(Routine::Recur(recur), &[inputs, weights, extras, initial, lengths])
    }
}

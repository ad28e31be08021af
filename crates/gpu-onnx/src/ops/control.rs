//! Reads the attributes of the nodes that a session carries out itself.

use super::{Attributes, Operator};
use crate::control::{Control, Direction, Scan};

const ANY: std::ops::RangeInclusive<usize> = 0..=usize::MAX;

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let (inputs, control) = match op_type {
        "Loop" | "Scan" | "SequenceMap" => return Some(repeating(op_type, attributes)),
        "SequenceEmpty" => {
            attributes.ignore(&["dtype"]);
            (0..=0, Control::SequenceConstruct)
        }
        "SequenceConstruct" => (super::MANY, Control::SequenceConstruct),
        "SequenceAt" => (2..=2, Control::SequenceAt),
        "SequenceInsert" => (2..=3, Control::SequenceInsert),
        "SequenceErase" => (1..=2, Control::SequenceErase),
        "SequenceLength" => (1..=1, Control::SequenceLength),
        "SplitToSequence" => {
            let axis = attributes.integer("axis").unwrap_or(0);
            (1..=2, Control::SplitToSequence { axis, keeps_axis: attributes.flag("keepdims", true) })
        }
        "ConcatFromSequence" => {
            let axis = attributes.required("axis", Attributes::integer);
            (1..=1, Control::ConcatFromSequence { axis, is_new_axis: attributes.flag("new_axis", false) })
        }
        "Optional" => {
            attributes.ignore(&["type"]);
            (0..=1, Control::Optional)
        }
        "OptionalHasElement" => (0..=1, Control::OptionalHasElement),
        "OptionalGetElement" => (1..=1, Control::OptionalGetElement),
        _ => return None,
    };
    Some(Operator::control(inputs, 1, control))
}

fn repeating(op_type: &str, attributes: &mut Attributes) -> Operator {
    attributes.ignore(&["body"]);
    let control = match op_type {
        "Loop" => Control::Loop,
        "SequenceMap" => Control::SequenceMap,
        _ => {
            if attributes.opset < 9 {
                attributes.refuse("an opset before 9");
            }
            /// No node has more inputs, and the count decides what is allocated.
            const MOST_INPUTS: usize = 1 << 16;
            let sliced = attributes.required("num_scan_inputs", Attributes::count).min(MOST_INPUTS);
            let inputs = directions(attributes, "input", sliced);
            Control::Scan(Scan { inputs, outputs: directions(attributes, "output", attributes.outputs) })
        }
    };
    Operator::control(ANY, attributes.outputs, control)
}

fn directions(attributes: &mut Attributes, side: &str, count: usize) -> Vec<Direction> {
    let [axes, ways] =
        ["axes", "directions"].map(|name| attributes.integers(&format!("scan_{side}_{name}")).unwrap_or_default());
    let at = |list: &[i64], index: usize| list.get(index).copied().unwrap_or(0);
    (0..count).map(|index| Direction { axis: at(&axes, index), is_reversed: at(&ways, index) != 0 }).collect()
}

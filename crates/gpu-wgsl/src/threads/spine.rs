//! Finds the statements that every invocation has to go through together.
//!
//! Those are the barriers and the constructs around them. A branch or loop among them whose condition
//! WGSL can prove uniform stays as it is, so whatever steers it belongs to the spine as well.

use gpu_lang::analysis::{Rules, Run, Shape, Uniformity};
use gpu_lang::ir::{Function, Id, Label, List, Module, Object, Op, Statement, Value, Variable};

use super::{contains, synchronises};

pub(super) struct Spine {
    pub uniformity: Uniformity,
    has_warps: bool,
    labels: Vec<bool>,
    steering_values: List<Value, bool>,
    steering_variables: List<Variable, bool>,
    has_grown: bool,
}

impl Spine {
    pub fn new(module: &Module, function: &Function, shape: [u32; 3], has_warps: bool, rules: Rules) -> Self {
        let mut spine = Self {
            uniformity: Uniformity::new(module, function, Some(shape), rules),
            has_warps,
            labels: vec![false; function.labels as usize],
            steering_values: function.values.table(false),
            steering_variables: function.variables.table(false),
            has_grown: true,
        };
        while std::mem::take(&mut spine.has_grown) {
            spine.grow(function, &function.body);
        }
        spine
    }

    /// Returns whether any of `block` is in the spine.
    fn grow(&mut self, function: &Function, block: &[Statement]) -> bool {
        let mut has_any = false;
        for statement in block.iter().rev() {
            let is_in = statement
                .blocks()
                .fold(self.is_anchor(function, statement), |is_in, nested| self.grow(function, nested) | is_in);
            match *statement {
                Statement::Eval(value) if self.steering_values[value] && !is_in => match *function.op(value) {
                    Op::Get(variable) => {
                        self.has_grown |= !std::mem::replace(&mut self.steering_variables[variable], true)
                    }
                    ref op if reads_memory(function, op) => {}
                    ref op => op.for_each_operand(|operand| self.steering_values[operand] = true),
                },
                Statement::Set(_, value) if is_in => self.steering_values[value] = true,
                Statement::If { condition, .. } if is_in && self.is_uniform(condition) => {
                    self.steering_values[condition] = true
                }
                Statement::Scope { label, .. } if is_in => {
                    self.has_grown |= !std::mem::replace(&mut self.labels[label.index()], true)
                }
                _ => {}
            }
            has_any |= is_in;
        }
        has_any
    }

    fn is_anchor(&self, function: &Function, statement: &Statement) -> bool {
        match *statement {
            Statement::Eval(value) => synchronises(function.op(value), self.has_warps),
            Statement::Set(variable, _) => self.steering_variables[variable],
            Statement::Exit(label) => self.labels[label.index()] && !self.parks(label),
            _ => false,
        }
    }

    pub fn holds(&self, function: &Function, statement: &Statement) -> bool {
        contains(std::slice::from_ref(statement), &|statement| self.is_anchor(function, statement))
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.uniformity.value(value) == Shape::UNIFORM
    }

    /// Whether every invocation has to compute it, even one whose thread would not.
    pub fn steers(&self, value: Value) -> bool {
        self.steering_values[value]
    }

    /// Whether a thread that exits to this label cannot jump there, and has to wait for the others.
    pub fn parks(&self, label: Label) -> bool {
        self.labels.get(label.index()) == Some(&true) && self.uniformity.exits(label) != Run::BLOCK
    }
}

/// Whether it is a load from anything but an argument.
pub(super) fn reads_memory(function: &Function, op: &Op) -> bool {
    let Op::Load { mut address, .. } = *op else { return false };
    while let Op::Offset(base, _) | Op::Element { base, .. } = *function.op(address) {
        address = base;
    }
    !matches!(function.op(address), Op::AddressOf(Object::Argument(_)))
}

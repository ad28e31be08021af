//! Has each invocation run several threads of a block that is one row.
//!
//! With no barrier it loops over them. Otherwise each gets its own copy of the code between barriers,
//! and so its own registers; the barriers, and the uniform control flow around them, are shared.

use gpu_lang::ir::{
    Binary, Block, Builder, Function, Id, Label, List, LocalId, Object, Op, Position, Statement, Type, Value, Variable,
};

use super::prepare::{count_up, with_word};
use super::{contains, has_op};

/// Thread `copy * width + invocation` is run by `invocation`.
pub(super) fn run(function: &mut Function, copies: u32, width: u32) {
    if !has_op(function, Op::is_barrier) {
        return function.rebuild(|builder, body| {
            count_up(builder, copies, |builder, copy| {
                let first = with_word(builder, Binary::Mul, copy, width);
                builder.rewrite(body, &mut |builder, statement| match *statement {
                    Statement::Eval(value) if is_rank(builder.function.op(value)) => {
                        let rank = rank_from(builder, first);
                        builder.redefine(value, rank);
                        true
                    }
                    _ => false,
                });
            });
        });
    }
    let source = std::mem::take(function);
    let mut builder = Builder::new(Function {
        name: source.name.clone(),
        place: source.place,
        labels: source.labels,
        ..Function::default()
    });
    for _ in 0..copies {
        for (_, ty) in source.variables.iter() {
            builder.variable(*ty);
        }
        for (_, local) in source.locals.iter() {
            builder.function.locals.push(local.clone());
        }
    }
    let mut replicator = Replicator {
        source: &source,
        builder,
        width,
        values: vec![source.values.table(Value(0)); copies as usize],
        labels: (0..source.labels).map(Label).collect(),
        is_shared: vec![false; source.labels as usize],
    };
    replicator.shared(&source.body);
    *function = replicator.builder.function;
}

fn is_rank(op: &Op) -> bool {
    *op == Op::Position(Position::ThreadIdx, 0)
}

fn rank_from(builder: &mut Builder, first: Value) -> Value {
    let invocation = builder.emit(Type::I32, Op::Position(Position::ThreadIdx, 0));
    builder.binary(Binary::Add, invocation, first)
}

struct Replicator<'f> {
    source: &'f Function,
    builder: Builder,
    width: u32,
    /// The new names of the values in each copy.
    values: Vec<List<Value, Value>>,
    labels: Vec<Label>,
    /// Whether each label ends a scope that the copies share.
    is_shared: Vec<bool>,
}

impl Replicator<'_> {
    fn is_shared(&self, statement: &Statement) -> bool {
        contains(std::slice::from_ref(statement), &|statement| match *statement {
            Statement::Eval(value) => self.source.op(value).is_barrier(),
            Statement::Exit(label) => self.is_shared[label.index()],
            _ => false,
        })
    }

    /// Conditions here are uniform, so the first copy's stand for all.
    fn shared(&mut self, mut block: &[Statement]) {
        loop {
            let (own, rest) =
                block.split_at(block.iter().position(|statement| self.is_shared(statement)).unwrap_or(block.len()));
            for copy in 0..self.values.len() {
                self.own(own, copy);
            }
            let Some((statement, rest)) = rest.split_first() else { return };
            if let Statement::Scope { label, .. } = statement {
                self.is_shared[label.index()] = true;
            }
            self.statement(statement, 0, Self::shared);
            if let Statement::Eval(value) = *statement {
                let result = self.values[0][value];
                for values in &mut self.values {
                    values[value] = result;
                }
            }
            block = rest;
        }
    }

    fn own(&mut self, block: &[Statement], copy: usize) {
        for statement in block {
            if let Statement::Scope { label, .. } = statement {
                self.labels[label.index()] = self.builder.label();
            }
            self.statement(statement, copy, |this, nested| this.own(nested, copy));
        }
    }

    fn statement(&mut self, statement: &Statement, copy: usize, fill: impl Fn(&mut Self, &[Statement])) {
        let mut nested = |block: &Block| {
            self.builder.open();
            fill(self, block);
            self.builder.close()
        };
        let copied = match statement {
            Statement::Eval(value) => return self.eval(*value, copy),
            Statement::Set(variable, value) => {
                Statement::Set(self.variable(*variable, copy), self.values[copy][*value])
            }
            Statement::If { condition, then, otherwise } => Statement::If {
                then: nested(then),
                otherwise: nested(otherwise),
                condition: self.values[copy][*condition],
            },
            Statement::Loop { body, unroll } => Statement::Loop { body: nested(body), unroll: *unroll },
            Statement::Scope { label, body } => {
                Statement::Scope { body: nested(body), label: self.labels[label.index()] }
            }
            Statement::Exit(label) => Statement::Exit(self.labels[label.index()]),
        };
        self.builder.push(copied);
    }

    fn variable(&self, variable: Variable, copy: usize) -> Variable {
        Variable::at(copy * self.source.variables.len() + variable.index())
    }

    fn eval(&mut self, value: Value, copy: usize) {
        let instruction = &self.source.values[value];
        let mut op = instruction.op.clone();
        match &mut op {
            Op::Get(variable) => *variable = self.variable(*variable, copy),
            Op::AddressOf(Object::Local(id)) => *id = LocalId::at(copy * self.source.locals.len() + id.index()),
            op => op.map_operands(|operand| self.values[copy][operand]),
        }
        self.builder.place = instruction.place;
        self.values[copy][value] = if is_rank(&op) {
            let first = self.builder.word(copy as u32 * self.width);
            rank_from(&mut self.builder, first)
        } else {
            self.builder.emit(instruction.ty, op)
        };
    }
}

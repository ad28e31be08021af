//! Appends to a function.

use super::{
    Access, Binary, Block, Compare, Function, Instruction, Label, Op, Statement, Type, Unary, Value, Variable, fold,
};
use crate::Place;

/// Appends statements to the innermost open block of a function, folding constants as it goes.
#[derive(Debug, Default)]
pub struct Builder {
    /// The function so far. Its `body` is the innermost open block.
    pub function: Function,
    /// The line that new operations are given.
    pub place: Place,
    outer: Vec<Block>,
}

impl Builder {
    /// Goes on at the end of `function`'s body. To rewrite a function, take the body out first.
    pub fn new(function: Function) -> Self {
        Self { place: function.place, function, outer: Vec::new() }
    }

    /// Starts a nested block.
    pub fn open(&mut self) {
        self.reopen(Vec::new());
    }

    /// Goes on at the end of a block that was closed.
    pub fn reopen(&mut self, block: Block) {
        self.outer.push(std::mem::replace(&mut self.function.body, block));
    }

    /// Ends the innermost block, and returns it to be put into a statement.
    pub fn close(&mut self) -> Block {
        std::mem::replace(&mut self.function.body, self.outer.pop().unwrap_or_default())
    }

    /// The block that `fill` appends.
    pub fn block(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        self.open();
        fill(self);
        self.close()
    }

    /// Appends a statement.
    pub fn push(&mut self, statement: Statement) {
        self.function.body.push(statement);
    }

    /// Appends an operation whose result has type `ty`.
    pub fn emit(&mut self, ty: Type, op: Op) -> Value {
        let function = &self.function;
        let op =
            fold(&op, ty, |value| Some((function.type_of(value), function.constant(value)?))).map_or(op, Op::Const);
        let value = self.function.values.push(Instruction { op, ty, place: self.place, name: None });
        self.push(Statement::Eval(value));
        value
    }

    /// Appends an operation with no result.
    pub fn effect(&mut self, op: Op) {
        self.emit(Type::Void, op);
    }

    /// A constant, of which the bits that `ty` lacks are dropped.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.emit(ty, Op::Const(bits & ty.mask()))
    }

    /// An `I32` constant.
    pub fn word(&mut self, bits: u32) -> Value {
        self.constant(Type::I32, bits.into())
    }

    /// A unary operation whose result has type `ty`.
    pub fn unary(&mut self, op: Unary, ty: Type, value: Value) -> Value {
        self.emit(ty, Op::Unary(op, value))
    }

    /// A binary operation, whose result has the type of `left`.
    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.emit(self.function.type_of(left), Op::Binary(op, left, right))
    }

    /// A comparison.
    pub fn compare(&mut self, op: Compare, left: Value, right: Value) -> Value {
        self.emit(Type::Bool, Op::Compare(op, left, right))
    }

    /// `then` if the condition holds, and else `otherwise`.
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.emit(self.function.type_of(then), Op::Select(condition, then, otherwise))
    }

    /// `address` moved by `bytes`.
    pub fn offset(&mut self, address: Value, bytes: i64) -> Value {
        if bytes == 0 { address } else { self.emit(Type::Ptr, Op::Offset(address, bytes)) }
    }

    /// The element of an array at `base` that an unsigned `index` names.
    pub fn element(&mut self, base: Value, index: Value, stride: u32) -> Value {
        self.emit(Type::Ptr, Op::Element { base, index, stride: stride.into(), signed: false })
    }

    /// A plain load of a whole `ty`.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.emit(ty, Op::Load { address, access: Access::plain(ty.size()) })
    }

    /// A plain store of the whole of `value`.
    pub fn store(&mut self, address: Value, value: Value) {
        self.effect(Op::Store { address, value, access: Access::plain(self.function.type_of(value).size()) });
    }

    /// A new variable.
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.function.variables.push(ty)
    }

    /// What `variable` holds now.
    pub fn get(&mut self, variable: Variable) -> Value {
        self.emit(self.function.variables[variable], Op::Get(variable))
    }

    /// Assigns to `variable`.
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.push(Statement::Set(variable, value));
    }

    /// A new label.
    pub fn label(&mut self) -> Label {
        self.function.labels += 1;
        Label(self.function.labels - 1)
    }

    /// Appends the statements of `block`. `replace` is offered each that holds no other, and returns
    /// whether it has appended something in its stead.
    pub fn rewrite(&mut self, block: Block, replace: &mut impl FnMut(&mut Self, &Statement) -> bool) {
        for mut statement in block {
            if let Statement::Eval(value) = statement {
                self.place = self.function.values[value].place;
            }
            if statement.blocks().next().is_none() && replace(self, &statement) {
                continue;
            }
            for nested in statement.blocks_mut() {
                *nested = self.block(|builder| builder.rewrite(std::mem::take(nested), replace));
            }
            self.push(statement);
        }
    }

    /// Makes `value`, whose old statement is dropped, a copy of `source` from here on.
    pub fn redefine(&mut self, value: Value, source: Value) {
        self.function.values[value].op = Op::Copy(source);
        self.push(Statement::Eval(value));
    }

    /// Appends an `if` with no `else`.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = self.block(then);
        self.push(Statement::If { condition, then, otherwise: Vec::new() });
    }
}

impl Function {
    /// Rebuilds the body: `rebuild` is given a builder with an empty one, and the old one.
    pub fn rebuild<T>(&mut self, rebuild: impl FnOnce(&mut Builder, Block) -> T) -> T {
        let body = std::mem::take(&mut self.body);
        let mut builder = Builder::new(std::mem::take(self));
        let result = rebuild(&mut builder, body);
        *self = builder.function;
        result
    }
}

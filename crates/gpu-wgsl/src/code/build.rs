//! Appends to a shader's body, folding constants and sharing equal expressions.
//!
//! Folding is not optional: WGSL rejects a constant expression that overflows.

use gpu_lang::ir::{self, Binary, Block, Compare, Label, Op, Statement, Type, Unroll, Value, Variable};
use rustc_hash::FxHashMap;

use super::{Class, Code, Form, INFERRED, Node};

/// A node, and the state of the memory that it reads.
type Key = (Node, u32);

#[derive(Default)]
pub(crate) struct Builder {
    /// Its `body` is the innermost open block.
    pub code: Code,
    visible: FxHashMap<Key, Value>,
    /// The keys of `visible` that blocks define, in order.
    defined: Vec<Key>,
    /// The blocks around the innermost, each with the length of `defined` when it was left.
    outer: Vec<(Block, usize)>,
}

fn node(class: Class, ty: Type, form: Form, operands: &[Value]) -> Node {
    Node { form, ty, class, operands: std::array::from_fn(|index| operands.get(index).copied()) }
}

impl Builder {
    pub fn open(&mut self) {
        self.outer.push((std::mem::take(&mut self.code.body), self.defined.len()));
    }

    pub fn close(&mut self) -> Block {
        let (outer, defined) = self.outer.pop().unwrap_or_default();
        for key in self.defined.drain(defined..) {
            self.visible.remove(&key);
        }
        std::mem::replace(&mut self.code.body, outer)
    }

    pub fn push(&mut self, statement: Statement) {
        self.code.body.push(statement);
    }

    pub fn label(&mut self) -> Label {
        self.code.labels += 1;
        Label(self.code.labels - 1)
    }

    pub fn exit_if(&mut self, condition: Value, label: Label) {
        self.push(Statement::If { condition, then: vec![Statement::Exit(label)], otherwise: Vec::new() });
    }

    /// Closes the innermost block as a loop that exits to `label` end.
    pub fn close_loop(&mut self, label: Label) {
        let body = vec![Statement::Loop { body: self.close(), unroll: Unroll::Never }];
        self.push(Statement::Scope { label, body });
    }

    fn append(&mut self, node: Node) -> Value {
        let value = self.code.nodes.push(node);
        if node.class != Class::Leaf {
            self.push(Statement::Eval(value));
        }
        value
    }

    fn shared(&mut self, key: Key) -> Value {
        if let Some(&value) = self.visible.get(&key) {
            return value;
        }
        let value = self.append(key.0);
        self.visible.insert(key, value);
        if key.0.class != Class::Leaf {
            self.defined.push(key);
        }
        value
    }

    pub fn leaf(&mut self, ty: Type, form: Form) -> Value {
        self.shared((node(Class::Leaf, ty, form, &[]), 0))
    }

    pub fn pure(&mut self, ty: Type, form: Form, operands: &[Value]) -> Value {
        self.read(ty, form, operands, 0)
    }

    /// A read that gives the same for as long as `version` stays the same.
    pub fn read(&mut self, ty: Type, form: Form, operands: &[Value], version: u32) -> Value {
        self.shared((node(Class::Passive, ty, form, operands), version))
    }

    /// A read that may give something else each time.
    pub fn observe(&mut self, ty: Type, form: Form, operands: &[Value]) -> Value {
        self.append(node(Class::Passive, ty, form, operands))
    }

    pub fn effect(&mut self, ty: Type, form: Form, operands: &[Value]) -> Value {
        self.append(node(Class::Effect, ty, form, operands))
    }

    /// An effect that gives the same for the same operands, and so is done once.
    pub fn effect_once(&mut self, ty: Type, form: Form, operands: &[Value]) -> Value {
        self.shared((node(Class::Effect, ty, form, operands), 0))
    }

    pub fn call(&mut self, ty: Type, function: &'static str, operands: &[Value]) -> Value {
        self.pure(ty, Form::Call(function), operands)
    }

    pub fn infix(&mut self, ty: Type, left: Value, operator: &'static str, right: Value) -> Value {
        self.pure(ty, Form::Infix(operator), &[left, right])
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        self.code.variables.push(ty)
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        self.observe(self.code.variables[variable], Form::Get(variable), &[])
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.push(Statement::Set(variable, value));
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.leaf(ty, Form::Const(bits & ty.mask()))
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.constant(Type::I32, bits.into())
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.code.nodes[value].ty
    }

    /// The bits of `value`, if it is a constant.
    pub fn known(&self, value: Value) -> Option<u64> {
        if let Form::Const(bits) = self.code.nodes[value].form { Some(bits) } else { None }
    }

    /// The operands of `value`, if it has this form.
    pub fn parts<const N: usize>(&self, value: Value, form: Form) -> Option<[Value; N]> {
        let node = &self.code.nodes[value];
        (node.form == form).then(|| std::array::from_fn(|index| node.operands[index].unwrap_or(value)))
    }

    /// The result of `op` on values of this body, if they are constants.
    pub fn fold(&mut self, ty: Type, op: Op) -> Option<Value> {
        let bits = ir::fold(&op, ty, |value| Some((self.type_of(value), self.known(value)?)))?;
        Some(self.constant(ty, bits))
    }

    /// The result of an operation on integers or `Bool`s, if that takes no code.
    pub fn shortcut(&mut self, op: Binary, left: Value, right: Value) -> Option<Value> {
        use Binary::*;
        let ty = self.type_of(left);
        if let Some(folded) = self.fold(ty, Op::Binary(op, left, right)) {
            return Some(folded);
        }
        let commutes = matches!(op, Add | Mul | And | Or | Xor);
        let (other, fixed) = if commutes && self.known(left).is_some() { (right, left) } else { (left, right) };
        match (op, self.known(fixed)?) {
            _ if ty.is_float() => None,
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | UnsignedShiftRight, 0) => Some(other),
            (Mul | Div | UnsignedDiv, 1) => Some(other),
            (Mul | And, 0) => Some(fixed),
            (And, bits) if bits == ty.mask() => Some(other),
            (Or, bits) if bits == ty.mask() => Some(fixed),
            _ => None,
        }
    }

    /// `left` combined with a constant of its own type, or shifted by one.
    pub fn with(&mut self, left: Value, op: Binary, bits: u32) -> Value {
        let is_shift = matches!(op, Binary::ShiftLeft | Binary::ShiftRight | Binary::UnsignedShiftRight);
        let right = self.constant(if is_shift { Type::I32 } else { self.type_of(left) }, bits.into());
        self.binary(op, left, right)
    }

    pub fn equals(&mut self, left: Value, bits: u32) -> Value {
        let right = self.word(bits);
        self.compare(Compare::Equal, left, right)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        match self.known(condition) {
            Some(0) => otherwise,
            None if then != otherwise => self.call(self.type_of(then), "select", &[otherwise, then, condition]),
            _ => then,
        }
    }

    /// A `u32` as an `i32`.
    pub fn signed(&mut self, value: Value) -> Value {
        match self.known(value) {
            Some(bits) => self.leaf(INFERRED, Form::Const(bits)),
            None => self.call(INFERRED, "i32", &[value]),
        }
    }
}

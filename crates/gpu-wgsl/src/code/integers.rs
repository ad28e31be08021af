//! The IR's integer arithmetic in WGSL's. 64-bit values go through the library, which has them as pairs of words.

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary, Value};

use super::{Builder, Form, INFERRED};
use crate::Word;

/// How far [`Builder::low`] looks into a sum or product.
const NARROWING_DEPTH: u32 = 6;

impl Builder {
    /// An operation on integers or `Bool`s.
    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        if let Some(value) = self.shortcut(op, left, right) {
            return value;
        }
        let ty = self.type_of(left);
        match (op, ty) {
            // NVIDIA's driver 580 drops a negation that it can see under two minimums or maximums.
            (Binary::Sub, _) if self.known(left) == Some(0) => {
                let zero = self.leaf(Type::I32, Form::Parameter(Word::Zero));
                let zero = self.extend(zero, ty);
                self.binary(op, zero, right)
            }
            (Binary::And, _) => self.infix(ty, left, "&", right),
            (Binary::Or, _) => self.infix(ty, left, "|", right),
            (Binary::Xor, Type::Bool) => self.infix(ty, left, "!=", right),
            (Binary::Xor, _) => self.infix(ty, left, "^", right),
            (_, Type::I64) => self.wide_binary(op, left, right),
            _ => self.word_binary(op, left, right),
        }
    }

    fn word_binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        use Binary::*;
        let fixed = self.known(right).map(|bits| bits as u32);
        let form = match (op, fixed) {
            (Add, Some(bits @ 0xffff_0001..)) => return self.with(left, Sub, bits.wrapping_neg()),
            (Add, _) => Form::Infix("+"),
            (Sub, _) => Form::Infix("-"),
            (Mul, _) => Form::Infix("*"),
            (UnsignedDiv, Some(1..)) => Form::Infix("/"),
            (UnsignedRem, Some(1..)) => Form::Infix("%"),
            (ShiftLeft, Some(..32)) => Form::Infix("<<"),
            (UnsignedShiftRight, Some(..32)) => Form::Infix(">>"),
            (Div, Some(1..=0x7fff_ffff)) => return self.as_signed(Form::Infix("/"), left, right),
            (Min, _) => return self.as_signed(Form::Call("min"), left, right),
            (Max, _) => return self.as_signed(Form::Call("max"), left, right),
            (Rem, _) => {
                let quotient = self.binary(Div, left, right);
                let product = self.binary(Mul, quotient, right);
                return self.binary(Sub, left, product);
            }
            (Div, _) => Form::Call("div_signed"),
            (UnsignedDiv, _) => Form::Call("div_unsigned"),
            (UnsignedRem, _) => Form::Call("rem_unsigned"),
            (ShiftLeft, _) => Form::Call("shift_left"),
            (ShiftRight, _) => Form::Call("shift_right_signed"),
            (UnsignedShiftRight, _) => Form::Call("shift_right"),
            (UnsignedMulHigh, _) => Form::Call("mul_high"),
            (DotPairs, _) => Form::Call("dot_pairs"),
            (UnsignedMin, _) => Form::Call("min"),
            (UnsignedMax, _) => Form::Call("max"),
            (And | Or | Xor, _) => return self.binary(op, left, right),
        };
        self.pure(Type::I32, form, &[left, right])
    }

    /// A logical shift by a count that is known to be less than the width.
    pub fn shift_within(&mut self, op: Binary, value: Value, count: Value) -> Value {
        if self.type_of(value) == Type::I64 || self.known(count).is_some() {
            return self.binary(op, value, count);
        }
        self.infix(Type::I32, value, if op == Binary::ShiftLeft { "<<" } else { ">>" }, count)
    }

    fn as_signed(&mut self, form: Form, left: Value, right: Value) -> Value {
        let operands = [self.signed(left), self.signed(right)];
        let result = self.pure(INFERRED, form, &operands);
        self.call(Type::I32, "u32", &[result])
    }

    fn wide_binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        use Binary::*;
        let power = self.known(right).filter(|bits| bits.is_power_of_two());
        let function = match (op, power) {
            (UnsignedDiv, Some(power)) => return self.with(left, UnsignedShiftRight, power.trailing_zeros()),
            (UnsignedRem, Some(power)) => {
                let mask = self.constant(Type::I64, power - 1);
                return self.binary(And, left, mask);
            }
            (Rem | UnsignedRem, _) => {
                let quotient = self.binary(if op == Rem { Div } else { UnsignedDiv }, left, right);
                let product = self.binary(Mul, quotient, right);
                return self.binary(Sub, left, product);
            }
            (Min | Max | UnsignedMin | UnsignedMax, _) => {
                let order = if matches!(op, Min | Max) { Compare::Less } else { Compare::UnsignedLess };
                let less = self.compare(order, left, right);
                let (then, otherwise) = if matches!(op, Min | UnsignedMin) { (left, right) } else { (right, left) };
                return self.select(less, then, otherwise);
            }
            (Add, _) => "add64",
            (Sub, _) => "sub64",
            (Mul | UnsignedMulHigh | DotPairs, _) => "mul64",
            (Div, _) => "div_signed64",
            (UnsignedDiv, _) => "div_unsigned64",
            (ShiftLeft, _) => "shift_left64",
            (ShiftRight, _) => "shift_right_signed64",
            (UnsignedShiftRight, _) => "shift_right64",
            (And | Or | Xor, _) => return self.binary(op, left, right),
        };
        self.call(Type::I64, function, &[left, right])
    }

    /// A comparison of integers or `Bool`s.
    pub fn compare(&mut self, op: Compare, left: Value, right: Value) -> Value {
        use Compare::*;
        if let Some(folded) = self.fold(Type::Bool, Op::Compare(op, left, right)) {
            return folded;
        }
        if left == right {
            return self.constant(Type::Bool, matches!(op, Equal | LessEqual | UnsignedLessEqual).into());
        }
        match (op, self.type_of(left)) {
            (Equal, Type::I64) => self.call(Type::Bool, "equal64", &[left, right]),
            (Less, Type::I64) => self.call(Type::Bool, "less_signed64", &[left, right]),
            (UnsignedLess, Type::I64) => self.call(Type::Bool, "less64", &[left, right]),
            (NotEqual | LessEqual | UnsignedLessEqual, Type::I64) => {
                let opposite = match op {
                    NotEqual => Equal,
                    LessEqual => Less,
                    _ => UnsignedLess,
                };
                let holds = self.compare(opposite, right, left);
                self.not(holds)
            }
            (Equal, _) => self.infix(Type::Bool, left, "==", right),
            (NotEqual, _) => self.infix(Type::Bool, left, "!=", right),
            (_, Type::Bool) => {
                let left = self.extend(left, Type::I32);
                let right = self.extend(right, Type::I32);
                self.compare(op, left, right)
            }
            (UnsignedLess, _) => self.infix(Type::Bool, left, "<", right),
            (UnsignedLessEqual, _) => self.infix(Type::Bool, left, "<=", right),
            (Less | LessEqual, _) => {
                let left = self.signed(left);
                let right = self.signed(right);
                self.infix(Type::Bool, left, if op == Less { "<" } else { "<=" }, right)
            }
        }
    }

    pub fn not(&mut self, value: Value) -> Value {
        let ty = self.type_of(value);
        let form = Form::Prefix(if ty == Type::Bool { "!" } else { "~" });
        if let Some([inner]) = self.parts(value, form) {
            return inner;
        }
        self.fold(ty, Op::Unary(Unary::Not, value)).unwrap_or_else(|| self.pure(ty, form, &[value]))
    }

    /// A `Bool` or an integer, zero-extended to `ty`.
    pub fn extend(&mut self, value: Value, ty: Type) -> Value {
        match (self.type_of(value), self.known(value)) {
            (from, _) if from == ty => value,
            (_, Some(bits)) => self.constant(ty, bits),
            (Type::Bool, _) => {
                let word = self.call(Type::I32, "u32", &[value]);
                self.extend(word, ty)
            }
            _ => {
                let zero = self.word(0);
                self.join(value, zero)
            }
        }
    }

    /// The `I64` with these words.
    pub fn join(&mut self, low: Value, high: Value) -> Value {
        match (self.known(low), self.known(high)) {
            (Some(low), Some(high)) => self.constant(Type::I64, high << 32 | low),
            _ => self.call(Type::I64, "join64", &[low, high]),
        }
    }

    /// The low word of an integer. Where it can, it computes no more: most `size_t` values are indices.
    pub fn low(&mut self, value: Value) -> Value {
        self.narrow(value, NARROWING_DEPTH)
    }

    fn narrow(&mut self, value: Value, depth: u32) -> Value {
        let op = match self.code.nodes[value].form {
            _ if self.type_of(value) != Type::I64 => return value,
            Form::Const(bits) => return self.word(bits as u32),
            Form::Call("join64") => return self.code.nodes[value].operands().next().unwrap_or(value),
            Form::Call("add64") => Some(Binary::Add),
            Form::Call("sub64") => Some(Binary::Sub),
            Form::Call("mul64") => Some(Binary::Mul),
            Form::Call("shift_left64") => Some(Binary::ShiftLeft),
            Form::Infix("&") => Some(Binary::And),
            _ => None,
        };
        match (op, self.parts(value, self.code.nodes[value].form)) {
            (Some(op), Some([left, right])) if depth > 0 => {
                let left = self.narrow(left, depth - 1);
                let right = self.narrow(right, depth - 1);
                self.binary(op, left, right)
            }
            _ => self.call(Type::I32, "low64", &[value]),
        }
    }

    /// The high word of an `I64`.
    pub fn high(&mut self, value: Value) -> Value {
        match (self.known(value), self.parts(value, Form::Call("join64"))) {
            (Some(bits), _) => self.word((bits >> 32) as u32),
            (_, Some([_, high])) => high,
            _ => self.call(Type::I32, "high64", &[value]),
        }
    }

    /// A value as an atomic operation takes it.
    pub fn packed(&mut self, value: Value) -> Value {
        if self.type_of(value) == Type::I64 { self.call(INFERRED, "native64", &[value]) } else { value }
    }

    /// The value of type `ty` that an atomic operation gives. `make` gets the type for its node.
    pub fn unpacked(&mut self, ty: Type, make: impl FnOnce(&mut Self, Type) -> Value) -> Value {
        if ty != Type::I64 {
            return make(self, ty);
        }
        let native = make(self, INFERRED);
        self.call(ty, "pair64", &[native])
    }

    /// The same bits as another type of the same size.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        let spelling = |ty| match ty {
            Type::F32 => "bitcast<f32>",
            Type::F64 => "double_of_bits",
            Type::I64 => "bits_of_double",
            _ => "bitcast<u32>",
        };
        let from = self.type_of(value);
        match (self.known(value), self.parts(value, Form::Call(spelling(from)))) {
            _ if from == ty => value,
            (Some(bits), _) => self.constant(ty, bits),
            (_, Some([original])) if self.type_of(original) == ty => original,
            _ => self.call(ty, spelling(ty), &[value]),
        }
    }
}

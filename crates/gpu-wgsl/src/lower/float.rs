//! Float arithmetic with CUDA's results, whatever the adapter and its compiler do.
//!
//! WGSL allows three departures, and each has its remedy. A compiler may rewrite arithmetic, so unless the driver is
//! [strict](crate::Floats::strict) every operand is hidden from it. An adapter may flush subnormals, so an operation
//! that is [at risk](super::subnormals) calls the library. Quotients, roots and `fma` may be approximate, so they do too.

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary, Value};

use super::Lowering;
use crate::Word;
use crate::code::Form;
use crate::floats::Accuracy;

/// The library's function for a float or for a double.
fn by_type(ty: Type, for_float: &'static str, for_double: &'static str) -> &'static str {
    if ty == Type::F32 { for_float } else { for_double }
}

fn bits_type(ty: Type) -> Type {
    if ty == Type::F32 { Type::I32 } else { Type::I64 }
}

fn sign_bit(ty: Type) -> u64 {
    if ty == Type::F32 { 1 << 31 } else { 1 << 63 }
}

impl Lowering<'_> {
    pub(super) fn is_fast(&self) -> bool {
        self.kernel.accuracy == Accuracy::Fast
    }

    /// Whether the compiler has to be kept from rewriting arithmetic.
    fn hides_operands(&self) -> bool {
        !self.is_fast() && !self.capabilities.floats.strict
    }

    fn would_flush(&self, ty: Type, at_risk: bool) -> bool {
        at_risk && !self.capabilities.floats.keeps_subnormals(ty)
    }

    /// The number that `x` is, if it is a constant.
    fn known_float(&self, x: Value) -> Option<f64> {
        let bits = self.out.known(x)?;
        Some(if self.out.type_of(x) == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) })
    }

    /// Combines the bits of `x` with a mask that the compiler cannot see. It would make a float operation of one
    /// that it saw.
    fn with_hidden_mask(&mut self, x: Value, op: Binary, mask: u64) -> Value {
        let ty = self.out.type_of(x);
        let mut zero = self.parameter(Word::Zero);
        // A mask that shared its zero with a hidden constant could cancel that.
        if op != Binary::Or {
            zero = self.out.with(zero, Binary::Mul, 3);
        }
        let zero = self.out.extend(zero, bits_type(ty));
        let mask = self.out.constant(bits_type(ty), mask);
        let mask = self.out.binary(Binary::Or, zero, mask);
        let bits = self.out.bitcast(x, bits_type(ty));
        let bits = self.out.binary(op, bits, mask);
        let result = self.out.bitcast(bits, ty);
        self.hidden.insert(result);
        result
    }

    /// The same float, of which the compiler knows nothing. Its bits pass through a zero that only the launch knows.
    pub(super) fn hide(&mut self, x: Value) -> Value {
        if self.hidden.contains(&x) { x } else { self.with_hidden_mask(x, Binary::Or, 0) }
    }

    /// The same float, which is not fused or reassociated with what uses it.
    pub(super) fn rounded(&mut self, x: Value) -> Value {
        let is_sum = matches!(self.out.code.nodes[x].form, Form::Infix("+" | "-"));
        if is_sum && !self.is_fast() && self.capabilities.floats.strict { x } else { self.hide(x) }
    }

    /// `x` as an operation may be given it. Nothing can be made of an ordinary constant beside a hidden operand.
    pub(super) fn operand(&mut self, x: Value) -> Value {
        let is_ordinary = self.known_float(x).is_some_and(f64::is_normal);
        if self.hides_operands() && self.out.type_of(x).is_float() && !is_ordinary { self.hide(x) } else { x }
    }

    /// A float with these bits. It is hidden if a compiler might take it for zero, or assume that it cannot be.
    pub(super) fn float_constant(&mut self, ty: Type, bits: u64) -> Value {
        let constant = self.out.constant(ty, bits);
        let is_subnormal = match ty {
            Type::F32 => f32::from_bits(bits as u32).is_subnormal(),
            _ => f64::from_bits(bits).is_subnormal(),
        };
        let is_minus_zero = bits == sign_bit(ty) && !self.is_fast();
        let is_special = self.known_float(constant).is_some_and(|x| !x.is_finite()) && self.hides_operands();
        if is_subnormal || is_minus_zero || is_special { self.hide(constant) } else { constant }
    }

    /// NVIDIA's compiler makes a choice between 0 and 1 into an integer, and then negates that, which loses -0.
    pub(super) fn select(&mut self, condition: Value, arms: [Value; 2]) -> Value {
        let is_float_choice = arms.iter().all(|&arm| self.out.type_of(arm).is_float() && self.out.known(arm).is_some());
        let hides_zero = is_float_choice && !self.is_fast();
        let [then, otherwise] =
            arms.map(|arm| if hides_zero && self.out.known(arm) == Some(0) { self.hide(arm) } else { arm });
        self.out.select(condition, then, otherwise)
    }

    pub(super) fn negate(&mut self, x: Value, at_risk: bool) -> Value {
        let ty = self.out.type_of(x);
        if let Some(folded) = self.out.fold(ty, Op::Unary(Unary::Neg, x)) {
            return folded;
        }
        if self.hides_operands() || self.would_flush(ty, at_risk) {
            return self.with_hidden_mask(x, Binary::Xor, sign_bit(ty));
        }
        self.out.pure(ty, Form::Prefix("-"), &[x])
    }

    pub(super) fn magnitude(&mut self, x: Value, at_risk: bool) -> Value {
        let ty = self.out.type_of(x);
        if self.hides_operands() || self.would_flush(ty, at_risk) {
            return self.with_hidden_mask(x, Binary::And, sign_bit(ty) - 1);
        }
        self.out.call(ty, "abs", &[x])
    }

    /// Rounds to a whole number, in the way that `op` names.
    pub(super) fn whole(&mut self, op: Unary, x: Value, at_risk: bool) -> Value {
        let ty = self.out.type_of(x);
        let is_unreliable = ty == Type::F64 && self.capabilities.is_software;
        let function = match op {
            Unary::Floor => "floor",
            Unary::Ceil => "ceil",
            Unary::Trunc if is_unreliable => "double_trunc",
            Unary::Trunc => "trunc",
            _ if is_unreliable => "double_round",
            _ => "round",
        };
        let mut x = x;
        if matches!(op, Unary::Floor | Unary::Ceil) && self.would_flush(ty, at_risk) {
            x = self.out.call(ty, by_type(ty, "as_normal", "double_as_normal"), &[x]);
        }
        let whole = self.out.call(ty, function, &[x]);
        if self.hides_operands() {
            return self.out.call(ty, by_type(ty, "with_sign", "double_with_sign"), &[whole, x]);
        }
        whole
    }

    /// A float as a double, or a double as a float.
    pub(super) fn resize(&mut self, ty: Type, x: Value, at_risk: bool) -> Value {
        if self.would_flush(Type::F32, at_risk) {
            return self.out.call(ty, by_type(ty, "exact_narrow", "exact_widen"), &[x]);
        }
        // A compiler may drop the rounding of a conversion that a widening follows.
        let x = if ty == Type::F64 { self.rounded(x) } else { x };
        self.out.call(ty, by_type(ty, "f32", "f64"), &[x])
    }

    /// The function for a root, a power or a logarithm. Adapters that keep subnormal floats in sums still flush these.
    pub(super) fn elementary(&self, op: Unary, ty: Type, at_risk: bool) -> &'static str {
        match (op, ty) {
            (Unary::Sqrt, Type::F32) if self.is_fast() => "sqrt",
            (Unary::Sqrt, Type::F32) if self.capabilities.floats.fused_fma => "fused_sqrt",
            (Unary::Sqrt, Type::F32) => "exact_sqrt",
            (Unary::Sqrt, _) if self.would_flush(ty, at_risk) => "double_exact_sqrt",
            (Unary::Sqrt, _) => "sqrt",
            (Unary::Rsqrt, Type::F32) if at_risk => "exact_rsqrt",
            (Unary::Rsqrt, Type::F32) => "inverseSqrt",
            (Unary::Rsqrt, _) if self.would_flush(ty, at_risk) => "double_exact_rsqrt",
            (Unary::Rsqrt, _) => "double_rsqrt",
            (Unary::NativeExp2, _) if at_risk => "exact_exp2",
            (Unary::NativeExp2, _) => "exp2",
            _ if at_risk => "exact_log2",
            _ => "log2",
        }
    }

    pub(super) fn float_binary(&mut self, op: Binary, left: Value, right: Value, at_risk: bool) -> Value {
        let ty = self.out.type_of(left);
        if let Some(folded) = self.out.fold(ty, Op::Binary(op, left, right)).and_then(|value| self.out.known(value)) {
            return self.float_constant(ty, folded);
        }
        let is_guarded = self.would_flush(ty, at_risk);
        // The negation also keeps a compiler from taking `x - x` to be zero.
        if op == Binary::Sub && (is_guarded || self.hides_operands()) {
            let negated = self.negate(right, at_risk);
            return self.float_binary(Binary::Add, left, negated, at_risk);
        }
        let left = self.operand(left);
        let right = self.operand(right);
        match op {
            Binary::Add if is_guarded => {
                self.out.call(ty, by_type(ty, "exact_add", "double_exact_add"), &[left, right])
            }
            Binary::Mul if is_guarded => {
                self.out.call(ty, by_type(ty, "exact_mul", "double_exact_mul"), &[left, right])
            }
            Binary::Add => self.out.infix(ty, left, "+", right),
            Binary::Sub => self.out.infix(ty, left, "-", right),
            Binary::Mul => self.out.infix(ty, left, "*", right),
            Binary::Min | Binary::Max => self.extreme(op, left, right, is_guarded),
            _ => self.divide(left, right, at_risk),
        }
    }

    /// The lesser or the greater of two floats, of which a NaN loses.
    fn extreme(&mut self, op: Binary, left: Value, right: Value, is_guarded: bool) -> Value {
        let ty = self.out.type_of(left);
        let (own, by_bits) = match op {
            Binary::Min => ("min", by_type(ty, "exact_min", "double_exact_min")),
            _ => ("max", by_type(ty, "exact_max", "double_exact_max")),
        };
        if self.is_fast() {
            let function = if self.capabilities.min_ignores_nan { own } else { by_bits };
            return self.out.call(ty, function, &[left, right]);
        }
        let floats = self.capabilities.floats;
        if is_guarded || !floats.strict || !floats.exact_extremes {
            return self.out.call(ty, by_bits, &[left, right]);
        }
        // NVIDIA's compiler makes a saturation of a clamp between 0 and 1, and that turns a NaN into 0.
        let operands = [left, right].map(|x| if self.known_float(x) == Some(0.0) { self.hide(x) } else { x });
        self.out.call(ty, own, &operands)
    }

    /// One over `x`, if it is a constant that has an exact reciprocal.
    fn exact_reciprocal(&mut self, x: Value) -> Option<Value> {
        let number = self.known_float(x)?;
        let reciprocal = number.recip();
        let is_power_of_two = number.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        let ty = self.out.type_of(x);
        let bits = if ty == Type::F32 { (reciprocal as f32).to_bits().into() } else { reciprocal.to_bits() };
        (is_power_of_two && (reciprocal as f32).is_normal()).then(|| self.out.constant(ty, bits))
    }

    fn divide(&mut self, left: Value, right: Value, at_risk: bool) -> Value {
        let ty = self.out.type_of(left);
        if let Some(reciprocal) = self.exact_reciprocal(right) {
            return self.float_binary(Binary::Mul, left, reciprocal, at_risk);
        }
        if ty == Type::F32 && !self.is_fast() {
            let function = if self.capabilities.floats.fused_fma { "fused_div" } else { "exact_div" };
            return self.out.call(ty, function, &[left, right]);
        }
        // A compiler would multiply by a constant's reciprocal, which rounds twice, and take `x / x` to be one.
        let is_tempting = self.out.known(right).is_some() || left == right;
        let right = if is_tempting { self.with_hidden_mask(right, Binary::Xor, 0) } else { right };
        if self.would_flush(ty, at_risk) {
            return self.out.call(ty, "double_exact_div", &[left, right]);
        }
        self.out.infix(ty, left, "/", right)
    }

    /// The front end gives doubles only to an `fma` that is exact, unless fast math is asked for.
    pub(super) fn multiply_add(&mut self, operands: [Value; 3], at_risk: bool) -> Value {
        let [a, b, c] = operands.map(|value| self.scalar(value));
        let ty = self.out.type_of(a);
        if let Some(folded) = self.out.fold(ty, Op::MulAdd(a, b, c)).and_then(|value| self.out.known(value)) {
            return self.float_constant(ty, folded);
        }
        let [a, b, c] = [a, b, c].map(|value| self.operand(value));
        let floats = self.capabilities.floats;
        // lavapipe rounds the product of two constants, even of those that it finds by unrolling a loop.
        let may_be_split = !floats.fuses_constants && !self.is_fast() && !self.hidden.contains(&b);
        let a = if may_be_split { self.hide(a) } else { a };
        if ty == Type::F64 || self.is_fast() || floats.exact_fma || (floats.fused_fma && !at_risk) {
            return self.out.call(ty, "fma", &[a, b, c]);
        }
        if floats.contracts {
            // NVIDIA's compiler fuses nothing that it has rewritten, such as a product by 2 or by a negation.
            let [b, c] = [b, c].map(|operand| self.hide(operand));
            return self.out.call(ty, "contracted_fma", &[a, b, c]);
        }
        self.out.call(ty, if floats.fused_fma { "exact_fma" } else { "soft_fma" }, &[a, b, c])
    }

    pub(super) fn float_compare(&mut self, op: Compare, left: Value, right: Value, at_risk: bool) -> Value {
        if let Some(folded) = self.out.fold(Type::Bool, Op::Compare(op, left, right)) {
            return folded;
        }
        let ty = self.out.type_of(left);
        let left = self.operand(left);
        let right = self.operand(right);
        let (operator, by_bits) = match op {
            Compare::Equal | Compare::NotEqual => ("==", by_type(ty, "exact_equal", "double_exact_equal")),
            Compare::Less | Compare::UnsignedLess => ("<", by_type(ty, "exact_less", "double_exact_less")),
            _ => ("<=", by_type(ty, "exact_less_equal", "double_exact_less_equal")),
        };
        let holds = if left == right && operator != "<" {
            let is_nan = self.out.call(Type::Bool, by_type(ty, "is_nan", "double_is_nan"), &[left]);
            self.out.not(is_nan)
        } else if self.hides_operands() || self.would_flush(ty, at_risk) {
            self.out.call(Type::Bool, by_bits, &[left, right])
        } else {
            self.out.infix(Type::Bool, left, operator, right)
        };
        // WGSL's `!=` may be false of a NaN.
        if op == Compare::NotEqual { self.out.not(holds) } else { holds }
    }
}

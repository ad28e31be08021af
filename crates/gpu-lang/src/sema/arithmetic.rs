//! The built-in operators, on numbers and pointers.

use super::Sema;
use super::frame::Operand;
use super::types::Ty;
use crate::ir::{Binary, Compare, Op, Type, Unary, Value};
use crate::syntax::Outcome;
use crate::syntax::ast::Builtin;

pub(super) type Scalar = (Ty, Value);

impl<'a> Sema<'a> {
    /// The usual arithmetic conversions, if both types are arithmetic.
    pub(super) fn common_number(&self, left: Ty, right: Ty) -> Option<Ty> {
        self.arithmetic(left)?;
        self.arithmetic(right)?;
        let a = self.number(self.promoted(left))?;
        let b = self.number(self.promoted(right))?;
        let low = a.min(b);
        let high = a.max(b);
        // `long long` cannot hold every `unsigned long`.
        Some(Ty::of(if (low, high) == (Builtin::UnsignedLong, Builtin::LongLong) {
            Builtin::UnsignedLongLong
        } else {
            high
        }))
    }

    /// The type that two pointers, or a pointer and a null, are compared or merged in.
    pub(super) fn common_pointer(&mut self, left: &Operand<'a>, right: &Operand<'a>) -> Outcome<Option<Ty>> {
        let a = self.decayed(left.ty).bare();
        let b = self.decayed(right.ty).bare();
        Ok(match (self.pointee(a), self.pointee(b)) {
            (Some(a), Some(b)) if b.is(Ty::VOID) || self.relation(a, b)?.is_some() => {
                Some(self.pointer_to(b.with(a.cv)))
            }
            (Some(a), Some(b)) if a.is(Ty::VOID) || self.relation(b, a)?.is_some() => {
                Some(self.pointer_to(a.with(b.cv)))
            }
            (Some(to), Some(from)) if self.adds_qualifiers(from, to) => Some(a),
            (Some(from), Some(to)) if self.adds_qualifiers(from, to) => Some(b),
            (Some(_), None) if self.is_null_constant(right) => Some(a),
            (None, Some(_)) if self.is_null_constant(left) => Some(b),
            _ if self.member_pointer(a).is_some() && (a == b || self.is_null_constant(right)) => Some(a),
            _ if self.member_pointer(b).is_some() && self.is_null_constant(left) => Some(b),
            _ => (self.is_null_constant(left) && self.is_null_constant(right)).then_some(Ty::NULLPTR),
        })
    }

    fn is_integer(&self, ty: Ty) -> bool {
        self.arithmetic(ty).is_some_and(|number| number.is_integer())
    }

    /// The bytes between neighbours of the type that a pointer points at.
    fn stride(&mut self, pointee: Ty) -> Outcome<i64> {
        Ok(if pointee.is(Ty::VOID) { 1 } else { self.size_of(pointee)?.into() })
    }

    fn advance(&mut self, (ty, base): Scalar, (index_ty, index): Scalar, sign: i64) -> Outcome<Operand<'a>> {
        let stride = sign * self.stride(self.pointee(ty).unwrap_or(ty))?;
        let wide = self.promoted(index_ty);
        let index = self.convert_scalar(index, index_ty, wide)?;
        let signed = self.number(wide).is_some_and(|number| number.is_signed());
        let moved = match self.known(index) {
            Some(bits) => {
                let steps = if wide == Ty::INT { i64::from(bits as i32) } else { bits as i64 };
                self.frame.code.offset(base, steps.wrapping_mul(stride))
            }
            None => self.frame.code.emit(Type::Ptr, Op::Element { base, index, stride, signed }),
        };
        Ok(Operand::value(ty, moved))
    }

    fn distance(&mut self, pointee: Ty, left: Value, right: Value) -> Outcome<Operand<'a>> {
        let stride = self.stride(pointee)?.max(1) as u64;
        let left = self.bitcast(left, Type::I64);
        let right = self.bitcast(right, Type::I64);
        let bytes = self.frame.code.binary(Binary::Sub, left, right);
        let elements = match stride.is_power_of_two() {
            true => self.with_constant(Binary::ShiftRight, bytes, stride.ilog2().into()),
            false => self.with_constant(Binary::Div, bytes, stride),
        };
        Ok(Operand::value(Ty::LONG, elements))
    }

    /// Any binary operator but the logical ones, the assignments and the comma.
    pub(super) fn arithmetic_binary(&mut self, operator: &str, left: Scalar, right: Scalar) -> Outcome<Operand<'a>> {
        let is_comparison = matches!(operator, "==" | "!=" | "<" | ">" | "<=" | ">=");
        let has_integers = self.is_integer(left.0) && self.is_integer(right.0);
        let common = match (operator, self.pointee(left.0), self.pointee(right.0)) {
            ("+", Some(_), None) if self.is_integer(right.0) => return self.advance(left, right, 1),
            ("+", None, Some(_)) if self.is_integer(left.0) => return self.advance(right, left, 1),
            ("-", Some(_), None) if self.is_integer(right.0) => return self.advance(left, right, -1),
            ("-", Some(a), Some(b)) if a.is(b) => return self.distance(a, left.1, right.1),
            ("<<" | ">>", ..) if has_integers => Some(self.promoted(left.0)),
            ("<<" | ">>" | "%" | "&" | "|" | "^", ..) if !has_integers => None,
            _ => match self.common_number(left.0, right.0) {
                None if is_comparison && left.0.is(right.0) && self.enum_of(left.0).is_some() => {
                    Some(self.promoted(left.0))
                }
                None if is_comparison => {
                    self.common_pointer(&Operand::value(left.0, left.1), &Operand::value(right.0, right.1))?
                }
                common => common,
            },
        };
        let Some(ty) = common else {
            return self.fail(format!(
                "`{operator}` does not take `{}` and `{}`",
                self.spell(left.0),
                self.spell(right.0)
            ));
        };
        let a = self.convert_scalar(left.1, left.0, ty)?;
        let b =
            self.convert_scalar(right.1, right.0, if matches!(operator, "<<" | ">>") { Ty::UNSIGNED } else { ty })?;
        let is_unsigned = self.number(ty).is_some_and(|number| !number.is_signed());
        let code = &mut self.frame.code;
        if is_comparison {
            let op = match (operator, is_unsigned) {
                ("==", _) => Compare::Equal,
                ("!=", _) => Compare::NotEqual,
                ("<" | ">", false) => Compare::Less,
                ("<" | ">", true) => Compare::UnsignedLess,
                (_, false) => Compare::LessEqual,
                (_, true) => Compare::UnsignedLessEqual,
            };
            let (a, b) = if operator.starts_with('>') { (b, a) } else { (a, b) };
            return Ok(Operand::value(Ty::BOOL, code.compare(op, a, b)));
        }
        let op = match (operator, is_unsigned) {
            ("+", _) => Binary::Add,
            ("-", _) => Binary::Sub,
            ("*", _) => Binary::Mul,
            ("/", false) => Binary::Div,
            ("/", true) => Binary::UnsignedDiv,
            ("%", false) => Binary::Rem,
            ("%", true) => Binary::UnsignedRem,
            ("&", _) => Binary::And,
            ("|", _) => Binary::Or,
            ("^", _) => Binary::Xor,
            ("<<", _) => Binary::ShiftLeft,
            (_, false) => Binary::ShiftRight,
            (_, true) => Binary::UnsignedShiftRight,
        };
        Ok(Operand::value(ty, code.binary(op, a, b)))
    }

    /// `+`, `-` or `~`.
    pub(super) fn arithmetic_unary(&mut self, operator: &str, (from, value): Scalar) -> Outcome<Operand<'a>> {
        let op = match operator {
            "+" if self.pointee(from).is_some() => return Ok(Operand::value(from, value)),
            "~" if self.is_integer(from) => Unary::Not,
            "+" | "-" if self.arithmetic(from).is_some() => Unary::Neg,
            _ => return self.fail(format!("`{operator}` does not take `{}`", self.spell(from))),
        };
        let ty = self.promoted(from);
        let value = self.convert_scalar(value, from, ty)?;
        let ir_type = self.ir_type(ty);
        Ok(Operand::value(ty, if operator == "+" { value } else { self.frame.code.unary(op, ir_type, value) }))
    }
}

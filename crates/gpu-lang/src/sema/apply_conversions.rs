//! Carries out implicit conversions.

use super::Sema;
use super::frame::{BitField, Category, Form, Location, Operand};
use super::types::{Kind, Ty};
use crate::ir::{Compare, Type, Unary, Value};
use crate::syntax::ast::{CONSTRUCTOR, Cv};
use crate::syntax::{Failure, Outcome};

impl<'a> Sema<'a> {
    pub(super) fn cannot_convert(&self, from: &Operand<'a>, to: Ty) -> Box<Failure> {
        self.failure(format!("{} cannot be converted to `{}`", self.describe(from), self.spell(to)))
    }

    /// The value of a scalar, or the address that an array decays to.
    pub(super) fn rvalue(&mut self, operand: Operand<'a>) -> Outcome<(Ty, Value)> {
        match operand.form {
            Form::Value(value) => Ok((operand.ty, value)),
            Form::Object(location, _) if self.is_array(operand.ty) => Ok((self.decayed(operand.ty), location.address)),
            Form::Object(location, _) if self.class_of(operand.ty).is_none() && !operand.ty.is(Ty::VOID) => {
                Ok((operand.ty.bare(), self.load(location, operand.ty)))
            }
            _ => self.fail(format!("{} is not a number or a pointer", self.describe(&operand))),
        }
    }

    /// As `rvalue`, through a class's conversion function if need be. `beside` is the other operand's type.
    pub(super) fn scalar(&mut self, operand: Operand<'a>, beside: Ty) -> Outcome<(Ty, Value)> {
        let mut fitting = Vec::new();
        for id in self.conversion_functions(operand.ty)? {
            let decl = self.overloads[id].decl;
            if decl.heads.is_empty() && !decl.specifiers.is_explicit && decl.ty.cv.includes(operand.ty.cv) {
                let result = self.routine(id, &[]).and_then(|routine| self.result_of(routine))?;
                let result = self.referent(result).unwrap_or(result).bare();
                fitting.extend(self.class_of(result).is_none().then_some((decl.ty.cv == operand.ty.cv, result)));
            }
        }
        // Those whose qualifiers are the object's own are the better.
        let has_exact = fitting.iter().any(|(is_exact, _)| *is_exact);
        let mut targets: Vec<_> =
            fitting.into_iter().filter(|(is_exact, _)| *is_exact == has_exact).map(|(_, ty)| ty).collect();
        targets.dedup();
        let converted = match targets[..] {
            [] => operand,
            [only] => self.convert(operand, only)?,
            _ if targets.contains(&beside.bare()) => self.convert(operand, beside.bare())?,
            _ => return self.fail(format!("{} converts to several types here", self.describe(&operand))),
        };
        self.rvalue(converted)
    }

    /// A condition.
    pub(super) fn truth(&mut self, operand: Operand<'a>) -> Outcome<Value> {
        let truth = self.convert_as(operand, Ty::BOOL, true)?;
        Ok(self.rvalue(truth)?.1)
    }

    pub(super) fn convert(&mut self, from: Operand<'a>, to: Ty) -> Outcome<Operand<'a>> {
        self.convert_as(from, to, false)
    }

    /// What a parameter or a result of type `to` is held as: a scalar's value, or else an address.
    pub(super) fn pass(&mut self, from: Operand<'a>, to: Ty) -> Outcome<Value> {
        match self.convert(from, to)?.form {
            Form::Value(value) => Ok(value),
            Form::Object(location, _) => Ok(location.address),
            _ => Err(self.cannot_convert(&from, to)),
        }
    }

    /// Gives a prvalue, or for a reference the object that it is bound to.
    pub(super) fn convert_as(&mut self, from: Operand<'a>, to: Ty, is_direct: bool) -> Outcome<Operand<'a>> {
        let as_function = self.as_function(from.ty).filter(|_| self.pointee(to).is_some());
        match (self.kind(to), as_function.map_or(from.form, Form::Functions)) {
            (Kind::Reference { .. }, _) => self.nested(|sema| sema.bind_reference(from, to, is_direct)),
            (Kind::Class(_), Form::Object(_, Category::Temporary)) if from.ty.is(to) => Ok(from),
            (Kind::Class(_) | Kind::Array(..), _) => self.temporary(to.bare(), |sema, location| {
                sema.initialise_with(location, to.bare(), from, is_direct).map(drop)
            }),
            (_, Form::List([])) if !to.is(Ty::VOID) => Ok(self.constant(to, 0)),
            (_, Form::List([item])) => {
                let only = self.release(*item);
                self.nested(|sema| sema.convert_as(only, to, is_direct))
            }
            (_, Form::Functions(callee)) => match self.function_of_type(&callee, to)? {
                Some(routine) => self.function_pointer(routine),
                None => Err(self.cannot_convert(&from, to)),
            },
            _ if self.class_of(from.ty).is_some() => {
                let converted = self.by_conversion_function(from, to, is_direct)?;
                self.nested(|sema| sema.convert(converted, to))
            }
            _ if from.ty.is(to) || self.conversion(&from, to, false)?.is_some() => {
                let (ty, value) = self.rvalue(from)?;
                Ok(Operand::value(to, self.convert_scalar(value, ty, to)?))
            }
            _ => Err(self.cannot_convert(&from, to)),
        }
    }

    fn by_conversion_function(&mut self, from: Operand<'a>, to: Ty, is_direct: bool) -> Outcome<Operand<'a>> {
        let via = self.user_conversion(&from, to, is_direct)?.and_then(|conversion| conversion.via);
        self.invoke(via.ok_or_else(|| self.cannot_convert(&from, to))?, Some(from), &[])
    }

    fn bind_reference(&mut self, from: Operand<'a>, reference: Ty, is_direct: bool) -> Outcome<Operand<'a>> {
        let Kind::Reference { to, is_rvalue } = self.kind(reference) else { return Ok(from) };
        let category = if is_rvalue { Category::Xvalue } else { Category::Lvalue };
        let takes_rvalues = is_rvalue || to.cv == Cv::CONST;
        match from.form {
            Form::List([item]) if self.relation(item.operand.ty, to)?.is_some() => {
                let only = self.release(*item);
                return self.convert_as(only, reference, is_direct);
            }
            Form::Object(location, _) if location.bits.is_none() && self.relation(from.ty, to)?.is_some() => {
                if !to.cv.includes(from.ty.cv) || !(from.is_lvalue() || takes_rvalues) {
                    return Err(self.cannot_convert(&from, reference));
                }
                return Ok(Operand { ty: to, form: Form::Object(self.as_base(location, from.ty, to)?, category) });
            }
            Form::Object(..) if self.class_of(from.ty).is_some() => {
                let via = self.user_conversion(&from, if takes_rvalues { to } else { reference }, is_direct)?;
                let via = via.and_then(|conversion| conversion.via);
                if let Some(via) =
                    via.filter(|&via| self.decl_of(via).is_some_and(|it| it.path.last.name != CONSTRUCTOR))
                {
                    let converted = self.invoke(via, Some(from), &[])?;
                    return self.convert_as(converted, reference, false);
                }
            }
            _ => {}
        }
        if !takes_rvalues {
            return Err(self.cannot_convert(&from, reference));
        }
        let converted = self.convert_as(from, to.bare(), is_direct)?;
        Ok(Operand { ty: to, form: Form::Object(self.materialise(converted)?, category) })
    }

    /// Where an operand is, once a scalar value has been given a place.
    pub(super) fn materialise(&mut self, operand: Operand<'a>) -> Outcome<Location> {
        match operand.form {
            Form::Object(location, _) => Ok(location),
            Form::Value(value) => {
                let (size, align) = self.layout(operand.ty)?;
                let (_, location) = self.new_local("", size, align);
                self.store(location, operand.ty, value);
                Ok(location)
            }
            _ => self.fail(format!("{} is not an object", self.describe(&operand))),
        }
    }

    /// The part of an object that is its base of type `to`, or the object itself.
    pub(super) fn as_base(&mut self, location: Location, from: Ty, to: Ty) -> Outcome<Location> {
        Ok(match self.base_within(from, to)? {
            Some(base) => self.at_offset(location, base.offset),
            None => location,
        })
    }

    /// Moves a pointer up or down a hierarchy of classes. Null stays null.
    fn convert_pointer(&mut self, pointer: Value, from: Ty, to: Ty) -> Outcome<Value> {
        let offset = match self.base_within(from, to)? {
            Some(base) => i64::from(base.offset),
            None => self.base_within(to, from)?.map_or(0, |base| -i64::from(base.offset)),
        };
        if offset == 0 {
            return Ok(pointer);
        }
        let code = &mut self.frame.code;
        let null = code.constant(Type::Ptr, 0);
        let moved = code.offset(pointer, offset);
        let is_null = code.compare(Compare::Equal, pointer, null);
        Ok(code.select(is_null, null, moved))
    }

    /// Converts between any two scalar types, which the caller has found to be allowed.
    pub(super) fn convert_scalar(&mut self, value: Value, from: Ty, to: Ty) -> Outcome<Value> {
        if from.is(to) {
            return Ok(value);
        }
        let source = self.ir_type(from);
        let target = self.ir_type(to);
        if let (Some(from), Some(to), true) = (self.pointee(from), self.pointee(to), source == target) {
            return self.convert_pointer(value, from, to);
        }
        let is_signed = |ty: Ty| self.number(ty).is_some_and(|number| number.is_signed());
        let was_signed = is_signed(from);
        let is_signed = is_signed(to);
        let code = &mut self.frame.code;
        let converted = match (source, target) {
            (Type::Bool, Type::Bool) => return Ok(value),
            (_, Type::Bool) => {
                let zero = code.constant(source, 0);
                return Ok(code.compare(Compare::NotEqual, value, zero));
            }
            _ if source == target => value,
            (Type::Bool, _) => {
                let word = code.unary(Unary::ZeroExtend, Type::I32, value);
                return self.convert_scalar(word, Ty::INT, to);
            }
            (Type::Ptr, _) => {
                let bits = code.unary(Unary::Bitcast, Type::I64, value);
                return self.convert_scalar(bits, Ty::SIZE, to);
            }
            (_, Type::Ptr) => {
                let bits = if source == Type::I64 { value } else { self.convert_scalar(value, from, Ty::LONG)? };
                self.frame.code.unary(Unary::Bitcast, Type::Ptr, bits)
            }
            _ => {
                let op = match (source.is_float(), target.is_float()) {
                    (true, true) => Unary::FloatToFloat,
                    (true, false) if is_signed => Unary::FloatToSigned,
                    (true, false) => Unary::FloatToUnsigned,
                    (false, true) if was_signed => Unary::SignedToFloat,
                    (false, true) => Unary::UnsignedToFloat,
                    _ if target == Type::I32 => Unary::Truncate,
                    _ if was_signed => Unary::SignExtend,
                    _ => Unary::ZeroExtend,
                };
                code.unary(op, target, value)
            }
        };
        Ok(match self.number(to).map(|number| number.size()).filter(|&bytes| bytes < 4) {
            Some(bytes) => self.extract(converted, BitField::lowest(8 * bytes), is_signed),
            None => converted,
        })
    }
}

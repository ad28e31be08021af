//! Explicit conversions.

use super::TemplateId;
use super::frame::{Category, Form, Location, Operand};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema};
use crate::ir::Type;
use crate::syntax::Outcome;
use crate::syntax::ast::{CastKind, Init};

impl<'a> Sema<'a> {
    pub(super) fn cast(&mut self, kind: CastKind, from: Operand<'a>, to: Ty) -> Outcome<Operand<'a>> {
        let is_plain = self.class_of(from.ty).is_none() && matches!(from.form, Form::Value(_) | Form::Object(..));
        match self.kind(to) {
            _ if to.is(Ty::VOID) => Ok(Operand::VOID),
            _ if kind == CastKind::Bits => self.bit_cast(from, to.bare()),
            Kind::Reference { to: referent, is_rvalue } => match self.cast_object(kind, from, to, referent)? {
                Some(location) => {
                    let category = if is_rvalue { Category::Xvalue } else { Category::Lvalue };
                    Ok(Operand { ty: referent, form: Form::Object(location, category) })
                }
                None => self.convert_as(from, to, true),
            },
            Kind::Builtin(_) | Kind::Enum(_) | Kind::Pointer(_) if is_plain => self.cast_scalar(kind, from, to),
            // `(Enum)half` and `(T*)handle` go through the class's one conversion.
            Kind::Enum(_) | Kind::Pointer(_)
                if self.class_of(from.ty).is_some() && self.user_conversion(&from, to, true)?.is_none() =>
            {
                let (ty, value) = self.scalar(from, to)?;
                self.cast_scalar(kind, Operand::value(ty, value), to)
            }
            _ => self.convert_as(from, to, true),
        }
    }

    /// The same object seen as another type, unless the cast makes a new one.
    fn cast_object(&mut self, kind: CastKind, from: Operand<'a>, reference: Ty, to: Ty) -> Outcome<Option<Location>> {
        let Form::Object(location @ Location { bits: None, .. }, _) = from.form else { return Ok(None) };
        if from.ty.is(to) {
            return Ok(Some(Location { known: None, ..location }));
        }
        let mut address = location.address;
        if kind != CastKind::Reinterpret {
            if self.base_within(from.ty, to)?.is_some() {
                return self.as_base(location, from.ty, to).map(Some);
            } else if let Some(base) = self.base_within(to, from.ty)? {
                address = self.frame.code.offset(address, -i64::from(base.offset));
            } else if kind == CastKind::Static || self.conversion(&from, reference, true)?.is_some() {
                return Ok(None);
            }
        }
        Ok(Some(self.pointed_at(address, to)?))
    }

    fn cast_scalar(&mut self, kind: CastKind, operand: Operand<'a>, to: Ty) -> Outcome<Operand<'a>> {
        let is_null = self.is_null_constant(&operand);
        let (from, value) = self.rvalue(operand)?;
        let source = self.ir_type(from);
        let target = self.ir_type(to);
        let is_allowed = match (self.number(from), self.number(to)) {
            (Some(_), Some(_)) => kind != CastKind::Reinterpret || from.is(to),
            (None, None) if kind == CastKind::Static && !is_null => match (self.pointee(from), self.pointee(to)) {
                (Some(from), Some(to)) => {
                    from.is(Ty::VOID)
                        || to.is(Ty::VOID)
                        || self.adds_qualifiers(from, to)
                        || self.relation(from, to)?.or(self.relation(to, from)?).is_some()
                }
                _ => false,
            },
            (None, None) => true,
            _ => {
                !source.is_float()
                    && !target.is_float()
                    && (kind != CastKind::Static || is_null || target == Type::Bool)
            }
        };
        match kind {
            _ if !is_allowed => Err(self.cannot_convert(&operand, to)),
            CastKind::Reinterpret if (source, target) == (Type::Ptr, Type::Ptr) => Ok(Operand::value(to, value)),
            _ => Ok(Operand::value(to, self.convert_scalar(value, from, to)?)),
        }
    }

    fn bit_cast(&mut self, from: Operand<'a>, to: Ty) -> Outcome<Operand<'a>> {
        let (size, align) = self.layout(to)?;
        let (from_size, from_align) = self.layout(from.ty)?;
        if size != from_size {
            return self.fail(format!("{} and `{}` differ in size", self.describe(&from), self.spell(to)));
        }
        if size >= 4 && self.number(from.ty).is_some() && self.number(to).is_some() {
            let (_, value) = self.rvalue(from)?;
            return Ok(Operand::value(to, self.bitcast(value, self.ir_type(to))));
        }
        let (_, both) = self.new_local("", size, align.max(from_align));
        let source = self.materialise(from)?;
        self.fill(both, from.ty.bare(), Some((source, from.ty)))?;
        match self.class_of(to) {
            Some(_) => self.temporary(to, |sema, target| sema.fill(target, to, Some((both, to)))),
            None => Ok(Operand::value(to, self.load(both, to))),
        }
    }

    /// `Type(values)` or `Type{values}`.
    pub(super) fn construction(&mut self, ty: Ty, init: Init<'a>, scope: ScopeId) -> Outcome<Operand<'a>> {
        let args = self.initialiser_arguments(init, scope)?;
        self.construction_from(ty, init, &args)
    }

    /// The same with the name of a class template.
    pub(super) fn deduced_construction(
        &mut self,
        id: TemplateId,
        init: Init<'a>,
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let args = self.initialiser_arguments(init, scope)?;
        let ty = self.deduce_class(id, &args)?;
        self.construction_from(ty, init, &args)
    }

    fn initialiser_arguments(&mut self, init: Init<'a>, scope: ScopeId) -> Outcome<Vec<Operand<'a>>> {
        match init {
            Init::Direct(args) => self.arguments(args, scope),
            Init::Braced(list) | Init::Copy(list) => Ok(vec![self.evaluate(list, scope)?]),
            Init::None => Ok(Vec::new()),
        }
    }

    fn construction_from(&mut self, ty: Ty, init: Init<'a>, args: &[Operand<'a>]) -> Outcome<Operand<'a>> {
        match *args {
            // `Type({values})` hands the list to a constructor.
            [Operand { form: Form::List(_), .. }] if matches!(init, Init::Direct(_)) && self.class_of(ty).is_some() => {
            }
            [only] => return self.cast(CastKind::Any, only, ty),
            [] if ty.is(Ty::VOID) => return Ok(Operand::VOID),
            [] if self.class_of(ty).is_none() => {
                return self.convert(Operand { ty: Ty::VOID, form: Form::List(&[]) }, ty);
            }
            _ => {}
        }
        self.temporary(ty.bare(), |sema, location| sema.construct_with(location, ty.bare(), args))
    }
}

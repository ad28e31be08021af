//! Which implicit conversions exist, and which of two is the better. No code is emitted here.

use std::cmp::Ordering;

use super::ClassId;
use super::deduce::{Deduction, Match};
use super::frame::{Category, Form, Item, Operand};
use super::overloads::{Attempt, Candidate};
use super::scopes::{Entity, Query};
use super::types::{Kind, Ty};
use super::{OverloadId, Sema};
use crate::ir::FunctionId;
use crate::syntax::ast::{CONVERSION, Cv};
use crate::syntax::{Outcome, attempt};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Exact,
    /// Of an enumeration, to the type that it is based on.
    ToUnderlying,
    Promotion,
    Standard,
    /// Of a pointer, to `bool`.
    ToTruth,
    User,
    Ellipsis,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Conversion {
    /// The rank of the standard conversion, which comes after `via` if there is one.
    pub rank: Rank,
    pub via: Option<FunctionId>,
    /// How many bases up it goes.
    distance: u32,
    /// If it binds a reference, whether that is an rvalue reference.
    binds_rvalue: Option<bool>,
    /// The qualifiers of what the reference or pointer leads to.
    cv: Option<Cv>,
    makes_list: bool,
}

impl Conversion {
    pub fn of(rank: Rank) -> Self {
        Self { rank, via: None, distance: 0, binds_rvalue: None, cv: None, makes_list: false }
    }

    fn overall(&self) -> Rank {
        if self.via.is_some() { Rank::User } else { self.rank }
    }

    /// `Less` if it is the better.
    pub fn compare(&self, other: &Self) -> Ordering {
        let order = other.makes_list.cmp(&self.makes_list).then(self.overall().cmp(&other.overall()));
        if order.is_ne() || self.via != other.via {
            return order;
        }
        let by_binding = self.binds_rvalue.zip(other.binds_rvalue).map_or(Ordering::Equal, |(a, b)| b.cmp(&a));
        let by_cv = self.cv.zip(other.cv).map_or(Ordering::Equal, |(a, b)| a.includes(b).cmp(&b.includes(a)));
        self.rank.cmp(&other.rank).then(self.distance.cmp(&other.distance)).then(by_binding).then(by_cv)
    }

    fn up(distance: u32) -> Self {
        Self { distance, ..Self::of(if distance == 0 { Rank::Exact } else { Rank::Standard }) }
    }
}

impl<'a> Sema<'a> {
    pub(super) fn is_null_constant(&self, operand: &Operand<'a>) -> bool {
        let is_integer = matches!(self.kind(operand.ty), Kind::Builtin(builtin) if builtin.is_integer());
        let is_zero = matches!(operand.form, Form::Value(value) if self.known(value) == Some(0));
        operand.ty.is(Ty::NULLPTR) || (is_integer && is_zero && !operand.ty.is(Ty::BOOL))
    }

    /// How many bases up `to` is from `from`, if an object of the one is an object of the other.
    pub(super) fn relation(&mut self, from: Ty, to: Ty) -> Outcome<Option<u32>> {
        if from.is(to) { Ok(Some(0)) } else { Ok(self.base_within(from, to)?.map(|base| base.distance)) }
    }

    pub(super) fn object_conversion(
        &mut self,
        object: &Operand<'a>,
        this: Ty,
        wants_rvalue: Option<bool>,
    ) -> Outcome<Option<Conversion>> {
        let fits = this.cv.includes(object.ty.cv)
            && wants_rvalue.is_none_or(|wanted| wanted != object.is_lvalue() || (!wanted && this.cv.is_const));
        // A member that `using` brought from a base competes as the class's own.
        let conversion = Conversion { binds_rvalue: wants_rvalue, cv: Some(this.cv), ..Conversion::of(Rank::Exact) };
        Ok(self.relation(object.ty, this)?.filter(|_| fits).map(|_| conversion))
    }

    pub(super) fn conversion(&mut self, from: &Operand<'a>, to: Ty, may_convert: bool) -> Outcome<Option<Conversion>> {
        if let Kind::Reference { to: referent, is_rvalue } = self.kind(to) {
            return self.binding(from, to, referent, is_rvalue, may_convert);
        }
        match self.as_function(from.ty).filter(|_| self.pointee(to).is_some()).map_or(from.form, Form::Functions) {
            Form::Void => return Ok(None),
            Form::List(items) => return self.nested(|sema| sema.list_conversion(items, to, may_convert)),
            Form::Functions(callee) => {
                return Ok(self.function_of_type(&callee, to)?.map(|_| Conversion::of(Rank::Exact)));
            }
            Form::Value(_) | Form::Object(..) => {}
        }
        if self.class_of(from.ty).is_none() && self.class_of(to).is_none() {
            return self.standard_conversion(from, to);
        }
        if let Some(distance) = self.relation(from.ty, to)? {
            return Ok(Some(Conversion::up(distance)));
        }
        if may_convert { self.user_conversion(from, to, false) } else { Ok(None) }
    }

    fn binding(
        &mut self,
        from: &Operand<'a>,
        reference: Ty,
        to: Ty,
        is_rvalue: bool,
        may_convert: bool,
    ) -> Outcome<Option<Conversion>> {
        let takes_rvalues = is_rvalue || to.cv == Cv::CONST;
        let is_object = matches!(from.form, Form::Value(_) | Form::Object(..));
        let conversion = match if is_object { self.relation(from.ty, to)? } else { None } {
            Some(distance) => {
                let fits = to.cv.includes(from.ty.cv) && if from.is_lvalue() { !is_rvalue } else { takes_rvalues };
                fits.then_some(Conversion::up(distance))
            }
            None if takes_rvalues => self.conversion(from, to.bare(), may_convert)?,
            None if may_convert => self.user_conversion(from, reference, false)?,
            None => None,
        };
        Ok(conversion.map(|conversion| Conversion { binds_rvalue: Some(is_rvalue), cv: Some(to.cv), ..conversion }))
    }

    fn standard_conversion(&mut self, operand: &Operand<'a>, to: Ty) -> Outcome<Option<Conversion>> {
        let from = self.decayed(operand.ty).bare();
        let to = to.bare();
        if let (Some(from), Some(to)) = (self.pointee(from), self.pointee(to)) {
            let distance = match () {
                () if self.adds_qualifiers(from, to) => Some(0),
                () if to.is(Ty::VOID) && !self.is_function(from) => Some(u32::MAX),
                () => self.relation(from, to)?,
            };
            let distance = distance.filter(|_| to.cv.includes(from.cv));
            return Ok(distance.map(|distance| Conversion { cv: Some(to.cv), ..Conversion::up(distance) }));
        }
        if from != to && self.widens_member_pointer(from, to)? {
            return Ok(Some(Conversion::of(Rank::Standard)));
        }
        let can_be_null = |ty: Ty| self.pointee(ty).is_some() || self.member_pointer(ty).is_some();
        let is_number = matches!(self.kind(to), Kind::Builtin(_)) && self.number(to).is_some();
        Ok(Some(Conversion::of(match self.arithmetic(from) {
            _ if from == to => Rank::Exact,
            Some(underlying) if is_number => match () {
                () if self.enum_of(from).is_some() && Ty::of(underlying) == to && underlying.size() < 4 => {
                    Rank::ToUnderlying
                }
                () if self.promoted(from) == to || (from, to) == (Ty::FLOAT, Ty::DOUBLE) => Rank::Promotion,
                () => Rank::Standard,
            },
            _ if to == Ty::BOOL && can_be_null(from) => Rank::ToTruth,
            _ if self.is_null_constant(operand) && (can_be_null(to) || to == Ty::NULLPTR) => Rank::Standard,
            _ => return Ok(None),
        })))
    }

    /// Whether two pointed-at types differ only in qualifiers that `to` adds.
    pub(super) fn adds_qualifiers(&self, mut from: Ty, mut to: Ty) -> bool {
        loop {
            match (self.pointee(from), self.pointee(to)) {
                _ if !to.cv.includes(from.cv) => return false,
                _ if from.is(to) => return true,
                (Some(inner_from), Some(inner_to)) if to.cv.is_const => (from, to) = (inner_from, inner_to),
                _ => return false,
            }
        }
    }

    /// The elements' type, if this is a `std::initializer_list`.
    pub(super) fn list_element(&self, ty: Ty) -> Option<Ty> {
        let class = &self.classes[self.class_of(ty)?];
        class.origin.filter(|_| class.name == "initializer_list")?.1.first()?.ty()
    }

    fn list_conversion(&mut self, items: &'a [Item<'a>], to: Ty, may_convert: bool) -> Outcome<Option<Conversion>> {
        let element = match self.kind(to) {
            Kind::Array(element, length) if length.is_none_or(|length| items.len() <= length as usize) => Some(element),
            _ => self.list_element(to),
        };
        if let Some(element) = element {
            let mut worst = Rank::Exact;
            for item in items {
                let Some(conversion) = self.conversion(&item.operand, element, true)? else { return Ok(None) };
                worst = worst.max(conversion.overall());
            }
            return Ok(Some(Conversion { makes_list: !self.is_array(to), ..Conversion::of(worst) }));
        }
        let Some(class) = self.class_of(to) else {
            return match items {
                _ if self.is_array(to) => Ok(None),
                [] => Ok(Some(Conversion::of(Rank::Exact))),
                [item] => self.conversion(&item.operand, to, may_convert),
                _ => Ok(None),
            };
        };
        if let [item] = items
            && let Some(distance) = self.relation(item.operand.ty, to)?
        {
            return Ok(Some(Conversion::up(distance)));
        }
        self.require_complete(class)?;
        let fits = match self.classes[class].is_aggregate() {
            _ if !may_convert => false,
            true => self.fits_aggregate(to, items)?,
            false => {
                let operands: Vec<_> = items.iter().map(|item| item.operand).collect();
                let whole = [Operand { ty: Ty::VOID, form: Form::List(items) }];
                !self.list_constructors(class, &whole)?.is_empty()
                    || !self.constructors(class, &Attempt::of(&operands), true)?.is_empty()
            }
        };
        Ok(fits.then_some(Conversion::of(Rank::User)))
    }

    /// The conversion functions of a class and its bases.
    pub(super) fn conversion_functions(&mut self, ty: Ty) -> Outcome<Vec<OverloadId>> {
        let Some(class) = self.class_of(ty) else { return Ok(Vec::new()) };
        self.complete(class)?;
        let classes = [class].into_iter().chain(self.classes[class].ancestors.iter().map(|base| base.class));
        let declared = classes.map(|class| match self.own(self.classes[class].scope, Query::anywhere(CONVERSION)) {
            Some(Entity::Functions(ids)) => ids,
            _ => &[],
        });
        Ok(declared.flatten().copied().collect())
    }

    /// A conversion by a constructor of `to` or a conversion function of `from`.
    pub(super) fn user_conversion(
        &mut self,
        from: &Operand<'a>,
        to: Ty,
        is_direct: bool,
    ) -> Outcome<Option<Conversion>> {
        let mut candidates = Vec::new();
        if let Some(class) = self.class_of(to) {
            let call = Attempt { may_convert: false, ..Attempt::of(std::slice::from_ref(from)) };
            candidates = self.nested(|sema| sema.constructors(class, &call, is_direct))?;
        }
        if candidates.is_empty() {
            for id in self.conversion_functions(from.ty)? {
                candidates.extend(self.nested(|sema| sema.conversion_candidate(id, from, to, is_direct))?);
            }
        }
        let best = self.best(candidates)?;
        Ok(best.map(|best| Conversion {
            via: Some(best.routine),
            ..best.afterwards.unwrap_or(Conversion::of(Rank::Exact))
        }))
    }

    /// The conversion function by which `Class(from)` is made, if no constructor takes `from` as it is.
    pub(super) fn conversion_to_class(&mut self, from: &Operand<'a>, class: ClassId) -> Outcome<Option<FunctionId>> {
        if self.conversion_functions(from.ty)?.is_empty() {
            return Ok(None);
        }
        let via = self.user_conversion(from, self.classes[class].ty, true)?.and_then(|conversion| conversion.via);
        Ok(via.filter(|&routine| self.routines[routine].params.is_empty()))
    }

    fn conversion_candidate(
        &mut self,
        id: OverloadId,
        from: &Operand<'a>,
        to: Ty,
        is_direct: bool,
    ) -> Outcome<Option<Candidate>> {
        let decl = self.overloads[id].decl;
        let scope = self.overloads[id].scope;
        if decl.specifiers.is_explicit && !is_direct {
            return Ok(None);
        }
        let mut args: &[_] = &[];
        if let Some(params) = self.overloads[id].template() {
            let is_reference = matches!(decl.ty.result, crate::syntax::ast::TypeExpr::Reference { .. });
            let wanted = if is_reference { to } else { self.referent(to).unwrap_or(to).bare() };
            let mut deduction = Deduction::new(params, scope);
            self.deduce_type(&mut deduction, decl.ty.result, wanted, Match::Exact)?;
            let Some((found, _)) = attempt(self.complete_args(params, &deduction.found, scope))? else {
                return Ok(None);
            };
            args = found;
        }
        let Some(routine) = attempt(self.routine(id, args))? else { return Ok(None) };
        let Some(candidate) = self.candidate(routine, &Attempt { object: Some(from), ..Attempt::of(&[]) })? else {
            return Ok(None);
        };
        let result = self.result_of(routine)?;
        let mut result = match self.kind(result) {
            Kind::Reference { to, is_rvalue } => (self.imaginary(to), is_rvalue),
            _ => (self.imaginary(result), true),
        };
        if let (Operand { form: Form::Object(_, category), .. }, true) = &mut result {
            *category = Category::Xvalue;
        }
        let afterwards = self.conversion(&result.0, to, false)?;
        let afterwards = afterwards.filter(|conversion| !decl.specifiers.is_explicit || conversion.rank == Rank::Exact);
        Ok(afterwards.map(|afterwards| Candidate { afterwards: Some(afterwards), ..candidate }))
    }
}

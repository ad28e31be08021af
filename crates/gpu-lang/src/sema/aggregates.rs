//! Initialisation from a braced list.

use super::Sema;
use super::classes::Field;
use super::frame::{Form, Item, Location, Operand};
use super::types::{Kind, Ty};
use crate::syntax::ast::{Cv, Init};
use crate::syntax::{Outcome, attempt};

impl<'a> Sema<'a> {
    pub(super) fn field_location(&mut self, object: Location, field: &Field<'a>) -> Location {
        Location { bits: field.bits, ..self.at_offset(object, field.offset) }
    }

    /// Initialises an array or a class, and returns its type with an array's length filled in.
    pub(super) fn initialise_from_list(&mut self, target: Location, ty: Ty, mut items: &'a [Item<'a>]) -> Outcome<Ty> {
        self.align_of(ty)?;
        match (self.class_of(ty), items) {
            (_, [only])
                if self.initialises_whole(ty, only)? && self.class_of(ty).is_none_or(|_| only.operand.ty.is(ty)) =>
            {
                let only = self.release(*only);
                return self.initialise_with(target, ty, only, true);
            }
            (Some(_), _) if self.list_element(ty).is_some() => self.make_initializer_list(target, ty, items)?,
            (Some(class), _) if !self.classes[class].is_aggregate() => {
                let whole = [Operand { ty: Ty::VOID, form: Form::List(items) }];
                let candidates = if items.is_empty() { Vec::new() } else { self.list_constructors(class, &whole)? };
                if let Some(routine) = self.choose(self.classes[class].name, candidates, &whole)? {
                    self.run_constructor(routine, target, ty, &whole)?;
                } else {
                    let args: Vec<_> = items.iter().map(|item| self.release_read(*item)).collect();
                    self.construct_with(target, ty, &args)?;
                }
            }
            _ => return self.fill_aggregate(Some(target), ty, &mut items).and_then(|ty| self.used_up(ty, items)),
        }
        Ok(ty)
    }

    /// The items of a list are read in order.
    fn release_read(&mut self, item: Item<'a>) -> Operand<'a> {
        let operand = self.release(item);
        self.read_now(operand)
    }

    fn used_up(&self, ty: Ty, left: &[Item<'a>]) -> Outcome<Ty> {
        match left.first() {
            None => Ok(ty),
            Some(Item { designator: Some(name), .. }) => {
                self.fail(format!("`{name}` is not a later member of `{}`", self.spell(ty)))
            }
            Some(_) => self.fail(format!("there are too many values for `{}`", self.spell(ty))),
        }
    }

    pub(super) fn fits_aggregate(&mut self, ty: Ty, mut items: &'a [Item<'a>]) -> Outcome<bool> {
        Ok(attempt(self.fill_aggregate(None, ty, &mut items))?.is_some() && items.is_empty())
    }

    fn make_initializer_list(&mut self, target: Location, ty: Ty, items: &'a [Item<'a>]) -> Outcome<()> {
        let element = self.list_element(ty).unwrap_or(Ty::INT).with(Cv::CONST);
        let array = self.intern(Kind::Array(element, Some(items.len() as u32)));
        let elements = self.convert(Operand { ty: Ty::VOID, form: Form::List(items) }, array)?;
        let count = self.constant(Ty::SIZE, items.len() as u64);
        self.construct_with(target, ty, &[elements, count])
    }

    /// Whether an item that is not a list initialises all of an array or class, and not just its first scalar.
    fn initialises_whole(&mut self, ty: Ty, item: &Item<'a>) -> Outcome<bool> {
        Ok(match (self.kind(ty), self.kind(item.operand.ty)) {
            _ if matches!(item.operand.form, Form::List(_)) || item.designator.is_some() => false,
            (Kind::Array(element, _), Kind::Array(given, _)) => {
                given.is(Ty::CHAR) && self.number(element).is_some_and(|number| number.size() == 1)
            }
            (Kind::Array(..), _) => false,
            (Kind::Class(class), _) => {
                !self.classes[class].is_aggregate() || self.conversion(&item.operand, ty, true)?.is_some()
            }
            _ => true,
        })
    }

    /// Takes as many items as the aggregate has room for. With no target it only checks them.
    fn fill_aggregate(&mut self, target: Option<Location>, ty: Ty, items: &mut &'a [Item<'a>]) -> Outcome<Ty> {
        if let Kind::Array(element, room) = self.kind(ty) {
            return self.fill_array(target, element, room, items);
        }
        let Some(class) = self.class_of(ty) else { return Ok(ty) };
        for base in self.classes[class].bases().copied().collect::<Vec<_>>() {
            let location = target.map(|target| self.at_offset(target, base.offset));
            let has_value = items.first().is_some_and(|item| item.designator.is_none());
            let mut none = &[][..];
            self.fill_member(location, self.classes[base.class].ty, if has_value { items } else { &mut none })?;
        }
        let is_union = self.classes[class].is_union;
        if let Some(target) = target.filter(|_| is_union) {
            self.clear(target, ty)?;
        }
        for field in self.classes[class].fields.clone() {
            let designator = items.first().map(|item| item.designator);
            let is_meant = |name| self.named_fields(field).iter().any(|field| field.name == name);
            let has_value = designator.is_some_and(|name| name.is_none_or(is_meant));
            let location = target.map(|target| self.field_location(target, field));
            match (target, field.init) {
                _ if has_value && field.is_anonymous => self.fill_member(location, field.ty, items)?,
                _ if has_value => {
                    // The name has done its work, and must not be sought inside the member.
                    if let [first @ Item { designator: Some(_), .. }, rest @ ..] = *items {
                        let plain = self.keep_all(&[Item { designator: None, ..*first }]);
                        *items = rest;
                        self.fill_member(location, field.ty, &mut &*plain)?;
                    } else {
                        self.fill_member(location, field.ty, items)?;
                    }
                }
                (_, Init::None) if is_union => continue,
                (Some(_), Init::None) => self.fill_member(location, field.ty, &mut &[][..])?,
                (Some(_), _) if is_union && designator.is_some() => continue,
                (Some(target), _) => self.default_field(target, class, field)?,
                (None, _) => continue,
            }
            if is_union {
                break;
            }
        }
        Ok(ty)
    }

    fn fill_array(
        &mut self,
        target: Option<Location>,
        element: Ty,
        room: Option<u32>,
        items: &mut &'a [Item<'a>],
    ) -> Outcome<Ty> {
        let stride = self.size_of(element)?;
        let mut count = 0u32;
        while room.is_none_or(|room| count < room) && items.first().is_some_and(|item| item.designator.is_none()) {
            let location = target.map(|target| self.at_offset(target, count.wrapping_mul(stride)));
            self.fill_member(location, element, items)?;
            count += 1;
        }
        let whole = self.intern(Kind::Array(element, room.or(Some(count))));
        self.size_of(whole)?;
        if let (Some(target), Some(left @ 1..)) = (target, room.map(|room| room - count)) {
            let rest = self.at_offset(target, count * stride);
            let ty = self.intern(Kind::Array(element, Some(left)));
            self.value_initialise(rest, ty)?;
        }
        Ok(whole)
    }

    /// The braces round a member's own values may be left out.
    fn fill_member(&mut self, target: Option<Location>, ty: Ty, items: &mut &'a [Item<'a>]) -> Outcome<()> {
        self.nested(|sema| {
            let Some((first, rest)) = items.split_first() else {
                return target.map_or(Ok(()), |target| sema.value_initialise(target, ty));
            };
            let is_list = matches!(first.operand.form, Form::List(_)) && first.designator.is_none();
            if !is_list && !sema.initialises_whole(ty, first)? {
                return sema.fill_aggregate(target, ty, items).map(drop);
            }
            *items = rest;
            match target {
                Some(target) => {
                    let value = sema.release(*first);
                    sema.initialise_with(target, ty, value, false).map(drop)
                }
                None if (sema.is_array(ty) && !is_list) || sema.conversion(&first.operand, ty, true)?.is_some() => {
                    Ok(())
                }
                None => Err(sema.cannot_convert(&first.operand, ty)),
            }
        })
    }
}

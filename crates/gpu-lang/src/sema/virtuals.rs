//! Virtual functions.
//!
//! Where the ABI has a pointer to a table, an object holds a number that says which part of which class it is. A
//! virtual call tests that against each that the module constructs. No other module knows the numbers, so such an
//! object may not be in a buffer.

use super::bodies::forward;
use super::frame::Location;
use super::routines::Source;
use super::scopes::{Entity, Query};
use super::{ClassId, Sema};
use crate::ir::{Compare, FunctionId, Op, Statement, Type, Value};
use crate::syntax::ast::DESTRUCTOR;
use crate::syntax::{Outcome, attempt};

/// A class, and the offset in it of a part that has virtual functions.
pub(super) type Table = (ClassId, u32);

/// What a virtual call does for one table.
pub(super) struct Override {
    number: u64,
    pub routine: FunctionId,
    /// From the part that the call is made on to the class of the function.
    adjustment: i64,
}

impl Sema<'_> {
    /// The class itself and its ancestors, each with its offset, the most derived first.
    fn lineage(&self, class: ClassId) -> Vec<(ClassId, u32)> {
        let mut ancestors = self.classes[class].ancestors.clone();
        ancestors.sort_by_key(|base| base.distance);
        [(class, 0)].into_iter().chain(ancestors.iter().map(|base| (base.class, base.offset))).collect()
    }

    /// Makes the object one of `class`, as its constructor and its destructor do.
    pub(super) fn set_tables(&mut self, object: Location, class: ClassId) {
        if !self.classes[class].has_virtuals {
            return;
        }
        let parts = self.lineage(class).into_iter().filter(|(part, _)| self.classes[*part].has_virtuals);
        let mut offsets: Vec<_> = parts.map(|(_, offset)| offset).collect();
        offsets.sort_unstable();
        offsets.dedup();
        self.frame.code.effect(Op::OutsideBuffers(object.address));
        for offset in offsets {
            if !self.tables.contains(&(class, offset)) {
                self.tables.push((class, offset));
            }
            let number = self.tables.iter().take_while(|table| **table != (class, offset)).count() + 1;
            let code = &mut self.frame.code;
            let address = code.offset(object.address, offset.into());
            let number = code.constant(Type::I64, number as u64);
            code.store(address, number);
        }
    }

    /// The function that `class` itself declares with the name and the parameters of `routine`.
    fn counterpart(&mut self, class: ClassId, routine: FunctionId) -> Outcome<Option<FunctionId>> {
        let Some(decl) = self.decl_of(routine) else { return Ok(None) };
        let named = self.own(self.classes[class].scope, Query::anywhere(decl.path.last.name));
        let Some(Entity::Functions(overloads)) = named else { return Ok(None) };
        for &id in overloads {
            if self.overloads[id].template().is_none()
                && self.overloads[id].decl.ty.cv == decl.ty.cv
                && let Some(other) = attempt(self.routine(id, &[]))?
                && self.routines[other].params == self.routines[routine].params
            {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    /// The function that makes a virtual call of `routine`, or `routine` itself if it is not virtual.
    pub(super) fn dispatched(&mut self, routine: FunctionId) -> Outcome<FunctionId> {
        let class = self.routines[routine].this.and_then(|this| self.class_of(this));
        let may_be_virtual =
            self.decl_of(routine).is_some_and(|decl| decl.heads.is_empty() && decl.path.last.name != DESTRUCTOR);
        let Some(class) = class.filter(|&class| may_be_virtual && self.classes[class].has_virtuals) else {
            return Ok(routine);
        };
        for (part, _) in self.lineage(class) {
            let declared = self.counterpart(part, routine)?.and_then(|other| self.decl_of(other));
            if declared.is_some_and(|decl| decl.specifiers.is_virtual) {
                let result = self.result_of(routine)?;
                let (params, this) = (self.routines[routine].params, self.routines[routine].this);
                return Ok(self.made_routine(Source::Virtual(routine), params, result, this));
            }
        }
        Ok(routine)
    }

    /// What a virtual call of `routine` may run, as far as is known yet.
    pub(super) fn overrides(&mut self, routine: FunctionId) -> Outcome<Vec<Override>> {
        let Some(base) = self.routines[routine].this.and_then(|this| self.class_of(this)) else {
            return Ok(Vec::new());
        };
        let mut overrides = Vec::new();
        for (number, (class, offset)) in (1..).zip(self.tables.clone()) {
            for (part, start) in self.lineage(class) {
                if !self.lineage(part).contains(&(base, offset.wrapping_sub(start))) {
                    continue;
                }
                let Some(found) = self.counterpart(part, routine)? else { continue };
                self.check_covariance(found, routine)?;
                // A pure function has none, and is never called.
                if self.definition(found)?.is_some() {
                    overrides.push(Override {
                        number,
                        routine: found,
                        adjustment: i64::from(start) - i64::from(offset),
                    });
                }
                break;
            }
        }
        Ok(overrides)
    }

    fn check_covariance(&mut self, derived: FunctionId, base: FunctionId) -> Outcome<()> {
        let [from, to] = [self.result_of(derived)?, self.result_of(base)?]
            .map(|ty| self.pointee(ty).or(self.referent(ty)).unwrap_or(ty));
        match self.base_within(from, to)? {
            Some(base) if base.offset != 0 => {
                self.fail("an override cannot return a class whose base is not at its start")
            }
            _ => Ok(()),
        }
    }

    /// The body of the function that [`Self::dispatched`] gives.
    pub(super) fn dispatch_virtual(&mut self, routine: FunctionId, this: Value, args: &[Value]) -> Outcome<()> {
        let overrides = self.overrides(routine)?;
        self.labelled(|sema, end| {
            let code = &mut sema.frame.code;
            code.effect(Op::OutsideBuffers(this));
            let held = code.load(Type::I64, this);
            for Override { number, routine, adjustment } in overrides {
                let number = code.constant(Type::I64, number);
                let is_meant = code.compare(Compare::Equal, held, number);
                code.when(is_meant, |code| {
                    let object = code.offset(this, adjustment);
                    forward(code, routine, [&[object], args].concat());
                    code.push(Statement::Exit(end));
                });
            }
            code.effect(Op::Fail("called a virtual function of an object that is not constructed".to_owned()));
            Ok(())
        })
    }
}

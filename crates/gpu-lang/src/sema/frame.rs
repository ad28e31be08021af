//! The function being translated, and the results of its expressions.

use super::jumps::JumpTarget;
use super::templates::Arg;
use super::types::Ty;
use super::{ClassId, OverloadId, ScopeId, Sema};
use crate::ir::{self, Block, Builder, GlobalId, Object, Op, Statement, Value};
use crate::syntax::Outcome;
use crate::syntax::ast::TypeExpr;

/// The bits of a bit-field within a value of its type.
#[derive(Debug, Clone, Copy)]
pub(super) struct BitField {
    pub shift: u32,
    pub width: u32,
    /// Whether it is reached a byte at a time, and `shift` counts within the first.
    pub is_packed: bool,
}

impl BitField {
    pub fn lowest(width: u32) -> Self {
        Self { shift: 0, width, is_packed: false }
    }
}

/// Where an object is.
#[derive(Debug, Clone, Copy)]
pub(super) struct Location {
    pub address: Value,
    /// What the address is a multiple of.
    pub align: u32,
    pub bits: Option<BitField>,
    /// What a scalar there holds, if that needs no load.
    pub known: Option<Value>,
}

impl Location {
    pub fn new(address: Value, align: u32) -> Self {
        Self { address, align, bits: None, known: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Category {
    Lvalue,
    Xvalue,
    /// A prvalue of a class, in a local of its own, which may yet be built somewhere else instead.
    Temporary,
}

/// Functions of one name, among which a call has to choose.
#[derive(Debug, Clone, Copy)]
pub(super) struct Callee<'a> {
    pub name: &'a str,
    pub overloads: &'a [OverloadId],
    pub explicit: Option<&'a [Arg<'a>]>,
    pub object: Option<&'a Operand<'a>>,
    /// Whether its name has a class before it, which makes a call not virtual.
    pub is_qualified: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Form<'a> {
    Void,
    /// A scalar prvalue. A narrow integer is extended to a word.
    Value(Value),
    Object(Location, Category),
    Functions(Callee<'a>),
    List(&'a [Item<'a>]),
}

/// The result of an expression. Its type is never a reference.
#[derive(Debug, Clone, Copy)]
pub(super) struct Operand<'a> {
    pub ty: Ty,
    pub form: Form<'a>,
}

impl Operand<'_> {
    pub const VOID: Self = Self { ty: Ty::VOID, form: Form::Void };

    pub fn value(ty: Ty, value: Value) -> Self {
        Self { ty: ty.bare(), form: Form::Value(value) }
    }

    pub fn lvalue(ty: Ty, location: Location) -> Self {
        Self { ty, form: Form::Object(location, Category::Lvalue) }
    }

    pub fn is_lvalue(&self) -> bool {
        matches!(self.form, Form::Object(_, Category::Lvalue))
    }
}

/// An operand whose code is held back until it is known where that goes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Item<'a> {
    pub operand: Operand<'a>,
    pub designator: Option<&'a str>,
    pub code: Option<usize>,
}

/// An object that has a destructor to run.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cleanup {
    pub address: Value,
    pub ty: Ty,
}

#[derive(Default)]
pub(super) struct Frame<'a> {
    /// Tells its variables from those of the functions around it.
    pub id: u32,
    pub routine: Option<ir::FunctionId>,
    pub code: Builder,
    /// What `this` points at.
    pub this: Option<Operand<'a>>,
    pub closure: Option<(ClassId, Value)>,
    /// The return type once it is known, and else what it is deduced from.
    pub result: Option<Ty>,
    pub result_pattern: Option<(&'a TypeExpr<'a>, ScopeId)>,
    pub targets: Vec<JumpTarget<'a>>,
    /// Destroyed at the ends of their blocks.
    pub variables: Vec<Cleanup>,
    /// Destroyed at the end of the full expression.
    pub temporaries: Vec<Cleanup>,
    /// The global whose initial value it computes, which starts as zeros.
    pub initialising: Option<GlobalId>,
    /// Whether one of its statements has an error, and the variables that those would have declared.
    pub has_failed: bool,
    pub failed_names: Vec<&'a str>,
    held: Vec<(Block, Vec<Cleanup>)>,
}

impl<'a> Sema<'a> {
    /// Translates into a new function, and then goes back to the current one.
    pub(super) fn in_frame<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<(T, ir::Function)> {
        self.frames_made += 1;
        let mut frame = Frame { id: self.frames_made, ..Frame::default() };
        frame.code.place = self.frame.code.place;
        let outer = std::mem::replace(&mut self.frame, frame);
        let outcome = self.nested(work);
        let frame = std::mem::replace(&mut self.frame, outer);
        Ok((outcome?, frame.code.function))
    }

    /// Translates code only to learn its type.
    pub(super) fn unevaluated<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let this = self.frame.this.map(|this| this.ty);
        let (result, _) = self.in_frame(|sema| {
            sema.frame.this = this.map(|ty| sema.imaginary(ty));
            work(sema)
        })?;
        Ok(result)
    }

    /// An lvalue that has a type and no object.
    pub(super) fn imaginary(&mut self, ty: Ty) -> Operand<'a> {
        Operand::lvalue(ty, Location::new(self.frame.code.constant(ir::Type::Ptr, 0), 16))
    }

    /// Makes the code an error if it can ever run.
    pub(super) fn refuse(&mut self, message: impl Into<String>) {
        self.frame.code.effect(Op::Refuse(message.into()));
    }

    pub(super) fn constant(&mut self, ty: Ty, bits: u64) -> Operand<'a> {
        let ir_type = self.ir_type(ty);
        Operand::value(ty, self.frame.code.constant(ir_type, bits))
    }

    pub(super) fn known(&self, value: Value) -> Option<u64> {
        self.frame.code.function.constant(value)
    }

    /// The block that `fill` appends.
    pub(super) fn block<T>(&mut self, fill: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<(T, Block)> {
        self.frame.code.open();
        let outcome = fill(self);
        let block = self.frame.code.close();
        Ok((outcome?, block))
    }

    pub(super) fn hold(&mut self, make: impl FnOnce(&mut Self) -> Outcome<Operand<'a>>) -> Outcome<Item<'a>> {
        let before = self.frame.temporaries.len();
        let (operand, block) = self.block(make)?;
        let temporaries = self.frame.temporaries.split_off(before);
        self.frame.held.push((block, temporaries));
        Ok(Item { operand, designator: None, code: Some(self.frame.held.len() - 1) })
    }

    /// Appends the item's code.
    pub(super) fn release(&mut self, item: Item<'a>) -> Operand<'a> {
        if let Some(index) = item.code {
            let (block, temporaries) = std::mem::take(&mut self.frame.held[index]);
            self.frame.code.function.body.extend(block);
            self.frame.temporaries.extend(temporaries);
        }
        item.operand
    }

    pub(super) fn address_of(&mut self, object: Object, align: u32) -> Location {
        Location::new(self.frame.code.emit(ir::Type::Ptr, Op::AddressOf(object)), align)
    }

    pub(super) fn new_local(&mut self, name: &str, size: u32, align: u32) -> (ir::LocalId, Location) {
        let local = self.frame.code.function.locals.push(ir::Local {
            name: name.to_owned(),
            size,
            align,
            role: ir::Role::Plain,
        });
        (local, self.address_of(Object::Local(local), align))
    }

    /// Room for a temporary, which `fill` constructs.
    pub(super) fn temporary(
        &mut self,
        ty: Ty,
        fill: impl FnOnce(&mut Self, Location) -> Outcome<()>,
    ) -> Outcome<Operand<'a>> {
        let (size, align) = self.layout(ty)?;
        let (_, location) = self.new_local("", size, align);
        fill(self, location)?;
        if self.has_destructor(ty) {
            self.frame.temporaries.push(Cleanup { address: location.address, ty });
        }
        Ok(Operand { ty, form: Form::Object(location, Category::Temporary) })
    }

    /// Runs `work`, and then destroys the temporaries that it made.
    pub(super) fn full_expression<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let before = self.frame.temporaries.len();
        let result = work(self)?;
        let temporaries = self.frame.temporaries.split_off(before);
        self.clean_up(&temporaries)?;
        Ok(result)
    }

    pub(super) fn clean_up(&mut self, cleanups: &[Cleanup]) -> Outcome<()> {
        for cleanup in cleanups.iter().rev() {
            let align = self.align_of(cleanup.ty)?;
            // The first address may have been computed in a scope that a label has ended.
            let location = match *self.frame.code.function.op(cleanup.address) {
                Op::AddressOf(object) => self.address_of(object, align),
                _ => Location::new(cleanup.address, align),
            };
            self.destroy(location, cleanup.ty)?;
        }
        Ok(())
    }

    /// Appends a scope, whose label `fill` is given.
    pub(super) fn labelled(&mut self, fill: impl FnOnce(&mut Self, ir::Label) -> Outcome<()>) -> Outcome<()> {
        let label = self.frame.code.label();
        let ((), body) = self.block(|sema| fill(sema, label))?;
        self.frame.code.push(Statement::Scope { label, body });
        Ok(())
    }

    /// Appends a loop, which `fill` leaves through the label that it is given.
    pub(super) fn looped(
        &mut self,
        unroll: ir::Unroll,
        fill: impl FnOnce(&mut Self, ir::Label) -> Outcome<()>,
    ) -> Outcome<()> {
        self.labelled(|sema, end| {
            let ((), body) = sema.block(|sema| fill(sema, end))?;
            sema.frame.code.push(Statement::Loop { body, unroll });
            Ok(())
        })
    }

    pub(super) fn exit_unless(&mut self, condition: Value, label: ir::Label) {
        self.frame.code.push(Statement::If { condition, then: Vec::new(), otherwise: vec![Statement::Exit(label)] });
    }
}

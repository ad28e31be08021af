//! Variables that outlive a thread, constants and strings.

use super::frame::Operand;
use super::scopes::{Entity, Query};
use super::types::{Kind, Ty};
use super::{ScopeId, Sema, StaticId};
use crate::ir::{Global, GlobalId, Object, Op, Position, Space, Type};
use crate::syntax::ast::{Cv, Decl, Init, VariableDecl};
use crate::syntax::{Failure, Outcome, attempt};

#[derive(Clone)]
enum State {
    Unused,
    /// Its type is not known yet.
    Deducing,
    /// It has a place, and if it is a constant scalar whose initialiser has run, a value.
    Placed(Ty, GlobalId, Option<u64>),
    Failed(Box<Failure>),
}

pub(super) struct Static<'a> {
    pub decl: &'a VariableDecl<'a>,
    pub scope: ScopeId,
    state: State,
    /// Set for CUDA's four built-in index variables.
    pub position: Option<Position>,
}

impl<'a> Sema<'a> {
    pub(super) fn new_static(&mut self, decl: &'a VariableDecl<'a>, scope: ScopeId) -> StaticId {
        let position = match decl.path.last.name {
            _ if !decl.specifiers.is_extern => None,
            "threadIdx" => Some(Position::ThreadIdx),
            "blockIdx" => Some(Position::BlockIdx),
            "blockDim" => Some(Position::BlockDim),
            "gridDim" => Some(Position::GridDim),
            _ => None,
        };
        self.statics.push(Static { decl, scope, state: State::Unused, position })
    }

    pub(super) fn declare_static(&mut self, decl: &'a VariableDecl<'a>, scope: ScopeId) {
        match self.own(scope, Query::anywhere(decl.path.last.name)) {
            Some(Entity::Static(_)) if decl.specifiers.is_extern && matches!(decl.init, Init::None) => {}
            Some(Entity::Static(id)) if self.statics[id].decl.specifiers.is_extern => self.statics[id].decl = decl,
            _ => {
                let id = self.new_static(decl, scope);
                self.bind(scope, decl.path.last.name, decl.path.at, Entity::Static(id));
            }
        }
    }

    pub(super) fn position(&mut self, position: Position, axis: u8) -> Operand<'a> {
        Operand::value(Ty::UNSIGNED, self.frame.code.emit(Type::I32, Op::Position(position, axis)))
    }

    pub(super) fn static_operand(&mut self, id: StaticId) -> Outcome<Operand<'a>> {
        if let Static { decl, scope, position: Some(position), .. } = self.statics[id] {
            let ty = self.resolve_type(decl.ty, scope)?;
            let (_, location) = self.new_local("", 12, 4);
            for axis in 0..3 {
                let value = self.position(position, axis);
                let target = self.at_offset(location, 4 * u32::from(axis));
                self.initialise_with(target, Ty::UNSIGNED, value, true)?;
            }
            return Ok(Operand::lvalue(ty.with(Cv::CONST), location));
        }
        let (ty, global, bits) = self.placed(id)?;
        let mut location = self.address_of(Object::Global(global), self.globals[global].align);
        if let Some(to) = self.referent(ty) {
            let address = self.load(location, ty);
            return Ok(Operand::lvalue(to, self.pointed_at(address, to)?));
        }
        if self.globals[global].space == Space::DynamicShared {
            location.align = self.align_of(ty)?;
        }
        let ir_type = self.ir_type(ty);
        location.known = bits.map(|bits| self.frame.code.constant(ir_type, bits));
        Ok(Operand::lvalue(ty, location))
    }

    /// Gives a variable its place and its initial value, the first time that it is used.
    pub(super) fn placed(&mut self, id: StaticId) -> Outcome<(Ty, GlobalId, Option<u64>)> {
        if matches!(self.statics[id].state, State::Unused) {
            self.statics[id].state = State::Deducing;
            if let Err(failure) = self.located(self.statics[id].decl.path.at, |sema| sema.place(id)) {
                self.statics[id].state = State::Failed(failure);
            }
        }
        match &self.statics[id].state {
            State::Placed(ty, global, bits) => Ok((*ty, *global, *bits)),
            State::Failed(failure) => Err(failure.clone()),
            _ => self.fail(format!("`{}` is used before its type is deduced", self.statics[id].decl.path.last.name)),
        }
    }

    /// A static member may be defined outside its class.
    fn variable_definition(&mut self, id: StaticId) -> Outcome<(&'a VariableDecl<'a>, ScopeId)> {
        let Static { decl, scope, .. } = self.statics[id];
        let class = self.enclosing_class(scope).filter(|&class| self.classes[class].scope == scope);
        let Some(class) = class.filter(|_| matches!(decl.init, Init::None)) else { return Ok((decl, scope)) };
        for (apart, outer) in self.possible_definitions(decl.path.last.name, scope, &[])? {
            if let Decl::Variable(apart) = apart
                && let Some(Some((_, scope))) = attempt(self.match_owner(&apart.path, apart.heads, outer, class))?
            {
                return Ok((apart, scope));
            }
        }
        self.fail(format!("`{}` is declared but never defined", decl.path.last.name))
    }

    fn place(&mut self, id: StaticId) -> Outcome<()> {
        let (decl, scope) = self.variable_definition(id)?;
        let name = decl.path.last.name;
        let specifiers = decl.specifiers;
        let has_value = !matches!(decl.init, Init::None);
        if specifiers.is_shared && has_value {
            return self.fail(format!("`{name}` is shared, so it cannot have an initial value"));
        }
        if specifiers.is_extern && !has_value {
            if !specifiers.is_shared {
                return self.fail(format!("`{name}` is declared but never defined"));
            }
            let ty = self.resolve_type(decl.ty, scope)?;
            let global = self.dynamic_shared.unwrap_or_else(|| self.new_global(name, Space::DynamicShared, 16));
            self.dynamic_shared = Some(global);
            self.statics[id].state = State::Placed(ty, global, None);
            return Ok(());
        }

        let global = self.new_global(name, Space::Device, 1);
        let ((ty, _), code) = self.in_frame(|sema| {
            sema.frame.initialising = Some(global);
            sema.initialise_variable(decl, None, scope, |sema, ty, align| {
                sema.statics[id].state = State::Placed(ty, global, None);
                // Kernels take it for granted that an array can be read as vectors.
                sema.globals[global].align = if sema.is_array(ty) { align.max(16) } else { align };
                sema.address_of(Object::Global(global), align)
            })
        })?;
        self.globals[global].size = self.size_of(ty)?;
        self.run_initialiser(&code, global)?;
        let is_mutable = self
            .class_of(self.innermost(ty))
            .is_some_and(|class| self.classes[class].fields.iter().any(|it| it.is_mutable));
        let is_fixed = (ty.cv == Cv::CONST || self.referent(ty).is_some()) && !is_mutable;
        self.globals[global].space = match () {
            () if specifiers.is_shared => Space::Shared,
            () if is_fixed && (has_value || !specifiers.is_constant) => Space::Immutable,
            () if specifiers.is_constant => Space::Constant,
            () => Space::Device,
        };
        if specifiers.is_shared && !self.is_library(decl.path.at) {
            self.shared_variables.push(global);
        }
        let is_known =
            self.globals[global].space == Space::Immutable && !matches!(self.ir_type(ty), Type::Ptr | Type::Void);
        let bits = is_known.then(|| self.initial_scalar(global, ty));
        self.statics[id].state = State::Placed(ty, global, bits);
        Ok(())
    }

    fn initial_scalar(&self, global: GlobalId, ty: Ty) -> u64 {
        let mut bytes = [0; 8];
        let global = &self.globals[global];
        bytes[..global.initial.len()].copy_from_slice(&global.initial);
        let bits = u64::from_le_bytes(bytes);
        let spare = 64 - 8 * global.size.min(8);
        let is_signed = self.number(ty).is_some_and(|number| number.is_signed());
        if is_signed { ((bits << spare) as i64 >> spare) as u64 } else { bits }
    }

    pub(super) fn new_global(&mut self, name: &str, space: Space, align: u32) -> GlobalId {
        let name = name.to_owned();
        let initial = Vec::new();
        let pointers = Vec::new();
        self.globals.push(Global { name, space, size: 0, align, initial, pointers, exported: None })
    }

    pub(super) fn string(&mut self, bytes: &'a [u8]) -> Operand<'a> {
        let size = bytes.len() as u32 + 1;
        let global = self.strings.get(bytes).copied().unwrap_or_else(|| {
            let global = self.new_global("string", Space::Immutable, 1);
            (self.globals[global].size, self.globals[global].initial) = (size, [bytes, &[0]].concat());
            global
        });
        self.strings.insert(bytes, global);
        let location = self.address_of(Object::Global(global), 1);
        Operand::lvalue(self.intern(Kind::Array(Ty::CHAR.with(Cv::CONST), Some(size))), location)
    }
}

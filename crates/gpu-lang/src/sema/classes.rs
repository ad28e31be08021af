//! Defines classes: their members, and what is trivial in them.

use super::frame::BitField;
use super::layout::{Alignment, Layout};
use super::scopes::{Entity, Query, ScopeKind, Wanted};
use super::templates::Arg;
use super::types::{Kind, LARGEST_OBJECT, Ty};
use super::{ClassId, ScopeId, Sema, TemplateId};
use crate::syntax::ast::{self, Body, CONSTRUCTOR, ClassDecl, DESTRUCTOR, Decl, FunctionDecl, Init, VariableDecl};
use crate::syntax::{Outcome, attempt, finally};

#[derive(Debug, Clone, Copy)]
pub(super) struct Field<'a> {
    pub name: &'a str,
    pub ty: Ty,
    pub offset: u32,
    pub bits: Option<BitField>,
    pub is_mutable: bool,
    pub is_anonymous: bool,
    pub init: Init<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Ancestor {
    pub class: ClassId,
    pub offset: u32,
    /// 1 for a direct base.
    pub distance: u32,
    /// Whether a template's parameter names it, so that unqualified names are not sought in it.
    pub is_dependent: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Progress {
    Declared,
    Defining,
    Defined,
    /// Its made-up arguments did not suit it.
    Failed,
}

/// Which of its special members do more than move bytes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Special {
    pub default: bool,
    pub copy: bool,
    pub assign: bool,
    pub destroy: bool,
}

pub(super) struct Class<'a> {
    pub name: &'a str,
    pub ty: Ty,
    pub decl: Option<&'a ClassDecl<'a>>,
    pub origin: Option<(TemplateId, &'a [Arg<'a>])>,
    progress: Progress,
    pub scope: ScopeId,
    /// Holds the friends that it defines, which only argument-dependent lookup finds.
    pub friends: ScopeId,
    /// Its bases and theirs, each before its own.
    pub ancestors: Vec<Ancestor>,
    /// The bases whose constructors it takes over.
    pub inherited: Vec<ClassId>,
    pub fields: Vec<&'a Field<'a>>,
    pub size: u32,
    pub align: u32,
    pub layout: Layout,
    /// Whether it exists only for comparing two templates, so that an error in it is nobody's fault.
    pub is_made_up: bool,
    pub is_union: bool,
    pub is_closure: bool,
    /// Whether its members overlap, so that it is copied as words.
    pub is_raw: bool,
    /// What it defines itself, and that together with what its parts define.
    pub own: Special,
    pub nontrivial: Special,
    pub has_constructors: bool,
    pub has_template_constructor: bool,
    pub has_implicit_default: bool,
    /// Whether device code has a virtual function in it or in a base, apart from a destructor.
    pub has_virtuals: bool,
    pub holds_member_pointer: bool,
    /// Whether it has `operator==` with `= default`.
    pub has_default_equality: bool,
}

impl Class<'_> {
    pub fn bases(&self) -> impl DoubleEndedIterator<Item = &Ancestor> {
        self.ancestors.iter().filter(|base| base.distance == 1)
    }

    /// The type and offset of each base and field, in the order of construction. Bit-fields are given as the
    /// integers or bytes that hold them.
    pub fn parts(&self, sema: &Sema<'_>) -> Vec<(Ty, u32)> {
        let mut parts: Vec<_> = self.bases().map(|base| (sema.classes[base.class].ty, base.offset)).collect();
        for field in &self.fields {
            match field.bits.filter(|bits| bits.is_packed) {
                Some(bits) => {
                    let bytes = 0..(bits.shift + bits.width).div_ceil(8);
                    parts.extend(bytes.map(|index| (Ty::of(ast::Builtin::UnsignedChar), field.offset + index)));
                }
                None => parts.push((field.ty, field.offset)),
            }
        }
        parts
    }

    pub fn is_aggregate(&self) -> bool {
        !self.has_constructors && self.inherited.is_empty() && !self.is_closure && !self.layout.is_dynamic
    }

    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    pub fn is_trivially_copyable(&self) -> bool {
        !(self.nontrivial.copy || self.nontrivial.assign || self.nontrivial.destroy || self.layout.is_dynamic)
    }
}

impl<'a> Sema<'a> {
    pub(super) fn new_class(&mut self, name: &'a str, outer: ScopeId) -> ClassId {
        let id = ClassId(self.classes.len() as u32);
        let class = Class {
            name,
            ty: self.intern(Kind::Class(id)),
            decl: None,
            origin: None,
            progress: Progress::Declared,
            scope: self.new_scope(outer, ScopeKind::Class(id)),
            friends: self.new_scope(outer, ScopeKind::Block),
            ancestors: Vec::new(),
            inherited: Vec::new(),
            fields: Vec::new(),
            size: 0,
            align: 1,
            layout: Layout::default(),
            is_made_up: self.enclosing_class(outer).is_some_and(|class| self.classes[class].is_made_up),
            is_union: false,
            is_closure: false,
            is_raw: false,
            own: Special::default(),
            nontrivial: Special::default(),
            has_constructors: false,
            has_template_constructor: false,
            has_implicit_default: false,
            has_virtuals: false,
            holds_member_pointer: false,
            has_default_equality: false,
        };
        self.classes.push(class)
    }

    pub(super) fn require_complete(&mut self, class: ClassId) -> Outcome<()> {
        self.complete(class)?;
        match self.classes[class].progress {
            Progress::Defined => Ok(()),
            _ => self.fail(format!("`{}` is incomplete here", self.spell(self.classes[class].ty))),
        }
    }

    /// Defines the class, if it has a definition and that has not begun.
    pub(super) fn complete(&mut self, class: ClassId) -> Outcome<()> {
        match self.classes[class].progress {
            Progress::Declared => {}
            Progress::Failed => return self.fail(format!("`{}` is not valid", self.classes[class].name)),
            Progress::Defining | Progress::Defined => return Ok(()),
        }
        if let Some((template, args)) = self.classes[class].origin {
            let (Decl::Class(decl), bound) = self.specialisation(template, args)? else { return Ok(()) };
            let scope = self.classes[class].scope;
            self.scopes.all[scope].parent = Some(bound);
            self.classes[class].decl = decl.members.map(|_| decl);
        }
        let Some(decl) = self.classes[class].decl else { return Ok(()) };
        self.classes[class].progress = Progress::Defining;
        match self.located(decl.path.at, |sema| sema.define(class, decl)) {
            Err(failure) if self.classes[class].is_made_up && !failure.is_limit => {
                self.classes[class].progress = Progress::Failed;
                self.fail(failure.message)
            }
            // A failure leaves the class half made.
            Err(mut failure) => {
                if self.classes[class].origin.is_some() && !self.is_library(decl.path.at) {
                    failure.instances.push((self.spell(self.classes[class].ty), self.blamed));
                }
                self.has_half_made_class = true;
                finally(Err(failure))
            }
            Ok(()) => Ok(()),
        }
    }

    fn define(&mut self, class: ClassId, decl: &'a ClassDecl<'a>) -> Outcome<()> {
        let scope = self.classes[class].scope;
        self.classes[class].is_union = decl.is_union;
        self.bind(scope, decl.path.last.name, 0, Entity::Type(self.classes[class].ty));
        self.add_bases(class, decl)?;
        let members = decl.members.unwrap_or_default();
        for &member in members {
            match member {
                Decl::Variable(field) if !field.specifiers.is_static => {
                    self.located(field.path.at, |sema| sema.declare_field(class, field, decl))?;
                }
                Decl::Function(function) => {
                    self.located(function.path.at, |sema| sema.declare_method(class, function))?
                }
                Decl::Using(path) if path.parent().is_some_and(|parent| parent.last.name == path.last.name) => {
                    let base = path.parent().map(|parent| self.resolve(&parent, scope, Wanted::Scope)).transpose()?;
                    let base = if let Some(Entity::Type(ty)) = base { self.class_of(ty) } else { None };
                    self.classes[class].inherited.extend(base);
                }
                Decl::StaticAssert(..) => {}
                _ => self.declare(member, scope)?,
            }
        }
        let align = self.requested_align(decl.align, scope)?.unwrap_or(1);
        self.finish_class(class, align)?;
        let mut assertions = members.iter().filter(|member| matches!(member, Decl::StaticAssert(..)));
        assertions.try_for_each(|&assertion| self.declare(assertion, scope))
    }

    pub(super) fn finish_class(&mut self, id: ClassId, align: u32) -> Outcome<()> {
        let holds_address = self.classes[id].fields.iter().all(|field| self.pointee(field.ty).is_some());
        let class = &mut self.classes[id];
        class.align = class.align.max(align);
        let size = class.layout.bytes().max(class.layout.is_empty().into()).next_multiple_of(class.align.into());
        class.size = size as u32;
        class.is_raw |= class.is_union && !holds_address;
        class.has_implicit_default |= !class.has_constructors;
        class.progress = Progress::Defined;
        let own = class.own;
        self.add_special(id, own);
        let class = &mut self.classes[id];
        let has_private_fields = class.decl.is_some_and(|decl| decl.has_private_fields);
        let is_plain = class.is_aggregate() && class.is_trivially_copyable() && !class.nontrivial.default;
        class.layout.lends_padding |= !is_plain || has_private_fields || !class.ancestors.is_empty();
        if size > LARGEST_OBJECT { self.fail("this class is larger than 2 GiB") } else { Ok(()) }
    }

    fn add_special(&mut self, class: ClassId, more: Special) {
        let special = &mut self.classes[class].nontrivial;
        special.default |= more.default;
        special.copy |= more.copy;
        special.assign |= more.assign;
        special.destroy |= more.destroy;
    }

    pub(super) fn special_of(&self, ty: Ty) -> Special {
        self.class_of(self.innermost(ty)).map(|class| self.classes[class].nontrivial).unwrap_or_default()
    }

    pub(super) fn has_destructor(&self, ty: Ty) -> bool {
        self.special_of(ty).destroy
    }

    fn add_bases(&mut self, class: ClassId, decl: &'a ClassDecl<'a>) -> Outcome<()> {
        let own_scope = self.classes[class].scope;
        let mut bases = Vec::new();
        for base in decl.bases {
            for scope in if base.is_pack { self.expand(base.names, own_scope)? } else { vec![own_scope] } {
                bases.push(self.base(base, scope)?);
            }
        }
        // The first base that has a table's pointer goes first, and shares that with the class.
        let primary = bases.iter().position(|base| self.classes[base.class].layout.is_dynamic);
        let is_virtual =
            |member: &Decl<'a>| matches!(member, Decl::Function(function) if function.specifiers.is_virtual);
        let is_dynamic = primary.is_some() || decl.members.unwrap_or_default().iter().any(is_virtual);
        self.classes[class].layout.is_dynamic = is_dynamic;
        let alignment = Alignment { limit: decl.packing, ..Alignment::default() };
        if is_dynamic && primary.is_none() {
            self.place_table_pointer(class, Alignment { is_packed: decl.is_packed, ..alignment });
        }
        for index in primary.into_iter().chain((0..bases.len()).filter(|&index| Some(index) != primary)) {
            let base = &self.classes[bases[index].class];
            let align = if base.is_empty() { base.align } else { alignment.of(base.align) };
            bases[index].offset = self.place_overlapping(class, bases[index].class, align)?;
        }
        bases.into_iter().try_for_each(|base| self.inherit(class, base))
    }

    /// A direct base, which has yet to be given its offset.
    fn base(&mut self, base: &ast::Base<'a>, scope: ScopeId) -> Outcome<Ancestor> {
        let ty = self.resolve_type(base.ty, scope)?;
        let class = self.class_of(ty).ok_or_else(|| self.failure(format!("`{}` cannot be a base", self.spell(ty))))?;
        self.require_complete(class)?;
        let binds = |name: &&'a str| {
            let mut templates =
                self.enclosing(scope).filter(|&outer| self.scopes.all[outer].kind == ScopeKind::Template);
            templates.any(|outer| self.own(outer, Query::anywhere(name)).is_some())
        };
        Ok(Ancestor { class, offset: 0, distance: 1, is_dependent: base.names.iter().any(binds) })
    }

    fn inherit(&mut self, class: ClassId, base: Ancestor) -> Outcome<()> {
        const MOST_ANCESTORS: usize = 4096;
        let Ancestor { class: id, offset, is_dependent, .. } = base;
        let own = Ancestor { class: id, offset: 0, distance: 0, is_dependent };
        let further = |ancestor: &Ancestor| Ancestor {
            class: ancestor.class,
            offset: ancestor.offset.wrapping_add(offset),
            distance: ancestor.distance + 1,
            is_dependent,
        };
        let ancestors: Vec<_> = [own].iter().chain(&self.classes[id].ancestors).map(further).collect();
        self.spend(ancestors.len() / 8)?;
        self.classes[class].ancestors.extend(ancestors);
        self.classes[class].has_virtuals |= self.classes[id].has_virtuals;
        self.classes[class].holds_member_pointer |= self.classes[id].holds_member_pointer;
        self.add_special(class, self.classes[id].nontrivial);
        match self.classes[class].ancestors.len() > MOST_ANCESTORS {
            true => self.fail(format!("this class has more than {MOST_ANCESTORS} bases")),
            false => Ok(()),
        }
    }

    /// Appends a field of a closure, and returns its offset.
    pub(super) fn add_capture(&mut self, class: ClassId, ty: Ty) -> Outcome<u32> {
        let align = self.align_of(ty)?;
        let offset = self.place_field(class, ty, align)?;
        let field =
            Field { name: "", ty, offset, bits: None, is_mutable: false, is_anonymous: false, init: Init::None };
        let field = self.keep(field);
        self.classes[class].fields.push(field);
        self.add_special(class, self.special_of(ty));
        Ok(offset)
    }

    fn declare_field(&mut self, class: ClassId, decl: &'a VariableDecl<'a>, owner: &ClassDecl<'a>) -> Outcome<()> {
        let scope = self.classes[class].scope;
        let name = decl.path.last.name;
        let mut ty = self.resolve_type(decl.ty, scope)?;
        if let Kind::Array(element, None) = self.kind(ty) {
            ty = self.intern(Kind::Array(element, Some(0)));
        }
        let size = self.size_of(ty)?;
        let natural = self.written_align(decl.ty, ty, scope)?;
        let part = self.class_of(self.innermost(ty)).map(|part| &self.classes[part]);
        let is_plain = self.referent(ty).is_none() && part.is_none_or(|part| !part.layout.lends_padding);
        // g++ packs no member whose own methods may count on its alignment.
        let can_be_packed = part.is_none_or(|part| is_plain || part.decl.is_some_and(|decl| decl.is_packed));
        let alignment = Alignment {
            requested: self.requested_align(decl.specifiers.align, scope)?,
            is_packed: decl.specifiers.is_packed || (owner.is_packed && can_be_packed),
            limit: owner.packing,
        };
        self.classes[class].layout.lends_padding |= !is_plain || decl.specifiers.may_overlap;
        let layout = &mut self.classes[class].layout;
        layout.has_overlapping_field |= decl.specifiers.may_overlap;
        layout.is_tight |= decl.bit_width.is_some() || alignment.is_packed || alignment.limit.is_some();
        // g++ departs from the ABI's own rules there.
        if layout.has_overlapping_field && layout.is_tight {
            return self.fail("`[[no_unique_address]]` is not supported in a class that is packed or has bit-fields");
        }
        let (offset, bits) = match (decl.bit_width, self.class_of(ty)) {
            (Some(width), _) => {
                let width = self.constant_integer(width, scope)?;
                let is_integer = self.number(ty).is_some_and(|number| number.is_integer()) && natural == size;
                if !is_integer || !(i128::from(!name.is_empty())..=(8 * size).into()).contains(&width) {
                    return self.fail("a bit-field is an integer with its usual alignment, and no wider than its type");
                }
                let (offset, bits) = self.place_bit_field(class, size, width as u32, !name.is_empty(), alignment);
                (offset, Some(bits))
            }
            (None, Some(part)) if decl.specifiers.may_overlap => {
                (self.place_overlapping(class, part, alignment.of(natural))?, None)
            }
            (None, _) => (self.place_field(class, ty, alignment.of(natural))?, None),
        };
        if name.is_empty() && !decl.is_anonymous {
            return Ok(());
        }
        let is_mutable = decl.specifiers.is_mutable;
        let is_anonymous = decl.is_anonymous;
        let init = decl.init;
        let field = self.keep(Field { name, ty, offset, bits, is_mutable, is_anonymous, init });
        self.classes[class].fields.push(field);
        self.classes[class].holds_member_pointer |= self.holds_member_pointer(ty);
        let special = self.special_of(ty);
        self.add_special(class, Special { default: special.default || !matches!(init, Init::None), ..special });
        for field in self.named_fields(field) {
            self.bind(scope, field.name, 0, Entity::Field(class, field));
        }
        Ok(())
    }

    /// The field itself or, if it is an anonymous struct or union, those in it.
    pub(super) fn named_fields(&self, field: &'a Field<'a>) -> Vec<&'a Field<'a>> {
        let Some(inner) = self.class_of(field.ty).filter(|_| field.is_anonymous) else { return vec![field] };
        let moved = |part: &&Field<'a>| self.keep(Field { offset: field.offset.wrapping_add(part.offset), ..**part });
        self.classes[inner].fields.iter().map(moved).flat_map(|part| self.named_fields(part)).collect()
    }

    fn declare_method(&mut self, id: ClassId, decl: &'a FunctionDecl<'a>) -> Outcome<()> {
        let scope = self.classes[id].scope;
        let name = decl.path.last.name;
        // It stands in for a host function, and has done its work by giving the class its layout.
        if name.starts_with(crate::unit::host::VIRTUAL) {
            return Ok(());
        }
        if decl.specifiers.is_virtual && name != DESTRUCTOR {
            self.classes[id].has_virtuals = true;
            // Constructors have to say what the object is.
            self.add_special(id, Special { default: true, copy: true, ..Special::default() });
        }
        if name == "operator==" && matches!(decl.body, Body::Default) {
            self.classes[id].has_default_equality = true;
        }
        if decl.specifiers.is_friend {
            if decl.body.has_code() {
                self.add_overload(decl, self.classes[id].friends, scope, None);
            }
            return Ok(());
        }
        let is_copying = match decl.ty.params {
            [first, rest @ ..]
                if matches!(name, CONSTRUCTOR | "operator=")
                    && decl.heads.is_empty()
                    && rest.iter().all(|param| param.default.is_some()) =>
            {
                let ty = attempt(self.resolve_type(first.ty, scope))?;
                let ty = ty.map(|ty| self.referent(ty).unwrap_or(ty));
                ty.is_some_and(|ty| ty.is(self.classes[id].ty) && !ty.cv.is_volatile) && !decl.ty.cv.is_volatile
            }
            _ => false,
        };
        let class = &mut self.classes[id];
        match (name, decl.body) {
            (CONSTRUCTOR, Body::Default) => {
                class.has_implicit_default |= decl.ty.params.is_empty();
                return Ok(());
            }
            (_, Body::Default) => return Ok(()),
            (_, Body::Delete) if is_copying => return Ok(()),
            (CONSTRUCTOR, _) => {
                class.has_constructors = true;
                class.has_template_constructor |= !decl.heads.is_empty();
                class.own.copy |= is_copying;
                class.own.default |= decl.ty.params.iter().all(|param| param.default.is_some() || param.pack.is_some());
            }
            (DESTRUCTOR, _) => class.own.destroy = true,
            _ => class.own.assign |= is_copying,
        }
        self.declare_function(decl, scope)
    }

    /// Where `base` lies in `derived`, which may be the class itself.
    pub(super) fn ancestor(&mut self, derived: ClassId, base: ClassId) -> Outcome<Option<Ancestor>> {
        if derived == base {
            return Ok(Some(Ancestor { class: base, offset: 0, distance: 0, is_dependent: false }));
        }
        self.complete(derived)?;
        Ok(self.classes[derived].ancestors.iter().find(|ancestor| ancestor.class == base).copied())
    }

    /// As `ancestor`, for types that need not be classes.
    pub(super) fn base_within(&mut self, derived: Ty, base: Ty) -> Outcome<Option<Ancestor>> {
        match (self.class_of(derived), self.class_of(base)) {
            (Some(derived), Some(base)) => self.ancestor(derived, base),
            _ => Ok(None),
        }
    }
}

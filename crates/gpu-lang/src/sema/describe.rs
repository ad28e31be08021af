//! Describes the types of a kernel's parameters and variables, and translates no code.

use gpu_source::internal::decode_type;

use super::routines::Source;
use super::scopes::{Entity, GLOBAL, Wanted};
use super::templates::distribute;
use super::types::{Kind, Ty};
use super::{ClassId, OverloadId, ScopeId, Sema};
use crate::Token;
use crate::syntax::Outcome;
use crate::syntax::ast::{Path, TypeExpr};
use crate::type_layout::{Member, Parts, TypeLayout};
use crate::unit::entry::NamedEntry;

/// The steps that each described type counts as, which bounds the memory of a description.
const STEPS_PER_TYPE: usize = 16;

impl<'a> Sema<'a> {
    /// See [`crate::param_layouts`].
    pub(crate) fn param_layouts(&mut self, entry: &NamedEntry<'_, 'a>) -> Outcome<Vec<Option<TypeLayout>>> {
        let path = self.parser.entry(&entry.path)?;
        let (kernel, scope) = self.kernel_in_scope(entry, &path)?;
        let mut layouts = Vec::new();
        for param in self.overloads[kernel].decl.ty.params {
            let types = match self.types_of_param(param, scope) {
                Ok(types) => types,
                Err(failure) if param.pack.is_some() => return Err(failure),
                // One type that only NVIDIA's headers have should not hide the others.
                Err(_) => {
                    layouts.push(None);
                    continue;
                }
            };
            for ty in types {
                let element = self.referent(ty).or(self.pointee(ty)).unwrap_or(ty);
                layouts.push(self.describe_declared(element, param.ty).ok());
            }
        }
        Ok(layouts)
    }

    /// See [`crate::launch_bound`].
    pub(crate) fn launch_bound(&mut self, entry: &NamedEntry<'_, 'a>) -> Outcome<Option<u32>> {
        let path = self.parser.entry(&entry.path)?;
        if let Ok(kernel) = self.kernel(entry, &path) {
            return Ok(kernel.max_threads);
        }
        // A parameter's type is beyond the front end.
        let (kernel, scope) = self.kernel_in_scope(entry, &path)?;
        self.thread_bound(self.overloads[kernel].decl.specifiers.max_threads, scope)
    }

    /// See [`crate::variable_layout`].
    pub(crate) fn variable_layout(&mut self, name: &[Token<'a>]) -> Outcome<TypeLayout> {
        let path = self.parser.entry(name)?;
        let Entity::Static(id) = self.resolve(&path, GLOBAL, Wanted::Anything)? else {
            return self.fail(format!("`{}` is not a variable", path.last.name));
        };
        let written = self.statics[id].decl.ty;
        let ty = match written.has_auto() {
            true => self.placed(id)?.0,
            false => self.resolve_type(written, self.statics[id].scope)?,
        };
        self.describe_declared(ty, written)
    }

    /// The kernel that a path names, and a scope that binds its template parameters.
    ///
    /// Unless there are overloads to choose among, this does not need every parameter's type to be known.
    fn kernel_in_scope(&mut self, entry: &NamedEntry<'_, 'a>, path: &Path<'a>) -> Outcome<(OverloadId, ScopeId)> {
        let (kernel, args) = match self.resolve(path, GLOBAL, Wanted::Anything)? {
            Entity::Functions(&[kernel]) => {
                let params = self.overloads[kernel].template_with_defaults();
                let written = self.template_args(path.last.args.unwrap_or_default(), GLOBAL)?;
                let given = distribute(self, params, &written).ok_or_else(|| self.failure("too many arguments"))?;
                (kernel, self.complete_args(params, &given, self.overloads[kernel].scope)?.0)
            }
            _ => {
                let function = self.kernel(entry, path)?.function;
                let Source::Declared(kernel, args) = self.routines[function].source else {
                    return self.fail(format!("`{}` is not a kernel", entry.entry.name));
                };
                (kernel, args)
            }
        };
        let params = self.overloads[kernel].template().unwrap_or_default();
        Ok((kernel, self.bind_args(params, args, self.overloads[kernel].scope)))
    }

    /// Describes the elements of `ty`, which a declaration wrote as `written`.
    fn describe_declared(&mut self, ty: Ty, written: &TypeExpr<'a>) -> Outcome<TypeLayout> {
        let mut layout = self.describe_type(self.innermost(ty))?;
        match written_name(written) {
            // As in `typedef struct { ... } Point;`.
            Some(name) if layout.name.starts_with('(') => layout.name = name.to_owned(),
            Some(name) if layout.name.split('<').next() != Some(name) => layout.alias = Some(name.to_owned()),
            _ => {}
        }
        Ok(layout)
    }

    fn describe_type(&mut self, ty: Ty) -> Outcome<TypeLayout> {
        self.spend(STEPS_PER_TYPE)?;
        let ty = self.referent(ty).map_or(ty.bare(), |to| self.pointer_to(to));
        let summary = decode_type(self.type_code(ty)?);
        let parts = match self.kind(ty) {
            Kind::Array(element, length) => {
                let element = self.nested(|sema| sema.describe_type(element))?;
                Parts::Array(Box::new(element), length.unwrap_or(0) as usize)
            }
            // The 16-bit floats are classes too.
            Kind::Class(class) if summary.kind == gpu_source::Kind::Aggregate => {
                let members = self.nested(|sema| sema.describe_members(class))?;
                if self.classes[class].is_union { Parts::Union(members) } else { Parts::Struct(members) }
            }
            _ => Parts::Scalar,
        };
        Ok(TypeLayout { name: self.spell(ty), alias: None, ty: summary, parts })
    }

    fn describe_members(&mut self, class: ClassId) -> Outcome<Vec<Member>> {
        let mut members = Vec::new();
        for base in self.classes[class].bases().copied().collect::<Vec<_>>() {
            let layout = self.describe_type(self.classes[base.class].ty)?;
            members.push(Member { name: String::new(), offset: base.offset as usize, is_bit_field: false, layout });
        }
        for field in self.classes[class].fields.clone() {
            members.push(Member {
                name: if field.is_anonymous { String::new() } else { field.name.to_owned() },
                offset: (field.offset + field.bits.map_or(0, |bits| bits.shift / 8)) as usize,
                is_bit_field: field.bits.is_some(),
                layout: self.describe_type(field.ty)?,
            });
        }
        Ok(members)
    }
}

/// The name in a type such as `const real*`.
fn written_name<'a>(ty: &TypeExpr<'a>) -> Option<&'a str> {
    match *ty {
        TypeExpr::Named(path) => Some(path.last.name),
        TypeExpr::Qualified(inner, _)
        | TypeExpr::Pointer(inner)
        | TypeExpr::Reference { to: inner, .. }
        | TypeExpr::Array(inner, _) => written_name(inner),
        _ => None,
    }
}

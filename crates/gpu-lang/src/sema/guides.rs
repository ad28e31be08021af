//! Deduces a class template's arguments from the arguments of its constructor.
//!
//! Each constructor and each guide is a function template that returns the class, so this is overload resolution.

use super::frame::{Form, Operand};
use super::overloads::Attempt;
use super::routines::Overload;
use super::scopes::{Entity, Query, Wanted};
use super::templates::Template;
use super::types::Ty;
use super::{OverloadId, ScopeId, Sema, TemplateId};
use crate::syntax::Outcome;
use crate::syntax::ast::{
    Body, CONSTRUCTOR, ClassDecl, Decl, FunctionDecl, FunctionType, GUIDE, Param, Path, Segment, Specifiers,
    TemplateArg, TemplateParam, TypeExpr, TypeOrExpr,
};

impl<'a> Sema<'a> {
    /// The class template, if a type names one with no arguments.
    pub(super) fn placeholder(&mut self, ty: &TypeExpr<'a>, scope: ScopeId) -> Outcome<Option<TemplateId>> {
        let TypeExpr::Named(path @ Path { last: Segment { args: None, .. }, .. }) = ty else { return Ok(None) };
        Ok(match self.find(path, scope, Wanted::Scope)? {
            Some(Entity::Template(id)) if matches!(self.templates[id].decl, Decl::Class(_)) => Some(id),
            _ => None,
        })
    }

    /// `args` are those of a construction, or one braced list of them.
    pub(super) fn deduce_class(&mut self, id: TemplateId, args: &[Operand<'a>]) -> Outcome<Ty> {
        let args = match args {
            [Operand { form: Form::List(items), .. }] => items.iter().map(|item| item.operand).collect(),
            _ => args.to_vec(),
        };
        if let [copied] = args[..]
            && self.as_template(Entity::Type(copied.ty)) == Some(id)
        {
            return Ok(copied.ty.bare());
        }
        let Template { name, scope, .. } = self.templates[id];
        let written = match self.own(scope, Query::anywhere(self.arena.alloc_str(&[GUIDE, name].concat()))) {
            Some(Entity::Functions(guides)) => guides,
            _ => &[],
        };
        // A guide that was written wins a tie.
        for guides in [&[written, &self.implicit_guides(id)].concat(), written] {
            let mut candidates = Vec::new();
            self.add_candidates(guides, &Attempt::of(&args), &mut candidates)?;
            if let Some(best) = self.best(candidates)? {
                return self.result_of(best.routine);
            }
        }
        self.fail(format!("the template arguments of `{name}` do not follow from ({})", self.describe_all(&args)))
    }

    fn implicit_guides(&mut self, id: TemplateId) -> Vec<OverloadId> {
        let Template { decl: Decl::Class(class), params, scope, .. } = self.templates[id] else { return Vec::new() };
        if let Some(guides) = self.guides.get(&id) {
            return guides.clone();
        }
        let result = self.own_instance(class, params);
        let mut guides = Vec::new();
        for (own, ty) in self.constructor_signatures(class) {
            let decl = FunctionDecl {
                path: class.path,
                heads: self.keep_all(&[self.keep_all(&[params, own].concat())]),
                specifiers: Specifiers::default(),
                ty: self.keep(FunctionType { result, ..ty }),
                body: Body::None,
            };
            guides.push(self.overloads.push(Overload::new(self.keep(decl), scope, None)));
        }
        self.guides.insert(id, guides.clone());
        guides
    }

    /// The template with its own parameters as its arguments.
    fn own_instance(&self, class: &ClassDecl<'a>, params: &[TemplateParam<'a>]) -> &'a TypeExpr<'a> {
        let argument = |param: &TemplateParam<'a>| TemplateArg {
            node: TypeOrExpr::Type(self.keep(TypeExpr::Named(Path::simple(param.name, class.path.at)))),
            pack: param.is_pack.then(|| self.keep_all(&[param.name])),
        };
        let args: Vec<_> = params.iter().take_while(|param| !param.name.is_empty()).map(argument).collect();
        let last = Segment { args: Some(self.keep_all(&args)), ..class.path.last };
        self.keep(TypeExpr::Named(Path { last, ..class.path }))
    }

    /// The template parameters and the type of each constructor. An aggregate has one that takes its fields.
    fn constructor_signatures(&self, class: &ClassDecl<'a>) -> Vec<(&'a [TemplateParam<'a>], FunctionType<'a>)> {
        let mut signatures = Vec::new();
        let mut fields = Vec::new();
        for member in class.members.unwrap_or_default() {
            match member {
                Decl::Function(function) if function.path.last.name == CONSTRUCTOR => {
                    signatures.push((function.heads.last().copied().unwrap_or_default(), *function.ty));
                }
                Decl::Variable(field) if !field.specifiers.is_static => {
                    fields.push(Param { name: "", ty: field.ty, default: None, concept: None, pack: None });
                }
                _ => {}
            }
        }
        if signatures.is_empty() {
            let takes = |params: &[Param<'a>]| (&[][..], FunctionType::new(&TypeExpr::Auto, self.keep_all(params)));
            signatures.extend((0..=fields.len()).map(|count| takes(&fields[..count])));
        }
        signatures
    }
}

//! Qualified names, and the parameters and arguments of templates.

use super::ast::*;
use super::declarators::Naming;
use super::names::Meaning;
use super::{Outcome, Parser};

/// Where a name stands, which says what a `<` after it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    /// It always opens arguments.
    Type,
    /// It may be a comparison.
    Expression,
    /// It is a comparison unless a call or `::` follows the arguments.
    Member,
}

impl<'a> Parser<'a> {
    pub(super) fn starts_path(&self) -> bool {
        self.is_name_ahead(0) || matches!(self.peek(), "::" | "operator")
    }

    /// For a conversion function it stops after `operator`, leaving the type.
    pub(super) fn path(&mut self, context: Context) -> Outcome<Path<'a>> {
        let root = if self.eat("::") { Root::Global } else { Root::Relative };
        self.path_from(root, context)
    }

    pub(super) fn path_from(&mut self, root: Root<'a>, context: Context) -> Outcome<Path<'a>> {
        let at = self.at();
        let mut qualifier = Vec::new();
        loop {
            let is_qualified = context == Context::Member || !qualifier.is_empty() || !matches!(root, Root::Relative);
            let last = self.segment(context, is_qualified)?;
            let goes_on = self.is_name_ahead(1) || matches!(self.ahead(1), "template" | "operator" | "~");
            if !(goes_on && last.name != CONVERSION && self.eat("::")) {
                return Ok(Path { root, qualifier: self.keep_all(&qualifier), last, at });
            }
            qualifier.push(last);
        }
    }

    fn segment(&mut self, context: Context, is_qualified: bool) -> Outcome<Segment<'a>> {
        let is_marked = self.eat("template");
        let name = match self.peek() {
            "operator" => self.operator_name()?,
            "~" => {
                self.next();
                self.path(Context::Type)?;
                DESTRUCTOR
            }
            _ => self.name()?,
        };
        let args = match context {
            _ if self.peek() != "<" => None,
            _ if is_marked || context == Context::Type => Some(self.template_args()?),
            _ if self.names.meaning(name, is_qualified).is_template => self.possible_template_args(context)?,
            _ => None,
        };
        Ok(Segment { name, args })
    }

    fn operator_name(&mut self) -> Outcome<&'a str> {
        self.expect("operator")?;
        let symbol = match (self.peek(), self.ahead(1)) {
            ("(", ")") => "()",
            ("[", "]") => "[]",
            (">", _) if self.lexeme().starts_shift => ">>",
            ("new" | "delete", "[") => return Err(self.failure("an array's own allocator is not supported")),
            (symbol @ ("new" | "delete"), _) => symbol,
            (symbol, _) if symbol.starts_with(|c: char| c.is_ascii_punctuation() && !"_:\"".contains(c)) => symbol,
            (symbol, _) if symbol.starts_with('"') => {
                let joined = self.next().trim_start_matches('"');
                let suffix = if joined.is_empty() { self.name()? } else { joined };
                return Ok(self.literal_operator(suffix));
            }
            _ => return Ok(CONVERSION),
        };
        self.position += if matches!(symbol, "()" | "[]" | ">>") { 2 } else { 1 };
        Ok(self.arena.alloc_str(&format!("operator{symbol}")))
    }

    fn possible_template_args(&mut self, context: Context) -> Outcome<Option<&'a [TemplateArg<'a>]>> {
        let start = self.position;
        if !self.angle_lists.contains_key(&start) {
            let args = self.tentative(Self::template_args)?;
            self.angle_lists.insert(start, args.map(|args| (args, self.position)));
        }
        let Some((args, end)) = self.angle_lists[&start] else { return Ok(None) };
        self.position = end;
        if context == Context::Member && !matches!(self.peek(), "(" | "::") {
            self.position = start;
            return Ok(None);
        }
        Ok(Some(args))
    }

    fn template_args(&mut self) -> Outcome<&'a [TemplateArg<'a>]> {
        let start = self.position;
        if let Some(&Some((args, end))) = self.angle_lists.get(&start) {
            self.position = end;
            return Ok(args);
        }
        let args = self.list("<", ">", |parser| {
            let start = parser.position;
            Ok(TemplateArg { node: parser.type_or_expression()?, pack: parser.expansion(start) })
        })?;
        self.angle_lists.insert(start, Some((args, self.position)));
        Ok(args)
    }

    /// An item of a list that may be either.
    pub(super) fn type_or_expression(&mut self) -> Outcome<TypeOrExpr<'a>> {
        let whole_type = |parser: &mut Self| {
            let ty = if parser.in_angles { parser.type_or_function_type()? } else { parser.type_id()? };
            let is_whole = matches!(parser.peek(), "," | ")" | "...") || (parser.in_angles && parser.peek() == ">");
            if is_whole { Ok(ty) } else { Err(parser.failure("")) }
        };
        let start = self.position;
        // `a[0]` and `a * b` would parse as types too.
        let may_be_type = match self.starts_path() {
            true => match self.tentative(|parser| parser.path(Context::Expression))? {
                Some(path) => self.is_type(&path) || !matches!(self.peek(), "[" | "(" | "<"),
                None => false,
            },
            false => self.starts_specifiers(),
        };
        self.position = start;
        if may_be_type && let Some(ty) = self.tentative(whole_type)? {
            return Ok(TypeOrExpr::Type(ty));
        }
        Ok(TypeOrExpr::Expr(self.conditional()?))
    }

    /// Declares the parameters in the current scope.
    pub(super) fn template_params(&mut self) -> Outcome<&'a [TemplateParam<'a>]> {
        let params = self.list("<", ">", Self::template_param)?;
        let Some(clause) = self.requires_clause()? else { return Ok(params) };
        let mut params = params.to_vec();
        if let Some(last) = params.last_mut() {
            last.constraint = Some(self.conjunction(last.constraint, clause));
        }
        Ok(self.keep_all(&params))
    }

    fn template_param(&mut self) -> Outcome<TemplateParam<'a>> {
        let is_template = self.eat("template");
        if is_template {
            self.scoped(Self::template_params)?;
        }
        let concept = self.concept_before(|parser| parser.peek() != "auto")?;
        let after_name = self.ahead(if self.is_name_ahead(1) { 2 } else { 1 });
        let has_keyword = matches!(self.peek(), "class" | "typename") && matches!(after_name, "," | ">" | "=" | "...");
        let is_type = has_keyword || concept.is_some();
        let (name, kind, is_pack) = if is_type {
            self.position += usize::from(has_keyword);
            let is_pack = self.eat("...");
            (self.optional_name(), if is_template { ParamKind::Template } else { ParamKind::Type }, is_pack)
        } else {
            let base = self.required_type()?;
            let declarator = self.declarator(base, Naming::Optional)?;
            (declarator.name(), ParamKind::Value(declarator.ty), declarator.is_pack)
        };
        let default = if self.eat("=") { Some(self.type_or_expression()?) } else { None };
        self.names.declare_local(name, Meaning { is_type, is_template, is_concept: false });
        let constraint = concept.map(|concept| self.param_constraint(concept, name, is_pack));
        Ok(TemplateParam { name, kind, default, is_pack, constraint })
    }
}

//! Specifiers, declarators and the types that they spell.

use super::ast::*;
use super::paths::Context;
use super::{Outcome, Parser};
use crate::token::is_type_keyword;

/// Whether a declarator has a name, and what brackets after that may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    /// A type with no name.
    Abstract,
    /// A parameter.
    Optional,
    /// A member, after whose name `(` always opens parameters.
    Member,
    /// In a namespace or a block, where `(` may open an initialiser.
    Free,
}

pub(super) struct Declarator<'a> {
    pub path: Option<Path<'a>>,
    pub ty: &'a TypeExpr<'a>,
    pub is_pack: bool,
}

impl<'a> Declarator<'a> {
    pub fn name(&self) -> &'a str {
        self.path.map_or("", |path| path.last.name)
    }
}

/// What may stand before a declaration's first declarator.
#[derive(Default)]
pub(super) struct Head<'a> {
    pub specifiers: Specifiers<'a>,
    pub ty: Option<&'a TypeExpr<'a>>,
    /// Whether it defines a class with no name.
    pub is_anonymous: bool,
    /// The concept before its `auto`.
    pub concept: Option<&'a Path<'a>>,
}

impl<'a> Parser<'a> {
    /// Whether the next token can only begin a declaration or a type.
    #[rustfmt::skip]
    pub(super) fn starts_specifiers(&self) -> bool {
        is_type_keyword(self.peek()) || matches!(self.peek(),
            "const" | "volatile" | "struct" | "class" | "union" | "enum" | "typename" | "decltype" | "__typeof__"
            | "typedef" | "static" | "extern" | "constexpr" | "thread_local" | "alignas" | "__align__" | "__attribute__"
            | "__declspec" | "__device__" | "__constant__" | "__shared__")
    }

    /// `class_name` is that of the class being defined, whose constructors have no type.
    pub(super) fn head(&mut self, heads: Heads<'a>, class_name: &str) -> Outcome<Head<'a>> {
        let mut head = Head::default();
        let mut cv = Cv::NONE;
        let mut words = Vec::new();
        loop {
            self.attributes(&mut head.specifiers)?;
            if head.ty.is_none() && words.is_empty() && head.concept.is_none() {
                head.concept = self.concept_before(|parser| parser.peek() == "auto")?;
            }
            let specifiers = &mut head.specifiers;
            let flag = match self.peek() {
                "const" => &mut cv.is_const,
                "volatile" => &mut cv.is_volatile,
                "typedef" => &mut specifiers.is_typedef,
                "static" | "thread_local" => &mut specifiers.is_static,
                "extern" => &mut specifiers.is_extern,
                "constexpr" => &mut specifiers.is_constexpr,
                "explicit" => &mut specifiers.is_explicit,
                "friend" => &mut specifiers.is_friend,
                "virtual" => &mut specifiers.is_virtual,
                "mutable" => &mut specifiers.is_mutable,
                "__device__" => &mut specifiers.is_device,
                "__constant__" => &mut specifiers.is_constant,
                "__shared__" => &mut specifiers.is_shared,
                "__global__" => &mut specifiers.is_global,
                word if is_type_keyword(word) && head.ty.is_none() => {
                    words.push(self.next());
                    continue;
                }
                _ if head.ty.is_some() || !words.is_empty() => break,
                _ => match self.type_specifier(&mut head, heads, class_name)? {
                    Some(ty) => {
                        head.ty = Some(self.keep(ty));
                        continue;
                    }
                    None => break,
                },
            };
            *flag = true;
            self.next();
        }
        if !words.is_empty() {
            head.ty = Some(self.keep(builtin(&words)));
        }
        head.ty = head.ty.map(|ty| self.qualified(ty, cv));
        Ok(head)
    }

    fn qualified(&self, ty: &'a TypeExpr<'a>, cv: Cv) -> &'a TypeExpr<'a> {
        if cv == Cv::NONE { ty } else { self.keep(TypeExpr::Qualified(ty, cv)) }
    }

    fn type_specifier(
        &mut self,
        head: &mut Head<'a>,
        heads: Heads<'a>,
        class_name: &str,
    ) -> Outcome<Option<TypeExpr<'a>>> {
        Ok(Some(match self.peek() {
            "struct" | "class" | "union" => self.class(head, heads)?,
            "enum" => self.enumeration()?,
            "typename" => {
                self.next();
                return self.nested(|parser| parser.type_specifier(head, heads, ""));
            }
            "decltype" | "__typeof__" => self.decltype()?,
            "__underlying_type" => {
                self.next();
                TypeExpr::Underlying(self.enclosed("(", ")", Self::type_id)?)
            }
            "__int128_t" | "__uint128_t" => {
                self.next();
                TypeExpr::Unsupported("`__int128`")
            }
            _ if self.is_name_ahead(0) || self.peek() == "::" => {
                let start = self.position;
                let path = self.path(Context::Type)?;
                let owner = path.qualifier.last().map_or(class_name, |segment| segment.name);
                let is_constructor =
                    owner == path.last.name && self.peek() == "(" && !matches!(self.ahead(1), "*" | "&");
                if is_constructor || matches!(path.last.name, CONVERSION | DESTRUCTOR) {
                    self.position = start;
                    return Ok(None);
                }
                TypeExpr::Named(path)
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn decltype(&mut self) -> Outcome<TypeExpr<'a>> {
        self.next();
        if (self.ahead(1), self.ahead(2)) == ("auto", ")") {
            self.skip();
            return Ok(TypeExpr::DecltypeAuto);
        }
        let operand = self.enclosed("(", ")", Self::expression)?;
        Ok(match self.eat("::") {
            true => TypeExpr::Named(self.path_from(Root::Decltype(operand), Context::Expression)?),
            false => TypeExpr::Decltype(operand),
        })
    }

    pub(super) fn required_type(&mut self) -> Outcome<&'a TypeExpr<'a>> {
        self.head(&[], "")?.ty.ok_or_else(|| self.expected("a type"))
    }

    pub(super) fn type_id(&mut self) -> Outcome<&'a TypeExpr<'a>> {
        let base = self.required_type()?;
        Ok(self.declarator(base, Naming::Abstract)?.ty)
    }

    /// Also takes `R(Params)`, where an expression such as `int(x)` is no rival.
    pub(super) fn type_or_function_type(&mut self) -> Outcome<&'a TypeExpr<'a>> {
        let ty = self.type_id()?;
        // `Trait<T>()` is meant as a value more often than as a type.
        let may_be_value = self.in_angles && self.ahead(1) == ")" && matches!(ty, TypeExpr::Named(_));
        if self.peek() != "(" || may_be_value {
            return Ok(ty);
        }
        self.suffixes(ty, Naming::Free, false)
    }

    /// The qualifiers that come next. Attributes among them go to `attributes`.
    fn cv(&mut self, attributes: &mut Specifiers<'a>) -> Outcome<Cv> {
        let mut cv = Cv::NONE;
        loop {
            self.attributes(attributes)?;
            match self.peek() {
                "const" => cv.is_const = true,
                "volatile" => cv.is_volatile = true,
                "__device__" | "__global__" => {}
                _ => return Ok(cv),
            }
            self.next();
        }
    }

    /// Takes `Class::`, if a `*` follows it.
    fn member_pointer_class(&mut self) -> Outcome<Option<Path<'a>>> {
        if self.peek() != "::" && !(self.is_name_ahead(0) && matches!(self.ahead(1), "::" | "<")) {
            return Ok(None);
        }
        self.tentative(|parser| {
            let class = parser.path(Context::Type)?;
            parser.expect("::")?;
            if parser.peek() == "*" { Ok(class) } else { Err(parser.expected("`*`")) }
        })
    }

    /// Whether `(*`, `(&` or `(Class::*` comes next.
    pub(super) fn opens_declarator(&mut self) -> Outcome<bool> {
        let start = self.position;
        let opens =
            self.eat("(") && (matches!(self.peek(), "*" | "&" | "&&") || self.member_pointer_class()?.is_some());
        self.position = start;
        Ok(opens)
    }

    /// Applies the `*`, `&` and `&&` that come next.
    pub(super) fn pointers(&mut self, mut ty: &'a TypeExpr<'a>) -> Outcome<&'a TypeExpr<'a>> {
        for _ in 0..crate::limits::NESTING {
            let class = self.member_pointer_class()?.map(|class| self.keep(TypeExpr::Named(class)));
            ty = self.keep(match self.peek() {
                "*" => class.map_or(TypeExpr::Pointer(ty), |class| TypeExpr::MemberPointer { class, to: ty }),
                symbol @ ("&" | "&&") => TypeExpr::Reference { to: ty, is_rvalue: symbol == "&&" },
                _ => return Ok(ty),
            });
            self.next();
            let mut attributes = Specifiers::default();
            let cv = self.cv(&mut attributes)?;
            if attributes.is_packed || !attributes.align.is_empty() {
                ty = self.keep(TypeExpr::Unsupported("an alignment after a `*`"));
            }
            ty = self.qualified(ty, cv);
        }
        Err(super::Failure::limit(self.at(), "pointers are nested", crate::limits::NESTING))
    }

    pub(super) fn declarator(&mut self, base: &'a TypeExpr<'a>, naming: Naming) -> Outcome<Declarator<'a>> {
        let mut ty = self.pointers(base)?;
        if self.opens_declarator()? {
            // What follows the brackets binds first.
            let open = self.position;
            self.skip();
            let outer = self.suffixes(ty, if naming == Naming::Free { Naming::Free } else { Naming::Member }, true)?;
            let end = std::mem::replace(&mut self.position, open);
            let inner = self.enclosed("(", ")", |parser| parser.declarator(outer, naming))?;
            self.position = end;
            return Ok(inner);
        }
        let is_pack = naming == Naming::Optional && self.eat("...");
        let is_bracketed = self.peek() == "(" && self.is_name_ahead(1) && self.ahead(2) == ")";
        let path = match naming {
            Naming::Abstract => None,
            Naming::Member | Naming::Free if is_bracketed => Some(self.enclosed("(", ")", |p| p.path(Context::Type))?),
            _ if self.starts_path() || self.peek() == "~" => Some(self.path(Context::Type)?),
            _ => None,
        };
        if path.is_some_and(|path| path.last.name == CONVERSION) {
            let target = self.required_type()?;
            ty = self.pointers(target)?;
        }
        Ok(Declarator { path, ty: self.suffixes(ty, naming, false)?, is_pack })
    }

    fn suffixes(&mut self, ty: &'a TypeExpr<'a>, naming: Naming, is_outer: bool) -> Outcome<&'a TypeExpr<'a>> {
        if self.peek() == "[" && self.ahead(1) != "[" {
            let length =
                self.enclosed("[", "]", |parser| (parser.peek() != "]").then(|| parser.expression()).transpose())?;
            let naming = if naming == Naming::Free { Naming::Abstract } else { naming };
            let element = self.nested(|parser| parser.suffixes(ty, naming, false))?;
            return Ok(self.keep(TypeExpr::Array(element, length)));
        }
        let opens_params = self.peek() == "("
            && match naming {
                Naming::Abstract => false,
                Naming::Optional | Naming::Member => true,
                Naming::Free => is_outer || self.looks_like_params()?,
            };
        if !opens_params {
            return Ok(ty);
        }
        let function = self.scoped(|parser| parser.function_type(ty))?;
        Ok(self.keep(TypeExpr::Function(self.keep(function))))
    }

    /// Whether the `(` that comes next opens parameters and not an initialiser.
    fn looks_like_params(&mut self) -> Outcome<bool> {
        let open = self.position;
        self.skip();
        let has_body = self.peek() == "{";
        self.position = open + 1;
        let is_declared = |parser: &Self| !matches!(parser.peek(), "(" | "{") || matches!(parser.ahead(1), "*" | "&");
        let answer = if has_body || matches!(self.peek(), ")" | "...") {
            true
        } else if self.starts_specifiers() {
            self.tentative(Self::required_type)?.is_some() && is_declared(self)
        } else if self.starts_path() {
            let path = self.tentative(|parser| parser.path(Context::Expression))?;
            path.is_some_and(|path| self.is_name_ahead(0) || (self.is_type(&path) && is_declared(self)))
        } else {
            false
        };
        self.position = open;
        Ok(answer)
    }

    /// A parameter list and what follows it. The parameters are declared in the current scope.
    pub(super) fn function_type(&mut self, result: &'a TypeExpr<'a>) -> Outcome<FunctionType<'a>> {
        let mut is_variadic = false;
        let params = if (self.ahead(1), self.ahead(2)) == ("void", ")") {
            self.skip();
            Vec::new()
        } else {
            let params = self.list("(", ")", |parser| {
                is_variadic = parser.eat("...");
                (!is_variadic).then(|| parser.param()).transpose()
            })?;
            params.iter().flatten().copied().collect()
        };
        let mut function = FunctionType { is_variadic, ..FunctionType::new(result, self.keep_all(&params)) };
        self.function_trailer(&mut function)?;
        Ok(function)
    }

    pub(super) fn function_trailer(&mut self, function: &mut FunctionType<'a>) -> Outcome<()> {
        loop {
            function.cv = function.cv.with(self.cv(&mut Specifiers::default())?);
            match self.peek() {
                symbol @ ("&" | "&&") => function.wants_rvalue = Some(symbol == "&&"),
                // The caller of a lambda takes this as the lack of a `const`.
                "mutable" => function.wants_rvalue = Some(false),
                "constexpr" | "override" | "final" => {}
                "noexcept" | "throw" if self.ahead(1) == "(" => self.position += 1,
                "noexcept" => {}
                "requires" => {
                    function.constraint = self.requires_clause()?;
                    continue;
                }
                "->" => {
                    self.next();
                    function.result = self.type_id()?;
                    continue;
                }
                _ => return Ok(()),
            }
            self.skip();
        }
    }

    fn param(&mut self) -> Outcome<Param<'a>> {
        let start = self.position;
        let head = self.head(&[], "")?;
        let base = head.ty.ok_or_else(|| self.expected("a type"))?;
        let declarator = self.declarator(base, Naming::Optional)?;
        let name = declarator.name();
        let pack = declarator.is_pack.then(|| {
            let names: Vec<_> = self.pack_names(start).iter().copied().filter(|other| *other != name).collect();
            self.keep_all(&names)
        });
        self.attributes(&mut Specifiers::default())?;
        self.names.declare_local(name, super::names::Meaning::VALUE);
        let default = if self.eat("=") { Some(self.assignment()?) } else { None };
        Ok(Param { name, ty: declarator.ty, default, concept: head.concept, pack })
    }
}

pub(super) fn builtin<'a>(words: &[&str]) -> TypeExpr<'a> {
    let has = |word: &str| words.contains(&word);
    let by_sign = |signed, unsigned| if has("unsigned") { unsigned } else { signed };
    TypeExpr::Builtin(match words.iter().filter(|word| **word == "long").count() {
        _ if has("auto") => return TypeExpr::Auto,
        _ if has("__int128") => return TypeExpr::Unsupported("`__int128`"),
        _ if has("void") => Builtin::Void,
        _ if has("bool") => Builtin::Bool,
        _ if has("float") => Builtin::Float,
        // Device code takes `long double` for `double`.
        _ if has("double") => Builtin::Double,
        _ if has("wchar_t") => Builtin::WideChar,
        _ if has("char16_t") => Builtin::Char16,
        _ if has("char32_t") => Builtin::Char32,
        _ if has("char") && has("signed") => Builtin::SignedChar,
        _ if has("char") => by_sign(Builtin::Char, Builtin::UnsignedChar),
        _ if has("short") => by_sign(Builtin::Short, Builtin::UnsignedShort),
        0 => by_sign(Builtin::Int, Builtin::Unsigned),
        1 => by_sign(Builtin::Long, Builtin::UnsignedLong),
        _ => by_sign(Builtin::LongLong, Builtin::UnsignedLongLong),
    })
}

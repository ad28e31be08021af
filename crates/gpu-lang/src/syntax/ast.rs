//! The syntax tree. It lives in an arena, and is read once for each instance of a template.

/// The index of a token. It gives both a line and an order of declaration.
pub(crate) type At = u32;

/// The names in a pack expansion, among which are its packs.
pub(crate) type PackNames<'a> = &'a [&'a str];

/// The name that conversion functions are declared under.
pub(crate) const CONVERSION: &str = "operator (conversion)";
/// The name that constructors are declared under.
pub(crate) const CONSTRUCTOR: &str = "(constructor)";
/// With a class template's name after it, the name that its deduction guides are declared under.
pub(crate) const GUIDE: &str = "(guide) ";
/// The name that a destructor is declared under.
pub(crate) const DESTRUCTOR: &str = "(destructor)";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Builtin {
    Void,
    Bool,
    Char,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Char16,
    WideChar,
    Char32,
    Int,
    Unsigned,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Float,
    Double,
    Nullptr,
}

/// `const` and `volatile`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct Cv {
    pub is_const: bool,
    pub is_volatile: bool,
}

impl Cv {
    pub const NONE: Self = Self { is_const: false, is_volatile: false };
    pub const CONST: Self = Self { is_const: true, is_volatile: false };

    pub fn with(self, other: Self) -> Self {
        Self { is_const: self.is_const | other.is_const, is_volatile: self.is_volatile | other.is_volatile }
    }

    pub fn without(self, other: Self) -> Self {
        Self { is_const: self.is_const & !other.is_const, is_volatile: self.is_volatile & !other.is_volatile }
    }

    pub fn includes(self, other: Self) -> bool {
        self.with(other) == self
    }
}

/// A name that may be qualified.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Path<'a> {
    pub root: Root<'a>,
    pub qualifier: &'a [Segment<'a>],
    pub last: Segment<'a>,
    pub at: At,
}

impl<'a> Path<'a> {
    pub fn simple(name: &'a str, at: At) -> Self {
        Self { root: Root::Relative, qualifier: &[], last: Segment { name, args: None }, at }
    }

    pub fn is_qualified(&self) -> bool {
        !matches!(self.root, Root::Relative) || !self.qualifier.is_empty()
    }

    /// The name, if that is all there is to it.
    pub fn identifier(&self) -> Option<&'a str> {
        (!self.is_qualified() && self.last.args.is_none()).then_some(self.last.name)
    }

    /// What stands before the last `::`.
    pub fn parent(&self) -> Option<Self> {
        let (last, qualifier) = self.qualifier.split_last()?;
        Some(Self { qualifier, last: *last, ..*self })
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Root<'a> {
    Relative,
    Global,
    Decltype(&'a Expr<'a>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Segment<'a> {
    pub name: &'a str,
    pub args: Option<&'a [TemplateArg<'a>]>,
}

/// A bare name is parsed as a type, whatever it turns out to be.
#[derive(Debug, Clone, Copy)]
pub(crate) enum TypeOrExpr<'a> {
    Type(&'a TypeExpr<'a>),
    Expr(&'a Expr<'a>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct TemplateArg<'a> {
    pub node: TypeOrExpr<'a>,
    pub pack: Option<PackNames<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum TypeExpr<'a> {
    Builtin(Builtin),
    Auto,
    DecltypeAuto,
    Named(Path<'a>),
    /// `struct Name`, which declares the name if need be.
    Elaborated(Path<'a>),
    Decltype(&'a Expr<'a>),
    Underlying(&'a TypeExpr<'a>),
    Qualified(&'a TypeExpr<'a>, Cv),
    Pointer(&'a TypeExpr<'a>),
    MemberPointer {
        class: &'a TypeExpr<'a>,
        to: &'a TypeExpr<'a>,
    },
    Reference {
        to: &'a TypeExpr<'a>,
        is_rvalue: bool,
    },
    Array(&'a TypeExpr<'a>, Option<&'a Expr<'a>>),
    Function(&'a FunctionType<'a>),
    /// A type that only a real compiler has, by name.
    Unsupported(&'static str),
}

impl TypeExpr<'_> {
    /// Whether it is the class or template of this name, or a reference to that.
    pub fn names(&self, name: &str) -> bool {
        match *self {
            Self::Named(path) => path.last.name == name,
            Self::Qualified(inner, _) | Self::Reference { to: inner, .. } => inner.names(name),
            _ => false,
        }
    }

    /// Whether it waits for an initialiser to say what it is.
    pub fn has_auto(&self) -> bool {
        match *self {
            Self::Auto | Self::DecltypeAuto => true,
            Self::Qualified(inner, _) | Self::Pointer(inner) | Self::Reference { to: inner, .. } => inner.has_auto(),
            _ => false,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct FunctionType<'a> {
    pub result: &'a TypeExpr<'a>,
    pub params: &'a [Param<'a>],
    pub is_variadic: bool,
    pub cv: Cv,
    /// For a member marked `&` or `&&`, whether it is the latter.
    pub wants_rvalue: Option<bool>,
    /// Its `requires` clause.
    pub constraint: Option<&'a Expr<'a>>,
}

impl<'a> FunctionType<'a> {
    pub fn new(result: &'a TypeExpr<'a>, params: &'a [Param<'a>]) -> Self {
        Self { result, params, is_variadic: false, cv: Cv::NONE, wants_rvalue: None, constraint: None }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Param<'a> {
    pub name: &'a str,
    pub ty: &'a TypeExpr<'a>,
    pub default: Option<&'a Expr<'a>>,
    /// The concept before its `auto`.
    pub concept: Option<&'a Path<'a>>,
    pub pack: Option<PackNames<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct TemplateParam<'a> {
    pub name: &'a str,
    pub kind: ParamKind<'a>,
    pub default: Option<TypeOrExpr<'a>>,
    pub is_pack: bool,
    /// What its concept asks, and for the last parameter the template's `requires` clause too.
    pub constraint: Option<&'a Expr<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum ParamKind<'a> {
    Type,
    Value(&'a TypeExpr<'a>),
    Template,
}

/// The `template <...>` clauses before a declaration, outermost first.
pub(crate) type Heads<'a> = &'a [&'a [TemplateParam<'a>]];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub at: At,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CastKind {
    /// C's cast, and the functional one.
    Any,
    Static,
    /// `reinterpret_cast` and `const_cast`.
    Reinterpret,
    Bits,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum ExprKind<'a> {
    Literal(Builtin, u64),
    /// The bytes, without the final zero.
    String(&'a [u8]),
    This,
    Name(&'a Path<'a>),
    Paren(&'a Expr<'a>),
    Prefix(&'a str, &'a Expr<'a>),
    Postfix(&'a str, &'a Expr<'a>),
    /// Assignments and the comma too.
    Binary(&'a str, &'a Expr<'a>, &'a Expr<'a>),
    Conditional(&'a Expr<'a>, &'a Expr<'a>, &'a Expr<'a>),
    Call(&'a Expr<'a>, &'a [Expr<'a>]),
    Index(&'a Expr<'a>, &'a Expr<'a>),
    Member {
        object: &'a Expr<'a>,
        is_arrow: bool,
        name: &'a Path<'a>,
    },
    Cast(CastKind, &'a TypeExpr<'a>, &'a Expr<'a>),
    Construct(&'a TypeExpr<'a>, Init<'a>),
    List(&'a [Expr<'a>]),
    /// `.name = value` in a list.
    Designated(&'a str, &'a Expr<'a>),
    Expansion(&'a Expr<'a>, PackNames<'a>),
    Fold(&'a Fold<'a>),
    SizeOf(TypeOrExpr<'a>),
    AlignOf(TypeOrExpr<'a>),
    SizeOfPack(&'a str),
    /// The member is an expression whose innermost object is [`ExprKind::This`].
    OffsetOf(&'a TypeExpr<'a>, &'a Expr<'a>),
    /// `__is_class(T)` and its like.
    Trait(&'a str, &'a [&'a TypeExpr<'a>]),
    Lambda(&'a Lambda<'a>),
    New {
        place: Option<&'a Expr<'a>>,
        ty: &'a TypeExpr<'a>,
        init: &'a Init<'a>,
    },
    /// GNU's `({ statements })`.
    Statements(&'a [Stmt<'a>]),
    /// `requires (parameters) { requirements }`.
    Requires(&'a [Param<'a>], &'a [Requirement<'a>]),
    /// Something of type `void` that cannot run here, with the reason.
    Refused(&'static str),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Requirement<'a> {
    /// That it is well formed.
    Valid(TypeOrExpr<'a>),
    /// That a constraint is satisfied.
    Holds(&'a Expr<'a>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Fold<'a> {
    pub operator: &'a str,
    /// What stands before and after the dots.
    pub sides: [Option<(&'a Expr<'a>, PackNames<'a>)>; 2],
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Lambda<'a> {
    /// If it has a default capture, whether that is by reference.
    pub default_by_reference: Option<bool>,
    pub captures: &'a [Capture<'a>],
    /// The unqualified names in its body, among which are its implicit captures.
    pub mentions: &'a [&'a str],
    pub call: &'a FunctionDecl<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Capture<'a> {
    pub name: &'a str,
    pub by_reference: bool,
    pub init: Option<&'a Expr<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Init<'a> {
    None,
    /// `= value`.
    Copy(&'a Expr<'a>),
    /// `(values)`.
    Direct(&'a [Expr<'a>]),
    /// `{values}`, as an [`ExprKind::List`].
    Braced(&'a Expr<'a>),
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Specifiers<'a> {
    pub is_typedef: bool,
    pub is_static: bool,
    pub is_extern: bool,
    pub is_constexpr: bool,
    pub is_concept: bool,
    pub is_explicit: bool,
    pub is_friend: bool,
    pub is_virtual: bool,
    pub is_mutable: bool,
    pub is_device: bool,
    pub is_constant: bool,
    pub is_shared: bool,
    pub is_global: bool,
    pub is_packed: bool,
    /// From `[[no_unique_address]]`.
    pub may_overlap: bool,
    pub align: &'a [TypeOrExpr<'a>],
    /// From `__attribute__((error))`: why the function cannot be called.
    pub refusal: Option<&'a str>,
    pub max_threads: Option<&'a Expr<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Decl<'a> {
    Namespace {
        name: &'a str,
        is_inline: bool,
        decls: &'a [Decl<'a>],
    },
    NamespaceAlias(&'a str, &'a Path<'a>),
    UsingNamespace(&'a Path<'a>),
    Using(&'a Path<'a>),
    Alias(&'a AliasDecl<'a>),
    Class(&'a ClassDecl<'a>),
    Enum(&'a EnumDecl<'a>),
    Function(&'a FunctionDecl<'a>),
    Variable(&'a VariableDecl<'a>),
    /// A structured binding: a variable with no name, and names for its parts.
    Bindings(&'a VariableDecl<'a>, &'a [&'a str]),
    StaticAssert(&'a Expr<'a>, Option<&'a [u8]>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct AliasDecl<'a> {
    pub name: &'a str,
    pub heads: Heads<'a>,
    pub ty: &'a TypeExpr<'a>,
    pub align: &'a [TypeOrExpr<'a>],
    pub at: At,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct ClassDecl<'a> {
    pub path: Path<'a>,
    pub heads: Heads<'a>,
    pub is_union: bool,
    pub bases: &'a [Base<'a>],
    /// `None` in a forward declaration.
    pub members: Option<&'a [Decl<'a>]>,
    pub has_private_fields: bool,
    pub align: &'a [TypeOrExpr<'a>],
    pub is_packed: bool,
    /// From `#pragma pack`: the most that a member is aligned to.
    pub packing: Option<u32>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Base<'a> {
    pub ty: &'a TypeExpr<'a>,
    pub names: PackNames<'a>,
    pub is_pack: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct EnumDecl<'a> {
    pub name: &'a str,
    pub is_scoped: bool,
    pub underlying: Option<&'a TypeExpr<'a>>,
    pub enumerators: &'a [(&'a str, Option<&'a Expr<'a>>)],
    pub at: At,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct FunctionDecl<'a> {
    pub path: Path<'a>,
    pub heads: Heads<'a>,
    pub specifiers: Specifiers<'a>,
    pub ty: &'a FunctionType<'a>,
    pub body: Body<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Body<'a> {
    None,
    Default,
    Delete,
    /// Parsed when it is first needed, from this token and with the names of this scope.
    Later {
        start: At,
        names: usize,
    },
    Parsed(&'a FunctionBody<'a>),
}

impl Body<'_> {
    pub fn has_code(&self) -> bool {
        matches!(self, Self::Later { .. } | Self::Parsed(_))
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct FunctionBody<'a> {
    pub initialisers: &'a [(Path<'a>, Init<'a>)],
    pub statements: &'a [Stmt<'a>],
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct VariableDecl<'a> {
    pub path: Path<'a>,
    pub heads: Heads<'a>,
    pub specifiers: Specifiers<'a>,
    pub ty: &'a TypeExpr<'a>,
    pub init: Init<'a>,
    pub bit_width: Option<&'a Expr<'a>>,
    /// Whether it is an anonymous struct or union, whose members belong to the scope around it.
    pub is_anonymous: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub at: At,
}

/// A condition, after the statements that declare what it tests.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Condition<'a> {
    pub before: &'a [Stmt<'a>],
    pub test: &'a Expr<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Loop<'a> {
    pub init: Option<&'a Stmt<'a>>,
    pub condition: Option<Condition<'a>>,
    pub step: Option<&'a Expr<'a>>,
    pub body: &'a Stmt<'a>,
    pub tests_last: bool,
    pub unroll: crate::ir::Unroll,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum StmtKind<'a> {
    Expr(&'a Expr<'a>),
    Decls(&'a [Decl<'a>]),
    Block(&'a [Stmt<'a>]),
    If {
        is_constexpr: bool,
        condition: Condition<'a>,
        then: &'a Stmt<'a>,
        otherwise: Option<&'a Stmt<'a>>,
    },
    Loop(&'a Loop<'a>),
    RangeFor {
        element: Decl<'a>,
        range: &'a Expr<'a>,
        body: &'a Stmt<'a>,
        unroll: crate::ir::Unroll,
    },
    Switch(Condition<'a>, &'a [Stmt<'a>]),
    /// A label of a switch, with no value for `default`. Labels are statements of their own.
    Case(Option<&'a Expr<'a>>),
    Label(&'a str),
    Goto(&'a str),
    Break,
    Continue,
    Return(Option<&'a Expr<'a>>),
}

//! The type checker, which emits IR as it goes.
//!
//! Nothing is looked at until a kernel needs it. A template is its syntax read again in a scope that
//! binds its parameters. An operand that is not evaluated is translated into a scratch function, and a
//! constant expression is such a function run on an interpreter, so C++'s rules are written only once.

mod aggregates;
mod apply_conversions;
mod arithmetic;
mod bodies;
mod builtins;
mod calls;
mod casts;
mod classes;
mod conditionals;
mod constraints;
mod construct;
mod declare;
mod deduce;
mod definitions;
mod describe;
mod export;
mod expressions;
mod frame;
mod guides;
mod interpret;
mod jumps;
mod lambdas;
mod layout;
mod locals;
mod member_pointers;
mod memory;
mod names;
mod operators;
mod overloads;
mod rank_conversions;
mod recover;
mod resolve;
mod routines;
mod scopes;
mod shared_memory;
mod statements;
mod statics;
mod templates;
mod types;
mod virtuals;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use self::classes::Class;
use self::declare::Enum;
use self::definitions::Definitions;
use self::frame::Frame;
use self::routines::{Overload, Routine, Source};
use self::scopes::Scopes;
use self::statics::Static;
use self::templates::{Arg, Template};
use self::types::{Ty, Types};
use crate::ir::{FunctionId, Global, GlobalId, List, ids};
use crate::syntax::ast::At;
use crate::syntax::{Failure, Outcome, Parser};
use crate::token::Files;
use crate::{Target, limits};

ids! {
    ScopeId;
    ClassId;
    EnumId;
    TemplateId;
    OverloadId;
    StaticId;
}

pub(crate) struct Sema<'a> {
    pub parser: Parser<'a>,
    arena: &'a Bump,
    files: &'a Files<'a>,
    target: Target,

    types: Types<'a>,
    scopes: Scopes<'a>,
    classes: List<ClassId, Class<'a>>,
    enums: List<EnumId, Enum<'a>>,
    templates: List<TemplateId, Template<'a>>,
    overloads: List<OverloadId, Overload<'a>>,
    routines: List<FunctionId, Routine<'a>>,
    statics: List<StaticId, Static<'a>>,
    globals: List<GlobalId, Global>,

    /// Definitions that stand apart from their declarations, by simple name.
    definitions: FxHashMap<&'a str, Definitions<'a>>,
    instances: FxHashMap<(TemplateId, &'a [Arg<'a>]), scopes::Entity<'a>>,
    routine_ids: FxHashMap<Source<'a>, FunctionId>,
    /// What the alias that is declared at a token means in a scope.
    aliases: FxHashMap<(At, ScopeId), Ty>,
    strings: FxHashMap<&'a [u8], GlobalId>,
    /// The static shared variables that the user declares.
    shared_variables: Vec<GlobalId>,
    dynamic_shared: Option<GlobalId>,
    barrier_words: Option<GlobalId>,
    /// The guides that each class template's constructors stand for.
    guides: FxHashMap<TemplateId, Vec<OverloadId>>,
    /// What objects with virtual functions may be. The first has the number 1.
    tables: Vec<virtuals::Table>,
    /// The functions that a function pointer may hold.
    address_taken: Vec<FunctionId>,

    frame: Frame<'a>,
    frames_made: u32,
    /// The last token of the user's own that was come to, which is where errors are shown.
    blamed: At,
    /// The function whose body is being translated. `frame` may be a scratch one inside it.
    translating: Option<FunctionId>,
    /// The errors that translation has gone on after.
    errors: Vec<Failure>,
    /// Whether an error has left a class undefined, after which any other might only follow from that.
    has_half_made_class: bool,
    depth: usize,
    steps: usize,
}

impl<'a> Sema<'a> {
    pub fn new(arena: &'a Bump, files: &'a Files<'a>, target: Target) -> Self {
        Self {
            parser: Parser::new(arena),
            arena,
            files,
            target,
            types: Types::default(),
            scopes: Scopes::default(),
            classes: List::default(),
            enums: List::default(),
            templates: List::default(),
            overloads: List::default(),
            routines: List::default(),
            statics: List::default(),
            globals: List::default(),
            definitions: FxHashMap::default(),
            instances: FxHashMap::default(),
            routine_ids: FxHashMap::default(),
            aliases: FxHashMap::default(),
            strings: FxHashMap::default(),
            shared_variables: Vec::new(),
            dynamic_shared: None,
            barrier_words: None,
            guides: FxHashMap::default(),
            tables: Vec::new(),
            address_taken: Vec::new(),
            frame: Frame::default(),
            frames_made: 0,
            blamed: 0,
            translating: None,
            errors: Vec::new(),
            has_half_made_class: false,
            depth: 0,
            steps: 0,
        }
    }

    fn is_library(&self, at: At) -> bool {
        self.files.get(self.parser.lexemes[at as usize].place).is_library
    }

    fn failure(&self, message: impl Into<String>) -> Box<Failure> {
        Failure::new(self.blamed, message)
    }

    fn fail<T>(&self, message: impl Into<String>) -> Outcome<T> {
        Err(self.failure(message))
    }

    /// Counts work, so that no source keeps the compiler busy for long.
    fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps += steps;
        match self.steps > limits::TRANSLATION_STEPS {
            true => Err(Failure::limit(self.blamed, "templates and constants take steps", limits::TRANSLATION_STEPS)),
            false => Ok(()),
        }
    }

    /// Every cycle of calls in the checker passes through here.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.spend(1)?;
        if self.depth == limits::RECURSION {
            return Err(Failure::limit(self.blamed, "templates, calls or expressions are nested", limits::RECURSION));
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }

    /// Does work for the token `at`, whose line its operations and errors take.
    fn located<T>(&mut self, at: At, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let outer = (self.blamed, self.frame.code.place);
        self.frame.code.place = self.parser.lexemes[at as usize].place;
        if !self.is_library(at) {
            self.blamed = at;
        }
        let outcome = self.nested(work);
        (self.blamed, self.frame.code.place) = outer;
        outcome
    }

    fn keep<T: Copy>(&self, item: T) -> &'a T {
        self.arena.alloc(item)
    }

    fn keep_all<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }
}

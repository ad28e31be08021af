//! The intermediate representation: what one CUDA thread does, in scalars and structured control flow.
//!
//! - A [`Value`] is computed once, by the [`Statement::Eval`] that names it, and is visible in the
//!   rest of that block, nested blocks included. Statements run in order, and carry every effect.
//! - A [`Variable`] is a mutable scalar with no address. It carries a result out of a block or round
//!   a loop. Until it is set it holds some value, and reading that is harmless.
//! - Everything with an address is an [`Object`], a run of bytes. Structs, arrays and narrow integers
//!   exist only there.
//! - The only jump is [`Statement::Exit`], to the end of an enclosing scope. `break`, `continue`,
//!   `return` and `switch` are all made of it.
//! - No pure operation traps or is undefined; [`fold`] is their definition.

mod arena;
mod build;
mod fold;
mod loops;
mod names;
mod op;
mod print;
mod validate;

use gpu_source::{Diagnostic, Error};
use serde::{Deserialize, Serialize};

pub(crate) use self::arena::ids;
pub use self::arena::{Id, List};
pub use self::build::Builder;
pub use self::fold::fold;
pub use self::loops::{Copier, CountedLoop};
pub use self::op::{Access, Atomic, Binary, Compare, Op, Position, Type, Unary};
pub use self::validate::validate;
use crate::Place;

ids! {
    /// The result of an operation.
    pub Value;
    /// A mutable scalar of a function.
    pub Variable;
    /// The end of a scope.
    pub Label;
    /// Memory of one thread.
    pub LocalId;
    /// Memory of a block or of the device.
    pub GlobalId;
    /// A function of a module.
    pub FunctionId;
    /// A name from the source.
    pub NameId;
}

/// Kernels that were compiled together, and all that they use.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Module {
    /// The requested kernels, in order.
    pub kernels: Vec<Kernel>,
    /// The kernels' bodies and their callees.
    pub functions: List<FunctionId, Function>,
    /// Variables outside any thread, and string literals.
    pub globals: List<GlobalId, Global>,
    /// The files that places refer to.
    pub files: Vec<SourceFile>,
    /// What the source calls some values.
    pub names: List<NameId, String>,
}

/// A file of the source.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SourceFile {
    /// The name that errors show.
    pub name: String,
    /// Its text, which is left empty for the library's files.
    pub text: String,
}

impl Module {
    /// The name of a place's file, and the number of its line.
    pub fn file_and_line(&self, place: Place) -> (&str, u32) {
        (self.files.get(place.file as usize).map_or("?", |file| &file.name), place.line)
    }

    /// `FILE:LINE`.
    pub fn describe(&self, place: Place) -> String {
        format!("{}:{}", self.files.get(place.file as usize).map_or("?", |file| &file.name), place.line)
    }

    /// A compile error at `place`.
    pub fn error(&self, place: Place, message: impl AsRef<str>) -> Error {
        self.diagnostic(place, format!("error: {}", message.as_ref())).into()
    }

    /// A message at `place`, with that line's text.
    pub fn diagnostic(&self, place: Place, message: String) -> Diagnostic {
        match self.files.get(place.file as usize) {
            Some(file) => crate::token::diagnostic(&file.name, &file.text, place.line, Default::default(), message),
            None => Diagnostic::new("?", place.line, message),
        }
    }
}

/// A `__global__` function.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kernel {
    /// The name it was asked for by.
    pub name: String,
    /// Its body, which has no parameters: it loads them from [`Object::Argument`].
    pub function: FunctionId,
    /// Its parameters.
    pub params: Vec<KernelParam>,
    /// The first argument of `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// If it was split at grid-wide barriers, the parameter that points at its saved state.
    pub phase_state: Option<u32>,
}

/// A parameter of a kernel.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KernelParam {
    /// Its name, which may be empty.
    pub name: String,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
    /// The two words of `reflect.h`: for its type, and for what it points at.
    pub type_codes: [u64; 2],
    /// The offsets of the pointers in it: 0 alone for a pointer, any number for a struct.
    pub pointers: Vec<u32>,
}

/// Memory that outlives a thread.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Global {
    /// Its C++ name. Only those of exported variables are unique.
    pub name: String,
    /// Who shares it.
    pub space: Space,
    /// Its size in bytes; 0 for dynamic shared memory.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
    /// Its first bytes at the start. The rest are zero, but shared memory starts with anything.
    pub initial: Vec<u8>,
    /// The pointers among those bytes.
    pub pointers: Vec<InitialPointer>,
    /// If the host may look it up by name, the word of `reflect.h` for it or its elements.
    pub exported: Option<u64>,
}

/// A pointer in a global's initial value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct InitialPointer {
    /// Where in the global it is stored.
    pub at: u32,
    /// What it points into.
    pub target: GlobalId,
    /// How many bytes into that it points.
    pub offset: i64,
}

/// Who shares a [`Global`], and who may write it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    /// One copy for each block.
    Shared,
    /// The bytes that a launch gives each block. A module has at most one such global.
    DynamicShared,
    /// One copy for the module, which kernels and the host may write.
    Device,
    /// One copy for the module, which only the host writes.
    Constant,
    /// Never written, so it always holds its initial value.
    Immutable,
}

/// Something with an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Object {
    /// The thread's own.
    Local(LocalId),
    /// The block's or the device's.
    Global(GlobalId),
    /// The bytes of the kernel's parameter with this index. A thread that writes them writes a copy
    /// of its own; once a kernel is optimised, none does.
    Argument(u32),
}

/// Memory of one thread, which starts with anything.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Local {
    /// Its C++ name, which may be empty and need not be unique.
    pub name: String,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
    /// What it is for.
    pub role: Role,
}

/// What a [`Local`] is for. Only the optimiser tells them apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It belongs to one call of its function.
    Plain,
    /// An array with a frame for each call of a recursive function. All calls share it.
    Frames,
    /// The number of such frames that are in use, which all calls share too.
    FrameCount,
}

/// A function.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Function {
    /// Its C++ name.
    pub name: String,
    /// Where it is defined.
    pub place: Place,
    /// Whether the library defines it, so that its places mean nothing to the user.
    pub is_library: bool,
    /// The types of its [`Op::Param`] values.
    pub params: Vec<Type>,
    /// Holds what it returns when the body ends.
    pub result: Option<Variable>,
    /// Its operations. Only those that a statement names are part of it.
    pub values: List<Value, Instruction>,
    /// The type of each variable.
    pub variables: List<Variable, Type>,
    /// Its memory.
    pub locals: List<LocalId, Local>,
    /// The number of labels. Each belongs to at most one scope.
    pub labels: u32,
    /// What it does.
    pub body: Block,
}

impl Function {
    /// The operation that computes `value`.
    pub fn op(&self, value: Value) -> &Op {
        &self.values[value].op
    }

    /// The type of `value`.
    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// The bits of `value`, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self.op(value) { Some(*bits) } else { None }
    }

    /// What is left of a pointer without its constant offsets, and their sum.
    pub fn split_offset(&self, mut pointer: Value) -> (Value, i64) {
        let mut sum = 0i64;
        while let Op::Offset(base, bytes) = *self.op(pointer) {
            pointer = base;
            sum = sum.wrapping_add(bytes);
        }
        (pointer, sum)
    }

    /// The object and the offset, if a pointer is plainly a fixed place in one.
    pub fn fixed_address(&self, pointer: Value) -> Option<(Object, i64)> {
        let (base, offset) = self.split_offset(pointer);
        if let Op::AddressOf(object) = *self.op(base) { Some((object, offset)) } else { None }
    }
}

/// An operation with its type and its line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// The line that it came from.
    pub place: Place,
    /// The local variable that the source assigns it to. It is only for people who read generated code.
    pub name: Option<NameId>,
}

/// Statements that run in order.
pub type Block = Vec<Statement>;

/// One step of a function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant's text describes its fields")]
pub enum Statement {
    /// Carries out the value's operation.
    Eval(Value),
    /// Assigns to a variable.
    Set(Variable, Value),
    /// Runs `then` if the condition holds, and else `otherwise`.
    If { condition: Value, then: Block, otherwise: Block },
    /// Repeats `body` until an exit leaves it. `unroll` is what a pragma asked for.
    Loop { body: Block, unroll: Unroll },
    /// Runs `body`, which an exit to `label` cuts short.
    Scope { label: Label, body: Block },
    /// Goes on after the enclosing scope with this label. Whatever follows it in its block never runs.
    Exit(Label),
}

impl Statement {
    /// The blocks directly inside it.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Loop { body, .. } | Self::Scope { body, .. } => [Some(body), None],
            Self::Eval(_) | Self::Set(..) | Self::Exit(_) => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The same, to be changed.
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Loop { body, .. } | Self::Scope { body, .. } => [Some(body), None],
            Self::Eval(_) | Self::Set(..) | Self::Exit(_) => [None, None],
        };
        blocks.into_iter().flatten()
    }
}

/// What `#pragma unroll` said of a loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub enum Unroll {
    /// Nothing.
    #[default]
    Auto,
    /// That it should be unrolled.
    Wanted,
    /// `#pragma unroll 1`.
    Never,
}

/// Calls `visit` on each statement of `block`, before those nested in it.
pub fn walk<'b>(block: &'b [Statement], visit: &mut impl FnMut(&'b Statement)) {
    for statement in block {
        visit(statement);
        match statement {
            Statement::If { then, otherwise, .. } => {
                for arm in [then, otherwise] {
                    walk(arm, visit);
                }
            }
            Statement::Loop { body, .. } | Statement::Scope { body, .. } => walk(body, visit),
            Statement::Eval(_) | Statement::Set(..) | Statement::Exit(_) => {}
        }
    }
}

/// Whether the last statement of `block` is an exit.
pub fn ends_in_exit(block: &[Statement]) -> bool {
    matches!(block.last(), Some(Statement::Exit(_)))
}

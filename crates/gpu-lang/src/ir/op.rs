//! Types and operations.

use serde::{Deserialize, Serialize};

use super::{FunctionId, Object, Value, Variable};

/// The type of a value. Integers have no sign; operations do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say all")]
pub enum Type {
    /// The type of an operation with no result.
    Void,
    Bool,
    I32,
    I64,
    F32,
    F64,
    /// An object or a buffer, and a byte offset from its start. Eight bytes in memory; all zero if null.
    Ptr,
}

impl Type {
    /// The bytes that it takes in memory, where no `Bool` is ever stored.
    pub fn size(self) -> u32 {
        match self {
            Self::Void | Self::Bool => 0,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Ptr => 8,
        }
    }

    /// Whether it is `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The bits that a constant of this type may have set.
    pub fn mask(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::I32 | Self::F32 => u32::MAX.into(),
            Self::I64 | Self::F64 | Self::Ptr => u64::MAX,
        }
    }
}

/// How memory is touched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    /// The size of the value's type, or 1 or 2 for the low bytes of an `I32`, which load zero-extended.
    pub bytes: u8,
    /// What the address is known to be a multiple of: at least `bytes`, and 16 for the `x` of a `float4`.
    pub align: u8,
    /// Whether it is neither dropped, merged nor moved, and runs in warp lockstep.
    pub volatile: bool,
}

impl Access {
    /// A plain, naturally aligned access.
    pub fn plain(bytes: u32) -> Self {
        Self { bytes: bytes as u8, align: bytes as u8, volatile: false }
    }
}

/// One of CUDA's built-in index variables.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names are CUDA's")]
pub enum Position {
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
}

/// An operation on one value. A conversion's target is the type of the result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unary {
    /// Flips every bit of an integer or `Bool`.
    Not,
    /// Negates an integer, or flips a float's sign.
    Neg,
    /// Clears a float's sign.
    Abs,
    /// The square root, as exact as the target's own.
    Sqrt,
    /// One over the square root, within 2 ULP.
    Rsqrt,
    /// Rounds down to a whole float.
    Floor,
    /// Rounds up to a whole float.
    Ceil,
    /// Rounds towards zero to a whole float.
    Trunc,
    /// Rounds to the nearest whole float, ties to even.
    Rint,
    /// A GPU's own `exp2` of an `F32`. This and the next three appear only in code for a GPU.
    NativeExp2,
    /// A GPU's own `log2`.
    NativeLog2,
    /// A GPU's own sine, good only within a half turn of zero.
    NativeSin,
    /// A GPU's own cosine, likewise.
    NativeCos,
    /// The same float, which may not be fused or reassociated with the operations around it.
    Rounded,
    /// The number of set bits of an `I32`.
    CountOnes,
    /// The number of leading zeros of an `I32`; 32 for zero.
    LeadingZeros,
    /// An `I32` with its bits in reverse order.
    ReverseBits,
    /// `Bool` to `I32` or `I64`, or `I32` to `I64`.
    ZeroExtend,
    /// `I32` to `I64`.
    SignExtend,
    /// `I64` to `I32`.
    Truncate,
    /// The same bits: between `I32` and `F32`, `I64` and `F64`, or `I64` and `Ptr`.
    Bitcast,
    /// A signed integer to the nearest float.
    SignedToFloat,
    /// An unsigned integer to the nearest float.
    UnsignedToFloat,
    /// Rounds towards zero and saturates. NaN gives 0 from `F32` to `I32`, and else the top bit alone.
    FloatToSigned,
    /// As `FloatToSigned`, for an unsigned range.
    FloatToUnsigned,
    /// `F32` to `F64`, or `F64` to the nearest `F32`.
    FloatToFloat,
    /// The half in the low bits of an `I32`, whose others are zero, as an `F32`. Exact.
    HalfToFloat,
    /// The bits of the half nearest an `F32`, ties to even, as an `I32`. NaN gives any bits.
    FloatToHalf,
}

/// An operation on two values of the result's type, but that a shift's count is always an `I32`.
///
/// Integers wrap. Dividing one by zero gives some value, and the least one divided by -1 is itself.
/// A count is unsigned, and one of the width or more shifts every bit out, as on an NVIDIA GPU.
/// A float product may be fused with a sum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say all")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Of floats or signed integers.
    Div,
    UnsignedDiv,
    /// Of signed integers.
    Rem,
    UnsignedRem,
    /// The high half of the product of two unsigned `I32`.
    UnsignedMulHigh,
    /// The dot product of the two 16-bit halves of an `I32` and the two low bytes of another, all signed.
    DotPairs,
    /// Of floats or signed integers. NaN loses to a number, and -0 is less than +0.
    Min,
    /// As `Min`.
    Max,
    UnsignedMin,
    UnsignedMax,
    /// This and the next two also take `Bool`.
    And,
    Or,
    Xor,
    ShiftLeft,
    /// Copies the sign bit.
    ShiftRight,
    UnsignedShiftRight,
}

/// A comparison of two values of one type. With a NaN only `NotEqual` holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say all")]
pub enum Compare {
    Equal,
    NotEqual,
    /// Of floats, signed integers, or pointers into one object, even a little outside it.
    Less,
    LessEqual,
    UnsignedLess,
    UnsignedLessEqual,
}

/// What an atomic operation stores, given the old value and its operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say all")]
pub enum Atomic {
    /// Of integers or floats. The rest take only integers.
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    UnsignedMin,
    UnsignedMax,
    Exchange,
}

/// What an instruction does.
///
/// A warp is 32 threads of consecutive rank in their block. A warp operation's `mask` names the lanes
/// that take part, less those that have ended or do not exist.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant's text describes its fields")]
pub enum Op {
    /// These bits, zero-extended.
    Const(u64),
    /// The function's parameter with this index.
    Param(u32),
    /// The `I32` along an axis, 0 to 2.
    Position(Position, u8),
    /// Its operand. Optimisation removes these.
    Copy(Value),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    Compare(Compare, Value, Value),
    /// `a * b + c`, rounded once where the target can and twice elsewhere.
    MulAdd(Value, Value, Value),
    /// The second value if the first holds, and else the third.
    Select(Value, Value, Value),
    /// The start of an object.
    AddressOf(Object),
    /// A pointer moved by a number of bytes.
    Offset(Value, i64),
    /// `base` moved by `index * stride` bytes. The index is an `I64`, or an `I32` that is `signed` or not.
    Element {
        base: Value,
        index: Value,
        stride: i64,
        signed: bool,
    },

    /// What a variable holds now.
    Get(Variable),
    Load {
        address: Value,
        access: Access,
    },
    Store {
        address: Value,
        value: Value,
        access: Access,
    },
    /// Updates 4 or 8 bytes at once, and gives what they held. Atomics order nothing else.
    Atomic {
        op: Atomic,
        address: Value,
        value: Value,
    },
    /// Reads an integer of 2, 4 or 8 `bytes` at once.
    AtomicLoad {
        address: Value,
        bytes: u8,
    },
    /// Stores `value` if the 2, 4 or 8 `bytes` hold `expected`, and gives what they held. Never fails spuriously.
    CompareExchange {
        address: Value,
        expected: Value,
        value: Value,
        bytes: u8,
    },
    /// `__threadfence`: orders this thread's accesses as other blocks see them.
    Fence,

    /// A barrier of the whole grid. [`lower`](crate::lower) splits a kernel at these, so no backend meets one.
    GridBarrier,
    /// `__syncthreads`. Threads that have ended do not count.
    Barrier,
    /// A barrier that gives, as an `I32`, the number of threads whose `Bool` holds.
    BarrierCount(Value),
    /// A barrier among an aligned run of this many threads, which are several whole warps.
    TileBarrier(Value),
    /// `__syncwarp` with this mask.
    WarpBarrier(Value),
    /// The `I32` `value` of the lane numbered `lane`, which is below 32. An absent lane gives anything.
    Shuffle {
        mask: Value,
        value: Value,
        lane: Value,
    },
    /// The lanes whose `Bool` `vote` holds.
    Ballot {
        mask: Value,
        vote: Value,
    },
    /// The lanes whose `I32` `value` equals this lane's.
    Match {
        mask: Value,
        value: Value,
    },
    /// The lanes that run this operation together.
    ActiveMask,
    /// One of a lane's four `F32` sums of `mma.sync.m16n8k16` on halves, which a whole warp does. The operands are that
    /// instruction's: four `I32` of A and two of B, with two halves in each, and the four sums so far.
    MatrixProduct {
        operands: Vec<Value>,
        sum: u8,
    },
    /// A load of four bytes of shared memory, at the same address in every thread, between two
    /// barriers. Only the lowering for WebGPU makes it, since WGSL trusts its result to be uniform.
    UniformLoad(Value),

    /// `printf`: a pointer to the format, then the arguments. Floats are not widened.
    Print(Vec<Value>),
    /// Makes the launch fault with this message, such as a failed assertion's. In an optimised
    /// kernel the thread does nothing after it.
    Fail(String),
    /// A rising `I64` count of ticks.
    Clock,
    /// Refuses the kernel with this message, unless optimisation shows that it never runs.
    Refuse(String),
    /// Refuses the kernel if the pointer, which is to an object with virtual functions, may be into a buffer or an
    /// argument. Optimisation removes these.
    OutsideBuffers(Value),
    /// Optimisation inlines every call.
    Call(FunctionId, Vec<Value>),
}

macro_rules! each_operand {
    ($op:expr, $visit:ident) => {{
        use Op::*;
        match $op {
            Const(_) | Param(_) | Position(..) | AddressOf(_) | Get(_) | Fence | GridBarrier | Barrier | ActiveMask
            | Fail(_) | Clock | Refuse(_) => {}
            Copy(a)
            | Unary(_, a)
            | Offset(a, _)
            | Load { address: a, .. }
            | AtomicLoad { address: a, .. }
            | BarrierCount(a)
            | TileBarrier(a)
            | WarpBarrier(a)
            | OutsideBuffers(a)
            | UniformLoad(a) => $visit(a),
            Binary(_, a, b)
            | Compare(_, a, b)
            | Element { base: a, index: b, .. }
            | Store { address: a, value: b, .. }
            | Atomic { address: a, value: b, .. }
            | Ballot { mask: a, vote: b }
            | Match { mask: a, value: b } => [a, b].into_iter().for_each($visit),
            MulAdd(a, b, c)
            | Select(a, b, c)
            | CompareExchange { address: a, expected: b, value: c, .. }
            | Shuffle { mask: a, value: b, lane: c } => [a, b, c].into_iter().for_each($visit),
            Print(values) | Call(_, values) | MatrixProduct { operands: values, .. } => {
                IntoIterator::into_iter(values).for_each($visit)
            }
        }
    }};
}

impl Op {
    /// Calls `visit` on each operand, in order.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |value: &Value| visit(*value);
        each_operand!(self, visit)
    }

    /// Replaces each operand.
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        each_operand!(self, visit)
    }

    /// Whether its result depends on its operands alone, so that it may run anywhere or not at all.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        matches!(self, Const(_) | Param(_) | Position(..) | Copy(_) | Unary(..) | Binary(..) | Compare(..))
            || matches!(self, MulAdd(..) | Select(..) | AddressOf(_) | Offset(..) | Element { .. })
    }

    /// Whether it has to run even if its result is not used.
    pub fn has_effect(&self) -> bool {
        use Op::*;
        match self {
            Load { access, .. } => access.volatile,
            Get(_) | Shuffle { .. } | Ballot { .. } | Match { .. } | ActiveMask | MatrixProduct { .. } | Clock => false,
            _ => !self.is_pure(),
        }
    }

    /// Whether the lanes of a warp do it together.
    pub fn is_warp_wide(&self) -> bool {
        use Op::*;
        matches!(
            self,
            WarpBarrier(_) | Shuffle { .. } | Ballot { .. } | Match { .. } | ActiveMask | MatrixProduct { .. }
        )
    }

    /// Whether it waits for other warps.
    pub fn is_barrier(&self) -> bool {
        matches!(self, Op::GridBarrier | Op::Barrier | Op::BarrierCount(_) | Op::TileBarrier(_) | Op::UniformLoad(_))
    }

    /// The address that it reads or writes.
    pub fn address(&self) -> Option<Value> {
        use Op::*;
        match *self {
            Load { address, .. } | Store { address, .. } | Atomic { address, .. } | UniformLoad(address) => {
                Some(address)
            }
            AtomicLoad { address, .. } | CompareExchange { address, .. } => Some(address),
            _ => None,
        }
    }
}

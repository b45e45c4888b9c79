//! The operations. Each one's comment gives its arguments and results.

use serde::{Deserialize, Serialize};

use super::{FunctionId, Slot, Type, Variable};

macro_rules! plain {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        $item
    )*};
}

plain! {
pub enum Op {
    /// `() -> T`. Bits above the type's width are zero.
    Const(u64),
    /// `(T) -> T`
    Unary(UnaryOp),
    /// `(T, T) -> T`
    Binary(BinaryOp),
    /// `(a, b, c) -> a * b + c`, rounded once.
    Fma,
    /// `(b32...) -> b32`: gives zero, of the right sign, where the result rounded to 24 bits is
    /// below the smallest normal. [`UnaryOp::FFlush`] would miss those that round up to it.
    Flushing(Flushing),
    /// `(b32...) -> b32`: reaches only a back end that has claimed it. A pass spells out the rest.
    Compound(Compound),
    /// `(T, T) -> b1`
    Compare(Comparison),
    /// `(b1, if_set, if_clear) -> T`
    Select,
    /// `(T) -> U`
    Convert(Conversion),
    /// `() -> T`: a fact about the thread or the launch.
    Special(Special),
    /// `() -> b64`: nanoseconds on a clock that never runs backwards.
    Clock,
    /// `() -> ()`: ends a round of a loop that may be waiting for something in the scope. That must
    /// get to run, and the thread may be stopped if the context has had a fault.
    Yield(Scope),

    /// `(address) -> T...`: consecutive elements, aligned to their total size. Never `b1`.
    Load(Access),
    /// `(address, T...) -> ()`
    Store(Access),
    /// `(address, operands...) -> old value`
    Atomic(AtomicOp, Access),
    /// `() -> ()`: a sequentially consistent fence.
    Fence(Scope),
    /// `(b32 offset) -> b64`: the generic address of a shared, local or parameter offset.
    ToGeneric(Space),

    /// `() -> ()`: waits for every thread of the block that has not exited, and orders memory.
    BlockBarrier,
    /// `(b32 barrier, b32 threads, ...)`. Zero threads stands for the whole block.
    NamedBarrier(BarrierKind),
    /// `(b32 members) -> ()`: waits for the named lanes that have not exited, and orders memory.
    WarpBarrier,
    /// `(b32 members, b32 value, b32 lane) -> b32`: meets the members, and reads `value` in
    /// `lane`, which is below 32. A lane that takes no part gives an unspecified value.
    Shuffle,
    /// `(b32 members, b1) -> b32`: meets the members, and gives a bit for each whose flag is set.
    Ballot,
    /// `() -> b32`: the lanes that run this operation together.
    ActiveMask,

    /// `(arguments...) -> results...`
    Call(FunctionId),
    /// `() -> b32`: the slot's offset in local memory.
    SlotAddress(Slot),
    /// `(b32 bytes) -> b32`: local memory that lasts until the function returns.
    StackAllocate { align: u32 },
    /// `() -> b32`: the top of the stack, for [`Op::StackRestore`].
    StackSave,
    /// `(b32 top) -> ()`: frees what was allocated since the top was saved.
    StackRestore,
    /// `() -> T`. A variable that was never set is zero.
    Get(Variable),
    /// `(T) -> ()`
    Set(Variable),
}

/// Float operations take `b32` or `b64`, round to nearest even and keep subnormals. The payload
/// of a NaN that they compute is unspecified.
pub enum UnaryOp {
    LeadingZeros,
    CountOnes,
    ReverseBits,
    /// Flips the sign bit, of a NaN too.
    FNeg,
    /// Clears the sign bit, of a NaN too.
    FAbs,
    /// On `b32` only: makes a subnormal the zero of its sign, and leaves other bits as they are.
    FFlush,
    FSqrt,
    FFloor,
    FCeil,
    FTrunc,
    FRoundEven,
}

/// Integers wrap. On `b1` only `And`, `Or` and `Xor` exist.
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    MulHighS,
    MulHighU,
    /// Dividing by zero gives all ones, as a quotient and as a remainder.
    DivS,
    DivU,
    RemS,
    RemU,
    MinS,
    MinU,
    MaxS,
    MaxU,
    And,
    Or,
    Xor,
    /// The count is unsigned. From the type's width on, every bit is shifted out.
    Shl,
    ShrS,
    ShrU,
    FAdd(Fusing),
    FSub(Fusing),
    FMul(Fusing),
    FDiv,
    /// A number wins over a NaN, and -0 is below +0.
    FMin,
    FMax,
}

/// Whether a pass may join a product and a sum into an [`Op::Fma`]. Back ends never do.
pub enum Fusing {
    Allowed,
    Never,
}

pub enum Flushing {
    /// `(a, b)`. It may be fused.
    Mul,
    /// `(a, b, c)`
    Fma,
}

/// What some processors do in an instruction or two, and the other operations in a dozen.
pub enum Compound {
    /// `(a, b, c)`
    Fma(Rounding),
    /// The others approximate, within the bounds that PTX gives.
    Exp2,
    /// Gives zero in place of a subnormal.
    Exp2Flushing,
    ReciprocalRoot,
    Root,
    /// `(a, b)`: within two places, and within one if `a` is one.
    Quotient,
}

pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

/// Float comparisons other than `FUnordered` are false for a NaN.
pub enum Comparison {
    Eq,
    Ne,
    LtS,
    LeS,
    LtU,
    LeU,
    FEq,
    FLt,
    FLe,
    FUnordered,
}

pub enum Conversion {
    Truncate,
    ZeroExtend,
    SignExtend,
    /// Between `b32` and either `b64` or `b16`, which is IEEE half precision.
    FloatToFloat,
    /// These four take and give `b32` or `b64`.
    SignedToFloat,
    UnsignedToFloat,
    /// Rounds toward zero and saturates. A NaN gives zero.
    FloatToSigned,
    FloatToUnsigned,
}

/// All are `b32`, except `SegmentBase`.
pub enum Special {
    /// The thread's number in its block, x varying fastest. Each run of 32 is a warp.
    ThreadIndex,
    Thread(Axis),
    BlockSize(Axis),
    BlockIndex(Axis),
    GridSize(Axis),
    DynamicSharedBase,
    DynamicSharedBytes,
    /// The global address of a segment, a multiple of 256.
    SegmentBase(Segment),
}

pub enum Axis {
    X,
    Y,
    Z,
}

/// Global memory that the driver hands to a kernel beside its parameters.
pub enum Segment {
    /// The module's `.global` variables.
    Global,
    /// Its `.const` variables. A constant address is an offset into this segment.
    Const,
    /// Its `.managed` variables, which the host reaches directly.
    Managed,
    /// The context's `printf` buffer and heap.
    Runtime,
}

/// Global and generic addresses are `b64`. The others are `b32` offsets.
pub enum Space {
    Global,
    Shared,
    Local,
    /// The kernel's parameters, which are only read.
    Param,
    /// A global address, unless it lies in another space's [`Space::window`].
    Generic,
}

pub struct Access {
    pub space: Space,
    pub order: Order,
    pub scope: Scope,
}

pub enum Order {
    /// A load from memory that nothing writes while the kernel runs.
    Invariant,
    /// A load from shared memory that nothing writes between the barriers around it. Only the
    /// passes make one: a program's own load might race.
    Settled,
    /// An ordinary access. If it races, a load gives either value.
    Weak,
    /// Each element is atomic. `.volatile` is this, at system scope.
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
}

pub enum Scope {
    Block,
    Device,
    System,
}

/// On `b32` or `b64`, with one operand unless said.
pub enum AtomicOp {
    Add,
    And,
    Or,
    Xor,
    MinS,
    MinU,
    MaxS,
    MaxU,
    /// `if old >= operand { 0 } else { old + 1 }`
    Increment,
    /// `if old == 0 || old > operand { operand } else { old - 1 }`
    Decrement,
    FAdd,
    /// Takes subnormal inputs and results as zero.
    FAddFlush,
    Exchange,
    /// `(address, expected, new)`
    CompareSwap,
    /// `(address, expected low, expected high, new low, new high) -> (old low, old high)`
    CompareSwap128,
}

pub enum BarrierKind {
    /// Arrives and waits.
    Sync,
    /// Arrives and goes on.
    Arrive,
    /// Also takes a `b1`. Waits, and gives a `b32`: how many of the threads had it set.
    Count,
}
}

impl Op {
    /// Whether the results depend on the arguments and the thread alone, and nothing else happens.
    pub fn is_pure(self) -> bool {
        match self {
            Op::Const(_)
            | Op::Unary(_)
            | Op::Binary(_)
            | Op::Fma
            | Op::Flushing(_)
            | Op::Compound(_)
            | Op::Compare(_)
            | Op::Select
            | Op::Convert(_)
            | Op::Special(_)
            | Op::ToGeneric(_)
            | Op::SlotAddress(_) => true,
            Op::Clock
            | Op::Yield(_)
            | Op::Load(_)
            | Op::Store(_)
            | Op::Atomic(..)
            | Op::Fence(_)
            | Op::BlockBarrier
            | Op::NamedBarrier(_)
            | Op::WarpBarrier
            | Op::Shuffle
            | Op::Ballot
            | Op::ActiveMask
            | Op::Call(_)
            | Op::StackAllocate { .. }
            | Op::StackSave
            | Op::StackRestore
            | Op::Get(_)
            | Op::Set(_) => false,
        }
    }

    /// Whether a [`Kernel`](super::Kernel) may hold the operation. The passes remove the others.
    pub fn reaches_back_ends(self) -> bool {
        match self {
            Op::Load(access) | Op::Store(access) => access.space != Space::Generic,
            Op::Atomic(_, access) => matches!(access.space, Space::Global | Space::Shared),
            Op::Special(special) => {
                !matches!(special, Special::Thread(_) | Special::DynamicSharedBase)
            }
            Op::Const(_)
            | Op::Unary(_)
            | Op::Binary(_)
            | Op::Fma
            | Op::Compound(_)
            | Op::Compare(_)
            | Op::Select
            | Op::Convert(_)
            | Op::Clock
            | Op::Yield(_)
            | Op::Fence(_)
            | Op::BlockBarrier
            | Op::WarpBarrier
            | Op::Shuffle
            | Op::Ballot
            | Op::ActiveMask => true,
            Op::ToGeneric(_)
            | Op::Flushing(_)
            | Op::NamedBarrier(_)
            | Op::Call(_)
            | Op::SlotAddress(_)
            | Op::StackAllocate { .. }
            | Op::StackSave
            | Op::StackRestore
            | Op::Get(_)
            | Op::Set(_) => false,
        }
    }
}

impl Compound {
    /// A minimax fit of 2^x on [0, 1], lowest power first.
    pub const EXP2_FIT: [f64; 7] =
        [1.0, 0.69314706, 0.24022909, 0.055486184, 0.009673775, 0.001248229, 0.00021565972];
}

impl Special {
    pub fn ty(self) -> Type {
        if matches!(self, Special::SegmentBase(_)) { Type::B64 } else { Type::B32 }
    }
}

impl Axis {
    pub const ALL: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
}

impl Segment {
    pub const ALL: [Segment; 4] =
        [Segment::Global, Segment::Const, Segment::Managed, Segment::Runtime];
}

impl Space {
    pub fn address_type(self) -> Type {
        match self {
            Space::Global | Space::Generic => Type::B64,
            Space::Shared | Space::Local | Space::Param => Type::B32,
        }
    }

    /// The generic address of offset zero. A window is 4 GiB long, and no device maps memory there.
    pub fn window(self) -> Option<u64> {
        match self {
            Space::Global | Space::Generic => None,
            Space::Shared => Some(0x4000_0001 << 32),
            Space::Local => Some(0x4000_0002 << 32),
            Space::Param => Some(0x4000_0003 << 32),
        }
    }
}

impl Access {
    /// An ordinary access.
    pub const fn weak(space: Space) -> Access {
        Access { space, order: Order::Weak, scope: Scope::Block }
    }

    /// Whether another thread may write the memory at the same time.
    pub fn is_atomic(self) -> bool {
        !matches!(self.order, Order::Invariant | Order::Settled | Order::Weak)
    }
}

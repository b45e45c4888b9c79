//! What a pass may know of an operation without knowing which it is.

use super::{Access, BinaryOp, Flushing, Op, Order, Space, Special, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties(u16);

macro_rules! properties {
    ($($(#[$doc:meta])* $name:ident $query:ident = $bits:expr;)*) => {
        $(pub const $name: Properties = Properties($bits);)*

        impl Op {$(
            $(#[$doc])*
            #[inline]
            pub fn $query(self) -> bool {
                self.properties().0 & $name.0 == $name.0
            }
        )*}
    };
}

/// It has an effect, and none of the properties.
pub const OPAQUE: Properties = Properties(0);

properties! {
    /// Nothing is lost with it if its results are unused.
    REMOVABLE is_removable = 1;
    /// In one thread, equal arguments always give equal results. So it may be merged with an
    /// earlier one, or computed again.
    INVARIANT is_invariant = 1 << 1 | REMOVABLE.0;
    /// The results depend on the arguments and the thread alone, and nothing else happens. So it
    /// may also be speculated.
    PURE is_pure = 1 << 2 | INVARIANT.0;
    /// It takes as long as many others, so speculating it does not pay.
    SLOW is_slow = 1 << 3;
    READS reads_memory = 1 << 4;
    WRITES writes_memory = 1 << 5;
    /// An atomic access or a fence: through it, threads learn of each other without a barrier.
    COMMUNICATES communicates = 1 << 6;
    /// The results depend on the other lanes that run it at the same time.
    CONVERGENT is_convergent = 1 << 7;
    /// It may wait for the lanes that its first argument names.
    SYNCS_WARP syncs_warp = 1 << 8;
    /// It may wait for other warps of the block, or release them.
    SYNCS_BLOCK syncs_block = 1 << 9;
    /// The passes remove it, so no back end sees it.
    PSEUDO is_pseudo = 1 << 10;
}

impl std::ops::BitOr for Properties {
    type Output = Properties;

    fn bitor(self, other: Properties) -> Properties {
        Properties(self.0 | other.0)
    }
}

impl Properties {
    fn only_if(self, condition: bool) -> Properties {
        if condition { self } else { OPAQUE }
    }
}

impl Access {
    pub(super) fn reading(self) -> Properties {
        let is_invariant = self.order == Order::Invariant || self.space == Space::Param;
        READS
            | INVARIANT.only_if(is_invariant)
            | if self.is_atomic() { COMMUNICATES } else { REMOVABLE }
            | PSEUDO.only_if(self.space == Space::Generic)
    }

    pub(super) fn writing(self) -> Properties {
        WRITES
            | COMMUNICATES.only_if(self.is_atomic())
            | PSEUDO.only_if(self.space == Space::Generic)
    }

    pub(super) fn updating(self) -> Properties {
        let is_shared = matches!(self.space, Space::Global | Space::Shared);
        READS | WRITES | COMMUNICATES | PSEUDO.only_if(!is_shared)
    }
}

impl UnaryOp {
    pub(super) fn cost(self) -> Properties {
        SLOW.only_if(self == UnaryOp::FSqrt)
    }
}

impl BinaryOp {
    pub(super) fn cost(self) -> Properties {
        use BinaryOp::*;
        SLOW.only_if(matches!(self, DivS | DivU | RemS | RemU | FDiv))
    }
}

impl Flushing {
    pub(super) fn cost(self) -> Properties {
        SLOW.only_if(self == Flushing::Div)
    }
}

impl Special {
    pub(super) fn stage(self) -> Properties {
        PSEUDO.only_if(matches!(self, Special::Thread(_) | Special::DynamicSharedBase))
    }
}

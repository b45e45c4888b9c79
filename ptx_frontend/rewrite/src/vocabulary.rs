//! The modifiers whose meaning the hand-written expansions and the removals take into account.
//!
//! An expansion that met a modifier from newer PTX would silently lose what it asks for. Such an
//! instruction is refused until its modifier is added here.

use std::sync::LazyLock;

use ptx_frontend::syntax::Instruction;
use rustc_hash::FxHashSet;

const KNOWN: [&str; 7] = [
    // Types.
    "pred b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f32x2 f64 v2 v4 v8",
    // Arithmetic.
    "rn rz rm rp ftz noftz",
    // Reductions, atomics and warps.
    "add inc dec min max and or xor cas exch sync aligned all any uni ballot up down bfly idx",
    // Spaces and ordering.
    "global local const param shared shared::cta shared::cluster weak volatile relaxed acquire \
     release acq_rel sc cta cluster gpu sys proxy alias async::generic sync_restrict::shared::cta \
     sync_restrict::shared::cluster sync_restrict::shared::cluster::read",
    // Caches.
    "nc ca cg cs lu cv wb wt L1 L2 L1::32B L2::64B L2::128B L2::256B L2::cache_hint L2::evict_normal \
     L2::evict_first L2::evict_last L2::evict_unchanged L1::evict_normal L1::evict_first \
     L1::evict_last L1::evict_unchanged L1::no_allocate valid_addr tensormap",
    // Copies.
    "async bulk bulk_group commit_group wait_group wait_all read cp_mask ignore_oob prefetch tensor \
     tile im2col 1d 2d 3d 4d 5d mbarrier::complete_tx::bytes",
    // Barriers and launches.
    "mbarrier arrive noinc test_wait try_wait \
     parity phase_type::primary phase_type::conditional wait launch_dependents \
     try_cancel query_cancel is_canceled get_first_ctaid get_first_ctaid::x get_first_ctaid::y \
     get_first_ctaid::z multicast::cluster::all",
];

pub(super) fn covers(instruction: &Instruction<'_>) -> bool {
    static WORDS: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| KNOWN.iter().flat_map(|words| words.split_whitespace()).collect());
    instruction.modifiers().all(|modifier| WORDS.contains(modifier))
}

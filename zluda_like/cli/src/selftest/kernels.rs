//! The self-test's kernels, each beside the same computation in Rust.

use anyhow::{Result, ensure};

pub const DYNAMIC_SHARED_BYTES: u32 = 1024;
/// The size of each kernel's second parameter, which is more than an Intel GPU takes by value.
pub const TABLE_WORDS: u32 = 1000;

pub fn table(index: u32) -> u32 {
    (index + 1).wrapping_mul(0x9e37_79b9)
}

pub struct Kernel {
    pub name: &'static str,
    pub blocks: u32,
    pub block: [u32; 3],
    /// Why a device may refuse it, and not fail.
    pub if_refused: Option<&'static str>,
    pub declarations: &'static str,
    /// PTX that computes `%r` from `%t`, the thread's number in its block, and `%x`, `table(%t)`.
    /// It is then stored at `%out`.
    pub body: &'static str,
    /// `%r` from `%t`. A thread that exits early leaves zero.
    pub expected: fn(u32) -> u32,
}

impl Kernel {
    fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    pub fn bytes(&self) -> usize {
        (4 * self.blocks * self.threads()) as usize
    }

    pub fn ptx(&self) -> String {
        let (Kernel { declarations, body, .. }, threads) = (self, self.threads());
        format!(
            ".version 7.8\n.target sm_70\n.address_size 64\n{declarations}
            .visible .entry check(.param .u64 results, .param .align 4 .b32 table[{TABLE_WORDS}]) {{
                .reg .b32 %r, %t, %x, %a<4>; .reg .b64 %out, %d<4>; .reg .b16 %h; .reg .pred %p;
                mov.u32 %t, %tid.z; mov.u32 %a0, %ntid.y; mov.u32 %a1, %tid.y;
                mad.lo.u32 %t, %t, %a0, %a1; mov.u32 %a0, %ntid.x; mov.u32 %a1, %tid.x;
                mad.lo.u32 %t, %t, %a0, %a1; mad.lo.u32 %x, %t, 0x9e3779b9, 0x9e3779b9;
                mov.u32 %a0, %ctaid.x; mad.lo.u32 %a0, %a0, {threads}, %t;
                ld.param.u64 %out, [results]; mad.wide.u32 %out, %a0, 4, %out;
                {body}
                st.u32 [%out], %r;
            }}"
        )
    }

    pub fn compare(&self, results: &[u32]) -> Result<()> {
        for (index, &got) in (0..).zip(results) {
            let (block, thread) = (index / self.threads(), index % self.threads());
            let wanted = (self.expected)(thread);
            ensure!(
                got == wanted,
                "thread {thread} of block {block} gave {got:#x}, not {wanted:#x}"
            );
        }
        Ok(())
    }
}

pub const TRIVIAL: Kernel = Kernel {
    name: "a launch",
    blocks: 3,
    block: [256, 1, 1],
    if_refused: None,
    declarations: "",
    body: "mov.u32 %r, %x;",
    expected: table,
};

pub const TRAP: Kernel =
    Kernel { body: "setp.eq.u32 %p, %t, 77; @%p trap; bar.sync 0; mov.u32 %r, 0;", ..TRIVIAL };

pub const LARGE_PARAMETERS: Kernel = Kernel {
    name: "large parameters and module variables",
    declarations: ".global .u32 primes[4] = {2, 3, 5, 7}; .const .u64 second = generic(primes) + 4;",
    body: "mov.u64 %d0, table; mad.wide.u32 %d0, %t, 12, %d0; ld.param.u32 %r, [%d0+900];
        ld.const.u64 %d0, [second]; ld.u32 %a0, [%d0+8]; xor.b32 %r, %r, %a0;",
    expected: |t| table(3 * t + 225) ^ 7,
    ..TRIVIAL
};

pub const RECURSION: Kernel = Kernel {
    name: "recursion",
    declarations: ".func (.reg .b32 %sum) triangle(.reg .b32 %n) { .reg .b32 %less; .reg .pred %q;
        mov.u32 %sum, 0; setp.eq.u32 %q, %n, 0; @%q ret;
        sub.u32 %less, %n, 1; call (%sum), triangle, (%less); add.u32 %sum, %sum, %n; ret; }",
    body: "rem.u32 %a0, %t, 11; call (%r), triangle, (%a0);",
    expected: |t| (0..=t % 11).sum(),
    ..TRIVIAL
};

pub const ADD_IN_PLACE: Kernel =
    Kernel { body: "ld.u32 %r, [%out]; add.u32 %r, %r, %x;", ..TRIVIAL };

const NO_HOST_ATOMICS: Option<&str> = Some("the device refuses atomics on the host's memory");

pub const BY_VOLATILE: Kernel = Kernel {
    if_refused: NO_HOST_ATOMICS,
    body: "st.volatile.global.u32 [%out], %x; st.volatile.global.u8 [%out+1], %t;
        ld.volatile.global.u32 %r, [%out];",
    expected: |t| table(t) & !0xff00 | t << 8,
    ..TRIVIAL
};

pub const BY_ATOMICS: Kernel = Kernel {
    if_refused: NO_HOST_ATOMICS,
    body: "red.global.add.u32 [%out], %x; atom.global.exch.b32 %r, [%out], 0;",
    ..TRIVIAL
};

/// It prints no letter.
pub const PRINT: Kernel = Kernel {
    declarations: ".extern .func (.param .b32 count) vprintf(.param .b64 text, .param .b64 values);
        .global .b8 nothing[1] = {0};",
    body: "mov.u32 %r, %x; cvta.global.u64 %d0, nothing;
        { .param .b64 text; .param .b64 values; .param .b32 count;
        st.param.b64 [text], %d0; st.param.b64 [values], 0; call (count), vprintf, (text, values); }",
    ..TRIVIAL
};

/// Counts rounds in 32 lines from byte 2048 on, and after a fence at byte 1024.
pub const PUBLISH: Kernel = Kernel {
    blocks: 1,
    block: [32, 1, 1],
    body: "ld.param.u64 %d0, [results]; mad.wide.u32 %d1, %t, 64, %d0; mov.u32 %r, 0;
        ROUND: add.u32 %r, %r, 1; st.global.u32 [%d1+2048], %r; membar.sys; bar.warp.sync -1;
        setp.eq.u32 %p, %t, 0; @%p st.volatile.global.u32 [%d0+1024], %r;
        setp.lt.u32 %p, %r, 50000; @%p bra ROUND;",
    ..TRIVIAL
};

pub const GRID_BARRIER: Kernel = Kernel {
    declarations: ".global .u32 arrived;",
    body: "mov.u32 %a1, %nctaid.x; setp.ne.u32 %p, %t, 0; @%p bra MEET; red.global.add.u32 [arrived], 1;
        WAIT: ld.acquire.gpu.global.u32 %a0, [arrived]; setp.lt.u32 %p, %a0, %a1; @%p bra WAIT;
        MEET: bar.sync 0; ld.volatile.global.u32 %a0, [arrived]; sub.u32 %a0, %a0, %a1;
        add.u32 %r, %x, %a0;",
    ..TRIVIAL
};

/// It counts for a while. Behind one that watched a clock, work would be held back from the driver.
pub const DELAY: Kernel = Kernel {
    blocks: 1,
    block: [1, 1, 1],
    body: "ld.u32 %r, [%out]; mov.u32 %a0, 0;
        ROUND: mad.lo.u32 %r, %r, %r, %a0; add.u32 %a0, %a0, 1; setp.lt.u32 %p, %a0, 30000000; @%p bra ROUND;",
    ..TRIVIAL
};

/// It only reads, and where no process has memory.
pub const STRAY: Kernel = Kernel {
    blocks: 1,
    block: [1, 1, 1],
    body: "mul.wide.u32 %d0, %t, 4; ld.global.u32 %r, [%d0+4096];",
    ..TRIVIAL
};

const NO_DOUBLES: Option<&str> = Some("the device refuses double precision");

fn folded(number: f64) -> u32 {
    number.to_bits() as u32 ^ (number.to_bits() >> 32) as u32
}

/// A number from 1 to 2 with an arbitrary fraction.
fn fraction(thread: u32) -> f32 {
    f32::from_bits(table(thread) >> 9 | 0x3f80_0000)
}

pub static KERNELS: [Kernel; 13] = [
    TRIVIAL,
    Kernel {
        name: "warps that span the rows of a block",
        block: [5, 7, 3],
        body: "activemask.b32 %a0; shfl.sync.idx.b32 %r, %x, 3, 31, %a0; xor.b32 %r, %r, %a0;",
        expected: |t| table(t / 32 * 32 + 3) ^ if t < 96 { u32::MAX } else { 0x1ff },
        ..TRIVIAL
    },
    Kernel {
        name: "shuffles and votes in divergent code",
        body: "and.b32 %r, %t, 1; setp.eq.u32 %p, %r, 0; @%p bra JOIN;
            shfl.sync.bfly.b32 %r, %x, 6, 31, 0xaaaaaaaa; and.b32 %a0, %t, 2; setp.ne.u32 %p, %a0, 0;
            vote.sync.ballot.b32 %a0, %p, 0xaaaaaaaa; xor.b32 %r, %r, %a0;
            JOIN: shfl.sync.bfly.b32 %r, %r, 1, 31, -1;",
        expected: |t| if t % 2 == 0 { table(t ^ 7) ^ 0x8888_8888 } else { 0 },
        ..TRIVIAL
    },
    Kernel {
        name: "barriers after some threads have exited",
        declarations: ".extern .shared .align 4 .b8 ring[];",
        body: "setp.ge.u32 %p, %t, 70; @%p exit;
            mov.u32 %a0, ring; add.u32 %a1, %t, 33; rem.u32 %a1, %a1, 70; mad.lo.u32 %a1, %a1, 4, %a0;
            mad.lo.u32 %a0, %t, 4, %a0; mov.u32 %r, %x; mov.u32 %a2, 0;
            TURN: st.shared.u32 [%a0], %r; bar.sync 0; ld.shared.u32 %r, [%a1]; bar.sync 0;
            add.u32 %a2, %a2, 1; setp.lt.u32 %p, %a2, 5; @%p bra TURN;",
        expected: |t| if t < 70 { table((t + 5 * 33) % 70) } else { 0 },
        ..TRIVIAL
    },
    Kernel {
        name: "a warp in lockstep through volatile memory",
        declarations: ".shared .align 4 .b8 words[1024];",
        body: "mov.u32 %a0, words; mad.lo.u32 %a0, %t, 4, %a0; xor.b32 %a1, %t, 17; mov.u32 %a2, words;
            mad.lo.u32 %a1, %a1, 4, %a2; st.volatile.shared.u32 [%a0], %x;
            ld.volatile.shared.u32 %r, [%a1];",
        expected: |t| table(t ^ 17),
        ..TRIVIAL
    },
    Kernel {
        name: "exact division, roots and subnormals",
        body: "shr.u32 %a0, %x, 9; or.b32 %a0, %a0, 0x3f800000; div.rn.f32 %a1, 0f40400000, %a0;
            sqrt.rn.f32 %a2, %a0; xor.b32 %r, %a1, %a2;
            mul.rn.f32 %a1, %a1, %a0; sub.rn.f32 %a1, %a1, %a0; add.u32 %r, %r, %a1;
            mul.rn.f32 %a1, %a0, 0f00012345; add.u32 %r, %r, %a1;",
        expected: |t| {
            let x = fraction(t);
            let sums = [3.0 / x * x - x, x * f32::from_bits(0x12345)].map(f32::to_bits);
            sums.into_iter().fold((3.0 / x).to_bits() ^ x.sqrt().to_bits(), u32::wrapping_add)
        },
        ..TRIVIAL
    },
    Kernel {
        name: "half precision, NaNs and limits",
        body: "cvt.rn.f32.u32 %a0, %t; mul.rn.f32 %a1, %a0, 0f33000000; cvt.rn.f16.f32 %h, %a1;
            cvt.u32.u16 %r, %h; or.b32 %a1, %t, 0x7f800100; min.f32 %a1, %a1, %a0; add.u32 %r, %r, %a1;
            cvt.rzi.s32.f32 %a1, %x; xor.b32 %r, %r, %a1; shl.b32 %a1, %x, %t; xor.b32 %r, %r, %a1;",
        expected: |t| {
            let half = (t as f32 / 2.0).round_ties_even() as u32;
            let saturated = f32::from_bits(table(t)) as i32 as u32;
            (half + (t as f32).to_bits()) ^ saturated ^ table(t).unbounded_shl(t)
        },
        ..TRIVIAL
    },
    Kernel {
        name: "double precision",
        if_refused: NO_DOUBLES,
        body: "cvt.rn.f64.u32 %d0, %x; sqrt.rn.f64 %d1, %d0; div.rn.f64 %d2, 0d4008000000000000, %d1;
            fma.rn.f64 %d0, %d2, %d0, %d1; mov.b64 {%a0, %a1}, %d0; xor.b32 %r, %a0, %a1;",
        expected: |t| {
            let x = f64::from(table(t));
            folded((3.0 / x.sqrt()).mul_add(x, x.sqrt()))
        },
        ..TRIVIAL
    },
    Kernel {
        name: "doubles in divergent code and shuffles",
        if_refused: NO_DOUBLES,
        body: "cvt.rn.f64.u32 %d0, %x; and.b32 %a0, %t, 18; setp.eq.u32 %p, %a0, 0; @%p bra JOIN;
            sqrt.rn.f64 %d0, %d0; rcp.rn.f64 %d0, %d0;
            JOIN: mov.b64 {%a0, %a1}, %d0; shfl.sync.bfly.b32 %a0, %a0, 16, 31, -1;
            shfl.sync.bfly.b32 %a1, %a1, 16, 31, -1; mov.b64 %d1, {%a0, %a1};
            div.rn.f64 %d0, %d0, %d1; mov.b64 {%a0, %a1}, %d0; xor.b32 %r, %a0, %a1;",
        expected: |t| {
            let [ours, theirs] = [t, t ^ 16].map(|t| match (t & 18, f64::from(table(t))) {
                (0, x) => x,
                (_, x) => 1.0 / x.sqrt(),
            });
            folded(ours / theirs)
        },
        ..TRIVIAL
    },
    Kernel {
        name: "shuffles of 16 bits",
        body: "shr.u32 %a0, %x, 16; cvt.u16.u32 %h, %a0; mul.lo.u16 %h, %h, 3; cvt.u32.u16 %a0, %h;
            shfl.sync.idx.b32 %a0, %a0, %x, 31, -1; cvt.u16.u32 %h, %a0; add.u16 %h, %h, 1;
            cvt.u32.u16 %r, %h;",
        expected: |t| (3 * (table(t / 32 * 32 + table(t) % 32) >> 16) + 1) & 0xffff,
        ..TRIVIAL
    },
    Kernel {
        name: "atomics",
        declarations: ".global .align 16 .b8 counts[48];",
        body: "mov.u64 %d0, counts; mov.u32 %a0, %ctaid.x; mad.wide.u32 %d0, %a0, 16, %d0;
            red.global.inc.u32 [%d0], 99; red.global.add.f32 [%d0+4], 0f3f800000;
            red.global.add.u64 [%d0+8], 0x80000000; bar.sync 0;
            ld.volatile.global.v2.u32 {%r, %a0}, [%d0]; ld.volatile.global.u32 %a1, [%d0+12];
            mad.lo.u32 %r, %a1, 256, %r; add.u32 %r, %r, %a0;",
        expected: |_| 256 % 100 + 128 * 256 + 256f32.to_bits(),
        ..TRIVIAL
    },
    LARGE_PARAMETERS,
    // It unlocks by an exchange. Before a plain store, NVIDIA's assembler has the warp meet, and hangs.
    Kernel {
        name: "a lock that the lanes of a warp contend for",
        block: [96, 1, 1],
        declarations: ".global .align 8 .b8 guarded[24];",
        body: "mov.u64 %d0, guarded; mov.u32 %a0, %ctaid.x; mad.wide.u32 %d0, %a0, 8, %d0;
            SPIN: atom.acquire.gpu.global.cas.b32 %a0, [%d0], 0, 1; setp.ne.u32 %p, %a0, 0; @%p bra SPIN;
            ld.global.u32 %a0, [%d0+4]; add.u32 %a0, %a0, %t; st.global.u32 [%d0+4], %a0;
            atom.release.gpu.global.exch.b32 %a0, [%d0], 0; bar.sync 0;
            ld.volatile.global.u32 %r, [%d0+4];",
        expected: |_| (0..96).sum(),
        ..TRIVIAL
    },
];

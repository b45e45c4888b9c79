use std::fmt::Write;

use anywarp_interpreter::{Buffer, Launch, run_kernel};
use anywarp_ir::BlockShape;
use ptx_frontend::{check, lower};

const ROUNDS: u32 = 3000;
const ADDRESS: u64 = 1 << 20;

/// Runs unrolled rounds that each mix a word of memory into two sums and overwrite it, and compares
/// with the same in Rust. The sum of round `kept` is needed again at the end. Gives the code's length.
fn length_after_checking(factor: fn(u32) -> u32, kept: u32) -> usize {
    let mut ptx = String::from(
        ".version 8.0\n.target sm_80\n.address_size 64\n.entry test(.param .b64 words) {
        .reg .b64 words_at; .reg .b32 word, a, b, kept;
        ld.param.b64 words_at, [words]; mov.b32 a, 1; mov.b32 b, 2;\n",
    );
    let mut expected: Vec<u32> = (0..=ROUNDS).map(|it| it.wrapping_mul(0x9e37_79b9)).collect();
    let bytes = |words: &[u32]| words.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    let mut memory = Buffer { address: ADDRESS, bytes: bytes(&expected) };
    let (mut a, mut b, mut kept_sum) = (1u32, 2u32, 0);
    for round in 0..ROUNDS {
        let (offset, factor) = (4 * round, factor(round));
        writeln!(
            ptx,
            "ld.global.b32 word, [words_at + {offset}]; mad.lo.u32 a, a, {factor}, word;
            add.u32 a, a, 7; xor.b32 b, b, a; st.global.b32 [words_at + {offset}], b;"
        )
        .unwrap();
        a = a.wrapping_mul(factor).wrapping_add(expected[round as usize]).wrapping_add(7);
        b ^= a;
        expected[round as usize] = b;
        if round == kept {
            ptx += "mov.b32 kept, a;\n";
            kept_sum = a;
        }
    }
    write!(ptx, "xor.b32 a, a, kept; st.global.b32 [words_at + {}], a; }}", 4 * ROUNDS).unwrap();
    expected[ROUNDS as usize] = a ^ kept_sum;

    let units = [&*ptx];
    let program = lower(&units, &check(&units).unwrap(), "test").unwrap();
    let kernel = crate::run(program, BlockShape::Exact([1; 3])).unwrap();
    let launch = Launch {
        grid: [1; 3],
        block: [1; 3],
        dynamic_shared_bytes: 0,
        parameters: &ADDRESS.to_le_bytes(),
        segments: [0; 4],
    };
    run_kernel(&kernel, &launch, &mut memory).unwrap();
    assert!(memory.bytes == bytes(&expected));
    kernel.function.insts().filter(|inst| !inst.args.is_empty()).count()
}

/// A round has five operations, and two offsets.
const UNROLLED: usize = 7 * ROUNDS as usize;

#[test]
fn rounds_that_differ_by_steady_offsets_become_a_loop() {
    assert!(length_after_checking(|round| 3 + 6 * round, 0) < UNROLLED / 4);
}

#[test]
fn a_round_whose_result_is_needed_later_ends_the_loop() {
    assert!(length_after_checking(|round| 3 + 6 * round, ROUNDS * 3 / 5) < UNROLLED / 2);
}

#[test]
fn one_odd_round_stays_outside_the_loop() {
    let factor = |round| if round == ROUNDS * 3 / 5 { 11 } else { 3 };
    assert!(length_after_checking(factor, 0) < UNROLLED / 2);
}

#[test]
fn constants_that_do_not_grow_steadily_stay_unrolled() {
    assert!(length_after_checking(|round| 3 + 6 * round * round, 0) > UNROLLED * 9 / 10);
}

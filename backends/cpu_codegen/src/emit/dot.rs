//! Dot products within each lane's word. x86 multiplies unsigned bytes by signed ones, and signed
//! 16-bit integers by each other. Any other signs are brought to those.

use anywarp_cpu_abi::Target;
use anywarp_ir::Sign::{self, Clear, Signed, Unsigned};
use inkwell::values::InstructionOpcode as Opcode;

use crate::llvm::{Llvm, V};

pub fn of_bytes<'c>(llvm: &Llvm<'c>, signs: [Sign; 2], args: &[V<'c>]) -> V<'c> {
    let compute = if llvm.target.contains(Target::VNNI) { with_vnni } else { without_vnni };
    let products = llvm.by_register(&args[..2], |xy| {
        compute(llvm, [0, 1].map(|side| (llvm.regroup(xy[side], 8), signs[side])))
    });
    // Adding last keeps the products out of the chain that a loop carries.
    llvm.add(args[2], products)
}

pub fn of_half_words<'c>(llvm: &Llvm<'c>, signs: [Sign; 2], args: &[V<'c>]) -> V<'c> {
    let products = llvm.by_register(&args[..2], |xy| {
        let (x, bytes) = (llvm.regroup(xy[0], 16), llvm.regroup(xy[1], 8));
        let count = llvm.length(x).expect("a register");
        let doubled = llvm.pick(bytes, (0..2 * count).map(|at| at / 4 * 4 + at / 2 % 2));
        let y = high_bytes(llvm, llvm.regroup(doubled, 16), signs[1]);
        if signs[0] != Unsigned {
            return of_pairs(llvm, x, y);
        }
        let bias = llvm.constant_like(x, 0x8000);
        let biased = of_pairs(llvm, llvm.binary(Opcode::Xor, x, bias), y);
        llvm.binary(Opcode::Sub, biased, of_pairs(llvm, bias, y))
    });
    llvm.add(args[2], products)
}

/// A register of bytes, and how to read them.
type Factor<'c> = (V<'c>, Sign);

fn with_vnni<'c>(llvm: &Llvm<'c>, factors: [Factor<'c>; 2]) -> V<'c> {
    let mixed = |unsigned, signed| {
        let zero = llvm.constant_like(llvm.regroup(signed, 32), 0);
        llvm.x86(&format!("avx512.vpdpbusd.{}", llvm.register_bits()), &[zero, unsigned, signed])
    };
    // Flipping the top bits adds a bias that changes the one kind into the other.
    let bias = llvm.constant_like(factors[0].0, 0x80);
    let biased = |x| llvm.binary(Opcode::Xor, x, bias);
    let minus = |a, b| llvm.binary(Opcode::Sub, a, b);
    match factors {
        [(x, Signed), (y, Signed)] => minus(mixed(biased(x), y), mixed(bias, y)),
        [(x, Unsigned), (y, Unsigned)] => minus(mixed(y, biased(x)), mixed(y, bias)),
        [(x, Unsigned | Clear), (y, Signed | Clear)] | [(y, _), (x, _)] => mixed(x, y),
    }
}

fn without_vnni<'c>(llvm: &Llvm<'c>, factors: [Factor<'c>; 2]) -> V<'c> {
    // Sums of two products saturate at 16 bits, which unsigned bytes up to 128 never reach.
    let small = |unsigned, signed| {
        let name = for_target(llvm, "avx512.pmaddubs.w.512", "avx2.pmadd.ub.sw");
        let pairs = llvm.x86(name, &[unsigned, signed]);
        of_pairs(llvm, pairs, llvm.constant_like(pairs, 1))
    };
    match factors {
        [(x, Clear), (y, Signed | Clear)] | [(y, Signed), (x, Clear)] => small(x, y),
        [(x, sign), (y, Signed | Clear)] | [(y, Signed | Clear), (x, sign)] => {
            let [low, top] =
                [0x7f, 0x80].map(|bits| small(llvm.with_constant(Opcode::And, x, bits), y));
            llvm.binary(if sign == Signed { Opcode::Sub } else { Opcode::Add }, low, top)
        }
        [(x, Unsigned), (y, Unsigned)] => {
            let words = [x, y].map(|bytes| llvm.regroup(bytes, 16));
            let even = words.map(|words| llvm.with_constant(Opcode::And, words, 0xff));
            let odd = words.map(|words| high_bytes(llvm, words, Unsigned));
            llvm.add(of_pairs(llvm, even[0], even[1]), of_pairs(llvm, odd[0], odd[1]))
        }
    }
}

fn high_bytes<'c>(llvm: &Llvm<'c>, words: V<'c>, sign: Sign) -> V<'c> {
    llvm.with_constant(if sign == Signed { Opcode::AShr } else { Opcode::LShr }, words, 8)
}

/// The sums of neighbouring products of signed 16-bit integers.
fn of_pairs<'c>(llvm: &Llvm<'c>, x: V<'c>, y: V<'c>) -> V<'c> {
    llvm.x86(for_target(llvm, "avx512.pmaddw.d.512", "avx2.pmadd.wd"), &[x, y])
}

fn for_target<'n>(llvm: &Llvm, avx512: &'n str, avx2: &'n str) -> &'n str {
    if llvm.target.contains(Target::AVX512) { avx512 } else { avx2 }
}

//! Dot products within each lane's word. x86 multiplies unsigned bytes by signed ones, and signed
//! 16-bit integers by each other. Any other signs are brought to those.

use anywarp_cpu_abi::Target;
use anywarp_ir::Sign::{self, Clear, Signed, Unsigned};
use anywarp_ir::Value;
use inkwell::values::InstructionOpcode as Opcode;

use super::Emitter;
use crate::llvm::{Llvm, V};

/// Bytes, and how to read them.
type Factor<'c> = (V<'c>, Sign);

/// A sum in progress: `start + added - excess`. Products that follow each other go on with its parts,
/// which saves joining them each time, and keeps them out of the chain that a loop carries. Over a
/// bundle, the last two have an element for each field.
#[derive(Clone, Copy)]
pub struct Sum<'c> {
    start: V<'c>,
    added: V<'c>,
    excess: V<'c>,
}

impl<'c> Sum<'c> {
    /// For factors of the type of `model`.
    pub fn new(start: V<'c>, model: V<'c>) -> Sum<'c> {
        let zero = model.get_type().const_zero();
        Sum { start, added: zero, excess: zero }
    }

    pub fn total(self, llvm: &Llvm<'c>) -> V<'c> {
        let mut parts = llvm.binary(Opcode::Sub, self.added, self.excess);
        while parts.get_type() != self.start.get_type() {
            let neighbours = llvm.deinterleave(parts, 2);
            parts = llvm.add(neighbours[0], neighbours[1]);
        }
        llvm.add(self.start, parts)
    }

    pub fn with_bytes(self, llvm: &Llvm<'c>, factors: [Factor<'c>; 2]) -> Sum<'c> {
        if !llvm.target.contains(Target::VNNI) {
            let products = llvm.by_register(&factors.map(|(bytes, _)| bytes), |xy| {
                without_vnni(llvm, [0, 1].map(|side| (llvm.regroup(xy[side], 8), factors[side].1)))
            });
            return Sum { added: llvm.add(self.added, products), ..self };
        }
        // Flipping the top bits adds a bias that changes the one kind into the other.
        let bias = llvm.constant_like(self.added, 0x8080_8080);
        let biased = |x| llvm.binary(Opcode::Xor, x, bias);
        let (products, excess) = match factors {
            [(x, Signed), (y, Signed)] => ([biased(x), y], Some([bias, y])),
            [(x, Unsigned), (y, Unsigned)] => ([y, biased(x)], Some([y, bias])),
            [(x, Unsigned | Clear), (y, Signed | Clear)] | [(y, _), (x, _)] => ([x, y], None),
        };
        let added = vnni(llvm, self.added, products);
        Sum { added, excess: excess.map_or(self.excess, |it| vnni(llvm, self.excess, it)), ..self }
    }
}

impl<'c> Emitter<'_, 'c> {
    /// Adds the products of vectors of bytes to a value, and gives the total.
    pub(super) fn continue_sum(&mut self, start: Value, factors: [Factor<'c>; 2]) -> V<'c> {
        let (start, model) = (self.vector(start), factors[0].0);
        let earlier = self.sums.get(&start).filter(|sum| sum.added.get_type() == model.get_type());
        let sum = earlier.copied().unwrap_or(Sum::new(start, model)).with_bytes(self.llvm, factors);
        let total = sum.total(self.llvm);
        self.sums.insert(total, sum);
        total
    }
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

fn vnni<'c>(llvm: &Llvm<'c>, sum: V<'c>, [unsigned, signed]: [V<'c>; 2]) -> V<'c> {
    let name = format!("avx512.vpdpbusd.{}", llvm.register_bits());
    llvm.by_register(&[sum, unsigned, signed], |args| {
        llvm.x86(&name, &[args[0], llvm.regroup(args[1], 8), llvm.regroup(args[2], 8)])
    })
}

/// On one register of each factor.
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

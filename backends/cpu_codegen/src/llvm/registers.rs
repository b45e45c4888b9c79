//! Vectors as the processor holds them, for the intrinsics that take exactly one register.

use anywarp_cpu_abi::Target;

use super::{Llvm, V};

impl<'c> Llvm<'c> {
    pub fn register_bits(&self) -> usize {
        if self.target.contains(Target::AVX512) { 512 } else { 256 }
    }

    /// Calls an intrinsic of x86 that has a result.
    pub fn x86(&self, name: &str, args: &[V<'c>]) -> V<'c> {
        self.intrinsic(&format!("llvm.x86.{name}"), &[], args).expect(name)
    }

    /// A register's bits, as integers of another width.
    pub fn regroup(&self, register: V<'c>, bits: u32) -> V<'c> {
        let length = self.register_bits() / bits as usize;
        self.reinterpret(register, self.vector_type(self.int(bits), length))
    }

    /// Cuts integers of one type, scalars or vectors, into whole registers. What `compute` makes of
    /// each is joined into a value of that type.
    pub fn by_register(&self, args: &[V<'c>], compute: impl Fn(&[V<'c>]) -> V<'c>) -> V<'c> {
        let bits = self.bits(args[0]);
        let width = self.register_bits() / bits as usize;
        let on = |part: &dyn Fn(V<'c>) -> V<'c>| {
            self.regroup(compute(&args.iter().map(|&arg| part(arg)).collect::<Vec<_>>()), bits)
        };
        let Some(length) = self.length(args[0]) else {
            return self.extract(on(&|arg| self.splat(arg, width)), self.constant(32, 0));
        };
        let register = |first| on(&|arg| self.pick(arg, first..first + width));
        self.concatenate(&(0..length).step_by(width).map(register).collect::<Vec<_>>())
    }
}

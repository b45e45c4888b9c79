//! Gathers and scatters as calls. Written in place, thousands of them are most of LLVM's work.
//!
//! A warp whose lanes agree on an address makes one access, as on a GPU. In GCC's OpenMP code all
//! lanes do the same work, and must see the same value even while another block changes it.

use inkwell::IntPredicate;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Linkage;
use inkwell::types::{BasicMetadataTypeEnum, BasicType};
use inkwell::values::InstructionOpcode as Opcode;

use super::builder::{T, built};
use super::{Llvm, V};
use crate::shape::LANES;

impl<'c> Llvm<'c> {
    /// Loads from `base + offsets`, in the lanes of the mask. There is at least one.
    pub fn call_gather(&self, element: T<'c>, base: V<'c>, offsets: V<'c>, mask: V<'c>) -> V<'c> {
        let result = self.like(mask, element);
        let name = format!("gather {result} by {}", self.bits(offsets));
        let body = |args: &[V<'c>]| {
            let (base, offsets, bits) = (args[0], args[1], args[2]);
            let (offset, agree) = self.agreement(offsets, self.count_zeros("llvm.cttz", bits));
            let common = self.load(element, self.offset(base, offset).into_pointer_value());
            let others = self.and(self.unpack(bits), self.not(agree));
            let gathered = self.load_masked(element, self.offset(base, offsets), others);
            Some(self.select(agree, self.splat(common, LANES), gathered))
        };
        self.call_routine(&name, &[base, offsets, self.pack(mask)], Some(result), body)
            .expect("a result")
    }

    /// The counterpart of [`Llvm::call_gather`]. The highest lane stores last.
    pub fn call_scatter(&self, values: V<'c>, base: V<'c>, offsets: V<'c>, mask: V<'c>) {
        let name = format!("scatter {} by {}", values.get_type(), self.bits(offsets));
        self.call_routine(&name, &[values, base, offsets, self.pack(mask)], None, |args| {
            let (values, base, offsets, bits) = (args[0], args[1], args[2], args[3]);
            let above = self.count_zeros("llvm.ctlz", bits);
            let last = self.with_constant(Opcode::Xor, above, LANES as i64 - 1);
            let (offset, agree) = self.agreement(offsets, last);
            let (to, others) =
                (self.offset(base, offsets), self.and(self.unpack(bits), self.not(agree)));
            let overloads = [values.get_type(), to.get_type()];
            self.intrinsic("llvm.masked.scatter", &overloads, &[values, to, others]);
            self.store(self.offset(base, offset).into_pointer_value(), self.extract(values, last));
            None
        });
    }

    /// One lane's offset, and the lanes that have the same.
    fn agreement(&self, offsets: V<'c>, lane: V<'c>) -> (V<'c>, V<'c>) {
        let offset = self.extract(offsets, lane);
        (offset, self.compare(IntPredicate::EQ, offsets, self.splat(offset, LANES)))
    }

    fn count_zeros(&self, intrinsic: &str, bits: V<'c>) -> V<'c> {
        self.apply(intrinsic, &[bits, self.constant(1, 1)])
    }

    /// At the first call of a name, `body` writes the function's one block.
    fn call_routine(
        &self,
        name: &str,
        args: &[V<'c>],
        result: Option<T<'c>>,
        body: impl FnOnce(&[V<'c>]) -> Option<V<'c>>,
    ) -> Option<V<'c>> {
        let routine = self.module.get_function(name).unwrap_or_else(|| {
            let takes: Vec<BasicMetadataTypeEnum> =
                args.iter().map(|arg| arg.get_type().into()).collect();
            let ty = match result {
                Some(result) => result.fn_type(&takes, false),
                None => self.context.void_type().fn_type(&takes, false),
            };
            let routine = self.module.add_function(name, ty, Some(Linkage::Internal));
            let nounwind = Attribute::get_named_enum_kind_id("nounwind");
            let nounwind = self.context.create_enum_attribute(nounwind, 0);
            routine.add_attribute(AttributeLoc::Function, nounwind);
            self.at_end_of(self.context.append_basic_block(routine, ""), || {
                built(match body(&routine.get_params()) {
                    Some(value) => self.builder.build_return(Some(&value)),
                    None => self.builder.build_return(None),
                })
            });
            routine
        });
        let args: Vec<_> = args.iter().map(|&arg| arg.into()).collect();
        built(self.builder.build_call(routine, &args, "")).try_as_basic_value().basic()
    }
}

//! Gathers and scatters as calls. Written in place, thousands of them are most of LLVM's work.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Linkage;
use inkwell::types::{BasicMetadataTypeEnum, BasicType};

use super::builder::{T, built};
use super::{Llvm, V};

impl<'c> Llvm<'c> {
    /// Loads from `base + offsets`, in the lanes of the mask.
    pub fn call_gather(&self, element: T<'c>, base: V<'c>, offsets: V<'c>, mask: V<'c>) -> V<'c> {
        let result = self.like(mask, element);
        let name = format!("gather {result} by {}", self.bits(offsets));
        let body = |args: &[V<'c>]| {
            Some(self.load_masked(element, self.offset(args[0], args[1]), self.unpack(args[2])))
        };
        self.call_routine(&name, &[base, offsets, self.pack(mask)], Some(result), body)
            .expect("a result")
    }

    /// The counterpart of [`Llvm::call_gather`]. The highest lane stores last.
    pub fn call_scatter(&self, values: V<'c>, base: V<'c>, offsets: V<'c>, mask: V<'c>) {
        let name = format!("scatter {} by {}", values.get_type(), self.bits(offsets));
        self.call_routine(&name, &[values, base, offsets, self.pack(mask)], None, |args| {
            let (to, mask) = (self.offset(args[1], args[2]), self.unpack(args[3]));
            let overloads = [values.get_type(), to.get_type()];
            self.intrinsic("llvm.masked.scatter", &overloads, &[args[0], to, mask])
        });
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

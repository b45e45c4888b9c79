//! Sums that many threads add to. Their order, and so their rounding, differs from run to run.

use anywarp_ir::{Access, AtomicOp, Op, Order, Scope};

use crate::convert::part_type;
use crate::current::emit;
use crate::{Element, Number, Pointer};

impl Pointer {
    /// To a single or a double.
    pub fn add_atomically(self, number: Number) {
        let element = self.element();
        assert!(matches!(element, Element::F32 | Element::F64), "an atomic sum of {element}");
        let access = Access { order: Order::Relaxed, scope: Scope::Device, ..self.access };
        let args = [self.address.0, number.to(element).real];
        emit(|b| b.value(Op::Atomic(AtomicOp::FAdd, access), &args, part_type(element)));
    }
}

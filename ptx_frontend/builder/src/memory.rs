//! Parameters, arrays and pointers.

use anywarp_ir::{Access, Op, Order, Space, Type, Value};

use crate::convert::part_type;
use crate::current::{emit, with_kernel};
use crate::held::parts;
use crate::{Bool, Element, Held, Int, IntoInt, IntoNumber, Number, either};

/// The most that one access moves, and so the alignment of arrays.
const WIDEST_ACCESS: u32 = 16;

/// The address of an element in global, shared or local memory.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub(crate) address: Int,
    pub(crate) access: Access,
    element: Element,
}

/// One of the 64-bit words that the kernel is launched with. They make up its one parameter.
pub fn parameter(index: u32) -> Int {
    with_kernel(|kernel| kernel.parameter_bytes = kernel.parameter_bytes.max(8 * (index + 1)));
    let offset = Int::new(8 * index);
    Int(emit(|b| b.load(Access::weak(Space::Param), offset.0, Type::B64)))
}

/// A new array that a block shares. It has no first contents.
pub fn shared(element: Element, length: u32) -> Pointer {
    let start = with_kernel(|kernel| take(&mut kernel.shared_bytes, element, length));
    Pointer { address: Int::new(start), access: Access::weak(Space::Shared), element }
}

/// A new array for each thread, for indices that are not known until the kernel runs.
pub fn local(element: Element, length: u32) -> Pointer {
    let start = with_kernel(|kernel| take(&mut kernel.local_bytes, element, length));
    Pointer { address: Int::new(start), access: Access::weak(Space::Local), element }
}

fn take(used: &mut u32, element: Element, length: u32) -> u32 {
    let bytes = (element.bytes() as u32 * length).next_multiple_of(WIDEST_ACCESS);
    std::mem::replace(used, *used + bytes)
}

impl Int {
    /// As an address in global memory.
    pub fn pointer(self, element: Element) -> Pointer {
        Pointer { address: self.wide(), access: Access::weak(Space::Global), element }
    }

    /// As the address of an array of 64-bit integers or addresses, which nothing writes meanwhile:
    /// loads one of them.
    pub fn load_wide(self, index: impl IntoInt) -> Int {
        self.pointer(Element::F64).read_only().at(index).load().bits()
    }
}

impl Pointer {
    pub fn element(self) -> Element {
        self.element
    }

    pub fn address(self) -> Int {
        self.address
    }

    pub fn cast(self, element: Element) -> Pointer {
        Pointer { element, ..self }
    }

    /// Promises that nothing writes there while the kernel runs.
    pub fn read_only(self) -> Pointer {
        Pointer { access: Access { order: Order::Invariant, ..self.access }, ..self }
    }

    /// This many elements further on.
    pub fn at(self, index: impl IntoInt) -> Pointer {
        let index = index.into_int();
        let index = if self.access.space == Space::Global { index.wide() } else { index.narrow() };
        Pointer { address: self.address + index * self.element.bytes(), ..self }
    }

    /// A complex number needs only the alignment of its parts.
    pub fn load(self) -> Number {
        if self.is_loosely_aligned() {
            let parts = self.cast(self.element.real());
            return Number::complex(parts.load(), parts.at(1).load());
        }
        self.load_run(1)[0]
    }

    /// Gives zero, and reads nothing, where the condition does not hold.
    pub fn load_if(self, condition: Bool) -> Number {
        either(condition, || self.load(), || Number::zero(self.element))
    }

    /// Converts the number, as [`Number::to`] does.
    pub fn store(self, number: impl IntoNumber) {
        let number = number.beside(self.element);
        if self.is_loosely_aligned() {
            let parts = self.cast(self.element.real());
            parts.store(number.re());
            return parts.at(1).store(number.im());
        }
        self.store_run(&[number]);
    }

    /// Neighbours that are aligned to their total size: a power of two, and 16 bytes at most.
    pub fn load_run(self, length: usize) -> Vec<Number> {
        let element = self.element;
        let per_number = element.bytes() / element.real().bytes();
        let types = vec![part_type(element); self.checked(length) * per_number];
        let loaded = emit(|b| b.emit(Op::Load(self.access), &[self.address.0], &types));
        let number = |it: &[Value]| Number { element, real: it[0], imaginary: it.get(1).copied() };
        loaded.chunks(per_number).map(number).collect()
    }

    /// Under the conditions of [`Pointer::load_run`].
    pub fn store_run(self, numbers: &[Number]) {
        self.checked(numbers.len());
        let values = numbers.iter().flat_map(|number| parts(number.to(self.element)));
        let args = Vec::from_iter([self.address.0].into_iter().chain(values));
        emit(|b| b.effect(Op::Store(self.access), &args));
    }

    fn is_loosely_aligned(self) -> bool {
        self.element.is_complex() && self.access.space == Space::Global
    }

    fn checked(self, length: usize) -> usize {
        let bytes = length * self.element.bytes();
        assert!(
            bytes.is_power_of_two() && bytes <= WIDEST_ACCESS as usize,
            "a run of {bytes} bytes"
        );
        length
    }
}

impl Held for Pointer {
    fn map_parts(self, replace: &mut dyn FnMut(Value) -> Value) -> Pointer {
        Pointer { address: self.address.map_parts(replace), ..self }
    }

    fn widened_for(self, other: Pointer) -> Pointer {
        assert_eq!((self.access, self.element), (other.access, other.element));
        self
    }
}

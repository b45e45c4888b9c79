//! A panel is a tile's lines of one factor, which are rows of A or columns of B, over one step
//! along k. It lies in shared memory.

use anywarp_base::Element;
use anywarp_builder::{Int, IntoInt, Pointer};

use super::RUN_BYTES;
use crate::operands::Order;

/// How a panel lies in shared memory.
#[derive(Clone, Copy)]
pub struct Layout {
    pub element: Element,
    pub lines: u32,
    pub depth: u32,
    pub order: Order,
    pub rounds_to_tf32: bool,
}

#[derive(Clone, Copy)]
pub struct Panel {
    pub layout: Layout,
    start: Pointer,
}

impl Layout {
    /// The elements of one access.
    pub fn run(&self) -> u32 {
        RUN_BYTES / self.element.bytes() as u32
    }

    pub fn pitch(&self) -> u32 {
        self.order.inner_first(self.lines, self.depth).0 + self.run()
    }

    pub fn bytes(&self) -> u32 {
        self.order.inner_first(self.lines, self.depth).1
            * self.pitch()
            * self.element.bytes() as u32
    }

    pub fn at(self, start: Pointer) -> Panel {
        Panel { layout: self, start: start.cast(self.element) }
    }

    /// The line and the term of the element with this number, counting in an order.
    pub fn place(&self, order: Order, number: Int) -> (Int, Int) {
        let (outer, inner) = number.split(order.inner_first(self.lines, self.depth).0);
        order.inner_first(inner, outer)
    }

    /// Likewise for a run. Where runs are transposed, only two threads in a row take neighbours:
    /// enough to read whole sectors, while more would meet in the banks of shared memory.
    pub fn place_of_run(&self, order: Order, number: Int) -> (Int, Int) {
        if order == self.order {
            return self.place(order, number * self.run());
        }
        let (rest, second) = number.split(2);
        let (pair, outer) = rest.split(order.inner_first(self.lines, self.depth).1);
        order.inner_first((pair * 2 + second) * self.run(), outer)
    }
}

impl Panel {
    pub fn at(&self, line: impl IntoInt, term: impl IntoInt) -> Pointer {
        let (inner, outer) = self.layout.order.inner_first(line.into_int(), term.into_int());
        self.start.at(outer * self.layout.pitch() + inner)
    }

    /// The same, with a constant part that costs no instruction.
    pub fn at_plus(&self, (line, term): (Int, Int), lines: u32, terms: u32) -> Pointer {
        let (inner, outer) = self.layout.order.inner_first(lines, terms);
        self.at(line, term).at(outer * self.layout.pitch() + inner)
    }
}

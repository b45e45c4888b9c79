//! How random integers become the numbers of a distribution.

use std::fmt::{self, Display};

use anywarp_base::{Element, arguments};
use anywarp_builder::{Int, Number, Var, while_loop};

use crate::functions::on_circle;
use crate::unsigned::{as_number, extended, load, shifted_right, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Law {
    Bits,
    Bits64,
    Uniform(Element),
    Normal(Element),
    LogNormal(Element),
    /// Counts, from a table of limits and aliases.
    Histogram,
    /// Counts, from a table of cumulative probabilities.
    Inversion,
    /// Counts, by rounding a single normal number.
    RoundedNormal,
}

arguments! {
    #[derive(Default)]
    pub struct Shape as ShapeInside {
        /// The mean and the deviation in each precision, as some GPUs cannot compute in double.
        singles: [f32; 2],
        doubles: [f64; 2],
        table: u64,
        /// The count that the table's first entry stands for.
        least: u32,
        length: u32,
    }
}

impl Shape {
    pub fn normal(mean: f64, deviation: f64) -> Shape {
        let doubles = [mean, deviation];
        Shape { singles: doubles.map(|it| it as f32), doubles, ..Shape::default() }
    }
}

impl Law {
    /// Those that every generator has.
    pub fn common() -> impl Iterator<Item = Law> {
        let reals = [Law::Uniform, Law::Normal, Law::LogNormal];
        let reals = reals.into_iter().flat_map(|law| [Element::F32, Element::F64].map(law));
        reals.chain([Law::RoundedNormal])
    }

    /// What its results are stored as.
    pub fn element(self) -> Element {
        match self {
            Law::Bits | Law::Histogram | Law::Inversion | Law::RoundedNormal => Element::I32,
            Law::Bits64 => Element::F64,
            Law::Uniform(element) | Law::Normal(element) | Law::LogNormal(element) => element,
        }
    }

    /// The precision of the standard normal numbers that it starts from, if it does.
    pub fn normal_precision(self) -> Option<Element> {
        match self {
            Law::Normal(element) | Law::LogNormal(element) => Some(element),
            Law::RoundedNormal => Some(Element::F32),
            Law::Bits | Law::Bits64 | Law::Uniform(_) | Law::Histogram | Law::Inversion => None,
        }
    }

    /// One result, from a standard normal number or a uniform one.
    pub fn apply(self, shape: ShapeInside, standard: Number) -> Number {
        let is_single = self.element() == Element::F32;
        let [mean, deviation] = if is_single { shape.singles } else { shape.doubles };
        match self {
            Law::Bits | Law::Bits64 | Law::Uniform(_) => standard,
            Law::Normal(_) => standard.mul_add(deviation, mean),
            Law::LogNormal(_) => standard.mul_add(deviation, mean).exp(),
            Law::RoundedNormal => (standard.mul_add(deviation, mean) + 0.5).floor(),
            Law::Histogram => as_number(shape.least + shape.by_aliases(standard)),
            Law::Inversion => as_number(shape.least + shape.by_bisection(standard)),
        }
    }
}

impl Display for Law {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase().replace('(', "_").replace(')', ""))
    }
}

impl ShapeInside {
    fn limit(self, index: Int) -> Number {
        Number::from_bits(Element::F64, self.table.load_wide(index))
    }

    fn by_aliases(self, fraction: Number) -> Int {
        let column = (fraction * self.length.to_number(Element::F64)).floor().to_int();
        let column = column.min(self.length - 1);
        let alias = load(table(self.table), self.length * 2 + column);
        fraction.lt(self.limit(column)).select(column, alias)
    }

    /// The first entry that is not below the fraction, or else the last.
    fn by_bisection(self, fraction: Number) -> Int {
        let (first, span) = (Var::new(Int::new(0)), Var::new(self.length));
        while_loop(
            || span.get().gt(1),
            || {
                let half = span.get() >> 1;
                first.update(|it| self.limit(it + half - 1).lt(fraction).select(it + half, it));
                span.update(|it| it - half);
            },
        );
        first.get()
    }
}

/// In (0, 1], from 32 bits.
pub fn fraction_of_32(bits: Int, element: Element) -> Number {
    let lift = if element == Element::F64 { 1.0 } else { 0.5 };
    scaled(extended(bits), element, 32, lift)
}

/// The middle of the interval that 32 bits stand for.
pub fn middle_of_32(bits: Int, element: Element) -> Number {
    scaled(extended(bits), element, 32, 0.5)
}

/// A double in (0, 1], from the low 53 bits.
pub fn middle_of_53(bits: Int) -> Number {
    scaled(bits, Element::F64, 53, 0.5)
}

/// The middle of the interval that 64 bits stand for, as far as the precision tells.
pub fn middle_of_64(bits: Int, element: Element) -> Number {
    match element {
        Element::F64 => middle_of_53(shifted_right(bits, 11)),
        _ => middle_of_32(bits >> 32, element),
    }
}

fn scaled(integer: Int, element: Element, bits: i32, lift: f64) -> Number {
    let unit = 2f64.powi(-bits);
    integer.to_number(element).mul_add(unit, unit * lift)
}

/// Two standard normal numbers from two uniform ones.
pub fn box_muller([height, turns]: [Number; 2]) -> [Number; 2] {
    let radius = (height.ln() * -2.0).sqrt();
    on_circle(turns).map(|it| it * radius)
}

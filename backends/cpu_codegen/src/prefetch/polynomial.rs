//! Addresses as polynomials, and how fast they move from block to block or round a loop.
//!
//! These only steer prefetches, so they ignore wrapping and guess where they cannot know.

use std::collections::BTreeMap;

use anywarp_analysis::Cfg;
use anywarp_ir::{Axis, BinaryOp, Block, Conversion, Function, Op, Special, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A longer polynomial, or one of a higher degree, stands as an unknown of its own.
const MAX_TERMS: usize = 24;
const MAX_DEGREE: usize = 4;

/// The factor of each product of unknowns. None is zero.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(pub BTreeMap<SmallVec<[Value; MAX_DEGREE]>, i64>);

impl Polynomial {
    fn term(factor: i64, unknowns: &[Value]) -> Polynomial {
        let mut sorted = SmallVec::from(unknowns);
        sorted.sort_unstable();
        Polynomial((factor != 0).then_some((sorted, factor)).into_iter().collect())
    }

    fn plus(mut self, other: &Polynomial, times: i64) -> Polynomial {
        for (unknowns, factor) in &other.0 {
            let sum = self.0.entry(unknowns.clone()).or_default();
            *sum = sum.wrapping_add(factor.wrapping_mul(times));
        }
        self.without_zeros()
    }

    fn without_zeros(mut self) -> Polynomial {
        self.0.retain(|_, factor| *factor != 0);
        self
    }

    fn times(&self, other: &Polynomial) -> Polynomial {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        pairs.fold(Polynomial::default(), |sum, ((a, &x), (b, &y))| {
            sum.plus(&Polynomial::term(x, &[&a[..], b].concat()), y)
        })
    }

    fn is_small(&self) -> bool {
        self.0.len() <= MAX_TERMS && self.0.keys().all(|unknowns| unknowns.len() <= MAX_DEGREE)
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The terms with unknowns, and the number that is left.
    pub fn split(mut self) -> (Polynomial, i64) {
        let number = self.0.remove(&[][..]).unwrap_or(0);
        (self, number)
    }

    pub fn as_number(&self) -> Option<i64> {
        let (rest, number) = self.clone().split();
        rest.is_zero().then_some(number)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    NextBlock(Axis),
    /// Of the loop with this header.
    NextIteration(Block),
}

#[derive(Clone, Copy, Default)]
enum Unknown {
    #[default]
    Still,
    BlockIndex(Axis),
    /// A loop's parameter, with its first value and its next.
    Carried {
        header: Block,
        first: Value,
        next: Value,
    },
    /// It usually moves as the first of these that moves.
    Follows([Value; 2]),
    Quotient(Value, i64),
}

pub struct Polynomials {
    of: SecondaryMap<Value, Polynomial>,
    unknowns: SecondaryMap<Value, Unknown>,
    slopes: FxHashMap<(Value, Direction), Polynomial>,
}

impl Polynomials {
    pub fn new(function: &Function, cfg: &Cfg) -> Polynomials {
        let mut all = Polynomials {
            of: SecondaryMap::new(),
            unknowns: SecondaryMap::new(),
            slopes: FxHashMap::default(),
        };
        for &block in &cfg.order {
            let edges: Vec<_> = cfg.incoming(function, block).collect();
            for (index, &param) in function.blocks[block].params.iter().enumerate() {
                let (Some((_, first)), Some(&(from, last))) = (edges.first(), edges.last()) else {
                    continue;
                };
                let (first, next) = (first.args[index], last.args[index]);
                all.of[param] = match cfg.position(from) < cfg.position(block) {
                    true if edges.len() == 1 => all.of[first].clone(),
                    true => all.unknown(param, Unknown::Follows([first, next])),
                    false => all.unknown(param, Unknown::Carried { header: block, first, next }),
                };
            }
            for inst in &function.blocks[block].insts {
                for &result in &inst.results {
                    all.of[result] =
                        all.computed(inst.op, &inst.args, result, function.types[result]);
                }
            }
        }
        all
    }

    pub fn of(&self, value: Value) -> &Polynomial {
        &self.of[value]
    }

    /// How much the value changes in one step.
    pub fn slope(&mut self, value: Value, direction: Direction) -> Polynomial {
        self.slope_within(value, direction, 32)
    }

    fn slope_within(&mut self, value: Value, direction: Direction, depth: u32) -> Polynomial {
        let mut slope = Polynomial::default();
        for (unknowns, factor) in self.of[value].0.clone() {
            for index in 0..unknowns.len() {
                let mut others = unknowns.clone();
                let own = self.slope_of_unknown(others.remove(index), direction, depth);
                slope = slope.plus(&own.times(&Polynomial::term(1, &others)), factor);
            }
        }
        if slope.is_small() { slope } else { Polynomial::default() }
    }

    fn slope_of_unknown(&mut self, value: Value, direction: Direction, depth: u32) -> Polynomial {
        if let Some(slope) = self.slopes.get(&(value, direction)) {
            return slope.clone();
        }
        let Some(depth) = depth.checked_sub(1) else { return Polynomial::default() };
        let slope = match self.unknowns[value] {
            Unknown::BlockIndex(axis) if direction == Direction::NextBlock(axis) => {
                Polynomial::term(1, &[])
            }
            Unknown::Still | Unknown::BlockIndex(_) => Polynomial::default(),
            Unknown::Carried { header, next, .. }
                if direction == Direction::NextIteration(header) =>
            {
                self.of[next].clone().plus(&self.of[value], -1)
            }
            Unknown::Carried { first, .. } => self.slope_within(first, direction, depth),
            Unknown::Follows(values) => (values.into_iter())
                .map(|value| self.slope_within(value, direction, depth))
                .find(|slope| !slope.is_zero())
                .unwrap_or_default(),
            Unknown::Quotient(dividend, divisor) => {
                let mut slope = self.slope_within(dividend, direction, depth);
                slope.0.values_mut().for_each(|factor| *factor /= divisor);
                slope.without_zeros()
            }
        };
        self.slopes.insert((value, direction), slope.clone());
        slope
    }

    fn unknown(&mut self, value: Value, kind: Unknown) -> Polynomial {
        self.unknowns[value] = kind;
        Polynomial::term(1, &[value])
    }

    fn computed(&mut self, op: Op, args: &[Value], result: Value, ty: Type) -> Polynomial {
        use BinaryOp::*;
        use Conversion::{SignExtend, Truncate, ZeroExtend};
        let of = |index: usize| &self.of[args[index]];
        let exact = match op {
            Op::Const(bits) => Some(Polynomial::term(ty.signed(bits), &[])),
            Op::Convert(SignExtend | ZeroExtend | Truncate) => Some(of(0).clone()),
            // Compilers join the fields of an index with `or`.
            Op::Binary(Add | Or) if ty != Type::B1 => Some(of(0).clone().plus(of(1), 1)),
            Op::Binary(Sub) => Some(of(0).clone().plus(of(1), -1)),
            Op::Binary(Mul) => Some(of(0).times(of(1))),
            Op::Binary(Shl) => (of(1).as_number().filter(|count| (0..32).contains(count)))
                .map(|count| Polynomial::default().plus(of(0), 1 << count)),
            _ => None,
        };
        exact.filter(Polynomial::is_small).unwrap_or_else(|| {
            let last = args.last().and_then(|&arg| self.of[arg].as_number());
            let kind = match (op, args) {
                (Op::Binary(ShrS | ShrU), &[a, _]) if let Some(count @ 0..32) = last => {
                    Unknown::Quotient(a, 1 << count)
                }
                (Op::Binary(DivS | DivU), &[a, _]) if let Some(divisor @ 1..) = last => {
                    Unknown::Quotient(a, divisor)
                }
                (Op::Special(Special::BlockIndex(axis)), _) => Unknown::BlockIndex(axis),
                (Op::Select, &[_, a, b]) | (Op::Binary(MinS | MinU | MaxS | MaxU), &[a, b]) => {
                    Unknown::Follows([a, b])
                }
                (Op::Binary(RemS | RemU | Xor), &[a, _]) => Unknown::Follows([a, a]),
                _ => Unknown::Still,
            };
            self.unknown(result, kind)
        })
    }
}

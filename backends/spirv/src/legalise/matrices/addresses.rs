//! Takes addresses apart, so that what differs between lanes is dealt with outside the loops.

use anywarp_ir::expand::matrix::from_lane;
use anywarp_ir::{BinaryOp, Builder, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::layout::{Table, look_up};
use super::site::{Place, Site};

pub fn total(b: &mut Builder, ty: Type, constant: u64, terms: &[Value]) -> Value {
    let constant = b.constant(ty, constant);
    terms.iter().fold(constant, |sum, &term| b.add(sum, term))
}

/// An address, as the terms that it is the sum of.
#[derive(Default)]
pub struct Sum {
    pub terms: Vec<Value>,
    pub constant: u64,
}

impl Sum {
    pub fn of(site: &Site, value: Value) -> Sum {
        const MAX_TERMS: usize = 16;
        let (mut sum, mut work) = (Sum::default(), vec![value]);
        while let Some(value) = work.pop() {
            let has_room = sum.terms.len() + work.len() < MAX_TERMS;
            match site.definition(value).map(|inst| (inst.op, &inst.args)) {
                Some((Op::Const(bits), _)) => sum.constant = sum.constant.wrapping_add(bits),
                Some((Op::Binary(BinaryOp::Add), args)) if has_room => work.extend(args),
                _ => sum.terms.push(value),
            }
        }
        sum
    }

    pub fn take_shared_terms(sums: &mut [Sum]) -> Vec<Value> {
        let mut shared = sums[0].terms.clone();
        shared.retain(|term| {
            let places = sums.iter().map(|sum| sum.terms.iter().position(|it| it == term));
            let Some(places) = places.collect::<Option<Vec<_>>>() else { return false };
            sums.iter_mut().zip(places).for_each(|(sum, place)| _ = sum.terms.remove(place));
            true
        });
        shared
    }
}

/// Sums that were fetched from other lanes, by their terms and the place of the shuffle.
#[derive(Default)]
pub struct RowAddresses(FxHashMap<(Vec<Value>, Table, Place), Value>);

impl RowAddresses {
    /// The address as the `holders` have it. What all lanes add to it, or swizzle it with, is
    /// applied afterwards. That most often leaves a shuffle that many loads share.
    pub fn fetch(&mut self, site: &mut Site, address: Value, holders: Table, at: Place) -> Value {
        if (0..).zip(holders).all(|(lane, holder)| lane == holder) {
            return address;
        }
        let (Sum { terms, constant }, ty) = (Sum::of(site, address), site.old.types[address]);
        let (mut ready, mut varying) = (Vec::new(), Vec::new());
        for term in terms {
            match site.definition(term).map(|inst| (inst.op, &inst.args)) {
                _ if site.is_uniform(term) => ready.push(term),
                Some((Op::Binary(BinaryOp::Xor), args))
                    if let Some(uniform) = args.iter().position(|&arg| site.is_uniform(arg)) =>
                {
                    let theirs = self.shuffle(site, vec![args[1 - uniform]], holders, at);
                    ready.push(site.build(at, |b| b.xor(theirs, args[uniform])));
                }
                _ => varying.push(term),
            }
        }
        if !varying.is_empty() {
            ready.push(self.shuffle(site, varying, holders, at));
        }
        site.build(at, |b| {
            let sum = total(b, ty, 0, &ready);
            b.add(sum, constant)
        })
    }

    fn shuffle(
        &mut self,
        site: &mut Site,
        mut terms: Vec<Value>,
        holders: Table,
        at: Place,
    ) -> Value {
        terms.sort();
        let place = site.place_to_shuffle(&terms, at.block);
        *self.0.entry((terms, holders, place)).or_insert_with_key(|(terms, ..)| {
            site.build(place, |b| {
                let (own, holder) = (total(b, b.ty(terms[0]), 0, terms), look_up(b, holders));
                from_lane(b, own, holder)
            })
        })
    }
}

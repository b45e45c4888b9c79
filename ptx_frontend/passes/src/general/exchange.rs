//! The part of a machine that completes warp operations. Every lane of the warp runs it together,
//! so one shuffle and one ballot serve all the lanes that wait, wherever they stopped.

use anywarp_ir::edit;
use anywarp_ir::{Builder, Op, Trap, Type, Value};

use super::machine::{Registers, State};
use crate::barriers::{ballot, highest_lane};

/// Makes ready the lanes whose members are all there, and says whether there were any.
pub fn build(builder: &mut Builder, registers: Registers) -> Value {
    let everyone = builder.constant(Type::B32, u64::MAX);
    let (waits, polls) =
        (registers.is(builder, State::AtWarpOperation), registers.is(builder, State::Polling));
    let (waiting, polling) = (ballot(builder, waits), ballot(builder, polls));
    let members = builder.get(registers.request);
    let (unseen, met) = (builder.variable(Type::B32), builder.variable(Type::B32));
    builder.set(unseen, waiting);
    builder.set(met, 0);

    let any_waits = builder.ne(waiting, 0);
    builder.when(any_waits, |builder| {
        // A lane that is done, or at a barrier, cannot come any more and is not waited for.
        let expected = builder.or(waiting, polling);
        builder.repeat_while(|builder| {
            let (rest, met_so_far) = (builder.get(unseen), builder.get(met));
            let leader = highest_lane(builder, rest);
            let mask = builder.value(Op::Shuffle, &[everyone, members, leader], Type::B32);
            let agrees = builder.eq(members, mask);
            let agreeing = ballot(builder, agrees);
            let group = builder.and(agreeing, waiting);
            let (others, named) = (builder.not(group), builder.and(mask, expected));
            let missing = builder.and(named, others);
            let is_complete = builder.eq(missing, 0);
            let with_group = builder.or(met_so_far, group);
            let now_met = builder.select(is_complete, with_group, met_so_far);
            let rest = builder.and(rest, others);
            builder.set(met, now_met);
            builder.set(unseen, rest);
            builder.ne(rest, 0)
        });
        let met = builder.get(met);
        let moving = builder.or(met, polling);
        let can_go_on = builder.ne(moving, 0);
        edit::trap_unless(builder, can_go_on, Trap::Deadlock);
    });

    builder.effect(Op::WarpBarrier, &[everyone]);
    let (met, lane) = (builder.get(met), builder.lane());
    let from_own_bit = builder.shr_u(met, lane);
    let has_met = builder.resize_u(from_own_bit, Type::B1);
    registers.change_if(builder, has_met, State::Ready);

    let (offer, source) = (builder.get(registers.offer), builder.get(registers.source_lane));
    let answer = builder.value(Op::Shuffle, &[everyone, offer, source], Type::B32);
    builder.set(registers.answer, answer);
    let vote = builder.ne(offer, 0);
    let (votes, voters) = (ballot(builder, vote), builder.and(met, members));
    let votes = builder.and(votes, voters);
    builder.set(registers.ballot, votes);
    builder.ne(met, 0)
}

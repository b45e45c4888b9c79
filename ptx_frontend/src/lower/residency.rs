//! `%smid` and `%warpid`, by which programs pick scratch memory that no running block shares.
//!
//! Neither back end has such numbers, so a block that reads them books its own. The context's table
//! has a ticket lock, and then for each multiprocessor a word with a bit for each warp slot. A block
//! takes as large a share of one word as its occupancy gives it, and waits if there is none free.

use super::Placement;
use crate::hidden::Field;
use crate::ir::{
    Access, AtomicOp, Axis, BinaryOp, Builder, Function, Op, Order, Program, Scope, Space, Special,
    Terminator, Type, Value, WARP_SIZE,
};

// What a block keeps in shared memory.
/// Its bits of the word, as a `b64`.
const SLOTS: u32 = 0;
const MULTIPROCESSOR: u32 = 8;
const FIRST_SLOT: u32 = 12;
const EXITED_THREADS: u32 = 16;
pub const SHARED_BYTES: u32 = 20;

const SHARED: Access = Access::weak(Space::Shared);

fn in_table(order: Order) -> Access {
    Access { space: Space::Global, order, scope: Scope::Device }
}

pub fn multiprocessor(b: &mut Builder, placement: &mut Placement) -> Value {
    placement.books_slots = true;
    read(b, placement, MULTIPROCESSOR, Type::B32)
}

pub fn warp_slot(b: &mut Builder, placement: &mut Placement) -> Value {
    placement.books_slots = true;
    let (first, thread) =
        (read(b, placement, FIRST_SLOT, Type::B32), b.special(Special::ThreadIndex));
    let warp = b.shr_u(thread, WARP_SIZE.ilog2());
    b.add(first, warp)
}

/// Makes the program book its slots before all else, and free them when its last thread exits.
pub fn wrap(program: &mut Program, placement: &Placement) {
    for function in program.functions.values_mut() {
        for block in function.blocks.keys() {
            if function.blocks[block].terminator == Terminator::Exit {
                leave(&mut Builder::new(function, block), placement);
            }
        }
    }
    enter(&mut program.functions[program.entry], placement);
}

fn enter(kernel: &mut Function, placement: &Placement) {
    let (entry, rest) = (kernel.entry(), kernel.add_block());
    kernel.blocks[rest] = std::mem::take(&mut kernel.blocks[entry]);
    let b = &mut Builder::new(kernel, entry);
    let thread = b.special(Special::ThreadIndex);
    let is_first = b.eq(thread, 0);
    b.when(is_first, |b| {
        // In order of arrival: later blocks might wait for this one, while they hold every slot.
        let table = placement.hidden(b, Field::RESIDENCY_TABLE);
        let (one, serving) = (b.constant(Type::B32, 1), b.add(table, 4));
        let ticket = b.atomic(AtomicOp::Add, in_table(Order::Relaxed), table, one);
        b.repeat_while(|b| {
            let served = b.load(in_table(Order::Acquire), serving, Type::B32);
            b.ne(served, ticket)
        });
        book(b, placement);
        b.atomic(AtomicOp::Add, in_table(Order::Release), serving, one);
    });
    b.effect(Op::BlockBarrier, &[]);
    b.jump(rest);
}

/// Tries each multiprocessor's first share, then each one's second, and so on round.
fn book(b: &mut Builder, placement: &Placement) {
    let [multiprocessors, slots, shares] =
        [Field::MULTIPROCESSORS, Field::WARP_SLOTS, Field::RESIDENT_BLOCKS]
            .map(|field| placement.hidden(b, field));
    let (width, all_shares) =
        (b.binary(BinaryOp::DivU, slots, shares), b.mul(multiprocessors, shares));
    let (ones, wide_width) = (b.constant(Type::B64, u64::MAX), b.resize_u(width, Type::B64));
    let above = b.shl(ones, wide_width);
    let (first_share, next) = (b.not(above), b.variable(Type::B32));
    b.repeat_while(|b| {
        let number = b.get(next);
        let multiprocessor = b.binary(BinaryOp::RemU, number, multiprocessors);
        let share = b.binary(BinaryOp::DivU, number, multiprocessors);
        let first = b.mul(share, width);
        let (shift, word) = (b.resize_u(first, Type::B64), word(b, placement, multiprocessor));
        let (wanted, taken) =
            (b.shl(first_share, shift), b.load(in_table(Order::Acquire), word, Type::B64));
        let clash = b.and(wanted, taken);
        let is_free = b.eq(clash, 0);
        b.when(is_free, |b| {
            b.atomic(AtomicOp::Or, in_table(Order::Relaxed), word, wanted);
            let none = b.constant(Type::B32, 0);
            for (field, value) in [
                (SLOTS, wanted),
                (MULTIPROCESSOR, multiprocessor),
                (FIRST_SLOT, first),
                (EXITED_THREADS, none),
            ] {
                let address = address(b, placement, field);
                b.store(SHARED, address, value);
            }
        });
        let following = b.add(number, 1);
        let following = b.binary(BinaryOp::RemU, following, all_shares);
        b.set(next, following);
        b.not(is_free)
    });
}

fn leave(b: &mut Builder, placement: &Placement) {
    let counting = Access { order: Order::AcquireRelease, ..SHARED };
    let (counter, one) = (address(b, placement, EXITED_THREADS), b.constant(Type::B32, 1));
    let earlier = b.atomic(AtomicOp::Add, counting, counter, one);
    let [x, y, z] = Axis::ALL.map(|axis| b.special(Special::BlockSize(axis)));
    let area = b.mul(x, y);
    let (threads, exited) = (b.mul(area, z), b.add(earlier, 1));
    let is_last = b.eq(exited, threads);
    b.when(is_last, |b| {
        let multiprocessor = read(b, placement, MULTIPROCESSOR, Type::B32);
        let (word, own) =
            (word(b, placement, multiprocessor), read(b, placement, SLOTS, Type::B64));
        let others = b.not(own);
        b.atomic(AtomicOp::And, in_table(Order::Release), word, others);
    });
}

fn word(b: &mut Builder, placement: &Placement, multiprocessor: Value) -> Value {
    let (table, index) = (placement.hidden(b, Field::RESIDENCY_TABLE), b.add(multiprocessor, 1));
    let offset = b.mul(index, 8);
    let offset = b.resize_u(offset, Type::B64);
    b.add(table, offset)
}

fn address(b: &mut Builder, placement: &Placement, field: u32) -> Value {
    b.constant(Type::B32, (placement.residency().start + field).into())
}

fn read(b: &mut Builder, placement: &Placement, field: u32, ty: Type) -> Value {
    let address = address(b, placement, field);
    b.load(SHARED, address, ty)
}

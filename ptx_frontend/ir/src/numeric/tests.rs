//! What recorded hardware cannot show: the distance of the approximations from the true functions,
//! and the formats that are newer than the hardware.

use std::f64::consts::PI;

use cranelift_entity::SecondaryMap;

use super::{Minifloat, Rounding, approximate};
use crate::eval::evaluate;
use crate::expand;
use crate::{Builder, Function, Terminator, Type, Value};

/// Builds branch-free code of one `b32`, and gives a function that runs it.
fn compile(build: impl FnOnce(&mut Builder, Value) -> Value) -> impl Fn(u32) -> u32 {
    let mut function = Function::new("test", &[Type::B32], &[]);
    let entry = function.entry();
    let input = function.blocks[entry].params[0];
    let output = build(&mut Builder::new(&mut function, entry), input);
    function.blocks[entry].terminator = Terminator::Return(vec![output]);
    expand::run(&mut function, crate::Features::empty());
    let output = function.blocks[entry].terminator.uses().next().unwrap();
    move |bits| {
        let mut values = SecondaryMap::with_capacity(function.types.len());
        values[input] = bits.into();
        for inst in function.insts() {
            let args: Vec<u64> = inst.args.iter().map(|&arg| values[arg]).collect();
            let to = function.types[inst.results[0]];
            let from = inst.args.first().map_or(to, |&arg| function.types[arg]);
            values[inst.results[0]] = evaluate(inst.op, from, to, &args).unwrap();
        }
        values[output] as u32
    }
}

/// Tries numbers spread evenly over the range, and evenly over the floats within it.
#[track_caller]
fn assert_close(
    build: fn(&mut Builder, Value) -> Value,
    truth: fn(f64) -> f64,
    [low, high]: [f64; 2],
    bound: impl Fn(f64) -> f64,
) {
    let run = compile(build);
    let by_value = (0..=4000).map(|step| (low + (high - low) * f64::from(step) / 4000.0) as f32);
    let by_bits = (0..u32::MAX).step_by(1_000_003).map(f32::from_bits);
    for x in by_value.chain(by_bits).filter(|&x| (low..=high).contains(&x.into())) {
        let (found, expected) = (f64::from(f32::from_bits(run(x.to_bits()))), truth(x.into()));
        assert!((found - expected).abs() <= bound(expected), "{x:e}: {found:e}, not {expected:e}");
    }
}

fn last_place(number: f64) -> f64 {
    let number = number.abs() as f32;
    f64::from(number.next_up() - number)
}

#[test]
fn exp2_is_within_two_places() {
    for range in [[-160.0, 127.99], [-1.0, 1.0]] {
        assert_close(approximate::exp2, f64::exp2, range, |y| 2.0 * last_place(y));
    }
}

#[test]
fn log2_is_within_its_bound() {
    for range in [[1e-45, 3e38], [0.25, 4.0]] {
        assert_close(approximate::log2, f64::log2, range, |y| y.abs().max(1.0) * 2f64.powi(-22));
    }
}

#[test]
fn sin_and_cos_are_within_their_bounds() {
    for (end, bound) in [(2.0 * PI, -20.5), (100.0 * PI, -14.7)] {
        assert_close(approximate::sin, f64::sin, [-end, end], |_| f64::exp2(bound));
        assert_close(approximate::cos, f64::cos, [-end, end], |_| f64::exp2(bound));
    }
}

/// Programs take `sqrt(1 - s * s)` and `asin(s)` of these.
#[test]
fn sin_and_cos_never_pass_one() {
    for (build, peak) in
        [(approximate::sin as fn(&mut Builder, _) -> _, PI / 2.0), (approximate::cos, PI)]
    {
        let (run, peak) = (compile(build), (peak as f32).to_bits());
        assert!((peak - 5000..peak + 5000).all(|bits| f32::from_bits(run(bits)).abs() <= 1.0));
    }
}

#[test]
fn tanh_is_within_its_bound() {
    for range in [[-3e38, 3e38], [-10.0, 10.0], [0.0, 0.05]] {
        assert_close(approximate::tanh, f64::tanh, range, |y| y.abs() * 2f64.powi(-11));
    }
}

/// Each format's non-negative numbers, from the OCP Microscaling specification's definition.
fn microscaling_formats() -> [(Minifloat, Vec<f32>); 3] {
    let numbers = |codes: i32, steps: i32, bias: i32| {
        let number = |code: i32| match (code / steps, (code % steps) as f32 / steps as f32) {
            (0, fraction) => fraction * 2f32.powi(1 - bias),
            (exponent, fraction) => (1.0 + fraction) * 2f32.powi(exponent - bias),
        };
        (0..codes).map(number).collect()
    };
    [
        (Minifloat::E2M1, vec![0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0]),
        (Minifloat::E2M3, numbers(32, 8, 1)),
        (Minifloat::E3M2, numbers(32, 4, 3)),
    ]
}

#[test]
fn every_microscaling_code_widens_to_its_number() {
    for (format, numbers) in microscaling_formats() {
        let widen = compile(|b, code| format.widen(b, code));
        let signed = numbers.iter().copied().chain(numbers.iter().map(|number| -number));
        for (code, number) in (0..).zip(signed) {
            assert_eq!(widen(code), number.to_bits(), "{format:?} {code}");
        }
    }
}

#[test]
fn microscaling_formats_round_to_even_and_saturate() {
    for (format, numbers) in microscaling_formats() {
        let round = compile(|b, single| format.round(b, single, Rounding::Nearest));
        let sign = numbers.len() as u32;
        for (code, pair) in (0..).zip(numbers.windows(2)) {
            let tie = pair[0].midpoint(pair[1]);
            let found = [pair[0], tie.next_down(), tie, tie.next_up(), -pair[1]];
            let expected = [code, code, code + code % 2, code + 1, sign + code + 1];
            assert_eq!(found.map(|x| round(x.to_bits())), expected, "{format:?} {tie}");
        }
        let extremes = [1e9, f32::NEG_INFINITY, -f32::NAN].map(|x| round(x.to_bits()));
        assert_eq!(extremes, [sign - 1, 2 * sign - 1, sign - 1], "{format:?}");
    }
}

#[test]
fn microscaling_formats_round_toward_zero_and_saturate() {
    for (format, numbers) in microscaling_formats() {
        let round = compile(|b, single| format.round(b, single, Rounding::Zero));
        let sign = numbers.len() as u32;
        for (code, pair) in (0..).zip(numbers.windows(2)) {
            let found = [pair[0], pair[1].next_down(), pair[1], -pair[1].next_down()];
            let expected = [code, code, code + 1, sign + code];
            assert_eq!(found.map(|x| round(x.to_bits())), expected, "{format:?} {code}");
        }
        let extremes = [1e9, f32::NEG_INFINITY].map(|x| round(x.to_bits()));
        assert_eq!(extremes, [sign - 1, 2 * sign - 1], "{format:?}");
    }
}

//! The functions that normal distributions need, in the precision of their arguments.

use std::f64::consts::FRAC_PI_2;

use anywarp_builder::{Element, Number, either};

/// The coefficients of a numerator and a denominator, the highest first.
type Ratio = [[f64; 8]; 2];

// From Wichura's algorithm AS 241, "The percentage points of the normal distribution" (1988).
#[rustfmt::skip]
const CENTRE: Ratio = [
    [2_509.080_928_730_122_7, 33_430.575_583_588_13, 67_265.770_927_008_7, 45_921.953_931_549_87,
     13_731.693_765_509_46, 1_971.590_950_306_551_3, 133.141_667_891_784_38, 3.387_132_872_796_366_5],
    [5_226.495_278_852_854, 28_729.085_735_721_943, 39_307.895_800_092_71, 21_213.794_301_586_597,
     5_394.196_021_424_751, 687.187_007_492_057_9, 42.313_330_701_600_91, 1.0],
];
#[rustfmt::skip]
const TAIL: Ratio = [
    [0.000_774_545_014_278_341_4, 0.022_723_844_989_269_184, 0.241_780_725_177_450_6, 1.270_458_252_452_368_4,
     3.647_848_324_763_204_5, 5.769_497_221_460_691, 4.630_337_846_156_546, 1.423_437_110_749_683_5],
    [1.050_750_071_644_416_9e-9, 0.000_547_593_808_499_534_5, 0.015_198_666_563_616_457, 0.148_103_976_427_480_08,
     0.689_767_334_985_1, 1.676_384_830_183_803_8, 2.053_191_626_637_759, 1.0],
];
#[rustfmt::skip]
const FAR_TAIL: Ratio = [
    [2.010_334_399_292_288_1e-7, 2.711_555_568_743_487_6e-5, 0.001_242_660_947_388_078_4, 0.026_532_189_526_576_124,
     0.296_560_571_828_504_87, 1.784_826_539_917_291_3, 5.463_784_911_164_114, 6.657_904_643_501_103],
    [2.044_263_103_389_939_7e-15, 1.421_511_758_316_446e-7, 1.846_318_317_510_054_8e-5, 0.000_786_869_131_145_613_3,
     0.014_875_361_290_850_615, 0.136_929_880_922_735_8, 0.599_832_206_555_888, 1.0],
];

/// The highest coefficient comes first.
fn polynomial(x: Number, coefficients: impl IntoIterator<Item = f64>) -> Number {
    let constants = coefficients.into_iter().map(|it| Number::constant(x.element(), it));
    constants.reduce(|sum, next| sum.mul_add(x, next)).expect("there is a coefficient")
}

fn ratio(x: Number, [above, below]: Ratio) -> Number {
    polynomial(x, above) / polynomial(x, below)
}

/// What a standard normal number exceeds with this probability, which is at most a half.
pub fn upper_quantile(probability: Number) -> Number {
    let distance = 0.5 - probability;
    let tails = || {
        let depth = (-probability.ln()).sqrt();
        either(depth.le(5.0), || ratio(depth - 1.6, TAIL), || ratio(depth - 5.0, FAR_TAIL))
    };
    let centre = || distance * ratio((-distance).mul_add(distance, 0.180_625), CENTRE);
    either(distance.le(0.425), centre, tails)
}

/// The sine and cosine of a fraction of a whole turn.
pub fn on_circle(turns: Number) -> [Number; 2] {
    let quarters = (turns * 4.0).round();
    let angle = turns.mul_add(4.0, -quarters) * FRAC_PI_2;
    let terms = if turns.element() == Element::F64 { 9 } else { 5 };
    let series = |lowest: u32| {
        let coefficient = |term: u32| 1.0 / (1..=2 * term + lowest).map(f64::from).product::<f64>();
        polynomial(-angle * angle, (0..terms).rev().map(coefficient))
    };
    let (sine, cosine, quadrant) = (angle * series(1), series(0), quarters.to_int());
    let turned = (quadrant & 1).ne(0).select([cosine, -sine], [sine, cosine]);
    (quadrant & 2).ne(0).select(turned.map(|it| -it), turned)
}

//! Conversions to and from the 16-bit floating-point types, and to TensorFloat-32.

use ptx_frontend::syntax::Operand;

use super::{Site, half, rounded_to_odd};

const ROUNDINGS: [&str; 4] = ["rn", "rz", "rm", "rp"];
const TO_INTEGRAL: [&str; 4] = ["rni", "rzi", "rmi", "rpi"];

/// Takes one feature off a conversion: packing, a clamp, or bf16 at either end.
pub fn sixteen_bit(site: &Site<'_>) -> Option<String> {
    let [to, from] = site.types()[..] else { return None };
    let (result, input) = match site.operands() {
        [result, high, low] => {
            let scalar = site.mnemonic(&[to], to.strip_suffix("x2"));
            return Some(format!(
                "{scalar} #h_high, {high}; {scalar} #h_low, {low}; mov.b32 {result}, {{#h_low, #h_high}};"
            ));
        }
        [result, input] => (result, input),
        _ => return None,
    };
    let without = |modifier| format!("{} #h_value, {input};", site.mnemonic(&[modifier], None));
    let rounding = site.one_of(&ROUNDINGS).unwrap_or("rn");
    let infinity = half::infinity(to);
    Some(if site.has("satfinite") {
        format!(
            "{} and.b16 #h_size, #h_value, 0x7fff;
             setp.eq.u16 #p_infinite, #h_size, {infinity};
             @#p_infinite sub.u16 #h_value, #h_value, 1;
             mov.b16 {result}, #h_value;",
            without("satfinite")
        )
    } else if site.has("relu") {
        format!(
            "{} and.b16 #h_size, #h_value, 0x7fff;
             setp.gt.u16 #p_nan, #h_size, {infinity};
             max.s16 #h_value, #h_value, 0;
             selp.b16 {result}, 0x7fff, #h_value, #p_nan;",
            without("relu")
        )
    } else if from == "bf16" {
        let narrow = match to {
            "f32" if site.has("ftz") => format!("cvt.ftz.f32.f32 {result}, #r_wide;"),
            "f32" => format!("mov.b32 {result}, #r_wide;"),
            "f64" => format!("cvt.f64.f32 {result}, #r_wide;"),
            "f16" => format!("cvt.{rounding}.f16.f32 {result}, #r_wide;"),
            "bf16" => format!(
                "cvt{}.f32.f32 #r_wide, #r_wide; cvt.rn.bf16.f32 {result}, #r_wide;",
                site.only(&TO_INTEGRAL)
            ),
            _ => format!("{} {result}, #r_wide;", site.mnemonic(&["bf16"], Some("f32"))),
        };
        format!(
            "mov.b16 #h_zero, 0; mov.b16 #h_bits, {input}; mov.b32 #r_wide, {{#h_zero, #h_bits}}; {narrow}"
        )
    } else if from == "f32" {
        round_to_bf16(site, rounding, result, input)
    } else {
        let widen = match from {
            "f16" => format!("cvt.f32.f16 #r_odd, {input};"),
            _ => rounded_to_odd(|mode, into| format!("cvt.{mode}.f32.{from} {into}, {input};")),
        };
        format!("{widen} cvt.{rounding}.bf16.f32 {result}, #r_odd;")
    })
}

/// Adds what carries into the upper half exactly when the rounding goes away from zero.
fn round_to_bf16(
    site: &Site<'_>,
    rounding: &str,
    result: &Operand<'_>,
    input: &Operand<'_>,
) -> String {
    let read = if site.has("ftz") { "cvt.ftz.f32.f32" } else { "mov.f32" };
    let bias = match rounding {
        "rn" => "bfe.u32 #r_bias, #r_bits, 16, 1; add.u32 #r_bias, #r_bias, 0x7fff;",
        "rm" => "slct.u32.s32 #r_bias, 0, 0xffff, #r_bits;",
        "rp" => "slct.u32.s32 #r_bias, 0xffff, 0, #r_bits;",
        _ => "mov.u32 #r_bias, 0;",
    };
    format!(
        "{read} #r_bits, {input};
         setp.nan.f32 #p_nan, #r_bits, #r_bits;
         {bias}
         add.u32 #r_bits, #r_bits, #r_bias;
         mov.b32 {{#h_low, #h_high}}, #r_bits;
         selp.b16 {result}, 0x7fff, #h_high, #p_nan;"
    )
}

/// A single whose last 13 bits are rounded away.
pub fn tensor_float(site: &Site<'_>) -> Option<String> {
    let [result, input] = site.operands() else { return None };
    let bias = match site.one_of(&["rn", "rna", "rz"])? {
        "rn" => "bfe.u32 #r_bias, #r_bits, 13, 1; add.u32 #r_bias, #r_bias, 0xfff;",
        "rna" => "mov.u32 #r_bias, 0x1000;",
        _ => "mov.u32 #r_bias, 0;",
    };
    let mut text = format!(
        "mov.f32 #r_bits, {input};
         setp.nan.f32 #p_nan, #r_bits, #r_bits;
         {bias}
         add.u32 #r_bits, #r_bits, #r_bias;
         and.b32 #r_bits, #r_bits, 0xffffe000;"
    );
    if site.has("relu") {
        text += "max.s32 #r_bits, #r_bits, 0;";
    }
    if site.has("satfinite") {
        text += "testp.infinite.f32 #p_over, #r_bits; @#p_over sub.u32 #r_bits, #r_bits, 0x2000;";
    }
    Some(text + &format!("selp.b32 {result}, 0x7fffe000, #r_bits, #p_nan;"))
}

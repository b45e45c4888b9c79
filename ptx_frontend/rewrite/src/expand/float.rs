//! Single-precision arithmetic.

use super::Site;

/// `add.f32.bf16` and its kin. All operands but the last are narrow, and widening them is exact.
pub fn mixed_precision(site: &Site<'_>) -> Option<String> {
    let [result, narrow @ .., last] = site.operands() else { return None };
    let ty = site.one_of(&["f16", "bf16"])?;
    let (mut text, mut wide) = (String::new(), String::new());
    for (index, operand) in narrow.iter().enumerate() {
        text += &format!("cvt.f32.{ty} #r_wide{index}, {operand};");
        wide += &format!("#r_wide{index}, ");
    }
    Some(text + &format!("{} {result}, {wide}{last};", site.mnemonic(&[ty], None)))
}

/// `min` or `max` of three.
pub fn of_three(site: &Site<'_>) -> Option<String> {
    let [result, a, b, c] = site.operands() else { return None };
    let read = if site.has("abs") { "abs.f32" } else { "mov.f32" };
    let of_two = site.mnemonic(&["abs"], None);
    Some(format!(
        "{read} #r_a, {a}; {read} #r_b, {b}; {read} #r_c, {c};
         {of_two} #r_a, #r_a, #r_b;
         {of_two} {result}, #r_a, #r_c;"
    ))
}

/// `min` or `max` with `.xorsign.abs`.
pub fn with_xor_of_signs(site: &Site<'_>) -> Option<String> {
    let [result, a, b] = site.operands() else { return None };
    let plain = site.mnemonic(&["xorsign", "abs"], None);
    Some(format!(
        "mov.f32 #r_a, {a}; mov.f32 #r_b, {b};
         xor.b32 #r_sign, #r_a, #r_b;
         and.b32 #r_sign, #r_sign, 0x80000000;
         abs.f32 #r_a, #r_a; abs.f32 #r_b, #r_b;
         {plain} #r_a, #r_a, #r_b;
         setp.num.f32 #p_number, #r_a, #r_a;
         @#p_number or.b32 #r_a, #r_a, #r_sign;
         mov.f32 {result}, #r_a;"
    ))
}

/// `min` or `max` with `.NaN`.
pub fn keeping_nan(site: &Site<'_>) -> Option<String> {
    let [result, a, b] = site.operands() else { return None };
    let plain = site.mnemonic(&["NaN"], None);
    Some(format!(
        "setp.nan.f32 #p_nan, {a}, {b};
         {plain} #r_plain, {a}, {b};
         selp.f32 {result}, 0f7FFFFFFF, #r_plain, #p_nan;"
    ))
}

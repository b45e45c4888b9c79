//! Arithmetic that an older instruction of the GPU does by itself, where the definition takes a dozen.

use super::Site;

/// An operation on a pair of singles, as one on each.
pub fn by_halves(site: &Site<'_>) -> Option<String> {
    let (result, inputs) = site.operands().split_first()?;
    let scalar = site.mnemonic(&["f32x2"], Some("f32"));
    let mut text = String::new();
    for (index, input) in inputs.iter().enumerate() {
        text += &format!(
            "mov.b64 #d_both, {input}; mov.b64 {{#r_low{index}, #r_high{index}}}, #d_both;"
        );
    }
    for side in ["low", "high"] {
        let inputs: String = (0..inputs.len()).map(|n| format!(", #r_{side}{n}")).collect();
        text += &format!("{scalar} #r_{side}{inputs};");
    }
    Some(text + &format!("mov.b64 {result}, {{#r_low, #r_high}};"))
}

/// A sum, difference or product of bf16, for the GPUs that have only its `fma`.
pub fn as_fma(site: &Site<'_>) -> Option<String> {
    const ONE: u32 = 0x3f80;
    const SIGN: u32 = 0x8000;
    let [result, a, b] = site.operands() else { return None };
    let (ty, register, bits, copies) = match site.has("bf16x2") {
        true => ("bf16x2", "#r_constant", 32, 0x1_0001),
        false => ("bf16", "#h_constant", 16, 1),
    };
    let (constant, operands) = match site.opcode() {
        "add" => (ONE, format!("{a}, {register}, {b}")),
        "sub" => (ONE | SIGN, format!("{b}, {register}, {a}")),
        // Only adding -0 leaves both zeros as they are.
        _ => (SIGN, format!("{a}, {b}, {register}")),
    };
    Some(format!(
        "mov.b{bits} {register}, {}; fma.rn.{ty} {result}, {operands};",
        constant * copies
    ))
}

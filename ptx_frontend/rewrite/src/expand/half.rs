//! Arithmetic and comparisons on f16 and bf16, through `fma` or through single precision.

use ptx_frontend::syntax::Operand;

use super::{Site, rounded_to_odd};

const COMPARISONS: [&str; 17] = [
    "eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan",
    "and", "or", "xor",
];

/// The bits of 1.0.
fn one(ty: &str) -> u32 {
    if ty.starts_with("bf16") { 0x3f80 } else { 0x3c00 }
}

/// The bits of infinity.
pub fn infinity(ty: &str) -> u32 {
    if ty.starts_with("bf16") { 0x7f80 } else { 0x7c00 }
}

pub fn operation(site: &Site<'_>) -> Option<String> {
    let ty = site.types().pop()?;
    // Flushing depends on the narrow type's range, which single precision does not show.
    if site.has("ftz") && ty.starts_with("f16") {
        return None;
    }
    match (site.opcode(), site.operands()) {
        ("add" | "sub" | "mul", [result, a, b]) => Some(as_fma(site, ty, result, a, b)),
        ("set", _) => set(site),
        ("setp", _) if ty.ends_with("x2") => compare_pairs(site, ty),
        _ if ty.ends_with("x2") => site.by_halves(),
        (_, [result, a, b]) if site.has("xorsign") => {
            Some(with_xor_of_signs(site, ty, result, a, b))
        }
        ("neg", [result, a]) => {
            Some(format!("mov.b16 #h_a, {a}; xor.b16 #h_a, #h_a, 0x8000; mov.b16 {result}, #h_a;"))
        }
        ("abs", [result, a]) => {
            Some(format!("mov.b16 #h_a, {a}; and.b16 #h_a, #h_a, 0x7fff; mov.b16 {result}, #h_a;"))
        }
        _ => in_single_precision(site, ty),
    }
}

fn as_fma(
    site: &Site<'_>,
    ty: &str,
    result: &Operand<'_>,
    a: &Operand<'_>,
    b: &Operand<'_>,
) -> String {
    const SIGN: u32 = 0x8000;
    let (register, bits, copies) =
        if ty.ends_with("x2") { ("#r_constant", 32, 0x1_0001) } else { ("#h_constant", 16, 1) };
    let (constant, operands) = match site.opcode() {
        "add" => (one(ty), format!("{a}, {register}, {b}")),
        "sub" => (one(ty) | SIGN, format!("{b}, {register}, {a}")),
        // Only adding -0 leaves both zeros as they are.
        _ => (SIGN, format!("{a}, {b}, {register}")),
    };
    let (constant, sat) = (constant * copies, site.only(&["sat"]));
    format!("mov.b{bits} {register}, {constant}; fma.rn{sat}.{ty} {result}, {operands};")
}

/// The signs are read here, because widening a NaN loses its own.
fn with_xor_of_signs(
    site: &Site<'_>,
    ty: &str,
    result: &Operand<'_>,
    a: &Operand<'_>,
    b: &Operand<'_>,
) -> String {
    let (plain, infinity) = (site.mnemonic(&["xorsign", "abs"], None), infinity(ty));
    format!(
        "mov.b16 #h_a, {a}; mov.b16 #h_b, {b};
         xor.b16 #h_sign, #h_a, #h_b;
         and.b16 #h_sign, #h_sign, 0x8000;
         and.b16 #h_a, #h_a, 0x7fff; and.b16 #h_b, #h_b, 0x7fff;
         {plain} #h_a, #h_a, #h_b;
         setp.le.u16 #p_number, #h_a, {infinity};
         @#p_number or.b16 #h_a, #h_a, #h_sign;
         mov.b16 {result}, #h_a;"
    )
}

fn in_single_precision(site: &Site<'_>, ty: &str) -> Option<String> {
    let (result, inputs) = site.operands().split_first()?;
    let narrow_count = if site.opcode() == "setp" { 2 } else { 3 };
    let (mut widen, mut wide) = (String::new(), String::new());
    for (index, input) in inputs.iter().enumerate() {
        if index < narrow_count {
            widen += &format!("cvt.f32.{ty} #r_wide{index}, {input};");
            wide += &format!(", #r_wide{index}");
        } else {
            wide += &format!(", {input}");
        }
    }
    let single = site.mnemonic(&[ty], Some("f32"));
    let narrow = format!("cvt.rn{}.{ty}.f32 {result}", site.only(&["relu", "sat"]));
    Some(match site.opcode() {
        "setp" => format!("{widen} {single} {result}{wide};"),
        "fma" => {
            let odd = rounded_to_odd(|mode, into| format!("fma.{mode}.f32 {into}{wide};"));
            format!("{widen} {odd} {narrow}, #r_odd;")
        }
        _ => format!("{widen} {single} #r_result{wide}; {narrow}, #r_result;"),
    })
}

fn compare_pairs(site: &Site<'_>, ty: &str) -> Option<String> {
    let [Operand::Pair(results), a, b, rest @ ..] = site.operands() else { return None };
    let scalar = site.mnemonic(&[ty], ty.strip_suffix("x2"));
    let rest: String = rest.iter().map(|operand| format!(", {operand}")).collect();
    let mut text = format!(
        "mov.b32 {{#h_a0, #h_a1}}, {a}; mov.b32 {{#h_b0, #h_b1}}, {b};
         {scalar} #p_holds0, #h_a0, #h_b0{rest};
         {scalar} #p_holds1, #h_a1, #h_b1{rest};"
    );
    for (index, result) in results.iter().enumerate().filter(|(_, it)| **it != Operand::Sink) {
        text += &format!("mov.pred {result}, #p_holds{index};");
    }
    Some(text)
}

/// `set` gives 1.0 in a floating-point type, and all ones in an integer.
fn set(site: &Site<'_>) -> Option<String> {
    let (result, inputs) = site.operands().split_first()?;
    let [to, from] = site.types()[..] else { return None };
    let inputs: String = inputs.iter().map(|input| format!(", {input}")).collect();
    let compare = format!("setp{}{}.{from}", site.only(&COMPARISONS), site.only(&["ftz"]));
    let truth = if to.contains("f16") { one(to) } else { 0xffff };
    Some(if from.ends_with("x2") {
        format!(
            "{compare} #p_low|#p_high{inputs};
             selp.b16 #h_low, {truth}, 0, #p_low;
             selp.b16 #h_high, {truth}, 0, #p_high;
             mov.b32 {result}, {{#h_low, #h_high}};"
        )
    } else if to.ends_with("16") {
        format!("{compare} #p_holds{inputs}; selp.b16 {result}, {truth}, 0, #p_holds;")
    } else {
        format!("{compare} #p_holds{inputs}; selp.b32 {result}, 0xffffffff, 0, #p_holds;")
    })
}

//! Integer and bit operations.

use ptx_frontend::syntax::Operand;

use super::Site;

/// `min` or `max` with `.relu`.
pub fn clamped_at_zero(site: &Site<'_>) -> Option<String> {
    let [result, a, b] = site.operands() else { return None };
    let (plain, ty) = (site.mnemonic(&["relu"], None), site.types().pop()?);
    Some(format!("{plain} {result}, {a}, {b}; max.{ty} {result}, {result}, 0;"))
}

/// `lop3.and` and `lop3.or`.
pub fn logic_with_predicate(site: &Site<'_>) -> Option<String> {
    let [Operand::Pair(results), a, b, c, table, other] = site.operands() else { return None };
    let [value, predicate] = &**results;
    let value = if *value == Operand::Sink { "#r_unused".into() } else { value.to_string() };
    let combine = site.only(&["and", "or"]);
    Some(format!(
        "lop3.b32 {value}, {a}, {b}, {c}, {table}; setp.ne{combine}.b32 {predicate}, {value}, 0, {other};"
    ))
}

/// Puts a count of bits into `register`, clamped or wrapped as the instruction says.
fn bit_count(site: &Site<'_>, register: &str, count: &Operand<'_>) -> String {
    let limit = if site.has("wrap") { ("and.b32", 31) } else { ("min.u32", 32) };
    format!("{} {register}, {count}, {};", limit.0, limit.1)
}

pub fn bit_mask(site: &Site<'_>) -> Option<String> {
    let [result, start, width] = site.operands() else { return None };
    let counts = bit_count(site, "#r_start", start) + &bit_count(site, "#r_width", width);
    Some(format!("{counts} bfi.b32 {result}, 0xffffffff, 0, #r_start, #r_width;"))
}

pub fn extend(site: &Site<'_>) -> Option<String> {
    let [result, value, width] = site.operands() else { return None };
    let (count, ty) = (bit_count(site, "#r_width", width), site.types().pop()?);
    Some(format!("{count} bfe.{ty} {result}, {value}, 0, #r_width;"))
}

pub fn dot_product(site: &Site<'_>) -> Option<String> {
    let [result, a, b, c] = site.operands() else { return None };
    let [a_type, b_type] = site.types()[..] else { return None };
    let (terms, a_bits) = if site.opcode() == "dp4a" { (4, 8) } else { (2, 16) };
    let b_start = if site.has("hi") { 16 } else { 0 };
    let mut text = format!("mov.b32 #r_sum, {c};");
    for term in 0..terms {
        text += &format!(
            "bfe.{a_type} #r_a, {a}, {a_bits} * {term}, {a_bits};
             bfe.{b_type} #r_b, {b}, {b_start} + 8 * {term}, 8;
             mad.lo.s32 #r_sum, #r_a, #r_b, #r_sum;"
        );
    }
    Some(text + &format!("mov.b32 {result}, #r_sum;"))
}

/// Clamps `register` to what `bits` bits hold.
fn saturate(register: &str, bits: u32, is_signed: bool) -> String {
    let lowest = if is_signed { -(1 << (bits - 1)) } else { 0 };
    let highest = lowest + (1 << bits) - 1;
    format!("max.s32 {register}, {register}, {lowest}; min.s32 {register}, {register}, {highest};")
}

/// An operation on packed bytes or halves, on each in turn and in 32 bits.
pub fn by_elements(site: &Site<'_>) -> Option<String> {
    let (result, inputs) = site.operands().split_first()?;
    let packed = site.one_of(&["u8x4", "s8x4", "u16x2", "s16x2"])?;
    let (is_signed, bits) = (packed.starts_with('s'), if packed.ends_with("x4") { 8 } else { 16 });
    let extract = if is_signed { "bfe.s32" } else { "bfe.u32" };
    let mut text = String::from("mov.b32 #r_all, 0;");
    for start in (0..32).step_by(bits as usize) {
        let mut elements = String::new();
        for (index, input) in inputs.iter().enumerate() {
            text += &format!("{extract} #r_{index}, {input}, {start}, {bits};");
            elements += &format!(", #r_{index}");
        }
        text += &format!("{}.s32 #r_one{elements};", site.opcode());
        if site.has("sat") {
            text += &saturate("#r_one", bits, is_signed);
        }
        if site.has("relu") {
            text += "max.s32 #r_one, #r_one, 0;";
        }
        text += &format!("bfi.b32 #r_all, #r_one, #r_all, {start}, {bits};");
    }
    Some(text + &format!("mov.b32 {result}, #r_all;"))
}

/// `add.sat.u32`
pub fn saturating_sum(site: &Site<'_>) -> Option<String> {
    let [result, a, b] = site.operands() else { return None };
    Some(format!(
        "not.b32 #r_room, {a}; min.u32 #r_room, #r_room, {b}; add.u32 {result}, {a}, #r_room;"
    ))
}

/// `cvt.pack`: two clamped integers, below what is left of an earlier result.
pub fn pack(site: &Site<'_>) -> Option<String> {
    let [result, high, low, earlier @ ..] = site.operands() else { return None };
    let ty = site.one_of(&["u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"])?;
    let bits: u32 = ty[1..].parse().ok()?;
    let earlier = earlier.first().map_or("0".into(), Operand::to_string);
    let mut text = format!("shl.b32 #r_all, {earlier}, {};", 2 * bits);
    for (input, start) in [(low, 0), (high, bits)] {
        text += &format!(
            "mov.s32 #r_one, {input}; {} bfi.b32 #r_all, #r_one, #r_all, {start}, {bits};",
            saturate("#r_one", bits, ty.starts_with('s'))
        );
    }
    Some(text + &format!("mov.b32 {result}, #r_all;"))
}

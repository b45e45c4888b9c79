//! Loads, stores, atomics and fences.

use ptx_frontend::syntax::{Commas, Operand};

use super::Site;

const ORDERS: [&str; 4] = ["relaxed", "acquire", "release", "acq_rel"];
const SCOPES: [&str; 4] = ["cta", "cluster", "gpu", "sys"];
const SPACES: [&str; 4] = ["global", "shared", "shared::cta", "shared::cluster"];

pub fn without_cache_policy(site: &Site<'_>) -> Option<String> {
    let (_policy, operands) = site.operands().split_last()?;
    Some(format!("{} {};", site.mnemonic(&["L2::cache_hint"], None), Commas(operands)))
}

/// No instruction is left that reads a policy.
pub fn no_cache_policy(site: &Site<'_>) -> Option<String> {
    Some(format!("mov.b64 {}, 0;", site.operands().first()?))
}

/// The shared variable that stands in for what newer GPUs reserve for cooperative groups.
pub const GROUP_SCRATCH: &str = "__anywarp_group_scratch";
/// Barriers, and then 8 bytes for each warp.
pub const GROUP_SCRATCH_BYTES: u32 = 32 + 8 * 32;

pub fn group_scratch(site: &Site<'_>) -> Option<String> {
    Some(format!("mov.u32 {}, {GROUP_SCRATCH};", site.operands().first()?))
}

fn type_bytes(ty: &str) -> Option<usize> {
    let bits: usize = ty.trim_start_matches(char::is_alphabetic).get(..2)?.parse().ok()?;
    Some(bits / if ty.ends_with("x2") { 4 } else { 8 })
}

/// A 256-bit access as two of 128 bits. A vector access is never atomic as a whole.
pub fn in_halves(site: &Site<'_>) -> Option<String> {
    let is_load = site.opcode() == "ld";
    let (address, elements, policy) = match site.operands() {
        [Operand::Vector(elements), address, policy @ ..] if is_load => (address, elements, policy),
        [address, Operand::Vector(elements), policy @ ..] => (address, elements, policy),
        _ => return None,
    };
    let policy: String = policy.iter().map(|policy| format!(", {policy}")).collect();
    let (half, bytes) = if site.has("v8") { ("v4", 4) } else { ("v2", 8) };
    // The first load may overwrite the address.
    let mut text = site.address_into("#d_address", address)?;
    let mut access = |vector, offset: usize, data: String| {
        let (mnemonic, at) =
            (site.mnemonic(&["v4", "v8"], vector), format!("[#d_address+{offset}]"));
        let [first, second] = if is_load { [data, at] } else { [at, data] };
        text += &format!("{mnemonic} {first}, {second}{policy};");
    };
    for (index, elements) in elements.chunks(16 / bytes).enumerate() {
        if elements.contains(&Operand::Sink) {
            for (lane, element) in
                elements.iter().enumerate().filter(|(_, it)| **it != Operand::Sink)
            {
                access(None, index * 16 + lane * bytes, element.to_string());
            }
        } else {
            access(Some(half), index * 16, format!("{{{}}}", Commas(elements)));
        }
    }
    Some(text)
}

/// `mov.b128`, whose registers have become vectors of two.
pub fn wide_move(site: &Site<'_>) -> Option<String> {
    let quarters = |operand: &'_ Operand<'_>| match operand {
        Operand::Vector(parts) if parts.len() == 4 => {
            Some([&parts[..2], &parts[2..]].map(|half| format!("{{{}}}", Commas(half))))
        }
        _ => None,
    };
    let [to, from] = site.operands() else { return None };
    Some(match (quarters(to), quarters(from)) {
        (Some([low, high]), _) => {
            format!(
                "mov.v2.b64 {{#d_low, #d_high}}, {from}; mov.b64 {low}, #d_low; mov.b64 {high}, #d_high;"
            )
        }
        (_, Some([low, high])) => {
            format!(
                "mov.b64 #d_low, {low}; mov.b64 #d_high, {high}; mov.v2.b64 {to}, {{#d_low, #d_high}};"
            )
        }
        _ => format!("mov.v2.b64 {to}, {from};"),
    })
}

/// A vector atomic is atomic only element by element.
pub fn atomic_by_element(site: &Site<'_>) -> Option<String> {
    let (results, address, values) = match site.operands() {
        [Operand::Vector(results), address, Operand::Vector(values), ..] => {
            (&results[..], address, values)
        }
        [address, Operand::Vector(values), ..] => (&[][..], address, values),
        _ => return None,
    };
    let scalar = site.mnemonic(&["v2", "v4", "v8", "L2::cache_hint"], None);
    let bytes = type_bytes(site.types().pop()?)?;
    let (old, bits) = (if bytes == 2 { "#h_old" } else { "#r_old" }, bytes * 8);
    let mut text = site.address_into("#d_address", address)?;
    for (index, value) in values.iter().enumerate() {
        let result = if results.is_empty() { String::new() } else { format!("{old}{index},") };
        text += &format!("{scalar} {result} [#d_address+{}], {value};", index * bytes);
    }
    for (index, result) in results.iter().enumerate().filter(|(_, it)| **it != Operand::Sink) {
        text += &format!("mov.b{bits} {result}, {old}{index};");
    }
    Some(text)
}

/// A floating-point atomic add as a compare-and-swap loop.
pub fn atomic_add_by_swap(site: &Site<'_>) -> Option<String> {
    let (result, operands) =
        site.operands().split_at_checked(usize::from(site.opcode() == "atom"))?;
    let [address, value, ..] = operands else { return None };
    let ty = site.types().pop().filter(|_| site.has("add"))?;
    let bits = type_bytes(ty)? * 8;
    let width = match bits {
        16 => "#h",
        32 => "#r",
        _ => "#d",
    };
    let qualifiers = site.only(&ORDERS) + &site.only(&SCOPES) + &site.only(&SPACES);
    let result = result.iter().filter(|result| **result != Operand::Sink);
    let write: String =
        result.map(|result| format!("mov.b{bits} {result}, {width}_old;")).collect();
    Some(format!(
        "ld.volatile{}.b{bits} {width}_old, {address};
         #L_again:
         mov.b{bits} {width}_assumed, {width}_old;
         add.rn.{ty} {width}_sum, {width}_assumed, {value};
         atom{qualifiers}.cas.b{bits} {width}_old, {address}, {width}_assumed, {width}_sum;
         setp.ne.b{bits} #p_lost, {width}_old, {width}_assumed;
         @#p_lost bra #L_again;
         {write}",
        site.only(&SPACES)
    ))
}

pub fn fence(site: &Site<'_>) -> Option<String> {
    Some(format!("membar.{};", site.one_of(&["cta", "sys"]).unwrap_or("gl")))
}

/// A proxy fence in one direction or on part of memory, as one in both and on all.
pub fn whole_proxy_fence(site: &Site<'_>) -> Option<String> {
    let proxy = if site.has("alias") { "alias" } else { "async" };
    let ordinary = format!("fence.acq_rel.{};", site.one_of(&SCOPES)?);
    Some(format!("{ordinary} fence.proxy.{proxy}; {ordinary}"))
}

/// An ordered access before sm_70: a volatile or atomic one, with fences.
pub fn fenced(site: &Site<'_>) -> Option<String> {
    let access = match site.opcode() {
        opcode @ ("ld" | "st") => {
            let plain = site.mnemonic(&[ORDERS, SCOPES].concat(), None);
            format!("{opcode}.volatile{}", &plain[opcode.len()..])
        }
        _ => site.mnemonic(&ORDERS, None),
    };
    let fence_for = |order| site.one_of(&[order, "acq_rel"]).and(fence(site)).unwrap_or_default();
    Some(format!(
        "{} {access} {}; {}",
        fence_for("release"),
        Commas(site.operands()),
        fence_for("acquire")
    ))
}

//! Loads, stores, atomics and fences.

use ptx_frontend::syntax::{Commas, Operand};

use super::Site;

const ORDERS: [&str; 4] = ["relaxed", "acquire", "release", "acq_rel"];
const SCOPES: [&str; 4] = ["cta", "cluster", "gpu", "sys"];

pub fn without_cache_policy(site: &Site<'_>) -> Option<String> {
    let (_policy, operands) = site.operands().split_last()?;
    Some(format!("{} {};", site.mnemonic(&["L2::cache_hint"], None), Commas(operands)))
}

/// The shared variable that stands in for what newer GPUs reserve for cooperative groups.
pub const GROUP_SCRATCH: &str = "__anywarp_group_scratch";
/// Barriers, and then 8 bytes for each warp.
pub const GROUP_SCRATCH_BYTES: u32 = 32 + 8 * 32;

pub fn group_scratch(site: &Site<'_>) -> Option<String> {
    Some(format!("mov.u32 {}, {GROUP_SCRATCH};", site.operands().first()?))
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

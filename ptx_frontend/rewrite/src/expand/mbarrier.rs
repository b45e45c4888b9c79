//! Newer uses of `mbarrier` objects in terms of older ones, whether the objects are the GPU's or ours.

use ptx_frontend::syntax::{Commas, Operand};

use super::Site;

/// A wait that names its phase type. Nothing is ever reported.
pub fn without_report(site: &Site<'_>) -> Option<String> {
    let wait = site.mnemonic(&["phase_type::primary", "phase_type::conditional"], None);
    let [Operand::Pair(results), rest @ ..] = site.operands() else {
        return Some(format!("{wait} {};", Commas(site.operands())));
    };
    let [is_over, has_report] = &**results;
    let (clear_value, inputs) = match rest {
        [Operand::Name(value), inputs @ ..] => (format!("cvt.u8.u32 {value}, 0;"), inputs),
        inputs => (String::new(), inputs),
    };
    Some(format!(
        "{wait} {is_over}, {}; setp.ne.u32 {has_report}, 0, 0; {clear_value}",
        Commas(inputs)
    ))
}

/// `cp.async.mbarrier.arrive`. Without `.noinc` it expects one more arrival and makes it.
pub fn arrive_after_copies(site: &Site<'_>) -> Option<String> {
    let [object] = site.operands() else { return None };
    let space = site.only(&["shared", "shared::cta"]);
    let arrive = site.has("noinc").then(|| format!("mbarrier.arrive{space}.b64 _, {object};"));
    Some(format!("cp.async.wait_all; {}", arrive.unwrap_or_default()))
}

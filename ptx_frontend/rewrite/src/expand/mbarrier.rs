//! `mbarrier` objects in software, for GPUs that have none or whose own cannot count bytes.
//!
//! The object is opaque, so its 64 bits are ours to lay out. From bit 0: the expected arrivals (20),
//! the phase (1), the pending arrivals (21) and the pending bytes (22, which may wrap below zero).
//! Each update is one atomic add. The thread whose add leaves nothing pending starts the next phase;
//! nobody may arrive in between, as nobody has yet seen this phase end.

use ptx_frontend::syntax::{Commas, Operand};

use super::Site;

const PHASE: u32 = 20;
const ARRIVALS: u32 = 21;
const BYTES: u32 = 42;

pub fn operation(site: &Site<'_>) -> Option<String> {
    if site.has("shared::cluster") {
        return None;
    }
    let space = site.one_of(&["shared", "shared::cta"]).map_or("", |_| ".shared");
    // Adds `amount << shift` to `#d_change`, or subtracts it.
    let change = |sign: &str, amount: &dyn std::fmt::Display, shift: u32| {
        format!(
            "mov.u32 #r_amount, {amount};
             cvt.u64.u32 #d_amount, #r_amount;
             shl.b64 #d_amount, #d_amount, {shift};
             {sign}.u64 #d_change, #d_change, #d_amount;"
        )
    };
    let update = |object: &Operand<'_>, changes: String| {
        format!(
            "mov.u64 #d_change, 0; {changes}
             atom.acq_rel.cta{space}.add.u64 #d_old, {object}, #d_change;
             add.u64 #d_new, #d_old, #d_change;
             setp.lt.u64 #p_complete, #d_new, 1 << {ARRIVALS};
             and.b64 #d_next, #d_new, (1 << {PHASE}) - 1;
             shl.b64 #d_next, #d_next, {ARRIVALS};
             xor.b64 #d_new, #d_new, 1 << {PHASE};
             or.b64 #d_next, #d_next, #d_new;
             @#p_complete atom.acq_rel.cta{space}.exch.b64 #d_new, {object}, #d_next;"
        )
    };
    Some(match (site.instruction.modifiers().next()?, site.operands()) {
        ("init", [object, count]) => {
            let counts = change("add", count, 0) + &change("add", count, ARRIVALS);
            format!("mov.u64 #d_change, 0; {counts} st{space}.b64 {object}, #d_change;")
        }
        ("inval", [_]) => String::new(),
        ("expect_tx", [object, bytes]) => update(object, change("add", bytes, BYTES)),
        ("complete_tx", [object, bytes]) => update(object, change("sub", bytes, BYTES)),
        (kind @ ("arrive" | "arrive_drop"), [state, object, amount @ ..]) => {
            let (mut changes, count) = match amount {
                [bytes] if site.has("expect_tx") => (change("add", bytes, BYTES), "1".into()),
                [count] => (String::new(), count.to_string()),
                _ => (String::new(), "1".into()),
            };
            changes += &change("sub", &count, ARRIVALS);
            if kind == "arrive_drop" {
                changes += &change("sub", &count, 0);
            }
            let state = if *state == Operand::Sink { "#d_old".into() } else { state.to_string() };
            update(object, changes) + &format!("mov.b64 {state}, #d_old;")
        }
        ("test_wait" | "try_wait", [is_over @ Operand::Name(_), object, phase, ..]) => {
            let awaited = if site.has("parity") {
                format!("mov.b32 #r_awaited, {phase}; shl.b32 #r_awaited, #r_awaited, {PHASE};")
            } else {
                format!("cvt.u32.u64 #r_awaited, {phase};")
            };
            format!(
                "{awaited}
                 ld.acquire.cta{space}.b64 #d_now, {object};
                 cvt.u32.u64 #r_now, #d_now;
                 xor.b32 #r_now, #r_now, #r_awaited;
                 and.b32 #r_now, #r_now, 1 << {PHASE};
                 setp.ne.u32 {is_over}, #r_now, 0;"
            )
        }
        ("pending_count", [count, state]) => {
            format!(
                "bfe.u64 #d_count, {state}, {ARRIVALS}, {BYTES} - {ARRIVALS}; cvt.u32.u64 {count}, #d_count;"
            )
        }
        _ => return None,
    })
}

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
